//! Reads dates and times by Spark's rules, for casts and for partition values.

use std::sync::LazyLock;

use regex::Regex;

use super::civil::{self, clock_micros, fraction_micros};
use super::zone::Zone;
use crate::fixed_regex;

/// Trims the spaces and control characters that Spark's casts ignore.
pub fn trimmed(text: &str) -> &str {
    text.trim_matches(|letter: char| letter == ' ' || letter.is_ascii_control())
}

/// Parses a year with an optional month and day, as days since 1970. Text after a space or a `T` is ignored.
pub fn parse_date(text: &str) -> Option<i64> {
    static FORM: LazyLock<Regex> =
        LazyLock::new(|| fixed_regex(r"^([+-]?[0-9]{4,7})(?:-([0-9]{1,2})(?:-([0-9]{1,2})(?s:[ T].*)?)?)?$"));
    let parts = FORM.captures(trimmed(text))?;
    let number = |at: usize| parts.get(at).map_or(Some(1), |part| part.as_str().parse().ok());
    civil::days(parts[1].parse().ok()?, number(2)?, number(3)?)
}

/// A time as it is written, before its zone is applied.
pub struct Timestamp {
    /// Microseconds since 1970, on the clock of its zone.
    pub local: i64,
    pub zone: Option<Zone>,
    /// Java omits seconds that are zero, and Spark's cast then accepts no zone.
    pub has_seconds: bool,
}

impl Timestamp {
    /// Parses a date and a time. Each of them may omit its last parts.
    pub fn parse(text: &str) -> Option<Self> {
        static DATE: LazyLock<Regex> =
            LazyLock::new(|| fixed_regex(r"^[+-]?[0-9]{4,6}(?:-[0-9]{1,2}(?:-[0-9]{1,2}(?:[ T](.+))?)?)?$"));
        let clock = DATE.captures(trimmed(text))?.get(1).map_or("0", |clock| clock.as_str());
        Self::on_day(parse_date(text)?, clock)
    }

    /// Reads a time of day, which may have a zone.
    pub fn on_day(days: i64, clock: &str) -> Option<Self> {
        static CLOCK: LazyLock<Regex> = LazyLock::new(|| {
            fixed_regex(r"^([0-9]{1,2})(?::([0-9]{1,2})(?::([0-9]{1,2})(?:\.([0-9]*))?)?([^0-9].*)?)?$")
        });
        let parts = CLOCK.captures(clock)?;
        let part = |at: usize| parts.get(at).map_or("", |found| found.as_str());
        let number = |at: usize| part(at).parse::<i64>().unwrap_or(0);
        let local = civil::at(days, clock_micros(number(1), number(2), number(3))? + fraction_micros(part(4))?)?;
        let zone = if part(5).is_empty() { None } else { Some(Zone::parse(part(5).trim()).ok()?) };
        Some(Self { local, zone, has_seconds: !part(3).is_empty() })
    }

    pub fn utc(&self) -> Option<i64> {
        self.zone.unwrap_or(Zone::UTC).to_utc(self.local)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::civil::{DAYS_TO_1900, date_text, time_text};

    #[test]
    fn extreme_dates_and_times_round_trip() {
        assert_eq!(time_text(i64::MAX), "+294247-01-10T04:00:54.775807");
        assert_eq!(time_text(i64::MIN), "-290308-12-21T19:59:05.224192");
        assert_eq!(date_text(i32::MAX.into()), "+5881580-07-11");
        assert_eq!(date_text(DAYS_TO_1900), "1900-01-01");
        for micros in [i64::MIN, -62_198_755_200_000_000, -1, 0, 253_402_300_800_000_000, i64::MAX] {
            assert_eq!(Timestamp::parse(&time_text(micros)).unwrap().utc(), Some(micros));
        }
    }

    #[test]
    fn every_format_of_a_zone_agrees() {
        for zone in ["+02:00", "+0200", "+02", " GMT+2", " Europe/Oslo"] {
            let time = Timestamp::parse(&format!("2024-06-01 02:00{zone}")).unwrap();
            assert_eq!(time.utc(), Some(1_717_200_000_000_000));
        }
        assert!(!Timestamp::parse("2024-06-01T02:00Z").unwrap().has_seconds);
        for text in ["2023-02-29", "2024-01-01 24:00:00", "2024-01-01 00:00:00 Mars", "24-01-01"] {
            assert!(Timestamp::parse(text).is_none(), "{text}");
        }
    }
}
