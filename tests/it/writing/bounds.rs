//! No bound hides a row, and none gives away a column that the table keeps out of its log.

use std::fs::File;
use std::sync::Arc;

use arrow::array::{ArrayRef, Float32Array, Float64Array, Int64Array, ListArray, RecordBatch, StructArray};
use arrow::datatypes::Float64Type;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};
use serde_json::{Value, json};

use super::{committed, optimized};
use crate::support::*;

fn record(fields: Vec<Value>) -> Value {
    json!({ "type": "struct", "fields": fields })
}

/// Returns the columns whose chunks have bounds, and asserts that exactly those have a page index.
fn bounded(footer: &ParquetMetaData) -> Vec<String> {
    let mut names = Vec::new();
    for chunk in footer.row_group(0).columns() {
        let has_bounds = chunk.statistics().is_some_and(|statistics| statistics.max_bytes_opt().is_some());
        assert_eq!(chunk.column_index_offset().is_some(), has_bounds, "{}", chunk.column_path());
        names.extend(has_bounds.then(|| chunk.column_path().string()));
    }
    names
}

#[test]
fn only_the_columns_that_hold_nan_lose_their_parquet_bounds() {
    let rows = |odd: f64| {
        let plain: ArrayRef = Arc::new(Float64Array::from(vec![1.0, 2.0]));
        let floats: ArrayRef = Arc::new(Float32Array::from(vec![1.0, odd as f32]));
        let list = ListArray::from_iter_primitive::<Float64Type, _, _>([Some([Some(1.0)]), Some([Some(odd)])]);
        let nest = StructArray::try_from(vec![("plain", plain.clone()), ("odd", floats)]).unwrap();
        let columns: [(&str, ArrayRef); 5] = [
            ("id", Arc::new(Int64Array::from(vec![1, 2]))),
            ("odd", Arc::new(Float64Array::from(vec![-odd, 1.0]))),
            ("nest", Arc::new(nest)),
            ("list", Arc::new(list)),
            ("plain", plain),
        ];
        RecordBatch::try_from_iter(columns).unwrap()
    };
    let mut columns = fields("id long, odd double");
    columns.push(field("nest", record(fields("nothing void, plain double, odd float"))));
    columns.push(field("list", json!({ "type": "array", "elementType": "double", "containsNull": true })));
    columns.push(field("plain", "double"));
    let fixture = Fixture::empty();
    fixture.commit([plain_protocol(), metadata(columns, &[], json!({}))]);
    fixture.commit([fixture.add_batch("a.parquet", &rows(f64::NAN)), fixture.add_batch("b.parquet", &rows(3.0))]);
    assert_eq!(bounded(&optimized(&fixture)), ["id", "nest.plain", "plain"]);
    assert_eq!(logged(&fixture)["maxValues"], json!({ "id": 2, "nest": { "plain": 2.0 }, "plain": 2.0 }));
}

#[test]
fn a_checkpoints_typed_statistics_have_no_float_bounds_and_only_the_chosen_columns() {
    let columns = "x double, id long, ssn string";
    let properties = json!({ "delta.checkpoint.writeStatsAsJson": "false", "delta.dataSkippingNumIndexedCols": "2" });
    let stats = json!({ "numRecords": 1, "maxValues": { "x": 1.5, "id": 1, "ssn": "secret" } });
    let fixture = Fixture::empty();
    let add = with(fixture.add("a.parquet", columns, "1.5,1,secret"), json!({ "stats": stats.to_string() }));
    fixture.commit([plain_protocol(), metadata(fields(columns), &[], properties), add]);
    output(&["checkpoint", fixture.path(), "--yes"]);
    let file = File::open(fixture.log_file(0).with_extension("checkpoint.parquet")).unwrap();
    let footer = ParquetMetaDataReader::new().parse_and_finish(&file).unwrap();
    let chunks =
        footer.row_group(0).columns().iter().filter(|chunk| chunk.column_path().string().contains("maxValues"));
    let found = chunks.map(|chunk| (chunk.column_descr().name(), chunk.statistics().is_some()));
    assert_eq!(Vec::from_iter(found), [("x", false), ("id", true)]);
}

/// The statistics of the first file that the latest commit adds.
fn logged(fixture: &Fixture) -> Value {
    committed(fixture, "add")[0]["stats"].as_str().unwrap().parse().unwrap()
}

fn leaves(section: &Value) -> Vec<String> {
    let members = section.as_object().into_iter().flatten();
    let names = |(name, value): (&String, &Value)| match value {
        Value::Object(_) => leaves(value).iter().map(|inner| format!("{name}/{inner}")).collect(),
        _ => vec![name.clone()],
    };
    members.flat_map(names).collect()
}

/// Builds a table of two files that store only `id`.
fn two_files(columns: Vec<Value>, partitions: &[&str], properties: Value) -> Fixture {
    let fixture = Fixture::empty();
    fixture.commit([protocol(&["columnMapping"], &[]), metadata(columns, partitions, properties)]);
    fixture.commit([fixture.add("a.parquet", "id long", "1"), fixture.add("b.parquet", "id long", "2")]);
    fixture
}

