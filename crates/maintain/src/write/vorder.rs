//! V-Order is Microsoft Fabric's own way to lay out a Parquet file. No other engine can write it.

use deltaglass_core::{Progress, Result, uninterrupted};
use deltaglass_table::log::raw;
use deltaglass_table::store::footer::{self, PageIndex};
use deltaglass_table::{FileId, Snapshot};
use parquet::arrow::arrow_reader::ArrowReaderMetadata;

pub const WARNING: &str = "This rewrites files that have Fabric's V-Order without it, so Direct Lake and Fabric's SQL \
    may read them more slowly. OPTIMIZE … VORDER in Fabric keeps it, or brings it back.";
const PROPERTIES: [&str; 2] = ["delta.parquet.vorder.enabled", "delta.parquet.vorder.default"];
const FOOTER_MARK: &str = "com.microsoft.parquet.vorder.enabled";
/// A plan must be quick, so it reads the tags and the footers of at most this many files.
const MAX_TAGS: usize = 1000;
const MAX_FOOTERS: usize = 8;

/// Whether the table asks for V-Order, or a sample of these files has it.
pub fn is_found(latest: &Snapshot, files: &[FileId], progress: &Progress) -> Result<bool> {
    if !files.is_empty() && PROPERTIES.iter().any(|property| latest.definition.is_on(property)) {
        return Ok(true);
    }
    let (store, index) = (&latest.table.store, &latest.table.index);
    // One tag in a checkpoint costs a read of all of it, and a footer says the same.
    let is_in_commit = |&id: &FileId| index.commits[index.lives[id].born()].rebuilt_from.is_none();
    let (in_commits, in_checkpoints): (Vec<_>, Vec<_>) = files.iter().copied().partition(is_in_commit);
    let mut is_marked = false;
    raw::each_add(store, index, &sample(&in_commits, MAX_TAGS), &progress.silent(), |_, add| {
        is_marked |= add.get("tags").is_some_and(|tags| tags["VORDER"] == "true");
    })?;
    for id in sample(&in_checkpoints, MAX_FOOTERS) {
        if is_marked {
            break;
        }
        let file = latest.file(id);
        let opened = store.open_sized(&file.path, Some(file.size), progress);
        // A file that cannot be read is reported when it is to be rewritten.
        let footer = uninterrupted(opened.and_then(|stored| footer::load(&stored, PageIndex::None)))?;
        is_marked = footer.is_ok_and(|footer| is_in_footer(&footer));
    }
    Ok(is_marked)
}

pub fn is_in_footer(footer: &ArrowReaderMetadata) -> bool {
    let mut marks = footer.metadata().file_metadata().key_value_metadata().into_iter().flatten();
    marks.any(|mark| mark.key == FOOTER_MARK && mark.value.as_deref() == Some("true"))
}

fn sample(files: &[FileId], most: usize) -> Vec<FileId> {
    files.iter().copied().step_by(files.len().div_ceil(most).max(1)).collect()
}
