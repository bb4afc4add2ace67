//! Which versions can still be read, given the files that are on disk.

use deltaglass_core::{Error, ErrorKind, Progress, Remedy, Result, error, words};
use hashbrown::{HashMap, HashSet};
use itertools::Itertools;
use rayon::prelude::*;

use crate::log::{Index, vacuums};
use crate::store::{self, EntryKind, Stat};
use crate::{CommitIndex, DataFile, FileId, Snapshot, Store, Table};

/// With this few files wanted from a folder, asking about each beats listing it.
const MAX_FILES_TO_STAT: usize = 16;
/// A table in a bucket with more files than this is listed only on request: that takes a request per thousand.
const MAX_FILES_TO_LIST: usize = 50_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum VersionState {
    Readable,
    /// The file list is known, but a data or deletion-vector file is gone.
    DataMissing,
    /// The version cannot be rebuilt.
    LogOnly,
}

impl VersionState {
    pub fn name(self) -> &'static str {
        match self {
            Self::Readable => "readable",
            Self::DataMissing => "data-missing",
            Self::LogOnly => "log-only",
        }
    }
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Availability {
    /// The path that each incomplete file lacks: its own, or its vector's.
    pub missing: HashMap<FileId, String>,
    /// The reason why some files could not be checked. They do not count as missing.
    pub trouble: Option<Error>,
    /// Whether nothing is known of the files, because a bucket was not listed or has refused.
    pub is_unchecked: bool,
    broken: Vec<bool>,
    /// For each commit, whether it lacks a file that no vacuum in the log can have deleted.
    unexplained: Vec<bool>,
}

impl Availability {
    pub fn check(table: &Table, progress: &Progress) -> Result<Self> {
        let Search { missing, trouble } = search(table, table.index.files.iter(), Freshness::Shared, progress)?;
        let missing: HashMap<FileId, String> = missing.into_iter().map(|(at, path)| (FileId::at(at), path)).collect();
        let is_unchecked = trouble.as_ref().is_some_and(Error::is_interruption);
        let broken = commits_needing(&table.index, missing.keys().copied());
        let vacuumed = vacuumed(table, missing.values());
        let lost = missing.iter().filter(|(_, path)| !vacuumed.contains(path.as_str())).map(|(id, _)| *id);
        let unexplained = commits_needing(&table.index, lost);
        drop(vacuumed);
        Ok(Self { missing, trouble, is_unchecked, broken, unexplained })
    }

    /// Checks for a view that can do without the answer. A failing bucket or a huge table is left unchecked.
    pub fn check_if_cheap(table: &Table, lists_huge_table: bool, progress: &Progress) -> Result<Self> {
        let unchecked = Self { is_unchecked: true, ..Self::default() };
        if is_huge(table) && !lists_huge_table {
            return Ok(unchecked);
        }
        match Self::check(table, progress) {
            Err(error) if error.kind == ErrorKind::Unreachable => Ok(Self { trouble: Some(error), ..unchecked }),
            checked => checked,
        }
    }

    /// Names the [`Self::state`], but does not call an unchecked version readable.
    pub fn state_name(&self, table: &Table, commit_index: CommitIndex) -> &'static str {
        match self.state(table, commit_index) {
            VersionState::Readable if self.is_unchecked => "unchecked",
            state => state.name(),
        }
    }

    /// Commits that are newer than the check count as complete.
    pub fn state(&self, table: &Table, commit_index: CommitIndex) -> VersionState {
        match (table.commit(commit_index).definition.is_ok(), self.broken.get(commit_index.position())) {
            (false, _) => VersionState::LogOnly,
            (true, Some(true)) => VersionState::DataMissing,
            (true, _) => VersionState::Readable,
        }
    }

    /// Whether the version lacks files, and the vacuums that the log records account for all of them.
    pub fn is_vacuumed(&self, commit_index: CommitIndex) -> bool {
        self.broken.get(commit_index.position()) == Some(&true)
            && self.unexplained.get(commit_index.position()) == Some(&false)
    }

    /// Fails, naming the files, if any that the version needs were missing.
    pub fn require(&self, snapshot: &Snapshot) -> Result<()> {
        if self.state(&snapshot.table, snapshot.commit_index) == VersionState::Readable {
            return Ok(());
        }
        fail_if_missing(snapshot, snapshot.file_ids().filter_map(|id| self.missing.get(&id)).collect())
    }
}

