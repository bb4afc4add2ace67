//! Words a refusal for someone who is new to SQL.

use deltaglass_core::{Error, Progress, words};
use deltaglass_sql::sql_text::lexer;
use deltaglass_sql::sql_text::references::references;

use super::Console;
use super::statements::{self, Kind};

const EXAMPLES: [&str; 15] = [
    "SELECT name, age FROM people WHERE age > 30",
    "INSERT INTO people VALUES ('Carol', 29)",
    "UPDATE people SET age = 35 WHERE name = 'Bob'",
    "DELETE FROM people WHERE name = 'Bob'",
    "MERGE INTO people t USING news s ON t.name = s.name WHEN MATCHED THEN UPDATE SET *",
    "CREATE TABLE pets (name STRING, legs INT) USING delta",
    "ALTER TABLE people ADD COLUMNS (city STRING)",
    "DROP TABLE pets",
    "DESCRIBE HISTORY people",
    "SHOW TABLES",
    "WITH young AS (SELECT * FROM people WHERE age < 30) SELECT * FROM young",
    "OPTIMIZE people ZORDER BY (age)",
    "VACUUM people RETAIN 168 HOURS",
    "RESTORE people TO VERSION AS OF 1",
    "SET spark.databricks.delta.optimize.maxFileSize = 2000",
];

/// The errors that start like this are best answered by the table's columns.
const ABOUT_COLUMNS: [&str; 3] = ["there is no column", "the INSERT gives", "cannot compute"];

pub fn explain(error: Error, statement: &str, console: &Console, progress: &Progress) -> String {
    let sql = match statements::kind(statement) {
        Kind::RaceMove => statement.split_once(':').map_or("", |(_, sql)| sql),
        Kind::Command => "",
        _ => statement,
    };
    let error = match error.message.strip_prefix("the SQL does not parse.") {
        _ if has_curly_quotes(statement) => error.with_hint("Use straight quotes, as in 'Bob', and not curly ones."),
        Some(detail) => return unparsed(detail, sql),
        None if ABOUT_COLUMNS.iter().any(|start| error.message.starts_with(start)) => {
            with_columns(error, sql, console, progress)
        }
        None => error,
    };
    words::sentence(&error.to_string())
}

/// Slides and word processors put these in, and inside a text they are harmless.
fn has_curly_quotes(statement: &str) -> bool {
    lexer::non_blank(statement).iter().any(|word| ["‘", "’", "“", "”"].contains(&word.text))
}

fn unparsed(detail: &str, sql: &str) -> String {
    let words = lexer::non_blank(sql);
    if words.iter().any(|word| word.is_open) {
        return "A quote is not closed. Text goes between single quotes, as in 'Bob'.".into();
    }
    let verb_of = |example: &'static str| example.split(' ').next().unwrap_or_default();
    let first = words.first().map_or("", |word| word.text);
    let Some(example) = EXAMPLES.into_iter().find(|example| verb_of(example).eq_ignore_ascii_case(first)) else {
        let nearest = words::nearest(first, EXAMPLES.map(verb_of)).unwrap_or_default();
        let first = words::clipped(first, 30);
        return format!("No statement starts with {first}. Did you mean {nearest}? Type help to see them all.");
    };
    let expectation = detail.trim().trim_end_matches('.').strip_prefix("Expected: ");
    let cause = match expectation.and_then(|text| text.split_once(", found: ")) {
        Some((expected, found)) => format!("Where it has {found}, the statement needs {expected}."),
        None => format!("That is not a whole {} statement.{detail}", verb_of(example)),
    };
    format!("{cause} It should look like this: {example}")
}

fn with_columns(error: Error, sql: &str, console: &Console, progress: &Progress) -> Error {
    let columns = || {
        let named = console.open(&references(sql).first()?.table(), progress).ok()?;
        let schema = named.table.latest().ok()?.readable_schema().ok()?;
        let columns = words::list(schema.columns.iter().map(|column| format!("{} ({})", column.name, column.kind)));
        Some(format!("The columns of {} are {columns}.", named.name))
    };
    let quoting = if error.message.starts_with("there is no column") && !sql.to_uppercase().contains("BY NAME") {
        " Text needs single quotes."
    } else {
        ""
    };
    match columns() {
        Some(columns) => error.with_hint(columns + quoting),
        None => error,
    }
}
