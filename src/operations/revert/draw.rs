//! Draws the rows in a revert's plan: what has happened to each since, what it becomes, and the conflicts.

use std::sync::Arc;

use deltaglass_core::words::{self, count};
use deltaglass_maintain::revert::{Conflict, ConflictKind, LeftOut, Revert};
use egui::{Align, Rect, Sense, Stroke, Ui, vec2};

use crate::grid::Grid;
use crate::jobs::Jobs;
use crate::operations::changed_rows::{ChangedRows, HEIGHT, ROW, RowList, choose_list};
use crate::operations::form::{Form, Input, Preview};
use crate::shell::Scene;
use crate::widgets::charts::stack;
use crate::widgets::{Face, Ink, List, cells, colors, dim, ink, wrapped_row};

/// The labels of the form's ticks, in the order of a plan's counts.
pub const TICKS: [&str; 3] = ["Set back", "Bring back", "Delete"];
pub const KEEP_NEW_ROWS: &str = "Keep the new rows, as if it had appended";
/// The cells hold the row, the column, its three values, and the cause.
const WIDTHS: [f32; 6] = [-0.2, -0.13, -0.12, -0.12, -0.12, -0.31];

pub struct RevertedRows {
    pub plan: Arc<Revert>,
    pub rows: ChangedRows,
}

impl Preview for RevertedRows {
    fn rows(&self, ui: &mut Ui, form: &mut dyn Form, grid: &mut Grid, jobs: &Jobs, scene: &mut Scene) {
        let plan = &*self.plan;
        key_choice(ui, plan, form);
        if plan.is_overwrite || plan.options.keeps_new_rows {
            tick(ui, form, KEEP_NEW_ROWS, KEEP_NEW_ROWS);
        }
        if plan.had_changes && plan.changes.total() + plan.counts.conflicts > 0 {
            counts_bar(ui, plan);
        }
        if let Some(list) = choose(ui, plan, form)
            && !self.rows.show(ui, list, grid, jobs, scene)
        {
            conflict_list(ui, plan);
        }
    }
}

/// Draws the form's tick that has this `name`.
fn tick(ui: &mut Ui, form: &mut dyn Form, name: &str, label: &str) {
    for field in form.fields().into_iter().filter(|field| field.label == name) {
        if let Input::Tick(is_ticked) = field.input {
            ui.push_id(name, |ui| ui.checkbox(is_ticked, label).accessible_name(name));
        }
    }
}

/// Draws each count after its tick. Returns the list of rows that is chosen.
fn choose(ui: &mut Ui, plan: &Revert, form: &mut dyn Form) -> Option<usize> {
    let counts = plan.changes.counts();
    let conflicts = plan.counts.conflicts;
    let LeftOut { set_back, bring_back, delete } = plan.options.left_out;
    let is_left_out = [set_back, bring_back, delete];
    if plan.changes.total() + conflicts == 0 && !is_left_out.contains(&true) {
        return None;
    }
    let first_verb = if plan.had_changes { "to set back" } else { "to fill from older files" };
    let kinds = [("~", first_verb), ("+", "to bring back"), ("−", "to delete")];
    let list = |((sign, verb), rows)| RowList { label: format!("{sign} {} {verb}", words::number(rows)), rows };
    let mut lists = Vec::from_iter(kinds.into_iter().zip(counts).map(list));
    lists.push(RowList { label: count(conflicts, "conflict"), rows: conflicts });
    let has_ticks = plan.had_changes && !plan.options.keeps_new_rows;
    choose_list(ui, &lists, TICKS.len(), |ui, at| match is_left_out.get(at).filter(|_| has_ticks) {
        Some(true) => {
            let rows = Some(plan.counts.left_out[at]).filter(|rows| *rows > 0).map_or("rows".into(), words::number);
            tick(ui, form, TICKS[at], &format!("{} {rows} {}", kinds[at].0, kinds[at].1));
        }
        Some(false) if counts[at] > 0 => {
            tick(ui, form, TICKS[at], "");
            ui.add_space(-6.0);
        }
        _ => {}
    })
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

/// Shows what has become of the rows since, if anything has.
fn counts_bar(ui: &mut Ui, plan: &Revert) {
    let palette = colors(ui);
    let counts = &plan.counts;
    let parts = [
        (plan.changes.total() - counts.changed_elsewhere, palette.added, "As the commit left them"),
        (counts.changed_elsewhere, palette.link, "Changed later in other columns"),
        (counts.settled, palette.dim, "Already deleted or set back"),
        (counts.conflicts, palette.warning, "In conflict"),
    ];
    if parts[1..].iter().all(|(rows, ..)| *rows == 0) {
        return;
    }
    let (rect, _) = ui.allocate_exact_size(vec2(ui.available_width(), 14.0), Sense::hover());
    stack(ui.painter(), rect, &parts.map(|(rows, color, _)| (rows, color)), 2.0);
    let mut legend = Ink::default();
    for (rows, color, outcome) in parts.into_iter().filter(|(rows, ..)| *rows > 0) {
        let label = format!("{outcome}: {}     ", count(rows, "row"));
        legend = legend.and("■ ", Face::Small, color).and(&label, Face::Small, palette.dim);
    }
    legend.wrap(ui);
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
