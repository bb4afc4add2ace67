//! What a Z-order sorts by: a column, or a field inside a struct.

use arrow::array::{ArrayRef, AsArray, RecordBatch};
use arrow::compute::{is_null, nullif};
use arrow::datatypes::DataType;
use itertools::Itertools;

use crate::delta::expr::tokens::quoted_name;
use crate::delta::maintain::zorder::MAX_COLUMNS;
use crate::delta::model::schema::{Column, Kind, Schema, find_name};
use crate::delta::{Result, bail};

#[derive(Debug, Clone, PartialEq)]
pub struct Key {
    /// The top-level column.
    pub column: usize,
    /// The position of each struct field on the way down.
    fields: Vec<usize>,
    /// The column and then each of those fields.
    pub path: Vec<Column>,
}

impl Key {
    pub fn parse_all(names: &[String], schema: &Schema) -> Result<Vec<Self>> {
        if names.len() > MAX_COLUMNS {
            bail!(OverLimit, "a Z-order takes at most {MAX_COLUMNS} columns, and works best with up to four.");
        }
        let mut keys = Vec::new();
        for name in names {
            let key = Self::parse(name.trim(), schema)?;
            if !keys.contains(&key) {
                keys.push(key);
            }
        }
        Ok(keys)
    }

    fn parse(name: &str, schema: &Schema) -> Result<Self> {
        // A column's own name may have a dot in it.
        let parts: Vec<&str> = if schema.find(name).is_ok() { vec![name] } else { name.split('.').collect() };
        let column = schema.find(parts[0])?;
        let mut key = Self { column, fields: Vec::new(), path: Vec::new() };
        let mut leaf = &schema.columns[column];
        for part in &parts[1..] {
            let Kind::Struct(fields) = &leaf.kind else {
                bail!(Invalid, "`{}` is a {}, so it has no field `{part}`.", leaf.name, leaf.kind);
            };
            let at = find_name(part, fields.iter().map(|field| field.name.as_str()))?;
            key.path.push(leaf.clone());
            key.fields.push(at);
            leaf = &fields[at];
        }
        if leaf.is_partition {
            bail!(
                Invalid,
                "`{name}` is a partition column, so each file already has one value of it.",
                hint = "Z-order by other columns."
            );
        }
        if !matches!(&leaf.kind, Kind::Simple(data_type) if *data_type != DataType::Null) {
            bail!(
                Invalid,
                "`{name}` is a {}, which has no order.",
                leaf.kind,
                hint = "Z-order by numbers, text, dates or times."
            );
        }
        key.path.push(leaf.clone());
        Ok(key)
    }

    pub fn name(&self) -> String {
        self.path.iter().map(|column| &column.name).join(".")
    }

    pub fn spark_name(&self) -> String {
        self.path.iter().map(|column| quoted_name(&column.name)).join(".")
    }

    /// The key's values, given those of its top-level column.
    fn values(&self, column: &ArrayRef) -> Result<ArrayRef> {
        let mut values = column.clone();
        for &at in &self.fields {
            // A field of a null struct is null, whatever is stored for it.
            values = nullif(values.as_struct().column(at), &is_null(&values)?)?;
        }
        Ok(values)
    }
}

/// The values of each key, from a batch that holds the table's `columns`.
pub fn values(keys: &[Key], batch: &RecordBatch, columns: &[usize]) -> Result<RecordBatch> {
    let mut named = Vec::new();
    for key in keys {
        let at = columns.partition_point(|&column| column < key.column);
        named.push((key.name(), key.values(batch.column(at))?, true));
    }
    Ok(RecordBatch::try_from_iter_with_nullable(named)?)
}
