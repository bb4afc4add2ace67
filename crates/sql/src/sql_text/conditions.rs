//! Prepares a user's condition to stand inside a statement or a piece of code.

use arrow::datatypes::DataType;
use deltaglass_core::model::{Column, ColumnType, Schema, Zone, same_name};
use deltaglass_core::{Result, bail};

use super::lexer::{Class, lexemes};
use crate::expr;
use crate::expr::spark::edit_tree::Statement;

pub const ZONE_SETTING: &str = "spark.sql.session.timeZone";

/// Fails unless the condition can be planned here, and means the same to Spark.
pub fn for_spark(condition: &str, schema: &Schema, zone: Zone) -> Result<String> {
    expr::condition(condition, schema, zone)?;
    let sql = bare(condition);
    if sql.contains("${") {
        bail!(
            Unsupported,
            "Spark would take the `${{` in the condition for a variable.",
            hint = "Between quotes, write `$\\{{`."
        );
    }
    Ok(sql)
}

/// The setting without which Spark would read the condition's times in the zone of its own session.
pub fn condition_zone_setting(condition: &str, schema: &Schema, zone: Zone) -> Result<Option<(String, String)>> {
    let planned = expr::spark::condition(condition, schema, zone)?;
    let is_named = |column: &&Column| planned.column_refs().iter().any(|named| named.name == column.name);
    let reads_times = schema.columns.iter().filter(is_named).any(|column| column.kind.has(&has_zone));
    Ok((reads_times || names_times(condition, schema)).then(|| zone_setting(zone)))
}

/// The same for an edit, which may compute any of the table's columns.
pub fn edit_zone_setting(statement: &Statement, schema: &Schema) -> Option<(String, String)> {
    // The times may also come from another table, so a zone that the user has chosen is always set.
    (statement.zone != Zone::UTC || schema.has(&has_zone) || names_times(&statement.text, schema))
        .then(|| zone_setting(statement.zone))
}

fn has_zone(kind: &ColumnType) -> bool {
    matches!(kind.arrow(), DataType::Timestamp(_, Some(_)))
}

pub fn zone_setting(zone: Zone) -> (String, String) {
    (ZONE_SETTING.into(), zone.to_string())
}

/// A constant time is folded during planning, so only the words of the SQL still show it.
fn names_times(sql: &str, schema: &Schema) -> bool {
    const TIME_WORDS: [&str; 7] = ["timestamp", "unix", "current_date", "curdate", "now", "date_trunc", "zone"];
    let words = lexemes(sql).into_iter().filter(|lexeme| lexeme.class == Class::Word);
    let mut words = words.map(|word| word.text.to_lowercase());
    words.any(|word| schema.find(&word).is_err() && TIME_WORDS.iter().any(|part| word.contains(part)))
}

/// Words a condition as a later reader of the log can evaluate it: without the table's `qualifier`, and without text in
/// double quotes, which other writers use for names.
pub fn for_the_log(condition: &str, qualifier: Option<&str>) -> String {
    let sql = bare(condition);
    let mut parts = lexemes(&sql).into_iter().peekable();
    let mut logged = String::new();
    while let Some(part) = parts.next() {
        let is_qualifier = !logged.ends_with('.') && part.name().zip(qualifier).is_some_and(|(a, b)| same_name(&a, b));
        if is_qualifier && parts.next_if(|next| next.text == ".").is_some() {
            continue;
        }
        let text = (part.class == Class::Text && part.text.starts_with('"')).then(|| expr::spark::string(part.text));
        logged += &text.and_then(Result::ok).map_or(part.text.to_owned(), |text| super::text(&text));
    }
    logged
}

/// Strips a leading `WHERE`, and comments, which could swallow the code that follows.
pub fn bare(condition: &str) -> String {
    let lexemes = lexemes(condition).into_iter().skip_while(|lexeme| lexeme.is_blank() || lexeme.is_word("where"));
    let sql: String = lexemes.map(|lexeme| if lexeme.class == Class::Comment { " " } else { lexeme.text }).collect();
    sql.trim_end().to_owned()
}
