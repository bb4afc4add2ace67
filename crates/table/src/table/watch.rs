//! Follows a table while others write to it.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use deltaglass_core::runtime::network;
use deltaglass_core::{Progress, Result};
use notify::{Config, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::Notify;

use super::Update;
use crate::log::names::LOG;
use crate::store::Stat;
use crate::{Address, Table};

/// Network drives send no events.
const POLL_INTERVAL: Duration = Duration::from_millis(700);
/// Listing a long log is slow, so a busy table is listed only this often.
const LISTING_PAUSE: Duration = Duration::from_secs(2);
/// Each poll of a bucket costs money, so a quiet table is polled less and less often.
const MAX_POLL_INTERVAL: Duration = Duration::from_secs(15);
/// Asking for the next version does not show that a table in a bucket was replaced, so it is checked this often.
const CHECK_PAUSE: Duration = Duration::from_secs(60);

pub struct Watch {
    table: Arc<Table>,
    watcher: Option<RecommendedWatcher>,
    last_check: Instant,
    /// The size and time of the log folder when it was last listed.
    listed_folder: Option<Stat>,
    is_failing: bool,
    pause: Duration,
    requests: Arc<WatchRequests>,
}

/// Lets another thread end a watch's pause.
#[derive(Default)]
pub struct WatchRequests {
    wake: Notify,
    reload: AtomicBool,
}

impl WatchRequests {
    pub fn poll(&self) {
        self.wake.notify_one();
    }

    /// Asks the watch to read the whole log again.
    pub fn reload(&self) {
        self.reload.store(true, Relaxed);
        self.poll();
    }
}

impl Watch {
    pub fn new(table: Arc<Table>, requests: Arc<WatchRequests>) -> Self {
        let mut watch = Self {
            pause: if table.is_partial { Duration::ZERO } else { POLL_INTERVAL },
            table,
            watcher: None,
            last_check: Instant::now(),
            listed_folder: None,
            is_failing: false,
            requests,
        };
        watch.subscribe();
        watch
    }

    /// Polling covers for a watcher that cannot be set up.
    fn subscribe(&mut self) {
        let Address::Local(log) = self.table.store.locate(LOG) else { return };
        let requests = self.requests.clone();
        let wake = move |_| requests.poll();
        self.watcher = None;
        let config = Config::default().with_event_kinds(EventKindMask::CORE);
        let Ok(mut watcher) = RecommendedWatcher::new(wake, config) else { return };
        if watcher.watch(&log, RecursiveMode::NonRecursive).is_ok() {
            self.watcher = Some(watcher);
        }
    }

    /// Waits for a change. A table that cannot be read is reported once, and [`Update::Same`] says that it is back.
    pub fn next(&mut self, progress: &Progress) -> Result<Update> {
        loop {
            self.wait(progress)?;
            let update = self.poll(progress);
            let is_quiet = self.is_remote() && matches!(update, Ok(Update::Same) | Err(_));
            self.pause =
                if is_quiet { self.pause.mul_f32(1.5).clamp(POLL_INTERVAL, MAX_POLL_INTERVAL) } else { POLL_INTERVAL };
            let was_failing = std::mem::replace(&mut self.is_failing, update.is_err());
            match &update {
                Ok(Update::Same) if !was_failing => continue,
                Err(_) if was_failing => continue,
                Ok(Update::Extended(table)) => self.table = table.clone(),
                Ok(Update::Reloaded(table, _)) => {
                    self.table = table.clone();
                    self.subscribe();
                }
                Ok(Update::Same) | Err(_) => {}
            }
            return update;
        }
    }

    fn wait(&self, progress: &Progress) -> Result<()> {
        let pause = async { Ok(tokio::time::timeout(self.pause, self.requests.wake.notified()).await) };
        network::wait(pause, progress).map(drop)
    }

    fn poll(&mut self, progress: &Progress) -> Result<Update> {
        if self.requests.reload.swap(false, Relaxed) {
            return self.table.reload(progress);
        }
        if self.table.is_partial {
            return Ok(Update::Reloaded(self.table.whole(progress)?, None));
        }
        if self.is_remote() {
            return self.poll_remote(progress);
        }
        let folder = self.table.store.stat(LOG, progress)?;
        if folder == self.listed_folder || self.last_check.elapsed() < LISTING_PAUSE {
            return self.table.extend(progress);
        }
        let update = self.table.refresh(progress)?;
        self.last_check = Instant::now();
        self.listed_folder = folder;
        Ok(update)
    }

    /// Whether each poll is a network request.
    fn is_remote(&self) -> bool {
        self.table.store.is_remote() || self.table.store.follows_catalog()
    }

    fn poll_remote(&mut self, progress: &Progress) -> Result<Update> {
        self.table.store.ask_catalog(progress)?;
        let is_due = self.last_check.elapsed() >= CHECK_PAUSE;
        if !is_due && !self.table.store.has_commit(self.table.latest_version() + 1, progress)? {
            return Ok(Update::Same);
        }
        self.last_check = Instant::now();
        self.table.extend(progress)
    }
}
