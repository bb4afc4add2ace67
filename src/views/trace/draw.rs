//! Draws the Trace view.

use deltaglass_core::model::Column;
use deltaglass_core::words;
use deltaglass_query::analysis::commit_summary;
use deltaglass_query::trace::curve::Curve;
use deltaglass_sql::sql_text;
use deltaglass_table::{CommitIndex, Table};
use egui::{Align, Rect, ScrollArea, Stroke, Ui, vec2};

use super::presets::{ColumnMeasure, PRESETS, is_flat};
use super::{COUNT_ROWS, TraceView, chart, searches};
use crate::app::Command;
use crate::dialogs::rule::Suggestion;
use crate::grid::tools::column_popup;
use crate::session::Cursor;
use crate::shell::Scene;
use crate::views::ViewContext;
use crate::views::changes::chosen_key;
use crate::widgets::focus::FocusGroup;
use crate::widgets::{
    Face, Ink, cells, chip, colors, dim, entry_field, filled_button, fold, ink, link, list_row, loaded, old_sql,
    on_the_left, on_the_right, padded, progress, row, wrapped_row,
};

/// The most jumps that are listed.
const MAX_JUMPS: usize = 3;
const ROW: f32 = 28.0;
/// Below this width, the fields take two lines and the jumps lose their before and after values.
const NARROW: f32 = 600.0;

pub fn show(ui: &mut Ui, ViewContext { session, settings, .. }: ViewContext<'_>, scene: &mut Scene) {
    let cursor = &session.cursor;
    let view = &mut session.views.trace;
    let load = view.load(cursor);
    session.shown = view.sheet.clone();
    let schema = cursor.table.newest_definition().and_then(|definition| definition.schema().ok());
    let columns = schema.as_ref().map_or(&[][..], |schema| &schema.columns);
    let height = ui.available_height();
    ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
        padded(ui, |ui| {
            let top = ui.cursor().top();
            let headline = match &load.answer {
                None if view.is_waiting() => "This trace is from your last visit.".into(),
                None => "Tracing…".into(),
                Some(Ok(curve)) => curve.headline(),
                Some(Err(_)) => "This cannot be traced.".into(),
            };
            ink(&headline, Face::Headline, colors(ui).text).wrap(ui);
            question(ui, view, columns);
            presets(ui, view, columns, load.current().map(|curve| &*curve.method));
            // The chart leaves room for the jumps where it can.
            let chart_height = (height - (ui.cursor().top() - top) - 230.0).clamp(190.0, 440.0);
            ui.push_id("curve", |ui| {
                if view.is_waiting() {
                    return offer_to_start(ui, view);
                }
                loaded(ui, scene, &load, |ui, scene, curve| {
                    chart::show(ui, curve, cursor.commit_index, chart_height, scene);
                    steps(ui, curve, cursor, scene);
                });
            });
            ui.add_space(4.0);
            if fold(ui, "Find the first version where something holds, or who changed a row", &mut view.shows_searches)
            {
                searches::show(ui, view, cursor, chosen_key(cursor, settings), scene);
            }
            ui.add_space(10.0);
        });
    });
}

/// Stands in for the chart until the user asks for it.
fn offer_to_start(ui: &mut Ui, view: &mut TraceView) {
    if view.is_datafusion() {
        old_sql::notice(ui, "trace", "run it");
    }
    row(ui, |ui| {
        if ui.add(filled_button(ui, "Run the trace", colors(ui).link)).clicked() {
            view.start();
            ui.ctx().request_repaint();
        }
        dim(ui, "It may read every version, so it waits for you.");
    });
}

fn question(ui: &mut Ui, view: &mut TraceView, columns: &[Column]) {
    if ui.available_width() < NARROW {
        row(ui, |ui| measure(ui, view, columns, 0.5));
        row(ui, |ui| filter(ui, view));
    } else {
        row(ui, |ui| {
            measure(ui, view, columns, 0.34);
            filter(ui, view);
        });
    }
}

/// The field takes the fraction `share` of the row's width.
fn measure(ui: &mut Ui, view: &mut TraceView, columns: &[Column], share: f32) {
    entry_field(ui, &mut view.measure, "Measure", "count(*), or any aggregate", ui.available_width() * share);
    let label = match &view.by {
        Some(column) => format!("by {}", words::printable(&words::clipped(column, 16))),
        None => "Split by…".into(),
    };
    let button = ui.button(format!("{label} ▾"));
    let names = columns.iter().filter(|column| is_flat(column)).map(|column| &column.name);
    column_popup(&button, names, |ui, name, label| {
        let is_chosen = view.by.as_ref() == Some(name);
        if ui.selectable_label(is_chosen, label).clicked() {
            view.by = (!is_chosen).then(|| name.clone());
            ui.close();
        }
    });
    ui.push_id("no split", |ui| {
        if view.by.is_some() && ui.add(egui::Button::new("×").frame(false)).accessible_name("Do not split").clicked() {
            view.by = None;
        }
    });
}

fn filter(ui: &mut Ui, view: &mut TraceView) {
    entry_field(ui, &mut view.filter, "Rows to measure", "Only rows where…", ui.available_width());
}

