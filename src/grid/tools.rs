//! The menu beside a grid: find a value, export, go to a row, and choose the columns.

use std::ops::Range;
use std::sync::Arc;

use deltaglass_core::words;
use deltaglass_query::rows::Sort;
use egui::{Id, Popup, PopupCloseBehavior, Response, ScrollArea, Ui};

use super::Grid;
use super::sheet::Sheet;
use crate::app::Command;
use crate::shell::Scene;
use crate::widgets::{dim, entered, field};

/// A search through a table's columns lists at most this many.
const MAX_LISTED: usize = 60;
const MENU_WIDTH: f32 = 220.0;

/// Draws a button whose menu stays open and searches the columns. `add` draws each column that matches.
pub fn column_menu<'a>(
    ui: &mut Ui,
    label: &str,
    names: impl Iterator<Item = &'a String>,
    add: impl FnMut(&mut Ui, &'a String, &str),
) {
    column_popup(&ui.button(format!("{} ▾", words::printable(&words::clipped(label, 32)))), names, add);
}

/// Opens the menu of [`column_menu`] under any button.
pub fn column_popup<'a>(
    button: &Response,
    names: impl Iterator<Item = &'a String>,
    add: impl FnMut(&mut Ui, &'a String, &str),
) {
    lasting_menu(button).show(|ui| column_list(ui, button.id, names, add));
}

fn lasting_menu(button: &Response) -> Popup<'_> {
    Popup::menu(button).close_behavior(PopupCloseBehavior::CloseOnClickOutside)
}

fn column_list<'a>(
    ui: &mut Ui,
    id: Id,
    names: impl Iterator<Item = &'a String>,
    mut add: impl FnMut(&mut Ui, &'a String, &str),
) {
    let mut search: String = ui.data(|data| data.get_temp(id)).unwrap_or_default();
    field(ui, &mut search, "Find a column", "Find a column", MENU_WIDTH);
    let wanted = search.trim().to_lowercase();
    ui.data_mut(|data| data.insert_temp(id, search));
    let found: Vec<_> = names.filter(|name| name.to_lowercase().contains(&wanted)).collect();
    ScrollArea::vertical().max_height(320.0).show(ui, |ui| {
        for name in found.iter().take(MAX_LISTED) {
            add(ui, name, &words::printable(&words::clipped(name, 40)));
        }
        if found.is_empty() {
            dim(ui, "No column matches.");
        } else if found.len() > MAX_LISTED {
            dim(ui, &format!("Type to search {} more.", found.len() - MAX_LISTED));
        }
    });
}

/// Draws a checkbox that adds a name to a list or removes it. Returns whether the list changed.
pub fn list_checkbox(ui: &mut Ui, list: &mut Vec<String>, name: &String, label: &str) -> bool {
    let mut is_listed = list.contains(name);
    let has_changed = ui.checkbox(&mut is_listed, label).changed();
    if has_changed {
        list.retain(|listed| listed != name);
        if is_listed {
            list.push(name.clone());
        }
    }
    has_changed
}

/// Draws a button that names the sort, if there is one, and clears it.
pub fn sort_button(ui: &mut Ui, sort: &mut Option<Sort<String>>) {
    let Some(Sort { column, .. }) = sort else { return };
    if ui.button(format!("Sorted by {} ×", words::printable(&words::clipped(column, 14)))).clicked() {
        *sort = None;
    }
}

impl Grid {
    pub fn tools(&mut self, ui: &mut Ui, sheet: &Sheet, scene: &mut Scene) {
        let button = ui.button(match self.columns.choices.hidden_of(sheet).len() {
            0 => "More ▾".into(),
            hidden => format!("More · {} hidden ▾", words::count(hidden, "column")),
        });
        lasting_menu(&button).show(|ui| {
            ui.set_width(MENU_WIDTH);
            ui.spacing_mut().button_padding = egui::vec2(8.0, 3.0);
            for (label, command) in [("Find a value…", Command::Find), ("Export…", Command::Export)] {
                if ui.button(label).clicked() {
                    scene.run(command);
                    ui.close();
                }
            }
            self.go_to_row_field(ui);
            ui.separator();
            column_list(ui, button.id, sheet.names.iter(), |ui, name, label| {
                ui.horizontal(|ui| self.column_choice(ui, name, label));
            });
        });
    }

    fn column_choice(&mut self, ui: &mut Ui, name: &str, label: &str) {
        let mut is_shown = !self.columns.choices.hidden.contains(name);
        ui.checkbox(&mut is_shown, "").accessible_name(format!("Show {label}"));
        if ui.button(label).on_hover_text("Scroll to this column").clicked() {
            self.reveal_column(name);
            ui.close();
        } else if is_shown {
            self.columns.choices.hidden.remove(name);
        } else {
            self.columns.choices.hidden.insert(name.into());
        }
    }

    pub fn reveal_column(&mut self, name: &str) {
        self.columns.choices.hidden.remove(name);
        self.wanted_column = Some(name.into());
    }

    pub fn selected_rows(&self, sheet: &Arc<Sheet>) -> Option<Range<u64>> {
        self.selection.as_ref().filter(|range| Arc::ptr_eq(&range.sheet, sheet)).map(|range| range.rows())
    }

    fn go_to_row_field(&mut self, ui: &mut Ui) {
        if entered(&field(ui, &mut self.typed_row, "Go to row", "Go to row", MENU_WIDTH)) {
            let row = self.typed_row.replace([',', '_', ' '], "").parse::<u64>().ok();
            self.wanted_row = row.map(|row| row.saturating_sub(1));
            ui.close();
            ui.ctx().request_repaint();
        }
    }
}
