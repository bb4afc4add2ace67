//! Searches a lakehouse's tables for anomalies, and follows their logs in the background until it is dropped.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use deltaglass_anomalies::rules::Rules;
use deltaglass_anomalies::{Depth, Report, Scanner};
use deltaglass_core::model::time;
use deltaglass_core::runtime::{self, in_background, network};
use deltaglass_core::words::count;
use deltaglass_core::{ErrorKind, Progress, Result, catch_panic};
use deltaglass_table::discovery::lakehouse::ListedTable;
use deltaglass_table::settings::Expectations;
use deltaglass_table::table::Update;
use deltaglass_table::{LogRange, Store, Table};
use parking_lot::Mutex;

use crate::anomalies::RESCAN_AFTER;
use crate::jobs::{Job, Jobs};
use crate::widgets::clock::Clock;

const DISK_PAUSE: Duration = Duration::from_secs(2);
/// Each poll of a bucket costs money.
const BUCKET_PAUSE: Duration = Duration::from_secs(60);
/// In a bucket, only this many of a table's newest commits are read for the page.
const BUCKET_COMMITS: u64 = 500;

pub struct Watch {
    shared: Arc<Shared>,
    /// The round that the user's last action has started.
    round: Option<Job<()>>,
    stop: Progress,
    /// Dropping this ends the thread that polls.
    _alive: mpsc::Sender<()>,
}

#[derive(Clone, Default, PartialEq)]
pub struct Request {
    /// Only the rules matter here, since a dismissal changes no report.
    pub expectations: Expectations,
    pub reads_all_rows: bool,
}

struct Shared {
    tables: Vec<Watched>,
    request: Mutex<Option<Request>>,
    is_remote: bool,
    is_on_screen: AtomicBool,
    /// Counts the reports, and the user's requests to read every log again.
    reports: AtomicU64,
    rereads: AtomicU64,
    /// When the last whole round began, or 0 before the first has ended.
    checked: AtomicI64,
    jobs: Jobs,
}

struct Watched {
    listed: ListedTable,
    report: Mutex<Option<Result<Arc<Report>>>>,
    last_scan: Mutex<Option<Scan>>,
}

struct Scan {
    time: i64,
    rereads: u64,
    depth: Depth,
    rules: Rules,
    /// A table that could not be opened has no store.
    store: Option<Store>,
    /// Only a table that has changed stays in memory, since most never do, and there may be thousands.
    kept: Option<(Arc<Table>, Scanner)>,
}

impl Watch {
    pub fn new(tables: &[ListedTable], is_remote: bool, jobs: &Jobs) -> Self {
        let watched = |listed: &ListedTable| Watched {
            listed: listed.clone(),
            report: Mutex::default(),
            last_scan: Mutex::default(),
        };
        let shared = Arc::new(Shared {
            tables: tables.iter().map(watched).collect(),
            request: Mutex::default(),
            is_remote,
            is_on_screen: false.into(),
            reports: 0.into(),
            rereads: 0.into(),
            checked: 0.into(),
            jobs: jobs.clone(),
        });
        let (alive, ended) = mpsc::channel();
        let watch = Self { shared: shared.clone(), round: None, stop: Progress::default(), _alive: alive };
        let progress = watch.stop.clone();
        // This is not started through `jobs`, which would then never be idle.
        runtime::tokio().spawn_blocking(move || shared.poll_until(&ended, &progress));
        watch
    }

    /// Call this on every frame. A changed request starts a round at once.
    pub fn follow(&mut self, request: Request, is_on_screen: bool, jobs: &Jobs) {
        self.shared.is_on_screen.store(is_on_screen, SeqCst);
        // A bucket is not read for a page that the user has not looked at.
        if (is_on_screen || !self.shared.is_remote)
            && self.shared.request.lock().replace(request.clone()) != Some(request)
        {
            self.poll(jobs);
        }
    }

    pub fn poll(&mut self, jobs: &Jobs) {
        let shared = self.shared.clone();
        self.round = Some(jobs.start(move |progress| shared.round(progress)));
    }

    pub fn reread(&mut self) {
        self.shared.rereads.fetch_add(1, SeqCst);
        self.poll(&self.shared.jobs.clone());
    }

    /// This goes up with each new report.
    pub fn generation(&self) -> u64 {
        self.shared.reports.load(SeqCst)
    }

    pub fn has_finished_a_round(&self) -> bool {
        self.shared.checked.load(SeqCst) > 0
    }

    pub fn reports(&self) -> Vec<Option<Result<Arc<Report>>>> {
        self.shared.tables.iter().map(|table| table.report.lock().clone()).collect()
    }

