//! Writes logical rows as one data file, under their physical names, and returns its `add` action.

use arrow::array::RecordBatch;
use arrow::datatypes::DataType;
use deltaglass_core::model::{Column, ColumnType, Definition, Schema, row_tracking};
use deltaglass_core::{Progress, Result, bail};
use deltaglass_query::diff::view::CHANGE_TYPE;
use deltaglass_query::rows::calendar::SPARK_VERSION;
use deltaglass_table::{FileId, Snapshot, Store, store};
use parquet::basic::Compression;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use parquet::schema::types::ColumnPath;
use serde_json::Value;

use super::indexed::StatsColumns;
use super::open_file::OpenFile;
use super::statistics::{self, Statistic};
use super::{NewFiles, stored};

pub use super::open_file::WrittenFile;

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
    pub stem: &'static str,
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
    folder_of_file(&snapshot.table.store, &snapshot.file(input).path)
}

pub fn folder_of_file(store: &Store, path: &str) -> Result<String> {
    let folder = store::folder_of(path);
    Ok(if store.is_own_folder(folder)? { folder.to_owned() } else { String::new() })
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

    /// Switches to files of rows that have had no ids yet, and so need no columns to keep them in.
    pub fn of_new_rows(self) -> Self {
        Self { extra: Vec::new(), ..self }
    }

    /// Bounds memory, on many cores and for many columns. Each file's columns are encoded in parallel anyway.
    pub fn files_at_once(&self) -> usize {
        if self.logical_schema.arrow.flattened_fields().len() > 500 { 1 } else { 2 }
    }

    /// `plain_columns` are written without a dictionary.
    pub fn create(
        &self,
        origin: &FilePlacement,
        plain_columns: Vec<ColumnPath>,
        progress: &'a Progress,
    ) -> Result<OpenFile<'a>> {
        let columns = self.columns.iter().map(|&at| &self.logical_schema.columns[at]);
        let fields = columns.chain(&self.extra).map(stored::field);
        let statistics = self.statistics.iter().cloned().chain(std::iter::repeat(None));
        let name = format!("{}-00000-{}-c000{}.parquet", self.stem, uuid::Uuid::new_v4(), self.codec.suffix);
        let mut properties = WriterProperties::builder()
            .set_compression(self.codec.compression)
            .set_key_value_metadata(origin.has_calendar_mark.then(calendar_mark));
        for column in plain_columns {
            properties = properties.set_column_dictionary_enabled(column, false);
        }
        let path = store::join(&origin.folder, &name);
        OpenFile::create(self.files, path, fields.zip(statistics).collect(), properties, progress)
    }

    pub fn write(
        &self,
        origin: &FilePlacement,
        batches: impl Iterator<Item = Result<RecordBatch>> + Send,
        progress: &'a Progress,
    ) -> Result<WrittenFile> {
        let mut file = self.create(origin, Vec::new(), progress)?;
        file.write(batches, None)?;
        file.finish(origin.partition_values.clone())
    }
}
