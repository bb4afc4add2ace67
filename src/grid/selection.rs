//! Selects cells with the pointer and the keyboard, and offers what can be done with them.

use std::ops::Range;
use std::sync::Arc;

use deltaglass_core::words;
use egui::{Button, Event, Key, Modifiers, Pos2, Response, Ui, vec2};

use super::cell_filter::{self, CellFilter};
use super::sheet::{CellBlock, Sheet};
use super::{Grid, ROW, Viewport};
use crate::app::{Command, Selection};
use crate::jobs::Jobs;
use crate::shell::Scene;
use crate::widgets::{Face, colors, focus, ink};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Cell {
    pub row: u64,
    /// The position of its column in the layout.
    pub at: usize,
}

pub struct CellRange {
    pub sheet: Arc<Sheet>,
    anchor: Cell,
    pub head: Cell,
}

impl CellRange {
    pub fn rows(&self) -> Range<u64> {
        self.anchor.row.min(self.head.row)..self.anchor.row.max(self.head.row) + 1
    }

    pub fn columns(&self) -> Range<usize> {
        self.anchor.at.min(self.head.at)..self.anchor.at.max(self.head.at) + 1
    }

    pub fn holds(&self, cell: Cell) -> bool {
        self.rows().contains(&cell.row) && self.columns().contains(&cell.at)
    }
}

impl Grid {
    pub(super) fn select(
        &mut self,
        ui: &Ui,
        response: &Response,
        block: &CellBlock,
        viewport: &Viewport,
        jobs: &Jobs,
        scene: &mut Scene,
    ) {
        let sheet = &block.sheet;
        let order = &viewport.layout.order;
        if sheet.rows == 0 || order.is_empty() {
            return;
        }
        self.selection.take_if(|range| range.columns().end > order.len());
        let old = self.selection.as_ref().map(|range| range.head);
        if let Some(pointer) = response.interact_pointer_pos() {
            response.request_focus();
            self.follow_pointer(ui, pointer, sheet, viewport);
        }
        if response.has_focus() {
            focus::take_arrows(ui.ctx(), response.id);
            scene.grid_has_keys = true;
            self.follow_keys(ui, sheet, viewport);
        }
        let Some(range) = &self.selection else { return };
        let cell =
            CellFilter { sheet: sheet.clone(), row: range.head.row, column: order[range.head.at], excludes: false };
        let inspect = || Command::Inspect(Selection::Cell { sheet: sheet.clone(), row: cell.row, column: cell.column });
        if Some(range.head) != old || response.clicked() {
            scene.run(inspect());
        }
        let is_on_number = response.clicked() && response.interact_pointer_pos().is_some_and(|at| at.x < viewport.left);
        let is_entered = response.has_focus() && ui.input(|input| input.key_pressed(Key::Enter));
        let can_edit = self.editing.access == Some(Ok(())) && !is_on_number;
        let is_edited = response.double_clicked() && can_edit && self.editing.begin(block, cell.row, cell.column);
        if is_on_number || is_entered || (response.double_clicked() && !is_edited) {
            scene.run(Command::InspectRow);
        }
        if response.has_focus() {
            self.editing.follow_keys(ui, block, range, cell.column, jobs);
        }
        let copy = || Command::CopyCells {
            sheet: sheet.clone(),
            rows: range.rows(),
            columns: order[range.columns()].to_vec(),
        };
        if response.has_focus() && ui.input(|input| input.events.contains(&Event::Copy)) {
            scene.run(copy());
        }
        response.context_menu(|ui| {
            ui.spacing_mut().button_padding = vec2(8.0, 3.0);
            if ui.button("Copy").clicked() {
                scene.run(copy());
            }
            if self.can_filter {
                filter_buttons(ui, &cell, block, scene);
            }
            if ui.button("Show the whole row").clicked() {
                scene.run(inspect());
                scene.run(Command::InspectRow);
            }
            self.editing.menu(ui, block, range, cell.column, jobs);
        });
    }

    pub(super) fn select_cell(&mut self, sheet: &Arc<Sheet>, head: Cell, extends: bool) {
        let anchor = self.selection.as_ref().filter(|_| extends).map_or(head, |range| range.anchor);
        self.selection = Some(CellRange { sheet: sheet.clone(), anchor, head });
    }

