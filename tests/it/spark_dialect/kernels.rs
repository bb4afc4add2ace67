//! Holds each kernel to its function's row-by-row body. A call on literals is answered by that body alone.

use itertools::Itertools;

use crate::support::*;

/// `#` stands for the argument. A value on which the body fails must fail in a column too.
#[track_caller]
fn check(kind: &str, values: &[&str], calls: &[&str]) {
    let table = Fixture::people().table();
    let values = values.iter().chain(&["NULL"]).map(|value| format!("CAST({value} AS {kind})")).collect_vec();
    for call in calls {
        let of = |argument: &str| {
            format!("concat('<', coalesce(CAST({} AS STRING), 'null'), '>')", call.replace('#', argument))
        };
        let in_column = |values: &[&String]| {
            let rows = values.iter().enumerate().map(|(at, value)| format!("({at}, {value})")).join(", ");
            query_table(&table, &format!("SELECT {} FROM VALUES {rows} AS rows(at, v) ORDER BY at", of("v")))
        };
        let (mut sound, mut wanted) = (Vec::new(), Vec::new());
        for value in &values {
            match query_table(&table, &format!("SELECT {}", of(value))) {
                Ok(answer) => {
                    // Some kernels give up a whole batch for one odd row.
                    assert_eq!(in_column(&[value]).as_ref(), Ok(&answer), "{call} of {value}");
                    sound.push(value);
                    wanted.push(answer);
                }
                Err(_) => assert!(in_column(&[value]).is_err(), "{call} of {value}"),
            }
        }
        assert!(sound.len() > 1, "{call} is never answered");
        assert_eq!(in_column(&sound), Ok(wanted.join(" ")), "{call}");
    }
}

#[test]
fn numbers() {
    let wholes = ["0", "-7", "125", "2147483648", "9223372036854775807", "-9223372036854775808"];
    check(
        "BIGINT",
        &wholes,
        &["abs(#)", "-(#)", "# div -1", "# % -3", "pmod(#, 4)", "CAST(# AS INT)", "CAST(# AS STRING)"],
    );
    let doubles = [
        "0",
        "'-0.0'",
        "2.5",
        "-2.5",
        "1.005",
        "2.675",
        "0.285",
        "1e-4",
        "9999999.5",
        "1e15",
        "1e300",
        "'NaN'",
        "'-inf'",
    ];
    let calls = [
        "round(#)",
        "round(#, 2)",
        "1 / #",
        "sqrt(#)",
        "CAST(# AS INT)",
        "CAST(# AS DECIMAL(9, 2))",
        "CAST(# AS STRING)",
    ];
    check("DOUBLE", &doubles, &calls);
    let decimals = ["0", "2.555", "-2.555", "0.005", "99999.999", "12345678901234567890123456789012345.678"];
    let calls = ["round(#, 2)", "# / 7.25", "1.5 / #", "# * 1.0000001", "# - 0.5", "# * #", "CAST(# AS DECIMAL(7, 2))"];
    check("DECIMAL(38, 3)", &decimals, &calls);
    check("DECIMAL(9, 3)", &decimals[..5], &calls);
}

#[test]
fn times() {
    let times = [
        "'2024-02-29 13:04:05.123456'",
        "'1969-12-31 23:59:59.999999'",
        "'0001-01-01'",
        "'2024-10-27 00:59:59'",
        "'2024-10-27 01:00:00'",
        "'+20000-06-30'",
    ];
    let calls = [
        "year(#)",
        "dayofweek(#)",
        "hour(#)",
        "second(#)",
        "date_trunc('hour', #)",
        "to_date(#)",
        "date_add(#, 400)",
        "from_utc_timestamp(#, 'Europe/Oslo')",
        "date_format(#, 'yyyy-MM-dd HH:mm:ss EEE')",
    ];
    check("TIMESTAMP", &times, &calls);
    let texts = [
        "'2024-02-29'",
        "'2023-02-29'",
        "' 2024-2-9 '",
        "'2024-02-29 24:00:00'",
        "'2024-02-29T13:04:05.5'",
        "'2024-02-29 13:04:05+02:00'",
        "''",
    ];
    check("STRING", &texts, &["CAST(# AS DATE)", "try_cast(# AS TIMESTAMP)", "to_date(#, 'yyyy-MM-dd')"]);
}

#[test]
fn texts() {
    let texts = [
        "''",
        "' Ana  Díaz '",
        "'ßİ😀/ΑΣ'",
        "'/p/12/x7/'",
        "'+12'",
        "' 7'",
        "'1e3'",
        "'inf'",
        "'1.5'",
        "'99999999999'",
    ];
    let calls = [
        "length(#)",
        "lower(#)",
        "upper(#)",
        "trim(#)",
        "substring(#, -3, 2)",
        "substring(#, 0, 3)",
        "replace(#, 'a', 'bb')",
        "concat_ws('-', #, 'x')",
        "# || 'x'",
        "sha2(#, 256)",
        "md5(#)",
        "try_cast(# AS INT)",
        "try_cast(# AS DOUBLE)",
        "# RLIKE '[0-9]$'",
        "regexp_extract(#, '/p/([0-9]+)/')",
        "regexp_replace(#, '[0-9]+', '_')",
        "regexp_replace(#, '[0-9]*', '_')",
        "split(#, '/')",
    ];
    check("STRING", &texts, &calls);
}

#[test]
fn json() {
    let documents = [
        r#"'{"a": {"n": 1, "s": "x"}, "b": [1, {"c": 2}]}'"#,
        r#"'{"a": {"n": -0, "s": null}} more'"#,
        r#"'{"a": null}'"#,
        r#"'{"a": {"n": 1.0, "s": 2}}'"#,
        r#"'{"a": {"n": 3000000000}}'"#,
        r#"'{"a": {"n": 1, "n": 2}, "A": 3}'"#,
        r#"'{"a": {"n": 01}}'"#,
        r#"'{"a": {"s": "\\u00e9"}}'"#,
        r#"'{"a": 5}'"#,
        r#"'{"a": {"n": 1},}'"#,
        r#"'{"a": nul}'"#,
        "'[]'",
        "'{}'",
        "''",
    ];
    let calls = [
        "get_json_object(#, '$.a.n')",
        "get_json_object(#, '$.b[1]')",
        "(#):a.s",
        "from_json(#, 'a struct<n: int, s: string>')",
    ];
    check("STRING", &documents, &calls);
    check("STRING", &["'a'", r#"'"\n\u0001é'"#], &["to_json(named_struct('s', #, 'n', length(#)))"]);
}

#[test]
fn lists() {
    let arrays = ["array()", "array(3, 1, 3)", "array(NULL, 2)", "array(5)"];
    let calls = ["size(#)", "(#)[1]", "get(#, 1)", "try_element_at(#, 2)", "array_contains(#, 3)", "array_max(#)"];
    check("ARRAY<INT>", &arrays, &calls);
    check("MAP<STRING, INT>", &["map()", "map('a', 1, 'b', 2)", "map('b', NULL)"], &["(#)['b']", "size(#)"]);
}
