//! Lists everything in a table's folder. A bucket is listed once, up front, and a disk is read on demand.

use std::sync::Arc;
use std::time::{Duration, Instant};

use deltaglass_core::runtime::network;
use deltaglass_core::{Progress, Result, Version, absent_as_none};
use futures::future::{self, BoxFuture};
use hashbrown::HashMap;
use itertools::Itertools;
use parking_lot::Mutex;
use rayon::prelude::*;

use super::{Entry, EntryKind, LOG, Stat, Store, file_name, is_in_log, join, split};
use crate::bucket::{Bucket, ListOptions, Listing, ObjectUrl};

/// How long other views may share a listing.
const MAX_AGE: Duration = Duration::from_secs(60);
const KEYS_PER_PAGE: usize = 1000;
/// Up to this many folders are listed concurrently, even where one flat listing would take fewer requests.
const FEW_FOLDERS: usize = 4;
/// A listing that starts before the table's size is known stops here.
const EARLY_PAGES: usize = 5;
/// A file's time and the server's are each known to a second.
const CLOCK_MARGIN: i64 = 2000;

/// What is directly inside each folder, by its path.
#[derive(Default)]
struct Tree {
    files: HashMap<String, HashMap<String, Stat>>,
    folders: HashMap<String, Vec<String>>,
}

#[derive(Default)]
pub struct ListingCache {
    /// Whoever lists holds it, so that others wait and share the result.
    turn: tokio::sync::Mutex<()>,
    taken: Mutex<Option<CachedListing>>,
    early_listing: Mutex<Option<EarlyListing>>,
}

/// A listing of the table's top folder that runs while the log is being read.
struct EarlyListing {
    began: Instant,
    listing: BoxFuture<'static, Result<Listing>>,
}

struct CachedListing {
    version: Version,
    began: Instant,
    tree: Option<Arc<Tree>>,
}

pub struct FolderListing<'a> {
    store: &'a Store,
    tree: Option<Arc<Tree>>,
    progress: &'a Progress,
}

pub enum PathTarget {
    Nowhere,
    /// The path leads to this relative path in the table's folder.
    Inside(String),
    Outside,
    /// The path leads to other storage, which may be the table's own under another name.
    OtherStorage,
}

impl Store {
    /// Starts to list a table's folder in a bucket while the log is still being listed.
    pub fn begin_folder_listing(&self, progress: &Progress) {
        let (Some(bucket), Some(root)) = (self.bucket.clone(), self.root.as_url().cloned()) else { return };
        let query = ListOptions { max_pages: Some(EARLY_PAGES), ..ListOptions::default() };
        let began = Instant::now();
        let listing = network::start(async move { bucket.list(&root.key, query).await }, progress);
        *self.remembered.listing.early_listing.lock() = Some(EarlyListing { began, listing });
    }

    /// Returns `None` if the listing is incomplete, or began too early to show the files of a commit of that time.
    fn early_listing(&self, committed: i64, progress: &Progress) -> Option<Listing> {
        let EarlyListing { began, listing } = self.remembered.listing.early_listing.lock().take()?;
        let began = self.now() - began.elapsed().as_millis() as i64;
        if committed > began - CLOCK_MARGIN {
            return None;
        }
        network::wait(listing, progress).ok().filter(|listing| !listing.is_truncated)
    }

    /// The listing shows every file that the log names up to `version`, whose commit file has the time `committed`.
    pub fn folder_listing<'a>(
        &'a self,
        version: Version,
        committed: i64,
        expected_files: usize,
        progress: &'a Progress,
    ) -> Result<FolderListing<'a>> {
        let (Some(bucket), Some(root)) = (&self.bucket, self.root.as_url()) else {
            return Ok(FolderListing { store: self, tree: None, progress });
        };
        let last = &self.remembered.listing;
        let _turn = network::wait(async { Ok(last.turn.lock().await) }, progress)?;
        let is_recent = |taken: &&CachedListing| taken.version >= version && taken.began.elapsed() < MAX_AGE;
        let mut tree = last.taken.lock().as_ref().filter(is_recent).and_then(|taken| taken.tree.clone());
        if tree.is_none() {
            *last.taken.lock() = Some(CachedListing { version, began: Instant::now(), tree: None });
            progress.begin("Listing the table's files", 0);
            let top = self.early_listing(committed, progress);
            tree = Some(network::wait(list_all(bucket, root, top, expected_files), progress)?.into());
            // The entry is gone if the listing was discarded meanwhile.
            if let Some(taken) = &mut *last.taken.lock() {
                taken.tree.clone_from(&tree);
            }
        }
        Ok(FolderListing { store: self, tree, progress })
    }

    /// Lists the folder as it is now, whether or not it has a log.
    pub fn fresh_listing<'a>(&'a self, progress: &'a Progress) -> Result<FolderListing<'a>> {
        self.forget_folder_listing();
        self.folder_listing(0, 0, 0, progress)
    }

    /// Call this when files may have come or gone without a commit, and before any write that depends on them.
    pub fn forget_folder_listing(&self) {
        *self.remembered.listing.taken.lock() = None;
        *self.remembered.listing.early_listing.lock() = None;
    }
}

