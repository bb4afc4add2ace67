//! The types in which values are compared or combined.
//!
//! DataFusion turns a float into a decimal, caps decimals at 38 digits and counts time in nanoseconds.

use std::sync::Arc;

use arrow::datatypes::DataType::{self, *};
use arrow::datatypes::{Field, TimeUnit};
use deltalake::datafusion::common::tree_node::TreeNodeRewriter;
use deltalake::datafusion::common::{DFSchema, Result};
use deltalake::datafusion::functions::datetime::{to_timestamp_micros, to_timestamp_seconds};
use deltalake::datafusion::logical_expr::expr::{Case, ScalarFunction};
use deltalake::datafusion::logical_expr::{Between, Cast, Expr, ExprSchemable, Operator, Subquery, TryCast};
use deltalake::datafusion::optimizer::analyzer::type_coercion::TypeCoercionRewriter;

use super::{each_child, each_part, plans, replace, size};

/// Their arguments take one type, as those of a comparison do.
const UNIFYING: [&str; 6] = ["coalesce", "nvl", "nullif", "greatest", "least", "make_array"];
/// They work in nanoseconds only.
const IN_NANOSECONDS: [&str; 3] = ["range", "generate_series", "date_bin"];

pub fn rewrite(expression: Expr, input: &DFSchema) -> Result<Expr> {
    size::check(&expression)?;
    let expression = each_part(size::balanced(expression)?, |part| Ok(without_between(part)))?;
    let mut coercion = TypeCoercionRewriter::new(input);
    each_part(expression, |mut part| {
        part = without_parsing_function(part, input)?;
        unify_operands(&mut part, input)?;
        part = coercion.f_up(part)?.data;
        if !matches!(&part, Expr::ScalarFunction(call) if IN_NANOSECONDS.contains(&call.name())) {
            part = each_child(part, |child| Ok(cast_to_microseconds(child)))?;
        }
        in_microseconds(cast_to_microseconds(part), input)
    })
}

/// Each end is a comparison of its own, in a type of its own.
fn without_between(expression: Expr) -> Expr {
    let Expr::Between(Between { expr, negated, low, high }) = expression else { return expression };
    let is_inside = expr.clone().gt_eq(*low).and(expr.lt_eq(*high));
    if negated { !is_inside } else { is_inside }
}

/// Without a format, these read text as a cast does, but only as far as the year 2262.
fn without_parsing_function(expression: Expr, input: &DFSchema) -> Result<Expr> {
    if let Expr::ScalarFunction(call) = &expression
        && matches!(call.name(), "to_timestamp" | "to_timestamp_micros")
        && let [text] = &call.args[..]
        && text.get_type(input)?.is_string()
    {
        return text.clone().cast_to(&Timestamp(TimeUnit::Microsecond, None), input);
    }
    Ok(expression)
}

pub fn is_comparison(operator: Operator) -> bool {
    use Operator::*;
    matches!(operator, Eq | NotEq | Lt | LtEq | Gt | GtEq | IsDistinctFrom | IsNotDistinctFrom)
}

pub fn is_arithmetic(operator: Operator) -> bool {
    use Operator::*;
    matches!(operator, Plus | Minus | Multiply | Divide | Modulo)
}

fn unify_operands(expression: &mut Expr, input: &DFSchema) -> Result<()> {
    match expression {
        Expr::BinaryExpr(binary) if is_comparison(binary.op) => unify(vec![&mut binary.left, &mut binary.right], input),
        Expr::BinaryExpr(binary) if is_arithmetic(binary.op) => {
            let types = [binary.left.get_type(input)?, binary.right.get_type(input)?];
            if types.iter().any(DataType::is_decimal) && types.iter().any(DataType::is_floating) {
                unify(vec![&mut binary.left, &mut binary.right], input)?;
            }
            Ok(())
        }
        Expr::InList(list) => unify([&mut *list.expr].into_iter().chain(&mut list.list).collect(), input),
        Expr::Case(case) => unify_case(case, input),
        Expr::ScalarFunction(call) => unify_arguments(call, input),
        Expr::InSubquery(test) => unify_with_subquery(&mut test.expr, &mut test.subquery, input),
        Expr::SetComparison(test) => unify_with_subquery(&mut test.expr, &mut test.subquery, input),
        _ => Ok(()),
    }
}

