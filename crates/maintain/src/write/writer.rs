//! Writes logical rows as one data file, under their physical names, and returns its `add` action.

use std::io::BufWriter;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, make_array};
use arrow::datatypes::{DataType, FieldRef};
use deltaglass_core::model::{Column, ColumnType, Definition, Schema, row_tracking};
use deltaglass_core::{Error, Progress, Result, bail};
use deltaglass_query::diff::view::CHANGE_TYPE;
use deltaglass_query::rows::calendar::SPARK_VERSION;
use deltaglass_query::rows::footer_bounds;
use deltaglass_query::rows::spool::gather;
use deltaglass_table::log::actions::encode_path;
use deltaglass_table::log::raw::RawAdd;
use deltaglass_table::store::{self, footer};
use deltaglass_table::{FileId, Snapshot};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::{ArrowColumnWriter, ArrowWriterOptions, compute_leaves};
use parquet::basic::Compression;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use rayon::prelude::*;
use serde_json::Value;

use super::indexed::StatsColumns;
use super::statistics::{self, Statistic};
use super::{NewFiles, stored};

const ROW_GROUP_BYTES: usize = 64 << 20;
const ROW_GROUP_ROWS: u64 = 1 << 20;
const PENDING_BYTES: usize = 8 << 20;
/// A dictionary takes over 70 KB however few its values, so only this many Parquet columns get one.
const MAX_DICTIONARIES: usize = 2000;

/// Spark 3 refuses old dates in a file that names no Spark version. 3.1.0 is the first to count them as we do.
pub fn calendar_mark() -> Vec<KeyValue> {
    vec![KeyValue::new(SPARK_VERSION.into(), "3.1.0".to_owned())]
}

#[derive(Clone, Copy)]
pub struct Codec {
    compression: Compression,
    /// What Spark puts before `.parquet`.
    suffix: &'static str,
}

pub fn codec(definition: &Definition) -> Result<Codec> {
    const PROPERTY: &str = "delta.parquet.compression.codec";
    let codec = |compression, suffix| Ok(Codec { compression, suffix });
    match definition.property(PROPERTY).unwrap_or("snappy").to_lowercase().as_str() {
        "uncompressed" | "none" => codec(Compression::UNCOMPRESSED, ""),
        "snappy" => codec(Compression::SNAPPY, ".snappy"),
        "gzip" => codec(Compression::GZIP(Default::default()), ".gz"),
        "lz4" => codec(Compression::LZ4, ".lz4hadoop"),
        "lz4_raw" | "lz4raw" => codec(Compression::LZ4_RAW, ".lz4raw"),
        "zstd" => codec(Compression::ZSTD(Default::default()), ".zstd"),
        other => bail!(
            Unsupported,
            "the table's {PROPERTY} is `{other}`, which deltaglass cannot write.",
            hint = "Set it to zstd, snappy, gzip, lz4, lz4_raw or none."
        ),
    }
}

pub struct Writer<'a> {
    files: &'a NewFiles,
    codec: Codec,
    logical_schema: Schema,
    /// The columns that a batch must hold.
    pub columns: Vec<usize>,
    /// The empty statistics of each of those columns.
    statistics: Vec<Option<Statistic>>,
    /// The row tracking columns, or the change type. They follow the table's in a batch, and get no statistics.
    extra: Vec<Column>,
    /// The start of each file's name.
    stem: &'static str,
}

/// What a new file takes over from those that it replaces.
pub struct FilePlacement {
    /// The folder must exist.
    pub folder: String,
    /// The values are copied into the action as they are.
    pub partition_values: Value,
    /// Whether to name a Spark version, which fixes how Spark reads old dates.
    pub has_calendar_mark: bool,
}

/// Returns an input file's folder, if that is plainly inside the table. A file's place means nothing to readers.
pub fn folder_for(snapshot: &Snapshot, input: FileId) -> Result<String> {
    let store = &snapshot.table.store;
    let folder = store::folder_of(&snapshot.file(input).path);
    Ok(if store.is_own_folder(folder)? { folder.to_owned() } else { String::new() })
}

