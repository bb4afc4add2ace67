//! The Changes tab.

use egui::Ui;

use super::{TabContext, TabSpec};
use crate::app::cursor::Cursor;
use crate::app::tabs::changes::{ChangesTab, RowDiff, key_slot};
use crate::delta::diff::view::Show;
use crate::delta::model::definition::CHANGE_FEED;
use crate::settings::Settings;
use crate::ui::Scene;
use crate::ui::grid::tools::{column_menu, tick};
use crate::ui::theme::{Face, colors};
use crate::ui::widgets::controls::{callout, chip, empty, link, on_the_left, on_the_right, padded, row, wrapped_row};
use crate::ui::widgets::ink::ink;
use crate::ui::widgets::waiting::loaded;
use crate::words;

/// The columns that changed most get a chip.
const CHIPS: usize = 8;

pub const SPEC: TabSpec = TabSpec { show, compares: true };

fn show(ui: &mut Ui, TabContext { session, settings, grid, .. }: TabContext<'_>, scene: &mut Scene) {
    let cursor = &session.cursor;
    let tab = &mut session.tabs.changes;
    let has_feed =
        cursor.table.commit(cursor.step).definition.as_ref().is_ok_and(|definition| definition.is_on(CHANGE_FEED));
    if has_feed || tab.use_feed {
        padded(ui, |ui| ui.checkbox(&mut tab.use_feed, "Read the change data feed, commit by commit"));
    }
    if tab.use_feed {
        let load = tab.load_feed(cursor);
        session.shown = load.current().cloned();
        return loaded(ui, scene, &load, |ui, scene, sheet| {
            padded(ui, |ui| {
                row(ui, |ui| {
                    on_the_right(ui, |ui| {
                        grid.tools(ui, sheet, scene);
                        on_the_left(ui, |ui| {
                            ink(
                                &format!("The feed has {}.", words::count(sheet.rows, "row")),
                                Face::Headline,
                                colors(ui).text,
                            )
                            .line(ui)
                        });
                    });
                });
            });
            grid.show(ui, sheet, &cursor.jobs, None, scene);
        });
    }
    let load = tab.load(cursor, settings);
    loaded(ui, scene, &load, |ui, scene, diff| {
        let sheet = tab.sheet(diff);
        session.shown = load.current().map(|_| sheet.clone());
        padded(ui, |ui| {
            ink(&diff.headline(), Face::Headline, colors(ui).text).line(ui);
            if sheet.rows > 0 {
                row(ui, |ui| {
                    on_the_right(ui, |ui| {
                        grid.tools(ui, &sheet, scene);
                        on_the_left(ui, |ui| key_choice(ui, diff, cursor, settings));
                    });
                });
                chips(ui, diff, tab);
            }
            if let Some(note) = &diff.changes.ambiguity_note() {
                callout(ui, colors(ui).warning, note);
            }
        });
        match sheet.rows {
            0 => empty(
                ui,
                "Both versions hold the same rows.",
                "Step with ← and →, or Shift-click a version to compare with it.",
            ),
            _ => grid.show(ui, &sheet, &cursor.jobs, None, scene),
        }
    });
}

fn key_choice(ui: &mut Ui, diff: &RowDiff, cursor: &Cursor, settings: &mut Settings) {
    let mut key = diff.changes.key_names();
    let id = ui.make_persistent_id("key search");
    let mut search: String = ui.data(|data| data.get_temp(id)).unwrap_or_default();
    let label = if key.is_empty() { "whole rows".into() } else { key.join(", ") };
    if ui.available_width() > 220.0 {
        ink("Matched on", Face::Body, colors(ui).dim).word(ui);
    }
    column_menu(
        ui,
        &label,
        &mut search,
        diff.changes.schema.fields().iter().map(|field| field.name()),
        |ui, name, label| {
            if tick(ui, &mut key, name, label) {
                settings.keys.insert(key_slot(cursor), key.clone());
            }
        },
    );
    ui.data_mut(|data| data.insert_temp(id, search));
    if !settings.keys.contains_key(&key_slot(cursor)) {
        ink(diff.reason, Face::Body, colors(ui).dim).line(ui);
    } else if link(ui, "Suggest a key").clicked() {
        settings.keys.remove(&key_slot(cursor));
    }
}

fn chips(ui: &mut Ui, diff: &RowDiff, tab: &mut ChangesTab) {
    let kinds = [(Show::Updated, "~ updated"), (Show::Inserted, "+ inserted"), (Show::Deleted, "− deleted")];
    let kinds = kinds.into_iter().zip(diff.counts()).map(|((show, name), rows)| (show, name, rows));
    let changed = diff.changes.changed.iter().enumerate().filter(|(_, rows)| !rows.is_empty());
    let mut columns: Vec<_> = changed
        .map(|(at, rows)| (Show::Column(at), diff.changes.schema.field(at).name().as_str(), rows.len()))
        .collect();
    columns.sort_by_key(|&(_, _, rows)| std::cmp::Reverse(rows));
    wrapped_row(ui, |ui| {
        for (show, name, rows) in kinds.filter(|(_, _, rows)| *rows > 0).chain(columns.iter().copied().take(CHIPS)) {
            if chip(ui, &format!("{} {}", words::clipped(name, 24), words::number(rows)), tab.show == show).clicked() {
                tab.show = if tab.show == show { Show::All } else { show };
            }
        }
        if columns.len() > CHIPS {
            egui::Popup::menu(&chip(ui, &format!("{} more ▾", columns.len() - CHIPS), false)).show(|ui| {
                egui::ScrollArea::vertical().max_height(320.0).show_rows(
                    ui,
                    18.0,
                    columns.len() - CHIPS,
                    |ui, visible| {
                        for &(show, name, rows) in &columns[CHIPS..][visible] {
                            ui.selectable_value(
                                &mut tab.show,
                                show,
                                format!("{} {}", words::printable(name), words::number(rows)),
                            );
                        }
                    },
                );
            });
        }
    });
}
