//! Arithmetic on dates, timestamps and intervals.

use arrow::datatypes::i256;
use deltaglass_core::model::civil::DAY_MICROS;
use deltaglass_core::{Result, bail};

use super::arithmetic::Operation::*;
use super::arithmetic::{BigDecimal, Operation, division_by_zero, of_integers, type_mismatch};
use crate::expr::spark::kernel::Call;
use crate::expr::spark::session;
use crate::expr::spark::term::{Term, unified};
use crate::expr::spark::values::{Type, Unit, Value, decimals, intervals, overflow, times};

pub fn apply(operation: Operation, mut call: Call) -> Result<Term> {
    if call.kinds().contains(&Type::CalendarInterval) {
        return with_calendar_interval(operation, call);
    }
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
        Add if left.is_datetime() && right == Type::Null => {
            Term::null(if left == Type::Date { Type::Timestamp } else { left })
        }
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
            (false, is_in_months) => times::add(time, session::zone_of(&kind), times::parts_of(length, is_in_months)),
        };
        moved.ok_or_else(|| overflow(&kind))
    }))
}

fn with_calendar_interval(operation: Operation, mut call: Call) -> Result<Term> {
    if operation == Add && call.kind(1) != Type::CalendarInterval {
        call.args.swap(0, 1);
    }
    let kind = call.kind(0);
    if !matches!(operation, Add | Subtract) || call.kind(1) != Type::CalendarInterval {
        bail!(Unsupported, "`{}` is not supported on a calendar interval.", call.name, hint = "Add it to a time.");
    }
    let signed = move |interval: &Value| -> Result<[i64; 3]> {
        let [months, days, micros] = intervals::calendar_parts(interval).map(|part| of_integers(operation, 0, part));
        Ok([months?, days?, micros?])
    };
    match kind {
        Type::CalendarInterval => Ok(call.rows(kind.clone(), move |row| {
            let (own, other) = (intervals::calendar_parts(&row[0]), signed(&row[1])?);
            let sum = || intervals::calendar([own[0] + other[0], own[1] + other[1], own[2].checked_add(other[2])?]);
            sum().ok_or_else(|| overflow(&kind))
        })),
        Type::Date => Ok(call.rows(kind, move |row| {
            let [months, days, 0] = signed(&row[1])? else {
                bail!(Invalid, "hours, minutes and seconds cannot be added to a date.", hint = "Cast it to TIMESTAMP.");
            };
            times::add_months(row[0].int(), months).map(|moved| moved + days).ok_or_else(|| overflow(&Type::Date))
        })),
        Type::Timestamp | Type::TimestampNtz => Ok(call.rows(kind.clone(), move |row| {
            times::add(row[0].int(), session::zone_of(&kind), signed(&row[1])?).ok_or_else(|| overflow(&kind))
        })),
        _ => Err(type_mismatch(&call)),
    }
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
        // Spark subtracts what the clock shows, and not the time that has passed.
        (Subtract, Type::Timestamp | Type::TimestampNtz) => {
            call.cast(0, &Type::TimestampNtz)?;
            call.cast(1, &Type::TimestampNtz)?;
            call.rows(Type::DAY_TIME, difference)
        }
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
