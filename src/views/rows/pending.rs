//! Draws the bar under the rows that counts the edits by hand, and leads to their plan.

use deltaglass_core::words::{self, count};
use deltaglass_query::sql::edit::handmade::RowEdit;
use egui::{Rect, Ui, UiBuilder, vec2};

use crate::app::Command;
use crate::grid::editing::Editing;
use crate::operations::edit::EditSource;
use crate::shell::Scene;
use crate::widgets::{Face, colors, filled_button, ink, on_the_left, row_from_right, tint};

const HEIGHT: f32 = 46.0;

/// Returns the room that is left above the bar.
pub fn show(ui: &mut Ui, editing: &mut Editing, scene: &mut Scene) -> Rect {
    let whole = ui.available_rect_before_wrap();
    let (above, band) = whole.split_top_bottom_at_y(whole.bottom() - HEIGHT);
    let mut bar = ui.new_child(UiBuilder::new().id_salt("pending edits").max_rect(band.shrink2(vec2(20.0, 8.0))));
    if editing.edits.is_empty() && editing.problem.is_none() {
        return whole;
    }
    let palette = colors(ui);
    ui.painter().rect_filled(band, 0, tint(palette.warning));
    row_from_right(&mut bar, |ui| {
        if editing.edits.is_empty() {
            editing.problem.take_if(|_| ui.push_id("problem", |ui| ui.button("OK")).inner.clicked());
        } else {
            ui.push_id("edits", |ui| buttons(ui, editing, scene));
        }
        let text = editing.problem.clone().unwrap_or_else(|| summary(editing));
        ui.push_id("text", |ui| on_the_left(ui, |ui| ink(&text, Face::Body, palette.text).line(ui)));
    });
    above
}

fn buttons(ui: &mut Ui, editing: &mut Editing, scene: &mut Scene) {
    if ui.add(filled_button(ui, "Review…", colors(ui).link)).clicked() {
        editing.problem = None;
        scene.run(Command::Edit(EditSource::ByHand(editing.edits.clone().into())));
    }
    if ui.button("Discard").clicked() {
        editing.edits.clear();
        editing.problem = None;
    }
}

fn summary(editing: &Editing) -> String {
    let cells = |edit: &RowEdit| if let RowEdit::Cells(cells) = edit { cells.len() } else { 0 };
    let edited = editing.edits.values().map(cells).sum::<usize>();
    let deleted = editing.edits.values().filter(|edit| **edit == RowEdit::Deleted).count();
    let parts = [(edited, "cell", "to update"), (deleted, "row", "to delete")].into_iter().filter(|part| part.0 > 0);
    format!(
        "{}. Nothing is written yet.",
        words::list(parts.map(|(many, noun, fate)| format!("{} {fate}", count(many, noun))))
    )
}
