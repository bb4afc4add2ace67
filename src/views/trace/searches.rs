//! The two searches under a trace: the first version where a condition holds, and who changed some rows.

use deltaglass_core::words::{self, count};
use deltaglass_query::trace::example_column;
use egui::{Align, Ui};

use super::{BlameResult, TraceView};
use crate::app::Command;
use crate::session::Cursor;
use crate::shell::Scene;
use crate::widgets::entry::Entry;
use crate::widgets::{
    Face, Ink, List, cells, colors, dim, entry_field, ink, list_row, loaded, on_the_right, row, version_link,
};

const LABEL_WIDTH: f32 = 176.0;

pub fn show(ui: &mut Ui, view: &mut TraceView, cursor: &Cursor, key: Option<Vec<String>>, scene: &mut Scene) {
    let schema = cursor.table.newest_definition().and_then(|definition| definition.schema().ok());
    let column = schema.and_then(|schema| example_column(&schema)).unwrap_or("amount".into());
    search_field(ui, &mut view.search, "First version where", &format!("max({column}) > 1000"), "Find");
    if let Some(load) = view.load_search(cursor) {
        ui.push_id("first", |ui| {
            loaded(ui, scene, &load, |ui, scene, found| {
                row(ui, |ui| {
                    ui.add_space(LABEL_WIDTH + 8.0);
                    version_link(ui, &cursor.table, found.commit_index, "", scene);
                    let checked = format!("   {} checked", count(found.checked, "version"));
                    super::draw::commit_name(ui, &cursor.table, found.commit_index)
                        .and(&checked, Face::Small, colors(ui).dim)
                        .line(ui);
                });
                notes(ui, &found.warnings);
            });
        });
        reveal(ui, "first", &view.search, load.busy.is_none());
    }
    search_field(ui, &mut view.blame, "Who changed rows where", &format!("{column} > 1000"), "Blame");
    if let Some(load) = view.load_blame(cursor, key) {
        ui.push_id("blame", |ui| loaded(ui, scene, &load, |ui, scene, changes| commits(ui, changes, cursor, scene)));
        reveal(ui, "blame", &view.blame, load.busy.is_none());
    }
}

fn search_field(ui: &mut Ui, entry: &mut Entry, label: &str, example: &str, verb: &str) {
    row(ui, |ui| {
        let used = ink(label, Face::Body, colors(ui).text).word(ui).rect.width();
        ui.add_space((LABEL_WIDTH - used).max(0.0));
        on_the_right(ui, |ui| {
            if ui.add(egui::Button::new(verb).min_size(egui::vec2(64.0, 0.0))).clicked() {
                // The example is worth trying as it stands.
                let text = if entry.typed.trim().is_empty() { example.to_owned() } else { entry.typed.clone() };
                entry.set(&text);
            }
            entry_field(ui, entry, label, example, ui.available_width());
        });
    });
}

/// Scrolls to what has just been drawn, once when a search starts and once when it has its answer.
fn reveal(ui: &Ui, name: &str, entry: &Entry, is_answered: bool) {
    let id = ui.make_persistent_id(("revealed", name));
    let state = (entry.times, is_answered);
    if ui.data(|data| data.get_temp(id)) != Some(state) {
        ui.data_mut(|data| data.insert_temp(id, state));
        ui.scroll_to_cursor(None);
    }
}

fn notes(ui: &mut Ui, notes: &[String]) {
    for note in notes {
        ink(note, Face::Small, colors(ui).dim).wrap(ui);
    }
}

fn commits(ui: &mut Ui, changes: &BlameResult, cursor: &Cursor, scene: &mut Scene) {
    let palette = colors(ui);
    if changes.commits.is_empty() {
        dim(ui, "No commit changed such a row.");
    }
    List::new("commits", changes.commits.len(), 26.0).show(ui, 234.0, |ui, at, rect| {
        let (commit_index, counts) = changes.commits[at];
        let commit = cursor.table.commit(commit_index);
        let mut effect = Ink::default();
        let kinds = [("updated", palette.warning), ("inserted", palette.added), ("deleted", palette.removed)];
        for (rows, (verb, color)) in counts.into_iter().zip(kinds).filter(|(rows, _)| *rows > 0) {
            effect = effect.and(&format!("  {} {verb}", words::number(rows)), Face::Body, color);
        }
        let name = format!("Changes of version {}:{}", commit.version, effect.text());
        let response = list_row(ui, commit_index, rect, &name, commit_index == cursor.commit_index);
        if response.on_hover_text("Show these rows in Changes").clicked() {
            scene.run(Command::ShowChanges(commit_index, changes.condition.clone()));
        }
        let [version, title, time, rows] = cells(rect, [70.0, -0.5, 130.0, -0.5]);
        ink(&format!("v{}", commit.version), Face::Body, palette.link).paint(ui.painter(), version, Align::Min);
        super::draw::commit_name(ui, &cursor.table, commit_index).paint(ui.painter(), title, Align::Min);
        ink(&scene.clock.short(commit.time), Face::Small, palette.dim).paint(ui.painter(), time, Align::Min);
        effect.paint(ui.painter(), rows, Align::Max);
    });
    notes(ui, &changes.notes);
}
