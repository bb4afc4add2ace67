//! The command palette and the shortcut sheet.

use egui::{Align, Key, Modifiers, Ui};
use egui_extras::Column;

use crate::app::App;
use crate::ui::theme::{Face, colors};
use crate::ui::widgets::controls::{entered, field};
use crate::ui::widgets::ink::{dim, ink};
use crate::ui::widgets::list::{List, cells, list_row};
use crate::ui::widgets::table::{table, text_cell};
use crate::ui::{Scene, commands};

pub fn commands(ui: &mut Ui, search: &mut String, chosen: &mut usize, app: &App, scene: &mut Scene) {
    let [up, down] = [Key::ArrowUp, Key::ArrowDown]
        .map(|key| ui.input_mut(|input| input.count_and_consume_key(Modifiers::NONE, key)));
    let typed = field(ui, search, "Command", "Type a command", ui.available_width());
    let wanted = search.to_lowercase();
    let palette = colors(ui);
    let mut entries = commands::entries();
    entries.retain(|entry| wanted.split_whitespace().all(|word| entry.label.to_lowercase().contains(word)));
    *chosen =
        if typed.changed() { 0 } else { (*chosen + down).saturating_sub(up).min(entries.len().saturating_sub(1)) };
    if entered(&typed)
        && let Some(entry) = entries.get(*chosen)
    {
        scene.run(entry.command.clone());
    }
    super::focus(&typed);
    if entries.is_empty() {
        dim(ui, "No command matches. Try open, version or theme.");
    }
    List { chosen: Some(*chosen), ..List::new("commands", entries.len(), 30.0) }.show(ui, 375.0, |ui, at, rect| {
        let entry = &entries[at];
        let disabled_reason = app.disabled_reason(&entries[at].command);
        if list_row(ui, at, rect, &entry.label, at == *chosen).clicked() {
            scene.run(entry.command.clone());
        }
        let [label, hint] = cells(rect.with_max_x(rect.right() - 8.0), [-0.48, -0.52]);
        ink(&entry.caption(app), Face::Body, if disabled_reason.is_some() { palette.dim } else { palette.text }).paint(
            ui.painter(),
            label,
            Align::Min,
        );
        ink(&disabled_reason.unwrap_or_else(|| entry.keys(ui.ctx())), Face::Small, palette.dim).paint(
            ui.painter(),
            hint,
            Align::Max,
        );
    });
}

pub fn shortcuts(ui: &mut Ui) {
    super::title(ui, "Keyboard shortcuts");
    let palette = colors(ui);
    let control = ui.ctx().format_modifiers(Modifiers::COMMAND);
    let listed = commands::entries()
        .into_iter()
        .filter(|entry| entry.shortcut.is_some())
        .map(|entry| (entry.keys(ui.ctx()), entry.label));
    let within_views = [
        (format!("{control}+C"), "Copy the selected cells"),
        ("Up, Down".into(), "Move in a grid; Shift selects"),
        ("Shift+Left, Right".into(), "Change column in a grid"),
        (format!("{control}+Down"), "Last row of a grid"),
        (format!("{control}+Enter"), "Run the query"),
        ("Ctrl+Space".into(), "Complete in the query"),
        (format!("{control}+S"), "Save the query"),
        ("Escape".into(), "Leave a text field"),
        ("Tab".into(), "Next control"),
    ];
    let all: Vec<(String, String)> = listed.chain(within_views.map(|(keys, label)| (keys, label.into()))).collect();
    let (left, right) = all.split_at(all.len().div_ceil(2));
    let widths = [70.0, 235.0, 110.0, 180.0].map(Column::exact);
    table(ui, "shortcuts", &widths).striped(true).body(|body| {
        body.rows(22.0, left.len(), |mut row| {
            for (keys, label) in [left.get(row.index()), right.get(row.index())].into_iter().flatten() {
                text_cell(&mut row, ink(keys, Face::Small, palette.link));
                text_cell(&mut row, ink(label.trim_end_matches('…'), Face::Small, palette.text));
            }
        });
    });
}
