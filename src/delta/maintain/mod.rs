//! The only code that changes a user's table. Each operation is a plan, and an apply that takes nothing else.

pub mod commit;
pub mod gate;
pub mod optimize;
pub mod restore;
pub mod retention;
mod statistics;
pub mod vacuum;
pub mod writer;
pub mod zorder;

use super::sql::tokens::quoted_name;
use super::{Progress, Result, Table, Version};

/// A plan in words. The dialog and the command line show the same one.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Summary {
    pub headline: String,
    pub figures: Vec<(&'static str, String)>,
    pub notes: Vec<String>,
    pub warnings: Vec<String>,
    pub spark_sql: String,
}

#[derive(Debug, Clone, Default)]
pub struct Outcome {
    /// The last version committed.
    pub version: Option<Version>,
    pub message: String,
    pub deleted: Vec<vacuum::Doomed>,
}

pub trait Plan: Send + Sync {
    fn summary(&self) -> Summary;

    /// If not, the headline says why.
    fn has_work(&self) -> bool;

    fn apply(&self, progress: &Progress) -> Result<Outcome>;
}

/// How Spark SQL names a table by its path.
pub fn spark_name(table: &Table) -> String {
    format!("delta.{}", quoted_name(&table.root().to_string_lossy()))
}
