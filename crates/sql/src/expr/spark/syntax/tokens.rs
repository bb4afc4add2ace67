//! A place in a list of tokens, and the small steps that the grammar is written in.

use std::sync::LazyLock;

use datafusion::sql::sqlparser::dialect::{DatabricksDialect, Dialect};
use datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer, TokenizerError};
use deltaglass_core::{Error, Result, TextPosition, bail, error};
use regex::Regex;

use crate::expr::limits::check_length;
use crate::expr::spark::values::times::fixed;

const MAX_NESTING: usize = 50;

/// After a column or a table, these start a clause, and so are not its new name.
const CLAUSES: [&str; 33] = [
    "ANTI",
    "CLUSTER",
    "CROSS",
    "DISTRIBUTE",
    "EXCEPT",
    "FOR",
    "FROM",
    "FULL",
    "GROUP",
    "HAVING",
    "INNER",
    "INTERSECT",
    "INTO",
    "JOIN",
    "LATERAL",
    "LEFT",
    "LIMIT",
    "MINUS",
    "NATURAL",
    "OFFSET",
    "ON",
    "ORDER",
    "PIVOT",
    "QUALIFY",
    "RIGHT",
    "SEMI",
    "SORT",
    "TABLESAMPLE",
    "UNION",
    "UNPIVOT",
    "USING",
    "WHERE",
    "WINDOW",
];

/// The Databricks dialect's words, in which a backslash also escapes a quote.
#[derive(Debug)]
struct Words;

impl Dialect for Words {
    fn is_delimited_identifier_start(&self, letter: char) -> bool {
        DatabricksDialect.is_delimited_identifier_start(letter)
    }

    fn is_identifier_start(&self, letter: char) -> bool {
        DatabricksDialect.is_identifier_start(letter) || letter.is_alphabetic()
    }

    fn is_identifier_part(&self, letter: char) -> bool {
        DatabricksDialect.is_identifier_part(letter) || letter.is_alphabetic()
    }

    fn supports_nested_comments(&self) -> bool {
        DatabricksDialect.supports_nested_comments()
    }

    fn supports_string_literal_backslash_escape(&self) -> bool {
        true
    }
}

/// Spark replaces `${name}` with a setting before it reads the text, even inside a string.
fn refuse_variables(text: &str) -> Result<()> {
    static VARIABLE: LazyLock<Regex> = LazyLock::new(|| fixed(r"\$\{\S+?\}"));
    match VARIABLE.find(text).map(|variable| variable.as_str()) {
        Some(variable) => {
            bail!(
                Unsupported,
                "Spark takes {variable} for a variable, and those are not supported.",
                hint = "Inside a string, $\\{{ gives that text."
            )
        }
        None => Ok(()),
    }
}

fn unreadable(cause: TokenizerError) -> Error {
    let position = TextPosition { line: cause.location.line, column: cause.location.column };
    error!(Invalid, "the SQL does not parse. {}.", cause.message).at(position)
}

pub struct Parser {
    /// The last is the end.
    tokens: Vec<TokenWithSpan>,
    next: usize,
    nesting: usize,
}

impl Parser {
    pub fn read_all<T>(text: &str, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        refuse_variables(text)?;
        let mut tokenizer = Tokenizer::new(&Words, text.trim_start_matches('\u{feff}')).with_unescape(false);
        let mut tokens = Vec::new();
        for token in tokenizer.tokenize_with_location().map_err(unreadable)? {
            match token.token {
                Token::Whitespace(_) => {}
                // It also closes `array<array<int>>`.
                Token::ShiftRight => {
                    tokens.extend([Token::Gt, Token::Gt].map(|half| TokenWithSpan::new(half, token.span)))
                }
                _ => tokens.push(token),
            }
        }
        check_length(tokens.len())?;
        let mut end = tokens.last().cloned().unwrap_or_else(TokenWithSpan::new_eof);
        end.token = Token::EOF;
        end.span.start = end.span.end;
        tokens.push(end);
        let mut parser = Self { tokens, next: 0, nesting: 0 };
        let found = read(&mut parser)?;
        if *parser.peek(0) == Token::EOF { Ok(found) } else { Err(parser.expected("the end")) }
    }

    fn spanned(&self, ahead: usize) -> &TokenWithSpan {
        &self.tokens[(self.next + ahead).min(self.tokens.len() - 1)]
    }

