//! Follows an open table's log in the background, until it is dropped.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel};

use deltaglass_core::{Progress, Result, catch_panic, runtime};
use deltaglass_table::Table;
use deltaglass_table::table::Update;
use deltaglass_table::table::watch::{Watch, WatchRequests};

use crate::jobs::Jobs;

pub struct Follower {
    updates: Receiver<Result<Update>>,
    stop: Progress,
    pub requests: Arc<WatchRequests>,
}

impl Follower {
    pub fn new(table: Arc<Table>, jobs: Jobs) -> Self {
        let (sender, updates) = channel();
        let follower = Self { updates, stop: Progress::default(), requests: Arc::default() };
        let progress = follower.stop.clone();
        let requests = follower.requests.clone();
        // This is not started through `jobs`, which would then never be idle.
        runtime::tokio().spawn_blocking(move || {
            let mut watch = Watch::new(table, requests);
            loop {
                let update = catch_panic(|| watch.next(&progress));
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

    /// The progress of reading the rest of a log that was opened in part.
    pub fn fraction(&self) -> Option<f32> {
        self.stop.fraction()
    }
}

impl Drop for Follower {
    fn drop(&mut self) {
        self.stop.cancel();
    }
}
