//! Builds single nodes of a plan. Every column has a unique name, so none needs to be resolved.

use std::cell::Cell;
use std::sync::Arc;

use datafusion::common::{Column, DFSchema, ExprSchema, JoinConstraint, JoinType, NullEquality, Result, Spans};
use datafusion::logical_expr::utils::conjunction;
use datafusion::logical_expr::{Aggregate, Expr, Filter, Join, LogicalPlan, Projection, Subquery, lit};

use crate::expr::semantics::each_part;

/// The stem of the name by which a subquery reads an aggregate of the query around it.
pub const OUTER_AGGREGATE: &str = "outer aggregate";

#[derive(Default)]
pub struct NameGenerator {
    given: Cell<usize>,
}

impl NameGenerator {
    /// Two `#` keep these names apart from the planner's, which have one.
    pub fn fresh(&self, stem: &str) -> String {
        self.given.set(self.given.get() + 1);
        format!("{stem}##{}", self.given.get())
    }
}

pub fn columns_of(plan: &LogicalPlan) -> Vec<Expr> {
    plan.schema().columns().into_iter().map(Expr::Column).collect()
}

pub fn outer_columns(plan: &LogicalPlan) -> Vec<Column> {
    let column = |reference| if let Expr::OuterReferenceColumn(_, column) = reference { Some(column) } else { None };
    plan.all_out_ref_exprs().into_iter().filter_map(column).collect()
}

pub fn reads(plan: &LogicalPlan, outer: &DFSchema) -> bool {
    outer_columns(plan).iter().any(|column| outer.has_column(column))
}

pub fn to_outer_refs(expression: Expr, outer: &DFSchema) -> Result<Expr> {
    each_part(expression, |part| match part {
        Expr::Column(column) => Ok(Expr::OuterReferenceColumn(outer.field_from_column(&column)?.clone(), column)),
        other => Ok(other),
    })
}

pub fn subquery(plan: LogicalPlan) -> Subquery {
    Subquery { outer_ref_columns: plan.all_out_ref_exprs(), subquery: Arc::new(plan), spans: Spans::new() }
}

pub fn projected(input: LogicalPlan, columns: Vec<Expr>) -> Result<LogicalPlan> {
    Ok(LogicalPlan::Projection(Projection::try_new(columns, Arc::new(input))?))
}

pub fn with_columns(input: LogicalPlan, more: Vec<Expr>) -> Result<LogicalPlan> {
    let columns = [columns_of(&input), more].concat();
    projected(input, columns)
}

pub fn filtered(input: LogicalPlan, tests: impl IntoIterator<Item = Expr>) -> Result<LogicalPlan> {
    let Some(condition) = conjunction(tests) else { return Ok(input) };
    Ok(LogicalPlan::Filter(Filter::try_new(condition, Arc::new(input))?))
}

pub fn global_aggregate(input: LogicalPlan, call: Expr) -> Result<LogicalPlan> {
    Ok(LogicalPlan::Aggregate(Aggregate::try_new(Arc::new(input), Vec::new(), vec![call])?))
}

pub fn joined(left: LogicalPlan, right: LogicalPlan, kind: JoinType, condition: Option<Expr>) -> Result<LogicalPlan> {
    let condition = condition.or((kind != JoinType::Inner).then(|| lit(true)));
    let nulls = NullEquality::NullEqualsNothing;
    let join = Join::try_new(left.into(), right.into(), Vec::new(), condition, kind, JoinConstraint::On, nulls, false)?;
    Ok(LogicalPlan::Join(join))
}

/// A reference to a row that lies further out stays as it is.
pub fn resolve_outer_refs(expression: Expr, outer: &DFSchema) -> Result<Expr> {
    each_part(expression, |part| match part {
        Expr::OuterReferenceColumn(_, column) if outer.has_column(&column) => Ok(Expr::Column(column)),
        other => Ok(other),
    })
}
