//! Draws the dialog of every operation: form, plan, confirmation and result.

use std::sync::Arc;

use deltaglass_core::words;
use deltaglass_maintain::spark_job::for_copying;
use deltaglass_maintain::{Consent, STREAMS, Subject, Summary};
use egui::{Button, Response, ScrollArea, Ui};

use super::form::{Field, Input, Planned};
use super::{Maintenance, on_spark};
use crate::app::Command;
use crate::connections::cluster::ClusterForm;
use crate::grid::Grid;
use crate::grid::tools::{column_menu, list_checkbox};
use crate::jobs::{Jobs, Load, Same};
use crate::shell::Scene;
use crate::widgets::{
    Face, body, callout, chip, colors, dim, error_box, fact, field, filled_button, fold, ink, labelled, link, loaded,
    on_the_right, progress, row, row_from_right,
};

const NOTES_HEIGHT: f32 = 220.0;
/// The footer holds the buttons, and the field for the table's name.
const FOOTER_HEIGHT: f32 = 80.0;
/// A table in a bucket adds the consent to write, and perhaps a hazard with its checkbox.
pub const CONSENT_HEIGHT: f32 = 34.0;
pub const HAZARD_HEIGHT: f32 = 96.0;
const LABEL_WIDTH: f32 = 140.0;

pub fn show(
    ui: &mut Ui,
    maintenance: &mut Maintenance,
    cluster: &mut ClusterForm,
    grid: &mut Grid,
    jobs: &Jobs,
    scene: &mut Scene,
) {
    let name = maintenance.table.name();
    let place = if maintenance.is_on_spark { ", on Spark" } else { "" };
    crate::dialogs::draw::title(ui, &(maintenance.form.title(&name) + place));
    let load = maintenance.load(jobs);
    address(
        ui,
        &load.latest().map_or(Subject::Table(&maintenance.table), |planned| planned.plan.subject()).full_address(),
    );
    if maintenance.outcome.is_some() {
        return result(ui, maintenance, jobs, scene);
    }
    let is_applying = maintenance.applying.is_some();
    ui.horizontal(|ui| {
        dim(ui, if is_applying { "Applying the plan" } else { "This is a plan. Nothing has been changed yet." });
        let can_try =
            load.current().is_some_and(|planned| planned.plan.has_work() && maintenance.can_try_on_copy(planned));
        if can_try && !is_applying && !maintenance.is_on_spark && link(ui, "Try on a copy…").clicked() {
            scene.run(Command::TryOnCopy);
        }
    });
    ui.add_space(4.0);
    // In a small window the plan scrolls, and its buttons stay in view.
    let mut room = ui.available_height() - FOOTER_HEIGHT;
    if load.latest().map_or(&maintenance.table.store, |planned| planned.plan.subject().store()).is_remote() {
        let needed = load.latest().map(|planned| maintenance.needed(planned)).unwrap_or_default();
        let has_hazard = needed.iter().any(|consent| matches!(consent, Consent::SoleWriter { .. }));
        room -= CONSENT_HEIGHT + if has_hazard { HAZARD_HEIGHT } else { 0.0 };
    }
    // The scroll bar stays visible, or nothing would show that a warning lies below.
    ui.spacing_mut().scroll.dormant_handle_opacity = 0.7;
    // It takes room of its own, or it would cover the figures.
    ui.spacing_mut().scroll.floating_allocated_width = 12.0;
    let area = ScrollArea::vertical().id_salt(("form", maintenance.is_on_spark));
    let mut has_runner = true;
    let load = area.max_height(room).min_scrolled_height(room).show(ui, |ui| {
        ui.set_width(ui.available_width());
        if !maintenance.is_on_spark {
            return form_and_plan(ui, maintenance, grid, jobs, scene);
        }
        let load = maintenance.load(jobs);
        loaded(ui, scene, &load, |ui, _, planned| {
            has_runner = on_spark::show(ui, planned, cluster, is_applying, jobs);
            ui.add_enabled_ui(!is_applying, |ui| skip_conflicts(ui, planned, maintenance));
        });
        load
    });
    let load = load.inner;
    ui.add_space(6.0);
    if let Some(job) = &maintenance.applying {
        return progress(ui, &job.busy);
    }
    if let Some(planned) = load.latest() {
        consents(ui, planned, maintenance, scene);
    }
    row(ui, |ui| buttons(ui, maintenance, &load, has_runner, scene));
}

