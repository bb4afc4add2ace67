//! Where rows are stored: their files, and their positions in those.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch};
use arrow::datatypes::{Int64Type, SchemaRef, UInt64Type};
use deltaglass_core::model::text::cell;
use deltaglass_core::{Progress, Result, bail, words};
use deltaglass_table::{FileId, Snapshot};
use roaring::RoaringTreemap;

use super::{Page, Pager, RowSource, Spool, Visit};

/// A row without a key is named by this many of its columns.
pub const NAMING_COLUMNS: usize = 3;
const VALUE_LIMIT: usize = 200;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub file: FileId,
    pub position: u64,
}

/// The places of the rows that a write deletes or updates.
#[derive(Default)]
pub struct RowPositions {
    pub dropped: BTreeMap<FileId, RoaringTreemap>,
    /// The place of each update, in the order of the updates.
    pub updated: Vec<Place>,
}

impl RowPositions {
    pub fn delete(&mut self, Place { file, position }: Place) {
        self.dropped.entry(file).or_default().insert(position);
    }

    pub fn update(&mut self, place: Place) {
        self.delete(place);
        self.updated.push(place);
    }
}

/// Packs each position with its file into one number, which a query can carry cheaply.
pub fn packed(file: FileId, positions: &ArrayRef) -> Result<ArrayRef> {
    let positions = positions.as_primitive::<UInt64Type>();
    if positions.values().last().is_some_and(|&last| last > u32::MAX.into()) {
        bail!(OverLimit, "a data file has more than {} rows, which is deltaglass's limit.", words::number(1 << 32));
    }
    let high = (file.position() as u64) << 32;
    Ok(Arc::new(positions.unary::<_, Int64Type>(|position| (high | position).cast_signed())))
}

impl Place {
    pub fn unpacked(packed: i64) -> Self {
        let packed = packed.cast_unsigned();
        Self { file: FileId::at((packed >> 32) as usize), position: packed & u64::from(u32::MAX) }
    }

    /// Reads the row, to name it as [`row_name`] does.
    pub fn row_name(self, snapshot: &Snapshot, progress: &Progress) -> Result<String> {
        let pager = Pager::of_positions(snapshot, &[(self.file, [self.position].into())].into())?;
        let columns = Vec::from_iter((0..pager.schema().fields().len()).take(NAMING_COLUMNS));
        row_name(&pager.page(0..1, &columns, progress)?.batch, &[])
    }
}

/// Returns a value of a batch's first row, short enough for a message.
pub fn value_text(row: &RecordBatch, column: usize) -> Result<String> {
    Ok(cell(row.column(column), 0)?.map_or("null".into(), |text| words::clipped(&text, VALUE_LIMIT).into()))
}

/// Names the single row of a batch, as in `order_id = 1042, day = 2026-03-01`.
pub fn row_name(row: &RecordBatch, key: &[usize]) -> Result<String> {
    let first_columns = Vec::from_iter((0..row.num_columns()).take(NAMING_COLUMNS));
    let term =
        |&column: &usize| Ok(format!("{} = {}", row.schema_ref().field(column).name(), value_text(row, column)?));
    let terms: Vec<String> =
        if key.is_empty() { &first_columns } else { key }.iter().map(term).collect::<Result<_>>()?;
    Ok(terms.join(", "))
}

/// A version's rows in an order of their own, which still know their places.
pub struct PlacedRows {
    /// The last column has the [packed] places.
    rows: Spool,
    columns: Vec<usize>,
    schema: SchemaRef,
}

impl PlacedRows {
    pub fn new(rows: Spool) -> Result<Self> {
        let columns = Vec::from_iter(0..rows.schema().fields().len().saturating_sub(1));
        Ok(Self { schema: rows.schema().project(&columns)?.into(), columns, rows })
    }
}

impl RowSource for PlacedRows {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn count(&self) -> u64 {
        self.rows.count()
    }

    fn page(&self, rows: Range<u64>, columns: &[usize], progress: &Progress) -> Result<Page> {
        self.rows.page(rows, columns, progress)
    }

    fn places(&self, rows: Range<u64>, progress: &Progress) -> Result<Vec<Place>> {
        let page = self.rows.page(rows, &[self.columns.len()], progress)?;
        Ok(page.batch.column(0).as_primitive::<Int64Type>().values().iter().map(|&own| Place::unpacked(own)).collect())
    }

    fn stream(&self, rows: Range<u64>, progress: &Progress, visit: Visit<'_>) -> Result<()> {
        self.rows.stream(rows, progress, &mut |batch| visit(batch.project(&self.columns)?))
    }
}