/// Returns the missing paths that a vacuum in the log can have deleted.
fn vacuumed<'a>(table: &Table, missing: impl ExactSizeIterator<Item = &'a String>) -> HashSet<&'a str> {
    if missing.len() == 0 {
        return HashSet::new();
    }
    let runs = vacuums::runs(&table.index, table.store.now());
    let mut statuses = vacuums::statuses(&table.index, missing.map(String::as_str));
    statuses.retain(|_, status| runs.iter().rev().any(|run| run.explains(*status)));
    statuses.into_keys().collect()
}

pub fn is_huge(table: &Table) -> bool {
    table.store.is_remote() && table.known_files() > MAX_FILES_TO_LIST
}

/// Returns, for each commit, whether any of these files is live in it.
pub fn commits_needing(index: &Index, files: impl Iterator<Item = FileId>) -> Vec<bool> {
    let mut changes = vec![0_i64; index.commits.len() + 1];
    for life in files.map(|id| index.lives[id]) {
        changes[life.born().position()] += 1;
        changes[life.died().unwrap_or(index.commits.end()).position()] -= 1;
    }
    changes.pop();
    let mut live_files = 0;
    let mut is_needed = Vec::with_capacity(changes.len());
    for change in changes {
        live_files += change;
        is_needed.push(live_files > 0);
    }
    is_needed
}

/// Lets a reader fail before it returns any rows. A bucket is not checked, so a missing file fails the read itself.
pub fn require_on_disk<'a>(
    snapshot: &Snapshot,
    files: impl Iterator<Item = &'a DataFile>,
    progress: &Progress,
) -> Result<()> {
    if snapshot.table.store.is_remote() { Ok(()) } else { require_present(snapshot, files, progress) }
}

/// Fails, naming the files, if any of these files of a version is missing now.
pub fn require_present<'a>(
    snapshot: &Snapshot,
    files: impl Iterator<Item = &'a DataFile>,
    progress: &Progress,
) -> Result<()> {
    let Search { missing, trouble } = search(&snapshot.table, files, Freshness::Fresh, progress)?;
    if let Some(error) = trouble {
        return Err(error);
    }
    fail_if_missing(snapshot, missing.iter().map(|(_, path)| path).collect())
}

fn fail_if_missing(snapshot: &Snapshot, paths: Vec<&String>) -> Result<()> {
    if paths.is_empty() {
        return Ok(());
    }
    let version = snapshot.version();
    let count = words::count(paths.len(), "missing file");
    let more = if paths.len() > 3 { ", …" } else { "" };
    let named = paths.iter().take(3).join(", ");
    let error = error!(Missing, "version {version} needs {count}: {named}{more}.");
    let vacuumed = vacuumed(&snapshot.table, paths.iter().copied());
    if snapshot.commit_index == snapshot.table.last_index() {
        let advice =
            "They were moved, or deleted while still in use. Put them back from a backup, or repair the table.";
        return Err(error.with_hint(advice).with_remedy(Remedy::Repair));
    }
    Err(error.with_hint(if paths.iter().all(|path| vacuumed.contains(path.as_str())) {
        "Vacuum deletes the files of old versions. Use a later version, or put the files back from a backup."
    } else {
        "No vacuum in the log accounts for that. Put the files back from a backup, or use another version."
    }))
}

