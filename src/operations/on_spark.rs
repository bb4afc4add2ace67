//! Draws a plan as Spark would run it: the cluster, the exact statement, and the caveats.

use deltaglass_core::words;
use deltaglass_maintain::spark_job::has_variable;
use egui::{CollapsingHeader, ScrollArea, Ui};

use super::form::Planned;
use crate::connections::cluster::{self, ClusterForm};
use crate::jobs::Jobs;
use crate::widgets::{Face, callout, code_block, colors, dim, error_box, ink, section};

const STATEMENT_HEIGHT: f32 = 170.0;

/// Returns whether a cluster is named.
pub fn show(ui: &mut Ui, planned: &Planned, form: &mut ClusterForm, is_applying: bool, jobs: &Jobs) -> bool {
    ink(&planned.summary.headline, Face::Bold, colors(ui).text).wrap(ui);
    let run = match &planned.on_spark {
        Ok(run) => run,
        Err(error) => {
            error_box(ui, error);
            return false;
        }
    };
    let cluster = ui.add_enabled_ui(!is_applying, |ui| cluster::draw::fields(ui, form, jobs)).inner;
    // The statement can be selected and copied, so it is never shown without a setting that it depends on.
    let statement = if has_variable(run.statement()) { run.script() } else { run.statement().to_owned() };
    let area = ScrollArea::vertical().id_salt("statement").max_height(STATEMENT_HEIGHT);
    area.min_scrolled_height(STATEMENT_HEIGHT).show(ui, |ui| code_block(ui, &statement));
    let settings = run.set_statements();
    let title = format!("{} come first, in a session of their own", words::count(settings.lines().count(), "setting"));
    CollapsingHeader::new(title).id_salt("settings").show_unindented(ui, |ui| code_block(ui, &settings));
    section(ui, "Keeping to the plan");
    dim(ui, "Nothing is sent if the table has moved on, or if Spark sees another table. It never runs twice.");
    for caveat in run.caveats(cluster.as_deref()) {
        dim(ui, &caveat);
    }
    for warning in &planned.summary.warnings {
        callout(ui, colors(ui).warning, warning);
    }
    cluster.is_some()
}

/// Says why Spark is the better way. A hazard from another writer is shown beside its checkbox instead.
pub fn suggestion(ui: &mut Ui, planned: &Planned) {
    let refusal = planned.refusal.as_ref().map(|refusal| words::sentence(&refusal.message));
    let Some(cause) = refusal.or_else(|| planned.size_warning.clone()) else { return };
    let advice = match &planned.on_spark {
        Ok(_) => "Run it on Spark instead.".into(),
        Err(error) => words::sentence(&error.to_string()),
    };
    callout(ui, colors(ui).link, &format!("{cause} {advice}"));
}
