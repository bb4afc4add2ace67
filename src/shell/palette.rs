//! The palette, which finds commands and tables, and the shortcut sheet.

use deltaglass_table::Address;
use egui::{Align, Key, Modifiers, Ui};
use egui_extras::Column;
use itertools::Itertools;

use super::Scene;
use super::menus::{self, MenuEntry};
use crate::app::{App, Command};
use crate::lake::Lake;
use crate::widgets::table::{table, text_cell};
use crate::widgets::{Face, List, cells, colors, dim, entered, field, ink, list_row};

/// The palette lists at most this many tables. Typing more narrows them down.
const MAX_TABLES: usize = 30;

struct Choice {
    name: String,
    caption: String,
    /// A command's shortcut, or a table's address.
    hint: String,
    command: Command,
}

fn has_all(text: &str, wanted: &str) -> bool {
    let text = text.to_lowercase();
    wanted.split_whitespace().all(|word| text.contains(word))
}

/// Lists the open tables, then those of the folder, then the recent ones.
fn tables(app: &App, wanted: &str) -> Vec<Choice> {
    if app.is_presenting {
        return Vec::new();
    }
    let open = app.tables.iter().map(|table| table.address());
    let listed = match &app.lake {
        Some(Lake::Folder(tree)) => &tree.found.tables[..],
        _ => &[],
    };
    let recent = app.settings.recent.iter().map(|text| Address::of(text));
    let mut choices = Vec::new();
    for address in open.chain(listed.iter().map(|table| table.root.clone())).chain(recent) {
        let name = address.name().unwrap_or_default();
        let folder = address.parent().and_then(|parent| parent.name()).unwrap_or_default();
        if choices.len() == MAX_TABLES || !has_all(&format!("{folder}.{name} {folder}/{name}"), wanted) {
            continue;
        }
        let hint = address.to_string();
        let (verb, command) = match app.position_of(&hint) {
            Some(_) => ("Go to", Command::ShowTable(hint.clone())),
            None => ("Open", Command::Open(hint.clone())),
        };
        choices.push(Choice { name: format!("{verb} {name}"), caption: format!("{verb} {name}"), hint, command });
    }
    choices.into_iter().unique_by(|choice| choice.hint.clone()).collect()
}

/// Lists the commands that match by name, then tables, then the commands that match by a synonym.
fn choices(ui: &Ui, app: &App, wanted: &str) -> Vec<Choice> {
    let mut entries = menus::entries();
    entries.retain(|entry| has_all(&format!("{} {}", entry.label, entry.synonyms()), wanted));
    let (named, others): (Vec<_>, Vec<_>) = entries.into_iter().partition(|entry| has_all(&entry.label, wanted));
    let choice = |entry: MenuEntry| Choice {
        caption: entry.caption(app),
        hint: entry.keys(ui.ctx()),
        name: entry.label,
        command: entry.command,
    };
    named.into_iter().map(choice).chain(tables(app, wanted)).chain(others.into_iter().map(choice)).collect()
}

pub fn commands(ui: &mut Ui, search: &mut String, chosen: &mut usize, app: &App, scene: &mut Scene) {
    let [up, down] = [Key::ArrowUp, Key::ArrowDown]
        .map(|key| ui.input_mut(|input| input.count_and_consume_key(Modifiers::NONE, key)));
    let typed = field(ui, search, "Command", "Type a command or a table", ui.available_width());
    let palette = colors(ui);
    let choices = choices(ui, app, &search.to_lowercase());
    *chosen =
        if typed.changed() { 0 } else { (*chosen + down).saturating_sub(up).min(choices.len().saturating_sub(1)) };
    if entered(&typed)
        && let Some(choice) = choices.get(*chosen)
    {
        scene.run(choice.command.clone());
    }
    crate::dialogs::draw::focus(&typed);
    if choices.is_empty() {
        dim(ui, "No command or table matches. Try open, undo or theme.");
    }
    let list = List { chosen: Some(*chosen), follows_field: true, ..List::new("commands", choices.len(), 30.0) };
    list.show(ui, 375.0, |ui, at, rect| {
        let choice = &choices[at];
        let disabled_reason = app.disabled_reason(&choice.command);
        if list_row(ui, at, rect, &choice.name, at == *chosen).clicked() {
            scene.run(choice.command.clone());
        }
        let [label, hint] = cells(rect.with_max_x(rect.right() - 8.0), [-0.48, -0.52]);
        let color = if disabled_reason.is_some() { palette.dim } else { palette.text };
        ink(&choice.caption, Face::Body, color).paint(ui.painter(), label, Align::Min);
        let remark = disabled_reason.as_ref().unwrap_or(&choice.hint);
        ink(remark, Face::Small, palette.dim).paint_whole(ui, hint, Align::Max);
    });
}

pub fn shortcuts(ui: &mut Ui) {
    crate::dialogs::draw::title(ui, "Keyboard shortcuts");
    let palette = colors(ui);
    let control = ui.ctx().format_modifiers(Modifiers::COMMAND);
    let bound = menus::entries().into_iter().filter(|entry| entry.shortcut.is_some());
    let listed = bound.map(|entry| (entry.keys(ui.ctx()), entry.label));
    let within_views = [
        (format!("{control}+C"), "Copy the selected cells"),
        ("Arrows".into(), "Move in a grid; Shift selects"),
        ("Enter".into(), "Show a cell's whole row"),
        ("F2, Delete".into(), "Edit a cell, delete rows"),
        (format!("{control}+Down"), "Last row of a grid"),
        (format!("{control}+Enter"), "Run the query"),
        ("Ctrl+Space".into(), "Complete in the query"),
        (format!("{control}+S"), "Save the query"),
        ("Shift+click".into(), "Compare with that version"),
        ("Escape".into(), "Leave a field or a grid"),
        ("Tab".into(), "Next control or list"),
        ("Up, Down".into(), "Move in a list"),
    ];
    let all: Vec<(String, String)> = listed.chain(within_views.map(|(keys, label)| (keys, label.into()))).collect();
    let (left, right) = all.split_at(all.len().div_ceil(2));
    let widths = [104.0, 240.0, 104.0, 240.0].map(Column::exact);
    table(ui, "shortcuts", &widths).striped(true).body(|body| {
        body.rows(22.0, left.len(), |mut row| {
            for (keys, label) in [left.get(row.index()), right.get(row.index())].into_iter().flatten() {
                text_cell(&mut row, ink(keys, Face::Small, palette.link));
                text_cell(&mut row, ink(label.trim_end_matches('…'), Face::Small, palette.text));
            }
        });
    });
}
