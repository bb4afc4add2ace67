//! Finds the tables under a folder.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use hashbrown::HashSet;

use super::location;
use crate::delta::{Error, Progress, Result};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Listed {
    /// Its folders, joined by dots.
    pub name: String,
    pub root: PathBuf,
}

#[derive(Debug, Clone, Default)]
pub struct Lakehouse {
    /// By name.
    pub tables: Vec<Listed>,
    /// Folders that could not be read.
    pub skipped: Vec<Error>,
}

pub fn find_tables(folder: &Path, progress: &Progress) -> Result<Lakehouse> {
    progress.begin("Looking for tables", 0);
    let mut found = Lakehouse::default();
    let mut seen = HashSet::new();
    // Links wait until the real folders are done, so that a table goes by its own name.
    let mut folders = vec![folder.to_owned()];
    let mut links = Vec::new();
    while let Some(next) = folders.pop().or_else(|| links.pop()) {
        progress.check()?;
        let Ok(root) = dunce::canonicalize(&next) else { continue };
        if !seen.insert(root.clone()) {
            continue;
        }
        if next != folder && dunce::canonicalize(folder).is_ok_and(|top| top.starts_with(&root)) {
            continue;
        }
        if location::is_table(&root) {
            found.tables.push(Listed { name: name_of(&next, folder), root });
            continue;
        }
        match std::fs::read_dir(&next) {
            Err(cause) if next == folder => return Err(Error::io("list", folder, &cause)),
            Err(cause) => found.skipped.push(Error::io("list", &next, &cause)),
            Ok(entries) => {
                for entry in entries.flatten().filter(|entry| !is_litter(&entry.file_name())) {
                    match entry.file_type() {
                        Ok(kind) if kind.is_dir() => folders.push(entry.path()),
                        Ok(kind) if kind.is_symlink() && entry.path().is_dir() => links.push(entry.path()),
                        _ => {}
                    }
                }
            }
        }
    }
    found.tables.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(found)
}

/// An archive made on a Mac has a shadow of every folder, `_delta_log` too, under `__MACOSX`.
fn is_litter(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".") || name == "__MACOSX"
}

fn name_of(table: &Path, folder: &Path) -> String {
    let inside = table.strip_prefix(folder).ok().filter(|inside| !inside.as_os_str().is_empty());
    let name = inside.unwrap_or(table.file_name().unwrap_or_default().as_ref());
    let mut parts: Vec<String> = name.iter().map(|part| part.to_string_lossy().into()).collect();
    if let Some((_, folders)) = parts.split_last_mut() {
        for folder in folders {
            // Spark keeps the database `sales` in the folder `sales.db`.
            if let Some(database) = folder.strip_suffix(".db") {
                *folder = database.to_owned();
            }
        }
    }
    parts.join(".")
}
