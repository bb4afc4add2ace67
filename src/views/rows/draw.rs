//! Draws the Rows view.

use deltaglass_core::words::{self, count};
use deltaglass_query::rows::filter::Skipping;
use deltaglass_table::Table;
use egui::{Align, Popup, PopupCloseBehavior, Ui, UiBuilder};

use super::{RowsView, pending};
use crate::app::Command;
use crate::dialogs::rule::Suggestion;
use crate::grid::glance;
use crate::grid::tools::sort_button;
use crate::jobs::Load;
use crate::session::Cursor;
use crate::shell::Scene;
use crate::views::ViewContext;
use crate::views::changes::files::draw::{handle_file_click, short_path};
use crate::widgets::{
    Face, List, cells, colors, empty, entry_field, ink, link, list_row, loaded, old_sql, on_the_left, on_the_right,
    padded, row, row_from_right,
};

pub fn show(ui: &mut Ui, ViewContext { session, grid, .. }: ViewContext<'_>, scene: &mut Scene) {
    let load = session.views.rows.load(&session.cursor);
    let cursor = &session.cursor;
    let view = &mut session.views.rows;
    session.shown = load.current().map(|shown| shown.sheet.clone());
    padded(ui, |ui| {
        let failed = format!("The rows of version {} cannot be shown.", cursor.version());
        let text: &str = match &load.answer {
            None => "Reading the rows…",
            Some(Err(_)) => &failed,
            Some(Ok(shown)) => &shown.headline,
        };
        row_from_right(ui, |ui| {
            ui.push_id("glance", |ui| {
                ui.add_enabled_ui(view.file.is_none(), |ui| glance::toggle(ui, &mut view.shows_glance))
            });
            let filter = view.condition().filter(|_| view.file.is_none() && load.current().is_some());
            ui.push_id("rule", |ui| {
                if let Some(filter) = filter.filter(|_| link(ui, "Keep as a rule…").clicked()) {
                    scene.run(Command::AskForRule(Suggestion::of_filter(&filter)));
                }
            });
            ui.push_id("headline", |ui| on_the_left(ui, |ui| ink(text, Face::Headline, colors(ui).text).line(ui)));
        });
        row(ui, |ui| {
            on_the_right(ui, |ui| {
                ui.push_id("tools", |ui| load.latest().map(|shown| grid.tools(ui, &shown.sheet, scene)));
                ui.push_id("source", |ui| on_the_left(ui, |ui| source(ui, view, &cursor.table)));
            });
        });
        old_sql::filter_notice(ui, &view.filter);
        if let Some(skipping) = load.latest().and_then(|shown| shown.skipping.as_ref()) {
            skipped(ui, skipping, &cursor.table, scene);
        }
    });
    ui.add_space(2.0);
    if view.shows_glance && view.file.is_none() && !matches!(load.answer, Some(Err(_))) {
        return at_a_glance(ui, view, cursor, scene);
    }
    grid.editing.access = Some(edit_access(view, cursor, scene));
    std::mem::swap(&mut grid.editing.edits, &mut view.edits);
    let room = pending::show(ui, &mut grid.editing, scene);
    let mut above = ui.new_child(UiBuilder::new().id_salt("rows").max_rect(room));
    loaded(&mut above, scene, &load, |ui, scene, shown| match shown.sheet.rows {
        0 if shown.skipping.is_some() => {
            empty(ui, "No row passes the filter.", "Change it, or step to another version.")
        }
        0 => empty(ui, "There are no rows here.", "Step to another version with ← and →."),
        _ => grid.show(ui, &shown.sheet, &cursor.jobs, view.file.is_none().then_some(&mut view.sort), scene),
    });
    std::mem::swap(&mut grid.editing.edits, &mut view.edits);
}

fn edit_access(view: &RowsView, cursor: &Cursor, scene: &Scene) -> Result<(), &'static str> {
    let refusals = [
        (scene.is_read_only, "Read-only mode is on."),
        (view.file.is_some(), "Go back to the whole table to edit its rows."),
        (!cursor.is_latest(), "Only the latest version can be edited."),
    ];
    refusals.into_iter().find(|(applies, _)| *applies).map_or(Ok(()), |(_, reason)| Err(reason))
}

fn at_a_glance(ui: &mut Ui, view: &mut RowsView, cursor: &Cursor, scene: &mut Scene) {
    let load = view.load_glance(cursor);
    // The version before waits, so as not to slow this one down.
    let before = load.current().map(|_| view.load_glance_before(cursor));
    if let Some(Load { answer: Some(Err(error)), busy: None }) = &before {
        let text = format!("The version before cannot be shown beside it: {}", error.message);
        padded(ui, |ui| ink(&text, Face::Small, colors(ui).dim).line(ui));
    }
    let before = before.as_ref().and_then(|before| before.current()?.as_ref().as_ref());
    loaded(ui, scene, &load, |ui, scene, profiles| glance::show(ui, profiles, before, true, scene));
}

/// Draws the filter, or the name of the one file that is shown instead.
fn source(ui: &mut Ui, view: &mut RowsView, table: &Table) {
    if let Some(id) = view.file {
        if ui.button("← Whole table").clicked() {
            view.file = None;
        }
        ink(&short_path(&table.index.files[id].path), Face::Mono, colors(ui).dim).line(ui);
        return;
    }
    sort_button(ui, &mut view.sort);
    let hint = "Filter, such as amount > 100 AND status = 'paid'";
    entry_field(ui, &mut view.filter, "Filter", hint, ui.available_width());
}

fn skipped(ui: &mut Ui, skipping: &Skipping, table: &Table, scene: &mut Scene) {
    let palette = colors(ui);
    let outcomes = [
        (&skipping.kept, "read", palette.added),
        (&skipping.by_partition, "skipped by partition", palette.dim),
        (&skipping.by_statistics, "skipped by statistics", palette.dim),
    ];
    let total = outcomes.iter().map(|outcome| outcome.0.len()).sum::<usize>();
    let read = words::number(skipping.kept.len() as u64);
    let mut text = format!("Read {read} of {} ({})", count(total, "file"), words::bytes(skipping.kept_bytes));
    let skips = [(&skipping.by_partition, "by partition"), (&skipping.by_statistics, "by statistics")];
    let skips = skips.into_iter().filter(|(files, _)| !files.is_empty());
    if skipping.kept.len() < total {
        let counts = words::list(skips.map(|(files, way)| format!("{} {way}", words::number(files.len() as u64))));
        text += &format!(", and skipped {counts} ({})", words::bytes(skipping.skipped_bytes));
    }
    Popup::menu(&link(ui, &text)).close_behavior(PopupCloseBehavior::CloseOnClickOutside).width(480.0).show(|ui| {
        ui.set_width(480.0);
        List::new("skipped", total, 24.0).show(ui, 300.0, |ui, mut at, rect| {
            for (files, outcome, color) in outcomes {
                let Some(&id) = files.get(at) else {
                    at -= files.len();
                    continue;
                };
                let [name, verdict] = cells(rect, [-1.0, 150.0]);
                let path = &table.index.files[id].path;
                handle_file_click(&list_row(ui, id, rect, &format!("{path}, {outcome}"), false), id, scene);
                ink(&short_path(path), Face::Mono, palette.text).paint(ui.painter(), name, Align::Min);
                ink(outcome, Face::Small, color).paint(ui.painter(), verdict, Align::Min);
                break;
            }
        });
    });
}
