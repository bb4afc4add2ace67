//! Walks a series, keeps odd figures out of its history, and joins those that follow each other.

use chrono::{Datelike, Months};
use deltaglass_core::model::time::{self, DAY, HOUR};
use itertools::Itertools;

use super::band::{Axis, Band, judge};
use super::fit::Season;
use super::{Point, Scale, Tolerance, median};

/// A figure is compared with this many before it: eight weeks of a daily job, and more of a busier one.
const DAILY_HISTORY: usize = 56;
const BUSY_HISTORY: usize = 224;
/// After this many odd figures in a row, later ones are compared with the new level.
pub const SETTLES_AFTER: usize = 8;
/// A count that has kept a new level this long no longer has an old one to return to.
pub const FORGOTTEN_AFTER: usize = 28;
/// After this many like runs within one history, another is a habit.
const HABIT: usize = 3;

#[derive(Debug, Clone, PartialEq)]
pub struct Run {
    /// The positions of the odd points, ascending.
    pub odd: Vec<usize>,
    /// The range that the first of them left.
    pub usual: Band,
}

/// A run that has lasted, with the history from before it.
struct Settled {
    run: usize,
    former: Vec<Point>,
}

struct Walk<'a> {
    points: &'a [Point],
    tolerance: &'a Tolerance,
    /// The usual time between two points.
    cadence: f64,
    history: Vec<Point>,
    runs: Vec<Run>,
    /// Whether the last point was in the last run, and that run has not settled.
    is_in_run: bool,
    /// How many times its typical value each point of that run is.
    ratios: Vec<f64>,
    settled: Option<Settled>,
}

/// The points must be in the order of their times.
pub fn odd_runs(points: &[Point], tolerance: &Tolerance) -> Vec<Run> {
    if points.iter().map(|point| point.value).all_equal() {
        return Vec::new();
    }
    let mut walk = Walk {
        points,
        tolerance,
        cadence: median(points.windows(2).map(|pair| pair[1].time - pair[0].time)),
        history: Vec::new(),
        runs: Vec::new(),
        is_in_run: false,
        ratios: Vec::new(),
        settled: None,
    };
    for at in 0..points.len() {
        walk.take(at);
    }
    walk.runs
}

impl Walk<'_> {
    fn is_daily(&self) -> bool {
        self.cadence >= (20 * HOUR) as f64
    }

    fn history_length(&self) -> usize {
        if self.is_daily() { DAILY_HISTORY } else { BUSY_HISTORY }
    }

    fn judge(&self, history: &[Point], point: Point) -> Option<Band> {
        judge(&history[history.len().saturating_sub(self.history_length())..], point, self.tolerance, self.is_daily())
    }

    fn take(&mut self, at: usize) {
        let point = self.points[at];
        let mut verdict = self.judge(&self.history, point);
        let is_remembered = |settled: &Settled| {
            self.tolerance.scale != Scale::Count || self.runs[settled.run].odd.len() < FORGOTTEN_AFTER
        };
        if let Some(settled) = self.settled.take().filter(is_remembered) {
            if self.judge(&settled.former, point).is_some() {
                self.runs[settled.run].odd.push(at);
                self.settled = Some(settled);
            } else if verdict.take().is_some() {
                // The return to the old level is the repair, and no new fault.
                self.history = settled.former;
            }
        }
        let Some(usual) = verdict else { return self.accept(point) };
        let continues = self.is_in_run && self.runs.last().is_some_and(|run| run.usual.is_above == usual.is_above);
        if !continues {
            if self.is_monthly(at, &usual) {
                // A monthly peak in the history would widen the range of every other day.
                self.is_in_run = false;
                return;
            }
            if self.is_seasonal(at, &usual) || self.is_habit(at, &usual) {
                return self.accept(point);
            }
            self.runs.push(Run { odd: Vec::new(), usual });
            self.ratios.clear();
        }
        let run = self.runs.len() - 1;
        self.runs[run].odd.push(at);
        self.ratios.push(point.value / usual.typical);
        self.is_in_run = true;
        if self.ratios.len() == SETTLES_AFTER {
            self.settle(run);
        }
    }

    fn accept(&mut self, point: Point) {
        self.history.push(point);
        self.is_in_run = false;
    }

    fn settle(&mut self, run: usize) {
        let former = std::mem::take(&mut self.history);
        let ratio = median(self.ratios.iter().copied());
        // The old history is moved to the new level, so that its seasons are not forgotten.
        if self.tolerance.has_seasons && ratio.is_finite() && ratio > 0.0 {
            self.history.extend(former.iter().map(|point| Point { value: point.value * ratio, ..*point }));
        }
        self.history.extend(self.runs[run].odd.iter().map(|&at| self.points[at]));
        self.settled = Some(Settled { run, former });
        self.is_in_run = false;
    }

    /// Whether the figure comes back every week or every day, which the history may be too short to show.
    fn is_seasonal(&self, at: usize, usual: &Band) -> bool {
        let recurs = |period: i64| self.recurrence(at, usual, |time, sign| Some(time + sign * period as f64)).is_some();
        // Once the hours of each weekday are known, a Monday that is like the Sunday before it is odd.
        recurs(7 * DAY) || !self.is_daily() && usual.season != Season::WeekdayAndHour && recurs(DAY)
    }

    fn is_monthly(&self, at: usize, usual: &Band) -> bool {
        let Some(other) = self.recurrence(at, usual, month_away) else { return false };
        // That day of the other month may merely be a weekend, and then the day a week from it is alike too.
        let week = (7 * DAY) as f64 * if other < at { 1.0 } else { -1.0 };
        self.point_near(self.points[other].time + week).is_none_or(|same_day| !self.is_like(same_day, at, usual))
    }

    /// Finds a like point one period back, or else one ahead. `away` moves a time by a period, towards its sign.
    fn recurrence(&self, at: usize, usual: &Band, away: impl Fn(f64, f64) -> Option<f64>) -> Option<usize> {
        let near = |sign: f64| self.point_near(away(self.points[at].time, sign)?).filter(|&other| other != at);
        let is_like = |other: usize| self.is_like(other, at, usual);
        let was_odd = |other: usize| self.runs.iter().any(|run| run.odd.binary_search(&other).is_ok());
        match near(-1.0) {
            Some(earlier) => Some(earlier).filter(|&earlier| !was_odd(earlier) && is_like(earlier)),
            // A fault that lasts is there a period later too, but unlike a season it is there in between as well.
            None => near(1.0).filter(|&later| is_like(later) && !(at..later).all(is_like)),
        }
    }

    fn point_near(&self, time: f64) -> Option<usize> {
        let after = self.points.partition_point(|point| point.time < time);
        let distance = |at: &usize| (self.points[*at].time - time).abs();
        let neighbours = after.saturating_sub(1)..self.points.len().min(after + 1);
        neighbours.min_by(|a, b| distance(a).total_cmp(&distance(b))).filter(|at| distance(at) <= self.cadence / 2.0)
    }

    /// Whether another point strays about as far as the odd one, and the same way.
    fn is_like(&self, other: usize, odd: usize, usual: &Band) -> bool {
        let axis = Axis::new(self.tolerance.scale, usual.ends[0]);
        let stray = |at: usize| axis.place(self.points[at].value) - axis.place(usual.typical);
        stray(other) / stray(odd) > 0.7
    }

    fn is_habit(&self, at: usize, usual: &Band) -> bool {
        let recent = self.runs.iter().rev().take_while(|run| run.odd[0] + self.history_length() >= at);
        recent.filter(|run| self.is_like(run.odd[0], at, usual)).count() >= HABIT
    }
}

