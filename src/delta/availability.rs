//! Which versions can still be read, given the files that are on disk.

use hashbrown::{HashMap, HashSet};
use rayon::prelude::*;

use super::log::{DataFile, FileId, Index, Step};
use super::store::{self, EntryKind, Store};
use super::{Error, Progress, Result, Snapshot, Table};
use crate::words;

/// With this few files wanted from a folder, asking about each beats listing it.
const FEW: usize = 16;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum State {
    Readable,
    /// The file list is known, but a data or deletion-vector file is gone.
    DataMissing,
    /// The version cannot be rebuilt.
    LogOnly,
}

impl State {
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
    broken: Vec<bool>,
}

impl Availability {
    pub fn check(table: &Table, progress: &Progress) -> Result<Self> {
        let missing = missing_files(&table.store, table.index.files.iter(), progress)?;
        Ok(Self {
            broken: steps_needing(&table.index, missing.iter().map(|(id, _)| *id)),
            missing: missing.into_iter().collect(),
        })
    }

    /// Steps newer than the check count as complete.
    pub fn state(&self, table: &Table, step: Step) -> State {
        match (table.commit(step).definition.is_ok(), self.broken.get(step)) {
            (false, _) => State::LogOnly,
            (true, Some(true)) => State::DataMissing,
            (true, _) => State::Readable,
        }
    }

    /// Fails, naming the files, if any that the version needs were missing.
    pub fn require(&self, snapshot: &Snapshot) -> Result<()> {
        if self.state(&snapshot.table, snapshot.step) == State::Readable {
            return Ok(());
        }
        complain(snapshot, snapshot.file_ids().filter_map(|id| self.missing.get(&id)).collect())
    }
}

/// For each step, whether any of these files is live in it.
pub fn steps_needing(index: &Index, files: impl Iterator<Item = FileId>) -> Vec<bool> {
    let mut changes = vec![0_i64; index.commits.len() + 1];
    for life in files.map(|id| index.lives[id]) {
        changes[life.born()] += 1;
        changes[life.died().unwrap_or(index.commits.len())] -= 1;
    }
    changes.pop();
    let mut needed = 0;
    changes
        .into_iter()
        .map(|change| {
            needed += change;
            needed > 0
        })
        .collect()
}

/// Fails, naming the files, if any of these files of a version is missing now.
pub fn require_on_disk<'a>(
    snapshot: &Snapshot,
    files: impl Iterator<Item = &'a DataFile>,
    progress: &Progress,
) -> Result<()> {
    let missing = missing_files(&snapshot.table.store, files, progress)?;
    complain(snapshot, missing.iter().map(|(_, path)| path).collect())
}

fn complain(snapshot: &Snapshot, paths: Vec<&String>) -> Result<()> {
    let Some(first) = paths.first() else { return Ok(()) };
    let cause = if store::is_remote(first) {
        "deltaglass reads local files only."
    } else {
        "Vacuum deletes the files of old versions. Use a later version, or put the files back from a backup."
    };
    let (version, count) = (snapshot.version(), words::count(paths.len(), "missing file"));
    let more = if paths.len() > 3 { ", …" } else { "" };
    let named = paths.iter().take(3).map(|path| path.as_str()).collect::<Vec<_>>().join(", ");
    Err(Error::new(format!("version {version} needs {count}: {named}{more}. {cause}")))
}

/// The position of each file whose data or vector is not on disk, with the missing path. Ascending.
fn missing_files<'a>(
    store: &Store,
    files: impl Iterator<Item = &'a DataFile>,
    progress: &Progress,
) -> Result<Vec<(usize, String)>> {
    let files: Vec<&DataFile> = files.collect();
    let vectors = files.iter().enumerate().filter_map(|(at, file)| Some((at, file.vector.as_ref()?.path().ok()??)));
    let vectors: Vec<(usize, String)> = vectors.collect();
    let paths = files.iter().map(|file| &*file.path).enumerate().chain(vectors.iter().map(|(at, path)| (*at, &**path)));

    let mut folders: HashMap<&str, Vec<(usize, &str)>> = HashMap::new();
    paths.for_each(|(at, path)| folders.entry(store::split(path).0).or_default().push((at, path)));
    progress.begin("Looking for the files", folders.len() as u64);
    let absent_from = |(folder, mut wanted): (&str, Vec<(usize, &'_ str)>)| -> Result<Vec<(usize, String)>> {
        if wanted.len() > FEW {
            let mut unseen: HashSet<&str> = wanted.iter().map(|(_, path)| store::split(path).1).collect();
            store::absent_as_none(store.list(folder, |entry| {
                if entry.kind == EntryKind::File {
                    unseen.remove(&*entry.name);
                }
            }))?;
            wanted.retain(|(_, path)| unseen.contains(store::split(path).1));
        }
        progress.advance(1)?;
        // What is left may be a link, or spelled another way on a disk that ignores case.
        wanted.retain(|(_, path)| !matches!(store.stat(path), Ok(Some(_))));
        Ok(wanted.into_iter().map(|(at, path)| (at, path.to_owned())).collect())
    };
    let folders: Vec<_> = folders.into_iter().collect();
    let mut missing = folders.into_par_iter().map(absent_from).collect::<Result<Vec<_>>>()?.concat();
    missing.sort();
    Ok(missing)
}
