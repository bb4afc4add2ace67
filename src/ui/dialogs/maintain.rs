//! The dialog of every operation: form, plan, confirmation, result.

use std::sync::Arc;

use egui::{ScrollArea, Ui};

use super::{plans, revert};
use crate::app::Command;
use crate::app::jobs::Jobs;
use crate::app::operations::Maintenance;
use crate::app::operations::form::{Field, Input, PlanChart, Planned};
use crate::app::task::{Load, Same};
use crate::ui::Scene;
use crate::ui::grid::Grid;
use crate::ui::grid::tools::{column_menu, tick};
use crate::ui::theme::{Face, colors};
use crate::ui::widgets::controls::{callout, chip, field, filled_button, labelled, on_the_right, row};
use crate::ui::widgets::facts::fact;
use crate::ui::widgets::ink::{body, dim, ink};
use crate::ui::widgets::waiting::{loaded, progress, trouble};
use crate::words;

const NOTES_HEIGHT: f32 = 220.0;
/// The buttons, and the field for the table's name.
const FOOTER_HEIGHT: f32 = 80.0;
/// What a table in a bucket adds to them: leave to write, and a hazard with its box.
pub const LEAVE_HEIGHT: f32 = 34.0;
pub const HAZARD_HEIGHT: f32 = 96.0;
const LABEL_WIDTH: f32 = 140.0;

pub fn show(ui: &mut Ui, maintenance: &mut Maintenance, grid: &mut Grid, jobs: &Jobs, scene: &mut Scene) {
    let name = maintenance.table.name();
    super::title(ui, &maintenance.form.title(&name));
    if maintenance.outcome.is_some() {
        return result(ui, maintenance, jobs, scene);
    }
    let is_applying = maintenance.applying.is_some();
    dim(ui, if is_applying { "Applying the plan" } else { "This is a plan. Nothing has been changed yet." });
    ui.add_space(4.0);
    // In a small window the plan scrolls, and its buttons stay in view.
    let mut room = ui.available_height() - FOOTER_HEIGHT;
    if maintenance.table.store.is_remote() {
        let has_hazard = maintenance.load(jobs).latest().is_some_and(|planned| planned.hazard.is_some());
        room -= LEAVE_HEIGHT + if has_hazard { HAZARD_HEIGHT } else { 0.0 };
    }
    // Or else nothing would show that a warning lies below.
    ui.spacing_mut().scroll.dormant_handle_opacity = 0.7;
    let area = ScrollArea::vertical().id_salt("form").max_height(room).min_scrolled_height(room);
    let load = area.show(ui, |ui| form_and_plan(ui, maintenance, grid, jobs, scene)).inner;
    ui.add_space(6.0);
    if let Some(job) = &maintenance.applying {
        return progress(ui, &job.busy);
    }
    if let Some(planned) = load.latest().filter(|planned| planned.plan.has_work()) {
        bucket_consent(ui, planned, maintenance, scene);
    }
    if load.latest().is_some_and(|planned| planned.needs_name) {
        row(ui, |ui| {
            body(ui, "To allow this, type the table's name");
            field(ui, &mut maintenance.typed_name, "The table's name", &words::printable(&name), 220.0);
        });
    }
    row(ui, |ui| buttons(ui, maintenance, &load, scene));
}

fn form_and_plan(
    ui: &mut Ui,
    maintenance: &mut Maintenance,
    grid: &mut Grid,
    jobs: &Jobs,
    scene: &mut Scene,
) -> Load<Planned> {
    let is_applying = maintenance.applying.is_some();
    ui.set_width(ui.available_width());
    ui.add_enabled_ui(!is_applying, |ui| {
        for field in maintenance.form.fields() {
            form_field(ui, field);
        }
    });
    ui.add_space(4.0);
    let load = maintenance.load(jobs);
    ui.push_id("plan", |ui| {
        loaded(ui, scene, &load, |ui, scene, planned| {
            ink(&planned.summary.headline, Face::Bold, colors(ui).text).wrap(ui);
            if let Some(PlanChart::Reverted { plan, sheets }) = &planned.chart {
                revert::rows(ui, plan, sheets, grid, jobs, scene);
            }
            ui.add_enabled_ui(!is_applying, |ui| consent(ui, planned, maintenance));
            plan(ui, planned, is_applying);
        })
    });
    load
}

fn form_field(ui: &mut Ui, Field { label, input }: Field<'_>) {
    labelled(ui, label, LABEL_WIDTH, |ui| match input {
        Input::Text { text, hint, width } => {
            field(ui, text, label, &hint, width);
        }
        Input::Duration { text, choices } => {
            field(ui, text, label, "7 days", 110.0);
            for &choice in choices {
                if chip(ui, choice, text == choice).clicked() {
                    *text = choice.into();
                }
            }
        }
        Input::Columns { chosen, offered, when_empty } => {
            let label = if chosen.is_empty() { when_empty.into() } else { words::list(&*chosen) };
            column_menu(ui, &label, offered.iter(), |ui, name, label| {
                tick(ui, chosen, name, label);
            });
        }
    });
}

