//! Draws the console: what has run with each reply, and the field for the next statement.

use deltaglass_learn::console::Reply;
use egui::text::{CCursor, CCursorRange};
use egui::{Button, Frame, Id, Key, KeyboardShortcut, Margin, Modifiers, ScrollArea, Stroke, TextEdit, Ui};

use super::{LessonAction, OpenLesson, presenting};
use crate::app::Command;
use crate::shell::Scene;
use crate::views::sql::highlight;
use crate::widgets::{CONTROL_HEIGHT, Face, Ink, colors, error_box, filled_button, ink, progress};

const MAX_STATEMENT: usize = 2000;
const BUTTONS_WIDTH: f32 = 122.0;

/// `room` is the height that the console shares with the picture.
pub fn show(ui: &mut Ui, open: &mut OpenLesson, is_presenting: bool, room: f32, scene: &mut Scene) {
    let palette = colors(ui);
    let frame = Frame::new().fill(palette.panel).stroke(Stroke::new(1.0, palette.line)).corner_radius(8);
    frame.inner_margin(Margin::symmetric(10, 8)).show(ui, |ui| {
        ui.take_available_width();
        let is_brief = is_presenting || room < 520.0;
        let height = room * if is_brief { 0.3 } else { 0.2 };
        let area = ScrollArea::vertical().id_salt(is_brief).max_height(height).min_scrolled_height(height);
        area.auto_shrink([false, is_brief]).stick_to_bottom(!is_brief).show(ui, |ui| {
            ui.spacing_mut().item_spacing.y = 2.0;
            transcript(ui, open, is_presenting, is_brief);
        });
        input(ui, open, scene);
    });
}

/// A brief transcript has only the last reply.
fn transcript(ui: &mut Ui, open: &OpenLesson, is_presenting: bool, is_brief: bool) {
    if let Some(error) = &open.error {
        return error_box(ui, error);
    }
    if let Some(pending) = presenting::pending(open).filter(|_| is_presenting) {
        statement(ui, &pending, true);
        return;
    }
    let replies = open.sandbox().map_or(&[][..], |sandbox| &sandbox.record.transcript);
    for (at, reply) in replies.iter().enumerate() {
        let is_last = at + 1 == replies.len();
        if is_last || !is_brief {
            ui.push_id(at, |ui| exchange(ui, reply, is_last));
        }
    }
}

fn statement(ui: &mut Ui, text: &str, is_bright: bool) {
    let palette = colors(ui);
    let prompt = ink("› ", Face::Mono, palette.dim);
    let text = text.replace("\\\n", " ");
    match is_bright {
        true => highlight::append_sql(prompt, &text, MAX_STATEMENT, palette),
        false => prompt.and(&text.split_whitespace().collect::<Vec<_>>().join(" "), Face::Mono, palette.dim),
    }
    .selectable(ui);
}

fn exchange(ui: &mut Ui, reply: &Reply, is_last: bool) {
    let palette = colors(ui);
    if !reply.statement.is_empty() {
        statement(ui, &reply.statement, is_last);
    }
    let is_failure = reply.is_refusal || reply.verdict.is_some_and(|verdict| verdict.is_conflict());
    let (sentence, text) = match is_last {
        true if is_failure => (palette.removed, palette.text),
        true => (palette.added, palette.text),
        false => (palette.dim, palette.dim),
    };
    Frame::new().inner_margin(Margin { left: 14, bottom: 2, ..Margin::ZERO }).show(ui, |ui| {
        // The sentence gives a single value.
        if reply.rows.len() * reply.columns.len() > 1 {
            egui::Grid::new("rows").spacing([18.0, 0.0]).min_row_height(17.0).min_col_width(0.0).show(ui, |ui| {
                // The rest would lie beyond the console's edge.
                let shown = reply.columns.len().min(8);
                reply.columns[..shown].iter().for_each(|name| drop(ink(name, Face::Mono, palette.dim).word(ui)));
                ui.end_row();
                for row in &reply.rows {
                    for cell in &row[..shown] {
                        Ink::default().value(cell.as_deref(), Face::Mono, text, palette).word(ui);
                    }
                    ui.end_row();
                }
            });
        }
        ink(&reply.sentence, Face::Body, sentence).selectable(ui);
        for line in &reply.lines {
            ink(line, Face::MonoSmall, text).selectable(ui);
        }
    });
}

