//! The files that a transaction has written, which are deleted again unless a commit may name them.

use parking_lot::Mutex;

use crate::delta::Result;
use crate::delta::store::{NewFile, Store};

pub struct NewFiles {
    pub store: Store,
    paths: Mutex<Vec<String>>,
}

impl NewFiles {
    pub(super) fn new(store: &Store) -> Self {
        Self { store: store.clone(), paths: Mutex::default() }
    }

    /// `path` must be a name that nobody else would choose, since it is deleted even if creating it fails.
    pub fn create(&self, path: &str) -> Result<NewFile> {
        self.paths.lock().push(path.to_owned());
        self.store.create(path)
    }

    pub(super) fn keep(&self) {
        self.paths.lock().clear();
    }
}

impl Drop for NewFiles {
    fn drop(&mut self) {
        for path in self.paths.lock().iter() {
            if let Err(error) = self.store.delete(path) {
                // It is in no commit, so vacuum will take it.
                tracing::warn!("{error}");
            }
        }
    }
}
