//! Lays out the panels between the top bar and the status line.

use std::collections::HashMap;

use egui::{Frame, Margin, Panel, Ui};

use super::side_panels::{Side, SidePanel, within};
use super::{Scene, start};
use crate::app::{App, Command};
use crate::dialogs::Dialog;
use crate::grid::Grid;
use crate::timeline::{Timeline, TimelineOptions};
use crate::views::{self, View};
use crate::widgets::{choice, colors, empty, link, on_the_right, padded, progress, row};
use crate::{history, inspector, lake, lessons};

/// What only drawing needs to remember.
pub struct PanelState {
    /// The state of each table that is in memory, by address.
    tables: HashMap<String, SchemaViews>,
    /// The grid of a plan that shows rows.
    pub plan_grid: Grid,
    shows_tables: bool,
    pub window: [f32; 2],
}

#[derive(Default)]
struct SchemaViews {
    lineage: u64,
    timeline: Timeline,
    grids: HashMap<View, Grid>,
}

impl Default for PanelState {
    fn default() -> Self {
        Self { tables: HashMap::new(), plan_grid: Grid::default(), shows_tables: false, window: [0.0; 2] }
    }
}

impl PanelState {
    fn forget_unloaded(&mut self, app: &App) {
        self.tables.retain(|address, _| {
            app.current.as_ref() == Some(address)
                || app.position_of(address).is_some_and(|at| app.tables[at].is_parked())
        });
    }

    /// Returns the current table's state, which starts afresh when its log is read again.
    fn of_current(&mut self, app: &App) -> Option<&mut SchemaViews> {
        let lineage = app.session.as_ref()?.cursor.table.lineage;
        let panels = self.tables.entry(app.current.clone()?).or_default();
        if panels.lineage != lineage {
            *panels = SchemaViews { lineage, ..SchemaViews::default() };
        }
        Some(panels)
    }
}

/// The panels are drawn from left to right, which is the order that Tab takes.
pub fn show(ui: &mut Ui, app: &mut App, panels: &mut PanelState, scene: &mut Scene) {
    panels.forget_unloaded(app);
    if let Some(state) = &mut app.lessons {
        return lessons::draw::show(ui, state, app.is_presenting, &app.jobs, scene);
    }
    if let Some(table) = panels.of_current(app) {
        timeline(ui, app, &mut table.timeline, scene);
    }
    let lineage = app.session.as_ref().map(|session| session.cursor.table.lineage);
    let whole = ui.available_rect_before_wrap();
    let mut rest = whole;
    let has_history = app.session.is_some() && !app.settings.history_folded;
    let left = has_history.then(|| SidePanel::take(Side::Left, app.settings.history_width, whole, &mut rest));
    let has_inspector = app.session.as_ref().is_some_and(|session| !session.is_preview());
    let right_width = (has_inspector && !app.settings.inspector_folded).then_some(app.settings.inspector_width);
    let right = right_width.map(|width| SidePanel::take(Side::Right, width, whole, &mut rest));

    if let Some(left) = &left {
        left.show(ui, "history", |ui| {
            ui.push_id(lineage, |ui| left_side(ui, app, panels, scene));
        });
    }
    ui.painter().rect_filled(rest, 0, colors(ui).background);
    within(ui, "centre", rest, |ui| centre(ui, app, panels, scene));
    if let Some(right) = &right {
        right.show(ui, "inspector", |ui| right_side(ui, app, scene));
        right.edge(ui, "inspector", &mut app.settings.inspector_width);
    }
    if let Some(left) = &left {
        left.edge(ui, "history", &mut app.settings.history_width);
    }
}

fn timeline(ui: &mut Ui, app: &mut App, timeline: &mut Timeline, scene: &mut Scene) {
    let Some(session) = &app.session else { return };
    let planned = match &mut app.dialog {
        Some(Dialog::Maintain(maintenance)) if maintenance.outcome.is_none() => {
            maintenance.load(&app.jobs).latest().cloned()
        }
        _ => None,
    };
    let options = TimelineOptions {
        by_time: app.time_axis,
        marks_breaks: app.settings.mark_stream_breaks,
        lost: planned.as_ref().map_or(&[][..], |planned| planned.preview.lost_commits(&session.cursor.table)),
    };
    let height = if ui.available_height() < 640.0 { 108.0 } else { 140.0 };
    let panel = Panel::top("timeline").exact_size(height).frame(Frame::new().fill(colors(ui).panel));
    panel.show(ui, |ui| timeline.show(ui, session, &options, scene));
}

fn centre(ui: &mut Ui, app: &mut App, panels: &mut PanelState, scene: &mut Scene) {
    let opening = app.opening.as_ref().and_then(|opening| opening.job.as_ref()).map(|job| job.busy.clone());
    let is_preview = app.session.as_ref().is_some_and(|session| session.is_preview());
    if app.opening.is_some() {
        ui.ctx().request_repaint_after_secs(0.1);
    }
    match (opening, panels.of_current(app)) {
        (Some(busy), _) if busy.since.elapsed().as_millis() > 300 || is_preview => {
            empty(ui, "Opening…", "Nothing in a table is changed by opening it.");
            ui.vertical_centered(|ui| ui.allocate_ui(egui::vec2(380.0, 40.0), |ui| progress(ui, &busy)));
        }
        (_, Some(table)) => {
            ui.push_id(table.lineage, |ui| views::draw::show(ui, app, &mut table.grids, scene));
        }
        (Some(_), None) if app.lake.is_none() || app.current.is_some() => {}
        (_, None) => match (&app.current, &app.lake) {
            (Some(address), _) => not_open(ui, address, scene),
            (None, Some(_)) => lake::draw::page(ui, app, scene),
            (None, None) => start::show(ui, app, scene),
        },
    }
}

/// Draws a tab whose table could not be opened. The notice says why.
fn not_open(ui: &mut Ui, address: &str, scene: &mut Scene) {
    empty(ui, "This table could not be opened.", &format!("Its tab keeps your place in {address}"));
    if ui.vertical_centered(|ui| ui.button("Try again")).inner.clicked() {
        scene.run(Command::ShowTable(address.into()));
    }
}

fn left_side(ui: &mut Ui, app: &mut App, panels: &mut PanelState, scene: &mut Scene) {
    let Some(session) = &mut app.session else { return };
    ui.add_space(10.0);
    if let Some(found) = &mut app.lake {
        padded(ui, |ui| {
            row(ui, |ui| {
                choice(ui, "History", &mut panels.shows_tables, false);
                choice(ui, "Tables", &mut panels.shows_tables, true);
                if on_the_right(ui, |ui| link(ui, "All").on_hover_text("Show the page on all tables")).clicked() {
                    scene.run(Command::ShowLakehouse);
                }
            });
        });
        if panels.shows_tables {
            return lake::draw::side(ui, found, &session.cursor.table.address(), &app.jobs, scene);
        }
    }
    history::draw::show(ui, session, app.settings.mark_stream_breaks, scene);
}

fn right_side(ui: &mut Ui, app: &mut App, scene: &mut Scene) {
    let Some(session) = app.session.as_mut().filter(|session| !session.is_preview()) else { return };
    // What is too wide is clipped, and does not push the panel's edge.
    let mut inner = ui.new_child(egui::UiBuilder::new().id_salt("inspector").max_rect(ui.available_rect_before_wrap()));
    let area = egui::ScrollArea::vertical().auto_shrink(false).content_margin(Margin::same(16));
    area.show(&mut inner, |ui| inspector::draw::show(ui, session, app.lake.as_ref(), &app.settings, scene));
}
