//! `DESCRIBE HISTORY`, `DESCRIBE DETAIL` and `DESCRIBE TABLE`, under Spark's column names.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, Field, Schema};
use deltaglass_core::model::definition::plain_text;
use deltaglass_core::model::time;
use deltaglass_core::types::{list_element, map_entries, utc_timestamp};
use deltaglass_core::{Result, Version, secrets};
use deltaglass_table::{Commit, Snapshot, Table};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

/// The columns that come straight from `commitInfo`, with their values as written.
#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Recorded<'a> {
    #[serde(borrow)]
    user_id: Option<&'a RawValue>,
    user_name: Option<&'a RawValue>,
    operation: Option<&'a RawValue>,
    operation_parameters: Option<&'a RawValue>,
    job: Option<&'a RawValue>,
    notebook: Option<&'a RawValue>,
    cluster_id: Option<&'a RawValue>,
    read_version: Option<&'a RawValue>,
    isolation_level: Option<&'a RawValue>,
    is_blind_append: Option<&'a RawValue>,
    operation_metrics: Option<&'a RawValue>,
    user_metadata: Option<&'a RawValue>,
    engine_info: Option<&'a RawValue>,
}

#[derive(Serialize)]
pub struct HistoryRow<'a> {
    version: Version,
    timestamp: String,
    #[serde(flatten)]
    recorded: Recorded<'a>,
}

impl<'a> HistoryRow<'a> {
    pub fn of(commit: &'a Commit) -> Self {
        let recorded = commit.info.as_ref().and_then(|info| serde_json::from_str(&info.raw).ok()).unwrap_or_default();
        Self { version: commit.version, timestamp: time::rfc3339(commit.time), recorded }
    }

    pub fn fields(&self) -> Map<String, Value> {
        let text = serde_json::to_string(self).unwrap_or_default();
        serde_json::from_str(&secrets::redact_json(&text)).unwrap_or_default()
    }
}

/// The `DESCRIBE DETAIL` columns, and `version` and `numRows`.
pub fn detail(snapshot: &Snapshot) -> Map<String, Value> {
    let metadata = &snapshot.definition.metadata;
    let protocol = &snapshot.definition.protocol;
    let totals = snapshot.totals();
    let Value::Object(fields) = json!({
        "format": "delta",
        "id": metadata.id,
        "name": metadata.name,
        "description": metadata.description,
        "location": snapshot.table.root().to_string(),
        "createdAt": metadata.created.map(time::rfc3339),
        "lastModified": time::rfc3339(snapshot.commit().time),
        "partitionColumns": metadata.partition_columns,
        "clusteringColumns": clustering_columns(snapshot),
        "numFiles": totals.files,
        "sizeInBytes": totals.bytes(),
        "properties": metadata.properties,
        "minReaderVersion": protocol.min_reader_version,
        "minWriterVersion": protocol.min_writer_version,
        "tableFeatures": protocol.features(),
        "version": snapshot.version(),
        "numRows": totals.rows(),
    }) else {
        return Map::new();
    };
    fields
}

pub fn clustering_columns(snapshot: &Snapshot) -> Vec<String> {
    let paths = snapshot.clustering_paths();
    let schema = snapshot.definition.schema().ok();
    let logical = |path: Vec<String>| {
        let mut columns = schema.as_ref().map_or(&[][..], |schema| &schema.columns);
        let names = path.into_iter().map(|physical| {
            let column = columns.iter().find(|column| column.physical_name() == physical);
            columns = column.map_or(&[], |column| column.kind.children());
            column.map_or(physical, |column| column.name.clone())
        });
        names.collect::<Vec<_>>().join(".")
    };
    paths.into_iter().map(logical).collect()
}

fn column_type(name: &str) -> DataType {
    match name {
        "version" | "readVersion" | "numFiles" | "sizeInBytes" | "numRows" | "minReaderVersion"
        | "minWriterVersion" => DataType::Int64,
        "timestamp" | "createdAt" | "lastModified" => utc_timestamp(),
        "isBlindAppend" => DataType::Boolean,
        "operationParameters" | "operationMetrics" | "job" | "notebook" | "properties" => {
            DataType::Map(map_entries(DataType::Utf8, DataType::Utf8), false)
        }
        "partitionColumns" | "clusteringColumns" | "tableFeatures" => DataType::List(list_element(DataType::Utf8)),
        _ => DataType::Utf8,
    }
}

/// `commitInfo` is free-form, so a value that does not fit Spark's type for its column becomes text or null.
fn fitted(value: Value, data_type: &DataType) -> Value {
    match (data_type, value) {
        (_, Value::Null) => Value::Null,
        (DataType::Utf8, value) => secrets::redact(&plain_text(&value)).into(),
        (DataType::Map(..), Value::Object(entries)) => {
            entries.into_iter().map(|(key, value)| (key, fitted(value, &DataType::Utf8))).collect()
        }
        (DataType::Int64, value) => value.as_i64().into(),
        (DataType::Boolean, value) => value.as_bool().into(),
        (DataType::Map(..), _) => Value::Null,
        (_, value) => value,
    }
}

fn batch<'a>(
    names: impl Iterator<Item = &'a str>,
    rows: impl Iterator<Item = Map<String, Value>>,
) -> Result<RecordBatch> {
    let schema = Arc::new(Schema::new(names.map(|name| Field::new(name, column_type(name), true)).collect::<Vec<_>>()));
    let mut decoder = arrow::json::ReaderBuilder::new(schema.clone()).build_decoder()?;
    for row in rows {
        let fit = |(name, value): (String, Value)| (name.clone(), fitted(value, &column_type(&name)));
        decoder.serialize(&[row.into_iter().map(fit).collect::<Map<_, _>>()])?;
    }
    Ok(decoder.flush()?.unwrap_or_else(|| RecordBatch::new_empty(schema)))
}

pub fn history_batch(table: &Table) -> Result<RecordBatch> {
    let empty = HistoryRow { version: 0, timestamp: String::new(), recorded: Recorded::default() }.fields();
    let rows = table.index.commits.iter().rev().map(|commit| HistoryRow::of(commit).fields());
    batch(empty.keys().map(String::as_str), rows)
}

pub fn detail_batch(snapshot: &Snapshot) -> Result<RecordBatch> {
    let fields = detail(snapshot);
    batch(fields.keys().map(String::as_str), [fields.clone()].into_iter())
}
