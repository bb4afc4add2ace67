//! Draws files as tiles sized by their bytes: a row per partition, a column per kind of change.

use deltaglass_core::words::{self, count};
use deltaglass_table::FileId;
use egui::{Align, Color32, Rect, Stroke, StrokeKind, Ui, vec2};
use itertools::Itertools;

use super::draw::{change_color, handle_file_click};
use super::{FileChange, FileList, Lane};
use crate::shell::Scene;
use crate::widgets::{Face, List, colors, hotspot, ink, tint};

const HEIGHT: f32 = 42.0;
const MIN_WIDTH: f32 = 11.0;
const GAP: f32 = 3.0;
/// The width of the tile that stands for the files that do not fit.
const REST_WIDTH: f32 = 76.0;

pub fn show(ui: &mut Ui, shown: &FileList, chosen: Option<FileId>, scene: &mut Scene) {
    let palette = colors(ui);
    let definition = &shown.snapshot.definition;
    let kinds: Vec<FileChange> = FileChange::ALL.into_iter().filter(|&change| shown.totals(change).files > 0).collect();
    let labels =
        if definition.metadata.partition_columns.is_empty() { 0.0 } else { (ui.available_width() * 0.18).min(170.0) };
    let lane = |row: Rect, at: usize| {
        let width = (row.width() - labels) / kinds.len() as f32;
        Rect::from_min_size(row.min + vec2(labels + width * at as f32, 4.0), vec2(width - 16.0, row.height() - 8.0))
    };
    let (_, band) = ui.allocate_space(vec2(ui.available_width(), 22.0));
    for (at, change) in kinds.iter().enumerate() {
        let heading = format!("{} {}", change.sign(), change.name());
        ink(heading.trim(), Face::Body, change_color(*change, palette)).paint(ui.painter(), lane(band, at), Align::Min);
    }
    ui.add_space(-6.0);

    let rows = ((ui.available_height() * 0.4) / HEIGHT).floor().max(1.0) + 0.45;
    List::new("partitions", shown.groups.len(), HEIGHT).show(ui, rows * HEIGHT, |ui, index, rect| {
        let group = &shown.groups[index];
        let mut label = definition.partition_label(&group.partition);
        // Where the label is too long, the values say more than the names.
        if label.chars().count() as f32 * 7.3 > labels - 10.0 {
            let values = definition.partition_values(&group.partition);
            label = values.iter().map(|(_, value)| value.unwrap_or("null")).join("/");
        }
        let place = rect.with_max_x(rect.left() + labels - 10.0);
        ink(&label, Face::Mono, palette.text).paint(ui.painter(), place, Align::Min);
        for (at, &change) in kinds.iter().enumerate() {
            Tiles { shown, change, chosen }.show(ui, &group.lanes[change as usize], lane(rect, at), scene);
        }
    });
}

struct Tiles<'a> {
    shown: &'a FileList,
    change: FileChange,
    chosen: Option<FileId>,
}

impl Tiles<'_> {
    fn show(&self, ui: &Ui, lane: &Lane, rect: Rect, scene: &mut Scene) {
        let fitting = |room: f32| ((room / (MIN_WIDTH + GAP)) as usize).min(lane.tiles.len());
        let has_rest = (fitting(rect.width()) as u64) < lane.files;
        let room = rect.width() - if has_rest { REST_WIDTH } else { 0.0 };
        let shown = &lane.tiles[..fitting(room)];
        let spare = (room - shown.len() as f32 * (MIN_WIDTH + GAP)).max(0.0);
        let color = change_color(self.change, colors(ui));
        let mut left = rect.left();
        for &id in shown {
            let file = self.shown.snapshot.file(id);
            let width = MIN_WIDTH + spare * (file.size as f64 / self.shown.widest.max(1) as f64) as f32;
            let tile = Rect::from_x_y_ranges(left..=left + width, rect.y_range());
            left += width + GAP;
            let response = hotspot(ui, id, tile, &format!("Tile of {}", file.path), self.chosen == Some(id));
            let edge = if self.chosen == Some(id) {
                Stroke::new(2.0, colors(ui).text)
            } else {
                Stroke::new(1.0, color.gamma_multiply(if response.hovered() { 1.0 } else { 0.65 }))
            };
            let size = words::bytes(file.size);
            let is_labelled = paint(ui, tile, color, edge, format!("{} {size}", self.change.sign()).trim());
            if !is_labelled && lane.files == 1 && rect.right() - left > 52.0 {
                ink(&size, Face::MonoSmall, color).paint(ui.painter(), rect.with_min_x(left + 3.0), Align::Min);
            }
            handle_file_click(&response, id, scene);
            response.on_hover_ui(|ui| {
                ink(&file.path, Face::MonoSmall, colors(ui).text).wrap(ui);
                let rows = file.live_rows().map_or("rows not counted".into(), |rows| count(rows, "row"));
                ink(&format!("{size}, {rows}. Double-click for its rows."), Face::Small, colors(ui).dim).wrap(ui);
            });
        }
        if has_rest {
            let tile = Rect::from_x_y_ranges(left..=rect.right().max(left + 20.0), rect.y_range());
            paint(ui, tile, color, Stroke::NONE, &format!("{} more", words::compact(lane.files - shown.len() as u64)));
        }
    }
}

/// Returns whether the label fits. If it does not, only its sign is painted.
fn paint(ui: &Ui, tile: Rect, color: Color32, edge: Stroke, label: &str) -> bool {
    ui.painter().rect(tile, 4, tint(color), edge, StrokeKind::Inside);
    let fits = tile.width() > label.chars().count() as f32 * 6.7 + 9.0;
    if fits {
        ink(label, Face::MonoSmall, color).paint(ui.painter(), tile.with_min_x(tile.left() + 7.0), Align::Min);
    } else {
        let sign = label.chars().next().filter(|sign| !sign.is_ascii_digit());
        ink(&String::from_iter(sign), Face::MonoSmall, color).paint(ui.painter(), tile, Align::Center);
    }
    fits
}
