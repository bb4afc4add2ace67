//! The position in a table's history, which drives every view.

use std::sync::Arc;

use deltaglass_core::{Result, Version};
use deltaglass_table::table::availability::{Availability, VersionState};
use deltaglass_table::{CommitIndex, Snapshot, Table};

use crate::jobs::Jobs;

/// The selected version, and the one that it is compared with.
#[derive(Clone)]
pub struct Cursor {
    pub table: Arc<Table>,
    pub commit_index: CommitIndex,
    pub pinned_base: Option<CommitIndex>,
    /// Counts the user's moves. Following a new commit is not one.
    pub moves: u64,
    pub availability: Arc<Availability>,
    /// This goes up whenever data files may have come or gone.
    pub files_generation: u64,
    pub jobs: Jobs,
}

impl Cursor {
    pub fn version(&self) -> Version {
        self.table.version(self.commit_index)
    }

    pub fn is_latest(&self) -> bool {
        self.commit_index == self.table.last_index()
    }

    pub fn base(&self) -> Option<CommitIndex> {
        self.pinned_base.or_else(|| self.table.index.parent(self.commit_index))
    }

    pub fn state(&self, commit_index: CommitIndex) -> VersionState {
        self.availability.state(&self.table, commit_index)
    }

    /// Returns the oldest commit from which every later version can be read.
    pub fn oldest_readable(&self) -> Option<CommitIndex> {
        self.table.commit_indexes().rev().take_while(|&at| self.state(at) == VersionState::Readable).last()
    }

    pub fn snapshot(&self) -> Result<Snapshot> {
        self.table.snapshot(self.commit_index)
    }

    pub fn base_snapshot(&self) -> Result<Option<Snapshot>> {
        self.base().map(|commit_index| self.table.snapshot(commit_index)).transpose()
    }
}
