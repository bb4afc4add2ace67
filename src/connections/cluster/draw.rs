//! Draws the fields that name a Spark cluster, and the dialog that has only them.

use std::sync::Arc;

use deltaglass_core::words;
use deltaglass_maintain::spark::connect::Cluster;
use egui::Ui;

use super::ClusterForm;
use crate::app::Command;
use crate::connections::bucket::draw::LABEL_WIDTH;
use crate::jobs::Jobs;
use crate::shell::Scene;
use crate::widgets::{
    Face, colors, dim, field, filled_button, ink, labelled, rest_of_row, row_from_right, secret_field,
};

pub fn show(ui: &mut Ui, form: &mut ClusterForm, runs_query: bool, jobs: &Jobs, scene: &mut Scene) {
    crate::dialogs::draw::title(ui, if runs_query { "Run the query on Spark" } else { "Spark cluster" });
    dim(ui, "Any cluster with Spark Connect and Delta Lake, or one on Databricks. It must be able to reach the table.");
    let cluster = fields(ui, form, jobs);
    ui.add_space(4.0);
    row_from_right(ui, |ui| {
        let button = filled_button(ui, if runs_query { "Run there" } else { "Use it" }, colors(ui).link);
        let is_entered =
            ui.input(|input| input.key_pressed(egui::Key::Enter)) && ui.memory(|memory| memory.focused().is_none());
        if ui.add_enabled(cluster.is_some(), button).clicked() || is_entered {
            scene.run(Command::UseCluster);
        }
        crate::dialogs::draw::close_button(ui);
    });
}

/// Returns the cluster that the fields name.
pub fn fields(ui: &mut Ui, form: &mut ClusterForm, jobs: &Jobs) -> Option<Arc<Cluster>> {
    let hint = "sc://localhost:15002";
    labelled(ui, "Cluster", LABEL_WIDTH, |ui| field(ui, &mut form.url, "Cluster URL", hint, rest_of_row(ui)));
    let hint = "Only if it needs one. It is never saved.";
    labelled(ui, "Token", LABEL_WIDTH, |ui| secret_field(ui, &mut form.token, "Cluster token", hint, rest_of_row(ui)));
    let load = form.load(jobs);
    let palette = colors(ui);
    let status = match &load.answer {
        Some(Ok(cluster)) => {
            ink("Runs on ", Face::Small, palette.dim).and(&cluster.to_string(), Face::MonoSmall, palette.text)
        }
        Some(Err(error)) => {
            let color = if form.url.trim().is_empty() { palette.dim } else { palette.removed };
            ink(&words::sentence(&error.to_string()), Face::Small, color)
        }
        None => ink("", Face::Small, palette.dim),
    };
    ui.horizontal(|ui| {
        ui.add_space(LABEL_WIDTH + ui.spacing().item_spacing.x);
        ui.vertical(|ui| status.wrap(ui));
    });
    load.current().cloned()
}
