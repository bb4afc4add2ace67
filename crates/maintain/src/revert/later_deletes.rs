//! The `DELETE`s since the commits. A row that one of them would have erased must not come back.

use arrow::array::RecordBatch;
use deltaglass_core::model::{Column, Schema};
use deltaglass_core::{Progress, Result, error, uninterrupted, words};
use deltaglass_query::analysis::commit_summary::{restore_target, wholly_reverted};
use deltaglass_query::diff::predicates;
use deltaglass_query::rows::{Filter, RowSource, Spool};
use deltaglass_table::{CommitIndex, Table};
use hashbrown::HashSet;

use super::commits::Commits;

#[derive(Default)]
pub struct LaterDeletes {
    /// The deletes whose predicate matches one of the old rows, newest first.
    matching: Vec<(CommitIndex, Filter)>,
    /// The deletes whose predicate is absent or cannot be evaluated.
    unknown: Vec<CommitIndex>,
}

impl LaterDeletes {
    pub fn of(commits: &Commits, old_rows: &Spool, progress: &Progress) -> Result<Self> {
        let mut deletes = Self::default();
        if old_rows.count() == 0 {
            return Ok(deletes);
        }
        for commit_index in standing_deletes(commits) {
            progress.check()?;
            match uninterrupted(predicate_if_it_matches(commits, commit_index, old_rows))? {
                Ok(Some(predicate)) => deletes.matching.push((commit_index, predicate)),
                Ok(None) => {}
                Err(_) => deletes.unknown.push(commit_index),
            }
        }
        Ok(deletes)
    }

    /// Returns, for each row, the last `DELETE` that matches it.
    pub fn erasers(&self, rows: &RecordBatch) -> Result<Vec<Option<CommitIndex>>> {
        let mut erasers = vec![None; rows.num_rows()];
        for (commit_index, predicate) in self.matching.iter().filter(|_| rows.num_rows() > 0) {
            for row in predicate.passes_rows(rows)?.values().set_indices() {
                erasers[row].get_or_insert(*commit_index);
            }
        }
        Ok(erasers)
    }

    /// Returns the warning for a plan that brings rows back, if a predicate is unknown.
    pub fn warning(&self, table: &Table) -> Option<String> {
        (!self.unknown.is_empty()).then(|| {
            format!(
                "The DELETE of {} has no predicate that can be evaluated, so a row that comes back may be one that it \
                 was meant to erase.",
                words::versions(self.unknown.iter().rev().map(|&commit_index| table.version(commit_index)))
            )
        })
    }
}

pub fn is_delete(table: &Table, commit_index: CommitIndex) -> bool {
    table.commit(commit_index).operation() == Some("DELETE")
}

/// Returns the deletes that no restore or revert has taken back, newest first.
fn standing_deletes(commits: &Commits) -> Vec<CommitIndex> {
    let table = commits.table();
    let mut taken_back = HashSet::new();
    let mut deletes = Vec::new();
    for commit_index in commits.later_commits().rev() {
        if taken_back.contains(&commit_index) {
            continue;
        }
        if is_delete(table, commit_index) {
            deletes.push(commit_index);
        } else if let Some(target) = restore_target(table, commit_index) {
            taken_back.extend(target.next().until(commit_index));
        } else if let Some((first, last)) = wholly_reverted(table, commit_index) {
            taken_back.extend(first.through(last));
        }
    }
    deletes
}

fn predicate_if_it_matches(commits: &Commits, commit_index: CommitIndex, rows: &Spool) -> Result<Option<Filter>> {
    let table = commits.table();
    let schema = named_as_at(commits, commit_index)?;
    let parameters = &table.commit(commit_index).info_json()["operationParameters"];
    let sql = predicates::as_sql(&parameters["predicate"], &schema)
        .ok_or_else(|| error!(Unsupported, "it has no predicate."))?;
    let predicate = Filter::parse(&sql, &schema, predicates::zone(parameters)?)?;
    let mut matches = false;
    for batch in rows.batches() {
        matches |= predicate.passes_rows(&batch?)?.true_count() > 0;
    }
    Ok(matches.then_some(predicate))
}

/// Gives the latest columns their names at that commit. One that did not exist gets a name that no predicate has.
fn named_as_at(commits: &Commits, commit_index: CommitIndex) -> Result<Schema> {
    let today = &commits.now.schema;
    let own_columns = commits.reading(commits.table().snapshot(commit_index)?)?.own_columns()?;
    let mut columns = Vec::new();
    for (column, then) in today.columns.iter().zip(own_columns) {
        let name = then.map_or_else(|| format!("{} (added since)", column.name), |then| then.name);
        columns.push(Column { name, ..column.clone() });
    }
    Ok(Schema::new(columns, today.mapping))
}
