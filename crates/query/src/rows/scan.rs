//! Reads some columns of the rows that pass a filter, and decodes as little else as it can.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{RecordBatch, UInt64Array};
use arrow::compute::{concat_batches, filter_record_batch};
use arrow::datatypes::{DataType, Field};
use deltaglass_core::model::Schema;
use deltaglass_core::{Progress, Result};
use deltaglass_table::Snapshot;
use hashbrown::HashMap;
use itertools::Itertools;

use super::file::{BATCH_BYTES, Batches, FileReader};
use super::filter::Filter;
use super::pieces::Piece;
use super::ranges::RowRanges;
use super::{batch_of, with_fields};

#[derive(Clone)]
pub struct Scan {
    pub snapshot: Snapshot,
    pub schema: Arc<Schema>,
    pub columns: Vec<usize>,
    pub filter: Option<Arc<Filter>>,
    /// Adds a last column, of each row's position in its file.
    pub gives_positions: bool,
    /// Lets text come as [views](FileReader::gives_views).
    pub gives_views: bool,
    pub batch_rows: usize,
    pub progress: Progress,
}

/// The rows that a scan finds in one piece. A batch may be empty.
pub struct PieceRows {
    pub reader: FileReader,
    batches: Batches,
    /// The file positions of the rows that are yet to be decoded, with the last run first.
    positions: Option<Vec<Range<u64>>>,
    known: Option<Known>,
    test: Option<Test>,
    /// The positions of the wanted columns among the decoded ones.
    wanted: Vec<usize>,
    progress: Progress,
}

/// Wanted columns that the filter has already decoded, for the rows that are yet to be given.
struct Known {
    columns: Vec<usize>,
    values: RecordBatch,
}

/// A filter that the decoded rows have yet to pass.
struct Test {
    filter: Arc<Filter>,
    /// The positions of the filter's columns among the decoded ones.
    places: Vec<usize>,
}

impl Scan {
    pub fn read(&self, piece: &Piece) -> Result<PieceRows> {
        let (mut reader, mut ranges) = piece.open(&self.snapshot, &self.schema, &self.progress)?;
        let mut decoded = self.columns.clone();
        let mut test = None;
        let mut known = None;
        if let Some(filter) = &self.filter {
            ranges = filter.candidates(&mut reader, &ranges);
            let has_others = self.columns.iter().any(|column| filter.columns.binary_search(column).is_err());
            match if has_others { self.few_passing(filter, &reader, &ranges)? } else { None } {
                Some((passed, values)) => {
                    ranges = passed;
                    decoded.retain(|column| !values.columns.contains(column));
                    known = Some(values);
                }
                None => test = Some(Test { filter: filter.clone(), places: include(&mut decoded, &filter.columns) }),
            }
        }
        let is_text = |&column: &usize| *self.schema.arrow.field(column).data_type() == DataType::Utf8;
        let tests_text = test.as_ref().is_some_and(|test| test.filter.columns.iter().any(is_text));
        reader.gives_views = self.gives_views && !tests_text;
        let mut given = decoded.clone();
        given.extend(known.iter().flat_map(|known| &known.columns));
        let mut wanted = include(&mut given, &self.columns);
        let mut positions = None;
        if self.gives_positions {
            wanted.push(given.len());
            positions = Some(ranges.runs().iter().rev().cloned().collect());
        }
        let batch_rows = reader.rows_in(BATCH_BYTES, decoded.len()).min(self.batch_rows);
        let batches = reader.read_in(batch_rows, &decoded, &ranges)?;
        Ok(PieceRows { reader, batches, positions, known, test, wanted, progress: self.progress.clone() })
    }

    /// Finds the rows that pass, so that the other columns are decoded only for those. Returns `None` if so many pass
    /// that little would be saved.
    fn few_passing(
        &self,
        filter: &Filter,
        reader: &FileReader,
        ranges: &RowRanges,
    ) -> Result<Option<(RowRanges, Known)>> {
        let is_kept = |column: &usize| {
            self.columns.contains(column) && self.schema.arrow.field(*column).data_type().is_primitive()
        };
        let places = filter.columns.iter().positions(is_kept).collect_vec();
        let columns = places.iter().map(|&place| filter.columns[place]).collect_vec();
        let mut batches = Vec::new();
        let (mut passed_rows, mut seen_rows) = (0, 0);
        let passed = filter.search(reader, ranges, &self.progress, |batch, passes| {
            batches.push(filter_record_batch(&batch.project(&places)?, passes)?);
            passed_rows += passes.true_count();
            seen_rows += passes.len();
            Ok(passed_rows <= seen_rows / 8)
        })?;
        let values = concat_batches(&self.schema.arrow.project(&columns)?.into(), &batches)?;
        Ok(passed.map(|passed| (passed, Known { columns, values })))
    }
}

/// Appends the `extra` columns that are missing, and says where each of them is.
fn include(columns: &mut Vec<usize>, extra: &[usize]) -> Vec<usize> {
    let known: HashMap<usize, usize> = columns.iter().enumerate().map(|(place, &column)| (column, place)).collect();
    let mut places = Vec::new();
    for column in extra {
        match known.get(column) {
            Some(&place) => places.push(place),
            None => {
                places.push(columns.len());
                columns.push(*column);
            }
        }
    }
    places
}

impl PieceRows {
    fn finish(&mut self, mut batch: RecordBatch) -> Result<RecordBatch> {
        self.progress.check()?;
        if let Some(Known { values, .. }) = &mut self.known {
            let (schema, mut columns, rows) = batch.into_parts();
            columns.extend_from_slice(values.slice(0, rows).columns());
            let fields = values.schema_ref().fields().iter().map(|field| Field::clone(field));
            batch = batch_of(with_fields(&schema, fields), columns, rows)?;
            *values = values.slice(rows, values.num_rows() - rows);
        }
        if let Some(runs) = &mut self.positions {
            let (schema, mut columns, rows) = batch.into_parts();
            columns.push(Arc::new(next_positions(runs, rows)));
            batch = batch_of(with_fields(&schema, [Field::new("position", DataType::UInt64, false)]), columns, rows)?;
        }
        let wanted = batch.project(&self.wanted)?;
        let Some(Test { filter, places }) = &self.test else { return Ok(wanted) };
        Ok(filter_record_batch(&wanted, &filter.passes(&batch.project(places)?)?)?)
    }
}

fn next_positions(runs: &mut Vec<Range<u64>>, rows: usize) -> UInt64Array {
    let mut positions = Vec::with_capacity(rows);
    while positions.len() < rows
        && let Some(run) = runs.last_mut()
    {
        let end = run.end.min(run.start + (rows - positions.len()) as u64);
        positions.extend(run.start..end);
        run.start = end;
        runs.pop_if(|run| run.is_empty());
    }
    positions.into()
}

impl Iterator for PieceRows {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(self.batches.next()?.and_then(|batch| self.finish(batch)))
    }
}
