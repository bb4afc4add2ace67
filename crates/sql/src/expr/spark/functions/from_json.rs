//! `from_json`. As in Spark's permissive mode, a field that does not fit is null, and the others stay.

use deltaglass_core::model::civil::SECOND_MICROS;
use deltaglass_core::{Result, bail};

use super::Library;
use super::json::{copied_number, refuse_options};
use crate::expr::spark::kernel::Call;
use crate::expr::spark::syntax;
use crate::expr::spark::term::Term;
use crate::expr::spark::values::json::{Grammar, Json, Shape};
use crate::expr::spark::values::{Member, Type, Value, casts, variants};

/// A field of this name holds the text of a row that does not fit.
const CORRUPT_RECORD: &str = "_corrupt_record";

pub fn add(library: &mut Library) {
    library.build("from_json(string, string, any?)", from_json);
}

fn from_json(call: Call) -> Result<Term> {
    refuse_options(&call, 2)?;
    let kind = syntax::schema(call.constant(1)?.text())?;
    let is_unread = |kind: &Type| match kind {
        Type::Map(key, _) => **key != Type::String,
        other => matches!(other, Type::Binary | Type::Interval(..)),
    };
    if let Some(unread) = kind.find(is_unread).or((!kind.is_nested()).then_some(&kind)) {
        bail!(
            Unsupported,
            "from_json cannot give {unread}.",
            hint = "Read it as a string inside a struct, and cast that."
        );
    }
    let corrupt_at = kind.members().iter().position(|member| member.name == CORRUPT_RECORD);
    if corrupt_at.is_some_and(|at| kind.members()[at].kind != Type::String) {
        bail!(Invalid, "the field {CORRUPT_RECORD} must be a string.");
    }
    let others = Type::Struct(kind.members().iter().filter(|member| member.name != CORRUPT_RECORD).cloned().collect());
    Ok(call.rows(kind.clone(), move |row| {
        if row[0].text().trim_matches([' ', '\t', '\n', '\r']).is_empty() {
            return Value::Null;
        }
        let whole = Json::parse(row[0].text(), Grammar::Rows);
        let is_sound = |whole: &Json<'_>| whole.shape != Shape::Null && fits(whole, &others);
        let corrupt_record = corrupt_at.map(|at| (at, whole.as_ref().is_some_and(is_sound)));
        let read = whole.and_then(|whole| match (&whole.shape, &kind) {
            (Shape::Object(_), Type::Array(element)) if !element.members().is_empty() => {
                Some(vec![read(&whole, element)?].into())
            }
            _ => read(&whole, &kind).filter(|value| !value.is_null()),
        });
        let Type::Struct(members) = &kind else { return read.into() };
        let mut fields = if let Some(Value::List(fields)) = read { fields } else { vec![Value::Null; members.len()] };
        if let Some((at, is_sound)) = corrupt_record {
            fields[at] = if is_sound { Value::Null } else { row[0].clone() };
        }
        fields.into()
    }))
}

/// Whether the whole value can be read as `kind`, at any depth.
fn fits(json: &Json<'_>, kind: &Type) -> bool {
    match (&json.shape, kind) {
        (Shape::Array(items), Type::Array(element)) => items.iter().all(|item| fits(item, element)),
        (Shape::Object(members), Type::Map(_, element)) => members.iter().all(|(_, item)| fits(item, element)),
        (Shape::Object(members), Type::Struct(wanted)) => members.iter().all(|(key, item)| {
            wanted.iter().filter(|wanted| wanted.name == *key).all(|wanted| fits(item, &wanted.kind))
        }),
        _ => read(json, kind).is_some(),
    }
}

/// Returns `None` where the value does not fit.
fn read(json: &Json<'_>, kind: &Type) -> Option<Value> {
    let parse = |text: &str| casts::cast(&text.into(), &Type::String, kind, false).ok();
    match (&json.shape, kind) {
        (_, Type::Variant) => variants::of_json(json.source).ok(),
        (Shape::Null, _) => Some(Value::Null),
        (Shape::Text(text), Type::String) => Some(text.clone().into()),
        (_, Type::String) => Some(json.compact(copied_number).into()),
        // Spark's parser takes a byte with or without a sign, and a date as a count of days.
        (Shape::Number, Type::Byte) if json.source.parse::<u8>().is_ok() => {
            Some(i64::from(json.source.parse::<u8>().ok()?.cast_signed()).into())
        }
        (Shape::Text(text), Type::Date) => parse(text).or_else(|| Some(i64::from(text.parse::<i32>().ok()?).into())),
        (Shape::Bool(truth), Type::Boolean) => Some((*truth).into()),
        (Shape::Number, Type::Timestamp) if json.is_integer() => {
            Some(json.source.parse::<i64>().ok()?.checked_mul(SECOND_MICROS)?.into())
        }
        (Shape::Number, _) if kind.is_numeric() => parse(json.source),
        (Shape::Text(text), Type::Decimal(..)) => parse(&text.replace(',', "")),
        (Shape::Text(text), Type::Float | Type::Double) => {
            let non_finite = ["NaN", "Infinity", "+Infinity", "-Infinity", "+INF", "-INF"];
            if non_finite.contains(&text.as_str()) { parse(text) } else { None }
        }
        (Shape::Text(text), _) if kind.is_datetime() => parse(text),
        (Shape::Array(items), Type::Array(element)) => items.iter().map(|item| read(item, element)).collect(),
        (Shape::Object(members), Type::Map(_, element)) => {
            let entries = members.iter().map(|(key, item)| Some((key.clone().into(), read(item, element)?)));
            entries.collect::<Option<_>>().map(Value::Map)
        }
        (Shape::Object(members), Type::Struct(wanted)) => {
            let field = |wanted: &Member| {
                let named = members.iter().filter(|(key, _)| *key == wanted.name);
                named.rev().find_map(|(_, item)| read(item, &wanted.kind))
            };
            Some(wanted.iter().map(field).collect())
        }
        _ => None,
    }
}
