//! V-Order is Microsoft Fabric's own way to lay out a Parquet file. No other engine can write it.

use itertools::Itertools;

use crate::delta::log::{FileId, raw};
use crate::delta::rows::file::FileReader;
use crate::delta::{Progress, Result, Snapshot};

pub const WARNING: &str = "This rewrites files that have Fabric's V-Order without it, so Direct Lake and Fabric's SQL \
    may read them more slowly. OPTIMIZE … VORDER in Fabric keeps it, or brings it back.";
const PROPERTIES: [&str; 2] = ["delta.parquet.vorder.enabled", "delta.parquet.vorder.default"];
const FOOTER_MARK: &str = "com.microsoft.parquet.vorder.enabled";
/// Of more files, about this many are looked up, evenly spread.
const SAMPLE: usize = 1000;

/// Whether the log says that some of these files have it.
pub fn is_logged(latest: &Snapshot, files: &[FileId], progress: &Progress) -> Result<bool> {
    if !files.is_empty() && PROPERTIES.iter().any(|property| latest.definition.is_on(property)) {
        return Ok(true);
    }
    let sample = files.iter().copied().step_by(files.len().div_ceil(SAMPLE).max(1)).collect_vec();
    let mut is_tagged = false;
    raw::each_add(&latest.table.store, &latest.table.index, &sample, &progress.silent(), |_, add| {
        is_tagged |= add.get("tags").is_some_and(|tags| tags["VORDER"] == "true");
    })?;
    Ok(is_tagged)
}

pub fn is_in_footer(reader: &FileReader) -> bool {
    let mut marks = reader.footer.metadata().file_metadata().key_value_metadata().into_iter().flatten();
    marks.any(|mark| mark.key == FOOTER_MARK && mark.value.as_deref() == Some("true"))
}
