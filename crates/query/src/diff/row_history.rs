//! Follows one row through the history, by its row id, its key or its values.

use std::sync::Arc;

use datafusion::logical_expr::utils::conjunction;
use datafusion::logical_expr::{Expr, ident, lit};
use deltaglass_core::model::Schema;
use deltaglass_core::model::row_tracking::{self, ROW_ID};
use deltaglass_core::{Progress, Result, bail};
use deltaglass_sql::expr;
use deltaglass_table::Snapshot;

use super::blame::Blame;
use super::key;
use super::row_diff::NetChange;
use crate::rows::row_condition::{self, Pin};
use crate::rows::{Filter, Pager, RowSource, Spool};

/// One row among those that a user is looking at.
pub struct SelectedRow<'a> {
    pub source: &'a dyn RowSource,
    /// The same rows, if their places in the table's files are known.
    pub pager: Option<&'a Pager>,
    /// The key that the rows were paired by, if they are changes.
    pub key: &'a [String],
    pub row: u64,
}

/// Returns the blame of that row alone, and a condition that finds it. `key` is the user's choice, and may be empty.
pub fn follow(
    snapshot: &Snapshot,
    selected: &SelectedRow<'_>,
    key: &[String],
    progress: &Progress,
) -> Result<(Blame, String)> {
    let follows_id = key.is_empty() && row_tracking::is_enabled(&snapshot.definition);
    let pins = pins(snapshot, selected, key, progress)?;
    let id = if follows_id { row_id(snapshot, selected, &pins, progress)? } else { None };
    Ok((blame(snapshot, &pins, id)?, row_condition::of_row(&pins)))
}

/// Returns the values that find this row in any version: its key if it has one, and otherwise all its plain values.
fn pins(snapshot: &Snapshot, selected: &SelectedRow<'_>, chosen: &[String], progress: &Progress) -> Result<Vec<Pin>> {
    let SelectedRow { source, key, row, .. } = *selected;
    let schema = source.schema();
    let is_plain = |at: &usize| {
        let data_type = schema.field(*at).data_type();
        row_condition::can_pin(data_type) && !data_type.is_floating()
    };
    let places = |names: &[String]| {
        names.iter().map(|name| schema.index_of(name).ok().filter(is_plain)).collect::<Option<Vec<_>>>()
    };
    let mut columns = [key, chosen].into_iter().filter(|names| !names.is_empty()).find_map(places);
    let first_columns: Vec<usize> = (0..schema.fields().len().min(64)).collect();
    if columns.is_none() {
        let batch =
            source.page(row.saturating_sub(500)..source.count().min(row + 500), &first_columns, progress)?.batch;
        let mut sample = Spool::new(batch.schema());
        sample.push(batch)?;
        let sample = Arc::new(sample);
        let net_change = NetChange { deleted: sample.clone(), inserted: sample, copied: 0 };
        columns = key::suggest(&snapshot.table, snapshot.table.commit_indexes(), &net_change)?
            .and_then(|found| places(&found.columns));
    }
    let columns = columns.unwrap_or_else(|| first_columns.into_iter().filter(is_plain).collect());
    if columns.is_empty() {
        bail!(Unsupported, "no column can identify this row, so it has no history to follow.");
    }
    Pin::all_of(&source.page(row..row + 1, &columns, progress)?.batch, 0)
}

fn exact(pins: &[Pin]) -> Expr {
    conjunction(pins.iter().map(Pin::exact_test)).unwrap_or(lit(true))
}

fn filter_of(test: Expr, schema: &Schema) -> Result<Filter> {
    Filter::new(expr::semantics::simplified(test, &schema.arrow)?, schema)
}

/// Returns `None` if the row's position is unknown and the pins do not find exactly one row in this version.
fn row_id(snapshot: &Snapshot, selected: &SelectedRow<'_>, pins: &[Pin], progress: &Progress) -> Result<Option<i64>> {
    if let Some(pager) = selected.pager {
        return pager.row_id(selected.row, progress);
    }
    let schema = snapshot.readable_schema()?;
    let filter = filter_of(exact(pins), &schema)?;
    let files = filter.skip(&snapshot.table, &schema, snapshot.file_ids().collect(), progress)?.kept;
    let found = Pager::filtered(snapshot, &filter, &files, 2, progress)?;
    if found.count() == 1 { found.row_id(0, progress) } else { Ok(None) }
}

fn blame(snapshot: &Snapshot, pins: &[Pin], id: Option<i64>) -> Result<Blame> {
    let schema = snapshot.readable_schema()?;
    let Some(id) = id else {
        let key = Vec::from_iter(pins.iter().map(|pin| pin.column.clone()));
        return Blame::new(snapshot, filter_of(exact(pins), &schema)?, Some(&key));
    };
    let schema = Arc::new(schema.with_columns([row_tracking::row_id(&snapshot.definition)]));
    // In versions from before row tracking, only its values can find the row.
    let test = ident(ROW_ID).eq(lit(id)).or(ident(ROW_ID).is_null().and(exact(pins)));
    let filter = filter_of(test, &schema)?;
    Blame::in_columns(snapshot, schema, filter, Some(&[ROW_ID.into()]))
}
