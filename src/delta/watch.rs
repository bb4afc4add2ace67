//! Follows a table while others write to it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::time::{Duration, Instant};

use notify::{Config, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};

use super::log::names::LOG;
use super::store::Stat;
use super::table::Update;
use super::{Progress, Result, Table};

/// Network drives send no events.
const POLL: Duration = Duration::from_millis(700);
/// How soon a cancel or a request to reload is noticed.
const GLANCE: Duration = Duration::from_millis(100);
/// Listing a long log is slow, so a busy table is listed only this often.
const LISTING_PAUSE: Duration = Duration::from_secs(2);

pub struct Watch {
    table: Arc<Table>,
    events: (SyncSender<()>, Receiver<()>),
    watcher: Option<RecommendedWatcher>,
    /// When the log folder was last listed, and its time then.
    listed: (Instant, Option<Stat>),
    is_failing: bool,
    /// Whoever sets it has the whole log read again.
    pub wants_reload: Arc<AtomicBool>,
}

impl Watch {
    pub fn new(table: Arc<Table>) -> Self {
        let mut watch = Self {
            table,
            events: sync_channel(1),
            watcher: None,
            listed: (Instant::now(), None),
            is_failing: false,
            wants_reload: Arc::default(),
        };
        watch.subscribe();
        watch
    }

    /// Polling covers for a watcher that cannot be set up.
    fn subscribe(&mut self) {
        let sender = self.events.0.clone();
        let wake = move |_| sender.try_send(()).unwrap_or_default();
        self.watcher = RecommendedWatcher::new(wake, Config::default().with_event_kinds(EventKindMask::CORE)).ok();
        self.watcher
            .take_if(|watcher| watcher.watch(&self.table.store.locate(LOG), RecursiveMode::NonRecursive).is_err());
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
        while started.elapsed() < POLL
            && !self.wants_reload.load(Relaxed)
            && self.events.1.recv_timeout(GLANCE).is_err()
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
        if folder == self.listed.1 || self.listed.0.elapsed() < LISTING_PAUSE {
            return self.table.extend(progress);
        }
        let update = self.table.refresh(progress)?;
        self.listed = (Instant::now(), folder);
        Ok(update)
    }
}
