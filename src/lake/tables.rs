//! Draws a lakehouse's tables as rows that can be sorted, and chosen for one plan.

use deltaglass_core::words::{self, count};
use deltaglass_query::analysis::footprint::BYTES_WORTH_FREEING;
use egui::{Align, Rect, Role, Sense, Stroke, StrokeKind, Ui, WidgetInfo, vec2};

use super::batch::BatchKind;
use super::draw::health;
use super::folder::{FolderTree, LakeColumn};
use super::summary::LakeTotals;
use crate::app::Command;
use crate::shell::Scene;
use crate::widgets::focus::{self, one_stop};
use crate::widgets::{
    Face, List, cells, colors, empty, field, guarded_button, ink, list_row, on_the_right, padded, row, sort_heading,
};

pub const BATCH_BUTTONS: [(&str, BatchKind); 2] = [("Vacuum…", BatchKind::Vacuum), ("Optimize…", BatchKind::Optimize)];
const ROW: f32 = 28.0;
/// A table's row has room for a finding of two lines.
const TWO_LINES: f32 = 34.0;
const HEADINGS: [(&str, LakeColumn, Align); 7] = [
    ("Table", LakeColumn::Name, Align::Min),
    ("Live", LakeColumn::Live, Align::Max),
    ("On disk", LakeColumn::OnDisk, Align::Max),
    ("Reclaimable", LakeColumn::Reclaimable, Align::Max),
    ("Files", LakeColumn::Files, Align::Max),
    ("Last change", LakeColumn::Changed, Align::Max),
    ("Worst finding", LakeColumn::Finding, Align::Min),
];

/// The place of the tick box, and of each column.
fn places(row: Rect) -> (Rect, [Rect; 7]) {
    let widths = match row.width() {
        ..1100.0 => [32.0, -0.56, 66.0, 80.0, 110.0, 58.0, 128.0, -0.44],
        _ => [32.0, -0.3, 72.0, 80.0, 110.0, 66.0, 132.0, -0.7],
    };
    let [tick, name, live, disk, reclaimable, files, changed, mut finding] =
        cells(row.shrink2(vec2(14.0, 0.0)), widths);
    finding.min.x += 14.0;
    (tick, [name, live, disk, reclaimable, files, changed, finding])
}

/// `refusals` say why each of the [`BATCH_BUTTONS`] cannot be planned now.
pub fn show(ui: &mut Ui, lake: &mut FolderTree, shown: &[usize], refusals: [Option<String>; 2], scene: &mut Scene) {
    let palette = colors(ui);
    padded(ui, |ui| {
        row(ui, |ui| {
            field(ui, &mut lake.search, "Search tables", "Search tables", 260.0);
            on_the_right(ui, |ui| {
                for ((label, kind), refusal) in BATCH_BUTTONS.into_iter().zip(refusals) {
                    if guarded_button(ui, label, refusal.as_deref()) {
                        scene.run(Command::MaintainFolder(kind));
                    }
                }
                let chosen = match lake.chosen.len() {
                    0 => "Tick tables to plan for all of them at once".into(),
                    some => format!("{} chosen", count(some, "table")),
                };
                ink(&chosen, Face::Body, palette.dim).word(ui);
            });
        });
    });
    if shown.is_empty() {
        return empty(ui, "No table matches.", "Try part of a folder's name.");
    }
    ui.spacing_mut().item_spacing.y = 0.0;
    headings(ui, lake, shown);
    let list = List::new("tables", shown.len(), TWO_LINES);
    list.show(ui, ui.available_height() - ROW - 4.0, |ui, at, rect| line(ui, lake, shown[at], rect, scene));
    let (_, band) = ui.allocate_space(vec2(ui.available_width(), ROW));
    ui.painter().hline(band.x_range().shrink(20.0), band.top(), Stroke::new(1.0, palette.line));
    totals(ui, &lake.sums(shown), shown.len(), band, scene);
}

/// Returns whether the box was clicked.
fn tick_box(ui: &Ui, place: Rect, name: &str, is_ticked: bool) -> bool {
    let palette = colors(ui);
    let response = focus::interact(ui, ui.make_persistent_id(name), place, Sense::CLICK, false);
    response.widget_info(|| WidgetInfo::selected(Role::CheckBox, true, is_ticked, name));
    let square = Rect::from_center_size(place.center(), vec2(15.0, 15.0));
    let edge = if is_ticked || response.hovered() { palette.link } else { palette.dim.gamma_multiply(0.6) };
    let fill = if is_ticked { palette.link } else { palette.raised };
    ui.painter().rect(square, 4, fill, Stroke::new(1.0, edge), StrokeKind::Inside);
    if is_ticked {
        ink("✓", Face::Tiny, palette.background).paint(ui.painter(), square, Align::Center);
    }
    response.clicked()
}

