//! Every list, read, write and delete of a table's files, on a disk or in a bucket.
//!
//! A call takes the job's [`Progress`] so that a wait for a bucket can be cancelled. A disk ignores it.

mod address;
mod blocks;
mod cataloged;
mod copying;
mod disk;
mod folder_listing;
pub mod footer;
mod lock;
mod object_file;
mod overlay;
mod paths;
mod prefetch;
mod read_plan;
mod reading;
mod routing;
mod writing;

use std::fs;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use deltaglass_core::model::time;
use deltaglass_core::runtime::network;
use deltaglass_core::{Error, Progress, Result, Warnings, absent_as_none};
use futures::{StreamExt, stream};
use rayon::prelude::*;

use crate::Config;
use crate::bucket::{Bucket, ListOptions, Object, ObjectUrl, REQUESTS_AT_ONCE};

pub use address::Address;
pub use cataloged::{STAGED_COMMITS, not_a_table_name};
pub use disk::{Interceptor, Phase, StoreCall};
pub use folder_listing::{FolderListing, PathTarget};
pub use lock::{Lock, Sharing};
pub use overlay::{Overlay, Purpose};
pub use paths::{bare_name, file_name, folder_of, is_absolute, is_remote, join, may_lead_out, split};
pub use read_plan::WantedRange;
pub use reading::StoredFile;
pub use writing::NewFile;

pub const LOG: &str = "_delta_log";

#[derive(Clone)]
pub struct Store {
    pub config: Config,
    root: Arc<Address>,
    bucket: Option<Arc<Bucket>>,
    cataloged: Option<Arc<cataloged::Cataloged>>,
    remembered: Arc<RemoteCache>,
    interceptor: Option<Interceptor>,
    overlay: Option<Arc<Overlay>>,
    /// The warnings of everything that is read through this store and its clones.
    pub warnings: Warnings,
    trusts_statistics: Arc<AtomicBool>,
}

