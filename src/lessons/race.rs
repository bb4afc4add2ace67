//! Draws the race: a lane for each writer and for the vacuum, and the question before each commit.

use std::collections::BTreeMap;

use deltaglass_core::words;
use deltaglass_learn::race::{Actor, Phase, Race, Verdict};
use egui::{Button, Ui};
use strum::VariantArray;

use super::{LessonAction, OpenLesson};
use crate::app::Command;
use crate::shell::Scene;
use crate::widgets::{Face, Ink, colors, entered, field, ink, link, on_the_left, row_from_right, wrapped_row};

const HEIGHT: f32 = 104.0;

#[derive(Default)]
pub struct RaceLanes {
    /// This is `None` until the learner shows or hides the lanes.
    pub is_wanted: Option<bool>,
    has_race: bool,
    statements: BTreeMap<Actor, String>,
    /// The writer whose commit waits for a prediction.
    asking: Option<Actor>,
    predictions: BTreeMap<Actor, Verdict>,
    known: Race,
}

impl RaceLanes {
    pub fn new(has_race: bool) -> Self {
        Self { has_race, ..Self::default() }
    }

    /// Takes in the moves that were made by other means, such as a step or the console.
    pub fn follow(&mut self, race: &Race) {
        for (actor, attempt) in race.attempts.iter().filter(|(actor, own)| self.known.attempts.get(actor) != Some(own))
        {
            self.statements.insert(*actor, attempt.statement.clone());
        }
        let has_ended =
            |actor: &Actor| race.attempts.get(actor).is_some_and(|own| matches!(own.phase, Phase::Ended(_)));
        self.predictions.retain(|actor, _| has_ended(actor));
        self.asking = None;
        self.known = race.clone();
    }

    fn phase(&self, actor: Actor) -> Option<Phase> {
        self.known.attempts.get(&actor).map(|attempt| attempt.phase)
    }
}

/// Unasked, the lanes show while an actor is running, and for the goal of a lesson on racing.
pub fn is_shown(open: &OpenLesson) -> bool {
    let is_at_goal = open.sandbox().is_some_and(|sandbox| sandbox.next_step().is_none()) && !open.is_on_result;
    open.lanes.is_wanted.unwrap_or(open.lanes.known.is_running() || open.lanes.has_race && is_at_goal)
}

pub fn show(ui: &mut Ui, open: &mut OpenLesson, scene: &mut Scene) {
    ui.set_min_height(HEIGHT);
    ui.spacing_mut().item_spacing = egui::vec2(6.0, 5.0);
    let lanes = &mut open.lanes;
    match lanes.asking {
        Some(actor) => question(ui, lanes, actor, scene),
        None => Actor::VARIANTS.iter().for_each(|&actor| row_from_right(ui, |ui| lane(ui, lanes, actor, scene))),
    }
}

fn play(scene: &mut Scene, line: String) {
    scene.run(Command::Lesson(LessonAction::Enter(line)));
}

/// Adds from the right.
fn lane(ui: &mut Ui, lanes: &mut RaceLanes, actor: Actor, scene: &mut Scene) {
    let (name, phase) = (actor.name(), lanes.phase(actor));
    let is_running = phase.is_some_and(Phase::is_running);
    let title = if actor == Actor::V { "Vacuum".into() } else { format!("Writer {name}") };
    let step = |ui: &mut Ui, label: &str, width: f32, is_next: bool| {
        let button =
            Button::new(label).selected(is_next && is_running && label != "Crash").min_size(egui::vec2(width, 0.0));
        ui.add_enabled(is_next, button).accessible_name(format!("{label} {name}")).clicked()
    };
    if step(ui, "Crash", 0.0, is_running) {
        play(scene, format!("{name} crash"));
    }
    if actor == Actor::V {
        if step(ui, "Delete", 138.0, is_running) {
            play(scene, "V delete".into());
        }
    } else {
        if step(ui, "Commit", 74.0, phase == Some(Phase::Written)) {
            lanes.asking = Some(actor);
        }
        if step(ui, "Write", 58.0, phase == Some(Phase::Read)) {
            play(scene, format!("{name} write"));
        }
    }
    let mut begins = step(ui, if actor == Actor::V { "List" } else { "Read" }, 56.0, !is_running);
    status(ui, lanes, actor).word(ui);
    on_the_left(ui, |ui| {
        ui.add_sized([58.0, 20.0], egui::Label::new(ink(&title, Face::Bold, colors(ui).text)).extend());
        let text = lanes.statements.entry(actor).or_default();
        let hint =
            if actor == Actor::V { "VACUUM …" } else { "INSERT, UPDATE, DELETE, MERGE, ALTER or OPTIMIZE …" };
        let width = ui.available_width();
        begins |= entered(&ui.add_enabled_ui(!is_running, |ui| field(ui, text, &title, hint, width)).inner);
        if begins {
            play(scene, format!("{name}: {text}"));
        }
    });
}

fn status(ui: &Ui, lanes: &RaceLanes, actor: Actor) -> Ink {
    let palette = colors(ui);
    match (lanes.phase(actor), lanes.predictions.get(&actor)) {
        (Some(Phase::Ended(verdict)), Some(&said)) if said == verdict => {
            ink("✓ as you said", Face::Small, palette.added)
        }
        (Some(Phase::Ended(_)), Some(said)) => ink(&format!("not {}", label(*said)), Face::Small, palette.warning),
        (Some(Phase::Ended(verdict)), None) if verdict.is_conflict() => ink("failed", Face::Small, palette.removed),
        (Some(Phase::Ended(_) | Phase::Deleted), _) => ink("done", Face::Small, palette.dim),
        (Some(Phase::Crashed), _) => ink("crashed", Face::Small, palette.removed),
        _ => Ink::default(),
    }
}

fn label(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Commit => "a commit",
        Verdict::Retry => "a retry",
        conflict => conflict.name().trim_end_matches("Exception"),
    }
}

fn question(ui: &mut Ui, lanes: &mut RaceLanes, actor: Actor, scene: &mut Scene) {
    let name = actor.name();
    let text = format!("{name} tries to commit. Will that be a commit at once, a retry, or one of Spark's errors?");
    ink(&text, Face::Bold, colors(ui).text).wrap(ui);
    wrapped_row(ui, |ui| {
        for &verdict in Verdict::VARIANTS {
            let button = Button::new(words::capitalized(label(verdict)));
            if ui.add(button.wrap_mode(egui::TextWrapMode::Extend)).clicked() {
                lanes.predictions.insert(actor, verdict);
                play(scene, format!("{name} commit"));
            }
        }
        if link(ui, "Not yet").clicked() {
            lanes.asking = None;
        }
    });
}
