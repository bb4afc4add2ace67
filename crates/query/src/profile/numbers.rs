//! Profiles numbers, times and booleans. Each value becomes an integer key with the same order.

use arrow::array::{Array, ArrayRef, AsArray, Decimal128Array, Decimal256Array, Float64Array, Int64Array};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Decimal128Type, Float64Type, Int64Type, i256};
use deltaglass_core::Result;
use deltaglass_core::model::Quantity;

use super::tally::{Room, Tally};
use super::{Commonest, Profile, TOP_VALUES, Value};
use crate::usual::range;

const BINS: usize = 24;

pub struct Numbers {
    data_type: DataType,
    narrow: Tally<i64>,
    /// Only decimals need these keys, which take longer to sort.
    wide: Tally<i128>,
    /// The least and the greatest finite value. A decimal counts as its digits.
    ends: [f64; 2],
}

/// As in Spark, the two zeros are one value, and NaN is one value that is greater than all others.
fn float_key(float: f64) -> i64 {
    let canonical = if float.is_nan() { f64::NAN } else { float + 0.0 };
    flip_negative(canonical.to_bits() as i64)
}

fn float_of(key: i128) -> f64 {
    f64::from_bits(flip_negative(key as i64) as u64)
}

/// The bits of negative floats descend, so this turns them round. It is its own inverse.
fn flip_negative(bits: i64) -> i64 {
    if bits < 0 { bits ^ i64::MAX } else { bits }
}

impl Numbers {
    pub fn new(data_type: &DataType) -> Option<Self> {
        use DataType::*;
        let has_keys = data_type.is_signed_integer()
            || matches!(data_type, Float32 | Float64 | Decimal128(_, 0..) | Boolean | Date32 | Timestamp(..));
        let (narrow, wide) = Default::default();
        has_keys.then(|| Self { data_type: data_type.clone(), narrow, wide, ends: range([]) })
    }

    pub fn add(&mut self, values: &ArrayRef, room: &Room<'_>) -> Result<()> {
        let [low, high] = if let Some(decimals) = values.as_primitive_opt::<Decimal128Type>() {
            self.wide.extend(decimals.iter().flatten(), room)?;
            range(decimals.iter().flatten().map(|digits| digits as f64))
        } else if self.data_type.is_floating() {
            let floats = cast(values, &DataType::Float64)?;
            let floats = floats.as_primitive::<Float64Type>();
            self.narrow.extend(floats.iter().flatten().map(float_key), room)?;
            range(floats.iter().flatten().filter(|float| float.is_finite()))
        } else {
            let wholes = cast(values, &DataType::Int64)?;
            let wholes = wholes.as_primitive::<Int64Type>();
            self.narrow.extend(wholes.iter().flatten(), room)?;
            range(wholes.iter().flatten().map(|whole| whole as f64))
        };
        self.ends = [low.min(self.ends[0]), high.max(self.ends[1])];
        Ok(())
    }

    pub fn finish(&mut self, profile: &mut Profile, room: &Room<'_>) -> Result<()> {
        let mut summary = Summary::new(profile.rows - profile.nulls, self.ends, self.data_type.is_floating());
        self.narrow.drain(room, |key, count| summary.add(key, count))?;
        self.wide.drain(room, |key, count| summary.add(key, count))?;
        profile.distinct = Some(summary.distinct);
        if summary.distinct == 0 {
            return Ok(());
        }
        profile.min = Some(self.value(summary.keys[0])?);
        profile.max = Some(self.value(summary.keys[1])?);
        if self.data_type != DataType::Boolean {
            profile.median = Some(self.midpoint(summary.middle)?);
        }
        profile.sum = match self.data_type {
            DataType::Float32 | DataType::Float64 => Some(Quantity::Float(summary.float_sum)),
            _ => self.data_type.is_numeric().then(|| Quantity::Exact { digits: summary.sum, scale: self.scale() }),
        };
        for &(key, count) in &summary.commonest.0 {
            profile.top.push((self.value(key)?, count));
        }
        if summary.distinct > TOP_VALUES as u64 && self.ends[0] < self.ends[1] {
            profile.histogram = summary.bins.into();
        }
        Ok(())
    }

    fn scale(&self) -> i8 {
        if let DataType::Decimal128(_, scale) = self.data_type { scale } else { 0 }
    }

    fn value(&self, key: i128) -> Result<Value> {
        match &self.data_type {
            DataType::Decimal128(..) => {
                Value::of(&Decimal128Array::from(vec![key]).with_data_type(self.data_type.clone()))
            }
            float if float.is_floating() => Value::of(&cast(&Float64Array::from(vec![float_of(key)]), float)?),
            DataType::Timestamp(..) => {
                // A cast would shift the time by its zone.
                let data = Int64Array::from(vec![key as i64]).into_data().into_builder();
                Value::of(&arrow::array::make_array(data.data_type(self.data_type.clone()).build()?))
            }
            other => Value::of(&cast(&Int64Array::from(vec![key as i64]), other)?),
        }
    }

    /// Between two numbers the median lies halfway, as in Spark. Between two times it is the earlier.
    fn midpoint(&self, [low, high]: [i128; 2]) -> Result<Value> {
        if low == high || !self.data_type.is_numeric() {
            return self.value(low);
        }
        if self.data_type.is_floating() {
            return Value::of(&Float64Array::from(vec![f64::midpoint(float_of(low), float_of(high))]));
        }
        if (low ^ high) & 1 == 0 {
            return self.value(i128::midpoint(low, high));
        }
        let tenths = (i256::from_i128(low) + i256::from_i128(high)) * i256::from_i128(5);
        Value::of(&Decimal256Array::from(vec![tenths]).with_precision_and_scale(76, self.scale() + 1)?)
    }
}

/// What one pass over the distinct keys, in ascending order, finds.
struct Summary {
    values: u64,
    ends: [f64; 2],
    is_float: bool,
    seen: u64,
    distinct: u64,
    /// The first key and the last.
    keys: [i128; 2],
    middle: [i128; 2],
    sum: i256,
    float_sum: f64,
    bins: [u64; BINS],
    commonest: Commonest,
}

impl Summary {
    fn new(values: u64, ends: [f64; 2], is_float: bool) -> Self {
        Self {
            values,
            ends,
            is_float,
            seen: 0,
            distinct: 0,
            keys: [0; 2],
            middle: [0; 2],
            sum: i256::ZERO,
            float_sum: 0.0,
            bins: [0; BINS],
            commonest: Commonest::default(),
        }
    }

    fn add(&mut self, key: i128, count: u64) {
        self.keys = [if self.distinct == 0 { key } else { self.keys[0] }, key];
        for (middle, rank) in self.middle.iter_mut().zip([(self.values - 1) / 2, self.values / 2]) {
            if self.seen <= rank {
                *middle = key;
            }
        }
        self.seen += count;
        self.distinct += 1;
        self.commonest.add(key, count);
        let number = if self.is_float { float_of(key) } else { key as f64 };
        self.float_sum += number * count as f64;
        self.sum = self.sum.wrapping_add(i256::from_i128(key).wrapping_mul(i256::from_i128(count.into())));
        if number.is_finite() {
            // The values are halved, since their whole span may be too large for a float.
            let [low, high] = self.ends.map(|end| end / 2.0);
            let bin = (number / 2.0 - low) / (high - low) * BINS as f64;
            self.bins[(bin as usize).min(BINS - 1)] += count;
        }
    }
}
