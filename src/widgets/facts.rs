//! Draws facts as lines, with the name on the left and the value on the right.

use egui::Ui;

use super::controls::on_the_right;
use super::ink::{Ink, ink};
use super::theme::{Face, colors};

pub fn fact_with(ui: &mut Ui, name: &str, add_value: impl FnOnce(&mut Ui)) {
    ui.horizontal(|ui| {
        ink(name, Face::Body, colors(ui).dim).line(ui);
        on_the_right(ui, add_value);
    });
}

pub fn fact(ui: &mut Ui, name: &str, value: &str) {
    let color = colors(ui).text;
    fact_in(ui, name, |face| ink(&deltaglass_core::words::clipped(value, 1200), face, color));
}

/// A value too long for the line goes under its name, in a smaller face.
pub fn fact_in(ui: &mut Ui, name: &str, value: impl Fn(Face) -> Ink) {
    let label = ink(name, Face::Body, colors(ui).dim);
    if label.clone().width(ui) + value(Face::Body).width(ui) + 16.0 < ui.available_width() {
        return fact_with(ui, name, |ui| {
            value(Face::Body).selectable(ui);
        });
    }
    label.line(ui);
    ui.add_space(-4.0);
    value(Face::Small).selectable(ui);
}
