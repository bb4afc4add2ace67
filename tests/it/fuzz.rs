//! Feeds seeded mutations of valid inputs to each of our own parsers. Set `FUZZ_ROUNDS` for a longer run.

use deltaglass_core::ErrorKind;
use deltaglass_core::model::file_size::parse_size;
use deltaglass_core::model::{At, time};
use deltaglass_query::analysis::explain;
use deltaglass_table::log::actions::Actions;
use deltaglass_table::log::names::LogName;
use deltaglass_table::{CommitIndex, Store};
use serde_json::json;

use crate::support::*;

const SPLICES: [&str; 24] = [
    "",
    "0",
    "-1",
    "9223372036854775807",
    "18446744073709551616",
    "1e999",
    "null",
    "\"",
    "\\",
    "{",
    "}",
    "[",
    ".",
    " ",
    "é",
    "ß",
    "💥",
    "\0",
    "%",
    "%ff",
    "'",
    "`",
    "(",
    "file:/",
];

fn mutations(seeds: &[&str]) -> Vec<String> {
    let rounds = std::env::var("FUZZ_ROUNDS").map_or(4000, |rounds| rounds.parse().unwrap());
    let mut random = fastrand::Rng::with_seed(1);
    let mutate = |_| {
        let mut text: Vec<char> = random.choice(seeds).unwrap().chars().collect();
        for _ in 0..random.usize(1..4) {
            let start = random.usize(..=text.len());
            let end = (start + random.usize(..6)).min(text.len());
            let donor: String =
                random.choice(seeds).unwrap().chars().skip(random.usize(..20)).take(random.usize(..12)).collect();
            text.splice(start..end, if random.bool() { *random.choice(&SPLICES).unwrap() } else { &donor }.chars());
        }
        text.into_iter().collect()
    };
    (0..rounds).map(mutate).collect()
}

#[test]
fn log_lines_parse_or_fail_and_always_get_a_sentence() {
    let fixture = Fixture::people();
    let table = fixture.table();
    let definition = metadata(fields(ID_NAME), &["id"], json!({ "a": "b" })).to_string();
    let seeds = [
        r#"{"add":{"path":"file:/a%20b","size":1,"partitionValues":{"p":"1"},"stats":"{\"numRecords\":12,\"minValues\":{}}"}}"#,
        r#"{"add":{"path":"a","size":1,"deletionVector":{"storageType":"u","pathOrInlineDv":"ab^-aqEH.-t@S}K{vb[*k^","sizeInBytes":4,"cardinality":6}}}"#,
        r#"{"add":{"path":"a","size":1,"deletionVector":{"storageType":"i","pathOrInlineDv":"wi5b=000010000siXQKl0rr91000f55c8Xg0@@D72lkbi5=-{L","sizeInBytes":40,"cardinality":6}}}"#,
        r#"{"remove":{"path":"a","deletionTimestamp":1700000000000}}"#,
        r#"{"commitInfo":{"timestamp":1700000000000,"operation":"WRITE"}}"#,
        r#"{"protocol":{"minReaderVersion":3,"minWriterVersion":7,"readerFeatures":["x"]}}"#,
        &definition,
    ];
    let mut accepted = 0;
    for line in mutations(&seeds) {
        let mut actions = Actions::default();
        if actions.push(&line, None).is_ok() {
            accepted += 1;
            assert!(serde_json::from_str::<serde::de::IgnoredAny>(&line).is_ok(), "{line}");
        }
        for vector in actions.adds.iter().flat_map(|file| &file.vector) {
            assert!(
                vector
                    .read(&Store::new(&fixture.root, config()), "a", &quiet())
                    .map_or(true, |rows| rows.len() == vector.cardinality)
            );
        }
        assert!(explain::action(&line, &table, CommitIndex::at(2)).sentence.ends_with('.'), "{line}");
    }
    assert!(accepted > 100);
}

#[test]
fn only_the_exact_file_name_is_a_commit() {
    let seeds = [
        "00000000000000000012.json",
        "00000000000000000012.checkpoint.0000000001.0000000002.parquet",
        "00000000000000000001.00000000000000000002.compacted.json",
    ];
    for name in mutations(&seeds) {
        if let Some(LogName::Commit(version)) = LogName::parse(&name) {
            assert_eq!(name, format!("{version:020}.json"));
        }
    }
}

#[test]
fn a_time_that_parses_survives_printing() {
    for text in mutations(&["2026-03-01", "2026-03-01 14:30:00.123", "2026-03-01T14:30:00+02:00", "v12"]) {
        if let Ok(At::Time(millis @ 0..253_402_300_799_999)) = text.parse() {
            assert_eq!(deltaglass_core::model::typed_time::parse(&time::rfc3339(millis)), Ok(millis), "{text}");
        }
    }
}

#[test]
fn a_duration_or_size_that_parses_is_never_negative_or_shortened() {
    for text in mutations(&["interval 7 days", "1 week 2.5 hours", "interval '36' hours", "256mb", "1.5 GiB"]) {
        if let Ok(millis) = time::parse_interval(&text) {
            let again = time::parse_interval(&time::interval(millis)).unwrap();
            assert!(millis >= 0 && (again >= millis || millis > 1 << 52), "{text}");
        }
        assert_ne!(parse_size(&text), Ok(0));
    }
}

#[test]
fn time_travel_sql_never_becomes_a_write() {
    let fixture = Fixture::people();
    let before = contents(&fixture.sibling(""));
    let seeds = [
        "SELECT * FROM t VERSION AS OF 1",
        "select a from x.y for timestamp as of date '2026-03-01' b",
        "DESCRIBE HISTORY delta.`/a`",
        "(DESC t); DROP TABLE t",
    ];
    for text in mutations(&seeds) {
        if let Err(error) = fixture.sql(&text) {
            assert_ne!(error.kind, ErrorKind::Internal, "{text}: {error}");
        }
    }
    assert_eq!(contents(&fixture.sibling("")), before);
}

#[test]
fn spark_sql_never_gives_an_internal_error() {
    let fixture = Fixture::people();
    let seeds = [
        "SELECT id * 1.5, substr(name, -2, 9) || 'é', CAST(id AS DECIMAL(5, 2)) / 3 FROM t WHERE name LIKE '%a_' ORDER BY 1",
        "SELECT date_format(to_timestamp('2024-1-2', 'y-M-d') + INTERVAL '1 2' DAY TO HOUR, 'EEE [d] QQ'), round(id, -1) FROM t",
        r#"SELECT get_json_object('{"a":[1,"\\u00e9"]}', '$.a[1]'), parse_json('[1.50]'):[0]::int, from_json('{}', 'a INT')"#,
        "SELECT transform(sequence(1, 3), (x, i) -> slice(array(x, i), -1, 2)), format_string('%05d|%.1f', 1, 2.5D)",
        r"SELECT regexp_replace(name, '(?i)[a-c]\\d*(x)?$', '$1'), split(name, ''), conv('-1f', 16, 2), lpad(name, 7, 'é') FROM t",
        "SELECT k, sum(id) OVER (ORDER BY id ROWS 1 PRECEDING) FROM t LATERAL VIEW explode(map(1, 2)) AS k, v LIMIT 3",
    ];
    let mut answered = 0;
    for text in mutations(&seeds) {
        match fixture.sql(&text) {
            Ok(_) => answered += 1,
            Err(error) => assert_ne!(error.kind, ErrorKind::Internal, "{text}: {error}"),
        }
    }
    assert!(answered > 50, "{answered}");
}