/// Lists everything except the log, which a flat listing of the root would page through as well.
async fn list_all(bucket: &Bucket, root: &ObjectUrl, top: Option<Listing>, expected_files: usize) -> Result<Tree> {
    let flat = ListOptions { is_flat: true, ..ListOptions::default() };
    let top = match top {
        Some(top) => top,
        None => bucket.list(&root.key, ListOptions::default()).await?,
    };
    let folders = top.folders.iter().filter(|key| file_name(key) != LOG).collect_vec();
    let listings: Vec<Listing> = if folders.len() <= FEW_FOLDERS.max(expected_files / KEYS_PER_PAGE) {
        let mut inner = future::try_join_all(folders.into_iter().map(|key| bucket.list(key, flat))).await?;
        inner.push(top);
        inner
    } else {
        vec![bucket.list(&root.key, flat).await?]
    };
    let mut tree = Tree::default();
    tree.add_folder(LOG);
    for object in listings.iter().flat_map(|listing| &listing.objects) {
        let url = root.with_key(object.key.clone());
        let Some((folder, name)) = url.inside(root).filter(|path| !is_in_log(path)).map(split) else { continue };
        tree.add_folder(folder);
        tree.files.entry_ref(folder).or_default().insert(name.to_owned(), object.into());
    }
    Ok(tree)
}

impl Tree {
    fn add_folder(&mut self, path: &str) {
        if !path.is_empty() && !self.files.contains_key(path) {
            self.files.insert(path.to_owned(), HashMap::new());
            let (parent, name) = split(path);
            self.folders.entry_ref(parent).or_default().push(name.to_owned());
            self.add_folder(parent);
        }
    }

    fn stat(&self, path: &str) -> Option<Stat> {
        let (folder, name) = split(path);
        self.files.get(folder)?.get(name).copied()
    }
}

impl FolderListing<'_> {
    /// Lists what is directly inside a folder. A missing folder is empty.
    pub fn list(&self, folder: &str) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        let Some(tree) = self.tree.as_ref().filter(|_| !is_in_log(folder)) else {
            absent_as_none(self.store.list(folder, self.progress, |entry| entries.push(entry)))?;
            return Ok(entries);
        };
        entries.extend(tree.folders.get(folder).into_iter().flatten().map(|name| Entry::listed(name, None)));
        let files = tree.files.get(folder).into_iter().flatten();
        entries.extend(files.map(|(name, stat)| Entry::listed(name, Some(*stat))));
        Ok(entries)
    }

    /// Visits each folder from the top down, with its entries. The subfolders that `visit` leaves among them are
    /// visited next. The log is left out.
    pub fn walk(&self, mut visit: impl FnMut(&str, &mut Vec<Entry>) -> Result<()>) -> Result<()> {
        let mut folders = vec![String::new()];
        while let Some(folder) = folders.pop() {
            self.progress.check()?;
            let mut entries = self.list(&folder)?;
            entries.retain(|entry| !folder.is_empty() || entry.name != LOG);
            entries.sort_by(|a, b| a.name.cmp(&b.name));
            visit(&folder, &mut entries)?;
            let inner = entries.iter().rev().filter(|entry| entry.kind == EntryKind::Folder);
            folders.extend(inner.map(|entry| join(&folder, &entry.name)));
        }
        Ok(())
    }

    /// Returns the path as the listing of a bucket would name it, if the listing covers it.
    fn listed_as(&self, path: &str) -> Option<String> {
        let address = self.store.locate(path);
        let inside = address.as_url()?.inside(self.store.root.as_url()?)?;
        (!is_in_log(inside) && self.store.in_memory(inside).is_none()).then(|| inside.to_owned())
    }

    /// Works like [`Store::stat_all`]. Only the paths that lead out of the table cost a request.
    pub fn stat_all(&self, paths: &[&str]) -> Result<Vec<Result<Option<Stat>>>> {
        let Some(tree) = &self.tree else { return self.store.stat_all(paths, self.progress) };
        let listed = paths.iter().map(|path| Some(tree.stat(&self.listed_as(path)?))).collect_vec();
        let others = paths.iter().zip(&listed).filter(|(_, listed)| listed.is_none()).map(|(path, _)| *path);
        let mut asked = self.store.stat_all(&others.collect_vec(), self.progress)?.into_iter();
        Ok(listed.into_iter().filter_map(|listed| listed.map(Ok).or_else(|| asked.next())).collect())
    }

    /// Follows links and dots. A path that may not be followed leads nowhere.
    pub fn targets(&self, paths: &[&str]) -> Result<Vec<PathTarget>> {
        if self.store.is_remote() {
            return paths.iter().zip(self.stat_all(paths)?).map(|(path, stat)| self.target_of(path, stat)).collect();
        }
        let root = self.store.resolve("")?;
        let target = |path: &&str| {
            if super::is_remote(path) {
                return self.target_of(path, self.store.stat(path, self.progress));
            }
            let Some(target) = self.store.resolve(path)? else { return Ok(PathTarget::Nowhere) };
            let Some(inside) = root.as_ref().and_then(|root| target.strip_prefix(root).ok()) else {
                return Ok(PathTarget::Outside);
            };
            Ok(PathTarget::Inside(inside.iter().fold(String::new(), |path, part| join(&path, &part.to_string_lossy()))))
        };
        paths.par_iter().map(target).collect()
    }

    fn target_of(&self, path: &str, stat: Result<Option<Stat>>) -> Result<PathTarget> {
        let Ok(url) = self.store.route(path) else { return Ok(PathTarget::Nowhere) };
        if stat?.is_none() {
            return Ok(PathTarget::Nowhere);
        }
        let is_in_bucket = url.is_some_and(|url| self.store.is_in_own_bucket(&url));
        Ok(match self.listed_as(path) {
            Some(inside) => PathTarget::Inside(inside),
            None if is_in_bucket => PathTarget::Outside,
            None => PathTarget::OtherStorage,
        })
    }
}
