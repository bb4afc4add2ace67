//! How far a long job has come, and the flag that stops it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;

use crate::delta::{Result, error};

#[derive(Debug, Clone, Default)]
pub struct Progress {
    cancelled: Arc<AtomicBool>,
    stage: Arc<Stage>,
}

#[derive(Debug, Default)]
struct Stage {
    name: Mutex<&'static str>,
    done: AtomicU64,
    total: AtomicU64,
}

impl Progress {
    /// Starts a stage of `total` units; 0 if the size is unknown.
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
        if self.cancelled.load(Relaxed) { Err(error!(Cancelled, "cancelled.")) } else { Ok(()) }
    }

    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    /// For an inner job, which is cancelled with this one but whose stages are not shown.
    pub fn silent(&self) -> Self {
        Self { cancelled: self.cancelled.clone(), stage: Arc::default() }
    }

    pub fn stage(&self) -> &'static str {
        *self.stage.name.lock()
    }

    pub fn fraction(&self) -> Option<f32> {
        let total = self.stage.total.load(Relaxed);
        (total > 0).then(|| (self.stage.done.load(Relaxed) as f32 / total as f32).min(1.0))
    }
}
