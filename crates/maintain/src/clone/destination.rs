//! The folder that a copy goes to. It is claimed first, and gets its log last, so it is no table until it is whole.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use deltaglass_core::runtime::network;
use deltaglass_core::{Error, ErrorKind, Progress, Result, bail, words};
use deltaglass_table::Store;
use deltaglass_table::log::folder::{self, LogFile};
use deltaglass_table::log::names::LOG;
use itertools::Itertools;
use rayon::prelude::*;

use crate::write::{NewFiles, creation};

/// Whoever creates this file has the folder. A copy that was killed leaves it behind.
const CLAIM: &str = "_deltaglass_copy_in_progress";

/// On a disk, the log is written here and then renamed.
pub const NEW_LOG: &str = "_deltaglass_new_log";

/// A file in a bucket up to this size is copied in one request, and many are copied at once.
const SMALL_FILE: u64 = 1 << 20;

/// A large file on its way to or from a bucket holds up to 64 MB.
const LARGE_FILES_AT_ONCE: usize = 4;

/// Dropping it unpublished deletes the files.
pub struct Destination {
    pub files: NewFiles,
}

pub fn check(source: &Store, store: &Store, progress: &Progress) -> Result<()> {
    let root = store.root();
    if root.as_catalog_name().is_some() {
        bail!(
            Unsupported,
            "deltaglass cannot register a table in a catalog.",
            hint = "Give a folder or a bucket's URL."
        );
    }
    if root.starts_with(&source.address()) && *root != source.address() {
        bail!(
            Invalid,
            "{root} is inside {}, which is what is copied.",
            source.address(),
            hint = "Choose another folder."
        );
    }
    creation::check_place(store, progress).map_err(|error| match store.stat(CLAIM, progress) {
        Ok(Some(_)) => error.with_hint("Another copy is running there, or was cut short. If so, delete the folder."),
        _ => error,
    })
}

pub fn check_room(store: &Store, bytes: u64) -> Result<()> {
    match store.room()? {
        Some(room) if room < bytes => bail!(
            Unavailable,
            "there is too little room for {}: the copy needs {}, and {} is free.",
            store.root(),
            words::bytes(bytes),
            words::bytes(room),
            hint = "Free some, or choose another disk."
        ),
        _ => Ok(()),
    }
}

/// Works on at most `width` items at a time, and stops at the first failure. The results are in no order.
pub fn in_turns<T: Sync, R: Send>(items: &[T], width: usize, work: impl Fn(&T) -> Result<R> + Sync) -> Result<Vec<R>> {
    let next = AtomicUsize::new(0);
    let worker = |_| {
        let own = std::iter::from_fn(|| items.get(next.fetch_add(1, Relaxed)));
        own.map(&work).collect::<Result<Vec<R>>>().inspect_err(|_| next.store(items.len(), Relaxed))
    };
    let done: Vec<Vec<R>> = (0..width).into_par_iter().map(worker).collect::<Result<_>>()?;
    Ok(done.into_iter().flatten().collect())
}

