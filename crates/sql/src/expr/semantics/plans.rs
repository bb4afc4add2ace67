//! The two passes over one node of a plan: type coercion, and then the rewrites that make it exact.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{DFSchema, NullEquality, Result};
use datafusion::functions_window::row_number::row_number;
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::utils::merge_schema;
use datafusion::logical_expr::{
    Distinct, Expr, ExprFunctionExt, Join, JoinType, LogicalPlan, LogicalPlanBuilder, ident,
};
use datafusion::optimizer::analyzer::type_coercion::TypeCoercionRewriter;

use super::aggregates;
use super::exact::{self, make_canonical};
use super::steps::projected;

pub fn typed(plan: LogicalPlan) -> Result<LogicalPlan> {
    let input = input_of(&plan)?;
    let plan = with_expressions(plan, |expression| super::typed(expression, &input))?;
    TypeCoercionRewriter::new(&input).coerce_plan(plan)?.recompute_schema()
}

pub fn exact(plan: LogicalPlan) -> Result<LogicalPlan> {
    let input = input_of(&plan)?;
    let mut plan = with_expressions(plan, |expression| exact::rewrite(expression, &input))?;
    match &mut plan {
        LogicalPlan::Aggregate(aggregate) => {
            for key in &mut aggregate.group_expr {
                super::replace(key, |key| keeping_name(key, &mut |key| exact::canonical(key, &input)))?;
            }
        }
        LogicalPlan::Sort(sort) => {
            for key in &mut sort.expr {
                make_canonical(&mut key.expr, &input)?;
            }
        }
        LogicalPlan::Distinct(Distinct::All(rows)) => {
            let schema = rows.schema().clone();
            *rows = Arc::new(with_columns(LogicalPlan::clone(rows), |_, column| exact::canonical(column, &schema))?);
        }
        LogicalPlan::Join(join) => {
            for (left, right) in &mut join.on {
                make_canonical(left, join.left.schema())?;
                make_canonical(right, join.right.schema())?;
            }
        }
        _ => {}
    }
    match plan.recompute_schema()? {
        LogicalPlan::Join(join) if keeps_duplicates(&join) => counting_duplicates(join),
        plan => aggregates::widen_aggregates(plan, &input),
    }
}

fn input_of(plan: &LogicalPlan) -> Result<DFSchema> {
    match plan {
        LogicalPlan::TableScan(scan) => {
            DFSchema::try_from_qualified_schema(scan.table_name.clone(), &scan.source.schema())
        }
        _ => Ok(merge_schema(&plan.inputs())),
    }
}

fn with_expressions(plan: LogicalPlan, mut rewrite: impl FnMut(Expr) -> Result<Expr>) -> Result<LogicalPlan> {
    // `Unnest` takes only bare columns.
    if matches!(plan, LogicalPlan::Unnest(_)) {
        return Ok(plan);
    }
    let names_columns = matches!(
        plan,
        LogicalPlan::Projection(_) | LogicalPlan::Aggregate(_) | LogicalPlan::Window(_) | LogicalPlan::Distinct(_)
    );
    let rewritten = plan.map_expressions(|expression| {
        let rewritten = if names_columns { keeping_name(expression, &mut rewrite) } else { rewrite(expression) };
        rewritten.map(Transformed::yes)
    });
    Ok(rewritten?.data)
}

/// Later nodes find a column by its name, which is the text of its expression.
fn keeping_name(expression: Expr, rewrite: &mut dyn FnMut(Expr) -> Result<Expr>) -> Result<Expr> {
    if matches!(expression, Expr::GroupingSet(_)) {
        return Ok(expression.map_children(|key| keeping_name(key, rewrite).map(Transformed::yes))?.data);
    }
    let name = NamePreserver::new_for_projection().save(&expression);
    Ok(name.restore(rewrite(expression)?))
}

/// Rewrites each column of a plan, and keeps its name.
pub fn with_columns(plan: LogicalPlan, mut rewrite: impl FnMut(usize, Expr) -> Result<Expr>) -> Result<LogicalPlan> {
    let mut columns = Vec::new();
    for (at, column) in plan.schema().columns().into_iter().enumerate() {
        columns.push(keeping_name(Expr::Column(column), &mut |column| rewrite(at, column))?);
    }
    if columns.iter().all(|column| matches!(column, Expr::Column(_))) {
        return Ok(plan);
    }
    projected(plan, columns)
}

/// Whether the join implements `EXCEPT ALL` or `INTERSECT ALL`.
fn keeps_duplicates(join: &Join) -> bool {
    matches!(join.join_type, JoinType::LeftSemi | JoinType::LeftAnti)
        && join.null_equality == NullEquality::NullEqualsNull
        && !matches!(*join.left, LogicalPlan::Distinct(_))
}

/// Numbers the copies of each row on both sides, so that one copy matches only one.
fn counting_duplicates(mut join: Join) -> Result<LogicalPlan> {
    const LEFT_COPY: &str = "\0left copy";
    const RIGHT_COPY: &str = "\0right copy";
    let numbered = |rows: &Arc<LogicalPlan>, keys: Vec<Expr>, name: &str| -> Result<Arc<LogicalPlan>> {
        let number = row_number().partition_by(keys).build()?.alias(name);
        Ok(Arc::new(LogicalPlanBuilder::from(rows.clone()).window([number])?.build()?))
    };
    let columns: Vec<Expr> = join.schema.columns().into_iter().map(Expr::Column).collect();
    let (left_keys, right_keys) = join.on.iter().cloned().unzip();
    join.left = numbered(&join.left, left_keys, LEFT_COPY)?;
    join.right = numbered(&join.right, right_keys, RIGHT_COPY)?;
    join.on.push((ident(LEFT_COPY), ident(RIGHT_COPY)));
    projected(LogicalPlan::Join(join).recompute_schema()?, columns)
}
