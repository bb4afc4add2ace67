//! The status line, and the notice that floats above it.

use std::time::Duration;

use deltaglass_core::Progress;
use deltaglass_core::words::{self, count};
use deltaglass_table::bucket::Bucket;
use deltaglass_table::table::availability::VersionState;
use egui::{Align2, Area, Color32, Context, Frame, Id, Order, Panel, Rect, Stroke, StrokeKind, Ui, vec2};

use super::Scene;
use super::side_panels::{Side, within};
use crate::app::{App, Command};
use crate::dialogs::Dialog;
use crate::lake::Lake;
use crate::session::Session;
use crate::widgets::{Face, colors, filled_button, hotspot, ink, on_the_left, on_the_right, remedy_button};

const NOTICE_DURATION: Duration = Duration::from_secs(4);

/// The line is drawn last, so that it can tell who has the keyboard, and so that Tab comes to it last.
pub fn reserve(ui: &mut Ui) -> Rect {
    let panel = Panel::bottom("status").exact_size(26.0).frame(Frame::new().fill(colors(ui).panel));
    panel.show(ui, |ui| ui.take_available_space()).response.rect.shrink2(vec2(12.0, 0.0))
}

pub fn show(ui: &mut Ui, place: Rect, app: &App, scene: &mut Scene) {
    let palette = colors(ui);
    let session = app.session.as_ref().filter(|session| !session.is_preview());
    within(ui, "status line", place, |ui| {
        on_the_right(ui, |ui| {
            if session.is_some() {
                fold_button(ui, Side::Right, app.settings.inspector_folded, scene);
            }
            let zone =
                ink(&format!("Times in {}", scene.clock.name().replace("Local", "local")), Face::Small, palette.dim);
            let zone = egui::Button::new(egui::WidgetText::from(zone)).frame(false).small();
            if ui.add(zone).on_hover_text("Switch commit times between UTC and local time").clicked() {
                scene.run(Command::ToggleLocalTime);
            }
            if let Some(bucket) = app.bucket() {
                traffic(ui, &bucket, app.is_in_catalog(), scene);
            }
            let key = ui.ctx().format_modifiers(egui::Modifiers::COMMAND);
            let key_hints = match session {
                None => "",
                Some(_) if scene.grid_has_keys => "Arrows move in the grid · Escape leaves it · ",
                Some(_) => "← → step · Shift-click to compare · ",
            };
            ink(&format!("{key_hints}{key}+K commands  ·"), Face::Small, palette.dim).word(ui);
            if let Some(session) = session {
                on_the_left(ui, |ui| {
                    fold_button(ui, Side::Left, app.settings.history_folded, scene);
                    ink(&position(session), Face::Small, palette.dim).line(ui);
                });
            } else if let (Some(Lake::Folder(tree)), None) = (&app.lake, &app.current) {
                let watching = tree.watch.status(scene.clock);
                on_the_left(ui, |ui| {
                    ink("● ", Face::Tiny, palette.added).and(&watching, Face::Small, palette.dim).line(ui)
                });
            }
        });
    });
}

/// Draws an icon of a window, with one side filled in while that panel shows.
fn fold_button(ui: &mut Ui, side: Side, is_folded: bool, scene: &mut Scene) {
    let (_, rect) = ui.allocate_space(vec2(24.0, 22.0));
    let (name, key, command) = match side {
        Side::Left => ("history", "B", Command::ToggleHistory),
        Side::Right => ("inspector", "I", Command::ToggleInspector),
    };
    let label = format!("{} the {name}", if is_folded { "Unfold" } else { "Fold away" });
    let response = hotspot(ui, name, rect, &label, false);
    let color = if response.hovered() || is_folded { colors(ui).link } else { colors(ui).dim };
    let window = Rect::from_center_size(rect.center(), vec2(16.0, 12.0));
    let (left, right) = window.split_left_right_at_fraction(if side == Side::Left { 0.38 } else { 0.62 });
    let fill = if is_folded { Color32::TRANSPARENT } else { color };
    let panel = if side == Side::Left { left } else { right };
    ui.painter().rect(panel, 2, fill, Stroke::new(1.0, color), StrokeKind::Inside);
    ui.painter().rect_stroke(window, 2, Stroke::new(1.0, color), StrokeKind::Inside);
    let control = ui.ctx().format_modifiers(egui::Modifiers::COMMAND);
    if response.on_hover_text(format!("{label} ({control}+{key})")).clicked() {
        scene.run(command);
    }
}

