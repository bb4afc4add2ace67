//! The data files that one commit's own actions name.

use std::sync::Arc;

use deltaglass_core::{Progress, Result, uninterrupted};
use deltaglass_table::log::actions::Actions;
use deltaglass_table::log::folder;
use deltaglass_table::log::names::commit_path;
use deltaglass_table::{CommitIndex, DataFile, Table};

/// A commit that the index does not replay is read again, up to this size.
const MAX_REREAD_BYTES: u64 = 1 << 20;

#[derive(Default)]
pub struct Touched {
    pub added: Vec<DataFile>,
    pub removed: Vec<Arc<str>>,
    /// Whether `added` lacks files, since the commit could not be read again.
    pub is_partial: bool,
}

impl Touched {
    pub fn of(table: &Table, commit_index: CommitIndex, progress: &Progress) -> Result<Self> {
        let index = &table.index;
        let removed = index.removals_of(commit_index).map(|removal| removal.path.clone()).collect();
        if is_replayed(table, commit_index) {
            let first_of = |commit_index| index.lives.partition_point(|life| life.born() < commit_index);
            let added = first_of(commit_index).until(first_of(commit_index.next()));
            return Ok(Self { added: added.map(|id| index.files[id].clone()).collect(), removed, is_partial: false });
        }
        let commit = table.commit(commit_index);
        let adds = commit.effect.map_or(0, |effect| effect.adds);
        let mut actions = Actions::default();
        if adds > 0 && commit.file.size <= MAX_REREAD_BYTES {
            // A line that fails leaves the list short, and the count below notices that.
            let read_line = |line: &str| drop(actions.push(line, None));
            uninterrupted(folder::each_action(&table.store, &commit_path(commit.version), progress, read_line))?.ok();
        }
        Ok(Self { is_partial: actions.adds.len() as u64 != adds, added: actions.adds, removed })
    }
}

/// Whether the files that the index gives the commit are those of its own `add` actions.
pub fn is_replayed(table: &Table, commit_index: CommitIndex) -> bool {
    let commit = table.commit(commit_index);
    commit.definition.is_ok() && commit.rebuilt_from.is_none()
}
