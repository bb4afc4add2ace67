//! Arithmetic on dates, timestamps and intervals.

use arrow::datatypes::i256;
use deltaglass_core::Result;
use deltaglass_core::model::civil::DAY_MICROS;

use super::arithmetic::Operation::*;
use super::arithmetic::{BigDecimal, Operation, division_by_zero, of_integers, type_mismatch};
use crate::expr::spark::kernel::Call;
use crate::expr::spark::term::{Term, unified};
use crate::expr::spark::values::{Type, Unit, Value, decimals, overflow, times};

pub fn apply(operation: Operation, mut call: Call) -> Result<Term> {
    let is_interval = |kind: &Type| matches!(kind, Type::Interval(..));
    let comes_first = match operation {
        Add => call.kind(1).is_datetime() || (call.kind(1) == Type::String && is_interval(&call.kind(0))),
        Multiply => is_interval(&call.kind(1)),
        _ => false,
    };
    if comes_first {
        call.args.swap(0, 1);
    }
    let left = call.kind(0);
    let right = call.kind(1);
    match operation {
        Add | Subtract if left == Type::String && is_interval(&right) && !right.is_in_months() => {
            call.cast(0, &Type::Timestamp)?;
            moved(operation, call)?.cast(&Type::String)
        }
        Add | Subtract if left.is_datetime() && is_interval(&right) => moved(operation, call),
        Add | Subtract if left == Type::Date && matches!(right, Type::Byte | Type::Short | Type::Int) => {
            Ok(call.rows(Type::Date, move |row| of_integers(operation, row[0].int(), row[1].int())))
        }
        Add if left.is_datetime() && right == Type::Null => Term::null(left),
        Multiply | Divide if is_interval(&left) && !is_interval(&right) => scaled(operation, call),
        Add | Subtract | Quotient => between(operation, call),
        _ => Err(type_mismatch(&call)),
    }
}

fn moved(operation: Operation, mut call: Call) -> Result<Term> {
    let interval = call.kind(1);
    if call.kind(0) == Type::Date && !matches!(interval, Type::Interval(_, Unit::Year | Unit::Month | Unit::Day)) {
        call.cast(0, &Type::Timestamp)?;
    }
    let kind = call.kind(0);
    Ok(call.rows(kind.clone(), move |row| {
        let time = row[0].int();
        let length = of_integers(operation, 0, row[1].int())?;
        let moved = match (kind == Type::Date, interval.is_in_months()) {
            (true, true) => times::add_months(time, length),
            (true, false) => Some(time + length / DAY_MICROS),
            (false, true) => times::add_months_to_time(time, length),
            (false, false) => time.checked_add(length),
        };
        moved.ok_or_else(|| overflow(&kind))
    }))
}

/// Applies an operation to two times, or to two intervals.
fn between(operation: Operation, mut call: Call) -> Result<Term> {
    let refusal = type_mismatch(&call);
    call.args = unified(call.args).map_err(|_| refusal.clone())?;
    let difference = |row: &[Value]| of_integers(Subtract, row[0].int(), row[1].int());
    let exact = move |row: &[Value]| of_integers(operation, row[0].int(), row[1].int());
    Ok(match (operation, call.kind(0)) {
        (Subtract, Type::Date) => call
            .rows(Type::Interval(Unit::Day, Unit::Day), move |row| of_integers(Multiply, difference(row)?, DAY_MICROS)),
        (Subtract, Type::Timestamp | Type::TimestampNtz) => call.rows(Type::DAY_TIME, difference),
        (Add | Subtract, kind @ Type::Interval(..)) => call.rows(kind, exact),
        (Quotient, Type::Interval(..)) => call.rows(Type::Long, exact),
        _ => return Err(refusal),
    })
}

/// Multiplies or divides an interval by a number, and rounds half up.
fn scaled(operation: Operation, mut call: Call) -> Result<Term> {
    if matches!(call.kind(1), Type::Null | Type::String) {
        call.cast(1, &Type::Double)?;
    }
    if !call.kind(1).is_numeric() {
        return Err(type_mismatch(&call));
    }
    let kind = if call.kind(0).is_in_months() { Type::YEAR_MONTH } else { Type::DAY_TIME };
    let scale = decimals::scale_of(&call.kind(1));
    Ok(call.rows(kind.clone(), move |row| {
        let length = row[0].int();
        let result = match row[1] {
            Value::Float(0.0) | Value::Int(0) | Value::Decimal(0) if operation == Divide => {
                return Err(division_by_zero());
            }
            Value::Float(factor) => {
                let result = if operation == Divide { length as f64 / factor } else { length as f64 * factor };
                result.is_finite().then(|| result.round() as i128)
            }
            _ => {
                let factor = BigDecimal { digits: i256::from_i128(row[1].digits()), scale };
                BigDecimal { digits: length.into(), scale: 0 }.apply(operation, &factor, 0)
            }
        };
        result.and_then(|result| i64::try_from(result).ok()).ok_or_else(|| overflow(&kind))
    }))
}