    /// Says how fresh the page is.
    pub fn status(&self, clock: Clock) -> String {
        let tables = count(self.shared.tables.len(), "table");
        match self.shared.checked.load(SeqCst) {
            0 => format!("Reading {tables}…"),
            checked => format!("Watching {tables} · as of {}", clock.format(checked, "%b %-d, %R")),
        }
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.stop.cancel();
    }
}

impl Shared {
    fn poll_until(&self, ended: &mpsc::Receiver<()>, progress: &Progress) {
        let least_pause = if self.is_remote { BUCKET_PAUSE } else { DISK_PAUSE };
        let mut pause = least_pause;
        while ended.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
            let is_on_screen = self.is_on_screen.load(SeqCst);
            let before = self.checked.load(SeqCst);
            if before == 0 || self.is_remote && !is_on_screen {
                continue;
            }
            let started = Instant::now();
            if self.round(progress).is_err() {
                return;
            }
            // A busy lakehouse must not keep the machine busy too.
            pause = (started.elapsed() * 4).clamp(least_pause, BUCKET_PAUSE);
            if is_on_screen && before / 60_000 != self.checked.load(SeqCst) / 60_000 {
                self.jobs.wake();
            }
        }
    }

    /// Fails only if it is cancelled.
    fn round(&self, progress: &Progress) -> Result<()> {
        let Some(request) = self.request.lock().clone() else { return Ok(()) };
        let started = time::now();
        let usual = if self.is_remote { Depth::Log } else { Depth::Recent };
        let depth = if request.reads_all_rows { Depth::All } else { usual };
        // Every log is judged before any rows are read, so that a large table holds up no other's answer.
        let first = (self.checked.load(SeqCst) == 0).then_some(Depth::Log);
        for depth in first.filter(|first| *first != depth).into_iter().chain([depth]) {
            let refresh = |table: &Watched| self.refresh(table, depth, &request.expectations, progress);
            if self.is_remote {
                network::parallel_map(&self.tables, refresh)?.into_iter().collect::<Result<()>>()?;
            } else {
                self.tables.iter().try_for_each(refresh)?;
            }
        }
        self.checked.store(started, SeqCst);
        Ok(())
    }

    fn refresh(&self, watched: &Watched, depth: Depth, expectations: &Expectations, progress: &Progress) -> Result<()> {
        progress.check()?;
        let mut last_scan = watched.last_scan.lock();
        let report = watched.report.lock().clone().and_then(Result::ok);
        let rereads = self.rereads.load(SeqCst);
        let mut has_commit = false;
        if let Some(last) = &*last_scan {
            has_commit = report.as_ref().zip(last.store.as_ref()).is_some_and(|(report, store)| {
                // A failure is found again by the scan, which reports it.
                store
                    .ask_catalog(progress)
                    .and_then(|_| store.has_commit(report.latest_version + 1, progress))
                    .unwrap_or(true)
            });
            let has_same_rules =
                report.as_ref().is_none_or(|report| last.rules.saved == expectations.rules_of(&report.table_id));
            let is_fresh = last.rereads == rereads && time::now() - last.time < RESCAN_AFTER;
            if !has_commit && has_same_rules && is_fresh && last.depth == depth {
                return Ok(());
            }
        }
        let kept = last_scan.take().filter(|last| last.rereads == rereads).and_then(|last| last.kept);
        let keeps = has_commit || kept.is_some();
        let mut scan = Scan { time: time::now(), rereads, depth, rules: Rules::default(), store: None, kept };
        let outcome = catch_panic(|| self.scan(watched, &mut scan, expectations, progress));
        if let Err(error) = &outcome
            && error.kind == ErrorKind::Cancelled
        {
            return Err(error.clone());
        }
        scan.kept.take_if(|(table, _)| !keeps || table.is_partial);
        *last_scan = Some(scan);
        *watched.report.lock() = Some(outcome.map(Arc::new));
        self.reports.fetch_add(1, SeqCst);
        self.jobs.wake();
        Ok(())
    }

    fn scan(
        &self,
        watched: &Watched,
        scan: &mut Scan,
        expectations: &Expectations,
        progress: &Progress,
    ) -> Result<Report> {
        let (table, mut scanner) = match scan.kept.take() {
            Some((table, scanner)) => match table.extend(progress)? {
                Update::Same => (table, scanner),
                Update::Extended(table) | Update::Reloaded(table, _) => (table, scanner),
            },
            None => {
                let store = Store::of(&watched.listed.root, self.jobs.config(), progress)?;
                (Table::load_for(store, LogRange::Newest(BUCKET_COMMITS), progress)?, Scanner::default())
            }
        };
        scan.store = Some(table.store.clone());
        scan.rules = Rules::saved(expectations.rules_of(&table.id()));
        let report = in_background(|| scanner.scan(&table, scan.depth, &scan.rules, progress))?;
        scan.kept = Some((table, scanner));
        Ok(report)
    }
}
