//! Draws the Changes view.

use std::sync::Arc;

use arrow::datatypes::FieldRef;
use deltaglass_core::model::definition::CHANGE_FEED;
use deltaglass_core::words::{self, count};
use deltaglass_query::diff::key::looks_like_label;
use deltaglass_query::diff::{Changes, NetSum, Show};
use deltaglass_table::Settings;
use egui::Ui;

use super::{ChangesView, RowDiff, chosen_key, settings_key};
use crate::app::Command;
use crate::grid::Grid;
use crate::grid::sheet::Sheet;
use crate::grid::tools::{column_menu, list_checkbox, sort_button};
use crate::jobs::Load;
use crate::operations::revert::RevertScope;
use crate::session::Cursor;
use crate::shell::Scene;
use crate::views::ViewContext;
use crate::widgets::entry::Entry;
use crate::widgets::{
    Face, Ink, Palette, callout, chip, colors, empty, entry_field, guarded_button, ink, link, loaded, old_sql,
    on_the_left, on_the_right, padded, row, wrapped_row,
};

/// The columns that changed most get a chip.
const MAX_CHIPS: usize = 8;
/// The most recent tables, net sums or schema differences that are listed.
const MAX_LISTED: usize = 4;

pub fn show(ui: &mut Ui, context: ViewContext<'_>, scene: &mut Scene) {
    if context.session.views.changes.shows_files {
        ui.push_id("files", |ui| super::files::draw::show(ui, context, scene));
    } else {
        rows(ui, context, scene);
    }
}

fn rows(ui: &mut Ui, ViewContext { session, settings, grid, .. }: ViewContext<'_>, scene: &mut Scene) {
    let cursor = &session.cursor;
    let view = &mut session.views.changes;
    let definition = cursor.table.commit(cursor.commit_index).definition.as_ref();
    let has_feed = definition.is_ok_and(|definition| definition.is_on(CHANGE_FEED));
    if let Some(other) = &mut view.other {
        padded(ui, |ui| other_table(ui, other, cursor, settings, scene));
        if other.entered.is_empty() {
            return empty(ui, "Which table?", "Type its path. This version is compared with its latest one.");
        }
    } else if has_feed || view.use_feed {
        padded(ui, |ui| ui.checkbox(&mut view.use_feed, "Read the change data feed, commit by commit"));
    }
    if view.use_feed {
        let load = view.load_feed(cursor);
        session.shown = load.current().cloned();
        return loaded(ui, scene, &load, |ui, scene, sheet| feed(ui, sheet, grid, cursor, scene));
    }

    let load = view.load(cursor, settings);
    let sheet = load.latest().map(|diff| view.sheet(cursor, diff));
    let current = sheet.as_ref().and_then(Load::current).filter(|_| load.busy.is_none());
    session.shown = current.cloned();
    padded(ui, |ui| {
        heading(ui, &load, current, &view.filter, grid, scene);
        row(ui, |ui| {
            on_the_right(ui, |ui| {
                ui.push_id("tools", |ui| sheet.iter().find_map(Load::latest).map(|sheet| grid.tools(ui, sheet, scene)));
                on_the_left(ui, |ui| {
                    sort_button(ui, &mut view.sort);
                    let hint = "Filter by the old or the new row, such as amount > 100";
                    entry_field(ui, &mut view.filter, "Filter the changes", hint, ui.available_width());
                });
            });
        });
        old_sql::filter_notice(ui, &view.filter);
    });
    loaded(ui, scene, &load, |ui, scene, diff| {
        padded(ui, |ui| {
            if diff.all.total() > 0 {
                chips(ui, diff, view, grid, cursor, settings);
            }
            remarks(ui, diff, view, cursor);
        });
        match (diff.changes.total(), &sheet) {
            (0, _) if diff.all.total() > 0 => empty(ui, "No change passes the filter.", "Change it, or empty it."),
            (0, _) if diff.other.is_some() => {
                empty(ui, "Both tables hold the same rows.", "That is, in the columns that both have.")
            }
            (0, _) | (_, None) => {
                let advice = "Step with ← and →, or Shift-click a version to compare with it.";
                empty(ui, "Both versions hold the same rows.", advice)
            }
            (_, Some(sheet)) => loaded(ui, scene, sheet, |ui, scene, sheet| {
                grid.show(ui, sheet, &cursor.jobs, Some(&mut view.sort), scene)
            }),
        }
    });
}

fn feed(ui: &mut Ui, sheet: &Arc<Sheet>, grid: &mut Grid, cursor: &Cursor, scene: &mut Scene) {
    padded(ui, |ui| {
        row(ui, |ui| {
            on_the_right(ui, |ui| {
                grid.tools(ui, sheet, scene);
                let headline = format!("The feed has {}.", count(sheet.rows, "row"));
                on_the_left(ui, |ui| ink(&headline, Face::Headline, colors(ui).text).line(ui));
            });
        });
    });
    grid.show(ui, sheet, &cursor.jobs, None, scene);
}

