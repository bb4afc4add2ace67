//! Draws the Problems page: the doctor's errors, the anomalies, the doctor's advice, and then the rules.

use deltaglass_anomalies::{Anomaly, Report};
use deltaglass_core::words::count;
use deltaglass_query::analysis::doctor::{Finding, Severity};
use deltaglass_table::Settings;
use egui::{ScrollArea, Ui};

use super::doctor;
use crate::anomalies::card::Card;
use crate::anomalies::search::AnomalySearch;
use crate::anomalies::{looks_wrong, rules};
use crate::app::Command;
use crate::jobs::Load;
use crate::session::Session;
use crate::shell::Scene;
use crate::widgets::{
    Face, colors, dim, error_box, fold, headline, ink, link, loaded_live, on_the_left, padded, progress,
    row_from_right, section,
};

/// The most anomalies that are drawn, of the open ones and of the closed.
const MAX_LISTED: usize = 40;

pub fn show(ui: &mut Ui, session: &mut Session, settings: &Settings, scene: &mut Scene) {
    let findings = (!session.awaits_listing()).then(|| session.views.health.storage.findings(&session.cursor));
    let trusts_statistics = session.cursor.table.store.trusts_statistics();
    let is_error = |finding: &&Finding| finding.severity == Severity::Error;
    ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
        padded(ui, |ui| {
            heading(ui, &session.anomalies, findings.as_ref(), scene);
            let known = findings.iter().filter_map(Load::latest).flat_map(|findings| findings.iter());
            ui.push_id("errors", |ui| doctor::cards(ui, known.filter(is_error), trusts_statistics, scene));
            ui.push_id("anomalies", |ui| anomalies(ui, session, settings, scene));
            section(ui, "The log and the files");
            ui.push_id("doctor", |ui| match findings {
                Some(load) => loaded_live(ui, scene, load, |ui, scene, findings| {
                    if findings.is_empty() {
                        ink("✓ The doctor finds nothing wrong.", Face::Body, colors(ui).added).wrap(ui);
                    }
                    doctor::cards(ui, findings.iter().filter(|finding| !is_error(finding)), trusts_statistics, scene);
                }),
                None => offer_listing(ui, session, scene),
            });
            ui.push_id("every row", |ui| doctor::every_row(ui, session, scene));
            if let Some(report) = &session.anomalies.report {
                ui.push_id("rules", |ui| rules_and_gaps(ui, report, scene));
            }
            ui.add_space(16.0);
        });
    });
}

/// `findings` is `None` while the doctor waits for consent to list a bucket.
fn heading(ui: &mut Ui, search: &AnomalySearch, findings: Option<&Load<Vec<Finding>>>, scene: &mut Scene) {
    let known = findings.and_then(Load::latest).map_or(&[][..], |findings| findings);
    let of = |severity| known.iter().filter(|finding| finding.severity == severity).count();
    let problems = search.open.len() + of(Severity::Error);
    let mut text = match &search.report {
        _ if problems > 0 => format!("{}.", looks_wrong(problems)),
        _ if search.failure.is_some() => "The table could not be judged.".into(),
        _ if findings.is_some_and(|load| load.answer.is_none()) => "Looking for problems…".into(),
        Some(report) if search.busy.is_none() || report.unread.loads == 0 => report.without_anomalies(),
        _ => "Looking for problems…".into(),
    };
    if of(Severity::Warning) > 0 {
        text += &format!(" The doctor has {}.", count(of(Severity::Warning), "warning"));
    }
    headline(ui, &text);
    ui.push_id("search", |ui| {
        if let Some(busy) = search.busy.as_ref().filter(|busy| busy.since.elapsed().as_millis() > 300) {
            progress(ui, busy);
        } else if search.busy.is_some() {
            ui.ctx().request_repaint_after_secs(0.3);
        }
        if let Some(error) = &search.failure {
            error_box(ui, error);
            if ui.button("Try again").clicked() {
                scene.run(Command::Refresh);
            }
        }
    });
}

fn anomalies(ui: &mut Ui, session: &mut Session, settings: &Settings, scene: &mut Scene) {
    let search = &session.anomalies;
    let Some(report) = &search.report else { return };
    let address = session.cursor.table.address();
    for (at, anomaly) in search.open.iter().take(MAX_LISTED).enumerate() {
        ui.push_id(at, |ui| Card::own(&address, report, anomaly).show(ui, false, scene));
    }
    if search.open.len() > MAX_LISTED {
        dim(ui, &format!("`deltaglass anomalies` also lists the {} older ones.", search.open.len() - MAX_LISTED));
    }
    let closed = Vec::from_iter(report.anomalies.iter().filter(|own| !report.is_open(own, &settings.expectations)));
    closed_anomalies(ui, &closed, report, &mut session.views.health.shows_closed, scene);
}

fn offer_listing(ui: &mut Ui, session: &Session, scene: &mut Scene) {
    let requests = count(session.cursor.table.known_files().div_ceil(1000), "request");
    if link(ui, &format!("Check the files, which takes some {requests}")).clicked() {
        scene.run(Command::ListFiles);
    }
}

fn rules_and_gaps(ui: &mut Ui, report: &Report, scene: &mut Scene) {
    section(ui, "Rules");
    rules::list(ui, report, scene);
    if link(ui, "Add a rule or a data contract…").clicked() {
        scene.run(Command::AskForRule(Vec::new()));
    }
    gaps(ui, report, scene);
}

fn closed_anomalies(ui: &mut Ui, closed: &[&Anomaly], report: &Report, is_shown: &mut bool, scene: &mut Scene) {
    if closed.is_empty() || !fold(ui, &format!("{} undone or marked as fine", closed.len()), is_shown) {
        return;
    }
    let palette = colors(ui);
    for (at, anomaly) in closed.iter().take(MAX_LISTED).enumerate() {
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
