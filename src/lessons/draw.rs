//! Lays out the lessons, which take the whole workspace, and draws the parts that their panels share.

use deltaglass_core::words;
use deltaglass_learn::lesson::{Guess, LESSONS};
use deltaglass_learn::sandbox::progress::StepOutcome;
use egui::{Button, Color32, Frame, Margin, Panel, Ui};

use super::{LessonAction, LessonsState, OpenLesson, contents, guide, stage};
use crate::app::Command;
use crate::jobs::Jobs;
use crate::shell::Scene;
use crate::widgets::{Face, Ink, colors, filled_button, ink};

pub fn show(ui: &mut Ui, lessons: &mut LessonsState, is_presenting: bool, jobs: &Jobs, scene: &mut Scene) {
    ui.painter().rect_filled(ui.available_rect_before_wrap(), 0, colors(ui).background);
    let Some(open) = &mut lessons.open else { return contents::show(ui, lessons, is_presenting, scene) };
    if !is_presenting {
        let width = (ui.available_width() * 0.29).clamp(250.0, 430.0);
        let panel =
            Panel::right("lesson").exact_size(width).resizable(false).frame(Frame::new().fill(colors(ui).panel));
        panel.show(ui, |ui| guide::show(ui, open, scene));
    }
    let margin =
        if is_presenting || ui.available_height() < 560.0 { Margin::symmetric(14, 8) } else { Margin::same(20) };
    Frame::new().inner_margin(margin).show(ui, |ui| stage::show(ui, open, is_presenting, jobs, scene));
}

/// Returns a text such as `lesson 2 of 20 · Files never change`.
pub fn caption(open: &OpenLesson) -> String {
    match open.number() {
        Some(at) => format!("lesson {} of {} · {}", at + 1, LESSONS.len(), open.lesson.title),
        None => open.lesson.title.clone(),
    }
}

/// Sets text in which backticks mark code.
pub(super) fn prose(text: &str, face: Face, color: Color32) -> Ink {
    let code = if face == Face::Headline { Face::Code } else { Face::Mono };
    let parts = text.split('`').zip([face, code].into_iter().cycle());
    parts.fold(Ink::default(), |line, (part, face)| line.and(part, face, color))
}

/// A button whose label wraps, so that a long one is never cut.
pub(super) fn action_button(ui: &mut Ui, label: &str, action: LessonAction, scene: &mut Scene) {
    let text = prose(label, Face::Body, colors(ui).text);
    let width = text.clone().width(ui) + 2.0 * ui.spacing().button_padding.x;
    let wrap = if width <= ui.max_rect().width() { egui::TextWrapMode::Extend } else { egui::TextWrapMode::Wrap };
    if ui.add(Button::new(egui::WidgetText::from(text)).wrap_mode(wrap)).clicked() {
        scene.run(Command::Lesson(action));
    }
}

pub(super) fn choices(ui: &mut Ui, guess: &Guess, is_urged: bool, scene: &mut Scene) {
    for (at, choice) in guess.choices.iter().enumerate() {
        action_button(ui, &choice.text, LessonAction::RunStep(Some(at)), scene);
    }
    if is_urged {
        ink("Choose one to go on.", Face::Body, colors(ui).warning).word(ui);
    }
}

pub(super) fn continue_button(ui: &mut Ui, label: &str, scene: &mut Scene) {
    if ui.add(filled_button(ui, label, colors(ui).link)).on_hover_text("Or press N").clicked() {
        scene.run(Command::Lesson(LessonAction::Continue));
    }
}

/// Says how the learner's guess turned out. It is empty where there was none.
pub(super) fn verdict(ui: &Ui, guess: Option<&Guess>, outcome: &StepOutcome, face: Face) -> Ink {
    let choice = |at: Option<usize>| Some(words::clipped(&guess?.choices.get(at?)?.text, 80).replace('`', ""));
    match choice(outcome.guess).zip(choice(outcome.right)) {
        None => Ink::default(),
        Some(_) if outcome.guess == outcome.right => ink("Right. ", face, colors(ui).added),
        Some((said, right)) => ink(&format!("Not “{said}”, but “{right}”. "), face, colors(ui).warning),
    }
}
