//! Functions of numbers.

use std::f64::consts;

use arrow::datatypes::i256;
use deltaglass_core::model::spark_time;
use deltaglass_core::{Result, bail};

use super::conditions::choose;
use super::{Library, number_patterns};
use crate::expr::spark::kernel::{Call, Prepared};
use crate::expr::spark::term::{Term, unified};
use crate::expr::spark::values::decimals::{self, ParsedDecimal, Rounding};
use crate::expr::spark::values::{Type, Value, display, overflow};

pub fn add(library: &mut Library) {
    library.define("pi() double", |_| consts::PI);
    library.define("e() double", |_| consts::E);
    library.define("sqrt(double) double", |row| row[0].float().sqrt());
    library.define("cbrt(double) double", |row| row[0].float().cbrt());
    library.define("exp(double) double", |row| row[0].float().exp());
    library.define("pow|power(double, double) double", |row| power(row[0].float(), row[1].float()));
    library.define("ln|log(double) double", |row| above(0.0, &row[0]).map(f64::ln));
    library.define("log(double, double) double", |row| Some(above(0.0, &row[1])?.ln() / above(0.0, &row[0])?.ln()));
    library.define("log2(double) double", |row| Some(above(0.0, &row[0])?.ln() / consts::LN_2));
    library.define("log10(double) double", |row| above(0.0, &row[0]).map(f64::log10));
    library.define("log1p(double) double", |row| above(-1.0, &row[0]).map(f64::ln_1p));
    library.define("sign|signum(double) double", |row| match row[0].float() {
        zero @ 0.0 => zero,
        other => other.signum(),
    });
    add_angles(library);
    library.define_with_nulls("isnan(double) boolean", |row| row[0].float().is_nan());
    library.build("nanvl(numeric, numeric)", |mut call| {
        call.args = unified(call.args)?;
        let kind = if call.kind(0) == Type::Float { Type::Float } else { Type::Double };
        call.cast(0, &kind)?;
        call.cast(1, &kind)?;
        let is_nan = super::call("isnan", vec![call.args[0].copy()?])?;
        choose(vec![is_nan, call.args.remove(1), call.args.remove(0)])
    });
    library.build("round(numeric, int = 0)", |call| round(call, Rounding::HalfUp));
    library.build("bround(numeric, int = 0)", |call| round(call, Rounding::HalfEven));
    library.build("ceil|ceiling(numeric, int?)", |call| to_whole(call, Rounding::Ceiling));
    library.build("floor(numeric, int?)", |call| to_whole(call, Rounding::Floor));
    library.define("conv(string, int, int) string", |row| convert_base(row[0].text(), row[1].int(), row[2].int()));
    library.build("format_number(numeric, any)", format_number);
    library.define("width_bucket(double, double, double, bigint) bigint", width_bucket);
    library.define("bit_count(boolean) int", |row| i64::from(row[0].is_true()));
    library.build("bit_count(integral)", |call| Ok(call.rows(Type::Int, |row| row[0].int().count_ones())));
}

fn add_angles(library: &mut Library) {
    library.define("sin(double) double", |row| row[0].float().sin());
    library.define("cos(double) double", |row| row[0].float().cos());
    library.define("tan(double) double", |row| row[0].float().tan());
    library.define("cot(double) double", |row| 1.0 / row[0].float().tan());
    library.define("asin(double) double", |row| row[0].float().asin());
    library.define("acos(double) double", |row| row[0].float().acos());
    library.define("atan(double) double", |row| row[0].float().atan());
    library.define("atan2(double, double) double", |row| (row[0].float() + 0.0).atan2(row[1].float() + 0.0));
    library.define("sinh(double) double", |row| row[0].float().sinh());
    library.define("cosh(double) double", |row| row[0].float().cosh());
    library.define("tanh(double) double", |row| row[0].float().tanh());
    library.define("asinh(double) double", |row| row[0].float().asinh());
    library.define("acosh(double) double", |row| row[0].float().acosh());
    library.define("atanh(double) double", |row| row[0].float().atanh());
    library.define("degrees(double) double", |row| row[0].float().to_degrees());
    library.define("radians(double) double", |row| row[0].float().to_radians());
}

/// A logarithm is null at its limit and below.
fn above(limit: f64, number: &Value) -> Option<f64> {
    Some(number.float()).filter(|number| *number > limit || number.is_nan())
}

/// Java gives NaN where C gives 1.
fn power(base: f64, exponent: f64) -> f64 {
    if exponent.is_nan() || (base.abs() == 1.0 && exponent.is_infinite()) { f64::NAN } else { base.powf(exponent) }
}

fn round(call: Call, rounding: Rounding) -> Result<Term> {
    // No number has a digit more than 400 places from its point.
    let places = call.constant(1)?.int().clamp(-400, 400) as i32;
    let scale = decimals::scale_of(&call.kind(0));
    let kind = match call.kind(0) {
        Type::Decimal(precision, _) => {
            let whole = i32::from(precision) - scale + 1;
            let kept = places.clamp(0, scale);
            decimals::bounded((whole + kept).max(1 - places), kept)
        }
        other => other,
    };
    let kept = decimals::scale_of(&kind);
    Ok(call.rows(kind.clone(), move |row| -> Result<Value> {
        if let Value::Float(number) = row[0] {
            let long = ParsedDecimal::of_double(number).filter(|written| written.scale > places);
            let digits = long.and_then(|written| written.at_scale(places, rounding));
            return Ok(digits.map_or(number + 0.0, |digits| decimals::double(digits, places)).into());
        }
        let cut = places.min(scale);
        let digits = decimals::rescaled(i256::from_i128(row[0].digits()), scale, cut, rounding);
        let digits = digits.and_then(|digits| decimals::rescaled(i256::from_i128(digits), cut, kept, rounding));
        let rounded = match kind {
            Type::Decimal(..) => digits.map(Value::Decimal),
            _ => digits.and_then(|digits| digits.try_into().ok()).map(Value::Int),
        };
        rounded.ok_or_else(|| overflow(&kind))
    }))
}

