//! Rules out files by the statistics in the log.

use datafusion::logical_expr::Expr;
use deltaglass_core::model::{Column, ColumnType, Schema};
use deltaglass_core::{Progress, Result};
use deltaglass_table::log::stats;
use deltaglass_table::{DataFile, FileId, Table};

use super::bounds::Bounds;
use super::prune::Pruner;
use crate::rows::partition;

/// Returns, for each file, whether it may hold a row that passes `condition`, which reads `columns`.
pub fn may_match(
    condition: &Expr,
    columns: &[usize],
    table: &Table,
    schema: &Schema,
    ids: &[FileId],
    progress: &Progress,
) -> Result<Vec<bool>> {
    let files: Vec<&DataFile> = ids.iter().map(|&id| &table.index.files[id]).collect();
    let mut pruner = Pruner::new(files.len());
    let mut stored: Vec<&Column> = Vec::new();
    for column in columns.iter().map(|&index| &schema.columns[index]) {
        if column.is_partition {
            let values = partition::values(column, files.iter().map(|file| &*file.partition))?;
            pruner.bounds.insert(&column.name, Bounds::exact(values));
        } else if column.kind == ColumnType::RowId {
            pruner.bounds.insert(&column.name, Bounds::of_row_ids(&files));
        } else if column.physical.is_some() && matches!(column.kind, ColumnType::Simple(_)) {
            stored.push(column);
        }
    }
    if !stored.is_empty() {
        let paths: Vec<&[Column]> = stored.iter().map(|&column| std::slice::from_ref(column)).collect();
        for (column, stats) in stored.iter().zip(stats::of_files(&table.store, &table.index, ids, &paths, progress)?) {
            pruner.bounds.insert(&column.name, Bounds::logged(&column.kind.arrow(), &stats, &files)?);
        }
    }
    Ok(pruner.may_be(condition, true))
}
