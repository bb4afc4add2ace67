//! The parser's cursor in a list of tokens, and the small combinators that the grammar is written in.

use std::ops::Range;
use std::sync::LazyLock;

use deltaglass_core::{Error, Result, TextPosition, bail, error, fixed_regex};
use itertools::Itertools;
use regex::Regex;

use crate::expr::limits::check_length;
use crate::sql_text::lexer::{Class, Lexeme, lexemes};
use crate::sql_text::{Keyword, quoted_name};

const MAX_NESTING: usize = 50;

/// Spark replaces `${name}` with a setting before it reads the text, even inside a string.
fn refuse_variables(text: &str) -> Result<()> {
    static VARIABLE: LazyLock<Regex> = LazyLock::new(|| fixed_regex(r"\$\{\S+?\}"));
    // Most texts never need the pattern compiled.
    if !text.contains("${") {
        return Ok(());
    }
    let Some(variable) = VARIABLE.find(text).map(|variable| variable.as_str()) else { return Ok(()) };
    bail!(
        Unsupported,
        "Spark takes {variable} for a variable, and those are not supported.",
        hint = "Inside a string, $\\{{ gives that text."
    )
}

struct Token {
    class: Class,
    /// The text keeps its quotes.
    text: String,
    position: TextPosition,
    /// The token's bytes in the text.
    span: Range<usize>,
    follows_space: bool,
}

fn require_closed(lexeme: &Lexeme<'_>) -> Result<()> {
    let what = match lexeme.class {
        Class::Text => "string literal",
        Class::QuotedName => "name in backticks",
        _ => "comment",
    };
    if lexeme.is_open && !lexeme.text.starts_with("--") {
        bail!(Invalid, "the SQL does not parse. Unterminated {what}.");
    }
    Ok(())
}

fn position_after(mut position: TextPosition, text: &str) -> TextPosition {
    for letter in text.chars() {
        if letter == '\n' {
            position = TextPosition { line: position.line + 1, column: 1 };
        } else {
            position.column += 1;
        }
    }
    position
}

pub struct Parser {
    text: String,
    tokens: Vec<Token>,
    /// The position at which the last token ends.
    end: TextPosition,
    next: usize,
    nesting: usize,
}

impl Parser {
    pub fn read_all<T>(text: &str, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        refuse_variables(text)?;
        let mut position = TextPosition { line: 1, column: 1 };
        let text = text.trim_start_matches('\u{feff}');
        let mut parser = Self { text: text.into(), tokens: Vec::new(), end: position, next: 0, nesting: 0 };
        for lexeme in lexemes(text) {
            require_closed(&lexeme).map_err(|error| error.at(position))?;
            let end = position_after(position, lexeme.text);
            if !lexeme.is_blank() {
                let follows_space = position != parser.end;
                let span = lexeme.span();
                parser.tokens.push(Token {
                    class: lexeme.class,
                    text: lexeme.text.into(),
                    position,
                    span,
                    follows_space,
                });
                parser.end = end;
            }
            position = end;
        }
        check_length(parser.tokens.len())?;
        parser.expand_identifiers()?;
        parser.next = 0;
        let found = read(&mut parser)?;
        if parser.is_at_end(0) { Ok(found) } else { Err(parser.expected("the end")) }
    }

    /// The index of the next token.
    pub(super) fn cursor(&self) -> usize {
        self.next
    }

    /// Replaces the tokens that were taken since `first`. The parts are quoted, so that none can be a keyword.
    pub(super) fn replace_by_name(&mut self, first: usize, parts: &[String]) {
        let Token { position, follows_space, .. } = self.tokens[first];
        let span = self.tokens[first].span.start..self.taken_end();
        let names = parts.iter().map(|part| (Class::QuotedName, quoted_name(part)));
        let dotted = Itertools::intersperse(names, (Class::Symbol, ".".into()));
        let tokens = dotted.map(|(class, text)| Token { class, text, position, span: span.clone(), follows_space });
        self.tokens.splice(first..self.next, tokens);
        self.next = first;
    }

    fn token(&self, ahead: usize) -> Option<&Token> {
        self.tokens.get(self.next + ahead)
    }

    pub fn is_at_end(&self, ahead: usize) -> bool {
        self.token(ahead).is_none()
    }