pub struct WrittenFile {
    pub add: RawAdd,
    pub rows: u64,
    pub size: u64,
}

impl<'a> Writer<'a> {
    /// `sort_columns` are the columns that files are ordered by.
    pub fn new(files: &'a NewFiles, definition: &Definition, sort_columns: &[usize]) -> Result<Self> {
        let schema = stored::copying_schema(definition)?;
        let columns = stored::columns(definition, &schema);
        if columns.is_empty() {
            bail!(Unsupported, "the table has no column that a data file could hold.");
        }
        let indexed = StatsColumns::of(definition)?.with_sort_columns(sort_columns, &schema);
        let prefix = statistics::prefix_length(definition);
        let statistics = columns.iter().map(|&at| Statistic::new(&schema.columns[at], &[], &indexed, prefix)).collect();
        let mut extra = row_tracking::materialized(definition).map_or(Vec::new(), Vec::from);
        if definition.protocol.has("icebergCompatV3") {
            extra.iter_mut().zip(stored::ICEBERG_ROW_FIELD_IDS).for_each(|(column, id)| column.id = Some(id));
        }
        Ok(Self { files, codec: codec(definition)?, logical_schema: schema, columns, statistics, extra, stem: "part" })
    }

    /// Switches to files of the change data feed, whose rows end with the change type.
    pub fn of_change_data(self) -> Self {
        let extra = vec![Column::plain(CHANGE_TYPE, ColumnType::Simple(DataType::Utf8))];
        Self { extra, stem: "cdc", statistics: vec![None; self.columns.len()], ..self }
    }

    /// Bounds memory, on many cores and for many columns. Each file's columns are encoded in parallel anyway.
    pub fn files_at_once(&self) -> usize {
        if self.logical_schema.arrow.flattened_fields().len() > 500 { 1 } else { 2 }
    }

