//! Rules that no fast plan can do without, each kept from the cases that it gets wrong.

use std::sync::Arc;

use datafusion::common::tree_node::Transformed;
use datafusion::common::{DFSchema, FunctionalDependencies, JoinType, Result};
use datafusion::logical_expr::utils::{conjunction, split_conjunction_owned};
use datafusion::logical_expr::{BinaryExpr, Expr, Filter, LogicalPlan, Operator, Projection, binary_expr, lit};
use datafusion::optimizer::eliminate_cross_join::EliminateCrossJoin;
use datafusion::optimizer::optimize_projections::OptimizeProjections;
use datafusion::optimizer::push_down_filter::PushDownFilter;
use datafusion::optimizer::{OptimizerConfig, OptimizerRule};
use itertools::Itertools;

use super::Rewritten;

/// The rule joins tables in a new order, and forgets a key that then fits no pair of them. As a test, it is kept.
pub fn eliminate_cross_join(plan: LogicalPlan, config: &dyn OptimizerConfig) -> Rewritten {
    let guarded = plan.transform_up_with_subqueries(|node| {
        let LogicalPlan::Join(mut join) = node else { return Ok(Transformed::no(node)) };
        let is_loose = |(left, right): &mut (Expr, Expr)| {
            join.join_type == JoinType::Inner
                && !(is_of_one_table(left, &join.left) && is_of_one_table(right, &join.right))
        };
        let tests = join.on.extract_if(.., is_loose).map(|(left, right)| left.eq(right)).collect_vec();
        let has_changed = !tests.is_empty();
        join.filter = conjunction(join.filter.into_iter().chain(tests));
        Ok(Transformed::new_transformed(LogicalPlan::Join(join), has_changed))
    });
    guarded?.transform_data(|plan| EliminateCrossJoin::new().rewrite(plan, config))
}

fn is_of_one_table(key: &Expr, side: &LogicalPlan) -> bool {
    let columns = key.column_refs();
    match side {
        LogicalPlan::Join(join) if join.join_type == JoinType::Inner => {
            is_of_one_table(key, &join.left) || is_of_one_table(key, &join.right)
        }
        _ => !columns.is_empty() && columns.iter().all(|column| side.schema().has_column(column)),
    }
}

/// The rule moves a random test to where it is drawn for other rows. It also moves a test of no column beneath an
/// aggregate of all rows, which still gives its one row.
pub fn push_down_filter(plan: LogicalPlan, config: &dyn OptimizerConfig) -> Rewritten {
    if !matches!(plan, LogicalPlan::Filter(_)) {
        return PushDownFilter::new().rewrite(plan, config);
    }
    // The rule would merge these itself, and go on unguarded.
    let mut input = plan;
    let mut tests = Vec::new();
    while let LogicalPlan::Filter(filter) = input {
        tests.splice(..0, split_conjunction_owned(filter.predicate));
        input = Arc::unwrap_or_clone(filter.input);
    }
    let is_total = matches!(&input, LogicalPlan::Aggregate(aggregate) if aggregate.group_expr.is_empty());
    let (staying, moving): (Vec<_>, Vec<_>) = tests.into_iter().partition(|test| is_total || test.is_volatile());
    if let Some(condition) = conjunction(moving.into_iter().map(with_constant_last).unique()) {
        input = PushDownFilter::new().rewrite(filtered(input, condition)?, config)?.data;
    }
    if let Some(condition) = conjunction(staying) {
        input = filtered(input, condition)?;
    }
    Ok(Transformed::yes(input))
}

/// The rule keeps the strictest of a column's bounds. It misreads one that is null, or that stands on the left.
fn with_constant_last(test: Expr) -> Expr {
    use Operator::{Eq, Gt, GtEq, Lt, LtEq};
    let Expr::BinaryExpr(BinaryExpr { left, op: op @ (Eq | Gt | GtEq | Lt | LtEq), right }) = &test else {
        return test;
    };
    match (left.as_literal(), right.as_literal()) {
        (Some(constant), _) | (_, Some(constant)) if constant.is_null() => lit(false),
        (Some(_), None) => binary_expr(*right.clone(), op.swap().unwrap_or(*op), *left.clone()),
        _ => test,
    }
}

fn filtered(input: LogicalPlan, condition: Expr) -> Result<LogicalPlan> {
    Ok(LogicalPlan::Filter(Filter::try_new(condition, Arc::new(input))?))
}

/// The rule drops a grouping's keys that it believes the others to settle. That belief outlives outer joins, grouping
/// sets and generators, so each grouping's input is shown to it with nothing known.
pub fn optimize_projections(plan: LogicalPlan, config: &dyn OptimizerConfig) -> Rewritten {
    let guarded = plan.transform_up_with_subqueries(|node| match node {
        LogicalPlan::Aggregate(mut aggregate) if !aggregate.input.schema().functional_dependencies().is_empty() => {
            let schema = DFSchema::clone(aggregate.input.schema());
            let schema = schema.with_functional_dependencies(FunctionalDependencies::empty())?;
            aggregate.input =
                Arc::new(LogicalPlan::Projection(Projection::new_from_schema(aggregate.input, schema.into())));
            Ok(Transformed::yes(LogicalPlan::Aggregate(aggregate)))
        }
        other => Ok(Transformed::no(other)),
    });
    guarded?.transform_data(|plan| OptimizeProjections::new().rewrite(plan, config))
}
