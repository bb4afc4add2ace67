//! What a revert does to the table's rows, cell by cell.

use std::sync::Arc;

use arrow::array::{BooleanArray, RecordBatch};
use arrow::buffer::BooleanBuffer;
use arrow::compute::filter_record_batch;
use arrow::compute::kernels::zip::zip;
use deltaglass_core::Result;
use deltaglass_query::diff::Changes;
use deltaglass_query::diff::changes::{BLOCK_ROWS, take};
use deltaglass_query::rows::{RowPositions, RowSource, batch_of};
use itertools::{Itertools, izip};
use roaring::RoaringTreemap;

use super::commits::Commits;
use super::conflicts::{Conflict, ConflictKind};
use super::gather::Portion;
use super::matching::{Matcher, RowConflict, Update};
use crate::write::ReadSet;

/// Only this many conflicts are described, though all are counted.
const LISTED_CONFLICTS: usize = 1000;

/// Counts of what has become of the commits' changes since.
#[derive(Debug, Clone, Default)]
pub struct RevertCounts {
    /// Updated rows that keep a newer value in another cell.
    pub changed_elsewhere: u64,
    /// The numbers of the updates that keep a newer value, by column.
    pub newer_cells: Vec<RoaringTreemap>,
    /// The columns that the commits' updates changed.
    pub updated_columns: Vec<bool>,
    /// Changes that need nothing, because the row is gone or is back as it was.
    pub settled: u64,
    pub gone: u64,
    pub conflicts: u64,
    /// The conflicts with a later `DELETE`.
    pub erased: u64,
    pub matched_whole: u64,
    /// Changes that would have had another result if whole rows had been matched.
    pub decided_by_key: u64,
    /// The rows that are not set back, brought back and deleted, since the user has left their kind out.
    pub left_out: [u64; 3],
}

pub struct Edits {
    /// The changes that the revert makes to the latest version.
    pub changes: Changes,
    pub places: RowPositions,
    pub counts: RevertCounts,
    /// The first `LISTED_CONFLICTS` conflicts.
    pub conflicts: Vec<Conflict>,
    pub read_set: ReadSet,
    /// The number of missing files in the version after the commits. Their keys are unknown.
    pub unread_files: usize,
    /// The commits and the key that were matched. Both may have the row id as one more column.
    pub commits: Commits,
    pub key: Vec<usize>,
}

impl Edits {
    pub fn new(commits: &Commits, key: &[usize]) -> Result<Self> {
        let schema = commits.now.snapshot.definition.readable_schema()?;
        let width = schema.columns.len();
        let is_by_row_id = commits.has_row_ids();
        let shown_key = if is_by_row_id { Vec::new() } else { key.to_vec() };
        Ok(Self {
            changes: Changes { is_by_row_id, ..Changes::new(schema.arrow.clone(), shown_key) },
            places: RowPositions::default(),
            counts: RevertCounts {
                newer_cells: vec![RoaringTreemap::new(); width],
                updated_columns: vec![false; width],
                ..RevertCounts::default()
            },
            conflicts: Vec::new(),
            read_set: ReadSet::new(Vec::new(), None),
            unread_files: 0,
            commits: commits.clone(),
            key: key.to_vec(),
        })
    }

    /// Takes some rows of a batch, in the table's own columns.
    fn take(&self, batch: &RecordBatch, rows: &[u32]) -> Result<RecordBatch> {
        take(&batch.project(&Vec::from_iter(0..self.changes.schema.fields().len()))?, rows)
    }

