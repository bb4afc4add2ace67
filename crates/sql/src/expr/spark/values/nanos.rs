//! Times in nanoseconds, which Spark lacks. One is held as its text, whose nine decimals make it sort as the time does.

use std::sync::LazyLock;

use chrono::{DateTime, Datelike};
use deltaglass_core::fixed_regex;
use regex::Regex;

use super::{Type, Value, casts, times};

/// Converts text, a date or a timestamp. Returns `None` if it is not a time, or if its text would not sort.
pub fn of_value(value: &Value, from: &Type, has_zone: bool) -> Option<Value> {
    let (micros, nanos) = match from {
        _ if from.is_datetime() => {
            let plain = if has_zone { Type::Timestamp } else { Type::TimestampNtz };
            (casts::cast(value, from, &plain, false).ok()?.int(), 0)
        }
        _ => (times::parse_timestamp(value.text(), has_zone)?, beyond_micros(value.text())?),
    };
    let time = DateTime::from_timestamp_micros(micros).filter(|time| (0..=9999).contains(&time.year()))?;
    let zone = if has_zone { "Z" } else { "" };
    Some(format!("{}{nanos:03}{zone}", time.format("%Y-%m-%dT%H:%M:%S%.6f")).into())
}

pub fn is_finer_than_micros(text: &str) -> bool {
    beyond_micros(text) != Some(0)
}

/// Parses the seventh to ninth decimals of a time's seconds. Returns `None` if the time is finer still.
fn beyond_micros(text: &str) -> Option<u32> {
    static DECIMALS: LazyLock<Regex> = LazyLock::new(|| fixed_regex(r"\.[0-9]{6}([0-9]+)"));
    let Some(parts) = DECIMALS.captures(text) else { return Some(0) };
    let digits = parts[1].trim_end_matches('0');
    if digits.len() > 3 { None } else { format!("{digits:0<3}").parse().ok() }
}
