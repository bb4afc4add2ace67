//! Goes back to the log for the whole `add` action of an indexed file.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use deltaglass_core::model::Schema;
use deltaglass_core::{Error, Progress, Result, error};
use hashbrown::HashMap;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::lines::each_line;
use super::names::commit_path;
use super::{CommitIndex, FileId, Index, checkpoint, stats};
use crate::Store;

/// An `add` action as a JSON commit would hold it.
pub type RawAdd = Map<String, Value>;

/// Without a `schema`, typed statistics are left out.
fn parse_add(line: &str, schema: Option<&Schema>) -> serde_json::Result<RawAdd> {
    #[derive(Deserialize)]
    struct Line<T> {
        add: T,
    }
    #[derive(Deserialize)]
    struct Typed<'a> {
        #[serde(borrow)]
        stats_parsed: &'a RawValue,
    }
    let mut add = serde_json::from_str::<Line<RawAdd>>(line)?.add;
    add.shift_remove("partitionValues_parsed");
    if add.shift_remove("stats_parsed").is_some_and(|typed| typed.is_object())
        && !add.contains_key("stats")
        && let Some(schema) = schema
    {
        let typed = serde_json::from_str::<Line<Typed<'_>>>(line)?.add;
        add.insert("stats".into(), stats::from_typed(typed.stats_parsed, schema)?.into());
    }
    Ok(add)
}

/// Visits the `add` of each file, in no fixed order. Each log file is read once.
pub fn each_add(
    store: &Store,
    index: &Index,
    ids: &[FileId],
    progress: &Progress,
    mut visit: impl FnMut(FileId, RawAdd),
) -> Result<()> {
    let mut by_commit: BTreeMap<CommitIndex, Vec<FileId>> = BTreeMap::new();
    for &id in ids {
        by_commit.entry(index.lives[id].born()).or_default().push(id);
    }
    store.expect_log(by_commit.keys().flat_map(|&commit_index| index.commits[commit_index].files_of_adds()), progress);
    for (commit_index, ids) in by_commit {
        let commit = &index.commits[commit_index];
        let mut wanted: HashMap<&str, FileId> = ids.iter().map(|&id| (&*index.files[id].path, id)).collect();
        if let Some(parts) = &commit.rebuilt_from {
            let schema = commit.definition.as_ref().ok().and_then(|definition| definition.schema().ok());
            let mut seen = 0;
            checkpoint::scan_actions(store, parts, progress, |actions, line| {
                let is_add = actions.adds.len() > seen;
                seen = actions.adds.len();
                if is_add
                    && let Some(path) = actions.adds.last().map(|file| &*file.path)
                    && wanted.contains_key(path)
                    && let Ok(add) = parse_add(line, schema.as_deref())
                    && let Some(id) = wanted.remove(path)
                {
                    visit(id, add);
                }
            })?;
        } else {
            let offsets: BTreeMap<u64, FileId> =
                ids.iter().filter_map(|&id| Some((index.files[id].offset?, id))).collect();
            let first = offsets.keys().next().copied().unwrap_or(0);
            each_line(store, &commit_path(commit.version), first, progress, |offset, line| {
                if let Some(&id) = offsets.get(&offset) {
                    let add = parse_add(line, None)?;
                    let path = add.get("path").and_then(Value::as_str).map(super::actions::decode_path);
                    if path.is_some_and(|path| wanted.remove(&*path) == Some(id)) {
                        visit(id, add);
                    }
                }
                Ok(if wanted.is_empty() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
            })?;
        }
        if let Some(path) = wanted.keys().next() {
            return Err(gone(path));
        }
        progress.advance(ids.len() as u64)?;
    }
    Ok(())
}

pub(super) fn gone(path: &str) -> Error {
    error!(Conflict, "the log no longer holds the action that added {path}.", hint = "Open the table again.")
}

/// Reads the `add` of each file, in the order of `ids`.
pub fn adds(store: &Store, index: &Index, ids: &[FileId], progress: &Progress) -> Result<Vec<RawAdd>> {
    let mut found = HashMap::new();
    each_add(store, index, ids, progress, |id, add| {
        found.insert(id, add);
    })?;
    Ok(ids.iter().filter_map(|id| found.remove(id)).collect())
}
