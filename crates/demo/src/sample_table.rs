//! Writes a sample table's files and its dated commits. It syncs and checks nothing, since the window waits for it.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use arrow::array::{ArrayRef, RecordBatch};
use arrow::compute::cast;
use deltaglass_core::model::definition::Metadata;
use deltaglass_core::model::{Definition, Protocol};
use deltaglass_core::{ENGINE_NAME, Error, Result, Version};
use deltaglass_maintain::write::indexed::StatsColumns;
use deltaglass_maintain::write::statistics::{self, Statistic};
use deltaglass_table::log::names::{LOG, commit_path};
use deltaglass_table::store;
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;
use serde_json::{Value, json};
use uuid::Uuid;

pub struct SampleTable {
    pub root: PathBuf,
    /// The version that the next commit becomes.
    pub version: Version,
    metadata: Value,
    definition: Definition,
}

pub struct DataFile {
    pub path: String,
    pub size: u64,
    partition_values: Value,
    stats: String,
}

impl DataFile {
    pub fn add(&self, time: i64, changes_data: bool) -> Value {
        json!({ "add": {
            "path": self.path,
            "partitionValues": self.partition_values,
            "size": self.size,
            "modificationTime": time,
            "dataChange": changes_data,
            "stats": self.stats,
        } })
    }

    pub fn remove(&self, time: i64, changes_data: bool) -> Value {
        json!({ "remove": {
            "path": self.path,
            "deletionTimestamp": time,
            "dataChange": changes_data,
            "extendedFileMetadata": true,
            "partitionValues": self.partition_values,
            "size": self.size,
        } })
    }
}

/// Makes a `commitInfo` as Spark does, but without its time.
pub fn commit_info(user: &str, operation: &str, parameters: Value, metrics: &[(&str, usize)]) -> Value {
    let metrics = Value::from_iter(metrics.iter().map(|(name, count)| (*name, count.to_string())));
    json!({
        "userName": user,
        "operation": operation,
        "operationParameters": parameters,
        "operationMetrics": metrics,
        "engineInfo": ENGINE_NAME,
    })
}

fn protocol() -> Value {
    json!({ "minReaderVersion": 1, "minWriterVersion": 2 })
}

/// `columns` is a text such as `id long, name string`.
fn schema_text(columns: &str) -> String {
    let field = |(name, kind): (&str, &str)| json!({ "name": name, "type": kind, "nullable": true, "metadata": {} });
    let fields = Vec::from_iter(columns.split(", ").filter_map(|column| column.split_once(' ')).map(field));
    json!({ "type": "struct", "fields": fields }).to_string()
}

fn definition_of(metadata: &Value) -> Result<Definition> {
    let metadata = Metadata::parse(&serde_json::value::to_raw_value(metadata)?)?;
    let protocol: Protocol = serde_json::from_value(protocol())?;
    Ok(Definition::new(metadata.into(), protocol.into()))
}

impl SampleTable {
    /// Makes version 0, which has no rows.
    pub fn create(root: &Path, columns: &str, partition_column: Option<&str>, user: &str, time: i64) -> Result<Self> {
        fs::create_dir_all(root.join(LOG)).map_err(|cause| Error::io("create", root, &cause))?;
        let metadata = json!({
            "id": Uuid::new_v4().to_string(),
            "format": { "provider": "parquet", "options": {} },
            "schemaString": schema_text(columns),
            "partitionColumns": Vec::from_iter(partition_column),
            "configuration": {},
            "createdTime": time,
        });
        let actions = vec![json!({ "protocol": protocol() }), json!({ "metaData": metadata })];
        let mut table = Self { root: root.into(), version: 0, definition: definition_of(&metadata)?, metadata };
        table.commit(commit_info(user, "CREATE TABLE", json!({}), &[]), actions, time)?;
        Ok(table)
    }

    /// Returns the action that gives the table these columns.
    pub fn set_columns(&mut self, columns: &str) -> Result<Value> {
        self.metadata["schemaString"] = schema_text(columns).into();
        self.definition = definition_of(&self.metadata)?;
        Ok(json!({ "metaData": self.metadata }))
    }

    /// `columns` are all but the partition column, in any type that casts to the table's. Extra ones are left out.
    pub fn write_file(&self, partition_value: Option<&str>, columns: &[ArrayRef], time: i64) -> Result<DataFile> {
        let schema = self.definition.schema()?;
        let indexed = StatsColumns::of(&self.definition)?;
        let mut arrays = Vec::new();
        let mut column_statistics = Vec::new();
        for (column, values) in schema.columns.iter().filter(|column| !column.is_partition).zip(columns) {
            let values = cast(values, &column.kind.arrow())?;
            let mut statistic = Statistic::new(column, &[], &indexed, statistics::prefix_length(&self.definition));
            if let Some(statistic) = &mut statistic {
                statistic.observe(&values)?;
            }
            column_statistics.push(statistic);
            arrays.push((&column.name, values, true));
        }
        let batch = RecordBatch::try_from_iter_with_nullable(arrays)?;
        let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
        let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties))?;
        writer.write(&batch)?;
        let content = writer.into_inner()?;

        let partition = self.definition.metadata.partition_columns.first().zip(partition_value);
        let folder = partition.map(|(name, value)| format!("{name}={value}")).unwrap_or_default();
        let path = store::join(&folder, &format!("part-00000-{}-c000.snappy.parquet", Uuid::new_v4()));
        fs::create_dir_all(self.root.join(folder))?;
        self.write_dated(&path, &content, time)?;
        Ok(DataFile {
            path,
            size: content.len() as u64,
            partition_values: Value::from_iter(partition.map(|(name, value)| (name.clone(), value))),
            stats: statistics::to_json(batch.num_rows() as u64, &column_statistics),
        })
    }

    pub fn commit(&mut self, mut info: Value, actions: Vec<Value>, time: i64) -> Result<()> {
        info["timestamp"] = time.into();
        if let Some(read_version) = self.version.checked_sub(1) {
            info["readVersion"] = read_version.into();
        }
        let mut lines = Vec::new();
        for action in [json!({ "commitInfo": info })].iter().chain(&actions) {
            writeln!(lines, "{action}")?;
        }
        self.write_dated(&commit_path(self.version), &lines, time)?;
        self.version += 1;
        Ok(())
    }

    /// Spark dates a commit by its file, and a vacuum does so with a file that no commit names.
    fn write_dated(&self, path: &str, content: &[u8], time: i64) -> Result<()> {
        let path = self.root.join(path);
        let mut file = File::create_new(&path).map_err(|cause| Error::io("create", &path, &cause))?;
        file.write_all(content).map_err(|cause| Error::io("write", &path, &cause))?;
        Ok(file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_millis(time.unsigned_abs()))?)
    }
}
