//! The protocol and metadata that a restore commits: the old version's, except what must never go back.

use serde_json::{Value, json};

use crate::delta::definition::{Definition, IN_COMMIT_TIMESTAMPS};
use crate::delta::protocol::Protocol;
use crate::delta::schema::{Column, same_name};
use crate::delta::{Result, Snapshot};

const MAX_COLUMN_ID: &str = "delta.columnMapping.maxColumnId";
const HIGH_WATER_MARK: &str = "delta.identity.highWaterMark";
const ROW_TRACKING: &str = "rowTracking";
const ROW_TRACKING_SUSPENDED: &str = "delta.rowTrackingSuspended";

/// Whether every new file must have row ids.
pub fn assigns_row_ids(definition: &Definition) -> bool {
    definition.protocol.has(ROW_TRACKING) && !definition.is_on(ROW_TRACKING_SUSPENDED)
}

/// Row tracking that was dropped stays dropped: the ids of the live files and their counter are gone.
pub fn restored_protocol(now: &Definition, then: &Definition) -> Protocol {
    let mut old = Protocol::clone(&then.protocol);
    if let Some(features) = &mut old.writer_features {
        features.retain(|name| name != ROW_TRACKING);
    }
    now.protocol.merged(&old)
}

/// Whether a property keeps today's value.
fn is_pinned(key: &str, now: &Definition) -> bool {
    let starts = |prefix: &str| key.to_lowercase().starts_with(&prefix.to_lowercase());
    let always = [
        IN_COMMIT_TIMESTAMPS,
        "delta.inCommitTimestampEnablement",
        "delta.rowTracking.materialized",
        ROW_TRACKING_SUSPENDED,
        "delta.requireCheckpointProtectionBeforeVersion",
    ];
    always.into_iter().any(starts) || (starts("delta.enableRowTracking") && !assigns_row_ids(now))
}

/// The target's metadata, with the counters and switches that must never go back.
pub fn restored_metadata(latest: &Snapshot, target: &Snapshot) -> Result<Value> {
    let (now, then) = (&latest.definition, &target.definition);
    let mut metadata: Value = serde_json::from_str(then.metadata.raw.get())?;
    if let Some(id) = &now.metadata.id {
        metadata["id"] = id.as_str().into();
    }

    let mut properties = then.metadata.properties.clone();
    properties.retain(|key, _| !is_pinned(key, now));
    properties.extend(now.metadata.properties.clone().into_iter().filter(|(key, _)| is_pinned(key, now)));
    let ids = [now, then].map(|definition| definition.property(MAX_COLUMN_ID).and_then(|id| id.parse::<i64>().ok()));
    if let Some(highest) = ids[0].filter(|_| ids[0] > ids[1]) {
        properties.retain(|key, _| !key.eq_ignore_ascii_case(MAX_COLUMN_ID));
        properties.insert(MAX_COLUMN_ID.into(), highest.to_string());
    }
    if properties != then.metadata.properties {
        metadata["configuration"] = json!(properties);
    }

    let (old_columns, new_columns) = (then.schema()?, now.schema()?);
    for (at, column) in old_columns.columns.iter().enumerate() {
        let Some(step) = column.metadata.get("delta.identity.step").and_then(Value::as_i64) else { continue };
        let is_same = |new: &&Column| new.physical == column.physical || same_name(&new.name, &column.name);
        let marks = new_columns
            .columns
            .iter()
            .filter(is_same)
            .chain([column])
            .filter_map(|column| column.metadata.get(HIGH_WATER_MARK)?.as_i64());
        let furthest = if step < 0 { marks.min() } else { marks.max() };
        if furthest != column.metadata.get(HIGH_WATER_MARK).and_then(Value::as_i64) {
            let mut schema: Value = serde_json::from_str(metadata["schemaString"].as_str().unwrap_or_default())?;
            schema["fields"][at]["metadata"][HIGH_WATER_MARK] = furthest.into();
            metadata["schemaString"] = schema.to_string().into();
        }
    }
    Ok(metadata)
}
