//! Finds what each commit did to the row that is selected in a grid.

use std::sync::Arc;

use deltaglass_core::{Progress, Result};
use deltaglass_query::diff::row_history::{self, SelectedRow};
use deltaglass_query::diff::{ChangeView, Show};
use deltaglass_query::rows::{Mark, RowSource};
use deltaglass_table::{CommitIndex, Snapshot};

use crate::grid::sheet::{CELL_LIMIT, CellBlock, CellText, Sheet};

/// A key that is not unique can match many rows, and a history shows this many per commit.
const ROWS_PER_EVENT: u64 = 3;

/// What one commit did to one row.
pub struct RowEvent {
    pub commit_index: CommitIndex,
    pub mark: Mark,
    pub cells: Vec<(String, CellText)>,
}

pub struct RowHistory {
    /// A filter that finds the row.
    pub condition: String,
    /// The newest event comes first.
    pub events: Vec<RowEvent>,
    pub copied_by: Vec<CommitIndex>,
    pub notes: Vec<String>,
}

impl RowHistory {
    /// `key` holds the key columns that the user chose for this table, or is empty.
    pub fn of(snapshot: &Snapshot, sheet: &Sheet, row: u64, key: Vec<String>, progress: &Progress) -> Result<Self> {
        let selected = SelectedRow { source: &*sheet.source, pager: sheet.pager.as_deref(), key: &sheet.key, row };
        let (blame, condition) = row_history::follow(snapshot, &selected, &key, progress)?;
        let mut events = Vec::new();
        let mut copied_by = Vec::new();
        let gaps = blame.trace(progress, |event| {
            let view = ChangeView::new(event.changes, Show::All);
            let rows = 0..view.count().min(ROWS_PER_EVENT);
            let schema = view.schema();
            if rows.is_empty() {
                copied_by.push(event.commit_index);
            }
            let sheet = Sheet::new(Arc::new(view), None, Vec::new()).into();
            let columns = Vec::from_iter(0..schema.fields().len());
            let block = CellBlock::read(sheet, rows.clone(), &columns, CELL_LIMIT, progress)?;
            for row in rows {
                let Some(mark) = block.mark(row) else { continue };
                let cells = block.columns.iter().map(|(at, cells)| (schema.field(*at).name(), &cells[row as usize]));
                let changed = cells.filter(|(_, cell)| cell.before.is_some());
                let cells = changed.map(|(name, cell)| (name.clone(), cell.clone())).collect();
                events.push(RowEvent { commit_index: event.commit_index, mark, cells });
            }
            Ok(())
        })?;
        events.reverse();
        Ok(Self { condition, events, copied_by, notes: gaps.notes() })
    }
}
