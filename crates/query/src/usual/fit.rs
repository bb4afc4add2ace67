//! Finds the tightest account of a history: with or without a season, and with or without growth.

use deltaglass_core::model::time::{DAY, HOUR};

use super::{median, quantile, range};

/// A season or a growth is believed only if it lowers the noise to this share.
const WORTHWHILE: f64 = 0.8;
/// A season needs this many figures beyond the first of each weekday or hour.
const MIN_FREEDOM: usize = 5;
/// A range of few figures understates the true one. With this many to spare, it is doubled.
const SHORTNESS: f64 = 8.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Season {
    None,
    Hour,
    Weekday,
    WeekdayAndHour,
}

impl Season {
    /// Returns the length of one slot, and the number of slots after which the season repeats.
    fn slots(self) -> (i64, usize) {
        match self {
            Self::None => (DAY, 1),
            Self::Hour => (HOUR, 24),
            Self::Weekday => (DAY, 7),
            Self::WeekdayAndHour => (HOUR, 7 * 24),
        }
    }

    /// Slots count back from the figure that is judged, so a job that runs around midnight stays in one. Its own is 0.
    pub(super) fn slot(self, age: f64) -> usize {
        let (length, count) = self.slots();
        (age / length as f64).round() as usize % count
    }
}

/// An earlier figure, on the axis on which figures are compared.
#[derive(Clone, Copy)]
pub struct Earlier {
    pub age: f64,
    pub place: f64,
}

/// What the history expects of the next figure.
pub struct Fit {
    pub season: Season,
    /// The range of the figures in the same slot, after growth.
    pub ends: [f64; 2],
    pub typical: f64,
    /// The width of the slot's range, or of the wider ones among the other slots.
    pub width: f64,
    /// The factor by which a short history widens every margin.
    pub doubt: f64,
    /// The mean number of figures in a slot.
    depth: f64,
}

impl Fit {
    pub fn plain(history: &[Earlier]) -> Self {
        let places = || history.iter().map(|earlier| earlier.place);
        let ends = range(places());
        let doubt = doubt(history.len().saturating_sub(1));
        Self {
            season: Season::None,
            ends,
            typical: median(places()),
            width: ends[1] - ends[0],
            doubt,
            depth: history.len() as f64,
        }
    }

    /// Estimates the noise. Fewer figures have a narrower range by chance alone, so widths cannot be compared.
    fn noise(&self) -> f64 {
        self.width * self.doubt / (self.depth.ln() + 0.5)
    }

    pub fn tightest(history: &[Earlier], is_daily: bool) -> Self {
        let seasons: &[Season] = match is_daily {
            true => &[Season::None, Season::Weekday],
            false => &[Season::None, Season::Hour, Season::WeekdayAndHour],
        };
        let mut best = Self::plain(history);
        for &season in seasons {
            let slots = Vec::from_iter(history.iter().map(|earlier| season.slot(earlier.age)));
            for slope in [0.0, slope(history, &slots, season)] {
                if let Some(fit) = Self::of(history, &slots, season, slope)
                    && fit.noise() < WORTHWHILE * best.noise()
                {
                    best = fit;
                }
            }
        }
        best
    }

    fn of(history: &[Earlier], slots: &[usize], season: Season, slope: f64) -> Option<Self> {
        let grown = |earlier: &Earlier| earlier.place - slope * earlier.age;
        let mut ends = vec![range([]); season.slots().1];
        for (earlier, &slot) in history.iter().zip(slots) {
            let [low, high] = ends[slot];
            ends[slot] = [low.min(grown(earlier)), high.max(grown(earlier))];
        }
        let widths = || ends.iter().map(|[low, high]| high - low).filter(|width| *width >= 0.0);
        let freedom = history.len().saturating_sub(widths().count() + usize::from(slope != 0.0));
        let peers = history.iter().zip(slots).filter(|(_, slot)| **slot == 0);
        let typical = median(peers.map(|(earlier, _)| grown(earlier)));
        if freedom < MIN_FREEDOM || typical.is_nan() {
            return None;
        }
        // One holiday widens its own weekday, and should not widen them all.
        let width = quantile(widths().filter(|width| *width > 0.0), 0.75).max(ends[0][1] - ends[0][0]);
        let depth = history.len() as f64 / widths().count() as f64;
        Some(Self { season, ends: ends[0], typical, width, doubt: doubt(freedom), depth })
    }
}

fn doubt(freedom: usize) -> f64 {
    1.0 + SHORTNESS / freedom.max(1) as f64
}

/// Returns the least-squares change per millisecond of age. It is taken within slots, so a season is not growth.
fn slope(history: &[Earlier], slots: &[usize], season: Season) -> f64 {
    let mut counts = vec![0.0; season.slots().1];
    let mut ages = counts.clone();
    for (earlier, &slot) in history.iter().zip(slots) {
        counts[slot] += 1.0;
        ages[slot] += earlier.age;
    }
    let mut covariance = 0.0;
    let mut variance = 0.0;
    for (earlier, &slot) in history.iter().zip(slots) {
        let offset = earlier.age - ages[slot] / counts[slot];
        covariance += offset * earlier.place;
        variance += offset * offset;
    }
    if variance > 0.0 { covariance / variance } else { 0.0 }
}
