//! Cells as exact text or JSON.
//!
//! Arrow's JSON writer turns NaN into null and refuses maps whose keys are not strings.

use std::fmt::Write;

use arrow::array::{Array, AsArray};
use arrow::buffer::NullBuffer;
use arrow::datatypes::{DataType, Date32Type, TimeUnit, TimestampMicrosecondType};
use arrow::util::display::{ArrayFormatter, FormatOptions};

use super::civil;
use crate::types::type_name;
use crate::{Result, bail};

/// Whether JSON includes the null fields of a struct.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Nulls {
    Written,
    Omitted,
}

pub struct Cells<'a> {
    nulls: Option<NullBuffer>,
    formatter: Formatter<'a>,
}

enum Formatter<'a> {
    Text(&'a arrow::array::StringArray),
    Unquoted(ArrayFormatter<'a>),
    Quoted(ArrayFormatter<'a>, &'a dyn Array),
    /// Each field's name is already encoded as a JSON key.
    Struct(Vec<(String, Cells<'a>)>, Nulls),
    List(&'a [i32], Box<Cells<'a>>),
    Map(&'a [i32], Box<[Cells<'a>; 2]>),
}

const FORMAT: FormatOptions<'static> = FormatOptions::new().with_display_error(false);

impl<'a> Cells<'a> {
    pub fn new(array: &'a dyn Array, nulls: Nulls) -> Result<Self> {
        let formatter = match array.data_type() {
            DataType::Utf8 => Formatter::Text(array.as_string()),
            DataType::Struct(fields) => {
                let named = fields.iter().zip(array.as_struct().columns()).map(|(field, column)| {
                    Ok((format!("{}:", serde_json::to_string(field.name())?), Self::new(column, nulls)?))
                });
                Formatter::Struct(named.collect::<Result<_>>()?, nulls)
            }
            DataType::List(_) => {
                let list = array.as_list::<i32>();
                Formatter::List(list.value_offsets(), Box::new(Self::new(list.values(), nulls)?))
            }
            DataType::Map(..) => {
                let map = array.as_map();
                let entries = [Self::new(map.keys(), nulls)?, Self::new(map.values(), nulls)?];
                Formatter::Map(map.value_offsets(), Box::new(entries))
            }
            other if other.is_numeric() || *other == DataType::Boolean => {
                Formatter::Unquoted(ArrayFormatter::try_new(array, &FORMAT)?)
            }
            _ => Formatter::Quoted(ArrayFormatter::try_new(array, &FORMAT)?, array),
        };
        Ok(Self { nulls: array.logical_nulls(), formatter })
    }

    pub fn is_null(&self, row: usize) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row))
    }

    /// Returns the value without quotes, or `None` for null. A nested value is JSON.
    pub fn text(&self, row: usize) -> Result<Option<String>> {
        if self.is_null(row) {
            return Ok(None);
        }
        Ok(Some(match &self.formatter {
            Formatter::Text(strings) => strings.value(row).to_owned(),
            Formatter::Unquoted(format) => format.value(row).try_to_string()?,
            Formatter::Quoted(format, array) => quoted_value(format, *array, row)?,
            _ => {
                let mut out = String::new();
                self.json(row, &mut out)?;
                out
            }
        }))
    }

    pub fn json(&self, row: usize, out: &mut String) -> Result<()> {
        if self.is_null(row) {
            out.push_str("null");
            return Ok(());
        }
        let span = |offsets: &[i32]| offsets[row] as usize..offsets[row + 1] as usize;
        match &self.formatter {
            Formatter::Text(strings) => quote(strings.value(row), out),
            Formatter::Quoted(format, array) => quote(&quoted_value(format, *array, row)?, out),
            Formatter::Unquoted(format) => {
                let start = out.len();
                format.value(row).write(out)?;
                if matches!(&out[start..], "NaN" | "inf" | "-inf") {
                    let word = out.split_off(start).replace("inf", "Infinity");
                    quote(&word, out);
                }
            }
            Formatter::Struct(fields, nulls) => {
                let shown = fields.iter().filter(|(_, cells)| *nulls == Nulls::Written || !cells.is_null(row));
                enclose(['{', '}'], shown, out, |(key, cells), out| {
                    out.push_str(key);
                    cells.json(row, out)
                })?;
            }
            Formatter::List(offsets, items) => {
                enclose(['[', ']'], span(offsets), out, |item, out| items.json(item, out))?
            }
            Formatter::Map(offsets, entries) => enclose(['{', '}'], span(offsets), out, |entry, out| {
                quote(&entries[0].text(entry)?.unwrap_or_default(), out);
                out.push(':');
                entries[1].json(entry, out)
            })?,
        }
        Ok(())
    }
}

/// Fails on a value that Arrow cannot format. Arrow itself would put the error's text in its place.
fn quoted_value(format: &ArrayFormatter<'_>, array: &dyn Array, row: usize) -> Result<String> {
    if let Some(text) = extreme_time_text(array, row) {
        return Ok(text);
    }
    match format.value(row).try_to_string() {
        Ok(text) if text != "<invalid>" || !array.data_type().is_temporal() => Ok(text),
        _ => bail!(
            OverLimit,
            "a value of type {} is too large to be written as text.",
            type_name(array.data_type()),
            hint = "Cast it to a number, or use the Parquet or Arrow format."
        ),
    }
}

/// Formats a date or a time near or beyond the end of chrono's range, which limits Arrow's formatter.
fn extreme_time_text(array: &dyn Array, row: usize) -> Option<String> {
    const MAX_DAYS: u64 = 200_000 * 365;
    match array.data_type() {
        DataType::Date32 => {
            let days = i64::from(array.as_primitive::<Date32Type>().value(row));
            (days.unsigned_abs() > MAX_DAYS).then(|| civil::date_text(days))
        }
        DataType::Timestamp(TimeUnit::Microsecond, zone) => {
            let micros = array.as_primitive::<TimestampMicrosecondType>().value(row);
            let suffix = if zone.is_some() { "Z" } else { "" };
            ((micros / civil::DAY_MICROS).unsigned_abs() > MAX_DAYS).then(|| civil::time_text(micros) + suffix)
        }
        _ => None,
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
    write: impl Fn(T, &mut String) -> Result<()>,
) -> Result<()> {
    out.push(open);
    for (position, item) in items.enumerate() {
        if position > 0 {
            out.push(',');
        }
        write(item, out)?;
    }
    out.push(close);
    Ok(())
}

pub fn cell(array: &dyn Array, row: usize) -> Result<Option<String>> {
    Cells::new(array, Nulls::Written)?.text(row)
}
