//! Writes some rows of one data file as a new file, in the same table or in another.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::DataType;
use deltaglass_core::model::{Column, ColumnType, Definition, Effect, row_tracking};
use deltaglass_core::{Error, Progress, Result};
use deltaglass_query::diff::view::CHANGE_TYPE;
use deltaglass_query::rows::ranges::RowRanges;
use deltaglass_query::rows::{Access, FileReader};
use deltaglass_table::{DataFile, Snapshot};
use itertools::Itertools;
use roaring::RoaringTreemap;
use serde_json::json;

use super::Calendars;
use super::new_rows::RowWriter;
use crate::Intent;
use crate::write::writer::WrittenFile;
use crate::write::{NewFiles, gate, stored};

pub struct FileRewrite<'a> {
    /// The version whose columns the file is read in.
    pub source: &'a Snapshot,
    pub file: &'a DataFile,
    /// The rows that are left out, besides those of the file's deletion vector.
    pub left_out: &'a RoaringTreemap,
    /// The definition that the new file is written for. It has the source's columns, perhaps stored otherwise.
    pub definition: &'a Definition,
    pub is_change_data: bool,
    /// How the new file's name starts, if not in the usual way.
    pub stem: Option<&'static str>,
}

/// Fails unless deltaglass can write the files of a table with this definition.
pub fn check(definition: &Definition, verb: &'static str) -> Result<()> {
    let intent = Intent { verb, effects: &[Effect::Rearranges] };
    gate::check_protocol(&definition.protocol, intent)?;
    gate::check_definition(definition, Effect::Rearranges).map_err(|error| intent.refusal(error))
}

impl FileRewrite<'_> {
    /// Returns `None` if no row is left. The `add` has no partition values. `adjust` may change each batch.
    pub fn write(
        &self,
        files: &NewFiles,
        folder: &str,
        adjust: impl Fn(RecordBatch) -> Result<RecordBatch> + Sync,
        progress: &Progress,
    ) -> Result<Option<WrittenFile>> {
        let extra = match self.is_change_data {
            true => vec![Column::plain(CHANGE_TYPE, ColumnType::Simple(DataType::Utf8))],
            false => row_tracking::materialized(self.definition).map_or(Vec::new(), Vec::from),
        };
        let schema = Arc::new(stored::copying_schema(&self.source.definition)?.with_columns(extra));
        let mut reader = FileReader::open(&self.source.table.store, self.file, &schema, Access::Scan, progress)?;
        reader.needs_exact_text = true;
        let kept = RowRanges::except(reader.deleted()? | self.left_out, reader.rows);
        if kept.is_empty() {
            return Ok(None);
        }
        let clustering =
            if self.definition.protocol.has("clustering") { self.source.clustering_paths() } else { Vec::new() };
        let mut rows = RowWriter::new(files, self.definition, &clustering, Calendars::of(&reader), progress)?;
        if self.is_change_data {
            rows.writer = rows.writer.of_change_data();
        }
        rows.writer.stem = self.stem.unwrap_or(rows.writer.stem);
        let columns = rows.writer.columns.iter().copied().chain(rows.width..schema.columns.len()).collect_vec();
        let batches = reader.read(&columns, &kept)?.map(|batch| rows.checked(adjust(batch?)?));
        let written = rows.writer.write(&rows.placement(files.folder(folder)?.into(), json!({})), batches, progress)?;
        if written.rows != kept.count() {
            return Err(Error::internal(format!("a file was to have {} rows, and has {}", kept.count(), written.rows)));
        }
        Ok(Some(written))
    }
}
