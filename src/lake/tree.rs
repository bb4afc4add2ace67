//! Draws a folder of tables as a narrow tree, beside the table that is open.

use deltaglass_core::words;
use deltaglass_table::Address;
use egui::{Align, Ui, Vec2};

use super::draw::health;
use super::folder::{FolderTree, TreeLine};
use crate::app::Command;
use crate::shell::Scene;
use crate::widgets::{Face, List, cells, colors, empty, ink, list_row};

pub fn show(ui: &mut Ui, lake: &mut FolderTree, open: &Address, inset: Vec2, scene: &mut Scene) {
    let lines = lake.lines();
    let palette = colors(ui);
    if lines.is_empty() {
        return empty(ui, "No table matches.", "Try part of a folder's name.");
    }
    List::new("tables", lines.len(), 30.0).show(ui, ui.available_height(), |ui, at, rect| {
        let (depth, line) = &lines[at];
        let [mut name, size, dot] = cells(rect.shrink2(inset), [-1.0, 66.0, 24.0]);
        name.min.x += *depth as f32 * 16.0;
        let last_part = |dotted: &'_ str| dotted.rsplit('.').next().unwrap_or_default().to_owned();
        match line {
            TreeLine::Folder(path) => {
                if list_row(ui, path, rect, &format!("Folder {path}"), false).clicked() {
                    super::toggle(&mut lake.folded, path.clone());
                }
                let arrow = ink(if lake.folded.contains(path) { "▸ " } else { "▾ " }, Face::Mono, palette.dim);
                arrow.and(&last_part(path), Face::Body, palette.dim).paint(ui.painter(), name, Align::Min);
            }
            TreeLine::Table(index) => {
                let table = &lake.found.tables[*index];
                let response = list_row(ui, index, rect, &format!("Table {}", table.name), *open == table.root);
                if response.clicked() {
                    scene.run(Command::Open(table.root.to_string()));
                }
                ink(&last_part(&table.name), Face::Bold, palette.text).paint(ui.painter(), name, Align::Min);
                if let Some(Ok(summary)) = lake.summary(*index) {
                    let bytes = summary.live.map_or("?".into(), |live| words::bytes(live.bytes));
                    ink(&bytes, Face::Small, palette.text).paint(ui.painter(), size, Align::Max);
                }
                let (finding, color) = health(lake, *index, palette);
                ink("●", Face::Tiny, color).paint(ui.painter(), dot, Align::Min);
                response.on_hover_text_at_pointer(words::printable(&finding));
            }
        }
    });
}
