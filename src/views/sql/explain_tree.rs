//! Draws a query's plans as trees.

use egui::{Color32, Margin, Pos2, ScrollArea, Shape, Stroke, Ui, pos2};

use super::explain::{ExplainedPlan, Operator};
use super::highlight::append_sql;
use crate::widgets::{Face, Ink, Palette, card, chip, colors, dim, ink, on_the_left, on_the_right, row};

const INDENT: f32 = 18.0;
/// Deeper operators stand at this depth, so that their text keeps some room.
const MAX_DEPTH: usize = 16;
const MAX_OPERATORS: usize = 300;
const MAX_DETAIL: usize = 1000;

pub fn show(ui: &mut Ui, plans: &[ExplainedPlan]) {
    let margin = Margin { left: 20, right: 20, top: 2, bottom: 16 };
    ScrollArea::vertical().id_salt("plans").auto_shrink(false).content_margin(margin).show(ui, |ui| {
        ui.spacing_mut().item_spacing.y = 10.0;
        for (at, plan) in plans.iter().enumerate() {
            ui.push_id(at, |ui| card(ui, colors(ui).line, |ui| tree(ui, plan)));
        }
    });
}

fn tree(ui: &mut Ui, plan: &ExplainedPlan) {
    let palette = colors(ui);
    ui.spacing_mut().item_spacing.y = 6.0;
    row(ui, |ui| {
        on_the_right(ui, |ui| {
            if chip(ui, "Copy", false).clicked() {
                ui.ctx().copy_text(plan.text.clone());
            }
            on_the_left(ui, |ui| ink(&plan.title, Face::Bold, palette.text).line(ui));
        });
    });
    // This stack holds the dot of the last operator at each depth.
    let mut dots: Vec<Pos2> = Vec::new();
    for operator in plan.operators.iter().take(MAX_OPERATORS) {
        if operator.name.is_empty() {
            ink(&operator.detail, Face::Mono, palette.text).line(ui);
            continue;
        }
        let depth = operator.depth.min(MAX_DEPTH);
        let dot = ui.cursor().min + egui::vec2(5.0 + depth as f32 * INDENT, 9.0);
        dots.truncate(depth);
        if let Some(parent) = dots.last() {
            let elbow = vec![pos2(parent.x, parent.y + 6.0), pos2(parent.x, dot.y), pos2(dot.x - 6.0, dot.y)];
            ui.painter().add(Shape::line(elbow, Stroke::new(1.0, palette.dim.gamma_multiply(0.5))));
        }
        ui.painter().circle_filled(dot, 3.5, color_of(&operator.name, palette));
        dots.push(dot);
        ui.horizontal_top(|ui| {
            ui.add_space(16.0 + depth as f32 * INDENT);
            ui.vertical(|ui| describe(ui, operator));
        });
    }
    if plan.operators.len() > MAX_OPERATORS {
        dim(ui, &format!("And {} more, which Copy includes.", plan.operators.len() - MAX_OPERATORS));
    }
}

fn describe(ui: &mut Ui, operator: &Operator) {
    let palette = colors(ui);
    ui.spacing_mut().item_spacing.y = 1.0;
    let mut name = ink(&operator.name, Face::Bold, palette.text).and("  ", Face::Body, palette.text);
    if !operator.metrics.is_empty() {
        name.and(&operator.metrics.join(" · "), Face::Small, palette.change_data).selectable(ui);
        name = Ink::default();
    }
    if !operator.detail.is_empty() || operator.metrics.is_empty() {
        append_sql(name, &operator.detail, MAX_DETAIL, palette).selectable(ui);
    }
}

/// Scanning, filtering, combining and sorting each have a colour.
fn color_of(name: &str, palette: &Palette) -> Color32 {
    let is = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
    match () {
        () if is(&["Scan", "Source", "Table"]) => palette.added,
        () if is(&["Filter", "Limit"]) => palette.warning,
        () if is(&["Join", "Aggregate", "Window", "Union"]) => palette.link,
        () if is(&["Sort"]) => palette.rearranged,
        () => palette.dim,
    }
}
