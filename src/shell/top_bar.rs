//! The open tables, the operations' buttons, and the menus.

use deltaglass_core::words;
use egui::{Button, Frame, Margin, Panel, Ui};
use strum::VariantArray;

use super::{Scene, menus, table_tabs};
use crate::app::{App, Command};
use crate::lake::Lake;
use crate::lessons::{self, OpenLesson};
use crate::operations::Operation;
use crate::session::Session;
use crate::widgets::{Face, colors, command_button, ink, on_the_left, on_the_right, pill};

pub fn show(ui: &mut Ui, app: &App, scene: &mut Scene) {
    let frame = Frame::new().fill(colors(ui).panel).inner_margin(Margin::symmetric(14, 0));
    Panel::top("top bar").exact_size(48.0).frame(frame).show(ui, |ui| {
        on_the_left(ui, |ui| {
            ui.menu_button("Menu", |ui| menus(ui, app, scene));
            command_button(ui, "Open…", Command::AskForPath, app, scene);
            on_the_right(ui, |ui| {
                if let Some(session) = &app.session {
                    for &operation in Operation::VARIANTS.iter().rev() {
                        let Some(label) = (operation.spec().button)(&session.cursor) else { continue };
                        ui.push_id(operation, |ui| {
                            command_button(ui, &label, Command::Maintain(operation), app, scene)
                        });
                    }
                    ui.add_space(14.0);
                }
                if app.lessons.is_some() {
                    command_button(ui, "Present", Command::Present, app, scene);
                }
                if ui.add(Button::new("Learn").selected(app.lessons.is_some())).clicked() {
                    scene.run(Command::Learn);
                }
                ui.push_id("writing", |ui| writing_state(ui, app));
                on_the_left(ui, |ui| {
                    ui.push_id("tabs", |ui| table_tabs::show(ui, app, scene));
                    if let Some(session) = &app.session {
                        table_totals(ui, session);
                    } else if let Some(open) = app.lessons.as_ref().and_then(|lessons| lessons.open.as_ref()) {
                        lesson_caption(ui, open);
                    } else if let Some(Lake::Folder(lake)) = app.lake.as_ref().filter(|_| app.current.is_none()) {
                        ui.add_space(4.0);
                        ink(&lake.folder.name().unwrap_or_default(), Face::Bold, colors(ui).text).line(ui);
                    }
                });
            });
        });
    });
}

fn lesson_caption(ui: &mut Ui, open: &OpenLesson) {
    ui.add_space(4.0);
    let table = ink(open.shown_table().map_or("", |named| &named.name), Face::Bold, colors(ui).text);
    table.and(&format!("   {}", lessons::draw::caption(open)), Face::Body, colors(ui).dim).line(ui);
}

fn menus(ui: &mut Ui, app: &App, scene: &mut Scene) {
    ui.set_min_width(120.0);
    ui.spacing_mut().button_padding = egui::vec2(8.0, 4.0);
    for menu in menus::Menu::VARIANTS {
        ui.menu_button(menu.name(), |ui| {
            ui.spacing_mut().button_padding = egui::vec2(8.0, 3.0);
            ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Extend);
            for entry in menu.entries() {
                let disabled_reason = app.disabled_reason(&entry.command);
                let button = Button::new(entry.caption(app)).shortcut_text(entry.keys(ui.ctx()));
                let response = ui.add_enabled(disabled_reason.is_none(), button);
                if response.on_disabled_hover_text(disabled_reason.unwrap_or_default()).clicked() {
                    scene.run(entry.command);
                }
            }
        });
    }
}

fn writing_state(ui: &mut Ui, app: &App) {
    let Some(store) = app.session.as_ref().map(|session| &session.cursor.table.store) else { return };
    let (state, hint) = match store.writing_scope().filter(|_| store.may_write()) {
        _ if app.is_read_only() => ("Read-only", "Nothing can change a table.".into()),
        Some(scope) => ("Writes allowed", format!("A confirmed plan can change {scope}.")),
        None => return,
    };
    ink(state, Face::Small, colors(ui).warning).word(ui).on_hover_text(hint);
}

/// These give way to the tabs. What must always show is in the status line.
fn table_totals(ui: &mut Ui, session: &Session) {
    if session.is_preview() {
        return;
    }
    let table = &session.cursor.table;
    let latest = table.commit(table.last_index());
    let versions = (!table.is_partial).then(|| words::count(table.commit_count(), "version"));
    let size = latest.definition.is_ok().then(|| words::bytes(latest.totals.bytes()));
    ui.add_space(4.0);
    for text in [versions, size].into_iter().flatten() {
        if ui.available_width() > text.chars().count() as f32 * 7.5 + 24.0 {
            pill(ui, ink(&text, Face::Small, colors(ui).dim)).on_hover_text("At the latest version");
        }
    }
}
