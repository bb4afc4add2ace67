//! One bar per commit, or per few pixels where commits outnumber them.

mod layout;
mod paint;

use egui::{CursorIcon, Rect, Response, Role, Sense, Ui, WidgetInfo, vec2};

use super::Scene;
use super::theme::{Face, colors};
use super::widgets::ink::ink;
use crate::app::session::Session;
use crate::app::{Command, Picture};
use crate::delta::availability::State;
use crate::delta::log::Step;
use crate::learn::story;
use crate::words;
use layout::{Axis, Buckets};

pub struct Options<'a> {
    pub by_time: bool,
    pub marks_breaks: bool,
    /// The steps that the vacuum being planned would make unreadable, ascending.
    pub lost: &'a [Step],
}

#[derive(Default)]
pub struct Timeline {
    /// The part of the axis on screen, and whether that axis is time.
    zoom: Option<([f64; 2], bool)>,
    shown_step: Step,
    buckets: Buckets,
}

impl Timeline {
    pub fn show(&mut self, ui: &mut Ui, session: &Session, options: &Options<'_>, scene: &mut Scene) {
        let (rect, response) = ui.allocate_exact_size(ui.available_size(), Sense::click_and_drag());
        scene.pictures[Picture::Timeline as usize] = Some(rect);
        let cursor = &session.cursor;
        response.widget_info(|| WidgetInfo::slider(true, cursor.version() as f64, "Timeline"));
        let mut axis = Axis::whole(&cursor.table, rect.shrink2(vec2(28.0, 0.0)).x_range(), options.by_time);
        self.follow_wheel(ui, &response, &mut axis, cursor.step);
        self.buckets.update(session, &axis);
        paint::all(ui, rect, session, &axis, &self.buckets, options, scene.clock);
        if let Some(step) = response.interact_pointer_pos().map(|pointer| axis.step_at(pointer.x)) {
            if ui.input(|input| input.modifiers.shift) {
                scene.commands.extend((cursor.pinned_base != Some(step)).then_some(Command::CompareWith(Some(step))));
            } else if step != cursor.step {
                scene.run(if ui.input(|input| input.pointer.any_pressed()) {
                    Command::Select(step)
                } else {
                    Command::Scrub(step)
                });
            }
        } else if let Some(pointer) = response.hover_pos() {
            let step = axis.step_at(pointer.x);
            response
                .clone()
                .on_hover_cursor(CursorIcon::PointingHand)
                .on_hover_ui_at_pointer(|ui| tooltip(ui, session, step, scene));
        }
        if response.double_clicked() {
            self.zoom = None;
        }
        let label = if options.by_time { "by time" } else { "by version" };
        let place = Rect::from_min_size(rect.right_top() + vec2(-82.0, 3.0), vec2(72.0, 16.0));
        let switch = ui.interact(place, response.id.with("axis"), Sense::click()).on_hover_text("Switch the axis (T)");
        switch.widget_info(|| WidgetInfo::labeled(Role::Button, true, format!("Axis {label}")));
        let color = if switch.hovered() || switch.has_focus() { colors(ui).link } else { colors(ui).dim };
        ink(label, Face::Tiny, color).paint(ui.painter(), place, egui::Align::Max);
        if switch.clicked() {
            scene.run(Command::ToggleTimeAxis);
        }
    }

    /// Zooms and pans, and keeps a cursor that has moved in view.
    fn follow_wheel(&mut self, ui: &Ui, response: &Response, axis: &mut Axis<'_>, step: Step) {
        let whole = axis.span;
        axis.span = self.zoom.filter(|(_, by_time)| *by_time == axis.by_time).map_or(whole, |(span, _)| span);
        let ([mut start, end], place) = (axis.span, axis.place_of(step));
        let mut length = end - start;
        if let Some(pointer) = response.hover_pos() {
            let (wheel, pinch) = ui.input(|input| (input.smooth_scroll_delta, input.zoom_delta()));
            let (anchor, least) = (axis.place_at(pointer.x), if axis.by_time { 50.0 } else { 12.0 });
            let zoomed = (length / f64::from((wheel.y / 200.0).exp() * pinch)).max(f64::min(least, length));
            start = anchor - (anchor - start) * zoomed / length - f64::from(wheel.x / axis.pixels.span()) * zoomed;
            length = zoomed;
        }
        if std::mem::replace(&mut self.shown_step, step) != step && !(start..=start + length).contains(&place) {
            start = place - length / 2.0;
        }
        start = start.min(whole[1] - length).max(whole[0]);
        self.zoom = (length < (whole[1] - whole[0]) * 0.999).then_some(([start, start + length], axis.by_time));
        axis.span = self.zoom.map_or(whole, |(span, _)| span);
    }
}

fn tooltip(ui: &mut Ui, session: &Session, step: Step, scene: &Scene) {
    let (commit, palette) = (session.cursor.table.commit(step), colors(ui));
    ink(&format!("v{} ", commit.version), Face::Bold, palette.link)
        .and(&story::title(commit), Face::Bold, palette.text)
        .word(ui);
    ink(&scene.clock.full(commit.time), Face::Small, palette.dim).word(ui);
    if let Some(effect) = commit.effect.filter(|effect| effect.adds + effect.removes > 0) {
        ink(&format!("+{}  ", words::bytes(effect.added_bytes)), Face::Small, palette.added)
            .and(&format!("−{}  ", words::bytes(effect.removed_bytes)), Face::Small, palette.removed)
            .and(&story::effect(&session.cursor.table, step), Face::Small, palette.text)
            .word(ui);
    }
    let (bar, state) = (session.overview.bars.get(step).copied().unwrap_or_default(), session.cursor.state(step));
    let remarks = [
        (bar.has_checkpoint, "◆ Has a checkpoint"),
        (bar.changes_schema, "■ Changes the schema"),
        (bar.changes_protocol, "● Changes the protocol"),
        (bar.breaks_streams, "▼ Stops a stream"),
        (state == State::DataMissing, "Some of its data files are gone"),
        (state == State::LogOnly && !session.is_preview(), "The log cannot rebuild it"),
    ];
    for (_, remark) in remarks.into_iter().filter(|(applies, _)| *applies) {
        ink(remark, Face::Small, palette.warning).word(ui);
    }
}
