//! Draws the dialog that keeps a rule.

use deltaglass_core::words::count;
use egui::Ui;

use super::RuleForm;
use crate::app::Command;
use crate::dialogs::draw::{close_button, focus, title};
use crate::jobs::Jobs;
use crate::shell::Scene;
use crate::widgets::{
    Face, chip, choice, colors, dim, entered, error_box, field, filled_button, ink, row_from_right, wrapped_row,
};

pub fn show(ui: &mut Ui, form: &mut RuleForm, jobs: &Jobs, scene: &mut Scene) {
    title(ui, &format!("Keep a rule for {}", form.table.name()));
    dim(
        ui,
        "deltaglass checks it at every version, and reports the one where it first broke. The table is not changed.",
    );
    wrapped_row(ui, |ui| {
        for suggestion in &form.suggestions {
            if chip(ui, &suggestion.label, form.sql == suggestion.sql).clicked() {
                form.sql.clone_from(&suggestion.sql);
            }
        }
        if form.suggestions.is_empty() {
            choice(ui, "A condition", &mut form.is_contract, false);
            choice(ui, "A data contract", &mut form.is_contract, true);
        }
    });
    let typed = match form.is_contract {
        true => field(
            ui,
            &mut form.path,
            "Contract file",
            "The path of an Open Data Contract Standard file",
            ui.available_width(),
        ),
        false => {
            field(ui, &mut form.sql, "Rule", "amount >= 0, or count(*) = count(DISTINCT id)", ui.available_width())
        }
    };
    let is_entered = entered(&typed);
    focus(&typed);
    let load = form.load(jobs);
    if let Some(Err(error)) = load.as_ref().and_then(|load| load.answer.as_ref()) {
        error_box(ui, error);
    }
    let usable = load.as_ref().and_then(|load| load.current());
    if let Some(usable) = usable.filter(|_| form.is_contract) {
        dim(ui, &format!("It has {} for this table.", count(usable.checks, "check")));
        for sentence in &usable.left_out {
            ink(sentence, Face::Small, colors(ui).warning).wrap(ui);
        }
    }
    row_from_right(ui, |ui| {
        let is_clicked =
            ui.add_enabled(usable.is_some(), filled_button(ui, "Keep the rule", colors(ui).link)).clicked();
        if let Some(usable) = usable.filter(|_| is_clicked || is_entered) {
            scene.run(Command::KeepRule(usable.rule.clone()));
        }
        close_button(ui);
    });
}
