//! Draws the rows that a plan updates, inserts and deletes, one kind at a time.

use std::sync::Arc;

use deltaglass_query::diff::{ChangeView, Changes, Show};
use egui::{Ui, UiBuilder, vec2};

use crate::grid::Grid;
use crate::grid::sheet::Sheet;
use crate::jobs::Jobs;
use crate::shell::Scene;
use crate::widgets::{chip, wrapped_row};

pub const HEIGHT: f32 = 174.0;
pub const ROW: f32 = 26.0;
/// The room for the header and the scroll bar.
const FRAME: f32 = 54.0;

/// The updated, the inserted and the deleted rows.
pub struct ChangedRows([Arc<Sheet>; 3]);

/// One of a plan's lists. It has a chip unless it is empty.
pub struct RowList {
    pub label: String,
    pub rows: u64,
}

impl ChangedRows {
    pub fn new(changes: &Arc<Changes>) -> Self {
        let sheet = |show| Sheet::of_changes(ChangeView::new(changes.clone(), show), changes, None).into();
        Self([Show::Updated, Show::Inserted, Show::Deleted].map(sheet))
    }

    /// Returns false if there is no such kind.
    pub fn show(&self, ui: &mut Ui, kind: usize, grid: &mut Grid, jobs: &Jobs, scene: &mut Scene) -> bool {
        let Some(sheet) = self.0.get(kind) else { return false };
        let (_, rect) = ui.allocate_space(vec2(ui.available_width(), HEIGHT.min(FRAME + ROW * sheet.rows as f32)));
        let mut inner = ui.new_child(UiBuilder::new().id_salt("rows").max_rect(rect));
        inner.shrink_clip_rect(rect);
        grid.show(&mut inner, sheet, jobs, None, scene);
        true
    }
}

/// Draws a chip for each list, after what `before` draws for it. Returns the list that is chosen, at first `first`.
pub fn choose_list(
    ui: &mut Ui,
    lists: &[RowList],
    first: usize,
    mut before: impl FnMut(&mut Ui, usize),
) -> Option<usize> {
    let id = ui.make_persistent_id("list");
    let has_rows = |&list: &usize| lists.get(list).is_some_and(|list| list.rows > 0);
    let mut shown = ui.data(|data| data.get_temp(id)).into_iter().chain([first]).chain(0..lists.len()).find(has_rows);
    wrapped_row(ui, |ui| {
        for (at, list) in lists.iter().enumerate() {
            before(ui, at);
            if list.rows > 0 && ui.push_id(at, |ui| chip(ui, &list.label, shown == Some(at))).inner.clicked() {
                shown = Some(at);
                ui.data_mut(|data| data.insert_temp(id, at));
            }
        }
    });
    shown
}
