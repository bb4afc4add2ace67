//! Paths into JSON text and into variants.

use deltaglass_core::{Result, bail, error};
use itertools::Itertools;

use super::Library;
use crate::expr::spark::kernel::{Call, Prepared};
use crate::expr::spark::syntax;
use crate::expr::spark::term::Term;
use crate::expr::spark::values::json::{self, Grammar, Json, Shape};
use crate::expr::spark::values::{Type, Value, casts, display, variants};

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
            Shape::Object(members) => Some(members.into_iter().map(|(key, _)| key.into_owned()).collect::<Value>()),
            _ => None,
        }
    });
    library.define("parse_json|try_parse_json(string) variant", |row| variants::of_json(row[0].text()));
    library.define_with_nulls("is_variant_null(variant) boolean", |row| row[0].text() == "null");
    library.build("variant_get|try_variant_get(variant, string, string?)", variant_get);
    // Spark does not keep the backticks around a key, so a dot inside it still separates two.
    library.build(":(variant, string)", |mut call| {
        call.args[1] = Term::literal(call.constant(1)?.text().replace('`', ""), Type::String)?;
        variant_get(call)
    });
    // Databricks also takes a path into a string.
    library.build(":(string, string)", |call| {
        let path =
            parse_path(call.constant(1)?.text()).filter(|path| path.iter().filter(|step| step.is_each()).count() < 2);
        let Some(path) = path else {
            bail!(Unsupported, "after a colon, a path takes keys, indexes from 0 up, and one [*].")
        };
        Ok(call.rows(Type::String, move |row| after_colon(&Json::parse(row[0].text(), Grammar::Paths)?, &path)))
    });
}

pub enum PathStep {
    Key(String),
    Index(usize),
    /// The wildcard `[*]`.
    Each,
}

impl PathStep {
    pub fn is_each(&self) -> bool {
        matches!(self, Self::Each)
    }
}

/// Keys match in any letter case. With `[*]`, the result is always an array.
fn after_colon(whole: &Json<'_>, path: &[PathStep]) -> Option<String> {
    let mut stretches = path.split(PathStep::is_each);
    let found = follow(whole, stretches.next()?, str::eq_ignore_ascii_case)?;
    let Some(after) = stretches.next() else { return plain_text(found) };
    let Shape::Array(items) = &found.shape else { return None };
    let text =
        |item| follow(item, after, str::eq_ignore_ascii_case).map_or("null".into(), |own| own.compact(copied_number));
    Some(format!("[{}]", items.iter().map(text).join(",")))
}

/// Parses a path such as `$.a[0]['b c']`.
pub fn parse_path(path: &str) -> Option<Vec<PathStep>> {
    let mut rest = path.strip_prefix('$')?;
    let mut steps = Vec::new();
    while !rest.is_empty() {
        let step;
        (step, rest) = if let Some((key, after)) = rest.strip_prefix(".`").and_then(|after| after.split_once('`')) {
            (PathStep::Key(key.into()), after)
        } else if let Some(after) = rest.strip_prefix('.') {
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
        Shape::Text(text) => Some(text.to_string()),
        _ => Some(json.compact(copied_number)),
    }
}

fn get_json_object(text: &str, path: &[PathStep]) -> Result<Option<String>> {
    let mut stretches = path.split(PathStep::is_each);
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
        let steps = steps.filter(|steps| !steps.iter().any(PathStep::is_each));
        steps.ok_or_else(|| error!(Invalid, "'{path}' is not a path into a variant.", hint = "Write '$.a[0].b'."))
    })?;
    let is_try = call.is_try();
    Ok(call.rows(kind.clone(), move |row| {
        let whole = variants::read(row[0].text())?;
        let found = follow(&whole, &path.get(&row[1])?, |key, wanted| key == wanted);
        found.map(|found| variants::convert(found, &kind, is_try)).transpose()
    }))
}
