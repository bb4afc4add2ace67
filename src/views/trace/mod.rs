//! The Trace view: a measure over the versions, the first version where a condition holds, and blame by a condition.

pub mod chart;
mod draw;
pub mod presets;
mod searches;

use std::sync::Arc;
use std::time::{Duration, Instant};

use deltaglass_core::{Progress, Result};
use deltaglass_query::diff::Blame;
use deltaglass_query::rows::{Filter, Spool};
use deltaglass_query::trace::bisect::{self, Bisection};
use deltaglass_query::trace::curve::Curve;
use deltaglass_query::trace::{Trace, TraceQuery};
use deltaglass_table::table::availability::Availability;
use deltaglass_table::{CommitIndex, Snapshot, Table};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::{OldSql, ViewSpec, ViewState};
use crate::grid::sheet::Sheet;
use crate::jobs::{Busy, Load, Same, Task};
use crate::session::Cursor;
use crate::widgets::entry::Entry;

pub const COUNT_ROWS: &str = "count(*)";
/// A curve that is still growing is drawn again no sooner than this.
const REDRAW_AFTER: Duration = Duration::from_millis(100);

type Key = (TraceQuery, Same<Table>, Same<Availability>);

struct FinishedTrace {
    curve: Arc<Curve>,
    sheet: Arc<Sheet>,
}

/// What each commit did to the rows that match.
pub struct BlameResult {
    pub condition: String,
    /// The commits are newest first, each with its counts of updated, inserted and deleted rows.
    pub commits: Vec<(CommitIndex, [u64; 3])>,
    pub notes: Vec<String>,
}

#[derive(Default)]
pub struct TraceView {
    pub measure: Entry,
    pub by: Option<String>,
    pub filter: Entry,
    pub search: Entry,
    pub blame: Entry,
    shows_searches: bool,
    /// The timeline and the history show the curve too.
    pub curve: Option<Arc<Curve>>,
    /// The curve's values, once they are complete.
    pub sheet: Option<Arc<Sheet>>,
    /// The progress of a curve that is still growing.
    pub busy: Option<Busy>,
    /// The trace of an earlier run, and how often its fields had been entered when it was restored.
    restored: Option<(TraceQuery, u64)>,
    asked: Option<TraceQuery>,
    task: Task<Key, FinishedTrace>,
    /// The values computed so far, which are reused when the table grows.
    kept: Arc<Mutex<Option<Trace>>>,
    growing: Arc<Mutex<Option<Arc<Curve>>>>,
    search_task: Task<(String, u64), Bisection>,
    blame_task: Task<(String, u64), BlameResult>,
}

