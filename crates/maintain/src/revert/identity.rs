//! Identity columns: a value that comes back must be free, and the table must never hand it out again.

use arrow::array::{AsArray, RecordBatch};
use arrow::datatypes::Int64Type;
use deltaglass_core::model::Column;
use deltaglass_core::model::field_keys::{HIGH_WATER_MARK, IDENTITY_START};
use deltaglass_core::{Error, Progress, Result, bail, error};
use deltaglass_query::diff::Changes;
use deltaglass_query::diff::key_set::KeySet;
use deltaglass_query::rows::{Access, FileReader, RowPositions, RowSource};
use deltaglass_query::sql::edit::HighWaterMark;
use itertools::Itertools;
use roaring::RoaringTreemap;

use super::commits::{AlignedVersion, Commits};

/// Refuses a value that two rows would have, and returns the marks that must advance.
pub fn marks(
    commits: &Commits,
    changes: &Changes,
    places: &RowPositions,
    progress: &Progress,
) -> Result<Vec<HighWaterMark>> {
    let mut marks = Vec::new();
    for (at, column) in commits.now.schema.columns.iter().enumerate() {
        let Some(step) = column.identity_step() else { continue };
        let values = returning_values(changes, at, &column.name)?;
        if values.is_empty() {
            continue;
        }
        check_free(commits, changes, places, at, &values, progress)?;
        let signed = values.iter().map(u64::cast_signed);
        let furthest = if step > 0 { signed.max() } else { signed.min() };
        if let Some(value) = mark_beyond(column, step, furthest.unwrap_or_default())? {
            marks.push(HighWaterMark { column: at, value });
        }
    }
    Ok(marks)
}

fn setting(column: &Column, name: &str) -> Option<i64> {
    column.metadata.get(name)?.as_i64()
}

fn values_of(batch: &RecordBatch, column: usize) -> impl Iterator<Item = Option<u64>> {
    let values = batch.column(column).as_primitive_opt::<Int64Type>();
    values.into_iter().flatten().map(|value| value.map(i64::cast_unsigned))
}

fn repeated(name: &str, value: u64) -> Error {
    error!(
        Denied,
        "two rows would have {} in the identity column {name}.",
        value.cast_signed(),
        hint = "Leave that row out with a condition."
    )
}

/// Collects the column's values from the rows that come back, and from the updates that set it back.
fn returning_values(changes: &Changes, column: usize, name: &str) -> Result<RoaringTreemap> {
    let mut values = RoaringTreemap::new();
    let mut rows = 0..;
    for batch in changes.after.batches().chain(changes.inserted.batches()) {
        for (value, row) in values_of(&batch?, column).zip(&mut rows) {
            if row < changes.after.count() && !changes.changed[column].contains(row) {
                continue;
            }
            let Some(value) = value else {
                bail!(Unsupported, "a row would come back with no value in the identity column {name}.");
            };
            if !values.insert(value) {
                return Err(repeated(name, value));
            }
        }
    }
    Ok(values)
}

fn check_free(
    commits: &Commits,
    changes: &Changes,
    places: &RowPositions,
    column: usize,
    values: &RoaringTreemap,
    progress: &Progress,
) -> Result<()> {
    let AlignedVersion { snapshot, schema } = &commits.now;
    let taken = |value: u64| Err(repeated(&schema.columns[column].name, value));
    let mut updates = 0..;
    for batch in changes.after.batches() {
        for (value, row) in values_of(&batch?, column).zip(&mut updates) {
            if let Some(value) = value.filter(|&id| values.contains(id) && !changes.changed[column].contains(row)) {
                return taken(value);
            }
        }
    }
    let rows = changes.after.batches().chain(changes.inserted.batches());
    let keys = KeySet::of(schema, &[column], &commits.same_key, changes.total(), rows)?;
    let files = keys.files(&snapshot.table, schema, snapshot.file_ids().collect(), progress)?;
    progress.begin("Checking the identity values", files.len() as u64);
    snapshot.table.expect(files.iter().copied(), progress);
    for id in files {
        let stays = |position: u64| places.dropped.get(&id).is_none_or(|dropped| !dropped.contains(position));
        let reader = FileReader::open(&snapshot.table.store, snapshot.file(id), schema, Access::Seek, progress)?;
        keys.find(&reader, &[column], progress, |batch, positions| {
            let staying = values_of(&batch, 0).zip(positions.values()).filter(|(_, position)| stays(**position));
            staying.filter_map(|(value, _)| value).find(|&value| values.contains(value)).map_or(Ok(()), &taken)
        })?;
        progress.advance(1)?;
    }
    Ok(())
}

/// Returns the first value of the column's sequence that covers `furthest`, or `None` if the mark need not move.
fn mark_beyond(column: &Column, step: i64, furthest: i64) -> Result<Option<i64>> {
    let ahead_of = |value: i64| (i128::from(furthest) - i128::from(value)) * i128::from(step.signum());
    let is_covered = setting(column, HIGH_WATER_MARK).is_some_and(|mark| ahead_of(mark) <= 0);
    if is_covered || ahead_of(setting(column, IDENTITY_START).unwrap_or(1)) < 0 {
        return Ok(None);
    }
    HighWaterMark::first_from(column, step, furthest.into()).map(Some)
}

pub fn note(changes: &Changes, marks: &[HighWaterMark]) -> Option<String> {
    let moves = marks.iter().map(|mark| format!("{} to {}", changes.column_name(mark.column), mark.value)).join(", ");
    (!marks.is_empty()).then(|| format!("It moves the high-water mark of {moves}, so that no value is given twice."))
}
