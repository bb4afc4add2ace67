//! The statistics that the log records for a file's columns, kept as text so that no digit is lost.

use arrow::datatypes::DataType;
use hashbrown::HashMap;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::raw::{self, RawAdd};
use super::{FileId, Index};
use crate::delta::model::schema::{Column, Kind, Schema};
use crate::delta::store::Store;
use crate::delta::{Progress, Result};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ColumnStats {
    pub min: Option<String>,
    pub max: Option<String>,
    pub nulls: Option<u64>,
}

type ByName<'a> = std::collections::HashMap<String, &'a RawValue>;

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct FileStats<'a> {
    #[serde(borrow)]
    min_values: ByName<'a>,
    max_values: ByName<'a>,
    null_count: ByName<'a>,
}

impl<'a> FileStats<'a> {
    /// Statistics are optional, so ones that do not parse count as absent.
    pub fn of(add: &'a RawAdd) -> Self {
        add.get("stats").and_then(|stats| serde_json::from_str(stats.as_str()?).ok()).unwrap_or_default()
    }

    pub fn column(&self, column: &Column) -> ColumnStats {
        let text = |values: &ByName<'_>| {
            let json = values.get(column.physical_name())?.get();
            serde_json::from_str::<Option<String>>(json).unwrap_or_else(|_| Some(json.to_owned()))
        };
        let nulls = text(&self.null_count).and_then(|count| count.parse().ok());
        ColumnStats { min: text(&self.min_values), max: text(&self.max_values), nulls }
    }

    /// The statistics of a struct's fields.
    fn inside(&self, column: &Column) -> Self {
        let inner = |values: &ByName<'a>| {
            let json = values.get(column.physical_name());
            json.and_then(|json| serde_json::from_str(json.get()).ok()).unwrap_or_default()
        };
        Self {
            min_values: inner(&self.min_values),
            max_values: inner(&self.max_values),
            null_count: inner(&self.null_count),
        }
    }

    /// `path` is a column, and then fields inside it.
    fn leaf(&self, path: &[Column]) -> ColumnStats {
        match path {
            [] => ColumnStats::default(),
            [column] => self.column(column),
            [column, rest @ ..] => self.inside(column).leaf(rest),
        }
    }

    /// Every column that has statistics, nested ones under dotted names.
    pub fn leaves(&self, columns: &[Column]) -> Vec<(String, ColumnStats)> {
        let of_column = |column: &Column| {
            let Kind::Struct(children) = &column.kind else { return vec![(column.name.clone(), self.column(column))] };
            self.inside(column)
                .leaves(children)
                .into_iter()
                .map(|(name, stats)| (format!("{}.{name}", column.name), stats))
                .collect()
        };
        columns.iter().flat_map(of_column).filter(|(_, stats)| *stats != ColumnStats::default()).collect()
    }
}

/// For each column or path to a field, its statistics in each file.
pub fn of_files(
    store: &Store,
    index: &Index,
    files: &[FileId],
    columns: &[&[Column]],
    progress: &Progress,
) -> Result<Vec<Vec<ColumnStats>>> {
    let mut all = vec![vec![ColumnStats::default(); files.len()]; columns.len()];
    let places: HashMap<FileId, usize> = files.iter().enumerate().map(|(at, &id)| (id, at)).collect();
    progress.begin("Reading statistics", files.len() as u64);
    raw::each_add(store, index, files, progress, |id, add| {
        let stats = FileStats::of(&add);
        for (found, column) in all.iter_mut().zip(columns) {
            found[places[&id]] = stats.leaf(column);
        }
    })?;
    Ok(all)
}

/// The JSON statistics for a checkpoint's typed ones. They stay text, so that decimals keep every digit.
pub fn from_typed(typed: &RawValue, schema: &Schema) -> serde_json::Result<String> {
    let needs_care = |kind: &Kind| matches!(kind, Kind::Simple(DataType::Timestamp(_, Some(_)) | DataType::Binary));
    if !schema.has(&needs_care) {
        return Ok(typed.get().to_owned());
    }
    let mut sections: Object = serde_json::from_str(typed.get())?;
    for name in ["minValues", "maxValues"] {
        if let Some(bounds) = sections.get_mut(name) {
            *bounds = respelled(bounds, &schema.columns)?;
        }
    }
    serde_json::to_string(&sections)
}

type Object = std::collections::BTreeMap<String, Box<RawValue>>;

fn respelled(bounds: &RawValue, columns: &[Column]) -> serde_json::Result<Box<RawValue>> {
    let mut bounds: Object = serde_json::from_str(bounds.get())?;
    for column in columns {
        let Some(bound) = bounds.get_mut(column.physical_name()) else { continue };
        match &column.kind {
            Kind::Struct(fields) => *bound = respelled(bound, fields)?,
            // Spark would read a bound that names no zone in its session's.
            Kind::Simple(DataType::Timestamp(_, Some(_))) if !bound.get().ends_with("Z\"") => {
                let Some(text) = bound.get().strip_suffix('"') else { continue };
                *bound = RawValue::from_string(format!("{text}Z\""))?;
            }
            // No two engines spell bytes alike.
            Kind::Simple(DataType::Binary) => {
                bounds.remove(column.physical_name());
            }
            _ => {}
        }
    }
    serde_json::value::to_raw_value(&bounds)
}
