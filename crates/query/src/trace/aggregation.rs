//! A query's plan as an aggregation that can be run on some files, and merged with what others gave.

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use datafusion::common::DFSchema;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::logical_expr::expr_rewriter::unnormalize_cols;
use datafusion::logical_expr::utils::conjunction;
use datafusion::logical_expr::{Expr, LogicalPlan};
use datafusion::physical_expr::aggregate::{AggregateExprBuilder, AggregateFunctionExpr};
use datafusion::physical_plan::PhysicalExpr;
use datafusion::prelude::DataFrame;
use deltaglass_core::Result;
use deltaglass_core::model::Schema;
use deltaglass_sql::expr;

use crate::rows::Filter;

/// These functions have states that are small or are sets, and the order of the rows does not matter to them.
const MERGEABLE: [&str; 12] =
    ["count", "sum", "avg", "min", "max", "bool_and", "bool_or", "bit_and", "bit_or", "bit_xor", "var", "stddev"];

pub struct Aggregation {
    /// The table's columns that a batch of rows holds.
    pub columns: Vec<usize>,
    pub rows_schema: SchemaRef,
    pub filter: Option<Arc<Filter>>,
    pub key: Option<Arc<dyn PhysicalExpr>>,
    pub calls: Vec<AggregateCall>,
    /// The group, and then the calls' results.
    pub totals_schema: SchemaRef,
    /// The query's columns, as expressions over `totals_schema`.
    pub outputs: Vec<Arc<dyn PhysicalExpr>>,
    pub output_schema: SchemaRef,
}

pub struct AggregateCall {
    pub function: Arc<AggregateFunctionExpr>,
    pub filter: Option<Arc<dyn PhysicalExpr>>,
}

impl Aggregation {
    /// Returns `None` unless the query is mergeable calls directly over one scan of `schema`.
    pub fn of(frame: DataFrame, schema: &Schema) -> Result<Option<Self>> {
        let plan = frame.into_optimized_plan()?;
        let outputs = plan.schema().columns().into_iter().map(Expr::Column).collect();
        let (outputs, LogicalPlan::Aggregate(aggregate)) = beneath_projections(outputs, &plan)? else {
            return Ok(None);
        };
        let keys = aggregate.group_expr.len();
        let inputs = aggregate.group_expr.iter().chain(&aggregate.aggr_expr).cloned().collect();
        let (inputs, LogicalPlan::TableScan(scan)) = beneath_projections(inputs, &aggregate.input)? else {
            return Ok(None);
        };
        let positions = scan.projected_schema.fields().iter().map(|field| schema.arrow.index_of(field.name()).ok());
        let Some(columns) = positions.collect::<Option<Vec<usize>>>() else { return Ok(None) };
        if keys > 1 || inputs.iter().chain(&outputs).any(Expr::is_volatile) {
            return Ok(None);
        }
        let mut calls = Vec::new();
        for call in &inputs[keys..] {
            let Some(call) = AggregateCall::of(call, &scan.projected_schema)? else { return Ok(None) };
            calls.push(call);
        }
        let filter = conjunction(unnormalize_cols(scan.filters.clone()));
        Ok(Some(Self {
            columns,
            rows_schema: scan.projected_schema.inner().clone(),
            filter: filter.map(|filter| Filter::new(filter, schema)).transpose()?.map(Arc::new),
            key: physical(&inputs[..keys], &scan.projected_schema)?.pop(),
            calls,
            totals_schema: aggregate.schema.inner().clone(),
            outputs: physical(&outputs, &aggregate.schema)?,
            output_schema: plan.schema().inner().clone(),
        }))
    }
}

impl AggregateCall {
    fn of(call: &Expr, input: &DFSchema) -> Result<Option<Self>> {
        let Expr::AggregateFunction(call) = call.clone().unalias_nested().data else { return Ok(None) };
        if !MERGEABLE.contains(&call.func.name()) || !call.params.order_by.is_empty() {
            return Ok(None);
        }
        let function = AggregateExprBuilder::new(call.func.clone(), physical(&call.params.args, input)?)
            .schema(input.inner().clone())
            .alias(call.func.name())
            .with_distinct(call.params.distinct)
            .build()?;
        let filter = Vec::from_iter(call.params.filter.map(|filter| *filter));
        Ok(Some(Self { function: function.into(), filter: physical(&filter, input)?.pop() }))
    }
}

fn physical(expressions: &[Expr], input: &DFSchema) -> Result<Vec<Arc<dyn PhysicalExpr>>> {
    let plan = |expression: &Expr| Ok(expr::planner().create_physical_expr(expression.clone(), input)?);
    expressions.iter().map(plan).collect()
}

/// Returns the first node under `plan` that is no projection or alias, and the expressions in terms of its columns.
fn beneath_projections(expressions: Vec<Expr>, plan: &LogicalPlan) -> Result<(Vec<Expr>, &LogicalPlan)> {
    let (definitions, input): (Vec<Expr>, _) = match plan {
        LogicalPlan::Projection(projection) => (projection.expr.clone(), &projection.input),
        LogicalPlan::SubqueryAlias(alias) => {
            (alias.input.schema().columns().into_iter().map(Expr::Column).collect(), &alias.input)
        }
        _ => return Ok((expressions, plan)),
    };
    let inline = |part: Expr| match &part {
        Expr::Column(column) => {
            Ok(Transformed::yes(definitions[plan.schema().index_of_column(column)?].clone().unalias()))
        }
        _ => Ok(Transformed::no(part)),
    };
    let inlined = expressions.into_iter().map(|expression| Ok(expression.transform_up(inline)?.data));
    beneath_projections(inlined.collect::<Result<_>>()?, input)
}