/// What requests have shown, so that they need not be sent again. Nothing of a disk is kept.
#[derive(Default)]
struct RemoteCache {
    blocks: blocks::Blocks,
    expected: prefetch::PrefetchQueues,
    listing: folder_listing::ListingCache,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Stat {
    pub size: u64,
    /// The time is in milliseconds since 1970.
    pub modified: i64,
}

impl From<&Object> for Stat {
    fn from(object: &Object) -> Self {
        Self { size: object.size, modified: object.modified }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EntryKind {
    File,
    Folder,
    Link,
}

pub struct Entry {
    pub name: String,
    pub kind: EntryKind,
    found: EntrySource,
}

enum EntrySource {
    OnDisk(fs::DirEntry),
    Listed(Stat),
}

impl Entry {
    /// An entry without a `stat` is a folder.
    fn listed(name: &str, stat: Option<Stat>) -> Self {
        let kind = if stat.is_some() { EntryKind::File } else { EntryKind::Folder };
        Self { name: name.to_owned(), kind, found: EntrySource::Listed(stat.unwrap_or_default()) }
    }

    /// Does not follow a link. Returns `None` if the file has gone since it was listed.
    pub fn stat(&self) -> Option<Stat> {
        match &self.found {
            EntrySource::OnDisk(found) => found.metadata().ok().as_ref().map(Stat::from),
            EntrySource::Listed(stat) => Some(*stat),
        }
    }
}

impl Store {
    /// `root` must be a folder. A name in a catalog needs [`Self::of`].
    pub fn new(root: impl Into<Address>, config: &Config) -> Self {
        let root = root.into();
        let trusts_statistics = !config.options().ignore_statistics;
        Self {
            config: config.clone(),
            bucket: root.as_url().map(|url| config.buckets.bucket(url)),
            root: root.into(),
            cataloged: None,
            remembered: Arc::default(),
            interceptor: None,
            overlay: None,
            warnings: Warnings::default(),
            trusts_statistics: Arc::new(trusts_statistics.into()),
        }
    }

    /// Makes the store of another table. A table that is nested in this one is read with the same credentials.
    pub fn of_neighbour(&self, address: &Address, progress: &Progress) -> Result<Self> {
        let mut store = Self::of(address, &self.config, progress)?;
        if address.starts_with(self.root()) {
            store.bucket.clone_from(&self.bucket);
        }
        Ok(store)
    }

    pub fn root(&self) -> &Address {
        &self.root
    }

    pub fn bucket(&self) -> Option<&Arc<Bucket>> {
        self.bucket.as_ref()
    }

    /// The table's own bucket may have credentials that the registry's lacks.
    fn bucket_of(&self, url: &ObjectUrl) -> Arc<Bucket> {
        self.bucket.clone().filter(|_| self.is_in_own_bucket(url)).unwrap_or_else(|| self.config.buckets.bucket(url))
    }

    pub fn is_remote(&self) -> bool {
        self.bucket.is_some()
    }

    /// Without this trust, no count or bound in the log or in a footer is used to skip a read.
    pub fn trusts_statistics(&self) -> bool {
        self.trusts_statistics.load(Relaxed)
    }

    pub fn set_trusts_statistics(&self, trusts: bool) {
        self.trusts_statistics.store(trusts, Relaxed);
    }

    /// Returns the time by the clock that dates the table's files.
    pub fn now(&self) -> i64 {
        self.bucket.as_ref().map_or_else(time::now, |bucket| bucket.traffic.server_time())
    }

    /// Call this when the table may have been replaced.
    pub fn forget(&self) {
        self.remembered.blocks.clear();
        self.forget_folder_listing();
    }

    /// Visits what is directly inside a folder. In a bucket, a folder that is not there is empty.
    pub fn list(&self, folder: &str, progress: &Progress, visit: impl FnMut(Entry)) -> Result<()> {
        self.list_after(folder, None, progress, visit)
    }

    /// Works like [`Self::list`], but may leave out the names up to `after`. On OneLake it may leave out all.
    pub fn list_after(
        &self,
        folder: &str,
        after: Option<&str>,
        progress: &Progress,
        mut visit: impl FnMut(Entry),
    ) -> Result<()> {
        let Some(overlay) = &self.overlay else { return self.list_stored(folder, after, progress, visit) };
        let entries = overlay.entries_in(folder);
        let listed = self.list_stored(folder, after, progress, |entry| {
            if overlay.get(&join(folder, &entry.name)).is_none() {
                visit(entry);
            }
        });
        if entries.is_empty() {
            return listed;
        }
        absent_as_none(listed)?;
        entries.into_iter().for_each(visit);
        Ok(())
    }

    fn list_stored(
        &self,
        folder: &str,
        after: Option<&str>,
        progress: &Progress,
        mut visit: impl FnMut(Entry),
    ) -> Result<()> {
        let Some(url) = self.route(folder)? else { return self.list_on_disk(folder, visit) };
        let after = after.map(|name| join(&url.key, name));
        let query = ListOptions { after: after.as_deref(), ..ListOptions::default() };
        let listing = network::wait(self.bucket_of(&url).list(&url.key, query), progress)?;
        for key in &listing.folders {
            visit(Entry::listed(file_name(key), None));
        }
        for object in listing.objects {
            visit(Entry::listed(file_name(&object.key), Some(Stat::from(&object))));
            self.note(url.with_key(object.key.clone()), Some(object));
        }
        Ok(())
    }

    /// Records a log file's size and ETag, by which it is then found in the cache. Other files are ignored.
    fn note(&self, url: ObjectUrl, object: Option<Object>) {
        let inside = self.root.as_url().and_then(|root| url.inside(root));
        if inside.is_some_and(|path| is_in_log(path) && !path.ends_with(".crc")) {
            self.remembered.blocks.note(url, object);
        }
    }

    pub fn stat(&self, path: &str, progress: &Progress) -> Result<Option<Stat>> {
        if let Some(file) = self.in_memory(path) {
            return Ok(file.map(|file| file.stat()));
        }
        match self.route(path)? {
            Some(url) => network::wait(self.head(url), progress),
            None => self.stat_on_disk(path),
        }
    }

    async fn head(&self, url: ObjectUrl) -> Result<Option<Stat>> {
        let object = self.bucket_of(&url).head(&url.key).await?;
        let stat = object.as_ref().map(Stat::from);
        self.note(url, object);
        Ok(stat)
    }

    /// Asks about many paths at once. It fails as a whole if a bucket does.
    pub fn stat_all(&self, paths: &[&str], progress: &Progress) -> Result<Vec<Result<Option<Stat>>>> {
        if !self.is_remote() && !paths.iter().any(|path| is_remote(path)) {
            return Ok(paths.par_iter().map(|path| self.stat(path, progress)).collect());
        }
        let stat = async |path: &str| match self.route(path) {
            _ if let Some(file) = self.in_memory(path) => Ok(Ok(file.map(|file| file.stat()))),
            Ok(Some(url)) => self.head(url).await.map(Ok),
            Ok(None) => Ok(self.stat_on_disk(path)),
            Err(error) => Ok(Err(error)),
        };
        let all = stream::iter(paths).map(|path| stat(path)).buffered(REQUESTS_AT_ONCE);
        network::wait(futures::TryStreamExt::try_collect(all), progress)
    }

    pub fn has_folder(&self, folder: &str, progress: &Progress) -> Result<bool> {
        match self.route(folder)? {
            Some(url) => network::wait(self.bucket_of(&url).has_folder(&url.key), progress),
            None => Ok(self.stat_on_disk(folder)?.is_some()),
        }
    }

    /// Whether a listing has shown this log file, which spares asking about it.
    pub fn has_listed(&self, path: &str) -> bool {
        self.locate(path).as_url().is_some_and(|url| self.remembered.blocks.listed(url).is_some())
    }

    pub fn open(&self, path: &str, progress: &Progress) -> Result<StoredFile> {
        self.open_sized(path, None, progress)
    }

    /// With the `size` that the log gives, one request fetches a Parquet footer. A wrong one costs only time.
    pub fn open_sized(&self, path: &str, size: Option<u64>, progress: &Progress) -> Result<StoredFile> {
        if let Some(file) = self.in_memory(path) {
            let hidden = || Error::io_at("read", self.locate(path), &std::io::ErrorKind::NotFound.into());
            return file.map(|file| StoredFile::in_memory(self, path, file)).ok_or_else(hidden);
        }
        let Some(url) = self.route(path)? else {
            return self.call(StoreCall::Open, path, |full| StoredFile::on_disk(self, path, fs::File::open(full)?));
        };
        self.read_ahead_from(path, progress);
        Ok(StoredFile::in_bucket(self, path, self.source(url).open(size, progress)?))
    }

    fn source(&self, url: ObjectUrl) -> object_file::ObjectSource {
        object_file::ObjectSource::new(self.bucket_of(&url), url, &self.remembered.blocks)
    }
}

fn is_in_log(path: &str) -> bool {
    path.strip_prefix(LOG).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}
