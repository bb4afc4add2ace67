//! `+`, `-`, `*`, `/` and the remainders, on numbers.

use Operation::*;
use arrow::datatypes::i256;
use datafusion::logical_expr::{Operator, binary_expr};
use deltaglass_core::{Error, Result, error};

use super::arrays::to_first_type;
use super::{Library, calendar};
use crate::expr::spark::kernel::Call;
use crate::expr::spark::term::{Term, unified};
use crate::expr::spark::values::decimals::{self, Rounding};
use crate::expr::spark::values::{Type, Value, overflow};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    Add,
    Subtract,
    Multiply,
    Divide,
    /// The operator `div`.
    Quotient,
    Remainder,
    /// The function `pmod`.
    Modulo,
}

pub fn add(library: &mut Library) {
    for (signature, operation) in [
        ("+|try_add(any, any)", Add),
        ("-|try_subtract(any, any)", Subtract),
        ("*|try_multiply(any, any)", Multiply),
        ("/|try_divide(any, any)", Divide),
        ("div(any, any)", Quotient),
        ("%|mod|try_mod(any, any)", Remainder),
        ("pmod(any, any)", Modulo),
    ] {
        library.build(signature, move |call| apply(operation, call));
    }
    for (signature, operator) in [
        ("&(integral, integral)", Operator::BitwiseAnd),
        ("|(integral, integral)", Operator::BitwiseOr),
        ("^(integral, integral)", Operator::BitwiseXor),
    ] {
        library.build(signature, move |mut call| {
            call.args = unified(call.args)?;
            Ok(to_first_type(call, move |row| match operator {
                Operator::BitwiseAnd => row[0].int() & row[1].int(),
                Operator::BitwiseOr => row[0].int() | row[1].int(),
                _ => row[0].int() ^ row[1].int(),
            }))
        });
    }
    library.build("~(integral)", |call| Ok(to_first_type(call, |row| !row[0].int())));
    library.build("negative|positive|abs(any)", sign_change);
    library.build("<<|>>|>>>|shiftleft|shiftright|shiftrightunsigned(numeric, int)", shift);
}

pub fn division_by_zero() -> Error {
    error!(Invalid, "division by zero.", hint = "try_divide and try_mod give null for it.")
}

pub fn type_mismatch(call: &Call) -> Error {
    error!(Invalid, "`{}` does not take {} and {}.", call.name, call.kind(0), call.kind(1), hint = "Cast one of them.")
}

fn apply(operation: Operation, mut call: Call) -> Result<Term> {
    let kinds = [call.kind(0), call.kind(1)];
    if kinds.iter().any(|kind| kind.is_datetime() || matches!(kind, Type::Interval(..) | Type::CalendarInterval)) {
        return calendar::apply(operation, call);
    }
    let is_number = |kind: &Type| kind.is_numeric() || matches!(kind, Type::Null | Type::String);
    if !kinds.iter().all(is_number) || kinds == [Type::String, Type::String] {
        return Err(type_mismatch(&call));
    }
    let is_exact = kinds.iter().all(|kind| decimals::shape(kind).is_some());
    if !is_exact || kinds.iter().all(Type::is_integral) {
        call.args = unified(call.args)?;
    }
    if (0..2).any(|at| matches!(call.kind(at), Type::Decimal(..))) {
        return of_decimals(operation, call);
    }
    let kind = match (operation, call.kind(0)) {
        (Quotient, kind) if kind.is_floating() => return Err(type_mismatch(&call)),
        (Quotient, _) => Type::Long,
        (Divide, _) | (_, Type::Null | Type::String) => Type::Double,
        (_, kind) => kind,
    };
    call.cast(0, &kind)?;
    call.cast(1, &kind)?;
    let has_safe_divisor =
        call.args[1].as_literal().is_some_and(|divisor| divisor.float() != 0.0 || divisor.int() != 0);
    if let Some(operator) = operator(operation).filter(|_| operation != Divide || has_safe_divisor)
        && runs_on_columns(&call)
    {
        return Ok(on_columns(call, operator, kind));
    }
    if operation == Remainder && has_safe_divisor && kind.is_integral() && runs_on_columns(&call) {
        return Ok(on_columns(call, Operator::Modulo, kind));
    }
    if kind.is_floating() {
        return Ok(call.rows(kind, move |row| of_floats(operation, row[0].float(), row[1].float())));
    }
    Ok(call.rows(kind, move |row| of_integers(operation, row[0].int(), row[1].int())))
}

fn operator(operation: Operation) -> Option<Operator> {
    match operation {
        Add => Some(Operator::Plus),
        Subtract => Some(Operator::Minus),
        Multiply => Some(Operator::Multiply),
        Divide => Some(Operator::Divide),
        Quotient | Remainder | Modulo => None,
    }
}

/// A call on literals is folded instead, so that it no longer counts as one that may fail.
fn runs_on_columns(call: &Call) -> bool {
    !call.is_try() && call.args.iter().any(|operand| operand.expr.as_literal().is_none())
}

fn on_columns(mut call: Call, operator: Operator, result: Type) -> Term {
    let right = call.args.remove(1);
    Term::new(binary_expr(call.args.remove(0).expr, operator, right.expr), result)
}

fn of_floats(operation: Operation, left: f64, right: f64) -> Result<f64> {
    Ok(match operation {
        Add => left + right,
        Subtract => left - right,
        Multiply => left * right,
        _ if right == 0.0 => return Err(division_by_zero()),
        Divide | Quotient => left / right,
        Modulo if left % right < 0.0 => (left % right + right) % right,
        Remainder | Modulo => left % right,
    })
}

