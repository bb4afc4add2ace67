//! Paths into JSON text and into variants, and values written as JSON.

use deltaglass_core::{Result, bail, error};
use itertools::Itertools;

use super::Library;
use super::date_patterns::Pattern;
use crate::expr::spark::kernel::{Call, Prepared};
use crate::expr::spark::syntax;
use crate::expr::spark::term::Term;
use crate::expr::spark::values::json::{self, Grammar, Json, Shape};
use crate::expr::spark::values::{Type, Value, casts, decimals, display, variants};

pub fn add(library: &mut Library) {
    library.build("get_json_object(string, string)", |call| {
        let path = Prepared::new(&call.args[1], |path| Ok(parse_path(path)))?;
        Ok(call.rows(Type::String, move |row| match &*path.get(&row[1])? {
            Some(path) => get_json_object(row[0].text(), path),
            None => Ok(None),
        }))
    });
    library.define("json_array_length(string) int", |row| match Json::parse(row[0].text(), Grammar::Paths)?.shape {
        Shape::Array(items) => Some(items.len()),
        _ => None,
    });
    library.define("json_object_keys(string) array<string>", |row| {
        match Json::parse(row[0].text(), Grammar::Paths)?.shape {
            Shape::Object(members) => Some(members.into_iter().map(|(key, _)| key).collect::<Value>()),
            _ => None,
        }
    });
    library.build("to_json(any, any?)", to_json);
    library.define("parse_json|try_parse_json(string) variant", |row| variants::of_json(row[0].text()));
    library.define_with_nulls("is_variant_null(variant) boolean", |row| row[0].text() == "null");
    library.build("variant_get|try_variant_get(variant, string, string?)", variant_get);
    library.build(":(variant, string)", variant_get);
    // Databricks also takes a path into a string.
    library.build(":(string, string)", |call| {
        let typed = call.constant(1)?;
        let Some(path) =
            parse_path(typed.text()).filter(|path| !path.iter().any(|step| matches!(step, PathStep::Each)))
        else {
            bail!(
                Unsupported,
                "after a colon, a path takes keys and indexes from 0 up, and not [*] or the like.",
                hint = "get_json_object(…, '$.a[*].b') takes [*]."
            );
        };
        Ok(call.rows(Type::String, move |row| {
            let whole = Json::parse(row[0].text(), Grammar::Paths)?;
            plain_text(follow(&whole, &path, |key, wanted| key.eq_ignore_ascii_case(wanted))?)
        }))
    });
}

enum PathStep {
    Key(String),
    Index(usize),
    /// The wildcard `[*]`.
    Each,
}

/// Parses a path such as `$.a[0]['b c']`.
fn parse_path(path: &str) -> Option<Vec<PathStep>> {
    let mut rest = path.strip_prefix('$')?;
    let mut steps = Vec::new();
    while !rest.is_empty() {
        let step;
        (step, rest) = if let Some(after) = rest.strip_prefix('.') {
            let (key, after) = after.split_at(after.find(['.', '[']).unwrap_or(after.len()));
            (PathStep::Key(Some(key.trim_start()).filter(|key| !key.is_empty())?.into()), after)
        } else if let Some(after) = rest.strip_prefix("['") {
            after.split_once("']").map(|(key, after)| (PathStep::Key(key.into()), after))?
        } else {
            let (index, after) = rest.strip_prefix('[')?.split_once(']')?;
            (if index == "*" { PathStep::Each } else { PathStep::Index(index.parse().ok()?) }, after)
        };
        steps.push(step);
    }
    Some(steps)
}

/// Follows keys and indexes. Where a key repeats, its first value that is not null counts.
fn follow<'a, 'b>(mut json: &'a Json<'b>, path: &[PathStep], is_same: fn(&str, &str) -> bool) -> Option<&'a Json<'b>> {
    for step in path {
        json = match (step, &json.shape) {
            (PathStep::Key(wanted), Shape::Object(members)) => {
                let found = members.iter().filter(|(key, _)| is_same(key, wanted)).map(|(_, value)| value);
                found.min_by_key(|value| value.shape == Shape::Null)?
            }
            (PathStep::Index(at), Shape::Array(items)) => items.get(*at)?,
            _ => return None,
        };
    }
    Some(json)
}

/// Spark copies a number with a point through a double.
pub fn copied_number(number: &Json<'_>) -> String {
    match number.source.parse::<f64>() {
        Ok(double) if !double.is_finite() && !number.is_integer() => json::quoted(&display::float_text(double)),
        Ok(double) if !number.is_integer() => display::float_text(double),
        _ if number.source == "-0" => "0".into(),
        _ => number.source.into(),
    }
}

/// Gives a string without its quotes, and anything else but null as JSON.
pub fn plain_text(json: &Json<'_>) -> Option<String> {
    match &json.shape {
        Shape::Null => None,
        Shape::Text(text) => Some(text.clone()),
        _ => Some(json.compact(copied_number)),
    }
}

