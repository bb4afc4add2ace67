//! The panel on the right: everything about what is selected.

use std::sync::Arc;

use deltaglass_core::{secrets, words};
use deltaglass_table::Settings;
use egui::Ui;

use super::{cell, column, commit, file};
use crate::app::{Command, Selection};
use crate::lake::Lake;
use crate::session::Session;
use crate::shell::Scene;
use crate::views::log::draw::kind_color;
use crate::widgets::{Face, Ink, body, colors, ink, json, loaded, on_the_left, on_the_right, section};

pub fn show(ui: &mut Ui, session: &mut Session, lake: Option<&Lake>, settings: &Settings, scene: &mut Scene) {
    ui.ctx().allow_widget_id_changes_in(ui.clip_rect());
    match session.selection.clone() {
        Selection::Commit => commit::show(ui, session, lake, settings, scene),
        Selection::File(id) => file::show(ui, session, id, scene),
        Selection::Column(name) => column::show(ui, session, &name, scene),
        Selection::Cell { sheet, row, column } => cell::show(ui, session, settings, &sheet, row, column, scene),
        Selection::Action(line) => action(ui, session, &line, scene),
    }
}

/// Draws a heading, with a button that goes back to the commit.
pub fn title(ui: &mut Ui, text: Ink, scene: &mut Scene) {
    ui.horizontal(|ui| {
        on_the_right(ui, |ui| {
            if ui.add(egui::Button::new("×").frame(false)).accessible_name("Back to the commit").clicked() {
                scene.run(Command::Inspect(Selection::Commit));
            }
            on_the_left(ui, |ui| text.line(ui));
        });
    });
}

fn action(ui: &mut Ui, session: &mut Session, line: &Arc<str>, scene: &mut Scene) {
    let commit_index = session.views.log.source(&session.cursor).commit_index;
    loaded(ui, scene, &session.inspector.action(&session.cursor, commit_index, line), |ui, scene, found| {
        let (explained, value) = &**found;
        title(ui, ink(&explained.kind, Face::Bold, kind_color(&explained.kind, colors(ui))), scene);
        body(ui, &explained.sentence);
        section(ui, "Fields · hover for their meaning");
        json::tree(ui, value.get(&explained.kind).unwrap_or(value), Some(&explained.kind), 0);
        section(ui, "As written");
        let line = secrets::redact_json(line);
        if ui.button("Copy the line").clicked() {
            ui.ctx().copy_text(line.to_string());
        }
        ink(&words::clipped(&line, 4000), Face::MonoSmall, colors(ui).dim).selectable(ui);
    });
}
