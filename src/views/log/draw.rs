//! Draws the Log view: the picture, a file's actions as cards, or the folder as it is on disk.

use std::sync::Arc;

use deltaglass_core::words::{self, count};
use deltaglass_query::analysis::{anatomy, explain};
use deltaglass_table::log::names::{LOG, short_name};
use egui::{Align, Color32, Rect, Stroke, StrokeKind, Ui, vec2};

use super::{ActionLines, Card, LogPage, LogSource, LogView, picture, segment};
use crate::app::{Command, Selection};
use crate::inspector::commit::stream_remark;
use crate::session::{Cursor, Session};
use crate::shell::Scene;
use crate::views::ViewContext;
use crate::widgets::{
    Face, List, Palette, cells, choice, colors, empty, field, hotspot, ink, list_row, loaded, loaded_live, on_the_left,
    on_the_right, padded, row,
};

pub fn kind_color(kind: &str, palette: &Palette) -> Color32 {
    match kind {
        "add" => palette.added,
        "remove" => palette.removed,
        "commitInfo" => palette.link,
        "metaData" | "protocol" | "domainMetadata" => palette.rearranged,
        "txn" | "cdc" => palette.change_data,
        _ => palette.warning,
    }
}

pub fn show(ui: &mut Ui, ViewContext { session, .. }: ViewContext<'_>, scene: &mut Scene) {
    padded(ui, |ui| {
        let cursor = &session.cursor;
        let palette = colors(ui);
        ink(&explain::segment(&cursor.table, cursor.commit_index), Face::Headline, palette.text).line(ui);
        stream_remark(ui, cursor, scene);
        if let Some(overlap) = anatomy::overlap(&cursor.table, cursor.commit_index) {
            ink(&overlap, Face::Body, palette.link).wrap(ui);
        }
        let view = &mut session.views.log;
        let load = (view.page == LogPage::Actions).then(|| view.actions(cursor));
        row(ui, |ui| pages(ui, view, cursor, load.as_ref().and_then(|load| load.latest())));
        match (view.page, load) {
            (LogPage::Picture, _) => picture::show(ui, view, cursor, scene),
            (LogPage::Folder, _) => folder(ui, session, scene),
            (LogPage::Actions, None) => ui.ctx().request_repaint(),
            (LogPage::Actions, Some(load)) => {
                ui.push_id("segment", |ui| segment::show(ui, view, cursor));
                loaded(ui, scene, &load, |ui, scene, actions| cards(ui, session, actions, scene));
            }
        }
    });
}

fn pages(ui: &mut Ui, view: &mut LogView, cursor: &Cursor, actions: Option<&Arc<ActionLines>>) {
    on_the_right(ui, |ui| {
        let width = (ui.available_width() * 0.35).min(220.0);
        if view.page == LogPage::Picture {
            picture::replay_button(ui, view, cursor);
        } else if field(ui, &mut view.search, "Search the actions", "Search the actions", width).changed() {
            view.page = LogPage::Actions;
        }
        on_the_left(ui, |ui| {
            choice(ui, "Picture", &mut view.page, LogPage::Picture);
            choice(ui, "Actions", &mut view.page, LogPage::Actions);
            choice(ui, "_delta_log folder", &mut view.page, LogPage::Folder);
            if let Some(actions) = actions {
                ink(&action_count(actions), Face::Small, colors(ui).dim).line(ui);
            }
        });
    });
}

fn action_count(actions: &ActionLines) -> String {
    let name = short_name(&actions.path);
    match actions.shown() {
        shown if actions.is_cut_short => format!("The first {} in {name}. Search for others.", count(shown, "action")),
        shown if shown < actions.total => {
            format!("{} of {} in {name}", words::number(shown as u64), count(actions.total, "action"))
        }
        shown => format!("{} in {name}", count(shown, "action")),
    }
}

