//! Asks where to save exported rows, a report or a picture.

use deltaglass_core::words;
use deltaglass_query::rows::export::Format;
use egui::Ui;

use super::{FORMATS, Payload, SaveForm};
use crate::jobs::Jobs;
use crate::widgets::{
    chip, colors, dim, entered, error_box, field, filled_button, on_the_right, progress, row, row_from_right,
    wrapped_row,
};

pub fn show(ui: &mut Ui, form: &mut SaveForm, jobs: &Jobs) {
    match &mut form.payload {
        Payload::Picture(image) => {
            super::draw::title(ui, &format!("Save a picture of {} × {}", image.width(), image.height()))
        }
        Payload::Report(report) => {
            super::draw::title(ui, &format!("Report on {}", report.subject()));
            wrapped_row(ui, |ui| {
                for (name, extension) in [("HTML", "html"), ("Markdown", "md")] {
                    if chip(ui, name, form.path.ends_with(&format!(".{extension}"))).clicked() {
                        form.set_extension(extension);
                    }
                }
            });
            dim(ui, "One page with who, when, the counts, the trace, some of the rows, and the commands to see them.");
        }
        Payload::Rows(rows) => {
            super::draw::title(ui, &format!("Export {}", rows.size()));
            if let Some(remark) = rows.remark() {
                dim(ui, &remark);
            }
            if let Some(names) = rows.hidden_names() {
                ui.checkbox(&mut rows.with_hidden, words::printable(&format!("Also export what is hidden: {names}")));
            }
            wrapped_row(ui, |ui| {
                for choice in &FORMATS {
                    if chip(ui, choice.name, form.format == choice.format).clicked() {
                        form.choose(choice);
                    }
                }
            });
            let explanation = match form.format {
                Format::Spreadsheet => "Text that a spreadsheet would run as a formula gets an apostrophe before it.",
                _ => "Every value is written exactly.",
            };
            dim(ui, explanation);
        }
    }
    let mut is_confirmed = row_from_right(ui, |ui| {
        if ui.button("Browse…").clicked() {
            form.browse(jobs);
        }
        let path = field(ui, &mut form.path, "Save as", "Path of the new file", ui.available_width());
        let is_entered = entered(&path);
        super::draw::focus(&path);
        is_entered
    });
    if let Some(error) = &form.error {
        error_box(ui, error);
    }
    if let Some(job) = &form.saving {
        return progress(ui, &job.busy);
    }
    row(ui, |ui| {
        ui.checkbox(&mut form.replace, "Replace a file of that name");
        on_the_right(ui, |ui| {
            is_confirmed |= ui.add(filled_button(ui, "Save", colors(ui).link)).clicked();
            super::draw::close_button(ui);
        });
    });
    if is_confirmed {
        form.save(jobs);
    }
}
