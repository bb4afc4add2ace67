//! Compares the log with the checksums that its writers keep beside it, which show when it has lost something.

use deltaglass_core::words::{self, count};
use deltaglass_core::{ErrorKind, Progress, Result, Version};
use serde::Deserialize;

use super::actions::decode_path;
use super::deletion_vector::DeletionVector;
use super::file_set_check::FileSetCheck;
use super::names::{LOG, LogName, commit_path};
use super::{CommitIndex, Index, folder};
use crate::Store;

/// This many of the newest checksums are tried, until one can be parsed.
const MAX_TRIED: usize = 3;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Checksum {
    num_files: u64,
    table_size_bytes: u64,
    all_files: Option<Vec<ListedFile>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ListedFile {
    path: String,
    deletion_vector: Option<DeletionVector>,
}

pub fn version_of(name: &str) -> Option<Version> {
    if let LogName::Checksum(version) = LogName::parse(name)? { Some(version) } else { None }
}

/// Lists the versions that have a checksum, in no order.
pub fn list(store: &Store, progress: &Progress) -> Result<Vec<Version>> {
    let mut versions = Vec::new();
    store.list(LOG, progress, |entry| versions.extend(version_of(&entry.name)))?;
    Ok(versions)
}

/// Describes how the newest checksum contradicts the log, if it does.
///
/// Not every writer keeps checksums, so the newest may be some versions old. What was lost by then is still lost.
pub fn disagreement(
    store: &Store,
    index: &Index,
    mut versions: Vec<Version>,
    progress: &Progress,
) -> Result<Option<String>> {
    let Some(latest) = index.commits.last().map(|commit| commit.version) else { return Ok(None) };
    versions.sort_unstable();
    // A checksum that is ahead of the index mostly belongs to a commit that has landed since.
    if let Some(&newest) = versions.last().filter(|&&newest| newest > latest)
        && !store.follows_catalog()
        && store.stat(&commit_path(latest + 1), progress)?.is_none()
    {
        return Ok(Some(format!("The log ends at version {latest}, but has the checksum {}.", path_of(newest))));
    }
    let is_rebuilt = |&commit_index: &CommitIndex| index.commits[commit_index].definition.is_ok();
    for commit_index in
        versions.iter().rev().filter_map(|&version| index.index_of_version(version)).filter(is_rebuilt).take(MAX_TRIED)
    {
        let version = index.commits[commit_index].version;
        let path = path_of(version);
        if let Some(checksum) = read(store, &path, progress)? {
            let difference = difference(&checksum, index, commit_index);
            return Ok(difference.map(|text| format!("Version {version} disagrees with its checksum: {path} {text}.")));
        }
    }
    Ok(None)
}

pub fn path_of(version: Version) -> String {
    format!("{LOG}/{version:020}.crc")
}

/// Returns `None` for a file that is not a valid checksum, which other readers skip too.
fn read(store: &Store, path: &str, progress: &Progress) -> Result<Option<Checksum>> {
    let mut text = String::new();
    match folder::each_action(store, path, progress, |line| text.push_str(line)) {
        Ok(()) => Ok(serde_json::from_str(&text).ok()),
        Err(error) if matches!(error.kind, ErrorKind::Missing | ErrorKind::Corrupt | ErrorKind::Invalid) => Ok(None),
        Err(error) => Err(error),
    }
}

fn difference(checksum: &Checksum, index: &Index, commit_index: CommitIndex) -> Option<String> {
    let totals = index.commits[commit_index].totals;
    let lacking = lacking(checksum.all_files.as_deref().unwrap_or_default(), index, commit_index);
    if !lacking.is_empty() {
        return Some(format!("lists {}, which the log lacks", words::list(lacking)));
    }
    if (checksum.num_files, checksum.table_size_bytes) == (totals.files, totals.bytes()) {
        return None;
    }
    Some(format!(
        "counts {} of {}, and the log gives {} of {}",
        count(checksum.num_files, "file"),
        count(checksum.table_size_bytes, "byte"),
        count(totals.files, "file"),
        count(totals.bytes(), "byte")
    ))
}

/// Returns the listed files that the version does not have, or has with another deletion vector.
fn lacking(listed: &[ListedFile], index: &Index, commit_index: CommitIndex) -> Vec<String> {
    if listed.is_empty() {
        return Vec::new();
    }
    let mut live = FileSetCheck::new(index);
    index.live(commit_index).for_each(|id| live.insert(id));
    let mut lacking = Vec::new();
    for file in listed {
        let path = decode_path(&file.path);
        match live.find(&path) {
            None => lacking.push(path.into_owned()),
            Some(id) if index.files[id].vector.as_deref() != file.deletion_vector.as_ref() => {
                lacking.push(format!("a state of {path}'s deleted rows"));
            }
            Some(_) => {}
        }
    }
    lacking
}
