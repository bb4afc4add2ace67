//! Checks that the checkpoints are complete, recent, and agree with the commits.

use deltaglass_core::words::count;
use deltaglass_core::{Progress, Result, Version, uninterrupted};
use deltaglass_table::log::folder;
use deltaglass_table::log::names::{IncompleteCheckpoint, LAST_CHECKPOINT};
use deltaglass_table::log::segment::LogSegment;
use deltaglass_table::table::agreement;
use deltaglass_table::{CommitIndex, Table};

use super::{Findings, Fix, Severity};

const LONG_TAIL: usize = 100;
/// Readers use the newest checkpoint, and fall back on the one before.
pub const CHECKPOINTS_READ: usize = 3;

impl Findings {
    pub(super) fn checkpoints(&mut self, table: &Table, progress: &Progress) -> Result<()> {
        let checkpoints = &table.index.checkpoints;
        for IncompleteCheckpoint { version, found, expected } in &checkpoints.incomplete {
            let message = format!(
                "The checkpoint of version {version} has {} of its {}. Readers pass it over; its writer probably \
                 failed.",
                found.len(),
                count(*expected, "part")
            );
            self.add(Severity::Warning, "incomplete-checkpoint", Some(Fix::Repair), message);
        }
        if let Some(commit_index) = table.commit_indexes().rfind(|&at| agreement::overrules_commits(table, at)) {
            let message = format!(
                "The checkpoint of version {} has another table id or schema than the commits before it. deltaglass \
                 follows the checkpoint, as other readers do. Check whether the log was edited, or mixed with \
                 another's.",
                table.version(commit_index)
            );
            self.add(Severity::Warning, "contradicting-checkpoint", None, message);
        }
        progress.begin("Reading checkpoints", 0);
        for (&version, parts) in checkpoints.whole.iter().rev().take(CHECKPOINTS_READ) {
            let is_replayed = |&commit_index: &CommitIndex| {
                table.commit(commit_index).definition.is_ok() && table.commit(commit_index).rebuilt_from.is_none()
            };
            let Some(commit_index) = table.index.index_of_version(version).filter(is_replayed) else { continue };
            let compared = agreement::compare(table, commit_index, &parts[0], progress);
            progress.check()?;
            if let Err(error) = uninterrupted(compared)? {
                let message = format!(
                    "{} deltaglass reads the commits, and other readers start from the checkpoint. {}",
                    error.message,
                    error.hint.unwrap_or_default()
                );
                self.add(Severity::Error, "broken-checkpoint", Some(Fix::Repair), message);
            }
        }

        if table.store.stat(LAST_CHECKPOINT, progress)?.is_some() {
            self.last_checkpoint(table, folder::last_checkpoint(&table.store, progress)?);
        }
        let tail = LogSegment::of(&table.index, table.last_index()).commit_count();
        if tail > LONG_TAIL {
            let message = format!(
                "Every reader replays {} since the last checkpoint. A new checkpoint ends that, and a lower \
                 delta.checkpointInterval keeps it away.",
                count(tail, "commit")
            );
            self.add(Severity::Warning, "long-tail", Some(Fix::Checkpoint), message);
        }
        Ok(())
    }

    fn last_checkpoint(&mut self, table: &Table, pointed_at: Option<Version>) {
        let whole = &table.index.checkpoints.whole;
        if let Some(version) = pointed_at.filter(|&version| version > table.latest_version()) {
            let message = format!(
                "_last_checkpoint names version {version}, and the log ends at {}. Unless a writer has just got that \
                 far, the newest commits are lost. Put them back from a backup, or repair the table. \
                 Until then, vacuum deletes nothing.",
                table.latest_version()
            );
            return self.add(Severity::Warning, "stale-last-checkpoint", Some(Fix::Repair), message);
        }
        let (severity, problem) = match pointed_at {
            None => (Severity::Warning, "cannot be read".to_owned()),
            Some(version) if !whole.contains_key(&version) => {
                (Severity::Warning, format!("names version {version}, which has no whole checkpoint"))
            }
            Some(version) if whole.keys().next_back() != Some(&version) => {
                (Severity::Info, format!("names version {version}, which is not the newest checkpoint"))
            }
            Some(_) => return,
        };
        let message =
            format!("_last_checkpoint {problem}. It is only a hint, but some readers trust it. Deleting it is safe.");
        self.add(severity, "stale-last-checkpoint", Some(Fix::Repair), message);
    }
}
