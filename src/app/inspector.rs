//! What the inspector needs to know about the selection.

use std::sync::Arc;

use arrow::datatypes::DataType;
use serde_json::Value;

use super::session::Cursor;
use super::sheet::{CellText, Patch, Sheet};
use super::task::{Load, Same, Task};
use super::trailing::Trailing;
use crate::delta::diff::blame::Blame;
use crate::delta::diff::files::{self, FileEvent};
use crate::delta::diff::key;
use crate::delta::diff::net::Net;
use crate::delta::diff::view::{ChangeView, Show};
use crate::delta::inspect::{self, FileDetail};
use crate::delta::log::{FileId, Step};
use crate::delta::rows::filter::Filter;
use crate::delta::rows::spool::Spool;
use crate::delta::rows::text::cell;
use crate::delta::rows::{Mark, RowSource};
use crate::delta::sql::profile::{self, Profile};
use crate::delta::sql::tokens::{quoted_name, quoted_text};
use crate::delta::{Error, Progress, Result, Snapshot, bail};
use crate::learn::explain::{self, Explained};

/// The inspector shows this many characters of a cell.
const VALUE_LIMIT: usize = 20_000;
/// A key that is not unique can match many rows, and a history shows this many per commit.
const ROWS_PER_EVENT: u64 = 3;

pub struct CellValue {
    pub text: CellText,
    /// The value as a tree, if it is nested.
    pub tree: Option<Value>,
}

/// What one commit did to one row.
pub struct RowEvent {
    pub step: Step,
    pub mark: Mark,
    pub cells: Vec<(String, CellText)>,
}

pub struct RowHistory {
    pub condition: String,
    /// Newest first.
    pub events: Vec<RowEvent>,
    pub copied_by: Vec<Step>,
    pub notes: Vec<String>,
}

pub struct FileLife {
    id: FileId,
    pub events: Vec<(Step, FileEvent)>,
}

#[derive(Default)]
pub struct Inspector {
    file: Task<(FileId, u64), FileDetail>,
    life: Task<(FileId, usize), FileLife>,
    profile: Trailing<(String, String), Profile>,
    value: Task<(Same<Sheet>, u64, usize), CellValue>,
    history: Task<(Same<Sheet>, u64, Vec<String>), RowHistory>,
    action: Task<Arc<str>, (Explained, Value)>,
}

impl Inspector {
    pub fn file(&mut self, cursor: &Cursor, id: FileId) -> Load<FileDetail> {
        let table = cursor.table.clone();
        self.file
            .get(&cursor.jobs, (id, cursor.disk_looks), move |_, progress| inspect::file_detail(&table, id, progress))
    }

    pub fn life(&mut self, cursor: &Cursor, id: FileId) -> Option<Arc<FileLife>> {
        let table = cursor.table.clone();
        let load = self.life.get_in_turn(&cursor.jobs, (id, table.steps()), move |_, _| {
            Ok(FileLife { id, events: files::events_of(&table.index, id) })
        });
        load.latest().filter(|life| life.id == id).cloned()
    }

    pub fn profile(&mut self, cursor: &Cursor, column: &str, filter: &str) -> Load<Profile> {
        let (at, key) = (cursor.clone(), (column.into(), filter.trim().into()));
        self.profile.get(cursor, None, key, move |(column, filter), progress| {
            let snapshot = at.snapshot()?;
            let schema = snapshot.definition.readable_schema()?;
            let filter = (!filter.is_empty()).then(|| Filter::parse(&filter, &schema)).transpose()?;
            profile::profile(&snapshot, filter.as_ref(), &schema.columns[schema.find(&column)?].name, progress)
        })
    }

    pub fn value(&mut self, cursor: &Cursor, sheet: &Arc<Sheet>, row: u64, column: usize) -> Load<CellValue> {
        self.value.get(&cursor.jobs, (Same(sheet.clone()), row, column), move |(Same(sheet), ..), _| {
            let is_nested = sheet.schema.field(column).data_type().is_nested() || sheet.captions[column] == "variant";
            let patch = Patch::read(sheet, row..row + 1, &[column], VALUE_LIMIT)?;
            let Some(text) = patch.cell(row, column).cloned() else {
                return Err(Error::internal(format!("there is no row {}.", row + 1)));
            };
            Ok(CellValue { tree: text.value.as_ref().filter(|_| is_nested).and_then(|json| exact_json(json)), text })
        })
    }

    /// `key` is the one that the user chose for this table, if any.
    pub fn history(
        &mut self,
        cursor: &Cursor,
        sheet: &Arc<Sheet>,
        row: u64,
        key: Vec<String>,
    ) -> Option<Load<RowHistory>> {
        let mut snapshot = sheet.snapshot.clone()?;
        snapshot.table = cursor.table.clone();
        Some(self.history.get(
            &cursor.jobs,
            (Same(sheet.clone()), row, key),
            move |(Same(sheet), row, key), progress| {
                trace(&snapshot, condition(&snapshot, &sheet, row, key)?, progress)
            },
        ))
    }

