//! The forms for free play.

use egui::{TextEdit, Ui};

use crate::app::school::School;
use crate::app::session::Cursor;
use crate::learn::play::{COLUMN_TYPES, Verb};
use crate::ui::theme::{Face, colors};
use crate::ui::widgets::controls::{chip, field, filled_button, wrapped_row};
use crate::ui::widgets::ink::{dim, section};
use crate::ui::widgets::waiting::progress;

pub fn show(ui: &mut Ui, school: &mut School, cursor: &Cursor) {
    section(ui, "Free play");
    dim(ui, &format!("Change {} yourself, and watch the log.", cursor.table.name()));
    let play = &mut school.play;
    wrapped_row(ui, |ui| {
        Verb::ALL.into_iter().for_each(|verb| {
            play.verb = if chip(ui, verb.name(), play.verb == verb).clicked() { verb } else { play.verb }
        });
    });
    let width = ui.available_width();
    if let Some(hint) =
        [(Verb::Update, "Column to set"), (Verb::Merge, "Key column"), (Verb::AddColumn, "New column's name")]
            .iter()
            .find(|(verb, _)| *verb == play.verb)
    {
        field(ui, &mut play.column, "Column", hint.1, width);
    }
    if play.verb == Verb::Update {
        field(ui, &mut play.value, "New value", "New value, such as 'paid' or age + 1", width);
    }
    match play.verb {
        Verb::Update | Verb::Delete => {
            drop(field(ui, &mut play.condition, "Condition", "Which rows, such as id = 7", width))
        }
        Verb::AddColumn => wrapped_row(ui, |ui| {
            for (at, kind) in COLUMN_TYPES.into_iter().enumerate() {
                play.column_type = if chip(ui, kind, play.column_type == at).clicked() { at } else { play.column_type };
            }
        }),
        Verb::Append | Verb::Merge => {
            let schema = cursor.table.newest_definition().and_then(|definition| definition.schema().ok());
            let names: Vec<&str> =
                schema.iter().flat_map(|schema| &schema.columns).map(|column| column.name.as_str()).collect();
            let editor = TextEdit::multiline(&mut play.rows)
                .font(Face::Mono.font())
                .hint_text(format!("One row per line: {}", names.join(", ")));
            ui.add(editor.desired_rows(3).desired_width(width).margin(8)).accessible_name("Rows to write");
        }
    }
    match &school.job {
        Some(job) => progress(ui, &job.busy),
        None if ui.add(filled_button(ui, "Commit", colors(ui).link)).clicked() => school.play(cursor),
        None => {}
    }
}
