//! The log files that build a version, as a row of buttons that each open one.

use deltaglass_core::words::count;
use deltaglass_table::CommitIndex;
use deltaglass_table::log::names::{commit_path, short_name};
use deltaglass_table::log::segment::LogSegment;
use egui::{Button, Stroke, Ui, WidgetText};

use super::{LogSource, LogView};
use crate::session::Cursor;
use crate::widgets::{Face, colors, ink, row};

pub fn show(ui: &mut Ui, view: &mut LogView, cursor: &Cursor) {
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
    let open = view.source(cursor);
    row(ui, |ui| {
        ui.spacing_mut().item_spacing.x = 5.0;
        let width = 80.0 + 7.3 * table.version(cursor.commit_index).max(1).ilog10() as f32;
        let reserved = 210.0 + if segment.checkpoint.is_some() { 230.0 } else { 110.0 };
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
                view.file = Some(LogSource { path: path(commit_index), commit_index });
            }
        }
        if last < cursor.commit_index {
            ink("→ …", Face::Body, palette.dim).word(ui);
        }
        let files = count(table.commit(cursor.commit_index).totals.files, "data file");
        let total = ink(&format!(" Together they list {files}."), Face::Body, palette.dim);
        if total.clone().width(ui) <= ui.available_width() {
            total.word(ui);
        }
    });
}
