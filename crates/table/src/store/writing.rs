//! New files and deletes, only ever inside the table's own folder.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Component, Path};
use std::thread::{self, JoinHandle};

use bytes::Bytes;
use deltaglass_core::runtime::network;
use deltaglass_core::{Progress, Result, absent_as_none};
use object_store::PutMode;

use super::{Stat, Store, StoreCall, folder_of, is_remote, join};
use crate::bucket::{Bucket, Upload};

impl Store {
    fn key_of(&self, path: &str) -> String {
        join(self.root.as_url().map_or("", |root| &root.key), path)
    }

    /// Whether a folder is inside the table, with no link or dots on the way.
    pub fn is_own_folder(&self, folder: &str) -> Result<bool> {
        let is_name = |part| matches!(part, Component::Normal(_));
        if is_remote(&format!("{folder}/")) || !Path::new(folder).components().all(is_name) {
            return Ok(false);
        }
        if self.is_remote() {
            let address = self.locate(folder);
            return Ok(address.as_url().is_some_and(|url| folder.is_empty() || url.key == self.key_of(folder)));
        }
        Ok(self.resolve(folder)? == self.resolve("")?.map(|root| root.join(folder)))
    }

    /// Returns what write consent applies to: a catalog's table, or else the whole bucket. A disk needs no consent.
    pub fn writing_scope(&self) -> Option<String> {
        let bucket = self.bucket.as_ref()?;
        Some(self.catalog_name().map_or_else(|| bucket.url.to_string(), ToString::to_string))
    }

    pub fn may_write(&self) -> bool {
        self.bucket.as_ref().is_none_or(|bucket| bucket.allows_writes())
    }

    /// Fails unless a bucket may be written to, and will refuse to overwrite a commit.
    pub fn prepare_to_write(&self, progress: &Progress) -> Result<()> {
        let (Some(bucket), Some(root)) = (&self.bucket, self.root.as_url()) else { return Ok(()) };
        progress.check()?;
        network::wait(bucket.prepare_to_write(root), &self.winding_up(progress))
    }

    /// Lets work finish after a cancel. A disk gets all the time that it needs, and a bucket gets a moment.
    pub fn winding_up(&self, progress: &Progress) -> Progress {
        if self.is_remote() { Bucket::winding_up(progress) } else { Progress::default() }
    }

    /// The folder may exist already. A bucket has no folders.
    pub fn create_folder(&self, path: &str) -> Result<()> {
        if !self.is_remote() {
            self.call(StoreCall::Create, path, |full| fs::create_dir_all(full))?;
        }
        self.sync_folder(folder_of(path))
    }

    /// Starts a file that must not exist yet, in a folder that must.
    pub fn create(&self, path: &str, progress: &Progress) -> Result<NewFile> {
        let sink = match &self.bucket {
            Some(bucket) => Sink::InBucket(Upload::new(bucket.clone(), self.key_of(path), progress)),
            None => Sink::OnDisk(self.call(StoreCall::Create, path, |full| File::create_new(full))?),
        };
        Ok(NewFile { store: self.clone(), path: path.to_owned(), size: 0, sink, syncing: None })
    }

    /// Makes a whole file appear at once, or fails with a conflict if the name is taken.
    /// The caller syncs the folder, since a failure from then on no longer means that nothing happened.
    pub fn put_if_absent(&self, path: &str, content: &[u8], progress: &Progress) -> Result<()> {
        let Some(bucket) = &self.bucket else { return self.publish_on_disk(path, content) };
        network::wait(bucket.put_if_absent(&self.key_of(path), Bytes::copy_from_slice(content)), progress)
    }

    /// Works like [`Self::put_if_absent`], but overwrites. Use it only for files that are mere hints to readers.
    pub fn replace(&self, path: &str, content: &[u8], progress: &Progress) -> Result<()> {
        let Some(bucket) = &self.bucket else { return self.replace_on_disk(path, content) };
        network::wait(bucket.put(&self.key_of(path), Bytes::copy_from_slice(content), PutMode::Overwrite), progress)
    }

    pub fn sync_folder(&self, folder: &str) -> Result<()> {
        if self.is_remote() {
            return Ok(());
        }
        // Windows cannot open a folder as a file, and journals renames itself.
        self.call(StoreCall::Sync, folder, |full| if cfg!(windows) { Ok(()) } else { File::open(full)?.sync_all() })
    }

    /// How many files [`Self::delete`] takes about as quickly as one.
    pub fn deletes_at_once(&self) -> usize {
        self.bucket.as_ref().map_or(1, |bucket| bucket.deletes_at_once())
    }

    /// After a failure, any of the files may be gone.
    pub fn delete(&self, paths: &[&str], progress: &Progress) -> Result<()> {
        if let Some(bucket) = &self.bucket {
            self.forget_folder_listing();
            let keys: Vec<String> = paths.iter().map(|path| self.key_of(path)).collect();
            return network::wait(bucket.delete(&keys), progress);
        }
        for path in paths {
            absent_as_none(self.call(StoreCall::Delete, path, |full| fs::remove_file(full)))?;
        }
        Ok(())
    }
}

/// A large file is synced in the background after so many bytes, so that little is left to wait for at its end.
const SYNC_BYTES: u64 = 16 << 20;

pub struct NewFile {
    store: Store,
    path: String,
    size: u64,
    sink: Sink,
    syncing: Option<JoinHandle<io::Result<()>>>,
}

enum Sink {
    OnDisk(File),
    InBucket(Upload),
}

/// The system reports a failed write to only one sync, so the result of each counts.
fn wait_for(syncing: Option<JoinHandle<io::Result<()>>>) -> io::Result<()> {
    syncing.map_or(Ok(()), |thread| thread.join().map_err(|_| io::Error::other("a sync was cut short"))?)
}

impl NewFile {
    /// Makes the file durable.
    pub fn finish(self) -> Result<Stat> {
        match self.sink {
            Sink::OnDisk(file) => self.store.call(StoreCall::Sync, &self.path, |_| {
                wait_for(self.syncing)?;
                file.sync_all()?;
                Ok(Stat::from(&file.metadata()?))
            }),
            Sink::InBucket(upload) => upload.finish().map(|()| Stat { size: self.size, modified: self.store.now() }),
        }
    }
}

impl Write for NewFile {
    fn write(&mut self, content: &[u8]) -> io::Result<usize> {
        let written = match &mut self.sink {
            Sink::OnDisk(file) => self.store.call(StoreCall::Write, &self.path, |_| {
                let is_due = self.size % SYNC_BYTES + content.len() as u64 >= SYNC_BYTES;
                if is_due && self.syncing.as_ref().is_none_or(JoinHandle::is_finished) {
                    wait_for(self.syncing.take())?;
                    let same_file = file.try_clone()?;
                    self.syncing = Some(thread::Builder::new().spawn(move || same_file.sync_data())?);
                }
                file.write(content)
            }),
            Sink::InBucket(upload) => upload.write(content).map(|()| content.len()),
        };
        let written = written.map_err(io::Error::other)?;
        self.size += written as u64;
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
