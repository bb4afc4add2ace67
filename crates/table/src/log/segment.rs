//! What a reader such as Spark reads to build a version.

use std::ops::Range;

use super::names::Parts;
use super::{Index, Step};

/// The newest checkpoint at or before a version, and the commits after it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LogSegment {
    pub checkpoint: Option<Checkpoint>,
    pub commits: Range<Step>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Checkpoint {
    pub step: Step,
    pub parts: Parts,
}

impl LogSegment {
    pub fn of(index: &Index, step: Step) -> Self {
        let mut earlier = index.checkpoints.whole.range(..=index.commits[step].version).rev();
        let checkpoint = earlier.find_map(|(&version, alternatives)| {
            Some(Checkpoint { step: index.step_of(version)?, parts: alternatives.first()?.clone() })
        });
        let first_commit = checkpoint.as_ref().map_or(Step::FIRST, |checkpoint| checkpoint.step.next());
        Self { checkpoint, commits: first_commit..step.next() }
    }

    pub fn commit_count(&self) -> usize {
        self.commits.start.until(self.commits.end).len()
    }
}