    pub fn write(
        &self,
        origin: &FilePlacement,
        mut batches: impl Iterator<Item = Result<RecordBatch>> + Send,
        progress: &Progress,
    ) -> Result<WrittenFile> {
        let columns = self.columns.iter().map(|&at| &self.logical_schema.columns[at]);
        let fields: Vec<FieldRef> = columns.chain(&self.extra).map(stored::field).collect();
        let statistics = self.statistics.iter().cloned().chain(self.extra.iter().map(|_| None));
        let mut encoders: Vec<_> =
            statistics.map(|statistic| ColumnEncoder { leaves: Vec::new(), statistic }).collect();

        let name = format!("{}-00000-{}-c000{}.parquet", self.stem, uuid::Uuid::new_v4(), self.codec.suffix);
        let path = store::join(&origin.folder, &name);
        let file = BufWriter::with_capacity(256 << 10, self.files.create(&path, progress)?);
        let physical_schema = Arc::new(arrow::datatypes::Schema::new(fields.clone()));
        let parquet_schema = stored::parquet_schema(&physical_schema)?;
        let mut properties = WriterProperties::builder()
            .set_compression(self.codec.compression)
            .set_key_value_metadata(origin.has_calendar_mark.then(calendar_mark));
        for leaf in parquet_schema.columns().iter().skip(MAX_DICTIONARIES) {
            properties = properties.set_column_dictionary_enabled(leaf.path().clone(), false);
        }
        let options = ArrowWriterOptions::new()
            .with_properties(properties.build())
            .with_skip_arrow_metadata(true)
            .with_parquet_schema(parquet_schema);
        let (mut file, factory) =
            ArrowWriter::try_new_with_options(file, physical_schema, options)?.into_serialized_writer()?;
        let roots: Vec<usize> =
            (0..file.schema_descr().num_columns()).map(|leaf| file.schema_descr().get_column_root_idx(leaf)).collect();

        let mut rows = 0;
        let mut pending = gather(&mut batches, PENDING_BYTES)?;
        while !pending.is_empty() {
            let leaves = factory.create_column_writers(file.flushed_row_groups().len())?;
            for (leaf, &root) in leaves.into_iter().zip(&roots) {
                encoders[root].leaves.push(LeafEncoder { writer: leaf, has_nan: false });
            }
            let first_row = rows;
            // Only growth counts: the encoders of a thousand columns reserve more than this before their first row.
            let full_size = memory_size(&encoders) + ROW_GROUP_BYTES;
            while !pending.is_empty() && rows - first_row < ROW_GROUP_ROWS && memory_size(&encoders) < full_size {
                let encode = |(at, column): (usize, &mut ColumnEncoder)| {
                    column.encode(&fields[at], pending.iter().map(|batch| batch.column(at)))
                };
                let (encoded, next) = rayon::join(
                    || encoders.par_iter_mut().enumerate().try_for_each(encode),
                    || gather(&mut batches, PENDING_BYTES),
                );
                encoded?;
                let count = pending.iter().map(|batch| batch.num_rows() as u64).sum();
                pending = next?;
                rows += count;
                progress.advance(count)?;
            }
            let mut group = file.next_row_group()?;
            for leaf in encoders.iter_mut().flat_map(|column| column.leaves.drain(..)) {
                let mut chunk = leaf.writer.close()?;
                if leaf.has_nan {
                    footer_bounds::drop_bounds(&mut chunk)?;
                }
                chunk.append_to_row_group(&mut group)?;
            }
            group.close()?;
        }
        let stat = file.into_inner()?.into_inner().map_err(|failed| failed.into_error())?.finish()?;
        self.files.store.sync_folder(&origin.folder)?;

        // The rows are counted in the finished file, and not in what was handed to the encoder.
        let finished = self.files.store.open_sized(&path, Some(stat.size), progress)?;
        let counted = footer::load(&finished, footer::PageIndex::None)?.metadata().file_metadata().num_rows();
        if u64::try_from(counted) != Ok(rows) {
            return Err(Error::internal(format!("{path} holds {counted} rows, and {rows} were written to it.")));
        }
        let statistics: Vec<_> = encoders.into_iter().map(|column| column.statistic).collect();
        let add = RawAdd::from_iter([
            ("path".into(), encode_path(&path).into()),
            ("partitionValues".into(), origin.partition_values.clone()),
            ("size".into(), stat.size.into()),
            ("modificationTime".into(), stat.modified.into()),
            ("stats".into(), statistics::to_json(rows, &statistics).into()),
        ]);
        Ok(WrittenFile { add, rows, size: stat.size })
    }
}

struct ColumnEncoder {
    /// The encoder of each of its Parquet columns, in the current row group.
    leaves: Vec<LeafEncoder>,
    statistic: Option<Statistic>,
}

struct LeafEncoder {
    writer: ArrowColumnWriter,
    has_nan: bool,
}

impl ColumnEncoder {
    fn encode<'a>(&mut self, field: &FieldRef, arrays: impl Iterator<Item = &'a ArrayRef>) -> Result<()> {
        for values in arrays {
            if let Some(statistic) = &mut self.statistic {
                statistic.observe(values)?;
            }
            let values = stored::values(values.to_data(), field.data_type())?;
            let nans = footer_bounds::nan_by_leaf(&values);
            let leaves = compute_leaves(field, &make_array(values))?;
            for (encoder, leaf, has_nan) in itertools::izip!(&mut self.leaves, leaves, nans) {
                encoder.writer.write(&leaf)?;
                encoder.has_nan |= has_nan;
            }
        }
        Ok(())
    }
}

fn memory_size(encoders: &[ColumnEncoder]) -> usize {
    encoders.iter().flat_map(|column| &column.leaves).map(|leaf| leaf.writer.memory_size()).sum()
}
