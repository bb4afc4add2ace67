//! What a reader such as Spark reads to build a version.

use std::ops::Range;

use super::names::Parts;
use super::{CommitIndex, Index};

/// The newest checkpoint at or before a version, and the commits after it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LogSegment {
    pub checkpoint: Option<Checkpoint>,
    pub commits: Range<CommitIndex>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Checkpoint {
    pub commit_index: CommitIndex,
    pub parts: Parts,
}

impl LogSegment {
    pub fn of(index: &Index, commit_index: CommitIndex) -> Self {
        let mut earlier = index.checkpoints.whole.range(..=index.commits[commit_index].version).rev();
        let checkpoint = earlier.find_map(|(&version, alternatives)| {
            Some(Checkpoint { commit_index: index.index_of_version(version)?, parts: alternatives.first()?.clone() })
        });
        let first_commit = checkpoint.as_ref().map_or(CommitIndex::FIRST, |checkpoint| checkpoint.commit_index.next());
        Self { checkpoint, commits: first_commit..commit_index.next() }
    }

    pub fn commit_count(&self) -> usize {
        self.commits.start.until(self.commits.end).len()
    }
}
