//! A 128-bit fingerprint of each row, computed a column at a time.
//!
//! Mixing is one-to-one in each value, so rows that differ in a single number never collide.
//! Null equals null, NaN equals NaN, and a map's entries have no order.

use arrow::array::{Array, ArrayRef, AsArray, BinaryViewArray, GenericByteArray, PrimitiveArray};
use arrow::buffer::{BooleanBuffer, ScalarBuffer};
use arrow::compute::kernels::cmp;
use arrow::datatypes::*;
use deltaglass_core::{Error, Result};
use xxhash_rust::xxh3::xxh3_128;

const SEED: u128 = 0x243f_6a88_85a3_08d3_1319_8a2e_0370_7344;
const ODD: u128 = 0x2360_ed05_1fc6_5da4_4385_df64_9fcc_f645;
/// This lies outside the range of every number, including 38-digit decimals.
const NULL: u128 = 0x8000_0000_0000_0001_a409_3822_299f_31d0;

#[inline(always)]
fn mix(state: u128, value: u128) -> u128 {
    let state = (state ^ value).wrapping_mul(ODD);
    state ^ (state >> 64)
}

pub fn of_rows(columns: &[ArrayRef], rows: usize) -> Result<Vec<u128>> {
    let mut states = vec![SEED; rows];
    let (wide, others): (Vec<&ArrayRef>, Vec<&ArrayRef>) = columns.iter().partition(|column| has_words(column));
    let (pairs, unpaired) = wide.as_chunks::<2>();
    for [low, high] in pairs {
        mix_pair(&mut states, low, high);
    }
    for column in unpaired.iter().chain(&others) {
        mix_column(&mut states, column)?;
    }
    // A last round makes every bit fit to choose a bucket.
    for state in &mut states {
        *state = mix(*state, SEED);
    }
    Ok(states)
}

fn has_words(column: &ArrayRef) -> bool {
    matches!(column.data_type(), DataType::Int64 | DataType::Float64 | DataType::Timestamp(TimeUnit::Microsecond, _))
}

/// Returns the 64 bits of each value. All NaNs have the same bits, and a null has zero.
fn words(column: &ArrayRef) -> ScalarBuffer<u64> {
    let stored: ScalarBuffer<u64> = match column.data_type() {
        DataType::Float64 => {
            column.as_primitive::<Float64Type>().values().iter().map(|&value| float_bits(value)).collect()
        }
        DataType::Int64 => column.as_primitive::<Int64Type>().values().inner().clone().into(),
        _ => column.as_primitive::<TimestampMicrosecondType>().values().inner().clone().into(),
    };
    match column.nulls().filter(|nulls| nulls.null_count() > 0) {
        Some(nulls) => stored.iter().zip(nulls).map(|(&word, is_valid)| if is_valid { word } else { 0 }).collect(),
        None => stored,
    }
}

fn float_bits(value: f64) -> u64 {
    if value.is_nan() { f64::NAN } else { value }.to_bits()
}

/// Mixes two 64-bit columns in one round. A further round tells a null from a zero.
fn mix_pair(states: &mut [u128], low: &ArrayRef, high: &ArrayRef) {
    for ((state, &low), &high) in states.iter_mut().zip(&words(low)[..]).zip(&words(high)[..]) {
        *state = mix(*state, u128::from(low) | u128::from(high) << 64);
    }
    for (mark, column) in [(NULL, low), (!NULL, high)] {
        let Some(nulls) = column.nulls() else { continue };
        for row in (!nulls.inner()).set_indices() {
            states[row] = mix(states[row], mark);
        }
    }
}

/// Marks the rows in which two columns of one type hold different values.
pub fn differing(before: &ArrayRef, after: &ArrayRef) -> Result<BooleanBuffer> {
    let data_type = after.data_type();
    if !data_type.is_nested() && !data_type.is_floating() {
        return Ok(cmp::distinct(before, after)?.values().clone());
    }
    let print = |column: &ArrayRef| of_rows(std::slice::from_ref(column), column.len());
    let before = print(before)?;
    let after = print(after)?;
    Ok(BooleanBuffer::collect_bool(after.len(), |row| before[row] != after[row]))
}

#[inline(always)]
fn mix_values(states: &mut [u128], column: &dyn Array, values: impl Iterator<Item = u128>) {
    let pairs = states.iter_mut().zip(values);
    match column.nulls().filter(|nulls| nulls.null_count() > 0) {
        None => {
            for (state, value) in pairs {
                *state = mix(*state, value);
            }
        }
        Some(nulls) => {
            for ((state, value), is_valid) in pairs.zip(nulls) {
                *state = mix(*state, if is_valid { value } else { NULL });
            }
        }
    }
}

fn numbers<T: ArrowPrimitiveType>(states: &mut [u128], column: &PrimitiveArray<T>, bits: impl Fn(T::Native) -> u128) {
    mix_values(states, column, column.values().iter().map(|&value| bits(value)));
}

fn bytes<T: ByteArrayType<Offset = i32>>(states: &mut [u128], column: &GenericByteArray<T>) {
    let data = column.value_data();
    mix_values(
        states,
        column,
        column.value_offsets().windows(2).map(|span| text(&data[span[0] as usize..span[1] as usize])),
    );
}

fn views(states: &mut [u128], column: &BinaryViewArray) {
    // A view is a 32-bit length, then a short text itself, padded with zeros.
    let value = |(row, &view): (usize, &u128)| match view as u32 {
        length @ ..=8 => word((view >> 32) as u64, length as usize),
        _ => text(column.value(row)),
    };
    mix_values(states, column, column.views().iter().enumerate().map(value));
}

