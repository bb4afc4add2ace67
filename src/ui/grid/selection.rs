//! Selects cells with the pointer and the keyboard, and copies them.

use std::ops::Range;
use std::sync::Arc;

use egui::{Event, EventFilter, Key, Modifiers, Response, Ui};

use super::{Grid, Placed, ROW};
use crate::app::sheet::Sheet;
use crate::app::{Command, Selection};
use crate::ui::Scene;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Cell {
    pub row: u64,
    /// The position of its column in the layout.
    pub at: usize,
}

pub struct Span {
    pub sheet: Arc<Sheet>,
    anchor: Cell,
    pub head: Cell,
}

impl Span {
    pub fn rows(&self) -> Range<u64> {
        self.anchor.row.min(self.head.row)..self.anchor.row.max(self.head.row) + 1
    }

    pub fn columns(&self) -> Range<usize> {
        self.anchor.at.min(self.head.at)..self.anchor.at.max(self.head.at) + 1
    }
}

impl Grid {
    pub(super) fn select(
        &mut self,
        ui: &Ui,
        response: &Response,
        sheet: &Arc<Sheet>,
        placed: &Placed,
        scene: &mut Scene,
    ) {
        let order = &placed.layout.order;
        let (Some(last_row), Some(last_column)) = (sheet.rows.checked_sub(1), order.len().checked_sub(1)) else {
            return;
        };
        self.selection.take_if(|span| span.columns().end > order.len());
        let old = self.selection.as_ref().map(|span| span.head);
        let (is_shift, is_press) = ui.input(|input| (input.modifiers.shift, input.pointer.any_pressed()));
        let mut go = |head: Cell, extends: bool| {
            let anchor = match &self.selection {
                Some(span) if extends => span.anchor,
                _ => head,
            };
            self.selection = Some(Span { sheet: sheet.clone(), anchor, head });
        };
        if let Some(pointer) = response.interact_pointer_pos() {
            response.request_focus();
            let row = self.scroll.row_at(pointer.y, placed.lanes);
            match placed
                .visible()
                .filter(|&at| placed.column(at, placed.lanes.rect).1.x_range().contains(pointer.x))
                .last()
            {
                Some(at) => go(Cell { row, at }, is_shift || !is_press),
                // Beside the cells, the whole row.
                None => {
                    go(Cell { row, at: last_column }, is_shift || !is_press);
                    go(Cell { row, at: 0 }, true);
                }
            }
        }
        if response.has_focus() {
            let arrows = EventFilter { horizontal_arrows: true, vertical_arrows: true, ..EventFilter::default() };
            ui.memory_mut(|memory| memory.set_focus_lock_filter(response.id, arrows));
            let page = (placed.lanes.rect.height() / ROW) as i64;
            let moves = [
                (Modifiers::COMMAND, Key::ArrowUp, i64::MIN, 0),
                (Modifiers::COMMAND, Key::ArrowDown, i64::MAX, 0),
                (Modifiers::NONE, Key::ArrowUp, -1, 0),
                (Modifiers::NONE, Key::ArrowDown, 1, 0),
                (Modifiers::NONE, Key::PageUp, -page, 0),
                (Modifiers::NONE, Key::PageDown, page, 0),
                (Modifiers::SHIFT, Key::ArrowLeft, 0, -1),
                (Modifiers::SHIFT, Key::ArrowRight, 0, 1),
            ];
            if let Some((_, _, down, right)) =
                moves.into_iter().find(|&(modifiers, key, ..)| ui.input_mut(|input| input.consume_key(modifiers, key)))
            {
                let top_left = Cell { row: self.scroll.row_at(placed.lanes.rect.top(), placed.lanes), at: 0 };
                let from = old.unwrap_or(top_left);
                let head = Cell {
                    row: from.row.saturating_add_signed(down).min(last_row),
                    at: from.at.saturating_add_signed(right).min(last_column),
                };
                go(head, is_shift && right == 0);
                self.wanted_row = Some(head.row);
                self.wanted_column = Some(sheet.names[order[head.at]].clone());
            }
        }
        let Some(span) = &self.selection else { return };
        if Some(span.head) != old || response.clicked() {
            let cell = Selection::Cell { sheet: sheet.clone(), row: span.head.row, column: order[span.head.at] };
            scene.run(Command::Inspect(cell));
        }
        let mut wants_copy = response.has_focus() && ui.input(|input| input.events.contains(&Event::Copy));
        response.context_menu(|ui| {
            if ui.button("Copy").clicked() {
                wants_copy = true;
            }
        });
        if wants_copy {
            let columns = order[span.columns()].to_vec();
            scene.run(Command::CopyCells { sheet: sheet.clone(), rows: span.rows(), columns });
        }
    }
}
