//! The whole log in memory: every commit, and the versions in which each file was live.

use std::sync::Arc;

use deltaglass_core::model::Definition;
use deltaglass_core::model::definition::IN_COMMIT_TIMESTAMPS;
use deltaglass_core::{Error, Version};
use serde_json::Value;

use super::actions::{Actions, CommitInfo, DataFile, Domain, Removal, SetTransaction};
use super::chunked::Chunked;
use super::names::{Checkpoints, Parts, commit_path};
use super::{CommitIndex, FileId, stats};
use crate::store::Stat;

/// Sums are wide, so that absurd figures in a log cannot overflow them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Totals {
    pub files: u64,
    bytes: u128,
    rows: u128,
    /// The number of files whose row count the log does not give.
    uncounted: u64,
}

impl Totals {
    pub fn of<'a>(files: impl IntoIterator<Item = &'a DataFile>) -> Self {
        let mut totals = Self::default();
        for file in files {
            totals.add(file);
        }
        totals
    }

    // Other crates call this for every file of a version, and inline only what is marked.
    #[inline]
    pub fn add(&mut self, file: &DataFile) {
        self.files += 1;
        self.bytes += u128::from(file.size);
        self.rows += u128::from(file.live_rows().unwrap_or(0));
        self.uncounted += u64::from(file.live_rows().is_none());
    }

    pub(super) fn remove(&mut self, file: &DataFile) {
        self.files -= 1;
        self.bytes -= u128::from(file.size);
        self.rows -= u128::from(file.live_rows().unwrap_or(0));
        self.uncounted -= u64::from(file.live_rows().is_none());
    }

    pub fn bytes(&self) -> u64 {
        self.bytes.try_into().unwrap_or(u64::MAX)
    }

    pub fn rows(&self) -> Option<u64> {
        if self.uncounted > 0 {
            return None;
        }
        self.rows.try_into().ok()
    }
}

#[derive(Debug, Clone, Copy, Default)]
pub struct ActionSummary {
    pub adds: u64,
    pub removes: u64,
    pub added_bytes: u64,
    pub removed_bytes: u64,
    pub adds_data: bool,
    pub removes_data: bool,
    pub sets_metadata: bool,
    pub sets_protocol: bool,
}

impl ActionSummary {
    pub(super) fn of(actions: &Actions) -> Self {
        Self {
            adds: actions.adds.len() as u64,
            removes: actions.removes.len() as u64,
            added_bytes: actions.adds.iter().map(|file| file.size).fold(0, u64::saturating_add),
            removed_bytes: actions.removes.iter().filter_map(|removal| removal.size).fold(0, u64::saturating_add),
            adds_data: actions.adds_data,
            removes_data: actions.removes_data,
            sets_metadata: actions.metadata.is_some(),
            sets_protocol: actions.protocol.is_some(),
        }
    }

    pub fn changes_data(&self) -> bool {
        self.adds_data || self.removes_data
    }

    pub fn only_rearranges(&self) -> bool {
        self.adds + self.removes > 0 && !self.changes_data()
    }
}

#[derive(Debug, Clone)]
pub struct Commit {
    pub version: Version,
    /// The time that deltaglass shows and searches by.
    pub time: i64,
    /// Whether its own timestamp is too late to be true.
    pub has_fast_clock: bool,
    /// The size and time of the commit file, or of the checkpoint that stands in for it.
    pub file: Stat,
    pub info: Option<Arc<CommitInfo>>,
    /// The summary is `None` without a readable commit file.
    pub effect: Option<ActionSummary>,
    /// The error says why the version cannot be rebuilt.
    pub definition: Result<Arc<Definition>, Arc<Error>>,
    pub totals: Totals,
    /// The checkpoint that this version was read from, because the log before it is gone or says otherwise.
    pub rebuilt_from: Option<Arc<Parts>>,
    /// Files with a lower id were added by this commit or an earlier one.
    pub(super) files_end: FileId,
}

impl Commit {
    /// Returns the path of the commit file, or the paths of the checkpoint that stands in for it.
    pub fn sources(&self) -> Parts {
        match &self.rebuilt_from {
            Some(parts) if self.effect.is_none() => parts.to_vec(),
            _ => vec![commit_path(self.version)],
        }
    }

    /// Returns the log files that its `add` actions were read from, except sidecars.
    pub fn files_of_adds(&self) -> Parts {
        self.rebuilt_from.as_ref().map_or_else(|| vec![commit_path(self.version)], |parts| parts.to_vec())
    }

    pub fn operation(&self) -> Option<&str> {
        self.info.as_ref()?.operation.as_deref()
    }

    pub fn user(&self) -> Option<&str> {
        self.info.as_ref()?.user.as_deref()
    }

    pub fn raw_info(&self) -> Option<&str> {
        self.info.as_ref().map(|info| &*info.raw)
    }

