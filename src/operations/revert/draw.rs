//! Draws the rows in a revert's plan: what has happened to each since, what it becomes, and the conflicts.

use std::sync::Arc;

use deltaglass_core::words::{self, count};
use deltaglass_maintain::revert::{Conflict, ConflictKind, Revert};
use egui::{Align, Rect, Sense, Stroke, Ui, UiBuilder, vec2};

use crate::grid::Grid;
use crate::grid::sheet::Sheet;
use crate::jobs::Jobs;
use crate::operations::form::{Form, Input, Preview};
use crate::shell::Scene;
use crate::widgets::charts::stack;
use crate::widgets::{Face, Ink, List, cells, chip, colors, dim, ink, wrapped_row};

const HEIGHT: f32 = 174.0;
const ROW: f32 = 26.0;
/// The cells hold the row, the column, its three values, and the cause.
const WIDTHS: [f32; 6] = [-0.2, -0.13, -0.12, -0.12, -0.12, -0.31];

pub struct RevertedRows {
    pub plan: Arc<Revert>,
    /// The rows that the revert updates, inserts and deletes.
    pub sheets: [Arc<Sheet>; 3],
}

impl Preview for RevertedRows {
    fn rows(&self, ui: &mut Ui, form: &mut dyn Form, grid: &mut Grid, jobs: &Jobs, scene: &mut Scene) {
        key_choice(ui, &self.plan, form);
        rows(ui, &self.plan, &self.sheets, grid, jobs, scene);
    }
}

/// Draws a button for each likely key while the plan waits for one. A click fills in the form's key.
fn key_choice(ui: &mut Ui, plan: &Revert, form: &mut dyn Form) {
    let Some(question) = &plan.key_question else { return };
    wrapped_row(ui, |ui| {
        for key in &question.likely_keys {
            if !ui.button(words::printable(&words::clipped(&format!("Match on {}", words::list(key)), 60))).clicked() {
                continue;
            }
            for field in form.fields() {
                if let Input::Columns { chosen, .. } = field.input {
                    chosen.clone_from(key);
                }
            }
        }
    });
    dim(
        ui,
        "A key is the columns that no two rows share, and that no update changes. Choose any under “Match rows on”.",
    );
}

fn rows(ui: &mut Ui, plan: &Revert, sheets: &[Arc<Sheet>; 3], grid: &mut Grid, jobs: &Jobs, scene: &mut Scene) {
    let conflicts = plan.counts.conflicts;
    if plan.changes.total() + conflicts == 0 {
        return;
    }
    counts_bar(ui, plan);
    let [updated, inserted, deleted] = plan.changes.counts();
    let lists = [
        (updated, format!("~ {} to set back", words::number(updated))),
        (inserted, format!("+ {} to bring back", words::number(inserted))),
        (deleted, format!("− {} to delete", words::number(deleted))),
        (conflicts, count(conflicts, "conflict")),
    ];
    let id = ui.make_persistent_id("list");
    let has_rows = |&list: &usize| lists[list].0 > 0;
    let first = [3, 0, 1, 2].into_iter().find(has_rows);
    let mut shown = ui.data(|data| data.get_temp(id)).filter(has_rows).or(first).unwrap_or(0);
    wrapped_row(ui, |ui| {
        for list in (0..lists.len()).filter(has_rows) {
            if chip(ui, &lists[list].1, shown == list).clicked() {
                shown = list;
                ui.data_mut(|data| data.insert_temp(id, list));
            }
        }
    });
    let Some(sheet) = sheets.get(shown) else { return conflict_list(ui, plan) };
    let (_, rect) = ui.allocate_space(vec2(ui.available_width(), HEIGHT.min(44.0 + ROW * sheet.rows as f32)));
    let mut inner = ui.new_child(UiBuilder::new().id_salt("rows").max_rect(rect));
    inner.shrink_clip_rect(rect);
    grid.show(&mut inner, sheet, jobs, None, scene);
}

