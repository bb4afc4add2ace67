//! Draws the Anomalies view.

use deltaglass_anomalies::{Anomaly, Report};
use deltaglass_core::words::count;
use egui::{ScrollArea, Ui};

use super::AnomaliesView;
use crate::anomalies::{card, looks_wrong, rules};
use crate::app::Command;
use crate::shell::Scene;
use crate::views::ViewContext;
use crate::widgets::{
    Face, colors, error_box, headline, ink, link, on_the_left, padded, progress, row_from_right, section,
};

/// The most anomalies that are drawn, of the open ones and of the closed.
const MAX_LISTED: usize = 40;

pub fn show(ui: &mut Ui, ViewContext { session, settings, .. }: ViewContext<'_>, scene: &mut Scene) {
    let address = session.cursor.table.address();
    let view = &mut session.views.anomalies;
    let report = view.report.clone();
    ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
        padded(ui, |ui| {
            heading(ui, view, scene);
            let Some(report) = &report else { return };
            for (at, anomaly) in view.open.iter().take(MAX_LISTED).enumerate() {
                ui.push_id(at, |ui| card::stacked(ui, &address, report, anomaly, scene));
            }
            if view.open.len() > MAX_LISTED {
                let older = view.open.len() - MAX_LISTED;
                ink(&format!("`deltaglass anomalies` also lists the {older} older ones."), Face::Small, colors(ui).dim)
                    .wrap(ui);
            }
            let closed = Vec::from_iter(
                report.anomalies.iter().filter(|anomaly| !report.is_open(anomaly, &settings.expectations)),
            );
            closed_anomalies(ui, &closed, report, &mut view.shows_closed, scene);
            gaps(ui, report, scene);
            section(ui, "Rules");
            rules::list(ui, report, scene);
            if link(ui, "Add a rule or a data contract…").clicked() {
                scene.run(Command::AskForRule(Vec::new()));
            }
            ui.add_space(16.0);
        });
    });
}

fn heading(ui: &mut Ui, view: &AnomaliesView, scene: &mut Scene) {
    let text = match &view.report {
        _ if !view.open.is_empty() => format!("{}.", looks_wrong(view.open.len())),
        _ if view.failure.is_some() => "The table could not be judged.".into(),
        Some(report) if view.busy.is_none() || report.unread.loads == 0 => report.without_anomalies(),
        _ => "Looking for anomalies…".into(),
    };
    headline(ui, &text);
    if let Some(busy) = view.busy.as_ref().filter(|busy| busy.since.elapsed().as_millis() > 300) {
        progress(ui, busy);
    } else if view.busy.is_some() {
        ui.ctx().request_repaint_after_secs(0.3);
    }
    if let Some(error) = &view.failure {
        error_box(ui, error);
        if ui.button("Try again").clicked() {
            scene.run(Command::Refresh);
        }
    }
}

fn closed_anomalies(ui: &mut Ui, closed: &[&Anomaly], report: &Report, is_shown: &mut bool, scene: &mut Scene) {
    if closed.is_empty() {
        return;
    }
    let arrow = if *is_shown { "▾" } else { "▸" };
    if link(ui, &format!("{} undone or marked as fine {arrow}", closed.len())).clicked() {
        *is_shown = !*is_shown;
    }
    let palette = colors(ui);
    for (at, anomaly) in closed.iter().take(if *is_shown { MAX_LISTED } else { 0 }).enumerate() {
        row_from_right(ui, |ui| {
            if anomaly.is_undone {
                ink("Undone", Face::Small, palette.added).word(ui);
            } else if ui.push_id(at, |ui| ui.button("Reopen")).inner.clicked() {
                scene.run(Command::Reopen(report.dismissal(anomaly)));
            }
            let text = ink(&anomaly.span(), Face::Small, palette.text).and(
                &format!("  {}", anomaly.headline),
                Face::Small,
                palette.dim,
            );
            on_the_left(ui, |ui| text.line(ui));
        });
    }
}

fn gaps(ui: &mut Ui, report: &Report, scene: &mut Scene) {
    let unread = report.unread.sentence();
    if report.gaps.is_empty() && unread.is_none() {
        return;
    }
    section(ui, "Not judged");
    for gap in report.gaps.iter().chain(&unread) {
        ink(gap, Face::Small, colors(ui).dim).wrap(ui);
    }
    if unread.is_some() && ui.button(format!("Read the rows of {}", count(report.unread.loads, "load"))).clicked() {
        scene.run(Command::ReadAllRows);
    }
}
