//! The protocol and metadata that a restore commits: the old version's, except what must never go back.

use deltaglass_core::model::definition::{CLUSTERING, IN_COMMIT_TIMESTAMPS, MAX_COLUMN_ID, Metadata};
use deltaglass_core::model::field_keys::HIGH_WATER_MARK;
use deltaglass_core::model::row_tracking::{ROW_TRACKING, ROW_TRACKING_SUSPENDED, assigns_row_ids};
use deltaglass_core::model::{Column, Definition, Protocol, same_name};
use deltaglass_core::{Result, words};
use deltaglass_query::diff::definition::{column_changes, property_changes};
use deltaglass_table::Snapshot;
use serde_json::{Value, json};

use crate::write::actions::Action;

#[derive(Default)]
pub struct Redefinition {
    pub actions: Vec<Action>,
    /// Descriptions of the actions, each of which completes a sentence that starts with "It".
    pub changes: Vec<String>,
}

impl Redefinition {
    /// `protocol` comes from [`restored_protocol`].
    pub fn of(latest: &Snapshot, target: &Snapshot, protocol: Protocol) -> Result<Self> {
        let mut redefinition = Self::default();
        if protocol != *latest.definition.protocol {
            redefinition.changes.push("raises the protocol to what the old version needs".into());
            redefinition.actions.push(Action::Protocol(protocol));
        }
        redefinition.restore_metadata(latest, target)?;
        redefinition.restore_clustering(latest, target);
        Ok(redefinition)
    }

    fn restore_metadata(&mut self, latest: &Snapshot, target: &Snapshot) -> Result<()> {
        let current = &latest.definition.metadata;
        let restored = restored_metadata(latest, target)?;
        if restored == serde_json::from_str::<Value>(current.raw.get())? {
            return Ok(());
        }
        let parsed = Metadata::parse(&serde_json::value::to_raw_value(&restored)?)?;
        for change in column_changes(&latest.definition.schema()?.columns, &target.definition.schema()?.columns) {
            self.changes.push(change.to_string());
        }
        if parsed.partition_columns != current.partition_columns {
            self.changes.push(format!("partitions by {}", words::list(&parsed.partition_columns)));
        }
        self.changes.extend(property_changes(&current.properties, &parsed.properties));
        self.actions.push(Action::Metadata(restored));
        Ok(())
    }

    fn restore_clustering(&mut self, latest: &Snapshot, target: &Snapshot) {
        let configuration = match (target.domain(CLUSTERING), latest.domain(CLUSTERING)) {
            (None, None) => return,
            (None, Some(_)) => r#"{"clusteringColumns":[]}"#,
            (Some(old), _) => old,
        };
        if latest.domain(CLUSTERING) != Some(configuration) {
            self.changes.push("brings back the old clustering columns".into());
            self.actions.push(Action::Domain { name: CLUSTERING, configuration: configuration.into() });
        }
    }
}

/// Row tracking that was dropped stays dropped: the ids of the live files and their counter are gone.
pub fn restored_protocol(now: &Definition, then: &Definition) -> Protocol {
    let mut old = Protocol::clone(&then.protocol);
    if let Some(features) = &mut old.writer_features {
        features.retain(|name| name != ROW_TRACKING);
    }
    now.protocol.merged(&old)
}

/// Whether a property keeps its latest value through a restore.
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

/// Returns the target's metadata, but with the latest values of the counters and switches that must never go back.
fn restored_metadata(latest: &Snapshot, target: &Snapshot) -> Result<Value> {
    let now = &latest.definition;
    let then = &target.definition;
    let mut metadata: Value = serde_json::from_str(then.metadata.raw.get())?;
    if let Some(id) = &now.metadata.id {
        metadata["id"] = id.as_str().into();
    }

    let mut properties = then.metadata.properties.clone();
    properties.retain(|key, _| !is_pinned(key, now));
    properties.extend(now.metadata.properties.clone().into_iter().filter(|(key, _)| is_pinned(key, now)));
    let max_column_id = |definition: &Definition| definition.property(MAX_COLUMN_ID)?.parse::<i64>().ok();
    if max_column_id(now) > max_column_id(then)
        && let Some(highest) = max_column_id(now)
    {
        properties.retain(|key, _| !key.eq_ignore_ascii_case(MAX_COLUMN_ID));
        properties.insert(MAX_COLUMN_ID.into(), highest.to_string());
    }
    if properties != then.metadata.properties {
        metadata["configuration"] = json!(properties);
    }

    let old_columns = then.schema()?;
    let new_columns = now.schema()?;
    for (at, column) in old_columns.columns.iter().enumerate() {
        let Some(step) = column.identity_step() else { continue };
        let is_same = |new: &&Column| new.physical == column.physical || same_name(&new.name, &column.name);
        let versions = new_columns.columns.iter().filter(is_same).chain([column]);
        let marks = versions.filter_map(|column| column.metadata.get(HIGH_WATER_MARK)?.as_i64());
        let furthest = if step < 0 { marks.min() } else { marks.max() };
        if furthest != column.metadata.get(HIGH_WATER_MARK).and_then(Value::as_i64) {
            let mut schema: Value = serde_json::from_str(metadata["schemaString"].as_str().unwrap_or_default())?;
            schema["fields"][at]["metadata"][HIGH_WATER_MARK] = furthest.into();
            metadata["schemaString"] = schema.to_string().into();
        }
    }
    Ok(metadata)
}
