//! An open table: its folder and the index of its log.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;

use super::definition::Definition;
use super::log::builder::{Builder, CommitFile, Lookup};
use super::log::names::{LOG, Listing, commit_path};
use super::log::{Commit, Index, Step};
use super::store::{Store, absent_as_none};
use super::time::{self, At};
use super::{Error, ErrorKind, Progress, Result, Snapshot, Version, bail, location};
use crate::words;

/// How long an unreadable newest commit is taken to be still in the writing.
const WRITING_GRACE: i64 = 10_000;

pub struct Table {
    pub store: Store,
    pub index: Index,
    /// Shared by a table and its extensions, in which steps and file ids mean the same.
    pub lineage: u64,
    lookup: Mutex<Option<Lookup>>,
}

/// What a second look at the log found.
pub enum Update {
    Same,
    Extended(Arc<Table>),
    /// The old index no longer fits. The sentence, if any, is news for the user.
    Reloaded(Arc<Table>, Option<&'static str>),
}

/// A version, and a warning if Spark would have chosen another.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Found {
    pub step: Step,
    pub warning: Option<String>,
}

impl Table {
    /// Opens the table that a typed path or URL names.
    pub fn open(text: &str, progress: &Progress) -> Result<Arc<Self>> {
        Self::at(&location::find_table(text)?.root, progress)
    }

    pub fn at(root: &Path, progress: &Progress) -> Result<Arc<Self>> {
        Self::load(Store::new(root), progress)
    }

    pub fn load(store: Store, progress: &Progress) -> Result<Arc<Self>> {
        let listing = list_log(&store)?;
        Self::from_listing(store, listing, progress)
    }

    pub fn from_listing(store: Store, listing: Listing, progress: &Progress) -> Result<Arc<Self>> {
        static LINEAGES: AtomicU64 = AtomicU64::new(0);
        let versions = listing.versions();
        progress.begin("Reading the log", versions.len() as u64);
        let empty = Index { checkpoints: Arc::new(listing.checkpoints), ..Index::default() };
        let mut builder = Builder::resume(&store, empty, None, progress);
        builder.replay(&versions)?;
        let (index, lookup) = builder.finish();
        if index.commits.is_empty() {
            if let Some((_, fault)) = index.faults.last() {
                return Err(Error::clone(fault));
            }
            bail!(
                Missing,
                "{} holds no commits.",
                store.locate(LOG).display(),
                hint = "Write to the table first, or restore its log."
            );
        }
        let lineage = LINEAGES.fetch_add(1, Ordering::Relaxed);
        Ok(Arc::new(Self { store, index, lineage, lookup: Mutex::new(Some(lookup)) }))
    }

    pub fn root(&self) -> &Path {
        self.store.root()
    }

    /// The folder's name.
    pub fn name(&self) -> String {
        self.root().file_name().map_or("table".into(), |name| name.to_string_lossy().into())
    }

    pub fn steps(&self) -> usize {
        self.index.commits.len()
    }

    pub fn last_step(&self) -> Step {
        self.steps() - 1
    }

    pub fn commit(&self, step: Step) -> &Commit {
        &self.index.commits[step]
    }

    pub fn version(&self, step: Step) -> Version {
        self.commit(step).version
    }

    pub fn latest_version(&self) -> Version {
        self.version(self.last_step())
    }

    pub fn latest(self: &Arc<Self>) -> Result<Snapshot> {
        self.snapshot(self.last_step())
    }

    /// The newest definition that the log still gives.
    pub fn newest_definition(&self) -> Option<&Arc<Definition>> {
        self.index.commits.iter().rev().find_map(|commit| commit.definition.as_ref().ok())
    }

    pub fn snapshot(self: &Arc<Self>, step: Step) -> Result<Snapshot> {
        match &self.commit(step).definition {
            Ok(definition) => Ok(Snapshot { table: self.clone(), step, definition: definition.clone() }),
            Err(cause) => {
                let sound = self.index.commits.iter().filter(|commit| commit.definition.is_ok());
                let sound = words::versions(sound.map(|commit| commit.version));
                let error =
                    Error::clone(cause).context(format_args!("version {} cannot be rebuilt", self.version(step)));
                let advice = cause.hint.as_deref().unwrap_or_default();
                Err(error.with_hint(format!("{advice} The log can rebuild {sound}.").trim_start()))
            }
        }
    }

    pub fn snapshot_at(self: &Arc<Self>, at: At) -> Result<Snapshot> {
        self.snapshot(self.find(at)?.step)
    }

    pub fn find(&self, at: At) -> Result<Found> {
        match at {
            At::Latest => Ok(Found { step: self.last_step(), warning: None }),
            At::Time(time) => self.find_time(time),
            At::Version(version) => {
                let Some(step) = self.index.step_of(version) else {
                    let known = words::versions(self.index.commits.iter().map(|commit| commit.version));
                    let fault = self.index.faults.iter().find(|(at, _)| *at == version);
                    let cause = fault.map_or(".".into(), |(_, fault)| format!(": {fault}"));
                    bail!(Missing, "there is no version {version}{cause}", hint = "The log has {known}.");
                };
                Ok(Found { step, warning: None })
            }
        }
    }

