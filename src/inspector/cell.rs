//! Draws a cell's whole value, and the history of its row.

use std::sync::Arc;

use deltaglass_core::words;
use deltaglass_query::analysis::commit_summary;
use deltaglass_query::rows::Mark;
use deltaglass_table::{Settings, Table};
use egui::{CollapsingHeader, Ui};
use similar::ChangeTag;

use super::cell_diff::{CellDiff, FieldChange};
use super::row_history::RowHistory;
use crate::app::{Command, Selection};
use crate::grid::sheet::Sheet;
use crate::session::Session;
use crate::shell::Scene;
use crate::views::changes::chosen_key;
use crate::widgets::{Face, Ink, card, choice, colors, dim, ink, json, link, loaded, section, version_link};

/// The most events, cells of one event, or versions that copied the row, that are listed.
const MAX_LISTED: usize = 50;

pub fn show(
    ui: &mut Ui,
    session: &mut Session,
    settings: &Settings,
    sheet: &Arc<Sheet>,
    row: u64,
    column: usize,
    scene: &mut Scene,
) {
    let palette = colors(ui);
    let number = words::number(row + 1);
    let heading = if session.inspector.shows_row {
        ink(&format!("Row {number}"), Face::Bold, palette.text)
    } else {
        let name = ink(sheet.schema.field(column).name(), Face::Bold, palette.text);
        name.and(&format!("  row {number}"), Face::Small, palette.dim)
    };
    super::draw::title(ui, heading, scene);
    ui.horizontal(|ui| {
        choice(ui, "Cell", &mut session.inspector.shows_row, false);
        choice(ui, "Whole row", &mut session.inspector.shows_row, true);
    });
    if session.inspector.shows_row {
        return super::row::show(ui, session, sheet, row, scene);
    }
    let cursor = &session.cursor;
    loaded(ui, scene, &session.inspector.value(cursor, sheet, row, column), |ui, _, value| {
        if let Some(diff) = &value.diff {
            inner_changes(ui, diff);
            section(ui, "The new value");
        }
        let new_value = |face, color| Ink::default().value(value.text.value.as_deref(), face, color, palette);
        match &value.tree {
            Some(tree) => {
                json::tree(ui, tree, None, 0);
                CollapsingHeader::new("As text").show(ui, |ui| new_value(Face::MonoSmall, palette.dim).selectable(ui));
            }
            None if value.diff.is_some() => {
                new_value(Face::Mono, palette.text).selectable(ui);
            }
            None => {
                Ink::default().cell(&value.text, Face::Mono, palette).selectable(ui);
            }
        }
    });
    if let Some(id) = sheet.pager.as_ref().and_then(|pager| pager.file_of(row))
        && link(ui, "Show the row's file").clicked()
    {
        scene.run(Command::Inspect(Selection::File(id)));
    }
    let key = chosen_key(cursor, settings).unwrap_or_default();
    if let Some(load) = session.inspector.history(cursor, sheet, row, key) {
        ui.add_space(10.0);
        ui.push_id("history", |ui| {
            loaded(ui, scene, &load, |ui, scene, history| events(ui, history, &cursor.table, scene))
        });
    }
}

fn inner_changes(ui: &mut Ui, diff: &CellDiff) {
    let palette = colors(ui);
    let removed = |text: Ink, old: &str| text.and_data(old, Face::Mono, palette.removed).struck();
    match diff {
        CellDiff::Json(fields) => {
            for FieldChange { path, before, after } in fields {
                let name = ink(&format!("{path}  "), Face::Body, palette.text);
                let text = match (before, after) {
                    (Some(old), Some(new)) => {
                        removed(name, old).and(" → ", Face::Mono, palette.text).and_data(new, Face::Mono, palette.added)
                    }
                    (Some(old), None) => removed(name, old),
                    (None, new) => {
                        name.and_data(&format!("+ {}", new.as_deref().unwrap_or_default()), Face::Mono, palette.added)
                    }
                };
                text.selectable(ui);
            }
        }
        CellDiff::Text(parts) => {
            let add = |text: Ink, (tag, part): &(ChangeTag, String)| match tag {
                ChangeTag::Equal => text.and_data(part, Face::Mono, palette.dim),
                ChangeTag::Delete => removed(text, part),
                ChangeTag::Insert => text.and_data(part, Face::Mono, palette.added),
            };
            parts.iter().fold(Ink::default(), add).selectable(ui);
        }
    }
}

fn events(ui: &mut Ui, history: &RowHistory, table: &Table, scene: &mut Scene) {
    let palette = colors(ui);
    ink(&format!("History of {}", words::clipped(&history.condition, 120)), Face::Bold, palette.text).selectable(ui);
    for event in history.events.iter().take(MAX_LISTED) {
        let commit = table.commit(event.commit_index);
        card(ui, palette.line, |ui| {
            ui.spacing_mut().item_spacing = egui::vec2(5.0, 3.0);
            ui.horizontal(|ui| {
                version_link(ui, table, event.commit_index, "", scene);
                ink(&commit_summary::title(commit), Face::Bold, palette.text).line(ui);
            });
            let user = commit.user().map(|user| format!(" · {user}")).unwrap_or_default();
            ink(&(scene.clock.short(commit.time) + &user), Face::Small, palette.dim).line(ui);
            match event.mark {
                Mark::Inserted => {
                    ink("+ inserted", Face::Body, palette.added).line(ui);
                }
                Mark::Deleted | Mark::Hidden => {
                    ink("− deleted", Face::Body, palette.removed).line(ui);
                }
                Mark::Updated => {
                    for (name, cell) in event.cells.iter().take(MAX_LISTED) {
                        let label = ink(name, Face::Body, palette.text).and(" ", Face::Body, palette.text);
                        label.cell(cell, Face::Body, palette).wrap(ui);
                    }
                }
            }
        });
    }
    if history.events.len() > MAX_LISTED {
        dim(ui, &format!("And {} earlier, which deltaglass blame lists.", history.events.len() - MAX_LISTED));
    }
    if !history.copied_by.is_empty() {
        ui.horizontal_wrapped(|ui| {
            dim(ui, "Copied unchanged by");
            for &commit_index in history.copied_by.iter().rev().take(MAX_LISTED).rev() {
                version_link(ui, table, commit_index, "", scene);
            }
        });
    }
    for note in &history.notes {
        ink(note, Face::Small, palette.warning).wrap(ui);
    }
}