/// Draws the whole address of what a plan changes, so that a copy cannot be taken for the table itself.
pub fn address(ui: &mut Ui, address: &str) {
    ui.add_space(-4.0);
    ink(address, Face::MonoSmall, colors(ui).text).wrap(ui);
}

fn form_and_plan(
    ui: &mut Ui,
    maintenance: &mut Maintenance,
    grid: &mut Grid,
    jobs: &Jobs,
    scene: &mut Scene,
) -> Load<Planned> {
    let is_applying = maintenance.applying.is_some();
    ui.add_enabled_ui(!is_applying, |ui| fields(ui, maintenance, jobs));
    ui.add_space(4.0);
    let load = maintenance.load(jobs);
    ui.push_id("plan", |ui| {
        loaded(ui, scene, &load, |ui, scene, planned| {
            ink(&planned.summary.headline, Face::Bold, colors(ui).text).wrap(ui);
            if planned.plan.has_work() {
                on_spark::suggestion(ui, planned);
            }
            planned.preview.rows(ui, &mut *maintenance.form, grid, jobs, scene);
            ui.add_enabled_ui(!is_applying, |ui| skip_conflicts(ui, planned, maintenance));
            plan(ui, planned, is_applying, scene.minds_streams);
        })
    });
    load
}

/// Once the fields show, they stay. They show by themselves when the plan fails or has a question.
fn fields(ui: &mut Ui, maintenance: &mut Maintenance, jobs: &Jobs) {
    let answer = maintenance.load(jobs).answer;
    let needs_them = answer.is_some_and(|answer| !answer.is_ok_and(|planned| planned.plan.open_question().is_none()));
    let label = maintenance.form.fields_link().filter(|_| !maintenance.shows_fields && !needs_them);
    maintenance.shows_fields = label.is_none_or(|label| link(ui, label).clicked());
    if label.is_none() {
        for field in maintenance.form.fields() {
            form_field(ui, field);
        }
    }
}

pub fn form_field(ui: &mut Ui, Field { label, input }: Field<'_>) {
    if matches!(input, Input::Tick(_)) {
        return;
    }
    labelled(ui, label, LABEL_WIDTH, |ui| match input {
        Input::Tick(_) => {}
        Input::Check { is_ticked, text } => {
            ui.checkbox(is_ticked, text);
        }
        Input::Text { text, hint, width } => {
            field(ui, text, label, &hint, width);
        }
        Input::Duration { text, hint, choices } => {
            field(ui, text, label, hint, 130.0);
            for &choice in choices {
                if chip(ui, choice, text == choice).clicked() {
                    *text = choice.into();
                }
            }
        }
        Input::Columns { chosen, offered, when_empty } => {
            let label = if chosen.is_empty() { when_empty.into() } else { words::list(&*chosen) };
            column_menu(ui, &label, offered.iter(), |ui, name, label| {
                list_checkbox(ui, chosen, name, label);
            });
        }
    });
}

fn skip_label(rows: u64) -> String {
    match rows {
        1 => "Leave this row as it is now".into(),
        _ => format!("Leave these {} rows as they are now", words::number(rows)),
    }
}

/// This consent stands beside the rows that it is about, and holds for one plan only.
fn skip_conflicts(ui: &mut Ui, planned: &Arc<Planned>, maintenance: &mut Maintenance) {
    let Some(Consent::SkipConflicts { rows }) = maintenance.needed(planned).last() else { return };
    let mut is_ticked = maintenance.given(planned).skip_conflicts;
    if ui.checkbox(&mut is_ticked, skip_label(*rows)).changed() {
        maintenance.consented = is_ticked.then(|| Same(planned.clone()));
    }
}