fn headings(ui: &mut Ui, lake: &mut FolderTree, shown: &[usize]) {
    let (_, band) = ui.allocate_space(vec2(ui.available_width(), ROW));
    ui.painter().hline(band.x_range().shrink(20.0), band.bottom(), Stroke::new(1.0, colors(ui).line));
    let (tick, columns) = places(band);
    let has_all = shown.iter().all(|table| lake.chosen.contains(table));
    one_stop(ui, "headings", || {
        if tick_box(ui, tick, "Choose all tables", has_all) {
            lake.chosen = if has_all { Default::default() } else { shown.iter().copied().collect() };
        }
        for ((label, column, align), place) in HEADINGS.into_iter().zip(columns) {
            sort_heading(ui, label, place, align, column, &mut lake.sort, column != LakeColumn::Name);
        }
    });
}

fn line(ui: &mut Ui, lake: &mut FolderTree, table: usize, rect: Rect, scene: &mut Scene) {
    let palette = colors(ui);
    let listed = &lake.found.tables[table];
    let is_chosen = lake.chosen.contains(&table);
    let response = list_row(ui, table, rect, &format!("Table {}", listed.name), is_chosen);
    if response.clicked() {
        scene.run(Command::Open(listed.root.to_string()));
    }
    let (tick, [name, figures @ .., finding_place]) = places(rect);
    if tick_box(ui, tick, &format!("Choose {}", listed.name), is_chosen) {
        super::toggle(&mut lake.chosen, table);
    }
    let (folders, own) = listed.name.split_at(listed.name.rfind('.').map_or(0, |dot| dot + 1));
    let mut text = ink(folders, Face::Body, palette.dim).and(own, Face::Bold, palette.text);
    if let Some(Ok(summary)) = lake.summary(table) {
        text = text.and(&format!("  v{}", summary.version), Face::MonoSmall, palette.dim);
        let sums = lake.sums(&[table]);
        paint_figures(ui, &sums, Face::Small, figures, scene);
    }
    text.paint(ui.painter(), name, Align::Min);
    let (finding, color) = health(lake, table, palette);
    let (dot, sentence) = finding_place.split_left_right_at_x(finding_place.left() + 16.0);
    ink("●", Face::Tiny, color).paint(ui.painter(), dot, Align::Min);
    ink(&finding, Face::Small, palette.dim).paint_lines(ui, sentence, 2);
}

fn paint_figures(ui: &Ui, sums: &LakeTotals, face: Face, places: [Rect; 5], scene: &Scene) {
    let palette = colors(ui);
    let has_files = sums.readable > 0;
    let is_measured = sums.measured > 0;
    let figures = [
        (has_files.then(|| words::bytes(sums.live.bytes)), palette.text),
        (is_measured.then(|| words::bytes(sums.disk_bytes)), palette.text),
        (
            is_measured.then(|| words::bytes(sums.reclaimable_bytes)),
            if sums.reclaimable_bytes >= BYTES_WORTH_FREEING { palette.warning } else { palette.dim },
        ),
        (has_files.then(|| words::compact(sums.live.files)), palette.text),
        (sums.changed.map(|time| scene.clock.short(time)), palette.dim),
    ];
    for ((text, color), place) in figures.into_iter().zip(places) {
        let known = text.map(|text| ink(&text, face, color));
        known.unwrap_or_else(|| ink("?", face, palette.dim)).paint(ui.painter(), place, Align::Max);
    }
}

fn totals(ui: &Ui, sums: &LakeTotals, tables: usize, band: Rect, scene: &Scene) {
    let palette = colors(ui);
    let (_, [name, figures @ .., finding]) = places(band);
    let covered =
        if sums.readable < tables { format!("{} of ", words::number(sums.readable as u64)) } else { String::new() };
    let label = format!("{covered}{}", count(tables, "table"));
    ink(&label, Face::Bold, palette.text).paint(ui.painter(), name, Align::Min);
    paint_figures(ui, sums, Face::Bold, figures, scene);
    let mut text = ink("", Face::Small, palette.dim);
    let findings = [(sums.errors, "errors", palette.removed), (sums.warnings, "warnings", palette.warning)];
    for (tables, what, color) in findings {
        if tables > 0 {
            text =
                text.and("●  ", Face::Tiny, color).and(&format!("{tables} with {what}    "), Face::Small, palette.text);
        }
    }
    text.paint(ui.painter(), finding, Align::Min);
}
