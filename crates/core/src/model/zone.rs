//! Time zones, as Spark names and applies them.

use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use chrono::{DateTime, Offset, TimeDelta, TimeZone};
use chrono_tz::Tz;
use regex::Regex;

use super::civil::{self, DAY_MICROS, Date, HOUR_MICROS, SECOND_MICROS, day_of, weekday};
use crate::{Error, Result, error, fixed_regex};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Zone {
    /// The offset is in microseconds ahead of UTC.
    Fixed(i64),
    Region(Tz),
}

impl Zone {
    pub const UTC: Self = Self::Fixed(0);

    /// Reads a region, an offset, or one of Java's short names.
    pub fn parse(name: &str) -> Result<Self> {
        static OFFSET: LazyLock<Regex> = LazyLock::new(|| {
            fixed_regex(r"^(?:UTC|GMT|UT)?([+-])([0-9]{1,2})(?::([0-5]?[0-9])(?::([0-5][0-9]))?|([0-5][0-9]))?$")
        });
        let known = match name {
            "Z" | "UT" | "UTC" | "GMT" => return Ok(Self::UTC),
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
        let Some(parts) = OFFSET.captures(known) else { return known.parse().map(Self::Region).map_err(|_| unknown()) };
        let number = |at: usize| parts.get(at).and_then(|part| part.as_str().parse().ok()).unwrap_or(0);
        let micros = civil::clock_micros(number(2), number(3) + number(5), number(4));
        let micros = micros.filter(|micros| *micros <= 18 * HOUR_MICROS).ok_or_else(unknown)?;
        Ok(Self::Fixed(if &parts[1] == "-" { -micros } else { micros }))
    }

    /// An Arrow timestamp with no zone counts as UTC too.
    pub fn is_utc(name: Option<&str>) -> bool {
        name.is_none_or(|name| Self::parse(name) == Ok(Self::UTC))
    }

    #[inline]
    pub fn to_utc(self, local: i64) -> Option<i64> {
        let region = match self {
            Self::Fixed(offset) => return local.checked_sub(offset),
            Self::Region(region) => region,
        };
        let equivalent = equivalent_time(local)?;
        // A local time in a daylight saving gap takes the offset from before the gap.
        let before = || region.offset_from_utc_datetime(&(equivalent - TimeDelta::days(1)));
        let offset = region.offset_from_local_datetime(&equivalent).earliest().unwrap_or_else(before);
        local.checked_sub(i64::from(offset.fix().local_minus_utc()) * SECOND_MICROS)
    }

    #[inline]
    pub fn to_local(self, utc: i64) -> Option<i64> {
        let region = match self {
            Self::Fixed(offset) => return utc.checked_add(offset),
            Self::Region(region) => region,
        };
        let offset = region.offset_from_utc_datetime(&equivalent_time(utc)?);
        utc.checked_add(i64::from(offset.fix().local_minus_utc()) * SECOND_MICROS)
    }
}

impl Default for Zone {
    fn default() -> Self {
        Self::UTC
    }
}

impl FromStr for Zone {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::parse(name.trim())
    }
}

/// Writes a name that [`Zone::parse`] and Spark both read.
impl fmt::Display for Zone {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Region(region) => out.write_str(region.name()),
            Self::UTC => out.write_str("UTC"),
            Self::Fixed(offset) => {
                let seconds = offset.abs() / SECOND_MICROS;
                write!(out, "{}{:02}:{:02}", if offset < 0 { '-' } else { '+' }, seconds / 3600, seconds / 60 % 60)?;
                if seconds % 60 == 0 { Ok(()) } else { write!(out, ":{:02}", seconds % 60) }
            }
        }
    }
}

/// chrono-tz lists transitions up to 2099, but Java applies the rules forever. So a later time borrows the offset of
/// an earlier year in which its date falls on the same weekday.
fn equivalent_time(micros: i64) -> Option<chrono::NaiveDateTime> {
    // No zone's rules change before this day.
    let mut days = day_of(micros).max(-100_000);
    let date = Date::of(days);
    if date.year >= 2099 {
        let mut candidates = (2070..2099).filter_map(|year| civil::days(year, date.month, date.day));
        days = candidates.find(|equivalent| weekday(*equivalent) == weekday(days))?;
    }
    Some(DateTime::from_timestamp_micros(civil::at(days, micros.rem_euclid(DAY_MICROS))?)?.naive_utc())
}
