//! Tests the quirks of tables that other engines write.

use std::fs::File;
use std::sync::Arc;

use arrow::array::*;
use arrow::datatypes::Int32Type;
use deltaglass_query::rows::{Pager, RowSource};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::file::metadata::KeyValue;
use serde_json::json;

use crate::support::*;

fn batch<const N: usize>(columns: [(&str, ArrayRef); N]) -> RecordBatch {
    RecordBatch::try_from_iter(columns).unwrap()
}

fn partitioned(kind: &str, value: &str) -> Fixture {
    let fixture = Fixture::empty();
    let add = with(fixture.add("a.parquet", "id long", "1"), json!({ "partitionValues": { "p": value } }));
    fixture.commit([plain_protocol(), metadata(vec![field("id", "long"), field("p", kind)], &["p"], json!({})), add]);
    fixture
}

#[test]
fn every_writers_partition_values_read() {
    for (kind, logged, shown) in [
        ("decimal(38,18)", "0E-18", "0.000000000000000000"),
        ("decimal(12,9)", "-1.5E-7", "-0.000000150"),
        ("decimal(9,0)", "1.2E+3", "1200"),
        ("decimal(9,2)", "-1.-50", "-1.50"),
        ("decimal(9,3)", "0.0-5", "-0.005"),
        ("integer", "__HIVE_DEFAULT_PARTITION__", ""),
        ("string", "__HIVE_DEFAULT_PARTITION__", "__HIVE_DEFAULT_PARTITION__"),
        ("double", "-Infinity", "-inf"),
        ("date", "+10000-01-01", "+10000-01-01"),
        ("timestamp", "-0001-01-01 00:00:00", "-0001-01-01T00:00:00Z"),
        ("timestamp", "2024-06-01 12%3A30%3A00.000000", "2024-06-01T12:30:00Z"),
        ("timestamp", "2024-06-01T14:30+02:00", "2024-06-01T12:30:00Z"),
        ("timestamp", "2024-06-01 12:30:00.123 UTC", "2024-06-01T12:30:00.123Z"),
        ("timestamp_ntz", "2024-06-01T12:30", "2024-06-01T12:30:00"),
        ("interval year to month", "INTERVAL '1-6' YEAR TO MONTH", "1 years 6 mons"),
        ("interval day to second", "INTERVAL '-0 00:01:01.5' DAY TO SECOND", "-PT61.5S"),
    ] {
        assert_eq!(partitioned(kind, logged).rows(), [format!("1,{shown}")], "{logged}");
    }
}

#[test]
fn the_doctor_says_when_rows_cannot_be_read() {
    let mistyped = Fixture::defined("id date");
    mistyped.commit([mistyped.add("a.parquet", "id string", "x")]);
    let unknown = Fixture::defined("id hologram");
    for (fixture, cause) in [(partitioned("date", "soon"), "`soon`"), (mistyped, "a.parquet"), (unknown, "hologram")] {
        assert_has(&run(&["doctor", fixture.path()]).out, &["unreadable-rows", cause]);
    }
}

#[test]
fn intervals_and_geometries_read_compare_and_survive_an_optimize() {
    let fixture = Fixture::defined("age interval year to month, span interval day to second");
    for (name, months) in [("a.parquet", 18), ("b.parquet", -1)] {
        let rows = batch([
            ("age", Arc::new(Int32Array::from(vec![months]))),
            ("span", Arc::new(Int64Array::from(vec![1_500_000]))),
        ]);
        fixture.commit([fixture.add_batch(name, &rows)]);
    }
    output(&["optimize", fixture.path(), "--yes"]);
    assert_eq!(
        fixture.sql("SELECT * FROM t WHERE age > INTERVAL '1 year'").unwrap(),
        "INTERVAL '1-6' YEAR TO MONTH,INTERVAL '0 00:00:01.5' DAY TO SECOND"
    );
    assert_eq!(output(&["changes", fixture.path(), "2", "3", "--format", "jsonl"]), "");

    let shapes = Fixture::empty();
    let add = shapes.add_batch("a.parquet", &batch([("g", Arc::new(BinaryArray::from_vec(vec![&[1, 255]])))]));
    shapes.commit([protocol(&["geospatial"], &[]), metadata(fields("g geometry(OGC:CRS84)"), &[], json!({})), add]);
    assert_eq!(shapes.rows(), ["01ff"]);
    shapes.commit([shapes.add_batch("b.parquet", &batch([("g", Arc::new(BinaryArray::from_vec(vec![&[2]])))]))]);
    output(&["optimize", shapes.path(), "--yes"]);
    assert_eq!(shapes.rows(), ["01ff", "02"]);
    let stored = shapes.latest_footer().file_metadata().schema_descr().column(0);
    assert_eq!(stored.logical_type_ref(), Some(&parquet::basic::LogicalType::geometry(Some("OGC:CRS84".into()))));
}

#[test]
fn columns_that_differ_only_in_case_stay_apart() {
    let fixture = Fixture::defined("code long");
    fixture.commit([fixture.add("a.parquet", "code long", "1")]);
    let both = batch([("CODE", Arc::new(Int64Array::from(vec![-2]))), ("code", Arc::new(Int64Array::from(vec![2])))]);
    fixture.commit([metadata(fields("code long, CODE long"), &[], json!({})), fixture.add_batch("b.parquet", &both)]);
    assert_eq!(fixture.rows(), ["1,", "2,-2"]);
    assert_eq!(fixture.sql("SELECT CODE FROM t WHERE code = 2").unwrap(), "-2");
    assert_has(&fixture.sql("SELECT Code FROM t").unwrap_err().message, &["could mean `t.code` or `t.CODE`"]);
    assert_eq!(
        output(&["changes", fixture.path(), "1", "2", "--format", "csv"]),
        "code,CODE,_change_type\n2,-2,insert\n"
    );
}

