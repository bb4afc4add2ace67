//! Plays a whole lesson, to show that it can be used: each statement runs, each guess has one right choice, and the
//! goal is met by its answer alone.

use std::collections::BTreeMap;
use std::sync::Arc;

use deltaglass_core::{Progress, Result, error};
use deltaglass_query::rows::Texts;
use deltaglass_sql::sql_text;

use super::Sandbox;
use super::playing::Watch;
use crate::console::Console;
use crate::lesson::{Goal, Lesson};

/// A table's rows as text, or `None` if it cannot be read.
pub type TableRows = Option<Vec<Texts>>;

/// Plays in a folder that is deleted afterwards.
pub fn check(lesson: Arc<Lesson>, progress: &Progress, watch: Watch<'_>) -> Result<()> {
    let root = tempfile::tempdir()?;
    let mut sandbox = Sandbox::at(root.path(), lesson.clone())?;
    sandbox.act(progress, |sandbox, progress| sandbox.set_up(progress, watch))?;
    for _ in &lesson.steps {
        sandbox.act(progress, |sandbox, progress| sandbox.play_step(None, progress, watch))?;
    }
    lesson.goal.as_ref().map_or(Ok(()), |goal| solve(&mut sandbox, goal, progress, watch))
}

fn solve(sandbox: &mut Sandbox, goal: &Goal, progress: &Progress, watch: Watch<'_>) -> Result<()> {
    let lesson = sandbox.lesson.clone();
    if sandbox.meets_goal() {
        return Err(lesson.fault(goal.line, error!(Invalid, "the goal is met before the learner has done anything.")));
    }
    if let Some(miss) = goal.miss.first() {
        let mut attempt = sandbox.clone();
        attempt.act(progress, |own, progress| own.play_blocks(&goal.miss, progress, &mut |_, _, _| Ok(())))?;
        sandbox.image.restore(&sandbox.folder)?;
        if attempt.meets_goal() {
            return Err(lesson.fault(miss.line, error!(Invalid, "this miss meets the goal.", hint = "Add a check.")));
        }
    }
    sandbox.act(progress, |sandbox, progress| sandbox.play_blocks(&goal.answer, progress, watch))?;
    let holding = sandbox.test(&goal.checks, progress)?;
    match goal.checks.iter().zip(holding).find(|(_, holds)| !holds) {
        Some((check, _)) => {
            Err(lesson.fault(check.line, error!(Invalid, "this check does not hold after the answer.")))
        }
        None => Ok(()),
    }
}

/// Reads every table of a sandbox.
pub fn tables(console: &Console, progress: &Progress) -> Result<BTreeMap<String, TableRows>> {
    let rows = |name: &str| {
        let name = sql_text::dotted_name(&name.split('.').map(String::from).collect::<Vec<_>>());
        console.rows(&format!("SELECT * FROM {name}"), progress)
    };
    Ok(console.listed(progress)?.into_iter().map(|table| (table.name.clone(), rows(&table.name).ok())).collect())
}
