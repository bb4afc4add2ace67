//! Row tracking: whether a table has it, and the hidden columns in which a row that has moved keeps its id.

use super::definition::Definition;
use super::schema::{Column, ColumnType};

pub const ROW_TRACKING: &str = "rowTracking";
pub const ROW_TRACKING_SUSPENDED: &str = "delta.rowTrackingSuspended";
/// This is Spark's name for the column.
pub const ROW_ID: &str = "_metadata.row_id";

/// The default row id and commit version that an `add` gives the rows of its file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct DefaultRowIds {
    pub base_row_id: i64,
    pub commit_version: Option<i64>,
}

/// Whether every new file must have row ids.
pub fn assigns_row_ids(definition: &Definition) -> bool {
    definition.protocol.has(ROW_TRACKING) && !definition.is_on(ROW_TRACKING_SUSPENDED)
}

/// Whether every row has an id, which writers keep when they copy or update it.
pub fn is_enabled(definition: &Definition) -> bool {
    assigns_row_ids(definition) && definition.is_on("delta.enableRowTracking")
}

fn stored_name(definition: &Definition, what: &str) -> Option<String> {
    definition.property(&format!("delta.rowTracking.materializedRow{what}ColumnName")).map(String::from)
}

/// Returns the row id column, which reads as null in a file that has no ids.
pub fn row_id(definition: &Definition) -> Column {
    Column { physical: stored_name(definition, "Id"), ..Column::plain(ROW_ID, ColumnType::RowId) }
}

/// Returns the row id and commit version columns, if new files must store them.
pub fn materialized(definition: &Definition) -> Option<[Column; 2]> {
    let id = Some(row_id(definition)).filter(|id| id.physical.is_some())?;
    let version = Column::plain(&stored_name(definition, "CommitVersion")?, ColumnType::RowCommitVersion);
    assigns_row_ids(definition).then_some([id, version])
}
