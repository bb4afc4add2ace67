//! Which job made a commit. Only the commits of one job are alike enough to be compared.

use deltaglass_table::log::ActionSummary;
use deltaglass_table::{Commit, CommitIndex, Table};
use serde_json::Value;

/// The fields of a `commitInfo` that name its writer, with the most exact first. An engine's version would not do,
/// since it changes with every upgrade.
const WRITER_FIELDS: [&str; 6] =
    ["/job/jobName", "/jobName", "/job/jobId", "/operationParameters/queryId", "/userName", "/userId"];
/// A commit of these operations is a load even if it brings no rows.
const LOADING: [&str; 4] = ["WRITE", "STREAMING UPDATE", "MERGE", "COPY INTO"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Method {
    Append,
    Overwrite,
    Merge,
    Update,
    Delete,
    /// A restore or a revert.
    Undo,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Job {
    /// The name is empty if the log gives none.
    pub writer: String,
    pub method: Method,
}

impl Job {
    /// Returns `None` for a commit that was not meant to change rows, such as an optimize.
    pub fn of(table: &Table, commit_index: CommitIndex) -> Option<Self> {
        let commit = table.commit(commit_index);
        let effect = commit.effect?;
        let is_empty_load = effect.adds + effect.removes == 0
            && !effect.sets_metadata
            && commit.operation().is_some_and(|operation| LOADING.contains(&operation));
        if !effect.changes_data() && !is_empty_load {
            return None;
        }
        let info = commit.info_json();
        let writer = WRITER_FIELDS.iter().find_map(|field| info.pointer(field)?.as_str());
        let files_before = table.index.parent(commit_index).map(|parent| table.commit(parent).totals.files);
        Some(Self { writer: writer.unwrap_or_default().into(), method: method(commit, &info, effect, files_before) })
    }
}

fn method(commit: &Commit, info: &Value, effect: ActionSummary, files_before: Option<u64>) -> Method {
    let parameters = &info["operationParameters"];
    let has = |name: &str, value: &str| parameters[name].as_str().is_some_and(|own| own.eq_ignore_ascii_case(value));
    match commit.operation().unwrap_or_default() {
        "MERGE" => Method::Merge,
        "UPDATE" => Method::Update,
        "DELETE" | "TRUNCATE" => Method::Delete,
        "RESTORE" | "REVERT" => Method::Undo,
        operation if operation.contains("REPLACE") => Method::Overwrite,
        _ if has("mode", "overwrite") || has("outputMode", "complete") => Method::Overwrite,
        _ if !effect.removes_data => Method::Append,
        _ if !effect.adds_data => Method::Delete,
        _ if files_before == Some(effect.removes) => Method::Overwrite,
        _ => Method::Update,
    }
}
