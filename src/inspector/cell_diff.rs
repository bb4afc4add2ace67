//! Finds what changed inside one long or nested value.

use std::time::Duration;

use deltaglass_core::words;
use serde_json::Value;
use similar::{ChangeTag, TextDiff};

use super::exact_json::exact_json;
use crate::grid::sheet::CELL_LIMIT;

/// A shorter value is easy to compare without a diff.
const LONG_TEXT: usize = 40;
/// This many unchanged words are shown on each side of a change.
const CONTEXT_WORDS: usize = 12;
const MAX_PARTS: usize = 200;

#[derive(Debug, PartialEq, Eq)]
pub enum CellDiff {
    Json(Vec<FieldChange>),
    Text(Vec<(ChangeTag, String)>),
}

/// Each value is JSON text, or `None` where the field is absent.
#[derive(Debug, PartialEq, Eq)]
pub struct FieldChange {
    pub path: String,
    pub before: Option<String>,
    pub after: Option<String>,
}

impl CellDiff {
    pub fn of(before: &str, after: &str) -> Option<Self> {
        let nested = |text| exact_json(text).filter(|value| value.is_object() || value.is_array());
        let mut fields = Vec::new();
        if let (Some(before), Some(after)) = (nested(before), nested(after)) {
            add_fields("", Some(&before), Some(&after), &mut fields);
        }
        if !fields.is_empty() {
            return Some(Self::Json(fields));
        }
        (before.len().max(after.len()) > LONG_TEXT).then(|| Self::Text(word_changes(before, after)))
    }
}

fn add_fields(path: &str, before: Option<&Value>, after: Option<&Value>, fields: &mut Vec<FieldChange>) {
    match (before, after) {
        _ if before == after || fields.len() >= MAX_PARTS => {}
        (Some(Value::Object(old)), Some(Value::Object(new))) => {
            for name in old.keys().chain(new.keys().filter(|name| !old.contains_key(*name))) {
                let inner = if path.is_empty() { name.clone() } else { format!("{path}.{name}") };
                add_fields(&inner, old.get(name), new.get(name), fields);
            }
        }
        (Some(Value::Array(old)), Some(Value::Array(new))) => {
            for at in 0..old.len().max(new.len()) {
                add_fields(&format!("{path}[{at}]"), old.get(at), new.get(at), fields);
            }
        }
        _ => {
            let texts = [before, after].map(|value| value.map(Value::to_string));
            let [before, after] = words::differing_parts(texts, CELL_LIMIT);
            fields.push(FieldChange { path: path.into(), before, after });
        }
    }
}

fn word_changes(before: &str, after: &str) -> Vec<(ChangeTag, String)> {
    let diff = TextDiff::configure().timeout(Duration::from_secs(1)).diff_words(before, after);
    let mut parts: Vec<(ChangeTag, String)> = Vec::new();
    // A space counts as a word.
    for group in diff.grouped_ops(2 * CONTEXT_WORDS).iter().take(MAX_PARTS) {
        let mut changes = group.iter().flat_map(|operation| diff.iter_changes(operation)).peekable();
        if changes.peek().is_some_and(|first| first.tag() == ChangeTag::Equal && first.old_index() > Some(0)) {
            parts.push((ChangeTag::Equal, " … ".into()));
        }
        for change in changes {
            match parts.last_mut() {
                Some((tag, text)) if *tag == change.tag() => text.push_str(change.value()),
                _ => parts.push((change.tag(), change.value().into())),
            }
        }
    }
    if let Some((ChangeTag::Equal, last)) = parts.last_mut()
        && !after.ends_with(last.as_str())
    {
        last.push_str(" …");
    }
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_differs_by_field_and_text_by_word() {
        let Some(CellDiff::Json(fields)) = CellDiff::of(r#"{"a":{"b":[1,2]},"c":1}"#, r#"{"a":{"b":[1,3]},"d":"x"}"#)
        else {
            panic!("no JSON diff")
        };
        let fields = fields.iter().map(|field| (&*field.path, field.before.as_deref(), field.after.as_deref()));
        assert_eq!(
            Vec::from_iter(fields),
            [("a.b[1]", Some("2"), Some("3")), ("c", Some("1"), None), ("d", None, Some("\"x\""))]
        );

        let text = |word: &str| format!("{}{word} end", "lorem ".repeat(40));
        let Some(CellDiff::Text(parts)) = CellDiff::of(&text("old"), &text("new")) else { panic!("no text diff") };
        let context = format!(" … {}", "lorem ".repeat(CONTEXT_WORDS));
        let wanted = [
            (ChangeTag::Equal, &*context),
            (ChangeTag::Delete, "old"),
            (ChangeTag::Insert, "new"),
            (ChangeTag::Equal, " end"),
        ];
        assert_eq!(parts, wanted.map(|(tag, text)| (tag, text.to_owned())));
        assert_eq!(CellDiff::of("short", "brief"), None);
    }
}