fn counts_bar(ui: &mut Ui, plan: &Revert) {
    let palette = colors(ui);
    let counts = &plan.counts;
    let parts = [
        (plan.changes.total() - counts.changed_elsewhere, palette.added, "untouched since"),
        (counts.changed_elsewhere, palette.link, "changed in other cells"),
        (counts.settled, palette.dim, "gone or back already"),
        (counts.conflicts, palette.warning, "changed again"),
    ];
    let (rect, _) = ui.allocate_exact_size(vec2(ui.available_width(), 14.0), Sense::hover());
    stack(ui.painter(), rect, &parts.map(|(rows, color, _)| (rows, color)), 2.0);
    let mut legend = Ink::default();
    for (rows, color, outcome) in parts.into_iter().filter(|(rows, ..)| *rows > 0) {
        let label = format!("{} {outcome}     ", words::number(rows));
        legend = legend.and("■ ", Face::Small, color).and(&label, Face::Small, palette.dim);
    }
    legend.line(ui);
}

fn conflict_list(ui: &mut Ui, plan: &Revert) {
    let palette = colors(ui);
    let [first, last] = plan.commits.versions();
    let (_, band) = ui.allocate_space(vec2(ui.available_width(), 20.0));
    let headings = ["Row", "Column", &format!("Before v{first}"), &format!("After v{last}"), "Now", "Changed again by"];
    for (at, (heading, place)) in headings.into_iter().zip(cells(band, WIDTHS)).enumerate() {
        ink(heading, Face::Small, palette.dim).paint(ui.painter(), place, alignment(at));
    }
    List::new("conflicts", plan.conflicts.len(), ROW).show(ui, HEIGHT - 28.0, |ui, at, rect| {
        conflict(ui, &plan.conflicts[at], &plan.conflicts[at].cause_name(plan.commits.table()), rect, at);
    });
    if plan.counts.conflicts > plan.conflicts.len() as u64 {
        dim(ui, &format!("These are the first {}.", words::number(plan.conflicts.len() as u64)));
    }
}

fn alignment(cell: usize) -> Align {
    if (2..5).contains(&cell) { Align::Max } else { Align::Min }
}

fn conflict(ui: &Ui, conflict: &Conflict, cause: &str, rect: Rect, at: usize) {
    let palette = colors(ui);
    ui.painter().hline(rect.x_range(), rect.top(), Stroke::new(1.0, palette.line));
    let cell = conflict.cells.first();
    let column = match (cell, conflict.cells.len()) {
        (Some(cell), 1) => cell.column.clone(),
        (Some(cell), more) => format!("{} +{}", cell.column, more - 1),
        (None, _) => "whole row".into(),
    };
    let value = |text: Option<&String>, color| match text {
        Some(text) => ink(text, Face::Mono, color),
        None => ink("–", Face::Mono, palette.dim),
    };
    let now = match conflict.trouble {
        ConflictKind::NotFound => ink("not found", Face::Small, palette.warning),
        ConflictKind::Erased(_) => ink("erased", Face::Small, palette.warning),
        ConflictKind::Unpaired => ink("shares its key", Face::Small, palette.warning),
        _ => value(cell.and_then(|cell| cell.now.as_ref()), palette.warning),
    };
    let texts = [
        ink(&conflict.row, Face::Mono, palette.text),
        ink(&column, Face::Body, palette.text),
        value(cell.and_then(|cell| cell.before.as_ref()), palette.text),
        value(cell.and_then(|cell| cell.after.as_ref()), palette.text),
        now,
        ink(cause, Face::Body, palette.text),
    ];
    for (at, (text, place)) in texts.into_iter().zip(cells(rect, WIDTHS)).enumerate() {
        text.paint(ui.painter(), place, alignment(at));
    }
    let whole = words::printable(&format!("{}: {}, by {cause}", conflict.row, conflict.description())).into_owned();
    let response = ui.interact(rect, ui.make_persistent_id(at), Sense::hover());
    response.widget_info(|| egui::WidgetInfo::labeled(egui::Role::Label, true, &whole));
    response.on_hover_text(whole);
}
