//! One version as a picture: the log's files, the data files that they name, and the rows in those.
//!
//! A large table folds into the files that the commit touched, so the picture has a bounded size.

mod changes;
mod data_files;
mod log_files;
mod names;
mod rows;
mod story;
mod strays;
mod touched;

use std::sync::Arc;

use deltaglass_core::words::{self, count};
use deltaglass_core::{Progress, Result, Version};
use deltaglass_table::table::availability::{Availability, VersionState};
use deltaglass_table::{CommitIndex, Table};

pub use data_files::{FileCard, FileState};
pub use log_files::{ActionLine, LineKind, LogCard, LogFileKind};
pub use names::FileNames;
pub use rows::{Cell, FileRow, RowTag};
pub use story::overlap;

use changes::RowChanges;
use rows::RowReader;
use touched::Touched;

pub struct Anatomy {
    pub version: Version,
    pub commit_index: CommitIndex,
    /// Says what the version is, and what its commit did to the files.
    pub headline: String,
    pub log: Vec<LogCard>,
    /// The commits up to this version that have no card.
    pub other_commits: u64,
    pub files: Vec<FileCard>,
    /// The live files that have no card.
    pub other_live_files: u64,
    /// The removed files that have no card.
    pub other_removed_files: u64,
    /// The few columns that the cards have room for.
    pub columns: Vec<String>,
    pub other_columns: usize,
    /// The version's row count, if the log gives it.
    pub rows: Option<u64>,
    /// Why the version's rows cannot be read.
    pub trouble: Option<String>,
}

impl Anatomy {
    /// The files of `named` keep their short names, whatever the order in which the log adds them.
    pub fn of(
        table: &Arc<Table>,
        commit_index: CommitIndex,
        availability: &Availability,
        named: &[String],
        progress: &Progress,
    ) -> Result<Self> {
        let commit = table.commit(commit_index);
        let strays = if commit_index == table.last_index() { strays::of(table, progress)? } else { Vec::new() };
        let names = FileNames::with_strays(table, named, &strays);
        let touched = Touched::of(table, commit_index, progress)?;
        let changes = RowChanges::of(table, commit_index, &touched, progress)?;
        let chosen = data_files::choose(table, commit_index, &touched, &strays, &names, availability);
        let mut files = chosen.cards;
        let reader = RowReader::new(table, commit_index, changes.as_ref());
        for card in &mut files {
            reader.fill(card, progress)?;
        }
        let log = log_files::cards(table, commit_index, &names, progress)?;
        let shown_commits = log.iter().filter(|card| card.kind == LogFileKind::Commit).count();
        let commits = CommitIndex::FIRST.through(commit_index).filter(|&at| table.commit(at).effect.is_some()).count();
        let did = story::tell(table, commit_index, &touched, changes.as_ref(), &names);
        let version = commit.version;
        let headline = match &commit.definition {
            Ok(_) => format!("Version {version} has {}. Its commit {did}.", count(commit.totals.files, "data file")),
            Err(_) => format!("Version {version} cannot be rebuilt from this log."),
        };
        Ok(Self {
            version,
            commit_index,
            headline,
            log,
            other_commits: commits.saturating_sub(shown_commits) as u64,
            other_live_files: chosen.other_live,
            other_removed_files: chosen.other_removed,
            columns: reader.column_names(),
            other_columns: reader.other_columns(),
            rows: commit.totals.rows(),
            trouble: trouble(table, commit_index, availability, &files),
            files,
        })
    }
}

/// Says what a commit did to the files, as in `replaced file a with file c. It changed 1 row`.
pub fn story(table: &Arc<Table>, commit_index: CommitIndex, names: &FileNames, progress: &Progress) -> Result<String> {
    let touched = Touched::of(table, commit_index, progress)?;
    let changes = RowChanges::of(table, commit_index, &touched, progress)?;
    Ok(story::tell(table, commit_index, &touched, changes.as_ref(), names))
}

fn trouble(
    table: &Arc<Table>,
    commit_index: CommitIndex,
    availability: &Availability,
    files: &[FileCard],
) -> Option<String> {
    if table.commit(commit_index).definition.is_err() {
        return Some("The log has a gap or a damaged file, so no reader can tell which data files count.".into());
    }
    if availability.state(table, commit_index) == VersionState::DataMissing {
        let gone: Vec<&str> =
            files.iter().filter(|card| card.state == FileState::Missing).map(|card| card.name.as_str()).collect();
        let what = if gone.is_empty() { "a file".into() } else { words::list(gone) };
        return Some(format!("This version cannot be read. It needs {what}, which the folder no longer has."));
    }
    let schema = table.snapshot(commit_index).and_then(|snapshot| snapshot.readable_schema());
    let damage = || files.iter().filter(|card| card.state.is_live()).find_map(|card| card.damage.clone());
    schema.err().map(|error| words::sentence(&error.message)).or_else(damage)
}
