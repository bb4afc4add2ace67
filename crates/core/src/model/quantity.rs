//! Numbers to add up and show. Integers and decimals stay exact.

use std::fmt;
use std::num::NonZeroU64;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Decimal128Type, Float64Type, i256};
use itertools::Itertools;

use crate::Result;

/// A float keeps this many significant digits through a long sum.
const FLOAT_DIGITS: i32 = 12;
/// A fraction that does not end, such as an average, is shown with this many digits, or to two places.
const ROUNDED_DIGITS: i32 = 4;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Quantity {
    Exact { digits: i256, scale: i8 },
    Float(f64),
}

impl Quantity {
    pub const ZERO: Self = Self::Exact { digits: i256::ZERO, scale: 0 };

    /// Returns a value for each row. It is `None` for a null, and in a column that is not numeric.
    pub fn each(values: &ArrayRef) -> Result<Vec<Option<Self>>> {
        let exact = |values: &ArrayRef, scale: i8| {
            let quantity = |digits: i128| Self::Exact { digits: i256::from_i128(digits), scale };
            values.as_primitive::<Decimal128Type>().iter().map(|digits| digits.map(quantity)).collect()
        };
        Ok(match values.data_type() {
            DataType::Decimal128(_, scale @ 0..) => exact(values, *scale),
            whole if whole.is_integer() => exact(&cast(values, &DataType::Decimal128(20, 0))?, 0),
            other if other.is_numeric() => {
                let floats = cast(values, &DataType::Float64)?;
                floats.as_primitive::<Float64Type>().iter().map(|float| float.map(Self::Float)).collect()
            }
            _ => vec![None; values.len()],
        })
    }

    /// The two values must come from one column, unless one is [`Self::ZERO`].
    pub fn plus(self, other: Self) -> Self {
        match (self, other) {
            (Self::Exact { digits, scale }, Self::Exact { digits: more, scale: other_scale }) => {
                Self::Exact { digits: digits.wrapping_add(more), scale: scale.max(other_scale) }
            }
            _ => Self::Float(self.to_f64() + other.to_f64()),
        }
    }

    pub fn minus(self, other: Self) -> Self {
        self.plus(match other {
            Self::Exact { digits, scale } => Self::Exact { digits: digits.wrapping_neg(), scale },
            Self::Float(float) => Self::Float(-float),
        })
    }

    pub fn times(self, count: u64) -> Self {
        match self {
            Self::Exact { digits, scale } => {
                Self::Exact { digits: digits.wrapping_mul(i256::from_i128(count.into())), scale }
            }
            Self::Float(float) => Self::Float(float * count as f64),
        }
    }

    /// An exact number gets four more places, rounded half away from zero, as Spark's `avg` of a decimal does.
    pub fn divided(self, count: NonZeroU64) -> Self {
        match self {
            Self::Exact { digits, scale } => {
                let count = i256::from_i128(count.get().into());
                let doubled = digits.wrapping_mul(20_000.into()).wrapping_add(digits.signum().wrapping_mul(count));
                Self::Exact { digits: doubled.wrapping_div(count.wrapping_mul(2.into())), scale: scale + 4 }
            }
            Self::Float(float) => Self::Float(float / count.get() as f64),
        }
    }

    pub fn to_f64(self) -> f64 {
        match self {
            Self::Exact { digits, scale } => {
                let whole = digits.to_i128().map(|digits| digits as f64).or_else(|| digits.to_string().parse().ok());
                whole.unwrap_or(f64::NAN) / 10_f64.powi(scale.into())
            }
            Self::Float(float) => float,
        }
    }

    pub fn is_zero(self) -> bool {
        self.to_f64() == 0.0
    }

    /// Formats the number with its sign, as in `+1,204.50` or `−3`.
    pub fn signed(self) -> String {
        if self.to_f64() > 0.0 { format!("+{self}") } else { self.to_string() }
    }

    /// Formats the number with its sign and three digits, as in `+4.61M`.
    pub fn signed_compact(self) -> String {
        format!("{}{}", if self.to_f64() > 0.0 { "+" } else { "" }, Self::rounded(self.to_f64()))
    }

    /// Formats a number with three digits, as in `−47.6K`.
    pub fn rounded(number: f64) -> String {
        let units = [(1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "K")];
        let fits = |(size, _): &(f64, &str)| (0.9995 * size..1e15).contains(&number.abs());
        let (size, unit) = units.into_iter().find(fits).unwrap_or((1.0, ""));
        format!("{}{unit}", Self::Float(format!("{:.2e}", number / size).parse().unwrap_or(number)))
    }

    fn unsigned_text(self) -> String {
        match self {
            Self::Exact { digits, scale: 0 } => digits.wrapping_abs().to_string(),
            Self::Exact { digits, scale } => {
                let places = usize::from(scale.unsigned_abs());
                let mut text = format!("{:0>width$}", digits.wrapping_abs().to_string(), width = places + 1);
                text.insert(text.len() - places, '.');
                text
            }
            Self::Float(float) if float == 0.0 || !float.is_finite() => float.abs().to_string(),
            Self::Float(float) if !(1e-6..1e15).contains(&float.abs()) => format!("{:.6e}", float.abs()),
            Self::Float(float) => {
                let places = (FLOAT_DIGITS - 1 - float.abs().log10().floor() as i32).max(1) as usize;
                let with_places = |places: usize| {
                    format!("{:.places$}", float.abs()).trim_end_matches('0').trim_end_matches('.').to_owned()
                };
                let text = with_places(places);
                let has_ended = text.trim_start_matches(['0', '.']).len() < FLOAT_DIGITS as usize - 1;
                let few_places = places.saturating_sub((FLOAT_DIGITS - ROUNDED_DIGITS) as usize).max(2);
                if has_ended { text } else { with_places(few_places.min(places)) }
            }
        }
    }
}

impl fmt::Display for Quantity {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = self.unsigned_text();
        let (whole, rest) = text.split_at(text.find(|letter: char| !letter.is_ascii_digit()).unwrap_or(text.len()));
        let groups = whole.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).join(",");
        write!(out, "{}{groups}{rest}", if self.to_f64() < 0.0 { "−" } else { "" })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sums_stay_exact_past_the_range_of_their_column() {
        let most = Quantity::Exact { digits: i256::from_i128(i64::MAX.into()), scale: 0 };
        assert_eq!(most.plus(most).signed(), "+18,446,744,073,709,551,614");
        assert_eq!(Quantity::ZERO.minus(Quantity::Exact { digits: 5.into(), scale: 2 }).signed(), "−0.05");
    }

    #[test]
    fn only_a_fraction_that_does_not_end_is_rounded() {
        let floats = [10.0 / 3.0, 0.002 / 3.0, 1e7 / 3.0, 1234.5678, 123_456_789.12];
        let shown = floats.map(|float| Quantity::Float(float).to_string());
        assert_eq!(shown, ["3.333", "0.0006667", "3,333,333.33", "1,234.5678", "123,456,789.12"]);
    }

    #[test]
    fn floats_lose_the_noise_of_a_sum() {
        let shown = [0.1 + 0.2, -4_612_730.4, 1200.0, 2e300, f64::NAN].map(|float| Quantity::Float(float).to_string());
        assert_eq!(shown, ["0.3", "−4,612,730.4", "1,200", "2.000000e300", "NaN"]);
        assert_eq!([4_612_730.4, -47_600.0, 999_999.0, 0.25].map(Quantity::rounded), ["4.61M", "−47.6K", "1M", "0.25"]);
    }
}
