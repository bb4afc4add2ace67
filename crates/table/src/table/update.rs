//! Brings a table up to date with its log.

use std::sync::Arc;

use deltaglass_core::{ErrorKind, Progress, Result, Version, uninterrupted};
use parking_lot::Mutex;

use super::{Table, list_log};
use crate::log::Index;
use crate::log::builder::{Builder, ReplayState};
use crate::log::commit_file::CommitFile;
use crate::log::names::{LogListing, commit_path};
use crate::{Commit, CommitIndex, Store};

/// For this long, an unreadable newest commit is assumed to be still being written.
const WRITING_GRACE: i64 = 10_000;
/// Once this many new commits have been asked for one by one, a bucket is listed for the rest.
const FEW_COMMITS: u64 = 4;

pub enum Update {
    Same,
    Extended(Arc<Table>),
    /// The old index does not fit the log. The text, if any, is a notice for the user.
    Reloaded(Arc<Table>, Option<&'static str>),
}

impl Store {
    /// Whether a version newer than a table's index is in the log, or was in the catalog's last answer.
    pub fn has_commit(&self, version: Version, progress: &Progress) -> Result<bool> {
        if let Some(latest) = self.ratified_version() {
            return Ok(version <= latest);
        }
        let path = commit_path(version);
        Ok(self.has_listed(&path) || self.stat(&path, progress)?.is_some())
    }
}

impl Table {
    /// Reads the commits that follow the newest, at a cost that does not grow with the log.
    pub fn extend(&self, progress: &Progress) -> Result<Update> {
        self.store.ask_catalog(progress)?;
        if self.has_changed(progress)? || self.may_be_repaired(progress)? {
            return self.reload(progress);
        }
        let mut builder = None;
        for version in self.latest_version() + 1.. {
            if version == self.latest_version() + FEW_COMMITS && self.store.is_remote() {
                let listed = LogListing::read_from(&self.store, version, progress)?.only(version..=Version::MAX);
                self.store.expect_log(listed.commits.into_iter().map(commit_path), progress);
            }
            if !self.store.has_commit(version, progress)? {
                break;
            }
            let file = CommitFile::read(&self.store, version, progress)?;
            let is_fresh = self.store.now() - file.stat.modified < WRITING_GRACE;
            if file.actions.is_err() && is_fresh && !self.store.has_commit(version + 1, progress)? {
                break;
            }
            let resume = || Builder::resume(&self.store, self.index.clone(), self.lookup.lock().take(), progress);
            builder.get_or_insert_with(resume).push(version, Some(file))?;
        }
        let Some(builder) = builder else { return Ok(Update::Same) };
        let (index, lookup) = builder.finish();
        match self.extended(index, Some(lookup)) {
            Update::Extended(table) if table.has_become_managed() => self.reload(progress),
            update => Ok(update),
        }
    }

    fn has_become_managed(&self) -> bool {
        self.is_catalog_managed() && !self.store.follows_catalog() && self.store.follow_catalog()
    }

