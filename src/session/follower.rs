//! Follows an open table's log in the background, until it is dropped.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{Receiver, channel};

use deltaglass_core::{Progress, Result, guarded, runtime};
use deltaglass_table::Table;
use deltaglass_table::table::Update;
use deltaglass_table::table::watch::{Watch, Wishes};

use crate::jobs::Jobs;

pub struct Follower {
    updates: Receiver<Result<Update>>,
    stop: Progress,
    wishes: Arc<Wishes>,
}

impl Follower {
    pub fn new(table: Arc<Table>, jobs: Jobs) -> Self {
        let (sender, updates) = channel();
        let follower = Self { updates, stop: Progress::default(), wishes: Arc::default() };
        let progress = follower.stop.clone();
        let wishes = follower.wishes.clone();
        // Not one of the `jobs`, which would then never be idle.
        runtime::tokio().spawn_blocking(move || {
            let mut watch = Watch::new(table);
            watch.wishes = wishes;
            loop {
                let update = guarded(|| watch.next(&progress));
                if sender.send(update).is_err() || progress.check().is_err() {
                    break;
                }
                jobs.wake();
            }
        });
        follower
    }

    pub fn next_update(&self) -> Option<Result<Update>> {
        self.updates.try_recv().ok()
    }

    /// Of reading the rest of a log that was opened in part.
    pub fn fraction(&self) -> Option<f32> {
        self.stop.fraction()
    }

    pub fn ask_for_look(&self) {
        self.wishes.look.store(true, Relaxed);
    }

    pub fn ask_for_reload(&self) {
        self.wishes.reload.store(true, Relaxed);
    }
}

impl Drop for Follower {
    fn drop(&mut self) {
        self.stop.cancel();
    }
}
