//! Queries on awkward values give the right answer, or are refused. `tests/spark` compares more with Spark.

use std::sync::Arc;

use arrow::array::{ArrayRef, Float64Array, Int64Array, RecordBatch, TimestampMicrosecondArray};
use deltaglass_core::ErrorKind;
use itertools::Itertools;

use crate::support::*;

const YEAR_9999: i64 = 253_402_214_400_000_000;

fn awkward() -> Fixture {
    let fixture = Fixture::defined("id long, x double, n long, ts timestamp");
    let times = [YEAR_9999, 0, 54_000_000_000, 93_600_000_000, 0, 9_000_000_000_000_000_000];
    let columns: [(&str, ArrayRef); 4] = [
        ("id", Arc::new(Int64Array::from_iter_values(0..6))),
        (
            "x",
            Arc::new(Float64Array::from(vec![Some(8.2), Some(-f64::NAN), Some(f64::NAN), Some(-0.0), Some(0.0), None])),
        ),
        (
            "n",
            Arc::new(Int64Array::from(vec![Some(i64::MAX), Some(i64::MAX), Some(-i64::MAX), Some(7), Some(7), None])),
        ),
        ("ts", Arc::new(TimestampMicrosecondArray::from_iter_values(times).with_timezone("UTC"))),
    ];
    fixture.commit([fixture.add_batch("a.parquet", &RecordBatch::try_from_iter(columns).unwrap())]);
    fixture
}

#[track_caller]
fn check(cases: &[(&str, &str)]) {
    let fixture = awkward();
    for (query, wanted) in cases {
        assert_eq!(fixture.sql(query).as_deref(), Ok(*wanted), "{query}");
    }
}

#[test]
fn a_float_and_a_decimal_compare_as_doubles_and_decimals_stay_exact() {
    check(&[
        ("SELECT id FROM t WHERE x = 8.2", "0"),
        ("SELECT x * 1.5 AS y FROM t WHERE id < 2", "12.299999999999999 NaN"),
        ("SELECT id FROM t JOIN (VALUES (8.2), (CAST(1e300 AS DOUBLE))) v(y) ON x = y", "0"),
        ("SELECT x FROM t WHERE id = 1 UNION ALL SELECT 0.1 ORDER BY 1", "0.1 NaN"),
        ("SELECT id FROM t WHERE array_contains(array(x), 8.2)", "0"),
        ("SELECT id FROM t WHERE (id, x) = (0, 8.2)", "0"),
        ("SELECT (SELECT count(*) FROM t u WHERE u.x = t.x) FROM t ORDER BY id", "1 2 2 2 2 0"),
        ("SELECT CASE WHEN id = 0 THEN x ELSE '1.5' END FROM t WHERE id IN (0, 5)", "8.2 1.5"),
        ("SELECT 0.1 + 0.2 = 0.3, 1e3, 1.5e-7, 1e300 > 1", "true,1000.0,1.5e-7,true"),
        ("SELECT CAST(1.23 AS DECIMAL(5, 2)) = '1.234'", "false"),
    ]);
}

#[test]
fn there_is_one_nan_which_is_the_greatest_and_one_zero() {
    check(&[
        ("SELECT x, count(*) FROM t GROUP BY x ORDER BY x", ",1 0.0,2 8.2,1 NaN,2"),
        ("SELECT count(*) FROM (SELECT DISTINCT x FROM t)", "4"),
        ("SELECT count(*) FROM (SELECT DISTINCT array(x) FROM t)", "4"),
        ("SELECT id FROM t ORDER BY x DESC, id", "1 2 0 3 4 5"),
        ("SELECT min(x), max(x) FROM t GROUP BY id < 2 ORDER BY 1", "0.0,NaN 8.2,NaN"),
        ("SELECT dense_rank() OVER (ORDER BY x) FROM t ORDER BY id", "3 4 4 2 2 1"),
        ("SELECT count(*) FROM t a JOIN t b USING (x)", "9"),
        ("SELECT id FROM t WHERE x IN (SELECT x FROM t WHERE id IN (2, 3)) ORDER BY id", "1 2 3 4"),
        ("SELECT greatest(x, 1), least(x, 1) FROM t WHERE id = 1", "NaN,1.0"),
    ]);
}

