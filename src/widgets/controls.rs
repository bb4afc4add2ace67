//! Buttons, fields, pills and cards in the product's look.

use deltaglass_core::words;
use deltaglass_table::{CommitIndex, Table};
use egui::text::{CCursor, CCursorRange};
use egui::{Align, Button, Color32, Frame, Key, Layout, Margin, Response, RichText, Stroke, TextEdit, Ui, vec2};

use super::entry::Entry;
use super::ink::{Ink, dim, headline, ink};
use super::theme::{Face, colors, tint};
use crate::app::{App, Command};
use crate::shell::Scene;

pub const CONTROL_HEIGHT: f32 = 28.0;

/// Lays controls out side by side, centred on one line.
pub fn row<R>(ui: &mut Ui, add: impl FnOnce(&mut Ui) -> R) -> R {
    ui.allocate_ui_with_layout(vec2(ui.available_width(), CONTROL_HEIGHT), Layout::left_to_right(Align::Center), add)
        .inner
}

/// A [`row`] that goes on to a new line where it must.
pub fn wrapped_row<R>(ui: &mut Ui, add: impl FnOnce(&mut Ui) -> R) -> R {
    let layout = Layout::left_to_right(Align::Center).with_main_wrap(true);
    ui.allocate_ui_with_layout(vec2(ui.available_width(), CONTROL_HEIGHT), layout, add).inner
}

/// A [`wrapped_row`] that starts with a label, in a column of this width.
pub fn labelled<R>(ui: &mut Ui, label: &str, width: f32, add: impl FnOnce(&mut Ui) -> R) -> R {
    wrapped_row(ui, |ui| {
        let used = ink(label, Face::Body, colors(ui).text).word(ui).rect.width();
        ui.add_space((width - used).max(0.0));
        add(ui)
    })
}

/// Adds from the right edge inwards.
pub fn on_the_right<R>(ui: &mut Ui, add: impl FnOnce(&mut Ui) -> R) -> R {
    ui.with_layout(Layout::right_to_left(Align::Center), add).inner
}

/// A [`row`] that is filled from its right edge.
pub fn row_from_right<R>(ui: &mut Ui, add: impl FnOnce(&mut Ui) -> R) -> R {
    row(ui, |ui| on_the_right(ui, add))
}

/// Inside [`on_the_right`], fills what is left from the left edge.
pub fn on_the_left<R>(ui: &mut Ui, add: impl FnOnce(&mut Ui) -> R) -> R {
    ui.with_layout(Layout::left_to_right(Align::Center), add).inner
}

pub fn filled_button<'a>(ui: &Ui, label: &str, color: Color32) -> Button<'a> {
    Button::new(RichText::new(label).font(Face::Bold.font()).color(colors(ui).background))
        .fill(color)
        .stroke(Stroke::new(1.0, color))
}

/// A button that is disabled, with the reason on hover, while its command cannot run.
pub fn command_button(ui: &mut Ui, label: &str, command: Command, app: &App, scene: &mut Scene) {
    if guarded_button(ui, label, app.disabled_reason(&command).as_deref()) {
        scene.run(command);
    }
}

/// Returns whether the button was clicked. A reason disables it, and shows on hover.
pub fn guarded_button(ui: &mut Ui, label: &str, disabled_reason: Option<&str>) -> bool {
    let button = ui.add_enabled(disabled_reason.is_none(), Button::new(label));
    button.on_disabled_hover_text(disabled_reason.unwrap_or_default()).clicked()
}

/// A small round button that shows whether it is chosen.
pub fn chip(ui: &mut Ui, label: &str, is_chosen: bool) -> Response {
    let palette = colors(ui);
    let (fill, color) = if is_chosen { (palette.selected, palette.link) } else { (palette.raised, palette.text) };
    let text = RichText::new(words::printable(&words::clipped(label, 40))).font(Face::Small.font()).color(color);
    let padding = std::mem::replace(&mut ui.spacing_mut().button_padding, vec2(9.0, 3.0));
    let response = ui
        .add(Button::new(text).selected(is_chosen).fill(fill).corner_radius(12).wrap_mode(egui::TextWrapMode::Extend));
    ui.spacing_mut().button_padding = padding;
    response
}

/// A [`chip`] that sets `current` to `value`.
pub fn choice<T: PartialEq>(ui: &mut Ui, label: &str, current: &mut T, value: T) {
    if chip(ui, label, *current == value).clicked() {
        *current = value;
    }
}

pub fn pill(ui: &mut Ui, text: Ink) -> Response {
    let frame = Frame::new().fill(colors(ui).raised).corner_radius(12).inner_margin(Margin::symmetric(9, 3));
    ui.allocate_ui(vec2(0.0, 22.0), |ui| frame.show(ui, |ui| text.word(ui)).inner).inner
}