fn unify_case(case: &mut Case, input: &DFSchema) -> Result<()> {
    let mut tested = Vec::from_iter(case.expr.as_deref_mut());
    let mut results = Vec::from_iter(case.else_expr.as_deref_mut());
    for (when, then) in &mut case.when_then_expr {
        tested.push(when);
        results.push(then);
    }
    unify(tested, input)?;
    unify_results(results, input)
}

/// Where a result may be text, DataFusion's choice stands, except that it would count time in nanoseconds.
fn unify_results(results: Vec<&mut Expr>, input: &DFSchema) -> Result<()> {
    let types: Vec<DataType> = results.iter().map(|result| result.get_type(input)).collect::<Result<_>>()?;
    if types.iter().any(DataType::is_string) && !types.iter().any(DataType::is_temporal) {
        return Ok(());
    }
    unify(results, input)
}

fn unify_arguments(call: &mut ScalarFunction, input: &DFSchema) -> Result<()> {
    match call.name() {
        name if UNIFYING.contains(&name) => unify_results(call.args.iter_mut().collect(), input),
        "nvl2" => unify_results(call.args.iter_mut().skip(1).collect(), input),
        // Given microseconds, it makes nulls of those that it cannot convert.
        "date_bin" => {
            for time in &mut call.args {
                if let Timestamp(_, zone) = time.get_type(input)? {
                    cast(time, &Timestamp(TimeUnit::Nanosecond, zone), input)?;
                }
            }
            Ok(())
        }
        "to_timestamp" => {
            match call.args.first().map(|first| first.get_type(input)).transpose()? {
                Some(first) if first.is_integer() => call.func = to_timestamp_seconds(&Default::default()),
                Some(first) if !first.is_numeric() => call.func = to_timestamp_micros(&Default::default()),
                _ => {}
            }
            Ok(())
        }
        name if name.starts_with("array_") => unify_elements(&mut call.args, input),
        _ => Ok(()),
    }
}

/// For functions that take both arrays and their elements. An integer may be a position, so it stays.
fn unify_elements(arguments: &mut [Expr], input: &DFSchema) -> Result<()> {
    let element = |data_type: &DataType| {
        if let List(element) = data_type { element.data_type().clone() } else { data_type.clone() }
    };
    let types: Vec<DataType> = arguments.iter().map(|argument| argument.get_type(input)).collect::<Result<_>>()?;
    let elements: Vec<DataType> = types.iter().map(element).collect();
    if !elements.iter().any(DataType::is_floating) || !elements.iter().any(DataType::is_decimal) {
        return Ok(());
    }
    for (argument, found) in arguments.iter_mut().zip(types) {
        if matches!(found, List(_)) && element(&found).is_numeric() {
            cast(argument, &DataType::new_list(Float64, true), input)?;
        } else if found.is_floating() || found.is_decimal() {
            cast(argument, &Float64, input)?;
        }
    }
    Ok(())
}

fn unify_with_subquery(value: &mut Expr, subquery: &mut Subquery, input: &DFSchema) -> Result<()> {
    let rows = &subquery.subquery;
    let Some(column) = rows.schema().fields().first() else { return Ok(()) };
    if let Some(wanted) = unified(&[value.get_type(input)?, column.data_type().clone()]) {
        cast(value, &wanted[0], input)?;
        subquery.subquery = Arc::new(plans::with_types(Arc::unwrap_or_clone(rows.clone()), &wanted[1..])?);
    }
    Ok(())
}

pub fn unify(operands: Vec<&mut Expr>, input: &DFSchema) -> Result<()> {
    let types: Vec<DataType> = operands.iter().map(|operand| operand.get_type(input)).collect::<Result<_>>()?;
    for (operand, wanted) in operands.into_iter().zip(unified(&types).unwrap_or_default()) {
        cast(operand, &wanted, input)?;
    }
    Ok(())
}

fn cast(operand: &mut Expr, wanted: &DataType, input: &DFSchema) -> Result<()> {
    replace(operand, |operand| operand.cast_to(wanted, input))
}

