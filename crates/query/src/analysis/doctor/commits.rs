//! Commits that are well formed, and did not do what their writer meant.

use deltaglass_core::words::{self, count};
use deltaglass_table::Table;
use deltaglass_table::log::Step;
use hashbrown::HashSet;
use itertools::Itertools;

use super::{Findings, Severity};
use crate::analysis::commit_summary::{restore_target, revert_target};

impl Findings {
    pub(super) fn commits(&mut self, table: &Table) {
        let taken_back = taken_back(table);
        let mut missed = missed_removes(table);
        missed.retain(|(step, _)| !taken_back[step.position()]);
        let missing_steps = missed.iter().map(|(step, _)| *step).dedup().collect_vec();
        if let Some((_, path)) = missed.first() {
            let message = format!(
                "In {}, {} named a file that the table never had, such as {path}. The files that were meant stayed, so \
                 rows may be doubled, or not deleted. Compare that version with the one before.",
                words::versions(missing_steps.iter().map(|&step| table.version(step))),
                count(missed.len(), "remove")
            );
            self.add(Severity::Warning, "missed-remove", None, message);
        }
        let is_unreported = |step: &Step| !taken_back[step.position()] && missing_steps.binary_search(step).is_err();
        let recounted = table.steps().filter(is_unreported).filter(|&step| changes_count_unannounced(table, step));
        let versions = recounted.map(|step| table.version(step)).collect_vec();
        if !versions.is_empty() {
            let message = format!(
                "The log's count of rows changes in {}, which should only rearrange them. Rows were doubled or lost \
                 there, unless a file's count was wrong. Compare that version with the one before.",
                words::versions(versions)
            );
            self.add(Severity::Warning, "rearrangement-changed-rows", None, message);
        }
    }
}

/// For each step, whether a later restore or revert has undone it.
fn taken_back(table: &Table) -> Vec<bool> {
    let mut taken_back = vec![false; table.step_count()];
    for step in table.steps() {
        if let Some(target) = restore_target(table, step) {
            taken_back[target.next().position()..step.position()].fill(true);
        }
        if let Some(target) = revert_target(table, step) {
            taken_back[target.position()] = true;
        }
    }
    taken_back
}

/// The removes of a path that the log never added. To remove a file twice does no harm.
fn missed_removes(table: &Table) -> Vec<(Step, &str)> {
    let index = &table.index;
    let mut deaths = vec![0_u64; table.step_count()];
    for step in index.lives.iter().filter_map(|life| life.died()) {
        deaths[step.position()] += 1;
    }
    let mut suspects = Vec::new();
    for (step, commit) in index.commits.numbered() {
        let removes = commit.effect.map_or(0, |effect| effect.removes);
        let is_replayed = commit.definition.is_ok() && commit.rebuilt_from.is_none();
        if is_replayed && deaths[step.position()] < removes {
            suspects.extend(index.removals_of(step).map(|removal| (step, &*removal.path)));
        }
    }
    if suspects.is_empty() {
        return suspects;
    }
    let mut unknown: HashSet<&str> = suspects.iter().map(|(_, path)| *path).collect();
    for file in index.files.iter() {
        unknown.remove(&*file.path);
    }
    // A checkpoint's tombstones name files that the table had before the log that is left.
    for (_, removal) in index.removals.iter().filter(|(step, _)| index.parent(*step).is_none()) {
        unknown.remove(&*removal.path);
    }
    suspects.retain(|(_, path)| unknown.contains(path));
    suspects
}

fn changes_count_unannounced(table: &Table, step: Step) -> bool {
    let commit = table.commit(step);
    let Some(parent) = table.index.parent(step) else { return false };
    let counts = table.commit(parent).totals.rows().zip(commit.totals.rows());
    commit.definition.is_ok()
        && commit.effect.is_some_and(|effect| effect.only_rearranges())
        && counts.is_some_and(|(before, after)| before != after)
        // Beside a vector, writers disagree on what they count.
        && table.index.removals_of(step).all(|removal| removal.vector.is_none())
}
