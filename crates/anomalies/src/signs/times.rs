//! Dates and times that are stale, shifted or far off. They always move on, so they are judged by their lag.

use deltaglass_core::model::time::{DAY, HOUR};
use deltaglass_core::words::span;
use deltaglass_query::usual::{Scale, Tolerance, quantile};

use super::series::Odd;
use super::{ColumnHistory, Entry};
use crate::figures::{Family, Figure};
use crate::{Anomaly, Kind, Unit};

/// This catches a wrong time zone, but not the start of summer time.
const NEWEST: Tolerance = Tolerance::new(Scale::Duration, [1.25 * HOUR as f64; 2]).with_widths(2.0);
/// Some rows always arrive late, so only a far older one counts.
const OLDEST: Tolerance = Tolerance::new(Scale::Duration, [f64::INFINITY, 90.0 * DAY as f64]).with_widths(3.0);
const SPACINGS: f64 = 12.0;

pub fn find(column: &ColumnHistory<'_>) -> Vec<Anomaly> {
    if column.field.family != Family::Time {
        return Vec::new();
    }
    [of_end(column, Figure::Max, "newest", &NEWEST), of_end(column, Figure::Min, "oldest", &OLDEST)].concat()
}

fn of_end(column: &ColumnHistory<'_>, figure: Figure, end: &str, tolerance: &Tolerance) -> Vec<Anomaly> {
    // Few rows over a long time leave a long way, by chance, between the end of that time and the nearest row.
    let spacing =
        |entry: &Entry<'_>| entry.figures.bounds().map(|[min, max]| (max - min) / entry.figures.values.max(1.0));
    let tolerance =
        &Tolerance { floor: SPACINGS * quantile(column.entries.iter().filter_map(spacing), 0.9), ..*tolerance };
    let title = format!("Age of the {end}");
    let lags = column.series(&title, Unit::Duration, |entry| Some(entry.load.time - entry.figures.get(figure)?));
    let runs = lags.odd_runs(tolerance);
    if runs.is_empty() {
        return Vec::new();
    }
    // A job that runs late has an odd lag and a usual step, and one that catches up has it the other way round.
    let mut previous = None;
    let steps = column.series(&title, Unit::Duration, |entry| {
        let time = entry.figures.get(figure)?;
        Some(previous.replace(time)? - time)
    });
    let odd_steps = steps.odd_runs(tolerance);
    let has_odd_step = |odd: &&Odd<'_>| {
        odd_steps.iter().flat_map(|step| &step.run.odd).any(|&at| std::ptr::eq(steps.loads[at], odd.load()))
    };
    let anomaly = |odd: &Odd<'_>| {
        let shift = (odd.value() - odd.run.usual.typical).abs();
        let was = format!("{} {} than usual", span(shift as i64), if odd.is_above() { "older" } else { "newer" });
        let detail = format!("This compares its {end} value with the time of the commit.");
        let anomaly = odd.state(Kind::Values, &column.entry(odd.load()).field.name, &was, detail);
        Anomaly { is_strong: shift > OLDEST.least[1], ..anomaly }
    };
    runs.iter().filter(has_odd_step).map(anomaly).collect()
}
