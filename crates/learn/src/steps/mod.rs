//! What each lesson's steps really do, in the order of the lesson's text.

pub mod repair;
pub mod together;
pub mod upkeep;
pub mod writing;

use deltaglass_core::Result;

use crate::step_context::{StepContext, StepResult};

pub type RunStep = fn(&StepContext<'_>) -> Result<StepResult>;

fn lines(numbers: impl IntoIterator<Item = u64>, line: impl FnMut(u64) -> String) -> String {
    numbers.into_iter().map(line).collect::<Vec<_>>().join("\n")
}
