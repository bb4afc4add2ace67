//! Sorts new rows into partitions, and formats each partition's values for the log.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::DataType;
use deltaglass_core::model::schema::ColumnMapping;
use deltaglass_core::model::text::cell;
use deltaglass_core::model::{Column, ColumnType, Definition, Schema};
use deltaglass_core::{Result, bail};
use deltaglass_query::diff::changes::key_prints;
use deltaglass_query::diff::fingerprint;
use deltaglass_query::rows::{RowSource, Spool, partition, spool};
use deltaglass_table::plain::partitions::HIVE_NULL;
use deltaglass_table::{FileId, Store, Table};
use hashbrown::HashMap;
use itertools::Itertools;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Map, Value};

use super::writer::folder_of_file;

/// File systems allow 255 bytes in a name.
const MAX_NAME_BYTES: usize = 200;

pub struct Partitions {
    store: Store,
    mapping: ColumnMapping,
    /// The partition columns with their positions, in the order of their folders.
    columns: Vec<(usize, Column)>,
    /// The logged text of each value, by column. A time without a zone must keep its text, since Spark reads it in the
    /// session's zone.
    logged_values: Vec<HashMap<u128, Option<String>>>,
    /// The path of a file of each partition that has been seen.
    files: HashMap<Vec<u128>, Arc<str>>,
}

pub struct Part {
    pub values: Value,
    /// The folder may not exist yet.
    pub folder: String,
    pub rows: Spool,
}

fn prints(values: &ArrayRef) -> Result<Vec<u128>> {
    fingerprint::of_rows(std::slice::from_ref(values), values.len())
}

impl Partitions {
    pub fn new(store: &Store, definition: &Definition) -> Result<Self> {
        let schema = definition.readable_schema()?;
        let column = |name: &String| schema.find(name).map(|at| (at, schema.columns[at].clone()));
        let columns: Vec<_> = definition.metadata.partition_columns.iter().map(column).try_collect()?;
        let logged_values = vec![HashMap::new(); columns.len()];
        Ok(Self { store: store.clone(), mapping: schema.mapping, logged_values, columns, files: HashMap::new() })
    }

    /// Records the partition values of some files, which `schema` reads as the latest columns. Later files win.
    pub fn learn(&mut self, table: &Table, schema: &Schema, files: &[FileId]) -> Result<()> {
        let files = files.iter().map(|&id| &table.index.files[id]).collect_vec();
        let partitions = files.iter().map(|file| &*file.partition);
        let mut keys = vec![Vec::new(); files.len()];
        for ((at, _), logged_values) in self.columns.iter().zip(&mut self.logged_values) {
            let column = &schema.columns[*at];
            if !column.is_partition {
                continue;
            }
            let values = prints(&partition::values(column, partitions.clone())?)?;
            for (print, partition, key) in itertools::izip!(values, partitions.clone(), &mut keys) {
                logged_values.insert(print, partition.get(column.physical_name()).map(String::from));
                key.push(print);
            }
        }
        self.files.extend(keys.into_iter().zip(files.iter().map(|file| file.path.clone())));
        Ok(())
    }

    /// `rows` start with every column of the table.
    pub fn split(&self, rows: Spool) -> Result<Vec<Part>> {
        if rows.count() == 0 {
            return Ok(Vec::new());
        }
        if self.columns.is_empty() {
            return Ok(vec![Part { values: Map::new().into(), folder: String::new(), rows }]);
        }
        let positions = self.columns.iter().map(|(at, _)| *at).collect_vec();
        let mut numbers: HashMap<u128, usize> = HashMap::new();
        let mut places = Vec::new();
        for batch in rows.batches() {
            let batch = batch?;
            for (row, print) in key_prints(&batch, &positions)?.into_iter().enumerate() {
                if !numbers.contains_key(&print) {
                    numbers.insert(print, places.len());
                    places.push(self.place_of(&batch.slice(row, 1))?);
                }
            }
        }
        let choose =
            |batch: &RecordBatch| Ok(key_prints(batch, &positions)?.iter().map(|print| numbers[print]).collect());
        let spools = spool::distribute(rows.batches(), &rows.schema(), places.len(), choose)?;
        Ok(places.into_iter().zip(spools).map(|((values, folder), rows)| Part { values, folder, rows }).collect())
    }

    /// The partition values of one row, and their folder.
    fn place_of(&self, row: &RecordBatch) -> Result<(Value, String)> {
        let mut values = Map::new();
        let mut key = Vec::new();
        let mut names = Vec::new();
        for ((at, column), logged_values) in self.columns.iter().zip(&self.logged_values) {
            let print = prints(row.column(*at))?[0];
            let text =
                logged_values.get(&print).cloned().map_or_else(|| partition_text(column, row.column(*at)), Ok)?;
            names.push(folder_name(column, text.as_deref()));
            values.insert(column.physical_name().into(), text.into());
            key.push(print);
        }
        let folder = match self.files.get(&key) {
            Some(path) => folder_of_file(&self.store, path)?,
            // With column mapping, a folder's name would outlive the column's.
            None if self.mapping != ColumnMapping::None => String::new(),
            None if names.iter().any(|name| name.len() > MAX_NAME_BYTES) => String::new(),
            None => names.join("/"),
        };
        Ok((values.into(), folder))
    }
}

/// Names a partition's folder as Hive does, such as `day=2026-03-01`.
fn folder_name(column: &Column, value: Option<&str>) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    let value = value.unwrap_or(HIVE_NULL);
    let name = format!("{}={}", utf8_percent_encode(&column.name, ESCAPED), utf8_percent_encode(value, ESCAPED));
    // Windows drops a dot at the end of a name.
    name.strip_suffix('.').map_or(name.clone(), |rest| format!("{rest}%2E"))
}

/// Formats a partition value that no file has had, as the protocol prescribes.
fn partition_text(column: &Column, value: &ArrayRef) -> Result<Option<String>> {
    let Some(text) = cell(value, 0)? else { return Ok(None) };
    match &column.kind {
        ColumnType::Simple(DataType::Timestamp(_, None)) => Ok(Some(text.replace('T', " "))),
        ColumnType::Simple(data_type) if data_type.is_floating() => Ok(Some(text.replace("inf", "Infinity"))),
        ColumnType::Simple(data_type) if *data_type != DataType::Binary && !text.is_empty() => Ok(Some(text)),
        _ => bail!(
            Unsupported,
            "a row has `{text}` in {}, which cannot be written as a partition value.",
            column.name,
            hint = "Leave that row out with a condition."
        ),
    }
}
