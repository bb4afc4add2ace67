//! `CAST` in Spark's ANSI mode, one value at a time.

use arrow::datatypes::{DataType, i256};
use deltaglass_core::model::civil::{self, SECOND_MICROS};
use deltaglass_core::model::spark_time;
use deltaglass_core::{Error, Result, error, words};

use super::decimals::{self, ParsedDecimal, Rounding};
use super::{Type, Unit, Value, display, intervals, nanos, times, variants};
use crate::expr::spark::session;

const MICRO_PLACES: i32 = 6;

pub fn is_allowed(from: &Type, to: &Type) -> bool {
    use Type::*;
    let is_exact = |kind: &Type| kind.is_numeric() && !kind.is_floating();
    match (from, to) {
        _ if from == to => true,
        (Opaque(_, stored), _) => *stored == DataType::Utf8 && *to == String,
        (Null, _) | (_, String | Collated(_)) => true,
        (Collated(_), _) => is_allowed(&String, to),
        (Time(_), other) => matches!(other, Time(_)) || is_exact(other),
        (Nanos { .. }, other) | (other, Nanos { .. }) => other.is_datetime() || matches!(other, String | Nanos { .. }),
        (Variant, _) => variants::can_cast_to(to),
        (_, Variant) => variants::can_hold(from),
        (Array(_), Array(_)) => is_allowed(&from.element(), &to.element()),
        (Map(..), Map(..)) => is_allowed(&from.key(), &to.key()) && is_allowed(&from.element(), &to.element()),
        (Struct(own), Struct(wanted)) => {
            own.len() == wanted.len() && own.iter().zip(wanted).all(|(own, wanted)| is_allowed(&own.kind, &wanted.kind))
        }
        (String, _) => !to.is_nested() && *to != Null,
        (Interval(..), Interval(..)) => from.is_in_months() == to.is_in_months(),
        (Interval(..), other) | (other, Interval(..)) => is_exact(other),
        (Boolean | Timestamp, other) | (other, Boolean | Timestamp) if other.is_numeric() => true,
        _ => (from.is_numeric() && to.is_numeric()) || (from.is_datetime() && to.is_datetime()),
    }
}

/// With `is_try`, a value or an element that does not fit becomes null.
pub fn cast(value: &Value, from: &Type, to: &Type, is_try: bool) -> Result<Value> {
    let converted = match (value, to) {
        _ if value.is_null() || from == to => return Ok(value.clone()),
        (Value::Text(_), _) if matches!(from, Type::Collated(_)) => return cast(value, &Type::String, to, is_try),
        (Value::Text(json), _) if *from == Type::Variant => {
            return variants::convert(&variants::read(json)?, to, is_try);
        }
        (_, Type::Variant) => Some(variants::of_value(value, from)?),
        (Value::Bytes(bytes), Type::String | Type::Collated(_)) => return utf8(bytes),
        (_, Type::String | Type::Collated(_)) => Some(display::text(value, from).into()),
        (Value::Int(micros), Type::Time(decimals)) => Some(times::cut(*micros, *decimals).into()),
        (Value::Int(micros), _) if matches!(from, Type::Time(_)) => of_digits((*micros).into(), MICRO_PLACES, to),
        (_, Type::Nanos { has_zone }) => nanos::of_value(value, from, *has_zone),
        (Value::List(_) | Value::Map(_), _) => return cast_inside(value, from, to, is_try),
        (Value::Text(text), _) => parse(text, to),
        (Value::Float(number), _) => of_float(*number, to),
        (Value::Bool(truth), _) => of_digits((*truth).into(), 0, to),
        (Value::Int(count), _) if from.is_datetime() => of_time(*count, from, to),
        (Value::Int(length), _) if !from.is_numeric() => of_interval(*length, from, to),
        _ => of_digits(value.digits(), decimals::scale_of(from), to),
    };
    match converted.and_then(|converted| converted.fitted(to).ok()) {
        Some(converted) => Ok(converted),
        None if is_try => Ok(Value::Null),
        None => Err(cast_error(&display::text(value, from), from, to)),
    }
}

pub fn cast_error(shown: &str, from: &Type, to: &Type) -> Error {
    let shown = words::clipped(shown, 60);
    if from.is_numeric() {
        error!(Invalid, "{shown} overflows the type {to}.", hint = "Use a wider type, or TRY_CAST to get null.")
    } else {
        error!(Invalid, "'{shown}' is not a valid {to}.", hint = "TRY_CAST gives null for such a value.")
    }
}

pub fn utf8(bytes: &[u8]) -> Result<Value> {
    let text = str::from_utf8(bytes).map_err(|_| {
        error!(Unsupported, "bytes that are not UTF-8 cannot become a string.", hint = "Use hex or base64 on them.")
    });
    Ok(text?.into())
}

fn cast_inside(value: &Value, from: &Type, to: &Type, is_try: bool) -> Result<Value> {
    let (own_element, element) = (from.element(), to.element());
    match to {
        Type::Struct(members) => {
            let fields = itertools::izip!(value.items(), from.members(), members);
            fields.map(|(field, own, wanted)| cast(field, &own.kind, &wanted.kind, is_try)).collect()
        }
        Type::Map(key_kind, _) => {
            let mut entries = Vec::new();
            for (key, item) in value.entries() {
                entries.push((cast(key, &from.key(), key_kind, false)?, cast(item, &own_element, &element, is_try)?));
            }
            Ok(entries.into())
        }
        _ => value.items().iter().map(|item| cast(item, &own_element, &element, is_try)).collect(),
    }
}

