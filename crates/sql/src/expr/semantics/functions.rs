//! Our own operations, which DataFusion runs as functions and cannot rewrite.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Datum};
use arrow::compute::kernels::numeric;
use arrow::datatypes::{DataType, Decimal128Type, Decimal256Type, Field, FieldRef};
use arrow::error::ArrowError;
use datafusion::common::{DataFusionError, Result, ScalarValue};
use datafusion::logical_expr::expr::ScalarFunction;
use datafusion::logical_expr::{
    ColumnarValue, Expr, Operator, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};
use datafusion::physical_expr_common::datum::apply;
use deltaglass_core::error;
use deltaglass_core::types::type_name;
use itertools::Itertools;

use super::{casts, decimals, floats};

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Function {
    /// Returns its argument unchanged, and hides it from the simplifier.
    Barrier,
    Canonical,
    Cast(DataType),
    /// Runs checked arithmetic on integers or decimals from left to right, with a step for each later argument.
    ///
    /// A chain is one call, since DataFusion takes cubic time to plan calls inside calls.
    Arithmetic(Vec<ArithmeticStep>),
    /// Maps a double to an integer that sorts as the double should. `FromRank` is its inverse.
    ToRank,
    FromRank,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct ArithmeticStep {
    pub operator: Operator,
    pub result: DataType,
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct ExactUdf {
    function: Function,
    /// DataFusion tells columns apart by their names, so the name must identify `function` fully.
    name: String,
    signature: Signature,
}

impl Function {
    pub fn call(self, arguments: Vec<Expr>) -> Expr {
        let name = match &self {
            Self::Barrier => "as_written".into(),
            Self::Canonical => "canonical".into(),
            Self::Cast(wanted) => format!("cast_to<{wanted}>"),
            Self::Arithmetic(steps) => format!("checked<{}>", steps.iter().map(|step| step.operator).join(" ")),
            Self::ToRank => "to_rank".into(),
            Self::FromRank => "from_rank".into(),
        };
        let call = ExactUdf { function: self, name, signature: Signature::variadic_any(Volatility::Immutable) };
        Expr::ScalarFunction(ScalarFunction::new_udf(Arc::new(ScalarUDF::new_from_impl(call)), arguments))
    }

    /// A literal is evaluated at once, so that one that does not fit is an error even on an empty table.
    pub fn of_value(self, value: Expr) -> Result<Expr> {
        let Expr::Literal(literal, _) = &value else { return Ok(self.call(vec![value])) };
        Ok(Expr::Literal(ScalarValue::try_from_array(&self.apply(&literal.to_array()?)?, 0)?, None))
    }

    /// The function that an expression calls, if it is one of ours, and its first argument.
    pub fn of(expression: &Expr) -> Option<(&Self, &Expr)> {
        let Expr::ScalarFunction(call) = expression else { return None };
        let ours = call.func.inner().downcast_ref::<ExactUdf>()?;
        Some((&ours.function, call.args.first()?))
    }

    fn apply(&self, values: &ArrayRef) -> Result<ArrayRef> {
        Ok(match self {
            Self::Barrier | Self::Arithmetic(..) => values.clone(),
            Self::Canonical => floats::canonical(values)?,
            Self::Cast(wanted) => casts::convert(values, wanted, false)?,
            Self::ToRank => floats::to_rank(values),
            Self::FromRank => floats::from_rank(values),
        })
    }
}

/// Strips the barriers around an expression.
pub fn as_written(mut expression: &Expr) -> &Expr {
    while let Some((Function::Barrier, inner)) = Function::of(expression) {
        expression = inner;
    }
    expression
}

impl ScalarUDFImpl for ExactUdf {
    fn name(&self) -> &str {
        &self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, arguments: &[DataType]) -> Result<DataType> {
        Ok(match &self.function {
            Function::Barrier | Function::Canonical => arguments[0].clone(),
            Function::Cast(result) => result.clone(),
            Function::Arithmetic(steps) => steps.last().map_or(&arguments[0], |step| &step.result).clone(),
            Function::ToRank => DataType::Int64,
            Function::FromRank => DataType::Float64,
        })
    }

    fn return_field_from_args(&self, arguments: ReturnFieldArgs<'_>) -> Result<FieldRef> {
        let types: Vec<DataType> = arguments.arg_fields.iter().map(|field| field.data_type().clone()).collect();
        let is_nullable = arguments.arg_fields.iter().any(|field| field.is_nullable());
        Ok(Arc::new(Field::new(&self.name, self.return_type(&types)?, is_nullable)))
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        match (&self.function, &call.args[..]) {
            (Function::Arithmetic(steps), [first, others @ ..]) => {
                let mut value = first.clone();
                for (step, operand) in steps.iter().zip(others) {
                    value = apply(&value, operand, |left, right| checked(step, left, right))
                        .map_err(|cause| overflow(cause, &step.result))?;
                }
                Ok(value)
            }
            (function, [ColumnarValue::Scalar(value), ..]) => {
                Ok(ColumnarValue::Scalar(ScalarValue::try_from_array(&function.apply(&value.to_array()?)?, 0)?))
            }
            (function, arguments) => {
                Ok(ColumnarValue::Array(function.apply(&arguments[0].to_array(call.number_rows)?)?))
            }
        }
    }
}

fn checked(step: &ArithmeticStep, left: &dyn Datum, right: &dyn Datum) -> Result<ArrayRef, ArrowError> {
    if let Some(result) = decimals::apply(step.operator, left, right, &step.result) {
        return Ok(result);
    }
    let result = match step.operator {
        Operator::Plus => numeric::add(left, right)?,
        Operator::Minus => numeric::sub(left, right)?,
        Operator::Multiply => numeric::mul(left, right)?,
        Operator::Divide => numeric::div(left, right)?,
        _ => numeric::rem(left, right)?,
    };
    // A decimal's integer has room for more digits than its type, and those would be cut off when it is shown.
    let fits = match *result.data_type() {
        DataType::Decimal128(digits, _) => result.as_primitive::<Decimal128Type>().validate_decimal_precision(digits),
        DataType::Decimal256(digits, _) => result.as_primitive::<Decimal256Type>().validate_decimal_precision(digits),
        _ => Ok(()),
    };
    fits.map_err(|cause| ArrowError::ArithmeticOverflow(cause.to_string()))?;
    Ok(result)
}

fn overflow(cause: DataFusionError, result: &DataType) -> DataFusionError {
    if !matches!(&cause, DataFusionError::ArrowError(inner, _) if matches!(**inner, ArrowError::ArithmeticOverflow(_)))
    {
        return cause;
    }
    let hint = if result.is_integer() { "a wider integer, a decimal or a double" } else { "a double" };
    error!(
        Invalid,
        "arithmetic overflow: a result does not fit the type {}.",
        type_name(result),
        hint = "Cast an operand to {hint}."
    )
    .into()
}
