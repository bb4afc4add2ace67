//! Reads times as people type them: in digits, with a month's name as the history shows them, or as `2 days ago`.

use std::str::FromStr;

use chrono::{DateTime, Month, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta};
use itertools::Itertools;

use super::time;
use crate::{Result, bail, error};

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

/// Parses a length of time such as `7d`, `1h30min` or `7 days` into milliseconds. Table properties take only the last.
pub fn length(text: &str) -> Result<i64> {
    if words_of(text).iter().any(|word| word == "m") {
        bail!(Invalid, "`{text}` could mean minutes or months.", hint = "Write 6min, or 180d.");
    }
    length_with_minutes(text)
        .ok_or_else(|| error!(Invalid, "`{text}` is not a length of time.", hint = "Write it like 7d, 36h or 2 weeks."))
}

/// Like [`length`], and takes `m` for minutes. That suits looking back, but not a retention, where it would lose data.
pub fn length_with_minutes(text: &str) -> Option<i64> {
    let spelled = |word: &str| match word {
        "a" | "an" => "1".into(),
        "w" => "week".into(),
        "d" => "day".into(),
        "h" | "hr" | "hrs" => "hour".into(),
        "m" | "min" | "mins" => "minute".into(),
        "s" | "sec" | "secs" => "second".into(),
        _ => word.to_owned(),
    };
    time::parse_interval(&words_of(text).iter().map(|word| spelled(word)).join(" ")).ok()
}

/// Splits a text such as `1d 12h` into its numbers and its units.
fn words_of(text: &str) -> Vec<String> {
    let runs = text.chars().chunk_by(|letter| letter.is_alphabetic());
    let spaced = runs.into_iter().map(|(_, run)| String::from_iter(run)).join(" ");
    spaced.split_whitespace().map(str::to_lowercase).collect()
}

/// Returns how many milliseconds ago `now`, `yesterday`, `last week` or `2 days ago` is. As in git, `yesterday` is 24
/// hours ago, which means the same in every zone.
pub fn age(text: &str) -> Option<i64> {
    match text.trim().to_lowercase().as_str() {
        "now" => Some(0),
        "yesterday" => Some(time::DAY),
        "last week" => Some(7 * time::DAY),
        other => length_with_minutes(other.strip_suffix("ago")?),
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
    fn a_length_is_read_in_short_and_in_full() {
        for text in ["7d", "7D", " 7 d ", "7days", "1w", "168h", "6d 24h", "6d23h60min", "interval 7 days", "a week"] {
            assert_eq!(length(text), Ok(7 * time::DAY), "{text}");
        }
        assert_eq!(length("1.5h"), Ok(90 * 60_000));
        for text in ["", "7", "d", "-7d", "7x", "1mo", "1 month", "1,5h"] {
            assert!(length(text).unwrap_err().message.contains("not a length"), "{text}");
        }
        assert!(length("6m").unwrap_err().message.contains("minutes or months"));
    }

    #[test]
    fn an_age_counts_back_from_now() {
        let ages = ["Yesterday", "2 days ago", "2d ago", "an hour ago", "90m ago", "now"].map(age);
        assert_eq!(ages, [24.0, 48.0, 48.0, 1.0, 1.5, 0.0].map(|hours| Some((hours * 3.6e6) as i64)));
        assert_eq!(["2 days", "ago", "tomorrow", "1 month ago"].map(age), [None; 4]);
    }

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
