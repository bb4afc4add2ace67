//! Writes test tables by hand, action by action.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use arrow::array::RecordBatch;
use deltaglass_core::Result;
use deltaglass_core::model::{At, time};
use deltaglass_query::sql::{Query, QueryScope};
use deltaglass_table::log::actions::encode_path;
use deltaglass_table::log::names::commit_path;
use deltaglass_table::store::{Phase, StoreCall};
use deltaglass_table::table::list_log;
use deltaglass_table::{Snapshot, Store, Table};
use parquet::arrow::ArrowWriter;
use parquet::file::metadata::{KeyValue, ParquetMetaData, ParquetMetaDataReader};
use parquet::file::properties::{WriterProperties, WriterPropertiesBuilder};
use serde_json::{Value, json};

use super::{PeerWriter, config, lines_of, on_a_large_stack, quiet, rows, rows_of};

pub const ID_NAME: &str = "id long, name string";

pub struct Fixture {
    folder: tempfile::TempDir,
    pub root: PathBuf,
}

pub fn field(name: &str, kind: impl Into<Value>) -> Value {
    json!({ "name": name, "type": kind.into(), "nullable": true, "metadata": {} })
}

pub fn mapped(name: &str, kind: &str, id: u64) -> Value {
    let metadata = json!({ "delta.columnMapping.id": id, "delta.columnMapping.physicalName": format!("col-{id}") });
    json!({ "name": name, "type": kind, "nullable": true, "metadata": metadata })
}

pub fn fields(columns: &str) -> Vec<Value> {
    columns.split(", ").map(|column| column.split_once(' ').unwrap()).map(|(name, kind)| field(name, kind)).collect()
}

pub fn metadata(fields: Vec<Value>, partitions: &[&str], properties: Value) -> Value {
    json!({ "metaData": {
        "id": "11111111-2222-3333-4444-555555555555",
        "format": { "provider": "parquet", "options": {} },
        "schemaString": json!({ "type": "struct", "fields": fields }).to_string(),
        "partitionColumns": partitions,
        "configuration": properties,
    } })
}

pub fn plain_protocol() -> Value {
    json!({ "protocol": { "minReaderVersion": 1, "minWriterVersion": 2 } })
}

pub fn protocol(reader: &[&str], writer: &[&str]) -> Value {
    json!({ "protocol": { "minReaderVersion": 3, "minWriterVersion": 7, "readerFeatures": reader, "writerFeatures": ([reader, writer].concat()) } })
}

pub fn info(operation: &str, at: i64) -> Value {
    json!({ "commitInfo": { "operation": operation, "timestamp": at } })
}

pub fn remove(path: &str, at: i64) -> Value {
    json!({ "remove": { "path": encode_path(path), "dataChange": true, "deletionTimestamp": at } })
}

/// Sets more fields in an `add` action, or overrides them.
pub fn with(mut add: Value, fields: Value) -> Value {
    add["add"].as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    add
}

pub fn domain(name: &str, configuration: Value) -> Value {
    json!({ "domainMetadata": { "domain": name, "configuration": configuration.to_string(), "removed": false } })
}

pub fn days_ago(days: i64) -> i64 {
    time::now() - days * time::DAY
}

/// Sets the number of rows in each row group and in each page.
pub fn paged(group_rows: usize, page_rows: usize) -> WriterPropertiesBuilder {
    let groups = WriterProperties::builder().set_max_row_group_row_count(Some(group_rows));
    groups.set_data_page_row_count_limit(page_rows).set_write_batch_size(page_rows)
}

/// Returns a query's rows as CSV, with spaces between the rows.
pub fn query_table(table: &Arc<Table>, query: &str) -> Result<String> {
    let scope = QueryScope::of_table(table, table.last_index());
    on_a_large_stack(|| Ok(lines_of(&Query::start(query, &scope, &quiet())?.spool()?.whole()?).join(" ")))
}

/// Generates rows from SQL expressions of `value`, which counts from 0.
pub fn generated(expressions: &str, rows: usize) -> RecordBatch {
    let query = format!("SELECT {expressions} FROM range({rows}) AS numbers(value)");
    on_a_large_stack(|| Query::start(&query, &QueryScope::new(config()), &quiet())?.spool()?.whole()).unwrap()
}

impl Fixture {
    /// Builds a table of the rows in order, with `file_rows` in each file.
    pub fn split(columns: &str, rows: &RecordBatch, file_rows: usize) -> Self {
        let fixture = Self::defined(columns);
        fixture.commit((0..rows.num_rows()).step_by(file_rows).map(|start| {
            fixture.add_batch(&format!("{start}.parquet"), &rows.slice(start, file_rows.min(rows.num_rows() - start)))
        }));
        fixture
    }

    pub fn named(name: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = dunce::canonicalize(folder.path()).unwrap().join(name);
        fs::create_dir_all(root.join("_delta_log")).unwrap();
        Self { folder, root }
    }

    pub fn empty() -> Self {
        Self::named("people")
    }

    /// Builds a table with only an empty version 0, made 40 days ago.
    pub fn defined(columns: &str) -> Self {
        let fixture = Self::empty();
        fixture.commit([
            info("CREATE TABLE", days_ago(40)),
            plain_protocol(),
            metadata(fields(columns), &[], json!({})),
        ]);
        fixture
    }

