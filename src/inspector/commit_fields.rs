//! Draws the fields of a commit's `commitInfo`: the few that say who did what, and all of them under their own names.

use deltaglass_core::model::definition::plain_text;
use deltaglass_core::secrets;
use deltaglass_core::words::count;
use deltaglass_table::{Commit, Table};
use egui::{CollapsingHeader, Ui};
use serde_json::{Map, Value};

use super::exact_json::exact_json;
use crate::shell::Scene;
use crate::widgets::facts::fact_with;
use crate::widgets::{dim, fact, link, section, version_link};

/// Each label shows the first of its fields that the commit has.
const LEADING_FIELDS: [(&str, &[&str]); 5] = [
    ("By", &["/userName", "/userId"]),
    ("Job", &["/jobName", "/job/jobName"]),
    ("Notebook", &["/notebook/notebookId"]),
    ("Note", &["/userMetadata"]),
    ("Condition", &["/operationParameters/mergePredicate", "/operationParameters/predicate"]),
];
/// `commitInfo` is free-form, and could hold any number of entries. Those past this are folded away.
const MAX_ENTRIES: usize = 60;

pub fn leading(ui: &mut Ui, commit: &Commit) {
    let info = commit.raw_info().and_then(exact_json).unwrap_or_default();
    for (label, pointers) in LEADING_FIELDS {
        let values = pointers.iter().filter_map(|pointer| info.pointer(pointer)).filter(|value| !value.is_null());
        if let Some(text) = values.map(without_list).find(|text| !text.is_empty()) {
            fact(ui, label, &text);
        }
    }
}

/// Spark logs its predicates as a JSON list inside a string.
fn without_list(value: &Value) -> String {
    let text = plain_text(value);
    serde_json::from_str::<Vec<String>>(&text).map_or(text, |conditions| conditions.join(" AND "))
}

pub fn all(ui: &mut Ui, commit: &Commit, table: &Table, scene: &mut Scene) {
    let mut info = commit.raw_info().and_then(exact_json).unwrap_or_default();
    info.sort_all_objects();
    match (info, commit.raw_info()) {
        (Value::Object(fields), Some(raw)) => {
            groups(ui, fields, table, scene);
            if link(ui, "Copy the commitInfo").clicked() {
                ui.ctx().copy_text(secrets::redact_json(raw).into());
            }
        }
        _ if commit.effect.is_none() => {
            dim(ui, "Its commit file was not read, so who made it is unknown.");
        }
        _ => {
            dim(ui, "It has no commitInfo, so it does not say who made it.");
        }
    }
}

/// Draws the parameters, the metrics, any other group of fields, and then the single fields.
fn groups(ui: &mut Ui, mut fields: Map<String, Value>, table: &Table, scene: &mut Scene) {
    let mut groups = Vec::new();
    for (name, title) in [("operationParameters", "Parameters"), ("operationMetrics", "Metrics")] {
        if fields.get(name).is_some_and(Value::is_object) {
            groups.extend(fields.shift_remove(name).map(|group| (title.to_owned(), group)));
        }
    }
    let is_group = |(_, value): &(String, Value)| value.as_object().is_some_and(|group| !group.is_empty());
    let (others, single): (Vec<_>, Vec<_>) = fields.into_iter().partition(is_group);
    groups.extend(others);
    groups.push(("Other fields".into(), Value::Object(single.into_iter().collect())));
    for (at, (title, group)) in groups.iter().enumerate() {
        let Some(entries) = group.as_object().filter(|entries| !entries.is_empty()) else { continue };
        section(ui, title);
        for (name, value) in entries.iter().take(MAX_ENTRIES) {
            entry(ui, name, value, table, scene);
        }
        if entries.len() > MAX_ENTRIES {
            CollapsingHeader::new(count(entries.len() - MAX_ENTRIES, "more field")).id_salt(at).show(ui, |ui| {
                for (name, value) in entries.iter().skip(MAX_ENTRIES) {
                    entry(ui, name, value, table, scene);
                }
            });
        }
    }
}

fn entry(ui: &mut Ui, name: &str, value: &Value, table: &Table, scene: &mut Scene) {
    match value.as_u64().and_then(|version| table.index.index_of_version(version)) {
        Some(commit_index) if name == "readVersion" => {
            fact_with(ui, name, |ui| version_link(ui, table, commit_index, "", scene))
        }
        _ => fact(ui, name, &plain_text(value)),
    }
}
