//! Sorts a query's result without running the query again.

use arrow::array::{RecordBatch, make_comparator};
use arrow::compute::{SortOptions, concat, interleave_record_batch};
use deltaglass_core::{Progress, Result, bail, words};
use deltaglass_sql::expr::semantics::canonical;
use itertools::Itertools;
use rayon::prelude::*;

use super::spool::Spool;
use super::{Direction, RowSource, Sort};

const MAX_BYTES: u64 = 500_000_000;
const BLOCK_ROWS: usize = 4096;

/// Nulls come last, as in the Rows view, and equal rows keep the query's order.
pub fn sorted(rows: &Spool, sort: Sort<usize>, progress: &Progress) -> Result<Spool> {
    if rows.bytes() > MAX_BYTES {
        let limit = words::bytes(MAX_BYTES);
        bail!(OverLimit, "a result over {limit} is not sorted by its header.", hint = "Add ORDER BY to the query.");
    }
    let mut sorted = Spool::new(rows.schema());
    let batches: Vec<RecordBatch> = rows.batches().try_collect()?;
    if batches.is_empty() {
        return Ok(sorted);
    }
    progress.begin("Sorting", rows.count());
    let keys = canonical(&concat(&batches.iter().map(|batch| &**batch.column(sort.column)).collect_vec())?)?;
    let options = SortOptions { descending: sort.direction == Direction::Descending, nulls_first: false };
    let compare = make_comparator(&keys, &keys, options)?;
    let mut order = Vec::from_iter(0..keys.len());
    order.par_sort_by(|&a, &b| compare(a, b));

    let mut places = Vec::with_capacity(keys.len());
    for (at, batch) in batches.iter().enumerate() {
        places.extend((0..batch.num_rows()).map(|row| (at, row)));
    }
    let batches = batches.iter().collect_vec();
    for block in order.chunks(BLOCK_ROWS) {
        sorted.push(interleave_record_batch(&batches, &block.iter().map(|&row| places[row]).collect_vec())?)?;
        progress.advance(block.len() as u64)?;
    }
    Ok(sorted)
}
