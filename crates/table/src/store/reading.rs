//! An open file that can be read at any offset.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::sync::Arc;

use bytes::Bytes;
use deltaglass_core::{Error, ErrorKind, Progress, Result, catch_panic};
use parking_lot::Mutex;
use parquet::file::reader::{ChunkReader, Length};

use super::object_file::ObjectFile;
use super::overlay::MemoryFile;
use super::read_plan::{ReadPlan, WantedRange};
use super::{Stat, Store, StoreCall};

#[derive(Clone)]
pub struct StoredFile {
    pub stat: Stat,
    open: Arc<OpenFile>,
    content: Content,
}

struct OpenFile {
    store: Store,
    path: String,
    /// Why a read of the current decoding failed. The Parquet decoder passes on only the text.
    failure: Mutex<Option<Error>>,
}

#[derive(Clone)]
enum Content {
    OnDisk(Arc<Mutex<Handle>>),
    InBucket(ObjectFile),
    InMemory(Bytes),
}

struct Handle {
    file: File,
    /// Tracking the position saves a seek per sequential read.
    position: Option<u64>,
}

impl Handle {
    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        if self.position.take() != Some(offset) {
            self.file.seek(SeekFrom::Start(offset))?;
        }
        let read = self.file.read(buffer)?;
        self.position = Some(offset + read as u64);
        Ok(read)
    }
}

impl StoredFile {
    fn new(store: &Store, path: &str, stat: Stat, content: Content) -> Self {
        let open = OpenFile { store: store.clone(), path: path.to_owned(), failure: Mutex::default() };
        Self { stat, open: open.into(), content }
    }

    pub(super) fn on_disk(store: &Store, path: &str, file: File) -> io::Result<Self> {
        let stat = Stat::from(&file.metadata()?);
        Ok(Self::new(store, path, stat, Content::OnDisk(Mutex::new(Handle { file, position: Some(0) }).into())))
    }

    pub(super) fn in_bucket(store: &Store, path: &str, file: ObjectFile) -> Self {
        Self::new(store, path, file.stat, Content::InBucket(file))
    }

    pub(super) fn in_memory(store: &Store, path: &str, file: MemoryFile) -> Self {
        Self::new(store, path, file.stat(), Content::InMemory(file.content))
    }

    /// Appends a range of the file to a file on a disk. Between two disks, the system copies it without a read.
    pub(super) fn copy_range(&self, offset: u64, length: u64, target: &mut File) -> io::Result<()> {
        let Content::OnDisk(handle) = &self.content else { return target.write_all(&self.range(offset, length)?) };
        let mut handle = handle.lock();
        handle.position = None;
        handle.file.seek(SeekFrom::Start(offset))?;
        if io::copy(&mut (&handle.file).take(length), target)? < length {
            return Err(io::Error::new(io::ErrorKind::UnexpectedEof, "its source has become shorter"));
        }
        Ok(())
    }

    pub fn whole(&self) -> Result<Vec<u8>> {
        Ok(self.range(0, self.stat.size)?)
    }

    /// Shares the open file with another job than the one that opened it.
    pub fn for_job(&self, progress: &Progress) -> Self {
        let mut content = self.content.clone();
        if let Content::InBucket(file) = &mut content {
            file.progress = progress.clone();
        }
        Self::new(&self.open.store, &self.open.path, self.stat, content)
    }

    /// Returns the same file, set to prefetch these ranges if it is in a bucket.
    pub fn planned(&self, wanted: impl FnOnce() -> Vec<WantedRange>) -> Self {
        let Content::InBucket(file) = &self.content else { return self.clone() };
        Self { content: Content::InBucket(file.following(ReadPlan::new(&wanted(), self.stat.size))), ..self.clone() }
    }

    /// Runs the Parquet decoder on this file. Its errors then name the file, and the true cause.
    pub fn decode<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        *self.open.failure.lock() = None;
        let outcome = catch_panic(work).map_err(|error| match &*self.open.failure.lock() {
            Some(failure) => failure.clone(),
            None => error.blame_file(self.open.store.locate(&self.open.path)),
        });
        outcome.inspect_err(|error| self.distrust_after(error))
    }

    /// What looks like damage in a bucket may be one bad reply, which must not be kept and read again.
    pub fn distrust_after(&self, error: &Error) {
        let is_about_bytes = matches!(error.kind, ErrorKind::Corrupt | ErrorKind::Unsupported | ErrorKind::OverLimit);
        if is_about_bytes && let Content::InBucket(file) = &self.content {
            file.discard();
        }
    }

    pub fn reader_at(&self, offset: u64) -> PositionedReader {
        PositionedReader { file: self.clone(), offset }
    }

    pub fn range(&self, offset: u64, length: u64) -> io::Result<Vec<u8>> {
        if offset.saturating_add(length) > self.stat.size {
            return Err(io::Error::new(io::ErrorKind::UnexpectedEof, "the file is shorter than it says"));
        }
        let mut content = vec![0; length as usize];
        self.reader_at(offset).read_exact(&mut content).map(|()| content)
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        match &self.content {
            Content::OnDisk(handle) => {
                self.open.store.intercept(StoreCall::Read, &self.open.path, || handle.lock().read_at(offset, buffer))
            }
            Content::InMemory(content) => content.get(offset as usize..).unwrap_or_default().read(buffer),
            Content::InBucket(file) => {
                let end = self.stat.size.min(offset + buffer.len() as u64);
                file.read(offset, end).map_err(io::Error::other)?.as_ref().read(buffer)
            }
        }
    }
}

pub struct PositionedReader {
    file: StoredFile,
    offset: u64,
}

impl Read for PositionedReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.offset >= self.file.stat.size {
            return Ok(0);
        }
        match self.file.read_at(self.offset, buffer) {
            Ok(read) => {
                self.offset += read as u64;
                Ok(read)
            }
            Err(cause) if cause.kind() == io::ErrorKind::Interrupted => Err(cause),
            Err(cause) => {
                let OpenFile { store, path, failure } = &*self.file.open;
                let error = Error::io_at("read", store.locate(path), &cause);
                *failure.lock() = Some(error.clone());
                Err(io::Error::other(error))
            }
        }
    }
}

impl Length for StoredFile {
    fn len(&self) -> u64 {
        self.stat.size
    }
}

impl ChunkReader for StoredFile {
    type T = BufReader<PositionedReader>;

    fn get_read(&self, start: u64) -> parquet::errors::Result<Self::T> {
        Ok(BufReader::with_capacity(1024, self.reader_at(start)))
    }

    fn get_bytes(&self, start: u64, length: usize) -> parquet::errors::Result<Bytes> {
        Ok(self.range(start, length as u64)?.into())
    }
}