/// Returns the same moment of the next month or of the one before. A month's last day leads to another last day.
fn month_away(millis: f64, sign: f64) -> Option<f64> {
    let moment = time::utc(millis as i64);
    let day = chrono::Days::new(1);
    let is_last_day = moment.checked_add_days(day)?.day() == 1;
    let start = if is_last_day { moment.checked_add_days(day)? } else { moment };
    let month = Months::new(1);
    let moved = if sign > 0.0 { start.checked_add_months(month)? } else { start.checked_sub_months(month)? };
    let end = if is_last_day { moved.checked_sub_days(day)? } else { moved };
    Some(end.timestamp_millis() as f64)
}

#[cfg(test)]
mod tests {
    use super::*;

    const ROWS: Tolerance = Tolerance::new(Scale::Count, [1.4, 1.4]).with_seasons();

    /// Returns the odd runs of a job that runs every so many hours, with 5% of noise.
    fn odd(hours: i64, loads: usize, rows: impl Fn(usize) -> f64) -> Vec<Vec<usize>> {
        let mut random = fastrand::Rng::with_seed(3);
        let point = |at: usize| {
            let value = (rows(at) * (0.95 + 0.1 * random.f64())).round();
            Point { time: (at as i64 * hours * HOUR) as f64, value, rows: value }
        };
        odd_runs(&Vec::from_iter((0..loads).map(point)), &ROWS).into_iter().map(|run| run.odd).collect()
    }

    fn week(day: usize) -> f64 {
        if day % 7 >= 5 { 100.0 } else { 1000.0 }
    }

    #[test]
    fn weekends_nights_growth_and_month_starts_are_usual() {
        assert!(odd(24, 120, week).is_empty());
        assert!(odd(24, 120, |day| week(day) * 1.04_f64.powi(day as i32)).is_empty());
        assert!(odd(1, 800, |hour| week(hour / 24) * if hour % 24 < 6 { 1.0 } else { 8.0 }).is_empty());
        assert!(odd(24, 150, |day| if [0, 31, 59, 90, 120].contains(&day) { 9000.0 } else { 1000.0 }).is_empty());
    }

    #[test]
    fn noise_is_not_taken_for_a_season() {
        let noise = |hour: usize| {
            let mut random = fastrand::Rng::with_seed(hour as u64);
            400.0 + (0..12).map(|_| 100.0 * random.f64()).sum::<f64>()
        };
        assert_eq!(odd(1, 2000, noise), Vec::<Vec<usize>>::new());
    }

    #[test]
    fn a_weekday_with_half_its_rows_is_odd_although_weekends_have_fewer() {
        for bad in (20..60).filter(|day| day % 7 < 5) {
            assert_eq!(odd(24, 60, |day| week(day) / if day == bad { 2.0 } else { 1.0 }), [[bad]]);
        }
    }

    #[test]
    fn a_level_that_lasts_is_one_run_and_its_end_is_no_fault() {
        let runs = odd(24, 120, |day| week(day) * if (40..60).contains(&day) { 3.0 } else { 1.0 });
        assert_eq!(runs, [Vec::from_iter(40..60)]);
    }

    #[test]
    fn a_fault_at_a_new_level_is_found_even_if_it_looks_like_the_old_level() {
        let rows = |day| match day {
            ..40 | 80 => 1000.0,
            55 => 3000.0,
            _ => 9000.0,
        };
        assert_eq!(odd(24, 100, rows), [Vec::from_iter(40..68), vec![55], vec![80]]);
    }
}
