//! The timeline has one bar per commit, or per few pixels where commits outnumber pixels.

mod layout;
mod legend;
mod paint;

use deltaglass_core::words;
use deltaglass_query::analysis::commit_summary;
use deltaglass_table::CommitIndex;
use deltaglass_table::table::availability::VersionState;
use egui::{CursorIcon, Rect, Response, Role, Sense, Stroke, StrokeKind, Ui, WidgetInfo, vec2};

use crate::app::{Command, Picture};
use crate::session::Session;
use crate::shell::Scene;
use crate::widgets::{Face, colors, ink};
use layout::{Axis, Buckets};

pub struct TimelineOptions<'a> {
    pub by_time: bool,
    pub marks_breaks: bool,
    /// The commits that the planned vacuum would make unreadable, in ascending order.
    pub lost: &'a [CommitIndex],
}

/// The part of an axis that is on screen.
#[derive(Clone, Copy)]
struct Zoom {
    span: [f64; 2],
    by_time: bool,
}

#[derive(Default)]
pub struct Timeline {
    zoom: Option<Zoom>,
    shown_commit: CommitIndex,
    buckets: Buckets,
}

impl Timeline {
    pub fn show(&mut self, ui: &mut Ui, session: &Session, options: &TimelineOptions<'_>, scene: &mut Scene) {
        let (rect, response) = ui.allocate_exact_size(ui.available_size(), Sense::click_and_drag());
        scene.pictures.insert(Picture::Timeline, rect);
        let cursor = &session.cursor;
        response.widget_info(|| WidgetInfo::slider(true, cursor.version() as f64, "Timeline"));
        let mut axis = Axis::whole(&cursor.table, rect.shrink2(vec2(28.0, 0.0)).x_range(), options.by_time);
        self.follow_wheel(ui, &response, &mut axis, cursor.commit_index);
        self.buckets.update(session, &axis);
        let legend = paint::all(ui, rect, session, &axis, &self.buckets.list, options, scene.clock);
        let place = rect.with_max_y(rect.top() + 19.0);
        let label = ui.interact(place, response.id.with("legend"), Sense::hover());
        label.widget_info(|| WidgetInfo::labeled(Role::Label, true, format!("Legend: {legend}")));
        if let Some(commit_index) = response.interact_pointer_pos().map(|pointer| axis.nearest_commit(pointer.x)) {
            if ui.input(|input| input.modifiers.shift) {
                if cursor.pinned_base != Some(commit_index) {
                    scene.run(Command::CompareWith(Some(commit_index)));
                }
            } else if commit_index != cursor.commit_index {
                let is_press = ui.input(|input| input.pointer.any_pressed());
                scene.run(if is_press { Command::Select(commit_index) } else { Command::Scrub(commit_index) });
            }
        } else if let Some(pointer) = response.hover_pos() {
            let commit_index = axis.nearest_commit(pointer.x);
            let response = response.clone().on_hover_cursor(CursorIcon::PointingHand);
            response.on_hover_ui_at_pointer(|ui| tooltip(ui, session, commit_index, scene));
        }
        if response.double_clicked() {
            self.zoom = None;
        }
        let label = if options.by_time { "by time" } else { "by version" };
        if response.has_focus() && ui.memory(|memory| memory.focused_via().is_some()) {
            ui.painter().rect_stroke(rect, 4, Stroke::new(1.5, colors(ui).link), StrokeKind::Inside);
        }
        let place = Rect::from_min_size(rect.right_top() + vec2(-82.0, 3.0), vec2(72.0, 16.0));
        let switch = ui.interact(place, response.id.with("axis"), Sense::CLICK).on_hover_text("Switch the axis (T)");
        switch.widget_info(|| WidgetInfo::labeled(Role::Button, true, format!("Axis {label}")));
        let color = if switch.hovered() { colors(ui).link } else { colors(ui).dim };
        ink(label, Face::Tiny, color).paint(ui.painter(), place, egui::Align::Max);
        if switch.clicked() {
            scene.run(Command::ToggleTimeAxis);
        }
    }

    /// Zooms and pans, and keeps a cursor that has moved in view.
    fn follow_wheel(&mut self, ui: &Ui, response: &Response, axis: &mut Axis<'_>, commit_index: CommitIndex) {
        let whole = axis.span;
        axis.span = self.zoom.filter(|zoom| zoom.by_time == axis.by_time).map_or(whole, |zoom| zoom.span);
        let [mut start, end] = axis.span;
        let place = axis.place_of(commit_index);
        let mut length = end - start;
        if let Some(pointer) = response.hover_pos() {
            let (wheel, pinch) = ui.input(|input| (input.smooth_scroll_delta, input.zoom_delta()));
            let anchor = axis.place_at(pointer.x);
            let least = if axis.by_time { 50.0 } else { 12.0 };
            let zoomed = (length / f64::from((wheel.y / 200.0).exp() * pinch)).max(f64::min(least, length));
            start = anchor - (anchor - start) * zoomed / length - f64::from(wheel.x / axis.pixels.span()) * zoomed;
            length = zoomed;
        }
        if self.shown_commit != commit_index && !(start..=start + length).contains(&place) {
            start = place - length / 2.0;
        }
        self.shown_commit = commit_index;
        start = start.min(whole[1] - length).max(whole[0]);
        let is_zoomed = length < (whole[1] - whole[0]) * 0.999;
        self.zoom = is_zoomed.then_some(Zoom { span: [start, start + length], by_time: axis.by_time });
        axis.span = self.zoom.map_or(whole, |zoom| zoom.span);
    }
}

fn tooltip(ui: &mut Ui, session: &Session, commit_index: CommitIndex, scene: &Scene) {
    let commit = session.cursor.table.commit(commit_index);
    let palette = colors(ui);
    ink(&format!("v{} ", commit.version), Face::Bold, palette.link)
        .and(&commit_summary::title(commit), Face::Bold, palette.text)
        .word(ui);
    ink(&scene.clock.full(commit.time), Face::Small, palette.dim).word(ui);
    if let Some(effect) = commit.effect.filter(|effect| effect.adds + effect.removes > 0) {
        ink(&format!("+{}  ", words::bytes(effect.added_bytes)), Face::Small, palette.added)
            .and(&format!("−{}  ", words::bytes(effect.removed_bytes)), Face::Small, palette.removed)
            .and(&commit_summary::effect(&session.cursor.table, commit_index), Face::Small, palette.text)
            .word(ui);
    }
    for anomaly in session.anomalies.at(commit.version) {
        ink(&anomaly.headline, Face::Small, palette.removed).wrap(ui);
    }
    let bar = session.overview.bar(commit_index);
    let state = session.cursor.state(commit_index);
    let remarks = [
        (bar.has_checkpoint, "◆ Has a checkpoint"),
        (bar.changes_schema, "■ Changes the schema"),
        (bar.changes_protocol, "● Changes the protocol"),
        (bar.is_empty_load, "○ Loads no rows"),
        (bar.breaks_streams && scene.minds_streams, "▼ Stops a stream"),
        (state == VersionState::DataMissing, "Some of its data files are gone"),
        (state == VersionState::LogOnly && !session.is_preview(), "The log cannot rebuild it"),
    ];
    for (_, remark) in remarks.into_iter().filter(|(applies, _)| *applies) {
        ink(remark, Face::Small, palette.warning).word(ui);
    }
}