pub fn of_integers(operation: Operation, left: i64, right: i64) -> Result<i64> {
    let result = match operation {
        Add => left.checked_add(right),
        Subtract => left.checked_sub(right),
        Multiply => left.checked_mul(right),
        _ if right == 0 => return Err(division_by_zero()),
        Divide | Quotient => left.checked_div(right),
        Modulo if left.wrapping_rem(right) < 0 => Some((left % right).wrapping_add(right) % right),
        Remainder | Modulo => Some(left.wrapping_rem(right)),
    };
    result.ok_or_else(|| overflow(&Type::Long))
}

fn of_decimals(operation: Operation, mut call: Call) -> Result<Term> {
    let mut shapes = Vec::new();
    for at in 0..2 {
        let (precision, scale) = call.args[at].decimal_shape().ok_or_else(|| type_mismatch(&call))?;
        call.cast(at, &decimals::bounded(precision, scale))?;
        shapes.push((precision - scale, scale));
    }
    let (left_whole, left_scale) = shapes[0];
    let (right_whole, right_scale) = shapes[1];
    let (whole, scale) = match operation {
        Add | Subtract => (left_whole.max(right_whole) + 1, left_scale.max(right_scale)),
        Multiply => (left_whole + right_whole + 1, left_scale + right_scale),
        Divide => (left_whole + right_scale, (left_scale + right_whole + right_scale + 1).max(6)),
        Quotient => (left_whole + right_scale, 0),
        Remainder | Modulo => (left_whole.min(right_whole), left_scale.max(right_scale)),
    };
    let kind = decimals::adjusted(whole + scale, scale);
    let kept_scale = decimals::scale_of(&kind);
    if let Some(operator) =
        operator(operation).filter(|_| operation != Divide && kept_scale == scale && runs_on_columns(&call))
    {
        return Ok(on_columns(call, operator, kind));
    }
    let result = call.rows(kind.clone(), move |row| {
        if row[1].digits() == 0 && !matches!(operation, Add | Subtract | Multiply) {
            return Err(division_by_zero());
        }
        let left = BigDecimal { digits: i256::from_i128(row[0].digits()), scale: left_scale };
        let right = BigDecimal { digits: i256::from_i128(row[1].digits()), scale: right_scale };
        left.apply(operation, &right, kept_scale).ok_or_else(|| overflow(&kind))
    });
    if operation == Quotient { result.cast(&Type::Long) } else { Ok(result) }
}

pub struct BigDecimal {
    pub digits: i256,
    pub scale: i32,
}

impl BigDecimal {
    fn at_scale(&self, scale: i32) -> Option<i256> {
        self.digits.checked_mul(decimals::power_of_ten(scale - self.scale)?)
    }

    /// Returns the result's digits at `scale`, or `None` on an overflow.
    pub fn apply(&self, operation: Operation, other: &Self, scale: i32) -> Option<i128> {
        let common = self.scale.max(other.scale);
        let exact = match operation {
            Add => self.at_scale(common)?.checked_add(other.at_scale(common)?)?,
            Subtract => self.at_scale(common)?.checked_sub(other.at_scale(common)?)?,
            Multiply => {
                let product = self.digits.checked_mul(other.digits)?;
                return decimals::rescaled(product, self.scale + other.scale, scale, Rounding::HalfUp);
            }
            Divide | Quotient => {
                let common = self.scale.max(other.scale + scale);
                let rounding = if operation == Divide { Rounding::HalfUp } else { Rounding::TowardZero };
                return decimals::divided(self.at_scale(common)?, other.at_scale(common - scale)?, rounding)?.to_i128();
            }
            Remainder | Modulo => {
                let divisor = other.at_scale(common)?;
                let rest = self.at_scale(common)?.checked_rem(divisor)?;
                if operation == Modulo && rest.is_negative() {
                    rest.checked_add(divisor)?.checked_rem(divisor)?
                } else {
                    rest
                }
            }
        };
        decimals::rescaled(exact, common, scale, Rounding::HalfUp)
    }
}

fn sign_change(mut call: Call) -> Result<Term> {
    let kind = match call.kind(0) {
        Type::Null | Type::String => Type::Double,
        kind if kind.is_numeric() || matches!(kind, Type::Interval(..)) => kind,
        kind => return Err(error!(Invalid, "a value of type {kind} has no sign.")),
    };
    call.cast(0, &kind)?;
    if call.name == "positive" {
        return Ok(call.args.remove(0));
    }
    let is_abs = call.name == "abs";
    Ok(call.rows(kind, move |row| -> Result<Value> {
        Ok(match row[0] {
            Value::Float(number) => (if is_abs { number.abs() } else { -number }).into(),
            Value::Decimal(digits) => (if is_abs { digits.abs() } else { -digits }).into(),
            Value::Int(number) if is_abs && number >= 0 => number.into(),
            _ => of_integers(Subtract, 0, row[0].int())?.into(),
        })
    }))
}

fn shift(mut call: Call) -> Result<Term> {
    let is_long = call.kind(0) == Type::Long;
    let kind = if is_long { Type::Long } else { Type::Int };
    call.cast(0, &kind)?;
    let name = call.name.clone();
    // An int is shifted in the upper half of a long, so that it overflows and keeps its sign as Java's does.
    let unused = if is_long { 0 } else { 32 };
    Ok(call.rows(kind, move |row| {
        let number = row[0].int() << unused;
        let places = row[1].int() & (63 - unused);
        let shifted = match name.as_str() {
            "<<" | "shiftleft" => number << places,
            ">>" | "shiftright" => number >> places,
            _ => (number.cast_unsigned() >> places).cast_signed(),
        };
        shifted >> unused
    }))
}
