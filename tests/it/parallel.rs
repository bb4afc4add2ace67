//! A parallel query gives the rows that a serial one would, in the same order.

use std::fs;

use deltaglass_query::rows::{Direction, RowSource};
use deltaglass_query::sql::sorted;
use serde_json::json;

use crate::support::*;

const COLUMNS: &str = "id long, k long, x double, word string";
const VALUES: &str = "value AS id, nullif(value * 7919 % 23, 5) AS k, \
    CASE value % 97 WHEN 0 THEN NULL WHEN 1 THEN CAST('NaN' AS double) ELSE CAST(value * 31 % 101 AS double) END AS x, \
    nullif('w' || (value * 13 % 17), 'w3') AS word";

/// `shared` has enough files for several tasks.
fn assert_same_answers(queries: &[&str]) {
    let rows = generated(VALUES, 800);
    let alone = Fixture::split(COLUMNS, &rows, 800);
    let shared = Fixture::split(COLUMNS, &rows, 2);
    assert_has(&shared.sql("EXPLAIN ANALYZE SELECT id FROM t").unwrap(), &["InOrderExec"]);
    assert!(!alone.sql("EXPLAIN ANALYZE SELECT id FROM t").unwrap().contains("InOrderExec"));
    for query in queries {
        assert_eq!(shared.sql(query).unwrap(), alone.sql(query).unwrap(), "{query}");
    }
}

#[test]
fn rows_and_groups_keep_the_order_of_the_table() {
    assert_same_answers(&[
        "SELECT * FROM t",
        "SELECT id + 1, word FROM t WHERE k = 7 OR x > 99",
        "SELECT id FROM (SELECT * FROM t LIMIT 300 OFFSET 250) WHERE k < 3",
        "SELECT id, explode(array(k, id)) FROM t WHERE id % 50 = 0",
        "SELECT DISTINCT word FROM t",
        "SELECT word, count(*), sum(id) FROM t WHERE word > 'w12' GROUP BY 1",
        "SELECT word, avg(k), max(x), count(k) FROM t WHERE x > 3 GROUP BY 1",
        "SELECT word, k, count(*), sum(x), min(x), max(word), avg(id) FROM t GROUP BY 1, 2",
        "SELECT word, k, count(*) FROM t GROUP BY ROLLUP (word, k) ORDER BY 1, 2, 3",
        "SELECT first_value(id), last_value(id), string_agg(word, ''), array_agg(k), count(DISTINCT word) FROM t",
        "SELECT word, first_value(id), last_value(id), array_agg(id) FROM t GROUP BY 1 ORDER BY 1",
        "SELECT array_agg(k) FROM (SELECT k FROM t GROUP BY k)",
        "SELECT id, row_number() OVER (ORDER BY 1), lag(k) OVER (ORDER BY 1) FROM t",
        "SELECT id FROM t WHERE id > 790 UNION ALL SELECT k FROM t",
        "SELECT count(*), max(n) FROM (SELECT id % 300, count(*) AS n FROM t GROUP BY 1 HAVING count(*) > 2)",
        "SELECT id FROM t WHERE x = (SELECT min(x) FROM t)",
        "WITH RECURSIVE r AS (SELECT 0L AS n UNION ALL SELECT id + 200 FROM r JOIN t ON id = n) SELECT * FROM r",
    ]);
}

#[test]
fn every_kind_of_join_gives_the_same_rows() {
    let kinds = ["", "LEFT", "RIGHT", "FULL", "LEFT SEMI", "LEFT ANTI"];
    let mut queries = Vec::new();
    for kind in kinds {
        // Right and full joins give each batch's unmatched rows after its matched ones.
        let order = if matches!(kind, "RIGHT" | "FULL") { "ORDER BY a.id, b.id" } else { "" };
        queries.push(format!("SELECT * FROM t a {kind} JOIN t b ON a.id = b.k * 40 AND a.x < b.x {order}"));
        let join = format!("t {kind} JOIN (VALUES (1, 'a'), (7, 'b'), (99, 'c')) v(n, letter) ON k = n");
        queries.push(format!("SELECT * FROM {join} ORDER BY 1, 2"));
    }
    queries.push("SELECT count(*) FROM t WHERE id NOT IN (SELECT k FROM t)".into());
    assert_same_answers(&Vec::from_iter(queries.iter().map(String::as_str)));
}

