//! Kernels of arithmetic, rounding, and casts between numbers.

use super::{Shortcut, literal_int, shortcut};
use crate::expr::semantics::decimals::product;
use crate::expr::spark::kernel::Call;
use crate::expr::spark::values::Type::{self, Decimal, Double, Int, Long};
use crate::expr::spark::values::decimals::scale_of;

/// A double holds any number of this many digits, and gives it back as its shortest text.
const EXACT_DIGITS: i32 = 15;

pub fn find(name: &str, call: &Call, result: &Type) -> Option<Shortcut> {
    match (name, &call.kinds()[..], result) {
        ("abs", [Int | Long], _) => of_ints(|[number]| number.checked_abs()),
        ("negative", [Int | Long], _) => of_ints(|[number]| number.checked_neg()),
        ("div", [Long, Long], _) => of_ints(|[left, right]| left.checked_div(right)),
        ("%" | "mod", [Int | Long, _], _) => of_ints(|[left, right]| left.checked_rem(right)),
        ("pmod", [Int | Long, _], _) => of_ints(|[left, right]| (right > 0).then(|| left.rem_euclid(right))),
        ("cast", [Int | Long], Int) => of_ints(|[number]| Some(number)),
        ("abs", [Double], _) => of_doubles(|[number]| Some(number.abs())),
        ("negative", [Double], _) => of_doubles(|[number]| Some(-number)),
        ("sqrt", [Double], _) => of_doubles(|[number]| Some(number.sqrt())),
        ("/" | "divide", [Double, Double], _) => of_doubles(|[left, right]| (right != 0.0).then(|| left / right)),
        ("round", [Double, _], _) => {
            let factor = exact_power(literal_int(call, 1)?)?;
            of_doubles(move |[number]| Some(rounded_digits(number, factor)? as f64 / factor))
        }
        ("cast", [Double], Int | Long) => shortcut(|batch| {
            let numbers = batch.doubles_at(0)?;
            batch.ints(|row| Some(numbers.at(row)).filter(|number| number.abs() < 1e18).map(|number| number as i64))
        }),
        ("cast", [Double], Decimal(_, scale)) => {
            let factor = exact_power((*scale).into())?;
            shortcut(move |batch| {
                let numbers = batch.doubles_at(0)?;
                batch.decimals(|row| rounded_digits(numbers.at(row), factor).map(i128::from))
            })
        }
        (_, [Decimal(..), ..], Decimal(..)) => of_decimals(name, call, scale_of(result)),
        _ => None,
    }
}

/// The result must be an integer, a date or a time, of 32 or 64 bits.
pub fn of_ints<const N: usize>(quick: impl Fn([i64; N]) -> Option<i64> + Send + Sync + 'static) -> Option<Shortcut> {
    shortcut(move |batch| {
        let arguments: Vec<_> = (0..N).map(|at| batch.ints_at(at)).collect::<Result<_, _>>()?;
        batch.ints(|row| quick(std::array::from_fn(|at| arguments[at].at(row))))
    })
}

fn of_doubles<const N: usize>(quick: impl Fn([f64; N]) -> Option<f64> + Send + Sync + 'static) -> Option<Shortcut> {
    shortcut(move |batch| {
        let arguments: Vec<_> = (0..N).map(|at| batch.doubles_at(at)).collect::<Result<_, _>>()?;
        batch.doubles(|row| quick(std::array::from_fn(|at| arguments[at].at(row))))
    })
}

fn of_digits<const N: usize>(quick: impl Fn([i128; N]) -> Option<i128> + Send + Sync + 'static) -> Option<Shortcut> {
    shortcut(move |batch| {
        let arguments: Vec<_> = (0..N).map(|at| batch.digits_at(at)).collect::<Result<_, _>>()?;
        batch.decimals(|row| quick(std::array::from_fn(|at| arguments[at].at(row))))
    })
}

fn exact_power(places: i64) -> Option<f64> {
    (0..=i64::from(EXACT_DIGITS)).contains(&places).then(|| 10_i64.pow(places as u32) as f64)
}

/// Multiplies a double's shortest text by a power of ten, and rounds that half up.
fn rounded_digits(number: f64, factor: f64) -> Option<i64> {
    let scaled = Some(number.abs() * factor).filter(|scaled| *scaled < 10_f64.powi(EXACT_DIGITS - 1))?;
    let below = scaled as i64;
    // Both operands are exact, so the quotient is the very double that the halfway text parses to.
    let halfway = (below as f64 + 0.5) / factor;
    let digits = below + i64::from(number.abs() >= halfway);
    Some(if number < 0.0 { -digits } else { digits })
}

fn of_decimals(name: &str, call: &Call, scale: i32) -> Option<Shortcut> {
    let [left, right] = [0, 1].map(|at| scale_of(&call.kind(at)));
    let has_two = matches!(call.kind(1), Decimal(..));
    match name {
        "abs" => of_digits(|[digits]| digits.checked_abs()),
        "negative" => of_digits(|[digits]| digits.checked_neg()),
        "cast" | "round" if name == "cast" || literal_int(call, 1)? >= 0 => {
            let (up, down) = shift(scale - left)?;
            of_digits(move |[digits]| quotient(product(digits, up)?, down))
        }
        "/" | "divide" if has_two => {
            let (up, down) = shift(scale - left + right)?;
            of_digits(move |[dividend, divisor]| quotient(product(dividend, up)?, product(divisor, down)?))
        }
        "*" | "multiply" if has_two => {
            let (up, down) = shift(scale - left - right)?;
            of_digits(move |[left, right]| quotient(product(product(left, right)?, up)?, down))
        }
        "average" => {
            let (up, down) = shift(scale - left)?;
            shortcut(move |batch| {
                let (totals, counts) = (batch.digits_at(0)?, batch.ints_at(1)?);
                batch.decimals(|row| quotient(product(totals.at(row), up)?, product(counts.at(row).into(), down)?))
            })
        }
        _ => None,
    }
}

/// Returns the factor and the divisor that move a number by this many places.
fn shift(places: i32) -> Option<(i128, i128)> {
    let power = 10_i128.checked_pow(places.unsigned_abs())?;
    Some(if places >= 0 { (power, 1) } else { (1, power) })
}

/// Rounds half up.
fn quotient(dividend: i128, divisor: i128) -> Option<i128> {
    let (size, step) = (dividend.unsigned_abs(), divisor.unsigned_abs());
    let (whole, rest) = match (u64::try_from(size), u64::try_from(step)) {
        (_, Ok(0)) => return None,
        (Ok(size), Ok(step)) => ((size / step).into(), (size % step).into()),
        _ => (size / step, size % step),
    };
    let rounded = i128::try_from(whole + u128::from(rest >= step - rest)).ok()?;
    Some(if (dividend < 0) == (divisor < 0) { rounded } else { -rounded })
}
