//! Draws JSON as a tree that folds.

use deltaglass_core::model::definition::plain_text;
use deltaglass_core::{secrets, words};
use deltaglass_learn::glossary;
use egui::{CollapsingHeader, Response, Ui};
use serde_json::Value;

use super::ink::{dim, ink};
use super::theme::{Face, colors};
use crate::inspector::exact_json::{has_branches, json_tree};

const MAX_CHILDREN: usize = 200;
/// Longer JSON inside a string would be slow to decode on every frame.
const EMBEDDED_BYTES: usize = 64 << 10;

/// JSON inside a string is a tree too. With an `action`, its fields explain themselves and their times are decoded.
pub fn tree(ui: &mut Ui, value: &Value, action: Option<&str>, depth: usize) {
    let (children, total): (Vec<(String, &Value)>, usize) = match value {
        Value::Object(fields) => {
            (fields.iter().take(MAX_CHILDREN).map(|(name, value)| (name.clone(), value)).collect(), fields.len())
        }
        Value::Array(items) => (
            items.iter().take(MAX_CHILDREN).enumerate().map(|(at, item)| (at.to_string(), item)).collect(),
            items.len(),
        ),
        leaf => (vec![("value".into(), leaf)], 1),
    };
    let spacing = std::mem::replace(&mut ui.spacing_mut().item_spacing.y, 3.0);
    for (name, value) in &children {
        branch(ui, name, value, action, depth);
    }
    ui.spacing_mut().item_spacing.y = spacing;
    if total > MAX_CHILDREN {
        dim(ui, &format!("and {} more", words::number((total - MAX_CHILDREN) as u64)));
    }
}

fn branch(ui: &mut Ui, name: &str, value: &Value, action: Option<&str>, depth: usize) {
    let palette = colors(ui);
    let explain = |response: Response| {
        action.and_then(|action| glossary::meaning(action, name)).map(|text| response.on_hover_text(text))
    };
    let decoded = value.as_str().filter(|text| text.len() < EMBEDDED_BYTES).and_then(json_tree);
    let value = decoded.as_ref().unwrap_or(value);
    let key = ink(&words::clipped(name, 40), Face::Mono, palette.link);
    if has_branches(value) {
        let heading = if decoded.is_some() { key.and("  JSON in a string", Face::Tiny, palette.dim) } else { key };
        let header = CollapsingHeader::new(egui::WidgetText::from(heading)).id_salt(name).default_open(depth < 2);
        explain(header.show(ui, |ui| tree(ui, value, action, depth + 1)).header_response);
        return;
    }
    let mut text = plain_text(value);
    if action.is_some() {
        text = secrets::redact(&text).into();
    }
    let text = (!value.is_null()).then(|| words::clipped(&text, 600));
    let line = key.and("  ", Face::Mono, palette.dim).value(text.as_deref(), Face::Mono, palette.text, palette);
    let time = action.and(glossary::epoch_time(name, value));
    explain(line.selectable(ui));
    if let Some(time) = time {
        ink(&format!("= {time}"), Face::Small, palette.dim).line(ui);
    }
}
