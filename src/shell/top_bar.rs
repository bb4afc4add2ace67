//! The open tables and their totals, the operations' buttons, and the menus.

use deltaglass_core::words;
use deltaglass_table::Address;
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
                on_the_left(ui, |ui| {
                    ui.push_id("tabs", |ui| table_tabs::show(ui, app, scene));
                    if let Some(session) = &app.session {
                        table_summary(ui, app, session, scene);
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

/// Leaves out what a narrow window has no room for.
fn table_summary(ui: &mut Ui, app: &App, session: &Session, scene: &mut Scene) {
    let table = &session.cursor.table;
    let palette = colors(ui);
    if ui.available_width() > 560.0 {
        ui.spacing_mut().item_spacing.x = 5.0;
        ui.add_space(4.0);
        let mut separators = ["in", if table.store.catalog_name().is_some() { "." } else { "/" }].into_iter();
        let folders: Vec<_> = std::iter::successors(table.address().parent(), Address::parent).take(2).collect();
        for folder in folders.into_iter().rev() {
            let Some(name) = folder.name() else { continue };
            ink(separators.next().unwrap_or_default(), Face::Body, palette.dim).word(ui);
            let label = egui::WidgetText::from(ink(&words::clipped(&name, 16), Face::Body, palette.dim));
            let button = Button::new(label).frame(false).sense(egui::Sense::CLICK);
            if ui.add(button).on_hover_text("Show the tables in this folder").clicked() {
                scene.run(Command::Open(folder.to_string()));
            }
        }
        ui.spacing_mut().item_spacing.x = 8.0;
        ui.add_space(8.0);
    }
    if session.is_preview() {
        return;
    }
    let plain = |text: &str| ink(text, Face::Small, palette.text);
    let (color, state, hint) = match &session.follow_error {
        Some(error) => (palette.removed, "Out of reach", words::sentence(&error.to_string())),
        None => (palette.added, "Watching", "New commits appear as they are made.".into()),
    };
    let status = (ink("● ", Face::Tiny, color).and(state, Face::Small, palette.text), hint);
    let latest = table.commit(table.last_index());
    let totals = latest.definition.is_ok().then_some(latest.totals);
    let rows = totals.and_then(|totals| totals.rows());
    let rows = rows.map(|rows| if rows == 1 { "1 row".into() } else { words::compact(rows) + " rows" });
    let figures = [
        (!table.is_partial).then(|| words::count(table.commit_count(), "version")),
        rows,
        totals.map(|totals| words::bytes(totals.bytes())),
    ];
    let figures = figures.into_iter().flatten().map(|text| (plain(&text), "At the latest version".into()));
    let read_only = app
        .is_read_only()
        .then(|| (ink("Read-only", Face::Small, palette.warning), "Nothing can change a table.".into()));
    let writable = table.store.writing_scope().filter(|_| table.store.may_write()).map(|scope| {
        (ink("Writes allowed", Face::Small, palette.warning), format!("A confirmed plan can change {scope}."))
    });
    for (text, hint) in read_only.or(writable).into_iter().chain(figures).chain([status]) {
        if ui.available_width() > text.text().chars().count() as f32 * 7.5 + 24.0 {
            pill(ui, text).on_hover_text(hint);
        }
    }
}
