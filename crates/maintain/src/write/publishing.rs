//! Puts one commit into the log, and finds out whether it arrived.

use std::ops::ControlFlow;

use deltaglass_core::model::definition::plain_text;
use deltaglass_core::{ENGINE_NAME, ErrorKind, Progress, Result, Version};
use deltaglass_table::Store;
use deltaglass_table::log::lines;
use deltaglass_table::log::names::{LOG, commit_path};
use serde_json::{Map, Value, json};

use super::NewFiles;
use super::actions::Action;

/// A version is read at most this many times to learn whose it is. After that, the outcome is unknown.
const READS: usize = 3;

#[derive(Debug, Clone)]
pub struct CommitInfo {
    /// The operation has the name that Spark gives it.
    pub operation: &'static str,
    pub parameters: Value,
    pub metrics: Value,
}

/// The `txnId`, by which a writer recognises its own commit.
pub struct CommitId(pub String);

impl Default for CommitId {
    fn default() -> Self {
        Self(uuid::Uuid::new_v4().to_string())
    }
}

impl CommitId {
    /// Returns the fields that every `commitInfo` has.
    pub fn fields(&self, info: &CommitInfo, now: i64) -> Value {
        let mut fields = json!({
            "timestamp": now,
            "operation": info.operation,
            "operationParameters": as_strings(&info.parameters),
            "isolationLevel": "Serializable",
            "isBlindAppend": false,
            "operationMetrics": as_strings(&info.metrics),
            "engineInfo": ENGINE_NAME,
            "txnId": self.0,
        });
        if let Ok(user) = whoami::fallible::username() {
            fields["userName"] = user.into();
        }
        fields
    }

    /// Returns false if another writer has taken the version. The files are kept unless the commit has surely failed.
    pub fn publish(&self, files: &NewFiles, version: Version, content: &str, progress: &Progress) -> Result<bool> {
        let is_committed = self.put(files, version, content, &files.store.winding_up(progress))?;
        if is_committed {
            files.keep();
        }
        Ok(is_committed)
    }

    /// A put can take effect and still report a failure, so after a failure the log itself is read.
    fn put(&self, files: &NewFiles, version: Version, content: &str, progress: &Progress) -> Result<bool> {
        let store = &files.store;
        let send = || store.put_if_absent(&commit_path(version), content.as_bytes(), progress);
        let Err(mut failure) = send() else { return Ok(true) };
        tracing::info!("publishing version {version} failed: {failure}");
        for _ in 0..READS {
            failure = match self.is_ours(store, version, progress) {
                Ok(is_ours) => return Ok(is_ours),
                // A request may yet arrive, so its absence proves nothing. The same bytes again settle it.
                Err(_) if store.is_remote() => match send() {
                    Ok(()) => return Ok(true),
                    Err(again) => again,
                },
                Err(error) if error.kind == ErrorKind::Missing => return Err(failure),
                Err(error) => error,
            };
        }
        files.keep();
        let error = failure.context(format_args!("whether version {version} was committed is unknown"));
        Err(error.append_hint("Look at the table's history before you try again. No file was deleted."))
    }

    fn is_ours(&self, store: &Store, version: Version, progress: &Progress) -> Result<bool> {
        let mut is_ours = false;
        let read = lines::each_line(store, &commit_path(version), 0, progress, |_, first| {
            is_ours = serde_json::from_str::<Value>(first)?["commitInfo"]["txnId"] == *self.0;
            Ok(ControlFlow::Break(()))
        });
        match read {
            // Our commit would have appeared whole, so a damaged one is another writer's.
            Err(error) if matches!(error.kind, ErrorKind::Corrupt | ErrorKind::OverLimit) => Ok(false),
            read => read.map(|_| is_ours),
        }
    }
}

pub fn content(commit_info: &Value, actions: &[Action], now: i64) -> String {
    let mut content = format!("{}\n", json!({ "commitInfo": commit_info }));
    for action in actions {
        content += &format!("{}\n", action.line(now));
    }
    content
}

pub fn sync(store: &Store, version: Version) -> Result<Version> {
    match store.sync_folder(LOG) {
        Ok(()) => Ok(version),
        Err(error) => {
            Err(error.context(format_args!("version {version} was committed, but may not survive a power cut")))
        }
    }
}

/// Spark records parameters and metrics as strings.
fn as_strings(fields: &Value) -> Map<String, Value> {
    let fields = fields.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
    fields.map(|(key, value)| (key.clone(), plain_text(value).into())).collect()
}
