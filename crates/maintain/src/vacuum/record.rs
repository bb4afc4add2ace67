//! The two commits by which a vacuum tells other writers that it is running.

use deltaglass_core::model::time::HOUR;
use deltaglass_core::{Progress, Result, Version, bail};
use deltaglass_query::analysis::inventory::Amount;
use deltaglass_table::Snapshot;
use deltaglass_table::log::vacuums::{END, ID, OPEN_FOR, START, UNCONFIRMED};
use serde_json::json;

use super::{INTENT, Vacuum};
use crate::write::{CommitInfo, Transaction};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Completed,
    Failed,
    /// A delete in a bucket has failed, and may take effect all the same.
    Unconfirmed,
}

pub struct VacuumCommits<'a> {
    plan: &'a Vacuum,
    id: String,
    /// This time is no later than the one in the start commit.
    began: i64,
}

impl<'a> VacuumCommits<'a> {
    pub fn new(plan: &'a Vacuum) -> Self {
        Self { plan, id: uuid::Uuid::new_v4().to_string(), began: plan.latest.table.store.now() }
    }

    pub fn start(&self, base: &Snapshot, files: Amount, progress: &Progress) -> Result<Version> {
        let info = CommitInfo {
            operation: START,
            parameters: json!({
                "retentionCheckEnabled": !self.plan.is_forced(),
                "defaultRetentionMillis": self.plan.table_retention,
                "specifiedRetentionMillis": self.plan.retention,
                ID: self.id,
            }),
            metrics: json!({ "numFilesToDelete": files.files, "sizeOfDataToDelete": files.bytes }),
        };
        Transaction::begin(base, INTENT).commit(&info, progress)
    }

    /// Fails well before other writers would take the start for that of a vacuum that was killed.
    pub fn check_open(&self) -> Result<()> {
        if self.plan.latest.table.store.now().saturating_sub(self.began) > OPEN_FOR - HOUR {
            bail!(OverLimit, "it has run for 23 hours, and other writers wait for a vacuum for only 24.");
        }
        Ok(())
    }

    /// Commits the end even after a cancel, since that tells other writers that the vacuum is over.
    pub fn end(&self, base: &Snapshot, ending: Ending, deleted_files: u64, progress: &Progress) -> Result<Version> {
        let info = CommitInfo {
            operation: END,
            parameters: json!({
                "status": if ending == Ending::Completed { "COMPLETED" } else { "FAILED" },
                ID: self.id,
                UNCONFIRMED: (ending == Ending::Unconfirmed).then_some(true),
            }),
            metrics: json!({ "numDeletedFiles": deleted_files }),
        };
        Transaction::begin(base, INTENT).commit(&info, &base.table.store.winding_up(progress))
    }
}