fn get_json_object(text: &str, path: &[PathStep]) -> Result<Option<String>> {
    let mut stretches = path.split(|step| matches!(step, PathStep::Each));
    let before = stretches.next().unwrap_or_default();
    let after = stretches.next();
    if stretches.next().is_some() {
        bail!(Unsupported, "a JSON path with more than one [*] is not supported.", hint = "Use from_json.");
    }
    // A null under a key counts as missing, and one in an array does not.
    let reach = |json: &Json<'_>, path: &[PathStep]| {
        let found = follow(json, path, |key, wanted| key == wanted)?;
        (found.shape != Shape::Null || !matches!(path.last(), Some(PathStep::Key(_)))).then(|| found.source.to_owned())
    };
    let Some(found) = Json::parse(text, Grammar::Paths).and_then(|whole| reach(&whole, before)) else {
        return Ok(None);
    };
    let Some(found) = Json::parse(&found, Grammar::Paths) else { return Ok(None) };
    let Some(after) = after else { return Ok(plain_text(&found).or(Some("null".into()))) };
    let Shape::Array(items) = &found.shape else { return Ok(None) };
    let reached = items.iter().filter_map(|item| reach(item, after));
    let reached =
        reached.filter_map(|source| Some(Json::parse(&source, Grammar::Paths)?.compact(copied_number))).collect_vec();
    Ok(match &reached[..] {
        [] => None,
        [only] if !matches!(before.last(), Some(PathStep::Index(_))) => Some(only.clone()),
        several => Some(format!("[{}]", several.join(","))),
    })
}

fn variant_get(call: Call) -> Result<Term> {
    let kind = if call.args.len() > 2 { syntax::schema(call.constant(2)?.text())? } else { Type::Variant };
    if !casts::is_allowed(&Type::Variant, &kind) {
        bail!(Unsupported, "a variant cannot be read as {kind} here.");
    }
    let path = Prepared::new(&call.args[1], |path| {
        let steps = parse_path(&path.replace("[\"", "['").replace("\"]", "']"));
        let steps = steps.filter(|steps| !steps.iter().any(|step| matches!(step, PathStep::Each)));
        steps.ok_or_else(|| error!(Invalid, "'{path}' is not a path into a variant.", hint = "Write '$.a[0].b'."))
    })?;
    let is_try = call.is_try();
    Ok(call.rows(kind.clone(), move |row| {
        let whole = variants::read(row[0].text())?;
        let found = follow(&whole, &path.get(&row[1])?, |key, wanted| key == wanted);
        found.map(|found| variants::convert(found, &kind, is_try)).transpose()
    }))
}

pub fn refuse_options(call: &Call, allowed: usize) -> Result<()> {
    if call.args.len() > allowed {
        bail!(
            Unsupported,
            "options for {} are not supported.",
            call.name,
            hint = "Use date_format or to_timestamp on a field."
        );
    }
    Ok(())
}

fn to_json(call: Call) -> Result<Term> {
    refuse_options(&call, 1)?;
    let kind = call.kind(0);
    if !kind.is_nested() && kind != Type::Variant {
        bail!(Invalid, "to_json takes a struct, an array, a map or a variant, not {kind}.");
    }
    let is_unwritten = |kind: &Type| match kind {
        Type::Map(key, _) => !key.is_numeric() && !matches!(**key, Type::String | Type::Boolean | Type::Null),
        other => *other == Type::Binary,
    };
    if let Some(odd) = kind.find(is_unwritten) {
        bail!(Unsupported, "to_json of {odd} is not supported.", hint = "Cast it to a string, or use base64.");
    }
    let time = Pattern::for_writing("yyyy-MM-dd'T'HH:mm:ss.SSS")?;
    Ok(call.rows(Type::String, move |row| write(&row[0], &kind, &time)))
}

/// A struct's null fields are left out.
fn write(value: &Value, kind: &Type, time: &Pattern) -> String {
    let member = |key: &str, value: &Value, kind: &Type| format!("{}:{}", json::quoted(key), write(value, kind, time));
    match (value, kind) {
        (Value::Text(json), Type::Variant) => json.clone(),
        (Value::List(items), Type::Array(element)) => {
            format!("[{}]", items.iter().map(|item| write(item, element, time)).join(","))
        }
        (Value::List(fields), _) => {
            let present = fields.iter().zip(kind.members()).filter(|(field, _)| !field.is_null());
            format!("{{{}}}", present.map(|(field, own)| member(&own.name, field, &own.kind)).join(","))
        }
        (Value::Map(entries), Type::Map(key_kind, value_kind)) => {
            let mut members = entries.iter().map(|(key, item)| member(&display::text(key, key_kind), item, value_kind));
            format!("{{{}}}", members.join(","))
        }
        (Value::Int(micros), Type::Timestamp) => format!("\"{}Z\"", time.write(*micros)),
        (Value::Int(micros), Type::TimestampNtz) => format!("\"{}\"", time.write(*micros)),
        (Value::Decimal(digits), Type::Decimal(_, scale)) => java_decimal(*digits, (*scale).into()),
        (Value::Null | Value::Bool(_), _) => display::text(value, kind),
        _ if kind.is_numeric() && value.float().is_finite() => display::text(value, kind),
        _ => json::quoted(&display::text(value, kind)),
    }
}

/// Java gives a very small decimal an exponent.
fn java_decimal(digits: i128, scale: i32) -> String {
    let places = digits.unsigned_abs().to_string().len() as i32 - 1;
    if places - scale < -6 {
        format!("{}E{}", decimals::text(digits, places), places - scale)
    } else {
        decimals::text(digits, scale)
    }
}
