//! Converts Arrow's columns to single values, and back.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BinaryArray, BooleanArray, ListArray, MapArray, NullArray, PrimitiveArray, StringArray,
    StructArray,
};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::datatypes::*;
use deltaglass_core::{Error, Result};

use super::Value;

pub fn values_of(column: &dyn Array) -> Result<Vec<Value>> {
    Ok(match column.data_type() {
        DataType::Null => vec![Value::Null; column.len()],
        DataType::Boolean => column.as_boolean().iter().map(Value::from).collect(),
        DataType::Int8 => read::<Int8Type, i64>(column),
        DataType::Int16 => read::<Int16Type, i64>(column),
        DataType::Int32 => read::<Int32Type, i64>(column),
        DataType::Int64 => read::<Int64Type, i64>(column),
        DataType::Float32 => read::<Float32Type, f64>(column),
        DataType::Float64 => read::<Float64Type, f64>(column),
        DataType::Decimal128(..) => read::<Decimal128Type, i128>(column),
        DataType::Date32 => read::<Date32Type, i64>(column),
        DataType::Timestamp(TimeUnit::Microsecond, _) => read::<TimestampMicrosecondType, i64>(column),
        DataType::Time64(TimeUnit::Microsecond) => read::<Time64MicrosecondType, i64>(column),
        DataType::Duration(TimeUnit::Microsecond) => read::<DurationMicrosecondType, i64>(column),
        DataType::Interval(IntervalUnit::YearMonth) => read::<IntervalYearMonthType, i64>(column),
        DataType::Utf8 => column.as_string::<i32>().iter().map(Value::from).collect(),
        DataType::Binary => column.as_binary::<i32>().iter().map(|bytes| bytes.map(Vec::from).into()).collect(),
        DataType::List(_) => {
            let list = column.as_list::<i32>();
            let items = used_values(list.values(), list.offsets())?;
            grouped(column, list.offsets(), items.into_iter())
        }
        DataType::Map(..) => {
            let map = column.as_map();
            let keys = used_values(map.keys(), map.offsets())?;
            let values = used_values(map.values(), map.offsets())?;
            grouped(column, map.offsets(), keys.into_iter().zip(values))
        }
        DataType::Struct(_) => {
            let mut rows = vec![Vec::new(); column.len()];
            for field in column.as_struct().columns() {
                for (row, value) in rows.iter_mut().zip(values_of(field)?) {
                    row.push(value);
                }
            }
            rows.into_iter().enumerate().map(|(at, row)| column.is_valid(at).then_some(row).into()).collect()
        }
        other => return Err(Error::internal(format_args!("{other} is not one of Spark's types"))),
    })
}

fn read<T: ArrowPrimitiveType, Wide: From<T::Native> + Into<Value>>(column: &dyn Array) -> Vec<Value> {
    column.as_primitive::<T>().iter().map(|number| number.map(Wide::from).into()).collect()
}

/// A slice of a list still holds the items of all rows.
fn used_values(items: &ArrayRef, offsets: &OffsetBuffer<i32>) -> Result<Vec<Value>> {
    values_of(&items.slice(offsets[0] as usize, offsets.lengths().sum()))
}

fn grouped<T>(column: &dyn Array, offsets: &OffsetBuffer<i32>, mut items: impl Iterator<Item = T>) -> Vec<Value>
where
    Vec<T>: Into<Value>,
{
    let mut rows = Vec::with_capacity(column.len());
    for (at, length) in offsets.lengths().enumerate() {
        let row: Vec<T> = items.by_ref().take(length).collect();
        rows.push(column.is_valid(at).then_some(row).into());
    }
    rows
}

/// The numbers among `values` must already fit their type.
pub fn column_of(values: &[&Value], data_type: &DataType) -> Result<ArrayRef> {
    let present = || values.iter().map(|&value| (!value.is_null()).then_some(value));
    let nulls = || Some(present().map(|value| value.is_some()).collect::<NullBuffer>());
    Ok(match data_type {
        DataType::Null => Arc::new(NullArray::new(values.len())),
        DataType::Boolean => Arc::new(present().map(|value| value.map(Value::is_true)).collect::<BooleanArray>()),
        DataType::Int8 => write::<Int8Type>(values, data_type, |value| value.int() as i8),
        DataType::Int16 => write::<Int16Type>(values, data_type, |value| value.int() as i16),
        DataType::Int32 => write::<Int32Type>(values, data_type, |value| value.int() as i32),
        DataType::Int64 => write::<Int64Type>(values, data_type, Value::int),
        DataType::Float32 => write::<Float32Type>(values, data_type, |value| value.float() as f32),
        DataType::Float64 => write::<Float64Type>(values, data_type, Value::float),
        DataType::Decimal128(..) => write::<Decimal128Type>(values, data_type, Value::digits),
        DataType::Date32 => write::<Date32Type>(values, data_type, |value| value.int() as i32),
        DataType::Timestamp(..) => write::<TimestampMicrosecondType>(values, data_type, Value::int),
        DataType::Time64(_) => write::<Time64MicrosecondType>(values, data_type, Value::int),
        DataType::Duration(_) => write::<DurationMicrosecondType>(values, data_type, Value::int),
        DataType::Interval(_) => write::<IntervalYearMonthType>(values, data_type, |value| value.int() as i32),
        DataType::Utf8 => Arc::new(present().map(|value| value.map(Value::text)).collect::<StringArray>()),
        DataType::Binary => Arc::new(present().map(|value| value.map(Value::bytes)).collect::<BinaryArray>()),
        DataType::List(element) => {
            let offsets = OffsetBuffer::from_lengths(values.iter().map(|value| value.items().len()));
            let items: Vec<&Value> = values.iter().flat_map(|value| value.items()).collect();
            Arc::new(ListArray::try_new(element.clone(), offsets, column_of(&items, element.data_type())?, nulls())?)
        }
        DataType::Map(entry, _) => {
            let offsets = OffsetBuffer::from_lengths(values.iter().map(|value| value.entries().len()));
            let entries = values.iter().flat_map(|value| value.entries());
            let pairs: Vec<Value> = entries.map(|(key, value)| vec![key.clone(), value.clone()].into()).collect();
            let pairs = column_of(&Vec::from_iter(&pairs), entry.data_type())?;
            Arc::new(MapArray::try_new(entry.clone(), offsets, pairs.as_struct().clone(), nulls(), false)?)
        }
        DataType::Struct(fields) => {
            let mut columns = Vec::new();
            for (at, field) in fields.iter().enumerate() {
                let cells: Vec<&Value> = values.iter().map(|row| row.items().get(at).unwrap_or(&Value::Null)).collect();
                columns.push(column_of(&cells, field.data_type())?);
            }
            Arc::new(StructArray::try_new_with_length(fields.clone(), columns, nulls(), values.len())?)
        }
        other => return Err(Error::internal(format_args!("{other} is not one of Spark's types"))),
    })
}

fn write<T: ArrowPrimitiveType>(
    values: &[&Value],
    data_type: &DataType,
    native: impl Fn(&Value) -> T::Native,
) -> ArrayRef {
    let column: PrimitiveArray<T> = values.iter().map(|value| (!value.is_null()).then(|| native(value))).collect();
    Arc::new(column.with_data_type(data_type.clone()))
}
