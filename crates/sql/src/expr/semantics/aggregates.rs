//! Aggregates that are computed in another type, and then converted back.
//!
//! DataFusion lets a sum wrap around, and its `min` and `max` go wrong at a NaN.

use arrow::datatypes::DataType;
use datafusion::common::{DFSchema, Result};
use datafusion::logical_expr::{Expr, ExprSchemable, LogicalPlan};

use super::exact::converted;
use super::functions::Function;
use super::{plans, replace, sums};

/// The last columns of an aggregation or a window are its calls. Any other plan is returned unchanged.
pub fn widen_aggregates(mut plan: LogicalPlan, input: &DFSchema) -> Result<LogicalPlan> {
    let declared = plan.schema().clone();
    let calls = match &mut plan {
        LogicalPlan::Aggregate(aggregate) => &mut aggregate.aggr_expr,
        LogicalPlan::Window(window) => &mut window.window_expr,
        _ => return Ok(plan),
    };
    for call in calls {
        let (relation, name) = call.qualified_name();
        let mut bare = call.clone().unalias_nested().data;
        if widen_argument(&mut bare, input)? {
            *call = bare.alias_qualified(relation, name);
        }
    }
    let plan = plan.recompute_schema()?;
    let found = plan.schema().clone();
    plans::with_columns(plan, |at, mut column| {
        let wanted = declared.field(at).data_type();
        if wanted.is_floating() && found.field(at).data_type().is_integer() {
            column = Function::FromRank.call(vec![column]);
        }
        converted(column, wanted, &found)
    })
}

fn widen_argument(call: &mut Expr, input: &DFSchema) -> Result<bool> {
    if let Expr::AggregateFunction(call) = call
        && call.func.name() == "sum"
        && !call.params.distinct
        && matches!(call.params.args[0].get_type(input)?, DataType::Int64 | DataType::Decimal128(..))
    {
        call.func = sums::checked_sum();
        return Ok(true);
    }
    let (name, arguments) = match call {
        Expr::AggregateFunction(call) => (call.func.name(), &mut call.params.args),
        Expr::WindowFunction(call) => (call.fun.name(), &mut call.params.args),
        _ => return Ok(false),
    };
    let [value] = &mut arguments[..] else { return Ok(false) };
    // Each wide type has room for the sum of more rows than a table can have.
    let wide = match (name, value.get_type(input)?) {
        ("sum", DataType::Int64 | DataType::UInt64) => DataType::Decimal128(28, 0),
        ("sum" | "avg", DataType::Decimal128(25.., scale)) => DataType::Decimal256(60, scale),
        ("min" | "max", DataType::Float32 | DataType::Float64) => {
            replace(value, |value| Ok(Function::ToRank.call(vec![converted(value, &DataType::Float64, input)?])))?;
            return Ok(true);
        }
        _ => return Ok(false),
    };
    replace(value, |value| converted(value, &wide, input))?;
    Ok(true)
}