#[test]
fn the_top_rows_are_found_with_nulls_and_ties() {
    let mut queries = Vec::new();
    for key in ["x", "word", "k", "k - id"] {
        for order in ["ASC NULLS FIRST", "ASC NULLS LAST", "DESC NULLS FIRST", "DESC NULLS LAST"] {
            queries.push(format!("SELECT word, x, id FROM t ORDER BY {key} {order}, id DESC LIMIT 12 OFFSET 2"));
            queries.push(format!("SELECT * FROM t WHERE k > 20 ORDER BY {key} {order}, id LIMIT 69"));
        }
    }
    assert_same_answers(&Vec::from_iter(queries.iter().map(String::as_str)));
}

#[test]
fn more_text_keys_than_a_batch_holds_are_each_one_group() {
    let rows =
        generated("value AS id, nullif('a rather long key ' || (value % 9000), 'a rather long key 7') AS word", 27_000);
    let fixture = Fixture::split("id long, word string", &rows, 300);
    let groups = "SELECT word, count(*) AS n, max(id) - min(id) AS span FROM t GROUP BY 1";
    let summary = fixture.sql(&format!("SELECT n, span, count(*), count(word) FROM ({groups}) GROUP BY 1, 2"));
    assert_eq!(summary.unwrap(), "3,18000,9000,8999");
}

#[test]
fn a_sort_of_many_files_orders_every_row() {
    let fixture = Fixture::split(COLUMNS, &generated(VALUES, 400), 2);
    let rows = on_a_large_stack(|| sorted(&fixture.at(1), None, "id", Direction::Descending, &quiet())).unwrap();
    let wanted = Vec::from_iter((0..400).rev().map(|id| id.to_string()));
    assert_eq!(lines_of(&rows.page(0..400, &[0], &quiet()).unwrap().batch), wanted);
}

#[test]
fn a_long_file_is_read_in_parallel_with_no_row_lost_or_doubled() {
    let fixture = Fixture::defined("id long");
    let layout = paged(700_000, 20_000).set_dictionary_enabled(false);
    fixture.commit([fixture.add_with_layout("a.parquet", &generated("value AS id", 1_100_000), layout)]);
    assert_has(&fixture.sql("EXPLAIN ANALYZE SELECT id FROM t WHERE id = 1").unwrap(), &["InOrderExec"]);
    assert_eq!(fixture.sql("SELECT count(*) FROM t").unwrap(), "1100000");
    assert_eq!(fixture.sql("SELECT count(id), max(id) FROM t").unwrap(), "1100000,1099999");
    let across = ["rows", fixture.path(), "--where", "id BETWEEN 1048575 AND 1048576", "--format", "csv"];
    assert_eq!(output(&across), "id\n1048575\n1048576\n");
}

#[test]
fn a_count_opens_only_the_files_that_the_log_leaves_in_doubt() {
    let fixture = Fixture::empty();
    let files = [("counted", "7\n8"), ("uncounted", "9"), ("thinned", "1\n2\n3")];
    let mut adds = files.map(|(name, ids)| fixture.add(name, "id long", ids));
    adds[1]["add"]["stats"].take();
    fixture.commit(
        [protocol(&["deletionVectors"], &[]), metadata(fields("id long"), &[], json!({}))].into_iter().chain(adds),
    );
    delete_with_vectors(&fixture.at(0), "id = 2");

    fs::write(fixture.root.join("counted"), "not Parquet").unwrap();
    assert_eq!(fixture.sql("SELECT count(*), count(1) FROM t").unwrap(), "5,5");
    assert_has(&fixture.sql("SELECT count(id) FROM t").unwrap_err().message, &["counted", "damaged"]);
    fs::remove_file(fixture.root.join("counted")).unwrap();
    assert_has(&fixture.sql("SELECT count(*) FROM t").unwrap_err().message, &["needs 1 missing file: counted"]);
}
