//! Matches equal rows wherever they lie, as after a Z-order, by counting their fingerprints.

use arrow::compute::filter_record_batch;
use deltaglass_core::{Progress, Result, error};
use deltaglass_table::Table;
use parking_lot::Mutex;
use rayon::prelude::*;

use super::counter::RowCounter;
use crate::diff::equality::Equality;
use crate::diff::fingerprint;
use crate::diff::row_diff::{Piece, Side};
use crate::rows::ranges::RowRanges;
use crate::rows::{Access, RowSource, Spool};

/// The number of rows in one unit of parallel work.
const TASK_ROWS: u64 = 1 << 20;
/// Bounds the memory that decoding takes on a machine with many cores.
const MAX_WORKERS: usize = 6;

struct Task<'a> {
    side: &'a Side,
    piece: &'a Piece,
    /// The offset among the piece's rows.
    start: u64,
    /// The offset among the rows of both sides.
    first_row: u64,
}

/// Fails if the rows cannot be numbered with 32 bits.
fn total_rows(old: u64, new: u64) -> Result<u32> {
    u32::try_from(old.saturating_add(new)).map_err(|_| {
        error!(
            OverLimit,
            "the files that differ hold over 4 billion rows, which is deltaglass's limit.",
            hint = "Compare nearer versions."
        )
    })
}

pub fn match_spooled([old, new]: [Spool; 2], equality: &Equality, progress: &Progress) -> Result<[Spool; 2]> {
    if old.count() == 0 || new.count() == 0 {
        return Ok([old, new]);
    }
    let rows = total_rows(old.count(), new.count())?;
    let counter = RowCounter::new();
    let mut row = 0;
    let mut feeder = counter.feeder();
    for batch in old.batches().chain(new.batches()) {
        let batch = batch?;
        feeder.add(&equality.prints(&batch, &Vec::from_iter(0..batch.num_columns()))?, row)?;
        row += batch.num_rows() as u32;
        progress.check()?;
    }
    feeder.finish()?;
    let unmatched = counter.unmatched(old.count() as u32, rows, progress)?;
    let mut row = 0;
    let mut keep_unmatched = |side: Spool| -> Result<Spool> {
        let mut left = Spool::new(side.schema());
        for batch in side.batches() {
            let batch = batch?;
            left.push(filter_record_batch(&batch, &unmatched.slice(row, batch.num_rows()).into())?)?;
            row += batch.num_rows();
        }
        Ok(left)
    };
    Ok([keep_unmatched(old)?, keep_unmatched(new)?])
}

/// Leaves each side with the rows that no row of the other, wherever it lies, is equal to.
pub fn match_rows(table: &Table, old: &mut Side, new: &mut Side, progress: &Progress) -> Result<()> {
    let rows = total_rows(old.rows(), new.rows())?;
    let mut tasks = Vec::new();
    let mut first_row = 0;
    for side in [&*old, &*new] {
        for piece in &side.pieces {
            let count = piece.ranges.count();
            for start in (0..count).step_by(TASK_ROWS as usize) {
                tasks.push(Task { side, piece, start, first_row: first_row + start });
            }
            first_row += count;
        }
    }
    progress.begin("Comparing rows", rows.into());
    let counter = RowCounter::new();
    let queue = Mutex::new(tasks.into_iter());
    let next_task = || queue.lock().next();
    (0..rayon::current_num_threads().min(MAX_WORKERS)).into_par_iter().try_for_each(|_| {
        let mut feeder = counter.feeder();
        while let Some(Task { side, piece, start, first_row }) = next_task() {
            let mut row = first_row;
            let ranges = piece.ranges.narrowed(&RowRanges::range(start..start + TASK_ROWS));
            for batch in side.open(table, piece.file, Access::Seek, progress)?.read(&side.schema.all(), &ranges)? {
                let batch = batch?;
                feeder.add(&fingerprint::of_rows(batch.columns(), batch.num_rows())?, row as u32)?;
                row += batch.num_rows() as u64;
                progress.advance(batch.num_rows() as u64)?;
            }
        }
        feeder.finish()
    })?;
    let unmatched = counter.unmatched(old.rows() as u32, rows, progress)?;
    let mut first_row = 0;
    for Piece { ranges, .. } in old.pieces.iter_mut().chain(&mut new.pieces) {
        let count = ranges.count();
        let mut left = RowRanges::default();
        left.push_set_bits(0, &unmatched.slice(first_row as usize, count as usize));
        *ranges = ranges.narrowed(&left);
        first_row += count;
    }
    Ok(())
}
