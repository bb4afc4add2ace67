//! An open table: its folder and the index of its log.

pub mod agreement;
pub mod availability;
mod partial;
mod snapshot;
mod update;
pub mod watch;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use deltaglass_core::model::{At, Definition, time};
use deltaglass_core::{Error, ErrorKind, Progress, Result, Version, absent_as_none, bail, error, words};
use parking_lot::Mutex;

use crate::discovery::location;
use crate::log::Index;
use crate::log::builder::{Builder, ReplayState};
use crate::log::names::{LOG, LogListing};
use crate::store::FolderListing;
use crate::{Address, Commit, CommitIndex, Config, DataFile, FileId, Store};

pub use partial::{LogRange, latest_versions};
pub use snapshot::{Snapshot, WriterPosition};
pub use update::Update;

pub struct Table {
    pub store: Store,
    pub index: Index,
    /// A table and its extensions share a lineage, within which commit indexes and file ids mean the same.
    pub lineage: u64,
    /// Whether the log has versions that were left unread. Only a table in a bucket is ever opened so.
    pub is_partial: bool,
    lookup: Mutex<Option<ReplayState>>,
}

/// A version, and a warning if Spark would have chosen another.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FoundVersion {
    pub commit_index: CommitIndex,
    pub warning: Option<String>,
}

impl Table {
    /// Opens the table that a typed path or URL names.
    pub fn open(text: &str, range: LogRange, config: &Config, progress: &Progress) -> Result<Arc<Self>> {
        // A URL mostly names the table itself, and asking whether it does would cost a round trip.
        if let address @ Address::Remote(_) = location::typed_address(text)?
            && let Some(table) = absent_as_none(Self::load_for(Store::new(address, config), range, progress))?
        {
            return Ok(table);
        }
        let root = location::find_table(text, config, progress)?.root;
        Self::load_for(Store::of(&root, config, progress)?, range, progress)
    }

    pub fn at(root: impl Into<Address>, config: &Config, progress: &Progress) -> Result<Arc<Self>> {
        Self::load(Store::of(&root.into(), config, progress)?, progress)
    }

    pub fn load(store: Store, progress: &Progress) -> Result<Arc<Self>> {
        let listing = list_log(&store, progress)?;
        Self::from_listing(store, listing, progress).map(Arc::new)
    }

    pub fn from_listing(store: Store, listing: LogListing, progress: &Progress) -> Result<Self> {
        static LINEAGES: AtomicU64 = AtomicU64::new(0);
        let versions = listing.versions();
        progress.begin("Reading the log", versions.len() as u64);
        let empty = Index { checkpoints: Arc::new(listing.checkpoints), ..Index::default() };
        let mut builder = Builder::resume(&store, empty, None, progress);
        builder.replay(&versions)?;
        let (index, lookup) = builder.finish();
        if index.commits.is_empty() {
            let log = store.locate(LOG);
            let cause = match index.faults.last() {
                Some((_, fault)) if ![ErrorKind::Missing, ErrorKind::Corrupt].contains(&fault.kind) => {
                    return Err(Error::clone(fault));
                }
                Some((_, fault)) => Error { remedy: None, ..Error::clone(fault) },
                None => error!(Missing, "{log} holds no commits."),
            };
            // A repair needs at least one commit to build on.
            return Err(cause.with_hint(
                "Write to the table first, or put its log back. Failing that, move `_delta_log` away, and `convert` \
                 the data files to a new table.",
            ));
        }
        let lineage = LINEAGES.fetch_add(1, Ordering::Relaxed);
        let table = Self { store, index, lineage, is_partial: false, lookup: Mutex::new(Some(lookup)) };
        // The catalog's properties need not say that it manages the table.
        if !listing.is_ratified && table.is_catalog_managed() && table.store.follow_catalog() {
            return Self::from_listing(table.store.clone(), list_log(&table.store, progress)?, progress);
        }
        Ok(table)
    }

    fn is_catalog_managed(&self) -> bool {
        self.newest_definition().is_some_and(|definition| definition.protocol.is_catalog_managed())
    }

