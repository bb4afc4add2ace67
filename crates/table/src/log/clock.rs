//! Gives each commit the time that it is shown and searched by. docs/features.md has the rules.

use deltaglass_core::model::time::CLOCK_TOLERANCE;

use super::chunked::Chunked;
use super::{Commit, CommitIndex};

/// The longest run of commits whose timestamps the commits after them can outvote.
const MAX_RUN: usize = 100;

type Commits = Chunked<Commit, CommitIndex>;

/// Dates the commits from `first_new` on, and any earlier ones whose times the new commits put in doubt.
pub fn assign_times(commits: &mut Commits, first_new: CommitIndex, now: i64) {
    let first = first_to_date(commits, first_new);
    find_fast_clocks(commits, first, now);

    // A file's modification time stays below the next recorded time.
    let mut ceiling = i64::MAX;
    for commit_index in first.until(commits.end()).rev() {
        let commit = &mut commits[commit_index];
        ceiling = commit.recorded_time().unwrap_or(ceiling.saturating_sub(1));
        commit.time = commit.recorded_time().unwrap_or(commit.file.modified.min(ceiling));
    }
    put_in_order(commits, first);
}

/// New commits that are in order change nothing up to the last recorded time.
fn first_to_date(commits: &Commits, first_new: CommitIndex) -> CommitIndex {
    let Some(last_recorded) =
        CommitIndex::FIRST.until(first_new).rfind(|&commit_index| commits[commit_index].recorded_time().is_some())
    else {
        return CommitIndex::FIRST;
    };
    let mut new_times = first_new.until(commits.end()).filter_map(|commit_index| commits[commit_index].claimed_time());
    if new_times.any(|time| time < commits[last_recorded].time) { CommitIndex::FIRST } else { last_recorded.next() }
}

/// A commit's own timestamp, and the modification time of its file.
#[derive(Clone, Copy)]
struct Timestamps {
    claimed: i64,
    modified: i64,
}

impl Timestamps {
    fn of(commit: &Commit) -> Option<Self> {
        Some(Self { claimed: commit.claimed_time()?, modified: commit.file.modified })
    }

    /// A file is written after its timestamp is taken, and a copy is later still.
    fn is_ahead_of_file(self) -> bool {
        is_far_after(self.claimed, self.modified)
    }
}

fn is_far_after(one: i64, other: i64) -> bool {
    one.saturating_sub(other) > CLOCK_TOLERANCE
}

/// Goes from the newest commit back, so that several in a row from one fast clock are all found.
fn find_fast_clocks(commits: &mut Commits, first: CommitIndex, now: i64) {
    let mut believed = Vec::new();
    for commit_index in first.until(commits.end()).rev() {
        let Some(own) = Timestamps::of(&commits[commit_index]) else { continue };
        let earlier =
            CommitIndex::FIRST.until(commit_index).rev().filter_map(|earlier| commits[earlier].claimed_time());
        let is_fast = commits[commit_index].in_commit_time().is_none() && is_fast(own, earlier, &believed, now);
        commits[commit_index].has_fast_clock = is_fast;
        if !is_fast {
            believed.push(own);
        }
    }
}

/// `earlier` and `later` are newest first. Being after the next commit proves nothing, since its clock may be slow.
fn is_fast(own: Timestamps, earlier: impl Iterator<Item = i64>, later: &[Timestamps], now: i64) -> bool {
    let is_in_future = is_far_after(own.claimed, now);
    let Some(next) = later.last() else { return is_in_future && own.is_ahead_of_file() };
    if !is_far_after(own.claimed, next.claimed) {
        return false;
    }
    if is_in_future || (own.is_ahead_of_file() && !next.is_ahead_of_file()) {
        return true;
    }
    let do_files_confirm = !is_far_after(own.modified, own.claimed) && !is_far_after(own.claimed, next.modified);
    if do_files_confirm {
        return false;
    }
    // After a copy, or where the same clock dated the file, the side with more commits is believed.
    let allies = earlier.take(MAX_RUN).take_while(|&time| is_far_after(time, next.claimed)).count();
    let opponents = later.iter().rev().take(MAX_RUN + 1).take_while(|stamps| is_far_after(own.claimed, stamps.claimed));
    opponents.count() > allies + 1
}

fn put_in_order(commits: &mut Commits, first: CommitIndex) {
    for commit_index in first.until(commits.end()) {
        let Some(previous) = commit_index.previous() else { continue };
        let after_previous = commits[previous].time.saturating_add(1);
        if commits[commit_index].time >= after_previous {
            continue;
        }
        if commits[commit_index].in_commit_time().is_none() {
            commits[commit_index].time = after_previous;
            continue;
        }
        // An in-commit timestamp never moves, so the versions before it give way.
        for earlier in CommitIndex::FIRST.until(commit_index).rev() {
            let below_next = commits[earlier.next()].time.saturating_sub(1);
            if commits[earlier].time <= below_next || commits[earlier].in_commit_time().is_some() {
                break;
            }
            commits[earlier].time = below_next;
        }
    }
}
