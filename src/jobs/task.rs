//! A task works on one key at a time and caches the result, so scrubbing never builds a queue.

use std::sync::Arc;
use std::time::Instant;

use deltaglass_core::{Error, ErrorKind, Progress, Result};

use super::{Busy, Demand, Job, Jobs};

/// What a view can show. While the task is busy, the answer belongs to an earlier key.
pub struct Load<V> {
    pub answer: Option<Result<Arc<V>>>,
    pub busy: Option<Busy>,
}

impl<V> Load<V> {
    pub fn latest(&self) -> Option<&Arc<V>> {
        self.answer.as_ref()?.as_ref().ok()
    }

    pub fn current(&self) -> Option<&Arc<V>> {
        if self.busy.is_some() { None } else { self.latest() }
    }
}

struct Running<K, V: Send + 'static> {
    key: K,
    job: Job<V>,
    demand: Arc<Demand>,
}

pub struct Task<K, V: Send + 'static> {
    running: Option<Running<K, V>>,
    done: Option<(K, Result<Arc<V>>)>,
    waiting_since: Option<Instant>,
    answered: Option<Instant>,
    retries: u64,
    /// How many jobs have ended without having been withdrawn.
    pub(super) answers: u64,
}

impl<K, V: Send + 'static> Default for Task<K, V> {
    fn default() -> Self {
        Self { running: None, done: None, waiting_since: None, answered: None, retries: 0, answers: 0 }
    }
}

impl<K: PartialEq + Clone + Send + 'static, V: Send + 'static> Task<K, V> {
    /// Returns the answer for `key`. Work on another key is cancelled first.
    pub fn get(
        &mut self,
        jobs: &Jobs,
        key: K,
        work: impl FnOnce(K, &Progress) -> Result<V> + Send + 'static,
    ) -> Load<V> {
        if let Some(running) = self.running.as_ref().filter(|running| running.key != key) {
            running.demand.withdraw();
        }
        self.get_queued(jobs, key, work)
    }

    fn take_outcome(&mut self) {
        let Some(outcome) = self.running.as_ref().and_then(|running| running.job.outcome()) else { return };
        let Some(Running { key, demand, .. }) = self.running.take() else { return };
        let is_withdrawn = demand.is_withdrawn();
        if is_withdrawn && outcome.is_err() {
            return;
        }
        let reworded = |error: Error| match error.kind {
            ErrorKind::Cancelled => Error::new(error.kind, "You cancelled this."),
            _ => error,
        };
        self.done = Some((key, outcome.map(Arc::new).map_err(reworded)));
        self.answered = Some(Instant::now());
        if !is_withdrawn {
            self.answers += 1;
        }
    }

    /// Lets work on another key finish first, for keys that a busy writer changes faster than the work takes.
    pub fn get_queued(
        &mut self,
        jobs: &Jobs,
        key: K,
        work: impl FnOnce(K, &Progress) -> Result<V> + Send + 'static,
    ) -> Load<V> {
        self.take_outcome();
        let retries = jobs.retries();
        if self.retries != retries {
            self.retries = retries;
            self.done.take_if(|(_, outcome)| outcome.is_err());
        }
        let answer = self.done.as_ref().map(|(_, outcome)| outcome.clone());
        if self.done.as_ref().is_some_and(|(answered, _)| *answered == key) {
            self.waiting_since = None;
            self.answered = None;
            return Load { answer, busy: None };
        }
        let running = self.running.get_or_insert_with(|| {
            let job_key = key.clone();
            let job = jobs.start(move |progress| work(job_key, progress));
            Running { key, demand: jobs.demand_for(&job), job }
        });
        running.demand.renew();
        let progress = running.job.busy.progress.clone();
        let since = *self.waiting_since.get_or_insert_with(Instant::now);
        Load { answer, busy: Some(Busy { progress, since, answered: self.answered }) }
    }
}

/// A shared value in a key, which is compared by pointer.
pub struct Same<T>(pub Arc<T>);

impl<T> Clone for Same<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> PartialEq for Same<T> {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settled<V>(mut ask: impl FnMut() -> Load<V>) -> Result<Arc<V>> {
        std::iter::repeat_with(&mut ask).find(|load| load.busy.is_none()).unwrap().answer.unwrap()
    }

    fn endless(_: i32, progress: &Progress) -> Result<i32> {
        loop {
            progress.check()?;
        }
    }

    #[test]
    fn a_new_key_cancels_work_on_the_old_one() {
        let jobs = Jobs::new(Default::default(), || {});
        let mut task = Task::default();
        task.get(&jobs, 1, endless);
        assert_eq!(*settled(|| task.get(&jobs, 2, |key, _| Ok(key * 10))).unwrap(), 20);
    }

    #[test]
    fn work_that_no_view_asks_about_is_cancelled_and_starts_again_when_one_does() {
        let jobs = Jobs::new(Default::default(), || {});
        let mut task = Task::default();
        let progress = task.get(&jobs, 1, endless).busy.unwrap().progress;
        jobs.end_frame();
        assert!(progress.check().is_ok());
        jobs.end_frame();
        assert!(progress.check().is_err());
        assert_eq!(*settled(|| task.get(&jobs, 1, |_, _| Ok(7))).unwrap(), 7);
    }

    #[test]
    fn a_panic_becomes_an_error_that_can_be_retried() {
        let jobs = Jobs::new(Default::default(), || {});
        let mut task = Task::<(), u8>::default();
        let error = settled(|| task.get(&jobs, (), |(), _| panic!("broken"))).unwrap_err();
        assert_eq!(error.kind, ErrorKind::Internal);
        assert!(error.message.starts_with("internal error at src/jobs/task.rs:") && error.message.ends_with("broken."));
        jobs.retry_failed();
        assert_eq!(*settled(|| task.get(&jobs, (), |(), _| Ok(7))).unwrap(), 7);
    }
}
