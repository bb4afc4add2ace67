//! The frame that every maintenance dialog shares: form, plan, confirmation, result.

use egui::{ScrollArea, Ui};

use super::plans;
use crate::app::maintenance::{Detail, Form, Maintenance, Planned};
use crate::app::task::Jobs;
use crate::ui::Scene;
use crate::ui::grid::tools::{column_menu, tick};
use crate::ui::theme::{Face, colors};
use crate::ui::widgets::controls::{callout, chip, field, filled_button, on_the_right, row, wrapped_row};
use crate::ui::widgets::facts::fact;
use crate::ui::widgets::ink::{body, dim, ink};
use crate::ui::widgets::waiting::{loaded, progress, trouble};
use crate::words::{self, count};

const NOTES_HEIGHT: f32 = 220.0;

pub fn show(ui: &mut Ui, maintenance: &mut Maintenance, jobs: &Jobs, scene: &mut Scene) {
    let (name, palette) = (maintenance.table.name(), colors(ui));
    super::title(
        ui,
        &match &maintenance.form {
            Form::Restore(version) => format!("Restore {name} to v{version}"),
            Form::Vacuum { .. } => format!("Vacuum {name}"),
            Form::Optimize { .. } => format!("Optimize {name}"),
            Form::Retention { .. } => format!("Retention of {name}"),
        },
    );
    if maintenance.outcome.is_some() {
        return result(ui, maintenance, jobs);
    }
    dim(
        ui,
        if maintenance.applying.is_some() {
            "Applying the plan"
        } else {
            "This is a plan. Nothing has been changed yet."
        },
    );
    ui.add_space(4.0);
    ui.add_enabled_ui(maintenance.applying.is_none(), |ui| form(ui, maintenance));
    ui.add_space(4.0);
    let load = maintenance.load(jobs);
    ui.push_id("plan", |ui| {
        loaded(ui, scene, &load, |ui, _, planned| {
            ink(&planned.summary.headline, Face::Bold, palette.text).wrap(ui);
            match &planned.detail {
                Detail::Vacuum(plan, shares) => plans::vacuum(ui, plan, shares),
                detail => {
                    planned.summary.figures.iter().for_each(|(name, value)| fact(ui, name, value));
                    if let Detail::Optimize(plan, sizes) = detail {
                        plans::optimize(ui, plan, sizes);
                    }
                }
            }
            // A restore can have a note for each of hundreds of columns.
            ScrollArea::vertical().id_salt("notes").max_height(NOTES_HEIGHT).min_scrolled_height(NOTES_HEIGHT).show(
                ui,
                |ui| {
                    ui.set_width(ui.available_width());
                    for note in &planned.summary.notes {
                        dim(ui, note);
                    }
                },
            );
            planned.summary.warnings.iter().for_each(|warning| callout(ui, palette.warning, warning));
        });
    });
    ui.add_space(6.0);
    if let Some(job) = &maintenance.applying {
        return progress(ui, &job.busy);
    }
    if load.latest().is_some_and(|planned| Maintenance::needs_name(planned)) {
        row(ui, |ui| {
            body(ui, "To allow this, type the table's name");
            field(ui, &mut maintenance.typed_name, "The table's name", &words::printable(&name), 220.0);
        });
    }
    row(ui, |ui| {
        if let Some(planned) = load.latest().filter(|_| ui.button("Copy as Spark SQL").clicked()) {
            ui.ctx().copy_text(planned.summary.spark_sql.clone());
        }
        on_the_right(ui, |ui| {
            if let Some(planned) = load.latest().filter(|planned| planned.detail.plan().has_work()) {
                let color = if matches!(planned.detail, Detail::Vacuum(..)) { palette.removed } else { palette.link };
                let is_ready = load.current().is_some() && maintenance.can_apply(planned);
                if ui.add_enabled(is_ready, filled_button(ui, &verb(planned), color)).clicked() {
                    maintenance.apply(jobs);
                }
            }
            if ui.button("Close").clicked() {
                ui.close();
            }
        });
    });
}

