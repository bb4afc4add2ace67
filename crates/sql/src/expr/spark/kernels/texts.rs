//! Kernels of strings.

use arrow::array::AsArray;
use md5::Md5;
use memchr::memmem::Finder;
use sha2::{Digest, Sha256};

use super::batch::{Text, written};
use super::times::of_text;
use super::{Shortcut, literal_int, literal_text, shortcut};
use crate::expr::spark::functions::text::span;
use crate::expr::spark::kernel::Call;
use crate::expr::spark::values::Type::{self, Binary, Double, Int, Long};

pub fn find(name: &str, call: &Call, result: &Type) -> Option<Shortcut> {
    let kinds = call.kinds();
    let has_only_text = kinds.iter().all(|kind| *kind == Type::String);
    match (name, &kinds[..], result) {
        ("cast", [Type::String], Int | Long) => of_text(|text| text.parse().ok()),
        ("cast", [Type::String], Double) => shortcut(|batch| {
            let texts = batch.texts_at(0)?;
            batch.doubles(|row| texts.at(row).parse().ok())
        }),
        ("cast", [Type::String], Binary) | ("cast", [Int | Long], Type::String) => {
            shortcut(|batch| Ok(arrow::compute::cast(&batch.column(0)?, &batch.result.arrow())?))
        }
        ("cast", [Double], Type::String) => shortcut(|batch| {
            let numbers = batch.doubles_at(0)?;
            // Java writes an exponent outside this range.
            let plain = |row: usize| {
                Some(numbers.at(row)).filter(|number| *number == 0.0 || (1e-3..1e7).contains(&number.abs()))
            };
            batch.texts(|row, out| written(zmij::Buffer::new().format(plain(row)?), out))
        }),
        ("length" | "len" | "char_length", [Type::String], _) => {
            of_text(|text| Some(if text.is_ascii() { text.len() } else { text.chars().count() } as i64))
        }
        ("lower" | "lcase", _, _) => in_case(str::make_ascii_lowercase, str::to_lowercase),
        ("upper" | "ucase", _, _) => in_case(str::make_ascii_uppercase, str::to_uppercase),
        ("trim", [Type::String], _) => to_text(|text, out| written(text.trim_matches(' '), out)),
        ("ltrim", [Type::String], _) => to_text(|text, out| written(text.trim_start_matches(' '), out)),
        ("rtrim", [Type::String], _) => to_text(|text, out| written(text.trim_end_matches(' '), out)),
        ("substring" | "substr", [Type::String, ..], _) => substring(literal_int(call, 1)?, literal_int(call, 2)?),
        ("left", [Type::String, _], _) => substring(1, literal_int(call, 1)?),
        ("replace", _, _) => replace(&literal_text(call, 1).filter(|old| !old.is_empty())?, literal_text(call, 2)?),
        ("concat" | "||", [_, ..], _) if has_only_text => joined(0, String::new()),
        ("concat_ws", [_, _, ..], _) if has_only_text => joined(1, literal_text(call, 0)?),
        ("contains", _, _) if has_only_text => of_pair(|text, part| text.contains(part)),
        ("startswith", _, _) if has_only_text => of_pair(|text, part| text.starts_with(part)),
        ("endswith", _, _) if has_only_text => of_pair(|text, part| text.ends_with(part)),
        ("md5", _, _) => digest::<Md5>(),
        ("sha2", _, _) if matches!(literal_int(call, 1)?, 0 | 256) => digest::<Sha256>(),
        _ => None,
    }
}

pub fn to_text(quick: impl Fn(&str, &mut String) -> Option<Text> + Send + Sync + 'static) -> Option<Shortcut> {
    shortcut(move |batch| {
        let texts = batch.texts_at(0)?;
        batch.texts(|row, out| quick(texts.at(row), out))
    })
}

fn of_pair(test: fn(&str, &str) -> bool) -> Option<Shortcut> {
    shortcut(move |batch| {
        let (texts, parts) = (batch.texts_at(0)?, batch.texts_at(1)?);
        batch.booleans(|row| Some(test(texts.at(row), parts.at(row))))
    })
}

fn in_case(of_ascii: fn(&mut str), of_any: fn(&str) -> String) -> Option<Shortcut> {
    to_text(move |text, out| {
        if !text.is_ascii() {
            return written(&of_any(text), out);
        }
        let start = out.len();
        out.push_str(text);
        of_ascii(&mut out[start..]);
        Some(Text::Written)
    })
}

fn substring(position: i64, length: i64) -> Option<Shortcut> {
    to_text(move |text, out| {
        if text.is_ascii() {
            return written(&text[span(text.len(), position, length)], out);
        }
        let letters = span(text.chars().count(), position, length);
        out.extend(text.chars().skip(letters.start).take(letters.len()));
        Some(Text::Written)
    })
}

fn replace(old: &str, new: String) -> Option<Shortcut> {
    let finder = Finder::new(old).into_owned();
    to_text(move |mut text, out| {
        while let Some(at) = finder.find(text.as_bytes()) {
            out.extend([&text[..at], &new]);
            text = &text[at + finder.needle().len()..];
        }
        written(text, out)
    })
}

/// Joins the arguments from the `first` on.
fn joined(first: usize, separator: String) -> Option<Shortcut> {
    shortcut(move |batch| {
        let parts: Vec<_> = (first..batch.args.len()).map(|at| batch.texts_at(at)).collect::<Result<_, _>>()?;
        batch.texts(|row, out| {
            out.push_str(parts[0].at(row));
            parts[1..].iter().for_each(|part| out.extend([&separator, part.at(row)]));
            Some(Text::Written)
        })
    })
}

fn digest<D: Digest>() -> Option<Shortcut> {
    const DIGITS: &[u8; 16] = b"0123456789abcdef";
    shortcut(|batch| {
        let column = batch.column(0)?;
        let values = column.as_binary::<i32>();
        batch.texts(|row, out| {
            let mut hex = [[0; 2]; 32];
            for (pair, byte) in hex.iter_mut().zip(D::digest(values.value(row))) {
                *pair = [DIGITS[usize::from(byte >> 4)], DIGITS[usize::from(byte & 15)]];
            }
            written(str::from_utf8(hex[..<D as Digest>::output_size()].as_flattened()).ok()?, out)
        })
    })
}