fn traffic(ui: &mut Ui, bucket: &Bucket, is_of_catalog: bool, scene: &mut Scene) {
    // Requests go on while nothing else changes.
    ui.ctx().request_repaint_after(Duration::from_secs(1));
    let traffic = &bucket.traffic;
    let text = format!("{} · {}  ·", count(traffic.requests(), "request"), words::bytes(traffic.bytes()));
    let button = egui::Button::new(egui::WidgetText::from(ink(&text, Face::Small, colors(ui).text)));
    let since = if is_of_catalog { "the table was opened" } else { "deltaglass started" };
    let hint = format!("To and from {} since {since}. Click to see the connection.", bucket.url);
    if ui.add(button.frame(false).small()).on_hover_text(hint).clicked() {
        scene.run(if is_of_catalog { Command::AskForCatalog } else { Command::Connect(Some(bucket.url.to_string())) });
    }
}

fn position(session: &Session) -> String {
    let cursor = &session.cursor;
    let commit = cursor.table.commit(cursor.commit_index);
    let rows = commit.totals.rows().map_or("rows not counted in the log".into(), |rows| count(rows, "row"));
    let content = match cursor.state(cursor.commit_index) {
        VersionState::LogOnly => "cannot be rebuilt".into(),
        VersionState::DataMissing => format!("{rows} · {}, some missing", count(commit.totals.files, "file")),
        VersionState::Readable => format!("{rows} · {}", count(commit.totals.files, "file")),
    };
    let place = match cursor.table.latest_version() - commit.version {
        0 => "the latest".into(),
        behind => format!("{} behind the latest", count(behind, "version")),
    };
    format!("v{} · {content} · {place}", commit.version)
}

/// Draws a box over the bottom of the window, and over any dialog.
fn floating<R>(context: &Context, name: &str, is_warning: bool, add: impl FnOnce(&mut Ui) -> R) -> R {
    let area = Area::new(Id::unique(name)).anchor(Align2::CENTER_BOTTOM, vec2(0.0, -42.0)).order(Order::Tooltip);
    let shown = area.default_width(560.0).show(context, |ui| {
        let edge = Stroke::new(1.0, if is_warning { colors(ui).warning } else { colors(ui).added });
        let content = |ui: &mut Ui| {
            ui.set_max_width(560.0);
            add(ui)
        };
        Frame::popup(ui.style()).stroke(edge).inner_margin(12).show(ui, content).inner
    });
    shown.inner
}

/// Asks whether a job may go on downloading.
fn download_prompt(ui: &mut Ui, job: &Progress, bytes: u64) {
    let text = format!(
        "This view has downloaded {}, and needs more. Your cloud may charge for it. A filter or fewer columns \
         would read less.",
        words::bytes(bytes)
    );
    ink(&text, Face::Body, colors(ui).text).wrap(ui);
    ui.horizontal(|ui| {
        if ui.add(filled_button(ui, "Read on", colors(ui).link)).clicked() {
            job.download_budget().set_limit(None);
        }
        if ui.button("Stop").clicked() {
            job.cancel();
        }
    });
}

pub fn notice(context: &Context, app: &mut App, scene: &mut Scene) {
    if let Some((job, bytes)) = app.jobs.download_prompt() {
        return floating(context, "question", true, |ui| download_prompt(ui, &job, bytes));
    }
    app.notice.take_if(|notice| !notice.is_warning && notice.since.elapsed() >= NOTICE_DURATION);
    // These dialogs show the notice themselves.
    if matches!(app.dialog, Some(Dialog::Open | Dialog::GoTo(_))) {
        return;
    }
    let Some(notice) = &app.notice else { return };
    if !notice.is_warning {
        context.request_repaint_after(NOTICE_DURATION.saturating_sub(notice.since.elapsed()));
    }
    let is_dismissed = floating(context, "notice", notice.is_warning, |ui| {
        ink(&notice.text, Face::Body, colors(ui).text).selectable(ui);
        let buttons = |ui: &mut Ui| {
            remedy_button(ui, notice.remedy.as_ref(), scene);
            ui.button("Dismiss").clicked()
        };
        notice.is_warning && ui.horizontal(buttons).inner
    });
    if is_dismissed {
        app.notice = None;
    }
}
