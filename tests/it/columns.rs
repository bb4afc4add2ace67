//! Tests the figures of every column at a glance.

use serde_json::{Value, json};

use crate::support::*;

fn columns(arguments: &[&str]) -> Vec<Value> {
    json_lines(&[&["columns", "--json"], arguments].concat())
}

fn figures(column: &Value) -> Value {
    json!([column["nulls"], column["distinct"], column["min"], column["max"]])
}

#[test]
fn awkward_values_are_counted_as_spark_counts_them() {
    let kinds = "big long, ratio double, price decimal(38,2), name string, day date, flag boolean, unused string";
    let fixture = Fixture::defined(kinds);
    let rows = "\
        9223372036854775807,NaN,123456789012345678901234567890123456.78,é,0001-01-01,true,\n\
        -9223372036854775808,-0.0,-0.01,Z,9999-12-31,false,\n\
        9223372036854775806,0.0,,a,,true,\n\
        ,-inf,-0.01,a,2024-02-29,,";
    fixture.commit([fixture.add("a.parquet", kinds, rows)]);
    let text = output(&["columns", fixture.path(), "--json"]);
    assert_has(&text, &["123456789012345678901234567890123456.78"]);
    let found = columns(&[fixture.path()]);
    assert_eq!(figures(&found[0]), json!([1, 3, i64::MIN, i64::MAX]));
    assert_eq!(figures(&found[1]), json!([0, 3, "-Infinity", "NaN"]));
    assert_eq!([&found[2]["nulls"], &found[2]["distinct"]], [1, 2]);
    assert_eq!(figures(&found[3]), json!([0, 3, "Z", "é"]));
    assert_eq!(found[3]["top"][0], json!({ "value": "a", "count": 2 }));
    assert_eq!(figures(&found[4]), json!([1, 3, "0001-01-01", "9999-12-31"]));
    assert_eq!(figures(&found[5]), json!([1, 2, false, true]));
    assert_eq!(figures(&found[6]), json!([4, 0, null, null]));
}

#[test]
fn many_files_give_what_a_query_gives() {
    let expressions = "value * 7919 % 30011 AS id, \
        CASE WHEN value % 9 > 0 THEN concat('n', value * value % 4001) END AS name, \
        CAST(value % 977 AS DOUBLE) / 8 - 50 AS amount";
    let fixture = Fixture::split("id long, name string, amount double", &generated(expressions, 50_000), 7000);
    for filter in ["true", "id % 3 = 0"] {
        for column in columns(&[fixture.path(), "--where", filter]) {
            let name = column["name"].as_str().unwrap();
            let query = format!(
                "SELECT count(*) - count({name}) AS nulls, count(DISTINCT {name}) AS `distinct`, \
                 min({name}) AS min, max({name}) AS max, count(*) AS rows FROM t WHERE {filter}"
            );
            let wanted = &json_lines(&["sql", fixture.path(), &query, "--format", "jsonl"])[0];
            assert_eq!((figures(&column), &column["rows"]), (figures(wanted), &wanted["rows"]), "{name}");
            if let Some(bars) = column["histogram"].as_array() {
                assert_eq!(bars.iter().map(|bar| bar.as_u64().unwrap()).sum::<u64>(), wanted["rows"]);
            }
        }
    }
}

#[test]
fn any_version_can_be_asked_for_and_an_empty_one_has_no_values() {
    let fixture = Fixture::people();
    assert_eq!(figures(&columns(&[fixture.path(), "--at", "1"])[1]), json!([0, 2, "Ann", "Bob"]));
    assert_eq!(figures(&columns(&[fixture.path(), "--at", "0"])[0]), json!([0, 0, null, null]));
    assert_has(&refusal(&["columns", fixture.path(), "--where", "nme = 'Cy'"]), &["nme"]);
}
