//! Recognizes the marker files that show a folder to belong to another table or program.

use crate::log::names::LOG;
use crate::store::{Entry, EntryKind};

/// Whether the folder with these entries is a table, in any format.
pub fn is_table(entries: &[Entry]) -> bool {
    // Spark keeps the log of a stream to plain Parquet in `_spark_metadata`.
    has_folder(entries, LOG) || has_folder(entries, "_spark_metadata") || has_other_format(entries)
}

pub fn has_other_format(entries: &[Entry]) -> bool {
    let has = |name| has_folder(entries, name);
    let has_name = |is_mark: fn(&str) -> bool| entries.iter().any(|entry| is_mark(&entry.name));
    let is_iceberg = has("metadata") || has_name(|name| name.contains(".metadata.json"));
    let is_hudi = has_name(|name| name.starts_with(".hoodie"));
    let is_paimon = has("schema") && (has("snapshot") || has("manifest"));
    let is_lance = has("_versions");
    let is_ducklake = has_name(|name| name.starts_with("ducklake-") || name.ends_with(".ducklake"));
    let is_hive = has_name(|name| name == "_orc_acid_version" || name == "_metadata_acid");
    is_iceberg || is_hudi || is_paimon || is_lance || is_ducklake || is_hive
}

/// Whether a job has finished writing plain Parquet there. No Delta writer leaves these marks.
pub fn is_dataset(entries: &[Entry]) -> bool {
    entries.iter().any(|entry| ["_SUCCESS", "_metadata", "_common_metadata"].contains(&&*entry.name))
}

/// A link counts, since it may lead to a folder.
pub fn has_folder(entries: &[Entry], name: &str) -> bool {
    entries.iter().any(|entry| entry.kind != EntryKind::File && entry.name == name)
}

/// Readers and vacuums pass over such a file or folder.
pub fn is_hidden(name: &str) -> bool {
    name.starts_with(['_', '.'])
}
