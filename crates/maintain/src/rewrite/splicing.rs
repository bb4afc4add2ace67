//! Puts updated rows back in their places while their file is copied, so that the rows keep their order.

use std::collections::BTreeMap;
use std::ops::Range;

use arrow::array::{Array, ArrayRef, BooleanArray, RecordBatch};
use arrow::compute::{interleave, nullif};
use deltaglass_core::model::Schema;
use deltaglass_core::{Error, Result};
use deltaglass_query::diff::Changes;
use deltaglass_query::rows::ranges::RowRanges;
use deltaglass_query::rows::{Place, batch_of};
use deltaglass_table::FileId;
use itertools::Itertools;

use super::Rewrite;

/// Finds the rewritten files whose updates stand together and in order, and returns the range of those.
pub fn updates_in_place(plan: &Rewrite, schema: &Schema) -> BTreeMap<FileId, Range<u64>> {
    let mut changed = plan.changes.changed.iter().zip(&schema.columns);
    if changed.any(|(updates, column)| column.is_partition && !updates.is_empty()) {
        return BTreeMap::new();
    }
    let mut runs: BTreeMap<FileId, Vec<Range<u64>>> = BTreeMap::new();
    let mut start = 0;
    for run in plan.places.updated.chunk_by(|one, next| one.file == next.file && one.position < next.position) {
        runs.entry(run[0].file).or_default().push(start..start + run.len() as u64);
        start += run.len() as u64;
    }
    let only_run = |id: &FileId| Some((*id, runs.remove(id)?.into_iter().exactly_one().ok()?));
    plan.layout.rewritten.iter().filter_map(only_run).collect()
}

pub struct Splice<'a> {
    changes: &'a Changes,
    /// The table's columns that a batch starts with. The hidden ones of row tracking may follow.
    columns: &'a [usize],
    /// The number of each updated row among those that are copied, the last one first.
    targets: Vec<u64>,
    new_rows: Box<dyn Iterator<Item = Result<RecordBatch>> + Send + 'a>,
    /// The new rows that were read, and not used yet.
    unused: Option<RecordBatch>,
    copied: u64,
}

impl<'a> Splice<'a> {
    /// `places` are those of the `updates`, and `kept` are the rows that are copied.
    pub fn new(
        changes: &'a Changes,
        updates: Range<u64>,
        places: &[Place],
        kept: &RowRanges,
        columns: &'a [usize],
    ) -> Self {
        let mut targets = Vec::new();
        let mut positions = places.iter().map(|place| place.position).peekable();
        let mut first = 0;
        for run in kept.runs() {
            let inside = positions.peeking_take_while(|position| *position < run.end);
            targets.extend(inside.map(|position| first + position - run.start));
            first += run.end - run.start;
        }
        targets.reverse();
        Self { changes, columns, targets, new_rows: Box::new(changes.after.slices(updates)), unused: None, copied: 0 }
    }

    pub fn is_done(&self) -> bool {
        self.targets.is_empty()
    }

    /// Replaces the updated rows in the file's next batch.
    pub fn apply(&mut self, batch: RecordBatch) -> Result<RecordBatch> {
        let first = self.copied;
        self.copied += batch.num_rows() as u64;
        let end = self.copied;
        let rows = std::iter::from_fn(|| self.targets.pop_if(|target| *target < end)).collect_vec();
        if rows.is_empty() {
            return Ok(batch);
        }
        let new = self.take(rows.len())?;
        let mut picks = (0..batch.num_rows()).map(|row| (0, row)).collect_vec();
        let sources = new.iter().zip(1..).flat_map(|(new, source)| (0..new.num_rows()).map(move |row| (source, row)));
        for (row, source) in rows.into_iter().zip(sources) {
            picks[(row - first) as usize] = source;
        }
        let (schema, mut columns, count) = batch.into_parts();
        for (values, &column) in columns.iter_mut().zip(self.columns) {
            if !self.changes.changed[column].is_empty() {
                let new = new.iter().map(|new| new.column(column) as &dyn Array);
                *values = interleave(&[values as &dyn Array].into_iter().chain(new).collect_vec(), &picks)?;
            }
        }
        // An updated row keeps its id. Without a stored commit version, it gets that of the new file.
        if let [_, version] = &mut columns[self.columns.len()..] {
            let is_updated: BooleanArray = picks.iter().map(|(source, _)| *source > 0).collect();
            *version = nullif(version as &ArrayRef, &is_updated)?;
        }
        batch_of(schema, columns, count)
    }

    fn take(&mut self, mut wanted: usize) -> Result<Vec<RecordBatch>> {
        let mut taken = Vec::new();
        while wanted > 0 {
            let next = self.unused.take().map(Ok).or_else(|| self.new_rows.next());
            let batch = next.ok_or_else(|| Error::internal("an update has no new row."))??;
            let rows = wanted.min(batch.num_rows());
            self.unused = (rows < batch.num_rows()).then(|| batch.slice(rows, batch.num_rows() - rows));
            taken.push(batch.slice(0, rows));
            wanted -= rows;
        }
        Ok(taken)
    }
}
