//! Parses a file's partition values from the strings in the log, in the form that any writer gives them.

use std::borrow::Cow;
use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, StringArray, new_null_array};
use arrow::datatypes::{DataType, TimeUnit};
use deltaglass_core::model::civil::{DAY_MICROS, SECOND_MICROS};
use deltaglass_core::model::spark_time::{Timestamp, parse_date};
use deltaglass_core::model::{Column, ColumnType, Partition};
use deltaglass_core::{Result, bail, words};
use deltaglass_table::plain::partitions::HIVE_NULL;
use percent_encoding::percent_decode_str;

use super::conform::{as_text, strict_cast};

/// The column's value in each partition. An empty string is null.
pub fn values<'a>(column: &Column, partitions: impl Iterator<Item = &'a Partition>) -> Result<ArrayRef> {
    let kind = match &column.kind {
        ColumnType::AsText(inner) => inner,
        kind => kind,
    };
    let data_type = if let ColumnType::Nanos(nanos) = kind { nanos.stored() } else { kind.arrow() };
    let is_text = matches!(data_type, DataType::Utf8 | DataType::Binary);
    let logged = |partition: &'a Partition| {
        let text = partition.get(column.physical.as_ref()?)?;
        let is_null = text.is_empty() || (!is_text && text == HIVE_NULL);
        if is_null { None } else { Some(text) }
    };
    let texts: Vec<Option<&str>> = partitions.map(logged).collect();
    let Some(values) = parse(&texts, &data_type) else {
        let unfit = texts.iter().flatten().find(|text| parse(&[Some(text)], &data_type).is_none());
        bail!(
            Corrupt,
            "the log gives `{}` for the partition column `{}`, which is not a {kind}.",
            words::clipped(unfit.unwrap_or(&""), 60),
            column.name,
            hint = "Use a version without that partition, or rewrite it with the engine that wrote it."
        );
    };
    match kind {
        ColumnType::Nanos(nanos) => Ok(nanos.texts(&values)),
        _ if matches!(column.kind, ColumnType::AsText(_)) => as_text(&values),
        _ => Ok(values),
    }
}

fn parse(texts: &[Option<&str>], data_type: &DataType) -> Option<ArrayRef> {
    if texts.iter().all(Option::is_none) {
        return Some(new_null_array(data_type, texts.len()));
    }
    let counts = |count: fn(&str) -> Option<i64>| each::<_, Int64Array>(texts, count);
    let small_counts = |count| strict_cast(&counts(count)?, &DataType::Int32).ok();
    let untyped: ArrayRef = match data_type {
        DataType::Date32 => small_counts(|text| parse_date(&unescaped(text)))?,
        DataType::Timestamp(TimeUnit::Microsecond, _) => {
            Arc::new(counts(|text| Timestamp::parse(&unescaped(text))?.utc())?)
        }
        DataType::Interval(_) => small_counts(interval)?,
        DataType::Duration(_) => Arc::new(counts(interval)?),
        DataType::Decimal128(_, scale) => Arc::new(each::<_, StringArray>(texts, |text| decimal(text, *scale))?),
        _ => Arc::new(StringArray::from(texts.to_vec())),
    };
    strict_cast(&untyped, data_type).ok()
}

/// Returns `None` if a text that is not null cannot be parsed.
fn each<T, A: FromIterator<Option<T>>>(texts: &[Option<&str>], read: impl Fn(&str) -> Option<T>) -> Option<A> {
    texts.iter().map(|text| text.map_or(Some(None), |text| read(text).map(Some))).collect()
}

/// Old delta-rs logged a time as it appears in the folder's name, with `%3A` for a colon.
fn unescaped(text: &str) -> Cow<'_, str> {
    percent_decode_str(text).decode_utf8_lossy()
}

fn decimal(text: &str, scale: i8) -> Option<String> {
    // Old delta-rs gave both halves of a negative number a sign, as in `-1.-50`.
    if let Some((whole, fraction)) = text.split_once('.')
        && let Some(remainder) = fraction.trim_start_matches('0').strip_prefix('-')
    {
        let width = usize::try_from(scale).ok()?;
        return Some(format!("-{}.{remainder:0>width$}", whole.trim_start_matches('-')));
    }
    words::without_exponent(text)
}

/// Parses a literal such as `INTERVAL '-1 02:03' DAY TO MINUTE` into months or microseconds.
fn interval(text: &str) -> Option<i64> {
    const SECOND: i64 = SECOND_MICROS;
    const UNITS: [(&str, i64); 6] = [
        ("YEAR", 12),
        ("MONTH", 1),
        ("DAY", DAY_MICROS),
        ("HOUR", 3600 * SECOND),
        ("MINUTE", 60 * SECOND),
        ("SECOND", SECOND),
    ];
    let (amounts, units) = text.strip_prefix("INTERVAL '")?.split_once("' ")?;
    let first = UNITS.iter().position(|(name, _)| units.starts_with(name))?;
    let sign = if amounts.starts_with('-') { -1 } else { 1 };
    let (whole, fraction) = amounts.split_once('.').unwrap_or((amounts, ""));
    let mut total: i128 = format!("{fraction:0<6.6}").parse().ok()?;
    for (at, amount) in whole.trim_start_matches('-').split(['-', ' ', ':']).enumerate() {
        total += i128::from(amount.parse::<u64>().ok()?) * i128::from(UNITS.get(first + at)?.1);
    }
    (sign * total).try_into().ok()
}