fn consent(ui: &mut Ui, planned: &Arc<Planned>, maintenance: &mut Maintenance) {
    let Some(label) = planned.consent.as_ref().filter(|_| planned.plan.has_work()) else { return };
    let own = Some(Same(planned.clone()));
    let mut is_ticked = maintenance.consented == own;
    if ui.checkbox(&mut is_ticked, label).changed() {
        maintenance.consented = own.filter(|_| is_ticked);
    }
}

fn bucket_consent(ui: &mut Ui, planned: &Planned, maintenance: &mut Maintenance, scene: &mut Scene) {
    let Some(bucket) = maintenance.table.store.bucket() else { return };
    let mut allows_writes = bucket.allows_writes();
    if let Some(hazard) = &planned.hazard {
        callout(ui, colors(ui).removed, hazard);
        ui.checkbox(&mut maintenance.is_sole_writer, "No other writer is running on this table");
    }
    if ui.checkbox(&mut allows_writes, format!("Allow deltaglass to write to {}", bucket.url)).changed() {
        scene.run(Command::ToggleWrites);
    }
}

fn plan(ui: &mut Ui, planned: &Planned, is_applying: bool) {
    let summary = &planned.summary;
    let figures = |ui: &mut Ui| {
        for (name, value) in &summary.figures {
            fact(ui, name, value);
        }
    };
    match &planned.chart {
        None | Some(PlanChart::Reverted { .. }) => figures(ui),
        Some(PlanChart::Deletions { plan, shares }) => plans::deletions(ui, plan, shares),
        Some(PlanChart::FileSizes { plan, before, after }) => {
            figures(ui);
            plans::file_sizes(ui, plan, before, after);
        }
    }
    if planned.examine.is_some() && !is_applying {
        row(ui, |ui| {
            ui.spinner().accessible_name("Progress");
            dim(ui, "Opening the files for exact figures. You need not wait.");
        });
    }
    // A restore can have a note for each of hundreds of columns.
    let notes = ScrollArea::vertical().id_salt("notes").max_height(NOTES_HEIGHT).min_scrolled_height(NOTES_HEIGHT);
    notes.show(ui, |ui| {
        ui.set_width(ui.available_width());
        for note in &summary.notes {
            dim(ui, note);
        }
    });
    for warning in &summary.warnings {
        callout(ui, colors(ui).warning, warning);
    }
}

fn buttons(ui: &mut Ui, maintenance: &Maintenance, load: &Load<Planned>, scene: &mut Scene) {
    if let Some(planned) = load.latest()
        && ui.button("Copy as Spark SQL").clicked()
    {
        ui.ctx().copy_text(planned.summary.spark_sql.clone());
    }
    on_the_right(ui, |ui| {
        if let Some(planned) = load.latest()
            && planned.plan.has_work()
        {
            let color = if planned.cannot_be_undone { colors(ui).removed } else { colors(ui).link };
            let is_ready = load.current().is_some() && maintenance.can_apply(planned);
            let mut button = ui.add_enabled(is_ready, filled_button(ui, &planned.verb, color));
            if maintenance.table.store.is_remote() {
                button = button.on_disabled_hover_text("First tick each box above.");
            } else if let Some(consent) = &planned.consent {
                button = button.on_disabled_hover_text(format!("First tick “{consent}”."));
            }
            if button.clicked() {
                scene.run(Command::ApplyPlan);
            }
        }
        if ui.button("Close").clicked() {
            ui.close();
        }
    });
}

fn result(ui: &mut Ui, maintenance: &mut Maintenance, jobs: &Jobs, scene: &mut Scene) {
    let can_undo = maintenance.load(jobs).latest().is_some_and(|planned| planned.can_undo);
    let Some(outcome) = &maintenance.outcome else { return };
    ui.add_space(4.0);
    match outcome {
        Ok(outcome) => callout(ui, colors(ui).added, &outcome.message),
        Err(error) => trouble(ui, error),
    }
    ui.add_space(6.0);
    row(ui, |ui| {
        on_the_right(ui, |ui| {
            if ui.add(filled_button(ui, "Done", colors(ui).link)).clicked() {
                ui.close();
            }
            if outcome.is_ok() && can_undo && ui.button("Undo…").clicked() {
                scene.run(Command::PlanUndo);
            }
            if outcome.is_err() && ui.button("Plan again").clicked() {
                scene.run(Command::PlanAgain);
            }
        });
    });
}
