//! The statistics that the log records for a file's columns, kept as text so that no digit is lost.

mod cache;
mod flat;
mod reading;

use arrow::datatypes::DataType;
use deltaglass_core::model::{Column, ColumnType, Schema};
use deltaglass_core::{Progress, Result};
use hashbrown::HashMap;
use itertools::Itertools;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::raw::RawAdd;
use super::{FileId, Index};
use crate::Store;

pub use cache::Cache;
pub use reading::Reader;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ColumnStats {
    pub min: Option<String>,
    pub max: Option<String>,
    pub nulls: Option<u64>,
}

impl ColumnStats {
    fn of_json(min: Option<&RawValue>, max: Option<&RawValue>, nulls: Option<&RawValue>) -> Self {
        let text = |json: Option<&RawValue>| match json?.get() {
            "null" => None,
            quoted if quoted.starts_with('"') => serde_json::from_str(quoted).ok(),
            bare => Some(bare.to_owned()),
        };
        Self { min: text(min), max: text(max), nulls: text(nulls).and_then(|count| count.parse().ok()) }
    }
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
    pub fn of(add: &'a RawAdd) -> Self {
        Self::parse(add.get("stats").and_then(|stats| stats.as_str()).unwrap_or_default())
    }

    /// Statistics are optional, so ones that do not parse count as absent.
    fn parse(text: &'a str) -> Self {
        serde_json::from_str(text).unwrap_or_default()
    }

    pub fn column(&self, column: &Column) -> ColumnStats {
        let json = |values: &ByName<'a>| values.get(column.physical_name()).copied();
        ColumnStats::of_json(json(&self.min_values), json(&self.max_values), json(&self.null_count))
    }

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

    /// Returns every column that has statistics, with dotted names for nested ones.
    pub fn leaves(&self, columns: &[Column]) -> Vec<(String, ColumnStats)> {
        let of_column = |column: &Column| {
            let ColumnType::Struct(children) = &column.kind else {
                return vec![(column.name.clone(), self.column(column))];
            };
            let leaves = self.inside(column).leaves(children);
            leaves.into_iter().map(|(name, stats)| (format!("{}.{name}", column.name), stats)).collect()
        };
        columns.iter().flat_map(of_column).filter(|(_, stats)| *stats != ColumnStats::default()).collect()
    }
}

/// Works like [`logged`], for callers that act on statistics. All are absent if the user does not trust them.
pub fn of_files(
    store: &Store,
    index: &Index,
    files: &[FileId],
    columns: &[&[Column]],
    progress: &Progress,
) -> Result<Vec<Vec<ColumnStats>>> {
    if !store.trusts_statistics() {
        return Ok(vec![vec![ColumnStats::default(); files.len()]; columns.len()]);
    }
    logged(store, index, files, columns, progress)
}

/// Returns, for each column or path to a field, its statistics in each file.
pub fn logged(
    store: &Store,
    index: &Index,
    files: &[FileId],
    columns: &[&[Column]],
    progress: &Progress,
) -> Result<Vec<Vec<ColumnStats>>> {
    let mut all = columns.iter().map(|path| index.statistics.get(path, files)).collect_vec();
    let is_unknown = |&at: &usize| all.iter().any(|column| column[at].is_none());
    let places: HashMap<FileId, usize> = (0..files.len()).filter(is_unknown).map(|at| (files[at], at)).collect();
    progress.begin("Reading statistics", places.len() as u64);
    let unknown = files.iter().copied().filter(|file| places.contains_key(file)).collect_vec();
    let found = Reader::new(store, index, columns, progress).read(&unknown)?;
    for (at, path) in columns.iter().enumerate() {
        index.statistics.keep(path, found.iter().map(|(id, entries)| (*id, &entries[at])));
    }
    for (id, entries) in found {
        for (column, entry) in all.iter_mut().zip(entries) {
            column[places[&id]] = Some(entry);
        }
    }
    Ok(all.into_iter().map(|column| column.into_iter().map(Option::unwrap_or_default).collect()).collect())
}

/// Converts a checkpoint's typed statistics to JSON ones. They stay text, so that decimals keep every digit.
pub fn from_typed(typed: &RawValue, schema: &Schema) -> serde_json::Result<String> {
    let needs_care =
        |kind: &ColumnType| matches!(kind, ColumnType::Simple(DataType::Timestamp(_, Some(_)) | DataType::Binary));
    if !schema.has(&needs_care) {
        return Ok(typed.get().to_owned());
    }
    let mut sections: Object = serde_json::from_str(typed.get())?;
    for name in ["minValues", "maxValues"] {
        if let Some(bounds) = sections.get_mut(name) {
            *bounds = normalized(bounds, &schema.columns)?;
        }
    }
    serde_json::to_string(&sections)
}

type Object = std::collections::BTreeMap<String, Box<RawValue>>;

fn normalized(bounds: &RawValue, columns: &[Column]) -> serde_json::Result<Box<RawValue>> {
    let mut bounds: Object = serde_json::from_str(bounds.get())?;
    for column in columns {
        let Some(bound) = bounds.get_mut(column.physical_name()) else { continue };
        match &column.kind {
            ColumnType::Struct(fields) => *bound = normalized(bound, fields)?,
            // Spark would read a bound without a time zone in the session's time zone.
            ColumnType::Simple(DataType::Timestamp(_, Some(_))) if !bound.get().ends_with("Z\"") => {
                let Some(text) = bound.get().strip_suffix('"') else { continue };
                *bound = RawValue::from_string(format!("{text}Z\""))?;
            }
            // No two engines encode binary bounds alike.
            ColumnType::Simple(DataType::Binary) => {
                bounds.remove(column.physical_name());
            }
            _ => {}
        }
    }
    serde_json::value::to_raw_value(&bounds)
}
