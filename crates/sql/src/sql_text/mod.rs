//! SQL as text: cutting it up while it is typed, quoting what goes into it, and spelling a condition for Spark.

mod conditions;
mod keywords;
pub mod lexer;
pub mod references;

pub use conditions::{bare, for_spark, zone_setting};
pub use keywords::{Keyword, is_keyword, keywords};

/// Without quotes, these call a function.
const BARE_FUNCTIONS: [&str; 6] =
    ["user", "current_user", "session_user", "current_date", "current_time", "current_timestamp"];

/// A name, with quotes only where it needs them.
pub fn name(name: &str) -> String {
    let is_word = name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    let is_taken = is_keyword(name) || BARE_FUNCTIONS.iter().any(|function| function.eq_ignore_ascii_case(name));
    if is_word && !is_taken { name.to_owned() } else { quoted_name(name) }
}

pub fn quoted_name(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

/// Such as `catalog.schema.table`.
pub fn dotted_name(parts: &[String]) -> String {
    parts.iter().map(|part| name(part)).collect::<Vec<_>>().join(".")
}

/// A string literal.
pub fn text(text: &str) -> String {
    // Spark fills in `${name}` before it parses, also between quotes.
    let inside = text.replace('\\', r"\\").replace('\'', r"\'").replace("${", r"$\{");
    format!("'{inside}'")
}
