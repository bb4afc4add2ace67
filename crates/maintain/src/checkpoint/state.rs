//! The actions that make up a version, each exactly as it was logged.

use std::collections::BTreeMap;
use std::sync::Arc;

use deltaglass_core::{Progress, Result, bail};
use deltaglass_query::analysis::footprint;
use deltaglass_table::Snapshot;
use deltaglass_table::log::actions::decode_path;
use deltaglass_table::log::deletion_vector::DeletionVector;
use deltaglass_table::log::names::commit_path;
use deltaglass_table::log::segment::LogSegment;
use deltaglass_table::log::{checkpoint, folder, raw};
use hashbrown::HashSet;
use itertools::Itertools;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Format;

/// A file's path, and the location of its deletion vector.
type LogicalFile = (String, Option<(String, String, Option<u64>)>);

/// The newest action for each key, for the kinds of action that the index does not keep whole.
#[derive(Default)]
struct Replay {
    tombstones: BTreeMap<LogicalFile, Value>,
    transactions: BTreeMap<String, Value>,
    domains: BTreeMap<String, Value>,
    failure: Option<serde_json::Error>,
}

/// Returns the actions as JSON lines, since text takes a fraction of the memory of parsed JSON.
pub fn actions(latest: &Snapshot, format: Format, progress: &Progress) -> Result<Vec<String>> {
    let table = &latest.table;
    let mut lines = Vec::new();
    let mut push = |kind: &str, action: Value| lines.push(json!({ kind: action }).to_string());
    if format.is_v2 {
        push("checkpointMetadata", json!({ "version": latest.version() }));
    }
    push("protocol", json!(*latest.definition.protocol));
    let metadata = serde_json::from_str(latest.definition.metadata.raw.get())?;
    push("metaData", completed(metadata, json!({ "partitionColumns": [], "configuration": {} })));

    let replay = Replay::of(latest, progress)?;
    replay.transactions.into_values().for_each(|transaction| push("txn", transaction));
    for domain in replay.domains.into_values().filter(|domain| domain["removed"] != true) {
        push("domainMetadata", completed(domain, json!({ "removed": false })));
    }
    let live: HashSet<LogicalFile> = latest.files().map(|file| logical(&file.path, &file.vector)).collect();
    let cutoff = footprint::cutoff(latest);
    for (file, mut remove) in replay.tombstones {
        if !live.contains(&file) && remove["deletionTimestamp"].as_i64().is_none_or(|time| time >= cutoff) {
            remove["dataChange"] = false.into();
            push("remove", remove);
        }
    }

    let files = latest.file_ids().collect_vec();
    progress.begin("Reading the live files' actions", files.len() as u64);
    raw::each_add(&table.store, &table.index, &files, progress, |_, mut add| {
        add.insert("dataChange".into(), false.into());
        push("add", completed(add.into(), json!({ "partitionValues": {}, "modificationTime": 0 })));
    })?;
    Ok(lines)
}

/// Fills in the required fields that a careless writer has left out.
fn completed(mut action: Value, defaults: Value) -> Value {
    for (field, default) in defaults.as_object().into_iter().flatten() {
        if action.is_object() && action[field].is_null() {
            action[field] = default.clone();
        }
    }
    action
}

fn logical(path: &str, vector: &Option<Arc<DeletionVector>>) -> LogicalFile {
    let place =
        |vector: &DeletionVector| (vector.storage_type.clone(), vector.path_or_inline_dv.clone(), vector.offset);
    (path.to_owned(), vector.as_deref().map(place))
}

impl Replay {
    /// Replays the last checkpoint and the commits since, as other readers do.
    fn of(latest: &Snapshot, progress: &Progress) -> Result<Self> {
        let table = &latest.table;
        let segment = LogSegment::of(&table.index, latest.commit_index);
        let mut replay = Self::default();
        progress.begin("Replaying the log", segment.commit_count() as u64);
        if let Some(checkpoint) = &segment.checkpoint {
            checkpoint::scan_actions(&table.store, &checkpoint.parts, progress, |_, line| replay.take(line))?;
        }
        let commit_indexes = segment.commits.start.until(segment.commits.end);
        let paths = commit_indexes.map(|commit_index| commit_path(table.version(commit_index))).collect_vec();
        table.store.expect_log(paths.iter().cloned(), progress);
        for path in &paths {
            folder::each_action(&table.store, path, progress, |line| replay.take(line))?;
            progress.advance(1)?;
        }
        if let Some(cause) = &replay.failure {
            bail!(Corrupt, "the log of {} holds an action that is not valid: {cause}.", table.name());
        }
        Ok(replay)
    }

    fn take(&mut self, line: &str) {
        if let Err(cause) = self.take_in(line) {
            self.failure.get_or_insert(cause);
        }
    }

    fn take_in(&mut self, line: &str) -> serde_json::Result<()> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Line {
            remove: Option<Value>,
            txn: Option<Value>,
            domain_metadata: Option<Value>,
        }
        let line: Line = serde_json::from_str(line)?;
        if let Some(remove) = line.remove {
            let path = String::deserialize(&remove["path"])?;
            let vector = Option::deserialize(&remove["deletionVector"])?;
            self.tombstones.insert(logical(&decode_path(&path), &vector), remove);
        }
        if let Some(transaction) = line.txn {
            self.transactions.insert(String::deserialize(&transaction["appId"])?, transaction);
        }
        if let Some(domain) = line.domain_metadata {
            self.domains.insert(String::deserialize(&domain["domain"])?, domain);
        }
        Ok(())
    }
}
