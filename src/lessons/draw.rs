//! Draws the list of lessons, and one lesson's steps.

use deltaglass_learn::lesson::{LESSONS, LessonStep};
use deltaglass_learn::sandbox::StepResult;
use egui::{Align, CollapsingHeader, Color32, Ui, vec2};

use super::{LessonsState, play, question};
use crate::app::Command;
use crate::jobs::Jobs;
use crate::session::Cursor;
use crate::shell::Scene;
use crate::widgets::focus::FocusGroup;
use crate::widgets::{
    Face, Ink, card, cells, code_block, colors, dim, empty, error_box, filled_button, headline, ink, link, list_row,
    on_the_right, progress, wrapped_row,
};

pub fn show(ui: &mut Ui, lessons: &mut LessonsState, cursor: Option<&Cursor>, jobs: &Jobs, scene: &mut Scene) {
    match lessons.lesson {
        None => contents(ui, lessons, scene),
        Some(at) => {
            ui.push_id(at, |ui| lesson(ui, lessons, at, cursor, jobs, scene));
        }
    }
    if let Some(error) = &lessons.error {
        error_box(ui, error);
    }
}

/// Fills the table's place until a step has made one.
pub fn empty_sandbox(ui: &mut Ui, lessons: &LessonsState) {
    let Some(folder) = lessons.folder() else {
        return empty(ui, "Choose a lesson.", "Each has a sandbox of its own. Your tables wait in their tabs.");
    };
    empty(ui, "This lesson's sandbox is empty.", "Run the first step, and its table appears here.");
    ui.vertical_centered(|ui| ink(&folder.to_string_lossy(), Face::MonoSmall, colors(ui).dim).wrap(ui));
}

/// Draws text in which backticks set off code.
pub fn prose(ui: &mut Ui, text: &str, color: Color32) {
    let parts = text.split('`').zip([Face::Body, Face::Mono].into_iter().cycle());
    parts.fold(Ink::default(), |line, (part, face)| line.and(part, face, color)).wrap(ui);
}

fn continue_button(ui: &mut Ui, label: &str, scene: &mut Scene) {
    if ui.add(filled_button(ui, label, colors(ui).link)).on_hover_text("Or press N").clicked() {
        scene.run(Command::ContinueLesson);
    }
}

fn contents(ui: &mut Ui, lessons: &LessonsState, scene: &mut Scene) {
    let palette = colors(ui);
    headline(ui, "Learn how Delta works");
    dim(
        ui,
        "Each step runs a real operation on a table in a sandbox, then shows what it did. Your own tables are never \
         touched.",
    );
    ui.spacing_mut().item_spacing.y = 0.0;
    ui.add_space(6.0);
    let mut group = FocusGroup::begin(ui, "lessons", LESSONS.len(), None);
    for (at, lesson) in LESSONS.iter().enumerate() {
        let (_, rect) = ui.allocate_space(vec2(ui.available_width(), 34.0));
        let name = format!("Lesson {}: {}", at + 1, lesson.title);
        if group.item(at, || list_row(ui, at, rect, &name, false)).clicked() {
            scene.run(Command::ChooseLesson(Some(at)));
        }
        let [number, title, state] = cells(rect, [30.0, -1.0, if lessons.done(at).is_empty() { 0.0 } else { 36.0 }]);
        ink(&(at + 1).to_string(), Face::Mono, palette.dim).paint(ui.painter(), number, Align::Max);
        ink(&lesson.title, Face::Body, palette.text).paint(ui.painter(), title, Align::Min);
        match lessons.done(at).len() {
            0 => continue,
            _ if lessons.answer(at).is_some() => ink("✓", Face::Body, palette.added),
            done => ink(&format!("{done}/{}", lesson.steps.len()), Face::Small, palette.dim),
        }
        .paint(ui.painter(), state, Align::Max);
    }
}