/// The other consents stand above the buttons, where they never scroll out of view.
fn consents(ui: &mut Ui, planned: &Planned, maintenance: &mut Maintenance, scene: &mut Scene) {
    let needed = maintenance.needed(planned);
    let hazard = |consent: &&Consent| matches!(consent, Consent::SoleWriter { .. });
    for consent in needed.iter().filter(hazard).chain(needed.iter().filter(|consent| !hazard(consent))) {
        match consent {
            Consent::SoleWriter { hazard, is_safe_on_spark } => {
                let can_use_spark = *is_safe_on_spark && planned.on_spark.is_ok();
                let advice =
                    if can_use_spark { "Run it on Spark, or stop that writer." } else { "Stop that writer first." };
                callout(ui, colors(ui).removed, &format!("{hazard} {advice}"));
                ui.checkbox(&mut maintenance.is_sole_writer, "No other writer is running on this table");
            }
            Consent::BucketWrites { scope } if scene.writing_scope.as_ref() != Some(scope) => {
                ui.checkbox(&mut maintenance.allows_other_bucket, format!("Allow deltaglass to write to {scope}"));
            }
            Consent::BucketWrites { scope } => {
                let mut allows_writes = planned.plan.subject().store().may_write();
                if ui.checkbox(&mut allows_writes, format!("Allow deltaglass to write to {scope}")).changed() {
                    scene.run(Command::ToggleWrites);
                }
            }
            Consent::ShortRetention { .. } | Consent::MovesLogFiles => {
                let name = maintenance.table.name();
                row(ui, |ui| {
                    body(ui, "To allow this, type the table's name");
                    field(ui, &mut maintenance.typed_name, "The table's name", &words::printable(&name), 220.0);
                });
            }
            Consent::SkipConflicts { .. } => {}
        }
    }
}

pub fn figures(ui: &mut Ui, summary: &Summary) {
    for (name, value) in &summary.figures {
        fact(ui, name, value);
    }
}

fn plan(ui: &mut Ui, planned: &Planned, is_applying: bool, minds_streams: bool) {
    let summary = &planned.summary;
    planned.preview.figures(ui, summary);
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
    let (folded, shown): (Vec<_>, Vec<_>) =
        summary.warnings.iter().partition(|warning| warning.starts_with(STREAMS) && !minds_streams);
    for warning in shown {
        callout(ui, colors(ui).warning, warning);
    }
    let id = ui.make_persistent_id("streams");
    let mut is_asked = ui.data(|data| data.get_temp(id)).unwrap_or(false);
    if !folded.is_empty() && fold(ui, "If a stream reads this table", &mut is_asked) {
        for warning in folded {
            dim(ui, warning);
        }
    }
    ui.data_mut(|data| data.insert_temp(id, is_asked));
}

/// `has_runner` is false while a run on Spark has no cluster.
fn buttons(ui: &mut Ui, maintenance: &mut Maintenance, load: &Load<Planned>, has_runner: bool, scene: &mut Scene) {
    if maintenance.is_on_spark {
        maintenance.is_on_spark = !ui.button("Back to the plan").clicked();
    } else if let Some(planned) = load.latest().filter(|planned| planned.has_spark_sql())
        && ui.button("Copy as Spark SQL").clicked()
    {
        ui.ctx().copy_text(for_copying(&planned.summary.spark_sql));
    }
    on_the_right(ui, |ui| {
        if let Some(planned) = load.latest().filter(|planned| planned.plan.has_work()) {
            let is_ready = load.current().is_some() && has_runner && maintenance.can_apply(planned);
            let response = apply_button(ui, planned, maintenance, is_ready);
            if response.on_disabled_hover_text(disabled_reason(planned, maintenance, has_runner)).clicked() {
                scene.run(Command::ApplyPlan);
            }
            if !maintenance.is_on_spark && planned.has_spark_sql() && (scene.has_cluster || planned.suggests_spark()) {
                maintenance.is_on_spark = spark_button(ui, planned).clicked();
            }
        }
        crate::dialogs::draw::close_button(ui);
    });
}

