//! Explains each action in the log with a plain sentence.

use deltaglass_core::model::definition::{Metadata, plain_text};
use deltaglass_core::model::{Protocol, time};
use deltaglass_core::words::{self, count};
use deltaglass_table::log::segment::LogSegment;
use deltaglass_table::{CommitIndex, Table};
use serde_json::Value;

use crate::diff::definition::{column_changes, property_changes};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Explained {
    pub kind: String,
    pub sentence: String,
}

/// Says how a reader builds the version.
pub fn segment(table: &Table, commit_index: CommitIndex) -> String {
    let version = table.version(commit_index);
    let segment = LogSegment::of(&table.index, commit_index);
    let commits = count(segment.commit_count(), "commit");
    match segment.checkpoint {
        _ if table.commit(commit_index).definition.is_err() => {
            format!("Version {version} cannot be rebuilt from this log.")
        }
        Some(checkpoint) if checkpoint.commit_index == commit_index => {
            format!("Version {version} has a checkpoint, so a reader needs no commits.")
        }
        Some(checkpoint) => {
            format!("Version {version} is checkpoint {} plus {commits}.", table.version(checkpoint.commit_index))
        }
        None => format!("Version {version} is {commits}, replayed in order."),
    }
}

/// Explains one line of a log file that belongs to the version at `commit_index`.
pub fn action(line: &str, table: &Table, commit_index: CommitIndex) -> Explained {
    let Ok(json) = serde_json::from_str::<Value>(line) else {
        return Explained { kind: "unreadable".into(), sentence: "This line is not a whole JSON object.".into() };
    };
    let field = json.as_object().and_then(|fields| fields.iter().find(|(_, body)| !body.is_null()));
    let (kind, body) = match field {
        _ if json.get("tableSizeBytes").is_some() => ("checksum", &json),
        _ if json["version"].is_number() && json["size"].is_number() => ("pointer", &json),
        Some((kind, body)) => (kind.as_str(), body),
        None => ("unknown", &json),
    };
    let number = |key: &str| body[key].as_u64().map_or("?".into(), words::number);
    let size = |key: &str| body[key].as_u64().map_or("unknown size".into(), words::bytes);
    let text = |key: &str| plain_text(&body[key]);
    let sentence = match kind {
        "commitInfo" => commit_info(body),
        "protocol" => protocol(body),
        "metaData" => metadata(body, table, commit_index),
        "add" => add(body),
        "remove" => remove(body, table, commit_index),
        "txn" => format!(
            "The writer {} has finished its batch {}. After a restart it skips up to there, so nothing is doubled.",
            text("appId"),
            text("version")
        ),
        "cdc" => {
            format!("A file of {} lists the changed rows for the feed. It is not part of the table.", size("size"))
        }
        "domainMetadata" if body["removed"] == true => format!("Drops the settings kept under {}.", text("domain")),
        "domainMetadata" => format!("Keeps settings under {}, for the feature that owns that name.", text("domain")),
        "sidecar" => format!("Part of this checkpoint's file list is in {}, {}.", text("path"), size("sizeInBytes")),
        "checkpointMetadata" => format!("Marks this as a V2 checkpoint of version {}.", text("version")),
        "checksum" => {
            format!("Totals to check a replay against: {} files, {}.", number("numFiles"), size("tableSizeBytes"))
        }
        "pointer" => format!(
            "Tells readers to start at checkpoint {}, of {} actions, and not to list the whole log.",
            text("version"),
            number("size")
        ),
        _ => "The protocol has no such action. Readers ignore it.".into(),
    };
    Explained { kind: kind.into(), sentence }
}

fn commit_info(body: &Value) -> String {
    let part = |lead: &str, key: &str| body[key].as_str().map(|text| format!(" {lead} {text}")).unwrap_or_default();
    let operation = body["operation"].as_str().unwrap_or("an unnamed operation");
    let role = match body.get("inCommitTimestamp") {
        Some(_) => "It also fixes the commit's time.",
        None => "Readers do not need it to rebuild the table.",
    };
    format!("Records {operation}{}{}. {role}", part("by", "userName"), part("with", "engineInfo"))
}

fn protocol(body: &Value) -> String {
    let Ok(protocol) = serde_json::from_value::<Protocol>(body.clone()) else {
        return "Should say what readers and writers must support, but cannot be read.".into();
    };
    let reader = protocol.min_reader_version;
    let writer = protocol.min_writer_version;
    let features = protocol.features();
    let features = if features.is_empty() { String::new() } else { format!(", with {}", words::list(features)) };
    format!("Readers must support protocol {reader} and writers {writer}{features}.")
}

fn metadata(body: &Value, table: &Table, commit_index: CommitIndex) -> String {
    let definition = |commit_index: CommitIndex| table.commit(commit_index).definition.as_ref().ok();
    let parsed = serde_json::value::to_raw_value(body).ok().and_then(|raw| Metadata::parse(&raw).ok());
    let changes = || {
        let before = definition(table.index.parent(commit_index)?)?;
        let after = definition(commit_index)?;
        let columns = column_changes(&before.schema().ok()?.columns, &after.schema().ok()?.columns);
        let properties = property_changes(&before.metadata.properties, &after.metadata.properties);
        Some(Vec::from_iter(columns.iter().map(ToString::to_string).chain(properties))).filter(|all| !all.is_empty())
    };
    match (changes(), parsed) {
        (Some(changes), _) => format!("Replaces the table's whole definition. It {}.", words::list(changes)),
        (None, None) => "Should define the table, but cannot be read.".into(),
        (None, Some(parsed)) => {
            let schema: Value =
                parsed.schema_text.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default();
            let columns = count(schema["fields"].as_array().map_or(0, Vec::len), "column");
            match &parsed.partition_columns[..] {
                [] => format!("Defines the table: {columns}, not partitioned."),
                names => format!("Defines the table: {columns}, partitioned by {}.", words::list(names)),
            }
        }
    }
}

fn add(body: &Value) -> String {
    let stats: Value = body["stats"].as_str().and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
    let rows = stats["numRecords"].as_u64().or(body["stats_parsed"]["numRecords"].as_u64());
    let size = rows.map(|rows| count(rows, "row")).into_iter().chain(body["size"].as_u64().map(words::bytes));
    let detail = match body["deletionVector"]["cardinality"].as_u64() {
        Some(hidden) => format!("A deletion vector hides {} of it.", count(hidden, "row")),
        None if body["dataChange"] == false => "Its rows are not new, so streams skip it.".into(),
        None if stats.get("minValues").is_some() => "Its statistics let a query skip it unread.".into(),
        None => "It has no column statistics, so no query can skip it by them.".into(),
    };
    format!("A file of {} joins the table. {detail}", words::list(size))
}

fn remove(body: &Value, table: &Table, commit_index: CommitIndex) -> String {
    let retention =
        table.commit(commit_index).definition.as_ref().ok().and_then(|definition| definition.file_retention().ok());
    let expiry = body["deletionTimestamp"].as_i64().zip(retention).map(|(at, kept)| at.saturating_add(kept));
    let when = expiry.map(|at| time::utc(at).format(" after %b %-d, %Y").to_string()).unwrap_or_default();
    let what = if body["dataChange"] == false {
        "The file leaves, but its rows live on in another."
    } else {
        "The file leaves the table."
    };
    format!("{what} It stays on disk for time travel until a vacuum{when}.")
}