    /// `step` is the version that the line belongs to.
    pub fn action(&mut self, cursor: &Cursor, step: Step, line: &Arc<str>) -> Load<(Explained, Value)> {
        let table = cursor.table.clone();
        self.action.get(&cursor.jobs, line.clone(), move |line, _| {
            Ok((explain::action(&line, &table, step), exact_json(&line).unwrap_or_else(|| Value::from(&*line))))
        })
    }
}

/// JSON in which a number that a float would round is kept as text.
pub fn exact_json(text: &str) -> Option<Value> {
    fn convert(raw: &serde_json::value::RawValue, depth: usize) -> Option<Value> {
        let text = raw.get();
        Some(match text.as_bytes().first().filter(|_| depth < 100)? {
            b'{' => {
                let mut fields: Vec<_> =
                    serde_json::from_str::<std::collections::HashMap<String, &serde_json::value::RawValue>>(text)
                        .ok()?
                        .into_iter()
                        .collect();
                fields.sort_by_key(|(_, value)| value.get().as_ptr());
                Value::Object(
                    fields
                        .into_iter()
                        .map(|(name, value)| Some((name, convert(value, depth + 1)?)))
                        .collect::<Option<_>>()?,
                )
            }
            b'[' => serde_json::from_str::<Vec<_>>(text)
                .ok()?
                .into_iter()
                .map(|item| convert(item, depth + 1))
                .collect::<Option<Value>>()?,
            _ => serde_json::from_str(text)
                .ok()
                .filter(|value: &Value| !value.is_f64() || value.to_string().eq(text))
                .unwrap_or(text.into()),
        })
    }
    convert(serde_json::from_str(text).ok()?, 0)
}

/// SQL that finds this row in any version: by its key, or else by all its plain values.
fn condition(snapshot: &Snapshot, sheet: &Sheet, row: u64, chosen: Vec<String>) -> Result<String> {
    let schema = &sheet.schema;
    let is_plain = |at: &usize| {
        let data_type = schema.field(*at).data_type();
        !data_type.is_nested() && !data_type.is_floating() && !data_type.is_binary()
    };
    let places = |names: &[String]| {
        names.iter().map(|name| schema.index_of(name).ok().filter(is_plain)).collect::<Option<Vec<_>>>()
    };
    let mut columns =
        [&sheet.key, &chosen].into_iter().filter(|names| !names.is_empty()).find_map(|names| places(names));
    let first_columns: Vec<usize> = (0..schema.fields().len().min(64)).collect();
    if columns.is_none() {
        let batch = sheet.source.page(row.saturating_sub(500)..sheet.rows.min(row + 500), &first_columns)?.batch;
        let mut sample = Spool::new(batch.schema());
        sample.push(batch)?;
        let sample = Arc::new(sample);
        let net = Net { deleted: sample.clone(), inserted: sample, copied: 0 };
        columns =
            key::suggest(&snapshot.table, 0..snapshot.table.steps(), &net)?.and_then(|found| places(&found.columns));
    }
    let columns = columns.unwrap_or_else(|| first_columns.into_iter().filter(is_plain).collect());
    if columns.is_empty() {
        bail!(Unsupported, "no column can identify this row, so it has no history to follow.");
    }
    let batch = sheet.source.page(row..row + 1, &columns)?.batch;
    let schema = batch.schema();
    let parts = schema.fields().iter().zip(batch.columns()).map(|(field, values)| {
        let name = quoted_name(field.name());
        Ok(match cell(values, 0)? {
            None => format!("{name} IS NULL"),
            Some(text) if field.data_type().is_numeric() || *field.data_type() == DataType::Boolean => {
                format!("{name} = {text}")
            }
            Some(text) => format!("{name} = {}", quoted_text(&text)),
        })
    });
    Ok(parts.collect::<Result<Vec<_>>>()?.join(" AND "))
}

fn trace(snapshot: &Snapshot, condition: String, progress: &Progress) -> Result<RowHistory> {
    let (mut events, mut copied_by) = (Vec::new(), Vec::new());
    let gaps = Blame::new(snapshot, &condition)?.trace(progress, |event| {
        let view = ChangeView { changes: event.changes, show: Show::All };
        let (rows, schema) = (0..view.count().min(ROWS_PER_EVENT), view.schema());
        copied_by.extend(rows.is_empty().then_some(event.step));
        let sheet = Sheet::new(Arc::new(view), None, Vec::new()).into();
        let patch =
            Patch::read(sheet, rows.clone(), &Vec::from_iter(0..schema.fields().len()), super::sheet::CELL_LIMIT)?;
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
    Ok(RowHistory { condition, events, copied_by, notes: gaps.notes() })
}
