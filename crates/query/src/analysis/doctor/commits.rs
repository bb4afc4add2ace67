//! Finds commits that are well formed but did not do what their writer meant.

use deltaglass_core::Version;
use deltaglass_core::words::{self, count};
use deltaglass_table::{CommitIndex, Table};
use hashbrown::HashSet;
use itertools::Itertools;

use super::{Findings, Fix, Severity};
use crate::analysis::commit_summary::{restore_target, revert_target};

/// This parameter of a repair lists the versions whose fault it has put right.
pub const MENDED_VERSIONS: &str = "mendedVersions";

impl Findings {
    pub(super) fn commits(&mut self, table: &Table) {
        let undone = undone(table);
        let mut missed = missed_removes(table);
        missed.retain(|(commit_index, _)| !undone[commit_index.position()]);
        let suspect_commits = missed.iter().map(|(commit_index, _)| *commit_index).dedup().collect_vec();
        if let Some((_, path)) = missed.first() {
            let message = format!(
                "In {}, {} named a file that the table never had, such as {path}. The files that were meant stayed, so \
                 rows may be doubled, or not deleted. Compare that version with the one before.",
                words::versions(suspect_commits.iter().map(|&commit_index| table.version(commit_index))),
                count(missed.len(), "remove")
            );
            self.add(Severity::Warning, "missed-remove", Some(Fix::Repair), message);
        }
        let is_unreported = |commit_index: &CommitIndex| {
            !undone[commit_index.position()] && suspect_commits.binary_search(commit_index).is_err()
        };
        let unreported = table.commit_indexes().filter(is_unreported);
        let recounted = unreported.filter(|&commit_index| changes_count_unannounced(table, commit_index));
        let versions = recounted.map(|commit_index| table.version(commit_index)).collect_vec();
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

/// Returns, for each commit, whether a later restore, revert or repair has undone it.
pub fn undone(table: &Table) -> Vec<bool> {
    let mut undone = vec![false; table.commit_count()];
    for commit_index in table.commit_indexes() {
        if let Some(target) = restore_target(table, commit_index) {
            undone[target.next().position()..commit_index.position()].fill(true);
        }
        if let Some(target) = revert_target(table, commit_index) {
            undone[target.position()] = true;
        }
        let commit = table.commit(commit_index);
        if let Some(info) = commit.info.as_ref().filter(|_| commit.operation() == Some("REPAIR")) {
            // Its own removes may name files that no commit added, to keep them from the next vacuum.
            undone[commit_index.position()] = true;
            let mended: Vec<Version> = info.parameter(MENDED_VERSIONS).unwrap_or_default();
            for target in mended.into_iter().filter_map(|version| table.index.index_of_version(version)) {
                undone[target.position()] = true;
            }
        }
    }
    undone
}

/// Finds the removes of a path that the log never added. Removing a file twice does no harm.
pub fn missed_removes(table: &Table) -> Vec<(CommitIndex, &str)> {
    let index = &table.index;
    let mut removed_files = vec![0_u64; table.commit_count()];
    for commit_index in index.lives.iter().filter_map(|life| life.died()) {
        removed_files[commit_index.position()] += 1;
    }
    let mut suspects = Vec::new();
    for (commit_index, commit) in index.commits.numbered() {
        let removes = commit.effect.map_or(0, |effect| effect.removes);
        let is_replayed = commit.definition.is_ok() && commit.rebuilt_from.is_none();
        if is_replayed && removed_files[commit_index.position()] < removes {
            suspects.extend(index.removals_of(commit_index).map(|removal| (commit_index, &*removal.path)));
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
    for (_, removal) in index.removals.iter().filter(|(commit_index, _)| index.parent(*commit_index).is_none()) {
        unknown.remove(&*removal.path);
    }
    suspects.retain(|(_, path)| unknown.contains(path));
    suspects
}

pub fn changes_count_unannounced(table: &Table, commit_index: CommitIndex) -> bool {
    let commit = table.commit(commit_index);
    let Some(parent) = table.index.parent(commit_index) else { return false };
    let counts = table.commit(parent).totals.rows().zip(commit.totals.rows());
    commit.definition.is_ok()
        && commit.effect.is_some_and(|effect| effect.only_rearranges())
        && counts.is_some_and(|(before, after)| before != after)
        // Writers disagree on the row count of a file that has a deletion vector.
        && table.index.removals_of(commit_index).all(|removal| removal.vector.is_none())
}
