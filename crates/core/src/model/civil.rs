//! Dates and times over the whole range that Delta stores, which is wider than chrono's.

use chrono::{Datelike, NaiveDate};

pub const SECOND_MICROS: i64 = 1_000_000;
pub const MINUTE_MICROS: i64 = 60 * SECOND_MICROS;
pub const HOUR_MICROS: i64 = 60 * MINUTE_MICROS;
pub const DAY_MICROS: i64 = 24 * HOUR_MICROS;
/// Before 1900-01-01, engines disagree on the calendar and on the offsets of zones.
pub const DAYS_TO_1900: i64 = -25_567;

/// The Gregorian calendar repeats every 400 years, so any date has an equivalent inside chrono's range.
const CYCLE_YEARS: i64 = 400;
const CYCLE_DAYS: i64 = 146_097;

/// Days since 1970, in the proleptic Gregorian calendar.
#[inline]
pub fn days(year: i64, month: u32, day: u32) -> Option<i64> {
    let equivalent = NaiveDate::from_ymd_opt(year.rem_euclid(CYCLE_YEARS) as i32, month, day)?;
    Some(i64::from(equivalent.to_epoch_days()) + year.div_euclid(CYCLE_YEARS) * CYCLE_DAYS)
}

pub struct Date {
    pub year: i64,
    pub month: u32,
    pub day: u32,
}

impl Date {
    #[inline]
    pub fn of(days: i64) -> Self {
        let equivalent = NaiveDate::from_epoch_days(days.rem_euclid(CYCLE_DAYS) as i32).unwrap_or_default();
        let year = i64::from(equivalent.year()) + days.div_euclid(CYCLE_DAYS) * CYCLE_YEARS;
        Self { year, month: equivalent.month(), day: equivalent.day() }
    }
}

/// Formats a date as ISO 8601, with a sign outside the years 0 to 9999.
pub fn date_text(days: i64) -> String {
    let Date { year, month, day } = Date::of(days);
    if (0..=9999).contains(&year) {
        format!("{year:04}-{month:02}-{day:02}")
    } else {
        format!("{year:+05}-{month:02}-{day:02}")
    }
}

pub fn time_text(micros: i64) -> String {
    let clock = chrono::DateTime::from_timestamp_micros(micros.rem_euclid(DAY_MICROS)).unwrap_or_default();
    format!("{}T{}", date_text(micros.div_euclid(DAY_MICROS)), clock.format("%H:%M:%S%.f"))
}

#[inline]
pub fn day_of(micros: i64) -> i64 {
    micros.div_euclid(DAY_MICROS)
}

/// Monday is 0.
#[inline]
pub fn weekday(days: i64) -> i64 {
    (days + 3).rem_euclid(7)
}

#[inline]
pub fn at(days: i64, micros_of_day: i64) -> Option<i64> {
    (i128::from(days) * i128::from(DAY_MICROS) + i128::from(micros_of_day)).try_into().ok()
}

#[inline]
pub fn clock_micros(hour: i64, minute: i64, second: i64) -> Option<i64> {
    let is_valid = (0..24).contains(&hour) && (0..60).contains(&minute) && (0..60).contains(&second);
    is_valid.then(|| hour * HOUR_MICROS + minute * MINUTE_MICROS + second * SECOND_MICROS)
}

/// Converts the digits after a second's decimal point.
pub fn fraction_micros(digits: &str) -> Option<i64> {
    format!("{digits:0<6.6}").parse().ok()
}
