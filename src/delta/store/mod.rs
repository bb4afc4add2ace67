//! Every list, read, write and delete of a table's files.
//!
//! A path is relative to the table's folder or absolute, already decoded, with `/` between its parts.

pub mod footer;
mod reading;

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use reading::StoredFile;

use crate::delta::model::time;
use crate::delta::{Error, ErrorKind, Result, Warnings, error};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Call {
    List,
    Stat,
    Open,
    Read,
    Create,
    Write,
    Sync,
    Publish,
    Delete,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    Before,
    /// The call has taken effect.
    After,
}

/// Runs around each call and may fail it. Tests use it to inject faults and races.
pub type Interceptor = Arc<dyn Fn(Call, Phase, &str) -> io::Result<()> + Send + Sync>;

#[derive(Clone)]
pub struct Store {
    root: Arc<Path>,
    interceptor: Option<Interceptor>,
    /// Of everything read through this store and its clones.
    pub warnings: Warnings,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Stat {
    pub size: u64,
    /// Milliseconds since 1970.
    pub modified: i64,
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
    found: fs::DirEntry,
}

impl Entry {
    /// Size and time, without following a link. `None` if the file has gone since it was listed.
    pub fn stat(&self) -> Option<Stat> {
        self.found.metadata().ok().as_ref().map(Stat::from)
    }
}

impl From<&fs::Metadata> for Stat {
    fn from(found: &fs::Metadata) -> Self {
        Self { size: found.len(), modified: found.modified().map_or(0, time::millis) }
    }
}

impl Store {
    pub fn new(root: impl Into<PathBuf>) -> Self {
        Self { root: root.into().into(), interceptor: None, warnings: Warnings::default() }
    }

