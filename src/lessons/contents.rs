//! Draws the list of lessons.

use deltaglass_learn::lesson::{FREE_PLAY, LESSONS};
use egui::{Align, Margin, Rect, ScrollArea, Ui, vec2};

use super::draw::action_button;
use super::{LessonAction, LessonsState};
use crate::app::Command;
use crate::shell::Scene;
use crate::widgets::focus::FocusGroup;
use crate::widgets::{Face, cells, colors, dim, error_box, ink, list_row, progress, wrapped_row};

const WIDTH: f32 = 820.0;

pub fn show(ui: &mut Ui, lessons: &LessonsState, is_presenting: bool, scene: &mut Scene) {
    let side = ((ui.available_width() - WIDTH) / 2.0).max(16.0);
    let is_low = ui.available_height() < 620.0;
    ScrollArea::vertical().auto_shrink(false).content_margin(Margin::symmetric(0, 12)).show(ui, |ui| {
        let room = ui.available_rect_before_wrap().shrink2(vec2(side, 0.0));
        ui.scope_builder(egui::UiBuilder::new().max_rect(room), |ui| {
            ui.add_space(if is_low { 0.0 } else { 48.0 });
            ink("Learn how Delta works", Face::Title, colors(ui).text).wrap(ui);
            dim(
                ui,
                "Guess what a statement will do, watch it change the log and the files, and then reach a goal \
                 yourself. Each lesson has a sandbox of its own, and your tables are never touched.",
            );
            if let Some(error) = &lessons.error {
                error_box(ui, error);
            }
            if let Some(job) = &lessons.loading {
                progress(ui, &job.busy);
            }
            ui.add_space(4.0);
            list(ui, lessons, if is_low { 30.0 } else { 38.0 }, scene);
            ui.add_space(4.0);
            wrapped_row(ui, |ui| {
                action_button(ui, "Free play", LessonAction::Choose(Some(FREE_PLAY.clone())), scene);
                let (label, command) = match is_presenting {
                    true => ("Stop presenting", Command::Present),
                    false => ("Open a lesson file…", Command::AskForLesson),
                };
                if ui.button(label).clicked() {
                    scene.run(command);
                }
            });
        });
    });
}

/// The lessons run down the left column, and then down the right.
fn list(ui: &mut Ui, lessons: &LessonsState, height: f32, scene: &mut Scene) {
    let palette = colors(ui);
    let rows = LESSONS.len().div_ceil(2);
    let (_, room) = ui.allocate_space(vec2(ui.available_width(), rows as f32 * height));
    let size = vec2(room.width() / 2.0, height);
    let mut group = FocusGroup::begin(ui, "lessons", LESSONS.len(), None);
    for (at, lesson) in LESSONS.iter().enumerate() {
        let rect = Rect::from_min_size(room.min + size * vec2((at / rows) as f32, (at % rows) as f32), size);
        let standing = lessons.standings.get(at).copied().unwrap_or_default();
        let state = match standing.steps {
            _ if standing.is_solved => ink("✓", Face::Body, palette.added),
            0 => ink("", Face::Small, palette.dim),
            done => ink(&format!("{done}/{}", lesson.steps.len() + 1), Face::Small, palette.dim),
        };
        let name = format!("Lesson {}: {} {}", at + 1, lesson.title, state.text());
        if group.item(at, || list_row(ui, at, rect, name.trim_end(), false)).clicked() {
            scene.run(Command::Lesson(LessonAction::Choose(Some(lesson.clone()))));
        }
        let [number, title, mark] = cells(rect, [32.0, -1.0, 44.0]);
        ink(&(at + 1).to_string(), Face::Mono, palette.dim).paint(ui.painter(), number, Align::Max);
        ink(&lesson.title, Face::Body, palette.text).paint(ui.painter(), title, Align::Min);
        state.paint(ui.painter(), mark, Align::Center);
    }
}
