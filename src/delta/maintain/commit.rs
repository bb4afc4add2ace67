//! The one commit path. It never writes a checkpoint and never cleans up the log.

use std::sync::Arc;

use serde_json::{Map, Value, json};

use crate::delta::definition::{IN_COMMIT_TIMESTAMPS, plain_text};
use crate::delta::log::names::{LOG, commit_path};
use crate::delta::log::raw::RawAdd;
use crate::delta::{Error, ErrorKind, Progress, Result, Snapshot, Table, Version, time};

pub struct Draft {
    /// As Spark names it.
    pub operation: &'static str,
    pub parameters: Value,
    pub metrics: Value,
    pub actions: Vec<Value>,
}

/// The `remove` for a logged `add`, spelled exactly as it is.
pub fn remove_action(add: &RawAdd, data_change: bool) -> Value {
    let mut remove = Map::new();
    remove.extend(add.get_key_value("path").map(|(key, value)| (key.clone(), value.clone())));
    remove.insert("deletionTimestamp".into(), time::now().into());
    remove.insert("dataChange".into(), data_change.into());
    remove.insert("extendedFileMetadata".into(), add.contains_key("partitionValues").into());
    for key in ["partitionValues", "size", "tags", "deletionVector", "baseRowId", "defaultRowCommitVersion"] {
        remove.extend(add.get(key).filter(|value| !value.is_null()).map(|value| (key.to_owned(), value.clone())));
    }
    json!({ "remove": remove })
}

pub fn conflict(what: &str) -> Error {
    Error::of(ErrorKind::Conflict, format!("{what} since the plan was made. Nothing was changed; plan again."))
}

/// The table as it is now, provided that it is still the one that was planned for.
pub fn look_again(base: &Snapshot, progress: &Progress) -> Result<Arc<Table>> {
    let table = base.table.current(progress)?;
    let same_commit = table.index.step_of(base.version()).map(|step| table.commit(step)).is_none_or(|commit| {
        commit.info.as_ref().map(|info| &info.raw) == base.commit().info.as_ref().map(|info| &info.raw)
            && commit.totals == base.totals()
    });
    if base.table.is_continued_by(&table) && same_commit {
        Ok(table)
    } else {
        Err(conflict("the table was deleted and made again"))
    }
}

/// Commits only if nothing at all has been committed since `base`.
pub fn commit_unchanged(base: &Snapshot, draft: &Draft, progress: &Progress) -> Result<Version> {
    let latest = look_again(base, progress)?.latest_version();
    if latest != base.version() {
        return Err(conflict(&format!("another writer has committed version {latest}")));
    }
    progress.check()?;
    commit(base, draft)
}

/// Writes the version after `base`, or fails with [`ErrorKind::Conflict`] if it exists.
pub fn commit(base: &Snapshot, draft: &Draft) -> Result<Version> {
    let (store, definition, now) = (&base.table.store, &base.definition, time::now());
    let version = base.version() + 1;
    if i64::try_from(version).is_err() {
        return Err(Error::new("the table has run out of version numbers."));
    }
    // Spark records parameters and metrics as strings.
    let texts = |fields: &Value| -> Map<String, Value> {
        let fields = fields.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
        fields.map(|(key, value)| (key.clone(), plain_text(value).into())).collect()
    };
    let mut info = json!({
        "timestamp": now,
        "operation": draft.operation,
        "operationParameters": texts(&draft.parameters),
        "readVersion": base.version(),
        "isolationLevel": "Serializable",
        "isBlindAppend": false,
        "operationMetrics": texts(&draft.metrics),
        "engineInfo": concat!("deltaglass/", env!("CARGO_PKG_VERSION")),
        "txnId": uuid::Uuid::new_v4().to_string(),
    });
    if definition.is_on(IN_COMMIT_TIMESTAMPS) && definition.protocol.has("inCommitTimestamp") {
        let previous = base.commit().in_commit_time().unwrap_or(base.commit().time);
        info["inCommitTimestamp"] = now.max(previous.saturating_add(1)).into();
    }
    let lines = [&json!({ "commitInfo": info })]
        .into_iter()
        .chain(&draft.actions)
        .map(|action| format!("{action}\n"))
        .collect::<String>();
    store.put_if_absent(&commit_path(version), lines.as_bytes()).map_err(|error| match error.kind {
        ErrorKind::Conflict => conflict(&format!("another writer has committed version {version}")),
        _ => error,
    })?;
    store.sync_folder(LOG).map_err(|cause| {
        Error::new(format!("version {version} was committed, but may not survive a power cut: {cause}"))
    })?;
    Ok(version)
}
