//! All that a scan says of a table: its anomalies, what it could not judge, and its recent commits.

use deltaglass_core::words::{self, count};
use deltaglass_core::{ErrorKind, Version};
use deltaglass_query::analysis::commit_summary;
use deltaglass_query::usual::MIN_HISTORY;
use deltaglass_table::Table;
use deltaglass_table::settings::{Dismissal, Expectations};
use itertools::Itertools;

use crate::Anomaly;
use crate::figures::{Figure, MAX_FIELDS};
use crate::load::Load;
use crate::rules::RuleState;
use crate::signs::by_job;

/// A report remembers this many of the newest loads.
const MAX_ACTIVITY: usize = 2000;

/// A report holds no part of its table, so a thousand of them fit in memory.
#[derive(Debug, Clone, Default)]
pub struct Report {
    pub table_id: String,
    pub latest_version: Version,
    pub commits: usize,
    /// The anomalies are newest first, and include the dismissed and the undone.
    pub anomalies: Vec<Anomaly>,
    /// The number of loads that had enough history to be compared with.
    pub judged: usize,
    /// Sentences on what could not be judged.
    pub gaps: Vec<String>,
    pub unread: Unread,
    pub rules: Vec<RuleState>,
    /// The newest loads, oldest first.
    pub activity: Vec<Activity>,
    pub columns: Vec<String>,
}

/// The loads whose rows wait until the user asks for them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Unread {
    pub loads: usize,
    pub bytes: u64,
}

#[derive(Debug, Clone)]
pub struct Activity {
    pub version: Version,
    pub time: i64,
    pub title: String,
    /// The rows that came, or else those that went.
    pub rows: Option<u64>,
}

impl Report {
    pub(crate) fn of(table: &Table, loads: &[Load]) -> Self {
        let activity = |load: &Load| Activity {
            version: load.version,
            time: load.time as i64,
            title: commit_summary::title(table.commit(load.commit_index)),
            rows: load.rows().or(load.lost_rows()).map(|rows| rows as u64),
        };
        let counted = |job: &Vec<&Load>| job.iter().filter(|load| load.rows().is_some()).count();
        let judged = by_job(loads).iter().map(|job| counted(job).saturating_sub(MIN_HISTORY)).sum();
        let fields = loads.last().into_iter().flat_map(|load| &load.layout.fields);
        Self {
            table_id: table.id(),
            latest_version: table.latest_version(),
            commits: table.commit_count(),
            judged,
            gaps: gaps(table, loads, judged),
            activity: loads[loads.len().saturating_sub(MAX_ACTIVITY)..].iter().map(activity).collect(),
            columns: fields.map(|field| field.name.to_lowercase()).collect(),
            ..Self::default()
        }
    }

    pub fn dismissal(&self, anomaly: &Anomaly) -> Dismissal {
        Dismissal { table: self.table_id.clone(), version: anomaly.version(), kind: anomaly.kind.name().into() }
    }

    pub fn is_open(&self, anomaly: &Anomaly, expectations: &Expectations) -> bool {
        !anomaly.is_undone && !expectations.dismissed.contains(&self.dismissal(anomaly))
    }

    /// The anomalies that nobody has dismissed or undone, newest first.
    pub fn open<'a>(&'a self, expectations: &'a Expectations) -> impl Iterator<Item = &'a Anomaly> {
        self.anomalies.iter().filter(|anomaly| self.is_open(anomaly, expectations))
    }

    /// Whether finding nothing says anything about the table.
    pub fn can_tell(&self) -> bool {
        self.judged > 0 || self.rules.iter().any(RuleState::is_checked)
    }

    /// Says what it means that nothing was found.
    pub fn without_anomalies(&self) -> String {
        match self.judged {
            0 if self.can_tell() => "The rules hold. Beyond them, there is not enough to tell.".into(),
            0 => "There is not enough to tell.".into(),
            judged => format!("Nothing looks wrong in the {} that could be judged.", count(judged, "load")),
        }
    }
}

impl Unread {
    pub fn sentence(self) -> Option<String> {
        let Self { loads, bytes } = self;
        let (loads_text, bytes) = (count(loads, "load"), words::bytes(bytes));
        (loads > 0)
            .then(|| format!("Only the log was judged for {loads_text}. Their rows would take about {bytes} to read."))
    }
}

fn gaps(table: &Table, loads: &[Load], judged: usize) -> Vec<String> {
    let mut gaps = Vec::new();
    let mut add = |versions: Vec<Version>, cause: &str| {
        if !versions.is_empty() {
            gaps.push(format!("There is not enough to tell about {}: {cause}", words::versions(versions)));
        }
    };
    let versions =
        |test: &dyn Fn(&Load) -> bool| loads.iter().filter(|load| test(load)).map(|load| load.version).collect();
    let broken = table
        .index
        .commits
        .iter()
        .filter(|commit| commit.definition.as_ref().map_or(true, |own| own.schema().is_err()));
    add(broken.map(|commit| commit.version).collect(), "the log cannot rebuild the table there.");
    let is_gone = |load: &Load| load.failure.as_ref().is_some_and(|error| error.kind == ErrorKind::Missing);
    add(versions(&is_gone), "data files were vacuumed or lost, so only the log was judged.");
    let is_unreadable = |load: &Load| load.failure.is_some() && !is_gone(load);
    if let Some(error) = loads.iter().rfind(|load| is_unreadable(load)).and_then(|load| load.failure.as_ref()) {
        add(versions(&is_unreadable), &error.message);
    }
    let lacks_figures = |load: &Load| {
        let has_any = load.columns().any(|(_, figures)| figures.get(Figure::Nulls).is_some());
        load.writes_whole_files() && load.rows() != Some(0.0) && !has_any
    };
    add(versions(&lacks_figures), "the log has no statistics, and the rows were not read.");
    let short = by_job(loads).into_iter().filter(|job| job.len() <= MIN_HISTORY && job[0].brings_rows());
    let newest = short.filter(|job| loads.last().is_some_and(|last| last.job == job[0].job)).flatten();
    if judged > 0 {
        add(
            newest.map(|load| load.version).sorted().collect(),
            "that job is too new, so only large faults would show.",
        );
    } else {
        let loads = count(MIN_HISTORY + 2, "load");
        gaps.push(format!(
            "There is not enough to tell what is usual: that takes {loads} by one job, with known row counts."
        ));
    }
    if loads.last().is_some_and(|load| load.layout.is_cut) {
        gaps.push(format!("Only the first {MAX_FIELDS} columns and fields that can be read were judged."));
    }
    gaps
}
