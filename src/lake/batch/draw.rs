//! Draws the plan of a vacuum or an optimize of many tables, with a row for each.

use deltaglass_core::words::{self, count};
use deltaglass_maintain::Consent;
use deltaglass_maintain::batch::{BatchPlan, BatchRow};
use egui::{Align, Color32, Rect, Sense, Ui};

use super::{BatchForm, BatchKind};
use crate::app::Command;
use crate::jobs::Jobs;
use crate::operations::draw::{address, form_field};
use crate::shell::Scene;
use crate::widgets::{
    CONTROL_HEIGHT, Face, List, Palette, body, callout, cells, colors, dim, field, filled_button, ink, loaded,
    progress, row, row_from_right,
};

const ROW: f32 = 24.0;

/// How many of the tables need each consent.
struct ConsentCounts {
    bucket_writes: usize,
    sole_writer: usize,
    short_retention: usize,
}

impl ConsentCounts {
    fn of(batch: &BatchPlan) -> Self {
        Self {
            bucket_writes: batch.needing(|consent| matches!(consent, Consent::BucketWrites { .. })),
            sole_writer: batch.needing(|consent| matches!(consent, Consent::SoleWriter { .. })),
            short_retention: batch.needing(|consent| matches!(consent, Consent::ShortRetention { .. })),
        }
    }
}

pub fn show(ui: &mut Ui, form: &mut BatchForm, jobs: &Jobs, scene: &mut Scene) {
    crate::dialogs::draw::title(ui, &format!("{:?} {}", form.kind, count(form.tables.len(), "table")));
    address(ui, &form.folder.to_string());
    let is_planning = form.applied.is_none();
    if is_planning {
        dim(ui, "This is a plan. Nothing has been changed yet.");
        form_field(ui, form.field());
    }
    let load = form.load(jobs);
    ui.push_id("plan", |ui| {
        loaded(ui, scene, &load, |ui, _, batch| {
            if is_planning || form.applying.is_some() {
                ink(&batch.headline(), Face::Bold, colors(ui).text).wrap(ui);
            } else {
                verdict(ui, batch);
            }
            let needs = ConsentCounts::of(batch);
            let consents = needs.short_retention.min(1) * 3 + needs.bucket_writes.min(1) + needs.sole_writer.min(1) * 3;
            let footer = (CONTROL_HEIGHT + 12.0) * (2 + if is_planning { consents } else { 0 }) as f32;
            let room = (ui.available_height() - footer).clamp(2.5 * ROW, 16.5 * ROW);
            List::new("tables", batch.rows.len(), ROW)
                .show(ui, room, |ui, at, rect| line(ui, &batch.rows[at], at, rect));
            if is_planning {
                consent(ui, batch, &needs, form);
            }
        })
    });
    if let Some(job) = &form.applying {
        return progress(ui, &job.busy);
    }
    row_from_right(ui, |ui| {
        if let Some(batch) = load.latest().filter(|batch| is_planning && batch.work().next().is_some()) {
            let disabled_reason =
                if load.busy.is_some() { Some("The plan is being made.") } else { form.disabled_reason(batch) };
            apply_button(ui, batch, form.kind, disabled_reason, scene);
        }
        let close = if is_planning { egui::Button::new("Close") } else { filled_button(ui, "Done", colors(ui).link) };
        if ui.push_id(is_planning, |ui| ui.add(close)).inner.clicked() {
            ui.close();
        }
    });
}

fn apply_button(ui: &mut Ui, batch: &BatchPlan, kind: BatchKind, disabled_reason: Option<&str>, scene: &mut Scene) {
    let (verb, color) = match kind {
        BatchKind::Vacuum => ("Delete", colors(ui).removed),
        BatchKind::Optimize => ("Rewrite", colors(ui).link),
    };
    let button = filled_button(ui, &format!("{verb} {}", batch.amount()), color);
    if ui
        .add_enabled(disabled_reason.is_none(), button)
        .on_disabled_hover_text(disabled_reason.unwrap_or_default())
        .clicked()
    {
        scene.run(Command::ApplyPlan);
    }
}

