//! What a table is at some version, apart from its files: its metadata and protocol.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::partition::Partition;
use super::protocol::Protocol;
use super::schema::{ColumnMapping, Schema};
use super::time;
use crate::{Error, ErrorKind, Result, bail};

pub const FILE_RETENTION: &str = "delta.deletedFileRetentionDuration";
pub const LOG_RETENTION: &str = "delta.logRetentionDuration";
pub const IN_COMMIT_TIMESTAMPS: &str = "delta.enableInCommitTimestamps";
pub const CHANGE_FEED: &str = "delta.enableChangeDataFeed";
pub const APPEND_ONLY: &str = "delta.appendOnly";
pub const DELETION_VECTORS: &str = "delta.enableDeletionVectors";
pub const MAPPING_MODE: &str = "delta.columnMapping.mode";
pub const MAX_COLUMN_ID: &str = "delta.columnMapping.maxColumnId";
/// The start of the key of each CHECK constraint.
pub const CONSTRAINTS: &str = "delta.constraints.";
/// This is the name of a metadata domain, not of a property.
pub const CLUSTERING: &str = "delta.clustering";

/// A property that is not set falls back on its older name.
const OLDER_NAMES: [(&str, &str); 2] =
    [(CHANGE_FEED, "delta.enableChangeDataCapture"), (IN_COMMIT_TIMESTAMPS, "delta.enableInCommitTimestamps-preview")];
const DEFAULT_FILE_RETENTION: i64 = 7 * time::DAY;

#[derive(Debug, Clone)]
pub struct Metadata {
    pub id: Option<String>,
    pub name: Option<String>,
    pub description: Option<String>,
    pub created: Option<i64>,
    pub schema_text: Option<String>,
    pub partition_columns: Vec<String>,
    pub properties: BTreeMap<String, String>,
    /// The action is kept as it was logged, so that a commit built from it loses no field.
    pub raw: Box<RawValue>,
}

impl Metadata {
    pub fn parse(raw: &RawValue) -> serde_json::Result<Self> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Logged {
            id: Option<String>,
            name: Option<String>,
            description: Option<String>,
            created_time: Option<i64>,
            schema_string: Option<String>,
            partition_columns: Option<Vec<String>>,
            configuration: Option<BTreeMap<String, Value>>,
        }
        let logged: Logged = serde_json::from_str(raw.get())?;
        let properties = logged.configuration.into_iter().flatten().filter(|(_, value)| !value.is_null());
        Ok(Self {
            id: logged.id,
            name: logged.name,
            description: logged.description,
            created: logged.created_time,
            schema_text: logged.schema_string,
            partition_columns: logged.partition_columns.unwrap_or_default(),
            properties: properties.map(|(key, value)| (key, plain_text(&value))).collect(),
            raw: raw.to_owned(),
        })
    }
}

pub fn unreadable_property(key: &str, cause: Error) -> Error {
    Error { kind: ErrorKind::Corrupt, ..cause.context(format_args!("the table property {key} cannot be read")) }
}

/// Returns the name of the constraint that a property holds, if it holds one.
pub fn constraint_name(key: &str) -> Option<&str> {
    crate::words::without_prefix(key, CONSTRAINTS)
}

/// Returns a JSON string without its quotes, and any other value as JSON.
pub fn plain_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

#[derive(Debug)]
pub struct Definition {
    pub metadata: Arc<Metadata>,
    pub protocol: Arc<Protocol>,
    schema: OnceLock<Result<Arc<Schema>>>,
}

impl Definition {
    pub fn new(metadata: Arc<Metadata>, protocol: Arc<Protocol>) -> Self {
        Self { metadata, protocol, schema: OnceLock::new() }
    }

    /// Ignores the key's letter case, since writers other than Spark log a key as it was typed.
    pub fn property(&self, key: &str) -> Option<&str> {
        let properties = &self.metadata.properties;
        let older = OLDER_NAMES.iter().filter(|(current, _)| *current == key).map(|(_, older)| *older);
        let mut keys = [key].into_iter().chain(older);
        let in_any_case = |key: &str| properties.iter().find(|(name, _)| name.eq_ignore_ascii_case(key));
        let exact = keys.clone().find_map(|key| properties.get_key_value(key));
        exact.or_else(|| keys.find_map(in_any_case)).map(|(_, value)| value.trim())
    }

    pub fn is_on(&self, key: &str) -> bool {
        self.property(key).is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }

    pub fn is_same(&self, other: &Self) -> bool {
        self.protocol == other.protocol && self.metadata.raw.get() == other.metadata.raw.get()
    }

    pub fn file_retention(&self) -> Result<i64> {
        self.retention(FILE_RETENTION, DEFAULT_FILE_RETENTION)
    }

    pub fn log_retention(&self) -> Result<i64> {
        self.retention(LOG_RETENTION, 30 * time::DAY)
    }

    /// Spark ignores a key in another letter case. For such a key, the longer of its value and the default is safe.
    fn retention(&self, key: &str, default: i64) -> Result<i64> {
        let Some(text) = self.property(key) else { return Ok(default) };
        let length = time::parse_interval(text).map_err(|cause| unreadable_property(key, cause))?;
        Ok(if self.metadata.properties.contains_key(key) { length } else { length.max(default) })
    }

    pub fn spark_file_retention(&self) -> Result<i64> {
        if self.metadata.properties.contains_key(FILE_RETENTION) {
            self.file_retention()
        } else {
            Ok(DEFAULT_FILE_RETENTION)
        }
    }

    pub fn schema(&self) -> Result<Arc<Schema>> {
        self.schema.get_or_init(|| self.parse_schema().map(Arc::new)).clone()
    }

    /// Returns the schema, or fails if the protocol has a reader feature that deltaglass does not support.
    pub fn readable_schema(&self) -> Result<Arc<Schema>> {
        self.protocol.check_readable()?;
        self.schema()
    }

    fn parse_schema(&self) -> Result<Schema> {
        let mode = if self.protocol.maps_columns() { self.property(MAPPING_MODE) } else { None };
        let mapping = match mode.map(str::to_lowercase).as_deref() {
            None | Some("none") => ColumnMapping::None,
            Some("name") => ColumnMapping::Name,
            Some("id") => ColumnMapping::Id,
            Some(other) => bail!(Unsupported, "the column mapping mode `{other}` is not one of none, name and id."),
        };
        match &self.metadata.schema_text {
            Some(text) => Schema::parse(text, &self.metadata.partition_columns, mapping),
            None => Ok(Schema::new(Vec::new(), mapping)),
        }
    }

    /// A file's partition values under their logical names, in the table's order.
    pub fn partition_values<'a>(&'a self, partition: &'a Partition) -> Vec<(&'a str, Option<&'a str>)> {
        let schema = self.schema().ok();
        let value = |name: &str| {
            let column = schema.as_ref().and_then(|schema| Some(&schema.columns[schema.find(name).ok()?]));
            partition.get(column.map_or(name, |column| column.physical_name()))
        };
        self.metadata.partition_columns.iter().map(|name| (name.as_str(), value(name))).collect()
    }

    /// Returns a label such as `region=emea/day=3`, which is empty for an unpartitioned table.
    pub fn partition_label(&self, partition: &Partition) -> String {
        let parts = self.partition_values(partition).into_iter();
        parts.map(|(name, value)| format!("{name}={}", value.unwrap_or("null"))).collect::<Vec<_>>().join("/")
    }
}
