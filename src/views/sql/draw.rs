//! Draws the SQL view: an editor over its result.

use deltaglass_core::TextPosition;
use deltaglass_core::model::Zone;
use deltaglass_sql::sql_text::is_edit;
use deltaglass_table::Settings;
use deltaglass_table::settings::SavedQuery;
use egui::{Align, CornerRadius, Frame, Key, Margin, Modifiers, ScrollArea, Stroke, Ui, vec2};

use super::editor::Editor;
use super::examples::examples;
use super::{SqlView, highlight, library, results};
use crate::app::Command;
use crate::operations::edit::EditSource;
use crate::session::Cursor;
use crate::shell::Scene;
use crate::views::ViewContext;
use crate::widgets::focus::FocusGroup;
use crate::widgets::{
    Face, Ink, cells, colors, dim, filled_button, headline, ink, link, list_row, old_sql, padded, row, section,
};

const RADIUS: u8 = 8;

pub fn show(ui: &mut Ui, ViewContext { session, settings, grid, folder }: ViewContext<'_>, scene: &mut Scene) {
    let cursor = &session.cursor;
    let view = &mut session.views.sql;
    if ui.input_mut(|input| input.consume_key(Modifiers::COMMAND, Key::Enter)) {
        view.submit(settings);
    }
    let vocabulary = view.vocabulary.load(cursor, folder.as_ref(), &view.text);
    let load = view.load(cursor, folder);
    let error = load.as_ref().filter(|load| load.busy.is_none()).and_then(|load| load.answer.as_ref()?.as_ref().err());
    let error_at = error.and_then(|error| view.place_in_text(error.position?));
    let lines = if ui.available_height() < 420.0 { 3 } else { 5 };
    let editor = Editor { vocabulary: &vocabulary, error_at, lines };
    ui.add_space(4.0);
    padded(ui, |ui| panel(ui, &editor, cursor.jobs.config().time_zone(), view, settings, scene));
    if let Some(text) = view.edit_to_plan.take() {
        scene.run(Command::Edit(EditSource::Statement(text)));
    }
    ui.add_space(4.0);
    if view.is_datafusion {
        padded(ui, |ui| old_sql::notice(ui, "query", "run it"));
    }
    match load {
        Some(load) => session.shown = results::show(ui, &load, view, grid, &cursor.jobs, scene),
        None if view.is_datafusion => {}
        None => {
            ScrollArea::vertical().id_salt("start").show(ui, |ui| padded(ui, |ui| start(ui, cursor, view, settings)));
        }
    }
}

/// Draws the editor between its two toolbars.
fn panel(ui: &mut Ui, editor: &Editor<'_>, zone: Zone, view: &mut SqlView, settings: &mut Settings, scene: &mut Scene) {
    let palette = colors(ui);
    let tallest = (ui.available_height() * 0.35).max(80.0);
    let strip = Frame::new().fill(palette.panel).inner_margin(Margin::symmetric(12, 4));
    let top = strip.corner_radius(CornerRadius { nw: RADIUS, ne: RADIUS, ..CornerRadius::ZERO });
    let bottom = strip.corner_radius(CornerRadius { sw: RADIUS, se: RADIUS, ..CornerRadius::ZERO });
    let edge = Stroke::new(1.0, palette.line);
    Frame::new().stroke(edge).corner_radius(RADIUS).show(ui, |ui| {
        ui.spacing_mut().item_spacing.y = 0.0;
        let top = top.show(ui, |ui| row(ui, |ui| library::show(ui, view, settings))).response.rect;
        ScrollArea::vertical().max_height(tallest).min_scrolled_height(tallest).show(ui, |ui| editor.show(ui, view));
        let bottom = bottom.inner_margin(Margin::symmetric(12, 7));
        let bottom =
            bottom.show(ui, |ui| row(ui, |ui| actions(ui, editor.error_at, zone, view, settings, scene))).response.rect;
        ui.painter().hline(top.x_range(), top.bottom(), edge);
        ui.painter().hline(bottom.x_range(), bottom.top(), edge);
    });
}

fn actions(
    ui: &mut Ui,
    error_at: Option<TextPosition>,
    zone: Zone,
    view: &mut SqlView,
    settings: &mut Settings,
    scene: &mut Scene,
) {
    let palette = colors(ui);
    let key = ui.ctx().format_modifiers(Modifiers::COMMAND);
    ui.take_available_width();
    let verb = if is_edit(&view.text) { "Plan…" } else { "Run" };
    if ui.add(filled_button(ui, verb, palette.link)).on_hover_text(format!("{key}+Enter")).clicked() {
        view.submit(settings);
        ui.ctx().request_repaint();
    }
    // The SQL menu always has this command.
    if scene.has_cluster && ui.available_width() > 200.0 && ui.button("Run on Spark").clicked() {
        scene.run(Command::QueryOnSpark);
    }
    if ui.push_id("explain", |ui| ui.button("Explain")).inner.on_hover_text("Show how the query would run").clicked() {
        view.explain();
        ui.ctx().request_repaint();
    }
    if zone != Zone::UTC && link(ui, &zone.to_string()).on_hover_text("The time zone of SQL").clicked() {
        scene.run(Command::AskForTimeZone);
    }
    match error_at {
        Some(TextPosition { line, column }) => {
            ink(&format!("See line {line}, column {column}."), Face::Small, palette.removed).line(ui);
        }
        None if ui.available_width() > 250.0 => {
            ink(&format!("{key}+Enter runs · Ctrl+Space completes"), Face::Small, palette.dim).line(ui);
        }
        None => {}
    }
}

/// Draws the examples that stand in for the result until a query has run.
fn start(ui: &mut Ui, cursor: &Cursor, view: &mut SqlView, settings: &mut Settings) {
    let palette = colors(ui);
    ui.add_space(6.0);
    headline(ui, "Write a query, then run it.");
    dim(
        ui,
        "The table goes by t and by its name, at the selected version. A statement that writes opens a plan first.",
    );
    section(ui, "Or start from an example");
    ui.spacing_mut().item_spacing.y = 0.0;
    let examples = examples(cursor);
    let mut group = FocusGroup::begin(ui, "examples", examples.len(), None);
    for (at, example) in examples.iter().enumerate() {
        let (_, rect) = ui.allocate_space(vec2(ui.available_width(), 30.0));
        let rect = rect.expand2(vec2(6.0, 0.0));
        let name = format!("Example: {}", example.title);
        if group.item(at, || list_row(ui, &example.title, rect, &name, false)).clicked() {
            view.open(SavedQuery::unnamed(&example.text), settings);
            ui.ctx().request_repaint();
        }
        let [title, sql] = cells(rect, [160.0, -1.0]);
        ink(&example.title, Face::Body, palette.text).paint(ui.painter(), title, Align::Min);
        let preview = highlight::append_sql(Ink::default(), &example.text, 120, palette);
        preview.paint(ui.painter(), sql, Align::Min);
    }
}
