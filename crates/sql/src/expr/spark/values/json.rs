//! JSON as Spark reads it: numbers keep their digits, keys may repeat, and strings may have single quotes.

use std::borrow::Cow;
use std::fmt::Write;

/// This is Spark's own limit.
const MAX_DEPTH: usize = 1000;

#[derive(Debug, Clone, PartialEq)]
pub struct Json<'a> {
    pub shape: Shape<'a>,
    /// The value's original text.
    pub source: &'a str,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Shape<'a> {
    Null,
    Bool(bool),
    Number,
    Text(Cow<'a, str>),
    Array(Vec<Json<'a>>),
    Object(Vec<(Cow<'a, str>, Json<'a>)>),
}

/// The extensions to standard JSON that a function accepts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Grammar {
    Standard,
    /// Allows single quotes, and control characters inside strings.
    Paths,
    /// Allows single quotes, `NaN` and `Infinity`.
    Rows,
}

impl<'a> Json<'a> {
    /// Parses the first value in the text. Spark ignores what follows it.
    pub fn parse(text: &'a str, grammar: Grammar) -> Option<Self> {
        Reader { rest: text, grammar }.value(0)
    }

    pub fn is_integer(&self) -> bool {
        self.shape == Shape::Number && self.source.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-')
    }

    /// Writes the value without spaces, and formats each number with `number`.
    pub fn compact(&self, number: fn(&Json<'_>) -> String) -> String {
        let mut out = String::new();
        self.write(number, &mut out);
        out
    }

    fn write(&self, number: fn(&Json<'_>) -> String, out: &mut String) {
        match &self.shape {
            Shape::Null | Shape::Bool(_) => out.push_str(self.source),
            Shape::Number => out.push_str(&number(self)),
            Shape::Text(text) => out.push_str(&quoted(text)),
            Shape::Array(items) => {
                out.push('[');
                for (at, item) in items.iter().enumerate() {
                    out.push_str(if at > 0 { "," } else { "" });
                    item.write(number, out);
                }
                out.push(']');
            }
            Shape::Object(members) => {
                out.push('{');
                for (at, (key, item)) in members.iter().enumerate() {
                    out.extend([if at > 0 { "," } else { "" }, &quoted(key), ":"]);
                    item.write(number, out);
                }
                out.push('}');
            }
        }
    }
}

pub fn is_natural_number(word: &str) -> bool {
    word == "0" || (!word.is_empty() && !word.starts_with('0') && word.bytes().all(|byte| byte.is_ascii_digit()))
}

fn needs_escape(byte: u8) -> bool {
    matches!(byte, b'"' | b'\\' | ..b' ')
}

/// Returns the inside of the string that the text starts with, if it is in double quotes and has no escapes.
pub fn plain_string(text: &str) -> Option<&str> {
    let rest = text.strip_prefix('"')?;
    let end = rest.bytes().position(needs_escape)?;
    (rest.as_bytes()[end] == b'"').then(|| &rest[..end])
}

pub fn quoted(text: &str) -> String {
    let mut out = String::new();
    write_quoted(text, &mut out);
    out
}

pub fn write_quoted(text: &str, out: &mut String) {
    let (plain, rest) = text.split_at(text.bytes().position(needs_escape).unwrap_or(text.len()));
    out.push('"');
    out.push_str(plain);
    for letter in rest.chars() {
        match letter {
            '"' | '\\' => out.extend(['\\', letter]),
            '\u{8}' => out.push_str("\\b"),
            '\t' => out.push_str("\\t"),
            '\n' => out.push_str("\\n"),
            '\u{c}' => out.push_str("\\f"),
            '\r' => out.push_str("\\r"),
            ..' ' => drop(write!(out, "\\u{:04X}", u32::from(letter))),
            _ => out.push(letter),
        }
    }
    out.push('"');
}

struct Reader<'a> {
    rest: &'a str,
    grammar: Grammar,
}

impl<'a> Reader<'a> {
    /// `belongs` must say the same for all the bytes of a character.
    fn take_while(&mut self, belongs: impl Fn(u8) -> bool) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(self.rest.bytes().take_while(|byte| belongs(*byte)).count());
        taken
    }

    fn skip_spaces(&mut self) {
        self.take_while(|byte| matches!(byte, b' ' | b'\t' | b'\n' | b'\r'));
    }

    fn take(&mut self, symbol: char) -> bool {
        self.skip_spaces();
        let after = self.rest.strip_prefix(symbol);
        self.rest = after.unwrap_or(self.rest);
        after.is_some()
    }

    fn value(&mut self, depth: usize) -> Option<Json<'a>> {
        self.skip_spaces();
        let start = self.rest;
        let shape = if depth > MAX_DEPTH {
            return None;
        } else if self.take('[') {
            Shape::Array(self.until(']', |reader| reader.value(depth + 1))?)
        } else if self.take('{') {
            Shape::Object(self.until('}', |reader| reader.member(depth + 1))?)
        } else if start.starts_with(['"', '\'']) {
            Shape::Text(self.text()?)
        } else {
            self.bare()?
        };
        Some(Json { shape, source: &start[..start.len() - self.rest.len()] })
    }

    fn member(&mut self, depth: usize) -> Option<(Cow<'a, str>, Json<'a>)> {
        self.skip_spaces();
        let key = self.text()?;
        if self.take(':') { Some((key, self.value(depth)?)) } else { None }
    }

    fn until<T>(&mut self, close: char, mut item: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = Vec::new();
        while !self.take(close) {
            if !items.is_empty() && !self.take(',') {
                return None;
            }
            items.push(item(self)?);
        }
        Some(items)
    }

    fn bare(&mut self) -> Option<Shape<'a>> {
        let word = self.take_while(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'-' | b'.'));
        match word {
            _ if is_natural_number(word) => Some(Shape::Number),
            "null" => Some(Shape::Null),
            "true" | "false" => Some(Shape::Bool(word == "true")),
            "NaN" | "Infinity" | "+Infinity" | "-Infinity" if self.grammar == Grammar::Rows => Some(Shape::Number),
            _ => serde_json::from_str::<serde::de::IgnoredAny>(word).ok().map(|_| Shape::Number),
        }
    }

    fn text(&mut self) -> Option<Cow<'a, str>> {
        if let Some(inside) = plain_string(self.rest) {
            self.rest = &self.rest[inside.len() + 2..];
            return Some(inside.into());
        }
        let mut letters = self.rest.chars();
        let quote =
            letters.next().filter(|&quote| quote == '"' || (quote == '\'' && self.grammar != Grammar::Standard))?;
        // An escape can give half of a surrogate pair, so the text is collected as UTF-16.
        let mut units = Vec::new();
        loop {
            let letter = match letters.next()? {
                letter if letter == quote => break,
                ..' ' if self.grammar != Grammar::Paths => return None,
                '\\' => match letters.next()? {
                    'u' => {
                        units.push(u16::from_str_radix(&letters.by_ref().take(4).collect::<String>(), 16).ok()?);
                        continue;
                    }
                    'b' => '\u{8}',
                    't' => '\t',
                    'n' => '\n',
                    'f' => '\u{c}',
                    'r' => '\r',
                    '\'' if self.grammar != Grammar::Standard => '\'',
                    plain @ ('"' | '\\' | '/') => plain,
                    _ => return None,
                },
                letter => letter,
            };
            units.extend_from_slice(letter.encode_utf16(&mut [0; 2]));
        }
        self.rest = letters.as_str();
        Some(char::decode_utf16(units).map(|letter| letter.unwrap_or('?')).collect())
    }
}
