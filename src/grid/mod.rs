//! The grid of rows that all views use. It draws only what is on screen, so every row and column scrolls alike.

mod body;
pub mod cell_filter;
pub mod column_choices;
mod columns;
pub mod editing;
pub mod export;
mod find;
mod find_bar;
pub mod glance;
mod header;
mod selection;
pub mod sheet;
pub mod tools;

use std::sync::Arc;

use deltaglass_query::rows::Sort;
use egui::{Rect, Role, Sense, Ui, WidgetInfo};

use crate::jobs::Jobs;
use crate::shell::Scene;
use crate::widgets::{RowArea, Scroll, loaded, scroll_bar};
use column_choices::ColumnChoices;
use columns::{Columns, Layout};
use editing::Editing;
use find::CellPosition;
use find_bar::FindBar;
use selection::CellRange;
use sheet::{CellBlocks, Sheet};

const ROW: f32 = 26.0;
const HEADER: f32 = 42.0;
const BAR: f32 = 11.0;

#[derive(Default)]
pub struct Grid {
    scroll: Scroll,
    scroll_x: f32,
    columns: Columns,
    blocks: CellBlocks,
    /// Whether a cell's menu offers to filter by it.
    pub can_filter: bool,
    pub editing: Editing,
    find: FindBar,
    /// The current match of the search, if it is in a hidden column.
    hidden_match: Option<CellPosition>,
    wants_focus: bool,
    selection: Option<CellRange>,
    wanted_row: Option<u64>,
    wanted_column: Option<String>,
    /// This column is kept in view while the columns before it get their widths, until the user scrolls.
    revealed_column: Option<String>,
    typed_row: String,
}

/// Where a sheet lies on screen in this frame.
struct Viewport {
    area: RowArea,
    layout: Layout,
    /// The left edge of the first column.
    left: f32,
    scroll_x: f32,
}

impl Grid {
    pub fn choices(&mut self) -> &mut ColumnChoices {
        &mut self.columns.choices
    }

    /// Fills the rest of `ui`. With `sort`, headers sort, and those of a table's rows open a profile.
    pub fn show(
        &mut self,
        ui: &mut Ui,
        sheet: &Arc<Sheet>,
        jobs: &Jobs,
        sort: Option<&mut Option<Sort<String>>>,
        scene: &mut Scene,
    ) {
        self.selection.take_if(|range| !Arc::ptr_eq(&range.sheet, sheet));
        self.editing.poll();
        self.find_bar(ui, sheet, jobs, scene);
        let rect = ui.available_rect_before_wrap();
        let mut viewport = self.place(sheet, rect);
        self.scroll_sideways(ui, sheet, &mut viewport);
        if let Some(row) = self.wanted_row.take() {
            self.scroll.reveal(row.min(sheet.rows.saturating_sub(1)), viewport.area);
        }
        let rows = self.scroll.visible(ui, viewport.area);
        let mut load = self.blocks.load(jobs, sheet, rows, viewport.columns_to_read());
        // More of the same sheet is on its way, and what has come is still true.
        let is_same_sheet = load.latest().is_some_and(|block| Arc::ptr_eq(&block.sheet, sheet));
        if is_same_sheet {
            load.busy = None;
        }
        let has_new_cells = load.latest().is_some_and(|block| self.columns.measure(ui, block));
        if has_new_cells {
            self.wanted_column = self.wanted_column.take().or(self.revealed_column.take());
            ui.ctx().request_repaint();
        }
        let is_readable = !matches!(load.answer, Some(Err(_)));
        loaded(ui, scene, &load, |ui, scene, block| {
            let viewport = self.place(&block.sheet, rect);
            ui.ctx().allow_widget_id_changes_in(rect);
            let response = ui.interact(viewport.area.rect, ui.make_persistent_id("grid"), Sense::click_and_drag());
            response.widget_info(|| WidgetInfo::labeled(Role::Grid, true, "Grid of rows"));
            if std::mem::take(&mut self.wants_focus) {
                response.request_focus();
            }
            if is_same_sheet {
                self.select(ui, &response, block, &viewport, jobs, scene);
            }
            body::paint(ui, self, block, &viewport, response.has_focus());
            self.typed_cell(ui, &block.sheet, &viewport);
            let band = rect.with_max_y(rect.top() + HEADER);
            header::show(ui, &mut self.columns, &block.sheet, &viewport, band, sort, scene);
        });
        // The scroll bar is drawn even after an error, so that a damaged file cannot trap the view on its rows.
        self.scroll.bar(ui, ui.make_persistent_id("rows bar"), viewport.area);
        let room = rect.right() - viewport.left;
        let total = viewport.layout.width();
        let track = Rect::from_x_y_ranges(rect.left()..=rect.right() - BAR, rect.bottom() - BAR..=rect.bottom());
        let position = f64::from(self.scroll_x / (total - room));
        let dragged_to = scroll_bar(ui, ui.make_persistent_id("columns bar"), track, position, f64::from(room / total));
        if is_readable && let Some(share) = dragged_to {
            self.scroll_x = share as f32 * (total - room);
            self.revealed_column = None;
        }
    }

