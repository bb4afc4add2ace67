//! The list of lessons, and one lesson's steps.

mod play;

use egui::{Align, Ui, vec2};

use super::Scene;
use super::theme::{Face, colors};
use super::widgets::controls::{card, code_block, filled_button, link, on_the_right, wrapped_row};
use super::widgets::ink::{body, dim, headline, ink};
use super::widgets::list::{cells, list_row};
use super::widgets::waiting::{progress, trouble};
use crate::app::Command;
use crate::app::school::School;
use crate::app::session::Cursor;
use crate::app::task::Jobs;
use crate::learn::lesson::LESSONS;

pub fn show(ui: &mut Ui, school: &mut School, cursor: Option<&Cursor>, jobs: &Jobs, scene: &mut Scene) {
    match school.lesson {
        None => contents(ui, school, scene),
        Some(at) => drop(ui.push_id(at, |ui| lesson(ui, school, at, cursor, jobs, scene))),
    }
    school.error.iter().for_each(|error| trouble(ui, error));
}

fn choose(school: &mut School, at: usize, scene: &mut Scene) {
    (school.lesson, school.error) = (Some(at), None);
    scene.commands.extend(school.done(at).len().checked_sub(1).map(Command::ShowLessonStep));
}

fn contents(ui: &mut Ui, school: &mut School, scene: &mut Scene) {
    let palette = colors(ui);
    headline(ui, "Learn how Delta works");
    dim(
        ui,
        "Each step runs a real operation on a table in a sandbox, then shows what it did. Your own tables are never touched.",
    );
    ui.spacing_mut().item_spacing.y = 0.0;
    ui.add_space(6.0);
    for (at, lesson) in LESSONS.iter().enumerate() {
        let (_, rect) = ui.allocate_space(vec2(ui.available_width(), 34.0));
        if list_row(ui, at, rect, &format!("Lesson {}: {}", at + 1, lesson.title), false).clicked() {
            choose(school, at, scene);
        }
        let [number, title, state] = cells(rect, [30.0, -1.0, 42.0]);
        ink(&(at + 1).to_string(), Face::Mono, palette.dim).paint(ui.painter(), number, Align::Max);
        ink(&lesson.title, Face::Body, palette.text).paint(ui.painter(), title, Align::Min);
        match school.done(at).len() {
            0 => continue,
            done if done >= lesson.steps.len() => ink("✓", Face::Body, palette.added),
            done => ink(&format!("{done}/{}", lesson.steps.len()), Face::Small, palette.dim),
        }
        .paint(ui.painter(), state, Align::Max);
    }
}

fn lesson(ui: &mut Ui, school: &mut School, at: usize, cursor: Option<&Cursor>, jobs: &Jobs, scene: &mut Scene) {
    let (lesson, palette, done) = (&LESSONS[at], colors(ui), school.done(at).to_vec());
    ui.horizontal(|ui| {
        ink(&format!("LESSON {} OF {} · SANDBOX", at + 1, LESSONS.len()), Face::Tiny, palette.dim).line(ui);
        on_the_right(ui, |ui| school.lesson.take_if(|_| link(ui, "All lessons").clicked()));
    });
    headline(ui, &lesson.title);
    body(ui, &lesson.introduction);
    school.records.iter().filter_map(|records| records.done[at].as_ref().err()).for_each(|error| trouble(ui, error));
    for (number, step) in lesson.steps.iter().enumerate().take(done.len() + 1) {
        card(ui, if number == done.len() { palette.link } else { palette.line }, |ui| {
            let Some(seen) = done.get(number) else {
                ink(&format!("{}. {}", number + 1, step.title), Face::Bold, palette.text).wrap(ui);
                dim(ui, &step.body);
                code_block(ui, &step.code);
                match &school.job {
                    Some(job) => progress(ui, &job.busy),
                    None if ui.add(filled_button(ui, "Run this step", palette.link)).clicked() => school.advance(jobs),
                    None => {}
                }
                return;
            };
            ink("✓ ", Face::Body, palette.added).and(&step.title, Face::Bold, palette.text).wrap(ui);
            let is_last = number + 1 == done.len();
            ink(&step.result(seen), Face::Body, if is_last { palette.text } else { palette.dim }).wrap(ui);
            if link(ui, &format!("See v{} in {}", seen.version, step.tab)).clicked() {
                scene.run(Command::ShowLessonStep(number));
            }
        });
    }
    let is_finished = done.len() >= lesson.steps.len();
    let buttons = wrapped_row(ui, |ui| {
        if is_finished && at + 1 < LESSONS.len() && ui.add(filled_button(ui, "Next lesson", palette.link)).clicked() {
            choose(school, at + 1, scene);
        }
        ui.add_enabled(school.job.is_none(), egui::Button::new("Reset the lesson"))
    });
    scene.commands.extend(buttons.clicked().then_some(Command::ResetLesson));
    let id = ui.make_persistent_id("steps shown");
    if ui.data_mut(|data| std::mem::replace(data.get_temp_mut_or(id, 0), done.len())) < done.len() {
        buttons.scroll_to_me(None);
    }
    if let Some(cursor) = cursor
        .filter(|cursor| is_finished && school.folder().is_some_and(|folder| cursor.table.root().starts_with(folder)))
    {
        play::show(ui, school, cursor);
    }
}
