//! Finds the rows that may come first in an order by reading only its key, so that the other columns need not be.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, RecordBatch, Scalar, UInt64Array};
use arrow::compute::kernels::cmp;
use arrow::compute::{self, FilterBuilder, SortOptions, concat_batches, filter_record_batch};
use arrow::datatypes::UInt64Type;
use datafusion::physical_plan::PhysicalExpr;
use deltaglass_core::Result;
use rayon::prelude::*;

use super::pieces::Piece;
use super::ranges::RowRanges;
use super::scan::Scan;

/// Candidates that take more than this are too many, too long or too often tied to be worth a second read.
const CANDIDATE_BYTES: usize = 1 << 20;
/// This many morsels are searched in parallel, each with candidates of its own.
const ROUND: usize = 64;

pub struct TopK {
    /// The scan reads the columns of `key`, and gives positions.
    pub scan: Scan,
    /// The key must not be of a nested type.
    pub key: Arc<dyn PhysicalExpr>,
    pub order: SortOptions,
    pub count: usize,
}

#[derive(Default)]
struct Candidates {
    /// The key, the piece and the position of each candidate, in the table's order.
    batches: Vec<RecordBatch>,
    /// Enough rows have this key or an earlier one.
    threshold: Option<ArrayRef>,
}

impl TopK {
    /// Narrows the pieces to the first rows and all that tie with the last. Returns `None` if those are too many.
    pub fn narrow(&self, pieces: &[Piece], morsels: &[Range<usize>]) -> Result<Option<Vec<Piece>>> {
        let mut all = Candidates::default();
        for round in morsels.chunks(ROUND) {
            let search = |morsel: &Range<usize>| self.search(pieces, morsel.clone(), all.threshold.clone());
            for found in round.par_iter().map(search).collect::<Vec<_>>() {
                let Some(found) = found? else { return Ok(None) };
                all.batches.extend(found.batches);
            }
            if !self.tighten(&mut all)? {
                return Ok(None);
            }
        }
        let mut rows = vec![RowRanges::default(); pieces.len()];
        for batch in &all.batches {
            let numbers = |column: usize| batch.column(column).as_primitive::<UInt64Type>().values();
            for (&piece, &position) in numbers(1).iter().zip(numbers(2)) {
                rows[piece as usize].push(position..position + 1);
            }
        }
        Ok(Some(pieces.iter().zip(rows).map(|(piece, rows)| Piece { file: piece.file, rows }).collect()))
    }

    fn search(
        &self,
        pieces: &[Piece],
        morsel: Range<usize>,
        threshold: Option<ArrayRef>,
    ) -> Result<Option<Candidates>> {
        let mut found = Candidates { batches: Vec::new(), threshold };
        let mut new_rows = 0;
        for piece in morsel {
            for batch in self.scan.read(&pieces[piece])? {
                let batch = batch?;
                let keys = self.key.evaluate(&batch)?.into_array(batch.num_rows())?;
                let reaching = FilterBuilder::new(&self.reach(&keys, found.threshold.as_ref())?).build();
                if reaching.count() == 0 {
                    continue;
                }
                let numbers: ArrayRef = Arc::new(UInt64Array::from_value(piece as u64, reaching.count()));
                let positions = reaching.filter(batch.column(batch.num_columns() - 1))?;
                let columns =
                    [("key", reaching.filter(&keys)?, true), ("piece", numbers, true), ("row", positions, true)];
                found.batches.push(RecordBatch::try_from_iter_with_nullable(columns)?);
                new_rows += reaching.count();
                if new_rows >= self.count {
                    new_rows = 0;
                    if !self.tighten(&mut found)? {
                        return Ok(None);
                    }
                }
            }
            self.scan.progress.advance(1)?;
        }
        Ok(Some(found))
    }

    /// Drops the candidates that enough others precede. Says whether the rest are few enough.
    fn tighten(&self, candidates: &mut Candidates) -> Result<bool> {
        let Some(first) = candidates.batches.first() else { return Ok(true) };
        let mut all = concat_batches(first.schema_ref(), &candidates.batches)?;
        if all.num_rows() >= self.count {
            let first_keys = compute::sort_limit(all.column(0), Some(self.order), Some(self.count))?;
            candidates.threshold = Some(first_keys.slice(self.count - 1, 1));
            all = filter_record_batch(&all, &self.reach(all.column(0), candidates.threshold.as_ref())?)?;
        }
        let bytes = all.get_array_memory_size();
        candidates.batches = vec![all];
        Ok(bytes <= CANDIDATE_BYTES)
    }

    /// Marks the keys that come no later than the threshold. Null stands for false.
    fn reach(&self, keys: &ArrayRef, threshold: Option<&ArrayRef>) -> Result<BooleanArray> {
        let every_key = || BooleanArray::from(vec![true; keys.len()]);
        let Some(threshold) = threshold else { return Ok(every_key()) };
        if threshold.is_null(0) {
            return Ok(if self.order.nulls_first { compute::is_null(keys)? } else { every_key() });
        }
        let compare = if self.order.descending { cmp::gt_eq } else { cmp::lt_eq };
        let reaching = compare(keys, &Scalar::new(threshold))?;
        if self.order.nulls_first && keys.null_count() > 0 {
            return Ok(compute::or_kleene(&reaching, &compute::is_null(keys)?)?);
        }
        Ok(reaching)
    }
}
