//! Draws the top of a lakehouse's Tables tab: its totals, and a treemap.

use deltaglass_core::words::{self, count};
use deltaglass_query::analysis::footprint::BYTES_WORTH_FREEING;
use deltaglass_query::analysis::inventory::{Class, SizeByClass};
use egui::{Align, Rect, Stroke, StrokeKind, Ui, vec2};
use itertools::Itertools;

use super::folder::FolderTree;
use crate::app::Command;
use crate::jobs::Jobs;
use crate::shell::Scene;
use crate::widgets::charts::{class_color, shares_tile, treemap};
use crate::widgets::{Face, colors, ink, on_the_left, padded, row_from_right};

/// This many tables get a tile, and the smaller ones share one.
const MAX_TILES: usize = 60;

/// `shown` holds the tables that match the search.
pub fn show(ui: &mut Ui, lake: &mut FolderTree, shown: &[usize], jobs: &Jobs, scene: &mut Scene) {
    let palette = colors(ui);
    padded(ui, |ui| {
        row_from_right(ui, |ui| {
            let cost = "Lists every table's files, which takes a request for each thousand.";
            if !lake.examines && ui.button("Examine the tables").on_hover_text(cost).clicked() {
                lake.examine_all(jobs);
            }
            let advice = format!("{} · Open a table, and its SQL view can join the others by name.", lake.folder);
            on_the_left(ui, |ui| ink(&advice, Face::Body, palette.dim).line(ui));
        });
        ui.add_space(4.0);
        map(ui, lake, shown, scene);
        ui.add_space(8.0);
    });
}

pub fn headline(lake: &FolderTree) -> String {
    let all = Vec::from_iter(0..lake.found.tables.len());
    let sums = lake.sums(&all);
    let place = if lake.folder.as_catalog_name().is_some() { "part of the catalog" } else { "folder" };
    let start = format!("This {place} holds {}", count(all.len(), "table"));
    let live = words::bytes(sums.live.bytes);
    if lake.unfinished() > 0 {
        return format!("{start}. Looking at {} more…", words::number(lake.unfinished() as u64));
    }
    if sums.measured == 0 {
        return format!("{start}, with {live} of live data.");
    }
    let freed = match sums.reclaimable_bytes {
        ..BYTES_WORTH_FREEING => String::new(),
        bytes => format!(" A vacuum frees {}.", words::bytes(bytes)),
    };
    format!("{start}: {} on disk, {live} of it live.{freed}", words::bytes(sums.disk_bytes))
}

/// For a table that has not been examined, only the live files are known.
fn shares_of(lake: &FolderTree, table: usize) -> Option<SizeByClass> {
    let summary = lake.summary(table)?.as_ref().ok()?;
    summary.footprint.map(|footprint| footprint.shares).or(Some(SizeByClass::only(Class::Live, summary.live?)))
}

fn map(ui: &mut Ui, lake: &FolderTree, shown: &[usize], scene: &mut Scene) {
    let palette = colors(ui);
    let (_, rect) =
        ui.allocate_space(vec2(ui.available_width(), (ui.available_height() * 0.4 - 110.0).clamp(48.0, 200.0)));
    ui.painter().rect_filled(rect, 4, palette.panel);
    let known = shown.iter().filter_map(|&table| Some((Some(table), shares_of(lake, table)?)));
    let mut tiles =
        known.sorted_by_cached_key(|(table, shares)| (std::cmp::Reverse(shares.bytes()), *table)).collect_vec();
    let mut all = SizeByClass::default();
    tiles.iter().for_each(|(_, shares)| all.merge(shares));
    let lumped = tiles.len().saturating_sub(MAX_TILES);
    if lumped > 0 {
        let mut rest = SizeByClass::default();
        tiles.drain(MAX_TILES..).for_each(|(_, shares)| rest.merge(&shares));
        tiles.insert(tiles.partition_point(|(_, shares)| shares.bytes() > rest.bytes()), (None, rest));
    }
    let sizes = tiles.iter().map(|(_, shares)| shares.bytes()).collect_vec();
    for ((table, shares), place) in tiles.iter().zip(treemap(rect, &sizes)) {
        match table {
            Some(table) => tile(ui, lake, *table, shares, place, scene),
            None => drop(shares_tile(ui, place, &format!("{} more", words::number(lumped as u64)), shares)),
        }
    }
    let (_, legend) = ui.allocate_space(vec2(ui.available_width(), 16.0));
    let mut text = ink("", Face::Small, palette.dim);
    for (class, amount) in all.present() {
        text = text
            .and("■ ", Face::Small, class_color(class, palette))
            .and(&words::capitalized(class.name()), Face::Small, palette.text)
            .and(&format!(" {}      ", words::bytes(amount.bytes)), Face::Small, palette.dim);
    }
    text.paint(ui.painter(), legend, Align::Min);
}

fn tile(ui: &Ui, lake: &FolderTree, table: usize, shares: &SizeByClass, place: Rect, scene: &mut Scene) {
    let listed = &lake.found.tables[table];
    let response = shares_tile(ui, place, &listed.name, shares);
    if response.hovered() || lake.chosen.contains(&table) {
        ui.painter().rect_stroke(place.shrink(1.5), 0, Stroke::new(1.0, colors(ui).text), StrokeKind::Inside);
    }
    if response.clicked() {
        scene.run(Command::Open(listed.root.to_string()));
    }
}
