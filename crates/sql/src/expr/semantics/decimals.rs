//! Adds, subtracts and multiplies columns of decimals, in 64 bits where their values allow it.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Datum, Decimal128Array};
use arrow::buffer::NullBuffer;
use arrow::datatypes::{DataType, Decimal128Type};
use datafusion::logical_expr::Operator;

/// Most decimals fit 64 bits, where a product needs no check.
#[inline]
pub fn product(left: i128, right: i128) -> Option<i128> {
    match (i64::try_from(left), i64::try_from(right)) {
        (Ok(left), Ok(right)) => Some(i128::from(left).wrapping_mul(right.into())),
        _ => left.checked_mul(right),
    }
}

/// Returns `None` for what it leaves to Arrow: other operands, and any overflow.
pub fn apply(operator: Operator, left: &dyn Datum, right: &dyn Datum, result: &DataType) -> Option<ArrayRef> {
    let &DataType::Decimal128(precision, scale) = result else { return None };
    let (left, right) = (Operand::of(left)?, Operand::of(right)?);
    let factor = |operand: &Operand<'_>| 10_i128.checked_pow((scale - operand.values.scale()).try_into().ok()?);
    let values = match operator {
        Operator::Multiply if left.values.scale() + right.values.scale() == scale => products(&left, &right, precision),
        Operator::Plus | Operator::Minus => {
            let own = factor(&left)?;
            let other = if operator == Operator::Minus { -factor(&right)? } else { factor(&right)? };
            let most = || left.bound().checked_mul(own)?.checked_add(right.bound().checked_mul(other.abs())?);
            if is_small(most(), precision) {
                let [own, other] = [own, other].map(|factor| factor as i64);
                Some(map(&left, &right, |left, right| {
                    (left as i64).wrapping_mul(own).wrapping_add((right as i64).wrapping_mul(other)).into()
                }))
            } else {
                checked(&left, &right, precision, |left, right| product(left, own)?.checked_add(product(right, other)?))
            }
        }
        _ => None,
    };
    let [own, others] = [&left, &right].map(|side| side.values.nulls().filter(|_| !side.is_constant));
    let nulls = NullBuffer::union(own, others);
    Some(Arc::new(Decimal128Array::new(values?.into(), nulls).with_data_type(result.clone())))
}

/// Converts decimals to a scale that is no smaller, if all of them fit.
pub fn widened(values: &ArrayRef, precision: u8, scale: i8) -> Option<ArrayRef> {
    let values = values.as_primitive_opt::<Decimal128Type>()?;
    let factor = Decimal128Array::new_scalar(10_i128.checked_pow((scale - values.scale()).try_into().ok()?)?);
    let digits = products(&Operand::of(values)?, &Operand::of(&factor)?, precision)?;
    let widened = Decimal128Array::new(digits.into(), values.nulls().cloned());
    Some(Arc::new(widened.with_data_type(DataType::Decimal128(precision, scale))))
}

struct Operand<'a> {
    values: &'a Decimal128Array,
    is_constant: bool,
}

impl<'a> Operand<'a> {
    fn of(datum: &'a dyn Datum) -> Option<Self> {
        let (values, is_constant) = datum.get();
        let values = values.as_primitive_opt().filter(|values| !is_constant || values.null_count() == 0)?;
        Some(Self { values, is_constant })
    }

    /// No value's size is above this, which is at least 1.
    fn bound(&self) -> i128 {
        // A negative number's complement is one less than its size.
        let bits = self.values.values().iter().fold(0, |bits, digits| bits | (digits ^ (digits >> 127)));
        bits.saturating_add(1)
    }
}

/// Whether results up to this size fit both the type and 64 bits, so that no row needs a check.
fn is_small(most: Option<i128>, precision: u8) -> bool {
    most.is_some_and(|most| most < 10_i128.pow(precision.min(18).into()))
}

fn products(left: &Operand<'_>, right: &Operand<'_>, precision: u8) -> Option<Vec<i128>> {
    if is_small(left.bound().checked_mul(right.bound()), precision) {
        return Some(map(left, right, |left, right| (left as i64).wrapping_mul(right as i64).into()));
    }
    checked(left, right, precision, product)
}

fn checked(
    left: &Operand<'_>,
    right: &Operand<'_>,
    precision: u8,
    of_two: impl Fn(i128, i128) -> Option<i128>,
) -> Option<Vec<i128>> {
    let values = map(left, right, |left, right| of_two(left, right).unwrap_or(i128::MAX));
    let limit = 10_u128.pow(precision.into());
    values.iter().all(|digits| digits.unsigned_abs() < limit).then_some(values)
}

fn map(left: &Operand<'_>, right: &Operand<'_>, of_two: impl Fn(i128, i128) -> i128) -> Vec<i128> {
    let (own, others): (&[i128], &[i128]) = (left.values.values(), right.values.values());
    match (own, others) {
        (&[own], _) if left.is_constant => others.iter().map(|&other| of_two(own, other)).collect(),
        (_, &[other]) if right.is_constant => own.iter().map(|&own| of_two(own, other)).collect(),
        _ => own.iter().zip(others).map(|(&own, &other)| of_two(own, other)).collect(),
    }
}
