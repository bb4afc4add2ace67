//! The rows that a [`FileReader`] gives, in batches that stay small however long their values are.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, UInt32Array};
use arrow::compute::take;
use arrow::datatypes::{DataType, Schema, SchemaRef};
use deltaglass_core::{Result, Warnings, bail};
use parquet::arrow::arrow_reader::ParquetRecordBatchReader;
use rayon::prelude::*;

use super::batch_of;
use super::conform::{Conformer, Text};
use super::file::{BATCH_BYTES, FileReader};
use super::row_ids::RowIds;

/// The origin of a column's values. `at` is a position in the decoded batch, and `column` one in the table's schema.
pub enum ColumnSource {
    Stored { at: usize, column: usize },
    Constant(ArrayRef),
}

pub struct Batches {
    pub(super) reader: FileReader,
    /// Each decoder yields some of the stored columns, in order, for the same rows.
    pub(super) decoders: Vec<ParquetRecordBatchReader>,
    pub(super) sources: Vec<ColumnSource>,
    pub(super) schema: SchemaRef,
    pub(super) batch_rows: usize,
    pub(super) left: u64,
    /// Rows that have been decoded but not yet returned.
    pub(super) decoded: Option<RecordBatch>,
    pub(super) row_ids: Option<RowIds>,
}

impl Batches {
    fn decode(&mut self) -> Result<RecordBatch> {
        let batch = match &mut self.decoders[..] {
            [] => batch_of(Schema::empty().into(), Vec::new(), self.left.min(self.batch_rows as u64) as usize)?,
            [only] => next_of(only)?,
            several => side_by_side(several.par_iter_mut().map(next_of).collect::<Result<_>>()?)?,
        };
        if batch.num_rows() as u64 > self.left {
            bail!(Corrupt, "it holds more rows than its footer says");
        }
        Ok(batch)
    }

    /// Returns how many of the first rows may be copied out of their views at once.
    fn fitting_rows(&self, decoded: &RecordBatch) -> usize {
        let bytes = |source: &ColumnSource, rows: usize| match source {
            ColumnSource::Stored { at, .. } => viewed_bytes(decoded.column(*at), 0..rows),
            ColumnSource::Constant(value) => rows * value.to_data().get_slice_memory_size().unwrap_or(0),
        };
        let mut rows = decoded.num_rows();
        while rows > 1 && self.sources.iter().map(|source| bytes(source, rows)).sum::<usize>() > 2 * BATCH_BYTES {
            rows /= 2;
        }
        rows
    }

    fn next_batch(&mut self) -> Result<RecordBatch> {
        let decoded = match self.decoded.take() {
            Some(decoded) => decoded,
            None => self.decode()?,
        };
        let rows = self.fitting_rows(&decoded);
        if rows < decoded.num_rows() {
            self.decoded = Some(decoded.slice(rows, decoded.num_rows() - rows));
        }
        let mut columns = Vec::new();
        for (source, field) in self.sources.iter().zip(self.schema.fields()) {
            columns.push(match source {
                ColumnSource::Constant(value) => take(value, &UInt32Array::from_value(0, rows), None)?,
                ColumnSource::Stored { at, column } => {
                    let stored = decoded.column(*at).slice(0, rows);
                    let stays_as_views = *field.data_type() == DataType::BinaryView;
                    if stays_as_views { stored } else { self.conformed(&stored, *column)? }
                }
            });
        }
        if let Some(row_ids) = &mut self.row_ids {
            row_ids.fill(&mut columns);
        }
        batch_of(self.schema.clone(), columns, rows)
    }

    fn conformed(&self, stored: &ArrayRef, column: usize) -> Result<ArrayRef> {
        let reader = &self.reader;
        let column = &reader.logical_schema.columns[column];
        let name = &column.name;
        let mut conformer = Conformer::new(reader.logical_schema.mapping, reader.calendar);
        let values = conformer.conform(stored, &column.kind);
        let values = values.map_err(|error| error.context(format_args!("in column `{name}`")))?;
        if conformer.met_bad_text {
            if reader.needs_exact_text {
                bail!(
                    Unsupported,
                    "column `{name}` holds text that is not UTF-8, which deltaglass never rewrites.",
                    hint = "Leave its partition out, or use the engine that wrote it."
                );
            }
            reader.store.warnings.add(Text::warning(name));
        }
        Ok(values)
    }
}

impl Iterator for Batches {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.left == 0 {
            return None;
        }
        let batch = self.reader.stored.clone().decode(|| self.next_batch());
        self.left = batch.as_ref().map_or(0, |batch| self.left - batch.num_rows() as u64);
        Some(batch)
    }
}

fn next_of(decoder: &mut ParquetRecordBatchReader) -> Result<RecordBatch> {
    match decoder.next() {
        Some(batch) => Ok(batch?),
        None => bail!(Corrupt, "it holds fewer rows than its footer says"),
    }
}

fn side_by_side(parts: Vec<RecordBatch>) -> Result<RecordBatch> {
    let fields: Vec<_> = parts.iter().flat_map(|part| part.schema_ref().fields()).cloned().collect();
    let columns = parts.iter().flat_map(RecordBatch::columns).cloned().collect();
    Ok(RecordBatch::try_new(Arc::new(Schema::new(fields)), columns)?)
}

/// Decodes the views that [`FileReader::gives_views`] left, into the strings that `schema` has.
pub fn without_views(batch: &RecordBatch, schema: &SchemaRef, warnings: &Warnings) -> Result<RecordBatch> {
    let mut columns = batch.columns().to_vec();
    for (column, field) in columns.iter_mut().zip(schema.fields()) {
        if *column.data_type() == DataType::BinaryView {
            let text = Text::decode(column)?;
            if text.is_lossy {
                warnings.add(Text::warning(field.name()));
            }
            *column = text.values;
        }
    }
    batch_of(schema.clone(), columns, batch.num_rows())
}

/// The bytes that the views in some rows stand for.
fn viewed_bytes(values: &dyn Array, rows: Range<usize>) -> usize {
    let items = |offsets: &[i32]| offsets[rows.start] as usize..offsets[rows.end] as usize;
    match values.data_type() {
        // A view starts with its length.
        DataType::BinaryView => values.as_binary_view().views()[rows].iter().map(|&view| view as u32 as usize).sum(),
        DataType::Struct(_) => values.as_struct().columns().iter().map(|field| viewed_bytes(field, rows.clone())).sum(),
        DataType::List(_) => {
            let list = values.as_list::<i32>();
            viewed_bytes(list.values(), items(list.value_offsets()))
        }
        DataType::Map(..) => viewed_bytes(values.as_map().entries(), items(values.as_map().value_offsets())),
        _ => 0,
    }
}
