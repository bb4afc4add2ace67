//! The schema of a checkpoint, and the conversion of an action to it.

use arrow::datatypes::{DataType, Field, Fields};
use deltaglass_core::model::definition::plain_text;
use deltaglass_core::types;
use serde_json::{Map, Value};

use super::Format;

fn record<const N: usize>(fields: [(&str, DataType); N]) -> Vec<Field> {
    fields.into_iter().map(|(name, data_type)| Field::new(name, data_type, true)).collect()
}

fn nested(fields: Vec<Field>) -> DataType {
    DataType::Struct(fields.into())
}

/// Returns one column for each kind of action, with `add` first. Typed statistics are left out.
pub fn columns(format: Format) -> Fields {
    use DataType::{Boolean, Int32, Int64, Utf8};
    let texts = || DataType::List(types::list_element(Utf8));
    let map = || DataType::Map(types::map_entries(Utf8, Utf8), false);
    let vector = record([
        ("storageType", Utf8),
        ("pathOrInlineDv", Utf8),
        ("offset", Int32),
        ("sizeInBytes", Int32),
        ("cardinality", Int64),
        ("maxRowIndex", Int64),
    ]);
    let file = record([
        ("path", Utf8),
        ("partitionValues", map()),
        ("size", Int64),
        ("dataChange", Boolean),
        ("deletionVector", nested(vector)),
        ("baseRowId", Int64),
        ("defaultRowCommitVersion", Int64),
    ]);
    let mut add = file.clone();
    add.extend(record([("modificationTime", Int64), ("tags", map()), ("clusteringProvider", Utf8)]));
    if format.stats_as_json {
        add.push(Field::new("stats", Utf8, true));
    }
    let mut remove = file;
    remove.extend(record([("deletionTimestamp", Int64), ("extendedFileMetadata", Boolean)]));
    let metadata = record([
        ("id", Utf8),
        ("name", Utf8),
        ("description", Utf8),
        ("format", nested(record([("provider", Utf8), ("options", map())]))),
        ("schemaString", Utf8),
        ("partitionColumns", texts()),
        ("configuration", map()),
        ("createdTime", Int64),
    ]);
    let protocol = record([
        ("minReaderVersion", Int32),
        ("minWriterVersion", Int32),
        ("readerFeatures", texts()),
        ("writerFeatures", texts()),
    ]);
    let mut actions = record([
        ("add", nested(add)),
        ("remove", nested(remove)),
        ("metaData", nested(metadata)),
        ("protocol", nested(protocol)),
        ("txn", nested(record([("appId", Utf8), ("version", Int64), ("lastUpdated", Int64)]))),
        ("domainMetadata", nested(record([("domain", Utf8), ("configuration", Utf8), ("removed", Boolean)]))),
    ]);
    if format.is_v2 {
        let sidecar = record([("path", Utf8), ("sizeInBytes", Int64), ("modificationTime", Int64), ("tags", map())]);
        let about = record([("version", Int64), ("tags", map())]);
        actions.extend(record([("checkpointMetadata", nested(about)), ("sidecar", nested(sidecar))]));
    }
    actions.into()
}

/// Drops nulls and the fields that the protocol does not know, and makes text of any value in a text column.
pub fn fitted(value: &Value, data_type: &DataType) -> Value {
    let text = |value: &Value| if value.is_null() { Value::Null } else { plain_text(value).into() };
    match (data_type, value) {
        (DataType::Struct(fields), Value::Object(_)) => {
            let present = fields.iter().filter(|field| !value[field.name()].is_null());
            let members = present.map(|field| (field.name().clone(), fitted(&value[field.name()], field.data_type())));
            Map::from_iter(members).into()
        }
        (DataType::Map(..), Value::Object(entries)) => {
            Map::from_iter(entries.iter().map(|(key, value)| (key.clone(), text(value)))).into()
        }
        (DataType::Utf8, _) => text(value),
        _ => value.clone(),
    }
}
