//! Divides the console's text into statements, and tells their kinds apart.

use deltaglass_sql::sql_text::is_edit;
use deltaglass_sql::sql_text::lexer::{self, Lexeme};

const COMMANDS: &str = "deltaglass stream rm cat help";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// A line as for a shell, such as `deltaglass checkpoint people --yes`.
    Command,
    RaceMove,
    /// SQL that neither `edit` nor a query takes, such as `VACUUM`.
    Upkeep,
    Write,
    Query,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Statement {
    pub text: String,
    /// The number of lines before it in the text.
    pub line: usize,
}

pub fn kind(statement: &str) -> Kind {
    let words = lexer::non_blank(statement);
    match &words[..] {
        [first, ..] if first.is_among(COMMANDS) => Kind::Command,
        [first, ..] if first.is_among("A B V") => Kind::RaceMove,
        [first, ..] if first.is_among("OPTIMIZE VACUUM RESTORE SET DROP") => Kind::Upkeep,
        [first, second, ..] if first.is_word("create") && second.is_among("DATABASE SCHEMA") => Kind::Upkeep,
        _ if is_edit(statement) => Kind::Write,
        _ => Kind::Query,
    }
}

/// SQL ends at a semicolon. A command or a step of the race also ends with its line, unless that ends in `\`.
pub fn split(text: &str) -> Vec<Statement> {
    let mut statements = Vec::new();
    let mut offset = 0;
    loop {
        let words = lexer::non_blank(&text[offset..]);
        let Some(first) = words.iter().position(|word| word.text != ";") else { return statements };
        let start = offset + words[first].start;
        let length = match &words[first..] {
            [word, ..] if word.is_among(COMMANDS) => line_length(&text[start..]),
            [actor, next, ..] if actor.is_among("A B V") && next.text != ":" => line_length(&text[start..]),
            words => sql_length(words),
        };
        let line = text[..start].matches('\n').count();
        statements.push(Statement { text: text[start..start + length].trim_end().into(), line });
        offset = start + length;
    }
}

fn sql_length(words: &[Lexeme<'_>]) -> usize {
    let last = words.iter().take_while(|word| word.text != ";").last();
    last.map_or(0, |last| last.span().end - words[0].start)
}

fn line_length(text: &str) -> usize {
    let mut quote = None;
    for (at, letter) in text.char_indices() {
        match letter {
            '"' | '\'' if quote.is_none() => quote = Some(letter),
            _ if quote == Some(letter) => quote = None,
            ';' if quote.is_none() => return at,
            '\n' if !text[..at].ends_with('\\') => return at,
            _ => {}
        }
    }
    text.len()
}
