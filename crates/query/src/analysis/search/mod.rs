//! Finds a value wherever a table keeps it: in the rows of any version, in files that no version has, and in the log.

mod in_files;
mod in_log;
mod needle;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use deltaglass_core::words::{self, count};
use deltaglass_core::{Error, Progress, Result, Version};
use deltaglass_table::Table;
use serde::Serialize;

pub use needle::Needle;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Place {
    LiveRows,
    /// The rows are in a file of an old version, under a deletion vector, or in a column that was dropped.
    OldRows,
    ChangeData,
    UncommittedFiles,
    PartitionFolders,
    Statistics,
    /// The predicates, and any other text that a commit records about itself.
    Predicates,
    /// The schema, its comments, and the properties.
    Definition,
    /// The log files that cannot be parsed, or that a repair has set aside.
    OtherLogFiles,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Hit {
    /// A row counts once for each file that holds it. Places that hold no rows have 0.
    pub rows: u64,
    pub files: BTreeSet<String>,
    pub columns: BTreeSet<String>,
    /// The versions that wrote those files.
    pub versions: BTreeSet<Version>,
}

#[derive(Debug, Clone, Default)]
pub struct Matches {
    pub hits: BTreeMap<Place, Hit>,
    /// The files that could not be searched, and so may hold the value too.
    pub unsearched: Vec<Error>,
    pub searched_files: usize,
}

/// Reads every file of the table. It trusts no statistics, since it is to show that a value is gone.
pub fn find(table: &Arc<Table>, needle: &Needle, progress: &Progress) -> Result<Matches> {
    let table = table.whole(progress)?;
    let mut matches = in_files::search(&table, needle, progress)?;
    if !table.store.is_plain_parquet() {
        matches.merge(in_log::search(&table, needle, progress)?);
    }
    Ok(matches)
}

impl Place {
    pub fn name(self) -> &'static str {
        match self {
            Self::LiveRows => "live rows",
            Self::OldRows => "old versions",
            Self::ChangeData => "change data",
            Self::UncommittedFiles => "files of no version",
            Self::PartitionFolders => "partition folders",
            Self::Statistics => "statistics",
            Self::Predicates => "predicates",
            Self::Definition => "the definition",
            Self::OtherLogFiles => "other log files",
        }
    }
}

impl Hit {
    /// Returns a text such as `2 rows in 1 file, in email, from version 3`.
    pub fn description(&self) -> String {
        let files = count(self.files.len(), "file");
        let mut text = if self.rows > 0 { format!("{} in {files}", count(self.rows, "row")) } else { files };
        if !self.columns.is_empty() {
            text += &format!(", in {}", words::list(&self.columns));
        }
        if !self.versions.is_empty() {
            text += &format!(", from {}", words::versions(self.versions.iter().copied()));
        }
        text
    }
}

impl Matches {
    fn add(&mut self, place: Place, file: &str, version: Option<Version>) -> &mut Hit {
        let hit = self.hits.entry(place).or_default();
        hit.files.insert(file.into());
        hit.versions.extend(version);
        hit
    }

    fn merge(&mut self, other: Self) {
        for (place, Hit { rows, files, columns, versions }) in other.hits {
            let hit = self.hits.entry(place).or_default();
            hit.rows += rows;
            hit.files.extend(files);
            hit.columns.extend(columns);
            hit.versions.extend(versions);
        }
        self.unsearched.extend(other.unsearched);
        self.searched_files += other.searched_files;
    }

    /// Adds up the outcomes of single files. Only an interruption fails the whole.
    fn of_files(outcomes: Vec<Result<Self>>) -> Result<Self> {
        let mut all = Self::default();
        for outcome in outcomes {
            match deltaglass_core::uninterrupted(outcome)? {
                Ok(matches) => all.merge(Self { searched_files: 1, ..matches }),
                Err(error) => all.unsearched.push(error),
            }
        }
        Ok(all)
    }
}
