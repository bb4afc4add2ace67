//! Draws the dialog that sets how much memory a query may hold.

use egui::Ui;

use super::MemoryForm;
use crate::app::Command;
use crate::dialogs::draw::{setting_buttons, title};
use crate::jobs::Jobs;
use crate::shell::Scene;
use crate::widgets::{choice, dim, field, wrapped_row};

pub fn show(ui: &mut Ui, form: &mut MemoryForm, jobs: &Jobs, scene: &mut Scene) {
    title(ui, "Memory for queries");
    let default = form.default_budget(jobs).map(|bytes| format!(", {:.1} GiB", bytes as f64 / f64::from(1 << 30)));
    let text = format!(
        "Past this, a query's sorts, joins and groups spill to the temporary folder. Automatic is a quarter of this \
         machine's memory{}.",
        default.unwrap_or_default()
    );
    dim(ui, &text);
    let typed = wrapped_row(ui, |ui| {
        let typed = field(ui, &mut form.typed, "Memory", "Automatic", 120.0);
        choice(ui, "Automatic", &mut form.typed, String::new());
        for size in ["512 MiB", "2 GiB", "8 GiB"] {
            choice(ui, size, &mut form.typed, size.into());
        }
        typed
    });
    setting_buttons(ui, &typed, form.chosen().map(Command::SetQueryMemory), scene);
}