/// Runs `copy` on as many files at once as suits their place and size. The results are in no order.
pub fn copy_all<T: Sync, R: Send>(
    files: Vec<T>,
    is_remote: bool,
    size: impl Fn(&T) -> u64,
    copy: impl Fn(&T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let (small, large): (Vec<T>, Vec<T>) = files.into_iter().partition(|file| is_remote && size(file) <= SMALL_FILE);
    let mut done = in_turns(&large, LARGE_FILES_AT_ONCE, &copy)?;
    // In portions, so that a bucket that refuses is not asked for every file.
    for files in small.chunks(256) {
        done.append(&mut network::parallel_map(files, &copy)?.into_iter().try_collect()?);
    }
    Ok(done)
}

impl Destination {
    pub fn claim(store: &Store, bytes: u64, progress: &Progress) -> Result<Self> {
        progress.check()?;
        creation::check_place(store, progress)?;
        check_room(store, bytes)?;
        creation::make_folder(store, progress)?;
        let destination = Self { files: NewFiles::new(store) };
        destination.put(CLAIM, uuid::Uuid::new_v4().to_string().as_bytes(), progress)?;
        Ok(destination)
    }

    /// A put can take effect and still report a failure, so after one the file itself is read.
    fn put(&self, path: &str, content: &[u8], progress: &Progress) -> Result<()> {
        let store = &self.files.store;
        if let Err(failure) = store.put_if_absent(path, content, progress)
            && !store.open(path, progress).and_then(|file| file.whole()).is_ok_and(|found| found == content)
        {
            return Err(failure);
        }
        self.files.own(path);
        Ok(())
    }

    /// Gives the folder the log of `staged`, which makes it a table. Returns a warning if it is left untidy.
    pub fn publish(self, staged: &Store, progress: &Progress) -> Result<Option<String>> {
        let Some(name) = staged.root().name().filter(|_| !self.files.store.is_remote()) else {
            return self.publish_files(staged, folder::list(staged, progress)?, progress);
        };
        self.rename_log(&format!("{name}/{LOG}"), progress)?;
        self.release(progress)
    }

    /// Works like [`Self::publish`], for the log files of a table that keeps them.
    pub fn publish_files(self, source: &Store, log: Vec<LogFile>, progress: &Progress) -> Result<Option<String>> {
        let store = &self.files.store;
        progress.begin("Writing the log", log.iter().map(|file| file.stat.size).sum());
        match store.is_remote() {
            _ if log.is_empty() => store.sync_copies()?,
            true => self.upload_log(source, log, progress)?,
            false => self.copy_log(source, log, progress)?,
        }
        self.release(progress)
    }

    fn release(self, progress: &Progress) -> Result<Option<String>> {
        let store = &self.files.store;
        self.files.keep();
        let tidied = store.delete(&[CLAIM], &store.winding_up(progress));
        store.sync_folder("").map_err(|error| error.context("the copy is whole, but may not survive a power cut"))?;
        Ok(tidied.err().map(|error| format!("The copy is whole, and its file {CLAIM} can be deleted: {error}")))
    }

    fn copy_log(&self, source: &Store, log: Vec<LogFile>, progress: &Progress) -> Result<()> {
        let store = &self.files.store;
        let copy = |file: &LogFile| {
            let path = file.path.replacen(LOG, NEW_LOG, 1);
            self.files.own(&path);
            store.copy_in(&source.open(&file.path, progress)?, &path, Some(file.stat.modified), progress)
        };
        copy_all(log, source.is_remote(), |file| file.stat.size, copy)?;
        self.rename_log(NEW_LOG, progress)
    }

    fn rename_log(&self, from: &str, progress: &Progress) -> Result<()> {
        let store = &self.files.store;
        progress.begin("Waiting for the disk", 0);
        store.sync_copies()?;
        progress.check()?;
        let Err(failure) = store.rename_folder(from, LOG) else { return Ok(()) };
        match store.stat(from, progress) {
            Ok(Some(_)) => Err(failure),
            Ok(None) => Ok(()),
            Err(_) => Err(self.unknown(failure)),
        }
    }

    /// A log can be read only from its first commit or from a checkpoint, so those come last.
    fn upload_log(&self, source: &Store, log: Vec<LogFile>, progress: &Progress) -> Result<()> {
        let first = log.iter().filter(|file| file.role == "commit").filter_map(|file| file.version).min();
        let is_entry =
            |file: &LogFile| file.role.starts_with("checkpoint") || file.role == "commit" && file.version == first;
        let (entries, others): (Vec<_>, Vec<_>) = log.into_iter().partition(is_entry);
        let upload = |file: &LogFile, progress: &Progress| {
            self.put(&file.path, &source.open(&file.path, progress)?.whole()?, progress)?;
            progress.advance(file.stat.size)
        };
        copy_all(others, true, |file| file.stat.size, |file| upload(file, progress))?;
        progress.check()?;
        let progress = self.files.store.winding_up(progress);
        entries.iter().try_for_each(|file| upload(file, &progress)).map_err(|failure| match failure.kind {
            ErrorKind::Conflict => failure,
            _ => self.unknown(failure),
        })
    }

    /// Keeps the files, since the folder may be a table by now.
    fn unknown(&self, failure: Error) -> Error {
        self.files.keep();
        let error = failure.context(format_args!("whether {} became a table is unknown", self.files.store.root()));
        error.append_hint("Delete that folder, and copy again. The source was not changed.")
    }
}
