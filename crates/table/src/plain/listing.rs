//! Finds the Parquet files of a folder that is no table.

use std::sync::LazyLock;

use deltaglass_core::{Progress, Result, bail, fixed_regex};
use regex::Regex;

use crate::Store;
use crate::discovery::markers::{self, is_hidden};
use crate::store::{self, EntryKind, Stat};

const MAGIC: &[u8] = b"PAR1";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ParquetFile {
    pub path: String,
    pub stat: Stat,
}

#[derive(Default)]
pub struct Found {
    pub files: Vec<ParquetFile>,
    /// The files that are neither hidden nor Parquet.
    pub passed_over: Vec<String>,
    pub looks_like_delta: bool,
}

pub fn has_parquet_name(name: &str) -> bool {
    [".parquet", ".parq", ".pq"].iter().any(|ending| name.to_lowercase().ends_with(ending))
}

/// Returns the file if it is Parquet. Hive and Trino give such a file no extension, so then its first bytes decide.
pub fn probe(store: &Store, path: String, stat: Stat, progress: &Progress) -> Result<Option<ParquetFile>> {
    let name = store::file_name(&path);
    let is_parquet = stat.size >= MAGIC.len() as u64
        && (has_parquet_name(name) || !name.contains('.') && store.open(&path, progress)?.range(0, 4)? == MAGIC);
    Ok(is_parquet.then_some(ParquetFile { path, stat }))
}

pub fn find(store: &Store, progress: &Progress) -> Result<Found> {
    // Spark and delta-rs name a table's files so. Spark also does for plain Parquet, and then leaves `_SUCCESS`.
    static WRITTEN_BY_DELTA: LazyLock<Regex> = LazyLock::new(|| fixed_regex(r"^part-\d+-[0-9a-f-]{36}[-.]c\d+"));
    progress.begin("Listing the folder", 0);
    let mut found = Found::default();
    let mut is_dataset = false;
    store.fresh_listing(progress)?.walk(|folder, entries| {
        if markers::is_table(entries) {
            bail!(
                Unsupported,
                "{} belongs to a table, whose own records say which of its files count.",
                store.locate(folder),
                hint = "Read it with the engine that writes it, or give a folder that holds only Parquet files."
            );
        }
        is_dataset |= markers::is_dataset(entries);
        let is_of_delta = |name: &str| name == "_change_data" || name.starts_with("deletion_vector_");
        found.looks_like_delta |= entries.iter().any(|entry| is_of_delta(&entry.name));
        entries.retain(|entry| !is_hidden(&entry.name) || entry.kind == EntryKind::Folder && entry.name.contains('='));
        for entry in entries.iter().filter(|entry| entry.kind != EntryKind::Folder) {
            let path = store::join(folder, &entry.name);
            let is_link = entry.kind == EntryKind::Link;
            let stat = if is_link && has_parquet_name(&path) { store.stat(&path, progress)? } else { entry.stat() };
            let stat = stat.filter(|_| !is_link || has_parquet_name(&path)).unwrap_or_default();
            match probe(store, path.clone(), stat, progress)? {
                Some(file) => found.files.push(file),
                None => found.passed_over.push(path),
            }
        }
        Ok(())
    })?;
    let has_such_name = |file: &ParquetFile| WRITTEN_BY_DELTA.is_match(store::file_name(&file.path));
    found.looks_like_delta |= !is_dataset && found.files.len() > 1 && found.files.iter().any(has_such_name);
    Ok(found)
}
