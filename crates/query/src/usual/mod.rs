//! Judges each figure of a series by those before it. Anomalies and a trace's surprising steps both rest on this.

mod band;
mod fit;
mod runs;

pub use band::{Band, MIN_HISTORY};
pub use fit::Season;
pub use runs::{FORGOTTEN_AFTER, Run, SETTLES_AFTER, odd_runs};

/// One figure of one commit.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Point {
    /// Milliseconds since 1970.
    pub time: f64,
    pub value: f64,
    /// The number of rows that the figure describes. A figure of few rows is noisy.
    pub rows: f64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scale {
    /// A number of rows, which is compared by ratio.
    Count,
    /// A share of the rows, which is compared by difference.
    Share,
    /// Any other number. It is compared by ratio while its history is positive.
    Amount,
    /// A length of time, which is compared by difference.
    Duration,
}

/// How far a figure must stray to be odd. It must pass every test.
#[derive(Debug, Clone, Copy)]
pub struct Tolerance {
    pub scale: Scale,
    /// The least fall and the least rise from the typical value, as ratios or differences. Either may be infinite.
    pub least: [f64; 2],
    /// The least distance from the usual range, in widths of that range.
    pub widths: f64,
    /// The least distance from the usual range, in the figure's own unit.
    pub floor: f64,
    /// Whether to compare with the same weekday or hour, and to allow for growth, where that is tighter.
    pub has_seasons: bool,
    /// A share that is odd after even one commit with under half of it.
    pub certain_at: f64,
}

impl Tolerance {
    pub const fn new(scale: Scale, least: [f64; 2]) -> Self {
        Self { scale, least, widths: 1.0, floor: 0.0, has_seasons: false, certain_at: f64::INFINITY }
    }

    pub const fn with_seasons(self) -> Self {
        Self { has_seasons: true, ..self }
    }

    pub const fn with_widths(self, widths: f64) -> Self {
        Self { widths, ..self }
    }

    pub const fn certain_at(self, certain_at: f64) -> Self {
        Self { certain_at, ..self }
    }
}

/// Returns the value that this share of the values lies below, or NaN if there are none.
pub fn quantile(values: impl IntoIterator<Item = f64>, share: f64) -> f64 {
    let mut values = Vec::from_iter(values);
    let Some(last) = values.len().checked_sub(1) else { return f64::NAN };
    *values.select_nth_unstable_by((last as f64 * share).round() as usize, f64::total_cmp).1
}

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    quantile(values, 0.5)
}

/// Returns the least and the greatest value. Without values, the least is the greater.
pub fn range(values: impl IntoIterator<Item = f64>) -> [f64; 2] {
    values.into_iter().fold([f64::INFINITY, f64::NEG_INFINITY], |[low, high], value| [low.min(value), high.max(value)])
}
