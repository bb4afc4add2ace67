//! Draws the Schema view.

use deltaglass_core::model::protocol::known_feature;
use deltaglass_core::words;
use deltaglass_query::diff::definition::ColumnEdit;
use egui::{Align, ScrollArea, Ui};

use super::{SchemaNode, SchemaView, TableDetails};
use crate::app::Command;
use crate::operations::Operation;
use crate::operations::revert::RevertScope;
use crate::shell::Scene;
use crate::views::ViewContext;
use crate::widgets::facts::fact_with;
use crate::widgets::{
    Face, Ink, List, cells, colors, dim, error_box, fact, fold, headline, ink, link, list_row, loaded, padded,
    row_link, section, tint, version_link,
};

/// The most properties, features or writers that are listed.
const MAX_LISTED: usize = 100;

pub fn show(ui: &mut Ui, ViewContext { session, .. }: ViewContext<'_>, scene: &mut Scene) {
    let load = session.views.schema.load(&session.cursor);
    ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
        padded(ui, |ui| {
            loaded(ui, scene, &load, |ui, scene, shown| {
                headline(ui, &shown.headline);
                if !shown.changes.is_empty() {
                    ink(&format!("It {}.", words::list(&shown.changes)), Face::Body, colors(ui).warning).wrap(ui);
                }
                match &shown.schema {
                    Ok(nodes) => schema(ui, nodes, &mut session.views.schema, scene),
                    Err(error) => error_box(ui, error),
                }
                settings(ui, shown, scene);
                ui.add_space(6.0);
                if fold(ui, "Details", &mut session.views.schema.shows_details) {
                    details(ui, shown, scene);
                }
                ui.add_space(16.0);
            });
        });
    });
}

fn schema(ui: &mut Ui, nodes: &[SchemaNode], view: &mut SchemaView, scene: &mut Scene) {
    let palette = colors(ui);
    List::new("schema", nodes.len(), 26.0).show(ui, 16.5 * 26.0, |ui, at, rect| {
        let node = &nodes[at];
        let painter = ui.painter();
        let response = list_row(ui, at, rect, &format!("Field {} {}", node.path, node.kind), false);
        if response.clicked() && node.has_children {
            let was_folded = view.folded.remove(&node.path);
            if !was_folded {
                view.folded.insert(node.path.clone());
            }
        }
        let describe = |edit: &ColumnEdit| match edit {
            ColumnEdit::Added => ("+ added  ".into(), palette.added),
            ColumnEdit::Dropped => ("− dropped  ".into(), palette.removed),
            ColumnEdit::Renamed { from } => (format!("~ renamed from {from}  "), palette.warning),
            ColumnEdit::Retyped { from, .. } => (format!("~ was {from}  "), palette.warning),
        };
        let edits: Vec<(String, _)> = node.edits.iter().map(describe).collect();
        if let Some((_, color)) = edits.first() {
            painter.rect_filled(rect, 0, tint(*color));
        }
        let [name, kind, mut remarks] = cells(rect, [-0.34, -0.26, -0.4]);
        if node.edits.contains(&ColumnEdit::Dropped) && scene.revert_refusal.is_none() {
            let place;
            (remarks, place) = remarks.split_left_right_at_x(remarks.right() - 90.0);
            if row_link(ui, "Bring back…", place, &format!("Bring back {}", node.path)) {
                scene.run(Command::Revert(RevertScope::Column(node.path.clone())));
            }
        }
        let arrow = if view.folded.contains(&node.path) { "▸ " } else { "▾ " };
        let arrow = if node.has_children { arrow } else { "" };
        let name = name.with_min_x(name.left() + node.depth as f32 * 16.0);
        let label = ink(arrow, Face::Mono, palette.dim).and(&node.name, Face::Body, palette.text);
        label.paint(painter, name, Align::Min);
        ink(&node.kind, Face::Mono, palette.link).paint_whole(ui, kind, Align::Min);
        let line = edits.iter().fold(Ink::default(), |line, (text, color)| line.and(text, Face::Small, *color));
        line.and(&words::clipped(&node.remarks, 600), Face::Small, palette.dim).paint_whole(ui, remarks, Align::Min);
        painter.hline(rect.x_range(), rect.bottom() - 0.5, egui::Stroke::new(1.0, palette.line.gamma_multiply(0.55)));
    });
}

fn settings(ui: &mut Ui, shown: &TableDetails, scene: &mut Scene) {
    let definition = &shown.snapshot.definition;
    section(ui, "Properties");
    let properties = &definition.metadata.properties;
    for (name, value) in properties.iter().take(MAX_LISTED) {
        fact(ui, name, value);
    }
    if properties.is_empty() {
        dim(ui, "None is set, so the defaults apply.");
    } else if properties.len() > MAX_LISTED {
        dim(ui, &format!("And {} more, which the Log view shows.", properties.len() - MAX_LISTED));
    }
    if link(ui, "Change the retention…").clicked() {
        scene.run(Command::Maintain(Operation::Retention));
    }
    if !shown.reader_features.is_empty() {
        reader_features(ui, shown, scene);
    }
}

fn details(ui: &mut Ui, shown: &TableDetails, scene: &mut Scene) {
    let palette = colors(ui);
    section(ui, "Describe detail");
    for (name, value) in &shown.detail {
        fact(ui, name, value);
    }
    let mut others = shown.snapshot.definition.protocol.features();
    others.retain(|name| shown.reader_features.iter().all(|feature| feature.name != *name));
    section(ui, "Features that only writers must know");
    for name in others.iter().take(MAX_LISTED) {
        feature(ui, name);
    }
    if others.is_empty() {
        dim(ui, "None.");
    }
    if !shown.writers.is_empty() {
        section(ui, "Streaming writers");
    }
    for (name, position) in shown.writers.iter().take(MAX_LISTED) {
        fact_with(ui, &words::clipped(name, 22), |ui| {
            version_link(ui, &shown.snapshot.table, position.recorded_at, "", scene);
            ink(&format!("txn version {}, in", position.batch), Face::Body, palette.text).line(ui);
        });
    }
}

fn feature(ui: &mut Ui, name: &str) {
    let palette = colors(ui);
    let unknown = ("deltaglass does not know this feature.", palette.warning);
    let (meaning, color) = known_feature(name).map_or(unknown, |feature| (feature.meaning, palette.dim));
    ink(name, Face::Mono, palette.text).and("  ", Face::Small, color).and(meaning, Face::Small, color).wrap(ui);
}

fn reader_features(ui: &mut Ui, shown: &TableDetails, scene: &mut Scene) {
    let palette = colors(ui);
    section(ui, "Features that shut out older readers");
    for own in shown.reader_features.iter().take(MAX_LISTED) {
        feature(ui, &own.name);
        ui.add_space(-4.0);
        ui.horizontal_wrapped(|ui| {
            ui.spacing_mut().item_spacing.x = 4.0;
            let (state, color) = match own.is_in_use {
                Some(true) => (format!("In use: {}.", own.usage), palette.warning),
                Some(false) => (format!("Not in use: {}.", own.usage), palette.added),
                None => ("The log does not say whether it is in use.".into(), palette.dim),
            };
            ink(&state, Face::Body, color).wrap(ui);
            dim(ui, if own.since.is_some() { "Since" } else { "It is older than the log." });
            if let Some(commit_index) = own.since {
                version_link(ui, &shown.snapshot.table, commit_index, "", scene);
            }
        });
    }
    if link(ui, "Make a plain copy for them…").clicked() {
        scene.run(Command::ClonePlain);
    }
}
