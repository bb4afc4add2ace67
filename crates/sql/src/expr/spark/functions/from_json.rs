//! `from_json`. As in Spark's permissive mode, a field that does not fit is null, and the others stay.

use deltaglass_core::model::civil::SECOND_MICROS;
use deltaglass_core::{Result, bail};

use super::Library;
use super::format_options::{FormatOptions, malformed};
use super::json::copied_number;
use crate::expr::spark::kernel::Call;
use crate::expr::spark::syntax;
use crate::expr::spark::term::Term;
use crate::expr::spark::values::json::{Grammar, Json, Shape};
use crate::expr::spark::values::{Member, Type, Value, casts, variants};

/// A field of this name holds the text of a row that does not fit.
pub const CORRUPT_RECORD: &str = "_corrupt_record";

pub fn add(library: &mut Library) {
    library.build("from_json(string, string, any?)", from_json);
}

fn from_json(call: Call) -> Result<Term> {
    let options = FormatOptions::of(&call, 2, &[])?;
    let kind = syntax::schema(call.constant(1)?.text())?;
    let is_unread = |kind: &Type| match kind {
        Type::Map(key, _) => **key != Type::String,
        other => matches!(other, Type::Binary | Type::Interval(..) | Type::CalendarInterval | Type::Collated(_)),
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
    let others = match &kind {
        Type::Struct(members) => {
            Type::Struct(members.iter().filter(|own| own.name != CORRUPT_RECORD).cloned().collect())
        }
        _ => kind.clone(),
    };
    let fails_fast = options.fails_fast();
    Ok(call.rows(kind.clone(), move |row| {
        if row[0].text().trim_matches([' ', '\t', '\n', '\r']).is_empty() {
            return Ok(Value::Null);
        }
        let mut whole = Json::parse(row[0].text(), Grammar::Rows);
        // One object is taken for an array of one.
        if !kind.element().members().is_empty() && matches!(kind, Type::Array(_)) {
            whole = whole.map(|json| match json.shape {
                Shape::Object(_) => Json { source: json.source, shape: Shape::Array(vec![json]) },
                _ => json,
            });
        }
        let is_sound =
            || whole.as_ref().is_some_and(|whole| whole.shape != Shape::Null && fits(whole, &others, &options));
        if fails_fast && !is_sound() {
            return Err(malformed(row[0].text()));
        }
        let read = whole.as_ref().and_then(|whole| read(whole, &kind, &options));
        let Type::Struct(members) = &kind else { return Ok(read.into()) };
        let mut fields = if let Some(Value::List(fields)) = read { fields } else { vec![Value::Null; members.len()] };
        if let Some(at) = corrupt_at {
            fields[at] = if is_sound() { Value::Null } else { row[0].clone() };
        }
        Ok(fields.into())
    }))
}

/// Whether the whole value can be read as `kind`, at any depth.
fn fits(json: &Json<'_>, kind: &Type, options: &FormatOptions) -> bool {
    match (&json.shape, kind) {
        (Shape::Array(items), Type::Array(element)) => items.iter().all(|item| fits(item, element, options)),
        (Shape::Object(members), Type::Map(_, element)) => members.iter().all(|(_, item)| fits(item, element, options)),
        (Shape::Object(members), Type::Struct(wanted)) => members.iter().all(|(key, item)| {
            wanted.iter().filter(|wanted| wanted.name == *key).all(|wanted| fits(item, &wanted.kind, options))
        }),
        _ => read(json, kind, options).is_some(),
    }
}

/// Returns `None` where the value does not fit.
pub fn read(json: &Json<'_>, kind: &Type, options: &FormatOptions) -> Option<Value> {
    let parse = |text: &str| casts::cast(&text.into(), &Type::String, kind, false).ok();
    match (&json.shape, kind) {
        (_, Type::Variant) => variants::of_json(json.source).ok(),
        (Shape::Null, _) => Some(Value::Null),
        (Shape::Text(text), Type::String) => Some(text.as_ref().into()),
        (_, Type::String) => Some(json.compact(copied_number).into()),
        // Spark's parser takes a byte with or without a sign, and a date as a count of days.
        (Shape::Number, Type::Byte) if json.source.parse::<u8>().is_ok() => {
            Some(i64::from(json.source.parse::<u8>().ok()?.cast_signed()).into())
        }
        (Shape::Text(text), Type::Date) => {
            options.read_time(text, kind).or_else(|| Some(i64::from(text.parse::<i32>().ok()?).into()))
        }
        (Shape::Bool(truth), Type::Boolean) => Some((*truth).into()),
        (Shape::Number, Type::Timestamp) if json.is_integer() => {
            Some(json.source.parse::<i64>().ok()?.checked_mul(SECOND_MICROS)?.into())
        }
        (Shape::Number, _) if kind.is_integral() => Value::Int(json.source.parse().ok()?).fitted(kind).ok(),
        (Shape::Number, _) if kind.is_numeric() => parse(json.source),
        (Shape::Text(text), Type::Decimal(..)) => parse(&text.replace(',', "")),
        (Shape::Text(text), Type::Float | Type::Double) => {
            let non_finite = ["NaN", "Infinity", "+Infinity", "-Infinity", "+INF", "-INF"];
            if non_finite.contains(&text.as_ref()) { parse(text) } else { None }
        }
        (Shape::Text(text), Type::Timestamp | Type::TimestampNtz | Type::Time(_)) => options.read_time(text, kind),
        (Shape::Array(items), Type::Array(element)) => items.iter().map(|item| read(item, element, options)).collect(),
        (Shape::Object(members), Type::Map(_, element)) => {
            let entries = members.iter().map(|(key, item)| Some((key.as_ref().into(), read(item, element, options)?)));
            entries.collect::<Option<_>>().map(Value::Map)
        }
        (Shape::Object(members), Type::Struct(wanted)) => {
            let field = |wanted: &Member| {
                let named = members.iter().filter(|(key, _)| *key == wanted.name);
                named.rev().find_map(|(_, item)| read(item, &wanted.kind, options))
            };
            Some(wanted.iter().map(field).collect())
        }
        _ => None,
    }
}
