//! The search for what looks wrong in the open table. It runs whichever view is shown.

use std::collections::BTreeSet;
use std::sync::Arc;

use deltaglass_anomalies::rules::Rules;
use deltaglass_anomalies::{Anomaly, Depth, Report, Scanner};
use deltaglass_core::model::time;
use deltaglass_core::runtime::in_background;
use deltaglass_core::{Error, Progress, Version};
use deltaglass_table::Table;
use deltaglass_table::settings::{Dismissal, Expectations};
use parking_lot::Mutex;

use crate::anomalies::RESCAN_AFTER;
use crate::jobs::{Busy, Same, Task};
use crate::session::Cursor;

#[derive(Clone, PartialEq)]
struct Key {
    table: Same<Table>,
    rules: Rules,
    depth: Depth,
    period: i64,
}

#[derive(Default)]
pub struct AnomalySearch {
    pub report: Option<Arc<Report>>,
    /// The report's anomalies that nobody has dismissed or undone, newest first.
    pub open: Vec<Anomaly>,
    pub failure: Option<Error>,
    pub busy: Option<Busy>,
    pub reads_all_rows: bool,
    /// The dismissals that `open` allows for.
    dismissed: BTreeSet<Dismissal>,
    task: Task<Key, Report>,
    scanner: Arc<Mutex<Scanner>>,
    /// What the log alone shows, which is ready long before the first full report.
    early: Arc<Mutex<Option<Arc<Report>>>>,
}

impl AnomalySearch {
    /// Forgets what was found, and keeps the user's consent to read every row.
    pub fn start_again(&mut self) {
        *self = Self { reads_all_rows: self.reads_all_rows, ..Self::default() };
    }

    /// Call this on every frame, to keep the report up to date.
    pub fn follow(&mut self, cursor: &Cursor, expectations: &Expectations) {
        let table = &cursor.table;
        let key = Key {
            table: Same(table.clone()),
            rules: Rules::saved(expectations.rules_of(&table.id())),
            depth: if self.reads_all_rows { Depth::All } else { Depth::usual(table) },
            period: time::now() / RESCAN_AFTER,
        };
        let (scanner, early, jobs) = (self.scanner.clone(), self.early.clone(), cursor.jobs.clone());
        let is_first = self.report.is_none();
        let scan = move |Key { table: Same(table), rules, depth, .. }, progress: &Progress| {
            // The lock is taken outside the pool, whose threads would otherwise wait for each other.
            let scanner = &mut *scanner.lock();
            if is_first && depth != Depth::Log {
                let report = in_background(|| scanner.scan(&table, Depth::Log, &rules, progress))?;
                *early.lock() = Some(report.into());
                jobs.wake();
            }
            in_background(|| scanner.scan(&table, depth, &rules, progress))
        };
        let load = self.task.get_queued(&cursor.jobs, key, scan);
        let report = load.latest().cloned().or_else(|| self.report.clone()).or_else(|| self.early.lock().take());
        self.failure = load.answer.and_then(Result::err);
        self.busy = load.busy;
        if report.clone().map(Same) != self.report.clone().map(Same) || self.dismissed != expectations.dismissed {
            self.open = report.iter().flat_map(|report| report.open(expectations)).cloned().collect();
            self.dismissed = expectations.dismissed.clone();
            self.report = report;
        }
    }

    /// The open anomalies that a version is to blame for, or that start with it.
    pub fn at(&self, version: Version) -> impl Iterator<Item = &Anomaly> {
        self.open.iter().filter(move |anomaly| anomaly.blames(version) || anomaly.version() == version)
    }
}
