//! Sums and averages.

use arrow::datatypes::i256;
use datafusion::functions_aggregate::{average, sum};
use deltaglass_core::{Result, bail};

use super::aggregates::Aggregation;
use super::arithmetic::{BigDecimal, Operation};
use super::{Library, call};
use crate::expr::semantics::sums::sum_in_order;
use crate::expr::spark::kernel::Call;
use crate::expr::spark::term::Term;
use crate::expr::spark::values::{Type, Value, decimals, overflow};

/// `try_sum` splits a number at this power of ten.
const HALF: i128 = 10_i128.pow(19);

pub fn add(library: &mut Library) {
    library.aggregate("sum|try_sum(any)", |call| total(&call));
    library.aggregate("avg|mean|try_avg(any)", mean);
}

fn total(call: &Aggregation) -> Result<Term> {
    let value = call.args[0].clone();
    let kind = match value.kind {
        Type::Decimal(precision, scale) => decimals::bounded(i32::from(precision) + 10, scale.into()),
        Type::Float | Type::Double | Type::String | Type::Null | Type::Timestamp => Type::Double,
        Type::Interval(..) => {
            let count = Call::new("length_of_interval", vec![value.clone()]).rows(Type::Long, |row| row[0].int());
            let total = total(&Aggregation { args: vec![count], ..call.clone() })?;
            return Ok(step(call, "interval_of_length", vec![total]).rows(value.kind, |row| row[0].int()));
        }
        ref kind if kind.is_integral() => Type::Long,
        ref kind => bail!(Invalid, "{} takes numbers or intervals, not {kind}.", call.name, hint = "Cast them to INT."),
    };
    if kind != Type::Double && call.name.starts_with("try_") {
        return total_or_null(call, kind);
    }
    let value = if matches!(kind, Type::Decimal(..)) { value } else { value.cast(&kind)? };
    let function = if kind == Type::Double && call.is_sliding() { sum_in_order() } else { sum::sum_udaf() };
    Ok(Term::new(call.apply(function, vec![value.expr]), kind))
}

/// A call that follows an aggregate, and gives null for an overflow if that does.
fn step(call: &Aggregation, name: &str, args: Vec<Term>) -> Call {
    Call::new(&format!("{}{name}", if call.name.starts_with("try_") { "try_" } else { "" }), args)
}

/// The upper and lower digits are added apart, so that neither sum can overflow.
fn total_or_null(call: &Aggregation, kind: Type) -> Result<Term> {
    let value = &call.args[0];
    if call.is_distinct {
        let values = call.collected(value)?;
        return Ok(step(call, "total", vec![values]).rows(kind.clone(), move |row| {
            let digits = row[0].items().iter().map(|item| i256::from_i128(item.digits()));
            digits.reduce(i256::wrapping_add).map(|total| fitted(total, &kind)).transpose()
        }));
    }
    let half = Type::Decimal(20, 0);
    let upper = Call::new("upper_digits", vec![value.copy()?]).rows(half.clone(), |row| row[0].digits() / HALF);
    let lower = Call::new("lower_digits", vec![value.clone()]).rows(half, |row| row[0].digits() % HALF);
    let sums = [upper, lower].map(|half| Term::new(call.apply(sum::sum_udaf(), vec![half.expr]), Type::Decimal(30, 0)));
    Ok(step(call, "joined_digits", sums.into()).rows(kind.clone(), move |row| {
        let [upper, lower] = [0, 1].map(|at| i256::from_i128(row[at].digits()));
        fitted(upper * i256::from_i128(HALF) + lower, &kind)
    }))
}

fn fitted(digits: i256, kind: &Type) -> Result<Value> {
    let digits = digits.to_i128().ok_or_else(|| overflow(kind))?;
    if *kind == Type::Long { Ok(i64::try_from(digits).map_err(|_| overflow(kind))?.into()) } else { Ok(digits.into()) }
}

fn mean(mut whole: Aggregation) -> Result<Term> {
    let count = whole.count(whole.args[0].expr.clone());
    // The sum refuses what is not a number.
    let sum = total(&whole)?;
    match whole.args[0].kind {
        Type::Decimal(precision, scale) => {
            let kind = decimals::bounded(i32::from(precision) + 4, i32::from(scale) + 4);
            Ok(step(&whole, "average", vec![sum, count]).rows(kind.clone(), move |row| {
                let total = BigDecimal { digits: i256::from_i128(row[0].digits()), scale: scale.into() };
                let count = BigDecimal { digits: row[1].int().into(), scale: 0 };
                total.apply(Operation::Divide, &count, decimals::scale_of(&kind)).ok_or_else(|| overflow(&kind))
            }))
        }
        Type::Interval(..) => call("/", vec![sum, count]),
        _ => {
            whole.args[0] = whole.args[0].clone().cast(&Type::Double)?;
            if whole.window.is_some() {
                call("/", vec![total(&whole)?, count])
            } else {
                Ok(whole.of_first(average::avg_udaf()))
            }
        }
    }
}
