//! Reads, pages, filters and exports a table's rows.

mod batches;
mod byte_ranges;
pub mod calendar;
pub mod conform;
pub mod export;
pub mod file;
pub mod filter;
pub mod footer_bounds;
pub(crate) mod lazy_dictionary;
pub mod pager;
pub mod partition;
pub mod pieces;
pub mod places;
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

pub use conform::{Text, Texts, as_text, strict_cast, texts};
pub use file::{Access, FileReader};
pub use filter::Filter;
pub use pager::Pager;
pub use places::{Place, RowPositions};
pub use spool::Spool;

pub type Visit<'a> = &'a mut dyn FnMut(RecordBatch) -> Result<()>;

/// Rows that can be read at any position: a version, a file, a query's result or a diff.
pub trait RowSource: Send + Sync {
    fn schema(&self) -> SchemaRef;

    fn count(&self) -> u64;

    /// Reads some columns of some rows, for a grid.
    fn page(&self, rows: Range<u64>, columns: &[usize], progress: &Progress) -> Result<Page>;

    /// Says where each of some rows is stored. It gives nothing unless the rows are a version's own.
    fn places(&self, _rows: Range<u64>, _: &Progress) -> Result<Vec<Place>> {
        Ok(Vec::new())
    }

    fn stream_schema(&self) -> SchemaRef {
        self.schema()
    }

    /// The number of rows that [`Self::stream`] gives for the whole source.
    fn stream_count(&self) -> u64 {
        self.count()
    }

    /// Streams whole rows in bounded memory, for an export.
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
    /// The row is still in its file, but a deletion vector lists it.
    Hidden,
}

#[derive(Debug, Clone)]
pub struct Page {
    pub batch: RecordBatch,
    /// The same cells before an update.
    pub before: Option<RecordBatch>,
    /// There is either one mark per row or none at all.
    pub marks: Vec<Option<Mark>>,
}

impl From<RecordBatch> for Page {
    fn from(batch: RecordBatch) -> Self {
        Self { batch, before: None, marks: Vec::new() }
    }
}

/// Builds a batch that may have no columns.
pub fn batch_of(schema: SchemaRef, columns: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch> {
    Ok(RecordBatch::try_new_with_options(schema, columns, &RecordBatchOptions::new().with_row_count(Some(rows)))?)
}

pub fn with_fields(schema: &Schema, extra: impl IntoIterator<Item = Field>) -> SchemaRef {
    Arc::new(Schema::new(schema.fields().iter().cloned().chain(extra.into_iter().map(Arc::new)).collect::<Vec<_>>()))
}

/// Returns the part of `rows` that falls in `within`, as offsets from the start of `within`.
pub fn overlap(rows: &Range<u64>, within: Range<u64>) -> Range<u64> {
    let local = |row: u64| row.clamp(within.start, within.end) - within.start;
    local(rows.start)..local(rows.end)
}
