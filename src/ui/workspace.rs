//! Lays out the panels between the top bar and the status line.

use std::collections::HashMap;

use egui::{CentralPanel, Frame, Margin, Panel, Ui};

use super::grid::Grid;
use super::theme::colors;
use super::timeline::Timeline;
use super::widgets::controls::{choice, empty, link, on_the_right, padded, row};
use super::widgets::waiting::progress;
use super::{Scene, history, inspector, lake, lessons, start, tabs};
use crate::app::dialog::Dialog;
use crate::app::{App, Command, Selection, Tab};

/// What only drawing needs to remember. It starts afresh with each table.
#[derive(Default)]
pub struct Views {
    lineage: Option<u64>,
    pub timeline: Timeline,
    /// Of the tabs that show rows.
    pub grids: HashMap<Tab, Grid>,
    /// Of a plan that shows rows.
    pub plan_grid: Grid,
    shows_tables: bool,
    pub window: [f32; 2],
}

pub fn show(ui: &mut Ui, app: &mut App, views: &mut Views, scene: &mut Scene) {
    let lineage = app.session.as_ref().map(|session| session.cursor.table.lineage);
    if lineage != views.lineage {
        *views = Views { lineage, shows_tables: views.shows_tables, window: views.window, ..Views::default() };
    }
    let palette = colors(ui);
    let widest = (ui.available_width() * 0.26).max(200.0);
    let panel = Frame::new().fill(palette.panel);
    if let Some(session) = &app.session {
        let planned = match &mut app.dialog {
            Some(Dialog::Maintain(maintenance)) if maintenance.outcome.is_none() => {
                maintenance.load(&app.jobs).latest().cloned()
            }
            _ => None,
        };
        let lost = planned.as_ref().map_or(&[][..], |planned| planned.lost_steps(&session.cursor.table));
        let options = super::timeline::TimelineOptions {
            by_time: app.time_axis,
            marks_breaks: app.settings.mark_stream_breaks,
            lost,
        };
        let height = if ui.available_height() < 640.0 { 108.0 } else { 140.0 };
        Panel::top("timeline")
            .exact_size(height)
            .frame(panel)
            .show(ui, |ui| views.timeline.show(ui, session, &options, scene));
        let left =
            Panel::left("history").default_size(app.settings.history_width).size_range(180.0..=widest).frame(panel);
        let width =
            left.show(ui, |ui| ui.push_id(lineage, |ui| left_side(ui, app, views, scene))).response.rect.width();
        keep_width(ui, &mut app.settings.history_width, width, widest);
    }
    if app.lessons.is_some() || app.session.as_ref().is_some_and(|session| !session.is_preview()) {
        let (name, size) =
            if app.lessons.is_some() { ("lessons", 360.0) } else { ("inspector", app.settings.inspector_width) };
        let right = Panel::right(name).default_size(size).size_range(200.0..=widest).frame(panel);
        let width = right.show(ui, |ui| right_side(ui, app, scene)).response.rect.width();
        if app.lessons.is_none() {
            keep_width(ui, &mut app.settings.inspector_width, width, widest);
        }
    }
    CentralPanel::no_frame().frame(Frame::new().fill(palette.background)).show(ui, |ui| {
        let opening = app.opening.as_ref().and_then(|opening| opening.job.as_ref()).map(|job| job.busy.clone());
        match (opening, &app.session, &app.lake) {
            (Some(busy), ..)
                if busy.since.elapsed().as_millis() > 300
                    || app.session.as_ref().is_some_and(|session| session.is_preview()) =>
            {
                empty(ui, "Opening…", "Nothing in a table is changed by opening it.");
                ui.vertical_centered(|ui| ui.allocate_ui(egui::vec2(380.0, 40.0), |ui| progress(ui, &busy)));
            }
            (Some(_), None, None) => {}
            (_, Some(_), _) => {
                ui.push_id(lineage, |ui| tabs::show(ui, app, views, scene));
            }
            (_, None, Some(_)) => lake::page(ui, app, scene),
            (None, None, None) => start::show(ui, app, scene),
        }
        if app.opening.is_some() {
            ui.ctx().request_repaint_after_secs(0.1);
        }
    });
}

/// A width that the window forced on a panel is not the user's choice.
fn keep_width(ui: &Ui, setting: &mut f32, width: f32, widest: f32) {
    if ui.input(|input| input.pointer.is_decidedly_dragging()) && width < widest - 1.0 {
        *setting = width.round();
    }
}

fn left_side(ui: &mut Ui, app: &mut App, views: &mut Views, scene: &mut Scene) {
    let Some(session) = &mut app.session else { return };
    ui.take_available_space();
    ui.add_space(10.0);
    if let Some(found) = &mut app.lake {
        padded(ui, |ui| {
            row(ui, |ui| {
                choice(ui, "History", &mut views.shows_tables, false);
                choice(ui, "Tables", &mut views.shows_tables, true);
                if on_the_right(ui, |ui| link(ui, "All").on_hover_text("Show the page on all tables")).clicked() {
                    scene.run(Command::ShowLakehouse);
                }
            });
        });
        if views.shows_tables {
            return lake::side(ui, found, &session.cursor.table.address(), &app.jobs, scene);
        }
    }
    history::show(ui, session, app.settings.mark_stream_breaks, scene);
}

fn right_side(ui: &mut Ui, app: &mut App, scene: &mut Scene) {
    ui.take_available_space();
    let session = app.session.as_mut().filter(|session| !session.is_preview());
    let Some(lessons) = &mut app.lessons else {
        if let Some(session) = session {
            scrolled(ui, "inspector", |ui| inspector::show(ui, session, &app.settings, scene));
        }
        return;
    };
    let cursor = session.as_ref().map(|session| session.cursor.clone());
    if let Some(session) = session.filter(|session| !matches!(session.selection, Selection::Commit)) {
        let lower = Panel::bottom("inspector under lesson").exact_size(ui.available_height() * 0.5).frame(Frame::new());
        lower.show(ui, |ui| scrolled(ui, "inspector", |ui| inspector::show(ui, session, &app.settings, scene)));
    }
    scrolled(ui, "lessons", |ui| lessons::show(ui, lessons, cursor.as_ref(), scene));
}

fn scrolled(ui: &mut Ui, name: &str, add: impl FnOnce(&mut Ui)) {
    // What is too wide is clipped, and does not push the panel's edge.
    let mut inner = ui.new_child(egui::UiBuilder::new().id_salt(name).max_rect(ui.available_rect_before_wrap()));
    egui::ScrollArea::vertical().auto_shrink(false).content_margin(Margin::same(16)).show(&mut inner, add);
}
