//! `uc://catalog.schema.table`, and the folders above it.

use std::fmt;

use deltaglass_core::words::without_prefix;
use deltaglass_core::{Result, bail};
use itertools::Itertools;

const SCHEME: &str = "uc://";

/// A name of zero parts is the whole server. One part names a catalog, two a schema, and three a table.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct CatalogName(Vec<String>);

impl CatalogName {
    /// Returns `None` unless the text starts with `uc://`.
    pub fn parse(text: &str) -> Result<Option<Self>> {
        let Some(rest) = without_prefix(text, SCHEME) else { return Ok(None) };
        let rest = rest.trim_end_matches('/');
        // Names are often copied from SQL. None holds a dot, so the backticks say nothing.
        let unquoted = |part: &str| match part.strip_prefix('`').and_then(|part| part.strip_suffix('`')) {
            Some(inside) => inside.replace("``", "`"),
            None => part.to_owned(),
        };
        Self::new(if rest.is_empty() { Vec::new() } else { rest.split('.').map(unquoted).collect() }).map(Some)
    }

    /// No error repeats the parts, which may be a URL with a secret.
    pub fn new(parts: Vec<String>) -> Result<Self> {
        let is_name = |part: &String| !part.is_empty() && !part.contains(['/', '.']);
        if parts.len() > 3 || !parts.iter().all(is_name) {
            bail!(
                Invalid,
                "that is not a name in a catalog.",
                hint = "Write uc://catalog.schema.table, with dots and no host. The server is $DATABRICKS_HOST."
            );
        }
        Ok(Self(parts))
    }

    pub fn parts(&self) -> &[String] {
        &self.0
    }

    pub fn is_table(&self) -> bool {
        self.0.len() == 3
    }

    pub fn dotted(&self) -> String {
        self.0.join(".")
    }

    pub fn last(&self) -> Option<&str> {
        self.0.last().map(String::as_str)
    }

    pub fn parent(&self) -> Option<Self> {
        Some(Self(self.0.split_last()?.1.to_vec()))
    }

    pub(super) fn child(&self, name: String) -> Self {
        Self(self.0.iter().cloned().chain([name]).collect())
    }

    pub fn starts_with(&self, folder: &Self) -> bool {
        self.0.starts_with(&folder.0)
    }

    pub fn to_lowercase(&self) -> Self {
        Self(self.0.iter().map(|part| part.to_lowercase()).collect())
    }

    /// Completes a table's name in a query from this folder, if the two make three parts.
    pub fn resolve(&self, parts: &[String]) -> Option<Self> {
        let implied = self.0.get(..3_usize.checked_sub(parts.len())?)?;
        Self::new(implied.iter().chain(parts).cloned().collect_vec()).ok()
    }
}

impl fmt::Display for CatalogName {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{SCHEME}{}", self.dotted())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn name(text: &str) -> CatalogName {
        CatalogName::parse(text).unwrap().unwrap()
    }

    #[test]
    fn a_name_is_read_as_people_copy_it() {
        assert_eq!(name("UC://`my-main`.sales.`a``b`/").parts(), ["my-main", "sales", "a`b"]);
        assert_eq!(name("uc://").parts().len(), 0);
        assert_eq!(CatalogName::parse("éé/uc").unwrap(), None);
        for text in ["uc://a.b.c.d", "uc://a..c", "uc://a/b/c", "uc://a.b."] {
            assert!(CatalogName::parse(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_short_name_is_completed_from_the_folder() {
        let parts = |text: &str| text.split('.').map(String::from).collect_vec();
        assert_eq!(name("uc://a.b").resolve(&parts("c")), Some(name("uc://a.b.c")));
        assert_eq!(name("uc://a.b").resolve(&parts("x.c")), Some(name("uc://a.x.c")));
        assert_eq!(name("uc://").resolve(&parts("x.y.z")), Some(name("uc://x.y.z")));
        assert_eq!(name("uc://a").resolve(&parts("c")), None);
    }
}
