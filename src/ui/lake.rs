//! A folder of tables as a tree. A catalog's is in `catalog.rs`.

use egui::{Align, Frame, Margin, Rect, Ui, Vec2};

use super::tabs::storage::severity_color;
use super::theme::{Face, colors};
use super::widgets::controls::{callout, empty, field, padded};
use super::widgets::ink::{dim, headline, ink};
use super::widgets::list::{List, cells, list_row};
use super::{Scene, catalog};
use crate::app::Command;
use crate::app::jobs::Jobs;
use crate::app::lake::{Brief, FolderTree, Lake, TreeLine};
use crate::delta::Result;
use crate::delta::store::Address;
use crate::words;

pub fn page(ui: &mut Ui, lake: &mut Lake, jobs: &Jobs, scene: &mut Scene) {
    ui.add_space(18.0);
    match lake {
        Lake::Folder(folder) => heading(ui, folder),
        Lake::Catalog(catalog) => catalog::heading(ui, catalog, scene),
    }
    ui.add_space(4.0);
    tree(ui, lake, None, jobs, scene);
}

/// Beside an `open` table, it is narrow.
pub fn tree(ui: &mut Ui, lake: &mut Lake, open: Option<&Address>, jobs: &Jobs, scene: &mut Scene) {
    let margin = if open.is_some() { 14 } else { 20 };
    let (search, hint) = match lake {
        Lake::Folder(folder) => (&mut folder.search, "Search tables"),
        Lake::Catalog(catalog) => (&mut catalog.search, "Search the open schemas"),
    };
    Frame::new()
        .inner_margin(Margin::symmetric(margin, 0))
        .show(ui, |ui| field(ui, search, "Search tables", hint, ui.available_width().min(360.0)));
    let inset = egui::vec2(f32::from(margin) - 6.0, 0.0);
    match lake {
        Lake::Folder(folder) => rows(ui, folder, open, inset, scene),
        Lake::Catalog(catalog) => catalog::rows(ui, catalog, open, inset, jobs, scene),
    }
}

fn heading(ui: &mut Ui, lake: &FolderTree) {
    padded(ui, |ui| {
        headline(ui, &format!("This folder holds {}.", words::count(lake.found.tables.len(), "table")));
        dim(ui, &format!("{} · Open one. Its SQL tab can join the others by name.", lake.folder));
        if let Some(error) = lake.found.skipped.first() {
            let folders = words::count(lake.found.skipped.len(), "folder");
            callout(
                ui,
                colors(ui).warning,
                &format!("{folders} could not be searched. {}", words::sentence(&error.to_string())),
            );
        }
    });
}

fn rows(ui: &mut Ui, lake: &mut FolderTree, open: Option<&Address>, inset: Vec2, scene: &mut Scene) {
    let lines = lake.lines();
    let palette = colors(ui);
    if lines.is_empty() {
        return empty(ui, "No table matches.", "Try part of a folder's name.");
    }
    List::new("tables", lines.len(), 30.0).show(ui, ui.available_height(), |ui, at, rect| {
        let (depth, line) = &lines[at];
        let inner = rect.shrink2(inset);
        let [mut name, facts] = cells(inner, if open.is_some() { [-1.0, 96.0] } else { [-0.28, -0.72] });
        name.min.x += *depth as f32 * 16.0;
        let last_part = |dotted: &'_ str| dotted.rsplit('.').next().unwrap_or_default().to_owned();
        match line {
            TreeLine::Folder(path) => {
                if list_row(ui, path, rect, &format!("Folder {path}"), false).clicked() && !lake.folded.remove(path) {
                    lake.folded.insert(path.clone());
                }
                let arrow = if lake.folded.contains(path) { "▸ " } else { "▾ " };
                ink(arrow, Face::Mono, palette.dim).and(&last_part(path), Face::Body, palette.dim).paint(
                    ui.painter(),
                    name,
                    Align::Min,
                );
            }
            TreeLine::Table(index) => {
                let table = &lake.found.tables[*index];
                let response = list_row(ui, index, rect, &format!("Table {}", table.name), open == Some(&table.root));
                if response.clicked() {
                    scene.run(Command::Open(table.root.to_string()));
                }
                ink(&last_part(&table.name), Face::Bold, palette.text).paint(ui.painter(), name, Align::Min);
                let finding = brief(ui, lake.briefs[*index].get(), facts, open.is_none(), scene);
                response.on_hover_text_at_pointer(finding);
            }
        }
    });
}

/// Draws a table's figures, and gives its worst finding in words.
fn brief(ui: &Ui, brief: Option<&Result<Brief>>, rect: Rect, is_wide: bool, scene: &Scene) -> String {
    let palette = colors(ui);
    let painter = ui.painter();
    let (color, finding) = match brief {
        None => (palette.dim, "Looking…".into()),
        Some(Err(error)) => (palette.removed, words::sentence(&error.to_string())),
        Some(Ok(Brief { worst: Some(worst), .. })) => (severity_color(worst.severity, palette), worst.message.clone()),
        Some(Ok(Brief { is_examined: false, .. })) => {
            (palette.dim, "Its Storage tab has the doctor's findings.".into())
        }
        Some(Ok(_)) => (palette.added, "Nothing is wrong.".into()),
    };
    let [version, size, changed, health] =
        cells(rect, if is_wide { [70.0, 84.0, 170.0, -1.0] } else { [0.0, 66.0, 0.0, 22.0] });
    if let Some(Ok(brief)) = brief {
        ink(&format!("v{}", brief.version), Face::Mono, palette.dim).paint(painter, version, Align::Max);
        ink(&brief.bytes.map_or("?".into(), words::bytes), Face::Small, palette.text).paint(painter, size, Align::Max);
        ink(&scene.clock.short(brief.changed), Face::Small, palette.dim).paint(painter, changed, Align::Center);
    }
    let text = if is_wide { format!("  {finding}") } else { String::new() };
    ink("●", Face::Tiny, color).and(&text, Face::Small, palette.dim).paint(painter, health, Align::Min);
    words::printable(&finding).into()
}
