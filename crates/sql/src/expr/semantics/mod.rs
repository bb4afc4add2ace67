//! The rules that filters and queries follow where DataFusion's own would give a wrong answer.
//!
//! A query's [`subqueries`] become joins. The planner has settled Spark's types, so DataFusion's coercion only fits
//! them to its own functions. [`exact`] then swaps each operation that could go wrong for one of our [`functions`].

mod aggregates;
mod casts;
mod chains;
pub(crate) mod decimals;
mod exact;
mod floats;
pub mod functions;
mod plans;
mod subqueries;
pub mod sums;

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use datafusion::common::config::ConfigOptions;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{DFSchema, Result};
use datafusion::logical_expr::simplify::SimplifyContext;
use datafusion::logical_expr::{Expr, LogicalPlan};
use datafusion::optimizer::AnalyzerRule;
use datafusion::optimizer::analyzer::type_coercion::TypeCoercionRewriter;
use datafusion::optimizer::simplify_expressions::ExprSimplifier;

pub use casts::convert;
pub use exact::is_arithmetic;
pub use floats::canonical;
pub(super) use subqueries::steps;

/// Takes the place of DataFusion's type coercion.
#[derive(Debug)]
pub struct Semantics;

impl AnalyzerRule for Semantics {
    fn name(&self) -> &str {
        "semantics"
    }

    fn analyze(&self, plan: LogicalPlan, _: &ConfigOptions) -> Result<LogicalPlan> {
        let plan = subqueries::as_joins(plan)?;
        let typed = plan.transform_up_with_subqueries(|node| plans::typed(node).map(Transformed::yes))?.data;
        Ok(typed.transform_up_with_subqueries(|node| plans::exact(node).map(Transformed::yes))?.data)
    }
}

/// Applies the rules of [`Semantics`] to a single expression.
pub fn expression(expression: Expr, input: &DFSchema) -> Result<Expr> {
    exact::rewrite(typed(expression, input)?, input)
}

fn typed(expression: Expr, input: &DFSchema) -> Result<Expr> {
    Ok(chains::balanced(expression)?.rewrite(&mut TypeCoercionRewriter::new(input))?.data)
}

/// Applies [`expression`], and then folds constants.
pub fn simplified(condition: Expr, columns: &SchemaRef) -> Result<Expr> {
    let input = Arc::new(DFSchema::try_from(columns.clone())?);
    let context = SimplifyContext::builder().with_schema(input.clone()).with_current_time().build();
    ExprSimplifier::new(context).simplify(expression(condition, &input)?)
}

/// Rewrites each part of an expression, the innermost first.
fn each_part(expression: Expr, mut rewrite: impl FnMut(Expr) -> Result<Expr>) -> Result<Expr> {
    Ok(expression.transform_up(|part| rewrite(part).map(Transformed::yes))?.data)
}

fn replace(slot: &mut Expr, rewrite: impl FnOnce(Expr) -> Result<Expr>) -> Result<()> {
    *slot = rewrite(std::mem::take(slot))?;
    Ok(())
}
