//! Loads what the inspector shows about the selection.

mod around;
mod cell;
mod cell_diff;
mod column;
pub mod commit;
mod commit_fields;
pub mod draw;
pub mod exact_json;
mod file;
mod row;
mod row_history;

use std::sync::Arc;

use deltaglass_core::{Error, Progress, Result, words};
use deltaglass_query::analysis::explain::{self, Explained};
use deltaglass_query::analysis::file_detail::{self, FileDetail};
use deltaglass_query::diff::files::{self, FileEvent};
use deltaglass_query::profile::{self, Profile};
use deltaglass_table::{CommitIndex, FileId};
use serde_json::Value;

use crate::grid::sheet::{CellBlock, CellText, Sheet};
use crate::jobs::{Load, Same, Task, VersionTask};
use crate::session::Cursor;
use cell_diff::CellDiff;
use exact_json::{exact_json, json_tree};
use row_history::RowHistory;

/// The inspector shows this many characters of a cell.
const VALUE_LIMIT: usize = 20_000;
/// The inspector looks for a change in this many characters of a cell.
const DIFF_LIMIT: usize = 2_000_000;

pub struct CellValue {
    pub text: CellText,
    /// The value as a tree, if it is nested or is JSON text.
    pub tree: Option<Value>,
    /// The changes that an update made inside the value.
    pub diff: Option<CellDiff>,
}

/// Some columns of one row, each with its name.
pub type RowValues = Vec<(String, CellValue)>;

pub struct FileLife {
    id: FileId,
    pub events: Vec<(CommitIndex, FileEvent)>,
}

#[derive(Default)]
pub struct Inspector {
    /// Whether a selected cell shows with the rest of its row.
    pub shows_row: bool,
    /// Whether a commit shows with all its fields, and with what the other tables did then.
    shows_fields: bool,
    shows_other_tables: bool,
    /// Narrows a row to the columns with this in their names.
    pub column_search: String,
    row: Task<(Same<Sheet>, u64, Vec<usize>), RowValues>,
    file: Task<(FileId, u64), FileDetail>,
    life: Task<(FileId, usize), FileLife>,
    profile: VersionTask<(String, Option<String>), Profile>,
    value: Task<(Same<Sheet>, u64, usize), CellValue>,
    history: Task<(Same<Sheet>, u64, Vec<String>), RowHistory>,
    action: Task<Arc<str>, (Explained, Value)>,
}

fn read_values(sheet: Arc<Sheet>, row: u64, columns: &[usize], progress: &Progress) -> Result<RowValues> {
    let block = CellBlock::read(sheet, row..row + 1, columns, DIFF_LIMIT, progress)?;
    let mut values = Vec::new();
    for (column, mut cells) in block.columns {
        let Some(CellText { value, before }) = cells.pop() else {
            return Err(Error::internal(format!("there is no row {}.", row + 1)));
        };
        let diff = before.clone().flatten().zip(value.as_ref()).and_then(|(old, new)| CellDiff::of(&old, new));
        let tree = value.as_deref().and_then(json_tree);
        let short = |text: Option<String>| text.map(|text| words::clipped(&text, VALUE_LIMIT).into_owned());
        let text = CellText { value: short(value), before: before.map(short) };
        values.push((block.sheet.names[column].clone(), CellValue { text, tree, diff }));
    }
    Ok(values)
}

impl Inspector {
    pub fn file(&mut self, cursor: &Cursor, id: FileId) -> Load<FileDetail> {
        let table = cursor.table.clone();
        self.file.get(&cursor.jobs, (id, cursor.files_generation), move |_, progress| {
            file_detail::file_detail(&table, id, progress)
        })
    }

    pub fn life(&mut self, cursor: &Cursor, id: FileId) -> Option<Arc<FileLife>> {
        let table = cursor.table.clone();
        let load = self.life.get_queued(&cursor.jobs, (id, table.commit_count()), move |_, _| {
            Ok(FileLife { id, events: files::events_of(&table.index, id) })
        });
        load.latest().filter(|life| life.id == id).cloned()
    }

    pub fn profile(&mut self, cursor: &Cursor, column: &str, filter: Option<String>) -> Load<Profile> {
        let at = cursor.clone();
        let key = (column.into(), filter);
        self.profile.get(cursor, None, key, move |(column, filter), progress| {
            profile::of_column(&at.snapshot()?, filter.as_deref(), &column, progress)
        })
    }

    pub fn value(&mut self, cursor: &Cursor, sheet: &Arc<Sheet>, row: u64, column: usize) -> Load<CellValue> {
        self.value.get(&cursor.jobs, (Same(sheet.clone()), row, column), move |(Same(sheet), ..), progress| {
            Ok(read_values(sheet, row, &[column], progress)?.remove(0).1)
        })
    }

    pub fn row(&mut self, cursor: &Cursor, sheet: &Arc<Sheet>, row: u64, columns: Vec<usize>) -> Load<RowValues> {
        self.row.get(&cursor.jobs, (Same(sheet.clone()), row, columns), |(Same(sheet), row, columns), progress| {
            read_values(sheet, row, &columns, progress)
        })
    }

    /// `key` holds the key columns that the user chose for this table, or is empty.
    pub fn history(
        &mut self,
        cursor: &Cursor,
        sheet: &Arc<Sheet>,
        row: u64,
        key: Vec<String>,
    ) -> Option<Load<RowHistory>> {
        let mut snapshot = sheet.snapshot.clone()?;
        snapshot.table = cursor.table.clone();
        let wanted = (Same(sheet.clone()), row, key);
        Some(self.history.get(&cursor.jobs, wanted, move |(Same(sheet), row, key), progress| {
            RowHistory::of(&snapshot, &sheet, row, key, progress)
        }))
    }

    /// `commit_index` is the version that the line belongs to.
    pub fn action(&mut self, cursor: &Cursor, commit_index: CommitIndex, line: &Arc<str>) -> Load<(Explained, Value)> {
        let table = cursor.table.clone();
        self.action.get(&cursor.jobs, line.clone(), move |line, _| {
            Ok((explain::action(&line, &table, commit_index), exact_json(&line).unwrap_or_else(|| Value::from(&*line))))
        })
    }
}
