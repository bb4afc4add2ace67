//! A data file while it is written, row group by row group.

use std::io::BufWriter;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, make_array};
use arrow::datatypes::{FieldRef, Schema};
use deltaglass_core::{Error, Progress, Result};
use deltaglass_query::rows::footer_bounds;
use deltaglass_query::rows::spool::gather;
use deltaglass_table::log::actions::encode_path;
use deltaglass_table::log::raw::RawAdd;
use deltaglass_table::store::{self, NewFile, StoredFile, footer};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::{ArrowColumnWriter, ArrowRowGroupWriterFactory, ArrowWriterOptions, compute_leaves};
use parquet::column::writer::ColumnCloseResult;
use parquet::file::properties::WriterPropertiesBuilder;
use parquet::file::writer::SerializedFileWriter;
use rayon::prelude::*;
use serde_json::Value;

use super::statistics::{self, Statistic};
use super::{NewFiles, stored};

const ROW_GROUP_BYTES: usize = 64 << 20;
const ROW_GROUP_ROWS: u64 = 1 << 20;
const PENDING_BYTES: usize = 8 << 20;
/// A dictionary takes over 70 KB however few its values, so only this many Parquet columns get one.
const MAX_DICTIONARIES: usize = 2000;

pub struct OpenFile<'a> {
    files: &'a NewFiles,
    path: String,
    file: SerializedFileWriter<BufWriter<NewFile>>,
    factory: ArrowRowGroupWriterFactory,
    encoders: Vec<ColumnEncoder>,
    rows: u64,
    progress: &'a Progress,
}

/// A row group of another file, which has the same rows as the one that is written.
pub struct OriginalGroup<'a> {
    pub file: &'a StoredFile,
    /// The chunk of each of the first columns, if that holds the same values too.
    pub chunks: Vec<Option<ColumnCloseResult>>,
}

pub struct WrittenFile {
    pub add: RawAdd,
    pub rows: u64,
    pub size: u64,
}

impl<'a> OpenFile<'a> {
    /// Each column is its physical field, and its empty statistics.
    pub(super) fn create(
        files: &'a NewFiles,
        path: String,
        columns: Vec<(FieldRef, Option<Statistic>)>,
        mut properties: WriterPropertiesBuilder,
        progress: &'a Progress,
    ) -> Result<Self> {
        let schema = Arc::new(Schema::new(Vec::from_iter(columns.iter().map(|(field, _)| field.clone()))));
        let parquet_schema = stored::parquet_schema(&schema)?;
        for leaf in parquet_schema.columns().iter().skip(MAX_DICTIONARIES) {
            properties = properties.set_column_dictionary_enabled(leaf.path().clone(), false);
        }
        let options = ArrowWriterOptions::new()
            .with_properties(properties.build())
            .with_skip_arrow_metadata(true)
            .with_parquet_schema(parquet_schema);
        let file = BufWriter::with_capacity(256 << 10, files.create(&path, progress)?);
        let (file, factory) = ArrowWriter::try_new_with_options(file, schema, options)?.into_serialized_writer()?;
        let encoder = |(field, statistic)| ColumnEncoder { field, statistic, leaves: Vec::new(), copied: None };
        Ok(Self { files, path, file, factory, encoders: columns.into_iter().map(encoder).collect(), rows: 0, progress })
    }

    /// With an `original`, the batches become one row group, and what it stores alike is copied and not encoded.
    pub fn write(
        &mut self,
        mut batches: impl Iterator<Item = Result<RecordBatch>> + Send,
        original: Option<&OriginalGroup<'_>>,
    ) -> Result<()> {
        let mut pending = gather(&mut batches, PENDING_BYTES)?;
        while !pending.is_empty() {
            self.begin_group(original)?;
            let full_rows = self.rows + ROW_GROUP_ROWS;
            // Only growth counts: the encoders of a thousand columns reserve more than this before their first row.
            let full_size = self.memory_size() + ROW_GROUP_BYTES;
            let has_room =
                |file: &Self| original.is_some() || (file.rows < full_rows && file.memory_size() < full_size);
            while !pending.is_empty() && has_room(self) {
                let encode = |(at, column): (usize, &mut ColumnEncoder)| {
                    pending.iter().try_for_each(|batch| column.encode(batch.column(at)))
                };
                let (encoded, next) = rayon::join(
                    || self.encoders.par_iter_mut().enumerate().try_for_each(encode),
                    || gather(&mut batches, PENDING_BYTES),
                );
                encoded?;
                let count = pending.iter().map(|batch| batch.num_rows() as u64).sum();
                pending = next?;
                self.rows += count;
                self.progress.advance(count)?;
            }
            self.end_group(original)?;
        }
        Ok(())
    }

