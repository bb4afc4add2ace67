//! Reads a few rows of each file in the picture, and marks those that the commit changed or hid.

use std::sync::Arc;

use arrow::datatypes::DataType;
use deltaglass_core::model::definition::plain_text;
use deltaglass_core::model::schema::ColumnMapping;
use deltaglass_core::model::{Column, ColumnType, Schema, row_tracking};
use deltaglass_core::{ErrorKind, Progress, Result, uninterrupted, words};
use deltaglass_table::log::raw;
use deltaglass_table::{CommitIndex, Table};
use itertools::Itertools;
use serde_json::Value;

use super::changes::{MAX_BYTES, RowChanges};
use super::data_files::{FileCard, FileState};
use crate::diff::view::CHANGE_TYPE;
use crate::rows::ranges::RowRanges;
use crate::rows::{Access, FileReader, Texts, texts};

const MAX_COLUMNS: usize = 3;
const MAX_ROWS: usize = 5;
const MAX_TEXT: usize = 40;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Cell {
    /// This is `None` for a null.
    pub text: Option<String>,
    /// Whether the file has this column at all. The table reads a null where it does not.
    pub is_stored: bool,
    pub is_changed: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum RowTag {
    Copied,
    Changed,
    Inserted,
    /// A deletion vector lists the row.
    Hidden,
    /// The row's `_change_type`.
    Change(String),
}

impl RowTag {
    pub fn name(&self) -> &str {
        match self {
            Self::Copied => "copied",
            Self::Changed => "changed",
            Self::Inserted => "new",
            Self::Hidden => "hidden",
            Self::Change(kind) => kind.trim_start_matches("update_"),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FileRow {
    pub cells: Vec<Cell>,
    pub tag: Option<RowTag>,
}

pub struct RowReader<'a> {
    table: &'a Arc<Table>,
    /// The table's columns, then the row id, and then the change type. It is `None` if no rows may be shown.
    schema: Option<Arc<Schema>>,
    own_columns: usize,
    shown: Vec<usize>,
    changes: Option<&'a RowChanges>,
}

impl<'a> RowReader<'a> {
    pub fn new(table: &'a Arc<Table>, commit_index: CommitIndex, changes: Option<&'a RowChanges>) -> Self {
        let sound = CommitIndex::FIRST.through(commit_index).rfind(|&at| table.commit(at).definition.is_ok());
        let snapshot = sound.and_then(|at| table.snapshot(at).ok());
        let Some((schema, snapshot)) = snapshot.and_then(|own| Some((own.readable_schema().ok()?, own))) else {
            return Self { table, schema: None, own_columns: 0, shown: Vec::new(), changes };
        };
        let own_columns = schema.columns.len();
        let order = changes.map_or_else(|| schema.all(), |changes| changes.column_order.clone());
        let mut shown = order.into_iter().take(MAX_COLUMNS).sorted().collect_vec();
        if row_tracking::is_enabled(&snapshot.definition) {
            shown.push(own_columns);
        }
        let row_id = Column { name: "row id".into(), ..row_tracking::row_id(&snapshot.definition) };
        let change_type = Column::plain(CHANGE_TYPE, ColumnType::Simple(DataType::Utf8));
        Self { table, schema: Some(schema.with_columns([row_id, change_type]).into()), own_columns, shown, changes }
    }

    pub fn column_names(&self) -> Vec<String> {
        self.schema.iter().flat_map(|schema| self.shown.iter().map(|&at| schema.columns[at].name.clone())).collect()
    }

    pub fn other_columns(&self) -> usize {
        self.own_columns.saturating_sub(MAX_COLUMNS)
    }

    /// A file that cannot be read keeps its card, with the reason.
    pub fn fill(&self, card: &mut FileCard, progress: &Progress) -> Result<()> {
        // Each byte from a bucket costs money, and nobody has asked for these rows.
        let is_costly = self.table.store.is_remote() && card.file.size > MAX_BYTES;
        let Some(schema) = self.schema.as_ref().filter(|_| !is_costly && !card.state.is_absent()) else {
            return Ok(());
        };
        match uninterrupted(self.read(schema, card, progress))? {
            Ok(()) => {}
            Err(error) if error.kind == ErrorKind::Missing && card.id.is_none() => card.state = FileState::Gone,
            Err(error) => card.damage = Some(words::sentence(&error.message)),
        }
        Ok(())
    }

    fn read(&self, schema: &Arc<Schema>, card: &mut FileCard, progress: &Progress) -> Result<()> {
        let reader = FileReader::open(&self.table.store, &card.file, schema, Access::Seek, progress)?;
        card.row_count = Some(reader.rows);
        let changes = self.changes.filter(|_| card.state == FileState::New);
        let hidden = reader.deleted()?;
        // A row is told from those that were changed by all of its values.
        let (columns, positions) = match changes {
            Some(_) => (schema.all(), RowRanges::range(0..reader.rows)),
            None => {
                let some = hidden.iter().take(MAX_ROWS / 2).chain(0..reader.rows).unique().take(MAX_ROWS).sorted();
                (self.shown.iter().copied().chain([self.own_columns + 1]).collect(), some.collect())
            }
        };
        let mut values = Vec::new();
        for batch in reader.read(&columns, &positions)? {
            values.extend(texts(&batch?)?);
        }
        let roots = reader.roots(&self.shown);
        let mut tagger = changes.map(Tagger::new);
        for (position, row) in positions.positions().zip(&values) {
            let (mut tag, before) = tagger.as_mut().map_or((None, None), |own| own.tag(&row[..self.own_columns]));
            if hidden.contains(position) {
                tag = Some(RowTag::Hidden);
            } else if card.state == FileState::ChangeData {
                tag = row.last().cloned().flatten().map(RowTag::Change);
            }
            let cell = |(&column, root): (&usize, &Option<usize>)| {
                let text = &row[columns.iter().position(|&own| own == column).unwrap_or_default()];
                let is_implied =
                    card.id.is_some() && (schema.columns[column].is_partition || column == self.own_columns);
                Cell {
                    text: text.as_ref().map(|text| words::clipped(text, MAX_TEXT).into()),
                    is_stored: root.is_some() || is_implied,
                    is_changed: before.and_then(|before| before.get(column)).is_some_and(|old| old != text),
                }
            };
            card.rows.push(FileRow { cells: self.shown.iter().zip(&roots).map(cell).collect(), tag });
        }
        keep_the_telling(&mut card.rows);
        if schema.mapping != ColumnMapping::None {
            let stored = reader.physical_schema().fields().iter().take(MAX_COLUMNS + 1);
            card.caption = Some(format!("stores {}", stored.map(|field| words::clipped(field.name(), 10)).join(", ")));
        } else if reader.rows > MAX_ROWS as u64 {
            card.caption = self.ranges(schema, card, progress)?;
        }
        Ok(())
    }

    /// Returns a text such as `x 0 to 9, y 4 to 7`, from the statistics in the log.
    fn ranges(&self, schema: &Schema, card: &FileCard, progress: &Progress) -> Result<Option<String>> {
        // A file from a checkpoint would cost a read of the whole checkpoint.
        let Some(id) = card.id.filter(|_| card.file.offset.is_some()) else { return Ok(None) };
        let mut stats = Value::Null;
        raw::each_add(&self.table.store, &self.table.index, &[id], progress, |_, add| {
            stats = add.get("stats").and_then(|text| text.as_str()?.parse().ok()).unwrap_or_default();
        })?;
        let range = |&at: &usize| {
            let column = &schema.columns[at];
            let [low, high] = ["minValues", "maxValues"].map(|bound| &stats[bound][column.physical_name()]);
            // JSON gives no other number exactly, and text may have been cut short.
            let is_exact = low.is_i64() && high.is_i64();
            is_exact.then(|| format!("{} {} to {}", column.name, plain_text(low), plain_text(high)))
        };
        let ranges = self.shown.iter().filter_map(range).join(", ");
        Ok(Some(ranges).filter(|text| !text.is_empty()))
    }
}

/// Keeps the first rows, but makes room for those that the commit changed or inserted.
fn keep_the_telling(rows: &mut Vec<FileRow>) {
    let is_dull = |at: &usize| matches!(rows[*at].tag, None | Some(RowTag::Copied));
    let kept: Vec<usize> = (0..rows.len()).sorted_by_key(is_dull).take(MAX_ROWS).sorted().collect();
    *rows = kept.into_iter().map(|at| rows[at].clone()).collect();
}

/// Finds a new file's rows among the commit's changes. Each change accounts for one row.
struct Tagger<'a> {
    updates: Vec<(&'a Texts, &'a Texts)>,
    inserted: Vec<&'a Texts>,
    /// Where every row is new, the file's own label says so.
    only_inserts: bool,
}

impl<'a> Tagger<'a> {
    fn new(changes: &'a RowChanges) -> Self {
        Self {
            updates: changes.after.iter().zip(&changes.before).collect(),
            inserted: changes.inserted.iter().collect(),
            only_inserts: changes.after.is_empty() && changes.copied == 0,
        }
    }

    /// Returns the row's tag, and its old values if it was changed.
    fn tag(&mut self, row: &[Option<String>]) -> (Option<RowTag>, Option<&'a Texts>) {
        if self.only_inserts {
            return (None, None);
        }
        if let Some(at) = self.updates.iter().position(|(after, _)| *after == row) {
            return (Some(RowTag::Changed), Some(self.updates.remove(at).1));
        }
        let Some(at) = self.inserted.iter().position(|inserted| *inserted == row) else {
            return (Some(RowTag::Copied), None);
        };
        self.inserted.remove(at);
        (Some(RowTag::Inserted), None)
    }
}
