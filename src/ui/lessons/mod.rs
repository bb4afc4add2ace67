//! The list of lessons, and one lesson's steps.

mod play;

use egui::{Align, Color32, Ui, vec2};

use super::Scene;
use super::theme::{Face, colors};
use super::widgets::controls::{card, code_block, filled_button, link, on_the_right, wrapped_row};
use super::widgets::ink::{Ink, dim, headline, ink};
use super::widgets::list::{cells, list_row};
use super::widgets::waiting::{progress, trouble};
use crate::app::Command;
use crate::app::cursor::Cursor;
use crate::app::lessons::LessonsState;
use crate::learn::lesson::LESSONS;

pub fn show(ui: &mut Ui, lessons: &mut LessonsState, cursor: Option<&Cursor>, scene: &mut Scene) {
    match lessons.lesson {
        None => contents(ui, lessons, scene),
        Some(at) => {
            ui.push_id(at, |ui| lesson(ui, lessons, at, cursor, scene));
        }
    }
    if let Some(error) = &lessons.error {
        trouble(ui, error);
    }
}

/// Text in which backticks set off code.
fn prose(ui: &mut Ui, text: &str, color: Color32) {
    let parts = text.split('`').zip([Face::Body, Face::Mono].into_iter().cycle());
    parts.fold(Ink::default(), |line, (part, face)| line.and(part, face, color)).wrap(ui);
}

fn go_on_button(ui: &mut Ui, label: &str, scene: &mut Scene) {
    if ui.add(filled_button(ui, label, colors(ui).link)).on_hover_text("Or press N").clicked() {
        scene.run(Command::GoOnLearning);
    }
}

fn contents(ui: &mut Ui, lessons: &mut LessonsState, scene: &mut Scene) {
    let palette = colors(ui);
    headline(ui, "Learn how Delta works");
    dim(
        ui,
        "Each step runs a real operation on a table in a sandbox, then shows what it did. Your own tables are never \
         touched.",
    );
    ui.spacing_mut().item_spacing.y = 0.0;
    ui.add_space(6.0);
    for (at, lesson) in LESSONS.iter().enumerate() {
        let (_, rect) = ui.allocate_space(vec2(ui.available_width(), 34.0));
        if list_row(ui, at, rect, &format!("Lesson {}: {}", at + 1, lesson.title), false).clicked() {
            scene.commands.extend(lessons.choose(at).map(Command::ShowLessonStep));
        }
        let [number, title, state] = cells(rect, [30.0, -1.0, if lessons.done(at).is_empty() { 0.0 } else { 36.0 }]);
        ink(&(at + 1).to_string(), Face::Mono, palette.dim).paint(ui.painter(), number, Align::Max);
        ink(&lesson.title, Face::Body, palette.text).paint(ui.painter(), title, Align::Min);
        match lessons.done(at).len() {
            0 => continue,
            done if done >= lesson.steps.len() => ink("✓", Face::Body, palette.added),
            done => ink(&format!("{done}/{}", lesson.steps.len()), Face::Small, palette.dim),
        }
        .paint(ui.painter(), state, Align::Max);
    }
}

fn lesson(ui: &mut Ui, lessons: &mut LessonsState, at: usize, cursor: Option<&Cursor>, scene: &mut Scene) {
    let lesson = &LESSONS[at];
    let palette = colors(ui);
    let done = lessons.done(at).to_vec();
    ui.horizontal(|ui| {
        ink(&format!("LESSON {} OF {} · SANDBOX", at + 1, LESSONS.len()), Face::Tiny, palette.dim).line(ui);
        on_the_right(ui, |ui| {
            if link(ui, "All lessons").clicked() {
                lessons.lesson = None;
            }
        });
    });
    headline(ui, &lesson.title);
    prose(ui, &lesson.introduction, palette.text);
    ui.add_space(2.0);
    if let Some(records) = &lessons.records
        && let Err(error) = &records.done[at]
    {
        trouble(ui, error);
    }
    for (number, step) in lesson.steps.iter().enumerate().take(done.len() + 1) {
        card(ui, if number == done.len() { palette.link } else { palette.line }, |ui| {
            let Some(result) = done.get(number) else {
                ink(&format!("{}. {}", number + 1, step.title), Face::Bold, palette.text).wrap(ui);
                prose(ui, &step.body, palette.dim);
                code_block(ui, &step.code);
                match &lessons.job {
                    Some(job) => progress(ui, &job.busy),
                    None => go_on_button(ui, "Run this step", scene),
                }
                return;
            };
            ink("✓ ", Face::Body, palette.added).and(&step.title, Face::Bold, palette.text).wrap(ui);
            let is_last = number + 1 == done.len();
            prose(ui, &step.result(result), if is_last { palette.text } else { palette.dim });
            if link(ui, &format!("See v{} in {}", result.version, step.tab)).clicked() {
                scene.run(Command::ShowLessonStep(number));
            }
        });
    }
    let is_finished = done.len() >= lesson.steps.len();
    let buttons = wrapped_row(ui, |ui| {
        if is_finished && at + 1 < LESSONS.len() {
            go_on_button(ui, "Next lesson", scene);
        }
        ui.add_enabled(lessons.job.is_none(), egui::Button::new("Reset the lesson"))
    });
    if buttons.clicked() {
        scene.run(Command::ResetLesson);
    }
    let id = ui.make_persistent_id("steps shown");
    if ui.data_mut(|data| std::mem::replace(data.get_temp_mut_or(id, 0), done.len())) < done.len() {
        buttons.scroll_to_me(None);
    }
    if is_finished
        && let Some(cursor) = cursor
        && lessons.folder().is_some_and(|folder| cursor.table.root().starts_with(&folder.into()))
    {
        play::show(ui, lessons, cursor);
    }
}
