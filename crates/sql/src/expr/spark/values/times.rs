//! Dates and times as Spark casts, writes and moves them. The session's time zone is UTC.

use deltaglass_core::model::civil::{self, DAY_MICROS, Date, day_of};
use deltaglass_core::model::spark_time::{Timestamp, trimmed};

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

pub fn text(micros: i64) -> String {
    let text = civil::time_text(micros).replace('T', " ");
    if text.contains('.') { text.trim_end_matches('0').into() } else { text }
}

/// Casts a text to a timestamp. A time with no date is today's.
pub fn parse_timestamp(text: &str, uses_zone: bool) -> Option<i64> {
    let text = trimmed(text);
    let mut time = Timestamp::parse(text);
    if time.is_none() && uses_zone && (text.contains(':') || text.starts_with('T')) {
        let today = day_of(chrono::Utc::now().timestamp_micros());
        time = Timestamp::on_day(today, text.strip_prefix('T').unwrap_or(text));
    }
    let time = time.filter(|time| time.has_seconds || time.zone.is_none())?;
    if uses_zone { time.utc() } else { Some(time.local) }
}
