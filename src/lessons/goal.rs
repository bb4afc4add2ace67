//! Draws a lesson's goal, with a tick for each check that the table now passes.

use deltaglass_learn::lesson::{Goal, script};
use deltaglass_learn::sandbox::Sandbox;
use egui::Ui;

use super::draw::{action_button, continue_button, prose};
use super::{LessonAction, OpenLesson, guide};
use crate::shell::Scene;
use crate::widgets::{Face, Ink, colors, ink, wrapped_row};

pub fn show(ui: &mut Ui, open: &mut OpenLesson, sandbox: &Sandbox, goal: &Goal, scene: &mut Scene) {
    let palette = colors(ui);
    let is_solved = sandbox.record.is_solved;
    let (title, color) = if is_solved { ("✓ Solved", palette.added) } else { ("Your goal", palette.link) };
    ink(title, Face::Bold, color).wrap(ui);
    prose(&goal.text, Face::Body, palette.text).wrap(ui);
    for check in checks(ui, sandbox, goal) {
        check.wrap(ui);
    }
    if open.shows_hint {
        prose(&goal.hint, Face::Body, palette.warning).wrap(ui);
    }
    if open.shows_answer {
        guide::code(ui, open, &goal.answer, script(&goal.answer));
    }
    wrapped_row(ui, |ui| buttons(ui, open, sandbox, goal, scene));
}

pub fn checks(ui: &Ui, sandbox: &Sandbox, goal: &Goal) -> Vec<Ink> {
    let palette = colors(ui);
    let mut checks = Vec::new();
    for (check, &holds) in goal.checks.iter().zip(&sandbox.checks) {
        let (mark, color) = if holds {
            (ink("✓  ", Face::Body, palette.added), palette.text)
        } else {
            (ink("○  ", Face::Body, palette.dim), palette.dim)
        };
        checks.push(mark.followed_by(prose(&check.text, Face::Body, color)));
    }
    checks
}

pub fn buttons(ui: &mut Ui, open: &mut OpenLesson, sandbox: &Sandbox, goal: &Goal, scene: &mut Scene) {
    if sandbox.record.is_solved {
        continue_button(ui, if open.next_lesson().is_some() { "Next lesson" } else { "Finish" }, scene);
    } else if !open.shows_hint && !goal.hint.is_empty() && ui.button("Hint").clicked() {
        open.shows_hint = true;
    }
    if !open.shows_answer && !sandbox.record.is_solved && ui.button("Show an answer").clicked() {
        open.shows_answer = true;
        open.has_typed = false;
    }
    if sandbox.has_played() && !sandbox.meets_goal() {
        action_button(ui, "Try again", LessonAction::PutBack, scene);
    }
}
