//! Deletes a vacuum's files while it watches the log, since a restore can bring a planned file back at any moment.

use std::sync::Arc;
use std::time::Duration;

use deltaglass_core::{Error, Progress, Result, Version, bail};
use deltaglass_table::log::names::LOG;
use deltaglass_table::store::{Lock, Sharing, bare_name};
use deltaglass_table::table::Update;
use deltaglass_table::{Snapshot, Store, Table};
use hashbrown::HashSet;

use super::record::{Ending, VacuumCommits};
use super::{FileToDelete, Vacuum, amount, inventory_among};
use crate::{Outcome, Runner, write};

/// The pause between polls of a commit that another writer has not finished.
const POLL_INTERVAL: Duration = Duration::from_millis(20);

struct Deletion<'a> {
    plan: &'a Vacuum,
    record: VacuumCommits<'a>,
    /// The version by which the pending files are known to be unneeded.
    known: Snapshot,
    /// Files are deleted from the end of this list.
    pending: Vec<FileToDelete>,
    /// The names of the planned files, as [`bare_name`] gives them.
    names: HashSet<String>,
    deleted: Vec<FileToDelete>,
    ending: Ending,
}

pub fn apply(plan: &Vacuum, progress: &Progress) -> Result<Outcome> {
    let store = &plan.latest.table.store;
    // A clone's commit is in another log, so only this lock keeps one from bringing back a file of this table.
    let _lock = lock(store, "")?;
    let mut deletion = Deletion {
        plan,
        record: VacuumCommits::new(plan),
        known: plan.latest.clone(),
        pending: plan.to_delete.iter().rev().cloned().collect(),
        names: plan.to_delete.iter().map(|file| bare_name(&file.path)).collect(),
        deleted: Vec::new(),
        ending: Ending::Failed,
    };
    deletion.take_inventory_again(progress)?;
    if deletion.pending.is_empty() {
        let message = "Nothing was deleted: the planned files are needed again, or already gone.".into();
        return Ok(Outcome { message, ..Outcome::default() });
    }
    let (deleting, recorded) = match deletion.record.start(&deletion.known, amount(deletion.pending.iter()), progress) {
        Ok(_) => (deletion.delete(progress), deletion.record_end(progress)),
        Err(error) if store.is_out_of_room(&error) => {
            // Until the log shows this vacuum, the lock is all that keeps a commit from adding one of its files.
            let lock = lock(store, LOG)?;
            if matches!(lock, Lock::Unsupported) {
                return Err(error.context("the file system has no locks, so vacuum must commit before it deletes"));
            }
            (deletion.delete(progress), deletion.record_afterwards(progress))
        }
        Err(error) => return Err(error),
    };
    deletion.outcome(deleting, recorded)
}

fn lock(store: &Store, folder: &str) -> Result<Lock> {
    let lock = store.try_lock(folder, Sharing::Exclusive)?;
    if matches!(lock, Lock::Busy) {
        bail!(
            Conflict,
            "another vacuum of this table is running, or a commit that needs its files.",
            hint = "Nothing was changed. Try again once it has ended."
        );
    }
    Ok(lock)
}

impl Deletion<'_> {
    /// Keeps the pending files that a fresh read of the log and the folder still finds unneeded.
    fn take_inventory_again(&mut self, progress: &Progress) -> Result<()> {
        let table = write::reload(&self.known, progress)?;
        let fresh = inventory_among(&self.plan.neighbours, Runner::Here, &table, progress)?;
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
            if self.known.table.store.has_commit(self.known.version() + 1, progress)? {
                self.catch_up(&progress.silent())?;
                continue;
            }
            self.record.check_open()?;
            let batch = self.pending.split_off(self.pending.len().saturating_sub(store.deletes_at_once()));
            let paths: Vec<&str> = batch.iter().map(|file| &*file.path).collect();
            let sent = store.delete(&paths, &store.winding_up(progress));
            if sent.is_err() && store.is_remote() {
                self.ending = Ending::Unconfirmed;
            }
            sent?;
            tracing::debug!("deleted {}", paths.join(", "));
            let files = batch.len() as u64;
            self.deleted.extend(batch.into_iter().rev());
            progress.advance(files)?;
        }
        self.ending = Ending::Completed;
        Ok(())
    }

    /// Reads the new commits. Only one that could concern a pending file is worth another inventory.
    fn catch_up(&mut self, progress: &Progress) -> Result<()> {
        progress.check()?;
        match self.known.table.extend(progress)? {
            Update::Same => std::thread::sleep(POLL_INTERVAL),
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
        let is_planned = |path: &str| self.names.contains(&bare_name(path));
        for file in added.chain(changes) {
            if is_planned(&file.path) || file.vector_path().is_some_and(|path| is_planned(&path)) {
                return false;
            }
        }
        true
    }

    fn record_end(&self, progress: &Progress) -> Result<Version> {
        self.record.end(&self.known, self.ending, self.deleted.len() as u64, progress)
    }

    /// Makes both commits, for a vacuum that had no disk space to record its start.
    fn record_afterwards(&self, progress: &Progress) -> Result<Version> {
        let store = &self.known.table.store;
        self.record.start(&self.known, amount(self.deleted.iter()), &store.winding_up(progress))?;
        self.record_end(progress)
    }

    fn outcome(self, deleting: Result<()>, recorded: Result<Version>) -> Result<Outcome> {
        let store = &self.plan.latest.table.store;
        let done = amount(self.deleted.iter());
        let stopped = |error: Error| {
            // A bulk delete that failed may have taken some of its files.
            let least = if store.is_remote() { "at least " } else { "" };
            let error = error.context(format_args!("vacuum stopped after deleting {least}{done}, none of them needed"));
            error.with_hint("Deal with the cause, then plan again to delete the rest.")
        };
        deleting.map_err(stopped)?;
        let mut outcome = Outcome { message: format!("Deleted {done}."), deleted: self.deleted, ..Outcome::default() };
        match recorded {
            Ok(version) => outcome.version = Some(version),
            Err(error) if store.is_out_of_room(&error) => {
                let warning = "The disk is still too full for the commit that records the vacuum's end.";
                outcome.warnings.push(warning.into());
            }
            Err(error) => return Err(stopped(error)),
        }
        Ok(outcome)
    }
}
