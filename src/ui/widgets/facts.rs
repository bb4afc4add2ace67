//! Names on the left, values on the right.

use egui::Ui;

use super::controls::on_the_right;
use super::ink::ink;
use crate::ui::theme::{Face, colors};

pub fn fact_with(ui: &mut Ui, name: &str, add_value: impl FnOnce(&mut Ui)) {
    ui.horizontal(|ui| {
        ink(name, Face::Body, colors(ui).dim).line(ui);
        on_the_right(ui, add_value);
    });
}

/// A value too long for the line goes under its name.
pub fn fact(ui: &mut Ui, name: &str, value: &str) {
    let palette = colors(ui);
    let value = crate::words::clipped(value, 1200);
    let width = |text: &str| ui.painter().layout_no_wrap(text.into(), Face::Body.font(), palette.text).size().x;
    if width(name) + width(&value) + 16.0 < ui.available_width() {
        return fact_with(ui, name, |ui| {
            ink(&value, Face::Body, palette.text).selectable(ui);
        });
    }
    ink(name, Face::Body, palette.dim).line(ui);
    ui.add_space(-4.0);
    ink(&value, Face::Small, palette.text).selectable(ui);
}
