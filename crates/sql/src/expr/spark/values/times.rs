//! Dates and times as Spark casts, writes and moves them.

use deltaglass_core::model::Zone;
use deltaglass_core::model::civil::{self, DAY_MICROS, Date, day_of};
use deltaglass_core::model::spark_time::{Timestamp, trimmed};

use crate::expr::spark::session;

pub fn day_of_year(days: i64) -> i64 {
    days - civil::days(Date::of(days).year, 1, 1).unwrap_or(days) + 1
}

pub fn month_length(year: i64, month: u32) -> u32 {
    (29..=31).rev().find(|&day| civil::days(year, month, day).is_some()).unwrap_or(28)
}

/// A day that the new month lacks becomes its last.
pub fn add_months(days: i64, months: i64) -> Option<i64> {
    let date = Date::of(days);
    let count = (date.year * 12 + i64::from(date.month) - 1).checked_add(i32::try_from(months).ok()?.into())?;
    let year = count.div_euclid(12);
    let month = count.rem_euclid(12) as u32 + 1;
    civil::days(year, month, date.day.min(month_length(year, month)))
}

pub fn add_months_to_time(micros: i64, months: i64) -> Option<i64> {
    civil::at(add_months(day_of(micros), months)?, micros.rem_euclid(DAY_MICROS))
}

/// Moves a time on the clock of its zone. As in Java, a clock time that comes twice keeps the offset that it had.
pub fn on_clock(micros: i64, zone: Zone, moved: impl FnOnce(i64) -> Option<i64>) -> Option<i64> {
    let local = zone.to_local(micros)?;
    let wanted = moved(local)?;
    let with_same_offset = wanted.checked_sub(local - micros)?;
    if zone.to_local(with_same_offset) == Some(wanted) { Some(with_same_offset) } else { zone.to_utc(wanted) }
}

/// Adds months and days by the calendar, and then microseconds as time that passes.
pub fn add(micros: i64, zone: Zone, [months, days, rest]: [i64; 3]) -> Option<i64> {
    let mut moved = micros;
    if months != 0 {
        moved = on_clock(moved, zone, |local| add_months_to_time(local, months))?;
    }
    if days != 0 {
        moved = on_clock(moved, zone, |local| local.checked_add(days.checked_mul(DAY_MICROS)?))?;
    }
    moved.checked_add(rest)
}

/// Splits an interval's length into the parts that [`add`] takes. Its whole days are days of the calendar.
pub fn parts_of(length: i64, is_in_months: bool) -> [i64; 3] {
    if is_in_months { [length, 0, 0] } else { [0, length / DAY_MICROS, length % DAY_MICROS] }
}

/// Keeps this many decimals of a second.
pub fn cut(micros: i64, decimals: u8) -> i64 {
    micros - micros % 10_i64.pow(6 - u32::from(decimals))
}

pub fn clock_text(micros: i64) -> String {
    text(micros).split_off("1970-01-01 ".len())
}

pub fn parse_clock(text: &str) -> Option<i64> {
    let time = Timestamp::on_day(0, text.strip_prefix('T').unwrap_or(text))?;
    (time.zone.is_none() && text.contains(':')).then_some(time.local)
}

pub fn text(micros: i64) -> String {
    let text = civil::time_text(micros).replace('T', " ");
    if text.contains('.') { text.trim_end_matches('0').into() } else { text }
}

/// Casts a text to a timestamp. A time with no date is today's.
pub fn parse_timestamp(text: &str, uses_zone: bool) -> Option<i64> {
    let text = trimmed(text);
    let mut time = Timestamp::parse(text);
    if time.is_none() && uses_zone && (text.contains(':') || text.starts_with('T')) {
        let today = day_of(session::local(chrono::Utc::now().timestamp_micros()).ok()?);
        time = Timestamp::on_day(today, text.strip_prefix('T').unwrap_or(text));
    }
    let time = time.filter(|time| time.has_seconds || time.zone.is_none())?;
    if uses_zone { time.zone.unwrap_or_else(session::zone).to_utc(time.local) } else { Some(time.local) }
}
