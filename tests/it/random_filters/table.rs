//! Writes random rows of the columns as a table, with statistics as loose as Spark's.

use std::sync::Arc;

use arrow::array::*;
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::{Field, i256};
use fastrand::Rng;
use serde_json::{Map, json};

use super::values::{Column, DAY, Family, SCALE, Sample, Value};
use crate::support::*;

const FILES: usize = 8;
const FILE_ROWS: usize = 5;

/// Returns the table, and each row's values in the order of `id`.
pub fn write(columns: &[Column], random: &mut Rng) -> (Fixture, Vec<Vec<Value>>) {
    let fixture = Fixture::empty();
    let (plain, nested) = columns.split_at(columns.len() - 3);
    let mut fields = fields("id long");
    fields.extend(plain.iter().map(|column| field(column.name, column.kind)));
    fields.extend([
        field("nest", json!({ "type": "struct", "fields": [field("x", nested[0].kind)] })),
        field("list", json!({ "type": "array", "elementType": nested[1].kind, "containsNull": true })),
        field(
            "pairs",
            json!({ "type": "map", "keyType": "string", "valueType": nested[2].kind, "valueContainsNull": true }),
        ),
    ]);
    let mut actions = vec![protocol(&["timestampNtz"], &[]), metadata(fields, &["p_number", "p_day"], json!({}))];
    let mut rows = Vec::new();
    for file in 0..FILES {
        let cells: Vec<Vec<Option<&Sample>>> = columns.iter().map(|column| cells(column, file, random)).collect();
        actions.push(add(&fixture, file, columns, &cells));
        for row in 0..FILE_ROWS {
            rows.push(cells.iter().map(|cells| cells[row].map_or(Value::Null, |cell| cell.value.clone())).collect());
        }
    }
    fixture.commit(actions);
    (fixture, rows)
}

/// A file gets few distinct values, so that its statistics can rule it out. Two files share each partition.
fn cells<'a>(column: &'a Column, file: usize, random: &mut Rng) -> Vec<Option<&'a Sample>> {
    if column.name.starts_with("p_") {
        return vec![column.samples.get((file / 2 + column.name.len()) % 3); FILE_ROWS];
    }
    let choices = [(); 3].map(|()| column.samples.get(random.usize(..=column.samples.len())));
    (0..FILE_ROWS).map(|_| choices[random.usize(..3)]).collect()
}

fn add(fixture: &Fixture, file: usize, columns: &[Column], cells: &[Vec<Option<&Sample>>]) -> serde_json::Value {
    let ids = Int64Array::from_iter_values((file * FILE_ROWS..(file + 1) * FILE_ROWS).map(|id| id as i64));
    let mut arrays: Vec<(&str, ArrayRef)> = vec![("id", Arc::new(ids))];
    let mut partition = Map::new();
    let [mut least, mut greatest, mut nulls] = [const { Vec::new() }; 3];
    for (column, cells) in columns.iter().zip(cells) {
        if column.name.starts_with("p_") {
            partition.insert(column.name.into(), json!(cells[0].map(|cell| &cell.text)));
        } else if let Some(values) = array(column.kind, cells) {
            arrays.push(nested(column.name, values));
            let name = json!(column.name);
            let is_number = |cell: &&&Sample| !matches!(cell.value, Value::Float(value) if value.is_nan());
            let known = cells.iter().flatten().filter(is_number);
            let order = |a: &&&Sample, b: &&&Sample| a.value.compare(&b.value).unwrap();
            least.extend(
                known.clone().min_by(order).and_then(|cell| bound(column, cell)).map(|text| format!("{name}:{text}")),
            );
            greatest
                .extend(known.max_by(order).and_then(|cell| bound(column, cell)).map(|text| format!("{name}:{text}")));
            nulls.push(format!("{name}:{}", cells.iter().filter(|cell| cell.is_none()).count()));
        }
    }
    // Row groups, pages and Bloom filters rule out rows too.
    let layout = paged(3, 1 + file % 2).set_bloom_filter_enabled(file % 4 < 2).set_bloom_filter_max_ndv(3);
    let mut add =
        fixture.add_with_layout(&format!("{file}.parquet"), &RecordBatch::try_from_iter(arrays).unwrap(), layout);
    let [least, greatest, nulls] = [least, greatest, nulls].map(|entries| entries.join(","));
    add["add"]["partitionValues"] = partition.into();
    add["add"]["stats"] = format!(
        r#"{{"numRecords":{FILE_ROWS},"minValues":{{{least}}},"maxValues":{{{greatest}}},"nullCount":{{{nulls}}}}}"#
    )
    .into();
    add
}

