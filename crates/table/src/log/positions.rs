//! Positions in an [`Index`](super::Index). They mean nothing in the index of another lineage.

use super::chunked::Position;

/// A position in the history. Versions can have gaps and be huge, but commit indexes count up from 0.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CommitIndex(usize);

impl CommitIndex {
    pub const FIRST: Self = Self(0);

    pub const fn at(position: usize) -> Self {
        Self(position)
    }

    pub const fn position(self) -> usize {
        self.0
    }

    pub const fn next(self) -> Self {
        Self(self.0 + 1)
    }

    pub fn previous(self) -> Option<Self> {
        self.0.checked_sub(1).map(Self)
    }

    pub fn until(self, end: Self) -> impl DoubleEndedIterator<Item = Self> + ExactSizeIterator + Clone {
        (self.0..end.0).map(Self)
    }

    pub fn through(self, last: Self) -> impl DoubleEndedIterator<Item = Self> + ExactSizeIterator + Clone {
        self.until(last.next())
    }
}

/// One `add` in the log. A path that is added again, as with a new deletion vector, gets another id.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileId(u32);

impl FileId {
    pub const FIRST: Self = Self(0);

    pub const fn at(position: usize) -> Self {
        Self(position as u32)
    }

    pub const fn position(self) -> usize {
        self.0 as usize
    }

    pub fn until(self, end: Self) -> impl DoubleEndedIterator<Item = Self> + Clone {
        (self.0..end.0).map(Self)
    }
}

impl Position for CommitIndex {
    fn from_offset(offset: usize) -> Self {
        Self(offset)
    }

    fn offset(self) -> usize {
        self.0
    }
}

impl Position for FileId {
    fn from_offset(offset: usize) -> Self {
        Self::at(offset)
    }

    fn offset(self) -> usize {
        self.0 as usize
    }
}