    pub fn is(&self, ahead: usize, class: Class) -> bool {
        self.token(ahead).is_some_and(|token| token.class == class)
    }

    /// Returns the token's text, or an empty string at the end.
    pub fn peek(&self, ahead: usize) -> &str {
        self.token(ahead).map_or("", |token| &token.text)
    }

    pub fn advance(&mut self) -> String {
        let text = self.peek(0).to_owned();
        self.next += 1;
        text
    }

    pub fn position(&self) -> TextPosition {
        self.token(0).map_or(self.end, |token| token.position)
    }

    /// The byte at which the next token starts.
    pub fn start(&self) -> usize {
        self.token(0).map_or(self.text.len(), |token| token.span.start)
    }

    /// The byte at which the last token that was taken ends.
    pub fn taken_end(&self) -> usize {
        self.tokens[..self.next.min(self.tokens.len())].last().map_or(0, |token| token.span.end)
    }

    /// The text from that byte to the end of the last token that was taken.
    pub fn text_since(&self, start: usize) -> String {
        self.text.get(start..self.taken_end()).unwrap_or_default().to_owned()
    }

    /// Whether no space lies between this token and the one before it.
    pub fn is_adjacent(&self, ahead: usize) -> bool {
        self.token(ahead).is_some_and(|token| !token.follows_space)
    }

    /// Returns the token if it is a word without backticks.
    pub fn word(&self, ahead: usize) -> Option<&str> {
        self.is(ahead, Class::Word).then(|| self.peek(ahead))
    }

    pub fn sees_name(&self, ahead: usize) -> bool {
        self.is(ahead, Class::Word) || self.is(ahead, Class::QuotedName)
    }

    /// Whether these keywords and symbols, which spaces separate, start `ahead` tokens from here.
    pub fn sees_at(&self, ahead: usize, wanted: &str) -> bool {
        wanted.split(' ').zip(ahead..).all(|(part, at)| self.peek(at).eq_ignore_ascii_case(part))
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
        let choice = choices.iter().copied().find(|choice| self.sees(choice))?;
        self.take(choice);
        Some(choice)
    }

    pub fn expect(&mut self, wanted: &str) -> Result<()> {
        if self.take(wanted) { Ok(()) } else { Err(self.expected(wanted)) }
    }

    pub fn expected(&self, what: &str) -> Error {
        let found = if self.is_at_end(0) { "the end" } else { self.peek(0) };
        self.here(error!(Invalid, "the SQL does not parse. Expected: {what}, found: {found}."))
    }

    pub fn unsupported(&self, what: &str) -> Error {
        self.here(error!(Unsupported, "{what} is not supported.", hint = "Write the query without it."))
    }

    pub fn here(&self, error: Error) -> Error {
        error.at(self.position())
    }

    pub fn name(&mut self) -> Result<String> {
        if !self.sees_name(0) {
            return Err(self.expected("a name"));
        }
        let is_quoted = self.is(0, Class::QuotedName);
        let name = self.advance();
        Ok(if is_quoted { name[1..name.len() - 1].replace("``", "`") } else { name })
    }

    pub fn dotted_name(&mut self) -> Result<Vec<String>> {
        let mut parts = vec![self.name()?];
        while self.sees_name(1) && self.take(".") {
            parts.push(self.name()?);
        }
        Ok(parts)
    }

    /// Whether the next word starts a clause, and so cannot be an alias.
    pub fn sees_clause(&self) -> bool {
        matches!(Keyword::of(self.peek(0)), Some(Keyword::Clause | Keyword::From))
            || self.sees("APPROX NEAREST")
            || self.sees("EXACT NEAREST")
    }

    /// Parses `AS name`, or the name alone.
    pub fn alias(&mut self) -> Result<Option<String>> {
        let has_alias = self.take("AS") || (self.sees_name(0) && !self.sees_clause());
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

    pub fn after<T>(&mut self, keyword: &str, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<Option<T>> {
        self.take(keyword).then(|| read(self)).transpose()
    }

    /// Limits the depth of nesting. Every recursive rule of the grammar must go through it.
    pub fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.nesting >= MAX_NESTING {
            let cause =
                error!(OverLimit, "the SQL is nested more than {MAX_NESTING} deep, which is deltaglass's limit.");
            return Err(self.here(cause));
        }
        self.nesting += 1;
        let found = read(self);
        self.nesting -= 1;
        found
    }
}
