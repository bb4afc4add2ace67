//! Dates and times as Spark reads, writes and moves them. The session's time zone is UTC.

use std::sync::LazyLock;

use chrono::{Offset, TimeZone};
use deltaglass_core::model::civil::{self, DAY_MICROS, Date, SECOND_MICROS, Zone};
use deltaglass_core::{Result, error};
use regex::Regex;

pub const MINUTE_MICROS: i64 = 60 * SECOND_MICROS;
pub const HOUR_MICROS: i64 = 60 * MINUTE_MICROS;

pub fn day_of(micros: i64) -> i64 {
    micros.div_euclid(DAY_MICROS)
}

/// Monday is 0.
pub fn weekday(days: i64) -> i64 {
    (days + 3).rem_euclid(7)
}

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
    at(add_months(day_of(micros), months)?, micros.rem_euclid(DAY_MICROS))
}

pub fn at(days: i64, micros_of_day: i64) -> Option<i64> {
    (i128::from(days) * i128::from(DAY_MICROS) + i128::from(micros_of_day)).try_into().ok()
}

pub fn text(micros: i64) -> String {
    let text = civil::time_text(micros).replace('T', " ");
    if text.contains('.') { text.trim_end_matches('0').into() } else { text }
}

/// Without the spaces and control characters that Spark's casts ignore.
pub fn trimmed(text: &str) -> &str {
    text.trim_matches(|letter: char| letter == ' ' || letter.is_ascii_control())
}

/// A year, perhaps a month, perhaps a day, and then anything after a space or a `T`.
pub fn parse_date(text: &str) -> Option<i64> {
    static FORM: LazyLock<Regex> =
        LazyLock::new(|| fixed(r"^([+-]?[0-9]{4,7})(?:-([0-9]{1,2})(?:-([0-9]{1,2})(?s:[ T].*)?)?)?$"));
    let parts = FORM.captures(trimmed(text))?;
    let number = |at: usize| parts.get(at).map_or(Some(1), |part| part.as_str().parse().ok());
    civil::days(parts[1].parse().ok()?, number(2)?, number(3)?)
}

/// A date that may stop after any part, with a time that may too. A time alone is today's.
pub fn parse_timestamp(text: &str, heeds_zone: bool) -> Option<i64> {
    static DATE: LazyLock<Regex> =
        LazyLock::new(|| fixed(r"^([+-]?[0-9]{4,6})(?:-([0-9]{1,2})(?:-([0-9]{1,2})(?:[ T](.+))?)?)?$"));
    static CLOCK: LazyLock<Regex> =
        LazyLock::new(|| fixed(r"^([0-9]{1,2})(?::([0-9]{1,2})(?::([0-9]{1,2})(?:\.([0-9]*))?([^0-9].*)?)?)?$"));
    let text = trimmed(text);
    let (days, clock) = match DATE.captures(text) {
        Some(parts) => (parse_date(text)?, parts.get(4).map_or("0", |clock| clock.as_str())),
        None if heeds_zone && (text.contains(':') || text.starts_with('T')) => {
            (day_of(chrono::Utc::now().timestamp_micros()), text.strip_prefix('T').unwrap_or(text))
        }
        None => return None,
    };
    let parts = CLOCK.captures(clock)?;
    let part = |at: usize| parts.get(at).map_or("", |found| found.as_str());
    let number = |at: usize| part(at).parse::<i64>().unwrap_or(0);
    let local = at(days, clock_micros(number(1), number(2), number(3))? + fraction_micros(part(4))?)?;
    if part(5).is_empty() {
        return Some(local);
    }
    let zone = zone(part(5).trim()).ok()?;
    if heeds_zone { to_utc(local, zone) } else { Some(local) }
}

pub fn clock_micros(hour: i64, minute: i64, second: i64) -> Option<i64> {
    let is_valid = (0..24).contains(&hour) && (0..60).contains(&minute) && (0..60).contains(&second);
    is_valid.then(|| hour * HOUR_MICROS + minute * MINUTE_MICROS + second * SECOND_MICROS)
}

/// From the digits after a second's point.
pub fn fraction_micros(digits: &str) -> Option<i64> {
    format!("{digits:0<6.6}").parse().ok()
}

pub fn fixed(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is fixed, and tested")
}

/// A region, an offset, or one of Java's short names.
pub fn zone(name: &str) -> Result<Zone> {
    static OFFSET: LazyLock<Regex> = LazyLock::new(|| {
        fixed(r"^(?:UTC|GMT|UT)?([+-])([0-9]{1,2})(?::([0-5]?[0-9])(?::([0-5][0-9]))?|([0-5][0-9]))?$")
    });
    let known = match name {
        "Z" | "UT" => "UTC",
        "PST" => "America/Los_Angeles",
        "MST" => "-07:00",
        "CST" => "America/Chicago",
        "EST" => "-05:00",
        "IST" => "Asia/Kolkata",
        "JST" => "Asia/Tokyo",
        "CTT" => "Asia/Shanghai",
        "AET" => "Australia/Sydney",
        "ECT" => "Europe/Paris",
        other => other,
    };
    let unknown = || error!(Invalid, "`{name}` is not a time zone.", hint = "Write 'Europe/Oslo' or '+02:00'.");
    let Some(parts) = OFFSET.captures(known) else { return known.parse().map(Zone::Region).map_err(|_| unknown()) };
    let number = |at: usize| parts.get(at).and_then(|part| part.as_str().parse().ok()).unwrap_or(0);
    let micros = clock_micros(number(2), number(3) + number(5), number(4));
    let micros = micros.filter(|micros| *micros <= 18 * HOUR_MICROS).ok_or_else(unknown)?;
    Ok(Zone::Fixed(if &parts[1] == "-" { -micros } else { micros }))
}

pub fn to_utc(local: i64, zone: Zone) -> Option<i64> {
    local.checked_sub(zone.offset_at(listed_twin(day_of(local)), local.rem_euclid(DAY_MICROS)))
}

pub fn from_utc(micros: i64, zone: Zone) -> Option<i64> {
    let offset = match zone {
        Zone::Fixed(offset) => offset,
        Zone::Region(region) => {
            let twin = at(listed_twin(day_of(micros)), micros.rem_euclid(DAY_MICROS))?;
            let twin = chrono::DateTime::from_timestamp_micros(twin)?.naive_utc();
            i64::from(region.offset_from_utc_datetime(&twin).fix().local_minus_utc()) * SECOND_MICROS
        }
    };
    micros.checked_add(offset)
}

/// The zones' changes are listed up to 2099, and Java carries their rules on. So a later day goes by one that has
/// the same date and weekday.
fn listed_twin(days: i64) -> i64 {
    let date = Date::of(days);
    if date.year < 2099 {
        return days.max(-100_000);
    }
    let mut twins = (2070..2099).filter_map(|year| civil::days(year, date.month, date.day));
    twins.find(|twin| weekday(*twin) == weekday(days)).unwrap_or(days)
}
