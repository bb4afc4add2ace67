//! The protocol and metadata of each version of a copy.

use std::sync::Arc;

use arrow::datatypes::DataType;
use deltaglass_core::model::definition::{APPEND_ONLY, FILE_RETENTION, LOG_RETENTION, Metadata};
use deltaglass_core::model::field_keys::{DEFAULT, INVARIANT};
use deltaglass_core::model::protocol::known_feature;
use deltaglass_core::model::text_types::COLLATIONS;
use deltaglass_core::model::{ColumnType, Definition, Protocol};
use deltaglass_core::{Result, bail, words};
use deltaglass_table::Snapshot;
use serde_json::{Value, json};

use super::Options;
use crate::definition::fields;
use crate::write::{gate, indexed, manifest};

/// These tie a table to its catalog or to its own checkpoints, and a copy has neither.
const FEATURES_LEFT_BEHIND: [&str; 4] =
    ["catalogManaged", "coordinatedCommits", "managedCommit", "checkpointProtection"];

/// The starts of the properties that name those things, or files that are not copied.
const PROPERTIES_LEFT_BEHIND: [&str; 10] = [
    "delta.coordinatedCommits.",
    "delta.managedCommit",
    "delta.feature.catalog",
    "delta.requireCheckpointProtection",
    "delta.lastUpdateVersion",
    "delta.lastCommitTimestamp",
    "io.unitycatalog.",
    "ucTableId",
    gate::UNIFORM,
    manifest::PROPERTY,
];

/// The only `delta.` properties of a plain copy. None of them needs a feature.
const PLAIN_PROPERTIES: [&str; 8] = [
    APPEND_ONLY,
    FILE_RETENTION,
    LOG_RETENTION,
    indexed::NAMES,
    "delta.dataSkippingNumIndexedCols",
    "delta.dataSkippingStringPrefixLength",
    "delta.checkpointInterval",
    "delta.targetFileSize",
];

/// Versions that share a definition in the source also share one in the copy.
pub fn of_versions(versions: &[Snapshot], options: &Options, now: i64) -> Result<Vec<Arc<Definition>>> {
    let id = uuid::Uuid::new_v4().to_string();
    let mut definitions: Vec<Arc<Definition>> = Vec::new();
    for (at, version) in versions.iter().enumerate() {
        let previous = definitions.last();
        if let Some(same) = previous.filter(|_| Arc::ptr_eq(&versions[at - 1].definition, &version.definition)) {
            definitions.push(same.clone());
            continue;
        }
        let source = &version.definition;
        let mut metadata: Value = serde_json::from_str(source.metadata.raw.get())?;
        metadata["id"] = id.as_str().into();
        metadata["partitionColumns"] = json!(source.metadata.partition_columns);
        let mut properties = source.metadata.properties.clone();
        let starts = |key: &str, start: &str| words::without_prefix(key, start).is_some();
        properties.retain(|key, _| !PROPERTIES_LEFT_BEHIND.iter().any(|start| starts(key, start)));
        if !options.history {
            metadata["createdTime"] = now.into();
            properties.retain(|key, _| !starts(key, "delta.inCommitTimestampEnablement"));
        }
        let protocol = if options.plain {
            properties.retain(|key, _| !starts(key, "delta.") || PLAIN_PROPERTIES.iter().any(|own| starts(key, own)));
            metadata["schemaString"] = plain_schema(source)?.into();
            lowest_protocol(source, previous.map(|previous| &*previous.protocol))?
        } else {
            own_protocol(&source.protocol)?
        };
        metadata["configuration"] = json!(properties);
        let metadata = Metadata::parse(&serde_json::value::to_raw_value(&metadata)?)?;
        definitions.push(Definition::new(metadata.into(), protocol.into()).into());
    }
    Ok(definitions)
}

fn own_protocol(source: &Protocol) -> Result<Protocol> {
    const ADVICE: &str = "A plain copy needs only to read the rows, and leaves that behind.";
    if let Some(name) = source.features().into_iter().find(|name| known_feature(name).is_none()) {
        bail!(Unsupported, "it uses the feature {name}, which deltaglass does not know.", hint = "{ADVICE}");
    }
    if source.min_writer_version > 7 {
        bail!(
            Unsupported,
            "it needs writer version {}, and deltaglass knows 7.",
            source.min_writer_version,
            hint = "{ADVICE}"
        );
    }
    let mut protocol = source.clone();
    for names in [&mut protocol.reader_features, &mut protocol.writer_features].into_iter().flatten() {
        names.retain(|name| known_feature(name).is_some_and(|feature| !FEATURES_LEFT_BEHIND.contains(&feature.name)));
    }
    Ok(protocol)
}

fn plain_schema(source: &Definition) -> Result<String> {
    let mut fields = fields::of(source)?;
    let needs_feature = |key: &str| {
        key.starts_with("delta.") && key != INVARIANT || [DEFAULT, "EXISTS_DEFAULT", COLLATIONS].contains(&key)
    };
    fields::each(&mut fields, &mut |field| {
        if let Some(metadata) = field["metadata"].as_object_mut() {
            metadata.retain(|key, _| !needs_feature(key));
        }
        if field["type"].as_str().is_some_and(|kind| kind.starts_with("string ")) {
            field["type"] = "string".into();
        }
    });
    Ok(json!({ "type": "struct", "fields": fields }).to_string())
}

/// A protocol never goes down within a history, so it builds on the `previous` one.
fn lowest_protocol(source: &Definition, previous: Option<&Protocol>) -> Result<Protocol> {
    let schema = source.readable_schema()?;
    let is_too_new = |kind: &ColumnType| {
        matches!(kind, ColumnType::Nanos(_) | ColumnType::Named(_, DataType::Binary) | ColumnType::Unknown(_))
    };
    if let Some(column) = schema.columns.iter().find(|column| column.kind.has(&is_too_new)) {
        bail!(
            Unsupported,
            "no plain table can hold its column `{}`, of type {}.",
            column.name,
            column.kind,
            hint = "Make the table with CREATE TABLE … AS SELECT, and cast or leave out that column."
        );
    }
    let has_local_times = schema.has(&|kind| matches!(kind, ColumnType::Simple(DataType::Timestamp(_, None))));
    let needs = [(has_local_times, "timestampNtz"), (schema.has(&|kind| *kind == ColumnType::Variant), "variantType")];
    let needed = Vec::from_iter(needs.into_iter().filter_map(|(is_needed, name)| is_needed.then_some(name)));
    Ok(previous.cloned().unwrap_or(Protocol::legacy(1, 2)).with_features(&needed))
}
