//! Follows a table while others write to it.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::time::{Duration, Instant};

use deltaglass_core::{Progress, Result};
use notify::{Config, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};

use super::Update;
use crate::Table;
use crate::log::names::LOG;
use crate::store::{Address, Stat};

/// Network drives send no events.
const POLL: Duration = Duration::from_millis(700);
/// How soon a cancel or a request to reload is noticed.
const GLANCE: Duration = Duration::from_millis(100);
/// Listing a long log is slow, so a busy table is listed only this often.
const LISTING_PAUSE: Duration = Duration::from_secs(2);
/// Each look at a bucket costs money, so a quiet table is asked less and less often.
const LONGEST_PAUSE: Duration = Duration::from_secs(15);
/// Asking for the next version does not show that a table in a bucket was replaced, so it is checked this often.
const CHECK_PAUSE: Duration = Duration::from_secs(60);

pub struct Watch {
    table: Arc<Table>,
    event_sender: SyncSender<()>,
    events: Receiver<()>,
    watcher: Option<RecommendedWatcher>,
    last_check: Instant,
    /// The log folder as it was when it was last listed.
    listed_folder: Option<Stat>,
    is_failing: bool,
    pause: Duration,
    pub wishes: Arc<Wishes>,
}

/// Whoever sets one ends the pause.
#[derive(Default)]
pub struct Wishes {
    /// Has the whole log read again.
    pub reload: AtomicBool,
    pub look: AtomicBool,
}

impl Watch {
    pub fn new(table: Arc<Table>) -> Self {
        let (event_sender, events) = sync_channel(1);
        let mut watch = Self {
            pause: if table.is_partial { Duration::ZERO } else { POLL },
            table,
            event_sender,
            events,
            watcher: None,
            last_check: Instant::now(),
            listed_folder: None,
            is_failing: false,
            wishes: Arc::default(),
        };
        watch.subscribe();
        watch
    }

    /// Polling covers for a watcher that cannot be set up.
    fn subscribe(&mut self) {
        let Address::Local(log) = self.table.store.locate(LOG) else { return };
        let sender = self.event_sender.clone();
        let wake = move |_| sender.try_send(()).unwrap_or_default();
        self.watcher = None;
        let config = Config::default().with_event_kinds(EventKindMask::CORE);
        let Ok(mut watcher) = RecommendedWatcher::new(wake, config) else { return };
        if watcher.watch(&log, RecursiveMode::NonRecursive).is_ok() {
            self.watcher = Some(watcher);
        }
    }

    /// Waits for news. A table that cannot be read is reported once, and [`Update::Same`] says that it is back.
    pub fn next(&mut self, progress: &Progress) -> Result<Update> {
        loop {
            self.wait(progress)?;
            let update = self.look(progress);
            let is_quiet = self.is_far() && matches!(update, Ok(Update::Same) | Err(_));
            self.pause = if is_quiet { self.pause.mul_f32(1.5).clamp(POLL, LONGEST_PAUSE) } else { POLL };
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
        let is_nudged = || self.wishes.reload.load(Relaxed) || self.wishes.look.swap(false, Relaxed);
        while started.elapsed() < self.pause && !is_nudged() && self.events.recv_timeout(GLANCE).is_err() {
            progress.check()?;
        }
        progress.check()
    }

    fn look(&mut self, progress: &Progress) -> Result<Update> {
        if self.wishes.reload.swap(false, Relaxed) {
            return self.table.reload(progress);
        }
        if self.table.is_partial {
            return Ok(Update::Reloaded(self.table.whole(progress)?, None));
        }
        if self.is_far() {
            return self.look_afar(progress);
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

    /// Whether each look is a request.
    fn is_far(&self) -> bool {
        self.table.store.is_remote() || self.table.store.follows_catalog()
    }

    fn look_afar(&mut self, progress: &Progress) -> Result<Update> {
        self.table.store.ask_catalog(progress)?;
        let is_due = self.last_check.elapsed() >= CHECK_PAUSE;
        if !is_due && !self.table.has_commit(self.table.latest_version() + 1, progress)? {
            return Ok(Update::Same);
        }
        self.last_check = Instant::now();
        self.table.extend(progress)
    }
}
