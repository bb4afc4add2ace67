//! A folder's tables, which are summarized in the background and can be sorted, searched and chosen.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use deltaglass_core::runtime::network;
use deltaglass_core::{Progress, Result, catch_panic};
use deltaglass_query::analysis::doctor::Severity;
use deltaglass_query::rows::{Direction, Sort};
use deltaglass_table::Address;
use deltaglass_table::discovery::lakehouse::{Lakehouse, ListedTable};
use deltaglass_table::settings::Expectations;
use itertools::Itertools;

use super::findings::Findings;
use super::summary::{self, LakeTotals, TableSummary};
use super::watch::{Request, Watch};
use crate::jobs::{Job, Jobs, Task};

/// Every table's log is read before any is examined, so that a large table holds up no other's size.
#[derive(Default)]
struct Slot {
    from_log: OnceLock<Result<TableSummary>>,
    examined: OnceLock<Result<TableSummary>>,
}

impl Slot {
    fn stage(&self, is_examined: bool) -> &OnceLock<Result<TableSummary>> {
        if is_examined { &self.examined } else { &self.from_log }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum LakeColumn {
    #[default]
    Name,
    Live,
    OnDisk,
    Reclaimable,
    Files,
    Changed,
    Finding,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum LakeTab {
    #[default]
    Anomalies,
    Tables,
    Rules,
}

pub enum TreeLine {
    /// A folder's dotted path.
    Folder(String),
    Table(usize),
}

/// A folder of tables. Each table is identified by its position in `found`.
pub struct FolderTree {
    pub folder: Address,
    pub found: Arc<Lakehouse>,
    pub search: String,
    pub sort: Sort<LakeColumn>,
    pub chosen: BTreeSet<usize>,
    pub folded: BTreeSet<String>,
    /// The addresses of the tables that have been opened, and so may have changed.
    pub visited: BTreeSet<String>,
    /// Whether every table's files are listed. That costs money in a bucket, so there the user must ask for it.
    pub examines: bool,
    /// Each table has a slot, which the job fills when it gets there.
    summaries: Vec<Arc<Slot>>,
    filling: Option<Job<()>>,
    pub tab: LakeTab,
    pub shows_all_lanes: bool,
    /// How often the user has asked for older incidents.
    pub further_pages: usize,
    /// The position of the incident under the pointer.
    pub pointed: Option<usize>,
    pub watch: Watch,
    pub reads_all_rows: bool,
    findings: Arc<Findings>,
    findings_task: Task<(u64, Expectations), Findings>,
}

impl FolderTree {
    pub fn new(folder: Address, found: Lakehouse, jobs: &Jobs) -> Self {
        let mut tree = Self {
            examines: folder.as_path().is_some(),
            watch: Watch::new(&found.tables, folder.as_path().is_none(), jobs),
            folder,
            summaries: found.tables.iter().map(|_| Arc::default()).collect(),
            found: found.into(),
            search: String::new(),
            sort: Sort::default(),
            chosen: BTreeSet::new(),
            folded: BTreeSet::new(),
            visited: BTreeSet::new(),
            filling: None,
            tab: LakeTab::default(),
            shows_all_lanes: false,
            further_pages: 0,
            pointed: None,
            reads_all_rows: false,
            findings: Arc::default(),
            findings_task: Task::default(),
        };
        tree.summarize(|_| true, jobs);
        tree
    }

    pub fn position_of(&self, table: &Address) -> Option<usize> {
        self.found.tables.iter().position(|listed| listed.root == *table)
    }

    pub fn findings(&self) -> &Arc<Findings> {
        &self.findings
    }

    /// Call this on every frame, to keep the anomalies and the figures up to date.
    pub fn follow(&mut self, expectations: &Expectations, is_on_screen: bool, jobs: &Jobs) {
        let rules = Expectations { rules: expectations.rules.clone(), ..Expectations::default() };
        self.watch.follow(Request { expectations: rules, reads_all_rows: self.reads_all_rows }, is_on_screen, jobs);
        let key = (self.watch.generation(), expectations.clone());
        let (found, reports) = (self.found.clone(), self.watch.reports());
        let load = self
            .findings_task
            .get_queued(jobs, key, move |(_, expectations), _| Ok(Findings::of(&found.tables, reports, &expectations)));
        self.findings = load.latest().unwrap_or(&self.findings).clone();
        if is_on_screen && self.tab == LakeTab::Tables && self.unfinished() == 0 {
            self.summarize_changed(jobs);
        }
    }

    fn summarize_changed(&mut self, jobs: &Jobs) {
        let has_changed = |table: &usize| {
            let summary = self.summary(*table).and_then(|summary| summary.as_ref().ok());
            summary
                .zip(self.findings.tables[*table].report())
                .is_some_and(|(summary, report)| summary.version < report.latest_version)
        };
        let changed = (0..self.findings.tables.len())
            .filter(has_changed)
            .map(|table| self.found.tables[table].clone())
            .collect_vec();
        if !changed.is_empty() {
            self.summarize(|listed| changed.contains(listed), jobs);
        }
    }

    pub fn examine_all(&mut self, jobs: &Jobs) {
        self.examines = true;
        self.summarize(|_| false, jobs);
    }

    /// Summarizes the stale tables, and those that have no summary yet.
    pub fn summarize(&mut self, is_stale: impl Fn(&ListedTable) -> bool, jobs: &Jobs) {
        let mut waiting = Vec::new();
        for (listed, slot) in self.found.tables.iter().zip(&mut self.summaries) {
            if is_stale(listed) || slot.stage(self.examines).get().is_none() {
                // The slot is replaced, so that the job that is being cancelled cannot fill it.
                *slot = Arc::default();
                waiting.push((listed.clone(), slot.clone()));
            }
        }
        let is_on_disk = self.folder.as_path().is_some();
        let examines = self.examines;
        let waker = jobs.clone();
        self.filling = Some(jobs.start(move |progress: &Progress| {
            for is_examined in [false, examines].into_iter().dedup() {
                let fill = |(listed, slot): &(ListedTable, Arc<Slot>)| -> Result<()> {
                    progress.check()?;
                    slot.stage(is_examined).get_or_init(|| {
                        catch_panic(|| TableSummary::of(listed, is_examined, waker.config(), progress))
                    });
                    waker.wake();
                    Ok(())
                };
                if is_on_disk {
                    waiting.iter().try_for_each(fill)?;
                } else {
                    network::parallel_map(&waiting, fill)?.into_iter().collect::<Result<()>>()?;
                }
            }
            Ok(())
        }));
    }

    pub fn summary(&self, table: usize) -> Option<&Result<TableSummary>> {
        let slot = &self.summaries[table];
        slot.examined.get().or(slot.from_log.get())
    }

    /// Whether the doctor has found an error in the table.
    pub fn is_broken(&self, table: usize) -> bool {
        let worst = self.summary(table).and_then(|summary| summary.as_ref().ok()?.worst.as_ref());
        worst.is_some_and(|worst| worst.severity == Severity::Error)
    }

    /// Counts the tables whose summaries are not complete.
    pub fn unfinished(&self) -> usize {
        self.summaries.iter().filter(|slot| slot.stage(self.examines).get().is_none()).count()
    }

    pub fn sums(&self, tables: &[usize]) -> LakeTotals {
        let mut sums = LakeTotals::default();
        tables.iter().filter_map(|&table| self.summary(table)).for_each(|summary| sums.add(summary));
        sums
    }

    /// The tables whose names match the search.
    fn searched(&self) -> impl Iterator<Item = usize> {
        let search = self.search.trim().to_lowercase();
        let is_match = move |table: &ListedTable| search.is_empty() || table.name.to_lowercase().contains(&search);
        self.found.tables.iter().positions(is_match)
    }

    /// Returns the matching tables in the chosen order. Unknown figures come last.
    pub fn sorted(&self) -> Vec<usize> {
        let sign = if self.sort.direction == Direction::Ascending { 1 } else { -1 };
        let key = |&table: &usize| self.figure(table, self.sort.column).map_or(i128::MAX, |figure| sign * figure);
        self.searched().sorted_by_cached_key(key).collect()
    }

    fn figure(&self, table: usize, column: LakeColumn) -> Option<i128> {
        let summary = || self.summary(table)?.as_ref().ok();
        Some(match column {
            LakeColumn::Name => table as i128,
            LakeColumn::Live => summary()?.live?.bytes.into(),
            LakeColumn::OnDisk => summary()?.footprint?.disk_bytes().into(),
            LakeColumn::Reclaimable => summary()?.footprint?.reclaimable.bytes.into(),
            LakeColumn::Files => summary()?.live?.files.into(),
            LakeColumn::Changed => summary()?.changed.into(),
            LakeColumn::Finding if self.findings.tables.get(table).is_some_and(|own| !own.open.is_empty()) => 1,
            LakeColumn::Finding => {
                summary::severity(self.summary(table)?).map_or(i128::from(i8::MIN), |worst| -(worst as i128))
            }
        })
    }

    /// Returns the visible lines of the tree, each with its depth.
    pub fn lines(&self) -> Vec<(usize, TreeLine)> {
        let mut lines = Vec::new();
        let mut previous = "";
        'tables: for at in self.searched() {
            let table = &self.found.tables[at];
            let before = std::mem::replace(&mut previous, &table.name);
            for (depth, (end, _)) in table.name.match_indices('.').enumerate() {
                if !before.starts_with(&table.name[..=end]) {
                    lines.push((depth, TreeLine::Folder(table.name[..end].into())));
                }
                if self.search.trim().is_empty() && self.folded.contains(&table.name[..end]) {
                    continue 'tables;
                }
            }
            lines.push((table.name.matches('.').count(), TreeLine::Table(at)));
        }
        lines
    }
}