    fn find_time(&self, time: i64) -> Result<Found> {
        let Some(step) = self.index.commits.partition_point(|commit| commit.time <= time).checked_sub(1) else {
            let (asked, first) = (time::readable(time), time::readable(self.commit(0).time));
            bail!(
                Invalid,
                "{asked} is before the table's history, which starts at {first} with version {}.",
                self.version(0)
            );
        };
        let (mut spark_time, mut spark_version) = (i64::MIN, None);
        for commit in self.index.commits.iter() {
            spark_time = commit.in_commit_time().unwrap_or(commit.file.modified.max(spark_time.saturating_add(1)));
            if spark_time <= time {
                spark_version = Some(commit.version);
            }
        }
        let version = self.version(step);
        let warning = (spark_version != Some(version)).then(|| {
            let choice = spark_version.map_or("find no version".into(), |other| format!("use version {other}"));
            format!("Using version {version}. Spark goes by file times and would {choice}.")
        });
        Ok(Found { step, warning })
    }

    /// Takes in the commits that follow the newest, at a cost that does not grow with the log.
    pub fn extend(&self, progress: &Progress) -> Result<Update> {
        if self.has_changed(0)? || self.has_changed(self.last_step())? || self.may_be_repaired() {
            return self.reload(progress);
        }
        let mut builder = None;
        for version in self.latest_version() + 1.. {
            if self.store.stat(&commit_path(version))?.is_none() {
                break;
            }
            let file = CommitFile::read(&self.store, version);
            let is_fresh = time::now() - file.stat.modified < WRITING_GRACE;
            if file.actions.is_err() && is_fresh && self.store.stat(&commit_path(version + 1))?.is_none() {
                break;
            }
            let resume = || Builder::resume(&self.store, self.index.clone(), self.lookup.lock().take(), progress);
            builder.get_or_insert_with(resume).push(version, Some(file))?;
        }
        Ok(builder.map(Builder::finish).map_or(Update::Same, |(index, lookup)| self.extended(index, Some(lookup))))
    }

    /// Whether the file that a step was read from is no longer as it was.
    fn has_changed(&self, step: Step) -> Result<bool> {
        let commit = self.commit(step);
        let mut found = self.store.stat(&commit_path(commit.version))?;
        if let (None, Some(parts)) = (found, &commit.rebuilt_from) {
            found = self.store.stat(&parts[0])?;
        }
        // A link that leads nowhere has no size and no time.
        Ok(found.unwrap_or_default() != commit.file)
    }

    fn may_be_repaired(&self) -> bool {
        let is_rewritten = |(path, stat): &(String, _)| self.store.stat(path).is_ok_and(|now| now != *stat);
        // Neither a change of permissions nor a drive that is back shows in a file's size or time.
        let reads_now = |(version, fault): &(Version, Arc<Error>)| {
            matches!(fault.kind, ErrorKind::Denied | ErrorKind::Unavailable)
                && self.index.unread.iter().any(|(path, _)| *path == commit_path(*version))
                && CommitFile::read(&self.store, *version).actions.is_ok()
        };
        self.index.unread.iter().any(is_rewritten) || self.index.faults.iter().any(reads_now)
    }

    fn extended(&self, index: Index, lookup: Option<Lookup>) -> Update {
        let (store, lookup) = (self.store.clone(), Mutex::new(lookup));
        Update::Extended(Arc::new(Self { store, index, lineage: self.lineage, lookup }))
    }

    /// Like [`Self::extend`], but also lists the log, to notice new checkpoints, gaps and clean-up.
    pub fn refresh(&self, progress: &Progress) -> Result<Update> {
        let listing = list_log(&self.store)?;
        let update = self.extend(progress)?;
        let table = match &update {
            Update::Same => self,
            Update::Extended(table) => table,
            Update::Reloaded(..) => return Ok(update),
        };
        let (known, listed) = (&table.index, &listing.commits);
        let is_unknown = |&version: &Version| version != table.latest_version() + 1 && known.step_of(version).is_none();
        let has_gone = |commit: &Commit| {
            let is_lone_checkpoint = commit.effect.is_none() && listing.checkpoints.whole.contains_key(&commit.version);
            !is_lone_checkpoint && listed.binary_search(&commit.version).is_err()
        };
        let gained_checkpoint = |commit: &Commit| {
            let (old, new) = (&known.checkpoints.whole, &listing.checkpoints.whole);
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

    /// The table as it is now.
    pub fn current(self: &Arc<Self>, progress: &Progress) -> Result<Arc<Self>> {
        Ok(match self.refresh(progress)? {
            Update::Same => self.clone(),
            Update::Extended(table) | Update::Reloaded(table, _) => table,
        })
    }

    pub fn reload(&self, progress: &Progress) -> Result<Update> {
        let table = Self::load(self.store.clone(), progress)?;
        let has_lost_latest = table.latest_version() < self.latest_version() || table.latest().is_err();
        let news = if has_lost_latest && table.is_remnant_of(self) {
            Some("Files were deleted from the log, so the table has been reloaded.")
        } else if !self.is_continued_by(&table) {
            Some("The table was deleted and made again, so it has been reloaded.")
        } else if table.version(0) > self.version(0) {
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
            let known = older.index.step_of(commit.version).map(|step| older.commit(step));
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
        match newer.index.step_of(last.version).map(|step| newer.commit(step)) {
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

pub fn list_log(store: &Store) -> Result<Listing> {
    absent_as_none(Listing::read(store))?.ok_or_else(|| location::not_a_table(store.root()))
}
