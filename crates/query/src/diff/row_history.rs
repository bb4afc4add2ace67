//! What each commit did to the row that is selected in a grid.

use std::sync::Arc;

use datafusion::logical_expr::utils::conjunction;
use datafusion::logical_expr::{Expr, ident, lit};
use deltaglass_core::model::row_tracking::{self, ROW_ID};
use deltaglass_core::model::schema::Schema;
use deltaglass_core::{Progress, Result, bail};
use deltaglass_query::diff::blame::Blame;
use deltaglass_query::diff::key;
use deltaglass_query::diff::row_diff::NetChange;
use deltaglass_query::diff::view::{ChangeView, Show};
use deltaglass_query::rows::filter::Filter;
use deltaglass_query::rows::pager::Pager;
use deltaglass_query::rows::spool::Spool;
use deltaglass_query::rows::{Mark, RowSource};
use deltaglass_sql::expr;
use deltaglass_table::Snapshot;
use deltaglass_table::log::Step;

use crate::grid::row_condition::{self, Pin};
use crate::grid::sheet::{CellText, Patch, Sheet};

/// A key that is not unique can match many rows, and a history shows this many per commit.
const ROWS_PER_EVENT: u64 = 3;

/// What one commit did to one row.
pub struct RowEvent {
    pub step: Step,
    pub mark: Mark,
    pub cells: Vec<(String, CellText)>,
}

pub struct RowHistory {
    pins: Vec<Pin>,
    /// Newest first.
    pub events: Vec<RowEvent>,
    pub copied_by: Vec<Step>,
    pub notes: Vec<String>,
}

impl RowHistory {
    /// `key` is the one that the user chose for this table, or empty.
    pub fn of(snapshot: &Snapshot, sheet: &Sheet, row: u64, key: Vec<String>, progress: &Progress) -> Result<Self> {
        let follows_id = key.is_empty() && row_tracking::is_enabled(&snapshot.definition);
        let pins = pins(snapshot, sheet, row, key, progress)?;
        let id = if follows_id { row_id(snapshot, sheet, row, &pins, progress)? } else { None };
        trace(snapshot, pins, id, progress)
    }

    /// A filter that finds the row.
    pub fn condition(&self) -> String {
        row_condition::of_row(&self.pins)
    }
}

/// What finds this row in any version: its key, or else all its plain values.
fn pins(snapshot: &Snapshot, sheet: &Sheet, row: u64, chosen: Vec<String>, progress: &Progress) -> Result<Vec<Pin>> {
    let schema = &sheet.schema;
    let is_plain = |at: &usize| {
        let data_type = schema.field(*at).data_type();
        row_condition::can_pin(data_type) && !data_type.is_floating()
    };
    let places = |names: &[String]| {
        names.iter().map(|name| schema.index_of(name).ok().filter(is_plain)).collect::<Option<Vec<_>>>()
    };
    let mut columns =
        [&sheet.key, &chosen].into_iter().filter(|names| !names.is_empty()).find_map(|names| places(names));
    let first_columns: Vec<usize> = (0..schema.fields().len().min(64)).collect();
    if columns.is_none() {
        let batch =
            sheet.source.page(row.saturating_sub(500)..sheet.rows.min(row + 500), &first_columns, progress)?.batch;
        let mut sample = Spool::new(batch.schema());
        sample.push(batch)?;
        let sample = Arc::new(sample);
        let net_change = NetChange { deleted: sample.clone(), inserted: sample, copied: 0 };
        columns = key::suggest(&snapshot.table, snapshot.table.steps(), &net_change)?
            .and_then(|found| places(&found.columns));
    }
    let columns = columns.unwrap_or_else(|| first_columns.into_iter().filter(is_plain).collect());
    if columns.is_empty() {
        bail!(Unsupported, "no column can identify this row, so it has no history to follow.");
    }
    Pin::all_of(&sheet.source.page(row..row + 1, &columns, progress)?.batch, 0)
}

fn exact(pins: &[Pin]) -> Expr {
    conjunction(pins.iter().map(Pin::exact_test)).unwrap_or(lit(true))
}

fn filter_of(test: Expr, schema: &Schema) -> Result<Filter> {
    Filter::new(expr::semantics::simplified(test, &schema.arrow)?, schema)
}

/// `None` if the sheet does not know the row's place, and the pins do not find just one row in this version.
fn row_id(snapshot: &Snapshot, sheet: &Sheet, row: u64, pins: &[Pin], progress: &Progress) -> Result<Option<i64>> {
    if let Some(pager) = &sheet.pager {
        return pager.row_id(row, progress);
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
    // Before the table tracked rows, only its values can find it.
    let test = ident(ROW_ID).eq(lit(id)).or(ident(ROW_ID).is_null().and(exact(pins)));
    let filter = filter_of(test, &schema)?;
    Blame::in_columns(snapshot, schema, filter, Some(&[ROW_ID.into()]))
}

fn trace(snapshot: &Snapshot, pins: Vec<Pin>, id: Option<i64>, progress: &Progress) -> Result<RowHistory> {
    let mut events = Vec::new();
    let mut copied_by = Vec::new();
    let gaps = blame(snapshot, &pins, id)?.trace(progress, |event| {
        let view = ChangeView::new(event.changes, Show::All);
        let rows = 0..view.count().min(ROWS_PER_EVENT);
        let schema = view.schema();
        if rows.is_empty() {
            copied_by.push(event.step);
        }
        let sheet = Sheet::new(Arc::new(view), None, Vec::new()).into();
        let patch = Patch::read(
            sheet,
            rows.clone(),
            &Vec::from_iter(0..schema.fields().len()),
            crate::grid::sheet::CELL_LIMIT,
            progress,
        )?;
        events.extend(rows.filter_map(|row| {
            let cells =
                patch.columns.iter().map(|(at, cells)| (schema.field(*at).name().clone(), cells[row as usize].clone()));
            Some(RowEvent {
                step: event.step,
                mark: patch.mark(row)?,
                cells: cells.filter(|(_, cell)| cell.before.is_some()).collect(),
            })
        }));
        Ok(())
    })?;
    events.reverse();
    Ok(RowHistory { pins, events, copied_by, notes: gaps.notes() })
}