    pub fn peek(&self, ahead: usize) -> &Token {
        &self.spanned(ahead).token
    }

    pub fn advance(&mut self) -> Token {
        let token = self.peek(0).clone();
        self.next += 1;
        token
    }

    pub fn position(&self) -> TextPosition {
        let start = self.spanned(0).span.start;
        TextPosition { line: start.line.max(1), column: start.column.max(1) }
    }

    /// Whether no space lies between this token and the one before it.
    pub fn touches(&self, ahead: usize) -> bool {
        let before = self.tokens.get((self.next + ahead).wrapping_sub(1));
        before.is_some_and(|before| before.span.end == self.spanned(ahead).span.start)
    }

    /// A word without backticks.
    pub fn word(&self, ahead: usize) -> Option<&str> {
        match self.peek(ahead) {
            Token::Word(word) if word.quote_style.is_none() => Some(&word.value),
            _ => None,
        }
    }

    /// Whether these keywords and symbols, which spaces separate, stand so far ahead.
    pub fn sees_at(&self, ahead: usize, wanted: &str) -> bool {
        wanted.split(' ').enumerate().all(|(at, part)| match self.peek(ahead + at) {
            Token::Word(word) => word.quote_style.is_none() && word.value.eq_ignore_ascii_case(part),
            Token::EOF | Token::Number(..) | Token::SingleQuotedString(_) | Token::DoubleQuotedString(_) => false,
            symbol => !part.starts_with(char::is_alphabetic) && symbol.to_string() == part,
        })
    }

    pub fn sees(&self, wanted: &str) -> bool {
        self.sees_at(0, wanted)
    }

    pub fn take(&mut self, wanted: &str) -> bool {
        let is_there = self.sees(wanted);
        if is_there {
            self.next += wanted.split(' ').count();
        }
        is_there
    }

    pub fn take_any(&mut self, choices: &[&'static str]) -> Option<&'static str> {
        choices.iter().copied().find(|choice| self.take(choice))
    }

    pub fn expect(&mut self, wanted: &str) -> Result<()> {
        if self.take(wanted) { Ok(()) } else { Err(self.expected(wanted)) }
    }

    pub fn expected(&self, what: &str) -> Error {
        let found = if *self.peek(0) == Token::EOF { "the end".into() } else { self.peek(0).to_string() };
        self.here(error!(Invalid, "the SQL does not parse. Expected: {what}, found: {found}."))
    }

    pub fn unsupported(&self, what: &str) -> Error {
        self.here(error!(Unsupported, "{what} is not supported.", hint = "Write the query without it."))
    }

    pub fn here(&self, error: Error) -> Error {
        error.at(self.position())
    }

    pub fn name(&mut self) -> Result<String> {
        let Token::Word(word) = self.peek(0) else { return Err(self.expected("a name")) };
        let name = word.value.replace("``", "`");
        self.next += 1;
        Ok(name)
    }

    pub fn dotted_name(&mut self) -> Result<Vec<String>> {
        let mut parts = vec![self.name()?];
        while matches!(self.peek(1), Token::Word(_)) && self.take(".") {
            parts.push(self.name()?);
        }
        Ok(parts)
    }

    pub fn sees_clause(&self) -> bool {
        CLAUSES.iter().any(|clause| self.sees(clause))
    }

    /// `AS name`, or the name alone.
    pub fn alias(&mut self) -> Result<Option<String>> {
        let has_alias = self.take("AS") || (matches!(self.peek(0), Token::Word(_)) && !self.sees_clause());
        has_alias.then(|| self.name()).transpose()
    }

    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.take(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    pub fn bracketed<T>(&mut self, inside: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect("(")?;
        let found = inside(self)?;
        self.expect(")")?;
        Ok(found)
    }

    pub fn bracketed_list<T>(&mut self, item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.bracketed(|parser| parser.list(item))
    }

    /// Reads what follows a keyword, if the keyword is there.
    pub fn after<T>(&mut self, keyword: &str, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<Option<T>> {
        self.take(keyword).then(|| read(self)).transpose()
    }

    /// For every step of the grammar that can come back to itself.
    pub fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.nesting >= MAX_NESTING {
            return Err(self.here(error!(
                OverLimit,
                "the SQL is nested more than {MAX_NESTING} deep, which is deltaglass's limit."
            )));
        }
        self.nesting += 1;
        let found = read(self);
        self.nesting -= 1;
        found
    }
}
