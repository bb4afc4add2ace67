//! Kernels that look into JSON without building its tree, and that write flat structs as JSON.

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::{Int32Type, Int64Type};
use itertools::Itertools;

use super::batch::{Text, written};
use super::texts::to_text;
use super::{Shortcut, literal_text, shortcut};
use crate::expr::spark::functions::json::{PathStep, parse_path};
use crate::expr::spark::kernel::Call;
use crate::expr::spark::values::Type;
use crate::expr::spark::values::json::{is_natural_number, plain_string, quoted, write_quoted};

/// A document that is nested deeper is left to the parser.
const MAX_DEPTH: usize = 64;

pub fn find(name: &str, call: &Call, _: &Type) -> Option<Shortcut> {
    match (name, &call.kinds()[..]) {
        ("get_json_object", _) => along(&literal_text(call, 1)?, |key, wanted| key == wanted),
        (":", [Type::String, _]) => along(&literal_text(call, 1)?, str::eq_ignore_ascii_case),
        ("to_json", [Type::Struct(members)]) => {
            let is_simple = |kind: &Type| matches!(kind, Type::String | Type::Int | Type::Long);
            members.iter().all(|member| is_simple(&member.kind)).then_some(())?;
            write_struct(members.iter().map(|member| (quoted(&member.name) + ":", member.kind.clone())).collect())
        }
        _ => None,
    }
}

fn along(path: &str, is_same: fn(&str, &str) -> bool) -> Option<Shortcut> {
    let path = parse_path(path).filter(|path| !path.iter().any(PathStep::is_each))?;
    to_text(move |text, out| {
        let mut walk = Walk { rest: text, is_same, found: None };
        walk.value(Some(&path), 0)?;
        match walk.found {
            None => Some(Text::Null),
            Some(word) if is_natural_number(word) || word == "true" || word == "false" => written(word, out),
            Some(other) => written(plain_string(other)?, out),
        }
    })
}

/// Passes over standard JSON. Each step gives `None` for anything else, and where the path is found twice.
struct Walk<'a> {
    rest: &'a str,
    is_same: fn(&str, &str) -> bool,
    /// The text of the value at the end of the path.
    found: Option<&'a str>,
}

impl<'a> Walk<'a> {
    fn peek(&mut self) -> Option<u8> {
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

/// Each field comes with the text that starts it.
fn write_struct(members: Vec<(String, Type)>) -> Option<Shortcut> {
    shortcut(move |batch| {
        let structs = batch.column(0)?;
        let fields = members.iter().zip(structs.as_struct().columns());
        let writers = fields.map(|((start, kind), field)| (start, field.nulls(), writer(field, kind))).collect_vec();
        batch.texts(|row, out| {
            let mut separator = "";
            out.push('{');
            for (start, _, write) in
                writers.iter().filter(|(_, nulls, _)| nulls.is_none_or(|nulls| nulls.is_valid(row)))
            {
                out.extend([separator, start]);
                write(row, out);
                separator = ",";
            }
            written("}", out)
        })
    })
}

type WriteRow<'a> = Box<dyn Fn(usize, &mut String) + 'a>;

fn writer<'a>(field: &'a ArrayRef, kind: &Type) -> WriteRow<'a> {
    match kind {
        Type::Int => {
            let numbers = field.as_primitive::<Int32Type>();
            Box::new(|row, out| out.push_str(itoa::Buffer::new().format(numbers.value(row))))
        }
        Type::Long => {
            let numbers = field.as_primitive::<Int64Type>();
            Box::new(|row, out| out.push_str(itoa::Buffer::new().format(numbers.value(row))))
        }
        _ => {
            let texts = field.as_string::<i32>();
            Box::new(|row, out| write_quoted(texts.value(row), out))
        }
    }
}
