//! Draws a version as its log files, its data files and its rows, joined by lines. Pointing at one lights the others.

mod cards;
mod fitting;
mod layout;
mod links;
mod motion;

use std::sync::Arc;

use deltaglass_core::words;
use deltaglass_query::analysis::anatomy::{Anatomy, FileCard, FileRow, LogCard};
use egui::{Role, Sense, Ui, WidgetInfo, vec2};
use itertools::Itertools;

use crate::widgets::focus::FocusGroup;
use crate::widgets::{Face, colors, hotspot, ink};
use layout::Layout;
use links::Lit;
use motion::Motion;

#[derive(Default)]
pub struct AnatomyPicture {
    motion: Motion,
}

pub enum Clicked<'a> {
    Log(&'a LogCard),
    File(&'a FileCard),
}

impl AnatomyPicture {
    /// Fills the room that is left. `files_read` are the files that a query could not skip.
    pub fn show<'a>(
        &mut self,
        ui: &mut Ui,
        anatomy: &'a Arc<Anatomy>,
        files_read: Option<&[String]>,
    ) -> Option<Clicked<'a>> {
        let (_, room) = ui.allocate_space(ui.available_size());
        let mut layout = Layout::of(anatomy, room.shrink2(vec2(0.0, 4.0)));
        let arrival = self.motion.apply(ui, anatomy, &mut layout);
        let pointer = ui.ctx().pointer_hover_pos().filter(|_| ui.rect_contains_pointer(room));
        let lit = pointer.map(|pointer| Lit::at(pointer, anatomy, &layout)).unwrap_or_default();
        let painter = ui.painter().with_clip_rect(room.expand(2.0).intersect(ui.clip_rect()));
        let palette = colors(ui);
        links::paint(&painter, palette, anatomy, &layout, &lit, arrival);
        cards::Cards { painter: &painter, palette, anatomy, layout: &layout, lit: &lit, files_read }.paint();
        interact(ui, anatomy, &layout)
    }
}

/// Gives each card its name for the keyboard and for a screen reader, and its real path on hover.
fn interact<'a>(ui: &Ui, anatomy: &'a Anatomy, layout: &Layout) -> Option<Clicked<'a>> {
    let mut clicked = None;
    let mut group = FocusGroup::begin(ui, "anatomy", layout.log.len() + layout.files.len(), None);
    for (at, place) in layout.log.iter().enumerate() {
        let card = &anatomy.log[place.card];
        let actions = card.lines.iter().map(|line| &line.text).join(", ");
        let name = format!("In the log, {}, {}: {actions}", card.name, card.title);
        let response = group.item(at, || hotspot(ui, ("log", at), place.rect, &name, false));
        if response.on_hover_text_at_pointer(words::printable(&card.path)).clicked() {
            clicked = Some(Clicked::Log(card));
        }
    }
    for (at, place) in layout.files.iter().enumerate() {
        let card = &anatomy.files[place.card];
        let name =
            format!("On disk, {}, {}: {}", card.name, card.state.name(), card.rows.iter().map(spoken).join(", "));
        let response = group.item(layout.log.len() + at, || hotspot(ui, ("file", at), place.rect, &name, false));
        let describe = |ui: &mut Ui| {
            ink(&card.file.path, Face::MonoSmall, colors(ui).text).wrap(ui);
            let details = [Some(card.state.name()), card.caption.as_deref(), card.damage.as_deref()];
            ink(&details.into_iter().flatten().join(" · "), Face::Small, colors(ui).dim).wrap(ui);
        };
        if response.on_hover_ui_at_pointer(describe).clicked() {
            clicked = Some(Clicked::File(card));
        }
    }
    let rows = || layout.table_rows.iter().map(|&(file, row)| values(&anatomy.files[file].rows[row])).join(", ");
    let name = format!("The table at version {}: {}", anatomy.version, anatomy.trouble.clone().unwrap_or_else(rows));
    let table = ui.interact(layout.table, ui.make_persistent_id("anatomy's table"), Sense::hover());
    table.widget_info(|| WidgetInfo::labeled(Role::Label, true, &name));
    clicked
}

fn values(row: &FileRow) -> String {
    row.cells.iter().map(|cell| cell.text.as_deref().unwrap_or("null")).join(" ")
}

fn spoken(row: &FileRow) -> String {
    row.tag.as_ref().map_or_else(|| values(row), |tag| format!("{} ({})", values(row), tag.name()))
}
