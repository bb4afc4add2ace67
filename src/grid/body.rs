//! Paints the cells.

use deltaglass_core::words;
use deltaglass_query::rows::Mark;
use egui::{Align, Stroke, StrokeKind, Ui, vec2};

use super::columns::{PADDING, face_of};
use super::selection::Cell;
use super::sheet::Patch;
use super::{Grid, Placed};
use crate::widgets::ink::{Ink, ink};
use crate::widgets::theme::{Face, colors, tint};

pub fn paint(ui: &Ui, grid: &Grid, patch: &Patch, placed: &Placed, has_focus: bool) {
    let lanes = placed.lanes;
    let palette = colors(ui);
    let painter = ui.painter_at(lanes.rect);
    let rows = grid.scroll.row_at(lanes.rect.top(), lanes)
        ..(grid.scroll.row_at(lanes.rect.bottom(), lanes) + 1).min(lanes.count);
    for row in rows.clone() {
        let place = grid.scroll.place(row, lanes);
        let (sign, color) = match patch.mark(row) {
            Some(Mark::Inserted) => (Some("+"), palette.added),
            Some(Mark::Deleted | Mark::Hidden) => (Some("−"), palette.removed),
            Some(Mark::Updated) => (Some("~"), palette.warning),
            None => (None, palette.dim.gamma_multiply(0.8)),
        };
        if grid.selection.as_ref().is_some_and(|span| span.rows().contains(&row)) {
            painter.rect_filled(place, 0, palette.selected);
        } else if sign.is_some_and(|sign| sign != "~") {
            painter.rect_filled(place, 0, color.gamma_multiply(0.08));
        }
        painter.hline(place.x_range(), place.bottom() - 0.5, Stroke::new(1.0, palette.line.gamma_multiply(0.55)));
        let label = sign
            .map_or_else(|| ink(&words::number(row + 1), Face::MonoSmall, color), |sign| ink(sign, Face::Mono, color));
        label.paint(&painter, place.with_max_x(placed.left - 6.0), Align::Max);
    }
    let outline = if has_focus { Stroke::new(1.5, palette.link) } else { Stroke::new(1.0, palette.dim) };
    if has_focus && grid.selection.is_none() {
        painter.rect_stroke(lanes.rect, 0, outline, StrokeKind::Inside);
    }
    for at in placed.visible() {
        let column = placed.layout.order[at];
        let (place, uncovered) = placed.column(at, lanes.rect);
        let painter = painter.with_clip_rect(uncovered);
        let data_type = patch.sheet.schema.field(column).data_type();
        let face = face_of(data_type);
        let align = if data_type.is_numeric() { Align::Max } else { Align::Min };
        for row in rows.clone() {
            let Some(cell) = patch.cell(row, column) else { continue };
            let rect = egui::Rect::from_x_y_ranges(place.x_range(), grid.scroll.place(row, lanes).y_range());
            let mut texts = cell.value.iter().chain(cell.before.iter().flatten());
            if grid.find.pattern.as_ref().is_some_and(|pattern| texts.any(|text| pattern.is_match(text))) {
                painter.rect_filled(rect.shrink(1.0), 3, palette.warning.gamma_multiply(0.3));
            } else if cell.before.is_some() {
                painter.rect_filled(rect, 0, palette.warning.gamma_multiply(0.1));
            }
            match &grid.selection {
                Some(span) if span.head == (Cell { row, at }) => {
                    painter.rect_stroke(rect, 2, outline, StrokeKind::Inside);
                }
                Some(span) if span.holds(Cell { row, at }) => {
                    painter.rect_filled(rect, 0, tint(palette.link));
                }
                _ => {}
            }
            let text = match patch.mark(row) {
                Some(Mark::Hidden) => Ink::default().value(cell.value.as_deref(), face, palette.dim, palette).struck(),
                _ => Ink::default().cell(cell, face, palette),
            };
            text.paint(&painter, rect.shrink2(vec2(PADDING, 0.0)), align);
        }
    }
    if placed.layout.pinned > 0 {
        painter.vline(placed.left + placed.layout.pinned_width(), lanes.rect.y_range(), Stroke::new(1.0, palette.line));
    }
}
