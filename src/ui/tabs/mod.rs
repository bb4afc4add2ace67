//! The tab strip, and the view under it.

mod changes;
pub mod files;
pub mod log;
mod recipe;
mod rows;
mod sql;
pub mod storage;
mod table;
mod tiles;

use egui::{Align, Stroke, Ui, UiBuilder, vec2};

use super::Scene;
use super::theme::{Face, colors};
use super::widgets::controls::{callout, chip, on_the_left, on_the_right, padded};
use super::widgets::ink::ink;
use super::widgets::list::hotspot;
use super::workspace::Views;
use crate::app::session::Session;
use crate::app::{App, Command, Tab};

pub fn show(ui: &mut Ui, app: &mut App, views: &mut Views, scene: &mut Scene) {
    let Some(session) = &mut app.session else { return };
    strip(ui, session, scene);
    ui.add_space(8.0);
    let caveat = session
        .cursor
        .table
        .commit(session.cursor.step)
        .definition
        .as_ref()
        .ok()
        .and_then(|table| table.protocol.caveat());
    let troubles = session.trouble.iter().chain(&session.cursor.availability.trouble);
    let mut warnings: Vec<String> = troubles.map(|error| crate::words::sentence(&error.to_string())).collect();
    warnings.extend(caveat.map(Into::into));
    warnings.extend(session.cursor.table.store.warnings.all().into_iter().take(2));
    for text in warnings {
        padded(ui, |ui| callout(ui, colors(ui).warning, &text));
    }
    session.shown = None;
    ui.shrink_clip_rect(ui.max_rect());
    ui.push_id(session.tab.name(), |ui| match session.tab {
        Tab::Files => files::show(ui, session, &app.settings, scene),
        Tab::Rows => rows::show(ui, session, &mut views.rows, scene),
        Tab::Changes => changes::show(ui, session, &mut app.settings, &mut views.changes, scene),
        Tab::Log => log::show(ui, session, scene),
        Tab::Table => table::show(ui, session, scene),
        Tab::Storage => storage::show(ui, session, scene),
        Tab::Sql => {
            let lesson = app
                .school
                .as_ref()
                .filter(|school| school.holds(&session.cursor.table))
                .and_then(|school| school.folder());
            let folder = app.lake.as_ref().map(|lake| lake.folder.clone()).or(lesson);
            sql::show(ui, session, folder, &mut app.settings, &mut views.answer, scene);
        }
    });
}

fn strip(ui: &mut Ui, session: &Session, scene: &mut Scene) {
    let ((_, band), palette) = (ui.allocate_space(vec2(ui.available_width(), 40.0)), colors(ui));
    ui.painter().hline(band.x_range(), band.bottom(), Stroke::new(1.0, palette.line));
    let gap = if band.width() < 620.0 { 11.0 } else { 22.0 };
    let ui = &mut ui.new_child(UiBuilder::new().id_salt("strip").max_rect(band.shrink2(vec2(20.0 - gap / 2.0, 0.0))));
    on_the_left(ui, |ui| {
        ui.spacing_mut().item_spacing.x = 0.0;
        for tab in Tab::ALL {
            let width = ui.painter().layout_no_wrap(tab.name().into(), Face::Body.font(), palette.text).size().x;
            let ((_, rect), is_open) = (ui.allocate_space(vec2(width + gap, band.height())), tab == session.tab);
            let response = hotspot(ui, tab.name(), rect, &format!("{} tab", tab.name()), is_open);
            ink(tab.name(), Face::Body, if is_open || response.hovered() { palette.text } else { palette.dim }).paint(
                ui.painter(),
                rect,
                Align::Center,
            );
            if is_open {
                ui.painter().hline(
                    rect.x_range().shrink(gap / 2.0),
                    rect.bottom() - 1.0,
                    Stroke::new(2.0, palette.link),
                );
            }
            if response.clicked() {
                scene.run(Command::Show(tab));
            }
        }
        ui.spacing_mut().item_spacing.x = 6.0;
        if matches!(session.tab, Tab::Files | Tab::Changes | Tab::Table) {
            on_the_right(ui, |ui| comparison(ui, session, scene));
        }
    });
}

fn comparison(ui: &mut Ui, session: &Session, scene: &mut Scene) {
    let (cursor, table) = (&session.cursor, &session.cursor.table);
    ui.add_space(8.0);
    let previous = if ui.available_width() > 90.0 { "previous ▾" } else { "vs ▾" };
    let label = cursor.pinned_base.map_or(previous.into(), |step| format!("v{} ▾", table.version(step)));
    egui::Popup::menu(&chip(ui, &label, cursor.pinned_base.is_some())).show(|ui| {
        ui.spacing_mut().button_padding = vec2(8.0, 3.0);
        let oldest = crate::app::storage::reach(cursor);
        for (label, base) in
            [("The previous version", None), ("The oldest readable", oldest), ("The latest", Some(table.last_step()))]
        {
            if ui.button(label).clicked() {
                scene.run(Command::CompareWith(base));
            }
        }
        ink("Or Shift-click any version.", Face::Small, colors(ui).dim).word(ui);
    });
    if ui.available_width() > 96.0 {
        ink("Compare with", Face::Body, colors(ui).dim).word(ui);
    }
}