/// Text is cut at 32 characters, and times at milliseconds.
fn bound(column: &Column, cell: &Sample) -> Option<String> {
    let text = &cell.text;
    match column.family {
        Family::Number if !text.ends_with("Infinity") => Some(text.clone()),
        Family::Text => Some(json!(String::from_iter(text.chars().take(32))).to_string()),
        Family::Time => {
            let end = text.find('.').map_or(text.len(), |point| point + 4);
            Some(format!("\"{}{}\"", &text[..end], if column.kind == "timestamp" { "Z" } else { "" }))
        }
        _ => None,
    }
}

fn array(kind: &str, cells: &[Option<&Sample>]) -> Option<ArrayRef> {
    let values = || cells.iter().map(|cell| cell.map(|cell| &cell.value));
    let unscaled = |scale: usize| {
        let unit = i256::from(10).checked_pow((SCALE - scale) as u32).unwrap();
        values().map(move |value| if let Value::Exact(number) = value? { (*number / unit).to_i128() } else { None })
    };
    let floats = || values().map(|value| if let Value::Float(number) = value? { Some(*number) } else { None });
    let bytes = || values().map(|value| if let Value::Bytes(bytes) = value? { Some(bytes) } else { None });
    let counts = || values().map(|value| if let Value::Count(count) = value? { Some(*count) } else { None });
    Some(match kind {
        "byte" => Arc::new(Int8Array::from_iter(unscaled(0).map(|number| Some(number? as i8)))),
        "short" => Arc::new(Int16Array::from_iter(unscaled(0).map(|number| Some(number? as i16)))),
        "integer" => Arc::new(Int32Array::from_iter(unscaled(0).map(|number| Some(number? as i32)))),
        "long" => Arc::new(Int64Array::from_iter(unscaled(0).map(|number| Some(number? as i64)))),
        "float" => Arc::new(Float32Array::from_iter(floats().map(|number| Some(number? as f32)))),
        "double" => Arc::new(Float64Array::from_iter(floats())),
        "string" => Arc::new(StringArray::from(BinaryArray::from_iter(bytes()))),
        "binary" => Arc::new(BinaryArray::from_iter(bytes())),
        "boolean" => Arc::new(BooleanArray::from_iter(values().map(|value| Some(*value? == Value::Bool(true))))),
        "date" => Arc::new(Date32Array::from_iter(counts().map(|micros| Some((micros? / DAY) as i32)))),
        "timestamp" => Arc::new(TimestampMicrosecondArray::from_iter(counts()).with_timezone("UTC")),
        "timestamp_ntz" => Arc::new(TimestampMicrosecondArray::from_iter(counts())),
        "interval day to second" => Arc::new(Int64Array::from_iter(counts())),
        "interval year to month" => Arc::new(Int32Array::from_iter(counts().map(|months| Some(months? as i32)))),
        decimal => {
            let (precision, scale) = decimal.strip_prefix("decimal(")?.trim_end_matches(')').split_once(',')?;
            let digits = Decimal128Array::from_iter(unscaled(scale.parse().unwrap()));
            Arc::new(digits.with_precision_and_scale(precision.parse().unwrap(), scale.parse().unwrap()).unwrap())
        }
    })
}

/// The stored column for values that SQL reaches by `path`.
fn nested(path: &'static str, values: ArrayRef) -> (&'static str, ArrayRef) {
    let field = |name: &str| Arc::new(Field::new(name, values.data_type().clone(), true));
    match path {
        "nest.x" => ("nest", Arc::new(StructArray::from(vec![(field("x"), values.clone())]))),
        "list[0]" => {
            let offsets = OffsetBuffer::from_lengths([1; FILE_ROWS]);
            ("list", Arc::new(ListArray::new(field("element"), offsets, values.clone(), None)))
        }
        "pairs['k']" => {
            let offsets = Vec::from_iter(0..=FILE_ROWS as u32);
            ("pairs", Arc::new(MapArray::new_from_strings(["k"; FILE_ROWS].into_iter(), &values, &offsets).unwrap()))
        }
        name => (name, values),
    }
}