#[test]
fn old_dates_in_the_legacy_calendar_read_as_in_spark() {
    let fixture = Fixture::defined("day date, at timestamp");
    // Spark stores these values for 0001-01-01 in Los Angeles.
    let rows = batch([
        ("day", Arc::new(Date32Array::from(vec![-719_164]))),
        ("at", Arc::new(TimestampMicrosecondArray::from(vec![-62_135_740_800_000_000]).with_timezone("UTC"))),
    ]);
    let marks = [("version", "2.4.8"), ("timeZone", "America/Los_Angeles")];
    let marks = marks.map(|(key, value)| KeyValue::new(format!("org.apache.spark.{key}"), value.to_owned()));
    fixture.commit([fixture.add_with_footer("a.parquet", &rows, marks.into())]);
    assert_eq!(fixture.rows(), ["0001-01-01,0001-01-01T07:52:58Z"]);
}

#[test]
fn text_that_is_not_utf8_is_shown_with_a_warning_and_never_rewritten() {
    let fixture = Fixture::defined("country string");
    let rows = batch([("country", Arc::new(BinaryArray::from_vec(vec![b"PERU", b"R\xc9UNION"])))]);
    let marked_as_text =
        parquet::schema::parser::parse_message_type("message m { required binary country (UTF8); }").unwrap();
    let options = ArrowWriterOptions::new()
        .with_parquet_schema(parquet::schema::types::SchemaDescriptor::new(marked_as_text.into()));
    let file = File::create(fixture.root.join("a.parquet")).unwrap();
    let mut writer = ArrowWriter::try_new_with_options(file, rows.schema(), options).unwrap();
    writer.write(&rows).and_then(|()| writer.close()).unwrap();
    fixture.commit([fixture.add_existing("a.parquet", 2), fixture.add("b.parquet", "country string", "CHAD")]);
    for command in [&["rows", fixture.path()][..], &["sql", fixture.path(), "SELECT * FROM t"]] {
        let ran = run(command);
        assert_has(&ran.out, &["PERU", "R\u{fffd}UNION"]);
        assert_eq!(ran.err.matches("warning: Column `country` holds text that is not UTF-8").count(), 1);
    }
    let before = contents(&fixture.root);
    assert_has(&refusal(&["optimize", fixture.path(), "--yes"]), &["a.parquet", "never rewrites"]);
    assert_eq!(contents(&fixture.root), before);

    fixture.commit([remove("a.parquet", 1), fixture.add("c.parquet", "country string", "PERU")]);
    let undone = run(&["changes", fixture.path(), "2", "1", "--format", "csv"]);
    assert_eq!(undone.out, "country,_change_type\nR\u{fffd}UNION,insert\n");
    assert_has(&undone.err, &["not UTF-8"]);
}

#[test]
fn a_long_value_that_repeats_comes_in_small_batches() {
    let fixture = Fixture::empty();
    let text =
        DictionaryArray::<Int32Type>::new(vec![0; 200].into(), Arc::new(StringArray::from(vec!["x".repeat(500_000)])));
    let element = Arc::new(arrow::datatypes::Field::new("element", text.data_type().clone(), true));
    let lists = ListArray::new(element, arrow::buffer::OffsetBuffer::from_lengths([1; 200]), Arc::new(text), None);
    let column = field("l", json!({ "type": "array", "elementType": "string", "containsNull": true }));
    let add = fixture.add_batch("a.parquet", &batch([("l", Arc::new(lists))]));
    fixture.commit([plain_protocol(), metadata(vec![column], &[], json!({})), add]);
    let mut bytes = Vec::new();
    let mut measure = |batch: RecordBatch| {
        bytes.push(batch.column(0).as_list::<i32>().values().as_string::<i32>().value_data().len());
        Ok(())
    };
    Pager::new(&fixture.at(0), &quiet()).unwrap().stream(0..200, &quiet(), &mut measure).unwrap();
    assert_eq!(bytes.iter().sum::<usize>(), 100_000_000);
    assert!(bytes.iter().all(|&bytes| bytes <= 32 << 20), "{bytes:?}");
}

#[test]
fn the_feed_leaves_out_what_a_commit_only_rearranges() {
    let fixture = Fixture::people();
    fixture.commit([metadata(fields(ID_NAME), &[], json!({ "delta.enableChangeDataFeed": "true" }))]);
    let mut gone = remove("e.parquet", 1);
    let mut copy = fixture.add("copy.parquet", ID_NAME, "5,Ed");
    gone["remove"]["dataChange"] = false.into();
    copy["add"]["dataChange"] = false.into();
    fixture.commit([gone, copy, fixture.add("f.parquet", ID_NAME, "6,Flo")]);
    let feed = json_lines(&["changes", fixture.path(), "5", "6", "--feed", "--format", "jsonl"]);
    assert_eq!(Vec::from_iter(feed.iter().map(|row| row["name"].as_str().unwrap())), ["Flo"]);
}
