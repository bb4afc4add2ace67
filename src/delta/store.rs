//! Every list, read, write and delete of a table's files.
//!
//! A path is relative to the table's folder or absolute, already decoded, with `/` between its parts.

use std::fs::{self, File};
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use parquet::file::reader::{ChunkReader, Length};

use super::{Error, ErrorKind, Result, time};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Call {
    List,
    Stat,
    Open,
    Create,
    Write,
    Sync,
    Publish,
    Delete,
}

/// Runs before each call and may fail it. Tests use it to inject faults and races.
pub type Interceptor = Arc<dyn Fn(Call, &str) -> io::Result<()> + Send + Sync>;

#[derive(Clone)]
pub struct Store {
    root: Arc<Path>,
    interceptor: Option<Interceptor>,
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
        Self { root: root.into().into(), interceptor: None }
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
        let full = self.locate(path);
        self.intercept(call, path).and_then(|()| work(&full)).map_err(|cause| {
            let verb = match call {
                Call::List => "list",
                Call::Stat | Call::Open => "read",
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

    fn intercept(&self, call: Call, path: &str) -> io::Result<()> {
        self.interceptor.as_ref().map_or(Ok(()), |interceptor| interceptor(call, path))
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
            Ok(StoredFile { stat: Stat::from(&file.metadata()?), file: Arc::new(Mutex::new((file, 0))) })
        })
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
        Err(error) if error.kind == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// `s3://bucket/key` and the like.
pub fn is_remote(path: &str) -> bool {
    const SCHEMES: [&str; 12] =
        ["s3", "s3a", "s3n", "gs", "az", "abfs", "abfss", "wasbs", "hdfs", "dbfs", "http", "https"];
    path.split_once(":/").is_some_and(|(scheme, _)| SCHEMES.contains(&scheme))
}

pub fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { [folder, "/", name].concat() }
}

/// A path's folder and name.
pub fn split(path: &str) -> (&str, &str) {
    match path.rsplit_once('/') {
        Some(("", name)) => ("/", name),
        parts => parts.unwrap_or(("", path)),
    }
}

/// An open file that can be read at any offset.
#[derive(Clone)]
pub struct StoredFile {
    pub stat: Stat,
    /// With its current offset, which saves a seek per sequential read.
    file: Arc<Mutex<(File, u64)>>,
}

impl StoredFile {
    pub fn reader_at(&self, offset: u64) -> Cursor {
        Cursor { file: self.clone(), offset }
    }

    pub fn range(&self, offset: u64, length: u64) -> io::Result<Vec<u8>> {
        if offset.saturating_add(length) > self.stat.size {
            return Err(io::Error::new(io::ErrorKind::UnexpectedEof, "the file is shorter than it says"));
        }
        let mut content = vec![0; length as usize];
        self.reader_at(offset).read_exact(&mut content).map(|()| content)
    }
}

pub struct Cursor {
    file: StoredFile,
    offset: u64,
}

impl Read for Cursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.offset >= self.file.stat.size {
            return Ok(0);
        }
        let (file, position) = &mut *self.file.file.lock();
        if std::mem::replace(position, u64::MAX) != self.offset {
            file.seek(SeekFrom::Start(self.offset))?;
        }
        let read = file.read(buffer)?;
        self.offset += read as u64;
        *position = self.offset;
        Ok(read)
    }
}

impl Length for StoredFile {
    fn len(&self) -> u64 {
        self.stat.size
    }
}

impl ChunkReader for StoredFile {
    type T = BufReader<Cursor>;

    fn get_read(&self, start: u64) -> parquet::errors::Result<Self::T> {
        Ok(BufReader::with_capacity(1024, self.reader_at(start)))
    }

    fn get_bytes(&self, start: u64, length: usize) -> parquet::errors::Result<Bytes> {
        Ok(self.range(start, length as u64)?.into())
    }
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
