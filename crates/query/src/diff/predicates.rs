//! The conditions that a commit records of its `DELETE` or `MERGE`.
//!
//! Most writers record SQL. Spark records its own rendering, in which a column is `name#12L` and a text has no quotes.

use std::sync::LazyLock;

use deltaglass_core::Result;
use deltaglass_core::fixed_regex;
use deltaglass_core::model::Zone;
use deltaglass_core::model::{ColumnType, Schema, same_name};
use deltaglass_sql::sql_text;
use itertools::Itertools;
use regex::{Captures, Regex};
use serde_json::Value;

/// Conditions that are longer, or nested more deeply, are not read.
const MAX_BYTES: usize = 1 << 20;
const MAX_DEPTH: usize = 200;
const COMPARISONS: [&str; 7] = [" <=> ", " <= ", " >= ", " = ", " < ", " > ", " LIKE "];

static ATTRIBUTE: LazyLock<Regex> = LazyLock::new(|| fixed_regex(r"(\w+)#\d+L?"));
static CAST: LazyLock<Regex> = LazyLock::new(|| fixed_regex(r"(?is)^cast\((.*) as [\w(), ]+\)$"));
static CALL: LazyLock<Regex> = LazyLock::new(|| fixed_regex(r"(?s)^(\w*)\((.*)\)$"));
/// Matches the functions whose result would differ if the condition ran again.
static NONDETERMINISTIC: LazyLock<Regex> =
    LazyLock::new(|| fixed_regex(r"(?i)\b(current_(date|time\w*)\b|(now|today|curdate|rand\w*)\()"));

fn has_attribute(text: &str) -> bool {
    ATTRIBUTE.is_match(text)
}

/// The conditions of a parameter, all of which held. Spark's is a list, as JSON inside a string.
fn conditions(parameter: &Value) -> Option<Vec<String>> {
    match parameter {
        Value::String(text) if text.len() > MAX_BYTES => None,
        Value::String(text) => Some(serde_json::from_str(text).unwrap_or_else(|_| vec![text.clone()])),
        other => serde_json::from_value(other.clone()).ok(),
    }
}

/// Splits at the separators that lie outside all brackets, and in SQL also outside all quotes.
fn split<'a>(text: &'a str, separator: &str) -> Vec<&'a str> {
    let has_quotes = !has_attribute(text);
    let mut parts = Vec::new();
    let mut start = 0;
    let mut depth = 0;
    let mut quote = None;
    for (at, letter) in text.char_indices() {
        let follows = || text.get(at..at + separator.len()).is_some_and(|next| next.eq_ignore_ascii_case(separator));
        match letter {
            _ if quote.is_some() => quote = quote.filter(|open| *open != letter),
            '\'' | '"' | '`' if has_quotes => quote = Some(letter),
            _ if depth == 0 && at >= start && follows() => {
                parts.push(&text[start..at]);
                start = at + separator.len();
            }
            '(' => depth += 1,
            ')' => depth -= 1,
            _ => {}
        }
    }
    parts.push(&text[start..]);
    parts
}

/// Strips a pair of brackets that encloses the whole text.
fn unwrapped(text: &str) -> &str {
    let inside = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    inside.filter(|inside| split(inside, ")").len() == 1).unwrap_or(text)
}

fn uncast(text: &str) -> &str {
    CAST.captures(text).and_then(|cast| cast.get(1)).map_or(text, |inside| inside.as_str())
}

/// The table's columns that a merge's condition, such as `(id#12L = id#40L)`, equates with the source's.
pub fn joined_columns(parameter: &Value, names: &[&str]) -> Vec<String> {
    let mut terms = Vec::new();
    let conditions = conditions(parameter).unwrap_or_default();
    for condition in &conditions {
        add_conjuncts(condition, 0, &mut terms);
    }
    terms.into_iter().filter_map(|term| joined_column(term, names)).unique().collect()
}

fn add_conjuncts<'a>(text: &'a str, depth: usize, terms: &mut Vec<&'a str>) {
    let inside = unwrapped(text.trim());
    if depth > MAX_DEPTH || split(inside, " OR ").len() > 1 {
        return;
    }
    match split(inside, " AND ")[..] {
        [term] if term.len() == text.len() => terms.push(term),
        ref parts => parts.iter().for_each(|part| add_conjuncts(part, depth + 1, terms)),
    }
}

fn joined_column(term: &str, names: &[&str]) -> Option<String> {
    let mut sides = ["<=>", " IS NOT DISTINCT FROM ", "="].into_iter().map(|equals| split(term, equals));
    let [left, right] = sides.find(|sides| sides.len() == 2)?[..] else { return None };
    let [left, right] = [left, right].map(|side| column_path(uncast(side.trim()), has_attribute(term)));
    let (left, right) = (left?, right?);
    let known = |path: &[&str]| names.iter().find(|name| path.last().is_some_and(|last| same_name(name, last)));
    let name = match (known(&left), known(&right)) {
        (Some(left), Some(right)) if left == right => left,
        // The condition does not say which side is the table, so a name must tell.
        (Some(name), None) | (None, Some(name)) if left.len().max(right.len()) <= 2 => name,
        _ => return None,
    };
    Some((*name).to_owned())
}