pub fn field(ui: &mut Ui, text: &mut String, name: &str, hint: &str, width: f32) -> Response {
    ui.add(line_edit(text, name, hint, width)).accessible_name(name)
}

/// A [`field`] that does not show its text.
pub fn secret_field(ui: &mut Ui, text: &mut String, name: &str, hint: &str, width: f32) -> Response {
    ui.add(line_edit(text, name, hint, width).password(true)).accessible_name(name)
}

fn line_edit<'a>(text: &'a mut String, name: &str, hint: &str, width: f32) -> TextEdit<'a> {
    let edit = TextEdit::singleline(text).id_salt(name).hint_text(hint.to_owned());
    edit.margin(Margin::symmetric(9, 5)).desired_width(width)
}

/// The width that is left in a [`wrapped_row`].
pub fn rest_of_row(ui: &Ui) -> f32 {
    ui.available_size_before_wrap().x
}

/// A [`field`] whose text counts once it is entered, or emptied.
pub fn entry_field(ui: &mut Ui, entry: &mut Entry, name: &str, hint: &str, width: f32) -> Response {
    let response = field(ui, &mut entry.typed, name, hint, width);
    if entered(&response) || entry.typed.is_empty() && (entry.is_datafusion || !entry.entered.is_empty()) {
        entry.enter();
        ui.ctx().request_repaint();
    }
    response
}

/// Gives a field the keyboard with its text selected, so that typing replaces it.
pub fn focus_all(field: &Response) {
    field.request_focus();
    let mut state = TextEdit::load_state(&field.ctx, field.id).unwrap_or_default();
    // The field cuts the range down to its text.
    state.cursor.set_char_range(Some(CCursorRange::two(CCursor::new(0), CCursor::new(u32::MAX as usize))));
    state.store(&field.ctx, field.id);
    field.ctx.request_repaint();
}

/// Whether Enter was pressed in a field.
pub fn entered(response: &Response) -> bool {
    response.lost_focus() && response.ctx.input(|input| input.key_pressed(Key::Enter))
}

pub fn link(ui: &mut Ui, text: &str) -> Response {
    ui.link(words::printable(text))
}

/// Draws a link that folds and unfolds what follows it. Returns whether that is to be drawn.
pub fn fold(ui: &mut Ui, label: &str, is_open: &mut bool) -> bool {
    *is_open ^= link(ui, &format!("{label} {}", if *is_open { "▾" } else { "▸" })).clicked();
    *is_open
}

/// Draws `v12`, with `more` after it, as a link to that version.
pub fn version_link(ui: &mut Ui, table: &Table, commit_index: CommitIndex, more: &str, scene: &mut Scene) {
    if link(ui, format!("v{} {more}", table.version(commit_index)).trim_end()).clicked() {
        scene.run(Command::Select(commit_index));
    }
}

pub fn card<R>(ui: &mut Ui, edge: Color32, add: impl FnOnce(&mut Ui) -> R) -> R {
    boxed(ui, Frame::new().fill(colors(ui).background).stroke(Stroke::new(1.0, edge)), add)
}

pub fn callout(ui: &mut Ui, color: Color32, text: &str) {
    let frame = Frame::new().fill(tint(color)).stroke(Stroke::new(1.0, color.gamma_multiply(0.7)));
    boxed(ui, frame, |ui| ink(text, Face::Body, colors(ui).text).selectable(ui));
}

fn boxed<R>(ui: &mut Ui, frame: Frame, add: impl FnOnce(&mut Ui) -> R) -> R {
    let fill_width = |ui: &mut Ui| {
        ui.take_available_width();
        add(ui)
    };
    frame.corner_radius(8).inner_margin(Margin::symmetric(12, 10)).show(ui, fill_width).inner
}

pub fn code_block(ui: &mut Ui, code: &str) {
    boxed(ui, Frame::new().fill(colors(ui).raised), |ui| {
        ui.add(egui::Label::new(RichText::new(code.trim_end()).font(Face::MonoSmall.font())).wrap().selectable(true))
    });
}

/// Says that a view has nothing to show, and what to do next.
pub fn empty(ui: &mut Ui, title: &str, advice: &str) {
    ui.add_space((ui.available_height() * 0.25).min(120.0));
    ui.vertical_centered(|ui| {
        ui.set_max_width(ui.available_width().min(520.0));
        headline(ui, title);
        dim(ui, advice);
    });
}

/// Adds the margin that the views use.
pub fn padded<R>(ui: &mut Ui, add: impl FnOnce(&mut Ui) -> R) -> R {
    Frame::new().inner_margin(Margin::symmetric(20, 0)).show(ui, add).inner
}