    /// Version 1 has Ann and Bob, 2 overwrites them with Cy, and 3 and 4 add Di and Ed. All are over 7 days old.
    pub fn people() -> Self {
        let fixture = Self::defined(ID_NAME);
        fixture.commit([info("WRITE", days_ago(30)), fixture.add("a.parquet", ID_NAME, "1,Ann\n2,Bob")]);
        fixture.commit([
            info("WRITE", days_ago(20)),
            remove("a.parquet", days_ago(20)),
            fixture.add("c.parquet", ID_NAME, "3,Cy"),
        ]);
        fixture.commit([info("WRITE", days_ago(10)), fixture.add("d.parquet", ID_NAME, "4,Di")]);
        fixture.commit([info("WRITE", days_ago(9)), fixture.add("e.parquet", ID_NAME, "5,Ed")]);
        fixture
    }

    /// Returns a path beside the table's folder.
    pub fn sibling(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn path(&self) -> &str {
        self.root.to_str().unwrap()
    }

    pub fn log_file(&self, version: u64) -> PathBuf {
        self.root.join(commit_path(version))
    }

    pub fn commit(&self, actions: impl IntoIterator<Item = Value>) -> u64 {
        let listed = list_log(&Store::new(&self.root, config()), &quiet()).unwrap();
        let version = listed.commits.last().map_or(0, |last| last + 1);
        let draft = self.sibling("draft");
        fs::write(&draft, actions.into_iter().map(|action| format!("{action}\n")).collect::<String>()).unwrap();
        fs::rename(draft, self.log_file(version)).unwrap();
        version
    }

    /// Writes a data file that looks 40 days old, and returns its `add`.
    pub fn add_batch(&self, path: &str, batch: &RecordBatch) -> Value {
        self.add_with_footer(path, batch, Vec::new())
    }

    /// Works like [`Self::add_batch`], and puts key-value metadata in the footer.
    pub fn add_with_footer(&self, path: &str, batch: &RecordBatch, marks: Vec<KeyValue>) -> Value {
        self.add_with_layout(path, batch, WriterProperties::builder().set_key_value_metadata(Some(marks)))
    }

    pub fn add_with_layout(&self, path: &str, batch: &RecordBatch, layout: WriterPropertiesBuilder) -> Value {
        let full = self.root.join(path);
        fs::create_dir_all(full.parent().unwrap()).unwrap();
        let mut writer =
            ArrowWriter::try_new(File::create(&full).unwrap(), batch.schema(), Some(layout.build())).unwrap();
        writer.write(batch).unwrap();
        writer.close().unwrap();
        self.add_existing(path, batch.num_rows())
    }

    pub fn add_existing(&self, path: &str, rows: usize) -> Value {
        let full = self.root.join(path);
        set_time(&full, days_ago(40));
        let size = full.metadata().unwrap().len();
        let stats = json!({ "numRecords": rows }).to_string();
        json!({ "add": { "path": encode_path(path), "size": size, "partitionValues": {}, "modificationTime": 1, "dataChange": true, "stats": stats } })
    }

    pub fn add(&self, path: &str, columns: &str, csv: &str) -> Value {
        self.add_batch(path, &rows(columns, csv).unwrap())
    }

    pub fn writer(&self) -> PeerWriter {
        PeerWriter::open(&self.root).unwrap()
    }

    pub fn table(&self) -> Arc<Table> {
        Table::at(&self.root, config(), &quiet()).unwrap()
    }

    /// Loads the table with a store that runs `hook` before and after each call.
    pub fn intercepted(
        &self,
        hook: impl Fn(StoreCall, Phase, &str) -> io::Result<()> + Send + Sync + 'static,
    ) -> Arc<Table> {
        Table::load(Store::new(&self.root, config()).intercepted(Arc::new(hook)), &quiet()).unwrap()
    }

    pub fn at(&self, version: u64) -> Snapshot {
        self.table().snapshot_at(At::Version(version)).unwrap()
    }

    /// Reads the Parquet footer of the newest live file.
    pub fn latest_footer(&self) -> ParquetMetaData {
        let path = self.table().latest().unwrap().files().last().unwrap().path.clone();
        ParquetMetaDataReader::new().parse_and_finish(&File::open(self.root.join(&*path)).unwrap()).unwrap()
    }

    /// The actions of one kind in a commit.
    pub fn actions(&self, version: u64, kind: &str) -> Vec<Value> {
        let text = fs::read_to_string(self.log_file(version)).unwrap();
        text.lines().filter_map(|line| serde_json::from_str::<Value>(line).unwrap().get(kind).cloned()).collect()
    }

    pub fn try_rows(&self) -> Result<Vec<String>> {
        rows_of(&Table::at(&self.root, config(), &quiet())?.latest()?)
    }

    pub fn sql(&self, query: &str) -> Result<String> {
        query_table(&self.table(), query)
    }

    /// Returns the latest version's rows as sorted CSV lines.
    pub fn rows(&self) -> Vec<String> {
        self.try_rows().unwrap()
    }
}

pub fn set_time(path: &Path, millis: i64) {
    File::options()
        .write(true)
        .open(path)
        .unwrap()
        .set_modified(SystemTime::UNIX_EPOCH + Duration::from_millis(millis as u64))
        .unwrap();
}
