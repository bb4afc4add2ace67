//! Draws the forms with which the learner changes a sandbox table freely.

use deltaglass_learn::play::{COLUMN_TYPES, WriteKind};
use egui::{TextEdit, Ui};
use strum::VariantArray;

use super::LessonsState;
use crate::session::Cursor;
use crate::widgets::{Face, choice, colors, dim, field, filled_button, progress, section, wrapped_row};

pub fn show(ui: &mut Ui, lessons: &mut LessonsState, cursor: &Cursor) {
    section(ui, "Free play");
    dim(ui, &format!("Change {} yourself, and watch the log.", cursor.table.name()));
    let play = &mut lessons.play;
    wrapped_row(ui, |ui| {
        for &verb in WriteKind::VARIANTS {
            choice(ui, verb.name(), &mut play.verb, verb);
        }
    });
    let width = ui.available_width();
    let column_hint = match play.verb {
        WriteKind::Update => Some("Column to set"),
        WriteKind::Merge => Some("Key column"),
        WriteKind::AddColumn => Some("New column's name"),
        WriteKind::Append | WriteKind::Delete => None,
    };
    if let Some(hint) = column_hint {
        field(ui, &mut play.column, "Column", hint, width);
    }
    if play.verb == WriteKind::Update {
        field(ui, &mut play.value, "New value", "New value, such as 'paid' or age + 1", width);
    }
    match play.verb {
        WriteKind::Update | WriteKind::Delete => {
            field(ui, &mut play.condition, "Condition", "Which rows, such as id = 7", width);
        }
        WriteKind::AddColumn => wrapped_row(ui, |ui| {
            for (at, kind) in COLUMN_TYPES.into_iter().enumerate() {
                choice(ui, kind, &mut play.column_type, at);
            }
        }),
        WriteKind::Append | WriteKind::Merge => {
            let schema = cursor.table.newest_definition().and_then(|definition| definition.schema().ok());
            let names: Vec<&str> =
                schema.iter().flat_map(|schema| &schema.columns).map(|column| column.name.as_str()).collect();
            let editor = TextEdit::multiline(&mut play.rows)
                .font(Face::Mono.font())
                .hint_text(format!("One row per line: {}", names.join(", ")));
            ui.add(editor.desired_rows(3).desired_width(width).margin(8)).accessible_name("Rows to write");
        }
    }
    match &lessons.job {
        Some(job) => progress(ui, &job.busy),
        None => {
            if ui.add(filled_button(ui, "Commit", colors(ui).link)).clicked() {
                lessons.play(cursor);
            }
        }
    }
}
