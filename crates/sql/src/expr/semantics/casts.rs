//! Casts. They are Arrow's, except where those round twice, overflow or stop short of Delta's range.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, PrimitiveArray};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::DataType::*;
use arrow::datatypes::{
    ArrowPrimitiveType, DataType, Date32Type, Decimal128Type, Float32Type, Float64Type, Int32Type, Int64Type, TimeUnit,
    TimestampMicrosecondType,
};
use arrow::util::display::FormatOptions;
use deltaglass_core::model::Zone;
use deltaglass_core::model::civil::DAY_MICROS;
use deltaglass_core::model::text::cell;
use deltaglass_core::types::type_name;
use deltaglass_core::{Result, bail};

use super::decimals;

/// A value that does not fit becomes null if `is_lenient`, and is otherwise an error.
pub fn convert(values: &ArrayRef, wanted: &DataType, is_lenient: bool) -> Result<ArrayRef> {
    let converted = lenient(values, wanted, is_lenient)?;
    if is_lenient || converted.logical_null_count() == values.logical_null_count() {
        return Ok(converted);
    }
    let row = (0..values.len()).find(|&row| values.is_valid(row) && converted.is_null(row)).unwrap_or(0);
    let value = deltaglass_core::words::clipped(&cell(values, row)?.unwrap_or_default(), 60).into_owned();
    let name = type_name(wanted);
    bail!(Invalid, "{value} overflows the type {name}.", hint = "Use a wider type, or TRY_CAST to get null.")
}

fn lenient(values: &ArrayRef, wanted: &DataType, is_lenient: bool) -> Result<ArrayRef> {
    let is_utc = |zone: &Option<Arc<str>>| Zone::is_utc(zone.as_deref());
    match (values.data_type(), wanted) {
        (Decimal128(..) | Decimal256(..), Float64) => nearest_floats::<Float64Type>(values),
        (Decimal128(..) | Decimal256(..), Float32) => nearest_floats::<Float32Type>(values),
        (Int64, Decimal128(precision @ 19.., 0)) => {
            let wide = values.as_primitive::<Int64Type>().unary::<_, Decimal128Type>(i128::from);
            Ok(Arc::new(wide.with_precision_and_scale(*precision, 0)?))
        }
        (Int32, Decimal128(precision @ 10.., 0)) => {
            let wide = values.as_primitive::<Int32Type>().unary::<_, Decimal128Type>(i128::from);
            Ok(Arc::new(wide.with_precision_and_scale(*precision, 0)?))
        }
        (Decimal128(..), Decimal128(precision, scale))
            if let Some(wide) = decimals::widened(values, *precision, *scale) =>
        {
            Ok(wide)
        }
        (Date32, Timestamp(TimeUnit::Microsecond, zone)) if is_utc(zone) => {
            let micros = |days: i32| i64::from(days).checked_mul(DAY_MICROS);
            let times = values.as_primitive::<Date32Type>().unary_opt::<_, TimestampMicrosecondType>(micros);
            Ok(Arc::new(times.with_timezone_opt(zone.clone())))
        }
        (Timestamp(TimeUnit::Microsecond, zone), Date32) if is_utc(zone) => {
            let days = |micros: i64| micros.div_euclid(DAY_MICROS) as i32;
            Ok(Arc::new(values.as_primitive::<TimestampMicrosecondType>().unary::<_, Date32Type>(days)))
        }
        (Timestamp(TimeUnit::Microsecond, from), Timestamp(TimeUnit::Microsecond, to))
            if is_utc(from) && is_utc(to) =>
        {
            Ok(Arc::new(values.as_primitive::<TimestampMicrosecondType>().clone().with_timezone_opt(to.clone())))
        }
        // A null would hide a failure inside a nested value, since `convert` counts only the outermost nulls.
        (found, _) if found.is_nested() => arrow_cast(values, wanted, is_lenient),
        _ => arrow_cast(values, wanted, true),
    }
}

fn arrow_cast(values: &dyn Array, wanted: &DataType, safe: bool) -> Result<ArrayRef> {
    let format_options = FormatOptions::new().with_display_error(false);
    Ok(cast_with_options(values, wanted, &CastOptions { safe, format_options })?)
}

/// Converts each decimal to the float that its digits would parse to.
fn nearest_floats<T: ArrowPrimitiveType>(decimals: &ArrayRef) -> Result<ArrayRef>
where
    T::Native: std::str::FromStr,
{
    // Arrow divides one float by another, which rounds correctly as long as both are exact.
    if matches!((decimals.data_type(), T::DATA_TYPE), (Decimal128(..=15, 0..), Float64)) {
        return arrow_cast(decimals, &Float64, true);
    }
    let digits = arrow_cast(decimals, &Utf8, true)?;
    let floats: PrimitiveArray<T> = digits.as_string::<i32>().iter().map(|text| text?.parse().ok()).collect();
    Ok(Arc::new(floats))
}
