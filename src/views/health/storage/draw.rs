//! Draws the Storage page.

use deltaglass_core::model::time;
use deltaglass_core::words::{self, count};
use deltaglass_query::analysis::inventory::{Amount, Class};
use deltaglass_table::CommitIndex;
use egui::{Align, ScrollArea, Stroke, Ui, pos2, vec2};

use super::{FolderUsage, Usage};
use crate::app::Command;
use crate::operations::Operation;
use crate::session::Session;
use crate::session::overview::Bar;
use crate::shell::Scene;
use crate::widgets::charts::{class_color, shares_tile, storage_bar, treemap};
use crate::widgets::{Face, colors, dim, empty, headline, ink, link, loaded_live, padded, section, version_link};

pub fn show(ui: &mut Ui, session: &mut Session, scene: &mut Scene) {
    if session.awaits_listing() {
        return offer_listing(ui, session, scene);
    }
    let usage = session.views.health.storage.usage(&session.cursor);
    ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
        padded(ui, |ui| {
            loaded_live(ui, scene, usage, |ui, scene, usage| {
                headline(ui, &usage.headline);
                time_travel(ui, session, usage, scene);
                ui.add_space(4.0);
                storage_bar(ui, &usage.shares);
                legend(ui, usage, scene);
                // A table without partitions has only its own folder and the log, which the bar shows already.
                if usage.tiles.len() > 2 {
                    section(ui, "By partition");
                    tiles(ui, usage);
                }
            });
            ui.add_space(4.0);
            ui.spacing_mut().item_spacing.x = 32.0;
            ui.columns_const(|[left, right]| {
                growth(left, "Size by version", session, |bar| Some(bar.size?.bytes), words::bytes);
                growth(right, "Files by version", session, |bar| Some(bar.size?.files), words::number);
            });
            ui.add_space(16.0);
        });
    });
}

fn offer_listing(ui: &mut Ui, session: &Session, scene: &mut Scene) {
    let files = session.cursor.table.known_files();
    let advice = format!(
        "The log names {}, so listing them takes some {}. Until then, vacuumed versions are not marked.",
        count(files, "file"),
        count(files.div_ceil(1000), "request")
    );
    empty(ui, "This table is large, and has not been listed.", &advice);
    ui.add_space(8.0);
    if ui.vertical_centered(|ui| ui.button("List the files")).inner.clicked() {
        scene.run(Command::ListFiles);
    }
}

fn time_travel(ui: &mut Ui, session: &Session, usage: &Usage, scene: &mut Scene) {
    let cursor = &session.cursor;
    let id = ui.make_persistent_id("reach");
    // Finding the oldest readable version walks the history, so it is cached for as long as these figures last.
    let key = (std::ptr::from_ref(usage).addr(), std::sync::Arc::as_ptr(&cursor.availability).addr());
    let known =
        ui.data(|data| data.get_temp::<((usize, usize), Option<CommitIndex>)>(id)).filter(|(known, _)| *known == key);
    let oldest = known.map_or_else(|| cursor.oldest_readable(), |(_, oldest)| oldest);
    ui.data_mut(|data| data.insert_temp(id, (key, oldest)));
    let Some(commit_index) = oldest else {
        dim(ui, "The latest version cannot be read. Problems says why.");
        return;
    };
    ui.horizontal_wrapped(|ui| {
        let at = cursor.table.commit(commit_index).time;
        ui.spacing_mut().item_spacing.x = 4.0;
        dim(ui, &format!("Time travel reaches back {}, to", words::span(time::now().saturating_sub(at))));
        version_link(ui, &cursor.table, commit_index, "", scene);
        dim(ui, &format!("of {}.", scene.clock.full(at)));
    });
}

fn legend(ui: &mut Ui, usage: &Usage, scene: &mut Scene) {
    let palette = colors(ui);
    ui.horizontal_wrapped(|ui| {
        ui.spacing_mut().item_spacing.x = 18.0;
        for (class, Amount { files, bytes }) in usage.shares.present() {
            ink("■ ", Face::Small, class_color(class, palette))
                .and(&words::capitalized(class.name()), Face::Small, palette.text)
                .and(&format!(" {}, {}", words::bytes(bytes), count(files, "file")), Face::Small, palette.dim)
                .word(ui);
        }
        let spare = [Class::Expired, Class::NeverCommitted, Class::TimeTravel];
        let has_spare_files = spare.into_iter().any(|class| usage.shares.of(class).files > 0);
        if has_spare_files && link(ui, "Plan a vacuum…").clicked() {
            scene.run(Command::Maintain(Operation::Vacuum));
        }
    });
}

fn tiles(ui: &mut Ui, usage: &Usage) {
    let (_, rect) = ui.allocate_space(vec2(ui.available_width(), 150.0));
    let totals: Vec<u64> = usage.tiles.iter().map(|tile| tile.shares.bytes()).collect();
    for (at, (FolderUsage { label, shares }, place)) in usage.tiles.iter().zip(treemap(rect, &totals)).enumerate() {
        shares_tile(&ui.new_child(egui::UiBuilder::new().id_salt(at)), place, label, shares);
    }
}

/// Draws a figure by version, and samples one version per few pixels.
fn growth(ui: &mut Ui, title: &str, session: &Session, value: fn(&Bar) -> Option<u64>, format: fn(u64) -> String) {
    section(ui, title);
    let (_, rect) = ui.allocate_space(vec2(ui.available_width(), 84.0));
    let palette = colors(ui);
    let bars = &session.overview.bars;
    let samples = bars.len().min(rect.width() as usize / 3 + 2);
    let last = bars.len().saturating_sub(1);
    let positions = (0..samples).map(|sample| sample * last / (samples - 1).max(1));
    let values: Vec<(usize, u64)> = positions.filter_map(|at| Some((at, value(&bars[at])?))).collect();
    let most = values.iter().map(|(_, value)| *value).max().unwrap_or(0).max(1);
    let point = |at: usize, value: u64| {
        pos2(
            rect.left() + rect.width() * at as f32 / last.max(1) as f32,
            rect.bottom() - (rect.height() - 22.0) * (value as f32 / most as f32).min(1.0),
        )
    };
    ui.painter().hline(rect.x_range(), rect.bottom(), Stroke::new(1.0, palette.line));
    ui.painter().line(values.iter().map(|&(at, value)| point(at, value)).collect(), Stroke::new(1.5, palette.added));
    if let Some(now) = bars.get(session.cursor.commit_index.position()).and_then(value) {
        ui.painter().circle_filled(point(session.cursor.commit_index.position(), now), 3.5, palette.link);
        ink(&format!("v{}: {}", session.cursor.version(), format(now)), Face::Small, palette.link)
            .and(&format!("   peak {}", format(most.max(now))), Face::Small, palette.dim)
            .paint(ui.painter(), rect.with_max_y(rect.top() + 14.0), Align::Min);
    }
}
