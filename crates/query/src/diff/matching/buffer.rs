//! Holds recent batches of both sides of a diff, and matches runs of equal rows in them.
//!
//! A lookup for every row would cost as much as decoding it. So only anchors are looked up: the rows whose
//! fingerprint says so, which are the same on both sides. From a matched anchor, the run is followed both ways.

use arrow::array::RecordBatch;
use arrow::buffer::BooleanBuffer;
use arrow::compute::filter_record_batch;
use arrow::datatypes::SchemaRef;
use deltaglass_core::{Progress, Result, Warnings};
use hashbrown::HashMap;

use crate::rows::file::without_views;
use crate::rows::{RowSource, Spool};

pub const OLD: usize = 0;
pub const NEW: usize = 1;

const ROWS_PER_ANCHOR: u128 = 32;
/// A run may pass over this many old rows at a time, which went elsewhere or were deleted.
const MAX_GAP: usize = 96;
/// A run ends at this many changed rows in a row.
const MAX_MISSES: usize = 4;
/// A batch is settled, and expects no more matches, once at most one row in this many is unmatched.
const SETTLED_ONE_IN: usize = 128;

/// A batch, whose strings may be views, with each row's fingerprint.
pub struct HashedBatch {
    pub batch: RecordBatch,
    pub prints: Vec<u128>,
}

struct HeldBatch {
    side: usize,
    batch: RecordBatch,
    prints: Vec<u128>,
    is_unmatched: Vec<bool>,
    unmatched: usize,
    anchors: Vec<usize>,
    bytes: usize,
}

pub struct Buffer {
    slots: Vec<Option<HeldBatch>>,
    /// The slots in use, oldest first.
    order: Vec<usize>,
    /// The slot and row of the last anchor with each fingerprint that found no match.
    anchors: HashMap<u128, (usize, usize)>,
    pub bytes: usize,
    pub matched: u64,
    /// The unmatched rows of each side that are in the buffer, and those that have left it.
    pub waiting: [u64; 2],
    pub left: [Spool; 2],
    warnings: Warnings,
}

impl Buffer {
    pub fn new(schemas: [SchemaRef; 2], warnings: Warnings) -> Self {
        Self {
            slots: Vec::new(),
            order: Vec::new(),
            anchors: HashMap::new(),
            bytes: 0,
            matched: 0,
            waiting: [0; 2],
            left: schemas.map(Spool::new),
            warnings,
        }
    }

    pub fn has_matched(&self, slot: usize) -> bool {
        self.slots[slot].as_ref().is_none_or(|held| held.unmatched < held.prints.len())
    }

    /// Returns the batch's slot.
    pub fn add(
        &mut self,
        side: usize,
        HashedBatch { batch, prints }: HashedBatch,
        progress: &Progress,
    ) -> Result<usize> {
        let slot = self.slots.len();
        let rows = prints.len();
        let bytes = batch.get_array_memory_size() + size_of_val(&prints[..]);
        let mut held = HeldBatch {
            side,
            batch,
            prints,
            is_unmatched: vec![true; rows],
            unmatched: rows,
            anchors: Vec::new(),
            bytes,
        };
        for row in 0..rows {
            if !held.is_unmatched[row] || !held.prints[row].is_multiple_of(ROWS_PER_ANCHOR) {
                continue;
            }
            let anchor = self.anchors.get(&held.prints[row]);
            let known = anchor.and_then(|&(slot, at)| Some((self.slots.get_mut(slot)?.as_mut()?, at)));
            match known.filter(|(other, at)| other.side != side && other.is_unmatched[*at]) {
                Some((other, at)) if side == NEW => match_run(other, at, &mut held, row),
                Some((other, at)) => match_run(&mut held, row, other, at),
                None => {
                    self.anchors.insert(held.prints[row], (slot, row));
                    held.anchors.push(row);
                }
            }
        }
        let matched = (rows - held.unmatched) as u64;
        self.matched += matched;
        self.waiting[side] += held.unmatched as u64;
        self.waiting[1 - side] -= matched;
        self.bytes += bytes;
        self.slots.push(Some(held));
        self.order.push(slot);
        progress.advance(rows as u64).map(|()| slot)
    }

    /// Releases the settled batches, and then the oldest until the rest fit. Pinned batches stay.
    pub fn shrink(&mut self, memory: usize, is_pinned: impl Fn(usize) -> bool) -> Result<()> {
        for slot in std::mem::take(&mut self.order) {
            let is_settled = |held: &HeldBatch| held.unmatched * SETTLED_ONE_IN <= held.prints.len();
            if (self.bytes > memory || self.slots[slot].as_ref().is_some_and(is_settled)) && !is_pinned(slot) {
                self.release(slot)?;
            } else {
                self.order.push(slot);
            }
        }
        Ok(())
    }

    fn release(&mut self, slot: usize) -> Result<()> {
        let Some(held) = self.slots[slot].take() else { return Ok(()) };
        for &row in &held.anchors {
            if self.anchors.get(&held.prints[row]) == Some(&(slot, row)) {
                self.anchors.remove(&held.prints[row]);
            }
        }
        self.bytes -= held.bytes;
        self.waiting[held.side] -= held.unmatched as u64;
        let left = &mut self.left[held.side];
        let unmatched = BooleanBuffer::from(held.is_unmatched);
        let rows = filter_record_batch(&held.batch, &unmatched.into())?;
        left.push(without_views(&rows, &left.schema(), &self.warnings)?)
    }

    pub fn finish(mut self) -> Result<[Spool; 2]> {
        for slot in std::mem::take(&mut self.order) {
            self.release(slot)?;
        }
        Ok(self.left)
    }
}

fn match_run(old: &mut HeldBatch, old_row: usize, new: &mut HeldBatch, new_row: usize) {
    follow(old, old_row..old.prints.len(), new, new_row..new.prints.len());
    follow(old, (0..old_row).rev(), new, (0..new_row).rev());
}

fn follow(
    old: &mut HeldBatch,
    mut old_rows: impl Iterator<Item = usize> + Clone,
    new: &mut HeldBatch,
    new_rows: impl Iterator<Item = usize>,
) {
    let mut misses = 0;
    let mut matched = 0;
    for row in new_rows {
        let print = new.prints[row];
        let mut ahead = old_rows.clone();
        let equal = ahead.by_ref().take(MAX_GAP).find(|&at| old.prints[at] == print);
        match equal.filter(|&at| old.is_unmatched[at] && new.is_unmatched[row]) {
            Some(at) => {
                old.is_unmatched[at] = false;
                new.is_unmatched[row] = false;
                old_rows = ahead;
                misses = 0;
                matched += 1;
            }
            None if misses == MAX_MISSES => break,
            None => misses += 1,
        }
    }
    old.unmatched -= matched;
    new.unmatched -= matched;
}
