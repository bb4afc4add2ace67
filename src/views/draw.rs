//! Draws the strip of view names, and the selected view under it.

use std::collections::HashMap;

use deltaglass_core::words;
use deltaglass_table::CommitIndex;
use egui::{Align, Stroke, Ui, UiBuilder, vec2};
use strum::VariantArray;

use super::{View, ViewContext, banner};
use crate::app::{App, Command};
use crate::grid::Grid;
use crate::session::Session;
use crate::shell::Scene;
use crate::widgets::focus::FocusGroup;
use crate::widgets::{
    Face, callout, chip, colors, hotspot, ink, link, on_the_left, on_the_right, padded, remedy_button, row,
};

pub fn show(ui: &mut Ui, app: &mut App, grids: &mut HashMap<View, Grid>, scene: &mut Scene) {
    let folder = app.folder_of_tables();
    if let Some(session) = &app.session {
        strip(ui, session, scene);
        ui.add_space(8.0);
        banner::show(ui, session, app, scene);
    }
    let Some(session) = &mut app.session else { return };
    let caveat = session.cursor.table.caveat();
    // Both errors usually come from the same connection, so only one is shown.
    if let Some(error) = session.follow_error.as_ref().or(session.cursor.availability.trouble.as_ref()) {
        padded(ui, |ui| {
            callout(ui, colors(ui).warning, &words::sentence(&error.to_string()));
            remedy_button(ui, error.remedy.as_deref(), scene);
        });
    }
    let mut warnings = Vec::from_iter(caveat.map(String::from));
    if session.cursor.table.store.purpose().is_none() {
        warnings.extend(session.cursor.table.store.warnings.all().into_iter().take(2));
    }
    for text in warnings {
        padded(ui, |ui| callout(ui, colors(ui).warning, &text));
    }
    if !session.cursor.table.store.trusts_statistics() {
        let text = "Statistics are ignored, so filters read every file of their partitions. Trust them again";
        if padded(ui, |ui| link(ui, text)).clicked() {
            scene.run(Command::ToggleStatistics);
        }
    }
    if let Some(fraction) = session.history_read() {
        ui.ctx().request_repaint_after_secs(0.2);
        let first = session.cursor.table.version(CommitIndex::FIRST);
        let text =
            format!("Reading the commits before version {first}: {:.0}%. No view has them yet.", fraction * 100.0);
        padded(ui, |ui| callout(ui, colors(ui).link, &text));
    }
    session.shown = None;
    ui.shrink_clip_rect(ui.max_rect());
    let view = session.view;
    let grid = grids.entry(view).or_default();
    grid.can_filter = session.can_filter();
    if std::mem::take(&mut session.wants_find) {
        grid.open_find();
    }
    // The session keeps the column choices, for exports and the next run. The grid has them while it draws.
    *grid.choices() = session.columns.remove(&view).unwrap_or_default();
    let context = ViewContext { session, settings: &mut app.settings, grid, folder };
    ui.push_id(view.name(), |ui| (view.spec().show)(ui, context, scene));
    session.columns.insert(view, std::mem::take(grid.choices()));
}

fn strip(ui: &mut Ui, session: &Session, scene: &mut Scene) {
    let (_, band) = ui.allocate_space(vec2(ui.available_width(), 40.0));
    let palette = colors(ui);
    ui.painter().hline(band.x_range(), band.bottom(), Stroke::new(1.0, palette.line));
    let gap = if band.width() < 560.0 { 12.0 } else { 22.0 };
    let mut inner = ui.new_child(UiBuilder::new().id_salt("strip").max_rect(band.shrink2(vec2(20.0 - gap / 2.0, 0.0))));
    let compares = session.view.spec().compares;
    let has_room = on_the_left(&mut inner, |ui| {
        ui.spacing_mut().item_spacing.x = 0.0;
        FocusGroup::begin(ui, "tabs", 1, None).item(0, || {
            for &view in View::VARIANTS {
                let width = ui.painter().layout_no_wrap(view.name().into(), Face::Body.font(), palette.text).size().x;
                let (_, rect) = ui.allocate_space(vec2(width + gap, band.height()));
                let is_open = view == session.view;
                let response = hotspot(ui, view.name(), rect, &format!("{} tab", view.name()), is_open);
                let color = if is_open || response.hovered() { palette.text } else { palette.dim };
                ink(view.name(), Face::Body, color).paint(ui.painter(), rect, Align::Center);
                if view == View::Health && !session.anomalies.open.is_empty() {
                    ui.painter().circle_filled(rect.right_center() + vec2(4.0 - gap / 2.0, -7.0), 3.0, palette.removed);
                }
                if is_open {
                    let underline = Stroke::new(2.0, palette.link);
                    ui.painter().hline(rect.x_range().shrink(gap / 2.0), rect.bottom() - 1.0, underline);
                }
                if response.on_hover_text(view.spec().question).clicked() {
                    scene.run(Command::Show(view));
                }
            }
        });
        ui.spacing_mut().item_spacing.x = 6.0;
        let has_room = ui.available_width() > if session.view == View::Changes { 290.0 } else { 160.0 };
        if compares && has_room {
            on_the_right(ui, |ui| comparison(ui, session, scene));
        }
        has_room
    });
    if compares && !has_room {
        ui.add_space(-4.0);
        padded(ui, |ui| row(ui, |ui| on_the_right(ui, |ui| comparison(ui, session, scene))));
        ui.add_space(-6.0);
    }
}

fn comparison(ui: &mut Ui, session: &Session, scene: &mut Scene) {
    let cursor = &session.cursor;
    let table = &session.cursor.table;
    ui.add_space(8.0);
    let label =
        cursor.pinned_base.map_or("since the previous ▾".into(), |base| format!("since v{} ▾", table.version(base)));
    let has_other = session.view == View::Changes && session.views.changes.other.is_some();
    let label = if has_other { "with a table ▾" } else { &label };
    egui::Popup::menu(&chip(ui, label, has_other || cursor.pinned_base.is_some())).show(|ui| {
        ui.spacing_mut().button_padding = vec2(8.0, 3.0);
        let oldest = cursor.oldest_readable();
        for (label, base) in
            [("The previous version", None), ("The oldest readable", oldest), ("The latest", Some(table.last_index()))]
        {
            if ui.button(label).clicked() {
                scene.run(Command::CompareWith(base));
            }
        }
        if ui.button("Another table…").clicked() {
            scene.run(Command::CompareWithTable);
        }
        ink("Or Shift-click any version.", Face::Small, colors(ui).dim).word(ui);
    });
    if session.view == View::Changes {
        ui.add_space(8.0);
        for (label, shows_files) in [("Files", true), ("Rows", false)] {
            let chip = chip(ui, label, session.views.changes.shows_files == shows_files);
            if chip.accessible_name(format!("{label} that changed")).clicked() {
                scene.run(Command::ShowDiff { shows_files });
            }
        }
    }
}
