//! A task about the selected version, which on a live table can move faster than the work.

use deltaglass_core::{Progress, Result};
use deltaglass_table::CommitIndex;

use super::task::{Load, Task};
use crate::session::Cursor;

#[derive(Clone, PartialEq)]
struct Key<Q> {
    question: Q,
    base: Option<CommitIndex>,
    commit_index: CommitIndex,
}

/// The part of a key that only the user changes.
#[derive(Clone, PartialEq)]
struct Request<Q> {
    question: Q,
    pinned_base: Option<CommitIndex>,
    moves: u64,
}

/// A task that the user's changes cancel. After a writer's commits it finishes its work, and then catches up.
pub struct VersionTask<Q, V: Send + 'static> {
    task: Task<Key<Q>, V>,
    request: Option<Request<Q>>,
    /// Whether the last answer is to `request`, even if it is for an earlier version.
    is_answered: bool,
}

impl<Q, V: Send + 'static> Default for VersionTask<Q, V> {
    fn default() -> Self {
        Self { task: Task::default(), request: None, is_answered: false }
    }
}

impl<Q: PartialEq + Clone + Send + 'static, V: Send + 'static> VersionTask<Q, V> {
    /// `base` is the version that the answer compares with, if it does.
    pub fn get(
        &mut self,
        cursor: &Cursor,
        base: Option<CommitIndex>,
        question: Q,
        work: impl FnOnce(Q, &Progress) -> Result<V> + Send + 'static,
    ) -> Load<V> {
        let request = Request { question: question.clone(), pinned_base: cursor.pinned_base, moves: cursor.moves };
        let key = Key { question, base, commit_index: cursor.commit_index };
        let work = |key: Key<Q>, progress: &Progress| work(key.question, progress);
        let answers = self.task.answers;
        if self.request.as_ref() != Some(&request) {
            self.request = Some(request);
            let load = self.task.get(&cursor.jobs, key, work);
            self.is_answered = load.busy.is_none();
            return load;
        }
        let load = self.task.get_queued(&cursor.jobs, key, work);
        if load.busy.is_none() || self.task.answers > answers {
            self.is_answered = true;
        }
        load
    }

    /// Like [`Self::get`], for an answer that names its version and so can be used while the next is on its way.
    pub fn get_or_previous(
        &mut self,
        cursor: &Cursor,
        question: Q,
        work: impl FnOnce(Q, &Progress) -> Result<V> + Send + 'static,
    ) -> Load<V> {
        let mut load = self.get(cursor, None, question, work);
        if self.is_answered && load.latest().is_some() {
            load.busy = None;
        }
        load
    }
}
