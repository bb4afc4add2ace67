//! Timestamps in nanoseconds are read exactly, kept by optimize, and compared as times.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, RecordBatch, TimestampMicrosecondArray, TimestampNanosecondArray};
use itertools::Itertools;
use serde_json::{Value, json};

use crate::support::*;

const DAY: &str = "1970-01-01T00:00:00.000000007";

fn add(fixture: &Fixture, path: &str, ids: &[i64], times: ArrayRef) -> Value {
    let ids: ArrayRef = Arc::new(Int64Array::from(ids.to_vec()));
    let batch = RecordBatch::try_from_iter([("id", ids), ("seen", times)]).unwrap();
    with(fixture.add_batch(path, &batch), json!({ "partitionValues": { "day": "1970-01-01 00:00:00.000000007" } }))
}

/// The files write the time zone as `+00:00`, which differs from the schema's name for it.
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
    output(&["optimize", fixture.path(), "--yes"]);
    assert_eq!(fixture.rows(), expected());
    let stats: Value = serde_json::from_str(fixture.actions(3, "add")[0]["stats"].as_str().unwrap()).unwrap();
    assert_eq!(stats["minValues"]["seen"], "1677-09-21T00:12:43.145224192Z");
    assert_eq!(stats["maxValues"]["seen"], "2262-04-11T23:47:16.854775807Z");

    output(&["optimize", fixture.path(), "--zorder", "seen", "--target-size", "1", "--yes"]);
    assert_eq!(fixture.actions(4, "add").len(), 6);
    assert_eq!(fixture.rows(), expected());
}

#[test]
fn a_change_of_one_nanosecond_is_a_change() {
    let fixture = table();
    let changed = add(&fixture, "c.parquet", &[1, 2, 3], nanos(&[Some(i64::MAX), Some(2), None]));
    fixture.commit([remove("a.parquet", 1), changed]);
    let changes = output(&["changes", fixture.path(), "2", "3", "--key", "id", "--format", "csv"]);
    assert_eq!(changes.lines().count(), 3);
    assert_has(&changes, &["2,1970-01-01T00:00:00.000000001Z", "2,1970-01-01T00:00:00.000000002Z"]);
}

#[test]
fn sql_compares_sorts_groups_and_joins_to_the_nanosecond() {
    let fixture = table();
    for (query, wanted) in [
        ("SELECT id FROM t ORDER BY seen", "3 6 5 4 2 1"),
        ("SELECT id FROM t WHERE seen IN (SELECT seen FROM t@v1) ORDER BY id", "1 2"),
        ("SELECT id FROM (SELECT * FROM t EXCEPT SELECT * FROM t@v1) ORDER BY id", "4 5 6"),
        ("SELECT count(*) FROM (SELECT seen FROM t UNION SELECT seen FROM t@v1)", "6"),
        ("SELECT count(DISTINCT seen), min(seen) FROM t GROUP BY day", "5,1677-09-21T00:12:43.145224192Z"),
        ("SELECT id FROM t JOIN (SELECT '1970-01-01 00:00:00' AS seen) USING (seen)", "4"),
        ("SELECT id FROM t AS other (id, b, c) WHERE b > '1970' ORDER BY id", "1 2"),
        ("SELECT max(day) FROM (SELECT seen AS day FROM t WHERE id = 2 UNION SELECT day FROM t)", &format!("{DAY}Z")),
    ] {
        assert_eq!(fixture.sql(query).as_deref(), Ok(wanted), "{query}");
    }
}

#[test]
fn a_time_may_have_any_format_in_a_filter_and_a_query() {
    let fixture = table();
    for (condition, wanted) in [
        ("seen > '1970-01-01T00:00:00.000000000Z'", "1 2"),
        ("seen > '1970-01-01 00:00'", "1 2"),
        ("seen = '1970-01-01 01:00:00.000000001+01:00'", "2"),
        ("seen = TIMESTAMP '1970-01-01 00:00:00'", "4"),
        ("seen < DATE '1970-01-01'", "5 6"),
        ("seen BETWEEN '1969-12-31 23:59:59.999999999' AND '1970'", "4 5"),
        ("seen IN ('1970-01-01', '1970-01-01 00:00:00.0000000010')", "2 4"),
        ("seen < day AND seen < TIMESTAMP '9999-12-31'", "2 4 5 6"),
        (&format!("seen IS NULL AND day = '{DAY}'"), "3"),
        ("day = '1970-01-01 00:00:00.000000008'", ""),
        ("CAST(seen AS STRING) LIKE '1969%'", "5"),
        ("CAST(seen AS TIMESTAMP) = TIMESTAMP '1970-01-01'", "2 4"),
        ("CAST(seen AS DATE) = '1969-12-31'", "5"),
    ] {
        let query = format!("SELECT id FROM t WHERE {condition}");
        assert_eq!(fixture.sql(&query).as_deref(), Ok(wanted), "{query}");
        let rows = output(&["rows", fixture.path(), "--where", condition, "--format", "csv"]);
        assert_eq!(rows.lines().skip(1).map(|row| &row[..1]).join(" "), wanted, "{condition}");
    }
}

#[test]
fn sql_refuses_what_would_lose_a_nanosecond_or_work_on_the_text() {
    let fixture = table();
    for (condition, cause) in [
        ("year(seen) = 1970", "`year` does not take a time in nanoseconds"),
        ("seen + INTERVAL 1 DAY > day", "`+` does not take a time in nanoseconds"),
        ("seen LIKE '1970%'", "`like` does not take a time in nanoseconds"),
        ("seen = TIMESTAMP '1969-12-31 23:59:59.999999999'", "a TIMESTAMP ends at microseconds"),
        ("seen > 0", "timestamp_nanos and int do not go together"),
        ("seen = 'noon'", "not a valid timestamp_nanos"),
        ("seen = '1970-01-01 00:00:00.0000000001'", "not a valid timestamp_nanos"),
        ("seen < TIMESTAMP '+10000-01-01'", "not a valid timestamp_nanos"),
    ] {
        let error = fixture.sql(&format!("SELECT id FROM t WHERE {condition}")).unwrap_err();
        assert_has(&error.message, &[cause]);
    }
}

#[test]
fn a_file_in_a_coarser_unit_is_refused() {
    let fixture = table();
    let micros = Arc::new(TimestampMicrosecondArray::from(vec![1]).with_timezone("UTC"));
    fixture.commit([add(&fixture, "c.parquet", &[7], micros)]);
    assert_has(&fixture.try_rows().unwrap_err().message, &["c.parquet", "nanoseconds"]);
}
