//! Decides whether one figure is odd, given the usual ones before it.

use super::fit::{Earlier, Fit, Season};
use super::{Point, Scale, Tolerance, median, range};

/// With fewer figures, only a [certain](Tolerance::certain_at) one is odd.
pub const MIN_HISTORY: usize = 5;
/// A certain share needs this many rows before it. So does its own commit, unless the history has no such row at all.
const CERTAIN_ROWS: f64 = 10.0;
/// Chance gives so extreme a share with a probability under e to the minus this.
const IMPROBABLE: f64 = 12.0;
/// A count must differ by this many standard errors, unless its history is steadier than chance would make it.
const STANDARD_ERRORS: f64 = 3.0;
/// After a positive history, a figure of zero or less counts as this share of the least before it.
const NOTHING: f64 = 0.02;

/// The usual range that an odd figure has left.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Band {
    /// The least and the greatest of the figures that it was compared with, as they were.
    pub ends: [f64; 2],
    pub typical: f64,
    pub season: Season,
    /// The number of figures that it was compared with.
    pub peers: usize,
    pub is_above: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Axis {
    Linear,
    Ratio { offset: f64, least: f64 },
}

impl Axis {
    pub fn new(scale: Scale, low: f64) -> Self {
        match scale {
            Scale::Count => Self::Ratio { offset: 1.0, least: 0.0 },
            Scale::Amount if low > 0.0 => Self::Ratio { offset: 0.0, least: low * NOTHING },
            _ => Self::Linear,
        }
    }

    pub fn place(self, value: f64) -> f64 {
        match self {
            Self::Linear => value,
            Self::Ratio { offset, least } => (if value > 0.0 { value } else { least } + offset).ln(),
        }
    }
}

/// Returns the usual range if the point is odd.
pub(super) fn judge(history: &[Point], point: Point, tolerance: &Tolerance, is_daily: bool) -> Option<Band> {
    let [low, high] = range(history.iter().map(|earlier| earlier.value));
    if is_certain(history, high, point, tolerance) {
        return Some(band(history, point, Season::None, true));
    }
    if history.len() < MIN_HISTORY || !tolerance.has_seasons && (low..=high).contains(&point.value) {
        return None;
    }
    let axis = Axis::new(tolerance.scale, low);
    let [least_fall, least_rise] = tolerance.least.map(|least| match (axis, tolerance.scale) {
        _ if least.is_infinite() => least,
        (Axis::Ratio { .. }, _) => least.ln(),
        (Axis::Linear, Scale::Amount) => (least - 1.0) * low.abs().max(high.abs()),
        (Axis::Linear, _) => least,
    });
    let place = axis.place(point.value);
    // Most figures end here, before the costly fit.
    if place - axis.place(low) <= least_rise && axis.place(high) - place <= least_fall {
        return None;
    }
    let earlier = |earlier: &Point| Earlier { age: point.time - earlier.time, place: axis.place(earlier.value) };
    let places = Vec::from_iter(history.iter().map(earlier));
    let fit = if tolerance.has_seasons { Fit::tightest(&places, is_daily) } else { Fit::plain(&places) };

    let is_above = place > fit.typical;
    let beyond = if is_above { place - fit.ends[1] } else { fit.ends[0] - place };
    let mut doubt = fit.doubt;
    let mut widths = tolerance.widths;
    if tolerance.scale == Scale::Amount {
        doubt *= (median(history.iter().map(|earlier| earlier.rows)) / point.rows).max(1.0).sqrt();
        // Only ratios tame a long tail.
        widths *= if matches!(axis, Axis::Linear) { 2.0 } else { 1.0 };
    }
    let least = if is_above { least_rise } else { least_fall };
    let has_left_range = beyond > widths * fit.width * doubt;
    let has_effect = (place - fit.typical).abs() > least * doubt;
    let band = band(history, point, fit.season, is_above);
    let is_beyond_chance = is_beyond_chance(history, &band, point, tolerance);
    (has_left_range && has_effect && is_beyond_chance).then_some(band)
}

fn is_certain(history: &[Point], high: f64, point: Point, tolerance: &Tolerance) -> bool {
    let has_never_been = high == 0.0 && history.len() >= MIN_HISTORY;
    point.value >= tolerance.certain_at
        && high < tolerance.certain_at / 2.0
        && (point.rows >= CERTAIN_ROWS || has_never_been)
        && history.iter().map(|earlier| earlier.rows).sum::<f64>() >= CERTAIN_ROWS
}

fn is_beyond_chance(history: &[Point], band: &Band, point: Point, tolerance: &Tolerance) -> bool {
    let end = band.ends[usize::from(band.is_above)];
    let distance = (point.value - end).abs();
    distance > tolerance.floor
        && match tolerance.scale {
            Scale::Share => {
                // What has never happened in so many rows may still happen in one more.
                let rare = 1.0 / (history.iter().map(|earlier| earlier.rows).sum::<f64>() + 2.0);
                point.rows * divergence(point.value, end.clamp(rare, 1.0 - rare)) > IMPROBABLE
            }
            // An empty load is odd however small the others are.
            Scale::Count if point.value > 0.0 => {
                let steadiness = if band.peers > 2 { 2.0 * (band.ends[1] - band.ends[0] + 1.0) } else { f64::INFINITY };
                distance > steadiness.min(STANDARD_ERRORS * end.sqrt())
            }
            _ => true,
        }
}

/// Returns the Kullback-Leibler divergence of two shares, which bounds the binomial tail.
fn divergence(seen: f64, expected: f64) -> f64 {
    let term = |seen: f64, expected: f64| if seen > 0.0 { seen * (seen / expected).ln() } else { 0.0 };
    term(seen, expected) + term(1.0 - seen, 1.0 - expected)
}

fn band(history: &[Point], point: Point, season: Season, is_above: bool) -> Band {
    let peers = history.iter().filter(|earlier| season.slot(point.time - earlier.time) == 0);
    let values = Vec::from_iter(peers.map(|earlier| earlier.value));
    Band { ends: range(values.iter().copied()), peers: values.len(), typical: median(values), season, is_above }
}
