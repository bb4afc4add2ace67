//! A pass over JSON that builds no tree.

use crate::expr::spark::functions::json::PathStep;
use crate::expr::spark::values::json::{is_natural_number, plain_string};

/// A document that is nested deeper is left to the parser.
const MAX_DEPTH: usize = 64;

/// Passes over standard JSON. Each step gives `None` for anything else, and where the path is found twice.
pub struct Walk<'a> {
    rest: &'a str,
    is_same: fn(&str, &str) -> bool,
    /// The text of the value at the end of the path.
    found: Option<&'a str>,
}

impl<'a> Walk<'a> {
    pub fn new(text: &'a str, is_same: fn(&str, &str) -> bool) -> Self {
        Self { rest: text, is_same, found: None }
    }

    /// Passes over the next value, and returns the text at the end of the path inside it.
    pub fn along(&mut self, path: &[PathStep]) -> Option<Option<&'a str>> {
        self.value(Some(path), 0)?;
        Some(self.found.take())
    }

    /// Passes over an object. `member` is given each key, and must pass over its value.
    pub fn object(&mut self, mut member: impl FnMut(&mut Self, &str) -> Option<()>) -> Option<()> {
        self.take(b'{').then_some(())?;
        let mut is_first = true;
        while !self.take(b'}') {
            (std::mem::take(&mut is_first) || self.take(b',')).then_some(())?;
            let key = self.string().filter(|_| self.take(b':'))?;
            member(self, key)?;
        }
        Some(())
    }

    pub fn peek(&mut self) -> Option<u8> {
        while let Some(rest) = self.rest.strip_prefix(' ').or_else(|| self.rest.strip_prefix('\n')) {
            self.rest = rest;
        }
        self.rest.bytes().next()
    }

    /// `symbol` is ASCII.
    fn take(&mut self, symbol: u8) -> bool {
        let is_next = self.peek() == Some(symbol);
        self.rest = &self.rest[usize::from(is_next)..];
        is_next
    }

    fn string(&mut self) -> Option<&'a str> {
        self.peek()?;
        let inside = plain_string(self.rest)?;
        self.rest = &self.rest[inside.len() + 2..];
        Some(inside)
    }

    /// `path` leads on from this value, unless the value lies beside the path.
    fn value(&mut self, path: Option<&[PathStep]>, depth: usize) -> Option<()> {
        let first = self.peek().filter(|_| depth < MAX_DEPTH)?;
        let start = self.rest;
        match first {
            b'"' => drop(self.string()?),
            b'{' | b'[' => self.members(first == b'{', path, depth)?,
            _ => self.bare()?,
        }
        if path.is_some_and(<[PathStep]>::is_empty) {
            self.found = Some(&start[..start.len() - self.rest.len()]);
        }
        Some(())
    }

    fn members(&mut self, has_keys: bool, path: Option<&[PathStep]>, depth: usize) -> Option<()> {
        let close = if has_keys { b'}' } else { b']' };
        self.rest = &self.rest[1..];
        let mut has_met = false;
        for at in 0.. {
            if self.take(close) {
                break;
            }
            (at == 0 || self.take(b',')).then_some(())?;
            let key = if has_keys { Some(self.string().filter(|_| self.take(b':'))?) } else { None };
            let onward = match (path, key) {
                (Some([PathStep::Key(wanted), rest @ ..]), Some(key)) if (self.is_same)(key, wanted) => Some(rest),
                (Some([PathStep::Index(wanted), rest @ ..]), None) if *wanted == at => Some(rest),
                _ => None,
            };
            if onward.is_some() && std::mem::replace(&mut has_met, true) {
                return None;
            }
            self.value(onward, depth + 1)?;
        }
        Some(())
    }

    fn bare(&mut self) -> Option<()> {
        let is_part = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'-' | b'.');
        let word;
        (word, self.rest) = self.rest.split_at(self.rest.bytes().take_while(is_part).count());
        (is_natural_number(word) || serde_json::from_str::<serde::de::IgnoredAny>(word).is_ok()).then_some(())
    }
}
