//! Reads times as people type them: in digits, or with a month's name as the history shows them.

use std::str::FromStr;

use chrono::{DateTime, Month, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta};

use crate::{Result, bail};

/// Parses a date, a date and time, or RFC 3339. The time is in UTC unless it names a zone.
pub fn parse(text: &str) -> Result<i64> {
    let plain = text.trim().to_uppercase().replacen('T', " ", usize::from(text.trim().find(['T', 't']) == Some(10)));
    let plain = plain.trim_end_matches("UTC").trim_end_matches('Z').trim_end();
    let clock = ["%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%d %H:%M"].iter().find_map(|form| {
        let zoned = DateTime::parse_from_str(plain, &format!("{form} %#z")).map(|time| time.naive_utc());
        zoned.or_else(|_| NaiveDateTime::parse_from_str(plain, form)).ok()
    });
    let has_full_year = plain.find('-') == Some(4);
    match clock.or_else(|| NaiveDate::from_str(plain).ok().map(NaiveDateTime::from)) {
        Some(time) if has_full_year => Ok(time.and_utc().timestamp_millis()),
        _ => bail!(
            Invalid,
            "`{text}` is not a time.",
            hint = "Write 2026-03-01, 2026-03-01 14:30:00 or 2026-03-01T14:30:00+02:00."
        ),
    }
}

/// A day, a minute or a second, which may lack its year. It has no zone.
pub struct PartialDate {
    pub year: Option<i32>,
    pub month: u32,
    pub day: u32,
    pub time: NaiveTime,
    pub length: TimeDelta,
}

impl PartialDate {
    /// Parses `Mar 1`, `Mar 1, 14:30:00` or `March 1 2026, 14:30`.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.replace(',', " ");
        let mut words = text.split_whitespace().peekable();
        let month = words.next()?.parse::<Month>().ok()?.number_from_month();
        let day = words.next()?.parse().ok()?;
        let year = words.next_if(|word| word.len() == 4 && !word.contains(':'));
        let year: Option<i32> = year.map(str::parse).transpose().ok()?;
        let (time, length) = match words.next() {
            None => (NaiveTime::MIN, TimeDelta::days(1)),
            Some(word) => match NaiveTime::parse_from_str(word, "%T") {
                Ok(time) => (time, TimeDelta::seconds(1)),
                Err(_) => (NaiveTime::parse_from_str(word, "%R").ok()?, TimeDelta::minutes(1)),
            },
        };
        words.next().is_none().then_some(Self { year, month, day, time, length })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_format_of_a_time_agrees() {
        for text in ["2026-03-01 14:30:00", "2026-03-01t14:30z", "2026-03-01T16:30:00+02:00", "2026-03-01 14:30 UTC"] {
            assert_eq!(parse(text), Ok(1_772_375_400_000), "{text}");
        }
        assert_eq!(parse("2026-03-01"), Ok(1_772_323_200_000));
        for text in ["", "yesterday", "2026-13-01", "01-03-26", "03/01/2026"] {
            assert!(parse(text).is_err(), "{text}");
        }
    }
}
