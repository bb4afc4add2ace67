//! Draws the Table view.

use deltaglass_core::model::protocol::known_feature;
use deltaglass_core::words;
use deltaglass_query::diff::definition::Edit;
use egui::{Align, ScrollArea, Ui};

use super::{Branch, TableDetails, TableView};
use crate::app::Command;
use crate::operations::Operation;
use crate::shell::Scene;
use crate::views::ViewContext;
use crate::widgets::controls::{link, padded, version_link};
use crate::widgets::facts::{fact, fact_with};
use crate::widgets::ink::{Ink, dim, headline, ink, section};
use crate::widgets::list::{List, cells, list_row};
use crate::widgets::theme::{Face, colors, tint};
use crate::widgets::waiting::{loaded, trouble};

/// The most properties, features or writers that are listed.
const LISTED: usize = 100;

pub fn show(ui: &mut Ui, ViewContext { session, .. }: ViewContext<'_>, scene: &mut Scene) {
    let load = session.views.table.load(&session.cursor);
    ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
        padded(ui, |ui| {
            loaded(ui, scene, &load, |ui, scene, shown| {
                headline(ui, &shown.headline);
                match &shown.changes[..] {
                    [] => dim(ui, "Its schema, properties and protocol are those of the version it is compared with."),
                    changes => ink(&format!("It {}.", words::list(changes)), Face::Body, colors(ui).warning).wrap(ui),
                };
                section(ui, "Schema");
                match &shown.schema {
                    Ok(branches) => schema(ui, branches, &mut session.views.table),
                    Err(error) => trouble(ui, error),
                }
                if ui.available_width() > 640.0 {
                    ui.spacing_mut().item_spacing.x = 36.0;
                    ui.columns_const(|[left, right]| {
                        left.spacing_mut().item_spacing.x = 8.0;
                        right.spacing_mut().item_spacing.x = 8.0;
                        left.vertical(|ui| detail(ui, shown));
                        right.vertical(|ui| settings(ui, shown, scene));
                    });
                } else {
                    settings(ui, shown, scene);
                    detail(ui, shown);
                }
                ui.add_space(16.0);
            });
        });
    });
}

fn schema(ui: &mut Ui, branches: &[Branch], view: &mut TableView) {
    let palette = colors(ui);
    List::new("schema", branches.len(), 26.0).show(ui, 12.5 * 26.0, |ui, at, rect| {
        let branch = &branches[at];
        let painter = ui.painter();
        let response = list_row(ui, at, rect, &format!("Field {} {}", branch.path, branch.kind), false);
        if response.clicked() && branch.has_children {
            let was_folded = view.folded.remove(&branch.path);
            if !was_folded {
                view.folded.insert(branch.path.clone());
            }
        }
        let describe = |edit: &Edit| match edit {
            Edit::Added => ("+ added  ".into(), palette.added),
            Edit::Dropped => ("− dropped  ".into(), palette.removed),
            Edit::Renamed { from } => (format!("~ renamed from {from}  "), palette.warning),
            Edit::Retyped { from, .. } => (format!("~ was {from}  "), palette.warning),
        };
        let edits: Vec<(String, _)> = branch.edits.iter().map(describe).collect();
        if let Some((_, color)) = edits.first() {
            painter.rect_filled(rect, 0, tint(*color));
        }
        let [name, kind, remarks] = cells(rect, [-0.34, -0.26, -0.4]);
        let arrow = if view.folded.contains(&branch.path) { "▸ " } else { "▾ " };
        let arrow = if branch.has_children { arrow } else { "" };
        let name = name.with_min_x(name.left() + branch.depth as f32 * 16.0);
        let label = ink(arrow, Face::Mono, palette.dim).and(&branch.name, Face::Body, palette.text);
        label.paint(painter, name, Align::Min);
        ink(&branch.kind, Face::Mono, palette.link).paint_whole(ui, kind, Align::Min);
        let line = edits.iter().fold(Ink::default(), |line, (text, color)| line.and(text, Face::Small, *color));
        line.and(&words::clipped(&branch.remarks, 600), Face::Small, palette.dim).paint_whole(ui, remarks, Align::Min);
        painter.hline(rect.x_range(), rect.bottom() - 0.5, egui::Stroke::new(1.0, palette.line.gamma_multiply(0.55)));
    });
}

fn detail(ui: &mut Ui, shown: &TableDetails) {
    section(ui, "Describe detail");
    for (name, value) in &shown.detail {
        fact(ui, name, value);
    }
}

fn settings(ui: &mut Ui, shown: &TableDetails, scene: &mut Scene) {
    let definition = &shown.snapshot.definition;
    let palette = colors(ui);
    section(ui, "Properties");
    let properties = &definition.metadata.properties;
    for (name, value) in properties.iter().take(LISTED) {
        fact(ui, name, value);
    }
    if properties.is_empty() {
        dim(ui, "None is set, so the defaults apply.");
    } else if properties.len() > LISTED {
        dim(ui, &format!("And {} more, which the Log tab shows.", properties.len() - LISTED));
    }
    if link(ui, "Change the retention…").clicked() {
        scene.run(Command::Maintain(Operation::Retention));
    }
    section(ui, "Protocol features");
    for name in definition.protocol.features().into_iter().take(LISTED) {
        let unknown = ("deltaglass does not know this feature.", palette.warning);
        let (meaning, color) = known_feature(name).map_or(unknown, |feature| (feature.meaning, palette.dim));
        ink(name, Face::Mono, palette.text).and("  ", Face::Small, color).and(meaning, Face::Small, color).wrap(ui);
    }
    if definition.protocol.features().is_empty() {
        dim(ui, "None.");
    }
    if !shown.writers.is_empty() {
        section(ui, "Streaming writers");
    }
    for (name, position) in shown.writers.iter().take(LISTED) {
        fact_with(ui, &words::clipped(name, 22), |ui| {
            version_link(ui, &shown.snapshot.table, position.recorded_at, "", scene);
            ink(&format!("txn version {}, in", position.batch), Face::Body, palette.text).line(ui);
        });
    }
}