fn other_table(ui: &mut Ui, other: &mut Entry, cursor: &Cursor, settings: &Settings, scene: &mut Scene) {
    row(ui, |ui| {
        ink("Compare with", Face::Body, colors(ui).dim).word(ui);
        on_the_right(ui, |ui| {
            if ui.button("Back to versions").clicked() {
                scene.run(Command::CompareWith(None));
            }
            let path = entry_field(ui, other, "The other table", "The path of another table", ui.available_width());
            if other.times == 0 && ui.memory(|memory| memory.focused().is_none()) {
                path.request_focus();
            }
        });
    });
    if other.entered.is_empty() {
        wrapped_row(ui, |ui| {
            for path in settings.recent.iter().filter(|path| **path != settings_key(cursor)).take(MAX_LISTED) {
                if link(ui, path).clicked() {
                    other.set(path);
                }
            }
        });
    }
}

/// Draws the headline and the revert buttons. `sheet` is `None` until it is up to date.
fn heading(
    ui: &mut Ui,
    load: &Load<RowDiff>,
    sheet: Option<&Arc<Sheet>>,
    filter: &Entry,
    grid: &Grid,
    scene: &mut Scene,
) {
    let text = match &load.answer {
        None => "Comparing the rows…".into(),
        Some(Err(_)) => "The changes cannot be shown.".into(),
        Some(Ok(diff)) => headline(diff),
    };
    row(ui, |ui| {
        on_the_right(ui, |ui| {
            ui.push_id("revert", |ui| {
                let Some(diff) = load.latest().filter(|diff| diff.other.is_none() && diff.changes.total() > 0) else {
                    return;
                };
                let all = if filter.entered.is_empty() { "Revert all…" } else { "Revert those that match…" };
                let mut buttons = vec![(all.to_owned(), RevertScope::Where(filter.entered.clone()))];
                if let Some((sheet, rows)) = sheet.and_then(|sheet| Some((sheet.clone(), grid.selected_rows(sheet)?))) {
                    let label = format!("Revert {} selected…", words::number(rows.end - rows.start));
                    buttons.push((label, RevertScope::Rows { diff: diff.clone(), sheet, rows }));
                }
                for (label, chosen) in buttons {
                    if guarded_button(ui, &label, scene.revert_refusal.as_deref()) {
                        scene.run(Command::Revert(chosen));
                    }
                }
            });
            on_the_left(ui, |ui| ink(&text, Face::Headline, colors(ui).text).line(ui));
        });
    });
}

fn headline(diff: &RowDiff) -> String {
    let [different, extra, lacking] = diff.changes.counts().map(words::number);
    match &diff.other {
        _ if !Arc::ptr_eq(&diff.changes, &diff.all) => {
            let matching = words::number(diff.changes.total());
            format!("The filter matches {matching} of {}.", count(diff.all.total(), "change"))
        }
        Some(other) if diff.all.total() == 0 => format!("{} has the same rows.", other.name),
        Some(other) => format!("Rows in {}: {different} different, {extra} extra, {lacking} missing.", other.name),
        None => diff.changes.headline(),
    }
}

/// Formats a column's net change, such as `amount +4,612.40`.
pub fn net_sum(sum: &NetSum, changes: &Changes, palette: &Palette) -> Ink {
    let name = format!("{} ", words::clipped(changes.column_name(sum.column), 24));
    ink(&name, Face::Body, palette.dim).and(&sum.change.signed(), Face::Body, palette.text)
}

fn net_change(ui: &mut Ui, changes: &Changes, sums: Option<&[NetSum]>) {
    let palette = colors(ui);
    let is_none = sums.is_some_and(<[NetSum]>::is_empty);
    let sums = sums.unwrap_or_default();
    let mut line = ink("Net change", Face::Body, palette.dim);
    for sum in sums.iter().take(MAX_LISTED) {
        line = line.and("     ", Face::Body, palette.dim).followed_by(net_sum(sum, changes, palette));
    }
    on_the_right(ui, |ui| {
        if sums.len() > MAX_LISTED {
            long_menu(ui, &format!("All {} sums ▾", sums.len()), sums, |ui, sum| {
                net_sum(sum, changes, palette).word(ui);
            });
        }
        on_the_left(ui, |ui| line.and(if is_none { "     none" } else { "" }, Face::Body, palette.dim).line(ui));
    });
}

