//! Parses and formats intervals, which count months or microseconds, or else both and days.

use std::fmt::Write;

use deltaglass_core::model::civil::{DAY_MICROS, HOUR_MICROS, MINUTE_MICROS, SECOND_MICROS};
use deltaglass_core::{Error, Result, bail, error};
use itertools::Itertools;

use super::decimals::{self, ParsedDecimal, Rounding};
use super::{Type, Unit, Value};

const UNITS: [Unit; 6] = [Unit::Year, Unit::Month, Unit::Day, Unit::Hour, Unit::Minute, Unit::Second];

/// The length is in months for a year or a month, and otherwise in microseconds.
pub fn length(unit: Unit) -> i64 {
    match unit {
        Unit::Year => 12,
        Unit::Month => 1,
        Unit::Day => DAY_MICROS,
        Unit::Hour => HOUR_MICROS,
        Unit::Minute => MINUTE_MICROS,
        Unit::Second => SECOND_MICROS,
    }
}

fn units(first: Unit, last: Unit) -> impl Iterator<Item = Unit> {
    UNITS.into_iter().filter(move |unit| (first..=last).contains(unit))
}

/// The character that stands before a unit that is not the first.
fn separator(unit: Unit) -> char {
    match unit {
        Unit::Month => '-',
        Unit::Hour => ' ',
        _ => ':',
    }
}

pub fn text(total: i64, first: Unit, last: Unit) -> String {
    let mut text = String::from(if total < 0 { "-" } else { "" });
    let mut rest = total.unsigned_abs();
    for unit in units(first, last) {
        if unit != first {
            text.push(separator(unit));
        }
        let width = if unit >= Unit::Hour { 2 } else { 1 };
        let _ = write!(text, "{:0width$}", rest / length(unit).unsigned_abs());
        rest %= length(unit).unsigned_abs();
    }
    if last == Unit::Second && rest > 0 {
        text.push_str(format!(".{rest:06}").trim_end_matches('0'));
    }
    let units = Type::Interval(first, last).to_string().to_uppercase();
    units.replacen("INTERVAL", &format!("INTERVAL '{text}'"), 1)
}

/// Parses text such as `1-2` or `-3 04:05`, whose units are given.
pub fn parse(text: &str, first: Unit, last: Unit) -> Option<i64> {
    let text = text.trim();
    let mut rest = text.strip_prefix(['+', '-']).unwrap_or(text);
    let mut total: i128 = 0;
    let mut larger = None;
    for unit in units(first, last) {
        if larger.is_some() {
            rest = rest.strip_prefix(separator(unit))?;
        }
        let is_part = |letter: char| letter.is_ascii_digit() || (letter == '.' && unit == Unit::Second);
        let (number, after) = rest.split_at(rest.find(|letter| !is_part(letter)).unwrap_or(rest.len()));
        let part = amount(number, length(unit))?;
        if larger.is_some_and(|larger| part >= length(larger).into()) {
            return None;
        }
        total = total.checked_add(part)?;
        larger = Some(unit);
        rest = after;
    }
    let signed = if text.starts_with('-') { -total } else { total };
    signed.try_into().ok().filter(|_| rest.is_empty())
}

/// Multiplies a unit's length by a number. Only seconds may have a fraction.
fn amount(number: &str, length: i64) -> Option<i128> {
    let written = ParsedDecimal::parse(number).filter(|written| written.scale == 0 || length == SECOND_MICROS)?;
    decimals::rescaled(written.digits.checked_mul(length.into())?, written.scale, 0, Rounding::TowardZero)
}

/// The unit that a word such as `weeks` is counted in, and the word's own length.
pub fn named(word: &str) -> Option<(Unit, i64)> {
    let word = word.to_lowercase();
    Some(match word.strip_suffix('s').unwrap_or(&word) {
        "week" => (Unit::Day, 7 * DAY_MICROS),
        "millisecond" => (Unit::Second, 1000),
        "microsecond" => (Unit::Second, 1),
        other => {
            let unit = other.parse().ok()?;
            (unit, length(unit))
        }
    })
}

/// Parses alternating numbers and units, as in `1 day 2 hours`, into each unit with its amount.
fn amounts(text: &str) -> Option<Vec<(Unit, i128)>> {
    let words: Vec<&str> = text.split_whitespace().skip_while(|word| word.eq_ignore_ascii_case("interval")).collect();
    let amount_of = |pair: &[&str]| {
        let (unit, length) = named(pair.get(1)?)?;
        Some((unit, amount(pair[0], length)?))
    };
    words.chunks(2).map(amount_of).collect::<Option<_>>().filter(|_| !words.is_empty())
}

fn total(amounts: &[(Unit, i128)], counts: fn(Unit) -> bool) -> Option<i64> {
    let mut counted = amounts.iter().filter(|(unit, _)| counts(*unit));
    counted.try_fold(0_i128, |total, (_, amount)| total.checked_add(*amount))?.try_into().ok()
}

fn invalid(text: &str) -> Error {
    error!(Invalid, "'{text}' is not a valid interval.", hint = "Write INTERVAL 1 DAY 2 HOURS.")
}

/// Parses text such as `1 day 2 hours`.
pub fn parse_units(text: &str) -> Result<(i64, Type)> {
    let amounts = amounts(text).ok_or_else(|| invalid(text))?;
    let (first, last) = amounts.iter().map(|(unit, _)| *unit).minmax().into_option().ok_or_else(|| invalid(text))?;
    if first <= Unit::Month && last > Unit::Month {
        bail!(Invalid, "one interval cannot hold both months and days.", hint = "Add them one after the other.");
    }
    Ok((total(&amounts, |_| true).ok_or_else(|| invalid(text))?, Type::Interval(first, last)))
}

/// Parses text such as `1 month 2 days` into a calendar interval.
pub fn parse_calendar(text: &str) -> Result<Value> {
    let parts = || {
        let amounts = amounts(text)?;
        let months = total(&amounts, |unit| unit <= Unit::Month)?;
        let days = total(&amounts, |unit| unit == Unit::Day)? / DAY_MICROS;
        calendar([months, days, total(&amounts, |unit| unit > Unit::Day)?])
    };
    parts().ok_or_else(|| invalid(text))
}

/// Returns `None` if the months or the days overflow.
pub fn calendar(parts: [i64; 3]) -> Option<Value> {
    parts[..2].iter().all(|count| i32::try_from(*count).is_ok()).then(|| parts.into_iter().collect())
}

pub fn calendar_parts(interval: &Value) -> [i64; 3] {
    [0, 1, 2].map(|at| interval.items().get(at).map_or(0, Value::int))
}

pub fn calendar_text(parts: &[Value]) -> String {
    let [months, days, micros] = [0, 1, 2].map(|at| parts[at].int());
    let counts = [months / 12, months % 12, days, micros / HOUR_MICROS, micros % HOUR_MICROS / MINUTE_MICROS];
    let named = counts.into_iter().zip(UNITS).filter(|(count, _)| *count != 0);
    let mut words = named.map(|(count, unit)| format!("{count} {unit}s")).collect_vec();
    if micros % MINUTE_MICROS != 0 || words.is_empty() {
        let seconds = decimals::text((micros % MINUTE_MICROS).into(), 6);
        words.push(format!("{} seconds", seconds.trim_end_matches('0').trim_end_matches('.')));
    }
    words.join(" ")
}
