//! The files that two versions differ by.

use deltaglass_table::log::Index;
use deltaglass_table::{CommitIndex, FileId, Snapshot};
use hashbrown::HashMap;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct FileDiff {
    pub removed: Vec<FileId>,
    pub added: Vec<FileId>,
    pub vectors: Vec<VectorChange>,
}

/// The same file with another deletion vector.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct VectorChange {
    pub before: FileId,
    pub after: FileId,
}

impl FileDiff {
    pub fn of(from: &Snapshot, to: &Snapshot) -> Self {
        Self::between(&to.table.index, Some(from.commit_index), to.commit_index)
    }

    /// With no `from`, every file counts as added.
    pub fn between(index: &Index, from: Option<CommitIndex>, to: CommitIndex) -> Self {
        let Some(from) = from else { return Self { added: index.live(to).collect(), ..Self::default() } };
        Self::pair(index, index.live_only_in(from, to), index.live_only_in(to, from))
    }

    /// Matches the entries that only one version has with those that only the other has, by path.
    pub fn pair(index: &Index, old: impl Iterator<Item = FileId>, new: impl Iterator<Item = FileId>) -> Self {
        let mut gone: HashMap<&str, FileId> = old.map(|id| (&*index.files[id].path, id)).collect();
        let mut diff = Self::default();
        for id in new {
            let file = &index.files[id];
            let old = if gone.is_empty() { None } else { gone.remove(&*file.path) };
            match old {
                None => diff.added.push(id),
                Some(old) if index.files[old].vector != file.vector => {
                    diff.vectors.push(VectorChange { before: old, after: id })
                }
                Some(_) => {}
            }
        }
        diff.removed = gone.into_values().collect();
        diff.removed.sort_unstable();
        diff
    }

    pub fn is_empty(&self) -> bool {
        self.removed.is_empty() && self.added.is_empty() && self.vectors.is_empty()
    }

    /// The files, each with its deletion vector, that only the first version has.
    pub fn old(&self) -> impl Iterator<Item = FileId> + Clone {
        self.removed.iter().copied().chain(self.vectors.iter().map(|change| change.before))
    }

    pub fn new_files(&self) -> impl Iterator<Item = FileId> + Clone {
        self.added.iter().copied().chain(self.vectors.iter().map(|change| change.after))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FileEvent {
    Added,
    NewVector,
    Removed,
}

/// Returns the history of a file's path, oldest first. The log writes a new deletion vector as a remove and an add.
pub fn events_of(index: &Index, id: FileId) -> Vec<(CommitIndex, FileEvent)> {
    let path = &index.files[id].path;
    let mut events = Vec::new();
    let mut vector = None;
    for (file, life) in index.files.iter().zip(index.lives.iter()).filter(|(file, _)| file.path == *path) {
        match events.pop_if(|last| *last == (life.born(), FileEvent::Removed)) {
            None => events.push((life.born(), FileEvent::Added)),
            Some(_) if file.vector.as_ref() != vector => events.push((life.born(), FileEvent::NewVector)),
            Some(_) => {}
        }
        events.extend(life.died().map(|commit_index| (commit_index, FileEvent::Removed)));
        vector = file.vector.as_ref();
    }
    events
}
