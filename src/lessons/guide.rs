//! Draws the panel beside the picture: the lesson's text, the steps so far, and the next guess.

use deltaglass_learn::lesson::{Block, Step, script};
use deltaglass_learn::sandbox::Sandbox;
use deltaglass_learn::sandbox::progress::StepOutcome;
use egui::{Align, CollapsingHeader, Frame, Margin, Panel, ScrollArea, Ui};

use super::draw::{action_button, choices, continue_button, prose, verdict};
use super::{LessonAction, OpenLesson, goal};
use crate::app::Command;
use crate::shell::Scene;
use crate::widgets::{Face, card, code_block, colors, ink, link, wrapped_row};

pub fn show(ui: &mut Ui, open: &mut OpenLesson, scene: &mut Scene) {
    let footer = Panel::bottom("lesson's buttons").resizable(false).show_separator_line(false);
    footer.frame(Frame::new().inner_margin(Margin::symmetric(16, 10))).show(ui, |ui| {
        wrapped_row(ui, |ui| {
            action_button(ui, "All lessons", LessonAction::Choose(None), scene);
            action_button(ui, "Start again", LessonAction::StartAgain, scene);
        });
    });
    let area = ScrollArea::vertical().id_salt(&open.lesson.name).auto_shrink(false);
    area.content_margin(Margin::same(16)).show(ui, |ui| {
        ui.spacing_mut().item_spacing.y = 8.0;
        ink(&open.lesson.title, Face::Title, colors(ui).text).wrap(ui);
        prose(&open.lesson.introduction, Face::Body, colors(ui).text).wrap(ui);
        ui.add_space(2.0);
        if let Some(folder) = &open.earlier_tables
            && link(ui, "Open your tables from the earlier lesson").clicked()
        {
            scene.run(Command::Open(folder.to_string_lossy().into()));
        }
        // The cards put text in the console, so they cannot also borrow the lesson that holds it.
        let Some(played) = open.played.take() else { return };
        steps(ui, open, &played.sandbox, scene);
        open.played = Some(played);
    });
}

fn steps(ui: &mut Ui, open: &mut OpenLesson, sandbox: &Sandbox, scene: &mut Scene) {
    let palette = colors(ui);
    let done = &sandbox.record.steps;
    let mut newest = None;
    for (at, (step, outcome)) in sandbox.lesson.steps.iter().zip(done).enumerate() {
        let shown = ui.push_id(at, |ui| card(ui, palette.line, |ui| finished_step(ui, open, step, outcome)));
        newest = Some(shown.response.rect);
    }
    if let Some(step) = sandbox.next_step() {
        ui.push_id(done.len(), |ui| card(ui, palette.link, |ui| next_step(ui, open, sandbox, step, scene)));
    } else if let Some(goal) = sandbox.goal() {
        let edge = if sandbox.record.is_solved { palette.added } else { palette.link };
        card(ui, edge, |ui| goal::show(ui, open, sandbox, goal, scene));
    }
    // Show the newest result, and as much of what follows as fits under it.
    let id = ui.make_persistent_id("steps shown");
    let state =
        (done.len(), sandbox.record.is_solved, open.shows_hint, open.shows_answer, ui.max_rect().width() as u32);
    if ui.data_mut(|data| std::mem::replace(data.get_temp_mut_or_default(id), state)) != state
        && let Some(newest) = newest
    {
        let lowest = ui.cursor().top() + 12.0 - ui.clip_rect().height();
        let top = if open.is_on_result && !open.shows_hint && !open.shows_answer {
            lowest.min(newest.top() - 8.0)
        } else {
            lowest
        };
        ui.scroll_to_rect(newest.with_min_y(top).with_max_y(top + 1.0), Some(Align::Min));
    }
}

fn finished_step(ui: &mut Ui, open: &mut OpenLesson, step: &Step, outcome: &StepOutcome) {
    let palette = colors(ui);
    ink("✓ ", Face::Body, palette.added).and(&step.title, Face::Bold, palette.text).wrap(ui);
    if let Some(guess) = &step.guess {
        prose(&guess.question, Face::Body, palette.dim).wrap(ui);
    }
    let result = prose(&outcome.result, Face::Body, palette.text);
    verdict(ui, step.guess.as_ref(), outcome, Face::Body).followed_by(result).wrap(ui);
    CollapsingHeader::new(ink("What ran", Face::Small, palette.dim)).show_unindented(ui, |ui| {
        prose(&step.body, Face::Body, palette.dim).wrap(ui);
        code(ui, open, &step.blocks, script(&step.blocks));
    });
}

fn next_step(ui: &mut Ui, open: &mut OpenLesson, sandbox: &Sandbox, step: &Step, scene: &mut Scene) {
    let palette = colors(ui);
    ink(&step.title, Face::Bold, palette.link).wrap(ui);
    prose(&step.body, Face::Body, palette.text).wrap(ui);
    code(ui, open, &step.blocks, sandbox.figures.fill(&script(&step.blocks)));
    match &step.guess {
        Some(guess) => {
            ink("Guess first: ", Face::Bold, palette.text)
                .followed_by(prose(&guess.question, Face::Body, palette.text))
                .wrap(ui);
            wrapped_row(ui, |ui| choices(ui, guess, open.is_urged, scene));
        }
        None => continue_button(ui, "Run this step", scene),
    }
}

/// `text` is the blocks as the console takes them.
pub(super) fn code(ui: &mut Ui, open: &mut OpenLesson, blocks: &[Block], text: String) {
    code_block(ui, &text);
    let spark: Vec<&str> = blocks.iter().filter_map(|block| block.in_spark.as_deref()).collect();
    if link(ui, "Put it in the console").clicked() {
        open.input = text;
        open.wants_focus = true;
    }
    if !spark.is_empty() {
        let header = CollapsingHeader::new(ink("In PySpark", Face::Small, colors(ui).dim));
        header.show_unindented(ui, |ui| code_block(ui, &spark.join("\n")));
    }
}
