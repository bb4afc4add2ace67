//! The actions that deltaglass commits. One that comes from the log keeps every field exactly as it was logged.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

use deltaglass_core::Result;
use deltaglass_core::model::definition::Metadata;
use deltaglass_core::model::{Definition, Protocol};
use deltaglass_table::log::raw::RawAdd;
use deltaglass_table::{CommitIndex, FileId, Snapshot, Table};
use itertools::Itertools;
use serde_json::{Value, json};

#[derive(Debug, Clone)]
pub enum Action {
    Add(Add),
    Remove(Remove),
    /// A file of the change data feed, as the writer would add it.
    ChangeData(RawAdd),
    Metadata(Value),
    Protocol(Protocol),
    Domain {
        name: &'static str,
        configuration: String,
    },
    /// A whole line that is taken over from another log, such as a `txn`.
    Copied(Value),
}

#[derive(Debug, Clone)]
pub struct Add {
    pub fields: RawAdd,
    pub data_change: bool,
}

#[derive(Debug, Clone)]
pub struct Remove {
    /// The id refers to the table that the transaction began on.
    pub file: FileId,
    /// Members of a JSON object, as text: there can be a million, and a map takes ten times the memory.
    members: Box<str>,
}

impl Remove {
    /// Readers match a remove to its add by the path's exact text, so that is copied.
    pub fn of(file: FileId, add: &RawAdd, data_change: bool) -> Self {
        const COPIED: [&str; 7] =
            ["path", "partitionValues", "size", "tags", "deletionVector", "baseRowId", "defaultRowCommitVersion"];
        let value = |key: &str| add.get(key).filter(|value| !value.is_null());
        let copied = COPIED.iter().filter_map(|key| Some(format!(r#""{key}":{},"#, value(key)?))).join("");
        let is_extended = value("partitionValues").is_some();
        let members = format!(r#"{copied}"dataChange":{data_change},"extendedFileMetadata":{is_extended}"#);
        Self { file, members: members.into() }
    }
}

/// Returns the table's definition once the actions are committed on `base`.
pub(super) fn definition_after(base: &Snapshot, actions: &[Action]) -> Result<Arc<Definition>> {
    let mut definition = base.definition.clone();
    for action in actions {
        let (metadata, protocol) = match action {
            Action::Metadata(json) => {
                let metadata = Metadata::parse(&serde_json::value::to_raw_value(json)?)?;
                (Arc::new(metadata), definition.protocol.clone())
            }
            Action::Protocol(protocol) => (definition.metadata.clone(), Arc::new(protocol.clone())),
            _ => continue,
        };
        definition = Arc::new(Definition::new(metadata, protocol));
    }
    Ok(definition)
}

impl Action {
    /// Returns the actions that give a table this definition, where it had the `old` one.
    pub fn defining(definition: &Definition, old: Option<&Definition>) -> Result<Vec<Self>> {
        let mut actions = Vec::new();
        if old.is_none_or(|old| old.protocol != definition.protocol) {
            actions.push(Self::Protocol(Protocol::clone(&definition.protocol)));
        }
        if old.is_none_or(|old| old.metadata.raw.get() != definition.metadata.raw.get()) {
            actions.push(Self::Metadata(serde_json::from_str(definition.metadata.raw.get())?));
        }
        Ok(actions)
    }

    /// A line of a commit made at `now`. Vacuum counts a removed file's retention from that time.
    pub fn line(&self, now: i64) -> String {
        let action = match self {
            Self::Add(add) => {
                let mut fields = add.fields.clone();
                fields.retain(|_, value| !value.is_null());
                fields.insert("dataChange".into(), add.data_change.into());
                fields.entry("partitionValues").or_insert(json!({}));
                fields.entry("modificationTime").or_insert(now.into());
                json!({ "add": fields })
            }
            Self::Remove(remove) => return format!(r#"{{"remove":{{{},"deletionTimestamp":{now}}}}}"#, remove.members),
            Self::ChangeData(file) => json!({ "cdc": {
                "path": file["path"],
                "partitionValues": file["partitionValues"],
                "size": file["size"],
                "dataChange": false,
            } }),
            Self::Metadata(metadata) => json!({ "metaData": metadata }),
            Self::Copied(action) => return action.to_string(),
            Self::Protocol(protocol) => json!({ "protocol": protocol }),
            Self::Domain { name, configuration } => {
                json!({ "domainMetadata": { "domain": name, "configuration": configuration, "removed": false } })
            }
        };
        action.to_string()
    }
}

/// Returns the last `txn` of each stream, and the last state of each metadata domain, that these commits record.
pub fn positions_and_domains(table: &Table, commits: RangeInclusive<CommitIndex>) -> Vec<Action> {
    let index = &table.index;
    let mut lines = BTreeMap::new();
    let first = index.transactions.partition_point(|(at, _)| at < commits.start());
    for (_, own) in
        (first..index.transactions.len()).map(|at| &index.transactions[at]).take_while(|(at, _)| at <= commits.end())
    {
        lines.insert(("txn", &*own.app_id), json!({ "txn": { "appId": own.app_id, "version": own.version } }));
    }
    let first = index.domains.partition_point(|(at, _)| at < commits.start());
    for (_, own) in (first..index.domains.len()).map(|at| &index.domains[at]).take_while(|(at, _)| at <= commits.end())
    {
        let configuration = own.configuration.as_deref().unwrap_or_default();
        let domain = json!({ "domain": own.domain, "configuration": configuration, "removed": own.removed });
        lines.insert(("domain", &*own.domain), json!({ "domainMetadata": domain }));
    }
    lines.into_values().map(Action::Copied).collect()
}
