//! Casts. They are Arrow's, except where those round twice, overflow or stop short of Delta's range.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int64Array, PrimitiveArray};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::DataType::{self, *};
use arrow::datatypes::{
    ArrowPrimitiveType, Date32Type, Decimal128Type, Float32Type, Float64Type, Int64Type, IntervalMonthDayNano,
    IntervalMonthDayNanoType, IntervalUnit, TimeUnit, TimestampMicrosecondType,
};
use arrow::util::display::FormatOptions;

use crate::delta::model::civil::{self, DAY_MICROS, Moment, Zone};
use crate::delta::model::text::cell;
use crate::delta::types::type_name;
use crate::delta::{Error, Result, bail};

/// A value that does not fit becomes null if `is_lenient`, and is otherwise an error.
pub fn convert(values: &ArrayRef, wanted: &DataType, is_lenient: bool) -> Result<ArrayRef> {
    let converted = lenient(values, wanted, is_lenient)?;
    if is_lenient || converted.logical_null_count() == values.logical_null_count() {
        return Ok(converted);
    }
    let row = (0..values.len()).find(|&row| values.is_valid(row) && converted.is_null(row)).unwrap_or(0);
    let value = crate::words::clipped(&cell(values, row)?.unwrap_or_default(), 60).into_owned();
    let name = type_name(wanted);
    match (values.data_type(), wanted) {
        (Interval(_), Duration(_)) => bail!(Invalid, "'{value}' has no fixed length.", hint = "Give it in days."),
        (_, Timestamp(TimeUnit::Nanosecond, _)) if values.data_type().is_temporal() => {
            bail!(Unsupported, "{value} is outside the years 1678 to 2261, to which this function is limited.")
        }
        (text, _) if text.is_string() => {
            bail!(Invalid, "'{value}' is not a valid {name}.", hint = "TRY_CAST gives null for such a value.")
        }
        _ => bail!(Invalid, "{value} overflows the type {name}.", hint = "Use a wider type, or TRY_CAST to get null."),
    }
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
        (Utf8, Timestamp(TimeUnit::Microsecond, zone)) if is_utc(zone) => {
            with_far_years(values, wanted, Moment::micros)
        }
        (Utf8, Date32) => with_far_years(values, wanted, |moment| Some(moment.days)),
        (Interval(IntervalUnit::MonthDayNano), Duration(TimeUnit::Microsecond)) => {
            let intervals = values.as_primitive::<IntervalMonthDayNanoType>();
            arrow_cast(&intervals.unary_opt::<_, Int64Type>(fixed_length), wanted, true)
        }
        // Only there would a null hide a failure, as the check above counts the outermost nulls.
        (found, _) if found.is_nested() => arrow_cast(values, wanted, is_lenient),
        _ => arrow_cast(values, wanted, true),
    }
}

fn arrow_cast(values: &dyn Array, wanted: &DataType, safe: bool) -> Result<ArrayRef> {
    let format_options = FormatOptions::new().with_display_error(false);
    Ok(cast_with_options(values, wanted, &CastOptions { safe, format_options })?)
}

/// The float that the decimal's digits would be read as.
fn nearest_floats<T: ArrowPrimitiveType>(decimals: &ArrayRef) -> Result<ArrayRef>
where
    T::Native: std::str::FromStr,
{
    // Arrow divides one float by another, which is exact while both are.
    if matches!((decimals.data_type(), T::DATA_TYPE), (Decimal128(..=15, 0..), Float64)) {
        return arrow_cast(decimals, &Float64, true);
    }
    let digits = arrow_cast(decimals, &Utf8, true)?;
    let floats: PrimitiveArray<T> = digits.as_string::<i32>().iter().map(|text| text?.parse().ok()).collect();
    Ok(Arc::new(floats))
}

/// Arrow reads only years of four digits, and we also show others.
fn with_far_years(texts: &ArrayRef, wanted: &DataType, count: fn(&Moment) -> Option<i64>) -> Result<ArrayRef> {
    let near = arrow_cast(texts, wanted, true)?;
    if near.null_count() == texts.null_count() {
        return Ok(near);
    }
    let near = arrow_cast(&near, &Int64, true)?;
    let both = near.as_primitive::<Int64Type>().iter().zip(texts.as_string::<i32>());
    let counts: Int64Array = both.map(|(near, text)| near.or_else(|| count(&Moment::parse(text?)?))).collect();
    let storage = if *wanted == Date32 { Int32 } else { Int64 };
    arrow_cast(&arrow_cast(&counts, &storage, true)?, wanted, true)
}

/// Microseconds. Months have no fixed length.
pub fn fixed_length(interval: IntervalMonthDayNano) -> Option<i64> {
    if interval.months != 0 {
        return None;
    }
    i64::from(interval.days).checked_mul(civil::DAY_MICROS)?.checked_add(interval.nanoseconds / 1000)
}

impl From<Error> for deltalake::datafusion::common::DataFusionError {
    fn from(error: Error) -> Self {
        Self::External(Box::new(error))
    }
}
