//! The typed copies of a file's statistics and partition values, for a table that asks for them.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{ArrayRef, StringArray, StructArray};
use arrow::buffer::NullBuffer;
use arrow::compute::cast;
use arrow::datatypes::{DataType, Field, Fields};
use deltaglass_core::Result;
use deltaglass_core::model::definition::plain_text;
use deltaglass_core::model::{Column, ColumnType, Definition, Partition};
use deltaglass_query::rows::partition;
use itertools::Itertools;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::write::indexed::StatsColumns;
use crate::write::stored;

pub const STATS: &str = "stats_parsed";
pub const PARTITION_VALUES: &str = "partitionValues_parsed";

pub struct TypedStats {
    stats: DataType,
    partition_columns: Vec<Column>,
}

impl TypedStats {
    /// Includes each column that any action has statistics for, unless the table excludes it.
    pub fn new(definition: &Definition, actions: &[String]) -> Result<Self> {
        let mut present = Value::Null;
        for action in actions {
            let action: Value = serde_json::from_str(action)?;
            let stats = serde_json::from_str(action["add"]["stats"].as_str().unwrap_or_default());
            merge_keys(&mut present, &stats.unwrap_or_default());
        }
        let narrower = StatsColumns::of(definition).ok().and_then(|indexed| indexed.narrowed(&present.to_string()));
        if let Some(narrower) = narrower {
            present = serde_json::from_str(&narrower)?;
        }
        let columns = definition.schema()?.columns.iter().map(stored::copied).collect_vec();
        let mut stats =
            vec![Field::new("numRecords", DataType::Int64, true), Field::new("tightBounds", DataType::Boolean, true)];
        for (section, is_count) in [("minValues", false), ("maxValues", false), ("nullCount", true)] {
            let data_type = section_type(&columns, &present[section], is_count);
            stats.extend(data_type.map(|data_type| Field::new(section, data_type, true)));
        }
        let partition_columns = columns.into_iter().filter(|column| column.is_partition).collect();
        Ok(Self { stats: DataType::Struct(stats.into()), partition_columns })
    }

    /// Builds the typed fields of `add` for these actions.
    pub fn fields(&self, actions: &[Value]) -> Result<Vec<(&'static str, ArrayRef)>> {
        let adds = actions.iter().map(|action| &action["add"]).collect_vec();
        let stats = adds.iter().map(|add| serde_json::from_str(add["stats"].as_str()?).ok()).collect_vec();
        let mut fields = vec![(STATS, typed(&stats, &self.stats)?)];
        if !self.partition_columns.is_empty() {
            let partitions = adds.iter().map(|add| logged_partition(add)).collect_vec();
            let mut columns = Vec::new();
            for column in &self.partition_columns {
                let field = Field::new(column.physical_name(), column.kind.arrow(), true);
                columns.push((Arc::new(field), partition::values(column, partitions.iter())?));
            }
            fields.push((PARTITION_VALUES, Arc::new(StructArray::from(columns))));
        }
        Ok(fields)
    }
}

fn logged_partition(add: &Value) -> Partition {
    let values = add["partitionValues"].as_object().into_iter().flatten();
    Partition(values.map(|(name, value)| (name.clone(), (!value.is_null()).then(|| plain_text(value)))).collect())
}

fn merge_keys(known: &mut Value, more: &Value) {
    for (key, inner) in more.as_object().into_iter().flatten() {
        merge_keys(&mut known[key], inner);
    }
}

/// Returns `None` if no column is `present`.
fn section_type(columns: &[Column], present: &Value, is_count: bool) -> Option<DataType> {
    let field = |column: &Column| {
        let inner = present.get(column.physical_name())?;
        let data_type = match &column.kind {
            ColumnType::Struct(fields) => section_type(fields, inner, is_count)?,
            _ if is_count => DataType::Int64,
            // No two engines format binary bounds alike.
            ColumnType::Simple(DataType::Binary | DataType::Null) => return None,
            ColumnType::Simple(data_type) => data_type.clone(),
            _ => return None,
        };
        Some(Field::new(column.physical_name(), data_type, true))
    };
    let fields: Fields = columns.iter().filter_map(field).collect();
    (!fields.is_empty()).then_some(DataType::Struct(fields))
}

/// Casts from text, so that decimals keep every digit. A value that does not fit its type becomes null.
fn typed(values: &[Option<&RawValue>], data_type: &DataType) -> Result<ArrayRef> {
    let DataType::Struct(fields) = data_type else {
        let text = |json: &RawValue| match json.get() {
            "null" => None,
            bare => Some(String::deserialize(json).unwrap_or_else(|_| bare.to_owned())),
        };
        return Ok(cast(&values.iter().map(|&json| text(json?)).collect::<StringArray>(), data_type)?);
    };
    let objects: Vec<Option<HashMap<String, &RawValue>>> =
        values.iter().map(|&json| serde_json::from_str(json?.get()).ok()).collect();
    let mut children = Vec::new();
    for field in fields {
        let members = objects.iter().map(|object| object.as_ref()?.get(field.name()).copied()).collect_vec();
        children.push(typed(&members, field.data_type())?);
    }
    let nulls: NullBuffer = objects.iter().map(Option::is_some).collect();
    Ok(Arc::new(StructArray::try_new(fields.clone(), children, Some(nulls))?))
}
