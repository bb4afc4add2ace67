//! Decimals as digits and a scale: Spark's result types, and its rounding.

use arrow::datatypes::i256;

use super::Type;

pub const MAX_PRECISION: u8 = 38;
/// A result that would have too many digits gives up places after the point, down to this many.
const MIN_SCALE: i32 = 6;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Rounding {
    HalfUp,
    HalfEven,
    Floor,
    Ceiling,
    TowardZero,
}

pub fn fits(digits: i128, precision: u8) -> bool {
    digits.unsigned_abs() < 10_u128.pow(precision.into())
}

/// The precision and scale of a decimal, or of the one that holds an integer type.
pub fn shape(kind: &Type) -> Option<(i32, i32)> {
    Some(match kind {
        Type::Byte => (3, 0),
        Type::Short => (5, 0),
        Type::Int => (10, 0),
        Type::Long => (20, 0),
        Type::Decimal(precision, scale) => ((*precision).into(), (*scale).into()),
        _ => return None,
    })
}

pub fn scale_of(kind: &Type) -> i32 {
    shape(kind).map_or(0, |(_, scale)| scale)
}

pub fn bounded(precision: i32, scale: i32) -> Type {
    let most = i32::from(MAX_PRECISION);
    Type::Decimal(precision.clamp(1, most) as u8, scale.clamp(0, most) as u8)
}

/// The type of an arithmetic result that would need these digits.
pub fn adjusted(precision: i32, scale: i32) -> Type {
    let excess = (precision - i32::from(MAX_PRECISION)).max(0);
    bounded(precision, (scale - excess).max(scale.min(MIN_SCALE)))
}

pub fn wider(left: &Type, right: &Type) -> Option<Type> {
    let (left_precision, left_scale) = shape(left)?;
    let (right_precision, right_scale) = shape(right)?;
    let whole_digits = (left_precision - left_scale).max(right_precision - right_scale);
    let scale = left_scale.max(right_scale).min(i32::from(MAX_PRECISION) - whole_digits);
    Some(bounded(whole_digits + scale, scale))
}

pub fn power_of_ten(exponent: i32) -> Option<i256> {
    i256::from_i128(10).checked_pow(exponent.try_into().ok()?)
}

/// Returns `None` on a division by zero.
pub fn divided(dividend: i256, divisor: i256, rounding: Rounding) -> Option<i256> {
    let quotient = dividend.checked_div(divisor)?;
    let rest = dividend.checked_rem(divisor)?.wrapping_abs();
    let is_negative = dividend.is_negative() != divisor.is_negative();
    let from_half = rest.cmp(&divisor.wrapping_abs().wrapping_sub(rest));
    let goes_outward = match rounding {
        _ if rest == i256::ZERO => false,
        Rounding::HalfUp => from_half.is_ge(),
        Rounding::HalfEven => from_half.is_gt() || (from_half.is_eq() && quotient.as_i128() % 2 != 0),
        Rounding::Floor => is_negative,
        Rounding::Ceiling => !is_negative,
        Rounding::TowardZero => false,
    };
    let outward = if is_negative { i256::MINUS_ONE } else { i256::ONE };
    if goes_outward { quotient.checked_add(outward) } else { Some(quotient) }
}

/// Converts digits to another scale. Returns `None` on an overflow.
pub fn rescaled(digits: i256, from: i32, to: i32, rounding: Rounding) -> Option<i128> {
    if digits == i256::ZERO {
        return Some(0);
    }
    if to >= from {
        return digits.checked_mul(power_of_ten(to.checked_sub(from)?)?)?.to_i128();
    }
    divided(digits, power_of_ten(from.saturating_sub(to)).unwrap_or(i256::MAX), rounding)?.to_i128()
}

/// A number as it is written, such as `-1.50e3`.
pub struct ParsedDecimal {
    pub digits: i256,
    pub scale: i32,
    /// Leading zeros do not count.
    pub precision: i32,
}

impl ParsedDecimal {
    pub fn parse(text: &str) -> Option<Self> {
        // Later digits lie far below the last that a decimal keeps.
        const KEPT: usize = 70;
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let unsigned = mantissa.strip_prefix(['+', '-']).unwrap_or(mantissa);
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let all = format!("{whole}{fraction}");
        if all.is_empty() || !all.bytes().all(|digit| digit.is_ascii_digit()) {
            return None;
        }
        let significant = all.trim_start_matches('0');
        let kept = &significant[..significant.len().min(KEPT)];
        let magnitude = if kept.is_empty() { i256::ZERO } else { i256::from_string(kept)? };
        let places = i32::try_from(fraction.len()).ok()? - i32::try_from(significant.len() - kept.len()).ok()?;
        Some(Self {
            digits: if mantissa.starts_with('-') { magnitude.wrapping_neg() } else { magnitude },
            scale: places.checked_sub(exponent.parse().ok()?)?,
            precision: significant.len().max(1).try_into().ok()?,
        })
    }

    /// Finds the shortest digits that give this double back. Returns `None` for NaN and the infinities.
    pub fn of_double(number: f64) -> Option<Self> {
        Self::parse(&format!("{number:e}"))
    }

    pub fn at_scale(&self, scale: i32, rounding: Rounding) -> Option<i128> {
        rescaled(self.digits, self.scale, scale, rounding)
    }

    /// The smallest decimal type that holds it exactly, if there is one.
    pub fn kind(&self) -> Option<Type> {
        let scale = self.scale.max(0);
        let precision = self.precision.saturating_sub(self.scale.min(0)).max(scale);
        (precision <= MAX_PRECISION.into()).then(|| bounded(precision, scale))
    }
}

pub fn text(digits: i128, scale: i32) -> String {
    let sign = if digits < 0 { "-" } else { "" };
    let places = scale.max(0) as usize;
    let padded = format!("{:0width$}", digits.unsigned_abs(), width = places + 1);
    let (whole, fraction) = padded.split_at(padded.len() - places);
    if fraction.is_empty() { format!("{sign}{whole}") } else { format!("{sign}{whole}.{fraction}") }
}

pub fn double(digits: i128, scale: i32) -> f64 {
    format!("{digits}e{}", -i64::from(scale)).parse().unwrap_or(f64::NAN)
}
