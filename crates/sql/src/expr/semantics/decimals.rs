//! Adds, subtracts and multiplies columns of decimals, and checks each result's digits in the same pass.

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
        Operator::Multiply if left.values.scale() + right.values.scale() == scale => {
            each(&left, &right, precision, product)
        }
        Operator::Plus | Operator::Minus => {
            let own = factor(&left)?;
            let other = if operator == Operator::Minus { -factor(&right)? } else { factor(&right)? };
            each(&left, &right, precision, |left, right| product(left, own)?.checked_add(product(right, other)?))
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
    let digits = each(&Operand::of(values)?, &Operand::of(&factor)?, precision, product)?;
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
}

fn each(
    left: &Operand<'_>,
    right: &Operand<'_>,
    precision: u8,
    of_two: impl Fn(i128, i128) -> Option<i128>,
) -> Option<Vec<i128>> {
    let limit = 10_u128.pow(precision.into());
    let mut fits = true;
    let mut checked = |left: &i128, right: &i128| {
        let digits = of_two(*left, *right).unwrap_or(i128::MAX);
        fits &= digits.unsigned_abs() < limit;
        digits
    };
    let (own, others) = (left.values.values(), right.values.values());
    let values = match (left.is_constant, right.is_constant) {
        (true, _) => others.iter().map(|other| checked(&own[0], other)).collect(),
        (_, true) => own.iter().map(|own| checked(own, &others[0])).collect(),
        _ => own.iter().zip(others).map(|(own, other)| checked(own, other)).collect(),
    };
    fits.then_some(values)
}
