//! Copies of whole files into a table's folder, and the room that they need.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::time::{Duration, SystemTime};

use deltaglass_core::{Error, Progress, Result};

use super::read_plan::MAX_BLOCK_BYTES;
use super::{Store, StoreCall, StoredFile, WantedRange, folder_of};

/// On Linux, one call syncs a whole file system, which is far quicker than a call for each of many files.
const SYNCS_AT_THE_END: bool = cfg!(target_os = "linux");

impl Store {
    /// Copies a file to a path that must not exist yet, and counts its bytes as progress. On a disk, the copy gets the
    /// time `modified` if there is one, and is durable only after [`Self::sync_copies`].
    pub fn copy_in(&self, source: &StoredFile, path: &str, modified: Option<i64>, progress: &Progress) -> Result<()> {
        let size = source.stat.size;
        let source = source.planned(|| vec![WantedRange { bytes: 0..size, rows: 0..size }]);
        let mut blocks = (0..size).step_by(MAX_BLOCK_BYTES as usize).map(|at| (at, MAX_BLOCK_BYTES.min(size - at)));
        if self.is_remote() {
            let mut upload = self.create(path, progress)?;
            for (offset, length) in blocks {
                upload.write_all(&source.range(offset, length)?)?;
                progress.advance(length)?;
            }
            return upload.finish().map(drop);
        }
        self.write_unsynced(path, modified, |file| {
            blocks.try_for_each(|(offset, length)| {
                self.call(StoreCall::Write, path, |_| source.copy_range(offset, length, file))?;
                progress.advance(length)
            })
        })
    }

    /// Makes a new file on a disk. It is durable only after [`Self::sync_copies`].
    pub fn write_unsynced(
        &self,
        path: &str,
        modified: Option<i64>,
        write: impl FnOnce(&mut File) -> Result<()>,
    ) -> Result<()> {
        let mut file = self.call(StoreCall::Create, path, |full| match File::create_new(full) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => {
                fs::create_dir_all(full.with_file_name(""))?;
                File::create_new(full)
            }
            created => created,
        })?;
        write(&mut file)?;
        self.call(StoreCall::Write, path, |_| {
            if let Some(millis) = modified.and_then(|time| u64::try_from(time).ok()) {
                file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_millis(millis))?;
            }
            if SYNCS_AT_THE_END { Ok(()) } else { file.sync_all() }
        })?;
        if SYNCS_AT_THE_END { Ok(()) } else { self.sync_folder(folder_of(path)) }
    }

    pub fn sync_copies(&self) -> Result<()> {
        #[cfg(target_os = "linux")]
        if !self.is_remote() {
            return self.call(StoreCall::Sync, "", |full| Ok(rustix::fs::syncfs(File::open(full)?)?));
        }
        Ok(())
    }

    /// Renames a folder on a disk. It fails if the new name is a folder that holds anything.
    pub fn rename_folder(&self, from: &str, to: &str) -> Result<()> {
        self.call(StoreCall::Publish, to, |full| {
            // Only Unix replaces an empty folder by itself.
            let _ = fs::remove_dir(full);
            fs::rename(full.with_file_name(from), full)
        })
    }

    /// Returns the bytes that are free where the table's folder is or will be. A bucket has no limit.
    pub fn room(&self) -> Result<Option<u64>> {
        let Some(folder) = self.root.as_path().and_then(|root| root.ancestors().find(|folder| folder.exists())) else {
            return Ok(None);
        };
        fs4::available_space(folder).map(Some).map_err(|cause| Error::io("measure the room in", folder, &cause))
    }
}