    /// Returns a warning if the folder may not show the whole table, and no catalog is followed.
    pub fn caveat(&self) -> Option<&'static str> {
        self.newest_definition()?.protocol.caveat().filter(|_| !self.store.follows_catalog())
    }

    pub fn address(&self) -> Address {
        self.store.address()
    }

    pub fn root(&self) -> &Address {
        self.store.root()
    }

    pub fn name(&self) -> String {
        self.address().name().unwrap_or("table".into())
    }

    /// Returns the id in the table's metadata, or its address if it has none.
    pub fn id(&self) -> String {
        let logged = self.newest_definition().and_then(|definition| definition.metadata.id.clone());
        logged.unwrap_or_else(|| self.address().to_string())
    }

    /// Returns how many data files the log knows of, which is about how many the folder holds.
    pub fn known_files(&self) -> usize {
        self.index.files.len().max(self.index.removals.len()) + self.index.change_files.len()
    }

    pub fn folder_listing<'a>(&'a self, progress: &'a Progress) -> Result<FolderListing<'a>> {
        let latest = self.commit(self.last_index());
        self.store.folder_listing(latest.version, latest.file.modified, self.known_files(), progress)
    }

    /// Says that the job will read these files, more or less in this order, so that a bucket is asked for them ahead.
    pub fn expect(&self, files: impl IntoIterator<Item = FileId>, progress: &Progress) {
        self.expect_files(files.into_iter().map(|id| &self.index.files[id]), progress);
    }

    pub fn expect_files<'a>(&self, files: impl Iterator<Item = &'a DataFile>, progress: &Progress) {
        let parts = |file: &DataFile| {
            let vector = file.vector_path().map(|path| (path.into(), None));
            [(file.path.clone(), Some(file.size))].into_iter().chain(vector)
        };
        self.store.expect(files.flat_map(parts), progress);
    }

    pub fn commit_count(&self) -> usize {
        self.index.commits.len()
    }

    pub fn commit_indexes(&self) -> impl DoubleEndedIterator<Item = CommitIndex> + Clone + use<> {
        CommitIndex::FIRST.until(self.index.commits.end())
    }

    pub fn last_index(&self) -> CommitIndex {
        CommitIndex::at(self.commit_count() - 1)
    }

    pub fn commit(&self, commit_index: CommitIndex) -> &Commit {
        &self.index.commits[commit_index]
    }

    pub fn version(&self, commit_index: CommitIndex) -> Version {
        self.commit(commit_index).version
    }

    pub fn latest_version(&self) -> Version {
        self.version(self.last_index())
    }

    pub fn latest(self: &Arc<Self>) -> Result<Snapshot> {
        self.snapshot(self.last_index())
    }

    pub fn newest_definition(&self) -> Option<&Arc<Definition>> {
        self.index.commits.iter().rev().find_map(|commit| commit.definition.as_ref().ok())
    }

    pub fn snapshot(self: &Arc<Self>, commit_index: CommitIndex) -> Result<Snapshot> {
        match &self.commit(commit_index).definition {
            Ok(definition) => Ok(Snapshot { table: self.clone(), commit_index, definition: definition.clone() }),
            Err(cause) => {
                let sound = self.index.commits.iter().filter(|commit| commit.definition.is_ok());
                let sound = words::versions(sound.map(|commit| commit.version));
                let error = Error::clone(cause)
                    .context(format_args!("version {} cannot be rebuilt", self.version(commit_index)));
                let advice = cause.hint.as_deref().unwrap_or_default();
                Err(error.with_hint(format!("{advice} The log can rebuild {sound}.").trim_start()))
            }
        }
    }

    pub fn snapshot_at(self: &Arc<Self>, at: At) -> Result<Snapshot> {
        self.snapshot(self.find(at)?.commit_index)
    }

    pub fn find(&self, at: At) -> Result<FoundVersion> {
        match at {
            At::Latest => Ok(FoundVersion { commit_index: self.last_index(), warning: None }),
            At::Time(time) => self.require_whole().and_then(|()| self.find_time(time)),
            At::Version(version) => {
                let Some(commit_index) = self.index.index_of_version(version) else {
                    if version < self.version(CommitIndex::FIRST) {
                        self.require_whole()?;
                    }
                    let known = words::versions(self.index.commits.iter().map(|commit| commit.version));
                    let fault = self.index.faults.iter().find(|(at, _)| *at == version);
                    let cause = fault.map_or(".".into(), |(_, fault)| format!(": {fault}"));
                    bail!(Missing, "there is no version {version}{cause}", hint = "The log has {known}.");
                };
                Ok(FoundVersion { commit_index, warning: None })
            }
        }
    }

    fn find_time(&self, time: i64) -> Result<FoundVersion> {
        let Some(commit_index) = self.index.commits.partition_point(|commit| commit.time <= time).previous() else {
            let asked = time::readable(time);
            let first = time::readable(self.commit(CommitIndex::FIRST).time);
            bail!(
                Invalid,
                "{asked} is before the table's history, which starts at {first} with version {}.",
                self.version(CommitIndex::FIRST)
            );
        };
        self.check_not_postdated(commit_index.next(), time)?;
        let mut spark_time = i64::MIN;
        let mut spark_version = None;
        for commit in self.index.commits.iter() {
            spark_time = commit.in_commit_time().unwrap_or(commit.file.modified.max(spark_time.saturating_add(1)));
            if spark_time <= time {
                spark_version = Some(commit.version);
            }
        }
        let version = self.version(commit_index);
        let warning = (spark_version != Some(version)).then(|| {
            let choice = spark_version.map_or("find no version".into(), |other| format!("use version {other}"));
            format!("Using version {version}. Spark goes by file times and would {choice}.")
        });
        Ok(FoundVersion { commit_index, warning })
    }

    /// In-commit timestamps only rise, so one from a fast clock dates all later commits too, and cannot be put right.
    fn check_not_postdated(&self, first_after: CommitIndex, time: i64) -> Result<()> {
        if first_after > self.last_index() {
            return Ok(());
        }
        let commit = self.commit(first_after);
        let now = self.store.now();
        let present = now.saturating_add(time::CLOCK_TOLERANCE);
        if commit.time > present && (commit.file.modified.min(now)..=present).contains(&time) {
            bail!(
                Invalid,
                "version {} is dated {}, which is still to come, so the log cannot say what the table held at {}.",
                commit.version,
                time::readable(commit.time),
                time::readable(time),
                hint = "Its writer's clock was fast. Give a version instead of a time."
            );
        }
        Ok(())
    }
}

/// Returns the table's path or URL as Spark knows it, which on Azure includes the account.
pub fn spark_location(store: &Store) -> String {
    let full_url = store.root().as_url().zip(store.bucket()).and_then(|(url, bucket)| bucket.with_account(url));
    full_url.unwrap_or_else(|| store.root().to_string())
}

pub fn list_log(store: &Store, progress: &Progress) -> Result<LogListing> {
    absent_as_none(LogListing::read(store, progress))?.ok_or_else(|| location::not_a_table(store.root()))
}