    pub fn add(&mut self, portion: &Portion, matcher: &Matcher<'_>) -> Result<()> {
        let mut decisions = matcher.decide(portion)?;
        for (sum, rows) in self.counts.left_out.iter_mut().zip(decisions.leave_out(matcher.subject.left_out)) {
            *sum += rows;
        }
        let now = portion.now.rows()?;
        self.counts.settled += decisions.settled;
        self.counts.gone += decisions.gone;
        self.counts.matched_whole += decisions.matched_whole;
        self.counts.decided_by_key += decisions.decided_by_key;
        for rows in decisions.deletes.chunks(BLOCK_ROWS) {
            let rows = self.take(&now, rows)?;
            Arc::make_mut(&mut self.changes.deleted).push(rows)?;
        }
        for &row in &decisions.deletes {
            self.places.delete(portion.now.place(row));
        }
        for rows in decisions.inserts.chunks(BLOCK_ROWS) {
            let rows = self.take(&portion.old, rows)?;
            Arc::make_mut(&mut self.changes.inserted).push(rows)?;
        }
        for updates in decisions.updates.chunks(BLOCK_ROWS) {
            decisions.conflicts.extend(self.set_cells_back(updates, portion, &now)?);
        }
        decisions.conflicts.sort_by_key(|conflict| (conflict.new, conflict.old));
        self.counts.conflicts += decisions.conflicts.len() as u64;
        let is_erased = |conflict: &&RowConflict| matches!(conflict.trouble, ConflictKind::Erased(_));
        self.counts.erased += decisions.conflicts.iter().filter(is_erased).count() as u64;
        for conflict in decisions.conflicts.into_iter().take(LISTED_CONFLICTS - self.conflicts.len()) {
            let row = |rows: &RecordBatch, row: Option<u32>| row.map(|row| take(rows, &[row])).transpose();
            let rows = [row(&portion.old, conflict.old)?, row(&portion.new, conflict.new)?, row(&now, conflict.now)?];
            self.conflicts.push(Conflict::new(conflict.trouble, rows, &self.commits, &self.changes.key)?);
        }
        Ok(())
    }

    /// Reverts the cells that the updates changed. Returns as conflicts the updates in which a cell has a third value.
    fn set_cells_back(&mut self, updates: &[Update], portion: &Portion, now: &RecordBatch) -> Result<Vec<RowConflict>> {
        let rows =
            |rows: &RecordBatch, row: fn(&Update) -> u32| self.take(rows, &updates.iter().map(row).collect_vec());
        let old = rows(&portion.old, |update| update.old)?;
        let new = rows(&portion.new, |update| update.new)?;
        let now = rows(now, |update| update.now)?;
        let mut conflicts = BooleanBuffer::new_unset(updates.len());
        let mut needs_work = conflicts.clone();
        let mut newer = Vec::new();
        let mut columns = Vec::new();
        for (column, (old, new, now)) in izip!(old.columns(), new.columns(), now.columns()).enumerate() {
            let differing = |before, after| self.commits.same_value.differing(column, before, after);
            let was_changed = differing(old, new)?;
            let has_moved = differing(now, new)?;
            let is_not_back = &was_changed & &differing(now, old)?;
            conflicts = &conflicts | &(&is_not_back & &has_moved);
            needs_work = &needs_work | &is_not_back;
            newer.push(&has_moved & &!&was_changed);
            self.counts.updated_columns[column] |= was_changed.count_set_bits() > 0;
            columns.push(zip(&BooleanArray::from(was_changed), old, now)?);
        }

        let is_set_back = &needs_work & &!&conflicts;
        let mut keeps_newer = BooleanBuffer::new_unset(updates.len());
        for (newer, cells) in newer.iter().zip(&mut self.counts.newer_cells) {
            let numbered = is_set_back.set_indices().zip(self.changes.after.count()..);
            cells.extend(numbered.filter(|(at, _)| newer.value(*at)).map(|(_, update)| update));
            keeps_newer = &keeps_newer | &(newer & &is_set_back);
        }
        self.counts.changed_elsewhere += keeps_newer.count_set_bits() as u64;
        self.counts.settled += (!&needs_work).count_set_bits() as u64;
        for at in is_set_back.set_indices() {
            self.places.update(portion.now.place(updates[at].now));
        }
        let reverted = batch_of(now.schema(), columns, updates.len())?;
        let is_set_back = BooleanArray::from(is_set_back);
        self.changes
            .add_updates(filter_record_batch(&now, &is_set_back)?, filter_record_batch(&reverted, &is_set_back)?)?;
        let trouble = ConflictKind::Changed;
        let conflict =
            |Update { old, new, now }| RowConflict { trouble, old: Some(old), new: Some(new), now: Some(now) };
        Ok(conflicts.set_indices().map(|at| conflict(updates[at])).collect())
    }
}