    fn follow_pointer(&mut self, ui: &Ui, pointer: Pos2, sheet: &Arc<Sheet>, viewport: &Viewport) {
        let (is_shift, is_press) = ui.input(|input| (input.modifiers.shift, input.pointer.any_pressed()));
        let is_for_menu = ui.input(|input| input.pointer.secondary_down() || input.pointer.secondary_clicked());
        let row = self.scroll.row_at(pointer.y, viewport.area);
        let is_under = |&at: &usize| viewport.column(at, viewport.area.rect).1.x_range().contains(pointer.x);
        let Some(at) = viewport.visible().filter(is_under).last() else {
            // A press beside the cells selects the whole row.
            self.select_cell(sheet, Cell { row, at: viewport.layout.order.len() - 1 }, is_shift || !is_press);
            return self.select_cell(sheet, Cell { row, at: 0 }, true);
        };
        let cell = Cell { row, at };
        if !is_for_menu {
            self.select_cell(sheet, cell, is_shift || !is_press);
        } else if !self.selection.as_ref().is_some_and(|range| range.holds(cell)) {
            self.select_cell(sheet, cell, false);
        }
    }

    fn follow_keys(&mut self, ui: &Ui, sheet: &Arc<Sheet>, viewport: &Viewport) {
        let order = &viewport.layout.order;
        let page = (viewport.area.rect.height() / ROW) as i64;
        let moves = [
            (Modifiers::COMMAND, Key::ArrowUp, i64::MIN, 0),
            (Modifiers::COMMAND, Key::ArrowDown, i64::MAX, 0),
            (Modifiers::NONE, Key::ArrowUp, -1, 0),
            (Modifiers::NONE, Key::ArrowDown, 1, 0),
            (Modifiers::NONE, Key::PageUp, -page, 0),
            (Modifiers::NONE, Key::PageDown, page, 0),
            (Modifiers::NONE, Key::ArrowLeft, 0, -1),
            (Modifiers::NONE, Key::ArrowRight, 0, 1),
            (Modifiers::NONE, Key::Home, 0, isize::MIN),
            (Modifiers::NONE, Key::End, 0, isize::MAX),
        ];
        for (modifiers, key, down, right) in moves {
            for _ in 0..ui.input_mut(|input| input.count_and_consume_key(modifiers, key)) {
                ui.memory_mut(|memory| memory.move_focus(egui::FocusDirection::None));
                let top_left = Cell { row: self.scroll.row_at(viewport.area.rect.top(), viewport.area), at: 0 };
                let head = self.selection.as_ref().map_or(top_left, |range| Cell {
                    row: range.head.row.saturating_add_signed(down).min(sheet.rows - 1),
                    at: range.head.at.saturating_add_signed(right).min(order.len() - 1),
                });
                self.select_cell(sheet, head, ui.input(|input| input.modifiers.shift));
                self.wanted_row = Some(head.row);
                self.wanted_column = Some(sheet.names[order[head.at]].clone());
                ui.ctx().request_repaint();
            }
        }
    }
}

/// With several cells selected, the buttons use the one that has the outline.
fn filter_buttons(ui: &mut Ui, cell: &CellFilter, block: &CellBlock, scene: &mut Scene) {
    let Some(text) = block.cell(cell.row, cell.column) else { return };
    let refusal = cell_filter::refusal(&cell.sheet, cell.column).filter(|_| text.value.is_some());
    let value = text.value.as_ref().map_or("null".into(), |value| format!("“{}”", words::clipped(value, 24)));
    for (verb, excludes) in [("Filter to", false), ("Exclude", true)] {
        let palette = colors(ui);
        let label = ink(&format!("{verb} {value}"), Face::Body, palette.text);
        let button = ui.add_enabled(refusal.is_none(), Button::new(egui::WidgetText::from(label)));
        if button.on_disabled_hover_text(refusal.unwrap_or_default()).clicked() {
            scene.run(Command::FilterByCell(CellFilter { excludes, ..cell.clone() }));
        }
    }
}
