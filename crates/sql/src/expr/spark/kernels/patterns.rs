//! Kernels of regular expressions that are literals.

use std::sync::Arc;

use arrow::array::{Array, AsArray, ListBuilder, StringBuilder};
use deltaglass_core::types::list_element;
use fancy_regex::Regex;

use super::batch::{Text, written};
use super::{Shortcut, literal_int, literal_text, shortcut};
use crate::expr::spark::functions::regexes::compile;
use crate::expr::spark::kernel::Call;
use crate::expr::spark::values::Type;

pub fn find(name: &str, call: &Call, _: &Type) -> Option<Shortcut> {
    let regex = || compile(&literal_text(call, 1)?).ok();
    match name {
        "rlike" | "regexp" | "regexp_like" => {
            let regex = regex()?;
            shortcut(move |batch| {
                let (texts, regex) = (batch.texts_at(0)?, regex.clone());
                batch.booleans(|row| regex.is_match(texts.at(row)).ok())
            })
        }
        "regexp_extract" => {
            let regex = regex()?;
            let group = usize::try_from(literal_int(call, 2)?).ok().filter(|group| *group < regex.captures_len())?;
            to_text(regex, move |regex, text, out| {
                let found = regex.captures(text).ok()?.and_then(|groups| groups.get(group));
                written(found.map_or("", |found| found.as_str()), out)
            })
        }
        "regexp_replace" if literal_int(call, 3)? == 1 => {
            let regex = regex()?;
            let new = literal_text(call, 2).filter(|new| !new.contains(['$', '\\']))?;
            to_text(regex, move |regex, text, out| {
                let mut copied = 0;
                while let Some(found) = regex.find_from_pos(text, copied).ok()? {
                    // Java has rules of its own for an empty match.
                    (!found.range().is_empty()).then_some(())?;
                    out.extend([&text[copied..found.start()], &new]);
                    copied = found.end();
                }
                written(&text[copied..], out)
            })
        }
        "split" if literal_int(call, 2)? <= 0 => split_at(only_letter(&literal_text(call, 1)?)?),
        _ => None,
    }
}

/// Each batch has a copy of the pattern, since threads that share one wait for each other.
fn to_text(
    regex: Regex,
    quick: impl Fn(&Regex, &str, &mut String) -> Option<Text> + Send + Sync + 'static,
) -> Option<Shortcut> {
    shortcut(move |batch| {
        let (texts, regex) = (batch.texts_at(0)?, regex.clone());
        batch.texts(|row, out| quick(&regex, texts.at(row), out))
    })
}

/// Returns the one ASCII character that a pattern matches, if it is that simple.
fn only_letter(pattern: &str) -> Option<u8> {
    match *pattern.as_bytes() {
        [letter] if !br"\.[]{}()*+?^$|".contains(&letter) => Some(letter),
        [b'\\', letter] if letter.is_ascii_punctuation() => Some(letter),
        _ => None,
    }
}

fn split_at(separator: u8) -> Option<Shortcut> {
    shortcut(move |batch| {
        let column = batch.column(0)?;
        let texts = column.as_string::<i32>();
        let parts = StringBuilder::with_capacity(4 * texts.len(), texts.values().len());
        let mut lists = ListBuilder::new(parts).with_field(list_element(Type::String.arrow()));
        for text in texts {
            if let Some(text) = text {
                let mut start = 0;
                for (at, _) in text.bytes().enumerate().filter(|(_, byte)| *byte == separator) {
                    lists.values().append_value(&text[start..at]);
                    start = at + 1;
                }
                lists.values().append_value(&text[start..]);
            }
            lists.append(text.is_some());
        }
        Ok(Arc::new(lists.finish()))
    })
}
