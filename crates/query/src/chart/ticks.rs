//! Chooses the round values that label an axis.

use deltaglass_core::model::Quantity;
use deltaglass_core::model::civil::{self, DAY_MICROS, Date, SECOND_MICROS};
use itertools::Itertools;

const MINUTE: i64 = 60;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;
/// The steps, in seconds, that are shorter than a month.
const CLOCK_STEPS: [i64; 14] =
    [1, 5, 15, MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR, DAY, 2 * DAY, 7 * DAY, 14 * DAY];

pub type Tick = (f64, String);

/// Rounds up to the next of 1, 2, 5, 10, 20 and so on.
pub fn round_up(wanted: f64) -> f64 {
    let decade = 10_f64.powf(wanted.log10().floor());
    [1.0, 2.0, 5.0].map(|times| times * decade).into_iter().find(|&round| round >= wanted).unwrap_or(10.0 * decade)
}

/// Labels these numbers as briefly as still tells them apart exactly.
pub fn labelled(values: Vec<f64>) -> Vec<Tick> {
    let has_three_digits = |value: &f64| {
        format!("{value:.2e}").parse().is_ok_and(|short: f64| (short - value).abs() <= value.abs() * 1e-13)
    };
    let are_short = values.iter().all(has_three_digits);
    let label = |value: f64| if are_short { Quantity::rounded(value) } else { Quantity::Float(value).to_string() };
    values.into_iter().map(|value| (value, label(value))).collect()
}

/// Returns about `count` ticks, which are at least `least_step` apart.
pub fn of_numbers([low, high]: [f64; 2], count: f64, least_step: f64) -> Vec<Tick> {
    let step = round_up((high / count - low / count).max(least_step).max(high.abs() * 1e-12));
    let multiples = (0..=count as u32 + 1).map(|nth| ((low / step - 1e-9).ceil() + f64::from(nth)) * step);
    labelled(multiples.filter(|&value| value <= high + step * 1e-9).collect())
}

/// The same for microseconds since 1970. Dates have no ticks within a day.
pub fn of_times([low, high]: [f64; 2], count: f64, are_dates: bool) -> Vec<Tick> {
    let wanted = ((high - low) / count / SECOND_MICROS as f64).max(if are_dates { DAY as f64 } else { 1.0 });
    let Some(seconds) = CLOCK_STEPS.into_iter().find(|&step| step as f64 >= wanted) else {
        return of_months([low, high], wanted / (30.0 * DAY as f64));
    };
    let step = (seconds * SECOND_MICROS) as f64;
    let label = |micros: i64| {
        let text = civil::time_text(micros);
        let (date, clock) = text.split_once('T').unwrap_or_default();
        let is_midnight = micros % DAY_MICROS == 0;
        if is_midnight { date.into() } else { clock.split(':').take(if seconds < MINUTE { 3 } else { 2 }).join(":") }
    };
    let multiples = (0..=count as u32 + 1).map(|nth| ((low / step).ceil() + f64::from(nth)) * step);
    multiples.filter(|&value| value <= high).map(|value| (value, label(value as i64))).collect()
}

fn of_months([low, high]: [f64; 2], wanted: f64) -> Vec<Tick> {
    let years = 12 * round_up((wanted / 12.0).max(1.0)) as i64;
    let step = [1, 3, 6].into_iter().find(|&months| months as f64 >= wanted).unwrap_or(years);
    let [first, last] = [low, high].map(|micros| {
        let date = Date::of((micros / DAY_MICROS as f64).floor() as i64);
        (date.year * 12 + i64::from(date.month) - 1).div_euclid(step)
    });
    let tick = |months: i64| {
        let (year, month) = (months.div_euclid(12), months.rem_euclid(12) as u32 + 1);
        let label = if step < 12 { format!("{year}-{month:02}") } else { year.to_string() };
        Some((civil::days(year, month, 1)? as f64 * DAY_MICROS as f64, label))
    };
    (first..=last).filter_map(|nth| tick(nth * step)).filter(|(value, _)| *value >= low).collect()
}
