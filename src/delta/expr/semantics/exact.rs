//! Swaps each operation that DataFusion could get wrong, in an expression whose types are settled.

use std::sync::Arc;

use arrow::datatypes::{DataType, TimeUnit};
use deltalake::datafusion::common::{DFSchema, Result, ScalarValue};
use deltalake::datafusion::logical_expr::binary::BinaryTypeCoercer;
use deltalake::datafusion::logical_expr::expr::{ScalarFunction, Sort};
use deltalake::datafusion::logical_expr::{BinaryExpr, Expr, ExprSchemable, Operator, Subquery};

use super::functions::{ArithmeticStep, Function};
use super::periods::Period;
use super::typing::{is_arithmetic, is_comparison};
use super::{casts, each_part, floats, plans, replace};
use crate::delta::model::civil::Zone;

/// They compare or order their arguments, or the elements of those.
const COMPARING: [&str; 27] = [
    "nullif",
    "greatest",
    "least",
    "array_has",
    "array_has_all",
    "array_has_any",
    "array_position",
    "array_positions",
    "array_remove",
    "array_remove_n",
    "array_remove_all",
    "array_replace",
    "array_replace_n",
    "array_replace_all",
    "array_distinct",
    "array_union",
    "array_intersect",
    "array_except",
    "array_sort",
    "array_min",
    "array_max",
    "median",
    "approx_median",
    "percentile_cont",
    "approx_distinct",
    "min",
    "max",
];

pub fn rewrite(expression: Expr, input: &DFSchema) -> Result<Expr> {
    each_part(expression, |mut part| {
        for operand in compared_operands(&mut part) {
            make_canonical(operand, input)?;
        }
        match part {
            Expr::Cast(cast) => converted(*cast.expr, cast.field.data_type(), input),
            Expr::TryCast(cast) => Function::TryCast(cast.field.data_type().clone()).of_value(*cast.expr),
            Expr::BinaryExpr(binary) => of_binary(binary, input),
            Expr::Negative(value) if value.get_type(input)?.is_integer() => Function::Negate.of_value(*value),
            Expr::ScalarFunction(call) if call.name() == "date_trunc" => of_truncation(call, input),
            Expr::ScalarFunction(call) if call.name() == "date_bin" => {
                Ok(in_bins(&call).unwrap_or(Expr::ScalarFunction(call)))
            }
            // The simplifier merges two lists on one column as if nothing could be null.
            Expr::InList(_) => Ok(Function::Barrier.call(vec![part])),
            Expr::InSubquery(mut test) => {
                canonical_rows(&mut test.subquery)?;
                Ok(Expr::InSubquery(test))
            }
            Expr::SetComparison(mut test) => {
                canonical_rows(&mut test.subquery)?;
                Ok(Expr::SetComparison(test))
            }
            other => Ok(other),
        }
    })
}

fn compared_operands(expression: &mut Expr) -> Vec<&mut Expr> {
    fn keys(sorts: &mut [Sort]) -> impl Iterator<Item = &mut Expr> {
        sorts.iter_mut().map(|sort| &mut sort.expr)
    }
    let mut operands: Vec<&mut Expr> = Vec::new();
    match expression {
        Expr::BinaryExpr(binary) if is_comparison(binary.op) => operands = vec![&mut binary.left, &mut binary.right],
        Expr::InList(list) => operands.extend([&mut *list.expr].into_iter().chain(&mut list.list)),
        Expr::InSubquery(test) => operands.push(&mut test.expr),
        Expr::SetComparison(test) => operands.push(&mut test.expr),
        Expr::Case(case) => {
            operands.extend(case.expr.as_deref_mut());
            operands.extend(case.when_then_expr.iter_mut().map(|(when, _)| &mut **when));
        }
        Expr::ScalarFunction(call) if COMPARING.contains(&call.func.name()) => operands.extend(&mut call.args),
        Expr::AggregateFunction(call) => {
            if call.params.distinct || COMPARING.contains(&call.func.name()) {
                operands.extend(&mut call.params.args);
            }
            operands.extend(keys(&mut call.params.order_by));
        }
        Expr::WindowFunction(call) => {
            if call.params.distinct || COMPARING.contains(&call.fun.name()) {
                operands.extend(&mut call.params.args);
            }
            operands.extend(call.params.partition_by.iter_mut().chain(keys(&mut call.params.order_by)));
        }
        _ => {}
    }
    operands
}