    /// Returns null if the commit has no `commitInfo`.
    pub fn info_json(&self) -> Value {
        self.raw_info().and_then(|raw| serde_json::from_str(raw).ok()).unwrap_or_default()
    }

    /// Returns the in-commit timestamp, if the table has them switched on.
    pub fn in_commit_time(&self) -> Option<i64> {
        let logged = self.info.as_ref()?.in_commit_timestamp?;
        match &self.definition {
            Ok(definition) if !definition.is_on(IN_COMMIT_TIMESTAMPS) => None,
            _ => Some(logged),
        }
    }

    pub fn claimed_time(&self) -> Option<i64> {
        self.in_commit_time().or(self.info.as_ref()?.timestamp)
    }

    pub fn recorded_time(&self) -> Option<i64> {
        self.claimed_time().filter(|_| !self.has_fast_clock)
    }
}

/// The commit indexes `born..died` in which a file was live.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct LiveRange {
    born: u32,
    died: u32,
}

impl LiveRange {
    const STILL_LIVE: u32 = u32::MAX;

    pub(super) fn starting_at(commit_index: CommitIndex) -> Self {
        Self { born: commit_index.position() as u32, died: Self::STILL_LIVE }
    }

    pub(super) fn end_at(&mut self, commit_index: CommitIndex) {
        self.died = commit_index.position() as u32;
    }

    pub fn born(self) -> CommitIndex {
        CommitIndex::at(self.born as usize)
    }

    pub fn died(self) -> Option<CommitIndex> {
        if self.died == Self::STILL_LIVE { None } else { Some(CommitIndex::at(self.died as usize)) }
    }

    #[inline]
    pub fn covers(self, commit_index: CommitIndex) -> bool {
        (self.born as usize..self.died as usize).contains(&commit_index.position())
    }
}

#[derive(Debug, Clone, Default)]
pub struct Index {
    pub commits: Chunked<Commit, CommitIndex>,
    /// There is one entry per `add`, in log order.
    pub files: Chunked<DataFile, FileId>,
    pub lives: Chunked<LiveRange, FileId>,
    pub removals: Chunked<(CommitIndex, Removal)>,
    pub change_files: Chunked<(CommitIndex, DataFile)>,
    pub transactions: Chunked<(CommitIndex, SetTransaction)>,
    pub domains: Chunked<(CommitIndex, Domain)>,
    pub checkpoints: Arc<Checkpoints>,
    /// Gaps and damaged files, by the version that they belong to.
    pub faults: Chunked<(Version, Arc<Error>)>,
    /// The log files that could not be read, with the size and time that they had then.
    pub unread: Chunked<(String, Option<Stat>)>,
    pub statistics: Arc<stats::Cache>,
}

impl Index {
    pub fn index_of_version(&self, version: Version) -> Option<CommitIndex> {
        let commit_index = self.commits.partition_point(|commit| commit.version < version);
        (commit_index < self.commits.end() && self.commits[commit_index].version == version).then_some(commit_index)
    }

    /// Returns the files of a version, in log order.
    pub fn live(&self, commit_index: CommitIndex) -> impl Iterator<Item = FileId> + Clone {
        let lives = self.lives.numbered().take(self.commits[commit_index].files_end.position());
        lives.filter(move |(_, life)| life.died as usize > commit_index.position()).map(|(id, _)| id)
    }

    pub fn live_only_in(&self, commit_index: CommitIndex, other: CommitIndex) -> impl Iterator<Item = FileId> {
        let first = if other < commit_index { self.commits[other].files_end } else { FileId::FIRST };
        first
            .until(self.commits[commit_index].files_end)
            .filter(move |&id| self.lives[id].covers(commit_index) && !self.lives[id].covers(other))
    }

    pub fn change_files_of(&self, commit_index: CommitIndex) -> impl Iterator<Item = &DataFile> {
        let bound = |commit_index: CommitIndex| self.change_files.partition_point(|(at, _)| *at < commit_index);
        (bound(commit_index)..bound(commit_index.next())).map(|at| &self.change_files[at].1)
    }

    pub fn removals_of(&self, commit_index: CommitIndex) -> impl Iterator<Item = &Removal> {
        let bound = |commit_index: CommitIndex| self.removals.partition_point(|(at, _)| *at < commit_index);
        (bound(commit_index)..bound(commit_index.next())).map(|at| &self.removals[at].1)
    }

    /// Returns the previous commit, if no gap separates the two and it can be rebuilt.
    pub fn parent(&self, commit_index: CommitIndex) -> Option<CommitIndex> {
        let parent = commit_index.previous()?;
        let before = &self.commits[parent];
        (before.version + 1 == self.commits[commit_index].version && before.definition.is_ok()).then_some(parent)
    }
}