    pub fn intercepted(self, interceptor: Interceptor) -> Self {
        Self { interceptor: Some(interceptor), ..self }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn locate(&self, path: &str) -> PathBuf {
        if is_remote(path) { path.into() } else { self.root.join(path) }
    }

    /// The path with links and dots resolved, if it exists.
    pub fn resolve(&self, path: &str) -> Result<Option<PathBuf>> {
        absent_as_none(self.call(Call::Stat, path, |full| dunce::canonicalize(full)))
    }

    fn call<T>(&self, call: Call, path: &str, work: impl FnOnce(&Path) -> io::Result<T>) -> Result<T> {
        if is_remote(path) {
            return Err(error!(Missing, "{path} is not on this machine.", hint = "deltaglass reads local files only."));
        }
        let full = self.locate(path);
        tracing::debug!("{call:?} {}", full.display());
        self.intercept(call, path, || work(&full)).map_err(|cause| {
            let verb = match call {
                Call::List => "list",
                Call::Stat | Call::Open | Call::Read => "read",
                Call::Delete => "delete",
                Call::Create | Call::Write | Call::Sync | Call::Publish => "write",
            };
            let mut error = Error::io(verb, &full, &cause);
            if call == Call::Publish && cause.kind() == io::ErrorKind::AlreadyExists {
                error.kind = ErrorKind::Conflict;
            }
            error
        })
    }

    fn intercept<T>(&self, call: Call, path: &str, work: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
        let Some(interceptor) = &self.interceptor else { return work() };
        interceptor(call, Phase::Before, path)?;
        let value = work()?;
        interceptor(call, Phase::After, path)?;
        Ok(value)
    }

    /// Visits what is directly inside a folder. Names that are not Unicode are left out: no log can name them.
    pub fn list(&self, folder: &str, mut visit: impl FnMut(Entry)) -> Result<()> {
        self.call(Call::List, folder, |full| {
            for found in fs::read_dir(full)? {
                let found = found?;
                let (Ok(name), Ok(kind)) = (found.file_name().into_string(), found.file_type()) else { continue };
                let kind = match kind {
                    _ if kind.is_symlink() => EntryKind::Link,
                    _ if kind.is_dir() => EntryKind::Folder,
                    _ => EntryKind::File,
                };
                visit(Entry { name, kind, found });
            }
            Ok(())
        })
    }

    pub fn stat(&self, path: &str) -> Result<Option<Stat>> {
        absent_as_none(self.call(Call::Stat, path, |full| Ok(Stat::from(&fs::metadata(full)?))))
    }

    pub fn open(&self, path: &str) -> Result<StoredFile> {
        self.call(Call::Open, path, |full| {
            let file = File::open(full)?;
            StoredFile::new(self, path, file)
        })
    }

    /// It may exist already.
    pub fn create_folder(&self, path: &str) -> Result<()> {
        self.call(Call::Create, path, |full| fs::create_dir_all(full))?;
        self.sync_folder(folder_of(path))
    }

    /// Starts a file that must not exist yet, in a folder that must.
    pub fn create(&self, path: &str) -> Result<NewFile> {
        let file = self.call(Call::Create, path, |full| File::create_new(full))?;
        Ok(NewFile { store: self.clone(), path: path.to_owned(), file })
    }

    /// Makes a whole file appear at once, or fails with [`ErrorKind::Conflict`] if the name is taken.
    /// The caller syncs the folder, since a failure from then on no longer means that nothing happened.
    pub fn put_if_absent(&self, path: &str, content: &[u8]) -> Result<()> {
        let mut draft = self.call(Call::Create, path, |full| {
            let folder = full.parent().unwrap_or(&self.root);
            // A plain create, so that the file gets the same permissions as any other writer's.
            tempfile::Builder::new()
                .prefix(".deltaglass-")
                .suffix(".tmp")
                .make_in(folder, |name| File::create_new(name))
        })?;
        self.call(Call::Write, path, |_| draft.write_all(content))?;
        self.call(Call::Sync, path, |_| draft.as_file().sync_all())?;
        self.call(Call::Publish, path, |full| draft.persist_noclobber(full).map(drop).map_err(|failed| failed.error))
    }

    pub fn sync_folder(&self, folder: &str) -> Result<()> {
        // Windows cannot open a folder as a file, and journals renames itself.
        self.call(Call::Sync, folder, |full| if cfg!(windows) { Ok(()) } else { File::open(full)?.sync_all() })
    }

    pub fn delete(&self, path: &str) -> Result<()> {
        absent_as_none(self.call(Call::Delete, path, |full| fs::remove_file(full))).map(drop)
    }
}

pub fn absent_as_none<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error) if error.kind == ErrorKind::Missing => Ok(None),
        other => other.map(Some),
    }
}

/// Whether a path starts with a scheme, as `s3://bucket/key` does. One letter is a drive.
pub fn is_remote(path: &str) -> bool {
    let Some(end) = path.find([':', '/']) else { return false };
    let scheme = &path[..end];
    let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || "+-._".contains(letter);
    scheme.len() > 1 && scheme.chars().all(is_allowed) && path[end..].starts_with(":/")
}

pub fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { [folder, "/", name].concat() }
}

/// A path's folder and name.
pub fn split(path: &str) -> (&str, &str) {
    match memchr::memrchr(b'/', path.as_bytes()) {
        Some(0) => ("/", &path[1..]),
        Some(slash) => (&path[..slash], &path[slash + 1..]),
        None => ("", path),
    }
}

pub fn folder_of(path: &str) -> &str {
    split(path).0
}

pub fn file_name(path: &str) -> &str {
    split(path).1
}

pub struct NewFile {
    store: Store,
    path: String,
    file: File,
}

impl NewFile {
    /// Flushes the file to the disk.
    pub fn finish(self) -> Result<Stat> {
        self.store.call(Call::Sync, &self.path, |_| {
            self.file.sync_all()?;
            Ok(Stat::from(&self.file.metadata()?))
        })
    }
}

impl Write for NewFile {
    fn write(&mut self, content: &[u8]) -> io::Result<usize> {
        self.store.call(Call::Write, &self.path, |_| self.file.write(content)).map_err(io::Error::other)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
