//! Follows a table while others write to it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::time::{Duration, Instant};

use notify::{Config, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};

use super::Update;
use crate::delta::log::names::LOG;
use crate::delta::store::Stat;
use crate::delta::{Progress, Result, Table};

/// Network drives send no events.
const POLL: Duration = Duration::from_millis(700);
/// How soon a cancel or a request to reload is noticed.
const GLANCE: Duration = Duration::from_millis(100);
/// Listing a long log is slow, so a busy table is listed only this often.
const LISTING_PAUSE: Duration = Duration::from_secs(2);

pub struct Watch {
    table: Arc<Table>,
    event_sender: SyncSender<()>,
    events: Receiver<()>,
    watcher: Option<RecommendedWatcher>,
    last_listing: Instant,
    /// The log folder as it was then.
    listed_folder: Option<Stat>,
    is_failing: bool,
    /// Whoever sets it has the whole log read again.
    pub wants_reload: Arc<AtomicBool>,
}

impl Watch {
    pub fn new(table: Arc<Table>) -> Self {
        let (event_sender, events) = sync_channel(1);
        let mut watch = Self {
            table,
            event_sender,
            events,
            watcher: None,
            last_listing: Instant::now(),
            listed_folder: None,
            is_failing: false,
            wants_reload: Arc::default(),
        };
        watch.subscribe();
        watch
    }

    /// Polling covers for a watcher that cannot be set up.
    fn subscribe(&mut self) {
        let sender = self.event_sender.clone();
        let wake = move |_| sender.try_send(()).unwrap_or_default();
        self.watcher = None;
        let config = Config::default().with_event_kinds(EventKindMask::CORE);
        let Ok(mut watcher) = RecommendedWatcher::new(wake, config) else { return };
        if watcher.watch(&self.table.store.locate(LOG), RecursiveMode::NonRecursive).is_ok() {
            self.watcher = Some(watcher);
        }
    }

    /// Waits for news. A table that cannot be read is reported once, and [`Update::Same`] says that it is back.
    pub fn next(&mut self, progress: &Progress) -> Result<Update> {
        loop {
            self.wait(progress)?;
            let update = self.look(progress);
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
        let started = Instant::now();
        while started.elapsed() < POLL && !self.wants_reload.load(Relaxed) && self.events.recv_timeout(GLANCE).is_err()
        {
            progress.check()?;
        }
        progress.check()
    }

    fn look(&mut self, progress: &Progress) -> Result<Update> {
        if self.wants_reload.swap(false, Relaxed) {
            return self.table.reload(progress);
        }
        let folder = self.table.store.stat(LOG)?;
        if folder == self.listed_folder || self.last_listing.elapsed() < LISTING_PAUSE {
            return self.table.extend(progress);
        }
        let update = self.table.refresh(progress)?;
        self.last_listing = Instant::now();
        self.listed_folder = folder;
        Ok(update)
    }
}
