//! The log files that build a version, and a replay of them.

use deltaglass_core::words::{self, count};
use deltaglass_table::CommitIndex;
use deltaglass_table::log::names::commit_path;
use deltaglass_table::log::segment::LogSegment;
use deltaglass_table::store::file_name;
use egui::{Button, Rect, Sense, Stroke, Ui, WidgetText, vec2};

use super::{LogSource, LogView};
use crate::session::Cursor;
use crate::shell::Scene;
use crate::views::files::draw::change_color;
use crate::views::files::{FileChange, FileList};
use crate::widgets::{Face, card, colors, ink, loaded_live, on_the_left, on_the_right, row};

const SECONDS_PER_COMMIT: f64 = 0.9;
const SQUARE: f32 = 16.0;

/// Returns a log file's name without its leading zeros, such as `54.json`.
pub fn short_name(path: &str) -> String {
    let name = file_name(path);
    let bare = name.trim_start_matches('0');
    words::clipped(&name[(name.len() - bare.len()).saturating_sub(usize::from(bare.starts_with('.')))..], 24).into()
}

pub fn show(ui: &mut Ui, view: &mut LogView, cursor: &Cursor, scene: &mut Scene) {
    let table = &cursor.table;
    let palette = colors(ui);
    if table.commit(cursor.commit_index).definition.is_err() {
        return;
    }
    let segment = LogSegment::of(&table.index, cursor.commit_index);
    let first = segment.checkpoint.as_ref().map_or(CommitIndex::FIRST, |checkpoint| checkpoint.commit_index);
    let path = |commit_index: CommitIndex| match &segment.checkpoint {
        Some(checkpoint) if checkpoint.commit_index == commit_index => checkpoint.parts[0].clone(),
        _ => commit_path(table.version(commit_index)),
    };
    let clock = ui.make_persistent_id("replay clock");
    let now = ui.input(|input| input.time);
    let replay_at = |view: &mut LogView, commit_index: CommitIndex, ui: &Ui| {
        view.replay = Some(commit_index);
        view.file = Some(LogSource { path: path(commit_index), commit_index });
        view.shows_folder = false;
        ui.data_mut(|data| data.insert_temp(clock, now));
    };
    if let Some(commit_index) = view.replay.filter(|&commit_index| commit_index < cursor.commit_index) {
        let left = ui.data(|data| data.get_temp(clock)).unwrap_or(0.0) + SECONDS_PER_COMMIT - now;
        if left <= 0.0 {
            replay_at(view, commit_index.next(), ui);
        }
        ui.ctx().request_repaint_after_secs(left.max(0.0) as f32);
    }
    let open = view.source(cursor);
    row(ui, |ui| {
        on_the_right(ui, |ui| {
            if ui.button(if view.replay.is_some() { "Stop" } else { "Replay" }).clicked() {
                if view.replay.is_some() {
                    view.replay = None;
                    view.file = None;
                } else {
                    replay_at(view, first, ui);
                }
            }
            on_the_left(ui, |ui| {
                ui.spacing_mut().item_spacing.x = 5.0;
                let width = 80.0 + 7.3 * table.version(cursor.commit_index).max(1).ilog10() as f32;
                let reserved = 100.0 + if segment.checkpoint.is_some() { 230.0 } else { 110.0 };
                let room = (((ui.available_width() - reserved) / (width + 16.0)) as usize).max(1);
                let mut last = cursor.commit_index;
                if open.commit_index > first {
                    let window_end = (open.commit_index.position() + room / 2).max(first.position() + room);
                    last = last.min(CommitIndex::at(window_end));
                }
                let start = CommitIndex::at(last.next().position().saturating_sub(room)).max(first.next());
                for commit_index in [first].into_iter().chain(start.through(last)) {
                    if commit_index > first {
                        let arrow = if commit_index == start && start > first.next() { "→ … →" } else { "→" };
                        ink(arrow, Face::Body, palette.dim).word(ui);
                    }
                    let is_checkpoint = commit_index < segment.commits.start;
                    let name = format!("{}{}", if is_checkpoint { "◆ " } else { "" }, short_name(&path(commit_index)));
                    let color = if is_checkpoint { palette.warning } else { palette.text };
                    let text = WidgetText::from(ink(&name, Face::Mono, color));
                    let is_open = path(commit_index) == open.path;
                    let edge = Stroke::new(1.0, if is_open { palette.link } else { palette.hovered });
                    if ui.add(Button::new(text).stroke(edge).truncate()).clicked() {
                        view.replay = None;
                        view.file = Some(LogSource { path: path(commit_index), commit_index });
                        view.shows_folder = false;
                    }
                }
                if ui.available_width() < 50.0 {
                    return;
                }
                let lead = if last < cursor.commit_index { "→ … = " } else { "= " };
                ink(lead, Face::Body, palette.dim)
                    .and(&count(table.commit(cursor.commit_index).totals.files, "file"), Face::Bold, palette.text)
                    .line(ui);
            });
        });
    });
    if let Some(commit_index) = view.replay {
        card(ui, palette.line, |ui| {
            loaded_live(ui, scene, view.replayed(cursor, commit_index), |ui, _, shown| {
                file_squares(ui, shown, &path(shown.snapshot.commit_index))
            })
        });
    }
}

/// Draws a square for each file, in the order in which the files were added.
fn file_squares(ui: &mut Ui, shown: &FileList, source: &str) {
    let palette = colors(ui);
    let files = |change| shown.totals(change).files;
    let live = count(shown.snapshot.totals().files, "file");
    ink(&format!("After {}: {live} live. ", short_name(source)), Face::Body, palette.text)
        .and(&format!("+{} joined ", words::number(files(FileChange::Added))), Face::Body, palette.added)
        .and(&format!("−{} left", words::number(files(FileChange::Removed))), Face::Body, palette.removed)
        .line(ui);
    let (rect, _) = ui.allocate_exact_size(vec2(ui.available_width(), SQUARE * 3.0), Sense::hover());
    let across = ((rect.width() / SQUARE) as usize).max(1);
    let mut shown: Vec<_> = shown.list.iter().take(across * 3).collect();
    shown.sort_by_key(|(_, id)| *id);
    for (at, (change, _)) in shown.into_iter().enumerate() {
        let corner = rect.min + vec2((at % across) as f32, (at / across) as f32) * SQUARE;
        let square = Rect::from_min_size(corner, vec2(SQUARE - 3.0, SQUARE - 3.0));
        let color = change_color(*change, palette);
        ui.painter().rect_filled(square, 3, color.gamma_multiply(if *change == FileChange::Kept { 0.45 } else { 1.0 }));
        ink(change.sign(), Face::MonoSmall, palette.background).paint(ui.painter(), square, egui::Align::Center);
    }
}
