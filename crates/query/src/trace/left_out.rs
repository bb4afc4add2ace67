//! The versions that a trace or a bisection skips, each with its cause.

use std::collections::BTreeMap;

use deltaglass_core::{Error, ErrorKind, Result, words};
use deltaglass_table::table::availability::{Availability, VersionState};
use deltaglass_table::{CommitIndex, Table};
use itertools::Itertools;

/// This many causes get a sentence each.
const CAUSES: usize = 4;

#[derive(Debug, Clone, Default)]
pub struct SkippedVersions {
    unreadable: BTreeMap<CommitIndex, &'static str>,
    failed: BTreeMap<CommitIndex, Error>,
}

impl SkippedVersions {
    /// Records the commits whose log or files are gone, and returns the others that have not failed.
    pub fn keep_readable(
        &mut self,
        table: &Table,
        commit_indexes: impl Iterator<Item = CommitIndex>,
        availability: &Availability,
    ) -> Vec<CommitIndex> {
        self.unreadable.clear();
        let mut readable = Vec::new();
        for commit_index in commit_indexes {
            let cause = match availability.state(table, commit_index) {
                VersionState::DataMissing => "data files were vacuumed or lost.",
                VersionState::LogOnly => "the log cannot rebuild the table there.",
                VersionState::Readable => {
                    readable.push(commit_index);
                    continue;
                }
            };
            self.unreadable.insert(commit_index, cause);
        }
        self.failed.retain(|commit_index, _| !self.unreadable.contains_key(commit_index));
        readable.retain(|commit_index| !self.failed.contains_key(commit_index));
        readable
    }

    /// Fails with an error that is not about this version, and would only come again at the next.
    pub fn add(&mut self, commit_index: CommitIndex, error: Error) -> Result<()> {
        use ErrorKind::*;
        if matches!(error.kind, Cancelled | Unreachable | Unavailable | Denied | Internal) {
            return Err(error);
        }
        self.failed.insert(commit_index, Error { position: None, ..error });
        Ok(())
    }

    pub fn is_unreadable(&self, commit_index: CommitIndex) -> bool {
        self.unreadable.contains_key(&commit_index)
    }

    /// Returns the error to report when no version is left.
    pub fn as_error(&self, table: &Table) -> Error {
        match self.failed.last_key_value() {
            Some((_, error)) => error.clone(),
            None => {
                let cause = self.notes(table).join(" ");
                Error::new(ErrorKind::Missing, format!("no version can be read. {cause}"))
                    .with_hint("Choose later versions.")
            }
        }
    }

    pub fn notes(&self, table: &Table) -> Vec<String> {
        let unreadable = self.unreadable.iter().map(|(commit_index, cause)| (*cause, table.version(*commit_index)));
        let failed = self.failed.iter().map(|(commit_index, error)| (&*error.message, table.version(*commit_index)));
        let mut causes = unreadable.chain(failed).into_group_map().into_iter().collect_vec();
        causes.sort_by_key(|(_, versions)| versions[0]);
        if causes.len() > CAUSES + 1 {
            let others = causes.drain(CAUSES..).flat_map(|(_, versions)| versions).sorted().collect();
            causes.push(("there are further causes.", others));
        }
        let note = |(cause, versions): (&str, Vec<u64>)| format!("Left out {}: {cause}", words::versions(versions));
        causes.into_iter().map(note).collect()
    }
}
