//! The only code that changes a user's table. Each operation is a plan, and an apply that takes nothing else.

pub mod batch;
pub mod checkpoint;
pub mod curve;
pub mod optimize;
pub mod restore;
pub mod retention;
pub mod revert;
pub mod spark;
pub mod spark_job;
pub mod vacuum;
pub mod write;

use deltaglass_core::{Progress, Result, Version, words};
use deltaglass_sql::sql_text::{self, quoted_name};
use deltaglass_table::Table;
use deltaglass_table::log::Step;
use itertools::Itertools;

use spark_job::SparkJob;

pub use deltaglass_table::table::spark_location;

/// A plan comes from the log alone. Only up to this many files and bytes does it also examine them unasked.
const FEW_FILES: usize = 64;
const FEW_BYTES: u64 = 4 << 20;
/// A plan that rewrites more is better run on a cluster.
const MOST_BYTES_HERE: u64 = 50_000_000_000;

/// A plan in words. The dialog and the command line show the same one.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Summary {
    pub headline: String,
    pub figures: Vec<(&'static str, String)>,
    pub notes: Vec<String>,
    pub warnings: Vec<String>,
    /// Empty if Spark SQL has no such statement.
    pub spark_sql: String,
}

#[derive(Debug, Clone, Default)]
pub struct Outcome {
    /// The last version committed.
    pub version: Option<Version>,
    pub message: String,
    /// Where it has turned out otherwise than planned.
    pub warnings: Vec<String>,
    pub deleted: Vec<vacuum::Doomed>,
}

pub trait Plan: Send + Sync {
    fn summary(&self) -> Summary;

    /// If not, the headline says why.
    fn has_work(&self) -> bool;

    fn apply(&self, progress: &Progress) -> Result<Outcome>;

    /// Fails if no statement does the same.
    fn for_spark(&self) -> Result<SparkJob>;

    /// Of the files that it reads in order to write them again.
    fn rewritten_bytes(&self) -> u64 {
        0
    }

    /// Set if that is a job for a cluster.
    fn size_warning(&self) -> Option<String> {
        let bytes = self.rewritten_bytes();
        (bytes > MOST_BYTES_HERE).then(|| format!("This rewrites {}, all through this machine.", words::bytes(bytes)))
    }
}

/// How Spark SQL names a table: as its catalog does, or else by its path.
pub fn spark_name(table: &Table) -> String {
    match table.store.catalog_name() {
        Some(name) => sql_text::dotted_name(name.parts()),
        None => format!("delta.{}", quoted_name(&spark_location(table))),
    }
}

/// For a plan that takes back these commits, if a streaming writer recorded its position in one.
fn stream_position_note(table: &Table, first: Step, last: Step) -> Option<String> {
    let recorded = table.index.transactions.iter().filter(|(step, _)| (first..=last).contains(step));
    let writers = recorded.map(|(_, transaction)| words::clipped(&transaction.app_id, 40)).unique().collect_vec();
    (!writers.is_empty()).then(|| {
        format!(
            "The txn of {} stays, so a batch that is taken back here is skipped if it is run again.",
            words::list(writers)
        )
    })
}
