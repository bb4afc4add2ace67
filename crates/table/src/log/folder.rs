//! The files in `_delta_log`, and the actions in any of them.

use std::ops::ControlFlow;

use deltaglass_core::{Progress, Result, Version, uninterrupted};

use super::checkpoint::{self, Columns};
use super::lines;
use super::names::{LAST_CHECKPOINT, LOG, LogName};
use crate::Store;
use crate::store::{self, EntryKind, STAGED_COMMITS, Stat};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LogFile {
    /// The path is relative to the table.
    pub path: String,
    pub stat: Stat,
    pub role: &'static str,
    pub version: Option<Version>,
}

/// Lists every file under `_delta_log`, sorted by path. A followed catalog decides which staged commits are listed.
pub fn list(store: &Store, progress: &Progress) -> Result<Vec<LogFile>> {
    let mut files = Vec::new();
    let ratified = store.ask_catalog(progress)?;
    let mut folders = vec![LOG.to_owned()];
    while let Some(folder) = folders.pop() {
        store.list(&folder, progress, |entry| {
            let path = store::join(&folder, &entry.name);
            if entry.kind == EntryKind::Folder {
                if path != STAGED_COMMITS || ratified.is_none() {
                    folders.push(path);
                }
                return;
            }
            let name = if folder == LOG { LogName::parse(&entry.name) } else { None };
            let is_unratified = |version| ratified.as_ref().is_some_and(|ratified| version > ratified.latest);
            let (role, version) = match name {
                Some(LogName::Commit(version)) if is_unratified(version) => ("not in the catalog", None),
                Some(LogName::Commit(version)) => ("commit", Some(version)),
                Some(LogName::Checkpoint { version, .. }) => ("checkpoint", Some(version)),
                Some(LogName::Checksum(version)) => ("checksum", Some(version)),
                Some(LogName::Compaction(_, last)) => ("compacted commits", Some(last)),
                None if entry.name == "_last_checkpoint" => ("checkpoint pointer", None),
                None if folder.ends_with("/_sidecars") && entry.name.ends_with(".parquet") => ("sidecar", None),
                None => ("not part of the log", None),
            };
            if let Some(stat) = entry.stat() {
                files.push(LogFile { path, stat, role, version });
            }
        })?;
        progress.check()?;
    }
    for (version, name) in ratified.into_iter().flat_map(|ratified| ratified.unpublished) {
        let path = store::join(STAGED_COMMITS, &name);
        if let Some(stat) = store.stat(&path, progress)? {
            files.push(LogFile { path, stat, role: "unpublished commit", version: Some(version) });
        }
    }
    files.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(files)
}

/// Visits the JSON lines of a log file. The rows of a Parquet checkpoint are converted to such lines.
pub fn each_action(store: &Store, path: &str, progress: &Progress, mut visit: impl FnMut(&str)) -> Result<()> {
    if path.ends_with(".parquet") {
        return checkpoint::each_action(store, path, Columns::Full, progress, |line| {
            visit(line);
            Ok(())
        });
    }
    lines::each_line(store, path, 0, progress, |_, line| {
        visit(line);
        Ok(if progress.check().is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
    })?;
    progress.check()
}

/// Returns the version that `_last_checkpoint` names, if it can be read. The version is only a hint.
pub fn last_checkpoint(store: &Store, progress: &Progress) -> Result<Option<Version>> {
    let mut text = String::new();
    let read = uninterrupted(each_action(store, LAST_CHECKPOINT, progress, |line| text.push_str(line)))?;
    let pointer = read.ok().and_then(|()| serde_json::from_str::<serde_json::Value>(&text).ok());
    Ok(pointer.and_then(|pointer| pointer["version"].as_u64()))
}
