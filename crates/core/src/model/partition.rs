//! A file's partition values.

use super::schema::same_name;

/// Partition values by physical column name, as logged.
#[derive(Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Partition(pub Vec<(String, Option<String>)>);

impl Partition {
    pub fn get(&self, physical_name: &str) -> Option<&str> {
        let exact = self.0.iter().find(|(name, _)| name == physical_name);
        exact.or_else(|| self.0.iter().find(|(name, _)| same_name(name, physical_name)))?.1.as_deref()
    }
}
