//! Computes a `CASE` inside an aggregate in one pass, where both its branches are at hand and cannot fail.
//!
//! DataFusion filters the rows for each branch and merges the results, which takes several times as long.

use arrow::array::{Array, ArrayData, ArrayRef, AsArray, make_array};
use arrow::buffer::{BooleanBuffer, Buffer, NullBuffer, ScalarBuffer};
use arrow::datatypes::{ArrowNativeType, DataType};
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{DFSchema, Result, ScalarValue};
use datafusion::logical_expr::expr::Case;
use datafusion::logical_expr::{
    ColumnarValue, Expr, ExprSchemable, LogicalPlan, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature,
    Volatility, lit,
};
use datafusion::optimizer::OptimizerConfig;

use super::Rewritten;

const NAME: &str = "choose";

pub fn in_one_pass(plan: LogicalPlan, _: &dyn OptimizerConfig) -> Rewritten {
    let LogicalPlan::Aggregate(aggregate) = &plan else { return Ok(Transformed::no(plan)) };
    let input = aggregate.input.schema().clone();
    plan.map_expressions(|call| match call {
        // Without an alias, the node's column would change its name.
        Expr::Alias(_) => call.transform_up(|part| match &part {
            Expr::Case(case) if let Some(choice) = choice(case, &input) => Ok(Transformed::yes(choice)),
            _ => Ok(Transformed::no(part)),
        }),
        other => Ok(Transformed::no(other)),
    })
}

fn choice(case: &Case, input: &DFSchema) -> Option<Expr> {
    let (None, [(condition, first)]) = (&case.expr, &case.when_then_expr[..]) else { return None };
    let kind = first.get_type(input).ok().filter(|kind| matches!(kind.primitive_width(), Some(4 | 8 | 16)))?;
    let second = case.else_expr.as_deref().cloned().or_else(|| ScalarValue::try_from(&kind).ok().map(lit))?;
    let fits = condition.get_type(input).ok()? == DataType::Boolean && second.get_type(input).ok()? == kind;
    let choose = ScalarUDF::new_from_impl(Choose(Signature::any(3, Volatility::Immutable)));
    (fits && is_at_hand(first) && is_at_hand(&second))
        .then(|| choose.call(vec![*condition.clone(), *first.clone(), second]))
}

fn is_at_hand(value: &Expr) -> bool {
    match value {
        Expr::Column(_) | Expr::Literal(..) => true,
        Expr::IsNull(inner) | Expr::IsNotNull(inner) => is_at_hand(inner),
        Expr::ScalarFunction(call) => call.name() == NAME && call.args.iter().all(is_at_hand),
        _ => false,
    }
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Choose(Signature);

impl ScalarUDFImpl for Choose {
    fn name(&self) -> &str {
        NAME
    }

    fn signature(&self) -> &Signature {
        &self.0
    }

    fn return_type(&self, arguments: &[DataType]) -> Result<DataType> {
        Ok(arguments[1].clone())
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let column = |at: usize| call.args[at].to_array(call.number_rows);
        let (condition, first, second) = (column(0)?, column(1)?, column(2)?);
        let takes_first = condition.as_boolean().values() & &present(&condition);
        let values = match first.data_type().primitive_width() {
            Some(4) => chosen::<i32>(&takes_first, &first, &second),
            Some(8) => chosen::<i64>(&takes_first, &first, &second),
            _ => chosen::<i128>(&takes_first, &first, &second),
        };
        let is_present = &(&takes_first & &present(&first)) | &(&!&takes_first & &present(&second));
        let data = ArrayData::builder(first.data_type().clone()).len(call.number_rows).add_buffer(values);
        Ok(ColumnarValue::Array(make_array(data.nulls(Some(NullBuffer::new(is_present))).build()?)))
    }
}

fn present(values: &ArrayRef) -> BooleanBuffer {
    values.nulls().map_or_else(|| BooleanBuffer::new_set(values.len()), |nulls| nulls.inner().clone())
}

/// `T` is any type as wide as the values.
fn chosen<T: ArrowNativeType>(takes_first: &BooleanBuffer, first: &ArrayRef, second: &ArrayRef) -> Buffer {
    let [first, second] = [first, second]
        .map(|values| values.to_data())
        .map(|data| ScalarBuffer::<T>::new(data.buffers()[0].clone(), data.offset(), data.len()));
    let mut values = second.to_vec();
    for row in takes_first.set_indices() {
        values[row] = first[row];
    }
    Buffer::from_vec(values)
}
