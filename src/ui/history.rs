//! The list of commits, newest first.

use egui::{Align, Frame, Margin, Rect, Ui, vec2};

use super::Scene;
use super::theme::{Face, colors};
use super::widgets::controls::{empty, field};
use super::widgets::ink::{Ink, ink};
use super::widgets::list::{List, list_row};
use crate::app::Command;
use crate::app::session::Session;
use crate::delta::analysis::commit_summary;
use crate::delta::log::Step;
use crate::delta::table::availability::State;
use crate::words;

pub fn show(ui: &mut Ui, session: &mut Session, marks_breaks: bool, scene: &mut Scene) {
    Frame::new().inner_margin(Margin::symmetric(14, 0)).show(ui, |ui| {
        field(
            ui,
            &mut session.history.search,
            "Filter the history",
            "Filter by operation, user or date",
            ui.available_width(),
        )
    });
    let matches = session.history.matches(&session.cursor, scene.clock).and_then(|load| load.latest().cloned());
    let count = matches.as_ref().map_or(session.cursor.table.step_count(), |steps| steps.len());
    if count == 0 {
        return empty(ui, "No commit matches.", "Try merge, a user, Mar 8, or breaks streams.");
    }
    let position = match &matches {
        Some(steps) => steps.binary_search(&session.cursor.step).ok(),
        None => Some(session.cursor.step.position()),
    };
    let list = List { chosen: position.map(|position| count - 1 - position), ..List::new("commits", count, 52.0) };
    list.show(ui, ui.available_height(), |ui, at, rect| {
        let position = count - 1 - at;
        let step = matches.as_ref().map_or(Step::at(position), |steps| steps[position]);
        commit(ui, session, step, rect, marks_breaks, scene);
    });
}

fn commit(ui: &Ui, session: &Session, step: Step, rect: Rect, marks_breaks: bool, scene: &mut Scene) {
    let cursor = &session.cursor;
    let palette = colors(ui);
    let painter = ui.painter();
    let commit = cursor.table.commit(step);
    let bar = session.overview.bar(step);
    let title = commit_summary::title(commit);
    let state = if session.is_preview() { State::Readable } else { cursor.state(step) };
    let response = list_row(ui, step, rect, &format!("Version {}: {title}", commit.version), step == cursor.step);
    if response.clicked() {
        scene.run(if ui.input(|input| input.modifiers.shift) {
            Command::CompareWith(Some(step))
        } else {
            Command::Select(step)
        });
    }
    if step == cursor.step || Some(step) == cursor.pinned_base {
        let strength = if step == cursor.step { 1.0 } else { 0.45 };
        painter.rect_filled(rect.with_max_x(rect.left() + 3.0), 0, palette.link.gamma_multiply(strength));
    }
    let gutter = 14.0 + 7.0 * (cursor.table.latest_version().max(10).ilog10() + 2) as f32;
    let (upper, lower) = rect.shrink2(vec2(15.0, 6.0)).split_top_bottom_at_fraction(0.5);
    ink(&format!("v{}", commit.version), Face::MonoSmall, palette.dim).paint(painter, upper, Align::Min);
    let mut counts = Ink::default();
    let files = commit.effect.unwrap_or_default();
    if files.adds > 0 {
        counts = counts.and(&format!(" +{}", words::number(files.adds)), Face::MonoSmall, palette.added);
    }
    if files.removes > 0 {
        counts = counts.and(&format!(" −{}", words::number(files.removes)), Face::MonoSmall, palette.removed);
    }
    if let Some(curve) = &session.tabs.trace.curve {
        let is_largest = curve.jumps.first().is_some_and(|jump| jump.step == step);
        let change = curve.changes.get(&step).map(|change| change.brief()).unwrap_or_default();
        counts = ink(&change, Face::MonoSmall, if is_largest { palette.warning } else { palette.dim });
    }
    let taken = counts.paint(painter, upper, Align::Max);
    let color = if state != State::Readable {
        palette.dim
    } else if bar.rearranges {
        palette.rearranged
    } else {
        palette.text
    };
    let mut name = ink(&title, Face::Bold, color);
    if bar.has_checkpoint {
        name = name.and(" ◆", Face::Tiny, palette.warning);
    }
    if bar.breaks_streams && marks_breaks {
        name = name.and(" ▼", Face::Tiny, palette.removed);
    }
    let left = upper.left() + gutter - 6.0;
    name.paint(painter, upper.with_min_x(left).with_max_x(taken.left() - 2.0), Align::Min);
    let taken = ink(&scene.clock.short(commit.time), Face::Small, palette.dim).paint(
        painter,
        lower.with_min_x(left),
        Align::Min,
    );
    let effect = match state {
        State::Readable => ink(&commit_summary::effect(&cursor.table, step), Face::Small, palette.dim),
        State::DataMissing => ink("data missing", Face::Small, palette.warning),
        State::LogOnly => ink("log only", Face::Small, palette.warning),
    };
    if lower.right() - taken.right() > (effect.text().chars().count() as f32 * 6.8 + 6.0).min(100.0) {
        effect.paint(painter, lower.with_min_x(taken.right() + 6.0), Align::Max);
    }
}
