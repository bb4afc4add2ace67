//! The log's statistics for a file, taken from its footer. A bound that could be wrong is left out.

use arrow::array::{Date32Array, TimestampMicrosecondArray};
use arrow::datatypes::{DataType, Decimal128Type, DecimalType, Fields, TimeUnit};
use deltaglass_core::model::civil::{DAY_MICROS, DAYS_TO_1900};
use deltaglass_core::model::text::cell;
use itertools::Itertools;
use parquet::arrow::arrow_reader::ArrowReaderMetadata;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::statistics::Statistics;
use serde_json::Value;

/// How many characters of a text its bounds hold, unless the table says otherwise.
pub const PREFIX_LENGTH: usize = 32;

/// The days from 1900, before which calendars differ, to the end of 9999.
const SAFE_DAYS: std::ops::Range<i64> = DAYS_TO_1900..2_932_897;

#[derive(Clone, PartialEq, PartialOrd)]
enum Bound {
    Whole(i128),
    Real(f64),
    Text(String),
}

struct Walk<'a, F> {
    footer: &'a ArrowReaderMetadata,
    prefix_length: usize,
    is_wanted: F,
    /// The number of the next Parquet column.
    leaf: usize,
}

/// Returns the JSON text. `is_wanted` sees the path and the type of each column or struct field, in the file's order.
pub fn of_footer(
    footer: &ArrowReaderMetadata,
    prefix_length: usize,
    is_wanted: impl FnMut(&[&str], &DataType) -> bool,
) -> String {
    let rows = footer.metadata().row_groups().iter().map(|group| i128::from(group.num_rows())).sum::<i128>();
    let mut walk = Walk { footer, prefix_length, is_wanted, leaf: 0 };
    let [least, greatest, nulls] = walk.members(footer.schema().fields(), &[]);
    format!(r#"{{"numRecords":{rows},"minValues":{{{least}}},"maxValues":{{{greatest}}},"nullCount":{{{nulls}}}}}"#)
}

/// Shortens a text for a bound. As in Spark, a last character raises a shortened maximum above the whole text.
pub fn text_bound(whole: &str, prefix_length: usize, is_maximum: bool) -> Option<String> {
    let mut start: String = whole.chars().take(prefix_length).collect();
    match whole.chars().nth(prefix_length).filter(|_| is_maximum) {
        Some(char::MAX) => return None,
        Some(_) => start.push(char::MAX),
        None => {}
    }
    (prefix_length > 0).then(|| Value::from(start).to_string())
}

fn count_leaves(data_type: &DataType) -> usize {
    match data_type {
        DataType::Struct(fields) => fields.iter().map(|field| count_leaves(field.data_type())).sum(),
        DataType::List(inner) | DataType::Map(inner, _) => count_leaves(inner.data_type()),
        _ => 1,
    }
}

impl<F: FnMut(&[&str], &DataType) -> bool> Walk<'_, F> {
    /// Returns the members of the three sections, as JSON text, so that decimals keep every digit.
    fn members(&mut self, fields: &Fields, parents: &[&str]) -> [String; 3] {
        let mut sections = [const { Vec::new() }; 3];
        for field in fields {
            let path = [parents, &[field.name()]].concat();
            let values = match field.data_type() {
                DataType::Struct(inner) => {
                    self.members(inner, &path).map(|members| (!members.is_empty()).then(|| format!("{{{members}}}")))
                }
                other => {
                    let has_values = (self.is_wanted)(&path, other) && !other.is_nested();
                    let values = if has_values { self.of_leaf(other) } else { Default::default() };
                    self.leaf += count_leaves(other);
                    values
                }
            };
            for (section, value) in sections.iter_mut().zip(values) {
                section.extend(value.map(|value| format!("{}:{value}", Value::from(&**field.name()))));
            }
        }
        sections.map(|members| members.join(","))
    }

    fn of_leaf(&self, data_type: &DataType) -> [Option<String>; 3] {
        let groups = self.footer.metadata().row_groups().iter().filter(|group| group.num_rows() > 0);
        let chunks = groups.filter_map(|group| group.columns().get(self.leaf)).collect_vec();
        let nulls_of = |chunk: &ColumnChunkMetaData| chunk.statistics()?.null_count_opt();
        let nulls = chunks.iter().map(|chunk| nulls_of(chunk).map(u128::from)).sum::<Option<u128>>();
        let filled = chunks.iter().filter(|chunk| nulls_of(chunk) != Some(chunk.num_values().unsigned_abs()));
        let bound = |is_maximum: bool| {
            let all: Option<Vec<Bound>> = filled.clone().map(|chunk| stored(chunk, data_type, is_maximum)).collect();
            let outermost = all?.into_iter().reduce(|a, b| if (b > a) == is_maximum { b } else { a })?;
            self.formatted(outermost, data_type, is_maximum)
        };
        [bound(false), bound(true), nulls.map(|count| count.to_string())]
    }

    fn formatted(&self, bound: Bound, data_type: &DataType, is_maximum: bool) -> Option<String> {
        let quoted = |text: Option<String>| Some(Value::from(text?).to_string());
        match (bound, data_type) {
            (Bound::Text(text), _) => text_bound(&text, self.prefix_length, is_maximum),
            // A footer's bounds hide NaN, which Spark sorts above every number.
            (Bound::Real(least), _) => (!is_maximum).then(|| Value::from(least).to_string()),
            (Bound::Whole(digits), DataType::Decimal128(precision, scale)) => {
                Some(Decimal128Type::format_decimal(digits, *precision, *scale))
            }
            (Bound::Whole(days), DataType::Date32) => {
                let days = i32::try_from(days).ok().filter(|days| SAFE_DAYS.contains(&i64::from(*days)))?;
                quoted(cell(&Date32Array::from(vec![days]), 0).ok()?)
            }
            (Bound::Whole(ticks), DataType::Timestamp(unit, zone)) => {
                let micros = i64::try_from(if *unit == TimeUnit::Millisecond { ticks * 1000 } else { ticks }).ok()?;
                let time = TimestampMicrosecondArray::from(vec![micros]).with_timezone_opt(zone.clone());
                quoted(cell(&time, 0).ok()?.filter(|_| SAFE_DAYS.contains(&micros.div_euclid(DAY_MICROS))))
            }
            (Bound::Whole(number), _) => Some(number.to_string()),
        }
    }
}

