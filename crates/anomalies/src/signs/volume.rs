//! Too few or too many rows.

use deltaglass_core::model::time::HOUR;
use deltaglass_core::words;
use deltaglass_query::analysis::job::Method;
use deltaglass_query::usual::{FORGOTTEN_AFTER, MIN_HISTORY, SETTLES_AFTER, Scale, Tolerance, median};

use super::series::{Odd, Series};
use crate::load::Load;
use crate::{Anomaly, Kind, Unit};

const LOADED: Tolerance = Tolerance::new(Scale::Count, [1.4, 1.5]).with_seasons();
/// Updates come as they are needed, so only a far larger one says anything.
const UPDATED: Tolerance = Tolerance::new(Scale::Count, [f64::INFINITY, 10.0]);
/// A job that commits more often than this is a stream, whose commits are pooled by the hour.
const STREAM_GAP: f64 = 20.0 * 60_000.0;

pub fn find(job: &[&Load]) -> Vec<Anomaly> {
    let newest = job[job.len() - 1];
    let counted = Vec::from_iter(job.iter().filter_map(|load| Some((*load, load.rows()?))));
    let hours = whole_hours(&counted);
    if hours.len() > 2 * MIN_HISTORY && newest.brings_rows() {
        return of_stream(&counted, &hours);
    }
    let mut series = Series::new(newest, "Rows in each load".into(), Unit::Count);
    for &(load, rows) in &counted {
        series.push(load, rows, rows);
    }
    let anomaly = |odd: &Odd<'_>| {
        let rows = words::count(odd.value() as u64, "row");
        let only = if odd.is_above() { "" } else { "Only " };
        let headline = match newest.job.method {
            _ if odd.value() == 0.0 => "No rows arrived.".into(),
            Method::Merge => format!("The merge changed {}{rows}.", only.to_lowercase()),
            Method::Update => format!("The update changed {rows}."),
            _ => format!("{only}{rows} arrived."),
        };
        described(odd, headline, "load")
    };
    series.odd_runs(if newest.brings_rows() { &LOADED } else { &UPDATED }).iter().map(anomaly).collect()
}

fn described(odd: &Odd<'_>, headline: String, noun: &str) -> Anomaly {
    let mut anomaly =
        odd.anomaly(Kind::Volume, headline, format!("The usual count was {} {}.", odd.usual_range(), odd.peers(noun)));
    if odd.run.odd.len() > SETTLES_AFTER && anomaly.is_ongoing || odd.run.odd.len() >= FORGOTTEN_AFTER {
        anomaly.versions.truncate(SETTLES_AFTER);
        anomaly.is_ongoing = false;
        anomaly.add_detail("That became the usual level.");
    } else {
        anomaly.add_detail(&odd.repetition(noun));
    }
    anomaly
}

type Counted<'a> = (&'a Load, f64);

/// Returns the loads of each hour that a stream ran through. The others would look short, and a silence is late.
fn whole_hours<'a>(counted: &'a [Counted<'a>]) -> Vec<&'a [Counted<'a>]> {
    let gap = median(counted.windows(2).map(|pair| pair[1].0.time - pair[0].0.time));
    if gap.is_nan() || gap > STREAM_GAP {
        return Vec::new();
    }
    let hour = |(load, _): &Counted<'_>| (load.time / HOUR as f64).floor();
    let mut hours = Vec::from_iter(counted.chunk_by(|a, b| hour(a) == hour(b)));
    hours.pop();
    let slack = (3.0 * gap).clamp(STREAM_GAP / 4.0, 2.0 * STREAM_GAP);
    let is_whole = |loads: &&[Counted<'_>]| loads[loads.len() - 1].0.time - loads[0].0.time >= HOUR as f64 - slack;
    hours.into_iter().skip(1).filter(is_whole).collect()
}

fn of_stream(counted: &[Counted<'_>], hours: &[&[Counted<'_>]]) -> Vec<Anomaly> {
    let mut series = Series::new(hours[hours.len() - 1][0].0, "Rows in each hour".into(), Unit::Count);
    for loads in hours {
        let rows = loads.iter().map(|(_, rows)| rows).sum();
        series.push(loads[0].0, rows, rows);
    }
    let anomaly = |odd: &Odd<'_>| {
        let only = if odd.is_above() { "" } else { "Only " };
        let mut anomaly =
            described(odd, format!("{only}{} arrived in an hour.", words::count(odd.value() as u64, "row")), "hour");
        let first = odd.run.odd[0];
        let last = odd.run.odd[anomaly.versions.len() - 1];
        let usual_rows = odd.run.usual.typical / hours[first].len() as f64;
        let position = |load: &Load| counted.partition_point(|(other, _)| other.version < load.version);
        let around = &counted[position(hours[first - 1][0].0)..position(hours[last][0].0) + hours[last].len()];
        let odd_loads = oddest_stretch(around, usual_rows * (1.0 + odd.ratio()) / 2.0, odd.is_above());
        anomaly.versions = odd_loads.iter().map(|(load, _)| load.version).collect();
        anomaly
    };
    series.odd_runs(&LOADED).iter().map(anomaly).collect()
}

/// A fault does not start on the hour. Returns the loads in a row that together lie furthest beyond a threshold.
fn oddest_stretch<'a>(loads: &'a [Counted<'a>], threshold: f64, is_above: bool) -> &'a [Counted<'a>] {
    let mut best = (f64::NEG_INFINITY, 0..1);
    let mut start = 0;
    let mut sum = 0.0;
    for (at, (_, rows)) in loads.iter().enumerate() {
        if sum <= 0.0 {
            (start, sum) = (at, 0.0);
        }
        sum += if is_above { rows - threshold } else { threshold - rows };
        if sum > best.0 {
            best = (sum, start..at + 1);
        }
    }
    &loads[best.1]
}
