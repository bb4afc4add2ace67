//! SQL as text: lexing it while it is typed, quoting what goes into it, and preparing a condition for Spark.

mod conditions;
mod keywords;
pub mod lexer;
pub mod references;

pub use conditions::{bare, for_spark, zone_setting};
pub use keywords::{Keyword, is_keyword, keywords};

/// These names call a function unless they are quoted.
const BARE_FUNCTIONS: [&str; 6] =
    ["user", "current_user", "session_user", "current_date", "current_time", "current_timestamp"];

/// Quotes a name only if it needs quotes.
pub fn name(name: &str) -> String {
    let is_word = name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    let is_taken = is_keyword(name) || BARE_FUNCTIONS.iter().any(|function| function.eq_ignore_ascii_case(name));
    if is_word && !is_taken { name.to_owned() } else { quoted_name(name) }
}

pub fn quoted_name(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

pub fn dotted_name(parts: &[String]) -> String {
    parts.iter().map(|part| name(part)).collect::<Vec<_>>().join(".")
}

/// Quotes text as a string literal.
pub fn text(text: &str) -> String {
    // Spark fills in `${name}` before it parses, also between quotes.
    let inside = text.replace('\\', r"\\").replace('\'', r"\'").replace("${", r"$\{");
    format!("'{inside}'")
}
