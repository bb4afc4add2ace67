//! Paints the cells.

use deltaglass_core::words;
use deltaglass_query::rows::Mark;
use egui::{Align, Stroke, StrokeKind, Ui, vec2};

use super::columns::{PADDING, face_of};
use super::selection::Cell;
use super::sheet::CellBlock;
use super::{Grid, Viewport};
use crate::widgets::{Face, Ink, colors, ink, tint};

pub fn paint(ui: &Ui, grid: &Grid, block: &CellBlock, viewport: &Viewport, has_focus: bool) {
    let area = viewport.area;
    let palette = colors(ui);
    let painter = ui.painter_at(area.rect);
    let rows =
        grid.scroll.row_at(area.rect.top(), area)..(grid.scroll.row_at(area.rect.bottom(), area) + 1).min(area.count);
    let mark = |row: u64| if grid.editing.is_deleted(block, row) { Some(Mark::Hidden) } else { block.mark(row) };
    for row in rows.clone() {
        let place = grid.scroll.place(row, area);
        let (sign, color) = match mark(row) {
            Some(Mark::Inserted) => (Some("+"), palette.added),
            Some(Mark::Deleted | Mark::Hidden) => (Some("−"), palette.removed),
            Some(Mark::Updated) => (Some("~"), palette.warning),
            None => (None, palette.dim.gamma_multiply(0.8)),
        };
        if grid.selection.as_ref().is_some_and(|range| range.rows().contains(&row)) {
            painter.rect_filled(place, 0, palette.selected);
        } else if sign.is_some_and(|sign| sign != "~") {
            painter.rect_filled(place, 0, color.gamma_multiply(0.08));
        }
        painter.hline(place.x_range(), place.bottom() - 0.5, Stroke::new(1.0, palette.line.gamma_multiply(0.55)));
        let label = sign
            .map_or_else(|| ink(&words::number(row + 1), Face::MonoSmall, color), |sign| ink(sign, Face::Mono, color));
        label.paint(&painter, place.with_max_x(viewport.left - 6.0), Align::Max);
    }
    let outline = if has_focus { Stroke::new(1.5, palette.link) } else { Stroke::new(1.0, palette.dim) };
    if has_focus && grid.selection.is_none() {
        painter.rect_stroke(area.rect, 0, outline, StrokeKind::Inside);
    }
    for at in viewport.visible() {
        let column = viewport.layout.order[at];
        let (place, uncovered) = viewport.column(at, area.rect);
        let painter = painter.with_clip_rect(uncovered);
        let data_type = block.sheet.schema.field(column).data_type();
        let face = face_of(data_type);
        let align = if data_type.is_numeric() { Align::Max } else { Align::Min };
        for row in rows.clone() {
            let edited = grid.editing.edited(block, row, column);
            let Some(cell) = edited.as_ref().or(block.cell(row, column)) else { continue };
            let rect = egui::Rect::from_x_y_ranges(place.x_range(), grid.scroll.place(row, area).y_range());
            let mut texts = cell.value.iter().chain(cell.before.iter().flatten());
            if grid.find.pattern.as_ref().is_some_and(|pattern| texts.any(|text| pattern.is_match(text))) {
                painter.rect_filled(rect.shrink(1.0), 3, palette.warning.gamma_multiply(0.3));
            } else if cell.before.is_some() {
                painter.rect_filled(rect, 0, palette.warning.gamma_multiply(0.1));
            }
            match &grid.selection {
                Some(range) if range.head == (Cell { row, at }) => {
                    painter.rect_stroke(rect, 2, outline, StrokeKind::Inside);
                }
                Some(range) if range.holds(Cell { row, at }) => {
                    painter.rect_filled(rect, 0, tint(palette.link));
                }
                _ => {}
            }
            let text = match mark(row) {
                Some(Mark::Hidden) => Ink::default().value(cell.value.as_deref(), face, palette.dim, palette).struck(),
                // The column is as wide as one value, and the new one matters more.
                _ if edited.is_some() => Ink::default().value(cell.value.as_deref(), face, palette.warning, palette),
                _ => Ink::default().cell(cell, face, palette),
            };
            text.paint(&painter, rect.shrink2(vec2(PADDING, 0.0)), align);
        }
    }
    if viewport.layout.pinned > 0 {
        painter.vline(
            viewport.left + viewport.layout.pinned_width(),
            area.rect.y_range(),
            Stroke::new(1.0, palette.line),
        );
    }
}
