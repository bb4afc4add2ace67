//! Draws the question that ends a lesson.

use deltaglass_learn::lesson::LESSONS;
use egui::Ui;

use super::LessonsState;
use super::draw::prose;
use crate::jobs::Jobs;
use crate::widgets::{Face, card, code_block, colors, entered, field, ink, row_from_right};

pub fn show(ui: &mut Ui, lessons: &mut LessonsState, at: usize, jobs: &Jobs) {
    let palette = colors(ui);
    let question = &LESSONS[at].question;
    let answer = lessons.answer(at).map(String::from);
    card(ui, if answer.is_some() { palette.line } else { palette.link }, |ui| {
        ink("Your turn", Face::Bold, palette.text).wrap(ui);
        prose(ui, &question.text, palette.text);
        if let Some(answer) = answer {
            ink(&format!("✓ Yes, {answer}. As a query:"), Face::Body, palette.added).wrap(ui);
            return code_block(ui, &question.query);
        }
        row_from_right(ui, |ui| {
            let is_clicked = ui.button("Check").clicked();
            let typed = field(ui, &mut lessons.guess, "Your answer", "Your answer", ui.available_width());
            if (is_clicked || entered(&typed)) && !lessons.guess.trim().is_empty() {
                lessons.check_guess(jobs);
            }
        });
        if lessons.has_missed() {
            ink("The table says otherwise.", Face::Body, palette.warning).wrap(ui);
            prose(ui, &format!("Look in {}. {}", question.view, question.hint), palette.dim);
        }
    });
}
