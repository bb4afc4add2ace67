//! Gives each commit the time that it is shown and searched by. docs/features.md has the rules.

use super::chunked::Chunked;
use super::{Commit, Step};

/// Dates the commits from `first_new` on, and any earlier ones that they push back.
pub fn settle(commits: &mut Chunked<Commit, Step>, first_new: Step) {
    let last_recorded = Step::FIRST.until(first_new).rfind(|&step| commits[step].recorded_time().is_some());
    let first = last_recorded.map_or(Step::FIRST, Step::next);
    let end = commits.end();

    // A file's modification time stays below the next recorded time.
    let mut ceiling = i64::MAX;
    for step in first.until(end).rev() {
        let commit = &mut commits[step];
        ceiling = commit.recorded_time().unwrap_or(ceiling.saturating_sub(1));
        commit.time = commit.recorded_time().unwrap_or(commit.file.modified.min(ceiling));
    }

    for step in first.until(end) {
        let Some(previous) = step.previous() else { continue };
        let after_previous = commits[previous].time.saturating_add(1);
        if commits[step].time >= after_previous {
            continue;
        }
        if commits[step].in_commit_time().is_none() {
            commits[step].time = after_previous;
            continue;
        }
        // An in-commit timestamp never moves, so the versions before it give way.
        for earlier in Step::FIRST.until(step).rev() {
            let below_next = commits[earlier.next()].time.saturating_sub(1);
            if commits[earlier].time <= below_next || commits[earlier].in_commit_time().is_some() {
                break;
            }
            commits[earlier].time = below_next;
        }
    }
}
