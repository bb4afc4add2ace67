//! Carries a vacuum out, with an eye on the log: a restore can bring a planned file back at any moment.

use std::sync::Arc;
use std::time::Duration;

use hashbrown::HashSet;
use serde_json::json;

use super::{Doomed, INTENT, Vacuum, amount, inventory};
use crate::delta::maintain::Outcome;
use crate::delta::table::Update;
use crate::delta::write::{self, CommitInfo, Transaction};
use crate::delta::{Progress, Result, Snapshot, Table, Version, store};

/// Between looks at a commit that another writer has not finished.
const PAUSE: Duration = Duration::from_millis(20);

struct Deletion<'a> {
    plan: &'a Vacuum,
    /// The version by which the pending files are known to be unneeded.
    known: Snapshot,
    /// The last goes first.
    pending: Vec<Doomed>,
    /// The names of the planned files, as [`name_of`] gives them.
    names: HashSet<String>,
    deleted: Vec<Doomed>,
}

pub fn apply(plan: &Vacuum, progress: &Progress) -> Result<Outcome> {
    let mut deletion = Deletion {
        plan,
        known: plan.latest.clone(),
        pending: plan.doomed.iter().rev().cloned().collect(),
        names: plan.doomed.iter().map(|file| name_of(&file.path)).collect(),
        deleted: Vec::new(),
    };
    deletion.take_inventory_again(progress)?;
    if deletion.pending.is_empty() {
        let message = "Nothing was deleted: the planned files are needed again, or already gone.".into();
        return Ok(Outcome { message, ..Outcome::default() });
    }
    deletion.record_start(progress)?;
    let deleting = deletion.delete(progress);
    let ended = deletion.record_end(if deleting.is_ok() { "COMPLETED" } else { "FAILED" }, progress);
    let done = amount(deletion.deleted.iter());
    match deleting.and(ended) {
        Ok(version) => {
            let message = format!("Deleted {done}.");
            Ok(Outcome { version: Some(version), message, deleted: deletion.deleted, ..Outcome::default() })
        }
        Err(error) => {
            // A bulk delete that failed may have taken some of its files.
            let least = if plan.latest.table.store.is_remote() { "at least " } else { "" };
            let error = error.context(format_args!("vacuum stopped after deleting {least}{done}, none of them needed"));
            Err(error.with_hint("Deal with the cause, then plan again to delete the rest."))
        }
    }
}

impl Deletion<'_> {
    /// Keeps those pending files that a fresh look at the log and the folder still finds unneeded.
    fn take_inventory_again(&mut self, progress: &Progress) -> Result<()> {
        let fresh = inventory(&write::look_again(&self.known, progress)?, progress)?;
        if fresh.snapshot.definition.file_retention()? > self.plan.table_retention {
            return Err(write::conflict("the table's retention has been raised"));
        }
        let unneeded = fresh.items.iter().filter(|item| item.has_expired(self.plan.cutoff));
        let unneeded: HashSet<(&String, u64)> = unneeded.map(|item| (&item.path, item.size)).collect();
        self.pending.retain(|file| unneeded.contains(&(&file.path, file.size)));
        self.known = fresh.snapshot.clone();
        Ok(())
    }

    fn delete(&mut self, progress: &Progress) -> Result<()> {
        let store = &self.plan.latest.table.store;
        progress.begin("Deleting files", self.pending.len() as u64);
        while !self.pending.is_empty() {
            if self.known.table.has_commit(self.known.version() + 1, progress)? {
                self.catch_up(&progress.silent())?;
                continue;
            }
            let batch = self.pending.split_off(self.pending.len().saturating_sub(store.deletes_at_once()));
            let paths: Vec<&str> = batch.iter().map(|file| &*file.path).collect();
            store.delete(&paths, &store.winding_up(progress))?;
            tracing::debug!("deleted {}", paths.join(", "));
            let files = batch.len() as u64;
            self.deleted.extend(batch.into_iter().rev());
            progress.advance(files)?;
        }
        Ok(())
    }

    /// Reads the new commits. Only one that could concern a pending file is worth another inventory.
    fn catch_up(&mut self, progress: &Progress) -> Result<()> {
        progress.check()?;
        match self.known.table.extend(progress)? {
            Update::Same => std::thread::sleep(PAUSE),
            Update::Extended(newer) if self.is_unconcerned_by(&newer) => self.known = newer.latest()?,
            Update::Extended(_) | Update::Reloaded(..) => self.take_inventory_again(progress)?,
        }
        Ok(())
    }

    fn is_unconcerned_by(&self, newer: &Arc<Table>) -> bool {
        if !newer.latest().is_ok_and(|latest| latest.definition.is_same(&self.known.definition)) {
            return false;
        }
        let old = &self.known.table.index;
        let new = &newer.index;
        let added = old.files.end().until(new.files.end()).map(|id| &new.files[id]);
        let changes = (old.change_files.len()..new.change_files.len()).map(|at| &new.change_files[at].1);
        let is_planned = |path: &str| self.names.contains(&name_of(path));
        for file in added.chain(changes) {
            if is_planned(&file.path) || file.vector_path().is_some_and(|path| is_planned(&path)) {
                return false;
            }
        }
        true
    }

    fn record_start(&self, progress: &Progress) -> Result<Version> {
        let info = CommitInfo {
            operation: "VACUUM START",
            parameters: json!({
                "retentionCheckEnabled": !self.plan.is_forced(),
                "defaultRetentionMillis": self.plan.table_retention,
                "specifiedRetentionMillis": self.plan.retention,
            }),
            metrics: json!({
                "numFilesToDelete": self.pending.len(),
                "sizeOfDataToDelete": self.pending.iter().map(|file| file.size).sum::<u64>(),
            }),
        };
        Transaction::begin(&self.known, INTENT).commit(&info, progress)
    }

    /// Not cancelled with the vacuum, since it is what tells others that the vacuum is over.
    fn record_end(&self, status: &str, progress: &Progress) -> Result<Version> {
        let info = CommitInfo {
            operation: "VACUUM END",
            parameters: json!({ "status": status }),
            metrics: json!({ "numDeletedFiles": self.deleted.len() }),
        };
        Transaction::begin(&self.known, INTENT).commit(&info, &self.known.table.store.winding_up(progress))
    }
}

/// What every spelling of a path has in common.
fn name_of(path: &str) -> String {
    store::file_name(path).to_lowercase()
}
