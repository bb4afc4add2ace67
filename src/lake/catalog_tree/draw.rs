//! Draws catalogs, schemas and tables as a tree.

use deltaglass_core::{Error, words};
use deltaglass_table::Address;
use deltaglass_table::unity::{CatalogName, Child, Kind};
use egui::{Align, Rect, Ui, Vec2};

use super::{CatalogLine, CatalogTree};
use crate::app::Command;
use crate::jobs::Jobs;
use crate::shell::Scene;
use crate::widgets::{Face, List, cells, colors, dim, ink, list_row, on_the_left, padded, row_from_right, row_link};

pub fn heading(ui: &mut Ui, tree: &CatalogTree, jobs: &Jobs, scene: &mut Scene) {
    let title = match tree.top.parts().len() {
        0 => "Unity Catalog".into(),
        1 => format!("The catalog {}", tree.top.dotted()),
        _ => format!("The schema {}", tree.top.dotted()),
    };
    padded(ui, |ui| {
        row_from_right(ui, |ui| {
            if ui.button("Connection…").clicked() {
                scene.run(Command::AskForCatalog);
            }
            if !tree.top.parts().is_empty() && ui.button("Anomalies and sizes…").clicked() {
                scene.run(Command::OpenLakehouse(Address::Catalog(tree.top.clone())));
            }
            if let Some(parent) = tree.top.parent()
                && ui.button("↑ Up").clicked()
            {
                scene.run(Command::Open(parent.to_string()));
            }
            on_the_left(ui, |ui| ink(&title, Face::Headline, colors(ui).text).line(ui));
        });
        let host = jobs.config().catalog.host().map(|host| host + " · ").unwrap_or_default();
        dim(ui, &format!("{host}Open a table. Its SQL view can join any other by its three-part name."));
    });
}

pub fn rows(ui: &mut Ui, tree: &mut CatalogTree, open: Option<&Address>, inset: Vec2, jobs: &Jobs, scene: &mut Scene) {
    let lines = tree.lines(jobs);
    List::new("catalog", lines.len(), 30.0).show(ui, ui.available_height(), |ui, at, rect| {
        let (depth, line) = &lines[at];
        let inner = rect.shrink2(inset);
        let indent = *depth as f32 * 16.0;
        let [mut rest] = cells(inner, [-1.0]);
        rest.min.x += indent;
        match line {
            CatalogLine::Loading => remark(ui, "Loading…", rest),
            CatalogLine::Empty => remark(ui, "Nothing here that you may see.", rest),
            CatalogLine::Failed(error) => failure(ui, error, at, [rect, rest], scene),
            CatalogLine::Child(listing, at) => {
                let child = &listing[*at];
                let is_open = open.and_then(Address::as_catalog_name) == Some(&child.name);
                let label = format!("{} {}", words::capitalized(child.kind.name()), child.name.dotted());
                let response = list_row(ui, &child.name, rect, &label, is_open);
                if response.clicked() {
                    choose(&child.name, tree, scene);
                }
                // The wide page shows the detail in a column, so only the narrow tree needs a tooltip.
                if let Some(detail) = child.comment.as_ref().or(child.location.as_ref()).filter(|_| open.is_some()) {
                    response.on_hover_text_at_pointer(words::printable(&words::clipped(detail, 300)));
                }
                let widths = if open.is_some() { [-1.0, 0.0, 0.0] } else { [-0.28, 150.0, -0.72] };
                let mut places = cells(inner, widths);
                places[0].min.x += indent;
                paint(ui, child, places, tree.unfolded.contains(&child.name), open.is_none());
                if open.is_none() && child.kind == Kind::Schema {
                    let name = format!("Anomalies and sizes of {}", child.name.dotted());
                    if row_link(ui, "Anomalies and sizes…", places[2], &name) {
                        scene.run(Command::OpenLakehouse(Address::Catalog(child.name.clone())));
                    }
                }
            }
        }
    });
}

fn remark(ui: &Ui, text: &str, place: Rect) {
    ink(text, Face::Small, colors(ui).dim).paint(ui.painter(), place, Align::Min);
}

fn failure(ui: &mut Ui, error: &Error, at: usize, [row, text]: [Rect; 2], scene: &mut Scene) {
    let sentence = words::sentence(&error.to_string());
    if list_row(ui, ("failure", at), row, &sentence, false).on_hover_text("Click to try again").clicked() {
        scene.run(Command::Refresh);
    }
    ink(&sentence, Face::Small, colors(ui).removed).paint_whole(ui, text, Align::Min);
}

/// Opens a table, and folds or unfolds a catalog or a schema.
fn choose(name: &CatalogName, tree: &mut CatalogTree, scene: &mut Scene) {
    if name.is_table() {
        scene.run(Command::Open(name.to_string()));
    } else {
        crate::lake::toggle(&mut tree.unfolded, name.clone());
    }
}

fn paint(ui: &Ui, child: &Child, [name, kind, detail]: [Rect; 3], is_unfolded: bool, is_wide: bool) {
    let palette = colors(ui);
    let painter = ui.painter();
    let own = child.name.last().unwrap_or_default();
    let arrow = || ink(if is_unfolded { "▾ " } else { "▸ " }, Face::Mono, palette.dim);
    let text = match &child.kind {
        Kind::Catalog => arrow().and(own, Face::Bold, palette.text),
        Kind::Schema => arrow().and(own, Face::Body, palette.text),
        Kind::Delta => ink("●  ", Face::Tiny, palette.added).and(own, Face::Bold, palette.text),
        Kind::Other(what) => {
            let text = ink("○  ", Face::Tiny, palette.dim).and(own, Face::Body, palette.dim);
            if is_wide { text } else { text.and(&format!("  {what}"), Face::Tiny, palette.dim) }
        }
    };
    text.paint(painter, name, Align::Min);
    if is_wide {
        let color = if child.kind == Kind::Delta { palette.text } else { palette.dim };
        ink(&words::capitalized(child.kind.name()), Face::Small, color).paint(painter, kind, Align::Min);
        let comment = child.comment.as_deref().filter(|comment| !comment.is_empty());
        let text = comment.or(child.location.as_deref().filter(|_| child.name.is_table())).unwrap_or_default();
        ink(&words::clipped(text, 300), Face::Small, palette.dim).paint_whole(ui, detail, Align::Min);
    }
}
