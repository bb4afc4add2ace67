//! Checks that Spark's `VACUUM` would delete no more than the plan does.

use std::collections::{BTreeMap, BTreeSet};

use deltaglass_core::{Error, Progress, Result, absent_as_none, error};
use deltaglass_table::store::{self, EntryKind};
use deltaglass_table::{Snapshot, Store};
use hashbrown::HashMap;

use crate::vacuum::{DRY_RUN_LIMIT, FileToDelete};

/// Returns the planned files that Spark would delete, or `None` if its list may be cut short. Fails on any other file.
///
/// `location` and `listed` are as Spark writes them.
pub fn compare(
    base: &Snapshot,
    location: &str,
    listed: &[String],
    planned: &[FileToDelete],
    endangered: Option<&str>,
    progress: &Progress,
) -> Result<Option<Vec<FileToDelete>>> {
    let planned: HashMap<&str, &FileToDelete> = planned.iter().map(|file| (&*file.path, file)).collect();
    let root = format!("{}/", location.trim_end_matches('/'));
    let mut to_delete = Vec::new();
    let mut others: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for path in listed {
        let path = path.strip_prefix(&root).ok_or_else(|| beyond_plan(path))?.trim_end_matches('/');
        match planned.get(path) {
            Some(&file) => to_delete.push(file.clone()),
            None => drop(others.entry(store::folder_of(path)).or_default().insert(store::file_name(path))),
        }
    }
    for (folder, names) in others {
        require_folders(&base.table.store, folder, names, progress)?;
    }
    if listed.len() != DRY_RUN_LIMIT {
        return Ok(Some(to_delete));
    }
    endangered.map_or(Ok(None), |path| Err(beyond_plan(path)))
}

/// Spark also lists folders, and deletes those only if they are empty.
fn require_folders(store: &Store, parent: &str, mut names: BTreeSet<&str>, progress: &Progress) -> Result<()> {
    absent_as_none(store.list(parent, progress, |entry| {
        if entry.kind == EntryKind::Folder {
            names.remove(&*entry.name);
        }
    }))?;
    names.first().map_or(Ok(()), |name| Err(beyond_plan(&store::join(parent, name))))
}

fn beyond_plan(path: &str) -> Error {
    error!(
        Conflict,
        "Spark's VACUUM would also delete {path}, which is not in the plan.",
        hint = "Nothing was deleted. If it has only just expired, plan again. If not, move it or vacuum without Spark."
    )
}