/// Returns the newest version that the log can rebuild.
fn newest(table: &Arc<Table>) -> Result<Snapshot> {
    let rebuildable = table.commit_indexes().rfind(|&index| table.commit(index).definition.is_ok());
    table.snapshot(rebuildable.unwrap_or(table.last_index()))
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Saved {
    measure: String,
    measure_by: Option<String>,
    measure_filter: String,
}

impl ViewState for TraceView {
    const SPEC: ViewSpec = ViewSpec {
        name: "Trace",
        question: "When did a number move, and who moved it?",
        synonyms: "bisect blame chart",
        compares: false,
        show: draw::show,
    };
    type Saved = Saved;

    fn save(&self, old_sql: &mut OldSql) -> Saved {
        Saved {
            measure: self.measure.save("measure", old_sql),
            measure_by: self.by.clone(),
            measure_filter: self.filter.save("measure_filter", old_sql),
        }
    }

    fn restore(&mut self, saved: &Saved, old_sql: &OldSql) {
        self.measure.restore(&saved.measure, old_sql.contains("measure"));
        self.by.clone_from(&saved.measure_by);
        self.filter.restore(&saved.measure_filter, old_sql.contains("measure_filter"));
        // A trace may read every version, and take minutes or much money. So opening a table never starts one.
        self.restored = self.is_set_up().then(|| self.as_entered());
    }

    fn after_reload(self) -> Self {
        let Self { measure, by, filter, search, blame, shows_searches, restored, .. } = self;
        Self { measure, by, filter, search, blame, shows_searches, restored, ..Self::default() }
    }
}

impl TraceView {
    /// Whether the trace is more than the row count, which the timeline shows anyway.
    pub fn is_set_up(&self) -> bool {
        !["", COUNT_ROWS].contains(&&*self.measure.entered) || self.by.is_some() || !self.filter.entered.is_empty()
    }

    fn as_entered(&self) -> (TraceQuery, u64) {
        (self.question(), self.measure.times + self.filter.times)
    }

    pub fn is_datafusion(&self) -> bool {
        self.measure.is_datafusion || self.filter.is_datafusion
    }

    pub fn is_waiting(&self) -> bool {
        self.is_datafusion() || self.restored.as_ref().is_some_and(|restored| *restored == self.as_entered())
    }

    /// Starts a waiting trace with the current text of its fields.
    pub fn start(&mut self) {
        self.measure.enter();
        self.filter.enter();
    }

    pub fn question(&self) -> TraceQuery {
        let measure = if self.measure.entered.is_empty() { COUNT_ROWS } else { &self.measure.entered };
        let filter = Some(self.filter.entered.clone()).filter(|filter| !filter.is_empty());
        TraceQuery { measure: measure.into(), by: self.by.clone(), filter }
    }

    /// Returns the partial curve while the trace is still running.
    pub fn load(&mut self, cursor: &Cursor) -> Load<Curve> {
        if self.is_waiting() {
            return Load { answer: None, busy: None };
        }
        self.restored = None;
        let question = self.question();
        let key = (question.clone(), Same(cursor.table.clone()), Same(cursor.availability.clone()));
        let (kept, growing, jobs) = (self.kept.clone(), self.growing.clone(), cursor.jobs.clone());
        let work = move |(question, Same(table), Same(availability)): Key, progress: &Progress| {
            let show = |curve| {
                *growing.lock() = Some(curve);
                jobs.wake();
            };
            compute(&question, &table, &availability, &kept, show, progress)
        };
        let previous = self.asked.replace(question.clone());
        // A new commit lets the running work finish, and a new question cancels it.
        let load = if previous.as_ref() == Some(&question) {
            self.task.get_queued(&cursor.jobs, key, work)
        } else {
            self.task.get(&cursor.jobs, key, work)
        };
        self.sheet = load.current().map(|finished| finished.sheet.clone());
        self.busy = load.busy.clone();
        let so_far = self.growing.lock().clone().filter(|curve| load.busy.is_some() && curve.question == question);
        let load = match so_far {
            Some(curve) => Load { answer: Some(Ok(curve)), busy: None },
            None => Load { answer: load.answer.map(|answer| Ok(answer?.curve.clone())), busy: load.busy },
        };
        self.curve = load.current().cloned();
        load
    }

    /// Returns `None` until a condition is entered.
    pub fn load_search(&mut self, cursor: &Cursor) -> Option<Load<Bisection>> {
        let at = cursor.clone();
        let entered = (self.search.condition()?, self.search.times);
        Some(self.search_task.get(&cursor.jobs, entered, move |(condition, _), progress| {
            let last = newest(&at.table)?;
            let query = bisect::plan(&last, &condition, progress)?;
            bisect::bisect(CommitIndex::FIRST, &last, query, &at.availability, progress)
        }))
    }

    /// `key` holds the key columns that the user chose for this table, if any.
    pub fn load_blame(&mut self, cursor: &Cursor, key: Option<Vec<String>>) -> Option<Load<BlameResult>> {
        let table = cursor.table.clone();
        let entered = (self.blame.condition()?, self.blame.times);
        Some(self.blame_task.get(&cursor.jobs, entered, move |(condition, _), progress| {
            let last = newest(&table)?;
            let schema = last.readable_schema()?;
            let key = key.filter(|names| names.iter().all(|name| schema.find(name).is_ok()));
            let blame = Blame::new(&last, Filter::parse(&condition, &schema, last.time_zone())?, key.as_deref())?;
            let mut commits = Vec::new();
            let gaps = blame.trace(progress, |event| {
                commits.extend((event.changes.total() > 0).then(|| (event.commit_index, event.changes.counts())));
                Ok(())
            })?;
            commits.reverse();
            Ok(BlameResult { condition, commits, notes: gaps.notes() })
        }))
    }
}

fn compute(
    question: &TraceQuery,
    table: &Arc<Table>,
    availability: &Availability,
    kept: &Mutex<Option<Trace>>,
    show: impl Fn(Arc<Curve>),
    progress: &Progress,
) -> Result<FinishedTrace> {
    let last = newest(table)?;
    let known = kept.lock().take().filter(|trace| trace.question == *question && trace.continues_to(&last));
    let mut trace = known.map_or_else(|| Trace::new(&last, question, progress), Ok)?;
    let mut next = Instant::now() + REDRAW_AFTER;
    let outcome = trace.extend(table, table.commit_indexes(), availability, progress, &mut |trace| {
        let started = Instant::now();
        if started >= next
            && let Ok(curve) = Curve::of(trace)
        {
            show(curve.into());
            // A long curve takes a while to make, which must not crowd out the work.
            next = Instant::now() + REDRAW_AFTER.max(5 * started.elapsed());
        }
    });
    let mut kept = kept.lock();
    let trace = kept.insert(trace);
    outcome?;
    let curve = Arc::new(Curve::of(trace)?);
    show(curve.clone());
    let mut values = Spool::new(trace.stream_schema());
    trace.stream(&mut |batch| values.push(batch))?;
    Ok(FinishedTrace { curve, sheet: Sheet::new(Arc::new(values), None, Vec::new()).into() })
}
