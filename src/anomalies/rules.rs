//! Draws a table's rules, each with whether it holds.

use deltaglass_anomalies::Report;
use deltaglass_anomalies::rules::{RuleState, Verdict};
use deltaglass_core::words;
use deltaglass_table::settings::{RuleSource, SavedRule};
use egui::Ui;

use crate::app::Command;
use crate::shell::Scene;
use crate::widgets::{Face, colors, error_box, ink, on_the_left, row_from_right};

pub fn list(ui: &mut Ui, report: &Report, scene: &mut Scene) {
    for (at, rules) in report.rules.chunk_by(|a, b| a.source == b.source).enumerate() {
        let Some(source) = &rules[0].source else { continue };
        let remove = || Command::RemoveRule(SavedRule { table: report.table_id.clone(), source: source.clone() });
        ui.push_id((&report.table_id, at), |ui| match source {
            RuleSource::Sql(_) => line(ui, &rules[0], Some(remove()), scene),
            RuleSource::Contract(path) => {
                row_from_right(ui, |ui| {
                    remove_button(ui, path, remove(), scene);
                    on_the_left(ui, |ui| ink(&format!("The contract {path}"), Face::Body, colors(ui).text).line(ui));
                });
                ui.indent("contract", |ui| rules.iter().for_each(|rule| line(ui, rule, None, scene)));
            }
        });
    }
}

fn remove_button(ui: &mut Ui, text: &str, command: Command, scene: &mut Scene) {
    if ui.button("Remove").accessible_name(format!("Remove {}", words::printable(text))).clicked() {
        scene.run(command);
    }
}

fn line(ui: &mut Ui, rule: &RuleState, remove: Option<Command>, scene: &mut Scene) {
    let palette = colors(ui);
    let (verdict, color) = match rule.verdict {
        Verdict::Holds => ("Holds".into(), palette.added),
        Verdict::Broken(version) => (format!("Broken since v{version}"), palette.removed),
        Verdict::Waiting => ("Waits for the rows to be read".into(), palette.dim),
        Verdict::Unusable(_) => ("Cannot be checked".into(), palette.warning),
    };
    row_from_right(ui, |ui| {
        if let Some(command) = remove {
            remove_button(ui, &rule.text, command, scene);
        }
        ink(&verdict, Face::Small, color).word(ui);
        on_the_left(ui, |ui| ink(&rule.text.replace('\n', " "), Face::Mono, palette.text).line(ui));
    });
    if let Verdict::Unusable(error) = &rule.verdict {
        error_box(ui, error);
    }
}
