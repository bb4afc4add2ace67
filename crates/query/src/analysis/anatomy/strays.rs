//! The data files in a table's folder that no readable version has.

use std::sync::Arc;

use deltaglass_core::{Progress, Result, uninterrupted};
use deltaglass_table::Table;
use deltaglass_table::log::names::LOG;
use deltaglass_table::store::{EntryKind, file_name, join};
use hashbrown::HashSet;

use super::touched::{Touched, is_replayed};

/// A picture lists the folder only where that is quick. The Storage view lists any table's.
const MAX_FILES: usize = 2000;
const MAX_REREAD_COMMITS: usize = 50;

pub struct Stray {
    pub path: Arc<str>,
    /// Whether a commit names it, though that commit's version cannot be rebuilt.
    pub is_named: bool,
}

/// Lists them oldest first. The list is empty if the folder is not looked at.
pub fn of(table: &Table, progress: &Progress) -> Result<Vec<Stray>> {
    let index = &table.index;
    // A catalog may hold commits that the folder lacks, and a log in memory is not the folder's own.
    let knows_all_commits = !table.is_partial && table.caveat().is_none() && table.store.purpose().is_none();
    if table.store.is_remote() || !knows_all_commits || index.files.len() > MAX_FILES {
        return Ok(Vec::new());
    }
    // A file under a link or a full path would look as if no commit named it.
    let mut logged: HashSet<&str> = index.files.iter().map(|file| file_name(&file.path)).collect();
    logged.extend(index.removals.iter().map(|(_, removal)| file_name(&removal.path)));
    logged.extend(index.change_files.iter().map(|(_, file)| file_name(&file.path)));
    let unreplayed: Vec<_> = table.commit_indexes().filter(|&at| !is_replayed(table, at)).collect();
    if unreplayed.len() > MAX_REREAD_COMMITS {
        return Ok(Vec::new());
    }
    let mut named = HashSet::new();
    for commit_index in unreplayed {
        let touched = Touched::of(table, commit_index, progress)?;
        if touched.is_partial {
            return Ok(Vec::new());
        }
        named.extend(touched.added.into_iter().map(|file| file.path));
    }
    let mut found = uninterrupted(data_files(table, progress))?.unwrap_or_default();
    found.retain(|(_, path)| !logged.contains(file_name(path)));
    found.sort();
    Ok(found.into_iter().map(|(_, path)| Stray { is_named: named.contains(&*path), path: path.into() }).collect())
}

/// Returns the time and the path of each Parquet file, outside hidden folders and other tables.
fn data_files(table: &Table, progress: &Progress) -> Result<Vec<(i64, String)>> {
    let mut files = Vec::new();
    let mut folders = vec![String::new()];
    let mut listed = 0;
    while let Some(folder) = folders.pop().filter(|_| listed < 2 * MAX_FILES) {
        let mut entries = Vec::new();
        table.store.list(&folder, progress, |entry| entries.push(entry))?;
        listed += entries.len();
        if !folder.is_empty() && entries.iter().any(|entry| entry.name == LOG) {
            continue;
        }
        for entry in entries.into_iter().filter(|entry| !entry.name.starts_with(['.', '_'])) {
            let path = join(&folder, &entry.name);
            if entry.kind == EntryKind::Folder {
                folders.push(path);
            } else if path.ends_with(".parquet") {
                files.extend(entry.stat().map(|stat| (stat.modified, path)));
            }
        }
    }
    Ok(files)
}
