//! A table of `WITH RECURSIVE`, planned and ready to be run a level at a time.

use std::sync::Arc;

use arrow::array::RecordBatch;
use datafusion::catalog::{MemTable, TableProvider};
use datafusion::common::tree_node::{Transformed, TreeNodeRecursion};
use datafusion::datasource::{provider_as_source, source_as_provider};
use datafusion::logical_expr::{LogicalPlan, TableScan};
use deltaglass_core::Result;

#[derive(Debug)]
pub struct Recursion {
    pub name: String,
    pub first: LogicalPlan,
    /// The step gives the next level, until a level is empty.
    pub step: LogicalPlan,
    /// An empty table, which stands in `step` for the level before.
    pub level: Arc<dyn TableProvider>,
    pub max_levels: usize,
}

impl Recursion {
    pub fn reads(plan: &LogicalPlan, level: &Arc<dyn TableProvider>) -> bool {
        let search = plan.apply_with_subqueries(|step| match step {
            LogicalPlan::TableScan(scan) if is_of(scan, level) => Ok(TreeNodeRecursion::Stop),
            _ => Ok(TreeNodeRecursion::Continue),
        });
        matches!(search, Ok(TreeNodeRecursion::Stop))
    }

    pub fn after(&self, rows: Vec<RecordBatch>) -> Result<LogicalPlan> {
        let source = provider_as_source(Arc::new(MemTable::try_new(self.level.schema(), vec![rows])?));
        let filled = self.step.clone().transform_up_with_subqueries(|step| match step {
            LogicalPlan::TableScan(scan) if is_of(&scan, &self.level) => {
                Ok(Transformed::yes(LogicalPlan::TableScan(TableScan { source: source.clone(), ..scan })))
            }
            other => Ok(Transformed::no(other)),
        });
        Ok(filled?.data)
    }
}

fn is_of(scan: &TableScan, table: &Arc<dyn TableProvider>) -> bool {
    source_as_provider(&scan.source).is_ok_and(|scanned| Arc::ptr_eq(&scanned, table))
}
