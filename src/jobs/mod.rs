//! Runs work off the UI thread, and cancels it when nobody needs the result.

pub mod task;
pub mod version_task;

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Weak};
use std::time::Instant;

use deltaglass_core::{Progress, Result, catch_panic, runtime};
use deltaglass_table::Config;
use parking_lot::Mutex;
use poll_promise::Promise;

pub use task::{Load, Same, Task};
pub use version_task::VersionTask;

/// A job asks before it downloads more than this.
const DOWNLOAD_LIMIT: u64 = 1_000_000_000;

/// Starts jobs, and wakes the window when one ends.
#[derive(Clone)]
pub struct Jobs(Arc<Shared>);

struct Shared {
    config: Config,
    wake: Box<dyn Fn() + Send + Sync>,
    started: AtomicU64,
    running: Mutex<Vec<Progress>>,
    download_limit: AtomicU64,
    /// Counts the user's requests to try failed work again.
    retries: AtomicU64,
    demands: Mutex<Vec<Weak<Demand>>>,
}

/// Whether a task's running job is still of use to anyone.
struct Demand {
    progress: Progress,
    /// Whether a view has asked for the result during this frame.
    was_asked: AtomicBool,
    is_withdrawn: AtomicBool,
}

impl Demand {
    /// Keeps the job going for this frame.
    fn renew(&self) {
        self.was_asked.store(true, SeqCst);
    }

    fn is_withdrawn(&self) -> bool {
        self.is_withdrawn.load(SeqCst)
    }

    fn withdraw(&self) {
        self.is_withdrawn.store(true, SeqCst);
        self.progress.cancel();
    }
}

#[derive(Debug, Clone)]
pub struct Busy {
    pub progress: Progress,
    pub since: Instant,
    /// When the task last answered for any key, if it has done so during this wait.
    pub answered: Option<Instant>,
}

/// Work in the background, which is cancelled when this is dropped.
pub struct Job<V: Send + 'static> {
    promise: Promise<Mutex<Option<Result<V>>>>,
    pub busy: Busy,
}

impl Jobs {
    pub fn new(config: Config, wake: impl Fn() + Send + Sync + 'static) -> Self {
        Self(Arc::new(Shared {
            config,
            wake: Box::new(wake),
            started: 0.into(),
            running: Mutex::default(),
            download_limit: DOWNLOAD_LIMIT.into(),
            retries: 0.into(),
            demands: Mutex::default(),
        }))
    }

    pub fn config(&self) -> &Config {
        &self.0.config
    }

    pub fn wake(&self) {
        (self.0.wake)();
    }

    pub fn are_idle(&self) -> bool {
        self.0.running.lock().is_empty()
    }

    pub fn set_download_limit(&self, bytes: u64) {
        self.0.download_limit.store(bytes, SeqCst);
    }

    /// A job that waits for consent to download more, and the bytes that it has downloaded.
    pub fn download_prompt(&self) -> Option<(Progress, u64)> {
        let running = self.0.running.lock();
        let mut wanted = running.iter().filter(|job| job.check().is_ok());
        wanted.find_map(|job| Some((job.clone(), job.download_budget().awaiting_consent()?)))
    }

    /// Counts the jobs ever started. A job that begins and ends between two calls of `are_idle` shows only here.
    pub fn started(&self) -> u64 {
        self.0.started.load(SeqCst)
    }

    pub fn retry_failed(&self) {
        self.0.retries.fetch_add(1, SeqCst);
    }

    pub fn retries(&self) -> u64 {
        self.0.retries.load(SeqCst)
    }

    /// From now on, the job is cancelled at the end of a frame in which its demand was not renewed.
    fn demand_for<V: Send>(&self, job: &Job<V>) -> Arc<Demand> {
        let progress = job.busy.progress.clone();
        let demand = Arc::new(Demand { progress, was_asked: true.into(), is_withdrawn: false.into() });
        self.0.demands.lock().push(Arc::downgrade(&demand));
        demand
    }

    /// Cancels the tasks that nothing has asked about since the last call, such as those of a view that was left.
    pub fn end_frame(&self) {
        let mut demands = self.0.demands.lock();
        demands.retain(|demand| demand.strong_count() > 0);
        for demand in demands.iter().filter_map(Weak::upgrade) {
            if !demand.was_asked.swap(false, SeqCst) {
                demand.withdraw();
            }
        }
    }

    /// Runs the work on tokio's blocking pool.
    pub fn start<V: Send + 'static>(&self, work: impl FnOnce(&Progress) -> Result<V> + Send + 'static) -> Job<V> {
        let (sender, promise) = Promise::new();
        let busy = Busy { progress: Progress::default(), since: Instant::now(), answered: None };
        let jobs = self.clone();
        let progress = busy.progress.clone();
        self.0.started.fetch_add(1, SeqCst);
        progress.download_budget().set_limit(Some(self.0.download_limit.load(SeqCst)));
        self.0.running.lock().push(progress.clone());
        // With `Promise::spawn_blocking`, the window could wake before the answer is there, and go back to sleep.
        runtime::tokio().spawn_blocking(move || {
            let outcome = catch_panic(|| work(&progress));
            sender.send(Mutex::new(Some(outcome)));
            jobs.0.running.lock().retain(|job| !job.is_of_same_job(&progress));
            jobs.wake();
            crate::allocator::release_memory();
        });
        Job { promise, busy }
    }
}

impl<V: Send + 'static> Job<V> {
    pub fn outcome(&self) -> Option<Result<V>> {
        self.promise.ready()?.lock().take()
    }
}

impl<V: Send + 'static> Drop for Job<V> {
    fn drop(&mut self) {
        self.busy.progress.cancel();
    }
}

/// Returns the result of a job that has ended, and empties its slot.
pub fn finished<V: Send + 'static>(slot: &mut Option<Job<V>>) -> Option<Result<V>> {
    let outcome = slot.as_ref()?.outcome()?;
    *slot = None;
    Some(outcome)
}