fn cards(ui: &mut Ui, session: &mut Session, actions: &Arc<ActionLines>, scene: &mut Scene) {
    if actions.shown() == 0 {
        return empty(ui, "No action matches.", "Search for a path, a field or a value, or clear the search.");
    }
    let height = ui.available_height() - 4.0;
    let list = List::new(&actions.path, actions.shown(), 68.0).place(ui, height);
    let cards = session.views.log.cards(&session.cursor, actions, list.visible.clone()).latest().cloned();
    let right = if actions.shown() as f32 * 68.0 > height { 14.0 } else { 0.0 };
    list.draw(ui, |ui, at, rect| {
        let Some(found) = cards.as_ref().and_then(|cards| cards.cards.get(at.checked_sub(cards.first)?)) else {
            return;
        };
        let is_chosen = matches!(&session.selection, Selection::Action(line) if *line == found.line);
        if card(ui, at, found, rect.with_max_x(rect.right() - right).with_max_y(rect.bottom() - 7.0), is_chosen) {
            scene.run(Command::Inspect(Selection::Action(found.line.clone())));
        }
    });
}

/// Returns whether the card was clicked.
fn card(ui: &Ui, at: usize, card: &Card, rect: Rect, is_chosen: bool) -> bool {
    let palette = colors(ui);
    let painter = ui.painter();
    let explained = &card.explained;
    let color = kind_color(&explained.kind, palette);
    let fill = painter.add(egui::Shape::Noop);
    let response = hotspot(ui, at, rect, &format!("{}: {}", explained.kind, explained.sentence), is_chosen);
    painter.set(fill, egui::Shape::rect_filled(rect, 8, if is_chosen { palette.selected } else { palette.panel }));
    let edge = Stroke::new(1.0, if response.hovered() { palette.hovered } else { palette.line });
    painter.rect_stroke(rect, 8, edge, StrokeKind::Inside);
    painter.with_clip_rect(rect.with_max_x(rect.left() + 3.5)).rect_filled(rect, 8, color);
    let (upper, lower) = rect.shrink2(vec2(16.0, 8.0)).split_top_bottom_at_fraction(0.5);
    ink(&explained.kind, Face::Mono, color)
        .and("  ", Face::Body, color)
        .and(&explained.sentence, Face::Body, palette.text)
        .paint_whole(ui, upper, Align::Min);
    ink(&card.preview, Face::MonoSmall, palette.dim).paint(painter, lower, Align::Min);
    response.clicked()
}

fn folder(ui: &mut Ui, session: &mut Session, scene: &mut Scene) {
    let cursor = &session.cursor;
    let view = &mut session.views.log;
    let palette = colors(ui);
    loaded_live(ui, scene, view.folder(cursor), |ui, scene, files| {
        let own = deltaglass_table::log::names::commit_path(cursor.version());
        let own = cursor.table.store.staged_path(&own).unwrap_or(own);
        let chosen = files.binary_search_by(|file| file.path.cmp(&own)).ok();
        let list = List { chosen, ..List::new("folder", files.len(), 27.0) };
        list.show(ui, ui.available_height() - 8.0, |ui, at, rect| {
            let file = &files[at];
            let painter = ui.painter();
            let name = file.path.strip_prefix(LOG).unwrap_or(&file.path).trim_start_matches('/');
            if list_row(ui, at, rect, &format!("Log file {name}"), Some(at) == chosen).clicked() {
                let commit_index = file.version.and_then(|version| cursor.table.index.index_of_version(version));
                let commit_index = commit_index.unwrap_or(cursor.commit_index);
                view.file = Some(LogSource { path: file.path.clone(), commit_index });
                view.page = LogPage::Actions;
            }
            let time_width = if rect.width() > 620.0 { 150.0 } else { 0.0 };
            let [path, role, size, time] = cells(rect, [-1.0, 130.0, 70.0, time_width]);
            let color = if file.role == "checkpoint" { palette.warning } else { palette.text };
            ink(name, Face::Mono, color).paint(painter, path, Align::Min);
            ink(file.role, Face::Small, palette.dim).paint(painter, role, Align::Min);
            ink(&words::bytes(file.stat.size), Face::Small, palette.text).paint(painter, size, Align::Max);
            ink(&scene.clock.short(file.stat.modified), Face::Small, palette.dim).paint(painter, time, Align::Center);
        });
    });
}