#[test]
fn timestamps_are_microseconds_throughout() {
    check(&[
        ("SELECT id FROM t WHERE ts = '9999-12-31' AND ts = DATE '9999-12-31' AND ts > now()", "0"),
        ("SELECT coalesce(NULL, TIMESTAMP '9999-12-31 23:59:59.999999')", "9999-12-31T23:59:59.999999Z"),
        (
            "SELECT date_trunc('month', ts), date_trunc('week', ts) FROM t WHERE id = 0",
            "9999-12-01T00:00:00Z,9999-12-27T00:00:00Z",
        ),
        (
            "SELECT date_trunc('year', DATE '0001-06-01'), to_timestamp('9999-01-01')",
            "0001-01-01T00:00:00Z,9999-01-01T00:00:00Z",
        ),
        (
            "SELECT CAST(1700000000 AS TIMESTAMP), to_timestamp(253402214400)",
            "2023-11-14T22:13:20Z,9999-12-31T00:00:00Z",
        ),
        (
            "SELECT ts, array(ts), CAST(ts AS DATE) AS d FROM t WHERE id = 5",
            r#"+287168-08-24T16:00:00Z,"[""+287168-08-24T16:00:00Z""]",+287168-08-24"#,
        ),
        (
            "WITH RECURSIVE d AS (SELECT TIMESTAMP '2024-01-01' AS x UNION ALL \
             SELECT x + INTERVAL '1 day' FROM d WHERE x < '2024-01-02') SELECT x FROM d",
            "2024-01-01T00:00:00Z 2024-01-02T00:00:00Z",
        ),
    ]);
}

#[test]
fn set_operations_count_duplicates_and_a_null_makes_not_in_unknown() {
    check(&[
        ("SELECT n FROM t WHERE id > 2 EXCEPT ALL SELECT 7 ORDER BY 1", " 7"),
        ("SELECT n FROM t INTERSECT ALL SELECT n FROM t WHERE id > 3 ORDER BY 1", " 7"),
        ("SELECT count(*) FROM (SELECT x FROM t EXCEPT ALL SELECT x FROM t WHERE id IN (1, 3))", "4"),
        ("SELECT id FROM t WHERE n NOT IN (SELECT 7) OR id = 3 ORDER BY id", "0 1 2 3"),
        ("SELECT id FROM t WHERE n NOT IN (SELECT n FROM t WHERE id > 3) OR id = 3", "3"),
        ("SELECT count(*) FROM t WHERE NOT (n IN (7, 8) AND n IN (1, 2))", "5"),
        ("SELECT id FROM t WHERE TRY_CAST(n AS INT) > 2", "3 4"),
    ]);
}

#[test]
fn an_overflow_is_an_error_except_in_a_partial_sum() {
    check(&[("SELECT sum(n) FROM t WHERE id < 3", "9223372036854775807")]);
    let fixture = awkward();
    let nines = "9".repeat(38);
    for query in [
        "SELECT n + 1 FROM t",
        "SELECT -n - 2 FROM t",
        "SELECT id FROM t WHERE n * 2 > 0",
        "SELECT -(-n - 1) FROM t",
        "SELECT sum(n) FROM t WHERE id < 2",
        "SELECT sum(n) OVER (ORDER BY id) FROM t",
        "SELECT CAST(127 AS TINYINT) + CAST(1 AS TINYINT)",
        &format!("SELECT {nines} + 1"),
        &format!("SELECT sum({nines}) FROM t WHERE id < 4"),
    ] {
        assert_has(&fixture.sql(query).expect_err(query).message, &["overflow"]);
    }
}

#[test]
fn the_syntax_of_other_engines_is_refused_and_never_ignored() {
    let fixture = awkward();
    for query in [
        "SELECT * FROM t PARTITION (p0)",
        "SELECT * FROM t PREWHERE id = 1",
        "SELECT * FROM t FOR UPDATE",
        "SELECT * FROM t FETCH FIRST 1 ROWS ONLY",
        "SELECT TOP 1 * FROM t",
        "SELECT * ILIKE 'i%' FROM t",
        "SELECT id FROM t ORDER BY id WITH FILL",
        "SELECT id FROM t START WITH id = 1 CONNECT BY id = n",
        "SELECT abs(id) FILTER (WHERE id > 1) FROM t",
        "SELECT array_agg(id LIMIT 1) FROM t",
        "SELECT * FROM range(3) WITH ORDINALITY",
    ] {
        assert_eq!(fixture.sql(query).expect_err(query).kind, ErrorKind::Invalid, "{query}");
    }
}

