//! Cells as exact text or JSON.
//!
//! Arrow's JSON writer turns NaN into null and refuses maps whose keys are not strings.

use std::fmt::Write;

use arrow::array::{Array, AsArray};
use arrow::buffer::NullBuffer;
use arrow::datatypes::DataType;
use arrow::util::display::{ArrayFormatter, FormatOptions};

use crate::delta::Result;

/// What to do with a struct's null fields.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Nulls {
    Written,
    Omitted,
}

pub struct Cells<'a> {
    nulls: Option<NullBuffer>,
    shape: Shape<'a>,
}

enum Shape<'a> {
    Text(&'a arrow::array::StringArray),
    /// Numbers and booleans.
    Bare(ArrayFormatter<'a>),
    Quoted(ArrayFormatter<'a>),
    /// Each field with its name as a JSON key.
    Struct(Vec<(String, Cells<'a>)>, Nulls),
    List(&'a [i32], Box<Cells<'a>>),
    Map(&'a [i32], Box<[Cells<'a>; 2]>),
}

const FORMAT: FormatOptions<'static> = FormatOptions::new();

impl<'a> Cells<'a> {
    pub fn new(array: &'a dyn Array, nulls: Nulls) -> Result<Self> {
        let shape = match array.data_type() {
            DataType::Utf8 => Shape::Text(array.as_string()),
            DataType::Struct(fields) => {
                let named = fields.iter().zip(array.as_struct().columns()).map(|(field, column)| {
                    Ok((format!("{}:", serde_json::to_string(field.name())?), Self::new(column, nulls)?))
                });
                Shape::Struct(named.collect::<Result<_>>()?, nulls)
            }
            DataType::List(_) => {
                let list = array.as_list::<i32>();
                Shape::List(list.value_offsets(), Box::new(Self::new(list.values(), nulls)?))
            }
            DataType::Map(..) => {
                let map = array.as_map();
                Shape::Map(
                    map.value_offsets(),
                    Box::new([Self::new(map.keys(), nulls)?, Self::new(map.values(), nulls)?]),
                )
            }
            other if other.is_numeric() || *other == DataType::Boolean => {
                Shape::Bare(ArrayFormatter::try_new(array, &FORMAT)?)
            }
            _ => Shape::Quoted(ArrayFormatter::try_new(array, &FORMAT)?),
        };
        Ok(Self { nulls: array.logical_nulls(), shape })
    }

    pub fn is_null(&self, row: usize) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row))
    }

    /// The value without quotes, nested ones as JSON; `None` for null.
    pub fn text(&self, row: usize) -> Option<String> {
        (!self.is_null(row)).then(|| match &self.shape {
            Shape::Text(strings) => strings.value(row).to_owned(),
            Shape::Bare(format) | Shape::Quoted(format) => format.value(row).to_string(),
            _ => {
                let mut out = String::new();
                self.json(row, &mut out);
                out
            }
        })
    }

    pub fn json(&self, row: usize, out: &mut String) {
        if self.is_null(row) {
            return out.push_str("null");
        }
        let span = |offsets: &[i32]| offsets[row] as usize..offsets[row + 1] as usize;
        match &self.shape {
            Shape::Text(strings) => quote(strings.value(row), out),
            Shape::Quoted(format) => quote(&format.value(row).to_string(), out),
            Shape::Bare(format) => {
                let start = out.len();
                let _ = write!(out, "{}", format.value(row));
                if matches!(&out[start..], "NaN" | "inf" | "-inf") {
                    let word = out.split_off(start).replace("inf", "Infinity");
                    quote(&word, out);
                }
            }
            Shape::Struct(fields, nulls) => {
                let shown = fields.iter().filter(|(_, cells)| *nulls == Nulls::Written || !cells.is_null(row));
                enclose(['{', '}'], shown, out, |(key, cells), out| {
                    out.push_str(key);
                    cells.json(row, out);
                });
            }
            Shape::List(offsets, items) => enclose(['[', ']'], span(offsets), out, |item, out| items.json(item, out)),
            Shape::Map(offsets, entries) => enclose(['{', '}'], span(offsets), out, |entry, out| {
                quote(&entries[0].text(entry).unwrap_or_default(), out);
                out.push(':');
                entries[1].json(entry, out);
            }),
        }
    }
}

fn quote(text: &str, out: &mut String) {
    if text.bytes().any(|byte| byte < 0x20 || byte == b'"' || byte == b'\\') {
        let _ = write!(out, "{}", serde_json::Value::from(text));
    } else {
        out.extend(["\"", text, "\""]);
    }
}

fn enclose<T>(
    [open, close]: [char; 2],
    items: impl Iterator<Item = T>,
    out: &mut String,
    write: impl Fn(T, &mut String),
) {
    out.push(open);
    for (position, item) in items.enumerate() {
        if position > 0 {
            out.push(',');
        }
        write(item, out);
    }
    out.push(close);
}

/// One cell's text; `None` for null.
pub fn cell(array: &dyn Array, row: usize) -> Result<Option<String>> {
    Ok(Cells::new(array, Nulls::Written)?.text(row))
}
