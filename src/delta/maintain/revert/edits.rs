//! What a revert does to the table's rows, cell by cell.

use std::collections::BTreeMap;

use arrow::array::{BooleanArray, RecordBatch};
use arrow::buffer::BooleanBuffer;
use arrow::compute::filter_record_batch;
use arrow::compute::kernels::zip::zip;
use arrow::datatypes::SchemaRef;
use itertools::{Itertools, izip};
use roaring::RoaringTreemap;

use super::conflicts::Conflict;
use super::gather::Portion;
use super::matching::{Clash, Matcher, Update};
use crate::delta::Result;
use crate::delta::diff::changes::{BLOCK_ROWS, Changes, take};
use crate::delta::diff::fingerprint::differing;
use crate::delta::log::FileId;
use crate::delta::rows::batch_of;
use crate::delta::rows::spool::Spool;

/// So many conflicts are described. All are counted.
pub const LISTED_CONFLICTS: usize = 1000;

/// How the changes of the commits have fared since.
#[derive(Debug, Clone, Default)]
pub struct Fates {
    /// Updated rows that keep a newer value in another cell.
    pub changed_elsewhere: u64,
    /// The columns of those cells.
    pub newer_columns: Vec<bool>,
    /// The columns that the commits' updates changed.
    pub updated_columns: Vec<bool>,
    /// The row is gone, or is back as it was.
    pub settled: u64,
    pub conflicts: u64,
    pub matched_whole: u64,
}

/// Where the rows that go or change are.
#[derive(Default)]
pub struct Places {
    pub dropped: BTreeMap<FileId, RoaringTreemap>,
    /// The file and position of each update.
    pub updated: Vec<(FileId, u64)>,
}

pub struct Edits {
    updates: Changes,
    inserted: Spool,
    deleted: Spool,
    places: Places,
    fates: Fates,
    conflicts: Vec<Conflict>,
}

impl Edits {
    pub fn new(schema: &SchemaRef, key: &[usize]) -> Self {
        let none = vec![false; schema.fields().len()];
        Self {
            updates: Changes::new(schema.clone(), key.to_vec()),
            inserted: Spool::new(schema.clone()),
            deleted: Spool::new(schema.clone()),
            places: Places::default(),
            fates: Fates { newer_columns: none.clone(), updated_columns: none, ..Fates::default() },
            conflicts: Vec::new(),
        }
    }

    pub fn add(&mut self, portion: &Portion, matcher: &Matcher<'_>) -> Result<()> {
        let mut verdicts = matcher.decide(portion)?;
        let now = portion.now.rows()?;
        self.fates.settled += verdicts.settled;
        self.fates.matched_whole += verdicts.matched_whole;
        for rows in verdicts.deletes.chunks(BLOCK_ROWS) {
            self.deleted.push(take(&now, rows)?)?;
        }
        for &row in &verdicts.deletes {
            let (file, position) = portion.now.place(row);
            self.places.dropped.entry(file).or_default().insert(position);
        }
        for rows in verdicts.inserts.chunks(BLOCK_ROWS) {
            self.inserted.push(take(&portion.old, rows)?)?;
        }
        for updates in verdicts.updates.chunks(BLOCK_ROWS) {
            verdicts.clashes.extend(self.set_cells_back(updates, portion, &now)?);
        }
        verdicts.clashes.sort_by_key(|clash| (clash.new, clash.old));
        self.fates.conflicts += verdicts.clashes.len() as u64;
        for clash in verdicts.clashes.into_iter().take(LISTED_CONFLICTS - self.conflicts.len()) {
            let row = |rows: &RecordBatch, row: Option<u32>| row.map(|row| take(rows, &[row])).transpose();
            let rows = [row(&portion.old, clash.old)?, row(&portion.new, clash.new)?, row(&now, clash.now)?];
            self.conflicts.push(Conflict::new(rows, matcher)?);
        }
        Ok(())
    }

    /// Gives the updates in which a cell has a third value.
    fn set_cells_back(&mut self, updates: &[Update], portion: &Portion, now: &RecordBatch) -> Result<Vec<Clash>> {
        let rows = |rows: &RecordBatch, row: fn(&Update) -> u32| take(rows, &updates.iter().map(row).collect_vec());
        let old = rows(&portion.old, |update| update.old)?;
        let new = rows(&portion.new, |update| update.new)?;
        let now = rows(now, |update| update.now)?;
        let mut clashes = BooleanBuffer::new_unset(updates.len());
        let mut needs_work = clashes.clone();
        let mut newer = Vec::new();
        let mut columns = Vec::new();
        for (column, (old, new, now)) in izip!(old.columns(), new.columns(), now.columns()).enumerate() {
            let was_changed = differing(old, new)?;
            let has_moved = differing(now, new)?;
            let is_not_back = &was_changed & &differing(now, old)?;
            clashes = &clashes | &(&is_not_back & &has_moved);
            needs_work = &needs_work | &is_not_back;
            newer.push(&has_moved & &!&was_changed);
            self.fates.updated_columns[column] |= was_changed.count_set_bits() > 0;
            columns.push(zip(&BooleanArray::from(was_changed), old, now)?);
        }

        let is_set_back = &needs_work & &!&clashes;
        let mut keeps_newer = BooleanBuffer::new_unset(updates.len());
        for (newer, is_named) in newer.iter().zip(&mut self.fates.newer_columns) {
            let kept = newer & &is_set_back;
            *is_named |= kept.count_set_bits() > 0;
            keeps_newer = &keeps_newer | &kept;
        }
        self.fates.changed_elsewhere += keeps_newer.count_set_bits() as u64;
        self.fates.settled += (!&needs_work).count_set_bits() as u64;
        for (file, position) in is_set_back.set_indices().map(|at| portion.now.place(updates[at].now)) {
            self.places.dropped.entry(file).or_default().insert(position);
            self.places.updated.push((file, position));
        }
        let reverted = batch_of(now.schema(), columns, updates.len())?;
        let is_set_back = BooleanArray::from(is_set_back);
        self.updates
            .add_updates(filter_record_batch(&now, &is_set_back)?, filter_record_batch(&reverted, &is_set_back)?)?;
        let clash = |Update { old, new, now }| Clash { old: Some(old), new: Some(new), now: Some(now) };
        Ok(clashes.set_indices().map(|at| clash(updates[at])).collect())
    }

    /// With the edits as the row diff of the commit that makes them.
    pub fn finish(self) -> (Changes, Places, Fates, Vec<Conflict>) {
        let changes = Changes { inserted: self.inserted.into(), deleted: self.deleted.into(), ..self.updates };
        (changes, self.places, self.fates, self.conflicts)
    }
}