fn verdict(ui: &mut Ui, batch: &BatchPlan) {
    let [done, failed, left] = batch.outcome_counts();
    let mut text = format!("Done for {}.", count(done, "table"));
    if failed > 0 {
        text += &format!(" It failed for {}.", words::number(failed as u64));
    }
    if batch.refusals() > 0 {
        text += &format!(" It could not be planned for {}.", words::number(batch.refusals() as u64));
    }
    if left > 0 {
        text += &format!(" It was cancelled before the other {}.", words::number(left as u64));
    }
    callout(ui, if failed + left + batch.refusals() == 0 { colors(ui).added } else { colors(ui).warning }, &text);
}

/// Returns a table's mark, its colour, and its sentences with the main one first.
fn state(row: &BatchRow, palette: &Palette) -> (&'static str, Color32, Vec<String>) {
    match (&row.plan, row.outcome.get()) {
        (Err(error), _) | (_, Some(Err(error))) => ("×", palette.removed, vec![words::sentence(&error.to_string())]),
        (_, Some(Ok(outcome))) => {
            ("✓", palette.added, [std::slice::from_ref(&outcome.message), &outcome.warnings].concat())
        }
        (Ok(planned), None) => {
            let summary = &planned.summary;
            let sentences = [std::slice::from_ref(&summary.headline), &summary.warnings].concat();
            match row.work() {
                None => ("○", palette.dim, sentences),
                Some(_) => ("●", if summary.warnings.is_empty() { palette.link } else { palette.warning }, sentences),
            }
        }
    }
}

fn line(ui: &mut Ui, row: &BatchRow, at: usize, rect: Rect) {
    let palette = colors(ui);
    let (mark, color, sentences) = state(row, palette);
    let [mark_place, name, text] = cells(rect, [24.0, -0.26, -0.74]);
    let face_color = if color == palette.dim { palette.dim } else { palette.text };
    ink(mark, Face::Small, color).paint(ui.painter(), mark_place.expand(4.0), Align::Center);
    ink(&row.name, Face::Bold, face_color).paint_whole(ui, name, Align::Min);
    let warnings = format!(" {}", sentences[1..].join(" "));
    let message = ink(&sentences[0], Face::Small, face_color).and(&warnings, Face::Small, palette.warning);
    message.paint_whole(ui, text, Align::Min);
    let whole = words::printable(&format!("{}: {}", row.name, sentences.join(" "))).into_owned();
    let response = ui.interact(rect, ui.make_persistent_id(at), Sense::hover());
    response.widget_info(|| egui::WidgetInfo::labeled(egui::Role::ListItem, true, &whole));
}

fn consent(ui: &mut Ui, batch: &BatchPlan, needs: &ConsentCounts, form: &mut BatchForm) {
    if form.kind == BatchKind::Optimize && batch.work().next().is_some() {
        dim(ui, "No row changes. The old files stay for time travel until a vacuum, so the folders grow for now.");
    }
    if form.kind == BatchKind::Vacuum && batch.work().next().is_some() && needs.short_retention == 0 {
        dim(ui, "This cannot be undone. Point at a row to read all of it.");
    }
    if needs.short_retention > 0 {
        let tables = count(needs.short_retention, "table");
        let text = format!(
            "This is shorter than the retention of {tables}. Files that a running writer or query needs may go, and \
             older versions will no longer be readable. This cannot be undone."
        );
        callout(ui, colors(ui).warning, &text);
        row(ui, |ui| {
            let name = form.folder_name();
            body(ui, "To allow this, type the folder's name");
            field(ui, &mut form.typed_name, "The folder's name", &words::printable(&name), 220.0);
        });
    }
    if needs.sole_writer > 0 {
        let text = format!(
            "In {} of these on S3, another writer can overwrite a commit that deltaglass makes at the same moment. \
             A table's own plan names that writer.",
            words::number(needs.sole_writer as u64)
        );
        callout(ui, colors(ui).removed, &text);
        ui.checkbox(&mut form.is_sole_writer, "No other writer is running on these tables");
    }
    if needs.bucket_writes > 0 {
        ui.checkbox(&mut form.allows_writes, "Allow deltaglass to write to these tables");
    }
}
