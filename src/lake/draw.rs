//! Draws a lakehouse, either as a page of its own or as a tree beside an open table.

use deltaglass_core::{Result, words};
use deltaglass_table::Address;
use egui::{Color32, Frame, Margin, Ui};

use super::summary::TableSummary;
use super::{Lake, catalog_tree, overview, tables, tree};
use crate::app::{App, Command};
use crate::jobs::Jobs;
use crate::shell::Scene;
use crate::views::storage::draw::severity_color;
use crate::widgets::{Palette, field};

const SEARCH_HINT: &str = "Search the open schemas";

pub fn page(ui: &mut Ui, app: &mut App, scene: &mut Scene) {
    ui.add_space(18.0);
    let refusals = tables::BATCH_BUTTONS.map(|(_, kind)| app.disabled_reason(&Command::MaintainFolder(kind)));
    match &mut app.lake {
        Some(Lake::Folder(folder)) => {
            let shown = folder.sorted();
            overview::show(ui, folder, &shown, &app.jobs, scene);
            tables::show(ui, folder, &shown, refusals, scene);
        }
        Some(Lake::Catalog(catalog)) => {
            catalog_tree::draw::heading(ui, catalog, &app.jobs, scene);
            ui.add_space(4.0);
            search(ui, &mut catalog.search, SEARCH_HINT, 20);
            catalog_tree::draw::rows(ui, catalog, None, egui::vec2(14.0, 0.0), &app.jobs, scene);
        }
        None => {}
    }
}

/// Draws the narrow tree beside an open table.
pub fn side(ui: &mut Ui, lake: &mut Lake, open: &Address, jobs: &Jobs, scene: &mut Scene) {
    let inset = egui::vec2(8.0, 0.0);
    match lake {
        Lake::Folder(folder) => {
            search(ui, &mut folder.search, "Search tables", 14);
            tree::show(ui, folder, open, inset, scene);
        }
        Lake::Catalog(catalog) => {
            search(ui, &mut catalog.search, SEARCH_HINT, 14);
            catalog_tree::draw::rows(ui, catalog, Some(open), inset, jobs, scene);
        }
    }
}

fn search(ui: &mut Ui, text: &mut String, hint: &str, margin: i8) {
    let frame = Frame::new().inner_margin(Margin::symmetric(margin, 0));
    frame.show(ui, |ui| field(ui, text, "Search tables", hint, ui.available_width().min(360.0)));
}

/// A table's worst finding in words, and its colour.
pub fn health(summary: Option<&Result<TableSummary>>, palette: &Palette) -> (String, Color32) {
    match summary {
        None => ("Looking…".into(), palette.dim),
        Some(Err(error)) => (words::sentence(&error.to_string()), palette.removed),
        Some(Ok(TableSummary { worst: Some(worst), .. })) => {
            let kind = words::capitalized(&worst.code.replace('-', " "));
            (format!("{kind}: {}", worst.message), severity_color(worst.severity, palette))
        }
        Some(Ok(TableSummary { is_examined: false, .. })) => ("Not examined yet.".into(), palette.dim),
        Some(Ok(_)) => ("Nothing is wrong.".into(), palette.added),
    }
}
