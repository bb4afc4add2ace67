//! The bar above a grid that finds a value in any column.

use std::sync::Arc;

use deltaglass_core::words;
use egui::{Button, Key, Ui};
use regex::Regex;

use super::Grid;
use super::find::{self, CellPosition, Search};
use super::selection::Cell;
use super::sheet::Sheet;
use crate::app::{Command, Selection};
use crate::jobs::{Jobs, Load, Same, Task};
use crate::shell::Scene;
use crate::widgets::{
    Face, colors, entered, field, focus_all, ink, link, on_the_left, on_the_right, padded, progress, row,
};

#[derive(Default)]
pub struct FindBar {
    is_open: bool,
    wants_focus: bool,
    text: String,
    /// Marks the matches that are on screen.
    pub pattern: Option<Regex>,
    search: Option<Search>,
    finder: Task<Search, Option<CellPosition>>,
    /// Whether the selection has moved to the search's match.
    is_match_selected: bool,
}

impl Grid {
    pub fn open_find(&mut self) {
        self.find.is_open = true;
        self.find.wants_focus = true;
    }

    pub fn find_bar(&mut self, ui: &mut Ui, sheet: &Arc<Sheet>, jobs: &Jobs, scene: &mut Scene) {
        if !self.find.is_open {
            return;
        }
        self.find.search.take_if(|search| !Arc::ptr_eq(&search.sheet.0, sheet));
        padded(ui, |ui| {
            row(ui, |ui| {
                self.find_controls(ui, sheet);
                on_the_right(ui, |ui| {
                    if ui.add(Button::new("×").frame(false)).accessible_name("Close the search").clicked() {
                        self.close_find();
                    }
                    let Some(search) = self.find.search.clone() else { return };
                    let load = self.find.finder.get(jobs, search.clone(), |search, progress| search.run(progress));
                    on_the_left(ui, |ui| self.find_outcome(ui, &search, &load, scene));
                });
            });
        });
    }

    fn close_find(&mut self) {
        self.find = FindBar { text: std::mem::take(&mut self.find.text), ..FindBar::default() };
    }

    fn find_controls(&mut self, ui: &mut Ui, sheet: &Arc<Sheet>) {
        let width = (ui.available_width() * 0.4).min(260.0);
        let typed = field(ui, &mut self.find.text, "Find a value", "Find a value in any column", width);
        let is_entered = entered(&typed);
        let is_back = ui.button("↑").accessible_name("Previous match").on_hover_text("Shift+Enter").clicked();
        let is_next = ui.button("↓").accessible_name("Next match").on_hover_text("Enter").clicked();
        if typed.lost_focus() && ui.input(|input| input.key_pressed(Key::Escape)) {
            self.wants_focus = self.selection.is_some();
            return self.close_find();
        }
        let is_opened = std::mem::take(&mut self.find.wants_focus);
        if is_opened {
            focus_all(&typed);
        } else if is_entered {
            typed.request_focus();
        }
        let moves_on = is_entered || is_back || is_next;
        if is_opened || typed.changed() || moves_on {
            let backwards = is_back || (is_entered && ui.input(|input| input.modifiers.shift));
            self.start_search(sheet, moves_on, backwards);
        }
    }

    /// Typing searches from the selected cell, and Enter from the one after it.
    fn start_search(&mut self, sheet: &Arc<Sheet>, moves_on: bool, backwards: bool) {
        let text = self.find.text.trim();
        let choices = &self.columns.choices;
        let columns = [choices.shown_of(sheet), choices.hidden_of(sheet)].concat();
        let selected = self.selection.as_ref().map(|range| (range.head.row, range.head.at));
        // A match in a hidden column cannot be selected.
        let here = self.hidden_match.take().filter(|(row, _)| selected.is_some_and(|cell| cell.0 == *row)).or(selected);
        let from = here.map_or((0, 0), |(row, at)| (row, at + usize::from(moves_on && !backwards)));
        let search = Search { sheet: Same(sheet.clone()), text: text.into(), columns, from, backwards };
        self.find.pattern = find::pattern(text).ok().filter(|_| !text.is_empty());
        self.find.search = (!text.is_empty()).then_some(search);
        self.find.is_match_selected = false;
    }

    fn find_outcome(&mut self, ui: &mut Ui, search: &Search, load: &Load<Option<CellPosition>>, scene: &mut Scene) {
        let palette = colors(ui);
        let sheet = &search.sheet.0;
        let (row, at) = match (&load.busy, &load.answer) {
            (Some(busy), _) if busy.since.elapsed().as_millis() > 300 => return progress(ui, busy),
            (Some(_), _) | (_, None) => return ui.ctx().request_repaint_after_secs(0.1),
            (_, Some(Err(error))) => {
                ink(&words::sentence(&error.to_string()), Face::Small, palette.removed).line(ui);
                return;
            }
            (_, Some(Ok(found))) => {
                let Some(spot) = **found else {
                    ink("No cell has it.", Face::Small, palette.warning).line(ui);
                    return;
                };
                spot
            }
        };
        let column = search.columns[at];
        let name = &sheet.names[column];
        let shown_at = self.columns.choices.shown_of(sheet).iter().position(|&shown| shown == column);
        if !self.find.is_match_selected {
            self.find.is_match_selected = true;
            self.select_cell(sheet, Cell { row, at: shown_at.unwrap_or(0) }, false);
            self.hidden_match = shown_at.is_none().then_some((row, at));
            self.wanted_row = Some(row);
            self.wanted_column = Some(name.clone());
            scene.run(Command::Inspect(Selection::Cell { sheet: sheet.clone(), row, column }));
        }
        let place = format!("Row {}, {}", words::number(row + 1), words::clipped(name, 30));
        ink(&place, Face::Small, palette.dim).line(ui);
        if shown_at.is_none() && link(ui, "Show that hidden column").clicked() {
            self.reveal_column(name);
            self.find.is_match_selected = false;
        }
    }
}
