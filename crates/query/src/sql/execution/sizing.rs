//! Fits a query's batches and workers to the budget. DataFusion counts a batch in rows, however long they are.

use std::sync::Arc;

use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::datasource::source_as_provider;
use datafusion::logical_expr::LogicalPlan;
use deltaglass_core::Result;
use deltaglass_table::DataFile;
use itertools::Itertools;

use crate::rows::file::BATCH_BYTES;
use crate::rows::{Access, FileReader};
use crate::sql::bundles::Bundled;
use crate::sql::provider::Provider;

const BATCH_ROWS: usize = 8192;
/// The budget holds at least this many batches.
const BATCHES: usize = 256;
/// A worker needs about this much for the pages and batches that it has in hand.
const WORKER_BYTES: usize = 64 << 20;
/// A distinct value takes about this many bytes in a hash table.
const ENTRY_BYTES: u64 = 64;

#[derive(Clone, Copy)]
pub struct Sizing {
    pub budget: usize,
    /// The estimated size of a row that holds every column that the query reads.
    pub row_bytes: usize,
    pub batch_rows: usize,
}

impl Sizing {
    pub fn of(plan: &LogicalPlan, budget: usize) -> Result<Self> {
        let mut row_bytes = 1_usize;
        // The reader keeps its own batches small.
        if !only_reads(plan) {
            each_scan(plan, |read, provider| row_bytes = row_bytes.saturating_add(row_bytes_of(read, provider)))?;
        }
        let batch_bytes = (budget / BATCHES).min(BATCH_BYTES);
        Ok(Self { budget, row_bytes, batch_rows: (batch_bytes / row_bytes).clamp(1, BATCH_ROWS) })
    }
}

pub fn workers(budget: usize) -> usize {
    rayon::current_num_threads().min(budget / WORKER_BYTES).max(2)
}

/// Whether the tables have so many rows that their distinct values may not fit.
pub fn may_outgrow(plan: &LogicalPlan, budget: usize) -> Result<bool> {
    let mut bytes = 0_u64;
    each_scan(plan, |_, provider| {
        let totals = provider.snapshot.totals();
        bytes = bytes.saturating_add(totals.rows().map_or(totals.bytes(), |rows| rows.saturating_mul(ENTRY_BYTES)));
    })?;
    Ok(bytes > budget as u64 / 2)
}

fn only_reads(plan: &LogicalPlan) -> bool {
    use LogicalPlan::{Limit, Projection, SubqueryAlias, TableScan};
    matches!(plan, TableScan(_) | Projection(_) | SubqueryAlias(_) | Limit(_))
        && plan.inputs().into_iter().all(only_reads)
}

/// Visits each scan's provider and the columns that it reads. `None` stands for all columns.
fn each_scan(plan: &LogicalPlan, mut visit: impl FnMut(Option<Vec<usize>>, &Provider)) -> Result<()> {
    plan.apply_with_subqueries(|node| {
        if let LogicalPlan::TableScan(scan) = node
            && let Ok(source) = source_as_provider(&scan.source)
        {
            let source = Arc::as_ref(&source);
            if let Some(provider) = source.downcast_ref::<Provider>() {
                visit(scan.projection.clone(), provider);
            } else if let Some(bundled) = source.downcast_ref::<Bundled>() {
                visit(Some(bundled.inner_columns(scan.projection.as_ref())), &bundled.inner);
            }
        }
        Ok(TreeNodeRecursion::Continue)
    })?;
    Ok(())
}

/// Estimates a row's size. The footers of a few files give the length of variable-width columns.
fn row_bytes_of(read: Option<Vec<usize>>, Provider { snapshot, schema, progress, .. }: &Provider) -> usize {
    let mut columns = read.unwrap_or_else(|| schema.all());
    columns.retain(|&column| column < schema.columns.len());
    // A value of any length also has an offset.
    let width = |&column: &usize| schema.arrow.field(column).data_type().primitive_width();
    let fixed_bytes: usize = columns.iter().map(|column| width(column).unwrap_or(4)).sum();
    columns.retain(|column| width(column).is_none());
    if columns.is_empty() {
        return fixed_bytes;
    }
    let stored_row_bytes = |file: &&DataFile| file.size / file.records.unwrap_or(1).max(1);
    let samples = [snapshot.files().next(), snapshot.files().last(), snapshot.files().max_by_key(stored_row_bytes)];
    snapshot.table.expect_files(samples.into_iter().flatten(), progress);
    let mut most = 0;
    for file in samples.into_iter().flatten().unique_by(|file| &file.path) {
        // The scan says what is wrong with a file, if it needs it.
        if let Ok(reader) = FileReader::open(&snapshot.table.store, file, schema, Access::Scan, progress) {
            most = most.max(reader.row_bytes(&columns));
        }
    }
    fixed_bytes.saturating_add(most.try_into().unwrap_or(usize::MAX))
}
