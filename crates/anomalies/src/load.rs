//! A load is a commit that was meant to change rows, with all that is known about those rows.

use std::sync::Arc;

use deltaglass_core::model::definition::plain_text;
use deltaglass_core::{Error, Version};
use deltaglass_query::analysis::job::{Job, Method};
use deltaglass_table::{Commit, CommitIndex, FileId, Table, Totals};

use crate::figures::{ColumnFigures, Field, Figures, Layout};

pub struct Load {
    pub commit_index: CommitIndex,
    pub version: Version,
    pub time: f64,
    pub job: Job,
    pub layout: Arc<Layout>,
    pub before: Totals,
    pub after: Totals,
    /// The files that the commit added.
    pub added: Totals,
    logged_rows: Option<u64>,
    /// The figures that the log's statistics give. Only new files' say anything about a commit's own rows.
    pub logged: Option<Figures>,
    pub read: Option<Figures>,
    /// Why the rows could not be read.
    pub failure: Option<Error>,
}

impl Load {
    /// Returns `None` if the commit is no load, or if the log cannot say what it changed.
    pub fn of(table: &Table, commit_index: CommitIndex, layout: Arc<Layout>) -> Option<Self> {
        let commit = table.commit(commit_index);
        let before = match table.index.parent(commit_index) {
            Some(parent) => table.commit(parent).totals,
            None if commit.version == 0 => Totals::default(),
            None => return None,
        };
        let job = Job::of(table, commit_index)?;
        let added = Totals::of(added_files(table, commit_index).iter().map(|&id| &table.index.files[id]));
        let logged_rows = match job.method {
            Method::Append | Method::Overwrite => added.rows(),
            Method::Merge | Method::Update => changed_rows(commit),
            Method::Delete | Method::Undo => None,
        };
        Some(Self {
            commit_index,
            version: commit.version,
            time: commit.time as f64,
            job,
            layout,
            before,
            after: commit.totals,
            added,
            logged_rows,
            logged: None,
            read: None,
            failure: None,
        })
    }

    /// Whether every row of the commit's new files is new. The others copy rows, so only a row diff shows theirs.
    pub fn writes_whole_files(&self) -> bool {
        matches!(self.job.method, Method::Append | Method::Overwrite)
    }

    /// Whether the commit brings rows from outside, as a scheduled job's does.
    pub fn brings_rows(&self) -> bool {
        self.writes_whole_files() || self.job.method == Method::Merge
    }

    pub fn has_rows_to_read(&self) -> bool {
        self.added.files > 0 && (self.brings_rows() || self.job.method == Method::Update)
    }

    /// The number of rows that were inserted or updated.
    pub fn rows(&self) -> Option<f64> {
        self.logged_rows.map(|rows| rows as f64).or(self.read.as_ref().map(|read| read.added.rows))
    }

    /// How many rows fewer the table has afterwards.
    pub fn lost_rows(&self) -> Option<f64> {
        Some(self.before.rows()?.saturating_sub(self.after.rows()?) as f64)
    }

    pub fn figures(&self) -> Option<&Figures> {
        self.read.as_ref().or(self.logged.as_ref())
    }

    pub fn columns(&self) -> impl Iterator<Item = (&Field, &ColumnFigures)> {
        self.layout.fields.iter().zip(self.figures().into_iter().flat_map(|figures| &figures.added.columns))
    }
}

pub fn added_files(table: &Table, commit_index: CommitIndex) -> Vec<FileId> {
    match table.index.parent(commit_index) {
        Some(parent) => table.index.live_only_in(commit_index, parent).collect(),
        None => table.index.live(commit_index).collect(),
    }
}

/// Reads the inserted and updated rows from the metrics, which Spark and deltalake spell differently.
fn changed_rows(commit: &Commit) -> Option<u64> {
    let metrics = &commit.info_json()["operationMetrics"];
    let metric = |names: [&str; 2]| plain_text(names.iter().find_map(|name| metrics.get(name))?).parse::<u64>().ok();
    if let Some(updated) = metric(["numUpdatedRows", "num_updated_rows"]) {
        return Some(updated);
    }
    let inserted = metric(["numTargetRowsInserted", "num_target_rows_inserted"])?;
    inserted.checked_add(metric(["numTargetRowsUpdated", "num_target_rows_updated"])?)
}
