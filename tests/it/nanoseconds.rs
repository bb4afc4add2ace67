//! Tables with times in nanoseconds: read exactly, kept by optimize, and never compared as loose text.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, RecordBatch, TimestampMicrosecondArray, TimestampNanosecondArray};
use deltaglass::delta::expr::Dialect;
use serde_json::{Value, json};

use crate::support::*;

const DAY: &str = "1970-01-01T00:00:00.000000007";

fn add(fixture: &Fixture, path: &str, ids: &[i64], times: ArrayRef) -> Value {
    let ids: ArrayRef = Arc::new(Int64Array::from(ids.to_vec()));
    let batch = RecordBatch::try_from_iter([("id", ids), ("seen", times)]).unwrap();
    with(fixture.add_batch(path, &batch), json!({ "partitionValues": { "day": "1970-01-01 00:00:00.000000007" } }))
}

/// The files name their zone otherwise than the schema does.
fn nanos(times: &[Option<i64>]) -> ArrayRef {
    Arc::new(TimestampNanosecondArray::from(times.to_vec()).with_timezone("+00:00"))
}

fn table() -> Fixture {
    let fixture = Fixture::empty();
    let columns = fields("id long, seen timestamp_nanos, day timestamp_nanos_ntz");
    fixture.commit([protocol(&["timestampNanos", "timestampNtz"], &[]), metadata(columns, &["day"], json!({}))]);
    fixture.commit([add(&fixture, "a.parquet", &[1, 2, 3], nanos(&[Some(i64::MAX), Some(1), None]))]);
    fixture.commit([add(&fixture, "b.parquet", &[4, 5, 6], nanos(&[Some(0), Some(-1), Some(i64::MIN)]))]);
    fixture
}

fn expected() -> [String; 6] {
    [
        "1,2262-04-11T23:47:16.854775807Z",
        "2,1970-01-01T00:00:00.000000001Z",
        "3,",
        "4,1970-01-01T00:00:00.000000000Z",
        "5,1969-12-31T23:59:59.999999999Z",
        "6,1677-09-21T00:12:43.145224192Z",
    ]
    .map(|row| format!("{row},{DAY}"))
}

#[test]
fn every_nanosecond_is_shown_and_survives_an_optimize() {
    let fixture = table();
    assert_eq!(fixture.rows(), expected());
    output(&["optimize", fixture.text(), "--yes"]);
    assert_eq!(fixture.rows(), expected());
    let stats: Value = serde_json::from_str(fixture.actions(3, "add")[0]["stats"].as_str().unwrap()).unwrap();
    assert_eq!(stats["minValues"]["seen"], "1677-09-21T00:12:43.145224192Z");
    assert_eq!(stats["maxValues"]["seen"], "2262-04-11T23:47:16.854775807Z");

    output(&["optimize", fixture.text(), "--zorder", "seen", "--target-size", "1", "--yes"]);
    assert_eq!(fixture.actions(4, "add").len(), 6);
    assert_eq!(fixture.rows(), expected());
}

#[test]
fn a_change_of_one_nanosecond_is_a_change() {
    let fixture = table();
    let changed = add(&fixture, "c.parquet", &[1, 2, 3], nanos(&[Some(i64::MAX), Some(2), None]));
    fixture.commit([remove("a.parquet", 1), changed]);
    let changes = output(&["changes", fixture.text(), "2", "3", "--key", "id", "--format", "csv"]);
    assert_eq!(changes.lines().count(), 3);
    assert_has(&changes, &["2,1970-01-01T00:00:00.000000001Z", "2,1970-01-01T00:00:00.000000002Z"]);
}

#[test]
fn sql_answers_where_the_text_stands_for_the_time() {
    let fixture = table();
    let ids = |rest: &str| fixture.ask_in(Dialect::DataFusion, &format!("SELECT id FROM t {rest}")).unwrap();
    assert_eq!(ids("ORDER BY seen"), "3 6 5 4 2 1");
    assert_eq!(ids("WHERE seen > '1970-01-01T00:00:00.000000000Z' ORDER BY id"), "1 2");
    assert_eq!(ids(&format!("WHERE seen IS NULL AND day = '{DAY}'")), "3");
    assert_eq!(ids("WHERE CAST(seen AS STRING) LIKE '1969%'"), "5");
    assert_eq!(ids("WHERE seen IN (SELECT seen FROM t@v1) ORDER BY id"), "1 2");
    let added = "SELECT id FROM (SELECT * FROM t EXCEPT SELECT * FROM t@v1) ORDER BY id";
    assert_eq!(fixture.ask_in(Dialect::DataFusion, added).unwrap(), "4 5 6");
    let both = "SELECT count(*) FROM (SELECT seen FROM t UNION SELECT seen FROM t@v1)";
    assert_eq!(fixture.ask_in(Dialect::DataFusion, both).unwrap(), "6");
    let in_spark = fixture.ask_in(Dialect::Spark, "SELECT id FROM t WHERE CAST(seen AS STRING) LIKE '1969%'");
    assert_eq!(in_spark.unwrap(), "5");
}

#[test]
fn sql_refuses_where_the_text_could_mislead() {
    let fixture = table();
    let conditions = [
        "seen > '1970-01-01 00:00'",
        "seen = '1970-01-01T00:00:00.000000000'",
        "seen = TIMESTAMP '1970-01-01 00:00:00'",
        "seen = day",
        "CAST(seen AS TIMESTAMP) IS NULL",
    ];
    for condition in conditions {
        assert_has(&refusal(&["rows", fixture.text(), "--where", condition]), &["nanoseconds"]);
        for dialect in [Dialect::DataFusion, Dialect::Spark] {
            let error = fixture.ask_in(dialect, &format!("SELECT id FROM t WHERE {condition}")).unwrap_err();
            assert_has(&error.message, &["nanos"]);
        }
    }
    for query in [
        "SELECT * FROM (SELECT seen AS renamed FROM t) WHERE renamed > '1970'",
        "SELECT * FROM t AS other (a, b, c) WHERE b > '1970'",
        "SELECT (SELECT seen FROM t WHERE id = 2) > '1970'",
        "SELECT '1970-01-01 00:00:00' IN (SELECT seen FROM t)",
        "SELECT id FROM t WHERE '1970-01-01 00:00:00' > ANY (SELECT seen FROM t)",
        "SELECT seen FROM t UNION SELECT day FROM t",
        "SELECT TIMESTAMP '1970-01-01 00:00:00' UNION SELECT seen FROM t",
        "SELECT seen FROM t INTERSECT SELECT '1970-01-01 00:00:00'",
        "SELECT id FROM t JOIN (SELECT '1970-01-01 00:00:00' AS seen) AS other USING (seen)",
        "SELECT id FROM t, (SELECT day AS seen FROM t@v1) AS other WHERE t.seen = other.seen",
    ] {
        assert_has(&fixture.ask_in(Dialect::DataFusion, query).unwrap_err().message, &["nanoseconds"]);
        assert!(fixture.ask_in(Dialect::Spark, query).is_err(), "{query}");
    }
}

#[test]
fn a_file_in_a_coarser_unit_is_refused() {
    let fixture = table();
    let micros = Arc::new(TimestampMicrosecondArray::from(vec![1]).with_timezone("UTC"));
    fixture.commit([add(&fixture, "c.parquet", &[7], micros)]);
    assert_has(&fixture.try_rows().unwrap_err().message, &["c.parquet", "nanoseconds"]);
}
