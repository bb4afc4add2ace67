//! Searches the history: operations, writers, dates, and whatever else a commit records.

pub mod draw;

use std::collections::HashSet;

use deltaglass_core::model::definition::plain_text;
use deltaglass_core::{Progress, Result};
use deltaglass_query::analysis::commit_summary;
use deltaglass_query::analysis::stream::StreamOutcome;
use deltaglass_table::{CommitIndex, Table};
use rayon::prelude::*;
use serde_json::Value;

use crate::jobs::{Load, Same, Task};
use crate::session::Cursor;
use crate::widgets::clock::Clock;

#[derive(Default)]
pub struct History {
    pub search: String,
    matches: Task<(String, Clock, Same<Table>), Vec<CommitIndex>>,
}

impl History {
    /// Finds the commits that have every searched word, in ascending order. Returns `None` without a search.
    pub fn matches(&mut self, cursor: &Cursor, clock: Clock) -> Option<Load<Vec<CommitIndex>>> {
        let search = self.search.trim().to_lowercase();
        if search.is_empty() {
            return None;
        }
        let key = (search, clock, Same(cursor.table.clone()));
        Some(self.matches.get_queued(&cursor.jobs, key, |(search, clock, Same(table)), progress| {
            matching(&table, &search, clock, progress)
        }))
    }
}

fn matching(table: &Table, search: &str, clock: Clock, progress: &Progress) -> Result<Vec<CommitIndex>> {
    let spans = clock.spans(clock.named_day(search).as_deref().unwrap_or(search), table);
    if !spans.is_empty() {
        let is_within = |&index: &CommitIndex| spans.iter().any(|span| span.contains(&table.commit(index).time));
        return Ok(table.commit_indexes().filter(is_within).collect());
    }
    // A merge records its updates and deletes too, but whoever types `update` wants that operation.
    let operations: HashSet<&str> = table.index.commits.iter().filter_map(|commit| commit.operation()).collect();
    let is_operation = |word: &str| operations.iter().any(|operation| operation.eq_ignore_ascii_case(word));
    let is_match = |&commit_index: &CommitIndex| {
        let heading = heading(table, commit_index, clock);
        let mut others = search.split_whitespace().filter(|word| !heading.contains(word)).peekable();
        if others.peek().is_none() {
            return true;
        }
        if progress.check().is_err() {
            return false;
        }
        let info = table.commit(commit_index).info_json();
        others.all(|word| !is_operation(word) && mentions(&info, word))
    };
    let commit_indexes = Vec::from_iter(table.commit_indexes()).into_par_iter().filter(is_match).collect();
    progress.check().map(|()| commit_indexes)
}

/// Returns what the list shows of a commit, in lower case.
fn heading(table: &Table, commit_index: CommitIndex, clock: Clock) -> String {
    let commit = table.commit(commit_index);
    let verdict = StreamOutcome::of(table, commit_index);
    let stream = if verdict.breaks() { format!("breaks streams {}", verdict.name()) } else { String::new() };
    let title = commit_summary::title(commit);
    let time = clock.format(commit.time, "%b %-d %F %T");
    format!("v{} {title} {} {time} {stream}", commit.version, commit.user().unwrap_or_default()).to_lowercase()
}

/// Whether a word is part of a string, all of a number, or all of a field's name.
fn mentions(value: &Value, word: &str) -> bool {
    match value {
        Value::Object(fields) => {
            fields.iter().any(|(name, value)| name.eq_ignore_ascii_case(word) || mentions(value, word))
        }
        Value::Array(items) => items.iter().any(|item| mentions(item, word)),
        Value::String(text) => text.to_lowercase().contains(word),
        other => plain_text(other) == word,
    }
}