/// A short text counts as its bytes and its length, which is cheaper than a hash.
#[inline(always)]
fn text(text: &[u8]) -> u128 {
    match (text.len(), text.first_chunk(), text.last_chunk()) {
        (16.., ..) => xxh3_128(text),
        // The first of the last eight bytes is among the first eight, so the length takes its place.
        (length @ 9.., Some(first), Some(last)) => {
            let rest = u64::from_le_bytes(*last) >> 8 | (length as u64) << 56;
            u128::from(u64::from_le_bytes(*first)) | u128::from(rest) << 64
        }
        (length, ..) => word(text.iter().rfold(0, |bytes, &byte| bytes << 8 | u64::from(byte)), length),
    }
}

#[inline(always)]
fn word(bytes: u64, length: usize) -> u128 {
    u128::from(bytes) | (length as u128) << 64
}

fn mix_column(states: &mut [u128], column: &ArrayRef) -> Result<()> {
    let whole = |value: i64| u128::from(value as u64);
    let float = |value: f64| u128::from(float_bits(value));
    match column.data_type() {
        DataType::Null => {}
        DataType::Boolean => mix_values(states, column, column.as_boolean().values().iter().map(u128::from)),
        DataType::Int8 => numbers::<Int8Type>(states, column.as_primitive(), |value| whole(value.into())),
        DataType::Int16 => numbers::<Int16Type>(states, column.as_primitive(), |value| whole(value.into())),
        DataType::Int32 => numbers::<Int32Type>(states, column.as_primitive(), |value| whole(value.into())),
        DataType::Int64 => numbers::<Int64Type>(states, column.as_primitive(), whole),
        DataType::Date32 => numbers::<Date32Type>(states, column.as_primitive(), |value| whole(value.into())),
        DataType::Timestamp(TimeUnit::Microsecond, _) => {
            numbers::<TimestampMicrosecondType>(states, column.as_primitive(), whole)
        }
        DataType::Interval(IntervalUnit::YearMonth) => {
            numbers::<IntervalYearMonthType>(states, column.as_primitive(), |value| whole(value.into()))
        }
        DataType::Duration(TimeUnit::Microsecond) => {
            numbers::<DurationMicrosecondType>(states, column.as_primitive(), whole)
        }
        DataType::Float32 => numbers::<Float32Type>(states, column.as_primitive(), |value| float(value.into())),
        DataType::Float64 => numbers::<Float64Type>(states, column.as_primitive(), float),
        DataType::Decimal128(..) => numbers::<Decimal128Type>(states, column.as_primitive(), |value| value as u128),
        DataType::Utf8 => bytes(states, column.as_string::<i32>()),
        DataType::BinaryView => views(states, column.as_binary_view()),
        DataType::Binary => bytes(states, column.as_binary::<i32>()),
        DataType::Struct(_) => {
            mix_values(states, column, of_rows(column.as_struct().columns(), column.len())?.into_iter())
        }
        DataType::List(_) => {
            let list = column.as_list::<i32>();
            let items = of_rows(std::slice::from_ref(list.values()), list.values().len())?;
            let lists = spans(list.value_offsets(), &items);
            mix_values(states, column, lists.map(|items| items.iter().copied().fold(SEED, mix)));
        }
        DataType::Map(..) => {
            let map = column.as_map();
            let entries = of_rows(map.entries().columns(), map.entries().len())?;
            let maps = spans(map.value_offsets(), &entries);
            mix_values(states, column, maps.map(|entries| entries.iter().copied().fold(SEED, u128::wrapping_add)));
        }
        other => return Err(Error::internal(format!("values of type {other} cannot be compared."))),
    }
    Ok(())
}

fn spans<'a>(offsets: &'a [i32], items: &'a [u128]) -> impl Iterator<Item = &'a [u128]> {
    offsets.windows(2).map(|span| &items[span[0] as usize..span[1] as usize])
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use arrow::array::{Int64Array, StringArray};
    use itertools::Itertools;

    use super::*;

    #[test]
    fn paired_numbers_tell_nulls_from_zeros_whatever_lies_under_them() {
        let values = [None, Some(0), Some(1), Some(-1)];
        let (low, high): (Vec<_>, Vec<_>) = values.into_iter().cartesian_product(values).unzip();
        let prints = |under_nulls: i64| {
            let column = |values: &[Option<i64>]| -> ArrayRef {
                let stored = values.iter().map(|value| value.unwrap_or(under_nulls)).collect();
                Arc::new(Int64Array::new(stored, Some(values.iter().map(Option::is_some).collect())))
            };
            of_rows(&[column(&low), column(&high)], low.len()).unwrap()
        };
        assert!(prints(0).iter().all_unique());
        assert_eq!(prints(0), prints(7));
    }

    #[test]
    fn texts_of_every_length_differ_and_do_not_depend_on_their_layout() {
        let texts = (0..20).flat_map(|length| ["\0", "a"].map(|letter| letter.repeat(length)));
        let texts = texts.flat_map(|text| [format!("b{text}"), format!("{text}b"), text]).unique().map(Some);
        let texts = Vec::from_iter(texts.chain([None]));
        let prints = |column: ArrayRef| of_rows(&[column], texts.len()).unwrap();
        let plain = prints(Arc::new(StringArray::from(texts.clone())));
        assert!(plain.iter().all_unique());
        assert_eq!(plain, prints(Arc::new(BinaryViewArray::from_iter(texts.clone()))));
    }
}
