//! The statistics that the log records for a file's columns, kept as text so that no digit is lost.

use hashbrown::HashMap;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::FileId;
use super::raw::{self, RawAdd};
use crate::delta::schema::{Column, Kind};
use crate::delta::{Progress, Result, Table};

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

    /// Every column that has statistics, nested ones under dotted names.
    pub fn leaves(&self, columns: &[Column]) -> Vec<(String, ColumnStats)> {
        let of_column = |column: &Column| {
            let Kind::Struct(children) = &column.kind else { return vec![(column.name.clone(), self.column(column))] };
            let inner = |values: &ByName<'a>| {
                values
                    .get(column.physical_name())
                    .and_then(|json| serde_json::from_str(json.get()).ok())
                    .unwrap_or_default()
            };
            let nested = Self {
                min_values: inner(&self.min_values),
                max_values: inner(&self.max_values),
                null_count: inner(&self.null_count),
            };
            nested
                .leaves(children)
                .into_iter()
                .map(|(name, stats)| (format!("{}.{name}", column.name), stats))
                .collect()
        };
        columns.iter().flat_map(of_column).filter(|(_, stats)| *stats != ColumnStats::default()).collect()
    }
}

/// For each column, its statistics in each file.
pub fn of_files(
    table: &Table,
    files: &[FileId],
    columns: &[&Column],
    progress: &Progress,
) -> Result<Vec<Vec<ColumnStats>>> {
    let mut all = vec![vec![ColumnStats::default(); files.len()]; columns.len()];
    let places: HashMap<FileId, usize> = files.iter().enumerate().map(|(at, &id)| (id, at)).collect();
    progress.begin("Reading statistics", files.len() as u64);
    raw::each_add(table, files, progress, |id, add| {
        let stats = FileStats::of(&add);
        all.iter_mut().zip(columns).for_each(|(found, column)| found[places[&id]] = stats.column(column));
    })?;
    Ok(all)
}
