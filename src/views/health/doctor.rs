//! Draws the doctor's findings, each with its remedy, and the check of every row.

use deltaglass_core::words;
use deltaglass_query::analysis::doctor::{Finding, Fix, Severity};
use egui::{Color32, Ui};

use crate::app::Command;
use crate::jobs::Same;
use crate::operations::Operation;
use crate::session::Session;
use crate::shell::Scene;
use crate::widgets::{Face, Palette, card, colors, ink, link, loaded, section};

const MAX_LISTED: usize = 50;

pub fn severity_color(severity: Severity, palette: &Palette) -> Color32 {
    match severity {
        Severity::Error => palette.removed,
        Severity::Warning => palette.warning,
        Severity::Info => palette.link,
    }
}

pub fn every_row(ui: &mut Ui, session: &mut Session, scene: &mut Scene) {
    let table = session.cursor.table.clone();
    let storage = &mut session.views.health.storage;
    if let Some(load) = storage.deep_findings(&session.cursor) {
        let version = storage.deep.as_ref().map_or(0, |Same(read)| read.latest_version());
        section(ui, &format!("In the rows of version {version}"));
        loaded(ui, scene, &load, |ui, scene, findings| {
            if findings.is_empty() {
                let text = "✓ Every file can be read, and its rows keep to its statistics and the table's constraints.";
                ink(text, Face::Body, colors(ui).added).wrap(ui);
            }
            cards(ui, findings.iter(), table.store.trusts_statistics(), scene);
        });
    }
    if storage.deep.as_ref().is_none_or(|Same(read)| read.latest_version() != table.latest_version()) {
        let bytes = words::bytes(table.commit(table.last_index()).totals.bytes());
        let purpose = "Looks for damaged files, wrong statistics and broken constraints.";
        if link(ui, &format!("Check every row, which reads {bytes}")).on_hover_text(purpose).clicked() {
            storage.deep = Some(Same(table));
        }
    }
}

pub fn cards<'a>(ui: &mut Ui, findings: impl Iterator<Item = &'a Finding>, trusts_statistics: bool, scene: &mut Scene) {
    let palette = colors(ui);
    for finding in findings.take(MAX_LISTED) {
        let color = severity_color(finding.severity, palette);
        card(ui, color.gamma_multiply(0.5), |ui| {
            ink(&words::capitalized(finding.severity.name()), Face::Bold, color)
                .and("  ", Face::Body, color)
                .and(&finding.message, Face::Body, palette.text)
                .selectable(ui);
            if finding.fix == Some(Fix::IgnoreStatistics) && ui.button("Plan a repair…").clicked() {
                scene.run(Command::Maintain(Operation::Repair));
            }
            let (label, command) = match finding.fix {
                None => return,
                Some(Fix::Optimize) => ("Plan an optimize…", Command::Maintain(Operation::Optimize)),
                Some(Fix::Retention) => ("Set the retention…", Command::Maintain(Operation::Retention)),
                Some(Fix::Vacuum) => ("See what a vacuum frees…", Command::Maintain(Operation::Vacuum)),
                Some(Fix::Checkpoint) => ("Plan a checkpoint…", Command::Maintain(Operation::Checkpoint)),
                Some(Fix::Repair) => ("Plan a repair…", Command::Maintain(Operation::Repair)),
                Some(Fix::IgnoreStatistics) if !trusts_statistics => return,
                Some(Fix::IgnoreStatistics) => ("Ignore the statistics in filters", Command::ToggleStatistics),
            };
            if ui.button(label).clicked() {
                scene.run(command);
            }
        });
    }
}
