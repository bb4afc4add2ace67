//! Variants, which are held as their JSON text.

use std::borrow::Cow;

use deltaglass_core::{Result, bail, error, words};
use itertools::Itertools;

use super::decimals::{self, ParsedDecimal, Rounding};
use super::json::{self, Grammar, Json, Shape};
use super::{Type, Value, casts, display};

/// A variant cannot hold a type such as a date, which JSON would forget and then show differently.
pub fn can_hold(kind: &Type) -> bool {
    match kind {
        Type::Array(element) => can_hold(element),
        other => other.is_numeric() || matches!(other, Type::Null | Type::Boolean | Type::String | Type::Variant),
    }
}

pub fn can_cast_to(kind: &Type) -> bool {
    let is_lost = |kind: &Type| match kind {
        Type::Map(key, _) => **key != Type::String,
        other => {
            matches!(other, Type::Null | Type::Binary | Type::Time(_) | Type::Interval(..) | Type::CalendarInterval)
        }
    };
    kind.find(is_lost).is_none()
}

pub fn of_value(value: &Value, kind: &Type) -> Result<Value> {
    let text = match (value, kind) {
        (Value::List(items), _) => {
            let items: Vec<Value> = items.iter().map(|item| of_value(item, &kind.element())).try_collect()?;
            format!("[{}]", items.iter().map(Value::text).join(","))
        }
        (Value::Text(json), Type::Variant) => json.clone(),
        (Value::Text(text), _) => json::quoted(text),
        (Value::Float(number), _) if !number.is_finite() => bail!(Unsupported, "a variant cannot hold {number} here."),
        (Value::Decimal(_), _) => return of_json(&display::text(value, kind)),
        _ => display::text(value, kind),
    };
    Ok(text.into())
}

/// A variant's keys are sorted, and none repeats.
pub fn of_json(text: &str) -> Result<Value> {
    fn sort_keys(json: &mut Json<'_>) -> bool {
        match &mut json.shape {
            Shape::Array(items) => items.iter_mut().all(sort_keys),
            Shape::Object(members) => {
                members.sort_by(|(left, _), (right, _)| left.encode_utf16().cmp(right.encode_utf16()));
                members.iter().map(|(key, _)| key).all_unique() && members.iter_mut().all(|(_, item)| sort_keys(item))
            }
            _ => true,
        }
    }
    let mut json = read(text)?;
    if !sort_keys(&mut json) {
        bail!(Invalid, "an object in '{}' has one key twice.", words::clipped(text, 60));
    }
    Ok(json.compact(number_text).into())
}

pub fn read(text: &str) -> Result<Json<'_>> {
    Json::parse(text, Grammar::Standard).ok_or_else(|| {
        error!(Invalid, "'{}' is not valid JSON.", words::clipped(text, 60), hint = "try_parse_json gives null for it.")
    })
}

/// A number without an exponent is exact, if a decimal can hold it.
fn number(json: &Json<'_>) -> (Value, Type) {
    if let Ok(integer) = json.source.parse::<i64>() {
        return (integer.into(), Type::Long);
    }
    if let Some(written) = ParsedDecimal::parse(json.source).filter(|_| !json.source.contains(['e', 'E']))
        && let Some(kind) = written.kind()
    {
        return (written.at_scale(decimals::scale_of(&kind), Rounding::HalfUp).into(), kind);
    }
    (json.source.parse::<f64>().ok().into(), Type::Double)
}

/// The type of a variant that is neither an array nor an object.
pub fn leaf_type(json: &Json<'_>) -> Type {
    match json.shape {
        Shape::Bool(_) => Type::Boolean,
        Shape::Text(_) => Type::String,
        Shape::Number => match number(json) {
            // A decimal does not keep the zeros at its end.
            (_, Type::Decimal(..)) => {
                ParsedDecimal::parse(&number_text(json)).and_then(|own| own.kind()).unwrap_or(Type::Double)
            }
            (_, kind) => kind,
        },
        _ => Type::Null,
    }
}

fn number_text(json: &Json<'_>) -> String {
    let (value, kind) = number(json);
    let text = display::text(&value, &kind);
    if decimals::scale_of(&kind) > 0 { text.trim_end_matches('0').trim_end_matches('.').into() } else { text }
}

/// Casts a variant to a string. A string loses its quotes, and anything else stays JSON.
pub fn text(json: &str) -> String {
    match read(json).map(|json| json.shape) {
        Ok(Shape::Text(text)) => text.into_owned(),
        _ => json.into(),
    }
}

pub fn convert(json: &Json<'_>, to: &Type, is_try: bool) -> Result<Value> {
    let element = to.element();
    let (value, kind) = match (&json.shape, to) {
        (_, Type::Variant) => return Ok(json.source.into()),
        (Shape::Null, _) => return Ok(Value::Null),
        (Shape::Array(items), Type::Array(_)) => {
            return items.iter().map(|item| convert(item, &element, is_try)).collect();
        }
        (Shape::Object(members), Type::Map(..)) => {
            let entry =
                |(key, item): &(Cow<'_, str>, Json<'_>)| Ok((key.as_ref().into(), convert(item, &element, is_try)?));
            return members.iter().map(entry).collect::<Result<Vec<(Value, Value)>>>().map(Value::Map);
        }
        (Shape::Object(members), Type::Struct(wanted)) => {
            let field = |wanted: &super::Member| match members.iter().find(|(key, _)| *key == wanted.name) {
                Some((_, item)) => convert(item, &wanted.kind, is_try),
                None => Ok(Value::Null),
            };
            return wanted.iter().map(field).collect();
        }
        (Shape::Array(_) | Shape::Object(_) | Shape::Number, Type::String) => return Ok(json.source.into()),
        (Shape::Array(_) | Shape::Object(_), _) => (Value::Null, Type::Variant),
        (Shape::Bool(truth), _) => ((*truth).into(), Type::Boolean),
        (Shape::Text(text), _) => (text.as_ref().into(), Type::String),
        (Shape::Number, _) => number(json),
    };
    if kind != Type::Variant && casts::is_allowed(&kind, to) {
        return casts::cast(&value, &kind, to, is_try);
    }
    if is_try { Ok(Value::Null) } else { Err(casts::cast_error(json.source, &Type::Variant, to)) }
}