fn verb(planned: &Planned) -> String {
    match &planned.detail {
        Detail::Restore(plan) => format!("Restore version {}", plan.target.version()),
        Detail::Vacuum(plan, _) => {
            let bytes = words::bytes(plan.doomed.iter().map(|file| file.size).sum());
            format!("Delete {}, {bytes}", count(plan.doomed.len(), "file"))
        }
        Detail::Optimize(..) => "Rewrite the files".into(),
        Detail::Retention(_) => "Set the retention".into(),
    }
}

fn labelled(ui: &mut Ui, name: &str, add: impl FnOnce(&mut Ui)) {
    wrapped_row(ui, |ui| {
        let used = ink(name, Face::Body, colors(ui).text).word(ui).rect.width();
        ui.add_space((140.0 - used).max(0.0));
        add(ui);
    });
}

fn duration(ui: &mut Ui, name: &str, text: &mut String, choices: [&str; 4]) {
    labelled(ui, name, |ui| {
        field(ui, text, name, "7 days", 110.0);
        for choice in choices {
            if chip(ui, choice, text == choice).clicked() {
                *text = choice.into();
            }
        }
    });
}

fn form(ui: &mut Ui, maintenance: &mut Maintenance) {
    const LONG: [&str; 4] = ["7 days", "30 days", "90 days", "365 days"];
    let definition = maintenance.table.newest_definition();
    match &mut maintenance.form {
        Form::Restore(_) => {}
        Form::Vacuum { retention } => {
            duration(ui, "Keep history for", retention, ["0 hours", "1 day", "7 days", "30 days"])
        }
        Form::Retention { log, files } => {
            duration(ui, "Keep the log for", log, LONG);
            duration(ui, "Keep old files for", files, LONG);
        }
        Form::Optimize { filter, zorder, target } => {
            labelled(ui, "Target file size", |ui| {
                drop(field(ui, target, "Target file size", "The table's setting", 160.0))
            });
            if let Some(column) = definition.and_then(|definition| definition.metadata.partition_columns.first()) {
                let hint = format!("All, or a condition such as {} = …", words::printable(column));
                labelled(ui, "Partitions", |ui| drop(field(ui, filter, "Partitions", &hint, 380.0)));
            }
            let (schema, id) =
                (definition.and_then(|definition| definition.schema().ok()), ui.make_persistent_id("zorder"));
            let names = schema
                .iter()
                .flat_map(|schema| &schema.columns)
                .filter(|column| !column.is_partition)
                .map(|column| &column.name);
            let (label, mut search) =
                (words::list(&*zorder), ui.data(|data| data.get_temp::<String>(id)).unwrap_or_default());
            labelled(ui, "Z-order by", |ui| {
                column_menu(ui, &label, &mut search, names, |ui, name, label| _ = tick(ui, zorder, name, label))
            });
            ui.data_mut(|data| data.insert_temp(id, search));
        }
    }
}

fn result(ui: &mut Ui, maintenance: &mut Maintenance, jobs: &Jobs) {
    ui.add_space(4.0);
    let planned = maintenance.load(jobs).latest().cloned();
    let next = match (&maintenance.outcome, planned.as_ref().map(|planned| &planned.detail)) {
        (Some(Ok(outcome)), detail) => {
            callout(ui, colors(ui).added, &outcome.message);
            if let Some(Detail::Restore(plan)) = detail {
                Some(("Undo…", Form::Restore(plan.latest.version())))
            } else {
                None
            }
        }
        (failed, _) => {
            failed.iter().filter_map(|outcome| outcome.as_ref().err()).for_each(|error| trouble(ui, error));
            Some(("Plan again", maintenance.form.clone()))
        }
    };
    ui.add_space(6.0);
    row(ui, |ui| {
        on_the_right(ui, |ui| {
            if ui.add(filled_button(ui, "Done", colors(ui).link)).clicked() {
                ui.close();
            }
            if let Some((_, form)) = next.filter(|(label, _)| ui.button(*label).clicked()) {
                *maintenance = Maintenance::of(maintenance.table.clone(), form);
            }
        });
    });
}