#[derive(Default)]
struct Search {
    /// The position and the missing path of each file whose data or deletion vector is gone, in ascending order.
    missing: Vec<(usize, String)>,
    trouble: Option<Error>,
}

impl Search {
    fn record(&mut self, at: usize, path: &str, found: Result<Option<Stat>>) {
        match found {
            Ok(Some(_)) => {}
            Ok(None) => self.missing.push((at, path.to_owned())),
            Err(error) => self.trouble = Some(error),
        }
    }
}

/// Whether a listing of a bucket that was taken a moment ago will do.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Freshness {
    Shared,
    Fresh,
}

fn search<'a>(
    table: &Table,
    files: impl Iterator<Item = &'a DataFile>,
    freshness: Freshness,
    progress: &Progress,
) -> Result<Search> {
    let files: Vec<&DataFile> = files.collect();
    let vectors = files.iter().enumerate().filter_map(|(at, file)| Some((at, file.vector_path()?)));
    let vectors: Vec<(usize, String)> = vectors.collect();
    let paths = files.iter().map(|file| &*file.path).enumerate().chain(vectors.iter().map(|(at, path)| (*at, &**path)));
    let mut all = match table.store.is_remote() {
        true => search_bucket(table, paths.collect(), freshness, progress)?,
        false => search_disk(&table.store, paths, progress)?,
    };
    all.missing.sort();
    Ok(all)
}

fn search_bucket(
    table: &Table,
    wanted: Vec<(usize, &str)>,
    freshness: Freshness,
    progress: &Progress,
) -> Result<Search> {
    let paths = wanted.iter().map(|(_, path)| *path).collect_vec();
    if freshness == Freshness::Fresh {
        table.store.forget_folder_listing();
    }
    // A page of a listing costs about as much as ten HEAD requests, and shows a thousand files.
    let are_few = freshness == Freshness::Fresh && paths.len() <= MAX_FILES_TO_STAT.max(table.known_files() / 100);
    let found = if are_few {
        table.store.stat_all(&paths, progress)?
    } else {
        table.folder_listing(progress)?.stat_all(&paths)?
    };
    let mut search = Search::default();
    for ((at, path), found) in wanted.into_iter().zip(found) {
        search.record(at, path, found);
    }
    Ok(search)
}

fn search_disk<'a>(
    store: &Store,
    paths: impl Iterator<Item = (usize, &'a str)>,
    progress: &Progress,
) -> Result<Search> {
    let mut folders: HashMap<&str, Vec<(usize, &str)>> = HashMap::new();
    for (at, path) in paths {
        folders.entry(store::folder_of(path)).or_default().push((at, path));
    }
    progress.begin("Looking for the files", folders.len() as u64);
    let searches = Vec::from_iter(folders).into_par_iter().map(|(folder, wanted)| {
        progress.advance(1)?;
        Ok(search_folder(store, folder, wanted, progress))
    });
    let mut all = Search::default();
    for found in searches.collect::<Result<Vec<_>>>()? {
        all.missing.extend(found.missing);
        all.trouble = all.trouble.or(found.trouble);
    }
    Ok(all)
}

fn search_folder(store: &Store, folder: &str, mut wanted: Vec<(usize, &str)>, progress: &Progress) -> Search {
    if wanted.len() > MAX_FILES_TO_STAT {
        let mut unseen: HashSet<&str> = wanted.iter().map(|(_, path)| store::file_name(path)).collect();
        // The listing is only a short cut: whatever it fails to show is checked below.
        let _ = store.list(folder, progress, |entry| {
            if entry.kind == EntryKind::File {
                unseen.remove(&*entry.name);
            }
        });
        wanted.retain(|(_, path)| unseen.contains(store::file_name(path)));
    }
    // What is left may be a link, or differ in case on a disk that ignores case.
    let mut search = Search::default();
    for (at, path) in wanted {
        search.record(at, path, store.stat(path, progress));
    }
    search
}
