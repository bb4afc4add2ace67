//! The fields that a Z-order or a clustering sorts by.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch, StringArray};
use deltaglass_core::model::{FieldPath, Schema};
use deltaglass_core::{Error, Result, bail};
use deltaglass_sql::sql_text::quoted_name;
use deltaglass_table::Snapshot;
use itertools::Itertools;

use crate::curve::MAX_COLUMNS;

/// Text is sorted by its first bytes, which keeps a sample small. Statistics hold far fewer.
const TEXT_BYTES: usize = 256;

pub fn of_zorder(names: &[String], schema: &Schema) -> Result<Vec<FieldPath>> {
    checked(names.iter().map(|name| FieldPath::parse(name.trim(), schema)).try_collect()?)
}

pub fn of_clustering(latest: &Snapshot, schema: &Schema) -> Result<Vec<FieldPath>> {
    if !latest.definition.protocol.has("clustering") {
        return Ok(Vec::new());
    }
    let keys = latest.clustering_paths().iter().map(|names| FieldPath::of_physical(names, schema)).try_collect();
    keys.and_then(checked).map_err(|error: Error| error.context("the table's clustering columns cannot be used"))
}

fn checked(keys: Vec<FieldPath>) -> Result<Vec<FieldPath>> {
    if keys.len() > MAX_COLUMNS {
        bail!(OverLimit, "a Z-order takes at most {MAX_COLUMNS} columns, and works best with up to four.");
    }
    for key in &keys {
        let name = key.name();
        if key.leaf().is_partition {
            bail!(
                Invalid,
                "`{name}` is a partition column, so each file already has one value of it.",
                hint = "Z-order by other columns."
            );
        }
        if !key.has_order() {
            bail!(
                Invalid,
                "`{name}` is a {}, which has no order.",
                key.leaf().kind,
                hint = "Z-order by numbers, text, dates or times."
            );
        }
    }
    Ok(keys.into_iter().unique_by(spark_name).collect())
}

pub fn spark_name(key: &FieldPath) -> String {
    key.path.iter().map(|column| quoted_name(&column.name)).join(".")
}

/// Extracts the values of each key from a batch that holds the table's `columns`.
pub fn values(keys: &[FieldPath], batch: &RecordBatch, columns: &[usize]) -> Result<RecordBatch> {
    let mut named = Vec::new();
    for key in keys {
        let at = columns.iter().position(|&column| column == key.column);
        let at = at.ok_or_else(|| Error::internal("a column to sort by was not read."))?;
        named.push((key.name(), shortened(key.values(batch.column(at))?), true));
    }
    Ok(RecordBatch::try_from_iter_with_nullable(named)?)
}

fn shortened(values: ArrayRef) -> ArrayRef {
    let has_long_text = |texts: &&StringArray| texts.offsets().lengths().any(|length| length > TEXT_BYTES);
    let Some(texts) = values.as_string_opt().filter(has_long_text) else { return values };
    let starts = texts.iter().map(|text| text.map(|text| &text[..text.floor_char_boundary(TEXT_BYTES)]));
    Arc::new(StringArray::from_iter(starts))
}
