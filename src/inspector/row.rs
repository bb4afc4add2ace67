//! Draws every column of the selected row.

use std::sync::Arc;

use deltaglass_core::words::{self, count};
use egui::{CollapsingHeader, Ui};

use super::CellValue;
use crate::grid::sheet::{CellText, Sheet};
use crate::session::Session;
use crate::shell::Scene;
use crate::widgets::facts::fact_in;
use crate::widgets::{Face, Ink, colors, dim, field, ink, json, loaded};

/// At most this many columns are listed. The search finds the others.
const MAX_LISTED: usize = 200;
/// A value is cut to this length here. The cell's own view shows more.
const MAX_CHARACTERS: usize = 600;
const LINE: f32 = 24.0;

pub fn show(ui: &mut Ui, session: &mut Session, sheet: &Arc<Sheet>, row: u64, scene: &mut Scene) {
    let inspector = &mut session.inspector;
    if sheet.names.len() > 12 || !inspector.column_search.is_empty() {
        field(ui, &mut inspector.column_search, "Find a field", "Find a column", ui.available_width());
    }
    let wanted = inspector.column_search.trim().to_lowercase();
    let mut columns = sheet.order.clone();
    columns.retain(|&column| wanted.is_empty() || sheet.names[column].to_lowercase().contains(&wanted));
    if columns.is_empty() {
        dim(ui, "No column matches.");
        return;
    }
    let more = columns.len().saturating_sub(MAX_LISTED);
    columns.truncate(MAX_LISTED);
    loaded(ui, scene, &inspector.row(&session.cursor, sheet, row, columns), |ui, _, values| {
        for (at, (name, value)) in values.iter().enumerate() {
            // Laying out what is far below the edge would take most of a frame.
            if ui.cursor().top() > ui.clip_rect().bottom() + LINE * 4.0 {
                return ui.add_space((values.len() - at) as f32 * LINE);
            }
            entry(ui, name, value);
        }
    });
    if more > 0 {
        dim(ui, &format!("Type to search {}.", count(more, "more column")));
    }
}

fn entry(ui: &mut Ui, name: &str, value: &CellValue) {
    let palette = colors(ui);
    let Some(tree) = &value.tree else {
        let short = |text: &Option<String>| text.as_ref().map(|text| words::clipped(text, MAX_CHARACTERS).into_owned());
        let text = CellText { value: short(&value.text.value), before: value.text.before.as_ref().map(short) };
        return fact_in(ui, name, |face| Ink::default().cell(&text, face, palette));
    };
    let mut heading = ink(&words::clipped(name, 40), Face::Body, palette.dim);
    if value.text.before.is_some() {
        heading = heading.and("  ~ changed", Face::Small, palette.warning);
    }
    let header = CollapsingHeader::new(egui::WidgetText::from(heading)).id_salt(name).default_open(true);
    header.show(ui, |ui| json::tree(ui, tree, None, 1));
}
