//! The files that a transaction has written, which are deleted again unless a commit may name them.

use deltaglass_core::{Progress, Result};
use deltaglass_table::Store;
use deltaglass_table::bucket::Bucket;
use deltaglass_table::store::NewFile;
use parking_lot::Mutex;

pub struct NewFiles {
    pub store: Store,
    paths: Mutex<Vec<String>>,
}

impl NewFiles {
    pub(crate) fn new(store: &Store) -> Self {
        Self { store: store.clone(), paths: Mutex::default() }
    }

    /// `path` must be a name that nobody else would choose, since it is deleted even if creating it fails.
    pub fn create(&self, path: &str, progress: &Progress) -> Result<NewFile> {
        self.store.prepare_to_write(progress)?;
        self.own(path);
        self.store.create(path, progress)
    }

    /// Takes on a file that is written by other means.
    pub fn own(&self, path: &str) {
        self.paths.lock().push(path.to_owned());
    }

    /// Makes a folder inside the table. Returns it, or the table's own folder if it leads elsewhere through a link.
    pub fn folder<'a>(&self, path: &'a str) -> Result<&'a str> {
        let ends = path.match_indices('/').map(|(at, _)| at).chain([path.len()]);
        for folder in ends.map(|end| &path[..end]).filter(|folder| !folder.is_empty()) {
            self.store.create_folder(folder)?;
            if !self.store.is_own_folder(folder)? {
                return Ok("");
            }
        }
        Ok(path)
    }

    pub(crate) fn keep(&self) {
        self.paths.lock().clear();
    }
}

impl Drop for NewFiles {
    fn drop(&mut self) {
        // The newest go first, so that no log outlives the files that it names.
        let paths: Vec<&str> = self.paths.get_mut().iter().rev().map(String::as_str).collect();
        let progress = Bucket::clearing_up();
        for paths in paths.chunks(self.store.deletes_at_once()) {
            if let Err(error) = self.store.delete(paths, &progress) {
                // They are in no commit, so vacuum will take them.
                tracing::warn!("{error}");
            }
        }
    }
}
