//! Files that exist only in memory, over a table's own. Through them, every reader can open a log that is not written.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use deltaglass_core::{Error, Result, error};
use parking_lot::RwLock;

use super::{Address, Entry, Stat, Store, split};

/// Why a store has an overlay.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Purpose {
    /// Plain Parquet files are read as a table with one version.
    Parquet {
        /// The folder, or the one file.
        address: Address,
        /// Why the files cannot become a Delta table.
        obstacle: Option<Error>,
    },
    /// An operation reads the log as it is about to write it, and may commit on top of that.
    Draft,
    /// The rows that remain of a broken table are read.
    Remains,
}

#[derive(Clone)]
pub struct MemoryFile {
    pub content: Bytes,
    pub modified: i64,
}

pub struct Overlay {
    purpose: Purpose,
    /// `None` hides the real file of that path.
    files: RwLock<BTreeMap<String, Option<MemoryFile>>>,
}

impl MemoryFile {
    pub(super) fn stat(&self) -> Stat {
        Stat { size: self.content.len() as u64, modified: self.modified }
    }
}

impl Overlay {
    pub fn put(&self, path: &str, content: impl Into<Bytes>, modified: i64) {
        self.files.write().insert(path.to_owned(), Some(MemoryFile { content: content.into(), modified }));
    }

    pub fn hide(&self, path: &str) {
        self.files.write().insert(path.to_owned(), None);
    }

    /// Returns `None` if the overlay says nothing about the path.
    pub(super) fn get(&self, path: &str) -> Option<Option<MemoryFile>> {
        self.files.read().get(path).cloned()
    }

    pub(super) fn entries_in(&self, folder: &str) -> Vec<Entry> {
        let files = self.files.read();
        let inside = files.iter().filter(|(path, _)| split(path).0 == folder);
        inside.filter_map(|(path, file)| Some(Entry::listed(split(path).1, Some(file.as_ref()?.stat())))).collect()
    }
}

impl Store {
    /// Returns a store with an overlay of its own, which starts as a copy of this one's.
    pub fn overlaid(&self, purpose: Purpose) -> (Self, Arc<Overlay>) {
        let files = self.overlay.as_ref().map(|overlay| overlay.files.read().clone()).unwrap_or_default();
        let overlay = Arc::new(Overlay { purpose, files: files.into() });
        (Self { overlay: Some(overlay.clone()), warnings: Default::default(), ..self.clone() }, overlay)
    }

    /// Returns the store as other programs see it.
    pub fn without_overlay(&self) -> Self {
        Self { overlay: None, warnings: Default::default(), ..self.clone() }
    }

    pub fn purpose(&self) -> Option<&Purpose> {
        Some(&self.overlay.as_ref()?.purpose)
    }

    pub fn is_plain_parquet(&self) -> bool {
        matches!(self.purpose(), Some(Purpose::Parquet { .. }))
    }

    /// Fails if the log that is read here is not the one that other programs would see a commit in.
    pub fn require_real_log(&self) -> Result<()> {
        match self.purpose() {
            None | Some(Purpose::Draft) => Ok(()),
            Some(Purpose::Parquet { .. }) => Err(error!(
                Invalid,
                "it is plain Parquet, and has no log.",
                hint = "Convert it to a Delta table first."
            )),
            Some(Purpose::Remains) => {
                Err(error!(Invalid, "these are only the rows that remain of it.", hint = "Repair it first."))
            }
        }
    }

    pub(super) fn in_memory(&self, path: &str) -> Option<Option<MemoryFile>> {
        self.overlay.as_ref()?.get(path)
    }
}
