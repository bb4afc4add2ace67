//! SQL as text: lexing it while it is typed, quoting what goes into it, and preparing a condition for Spark.

mod conditions;
mod keywords;
pub mod lexer;
pub mod references;

pub use conditions::{
    ZONE_SETTING, bare, condition_zone_setting, edit_zone_setting, for_spark, for_the_log, zone_setting,
};
pub use keywords::{Keyword, is_keyword, keywords};

/// The words that start the statements which `edit` takes.
pub const EDIT_VERBS: [&str; 6] = ["INSERT", "UPDATE", "DELETE", "MERGE", "CREATE", "ALTER"];

/// These names call a function unless they are quoted.
const BARE_FUNCTIONS: [&str; 6] =
    ["user", "current_user", "session_user", "current_date", "current_time", "current_timestamp"];

/// Divides a text into the `SET` statements that it starts with, and the rest.
pub fn split_settings(text: &str) -> (&str, &str) {
    let words = lexer::non_blank(text);
    let settings = words.split_inclusive(|word| word.text == ";").take_while(|statement| statement[0].is_word("set"));
    text.split_at(settings.flatten().last().map_or(0, |last| last.span().end))
}

/// Whether the text starts a statement that changes a table, perhaps after `SET TIME ZONE` or a `WITH` clause.
pub fn is_edit(text: &str) -> bool {
    let words = lexer::non_blank(split_settings(text.trim_start_matches('\u{feff}')).1);
    let is_verb = |word: &lexer::Lexeme<'_>| EDIT_VERBS.iter().any(|verb| word.is_word(verb));
    if !words.first().is_some_and(|first| first.is_word("with")) {
        return words.first().is_some_and(is_verb);
    }
    let mut depth = 0;
    for (word, next) in words.iter().zip(&words[1..]) {
        depth += i32::from(word.text == "(") - i32::from(word.text == ")");
        if depth == 0 && word.text == ")" && next.text != "," && !next.is_among("AS MAX") {
            return is_verb(next);
        }
    }
    false
}

/// Whether SQL calls a function such as `now()`, so that it means something else each time that it runs.
pub fn reads_the_clock(text: &str) -> bool {
    let words = lexer::non_blank(text);
    let is_call = |at: usize| words.get(at + 1).is_some_and(|next| next.text == "(");
    words.iter().enumerate().any(|(at, word)| {
        let takes_nothing = is_call(at) && words.get(at + 2).is_some_and(|next| next.text == ")");
        word.is_among("current_date current_timestamp")
            || (takes_nothing && word.is_among("now curdate localtimestamp unix_timestamp"))
    })
}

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