    fn memory_size(&self) -> usize {
        self.encoders.iter().flat_map(|column| &column.leaves).map(|leaf| leaf.writer.memory_size()).sum()
    }

    fn begin_group(&mut self, original: Option<&OriginalGroup<'_>>) -> Result<()> {
        let schema = self.file.schema_descr();
        let writers = self.factory.create_column_writers(self.file.flushed_row_groups().len())?;
        for (at, (writer, leaf)) in writers.into_iter().zip(schema.columns()).enumerate() {
            let root = schema.get_column_root_idx(at);
            let compression = self.file.properties().compression(leaf.path());
            let is_alike = |chunk: &&ColumnCloseResult| {
                chunk.metadata.column_descr() == leaf.as_ref() && chunk.metadata.compression() == compression
            };
            match original.and_then(|group| group.chunks.get(root)?.as_ref()).filter(is_alike) {
                Some(chunk) => self.encoders[root].copied = Some(chunk.clone()),
                None => self.encoders[root].leaves.push(LeafEncoder { writer, has_nan: false }),
            }
        }
        Ok(())
    }

    fn end_group(&mut self, original: Option<&OriginalGroup<'_>>) -> Result<()> {
        let mut group = self.file.next_row_group()?;
        for column in &mut self.encoders {
            if let Some((chunk, original)) = column.copied.take().zip(original) {
                group.append_column(original.file, chunk)?;
            }
            for leaf in column.leaves.drain(..) {
                let mut chunk = leaf.writer.close()?;
                if leaf.has_nan {
                    footer_bounds::drop_bounds(chunk.close_mut())?;
                }
                chunk.append_to_row_group(&mut group)?;
            }
        }
        group.close()?;
        Ok(())
    }

    /// The partition values are copied into the action as they are.
    pub fn finish(self, partition_values: Value) -> Result<WrittenFile> {
        let Self { files, path, file, encoders, rows, progress, .. } = self;
        let stat = file.into_inner()?.into_inner().map_err(|failed| failed.into_error())?.finish()?;
        files.store.sync_folder(store::folder_of(&path))?;

        // The rows are counted in the finished file, and not in what was handed to the encoder.
        let finished = files.store.open_sized(&path, Some(stat.size), progress)?;
        let counted = footer::load(&finished, footer::PageIndex::None)?.metadata().file_metadata().num_rows();
        if u64::try_from(counted) != Ok(rows) {
            return Err(Error::internal(format!("{path} holds {counted} rows, and {rows} were written to it.")));
        }
        let statistics: Vec<_> = encoders.into_iter().map(|column| column.statistic).collect();
        let add = RawAdd::from_iter([
            ("path".into(), encode_path(&path).into()),
            ("partitionValues".into(), partition_values),
            ("size".into(), stat.size.into()),
            ("modificationTime".into(), stat.modified.into()),
            ("stats".into(), statistics::to_json(rows, &statistics).into()),
        ]);
        Ok(WrittenFile { add, rows, size: stat.size })
    }
}

struct ColumnEncoder {
    field: FieldRef,
    statistic: Option<Statistic>,
    /// In the current row group, either each of its Parquet columns has an encoder, or its only one is copied.
    leaves: Vec<LeafEncoder>,
    copied: Option<ColumnCloseResult>,
}

struct LeafEncoder {
    writer: ArrowColumnWriter,
    has_nan: bool,
}

impl ColumnEncoder {
    fn encode(&mut self, values: &ArrayRef) -> Result<()> {
        if let Some(statistic) = &mut self.statistic {
            statistic.observe(values)?;
        }
        let values = stored::values(values.to_data(), self.field.data_type())?;
        let nans = footer_bounds::nan_by_leaf(&values);
        if let Some(chunk) = &mut self.copied {
            return if nans.contains(&true) { footer_bounds::drop_bounds(chunk) } else { Ok(()) };
        }
        let leaves = compute_leaves(&self.field, &make_array(values))?;
        for (encoder, leaf, has_nan) in itertools::izip!(&mut self.leaves, leaves, nans) {
            encoder.writer.write(&leaf)?;
            encoder.has_nan |= has_nan;
        }
        Ok(())
    }
}
