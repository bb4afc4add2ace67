//! Work off the UI thread. A task answers one question at a time, so scrubbing never builds a queue.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::Instant;

use poll_promise::Promise;

use crate::delta::{Error, ErrorKind, Progress, Result, STACK_BYTES, guarded};

/// Starts jobs, and wakes the window when one ends.
#[derive(Clone)]
pub struct Jobs(Arc<Shared>);

struct Shared {
    wake: Box<dyn Fn() + Send + Sync>,
    running: AtomicU64,
    /// Counts the user's requests to try failed work again.
    retries: AtomicU64,
}

#[derive(Debug, Clone)]
pub struct Busy {
    pub progress: Progress,
    pub since: Instant,
    /// When the last answer to any question came, if one has come since.
    pub answered: Option<Instant>,
}

/// Cancelled when dropped.
pub struct Job<V: Send + 'static> {
    promise: Promise<parking_lot::Mutex<Option<Result<V>>>>,
    pub busy: Busy,
}

impl Jobs {
    pub fn new(wake: impl Fn() + Send + Sync + 'static) -> Self {
        Self(Arc::new(Shared { wake: Box::new(wake), running: 0.into(), retries: 0.into() }))
    }

    pub fn wake(&self) {
        (self.0.wake)();
    }

    pub fn are_idle(&self) -> bool {
        self.0.running.load(SeqCst) == 0
    }

    pub fn retry_failed(&self) {
        self.0.retries.fetch_add(1, SeqCst);
    }

    pub fn start<V: Send + 'static>(&self, work: impl FnOnce(&Progress) -> Result<V> + Send + 'static) -> Job<V> {
        let ((sender, mut promise), busy) =
            (Promise::new(), Busy { progress: Progress::default(), since: Instant::now(), answered: None });
        let (jobs, progress) = (self.clone(), busy.progress.clone());
        self.0.running.fetch_add(1, SeqCst);
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
            sender.send(Some(guarded(|| work(&progress))).into());
            jobs.0.running.fetch_sub(1, SeqCst);
            jobs.wake();
        });
        if let Err(cause) = thread {
            self.0.running.fetch_sub(1, SeqCst);
            promise = Promise::from_ready(Some(Err(Error::from(cause))).into());
        }
        Job { promise, busy }
    }
}

impl<V: Send + 'static> Job<V> {
    fn outcome(&self) -> Option<Result<V>> {
        self.promise.ready()?.lock().take()
    }
}

impl<V: Send + 'static> Drop for Job<V> {
    fn drop(&mut self) {
        self.busy.progress.cancel();
    }
}

/// Empties the slot once its job has ended.
pub fn finished<V: Send + 'static>(slot: &mut Option<Job<V>>) -> Option<Result<V>> {
    let outcome = slot.as_ref()?.outcome()?;
    *slot = None;
    Some(outcome)
}

/// What a view can show. While it is busy, the answer is to an earlier question.
pub struct Load<V> {
    pub answer: Option<Result<Arc<V>>>,
    pub busy: Option<Busy>,
}

impl<V> Load<V> {
    pub fn latest(&self) -> Option<&Arc<V>> {
        self.answer.as_ref()?.as_ref().ok()
    }

    pub fn current(&self) -> Option<&Arc<V>> {
        self.latest().filter(|_| self.busy.is_none())
    }
}

pub struct Task<K, V: Send + 'static> {
    /// With whether the question has changed since it started.
    running: Option<(K, Job<V>, bool)>,
    done: Option<(K, Result<Arc<V>>)>,
    waiting_since: Option<Instant>,
    answered: Option<Instant>,
    retries: u64,
}

impl<K, V: Send + 'static> Default for Task<K, V> {
    fn default() -> Self {
        Self { running: None, done: None, waiting_since: None, answered: None, retries: 0 }
    }
}

impl<K: PartialEq + Clone + Send + 'static, V: Send + 'static> Task<K, V> {
    /// The answer for `key`. Work on another key is cancelled first.
    pub fn get(
        &mut self,
        jobs: &Jobs,
        key: K,
        work: impl FnOnce(K, &Progress) -> Result<V> + Send + 'static,
    ) -> Load<V> {
        if let Some((_, job, is_outdated)) = self.running.as_mut().filter(|(running, ..)| *running != key) {
            job.busy.progress.cancel();
            *is_outdated = true;
        }
        self.get_in_turn(jobs, key, work)
    }

    /// Lets work on another key finish first, for keys that a busy writer changes faster than the work takes.
    pub fn get_in_turn(
        &mut self,
        jobs: &Jobs,
        key: K,
        work: impl FnOnce(K, &Progress) -> Result<V> + Send + 'static,
    ) -> Load<V> {
        if let Some(outcome) = self.running.as_ref().and_then(|(_, job, _)| job.outcome())
            && let Some((asked, _, is_outdated)) = self.running.take()
            && (outcome.is_ok() || !is_outdated)
        {
            let reworded = |error: Error| match error.kind {
                ErrorKind::Cancelled => Error::of(error.kind, "You cancelled this."),
                _ => error,
            };
            self.done = Some((asked, outcome.map(Arc::new).map_err(reworded)));
            self.answered = Some(Instant::now());
        }
        let retries = jobs.0.retries.load(SeqCst);
        if std::mem::replace(&mut self.retries, retries) != retries {
            self.done.take_if(|(_, outcome)| outcome.is_err());
        }
        let answer = self.done.as_ref().map(|(_, outcome)| outcome.clone());
        if self.done.as_ref().is_some_and(|(answered, _)| *answered == key) {
            (self.waiting_since, self.answered) = (None, None);
            return Load { answer, busy: None };
        }
        let start = || (key.clone(), jobs.start(move |progress| work(key, progress)), false);
        let progress = self.running.get_or_insert_with(start).1.busy.progress.clone();
        let since = *self.waiting_since.get_or_insert_with(Instant::now);
        Load { answer, busy: Some(Busy { progress, since, answered: self.answered }) }
    }
}

/// A shared value as part of a key: equal only to itself.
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

    #[test]
    fn a_new_question_cancels_the_old_one() {
        let (jobs, mut task) = (Jobs::new(|| {}), Task::default());
        task.get(&jobs, 1, |_, progress| {
            std::iter::repeat_with(|| progress.check()).find_map(Result::err).map_or(Ok(0), Err)
        });
        assert_eq!(*settled(|| task.get(&jobs, 2, |key, _| Ok(key * 10))).unwrap(), 20);
    }

    #[test]
    fn a_panic_becomes_an_error_that_can_be_retried() {
        let (jobs, mut task) = (Jobs::new(|| {}), Task::<(), u8>::default());
        assert_eq!(settled(|| task.get(&jobs, (), |(), _| panic!("broken"))).unwrap_err().message, "broken");
        jobs.retry_failed();
        assert_eq!(*settled(|| task.get(&jobs, (), |(), _| Ok(7))).unwrap(), 7);
    }
}