#[test]
fn new_files_have_statistics_of_just_the_columns_that_the_table_chooses() {
    let mut columns = fields("p long, id long, gap void");
    columns.push(field("Home", record(vec![field("city", "string"), field("a,b.`c", "long")])));
    columns.extend(fields("Home.city long, ssn string"));
    let names = |list: &str| json!({ "delta.dataSkippingStatsColumns": list, "delta.dataSkippingNumIndexedCols": "1" });
    let count = |count: &str| json!({ "delta.dataSkippingNumIndexedCols": count });
    for (properties, wanted) in [
        (names("SSN , absent, id.inner"), "ssn"),
        (names("home.CITY"), "Home/city"),
        (names("`home.city`"), "Home.city"),
        (names("`Home` . `a,b.``c`,id"), "id Home/a,b.`c"),
        (names("home"), "Home/city Home/a,b.`c"),
        (names(""), ""),
        (count("0"), ""),
        (count("3"), "id Home/city"),
        (count("-1"), "id Home/city Home/a,b.`c Home.city ssn"),
    ] {
        let fixture = two_files(columns.clone(), &["p"], properties.clone());
        optimized(&fixture);
        assert_eq!(leaves(&logged(&fixture)["nullCount"]).join(" "), wanted, "{properties}");
    }
    for (properties, cause) in [(names("`id"), "a quote is not closed"), (count("few"), "`few` is not a whole number")]
    {
        assert_has(&refusal(&["optimize", two_files(columns.clone(), &[], properties).path()]), &[cause]);
    }
}

#[test]
fn a_mapped_column_is_chosen_by_its_logical_name() {
    let properties = json!({ "delta.columnMapping.mode": "name", "delta.dataSkippingStatsColumns": "b, `col-1`" });
    let fixture = two_files(vec![mapped("a", "long", 1), mapped("b", "long", 2)], &[], properties);
    optimized(&fixture);
    assert_eq!(logged(&fixture)["nullCount"], json!({ "col-2": 2 }));
}

#[test]
fn neither_an_order_nor_a_file_that_comes_back_brings_a_column_into_the_log() {
    let fixture = Fixture::defined(ID_NAME);
    let stats = r#"{"numRecords":1,"minValues":{"id":1.10,"name":"secret"},"nullCount":{"name":0},"tightBounds":true}"#;
    fixture.commit([with(fixture.add("a.parquet", ID_NAME, "1,secret"), json!({ "stats": stats }))]);
    fixture.commit([metadata(fields(ID_NAME), &[], json!({ "delta.dataSkippingStatsColumns": "id" }))]);
    fixture.commit([info("DELETE", days_ago(1)), remove("a.parquet", days_ago(1))]);
    let narrowed = r#"{"minValues":{"id":1.10},"nullCount":{},"numRecords":1,"tightBounds":true}"#;
    output(&["revert", fixture.path(), "3", "--key", "id", "--yes"]);
    assert_eq!(leaves(&logged(&fixture)["minValues"]), ["id"]);
    fixture.commit([remove(committed(&fixture, "add")[0]["path"].as_str().unwrap(), days_ago(0))]);
    output(&["restore", fixture.path(), "--to", "2", "--yes"]);
    assert_eq!(committed(&fixture, "add")[0]["stats"], narrowed);

    fixture.commit([fixture.add("b.parquet", ID_NAME, "2,secret too")]);
    assert_has(&run(&["optimize", fixture.path(), "--zorder", "name", "--yes"]).err, &["keeps `name` out of the log"]);
    assert_eq!(logged(&fixture)["maxValues"], json!({ "id": 2 }));
}

#[test]
fn a_clustering_column_that_may_have_no_statistics_is_refused() {
    let fixture = Fixture::people();
    fixture.commit([
        protocol(&[], &["clustering", "domainMetadata"]),
        metadata(fields(ID_NAME), &[], json!({ "delta.dataSkippingNumIndexedCols": "1" })),
        domain("delta.clustering", json!({ "clusteringColumns": [["name"]] })),
    ]);
    assert_has(&refusal(&["optimize", fixture.path(), "--yes"]), &["`name`", "delta.dataSkippingNumIndexedCols"]);
}

#[test]
fn bounds_of_text_are_as_short_as_the_table_asks() {
    for (length, least, greatest) in [("1", json!("C"), json!("E\u{10ffff}")), ("0", Value::Null, Value::Null)] {
        let fixture = Fixture::people();
        fixture.commit([metadata(fields(ID_NAME), &[], json!({ "delta.dataSkippingStringPrefixLength": length }))]);
        optimized(&fixture);
        let stats = logged(&fixture);
        assert_eq!([&stats["minValues"]["name"], &stats["maxValues"]["name"]], [&least, &greatest]);
    }
}
