//! Work off the UI thread. A task answers one question at a time, so scrubbing never builds a queue.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Weak};
use std::time::Instant;

use parking_lot::Mutex;
use poll_promise::Promise;

use crate::delta::{Error, ErrorKind, Progress, Result, STACK_BYTES, guarded};

/// Starts jobs, and wakes the window when one ends.
#[derive(Clone)]
pub struct Jobs(Arc<Shared>);

struct Shared {
    wake: Box<dyn Fn() + Send + Sync>,
    started: AtomicU64,
    running: AtomicU64,
    /// Counts the user's requests to try failed work again.
    retries: AtomicU64,
    demands: Mutex<Vec<Weak<Demand>>>,
}

/// Whether a task's running job is still of use to anyone.
struct Demand {
    progress: Progress,
    /// During this frame.
    was_asked: AtomicBool,
    is_withdrawn: AtomicBool,
}

impl Demand {
    fn withdraw(&self) {
        self.is_withdrawn.store(true, SeqCst);
        self.progress.cancel();
    }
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
    promise: Promise<Mutex<Option<Result<V>>>>,
    pub busy: Busy,
}

impl Jobs {
    pub fn new(wake: impl Fn() + Send + Sync + 'static) -> Self {
        Self(Arc::new(Shared {
            wake: Box::new(wake),
            started: 0.into(),
            running: 0.into(),
            retries: 0.into(),
            demands: Mutex::default(),
        }))
    }

    pub fn wake(&self) {
        (self.0.wake)();
    }

    pub fn are_idle(&self) -> bool {
        self.0.running.load(SeqCst) == 0
    }

    /// How many jobs there have been. One that begins and ends between two looks at `are_idle` shows only here.
    pub fn started(&self) -> u64 {
        self.0.started.load(SeqCst)
    }

    pub fn retry_failed(&self) {
        self.0.retries.fetch_add(1, SeqCst);
    }

    /// Cancels the tasks that no view has asked about since the last call, such as those of a tab that was left.
    pub fn end_frame(&self) {
        let mut demands = self.0.demands.lock();
        demands.retain(|demand| demand.strong_count() > 0);
        for demand in demands.iter().filter_map(Weak::upgrade) {
            if !demand.was_asked.swap(false, SeqCst) {
                demand.withdraw();
            }
        }
    }

    pub fn start<V: Send + 'static>(&self, work: impl FnOnce(&Progress) -> Result<V> + Send + 'static) -> Job<V> {
        let ((sender, mut promise), busy) =
            (Promise::new(), Busy { progress: Progress::default(), since: Instant::now(), answered: None });
        let (jobs, progress) = (self.clone(), busy.progress.clone());
        self.0.started.fetch_add(1, SeqCst);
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

struct Running<K, V: Send + 'static> {
    key: K,
    job: Job<V>,
    demand: Arc<Demand>,
}

impl<K, V: Send + 'static> Running<K, V> {
    fn new(jobs: &Jobs, key: K, job: Job<V>) -> Self {
        let progress = job.busy.progress.clone();
        let demand = Arc::new(Demand { progress, was_asked: true.into(), is_withdrawn: false.into() });
        jobs.0.demands.lock().push(Arc::downgrade(&demand));
        Self { key, job, demand }
    }
}

pub struct Task<K, V: Send + 'static> {
    running: Option<Running<K, V>>,
    done: Option<(K, Result<Arc<V>>)>,
    waiting_since: Option<Instant>,
    answered: Option<Instant>,
    retries: u64,
    /// How many jobs have ended without having been withdrawn.
    answers: u64,
}

impl<K, V: Send + 'static> Default for Task<K, V> {
    fn default() -> Self {
        Self { running: None, done: None, waiting_since: None, answered: None, retries: 0, answers: 0 }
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
        if let Some(running) = self.running.as_ref().filter(|running| running.key != key) {
            running.demand.withdraw();
        }
        self.get_in_turn(jobs, key, work)
    }

    pub fn answers(&self) -> u64 {
        self.answers
    }

    fn take_outcome(&mut self) {
        let Some(outcome) = self.running.as_ref().and_then(|running| running.job.outcome()) else { return };
        let Some(Running { key, demand, .. }) = self.running.take() else { return };
        let is_withdrawn = demand.is_withdrawn.load(SeqCst);
        if is_withdrawn && outcome.is_err() {
            return;
        }
        let reworded = |error: Error| match error.kind {
            ErrorKind::Cancelled => Error::new(error.kind, "You cancelled this."),
            _ => error,
        };
        self.done = Some((key, outcome.map(Arc::new).map_err(reworded)));
        self.answered = Some(Instant::now());
        self.answers += u64::from(!is_withdrawn);
    }

    /// Lets work on another key finish first, for keys that a busy writer changes faster than the work takes.
    pub fn get_in_turn(
        &mut self,
        jobs: &Jobs,
        key: K,
        work: impl FnOnce(K, &Progress) -> Result<V> + Send + 'static,
    ) -> Load<V> {
        self.take_outcome();
        let retries = jobs.0.retries.load(SeqCst);
        if std::mem::replace(&mut self.retries, retries) != retries {
            self.done.take_if(|(_, outcome)| outcome.is_err());
        }
        let answer = self.done.as_ref().map(|(_, outcome)| outcome.clone());
        if self.done.as_ref().is_some_and(|(answered, _)| *answered == key) {
            (self.waiting_since, self.answered) = (None, None);
            return Load { answer, busy: None };
        }
        let start = || Running::new(jobs, key.clone(), jobs.start(move |progress| work(key, progress)));
        let demand = &self.running.get_or_insert_with(start).demand;
        demand.was_asked.store(true, SeqCst);
        let progress = demand.progress.clone();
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
    fn work_that_no_view_asks_about_is_cancelled_and_starts_again_when_one_does() {
        let (jobs, mut task) = (Jobs::new(|| {}), Task::default());
        let endless = |_, progress: &Progress| {
            std::iter::repeat_with(|| progress.check()).find_map(Result::err).map_or(Ok(0), Err)
        };
        let progress = task.get(&jobs, 1, endless).busy.unwrap().progress;
        jobs.end_frame();
        assert!(progress.check().is_ok());
        jobs.end_frame();
        assert!(progress.check().is_err());
        assert_eq!(*settled(|| task.get(&jobs, 1, |_, _| Ok(7))).unwrap(), 7);
    }

    #[test]
    fn a_panic_becomes_an_error_that_can_be_retried() {
        let (jobs, mut task) = (Jobs::new(|| {}), Task::<(), u8>::default());
        let error = settled(|| task.get(&jobs, (), |(), _| panic!("broken"))).unwrap_err();
        assert_eq!(error.kind, ErrorKind::Internal);
        assert!(error.message.starts_with("internal error at src/app/task.rs:") && error.message.ends_with("broken."));
        jobs.retry_failed();
        assert_eq!(*settled(|| task.get(&jobs, (), |(), _| Ok(7))).unwrap(), 7);
    }
}
