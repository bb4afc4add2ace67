//! Finds the steps of a trace that its own history did not lead one to expect.

use deltaglass_table::{CommitIndex, Table};
use itertools::Itertools;

use crate::analysis::job::{Job, Method};
use crate::usual::{self, MIN_HISTORY, Point, Scale, Tolerance};

const STEP: Tolerance = Tolerance::new(Scale::Amount, [1.4, 1.4]).with_seasons();
/// A step of a job with no history is surprising at this many times the larger steps of the other commits.
const ONE_OFF: f64 = 4.0;

/// What one commit did to the measure.
#[derive(Clone, Copy)]
pub struct Step {
    pub commit_index: CommitIndex,
    pub change: f64,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Surprise {
    /// The commits of one job that were odd in a row, ascending.
    pub commit_indexes: Vec<CommitIndex>,
    /// The least and the greatest usual step. A job with no history has none.
    pub usual: Option<[f64; 2]>,
    /// Whether the job's newest commit is among the odd ones.
    pub is_ongoing: bool,
    /// How far the steps together lie from what was expected, in the measure's unit.
    pub excess: f64,
}

/// Sorts the steps' positions by job. An undo is left out, since it is meant to stand out.
pub fn by_job(table: &Table, commit_indexes: &[CommitIndex]) -> Vec<Vec<usize>> {
    let jobs = commit_indexes.iter().enumerate().map(|(at, &commit_index)| (Job::of(table, commit_index), at));
    let mut groups = jobs.into_group_map();
    groups.retain(|job, _| job.as_ref().is_none_or(|job| job.method != Method::Undo));
    groups.into_values().sorted().collect()
}

/// `jobs` comes from [`by_job`]. A step that is not known is `None`.
pub fn surprises(table: &Table, jobs: &[Vec<usize>], steps: &[Option<Step>]) -> Vec<Surprise> {
    let sizes = Vec::from_iter(steps.iter().flatten().map(|step| step.change.abs()));
    let large = usual::quantile(sizes.iter().copied(), 0.8);
    let mut surprises = Vec::new();
    for job in jobs {
        let steps = Vec::from_iter(job.iter().filter_map(|&at| steps[at]));
        let point =
            |step: &Step| Point { time: table.commit(step.commit_index).time as f64, value: step.change, rows: 1.0 };
        for run in usual::odd_runs(&Vec::from_iter(steps.iter().map(point)), &STEP) {
            surprises.push(Surprise {
                commit_indexes: run.odd.iter().map(|&at| steps[at].commit_index).collect(),
                usual: Some(run.usual.ends),
                is_ongoing: run.odd.last() == Some(&(steps.len() - 1)),
                excess: run.odd.iter().map(|&at| (steps[at].change - run.usual.typical).abs()).sum(),
            });
        }
        for step in steps.iter().take(MIN_HISTORY) {
            if sizes.len() > MIN_HISTORY && step.change.abs() > ONE_OFF * large {
                let commit_indexes = vec![step.commit_index];
                surprises.push(Surprise { commit_indexes, usual: None, is_ongoing: false, excess: step.change.abs() });
            }
        }
    }
    surprises
}
