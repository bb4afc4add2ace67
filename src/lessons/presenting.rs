//! Draws the one sentence that a presenter's audience reads, with the buttons that answer it.

use deltaglass_learn::lesson::{Block, script};
use deltaglass_learn::sandbox::Sandbox;
use egui::Ui;

use super::draw::{choices, continue_button, prose, verdict};
use super::{OpenLesson, goal};
use crate::shell::Scene;
use crate::widgets::{Face, colors, ink, wrapped_row};

/// `headline` describes the version in the picture.
pub fn sentence(ui: &mut Ui, open: &mut OpenLesson, headline: &str, scene: &mut Scene) {
    // The goal's buttons change the lesson, so they cannot also borrow the sandbox from it.
    let Some(played) = open.played.take() else { return };
    say(ui, open, &played.sandbox, headline, scene);
    open.played = Some(played);
}

fn say(ui: &mut Ui, open: &mut OpenLesson, sandbox: &Sandbox, headline: &str, scene: &mut Scene) {
    let palette = colors(ui);
    let large = |text: &str| prose(text, Face::Headline, palette.text);
    let last = sandbox.lesson.steps.iter().zip(&sandbox.record.steps).next_back();
    if open.has_wandered || sandbox.is_finished() && sandbox.goal().is_none() && !open.is_on_result {
        ink(headline, Face::Headline, palette.text).wrap(ui);
    } else if let Some((step, outcome)) = last.filter(|_| open.is_on_result) {
        verdict(ui, step.guess.as_ref(), outcome, Face::Headline).followed_by(large(&outcome.result)).wrap(ui);
    } else if let Some(step) = sandbox.next_step() {
        large(step.guess.as_ref().map_or(&step.body, |guess| &guess.question)).wrap(ui);
        wrapped_row(ui, |ui| match &step.guess {
            Some(guess) => choices(ui, guess, open.is_urged, scene),
            None => continue_button(ui, "Run this step", scene),
        });
    } else if let Some(goal) = sandbox.goal() {
        match sandbox.record.is_solved {
            true => ink("✓ Solved. ", Face::Headline, palette.added).followed_by(large(&goal.text)),
            false if open.shows_hint => {
                large(&goal.text).followed_by(prose(&format!(" {}", goal.hint), Face::Body, palette.warning))
            }
            false => large(&goal.text),
        }
        .wrap(ui);
        wrapped_row(ui, |ui| {
            ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Extend);
            for check in goal::checks(ui, sandbox, goal) {
                check.word(ui);
                ui.add_space(6.0);
            }
            goal::buttons(ui, open, sandbox, goal, scene);
        });
    }
}

/// The statements that the console shows in place of its last reply: those of the next step, or a goal's answer.
pub fn pending(open: &OpenLesson) -> Option<String> {
    let sandbox = open.sandbox().filter(|_| !open.is_on_result)?;
    let blocks: &[Block] = match (sandbox.next_step(), sandbox.goal()) {
        (Some(step), _) if !open.has_typed => &step.blocks,
        (_, Some(goal)) if open.shows_answer && !open.has_typed => &goal.answer,
        _ => return None,
    };
    Some(sandbox.figures.fill(&script(blocks)))
}
