//! Presents changes as rows. A grid gets old and new values side by side, and an export gets one image per row.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, RecordBatch, StringArray};
use arrow::compute::{
    SortOptions, concat_batches, filter_record_batch, interleave_record_batch, sort_to_indices, take_record_batch,
};
use arrow::datatypes::{DataType, Field, SchemaRef};
use deltaglass_core::{Progress, Result, bail, words};

use super::changes::Changes;
use crate::rows::{Direction, Mark, Page, RowSource, Sort, Spool, Visit, as_text, batch_of, overlap, with_fields};

pub const CHANGE_TYPE: &str = "_change_type";

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Show {
    #[default]
    All,
    Updated,
    Inserted,
    Deleted,
    /// The updates that changed this column.
    Column(usize),
}

/// A sort holds the rows in memory.
const MAX_SORTED_BYTES: u64 = 256 << 20;

/// The changes as rows. Unless they are sorted, updates come first, then inserts, then deletes.
pub struct ChangeView {
    changes: Arc<Changes>,
    show: Show,
    sorted: Option<Page>,
}

impl ChangeView {
    pub fn new(changes: Arc<Changes>, show: Show) -> Self {
        Self { changes, show, sorted: None }
    }

    /// Sorts by each row's newest value, with nulls last.
    pub fn sorted(self, sort: Sort<usize>) -> Result<Self> {
        let Changes { before, after, inserted, deleted, .. } = &*self.changes;
        if before.bytes() + after.bytes() + inserted.bytes() + deleted.bytes() > MAX_SORTED_BYTES {
            let limit = words::bytes(MAX_SORTED_BYTES);
            bail!(OverLimit, "at most {limit} of changes can be sorted.", hint = "Filter them first.");
        }
        let page = self.page(0..self.count(), &Vec::from_iter(0..self.changes.changed.len()), &Progress::default())?;
        let mut values = page.batch.column(sort.column).clone();
        if values.data_type().is_nested() {
            values = as_text(&values)?;
        }
        let options = SortOptions { descending: sort.direction == Direction::Descending, nulls_first: false };
        let order = sort_to_indices(&values, Some(options), None)?;
        let sorted = Page {
            batch: take_record_batch(&page.batch, &order)?,
            before: page.before.map(|before| take_record_batch(&before, &order)).transpose()?,
            marks: order.values().iter().map(|&row| page.marks[row as usize]).collect(),
        };
        Ok(Self { sorted: Some(sorted), ..self })
    }

    /// Returns the positions of the updates, the inserts and the deletes among the shown rows.
    fn sections(&self) -> [Range<u64>; 3] {
        let shown =
            |kind: Show, rows: &Spool| if self.show == kind || self.show == Show::All { rows.count() } else { 0 };
        let updates = match self.show {
            Show::Column(column) => self.changes.changed[column].len(),
            _ => shown(Show::Updated, &self.changes.after),
        };
        let inserts = updates + shown(Show::Inserted, &self.changes.inserted);
        [0..updates, updates..inserts, inserts..inserts + shown(Show::Deleted, &self.changes.deleted)]
    }

    fn each(
        &self,
        rows: Range<u64>,
        mut visit: impl FnMut(Mark, &RecordBatch, &RecordBatch) -> Result<()>,
    ) -> Result<()> {
        if let Some(Page { batch, before: Some(before), marks }) = &self.sorted {
            let mut start = rows.start.min(self.count()) as usize;
            for run in marks[start..rows.end.min(self.count()) as usize].chunk_by(PartialEq::eq) {
                let mark = run[0].unwrap_or(Mark::Updated);
                visit(mark, &before.slice(start, run.len()), &batch.slice(start, run.len()))?;
                start += run.len();
            }
            return Ok(());
        }
        let [mut updates, inserts, deletes] = self.sections().map(|section| overlap(&rows, section));
        let changes = &self.changes;
        let only = if let Show::Column(column) = self.show { Some(&changes.changed[column]) } else { None };
        if let Some(only) = only {
            let place = |shown: u64| only.select(shown).unwrap_or(changes.after.count());
            updates = place(updates.start)..place(updates.end);
        }
        let mut next = updates.start;
        for (before, after) in changes.before.slices(updates.clone()).zip(changes.after.slices(updates)) {
            let mut before = before?;
            let mut after = after?;
            let span = next..next + after.num_rows() as u64;
            next = span.end;
            if let Some(only) = only {
                let kept: BooleanArray = span.map(|row| only.contains(row)).collect();
                before = filter_record_batch(&before, &kept)?;
                after = filter_record_batch(&after, &kept)?;
            }
            visit(Mark::Updated, &before, &after)?;
        }
        for (mark, spool, rows) in
            [(Mark::Inserted, &changes.inserted, inserts), (Mark::Deleted, &changes.deleted, deletes)]
        {
            for batch in spool.slices(rows) {
                let batch = batch?;
                visit(mark, &batch, &batch)?;
            }
        }
        Ok(())
    }
}

impl RowSource for ChangeView {
    fn schema(&self) -> SchemaRef {
        self.changes.schema.clone()
    }

    fn count(&self) -> u64 {
        self.sections()[2].end
    }

    fn page(&self, rows: Range<u64>, columns: &[usize], _: &Progress) -> Result<Page> {
        let mut old = Vec::new();
        let mut new = Vec::new();
        let mut marks = Vec::new();
        self.each(rows, |mark, before, after| {
            marks.extend(std::iter::repeat_n(Some(mark), after.num_rows()));
            old.push(before.project(columns)?);
            new.push(after.project(columns)?);
            Ok(())
        })?;
        let schema = Arc::new(self.schema().project(columns)?);
        Ok(Page { batch: concat_batches(&schema, &new)?, before: Some(concat_batches(&schema, &old)?), marks })
    }

    fn stream_schema(&self) -> SchemaRef {
        with_fields(&self.schema(), [Field::new(CHANGE_TYPE, DataType::Utf8, true)])
    }

    /// An update is two rows.
    fn stream_count(&self) -> u64 {
        self.count() + self.sections()[0].end
    }

    fn stream(&self, rows: Range<u64>, _: &Progress, visit: Visit<'_>) -> Result<()> {
        let schema = self.stream_schema();
        self.each(rows, |mark, before, after| {
            let (batch, types) = match mark {
                Mark::Updated => {
                    let turns: Vec<_> = (0..after.num_rows()).flat_map(|row| [(0, row), (1, row)]).collect();
                    (interleave_record_batch(&[before, after], &turns)?, &["update_preimage", "update_postimage"][..])
                }
                Mark::Inserted => (after.clone(), &["insert"][..]),
                Mark::Deleted | Mark::Hidden => (before.clone(), &["delete"][..]),
            };
            let types: ArrayRef =
                Arc::new(StringArray::from_iter_values((0..batch.num_rows()).map(|row| types[row % types.len()])));
            visit(batch_of(schema.clone(), [batch.columns(), &[types]].concat(), batch.num_rows())?)
        })
    }
}
