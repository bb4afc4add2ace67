//! The notice that floats above the status line.

use std::time::Duration;

use deltaglass_core::{Progress, words};
use egui::{Align2, Area, Context, Frame, Id, Order, Stroke, Ui, vec2};

use super::Scene;
use crate::app::{App, Tone};
use crate::dialogs::Dialog;
use crate::widgets::{Face, colors, filled_button, ink, remedy_button};

const NOTICE_DURATION: Duration = Duration::from_secs(4);

/// Draws a box over the bottom of the window, and over any dialog.
fn floating<R>(context: &Context, name: &str, tone: Tone, add: impl FnOnce(&mut Ui) -> R) -> R {
    let area = Area::new(Id::unique(name)).anchor(Align2::CENTER_BOTTOM, vec2(0.0, -42.0)).order(Order::Tooltip);
    let shown = area.default_width(560.0).show(context, |ui| {
        let edge = Stroke::new(1.0, if tone == Tone::Done { colors(ui).added } else { colors(ui).warning });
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

pub fn show(context: &Context, app: &mut App, scene: &mut Scene) {
    if let Some((job, bytes)) = app.jobs.download_prompt() {
        return floating(context, "question", Tone::Warning, |ui| download_prompt(ui, &job, bytes));
    }
    app.notice.take_if(|notice| notice.tone != Tone::Warning && notice.since.elapsed() >= NOTICE_DURATION);
    // This dialog shows the notice itself.
    if matches!(app.dialog, Some(Dialog::GoTo(_))) {
        return;
    }
    let Some(notice) = &app.notice else { return };
    if notice.tone != Tone::Warning {
        context.request_repaint_after(NOTICE_DURATION.saturating_sub(notice.since.elapsed()));
    }
    let is_dismissed = floating(context, "notice", notice.tone, |ui| {
        ink(&notice.text, Face::Body, colors(ui).text).selectable(ui);
        let buttons = |ui: &mut Ui| {
            remedy_button(ui, notice.remedy.as_ref(), scene);
            ui.button("Dismiss").clicked()
        };
        notice.tone == Tone::Warning && ui.horizontal(buttons).inner
    });
    if is_dismissed {
        app.notice = None;
    }
}