fn lesson(ui: &mut Ui, lessons: &mut LessonsState, at: usize, cursor: Option<&Cursor>, jobs: &Jobs, scene: &mut Scene) {
    let lesson = &LESSONS[at];
    let palette = colors(ui);
    let done = lessons.done(at).to_vec();
    ui.horizontal(|ui| {
        ink(&format!("LESSON {} OF {} · SANDBOX", at + 1, LESSONS.len()), Face::Tiny, palette.dim).line(ui);
        on_the_right(ui, |ui| {
            if link(ui, "All lessons").clicked() {
                scene.run(Command::ChooseLesson(None));
            }
        });
    });
    headline(ui, &lesson.title);
    prose(ui, &lesson.introduction, palette.text);
    ui.add_space(2.0);
    if let Some(records) = &lessons.records
        && let Err(error) = &records.done[at]
    {
        error_box(ui, error);
    }
    let mut newest = None;
    for (number, (step, result)) in lesson.steps.iter().zip(&done).enumerate() {
        let is_last = number + 1 == done.len();
        let shown = ui
            .push_id(number, |ui| card(ui, palette.line, |ui| finished_step(ui, step, number, result, is_last, scene)));
        newest = Some(shown.response.rect);
    }
    if let Some(step) = lesson.steps.get(done.len()) {
        card(ui, palette.link, |ui| {
            ink(&format!("{}. {}", done.len() + 1, step.title), Face::Bold, palette.text).wrap(ui);
            prose(ui, &step.body, palette.dim);
            code(ui, step);
            match &lessons.job {
                Some(job) => progress(ui, &job.busy),
                None => continue_button(ui, "Run this step", scene),
            }
        });
    }
    let is_finished = done.len() >= lesson.steps.len();
    if is_finished {
        question::show(ui, lessons, at, jobs);
    }
    let buttons = wrapped_row(ui, |ui| {
        if is_finished && at + 1 < LESSONS.len() {
            continue_button(ui, "Next lesson", scene);
        }
        if !done.is_empty() && ui.button("All lessons").clicked() {
            scene.run(Command::ChooseLesson(None));
        }
        ui.add_enabled(lessons.job.is_none(), egui::Button::new("Reset the lesson"))
    });
    if buttons.clicked() {
        scene.run(Command::ResetLesson);
    }
    let id = ui.make_persistent_id("steps shown");
    // The timeline takes room from this panel, so the scroll waits until the step's table is open.
    let shown = if cursor.is_some() { done.len() } else { 0 };
    if ui.data_mut(|data| std::mem::replace(data.get_temp_mut_or(id, 0), shown)) < shown
        && let Some(newest) = newest
    {
        // Show as much of what follows as fits under the step's result.
        let top = newest.top().max(buttons.rect.bottom() - ui.clip_rect().height() + 32.0).min(newest.bottom() - 240.0);
        ui.scroll_to_rect(newest.with_min_y(top).with_max_y(top + 1.0), Some(Align::Min));
    }
    if is_finished
        && let Some(cursor) = cursor
        && lessons.folder().is_some_and(|folder| cursor.table.root().starts_with(&folder.into()))
    {
        play::show(ui, lessons, cursor);
    }
}

fn code(ui: &mut Ui, step: &LessonStep) {
    for code in &step.code {
        if code.is_setup {
            CollapsingHeader::new("How the data is made").show_unindented(ui, |ui| code_block(ui, &code.text));
        } else {
            code_block(ui, &code.text);
        }
    }
}

fn finished_step(ui: &mut Ui, step: &LessonStep, number: usize, result: &StepResult, is_last: bool, scene: &mut Scene) {
    let palette = colors(ui);
    ink("✓ ", Face::Body, palette.added).and(&step.title, Face::Bold, palette.text).wrap(ui);
    prose(ui, &step.body, palette.dim);
    code(ui, step);
    prose(ui, &step.result(result), if is_last { palette.text } else { palette.dim });
    if !result.listing.is_empty() {
        ink("On disk after this step", Face::Small, palette.dim).line(ui);
        code_block(ui, &result.listing.join("\n"));
    }
    if link(ui, &format!("See {} v{} in {}", result.table.replace('/', "."), result.version, step.view)).clicked() {
        scene.run(Command::ShowLessonStep(number));
    }
}
