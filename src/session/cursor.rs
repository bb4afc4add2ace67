//! The selected version, which drives every tab.

use std::sync::Arc;

use deltaglass_core::{Result, Version};
use deltaglass_table::log::Step;
use deltaglass_table::table::availability::{Availability, State};
use deltaglass_table::{Snapshot, Table};

use crate::jobs::Jobs;

/// The selected version, and the one that it is compared with.
#[derive(Clone)]
pub struct Cursor {
    pub table: Arc<Table>,
    pub step: Step,
    pub pinned_base: Option<Step>,
    /// How often the user, and not a new commit, has moved it.
    pub moves: u64,
    pub availability: Arc<Availability>,
    /// Goes up whenever data files may have come or gone.
    pub files_generation: u64,
    pub jobs: Jobs,
}

impl Cursor {
    pub fn version(&self) -> Version {
        self.table.version(self.step)
    }

    pub fn is_latest(&self) -> bool {
        self.step == self.table.last_step()
    }

    pub fn base(&self) -> Option<Step> {
        self.pinned_base.or_else(|| self.table.index.parent(self.step))
    }

    pub fn state(&self, step: Step) -> State {
        self.availability.state(&self.table, step)
    }

    pub fn snapshot(&self) -> Result<Snapshot> {
        self.table.snapshot(self.step)
    }

    pub fn base_snapshot(&self) -> Result<Option<Snapshot>> {
        self.base().map(|step| self.table.snapshot(step)).transpose()
    }
}
