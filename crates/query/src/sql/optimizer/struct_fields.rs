//! Has a scan leave out the fields of a struct that nothing reads. They are null in its rows.

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::datasource::{provider_as_source, source_as_provider};
use datafusion::logical_expr::{Expr, LogicalPlan, TableScan};
use datafusion::optimizer::OptimizerConfig;
use deltaglass_core::model::{ColumnType, Schema};
use deltaglass_sql::expr::spark::field_read_by;
use hashbrown::HashSet;

use super::Rewritten;
use crate::sql::provider::Provider;

/// Only a projection or an aggregate hides its input's columns from the nodes above it.
pub fn pruned(plan: LogicalPlan, _: &dyn OptimizerConfig) -> Rewritten {
    let (LogicalPlan::Projection(_) | LogicalPlan::Aggregate(_), [LogicalPlan::TableScan(scan)]) =
        (&plan, &plan.inputs()[..])
    else {
        return Ok(Transformed::no(plan));
    };
    let Some(narrower) = narrowed(scan, &plan.expressions())? else { return Ok(Transformed::no(plan)) };
    plan.map_children(|_| Ok(Transformed::yes(LogicalPlan::TableScan(narrower.clone()))))
}

fn narrowed(scan: &TableScan, uses: &[Expr]) -> Result<Option<TableScan>> {
    let source = source_as_provider(&scan.source).ok();
    let Some(table) = source.as_ref().and_then(|source| source.downcast_ref::<Provider>()) else { return Ok(None) };
    let (mut wholes, mut fields) = (HashSet::new(), HashSet::new());
    for expression in uses.iter().chain(&scan.filters) {
        expression.apply(|part| {
            if let Some((Expr::Column(column), at)) = field_read_by(part) {
                fields.insert((column.name.as_str(), at));
                return Ok(TreeNodeRecursion::Jump);
            }
            wholes.extend(part.try_as_col().map(|column| column.name.as_str()));
            Ok(TreeNodeRecursion::Continue)
        })?;
    }
    let in_part: HashSet<&str> = fields.iter().map(|(name, _)| *name).filter(|name| !wholes.contains(name)).collect();
    if in_part.is_empty() {
        return Ok(None);
    }
    let mut columns = table.schema.columns.clone();
    for column in columns.iter_mut().filter(|column| in_part.contains(column.name.as_str())) {
        let ColumnType::Struct(members) = &mut column.kind else { continue };
        for (at, member) in members.iter_mut().enumerate() {
            member.physical = member.physical.take().filter(|_| fields.contains(&(column.name.as_str(), at)));
        }
    }
    let mut table = table.clone();
    table.schema = Arc::new(Schema::new(columns, table.schema.mapping));
    Ok(Some(TableScan { source: provider_as_source(Arc::new(table)), ..scan.clone() }))
}