/// The type that each of some values must take to meet the others. `None` leaves the choice to DataFusion.
pub fn unified(types: &[DataType]) -> Option<Vec<DataType>> {
    let known: Vec<DataType> = types.iter().filter(|data_type| **data_type != Null).cloned().collect();
    let first = known.first()?;
    let mut wanted = match first {
        _ if known.iter().all(|data_type| data_type == first) => known,
        List(_) | Struct(_) => unified_inside(&known)?,
        _ => vec![common(&known)?; known.len()],
    };
    for (at, _) in types.iter().enumerate().filter(|(_, data_type)| **data_type == Null) {
        wanted.insert(at, wanted[0].clone());
    }
    (wanted != types).then_some(wanted)
}

/// Arrays meet element by element, and structs field by field.
fn unified_inside(types: &[DataType]) -> Option<Vec<DataType>> {
    let inner = |data_type: &DataType| match data_type {
        List(element) => Some(vec![Field::clone(element)]),
        Struct(fields) => Some(fields.iter().map(|field| Field::clone(field)).collect()),
        _ => None,
    };
    let mut fields: Vec<Vec<Field>> = types.iter().map(inner).collect::<Option<_>>()?;
    let mut has_changed = false;
    for at in 0..fields.iter().map(Vec::len).min()? {
        let found: Vec<DataType> = fields.iter().map(|fields| fields[at].data_type().clone()).collect();
        for (fields, wanted) in fields.iter_mut().zip(unified(&found).unwrap_or_default()) {
            fields[at].set_data_type(wanted);
            has_changed = true;
        }
    }
    let rebuild = |(data_type, mut fields): (&DataType, Vec<Field>)| match data_type {
        List(_) => List(Arc::new(fields.remove(0))),
        _ => Struct(fields.into()),
    };
    has_changed.then(|| types.iter().zip(fields).map(rebuild).collect())
}

fn common(types: &[DataType]) -> Option<DataType> {
    let all = |test: fn(&DataType) -> bool| types.iter().all(|data_type| test(data_type) || data_type.is_string());
    let any = |test: fn(&DataType) -> bool| types.iter().any(test);
    if all(DataType::is_numeric) && any(DataType::is_floating) {
        return Some(Float64);
    }
    if all(DataType::is_numeric) && any(DataType::is_decimal) {
        return wide_decimal(types);
    }
    if all(|data_type| matches!(data_type, Timestamp(..) | Date32 | Date64))
        && any(|data_type| matches!(data_type, Timestamp(..)))
    {
        let zone =
            types.iter().find_map(|data_type| if let Timestamp(_, zone) = data_type { zone.clone() } else { None });
        return Some(Timestamp(TimeUnit::Microsecond, zone));
    }
    if all(|data_type| matches!(data_type, Duration(_) | Interval(_)))
        && any(|data_type| matches!(data_type, Duration(_)))
    {
        return Some(Duration(TimeUnit::Microsecond));
    }
    None
}

/// The decimal that holds every value of each type, if that takes more than 38 digits.
fn wide_decimal(types: &[DataType]) -> Option<DataType> {
    let mut whole_digits = 0;
    let mut scale = 0;
    for data_type in types {
        let (own_precision, own_scale) = match data_type {
            Decimal128(precision, scale) | Decimal256(precision, scale) => (i16::from(*precision), i16::from(*scale)),
            // Text may have any digits, and rounding it could make it equal.
            text if text.is_string() => (76, 38),
            _ => (20, 0),
        };
        whole_digits = whole_digits.max(own_precision - own_scale);
        scale = scale.max(own_scale);
    }
    let precision = whole_digits + scale;
    (precision > 38).then(|| Decimal256(precision.min(76) as u8, scale as i8))
}

fn cast_to_microseconds(mut expression: Expr) -> Expr {
    if let Expr::Cast(Cast { field, .. }) | Expr::TryCast(TryCast { field, .. }) = &mut expression
        && let Timestamp(TimeUnit::Nanosecond, zone) = field.data_type().clone()
    {
        Arc::make_mut(field).set_data_type(Timestamp(TimeUnit::Microsecond, zone));
    }
    expression
}

/// Functions such as `now()` give nanoseconds, which end in the year 2262.
fn in_microseconds(expression: Expr, input: &DFSchema) -> Result<Expr> {
    if matches!(expression, Expr::ScalarFunction(_) | Expr::Column(_))
        && let Ok(Timestamp(TimeUnit::Nanosecond, zone)) = expression.get_type(input)
    {
        return expression.cast_to(&Timestamp(TimeUnit::Microsecond, zone), input);
    }
    Ok(expression)
}
