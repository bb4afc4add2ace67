//! How far a long job has come, and the token that cancels it.

use std::pin::pin;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use futures::future::{Either, select};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::DownloadBudget;
use crate::{Result, error};

#[derive(Debug, Clone, Default)]
pub struct Progress {
    job: Arc<Job>,
    stage: Arc<Stage>,
    /// How long the work may continue after the job is cancelled.
    grace: Duration,
}

#[derive(Debug, Default)]
struct Job {
    token: CancellationToken,
    /// When the token was cancelled. Inner loops read this, since the token takes a lock.
    cancelled: OnceLock<Instant>,
    download_budget: DownloadBudget,
}

#[derive(Debug, Default)]
struct Stage {
    name: Mutex<&'static str>,
    done: AtomicU64,
    total: AtomicU64,
}

impl Progress {
    /// Starts a stage of `total` units. A total of 0 means that the size is unknown.
    pub fn begin(&self, name: &'static str, total: u64) {
        tracing::debug!("{name}: {total}");
        *self.stage.name.lock() = name;
        self.stage.done.store(0, Relaxed);
        self.stage.total.store(total, Relaxed);
    }

    /// Counts finished work, and fails once the job is cancelled.
    pub fn advance(&self, units: u64) -> Result<()> {
        self.stage.done.fetch_add(units, Relaxed);
        self.check()
    }

    pub fn check(&self) -> Result<()> {
        match self.job.cancelled.get() {
            Some(cancelled) if cancelled.elapsed() >= self.grace => Err(error!(Cancelled, "cancelled.")),
            _ => Ok(()),
        }
    }

    pub fn cancel(&self) {
        self.job.cancelled.get_or_init(Instant::now);
        self.job.token.cancel();
    }

    pub async fn until_cancelled<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        self.check()?;
        let cancelled = async {
            self.job.token.cancelled().await;
            let passed = self.job.cancelled.get().map(Instant::elapsed).unwrap_or_default();
            if passed < self.grace {
                tokio::time::sleep(self.grace - passed).await;
            }
        };
        match select(pin!(work), pin!(cancelled)).await {
            Either::Left((outcome, _)) => outcome,
            Either::Right(_) => Err(error!(Cancelled, "cancelled.")),
        }
    }

    /// Returns a handle for an inner job, which is cancelled with this one but whose stages are not shown.
    pub fn silent(&self) -> Self {
        Self { stage: Arc::default(), ..self.clone() }
    }

    /// Returns a handle for an inner job that should finish, and so is cancelled only `grace` after this one.
    pub fn with_grace(&self, grace: Duration) -> Self {
        Self { grace, ..self.silent() }
    }

    pub fn is_of_same_job(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.job, &other.job)
    }

    pub fn download_budget(&self) -> &DownloadBudget {
        &self.job.download_budget
    }

    pub fn stage(&self) -> &'static str {
        *self.stage.name.lock()
    }

    pub fn fraction(&self) -> Option<f32> {
        let total = self.stage.total.load(Relaxed);
        (total > 0).then(|| (self.stage.done.load(Relaxed) as f32 / total as f32).min(1.0))
    }
}
