//! Draws the dialog that sets the time zone of SQL.

use egui::Ui;

use super::typed_zone;
use crate::app::Command;
use crate::dialogs::draw::{setting_buttons, title};
use crate::shell::Scene;
use crate::widgets::{choice, dim, field, wrapped_row};

pub fn show(ui: &mut Ui, typed: &mut String, scene: &mut Scene) {
    title(ui, "Time zone for SQL");
    dim(
        ui,
        "Queries, filters, rules and edits read a time without a zone in this one, and so does what is sent to \
         Spark. Write a name such as Europe/Oslo, or an offset such as +02:00.",
    );
    let input = wrapped_row(ui, |ui| {
        let input = field(ui, typed, "Time zone", "UTC", 220.0);
        choice(ui, "UTC", typed, String::new());
        input
    });
    setting_buttons(ui, &input, typed_zone(typed).map(Command::SetTimeZone), scene);
}
