//! Draws a lakehouse, either as a page of its own or as a tree beside an open table.

use deltaglass_core::words;
use deltaglass_query::analysis::doctor::Severity;
use deltaglass_table::Address;
use egui::{Align, Color32, Frame, Margin, ScrollArea, Stroke, Ui, vec2};

use super::folder::{FolderTree, LakeTab};
use super::summary::TableSummary;
use super::{Lake, catalog_tree, incidents, overview, tables, tree};
use crate::anomalies::rules;
use crate::app::{App, Command};
use crate::jobs::Jobs;
use crate::shell::Scene;
use crate::views::health::severity_color;
use crate::widgets::focus::one_stop;
use crate::widgets::{
    Face, Palette, callout, colors, dim, field, hotspot, ink, link, on_the_left, padded, row_from_right,
};

const TABS: [(LakeTab, &str); 3] =
    [(LakeTab::Anomalies, "Anomalies"), (LakeTab::Tables, "Tables"), (LakeTab::Rules, "Rules")];
const TAB_WIDTH: f32 = 84.0;
const SEARCH_HINT: &str = "Search the open schemas";

pub fn page(ui: &mut Ui, app: &mut App, scene: &mut Scene) {
    ui.add_space(12.0);
    let refusals = tables::BATCH_BUTTONS.map(|(_, kind)| app.disabled_reason(&Command::MaintainFolder(kind)));
    match &mut app.lake {
        Some(Lake::Folder(folder)) => {
            padded(ui, |ui| heading(ui, folder));
            match folder.tab {
                LakeTab::Anomalies => incidents::show(ui, folder, scene),
                LakeTab::Tables => {
                    let shown = folder.sorted();
                    overview::show(ui, folder, &shown, &app.jobs, scene);
                    tables::show(ui, folder, &shown, refusals, scene);
                }
                LakeTab::Rules => padded(ui, |ui| all_rules(ui, folder, scene)),
            }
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

fn heading(ui: &mut Ui, lake: &mut FolderTree) {
    let palette = colors(ui);
    row_from_right(ui, |ui| {
        let (_, strip) = ui.allocate_space(vec2(TAB_WIDTH * TABS.len() as f32, 28.0));
        one_stop(ui, "lake tabs", || {
            for (at, (tab, name)) in TABS.into_iter().enumerate() {
                let left = strip.left() + TAB_WIDTH * at as f32;
                let rect = strip.with_min_x(left).with_max_x(left + TAB_WIDTH);
                let response = hotspot(ui, name, rect, &format!("{name} tab"), lake.tab == tab);
                let color = if lake.tab == tab || response.hovered() { palette.text } else { palette.dim };
                let text = ink(name, Face::Body, color).paint(ui.painter(), rect, Align::Center);
                if lake.tab == tab {
                    ui.painter().hline(text.x_range(), rect.bottom(), Stroke::new(2.0, palette.link));
                }
                if response.clicked() {
                    lake.tab = tab;
                    ui.ctx().request_repaint();
                }
            }
        });
        let headline = match lake.tab {
            LakeTab::Anomalies => lake.findings().headline(lake.watch.has_finished_a_round()),
            LakeTab::Tables => overview::headline(lake),
            LakeTab::Rules => "Each rule is checked at every version of its table.".into(),
        };
        on_the_left(ui, |ui| ink(&headline, Face::Headline, palette.text).line(ui));
    });
    if let Some(error) = lake.found.skipped.first() {
        let folders = words::count(lake.found.skipped.len(), "folder");
        let text = format!("{folders} could not be searched. {}", words::sentence(&error.to_string()));
        callout(ui, palette.warning, &text);
    }
}

fn all_rules(ui: &mut Ui, lake: &FolderTree, scene: &mut Scene) {
    dim(
        ui,
        "To add one, open a table. Choose “Keep as a rule” on a filter or a trace, or “Add a rule” in the Table menu.",
    );
    ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
        ui.set_max_width(ui.available_width().min(860.0));
        for (listed, table) in lake.found.tables.iter().zip(&lake.findings().tables) {
            let Some(report) = table.report().filter(|report| !report.rules.is_empty()) else { continue };
            ui.add_space(10.0);
            if link(ui, &listed.name).clicked() {
                scene.run(Command::Open(listed.root.to_string()));
            }
            ui.push_id(&listed.name, |ui| rules::list(ui, report, scene));
        }
    });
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

/// A table's newest anomaly or else its worst finding, in words, and its colour.
pub fn health(lake: &FolderTree, table: usize, palette: &Palette) -> (String, Color32) {
    let anomaly = lake.findings().tables.get(table).and_then(|own| own.open.first());
    match (lake.summary(table), anomaly) {
        (Some(Err(error)), _) => (words::sentence(&error.to_string()), palette.removed),
        (Some(Ok(TableSummary { worst: Some(worst), .. })), _)
            if anomaly.is_none() || worst.severity == Severity::Error =>
        {
            // The rest of a finding is advice, which the table's own Health view gives.
            let first_sentence = worst.message.split_inclusive(". ").next().unwrap_or_default();
            let kind = words::capitalized(&worst.code.replace('-', " "));
            let lead = if worst.severity == Severity::Error { String::new() } else { format!("{kind}: ") };
            (lead + first_sentence.trim_end(), severity_color(worst.severity, palette))
        }
        (_, Some(anomaly)) if anomaly.headline.starts_with(&anomaly.span()) => {
            (anomaly.headline.clone(), palette.removed)
        }
        (_, Some(anomaly)) => (format!("{}: {}", anomaly.span(), anomaly.headline), palette.removed),
        (None, None) => ("Looking…".into(), palette.dim),
        (Some(Ok(TableSummary { is_examined: false, .. })), None) => ("Not examined yet.".into(), palette.dim),
        (Some(Ok(_)), None) => ("Its log and its files are sound.".into(), palette.added),
    }
}
