//! Parses JSON, and keeps as text any number that a float would round.

use std::collections::HashMap;

use serde_json::value::RawValue;
use serde_json::{Map, Value};

const MAX_DEPTH: usize = 100;

pub fn exact_json(text: &str) -> Option<Value> {
    convert(serde_json::from_str(text).ok()?, 0)
}

/// Parses text that is a non-empty JSON object or array.
pub fn json_tree(text: &str) -> Option<Value> {
    if !text.trim_start().starts_with(['{', '[']) {
        return None;
    }
    exact_json(text).filter(has_branches)
}

pub fn has_branches(value: &Value) -> bool {
    match value {
        Value::Object(fields) => !fields.is_empty(),
        Value::Array(items) => !items.is_empty(),
        _ => false,
    }
}

fn convert(raw: &RawValue, depth: usize) -> Option<Value> {
    if depth >= MAX_DEPTH {
        return None;
    }
    let text = raw.get();
    if text.starts_with('{') {
        let fields: HashMap<String, &RawValue> = serde_json::from_str(text).ok()?;
        let mut fields = Vec::from_iter(fields);
        // Each value points into the text, so this brings back the order in which they were written.
        fields.sort_by_key(|(_, value)| value.get().as_ptr());
        let mut object = Map::new();
        for (name, value) in fields {
            object.insert(name, convert(value, depth + 1)?);
        }
        return Some(Value::Object(object));
    }
    if text.starts_with('[') {
        let items: Vec<&RawValue> = serde_json::from_str(text).ok()?;
        return items.into_iter().map(|item| convert(item, depth + 1)).collect();
    }
    let is_exact = |value: &Value| !value.is_f64() || value.to_string().eq(text);
    Some(serde_json::from_str(text).ok().filter(is_exact).unwrap_or(text.into()))
}
