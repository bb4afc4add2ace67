//! Draws the dialog that copies the current view as code.

use deltaglass_core::model::At;
use deltaglass_core::model::definition::CHANGE_FEED;
use deltaglass_maintain::spark::code::Language;
use egui::Ui;
use strum::VariantArray;

use super::CodeForm;
use crate::session::Cursor;
use crate::shell::Scene;
use crate::widgets::{choice, code_block, colors, filled_button, loaded, row_from_right, wrapped_row};

pub fn show(ui: &mut Ui, form: &mut CodeForm, cursor: &Cursor, scene: &mut Scene) {
    super::draw::title(ui, "Copy as code");
    wrapped_row(ui, |ui| {
        for &language in Language::VARIANTS {
            choice(ui, language.name(), &mut form.language, language);
        }
    });
    let commit = cursor.table.commit(cursor.commit_index);
    let request = &mut form.request;
    wrapped_row(ui, |ui| {
        let moments =
            [("By version", At::Version(commit.version)), ("By time", At::Time(commit.time)), ("Latest", At::Latest)];
        ui.add_enabled_ui(!request.stream || request.feed, |ui| {
            for (label, at) in moments {
                ui.radio_value(&mut request.at, at, label);
            }
        });
        ui.add_enabled(form.language.can_stream(), egui::Checkbox::new(&mut request.stream, "As a stream"));
        let has_feed = commit.definition.as_ref().is_ok_and(|definition| definition.is_on(CHANGE_FEED));
        ui.add_enabled(has_feed || request.feed, egui::Checkbox::new(&mut request.feed, "Change data feed"));
    });
    let load = form.load(cursor);
    loaded(ui, scene, &load, |ui, _, code| code_block(ui, code));
    row_from_right(ui, |ui| {
        let copies = ui.add_enabled(load.current().is_some(), filled_button(ui, "Copy", colors(ui).link)).clicked();
        if copies && let Some(code) = load.current() {
            ui.ctx().copy_text(code.to_string());
        }
        if ui.button("Close").clicked() || copies {
            ui.close();
        }
    });
}