/// Reads one bound of a chunk, if its type is one that every writer orders as Delta does.
fn stored(chunk: &ColumnChunkMetaData, data_type: &DataType, is_maximum: bool) -> Option<Bound> {
    use DataType::*;
    let statistics = chunk.statistics()?;
    let bytes = if is_maximum { statistics.max_bytes_opt() } else { statistics.min_bytes_opt() }?;
    let is_number = matches!(
        data_type,
        Int8 | Int16
            | Int32
            | Int64
            | Date32
            | Decimal128(..)
            | Timestamp(TimeUnit::Millisecond | TimeUnit::Microsecond, _)
    );
    let real = |number: f64| number.is_finite().then_some(Bound::Real(number));
    match (statistics, data_type) {
        (Statistics::Int32(_), _) if is_number => Some(Bound::Whole(i32::from_le_bytes(bytes.try_into().ok()?).into())),
        (Statistics::Int64(_), _) if is_number => Some(Bound::Whole(i64::from_le_bytes(bytes.try_into().ok()?).into())),
        (Statistics::Float(_), Float32) => real(f32::from_le_bytes(bytes.try_into().ok()?).into()),
        (Statistics::Double(_), Float64) => real(f64::from_le_bytes(bytes.try_into().ok()?)),
        // Old writers compared bytes as signed.
        _ if statistics.is_min_max_deprecated() => None,
        (Statistics::ByteArray(_), Utf8) => Some(Bound::Text(str::from_utf8(bytes).ok()?.into())),
        (Statistics::FixedLenByteArray(_), Decimal128(..)) if bytes.len() <= 16 => {
            let sign = -i128::from(*bytes.first()? >= 0x80);
            Some(Bound::Whole(bytes.iter().fold(sign, |digits, &byte| digits << 8 | i128::from(byte))))
        }
        _ => None,
    }
}