    fn place(&self, sheet: &Sheet, rect: Rect) -> Viewport {
        let gutter = 22.0 + 6.7 * deltaglass_core::words::number(sheet.rows.max(10)).len() as f32;
        let layout = self.columns.layout(sheet, rect.width() - gutter);
        // The scroll bar of the columns has a strip of its own, or it would cover the last row.
        let bottom = rect.bottom() - if layout.width() > rect.width() - gutter { BAR } else { 0.0 };
        let rows = rect.with_min_y((rect.top() + HEADER).min(bottom)).with_max_y(bottom);
        let area = RowArea { rect: rows, count: sheet.rows, height: ROW };
        Viewport { area, layout, left: rect.left() + gutter, scroll_x: self.scroll_x }
    }

    fn scroll_sideways(&mut self, ui: &Ui, sheet: &Sheet, viewport: &mut Viewport) {
        let room = viewport.area.rect.right() - viewport.left;
        let wheel = ui.input(|input| input.smooth_scroll_delta.x);
        if wheel != 0.0 && ui.rect_contains_pointer(viewport.area.rect) {
            self.scroll_x -= wheel;
            self.revealed_column = None;
        }
        let wanted = self.wanted_column.as_ref().and_then(|name| sheet.position(name));
        self.revealed_column = self.wanted_column.take().or(self.revealed_column.take());
        if let Some(at) = wanted.and_then(|column| viewport.layout.order.iter().position(|&shown| shown == column)) {
            let edges = &viewport.layout.edges;
            self.scroll_x =
                self.scroll_x.max(edges[at + 1] + 12.0 - room).min(edges[at] - viewport.layout.pinned_width());
        }
        self.scroll_x = self.scroll_x.min(viewport.layout.width() - room).max(0.0);
        viewport.scroll_x = self.scroll_x;
    }
}

impl Viewport {
    /// Returns the layout positions of the columns on screen. Pinned ones come last, so that they lie on top.
    fn visible(&self) -> impl Iterator<Item = usize> {
        let layout = &self.layout;
        let room = self.area.rect.right() - self.left;
        let first =
            layout.edges.partition_point(|&edge| edge <= self.scroll_x + layout.pinned_width()).saturating_sub(1);
        let end = layout.edges.partition_point(|&edge| edge < self.scroll_x + room).min(layout.order.len());
        (first.max(layout.pinned)..end).chain(0..layout.pinned)
    }

    /// Columns are read in whole groups, so that a small scroll needs no new read.
    fn columns_to_read(&self) -> Vec<usize> {
        const GROUP: usize = 8;
        let groups: std::collections::BTreeSet<usize> = self.visible().map(|at| at / GROUP).collect();
        let columns_of = |group: usize| self.layout.order.iter().copied().skip(group * GROUP).take(GROUP);
        let mut columns: Vec<usize> = groups.into_iter().flat_map(columns_of).collect();
        columns.sort_unstable();
        columns
    }

    /// Returns a column's place across `band`, and the part of that which no pinned column covers.
    fn column(&self, at: usize, band: Rect) -> (Rect, Rect) {
        let (shift, covered) =
            if at < self.layout.pinned { (0.0, 0.0) } else { (self.scroll_x, self.layout.pinned_width()) };
        let [left, right] = [at, at + 1].map(|edge| self.left + self.layout.edges[edge] - shift);
        let place = Rect::from_x_y_ranges(left..=right, band.y_range());
        (place, place.intersect(band.with_min_x(self.left + covered)))
    }
}
