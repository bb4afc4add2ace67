//! Lets `count(DISTINCT x)` spill beside other aggregates.
//!
//! DataFusion keeps such values in a set that cannot spill. Here each distinct argument gets a branch that first
//! groups by it, the other calls share one more branch, and a last grouping puts the branches' columns side by side.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{Result, ScalarValue};
use datafusion::functions_aggregate::first_last::first_value;
use datafusion::logical_expr::expr::NullTreatment;
use datafusion::logical_expr::{
    Aggregate, Expr, ExprFunctionExt, LogicalPlan, LogicalPlanBuilder, Union, ident, lit, when,
};
use datafusion::optimizer::{ApplyOrder, OptimizerConfig, OptimizerRule};
use itertools::Itertools;

/// These functions ignore nulls, so a `FILTER` can become a null.
const SPLIT_CALLS: [&str; 3] = ["count", "sum", "avg"];
const VALUE: &str = "value";

pub fn has_distinct_calls(plan: &LogicalPlan) -> bool {
    let search = plan.apply_with_subqueries(|node| match node {
        LogicalPlan::Aggregate(aggregate) if aggregate.aggr_expr.iter().any(|call| distinct_value(call).is_some()) => {
            Ok(TreeNodeRecursion::Stop)
        }
        _ => Ok(TreeNodeRecursion::Continue),
    });
    matches!(search, Ok(TreeNodeRecursion::Stop))
}

/// The expression whose distinct values a call takes.
fn distinct_value(call: &Expr) -> Option<Expr> {
    let Expr::AggregateFunction(call) = call.clone().unalias_nested().data else { return None };
    let [value] = &call.params.args[..] else { return None };
    if !call.params.distinct || !call.params.order_by.is_empty() || !SPLIT_CALLS.contains(&call.func.name()) {
        return None;
    }
    match call.params.filter {
        Some(filter) => when(*filter, value.clone()).end().ok(),
        None => Some(value.clone()),
    }
}

#[derive(Debug)]
pub struct Split;

impl OptimizerRule for Split {
    fn name(&self) -> &str {
        "split_distinct_calls"
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        Some(ApplyOrder::BottomUp)
    }

    fn rewrite(&self, plan: LogicalPlan, _: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
        let LogicalPlan::Aggregate(aggregate) = &plan else { return Ok(Transformed::no(plan)) };
        let values = aggregate.aggr_expr.iter().map(distinct_value).collect_vec();
        let has_sets = aggregate.group_expr.iter().any(|key| matches!(key, Expr::GroupingSet(_)));
        // Each branch reads the input again, and has to find the same rows.
        let is_volatile = plan.exists(|node| Ok(node.expressions().iter().any(Expr::is_volatile)))?;
        if values.iter().all(Option::is_none) || has_sets || is_volatile {
            return Ok(Transformed::no(plan));
        }
        Ok(Transformed::yes(split(aggregate, &values)?))
    }
}

fn name_of(position: usize) -> String {
    format!("column {position}")
}

/// `values` has an entry for each call.
fn split(aggregate: &Aggregate, values: &[Option<Expr>]) -> Result<LogicalPlan> {
    let mut branches = Vec::new();
    for value in values.iter().unique() {
        let calls = values.iter().positions(|other| other == value).collect_vec();
        branches.push(Arc::new(branch(aggregate, value.as_ref(), &calls)?));
    }
    let rows = match &branches[..] {
        [only] => LogicalPlan::clone(only),
        _ => LogicalPlan::Union(Union::try_new_with_loose_types(branches)?),
    };
    let key_count = aggregate.group_expr.len();
    let mut picks = Vec::new();
    for position in key_count..aggregate.schema.fields().len() {
        let pick = first_value(ident(name_of(position)), Vec::new()).null_treatment(NullTreatment::IgnoreNulls);
        picks.push(pick.build()?);
    }
    let joined = LogicalPlanBuilder::from(rows).aggregate((0..key_count).map(|at| ident(name_of(at))), picks)?;
    let named = joined.schema().columns().into_iter().zip(aggregate.schema.iter());
    let columns =
        named.map(|(column, (table, field))| Expr::Column(column).alias_qualified(table.cloned(), field.name()));
    let columns = columns.collect_vec();
    joined.project(columns)?.build()
}

/// Builds a branch with the keys and some of the calls, and with nulls for the other calls.
fn branch(aggregate: &Aggregate, value: Option<&Expr>, calls: &[usize]) -> Result<LogicalPlan> {
    let key_count = aggregate.group_expr.len();
    let renamed = |(at, key): (usize, &Expr)| key.clone().unalias().alias(name_of(at));
    let mut keys = aggregate.group_expr.iter().enumerate().map(renamed).collect_vec();
    let mut rows = aggregate.input.clone();
    if let Some(value) = value {
        keys.push(value.clone().alias(VALUE));
        rows = Arc::new(LogicalPlan::Aggregate(Aggregate::try_new(rows, keys, Vec::new())?));
        keys = (0..key_count).map(|at| ident(name_of(at))).collect();
    }
    let mut columns = Vec::new();
    for (position, field) in aggregate.schema.fields().iter().enumerate() {
        let is_present = position < key_count || calls.contains(&(position - key_count));
        let column = if is_present { ident(name_of(position)) } else { lit(ScalarValue::try_from(field.data_type())?) };
        columns.push(column.alias(name_of(position)));
    }
    let mut own_calls = Vec::new();
    for &at in calls {
        let call = match aggregate.aggr_expr[at].clone().unalias_nested().data {
            Expr::AggregateFunction(call) if value.is_some() => call.func.call(vec![ident(VALUE)]),
            call => call,
        };
        own_calls.push(call.alias(name_of(key_count + at)));
    }
    let grouped = LogicalPlan::Aggregate(Aggregate::try_new(rows, keys, own_calls)?);
    LogicalPlanBuilder::from(grouped).project(columns)?.build()
}
