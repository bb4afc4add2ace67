//! The status line, and the notice that floats above it.

use std::time::Duration;

use egui::{Align2, Area, Context, Frame, Id, Margin, Order, Panel, Stroke, Ui, vec2};

use super::Scene;
use super::theme::{Face, colors};
use super::widgets::controls::{on_the_left, on_the_right};
use super::widgets::ink::ink;
use crate::app::dialog::Dialog;
use crate::app::session::Session;
use crate::app::{App, Command};
use crate::delta::table::availability::State;
use crate::words::count;

const NOTICE_LIFE: Duration = Duration::from_secs(4);

pub fn show(ui: &mut Ui, app: &App, scene: &mut Scene) {
    let palette = colors(ui);
    let frame = Frame::new().fill(palette.panel).inner_margin(Margin::symmetric(16, 0));
    Panel::bottom("status").exact_size(26.0).frame(frame).show(ui, |ui| {
        on_the_right(ui, |ui| {
            let zone =
                ink(&format!("Times in {}", scene.clock.name().replace("Local", "local")), Face::Small, palette.dim);
            let zone = egui::Button::new(egui::WidgetText::from(zone)).frame(false).small();
            if ui.add(zone).on_hover_text("Switch commit times between UTC and local time").clicked() {
                scene.run(Command::ToggleLocalTime);
            }
            let key = ui.ctx().format_modifiers(egui::Modifiers::COMMAND);
            let steps = if app.session.is_some() { "← → step · Shift-click to compare · " } else { "" };
            ink(&format!("{steps}{key}+K commands  ·"), Face::Small, palette.dim).word(ui);
            if let Some(session) = app.session.as_ref().filter(|session| !session.is_preview()) {
                on_the_left(ui, |ui| ink(&position(session), Face::Small, palette.dim).line(ui));
            }
        });
    });
}

fn position(session: &Session) -> String {
    let cursor = &session.cursor;
    let commit = session.cursor.table.commit(session.cursor.step);
    let rows = commit.totals.rows().map_or("rows not counted in the log".into(), |rows| count(rows, "row"));
    let content = match cursor.state(cursor.step) {
        State::LogOnly => "cannot be rebuilt".into(),
        State::DataMissing => format!("{rows} · {}, some missing", count(commit.totals.files, "file")),
        State::Readable => format!("{rows} · {}", count(commit.totals.files, "file")),
    };
    let place = match cursor.table.latest_version() - commit.version {
        0 => "the latest".into(),
        behind => format!("{} behind the latest", count(behind, "version")),
    };
    format!("v{} · {content} · {place}", commit.version)
}

pub fn notice(context: &Context, app: &mut App) {
    app.notice.take_if(|notice| !notice.is_trouble && notice.since.elapsed() >= NOTICE_LIFE);
    // These dialogs show it themselves.
    if matches!(app.dialog, Some(Dialog::Open | Dialog::GoTo(_))) {
        return;
    }
    let Some(notice) = &app.notice else { return };
    if !notice.is_trouble {
        context.request_repaint_after(NOTICE_LIFE.saturating_sub(notice.since.elapsed()));
    }
    let area = Area::new(Id::unique("notice"))
        .anchor(Align2::CENTER_BOTTOM, vec2(0.0, -42.0))
        .order(Order::Tooltip)
        .default_width(560.0);
    let is_dismissed = area.show(context, |ui| {
        let palette = colors(ui);
        let edge = Stroke::new(1.0, if notice.is_trouble { palette.warning } else { palette.added });
        let content = |ui: &mut Ui| {
            ui.set_max_width(560.0);
            ink(&notice.text, Face::Body, palette.text).selectable(ui);
            notice.is_trouble && ui.button("Dismiss").clicked()
        };
        Frame::popup(ui.style()).stroke(edge).inner_margin(12).show(ui, content).inner
    });
    if is_dismissed.inner {
        app.notice = None;
    }
}
