//! Dates and times over the whole range that Delta stores, which is wider than chrono's.

use std::sync::LazyLock;

use chrono::{Datelike, NaiveDate, Offset, TimeZone};
use chrono_tz::Tz;
use regex::Regex;

pub const SECOND_MICROS: i64 = 1_000_000;
pub const DAY_MICROS: i64 = 86_400 * SECOND_MICROS;
/// 1900-01-01. Before it, engines disagree on the calendar and on zones' offsets.
pub const DAYS_TO_1900: i64 = -25_567;

/// The Gregorian calendar repeats every 400 years, so any date has a twin that chrono knows.
const CYCLE_YEARS: i64 = 400;
const CYCLE_DAYS: i64 = 146_097;

/// Days since 1970, in the proleptic Gregorian calendar.
pub fn days(year: i64, month: u32, day: u32) -> Option<i64> {
    let twin = NaiveDate::from_ymd_opt(year.rem_euclid(CYCLE_YEARS) as i32, month, day)?;
    Some(i64::from(twin.to_epoch_days()) + year.div_euclid(CYCLE_YEARS) * CYCLE_DAYS)
}

pub struct Date {
    pub year: i64,
    pub month: u32,
    pub day: u32,
}

impl Date {
    pub fn of(days: i64) -> Self {
        let twin = NaiveDate::from_epoch_days(days.rem_euclid(CYCLE_DAYS) as i32).unwrap_or_default();
        let year = i64::from(twin.year()) + days.div_euclid(CYCLE_DAYS) * CYCLE_YEARS;
        Self { year, month: twin.month(), day: twin.day() }
    }
}

/// As ISO 8601 spells it, with a sign outside the years 0 to 9999.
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

/// A date, and a time that may lie on another day once its zone is taken into account.
pub struct Moment {
    pub days: i64,
    micros_of_day: i64,
}

impl Moment {
    /// A date, perhaps with a time, perhaps with a zone. The year may have a sign and more than four digits.
    pub fn parse(text: &str) -> Option<Self> {
        static FORM: LazyLock<Regex> = LazyLock::new(|| {
            let form = r"^([+-]?\d{4,7})-(\d\d?)-(\d\d?)(?:[ Tt](\d\d?):(\d\d)(?::(\d\d)(?:\.(\d+))?)? ?(\S*))?$";
            Regex::new(form).expect("the pattern is fixed, and tested")
        });
        let parts = FORM.captures(text.trim())?;
        let part = |at: usize| parts.get(at).map_or("", |found| found.as_str());
        let number = |at: usize| if part(at).is_empty() { Some(0) } else { part(at).parse::<u32>().ok() };
        let days = days(part(1).parse().ok()?, number(2)?, number(3)?)?;
        let fraction = format!("{:0<6.6}", part(7)).parse().ok()?;
        let clock = chrono::NaiveTime::from_hms_micro_opt(number(4)?, number(5)?, number(6)?, fraction)?;
        let local = (clock - chrono::NaiveTime::MIN).num_microseconds()?;
        let offset = Zone::parse(part(8))?.offset_at(days, local);
        Some(Self { days, micros_of_day: local - offset })
    }

    pub fn micros(&self) -> Option<i64> {
        (i128::from(self.days) * i128::from(DAY_MICROS) + i128::from(self.micros_of_day)).try_into().ok()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Zone {
    /// Microseconds ahead of UTC.
    Fixed(i64),
    Region(Tz),
}

impl Zone {
    /// Nothing, `Z`, `+02:00`, `GMT+2` or `Europe/Oslo`.
    pub fn parse(text: &str) -> Option<Self> {
        let offset = text.trim_start_matches("UTC").trim_start_matches("GMT");
        if matches!(offset, "" | "Z" | "z") {
            return Some(Self::Fixed(0));
        }
        let Some(digits) = offset.strip_prefix(['+', '-']) else { return text.parse().ok().map(Self::Region) };
        let digits = if digits.len() == 1 { format!("0{digits}") } else { digits.replace(':', "") };
        let all: i64 = format!("{digits:0<6}").parse().ok().filter(|all| (0..=180_000).contains(all))?;
        let micros = (all / 10_000 * 3600 + all / 100 % 100 * 60 + all % 100) * SECOND_MICROS;
        Some(Self::Fixed(if offset.starts_with('-') { -micros } else { micros }))
    }

    /// For the zone of an Arrow timestamp, where none also counts.
    pub fn is_utc(name: Option<&str>) -> bool {
        Self::parse(name.unwrap_or_default()) == Some(Self::Fixed(0))
    }

    /// How far ahead of UTC a local time is, in microseconds.
    pub fn offset_at(self, days: i64, micros_of_day: i64) -> i64 {
        let region = match self {
            Self::Fixed(micros) => return micros,
            Self::Region(region) => region,
        };
        // No zone's rules change outside these days.
        let micros = days.clamp(-100_000, 100_000) * DAY_MICROS + micros_of_day;
        let local = chrono::DateTime::from_timestamp_micros(micros).unwrap_or_default().naive_utc();
        // A time that a change of the clocks skipped goes by the offset before it.
        let before = || region.offset_from_utc_datetime(&(local - chrono::TimeDelta::days(1)));
        let offset = region.offset_from_local_datetime(&local).earliest().unwrap_or_else(before);
        i64::from(offset.fix().local_minus_utc()) * SECOND_MICROS
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_ends_of_time_read_back_as_they_are_written() {
        assert_eq!(time_text(i64::MAX), "+294247-01-10T04:00:54.775807");
        assert_eq!(time_text(i64::MIN), "-290308-12-21T19:59:05.224192");
        assert_eq!(date_text(i32::MAX.into()), "+5881580-07-11");
        assert_eq!(date_text(DAYS_TO_1900), "1900-01-01");
        for micros in [i64::MIN, -62_198_755_200_000_000, -1, 0, 253_402_300_800_000_000, i64::MAX] {
            assert_eq!(Moment::parse(&time_text(micros)).unwrap().micros(), Some(micros));
        }
    }

    #[test]
    fn every_spelling_of_a_zone_agrees() {
        for zone in ["+02:00", "+0200", "+02", " GMT+2", " Europe/Oslo"] {
            assert_eq!(
                Moment::parse(&format!("2024-06-01 02:00{zone}")).unwrap().micros(),
                Some(1_717_200_000_000_000)
            );
        }
        for text in ["2023-02-29", "2024-01-01 24:00:00", "2024-01-01 00:00:00 Mars", "24-01-01"] {
            assert!(Moment::parse(text).is_none(), "{text}");
        }
    }
}