fn apply_button(ui: &mut Ui, planned: &Planned, maintenance: &Maintenance, is_ready: bool) -> Response {
    let color = if planned.cannot_be_undone { colors(ui).removed } else { colors(ui).link };
    let button = match maintenance.is_on_spark {
        true => filled_button(ui, "Run on Spark", color),
        false if planned.suggests_spark() => Button::new(&planned.verb),
        false => filled_button(ui, &planned.verb, color),
    };
    // The button has its own id on Spark, so that a second click or Enter on the way there does not land on it.
    ui.push_id(maintenance.is_on_spark, |ui| ui.add_enabled(is_ready, button)).inner
}

/// This button runs nothing. It only shows the statement and the cluster.
fn spark_button(ui: &mut Ui, planned: &Planned) -> Response {
    const LABEL: &str = "Run on Spark…";
    let button = if planned.suggests_spark() { filled_button(ui, LABEL, colors(ui).link) } else { Button::new(LABEL) };
    let reason = planned.on_spark.as_ref().err().map(|error| words::sentence(&error.to_string()));
    ui.add_enabled(reason.is_none(), button).on_disabled_hover_text(words::printable(&reason.unwrap_or_default()))
}

/// Why the plan cannot be applied yet.
fn disabled_reason(planned: &Arc<Planned>, maintenance: &Maintenance, has_runner: bool) -> String {
    match maintenance.given(planned).first_missing(maintenance.needed(planned)) {
        _ if planned.plan.open_question().is_some() => "First answer the question above.".into(),
        _ if !has_runner => "First name a cluster.".into(),
        _ if planned.refusal.is_some() && !maintenance.is_on_spark => "Only Spark can do this to this table.".into(),
        Some(Consent::BucketWrites { .. } | Consent::SoleWriter { .. }) => "First tick each box above.".into(),
        Some(Consent::SkipConflicts { rows }) => format!("First tick “{}”.", skip_label(*rows)),
        Some(Consent::ShortRetention { .. } | Consent::MovesLogFiles) => "First type the table's name.".into(),
        None => "The plan is being made.".into(),
    }
}

fn result(ui: &mut Ui, maintenance: &mut Maintenance, jobs: &Jobs, scene: &mut Scene) {
    let can_undo = maintenance.load(jobs).latest().is_some_and(|planned| planned.undone_on.is_some());
    let Some(outcome) = &maintenance.outcome else { return };
    ui.add_space(4.0);
    match outcome {
        Ok(outcome) => {
            callout(ui, colors(ui).added, &outcome.message);
            outcome.receipt.iter().for_each(|line| drop(ink(line, Face::Body, colors(ui).text).selectable(ui)));
            outcome.warnings.iter().for_each(|warning| callout(ui, colors(ui).warning, warning));
        }
        Err(error) => error_box(ui, error),
    }
    ui.add_space(6.0);
    row_from_right(ui, |ui| {
        let has_new_table = outcome.is_ok() && maintenance.new_table().is_some();
        let opening = if maintenance.form.sequel().is_some() { "Try the plan there" } else { "Open the new table" };
        if has_new_table && ui.add(filled_button(ui, opening, colors(ui).link)).clicked() {
            scene.run(Command::OpenNewTable);
        }
        if ui
            .add(if has_new_table { Button::new("Done") } else { filled_button(ui, "Done", colors(ui).link) })
            .clicked()
        {
            ui.close();
        }
        if let Some(outcome) = outcome.as_ref().ok().filter(|outcome| outcome.receipt.len() > 1)
            && ui.button("Copy the receipt").clicked()
        {
            let lines = [&outcome.message].into_iter().chain(&outcome.receipt).chain(&outcome.warnings);
            ui.ctx().copy_text(lines.map(|line| format!("{line}\n")).collect());
        }
        if outcome.is_ok() && can_undo && ui.button("Undo…").clicked() {
            scene.run(Command::PlanUndo);
        }
        if outcome.is_err() && ui.button("Plan again").clicked() {
            scene.run(Command::PlanAgain);
        }
    });
}
