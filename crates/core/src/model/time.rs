//! Instants, as milliseconds since 1970, and the lengths of time in table properties.

use std::str::FromStr;
use std::time::SystemTime;

use chrono::{DateTime, SecondsFormat, Utc};

use super::typed_time;
use crate::{Error, Result, Version, bail, error};

pub const HOUR: i64 = 3_600_000;
pub const DAY: i64 = 24 * HOUR;
/// Two clocks that differ by no more than this count as agreeing.
pub const CLOCK_TOLERANCE: i64 = 60_000;

pub fn now() -> i64 {
    millis(SystemTime::now())
}

pub fn millis(instant: SystemTime) -> i64 {
    instant.duration_since(SystemTime::UNIX_EPOCH).map_or(0, |since| since.as_millis().try_into().unwrap_or(i64::MAX))
}

pub fn utc(millis: i64) -> DateTime<Utc> {
    const YEAR_9999: i64 = 253_402_300_799_999;
    DateTime::from_timestamp_millis(millis.clamp(0, YEAR_9999)).unwrap_or_default()
}

pub fn rfc3339(millis: i64) -> String {
    utc(millis).to_rfc3339_opts(SecondsFormat::Millis, true)
}

/// Formats a time as `2026-03-01 14:30:00 UTC`, with milliseconds if it has any.
pub fn readable(millis: i64) -> String {
    utc(millis).format("%Y-%m-%d %H:%M:%S%.f UTC").to_string()
}

/// Parses a Spark interval such as `interval 1 week 2 days` into milliseconds. Months vary, so they are refused.
pub fn parse_interval(text: &str) -> Result<i64> {
    let lower = text.to_lowercase();
    let words: Vec<&str> = lower.split_whitespace().map(|word| word.trim_matches('\'')).collect();
    let words = words.strip_prefix(&["interval"]).unwrap_or(&words);
    let part = |pair: &[&str]| {
        let [amount, unit] = pair else { return None };
        let size = match unit.strip_suffix('s').unwrap_or(unit) {
            "week" => 7.0 * DAY as f64,
            "day" => DAY as f64,
            "hour" => HOUR as f64,
            "minute" => 60_000.0,
            "second" => 1000.0,
            "millisecond" => 1.0,
            "microsecond" => 0.001,
            _ => return None,
        };
        let is_number = amount.chars().all(|letter| letter.is_ascii_digit() || letter == '.');
        if is_number { Some(amount.parse::<f64>().ok()? * size) } else { None }
    };
    match words.chunks(2).map(part).sum::<Option<f64>>() {
        Some(total) if !words.is_empty() => Ok(total.ceil() as i64),
        _ => {
            bail!(Invalid, "`{text}` is not a length of time.", hint = "Write it like `interval 7 days` or `36 hours`.")
        }
    }
}

/// Formats an interval that Spark and deltalake both read back as `millis`, rounded up to a second.
pub fn interval(millis: i64) -> String {
    let units = [(DAY, "days"), (HOUR, "hours"), (60_000, "minutes")];
    let (size, unit) = units.into_iter().find(|(size, _)| millis % size == 0).unwrap_or((1000, "seconds"));
    format!("interval {} {unit}", millis.saturating_add(size - 1) / size)
}

/// Which version a user asked for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum At {
    #[default]
    Latest,
    Version(Version),
    Time(i64),
}

impl FromStr for At {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        if text.eq_ignore_ascii_case("latest") {
            return Ok(Self::Latest);
        }
        if let Some(age) = typed_time::age(text) {
            return Ok(Self::Time(now().saturating_sub(age)));
        }
        let version = text.strip_prefix(['v', 'V']).unwrap_or(text).parse().map(Self::Version);
        version.or_else(|_| typed_time::parse(text).map(Self::Time)).map_err(|_| {
            error!(
                Invalid,
                "`{text}` is not a version or a time.",
                hint = "Write 12, yesterday, 2 days ago, 2026-03-01 or 2026-03-01 14:30:00."
            )
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn intervals_combine_units_in_any_case() {
        assert_eq!(parse_interval("INTERVAL 1 week 20 Days"), Ok(27 * DAY));
        assert_eq!(parse_interval(&interval(36 * HOUR)), Ok(36 * HOUR));
        for text in ["forever", "interval", "7", "-1 days", "1 month", "nan days", "1e9 days"] {
            assert!(parse_interval(text).is_err(), "{text}");
        }
    }
}
