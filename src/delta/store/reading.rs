//! An open file that can be read at any offset.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use parquet::file::reader::{ChunkReader, Length};

use super::{Call, Stat, Store};
use crate::delta::{Error, Result, guarded};

#[derive(Clone)]
pub struct StoredFile {
    pub stat: Stat,
    open: Arc<OpenFile>,
}

struct OpenFile {
    store: Store,
    path: String,
    handle: Mutex<Handle>,
}

struct Handle {
    file: File,
    /// Where the file stands, which saves a seek per sequential read.
    position: Option<u64>,
    /// Why a read of the current decoding failed. The Parquet decoder passes on only the text.
    failure: Option<Error>,
}

impl StoredFile {
    pub(super) fn new(store: &Store, path: &str, file: File) -> io::Result<Self> {
        let stat = Stat::from(&file.metadata()?);
        let handle = Mutex::new(Handle { file, position: Some(0), failure: None });
        Ok(Self { stat, open: Arc::new(OpenFile { store: store.clone(), path: path.to_owned(), handle }) })
    }

    /// Runs the Parquet decoder on this file. Its errors then name the file, and the true cause.
    pub fn decode<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.open.handle.lock().failure = None;
        guarded(work).map_err(|error| match &self.open.handle.lock().failure {
            Some(failure) => failure.clone(),
            None => error.of_decoder(&self.open.store.locate(&self.open.path)),
        })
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
        let OpenFile { store, path, handle } = &*self.file.open;
        let handle = &mut *handle.lock();
        let outcome = store.intercept(Call::Read, path, || {
            if handle.position.take() != Some(self.offset) {
                handle.file.seek(SeekFrom::Start(self.offset))?;
            }
            handle.file.read(buffer)
        });
        match outcome {
            Ok(read) => {
                self.offset += read as u64;
                handle.position = Some(self.offset);
                Ok(read)
            }
            Err(cause) if cause.kind() == io::ErrorKind::Interrupted => Err(cause),
            Err(cause) => {
                let failure = handle.failure.insert(Error::io("read", &store.locate(path), &cause));
                Err(io::Error::other(failure.clone()))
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