fn parse(text: &str, to: &Type) -> Option<Value> {
    let trimmed = spark_time::trimmed(text);
    // Java reads a letter after a float as its type.
    let float = trimmed.strip_suffix(['d', 'D', 'f', 'F']).filter(|rest| !rest.ends_with(char::is_alphabetic));
    Some(match to {
        Type::Binary => Vec::from(text).into(),
        Type::Boolean => match trimmed.to_lowercase().as_str() {
            "t" | "true" | "y" | "yes" | "1" => true.into(),
            "f" | "false" | "n" | "no" | "0" => false.into(),
            _ => return None,
        },
        Type::Float => f64::from(float.unwrap_or(trimmed).parse::<f32>().ok()?).into(),
        Type::Double => float.unwrap_or(trimmed).parse::<f64>().ok()?.into(),
        Type::Decimal(_, scale) => ParsedDecimal::parse(trimmed)?.at_scale((*scale).into(), Rounding::HalfUp)?.into(),
        Type::Date => spark_time::parse_date(text)?.into(),
        Type::Timestamp | Type::TimestampNtz => times::parse_timestamp(text, *to == Type::Timestamp)?.into(),
        Type::Time(decimals) => times::cut(times::parse_clock(trimmed)?, *decimals).into(),
        Type::CalendarInterval => intervals::parse_calendar(trimmed).ok()?,
        Type::Interval(first, last) => {
            let quoted = trimmed.split('\'').nth(1);
            let length = intervals::parse(quoted.unwrap_or(trimmed), *first, *last)?;
            let units = intervals::text(length, *first, *last);
            let has_these_units = units.rsplit('\'').next()?.eq_ignore_ascii_case(trimmed.rsplit('\'').next()?);
            (quoted.is_none() || has_these_units).then_some(length)?.into()
        }
        _ => trimmed.parse::<i64>().ok()?.into(),
    })
}

fn of_float(number: f64, to: &Type) -> Option<Value> {
    let whole = |number: f64| (i64::MIN as f64..=i64::MAX as f64).contains(&number).then_some(number as i64);
    Some(match to {
        Type::Boolean => (number != 0.0).into(),
        Type::Float | Type::Double => number.into(),
        Type::Decimal(_, scale) => match ParsedDecimal::of_double(number) {
            Some(written) => written.at_scale((*scale).into(), Rounding::HalfUp)?.into(),
            None => Value::Null,
        },
        Type::Timestamp => whole(number * SECOND_MICROS as f64)?.into(),
        _ => whole(number)?.into(),
    })
}

fn of_digits(digits: i128, scale: i32, to: &Type) -> Option<Value> {
    let at_scale = |wanted, rounding| decimals::rescaled(i256::from_i128(digits), scale, wanted, rounding);
    let whole = |wanted, rounding| i64::try_from(at_scale(wanted, rounding)?).ok();
    Some(match to {
        Type::Boolean => (digits != 0).into(),
        Type::Double => decimals::double(digits, scale).into(),
        Type::Float => f64::from(decimals::text(digits, scale).parse::<f32>().ok()?).into(),
        Type::Decimal(_, wanted) => at_scale((*wanted).into(), Rounding::HalfUp)?.into(),
        // Spark saturates at the limits of a timestamp, even in ANSI mode.
        Type::Timestamp if scale == 0 => i64::try_from(digits).ok()?.saturating_mul(SECOND_MICROS).into(),
        Type::Timestamp => whole(MICRO_PLACES, Rounding::TowardZero)?.into(),
        Type::Interval(_, Unit::Second) => whole(MICRO_PLACES, Rounding::HalfUp)?.into(),
        Type::Interval(_, last) if scale == 0 => {
            whole(0, Rounding::HalfUp)?.checked_mul(intervals::length(*last))?.into()
        }
        Type::Interval(_, last) => {
            let length = i256::from_i128(digits).checked_mul(intervals::length(*last).into())?;
            i64::try_from(decimals::rescaled(length, scale, 0, Rounding::HalfUp)?).ok()?.into()
        }
        _ => whole(0, Rounding::TowardZero)?.into(),
    })
}

fn of_time(count: i64, from: &Type, to: &Type) -> Option<Value> {
    let local = || if *from == Type::Date { civil::at(count, 0) } else { session::zone_of(from).to_local(count) };
    match (from, to) {
        (_, Type::Date) => Some(civil::day_of(local()?).into()),
        (_, Type::Timestamp | Type::TimestampNtz) => session::zone_of(to).to_utc(local()?).map(Value::from),
        _ if to.is_integral() => Some(count.div_euclid(SECOND_MICROS).into()),
        _ => of_float(count as f64 / SECOND_MICROS as f64, to),
    }
}

fn of_interval(length: i64, from: &Type, to: &Type) -> Option<Value> {
    match (from, to) {
        (_, Type::Interval(_, Unit::Second)) => Some(length.into()),
        (_, Type::Interval(_, last)) => Some((length - length % intervals::length(*last)).into()),
        (Type::Interval(_, Unit::Second), _) => of_digits(length.into(), MICRO_PLACES, to),
        (Type::Interval(_, last), _) => of_digits((length / intervals::length(*last)).into(), 0, to),
        _ => None,
    }
}
