//! Counts of rows and of values that the log gives, with no data file read.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, new_null_array};
use datafusion::physical_expr::utils::collect_columns;
use datafusion::physical_plan::expressions::{Column as Position, Literal};
use deltaglass_core::model::{Column, ColumnType};
use deltaglass_core::{Progress, Result};
use deltaglass_table::FileId;
use deltaglass_table::log::stats;
use hashbrown::HashMap;

use super::aggregation::{AggregateCall, Aggregation};
use super::partial::{Partial, evaluate};
use crate::rows::scan::Scan;
use crate::rows::{batch_of, partition};

#[derive(Clone, Copy)]
enum Counted<'a> {
    Rows,
    /// The values of the column that are not null.
    ValuesOf(&'a Column),
}

/// Maps each file that the log can answer for to its row count, followed by each call's count.
#[derive(Default)]
pub struct LoggedCounts(HashMap<FileId, Vec<i64>>);

fn counted<'a>(call: &AggregateCall, scan: &'a Scan) -> Option<Counted<'a>> {
    let is_plain_count = call.function.fun().name() == "count" && !call.function.is_distinct() && call.filter.is_none();
    let [argument] = &call.function.expressions()[..] else { return None };
    if !is_plain_count {
        return None;
    }
    if let Some(literal) = argument.downcast_ref::<Literal>() {
        return (!literal.value().is_null()).then_some(Counted::Rows);
    }
    let column = &scan.schema.columns[scan.columns[argument.downcast_ref::<Position>()?.index()]];
    // Writers disagree on the nulls of a nested column.
    let is_logged = matches!(column.kind, ColumnType::Simple(_)) && !column.is_partition && column.physical.is_some();
    is_logged.then_some(Counted::ValuesOf(column))
}

impl LoggedCounts {
    pub fn of(aggregation: &Aggregation, scan: &Scan, files: &[FileId], progress: &Progress) -> Result<Self> {
        let mut keyed = aggregation.key.iter().flat_map(collect_columns);
        let is_settled = keyed.all(|place| scan.schema.columns[scan.columns[place.index()]].is_partition);
        let calls: Option<Vec<Counted<'_>>> = aggregation.calls.iter().map(|call| counted(call, scan)).collect();
        let Some(calls) = calls.filter(|_| is_settled && scan.filter.is_none()) else { return Ok(Self::default()) };

        let table = &scan.snapshot.table;
        let mut nulls: Vec<Vec<Option<u64>>> = Vec::new();
        for call in calls {
            nulls.push(match call {
                Counted::Rows => vec![Some(0); files.len()],
                Counted::ValuesOf(column) => {
                    let paths = [std::slice::from_ref(column)];
                    let found = stats::of_files(&table.store, &table.index, files, &paths, &progress.silent())?;
                    found.into_iter().flatten().map(|stats| stats.nulls).collect()
                }
            });
        }
        let counts = |(at, &id): (usize, &FileId)| {
            let rows = table.index.files[id].certain_rows(&table.store)?;
            let values = nulls.iter().map(|nulls| rows.checked_sub(nulls[at]?));
            // More rows than this in one file are damage, which reading it will name.
            let counts =
                [Some(rows)].into_iter().chain(values).map(|count| Some(i64::from(u32::try_from(count?).ok()?)));
            Some((id, counts.collect::<Option<_>>()?))
        };
        Ok(Self(files.iter().enumerate().filter_map(counts).collect()))
    }

    pub fn has(&self, file: FileId) -> bool {
        self.0.contains_key(&file)
    }

    /// Builds the partial aggregate of those `files` that have logged counts.
    pub fn partial(&self, aggregation: &Aggregation, scan: &Scan, files: &[FileId]) -> Result<Partial> {
        let known = files.iter().filter_map(|&id| Some((id, self.0.get(&id)?)));
        let (files, counts): (Vec<FileId>, Vec<&Vec<i64>>) = known.filter(|(_, counts)| counts[0] > 0).unzip();
        if files.is_empty() {
            return Ok(Partial::default());
        }
        let key = aggregation.key.as_ref().map(|key| {
            let partitions = files.iter().map(|&id| &*scan.snapshot.file(id).partition);
            let values = |&at: &usize| match &scan.schema.columns[at] {
                column if column.is_partition => partition::values(column, partitions.clone()),
                column => Ok(new_null_array(&column.kind.arrow(), files.len())),
            };
            let columns = scan.columns.iter().map(values).collect::<Result<_>>()?;
            evaluate(key, &batch_of(aggregation.rows_schema.clone(), columns, files.len())?)
        });
        let state = |call: usize| -> Vec<ArrayRef> {
            vec![Arc::new(Int64Array::from_iter_values(counts.iter().map(|counts| counts[call + 1])))]
        };
        let states = (0..aggregation.calls.len()).map(state).collect();
        Ok(Partial { groups: files.len(), key: key.transpose()?, states })
    }
}