    /// Whether the file that the first or the last commit was read from has changed.
    fn has_changed(&self, progress: &Progress) -> Result<bool> {
        for commit in [CommitIndex::FIRST, self.last_index()].map(|commit_index| self.commit(commit_index)) {
            let mut found = self.store.stat(&commit_path(commit.version), progress)?;
            if let (None, Some(parts)) = (found, &commit.rebuilt_from) {
                found = self.store.stat(&parts[0], progress)?;
            }
            // A link that leads nowhere has no size and no time.
            let found = found.unwrap_or_default();
            // Publishing a commit copies it, and so gives it another time.
            if found.size != commit.file.size || found.modified != commit.file.modified && !self.store.follows_catalog()
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn may_be_repaired(&self, progress: &Progress) -> Result<bool> {
        for (path, stat) in self.index.unread.iter() {
            if uninterrupted(self.store.stat(path, progress))?.is_ok_and(|now| now != *stat) {
                return Ok(true);
            }
        }
        // Neither a change of permissions nor a drive that is back shows in a file's size or time.
        for (version, fault) in self.index.faults.iter() {
            if matches!(fault.kind, ErrorKind::Denied | ErrorKind::Unavailable)
                && self.index.unread.iter().any(|(path, _)| *path == commit_path(*version))
                && CommitFile::read(&self.store, *version, progress)?.actions.is_ok()
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn extended(&self, index: Index, lookup: Option<ReplayState>) -> Update {
        let store = self.store.clone();
        let lookup = Mutex::new(lookup);
        Update::Extended(Arc::new(Self { store, index, lineage: self.lineage, is_partial: self.is_partial, lookup }))
    }

    /// Works like [`Self::extend`], but also lists the log, to notice new checkpoints, gaps and clean-up.
    pub fn refresh(&self, progress: &Progress) -> Result<Update> {
        let listing = list_log(&self.store, progress)?;
        let update = self.extend(progress)?;
        let table = match &update {
            Update::Same => self,
            Update::Extended(table) => table,
            Update::Reloaded(..) => return Ok(update),
        };
        let known = &table.index;
        let listed = &listing.commits;
        let is_unknown =
            |&version: &Version| version != table.latest_version() + 1 && known.index_of_version(version).is_none();
        let has_gone = |commit: &Commit| {
            let is_lone_checkpoint = commit.effect.is_none() && listing.checkpoints.whole.contains_key(&commit.version);
            !is_lone_checkpoint && listed.binary_search(&commit.version).is_err()
        };
        let gained_checkpoint = |commit: &Commit| {
            let old = &known.checkpoints.whole;
            let new = &listing.checkpoints.whole;
            commit.definition.is_err() && old.get(&commit.version) != new.get(&commit.version)
        };
        if listed.iter().any(is_unknown)
            || self.index.commits.iter().any(|commit| has_gone(commit) || gained_checkpoint(commit))
        {
            return self.reload(progress);
        }
        if *known.checkpoints == listing.checkpoints {
            return Ok(update);
        }
        let index = Index { checkpoints: Arc::new(listing.checkpoints), ..known.clone() };
        Ok(table.extended(index, table.lookup.lock().take()))
    }

    /// Returns the table as it is at this moment.
    pub fn current(self: &Arc<Self>, progress: &Progress) -> Result<Arc<Self>> {
        if self.is_partial {
            return self.whole(progress);
        }
        Ok(match self.refresh(progress)? {
            Update::Same => self.clone(),
            Update::Extended(table) | Update::Reloaded(table, _) => table,
        })
    }

    pub fn reload(&self, progress: &Progress) -> Result<Update> {
        self.store.forget();
        let table = Self::load(self.store.clone(), progress)?;
        let has_lost_latest = table.latest_version() < self.latest_version() || table.latest().is_err();
        let news = if has_lost_latest && table.is_remnant_of(self) {
            Some("Files were deleted from the log, so the table has been reloaded.")
        } else if !self.is_continued_by(&table) {
            Some("The table was deleted and made again, so it has been reloaded.")
        } else if table.version(CommitIndex::FIRST) > self.version(CommitIndex::FIRST) {
            Some("The start of the log was cleaned up, so the table has been reloaded.")
        } else if table.index.faults.len() < self.index.faults.len() {
            Some("The log was repaired, so the table has been reloaded.")
        } else {
            None
        };
        Ok(Update::Reloaded(table, news))
    }

    /// Whether this table has only some of the commit files that `older` had, and no others.
    fn is_remnant_of(&self, older: &Self) -> bool {
        let was_read = |commit: &&Commit| commit.effect.is_some();
        let is_known = |commit: &Commit| {
            let known = older.index.index_of_version(commit.version).map(|commit_index| older.commit(commit_index));
            known.is_some_and(|known| was_read(&known) && known.file == commit.file)
        };
        let read = |table: &Self| table.index.commits.iter().filter(was_read).count();
        read(self) < read(older) && self.index.commits.iter().filter(was_read).all(is_known)
    }

    /// Whether `newer` is this table later on, and not another one in the same folder.
    pub fn is_continued_by(&self, newer: &Self) -> bool {
        let was_read = |commit: &&Commit| commit.effect.is_some() || commit.definition.is_ok();
        let Some(last) = self.index.commits.iter().rev().find(was_read) else { return true };
        let id = |commit: &Commit| commit.definition.as_ref().ok().map(|definition| definition.metadata.id.clone());
        match newer.index.index_of_version(last.version).map(|commit_index| newer.commit(commit_index)) {
            Some(same) => {
                let has_other_id = id(same).zip(id(last)).is_some_and(|(new, old)| new != old);
                let has_other_info =
                    same.effect.is_some() && last.effect.is_some() && same.raw_info() != last.raw_info();
                !has_other_id && !has_other_info
            }
            None => newer.latest_version() > last.version,
        }
    }
}
