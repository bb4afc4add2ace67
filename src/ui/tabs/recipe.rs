//! The log files that build a version, and a replay of them.

use egui::{Button, Rect, Sense, Stroke, Ui, WidgetText, vec2};

use super::files::change_color;
use crate::app::files::{Change, FileView};
use crate::app::log::LogTab;
use crate::app::session::Cursor;
use crate::delta::inspect;
use crate::delta::log::Step;
use crate::delta::log::names::commit_path;
use crate::delta::store::split;
use crate::ui::Scene;
use crate::ui::theme::{Face, colors};
use crate::ui::widgets::controls::{card, on_the_left, on_the_right, row};
use crate::ui::widgets::ink::ink;
use crate::ui::widgets::waiting::renewed;
use crate::words::{self, count};

const SECONDS_PER_STEP: f64 = 0.9;
const SQUARE: f32 = 16.0;

/// `54.json`
pub fn short_name(path: &str) -> String {
    let name = split(path).1;
    let bare = name.trim_start_matches('0');
    words::clipped(&name[(name.len() - bare.len()).saturating_sub(usize::from(bare.starts_with('.')))..], 24).into()
}

pub fn show(ui: &mut Ui, tab: &mut LogTab, cursor: &Cursor, scene: &mut Scene) {
    let (table, palette) = (&cursor.table, colors(ui));
    if table.commit(cursor.step).definition.is_err() {
        return;
    }
    let recipe = inspect::recipe(table, cursor.step);
    let first = recipe.checkpoint.as_ref().map_or(0, |(step, _)| *step);
    let path = |step: Step| match &recipe.checkpoint {
        Some((at, parts)) if *at == step => parts[0].clone(),
        _ => commit_path(table.version(step)),
    };
    let (clock, now) = (ui.make_persistent_id("replay clock"), ui.input(|input| input.time));
    let go = |tab: &mut LogTab, step: Step, ui: &Ui| {
        (tab.replay, tab.file, tab.shows_folder) = (Some(step), Some((path(step), step)), false);
        ui.data_mut(|data| data.insert_temp(clock, now));
    };
    if let Some(step) = tab.replay.filter(|&step| step < cursor.step) {
        let left = ui.data(|data| data.get_temp(clock)).unwrap_or(0.0) + SECONDS_PER_STEP - now;
        if left <= 0.0 {
            go(tab, step + 1, ui);
        }
        ui.ctx().request_repaint_after_secs(left.max(0.0) as f32);
    }
    let (open, at) = tab.source(cursor);
    row(ui, |ui| {
        on_the_right(ui, |ui| {
            match (ui.button(if tab.replay.is_some() { "Stop" } else { "Replay" }).clicked(), tab.replay) {
                (true, None) => go(tab, first, ui),
                (true, Some(_)) => (tab.replay, tab.file) = (None, None),
                _ => {}
            }
            on_the_left(ui, |ui| {
                ui.spacing_mut().item_spacing.x = 5.0;
                let width = 80.0 + 7.3 * table.version(cursor.step).max(1).ilog10() as f32;
                let room = (((ui.available_width() - 100.0 - if recipe.checkpoint.is_some() { 230.0 } else { 110.0 })
                    / (width + 16.0)) as usize)
                    .max(1);
                let last = if at > first { (at + room / 2).max(first + room).min(cursor.step) } else { cursor.step };
                let start = (last + 1).saturating_sub(room).max(first + 1);
                for step in [first].into_iter().chain(start..=last) {
                    if step > first {
                        ink(if step == start && start > first + 1 { "→ … →" } else { "→" }, Face::Body, palette.dim)
                            .word(ui);
                    }
                    let is_checkpoint = step < recipe.commits.start;
                    let name = format!("{}{}", if is_checkpoint { "◆ " } else { "" }, short_name(&path(step)));
                    let text = WidgetText::from(ink(
                        &name,
                        Face::Mono,
                        if is_checkpoint { palette.warning } else { palette.text },
                    ));
                    let edge = Stroke::new(1.0, if path(step) == open { palette.link } else { palette.hovered });
                    if ui.add(Button::new(text).stroke(edge).truncate()).clicked() {
                        (tab.replay, tab.file, tab.shows_folder) = (None, Some((path(step), step)), false);
                    }
                }
                if ui.available_width() < 50.0 {
                    return;
                }
                let lead = if last < cursor.step { "→ … = " } else { "= " };
                ink(lead, Face::Body, palette.dim)
                    .and(&count(table.commit(cursor.step).totals.files, "file"), Face::Bold, palette.text)
                    .line(ui);
            });
        });
    });
    if let Some(step) = tab.replay {
        card(ui, palette.line, |ui| {
            renewed(ui, scene, tab.replayed(cursor, step), |ui, _, view| live_set(ui, view, &path(view.snapshot.step)))
        });
    }
}

/// A square per file, in the order that they joined.
fn live_set(ui: &mut Ui, view: &FileView, source: &str) {
    let (palette, files) = (colors(ui), |change| view.totals(change).files);
    ink(
        &format!("After {}: {} live. ", short_name(source), count(view.snapshot.totals().files, "file")),
        Face::Body,
        palette.text,
    )
    .and(&format!("+{} joined ", words::number(files(Change::Added))), Face::Body, palette.added)
    .and(&format!("−{} left", words::number(files(Change::Removed))), Face::Body, palette.removed)
    .line(ui);
    let (rect, _) = ui.allocate_exact_size(vec2(ui.available_width(), SQUARE * 3.0), Sense::hover());
    let across = ((rect.width() / SQUARE) as usize).max(1);
    let mut shown: Vec<_> = view.list.iter().take(across * 3).collect();
    shown.sort_by_key(|(_, id)| *id);
    for (at, (change, _)) in shown.into_iter().enumerate() {
        let square = Rect::from_min_size(
            rect.min + vec2((at % across) as f32, (at / across) as f32) * SQUARE,
            vec2(SQUARE - 3.0, SQUARE - 3.0),
        );
        let color = change_color(*change, palette);
        ui.painter().rect_filled(square, 3, color.gamma_multiply(if *change == Change::Kept { 0.45 } else { 1.0 }));
        ink(change.sign(), Face::MonoSmall, palette.background).paint(ui.painter(), square, egui::Align::Center);
    }
}
