//! Turns cells that were typed into a grid, and rows that were deleted there, into one statement.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::RecordBatch;
use deltaglass_core::model::field_keys::GENERATION;
use deltaglass_core::model::{Column, ColumnType};
use deltaglass_core::{Error, Progress, Result, bail, error};
use deltaglass_sql::sql_text;
use deltaglass_table::{FileId, Snapshot};
use hashbrown::HashMap;
use itertools::Itertools;

use crate::rows::row_condition::{self, Pin};
use crate::rows::{Pager, Place, RowPositions, RowSource};
use crate::sql::file_column::file_path;

/// A statement names each row, so it cannot hold many.
const MAX_ROWS: u64 = 500;
/// A row is told from others by its first column, or else by a few more.
const NAMING_COLUMNS: [usize; 3] = [1, 2, 4];
/// Where values cannot tell a row from its copies, a statement names its position so.
const ROW_INDEX: &str = "_metadata.row_index";

/// A row by its file's path and its position there, which mean the same at every version.
pub type RowAddress = (Arc<str>, u64);

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum RowEdit {
    /// Maps a column's name to its new text. A null is `None`.
    Cells(BTreeMap<String, Option<String>>),
    Deleted,
}

pub type HandEdits = BTreeMap<RowAddress, RowEdit>;

pub struct HandStatement {
    /// The statement calls the table `t`.
    pub text: String,
    /// The rows that it is meant to change, and no others.
    pub places: RowPositions,
}

/// Says why a column's cells cannot be typed as text, if they cannot.
pub fn refusal(column: &Column) -> Option<&'static str> {
    match &column.kind {
        _ if column.identity_step().is_some() => Some("The table numbers this column itself."),
        _ if column.text(GENERATION).is_some() => Some("The table computes this column from others."),
        ColumnType::Simple(data_type) if row_condition::can_pin(data_type) => None,
        _ => Some("A value of this type is edited in the SQL view."),
    }
}

pub fn check_count(rows: u64) -> Result<()> {
    if rows > MAX_ROWS {
        bail!(
            OverLimit,
            "at most {MAX_ROWS} rows can be edited by hand at once.",
            hint = "For more, use the SQL view."
        );
    }
    Ok(())
}

pub fn statement(edits: &HandEdits, latest: &Snapshot, progress: &Progress) -> Result<HandStatement> {
    let live: HashMap<&str, FileId> = latest.file_ids().map(|id| (&*latest.file(id).path, id)).collect();
    let mut rows = Vec::new();
    for ((path, position), edit) in edits {
        rows.push((Place { file: *live.get(&**path).ok_or_else(moved_on)?, position: *position }, edit));
    }
    rows.sort_by_key(|(place, _)| *place);
    let mut places = RowPositions::default();
    rows.iter().for_each(|(place, _)| places.delete(*place));
    let (any, each) = conditions(&rows, &places, latest, progress)?;

    let assignments = |cells: &BTreeMap<String, Option<String>>| {
        let value = |text: &Option<String>| text.as_deref().map_or("NULL".into(), sql_text::text);
        cells.iter().map(|(name, text)| format!("{} = {}", sql_text::name(name), value(text))).join(", ")
    };
    let text = match rows.iter().map(|(_, edit)| *edit).all_equal_value() {
        Ok(RowEdit::Deleted) => format!("DELETE FROM t WHERE {any}"),
        Ok(RowEdit::Cells(cells)) => format!("UPDATE t SET {} WHERE {any}", assignments(cells)),
        Err(_) => {
            let mut lines = vec![format!("MERGE INTO t USING (SELECT 1 AS `(once)`) ON {any}")];
            for ((_, edit), condition) in rows.iter().zip(each) {
                if let RowEdit::Cells(cells) = edit {
                    lines.push(format!("WHEN MATCHED AND {condition} THEN UPDATE SET {}", assignments(cells)));
                }
            }
            if rows.iter().any(|(_, edit)| **edit == RowEdit::Deleted) {
                lines.push("WHEN MATCHED THEN DELETE".into());
            }
            lines.join("\n")
        }
    };
    Ok(HandStatement { text, places })
}

pub fn moved_on() -> Error {
    error!(
        Conflict,
        "a commit has changed or moved one of the rows since it was edited here.",
        hint = "Nothing was changed. Discard the edits, and make them again."
    )
}

/// Returns a condition for all the rows, and one for each. It names them by values wherever those tell them apart.
fn conditions(
    rows: &[(Place, &RowEdit)],
    places: &RowPositions,
    latest: &Snapshot,
    progress: &Progress,
) -> Result<(String, Vec<String>)> {
    check_count(rows.len() as u64)?;
    let schema = latest.readable_schema()?;
    let is_plain = |column: &Column| {
        matches!(&column.kind, ColumnType::Simple(data_type) if row_condition::can_pin(data_type))
            && column.collation().is_none()
    };
    let plain = schema.columns.iter().positions(is_plain).collect_vec();
    let pager = Pager::of_positions(latest, &places.dropped)?;
    let values = |count: usize| -> Result<RecordBatch> {
        Ok(pager.page(0..pager.count(), &plain[..count.min(plain.len())], progress)?.batch)
    };
    let of_each = |batch: &RecordBatch| -> Result<Vec<String>> {
        (0..batch.num_rows()).map(|row| Ok(row_condition::of_row(&Pin::all_of(batch, row)?))).collect()
    };
    for count in NAMING_COLUMNS.into_iter().filter(|_| !plain.is_empty()) {
        let batch = values(count)?;
        let (any, each) = (row_condition::of_rows(&batch)?, of_each(&batch)?);
        let matching = Pager::matching(latest, Some(&any), pager.count() + 1, progress)?.count();
        if matching == pager.count() && each.iter().all_unique() {
            return Ok((any, each));
        }
    }
    let in_file = |file: FileId| -> Result<String> {
        let path = file_path(&latest.table.store.locate(&latest.file(file).path))?;
        Ok(format!("_metadata.file_path = {}", sql_text::text(&path)))
    };
    let mut files = Vec::new();
    for (&file, positions) in &places.dropped {
        files.push(format!("{} AND {ROW_INDEX} IN ({})", in_file(file)?, positions.iter().join(", ")));
    }
    let each =
        rows.iter().map(|(place, _)| Ok(format!("{} AND {ROW_INDEX} = {}", in_file(place.file)?, place.position)));
    // The values are not needed, but they spare reading the files that cannot hold the rows.
    let values = if plain.is_empty() { "true".into() } else { row_condition::of_rows(&values(1)?)? };
    Ok((format!("({values}) AND ({})", files.join(" OR ")), each.collect::<Result<_>>()?))
}
