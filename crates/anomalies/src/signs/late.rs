//! A job that kept a schedule, and then fell silent.

use deltaglass_core::Version;
use deltaglass_core::model::time::{DAY, HOUR};
use deltaglass_core::words::span;
use deltaglass_query::analysis::commit_summary;
use deltaglass_query::usual::{MIN_HISTORY, median, quantile, range};
use deltaglass_table::Table;
use itertools::Itertools;

use super::series::Series;
use crate::load::Load;
use crate::{Anomaly, Evidence, Kind, Unit};

const MINUTE: f64 = 60_000.0;
/// A silence is compared with this many gaps before it.
const GAPS: usize = 500;
/// Commits within less time than this are one sitting of work, and no schedule.
const LEAST_LIFE: f64 = 4.0 * HOUR as f64;

pub fn find(table: &Table, loads: &[Load]) -> Vec<Anomaly> {
    // A job keeps its schedule even on a day when it writes in the wrong mode, so only the writer counts here.
    let writers = loads.iter().filter(|load| load.brings_rows()).into_group_map_by(|load| &load.job.writer);
    let starts = Vec::from_iter(writers.values().filter(|loads| loads.len() > 1).map(|loads| loads[0].time));
    let by_age = writers.values().sorted_by_key(|loads| loads[0].version);
    by_age.flat_map(|loads| of_writer(table, loads, &starts)).collect()
}

/// Returns the longest silence that is not yet late. A job may start late, and then take its time.
fn limit(longest_gap: f64) -> f64 {
    let grace = (1.5 * longest_gap).clamp(10.0 * MINUTE, 75.0 * MINUTE);
    longest_gap + grace.max(longest_gap / 2.0)
}

/// `starts` has the time at which each writer of the table began.
fn of_writer(table: &Table, loads: &[&Load], starts: &[f64]) -> Vec<Anomaly> {
    let now = table.store.now() as f64;
    let newest = loads[loads.len() - 1];
    let mut series = Series::new(newest, "Time until the next load".into(), Unit::Duration);
    for (load, next) in loads.iter().zip(loads.iter().skip(1).map(|next| next.time).chain([now])) {
        series.push(load, next - load.time, 1.0);
    }
    let mut usual: Vec<f64> = Vec::new();
    let mut found = Vec::new();
    for (at, point) in series.points.iter().enumerate() {
        let recent = &usual[usual.len().saturating_sub(GAPS)..];
        let is_ongoing = at == loads.len() - 1;
        if recent.len() < MIN_HISTORY || point.value <= limit(recent[recent.len() - 1]) {
            usual.push(point.value);
            continue;
        }
        let ends = range(recent.iter().copied());
        let limit = limit(ends[1]);
        let has_lived = point.time - loads[0].time >= LEAST_LIFE.max(3.0 * limit);
        let has_successor = is_ongoing && starts.iter().any(|start| (point.time..point.time + limit).contains(start));
        if point.value <= limit || !has_lived || !is_regular(recent) || has_successor || is_pause(&series, at) {
            usual.push(point.value);
            continue;
        }
        let silence = span(point.value as i64);
        let headline = match is_ongoing {
            true => format!("No load has come for {silence}, so the job may have stopped."),
            false => format!("No load came for {silence}."),
        };
        let detail = format!("Before that, the longest wait was {}.", span(ends[1] as i64));
        let version = last_commit(table, point.time + ends[1], point.time + point.value).unwrap_or(loads[at].version);
        let writer = commit_summary::writer(table.commit(loads[at].commit_index));
        let anomaly = Anomaly { writer, ..Anomaly::new(Kind::Late, vec![version], headline) };
        let chart = series.chart(&[at], Some(ends));
        found.push(Anomaly { detail, is_ongoing, chart, evidence: Evidence::Commit, ..anomaly });
    }
    found
}

/// Returns the table's last commit before a load was due, such as an optimize, unless others went on committing.
fn last_commit(table: &Table, due: f64, end_of_silence: f64) -> Option<Version> {
    let [first_after, end] =
        [due, end_of_silence].map(|time| table.index.commits.partition_point(|commit| (commit.time as f64) < time));
    (first_after == end).then_some(table.version(first_after.previous()?))
}

/// A person's commits come at any time, and a stream's or a schedule's do not.
fn is_regular(gaps: &[f64]) -> bool {
    let typical = median(gaps.iter().copied());
    typical <= 20.0 * MINUTE || quantile(gaps.iter().copied(), 0.75) <= 2.2 * typical
}

/// Whether the job rests as long at the same time of the day before or after, or of the week, as at night or on
/// weekends.
fn is_pause(series: &Series<'_>, at: usize) -> bool {
    let silence = series.points[at];
    let finished = &series.points[..series.points.len() - 1];
    let period = if silence.value < DAY as f64 { DAY } else { 7 * DAY } as f64;
    finished.iter().any(|other| {
        let is_a_period_away = ((other.time - silence.time).abs() - period).abs() <= 2.0 * HOUR as f64;
        is_a_period_away && other.value >= silence.value * 0.8
    })
}
