//! The selected commit: who made it, what it did, and every field of its `commitInfo`.

use deltaglass_core::model::definition::plain_text;
use deltaglass_core::secrets;
use deltaglass_core::words::count;
use deltaglass_query::analysis::commit_summary;
use deltaglass_query::analysis::stream::StreamOutcome;
use deltaglass_table::table::availability::VersionState;
use deltaglass_table::{Settings, Table};
use egui::{CollapsingHeader, Ui};
use serde_json::{Map, Value};

use super::around;
use super::exact_json::exact_json;
use crate::app::Command;
use crate::lake::Lake;
use crate::operations::Operation;
use crate::session::{Cursor, Session};
use crate::shell::Scene;
use crate::views::View;
use crate::views::changes::ChangesView;
use crate::views::changes::draw::net_sum;
use crate::widgets::facts::fact_with;
use crate::widgets::{
    Face, callout, card, colors, dim, fact, guarded_button, ink, link, loaded, section, version_link, wrapped_row,
};

/// These fields say who did what. They come first, in this order, and the others follow by name.
const LEADING_FIELDS: [&str; 9] = [
    "/userName",
    "/userId",
    "/jobName",
    "/job/jobName",
    "/notebook/notebookId",
    "/userMetadata",
    "/operation",
    "/operationParameters/predicate",
    "/operationParameters/mergePredicate",
];
/// `commitInfo` is free-form, and could hold any number of entries. Those past this are folded away.
const MAX_ENTRIES: usize = 60;
const MAX_SUMS: usize = 3;

pub fn show(ui: &mut Ui, session: &mut Session, lake: Option<&Lake>, settings: &Settings, scene: &mut Scene) {
    let cursor = &session.cursor;
    let palette = colors(ui);
    let table = &cursor.table;
    let commit = table.commit(cursor.commit_index);
    ink(&format!("v{} ", commit.version), Face::Headline, palette.link)
        .and(&commit_summary::title(commit), Face::Headline, palette.text)
        .line(ui);
    let estimated = if commit.recorded_time().is_none() { ", estimated from the file's time" } else { "" };
    ink(&(scene.clock.full(commit.time) + estimated), Face::Body, palette.dim).wrap(ui);
    let mut info = commit.raw_info().and_then(exact_json).unwrap_or_default();
    info.sort_all_objects();
    for (name, value) in take_leading(&mut info) {
        fact(ui, name, &plain_text(&value));
    }
    if let Some(target) = commit_summary::restore_target(table, cursor.commit_index) {
        fact_with(ui, "Goes back to", |ui| version_link(ui, table, target, "", scene));
    }
    if let Some(target) = commit_summary::revert_target(table, cursor.commit_index) {
        fact_with(ui, "Takes back", |ui| version_link(ui, table, target, "", scene));
    }
    around::own_anomalies(ui, session, scene);
    if session.view == View::Trace {
        section(ui, "What it changed");
        ui.push_id("changed", |ui| what_changed(ui, &mut session.views.changes, cursor, settings, scene));
    }
    warnings(ui, cursor);
    wrapped_row(ui, |ui| {
        let label = if cursor.pinned_base.is_some() { "Revert these…" } else { "Revert this commit…" };
        if guarded_button(ui, label, scene.revert_refusal.as_deref()) {
            scene.run(Command::Maintain(Operation::Revert));
        }
        if ui.button("Report…").clicked() {
            scene.run(Command::Report);
        }
    });
    around::other_anomalies(ui, session, scene);
    around::other_tables(ui, cursor, lake, scene);
    match (info, commit.raw_info()) {
        (Value::Object(fields), Some(raw)) => {
            other_fields(ui, fields, table, scene);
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

fn take_leading(info: &mut Value) -> Vec<(&'static str, Value)> {
    let take = |pointer: &'static str| {
        let (parent, name) = pointer.rsplit_once('/')?;
        info.pointer(pointer).filter(|value| !value.is_null())?;
        Some((name, info.pointer_mut(parent)?.as_object_mut()?.shift_remove(name)?))
    };
    LEADING_FIELDS.into_iter().filter_map(take).collect()
}

fn warnings(ui: &mut Ui, cursor: &Cursor) {
    let palette = colors(ui);
    match (&cursor.table.commit(cursor.commit_index).definition, cursor.state(cursor.commit_index)) {
        (Err(cause), _) => callout(ui, palette.warning, &format!("This version cannot be rebuilt: {cause}")),
        (_, VersionState::DataMissing) => {
            let text = "Some of this version's data files are gone. Its file list is known, but not its rows.";
            callout(ui, palette.warning, text)
        }
        _ => {}
    }
    let verdict = StreamOutcome::of(&cursor.table, cursor.commit_index);
    ink(verdict.sentence(), Face::Small, if verdict.breaks() { palette.warning } else { palette.dim }).wrap(ui);
}

/// Draws the parameters, the metrics, any other group of fields, and then the single fields.
fn other_fields(ui: &mut Ui, mut fields: Map<String, Value>, table: &Table, scene: &mut Scene) {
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

fn what_changed(ui: &mut Ui, view: &mut ChangesView, cursor: &Cursor, settings: &Settings, scene: &mut Scene) {
    let palette = colors(ui);
    let load = view.load_unfiltered(cursor, settings);
    card(ui, palette.line, |ui| {
        loaded(ui, scene, &load, |ui, scene, diff| {
            ink(&diff.changes.headline(), Face::Bold, palette.text).wrap(ui);
            for sum in view.net(cursor, diff).iter().flat_map(|sums| sums.iter().take(MAX_SUMS)) {
                net_sum(sum, &diff.changes, palette).and(" in all", Face::Body, palette.dim).wrap(ui);
            }
            if diff.changes.total() > 0 && link(ui, "See them in Changes").clicked() {
                scene.run(Command::ShowChanges(cursor.commit_index, String::new()));
                scene.run(Command::CompareWith(cursor.pinned_base));
            }
        });
    });
}
