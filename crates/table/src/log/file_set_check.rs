//! Compares an index's files with another list of paths, using a few bytes of memory per file.

use std::hash::BuildHasher;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use hashbrown::{DefaultHashBuilder, HashTable};

use super::{FileId, Index};

pub struct FileSetCheck<'a> {
    index: &'a Index,
    by_path: HashTable<FileId>,
    hasher: DefaultHashBuilder,
    seen: Vec<AtomicBool>,
}

impl<'a> FileSetCheck<'a> {
    /// The set starts empty.
    pub fn new(index: &'a Index) -> Self {
        Self {
            index,
            by_path: HashTable::with_capacity(index.files.len()),
            hasher: DefaultHashBuilder::default(),
            seen: index.files.iter().map(|_| AtomicBool::new(false)).collect(),
        }
    }

    pub fn insert(&mut self, id: FileId) {
        let hash = |id: &FileId| self.hasher.hash_one(&*self.index.files[*id].path);
        self.by_path.insert_unique(hash(&id), id, hash);
    }

    pub fn remove(&mut self, path: &str) -> Option<FileId> {
        let found = self.by_path.find_entry(self.hasher.hash_one(path), |&id| *self.index.files[id].path == *path);
        Some(found.ok()?.remove().0)
    }

    pub fn find(&self, path: &str) -> Option<FileId> {
        self.by_path.find(self.hasher.hash_one(path), |&id| *self.index.files[id].path == *path).copied()
    }

    pub fn mark_seen(&self, id: FileId) {
        self.seen[id.position()].store(true, Relaxed);
    }

    /// The order is unspecified.
    pub fn unseen(&self) -> impl Iterator<Item = FileId> {
        self.by_path.iter().copied().filter(|id| !self.seen[id.position()].load(Relaxed))
    }
}