/// Splits a name such as `t.id` into its parts. Returns `None` for any other expression.
fn column_path(text: &str, is_rendered: bool) -> Option<Vec<&str>> {
    if is_rendered {
        let (name, number) = text.split_once('#')?;
        let is_column = !name.contains('(') && number.trim_end_matches('L').parse::<u64>().is_ok();
        return is_column.then(|| vec![name]);
    }
    let is_word = |part: &str| {
        !part.starts_with(|first: char| first.is_ascii_digit())
            && part.chars().all(|letter| letter.is_alphanumeric() || letter == '_')
    };
    let parts = split(text, ".");
    let is_constant = ["true", "false", "null"].iter().any(|word| text.eq_ignore_ascii_case(word));
    let names = parts.into_iter().map(|part| {
        let quoted = ['`', '"'].into_iter().find_map(|quote| part.strip_prefix(quote)?.strip_suffix(quote));
        quoted.or(is_word(part).then_some(part))
    });
    names.collect::<Option<_>>().filter(|_| !is_constant)
}

/// Converts a `DELETE`'s predicate to Spark SQL. Returns `None` if there is none, or if its meaning is not certain.
pub fn as_sql(parameter: &Value, schema: &Schema) -> Option<String> {
    let mut parts = Vec::new();
    for condition in conditions(parameter)? {
        if condition.trim().is_empty() || NONDETERMINISTIC.is_match(&condition) {
            return None;
        }
        parts.push(if has_attribute(&condition) { rendered_as_sql(&condition, schema, 0)? } else { plain(&condition) });
    }
    // Spark records an empty list for a `DELETE` without `WHERE`.
    Some(if parts.is_empty() { "true".into() } else { parts.iter().map(|part| format!("({part})")).join(" AND ") })
}

/// `deltalake` puts names in double quotes, and old versions of Spark put the table's name before them.
fn plain(sql: &str) -> String {
    static NAME: LazyLock<Regex> =
        LazyLock::new(|| fixed_regex(r#"'[^']*'|"([^"]*)"|spark_catalog\.\w+\.(?:\w+|`[^`]*`)\."#));
    let requote = |found: &Captures<'_>| match found.get(1) {
        Some(name) => sql_text::name(name.as_str()),
        None if found[0].starts_with('\'') => found[0].to_owned(),
        None => String::new(),
    };
    NAME.replace_all(sql, requote).into()
}

fn rendered_as_sql(text: &str, schema: &Schema, depth: usize) -> Option<String> {
    if depth > MAX_DEPTH {
        return None;
    }
    let text = unwrapped(text);
    for operator in [" OR ", " AND "] {
        let parts = split(text, operator);
        // A part without a column is the rest of a text, as in `name#1 = Tom AND Jerry`.
        if parts.len() > 1 && parts.iter().all(|part| has_attribute(part)) {
            let parts: Option<Vec<_>> = parts.iter().map(|part| rendered_as_sql(part, schema, depth + 1)).collect();
            return Some(format!("({})", parts?.join(operator)));
        }
    }
    if let Some(negated) = text.strip_prefix("NOT ") {
        return Some(format!("NOT ({})", rendered_as_sql(negated, schema, depth + 1)?));
    }
    test_as_sql(text, schema)
}

/// Converts a comparison, an `IN` list or a call.
fn test_as_sql(text: &str, schema: &Schema) -> Option<String> {
    let term = |text: &str| term_as_sql(text, schema);
    let halves = |operator: &'static str| {
        let left = *split(text, operator).first()?;
        Some((left, operator, text.get(left.len() + operator.len()..)?))
    };
    let operators = COMPARISONS.into_iter().chain([" IN ", " INSET "]);
    if let Some((left, operator, right)) = operators.filter_map(halves).min_by_key(|(left, ..)| left.len()) {
        let items = match operator {
            " IN " => split(unwrapped(right), ","),
            " INSET " => split(right, ", "),
            _ => return Some(format!("{}{operator}{}", term(left)?, term(right)?)),
        };
        // Spark cuts a long list short.
        let items: Option<Vec<_>> = items.into_iter().map(term).collect();
        return (!right.ends_with("more fields)")).then_some(format!("{} IN ({})", term(left)?, items?.join(", ")));
    }
    let call = CALL.captures(text);
    let is_search = |call: &Captures<'_>| ["StartsWith", "EndsWith", "Contains", "RLIKE"].contains(&&call[1]);
    let Some(call) = call.filter(is_search) else { return term(text) };
    let (subject, sought) = call[2].split_once(", ")?;
    Some(format!("{}({}, {})", call[1].to_lowercase(), term(subject)?, term(sought)?))
}

/// A constant is given as text, which Spark SQL casts to the type of what it is compared with.
fn term_as_sql(text: &str, schema: &Schema) -> Option<String> {
    if !has_attribute(text) {
        let constant = uncast(text);
        let is_computed = CALL.is_match(constant);
        return (!is_computed).then(|| sql_text::text(constant));
    }
    let is_named = |name: &str| schema.columns.iter().any(|column| same_name(&column.name, name));
    if let Some([name]) = column_path(text, true).as_deref()
        && is_named(name)
    {
        return Some(sql_text::name(name));
    }
    // Beside a column of numbers, what looks like a number is one. Beside any other, it may be a text or a date.
    let is_number = |name: &str| {
        let column = schema.find(name).ok().map(|at| &schema.columns[at].kind);
        matches!(column, Some(ColumnType::Simple(data_type)) if data_type.is_numeric())
    };
    let has_constants = text.contains([',', ' ']) && uncast(text).contains([',', ' ']);
    if has_constants && !ATTRIBUTE.captures_iter(text).all(|found| is_number(&found[1])) {
        return None;
    }
    Some(ATTRIBUTE.replace_all(text, |found: &Captures<'_>| sql_text::name(&found[1])).into())
}

/// The parameter in which our own commits record a session's zone other than UTC.
pub const TIME_ZONE: &str = "timeZone";

/// The zone in which an operation's predicates are read.
pub fn zone(parameters: &Value) -> Result<Zone> {
    parameters[TIME_ZONE].as_str().map_or(Ok(Zone::UTC), Zone::parse)
}
