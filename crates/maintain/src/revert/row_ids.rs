//! Checks whether files can come back with the row ids that they had.

use arrow::array::AsArray;
use arrow::datatypes::Int64Type;
use deltaglass_core::model::Schema;
use deltaglass_core::model::row_tracking::{assigns_row_ids, row_id};
use deltaglass_core::model::schema::ColumnMapping;
use deltaglass_core::{Progress, Result};
use deltaglass_query::diff::FileDiff;
use deltaglass_query::rows::{Access, FileReader};
use deltaglass_table::{FileId, Snapshot};
use itertools::Itertools;
use roaring::RoaringTreemap;

use crate::write::row_ids::highest_row_id;

/// A restore since the commits can have brought those ids back, and a replacement can have started the count again.
/// The files of the version `beside` were live beside the returning ones, or go in their place.
pub fn are_free(latest: &Snapshot, beside: &Snapshot, returning: &[FileId], progress: &Progress) -> Result<bool> {
    if returning.is_empty() || !assigns_row_ids(&latest.definition) {
        return Ok(true);
    }
    let returning = ids_in(latest, returning, progress)?;
    if returning.max().map(u64::cast_signed) > Some(highest_row_id(latest)?) {
        return Ok(false);
    }
    let newer = FileDiff::of(beside, latest).new_files().collect_vec();
    Ok(returning.is_disjoint(&ids_in(latest, &newer, progress)?))
}

/// Collects the files' row ids, as the latest version reads them.
fn ids_in(latest: &Snapshot, files: &[FileId], progress: &Progress) -> Result<RoaringTreemap> {
    let schema = Schema::new(vec![row_id(&latest.definition)], ColumnMapping::None).into();
    let mut ids = RoaringTreemap::new();
    progress.begin("Checking the row ids", files.len() as u64);
    latest.table.expect(files.iter().copied(), progress);
    for &id in files {
        let reader = FileReader::open(&latest.table.store, latest.file(id), &schema, Access::Scan, progress)?;
        for batch in reader.read(&[0], &reader.live()?)? {
            ids.extend(batch?.column(0).as_primitive::<Int64Type>().iter().flatten().map(i64::cast_unsigned));
        }
        progress.advance(1)?;
    }
    Ok(ids)
}
