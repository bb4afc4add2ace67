//! A table's rows: reading, paging, filtering and writing them out.

mod batches;
mod byte_ranges;
pub mod calendar;
pub mod conform;
pub mod export;
pub mod file;
pub mod filter;
pub mod footer_bounds;
mod lazy_dictionary;
pub mod pager;
pub mod partition;
pub mod pieces;
pub mod ranges;
pub mod row_condition;
mod row_ids;
pub mod rules;
pub mod scan;
pub mod skipping;
pub mod sorting;
pub mod spool;
pub mod top;
pub mod variants;

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow::datatypes::{Field, Schema, SchemaRef};
use deltaglass_core::{Progress, Result};
use serde::{Deserialize, Serialize};

pub use conform::{Text, as_text, strict_cast};

pub type Visit<'a> = &'a mut dyn FnMut(RecordBatch) -> Result<()>;

/// Rows that can be read at any position: a version, a file, a query's result or a diff.
pub trait RowSource: Send + Sync {
    fn schema(&self) -> SchemaRef;

    fn count(&self) -> u64;

    /// Some columns of some rows, for a grid.
    fn page(&self, rows: Range<u64>, columns: &[usize], progress: &Progress) -> Result<Page>;

    /// The columns that [`Self::stream`] gives.
    fn stream_schema(&self) -> SchemaRef {
        self.schema()
    }

    /// The rows that [`Self::stream`] gives for the whole source.
    fn stream_count(&self) -> u64 {
        self.count()
    }

    /// Whole rows in bounded memory, for an export.
    fn stream(&self, rows: Range<u64>, progress: &Progress, visit: Visit<'_>) -> Result<()>;
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    #[default]
    Ascending,
    Descending,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sort<C> {
    pub column: C,
    pub direction: Direction,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mark {
    Inserted,
    Updated,
    Deleted,
    /// Still in its file, but listed in a deletion vector.
    Hidden,
}

#[derive(Debug, Clone)]
pub struct Page {
    pub batch: RecordBatch,
    /// The same cells before an update.
    pub before: Option<RecordBatch>,
    /// One per row, or none at all.
    pub marks: Vec<Option<Mark>>,
}

impl From<RecordBatch> for Page {
    fn from(batch: RecordBatch) -> Self {
        Self { batch, before: None, marks: Vec::new() }
    }
}

/// A batch that may have no columns.
pub fn batch_of(schema: SchemaRef, columns: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch> {
    Ok(RecordBatch::try_new_with_options(schema, columns, &RecordBatchOptions::new().with_row_count(Some(rows)))?)
}

pub fn with_fields(schema: &Schema, extra: impl IntoIterator<Item = Field>) -> SchemaRef {
    Arc::new(Schema::new(schema.fields().iter().cloned().chain(extra.into_iter().map(Arc::new)).collect::<Vec<_>>()))
}

/// The part of `rows` that falls in `within`, counted from its start.
pub fn overlap(rows: &Range<u64>, within: Range<u64>) -> Range<u64> {
    let local = |row: u64| row.clamp(within.start, within.end) - within.start;
    local(rows.start)..local(rows.end)
}