/// Draws a chip that opens a list, which may have an item for each of a thousand columns.
fn long_menu<T>(ui: &mut Ui, label: &str, items: &[T], mut show: impl FnMut(&mut Ui, &T)) {
    egui::Popup::menu(&chip(ui, label, false)).show(|ui| {
        egui::ScrollArea::vertical().max_height(320.0).show_rows(ui, 18.0, items.len(), |ui, visible| {
            for item in &items[visible] {
                show(ui, item);
            }
        });
    });
}

fn remarks(ui: &mut Ui, diff: &Arc<RowDiff>, view: &mut ChangesView, cursor: &Cursor) {
    let palette = colors(ui);
    let has_sums = |field: &FieldRef| field.data_type().is_numeric() && !looks_like_label(field.name());
    if diff.changes.total() > 0 && diff.changes.schema.fields().iter().any(has_sums) {
        // The line is drawn before its figures arrive, so that the grid does not jump.
        let sums = view.net(cursor, diff);
        row(ui, |ui| net_change(ui, &diff.changes, sums.as_deref().map(Vec::as_slice)));
    }
    if let Some(other) = diff.other.as_ref().filter(|other| !other.schema_changes.is_empty()) {
        let more = other.schema_changes.len().saturating_sub(MAX_LISTED);
        let more = (more > 0).then(|| format!("And {more} more, which deltaglass compare lists."));
        let sentences = Vec::from_iter(other.schema_changes.iter().take(MAX_LISTED).cloned().chain(more));
        callout(ui, palette.link, &sentences.join(" "));
    }
    if let Some(note) = &diff.all.ambiguity_note() {
        callout(ui, palette.warning, note);
    }
    let rows = view.repeated_keys(cursor, diff);
    if rows > 0 {
        let key = words::list(diff.all.key_names());
        let text = format!("The table now has duplicates: the {key} of {} was there already.", count(rows, "new row"));
        callout(ui, palette.warning, &text);
    }
}

fn key_choice(ui: &mut Ui, diff: &RowDiff, cursor: &Cursor, settings: &mut Settings) {
    let mut key = diff.all.key_names();
    let label = if key.is_empty() { diff.all.matched_on().unwrap_or("whole rows".into()) } else { key.join(", ") };
    ink("Matched on", Face::Body, colors(ui).dim).word(ui);
    column_menu(ui, &label, diff.all.schema.fields().iter().map(|field| field.name()), |ui, name, label| {
        if list_checkbox(ui, &mut key, name, label) {
            settings.keys.insert(settings_key(cursor), key.clone());
        }
    });
    if !settings.keys.contains_key(&settings_key(cursor)) {
        ink(diff.reason, Face::Body, colors(ui).dim).word(ui);
    } else if link(ui, "Suggest a key").clicked() {
        settings.keys.remove(&settings_key(cursor));
    }
    ui.add_space(8.0);
}

fn chips(
    ui: &mut Ui,
    diff: &RowDiff,
    view: &mut ChangesView,
    grid: &mut Grid,
    cursor: &Cursor,
    settings: &mut Settings,
) {
    let changes = &diff.changes;
    let names = if diff.other.is_some() {
        ["~ different", "+ extra", "− missing"]
    } else {
        ["~ updated", "+ inserted", "− deleted"]
    };
    let kinds = itertools::izip!([Show::Updated, Show::Inserted, Show::Deleted], names, changes.counts());
    let column = |at: usize| (Show::Column(at), changes.column_name(at).as_str(), changes.changed[at].len());
    let columns: Vec<_> = changes.changed_columns().into_iter().map(column).collect();
    let mut choose = |show: Show, current: &mut Show| {
        *current = if *current == show { Show::All } else { show };
        if let Show::Column(column) = *current {
            grid.reveal_column(changes.column_name(column));
        }
    };
    // Rows that only came, or only went, have nothing to pair and nothing to choose among.
    let is_of_one_kind = matches!(diff.all.counts(), [0, 0, _] | [0, _, 0]);
    if is_of_one_kind && chosen_key(cursor, settings).is_none() {
        return;
    }
    wrapped_row(ui, |ui| {
        key_choice(ui, diff, cursor, settings);
        for (show, name, rows) in kinds.filter(|(_, _, rows)| *rows > 0).chain(columns.iter().copied().take(MAX_CHIPS))
        {
            if chip(ui, &format!("{} {}", words::clipped(name, 24), words::number(rows)), view.show == show).clicked() {
                choose(show, &mut view.show);
            }
        }
        let Some(others) = columns.get(MAX_CHIPS..).filter(|others| !others.is_empty()) else { return };
        long_menu(ui, &format!("{} more ▾", others.len()), others, |ui, &(show, name, rows)| {
            let label = format!("{} {}", words::printable(name), words::number(rows));
            if ui.selectable_label(view.show == show, label).clicked() {
                choose(show, &mut view.show);
            }
        });
    });
}
