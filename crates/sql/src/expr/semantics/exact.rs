//! Replaces each operation that DataFusion could get wrong, in an expression whose types are resolved.

use arrow::datatypes::DataType;
use datafusion::common::{DFSchema, Result};
use datafusion::logical_expr::binary::BinaryTypeCoercer;
use datafusion::logical_expr::expr::Sort;
use datafusion::logical_expr::{BinaryExpr, Expr, ExprSchemable, Operator};

use super::functions::{ArithmeticStep, Function};
use super::{each_part, floats, replace};

/// These aggregates compare their arguments.
const ORDERING: [&str; 2] = ["min", "max"];

pub fn rewrite(expression: Expr, input: &DFSchema) -> Result<Expr> {
    each_part(expression, |mut part| {
        for operand in compared_operands(&mut part) {
            make_canonical(operand, input)?;
        }
        match part {
            Expr::Cast(cast) => converted(*cast.expr, cast.field.data_type(), input),
            Expr::BinaryExpr(binary) => of_binary(binary, input),
            // The simplifier merges two lists on one column as if nothing could be null.
            Expr::InList(_) => Ok(Function::Barrier.call(vec![part])),
            other => Ok(other),
        }
    })
}

fn is_comparison(operator: Operator) -> bool {
    use Operator::*;
    matches!(operator, Eq | NotEq | Lt | LtEq | Gt | GtEq | IsDistinctFrom | IsNotDistinctFrom)
}

pub fn is_arithmetic(operator: Operator) -> bool {
    use Operator::*;
    matches!(operator, Plus | Minus | Multiply | Divide | Modulo)
}

fn compared_operands(expression: &mut Expr) -> Vec<&mut Expr> {
    fn keys(sorts: &mut [Sort]) -> impl Iterator<Item = &mut Expr> {
        sorts.iter_mut().map(|sort| &mut sort.expr)
    }
    let mut operands: Vec<&mut Expr> = Vec::new();
    match expression {
        Expr::BinaryExpr(binary) if is_comparison(binary.op) => operands = vec![&mut binary.left, &mut binary.right],
        Expr::InList(list) => operands.extend([&mut *list.expr].into_iter().chain(&mut list.list)),
        Expr::AggregateFunction(call) => {
            if call.params.distinct || ORDERING.contains(&call.func.name()) {
                operands.extend(&mut call.params.args);
            }
            operands.extend(keys(&mut call.params.order_by));
        }
        Expr::WindowFunction(call) => {
            if call.params.distinct || ORDERING.contains(&call.fun.name()) {
                operands.extend(&mut call.params.args);
            }
            operands.extend(call.params.partition_by.iter_mut().chain(keys(&mut call.params.order_by)));
        }
        _ => {}
    }
    operands
}

/// Normalises NaN and negative zero in floats at any depth.
pub fn canonical(value: Expr, input: &DFSchema) -> Result<Expr> {
    if floats::has_floats(&value.get_type(input)?) { Function::Canonical.of_value(value) } else { Ok(value) }
}

pub fn make_canonical(value: &mut Expr, input: &DFSchema) -> Result<()> {
    replace(value, |value| canonical(value, input))
}

/// The optimizer moves a plain cast to the other side of a comparison, so a cast stays plain only if that is sound.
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

/// Appends a step to the arithmetic call on the left, or starts such a call.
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
