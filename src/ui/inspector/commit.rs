//! The selected commit: every `DESCRIBE HISTORY` column.

use egui::Ui;
use serde_json::Value;

use crate::app::cursor::Cursor;
use crate::app::session::Session;
use crate::app::tabs::changes::ChangesTab;
use crate::app::{Command, Operation, Tab};
use crate::delta::analysis::commit_summary;
use crate::delta::analysis::stream::Verdict;
use crate::delta::model::definition::plain_text;
use crate::delta::sql::describe::HistoryRow;
use crate::delta::table::availability::State;
use crate::settings::Settings;
use crate::ui::Scene;
use crate::ui::tabs::changes::net_sum;
use crate::ui::theme::{Face, colors};
use crate::ui::widgets::controls::{callout, card, guarded_button, link, version_link, wrapped_row};
use crate::ui::widgets::facts::{fact, fact_with};
use crate::ui::widgets::ink::{ink, section};
use crate::ui::widgets::waiting::loaded;
use crate::words;

/// `commitInfo` is free-form, and could hold any number of entries.
const ENTRIES: usize = 60;
const SUMS: usize = 3;

pub fn show(ui: &mut Ui, session: &mut Session, settings: &Settings, scene: &mut Scene) {
    let cursor = &session.cursor;
    let palette = colors(ui);
    let table = &cursor.table;
    let commit = cursor.table.commit(cursor.step);
    ink(&format!("v{} ", commit.version), Face::Headline, palette.link)
        .and(&commit_summary::title(commit), Face::Headline, palette.text)
        .line(ui);
    let estimated = if commit.recorded_time().is_none() { ", estimated from the file's time" } else { "" };
    ink(&(scene.clock.full(commit.time) + estimated), Face::Body, palette.dim).wrap(ui);
    match (&commit.definition, cursor.state(cursor.step)) {
        (Err(cause), _) => callout(ui, palette.warning, &format!("This version cannot be rebuilt: {cause}")),
        (_, State::DataMissing) => callout(
            ui,
            palette.warning,
            "Some of this version's data files are gone. Its file list is known, but not its rows.",
        ),
        _ => {}
    }
    if session.tab == Tab::Trace {
        section(ui, "What it changed");
        ui.push_id("changed", |ui| what_changed(ui, &mut session.tabs.changes, cursor, settings, scene));
    }
    wrapped_row(ui, |ui| {
        let label = if cursor.pinned_base.is_some() { "Revert these…" } else { "Revert this commit…" };
        if guarded_button(ui, label, scene.revert_refusal.as_deref()) {
            scene.run(Command::Maintain(Operation::Revert));
        }
        if ui.button("Report…").clicked() {
            scene.run(Command::Report);
        }
    });
    let verdict = Verdict::of(table, cursor.step);
    ink(verdict.sentence(), Face::Small, if verdict.breaks() { palette.warning } else { palette.dim }).wrap(ui);
    ui.add_space(4.0);
    if let Some(target) = commit_summary::restore_target(table, cursor.step) {
        fact_with(ui, "Goes back to", |ui| version_link(ui, table, target, "", scene));
    }
    if let Some(target) = commit_summary::revert_target(table, cursor.step) {
        fact_with(ui, "Takes back", |ui| version_link(ui, table, target, "", scene));
    }
    let fields = HistoryRow::of(commit).fields();
    let is_in_heading = |name: &str| name == "version" || name == "timestamp";
    for (name, value) in
        fields.iter().filter(|(name, value)| !is_in_heading(name) && !value.is_null() && !value.is_object())
    {
        match value.as_u64().and_then(|version| table.index.step_of(version)) {
            Some(step) if name == "readVersion" => fact_with(ui, name, |ui| version_link(ui, table, step, "", scene)),
            _ => fact(ui, name, &plain_text(value)),
        }
    }
    for (name, value) in &fields {
        let Some(entries) = value.as_object().filter(|entries| !entries.is_empty()) else { continue };
        section(ui, &name.replace("operation", ""));
        for (name, value) in entries.iter().take(ENTRIES) {
            fact(ui, name, &plain_text(value));
        }
    }
    let absent: Vec<&str> =
        fields.iter().filter(|(_, value)| **value == Value::Null).map(|(name, _)| name.as_str()).collect();
    if !absent.is_empty() {
        section(ui, "Not recorded");
        ink(&words::clipped(&absent.join(", "), 400), Face::Small, palette.dim).wrap(ui);
    }
}

fn what_changed(ui: &mut Ui, tab: &mut ChangesTab, cursor: &Cursor, settings: &Settings, scene: &mut Scene) {
    let palette = colors(ui);
    let load = tab.load_plain(cursor, settings);
    card(ui, palette.line, |ui| {
        loaded(ui, scene, &load, |ui, scene, diff| {
            ink(&diff.changes.headline(), Face::Bold, palette.text).wrap(ui);
            for sum in tab.net(cursor, diff).iter().flat_map(|sums| sums.iter().take(SUMS)) {
                net_sum(sum, &diff.changes, palette).and(" in all", Face::Body, palette.dim).wrap(ui);
            }
            if diff.changes.total() > 0 && link(ui, "See them in Changes").clicked() {
                scene.run(Command::ShowChanges(cursor.step, String::new()));
                scene.run(Command::CompareWith(cursor.pinned_base));
            }
        });
    });
}