fn input(ui: &mut Ui, open: &mut OpenLesson, scene: &mut Scene) {
    let palette = colors(ui);
    let id = Id::unique("console's field");
    let has_focus = ui.memory(|memory| memory.has_focus(id));
    // Enter runs the text, so the field never loses the keyboard, whatever the reply.
    let is_entered = has_focus && ui.input(|input| !input.modifiers.shift && input.key_pressed(Key::Enter));
    if has_focus && open.input.is_empty() {
        keys_of_empty_field(ui, open, scene);
    }
    ui.horizontal_top(|ui| {
        let mut layouter = |ui: &Ui, text: &dyn egui::TextBuffer, width: f32| {
            let mut job = highlight::layout(text.as_str(), None, palette);
            job.wrap.max_width = width;
            ui.painter().layout_job(job)
        };
        let field = TextEdit::multiline(&mut open.input)
            .id(id)
            .font(Face::Code.font())
            .layouter(&mut layouter)
            .return_key(KeyboardShortcut::new(Modifiers::SHIFT, Key::Enter))
            .hint_text("Type Spark SQL, or help")
            .char_limit(10 * MAX_STATEMENT)
            .desired_rows(1)
            .desired_width(ui.available_width() - BUTTONS_WIDTH)
            .margin(Margin::symmetric(9, 5));
        let area = ScrollArea::vertical().id_salt("typed").max_height(110.0).min_scrolled_height(110.0);
        area.max_width(ui.available_width() - BUTTONS_WIDTH).show(ui, |ui| ui.add(field).accessible_name("Console"));
        let size = egui::vec2(0.0, CONTROL_HEIGHT);
        let can_undo = open.sandbox().is_some_and(|sandbox| sandbox.can_undo());
        if ui.add_enabled(can_undo, Button::new("Undo").min_size(size)).clicked() {
            scene.run(Command::Lesson(LessonAction::Undo));
        }
        if ui.add(filled_button(ui, "Run", palette.link).min_size(size)).clicked() || is_entered {
            scene.run(Command::Lesson(LessonAction::Enter(open.input.clone())));
            open.wants_focus = !is_entered;
        }
    });
    // This comes after the field, which would give the keyboard up again on the click that has asked for it.
    if std::mem::take(&mut open.wants_focus) {
        focus_at_end(ui, id, &open.input);
    }
    if let Some(job) = &open.job {
        ui.ctx().request_repaint_after_secs(0.2);
        if job.busy.since.elapsed().as_millis() > 600 {
            progress(ui, &job.busy);
        }
    }
}

/// In an empty field, ← and → step through the versions, and ↑ brings back the last statement.
fn keys_of_empty_field(ui: &Ui, open: &mut OpenLesson, scene: &mut Scene) {
    let is_pressed = |key| ui.input_mut(|input| input.consume_key(Modifiers::NONE, key));
    for (key, command) in [(Key::ArrowLeft, Command::Older), (Key::ArrowRight, Command::Newer)] {
        if is_pressed(key) {
            scene.run(command);
        }
    }
    if is_pressed(Key::ArrowUp) {
        open.input = open.last_reply().map(|reply| reply.statement.clone()).unwrap_or_default();
        open.wants_focus = true;
    }
}

fn focus_at_end(ui: &Ui, id: Id, text: &str) {
    ui.memory_mut(|memory| memory.request_focus(id));
    let mut state = TextEdit::load_state(ui.ctx(), id).unwrap_or_default();
    state.cursor.set_char_range(Some(CCursorRange::one(CCursor::new(text.chars().count()))));
    state.store(ui.ctx(), id);
    ui.ctx().request_repaint();
}