/// Gives floats, at any depth, one NaN and one zero.
pub fn canonical(value: Expr, input: &DFSchema) -> Result<Expr> {
    if floats::are_in(&value.get_type(input)?) { Function::Canonical.of_value(value) } else { Ok(value) }
}

pub fn make_canonical(value: &mut Expr, input: &DFSchema) -> Result<()> {
    replace(value, |value| canonical(value, input))
}

fn canonical_rows(subquery: &mut Subquery) -> Result<()> {
    subquery.subquery = Arc::new(plans::with_canonical_floats(Arc::unwrap_or_clone(subquery.subquery.clone()))?);
    Ok(())
}

/// The optimizer moves a cast that it can see to the other side of a comparison, which is sound only for these.
pub fn converted(value: Expr, wanted: &DataType, input: &DFSchema) -> Result<Expr> {
    let found = value.get_type(input)?;
    let widens =
        found.is_signed_integer() && wanted.is_signed_integer() && found.primitive_width() < wanted.primitive_width();
    if found == *wanted || widens || found.is_null() || (found.is_string() && wanted.is_string()) {
        value.cast_to(wanted, input)
    } else {
        Function::Cast(wanted.clone()).of_value(value)
    }
}

fn of_truncation(call: ScalarFunction, input: &DFSchema) -> Result<Expr> {
    if let [Expr::Literal(name, _), time] = &call.args[..]
        && let Some(period) = name.try_as_str().flatten().and_then(Period::named)
        && let DataType::Timestamp(TimeUnit::Microsecond, zone) = time.get_type(input)?
        && Zone::is_utc(zone.as_deref())
    {
        return Function::Truncate(period).of_value(time.clone());
    }
    Ok(Expr::ScalarFunction(call))
}

/// `None` for bins of months, and for others that only DataFusion can make.
fn in_bins(call: &ScalarFunction) -> Option<Expr> {
    let ScalarValue::IntervalMonthDayNano(Some(stride)) = call.args.first()?.as_literal()? else { return None };
    let length = casts::fixed_length(*stride).filter(|length| *length > 0 && stride.nanoseconds % 1000 == 0)?;
    let origin = match call.args.get(2) {
        None => 0,
        Some(Expr::Literal(ScalarValue::TimestampNanosecond(Some(nanos), _), _)) => nanos.div_euclid(1000),
        Some(_) => return None,
    };
    let (Function::Cast(DataType::Timestamp(_, zone)), time) = Function::of(call.args.get(1)?)? else { return None };
    let micros = Function::Cast(DataType::Timestamp(TimeUnit::Microsecond, zone.clone())).call(vec![time.clone()]);
    Some(Function::Truncate(Period::Bins { length, origin }).call(vec![micros]))
}

fn of_binary(mut binary: BinaryExpr, input: &DFSchema) -> Result<Expr> {
    if is_arithmetic(binary.op) {
        let left = binary.left.get_type(input)?;
        let right = binary.right.get_type(input)?;
        let result = BinaryTypeCoercer::new(&left, &binary.op, &right).get_result_type()?;
        // Dates are subtracted by DataFusion, which checks them.
        if (result.is_integer() || result.is_decimal()) && left.is_numeric() {
            return Ok(chained(*binary.left, ArithmeticStep { operator: binary.op, result }, *binary.right));
        }
    }
    // The simplifier would make a list of `a = 1 OR a = 2`.
    if matches!(binary.op, Operator::Eq | Operator::NotEq) {
        let is_constant = |side: &Expr| !side.any_column_refs() && !side.contains_outer();
        if is_constant(&binary.right) && !is_constant(&binary.left) {
            replace(&mut binary.left, |side| Ok(Function::Barrier.call(vec![side])))?;
        } else if is_constant(&binary.left) && !is_constant(&binary.right) {
            replace(&mut binary.right, |side| Ok(Function::Barrier.call(vec![side])))?;
        }
    }
    Ok(Expr::BinaryExpr(binary))
}

/// One more step of the arithmetic on its left, or a first one.
fn chained(left: Expr, step: ArithmeticStep, right: Expr) -> Expr {
    let mut steps = Vec::new();
    if let Some((Function::Arithmetic(earlier), _)) = Function::of(&left) {
        steps = earlier.clone();
    }
    let mut operands = match left {
        Expr::ScalarFunction(call) if !steps.is_empty() => call.args,
        first => vec![first],
    };
    steps.push(step);
    operands.push(right);
    Function::Arithmetic(steps).call(operands)
}
