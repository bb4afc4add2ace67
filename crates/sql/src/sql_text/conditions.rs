//! Prepares a user's condition to stand inside a statement or a piece of code.

use arrow::datatypes::DataType;
use deltaglass_core::model::{Column, ColumnType, Schema};
use deltaglass_core::{Result, bail};

use super::lexer::{Class, lexemes};
use crate::expr;

/// Fails unless the condition can be planned here, and means the same to Spark.
pub fn for_spark(condition: &str, schema: &Schema) -> Result<String> {
    expr::condition(condition, schema)?;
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

/// The setting without which Spark would read the condition's times in the zone of its session, and not in UTC.
pub fn zone_setting(condition: &str, schema: &Schema) -> Result<Option<(String, String)>> {
    const TIME_WORDS: [&str; 7] = ["timestamp", "unix", "current_date", "curdate", "now", "date_trunc", "zone"];
    let has_zone = |kind: &ColumnType| matches!(kind.arrow(), DataType::Timestamp(_, Some(_)));
    let planned = expr::spark::condition(condition, schema)?;
    let is_named = |column: &&Column| planned.column_refs().iter().any(|named| named.name == column.name);
    let reads_times = schema.columns.iter().filter(is_named).any(|column| column.kind.has(&has_zone));
    // A constant time is folded during planning, so only the words of the condition still show it.
    let words = lexemes(condition).into_iter().filter(|lexeme| lexeme.class == Class::Word);
    let names_times = words
        .map(|word| word.text.to_lowercase())
        .any(|word| schema.find(&word).is_err() && TIME_WORDS.iter().any(|part| word.contains(part)));
    Ok((reads_times || names_times).then(|| ("spark.sql.session.timeZone".into(), "UTC".into())))
}

/// Strips a leading `WHERE`, and comments, which could swallow the code that follows.
pub fn bare(condition: &str) -> String {
    let lexemes = lexemes(condition).into_iter().skip_while(|lexeme| lexeme.is_blank() || lexeme.is_word("where"));
    let sql: String = lexemes.map(|lexeme| if lexeme.class == Class::Comment { " " } else { lexeme.text }).collect();
    sql.trim_end().to_owned()
}
