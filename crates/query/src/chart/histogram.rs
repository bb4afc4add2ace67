//! Counts a column's values in ranges of a round width.

use deltaglass_core::{Progress, Result};

use super::ticks::round_up;
use super::{Axis, Chart, Kind, Point, Series, positions};
use crate::rows::Spool;
use crate::usual::range;

const MAX_BINS: f64 = 50.0;

pub fn of(rows: &Spool, column: usize, name: &str, progress: &Progress) -> Result<Chart> {
    let (mut ends, mut are_whole, mut left_out) = (range([]), true, 0);
    for batch in rows.batches() {
        progress.check()?;
        for value in positions(batch?.column(column))? {
            match value {
                Some(value) => ends = [ends[0].min(value), ends[1].max(value)],
                None => left_out += 1,
            }
            are_whole &= value.is_none_or(|value| value.fract() == 0.0);
        }
    }
    let [least, most] = if ends[0] <= ends[1] { ends } else { [0.0, 0.0] };
    // A narrower range would lie between two whole numbers, or be lost in the rounding of a float.
    let narrowest = (least.abs().max(most.abs()) * 1e-9).max(if are_whole { 1.0 } else { 1e-300 });
    let width = round_up((most / MAX_BINS - least / MAX_BINS).max(narrowest));
    let first = bin(least, width);
    let mut counts = vec![0_u64; (bin(most, width) - first) as usize + 1];
    for batch in rows.batches() {
        progress.check()?;
        for value in positions(batch?.column(column))?.into_iter().flatten() {
            counts[(bin(value, width) - first) as usize] += 1;
        }
    }
    let point = |(at, count): (usize, u64)| Point { x: (first + at as f64) * width, y: Some(count as f64) };
    let series = Series { name: "rows".into(), points: counts.into_iter().enumerate().map(point).collect() };
    Ok(Chart {
        kind: Kind::Histogram,
        title: format!("Rows by {name}"),
        axis: Axis::Bins(width),
        series: vec![series],
        left_out,
    })
}

/// Counts widths from zero. A value such as 0.3 is on an edge, though 0.3 / 0.1 is a little less than 3.
fn bin(value: f64, width: f64) -> f64 {
    let widths = value / width;
    let is_on_edge = (widths - widths.round()).abs() <= widths.abs() * 4.0 * f64::EPSILON;
    if is_on_edge { widths.round() } else { widths.floor() }
}