fn to_whole(mut call: Call, rounding: Rounding) -> Result<Term> {
    match (call.kind(0), call.args.len()) {
        (Type::Decimal(_, 0), 1) => return Ok(call.args.remove(0)),
        (Type::Decimal(..), 1) => call.args.push(Term::literal(0_i64, Type::Int)?),
        (Type::Float | Type::Double, 1) => {
            let whole = if rounding == Rounding::Floor { f64::floor } else { f64::ceil };
            return Ok(call.rows(Type::Long, move |row| whole(row[0].float()) as i64));
        }
        (_, 1) => return call.args.remove(0).cast(&Type::Long),
        (Type::Float, _) => call.cast(0, &Type::Decimal(14, 7))?,
        (Type::Double, _) => call.cast(0, &Type::Decimal(30, 15))?,
        (kind, _) => {
            let (precision, scale) = decimals::shape(&kind).unwrap_or_default();
            call.cast(0, &decimals::bounded(precision, scale))?;
        }
    }
    round(call, rounding)
}

/// Buckets count from 1. Values outside the range fall in bucket 0, or in the one after the last.
fn width_bucket(row: &[Value]) -> Option<i64> {
    let [value, start, end] = [0, 1, 2].map(|at| row[at].float());
    let buckets = row[3].int();
    if !(1..i64::MAX).contains(&buckets) || value.is_nan() || start == end || !start.is_finite() || !end.is_finite() {
        return None;
    }
    let direction = (end - start).signum();
    Some(match value * direction {
        along if along < start * direction => 0,
        along if along >= end * direction => buckets + 1,
        _ => (buckets as f64 * (value - start) / (end - start)) as i64 + 1,
    })
}

/// A negative new base asks for a signed result.
fn convert_base(text: &str, from: i64, to: i64) -> Result<Option<String>> {
    let text = spark_time::trimmed(text);
    if text.is_empty() || !(2..=36).contains(&from) || !(2..=36).contains(&to.abs()) {
        return Ok(None);
    }
    let mut is_negative = text.starts_with('-');
    let mut number: u64 = 0;
    for digit in text[usize::from(is_negative)..].chars().map_while(|letter| letter.to_digit(from as u32)) {
        let next = number.checked_mul(from.unsigned_abs()).and_then(|shifted| shifted.checked_add(digit.into()));
        number = next.ok_or_else(|| overflow(&Type::Long))?;
    }
    if is_negative && to > 0 {
        number = if number.cast_signed() < 0 { u64::MAX } else { number.wrapping_neg() };
    }
    if to < 0 && number.cast_signed() < 0 {
        number = number.wrapping_neg();
        is_negative = true;
    }
    let mut digits = Vec::new();
    while number > 0 || digits.is_empty() {
        digits.extend(char::from_digit((number % to.unsigned_abs()) as u32, 36));
        number /= to.unsigned_abs();
    }
    let sign = if is_negative && to < 0 { "-" } else { "" };
    Ok(Some(format!("{sign}{}", String::from_iter(digits.into_iter().rev()).to_uppercase())))
}

fn format_number(call: Call) -> Result<Term> {
    let scale = decimals::scale_of(&call.kind(0));
    if call.kind(1) == Type::String {
        let pattern = Prepared::new(&call.args[1], number_patterns::JavaPattern::parse)?;
        return Ok(call.rows(Type::String, move |row| {
            pattern.get(&row[1]).map(|pattern| Some(pattern.write(&rounded_text(&row[0], scale, pattern.most_places)?)))
        }));
    }
    if !call.kind(1).is_integral() {
        bail!(Invalid, "format_number takes a number of places or a pattern, not {}.", call.kind(1));
    }
    Ok(call.rows(Type::String, move |row| {
        let places = i32::try_from(row[1].int()).ok().filter(|places| (0..=340).contains(places))?;
        let plain = rounded_text(&row[0], scale, places)?;
        Some(if row[0].float().is_finite() { with_commas(&plain, places as usize) } else { plain })
    }))
}

/// Writes a number with at most this many places, and rounds half to even.
fn rounded_text(number: &Value, scale: i32, places: i32) -> Option<String> {
    Some(match *number {
        Value::Float(number) if !number.is_finite() => display::float_text(number).replace("Infinity", "∞"),
        // A double has no digits past its shortest text, but it is rounded by its exact value.
        Value::Float(number) if ParsedDecimal::of_double(number)?.scale > places => {
            format!("{number:.*}", places as usize)
        }
        Value::Float(number) => format!("{number}"),
        _ => {
            let kept = places.min(scale);
            let digits = decimals::rescaled(i256::from_i128(number.digits()), scale, kept, Rounding::HalfEven)?;
            format!("{}{}", if number.digits() < 0 { "-" } else { "" }, decimals::text(digits.abs(), kept))
        }
    })
}

/// Adds thousands separators, and pads the fraction with zeros to `places`.
pub fn with_commas(plain: &str, places: usize) -> String {
    let (whole, fraction) = plain.split_once('.').unwrap_or((plain, ""));
    let mut out = String::new();
    for (at, digit) in whole.char_indices() {
        if (whole.len() - at) % 3 == 0 && out.ends_with(|before: char| before.is_ascii_digit()) {
            out.push(',');
        }
        out.push(digit);
    }
    if places == 0 { out } else { format!("{out}.{fraction:0<places$}") }
}