#[test]
fn a_long_chain_runs_and_a_deeper_one_is_refused() {
    let fixture = awkward();
    let chain = |terms: usize| (0..terms).map(|id| format!("id = {}", id + 5)).join(" OR ");
    assert_eq!(
        output(&["sql", fixture.path(), &format!("SELECT id FROM t WHERE {}", chain(300)), "--format", "csv"]),
        "id\n5\n"
    );
    // A command line on Windows holds 32,767 characters.
    assert_has(&refusal(&["rows", fixture.path(), "--where", &chain(2000)]), &["more than 1000 terms", "IN (1, 2, 3)"]);
    for query in [format!("SELECT {}", ["1"; 9000].join("+")), ["SELECT 1"; 2000].join(" UNION ")] {
        assert_has(&refusal(&["sql", fixture.path(), &query]), &["more than 1000 terms"]);
    }
}

#[test]
fn a_chain_of_arithmetic_goes_from_left_to_right_and_checks_each_step() {
    let fixture = awkward();
    let ask = |expression: &str| fixture.sql(&format!("SELECT {expression} FROM t WHERE id = 5"));
    assert_eq!(ask("id * 7 div 2 % 10 - 1 - (id - 3) + 0.25").unwrap(), "4.25");
    assert_eq!(ask(&["id"; 100].join(" + ")).unwrap(), "500");
    assert_has(&ask("id + 9223372036854775807 - 10").unwrap_err().message, &["overflow"]);
}

#[test]
fn what_would_take_for_ever_to_plan_is_refused() {
    let fixture = awkward();
    let nested = |template: &str| (0..20).fold("id".to_owned(), |inner, _| template.replace('_', &inner));
    let ask = |expression: String| fixture.sql(&format!("SELECT {expression} AS n FROM t WHERE id = 5"));
    for template in ["coalesce(_, 1)", "ifnull(_, 1)", "(_ BETWEEN 1 AND 2)::INT"] {
        assert_has(&ask(nested(template)).unwrap_err().message, &["more than 20000 terms"]);
    }
    assert_eq!(ask(nested("ifnull(nullif(id, 5), _)")).unwrap(), "5");
    assert_has(&ask(format!("id{}", "::INT::DOUBLE".repeat(60))).unwrap_err().message, &["more than 100 casts"]);
}

#[test]
fn no_error_message_shows_rust_debug_output() {
    let fixture = awkward();
    for query in [
        "SELECT ts + x FROM t",
        "SELECT ts > true FROM t",
        "SELECT upper() FROM t",
        "SELECT sum(array(ts)) FROM t",
        "SELECT date_part(1, 2)",
        "SELECT id FROM t WHERE id = 'seven'",
        "SELECT id FROM t WHERE id IN (ts)",
        "SELECT CAST(id AS UUID) FROM t",
        "SELECT CAST(array(1) AS DATE)",
        "SELECT id COLLATE x FROM t",
        "SELECT (SELECT id FROM t u WHERE u.id > t.id) FROM t",
        "SELECT * FROM t a ASOF JOIN t b MATCH_CONDITION (a.id > b.id)",
        "SELECT id, count(*) + 1 FROM t",
        "SELECT x.y FROM t",
        "SELECT 1 / 0",
    ] {
        let error = fixture.sql(query).expect_err(query);
        let signs = ["{", "Some(", "None", "::", "Int64", "Float64", "Utf8", "Ident", "Span", "DataFusion", "\n"];
        assert!(!signs.iter().any(|sign| error.to_string().contains(sign)), "{query}: {error}");
        assert!(matches!(error.kind, ErrorKind::Invalid | ErrorKind::Unsupported), "{query}: {error}");
    }
}