fn presets(ui: &mut Ui, view: &mut TraceView, columns: &[Column], method: Option<&str>) {
    wrapped_row(ui, |ui| {
        let is_row_count = ["", COUNT_ROWS].contains(&&*view.measure.kept());
        let mut chosen = chip(ui, "Rows", is_row_count).clicked().then(|| COUNT_ROWS.into());
        // Every preset ends with its column's name and a bracket.
        let start = view.measure.entered.trim_end_matches([')', '`']);
        let named =
            columns.iter().filter(|column| start.ends_with(&column.name)).max_by_key(|column| column.name.len());
        for ColumnMeasure { label, suits, measure, .. } in PRESETS {
            let is_chosen = named.is_some_and(|column| measure(&sql_text::name(&column.name)) == view.measure.entered);
            let button = chip(ui, label, is_chosen);
            let names = columns.iter().filter(|column| suits(column)).map(|column| &column.name);
            column_popup(&button, names, |ui, name, label| {
                if ui.button(label).clicked() {
                    chosen = Some(measure(&sql_text::name(name)));
                    ui.close();
                }
            });
        }
        if let Some(measure) = chosen {
            view.measure.set(&measure);
            ui.ctx().request_repaint();
        }
        let room = vec2(ui.available_size_before_wrap().x, 22.0);
        ui.allocate_ui(room, |ui| {
            on_the_right(ui, |ui| match (&view.busy, method) {
                (Some(busy), Some(_)) if busy.since.elapsed().as_millis() > 300 => progress(ui, busy),
                _ => drop(ink(method.unwrap_or_default(), Face::Small, colors(ui).dim).line(ui)),
            });
        });
    });
}

/// Formats a commit's operation and user, such as `Update · billing`.
pub fn commit_name(ui: &Ui, table: &Table, commit_index: CommitIndex) -> Ink {
    let commit = table.commit(commit_index);
    let user = commit.user().map(|user| format!(" · {user}")).unwrap_or_default();
    ink(&commit_summary::title(commit), Face::Body, colors(ui).text).and(&user, Face::Body, colors(ui).dim)
}

fn steps(ui: &mut Ui, curve: &Curve, cursor: &Cursor, scene: &mut Scene) {
    let palette = colors(ui);
    let mut notes = curve.notes.clone();
    if curve.groups > curve.lines.len() {
        let groups = words::count(curve.groups, "group");
        notes.push(format!("These are the {} of {groups} that stand out most.", curve.lines.len()));
    }
    for note in notes {
        ink(&note, Face::Small, palette.dim).line(ui);
    }
    row(ui, |ui| {
        on_the_right(ui, |ui| {
            if curve.is_numeric && link(ui, "Keep as a rule…").clicked() {
                // The last version before the surprise is the one that shows what is right.
                let surprising = curve.jumps.first().filter(|jump| jump.surprise.is_some());
                let sound = surprising.map_or(cursor.commit_index, |jump| jump.from);
                scene.run(Command::AskForRule(Suggestion::of_trace(curve, sound)));
            }
            let Some(first) = curve.jumps.first() else { return };
            let title = if first.surprise.is_some() { "SURPRISING STEPS, THEN THE LARGEST" } else { "LARGEST STEPS" };
            on_the_left(ui, |ui| ink(title, Face::Tiny, palette.dim).line(ui));
        });
    });
    if curve.jumps.is_empty() {
        return;
    }
    let by = curve.question.by.as_deref();
    let group = if by.is_some() { 70.0 } else { 0.0 };
    let widths = if ui.available_width() < NARROW {
        [60.0, -0.55, group, 0.0, 0.0, -0.45]
    } else {
        [70.0, -0.43, group * 1.3, -0.19, -0.19, -0.19]
    };
    let paint = |ui: &Ui, rect: Rect, texts: [Ink; 6]| {
        for (at, (text, place)) in texts.into_iter().zip(cells(rect, widths)).enumerate() {
            text.paint(ui.painter(), place, if at < 3 { Align::Min } else { Align::Max });
        }
        ui.painter().hline(rect.x_range(), rect.bottom(), Stroke::new(1.0, palette.line));
    };
    let jumps = &curve.jumps[..curve.jumps.len().min(MAX_JUMPS)];
    let (_, whole) = ui.allocate_space(vec2(ui.available_width(), ROW * (jumps.len() + 1) as f32));
    let band = |at: usize| Rect::from_min_size(whole.min + vec2(0.0, ROW * at as f32), vec2(whole.width(), ROW));
    ui.painter().rect_filled(band(0), 0, palette.panel);
    let headings = ["Version", "Commit", by.unwrap_or_default(), "Before", "After", "Change"];
    paint(ui, band(0), headings.map(|heading| ink(heading, Face::Small, palette.dim)));
    let mut group = FocusGroup::begin(ui, "steps", jumps.len(), None);
    for (at, jump) in jumps.iter().enumerate() {
        let version = curve.table.version(jump.commit_index);
        let change = jump.change.map(|change| change.signed()).unwrap_or_default();
        let name = format!("Step at version {version}: {} {change}", jump.label);
        let is_selected = jump.commit_index == cursor.commit_index;
        if group.item(at, || list_row(ui, ("step", at), band(at + 1), &name, is_selected)).clicked() {
            scene.run(Command::Select(jump.commit_index));
        }
        let number = |text: &str, color| ink(text, Face::Mono, color);
        // Across versions that cannot be read, it is unknown which commit did it.
        let commit = if jump.from.next() == jump.commit_index {
            commit_name(ui, &curve.table, jump.commit_index)
        } else {
            ink(&format!("some commit since v{}", curve.table.version(jump.from)), Face::Body, palette.dim)
        };
        let lasts = jump.surprise.as_ref().is_some_and(|surprise| surprise.commit_indexes.len() > 1);
        let texts = [
            ink(&format!("v{version}{}", if lasts { " on" } else { "" }), Face::Body, palette.link),
            commit,
            ink(&jump.label, Face::Body, palette.text),
            number(&jump.before.to_string(), palette.text),
            number(&jump.after.to_string(), palette.text),
            number(&change, if at == 0 || jump.surprise.is_some() { palette.warning } else { palette.text }),
        ];
        paint(ui, band(at + 1), texts);
    }
}
