//! Keeps a commit from adding a file that a vacuum deletes. docs/maintenance.md has the rules.
//!
//! The log orders the two. A vacuum reads every commit before its start and spares their files, and a commit after
//! that start adds nothing that the vacuum could have on its list. Locks cover what the log cannot show.

use std::path::PathBuf;

use deltaglass_core::model::time;
use deltaglass_core::{Error, Progress, Result, Version, bail, error};
use deltaglass_table::discovery::location;
use deltaglass_table::log::names::LOG;
use deltaglass_table::log::vacuums::{self, PathStatus, VacuumRun};
use deltaglass_table::store::{self, Lock, Sharing};
use deltaglass_table::{Snapshot, Store};
use itertools::Itertools;

/// The data files, vectors and change files that a commit adds.
pub struct AddedFiles {
    /// The paths are percent-decoded.
    pub paths: Vec<String>,
    /// The files were seen, or written, after this version was read.
    pub planned_on: Version,
    /// No new file is older than this.
    pub written_since: i64,
}

impl AddedFiles {
    /// Fails if a vacuum that is open, or has been since the plan, can delete one of the files.
    pub fn check_log(&self, latest: &Snapshot) -> Result<()> {
        let table = &latest.table;
        if self.paths.is_empty() {
            return Ok(());
        }
        let now = table.store.now();
        let is_since_plan = |commit_index| table.version(commit_index) > self.planned_on;
        let mut runs = vacuums::runs(&table.index, now);
        runs.retain(|run| self.written_since < run.open_until || is_since_plan(run.last_index));
        if runs.is_empty() {
            return Ok(());
        }
        let statuses = vacuums::statuses(&table.index, self.paths.iter().map(String::as_str));
        // Of two vacuums, the one that stays open longer is the one to wait for.
        runs.sort_by_key(|run| std::cmp::Reverse(run.open_until));
        for run in &runs {
            let is_at_risk = |path: &&String| match statuses[path.as_str()] {
                PathStatus::Live => false,
                PathStatus::Removed { commit_index, at } => commit_index < run.commit_index && run.reaches(at),
                PathStatus::Unnamed => is_since_plan(run.commit_index) && run.reaches(self.written_since),
            };
            if let Some(path) = self.paths.iter().find(is_at_risk) {
                return Err(conflict_with(run, table.version(run.commit_index), path, now));
            }
        }
        Ok(())
    }

    /// Locks out the local vacuums that the table's log does not show, for as long as the locks are held.
    pub fn lock(&self, store: &Store, progress: &Progress) -> Result<Vec<Lock>> {
        if self.paths.is_empty() || store.is_remote() {
            return Ok(Vec::new());
        }
        // A vacuum with no space to log its start locks the log. A vacuum of a clone's source locks that table.
        let mut locks = vec![lock_shared(store, LOG)?];
        for source_table in self.source_tables(store) {
            locks.push(lock_shared(&Store::new(source_table, &store.config), "")?);
        }
        let paths = self.paths.iter().map(String::as_str).collect_vec();
        for (path, found) in paths.iter().zip(store.stat_all(&paths, progress)?) {
            if found?.is_none() {
                bail!(
                    Conflict,
                    "{path} has been deleted since the plan was made.",
                    hint = "Nothing was changed; plan again."
                );
            }
        }
        Ok(locks)
    }

    /// Finds the other local tables in whose folders some of the files lie.
    fn source_tables(&self, store: &Store) -> Vec<PathBuf> {
        let folders = self.paths.iter().filter(|path| store::may_lead_out(path)).map(|path| store::folder_of(path));
        let source_table = |folder: &str| {
            let folder = dunce::canonicalize(store.locate(folder).as_path()?).ok()?;
            Some(location::enclosing_folder(&folder)?.root.as_path()?.to_owned())
        };
        folders.unique().filter_map(source_table).unique().collect()
    }
}

fn lock_shared(store: &Store, folder: &str) -> Result<Lock> {
    let lock = store.try_lock(folder, Sharing::Shared)?;
    if matches!(lock, Lock::Busy) {
        bail!(
            Conflict,
            "a vacuum of {} is running, and may delete files that this commit adds.",
            store.root(),
            hint = "Nothing was changed. Plan again once it has ended."
        );
    }
    Ok(lock)
}

fn conflict_with(run: &VacuumRun, version: Version, path: &str, now: i64) -> Error {
    if now >= run.open_until {
        return error!(
            Conflict,
            "the vacuum that started in version {version} has run since the plan was made, and may have deleted {path}.",
            hint = "Nothing was changed; plan again."
        );
    }
    let limit = time::readable(run.open_until / 1000 * 1000);
    error!(
        Conflict,
        "the vacuum that started in version {version} may still be running, and may delete {path}.",
        hint =
            "Nothing was changed. Plan again once it has ended. If it was killed, it counts as running until {limit}."
    )
}
