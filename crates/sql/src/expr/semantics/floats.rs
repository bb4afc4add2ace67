//! Floats as SQL orders them: all NaNs are one value, the greatest, and the two zeros are equal.
//!
//! Arrow orders floats by their bits, which is the same once there is only one NaN and one zero.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, make_array};
use arrow::datatypes::{DataType, Float32Type, Float64Type, Int64Type};
use arrow::error::ArrowError;

pub fn has_floats(data_type: &DataType) -> bool {
    match data_type {
        DataType::Float32 | DataType::Float64 => true,
        DataType::Struct(fields) => fields.iter().any(|field| has_floats(field.data_type())),
        DataType::List(inner)
        | DataType::LargeList(inner)
        | DataType::FixedSizeList(inner, _)
        | DataType::Map(inner, _) => has_floats(inner.data_type()),
        _ => false,
    }
}

pub fn canonical(values: &ArrayRef) -> Result<ArrayRef, ArrowError> {
    // Adding zero takes the sign off a negative zero, and changes nothing else.
    Ok(match values.data_type() {
        DataType::Float32 => {
            let one = |value: f32| if value.is_nan() { f32::NAN.abs() } else { value + 0.0 };
            Arc::new(values.as_primitive::<Float32Type>().unary::<_, Float32Type>(one))
        }
        DataType::Float64 => {
            let one = |value: f64| if value.is_nan() { f64::NAN.abs() } else { value + 0.0 };
            Arc::new(values.as_primitive::<Float64Type>().unary::<_, Float64Type>(one))
        }
        nested if has_floats(nested) => {
            let data = values.to_data();
            let mut children = Vec::new();
            for child in data.child_data() {
                children.push(canonical(&make_array(child.clone()))?.to_data());
            }
            make_array(data.into_builder().child_data(children).build()?)
        }
        _ => values.clone(),
    })
}

/// The bits of a negative double fall as it rises. Flipping them is its own inverse.
fn flipped(bits: i64) -> i64 {
    if bits < 0 { bits ^ i64::MAX } else { bits }
}

/// Maps canonical doubles to integers that sort in the same order.
pub fn to_rank(doubles: &ArrayRef) -> ArrayRef {
    let rank = |value: f64| flipped(value.to_bits().cast_signed());
    Arc::new(doubles.as_primitive::<Float64Type>().unary::<_, Int64Type>(rank))
}

pub fn from_rank(ranks: &ArrayRef) -> ArrayRef {
    let double = |rank: i64| f64::from_bits(flipped(rank).cast_unsigned());
    Arc::new(ranks.as_primitive::<Int64Type>().unary::<_, Float64Type>(double))
}
