//! Conditions in and around subqueries, in the forms that DataFusion plans right.

use std::sync::Arc;

use deltalake::datafusion::common::{Result, ScalarValue};
use deltalake::datafusion::logical_expr::expr::{Exists, InSubquery};
use deltalake::datafusion::logical_expr::utils::{conjunction, split_conjunction_owned};
use deltalake::datafusion::logical_expr::{
    BinaryExpr, Expr, Filter, LogicalPlan, LogicalPlanBuilder, Operator, Subquery, ident, lit, when,
};

use super::each_part;
use super::functions::Function;

/// `IN (SELECT …)` is null, and not false, where a null leaves it open. DataFusion knows that only for plain cases.
pub fn with_unknowns(condition: Expr) -> Result<Expr> {
    let mut parts = Vec::new();
    for part in split_conjunction_owned(condition) {
        let is_plain =
            matches!(&part, Expr::InSubquery(test) if !test.negated || test.subquery.outer_ref_columns.is_empty());
        parts.push(if is_plain { part } else { each_part(part, spelled_out)? });
    }
    Ok(conjunction(parts).unwrap_or(lit(true)))
}

fn spelled_out(expression: Expr) -> Result<Expr> {
    let Expr::InSubquery(mut test) = expression else { return Ok(expression) };
    // DataFusion would select a column without a table's name twice, and fail.
    if test.subquery.subquery.schema().iter().any(|(table, _)| table.is_none()) {
        test.subquery.subquery =
            Arc::new(LogicalPlanBuilder::from(test.subquery.subquery).alias("candidates")?.build()?);
    }
    let rows = &test.subquery;
    let Some(column) = rows.subquery.schema().columns().pop() else { return Ok(Expr::InSubquery(test)) };
    let has_null = exists(rows, Expr::Column(column).is_null())?;
    let is_open = has_null.or(test.expr.clone().is_null().and(exists(rows, lit(true))?));
    let is_found = Expr::InSubquery(InSubquery { negated: false, ..test.clone() });
    when(is_found, lit(!test.negated)).when(is_open, lit(ScalarValue::Boolean(None))).otherwise(lit(test.negated))
}

fn exists(rows: &Subquery, condition: Expr) -> Result<Expr> {
    let mut matching = LogicalPlanBuilder::from(rows.subquery.clone()).filter(condition)?;
    // Otherwise each outer row would be paired with all of these.
    if rows.outer_ref_columns.is_empty() {
        matching = matching.limit(0, Some(1))?;
    }
    let subquery = Subquery { subquery: Arc::new(matching.build()?), ..rows.clone() };
    Ok(Expr::Exists(Exists { subquery, negated: false }))
}

/// An aggregate can be tied to the outer row only by a bare column, so one inside our functions is worked out first.
pub fn with_bare_keys(filter: Filter) -> Result<LogicalPlan> {
    let mut keys = Vec::new();
    let mut parts = split_conjunction_owned(filter.predicate.clone());
    for part in &mut parts {
        let Expr::BinaryExpr(BinaryExpr { left, op: Operator::Eq, right }) = part else { continue };
        let (inner, outer) = if left.contains_outer() { (right, left) } else { (left, right) };
        if Function::of(inner).is_some() && outer.contains_outer() && !inner.contains_outer() {
            let name = format!("\0key {}", keys.len());
            keys.push(std::mem::replace(&mut **inner, ident(&name)).alias(name));
        }
    }
    if keys.is_empty() {
        return Ok(LogicalPlan::Filter(filter));
    }
    let columns: Vec<Expr> = filter.input.schema().columns().into_iter().map(Expr::Column).collect();
    let keyed = LogicalPlanBuilder::from(filter.input).project(columns.iter().cloned().chain(keys))?;
    keyed.filter(conjunction(parts).unwrap_or(lit(true)))?.project(columns)?.build()
}
