//! The plan of a repair: a card for each problem, and the question about the rows in doubt.

use std::sync::Arc;

use deltaglass_core::{Progress, Result};
use deltaglass_maintain::Runner;
use deltaglass_maintain::repair::{Doubtful, INTENT, Options, Problem, Repair};
use deltaglass_table::Table;
use egui::Ui;

use super::OperationSpec;
use super::form::{Field, Form, Input, Planned, Preview};
use crate::grid::Grid;
use crate::jobs::Jobs;
use crate::shell::Scene;
use crate::widgets::{Face, body, card, chip, colors, ink, row};

pub const SPEC: OperationSpec = OperationSpec {
    intent: INTENT,
    menu_label: "Repair the table…",
    synonyms: "fsck fix mend broken missing corrupt rescue",
    button: |_| None,
    disabled_reason: |cursor| cursor.table.store.is_plain_parquet().then_some("Plain Parquet has no log to repair."),
    new_form: |cursor, _| {
        Box::new(RepairForm { reads_rows: !cursor.table.store.is_remote(), keeps: false, drops: false })
    },
};

const MAX_CARDS: usize = 30;

#[derive(Clone)]
struct RepairForm {
    reads_rows: bool,
    keeps: bool,
    drops: bool,
}

impl Form for RepairForm {
    fn title(&self, table: &str) -> String {
        format!("Repair {table}")
    }

    fn is_wide(&self) -> bool {
        true
    }

    fn fields(&mut self) -> Vec<Field<'_>> {
        let input = Input::Check { is_ticked: &mut self.reads_rows, text: "Every row, to find damage inside a file" };
        vec![
            Field { label: "Read", input },
            Field { label: "Keep them", input: Input::Tick(&mut self.keeps) },
            Field { label: "Drop them", input: Input::Tick(&mut self.drops) },
        ]
    }

    fn plan(&self, _: Runner, table: &Arc<Table>, progress: &Progress) -> Result<Planned> {
        let doubtful = self.keeps.then_some(Doubtful::Keep).or(self.drops.then_some(Doubtful::Drop));
        let plan = Arc::new(Repair::plan(table, Options { doubtful, reads_rows: Some(self.reads_rows) }, progress)?);
        Ok(Planned { preview: Box::new(Problems(plan.clone())), ..Planned::new(plan, "Repair the table") })
    }
}

struct Problems(Arc<Repair>);

impl Preview for Problems {
    fn rows(&self, ui: &mut Ui, form: &mut dyn Form, _: &mut Grid, _: &Jobs, _: &mut Scene) {
        let Self(plan) = self;
        if plan.is_in_doubt() {
            question(ui, form);
        }
        for problem in plan.problems().iter().take(MAX_CARDS) {
            problem_card(ui, problem, plan.options.doubtful);
        }
        if plan.problems().len() > MAX_CARDS {
            body(ui, &format!("And {} more, which `deltaglass repair` lists.", plan.problems().len() - MAX_CARDS));
        }
    }
}

fn problem_card(ui: &mut Ui, problem: &Problem, answer: Option<Doubtful>) {
    let palette = colors(ui);
    let color = match problem.rows_lost {
        _ if problem.doubt.is_some() => palette.warning,
        Some(0) => palette.added,
        _ => palette.removed,
    };
    card(ui, color.gamma_multiply(0.5), |ui| {
        ui.spacing_mut().item_spacing.y = 5.0;
        ink(&problem.description, Face::Body, palette.text).selectable(ui);
        for detail in &problem.details {
            ink(detail, Face::Small, palette.dim).selectable(ui);
        }
        let mut remedy = |label: &str, text: &str, is_chosen: bool| {
            let (lead, rest) = if is_chosen { (color, palette.text) } else { (palette.dim, palette.dim) };
            ink(label, Face::Bold, lead).and("  ", Face::Body, rest).and(text, Face::Body, rest).wrap(ui);
        };
        match &problem.doubt {
            Some(doubt) => {
                remedy("Keep", &doubt.if_kept, answer != Some(Doubtful::Drop));
                remedy("Drop", &doubt.if_dropped, answer != Some(Doubtful::Keep));
            }
            None => remedy("Remedy", &problem.remedy, true),
        }
    });
}

/// Neither answer is chosen at first, and choosing one clears the other.
fn question(ui: &mut Ui, form: &mut dyn Form) {
    let mut answers = Vec::new();
    for Field { label, input } in form.fields() {
        if let Input::Tick(is_chosen) = input {
            answers.push((label, is_chosen));
        }
    }
    row(ui, |ui| {
        ink("The rows in doubt", Face::Bold, colors(ui).text).word(ui);
        let clicks = Vec::from_iter(answers.iter().map(|(label, is_chosen)| chip(ui, label, **is_chosen).clicked()));
        if clicks.contains(&true) {
            answers.iter_mut().zip(clicks).for_each(|((_, is_chosen), is_clicked)| **is_chosen = is_clicked);
        }
    });
}
