//! Hides rows with deletion vectors, so that their files need not be rewritten.

use std::collections::BTreeMap;
use std::io::Write;

use deltaglass_core::{Progress, Result};
use deltaglass_table::log::deletion_vector::VectorFile;
use deltaglass_table::log::raw::RawAdd;
use roaring::RoaringTreemap;
use serde_json::value::{RawValue, to_raw_value};

use crate::write::NewFiles;

/// Vectors share a file until it has this size, as in Spark.
const FILE_BYTES: usize = 2 << 20;

pub struct VectorWriter<'a> {
    files: &'a NewFiles,
    /// The file that is being filled.
    open: Option<VectorFile>,
    progress: &'a Progress,
}

impl<'a> VectorWriter<'a> {
    pub fn new(files: &'a NewFiles, progress: &'a Progress) -> Self {
        Self { files, open: None, progress }
    }

    /// Returns the `add` of a file of so many `rows`, with a vector that hides these.
    pub fn mask(&mut self, mut add: RawAdd, rows: u64, hidden: &RoaringTreemap) -> Result<RawAdd> {
        let file = self.open.get_or_insert_default();
        add.insert("deletionVector".into(), serde_json::to_value(file.add(hidden)?)?);
        if file.content.len() >= FILE_BYTES {
            self.flush()?;
        }
        // Values stay text, so that decimals keep every digit.
        let logged = add.get("stats").and_then(|statistics| serde_json::from_str(statistics.as_str()?).ok());
        let mut statistics: BTreeMap<String, Box<RawValue>> = logged.unwrap_or_default();
        // A file with a vector must have a count, and its bounds may now belong to hidden rows.
        statistics.insert("numRecords".into(), to_raw_value(&rows)?);
        statistics.insert("tightBounds".into(), to_raw_value(&false)?);
        add.insert("stats".into(), serde_json::to_string(&statistics)?.into());
        Ok(add)
    }

    pub fn flush(&mut self) -> Result<()> {
        let Some(vectors) = self.open.take() else { return Ok(()) };
        let mut file = self.files.create(&vectors.path(), self.progress)?;
        file.write_all(&vectors.content)?;
        file.finish()?;
        self.files.store.sync_folder("")
    }
}
