//! Draws a query's result: its rows, a chart of them, or its plans.

use std::sync::Arc;

use deltaglass_core::Progress;
use deltaglass_core::words::{self, count};
use deltaglass_query::chart::{Chart, Kind};
use deltaglass_query::profile;
use egui::Ui;

use super::{Presentation, QueryResult, SqlView, chart, explain_tree};
use crate::app::{Command, Picture};
use crate::grid::sheet::Sheet;
use crate::grid::tools::sort_button;
use crate::grid::{Grid, glance};
use crate::jobs::{Jobs, Load, Same};
use crate::shell::Scene;
use crate::widgets::{
    Face, callout, chip, colors, empty, ink, loaded, on_the_left, on_the_right, padded, progress, row,
};

/// Returns the rows that are on screen, for an export.
pub fn show(
    ui: &mut Ui,
    load: &Load<QueryResult>,
    view: &mut SqlView,
    grid: &mut Grid,
    jobs: &Jobs,
    scene: &mut Scene,
) -> Option<Arc<Sheet>> {
    let mut shown = None;
    loaded(ui, scene, load, |ui, scene, answer| {
        padded(ui, |ui| {
            row(ui, |ui| summary(ui, answer, view, grid, scene));
            if let Some(busy) = view.spark_progress() {
                progress(ui, busy);
            }
            for warning in &answer.warnings {
                callout(ui, colors(ui).warning, warning);
            }
        });
        if !answer.plans.is_empty() {
            shown = Some(answer.sheet.clone());
            return explain_tree::show(ui, &answer.plans);
        }
        if view.presentation == Presentation::Chart && view.spark_progress().is_none() {
            shown = Some(answer.sheet.clone());
            return chart_with_choices(ui, answer, view, jobs, scene);
        }
        if view.presentation == Presentation::Glance && view.spark_progress().is_none() {
            shown = Some(answer.sheet.clone());
            let profile =
                |Same(sheet): Same<Sheet>, progress: &Progress| profile::of_rows(&*sheet.source, &[], progress);
            let load = view.glance.get(jobs, Same(answer.sheet.clone()), profile);
            return loaded(ui, scene, &load, |ui, scene, profiles| glance::show(ui, profiles, None, false, scene));
        }
        let sorted = view.sorted(answer, jobs);
        shown = sorted.current().cloned();
        loaded(ui, scene, &sorted, |ui, scene, sheet| grid.show(ui, sheet, jobs, Some(&mut view.sort), scene));
    });
    shown.filter(|_| load.busy.is_none() && view.spark_progress().is_none())
}

fn chart_with_choices(ui: &mut Ui, answer: &QueryResult, view: &mut SqlView, jobs: &Jobs, scene: &mut Scene) {
    let kinds = Kind::all_for(&answer.sheet.schema);
    let Some(kind) = view.chart_kind.filter(|kind| kinds.contains(kind)).or(kinds.first().copied()) else {
        return empty(ui, "There is nothing to draw.", "A chart needs a column of numbers, such as count(*).");
    };
    let schema = answer.sheet.schema.clone();
    let load = view.chart.get(jobs, (Same(answer.rows.clone()), kind), move |(Same(rows), kind), progress| {
        Chart::new(&rows, &schema, kind, progress)
    });
    padded(ui, |ui| {
        row(ui, |ui| {
            for other in kinds {
                if chip(ui, other.name(), other == kind).clicked() {
                    view.chart_kind = Some(other);
                }
            }
            if load.current().is_some() && on_the_right(ui, |ui| ui.button("Save as PNG…").clicked()) {
                scene.run(Command::SavePicture(Picture::Chart));
            }
        });
    });
    loaded(ui, scene, &load, |ui, scene, drawn| chart::show(ui, drawn, scene));
}

fn summary(ui: &mut Ui, answer: &QueryResult, view: &mut SqlView, grid: &mut Grid, scene: &mut Scene) {
    let palette = colors(ui);
    let version = answer.version;
    if !answer.plans.is_empty() {
        let text = ink(&format!("The plan at v{version}"), Face::Headline, palette.text);
        text.and("   Rows flow from the bottom up", Face::Small, palette.dim).line(ui);
        return;
    }
    let so_far = if view.spark_progress().is_some() { " so far" } else { "" };
    let text = format!("{}{so_far} at v{version}", count(answer.sheet.rows, "row"));
    let text = ink(&text, Face::Headline, palette.text);
    let place = answer.cluster.as_ref().map(|cluster| format!(" on {cluster}")).unwrap_or_default();
    let took = format!("   {} ms{place}", words::number(answer.took.as_millis() as u64));
    let text = text.and(&took, Face::Small, palette.dim);
    on_the_right(ui, |ui| {
        ui.push_id("tools", |ui| {
            ui.add_enabled_ui(view.presentation == Presentation::Rows, |ui| grid.tools(ui, &answer.sheet, scene))
        });
        for (label, presentation) in [("At a glance", Presentation::Glance), ("Chart", Presentation::Chart)] {
            let is_shown = view.presentation == presentation;
            if chip(ui, label, is_shown).clicked() {
                view.presentation = if is_shown { Presentation::Rows } else { presentation };
                ui.ctx().request_repaint();
            }
        }
        ui.push_id("sort", |ui| sort_button(ui, &mut view.sort));
        ui.push_id("count", |ui| on_the_left(ui, |ui| text.line(ui)));
    });
}
