//! Tests queries that DataFusion's own optimizer answers wrongly. `tests/random_queries.py` tries many more.

use super::{check, check_refusals};
use crate::support::*;

const COLUMNS: &str = "id long, n integer, s string";

fn with_nulls() -> Fixture {
    let fixture = Fixture::defined(COLUMNS);
    fixture.commit([fixture.add("a.parquet", COLUMNS, "1,7,x\n2,7,y\n3,5,x\n4,,")]);
    fixture
}

#[test]
fn each_key_of_a_join_keeps_its_own_rule_for_nulls() {
    let fixture = with_nulls();
    check(
        &fixture,
        &[
            ("SELECT count(*) FROM t a JOIN t b ON a.id <=> b.id WHERE a.s = b.s", "3"),
            ("SELECT count(*) FROM t a JOIN t b ON a.id = b.id WHERE a.s <=> b.s", "4"),
            ("SELECT count(*) FROM t a JOIN t b ON a.n <=> b.n JOIN t c ON c.id = b.id", "6"),
            ("SELECT count(b.id) FROM t a LEFT JOIN t b ON a.n <=> b.n AND a.s = b.s", "3"),
            ("SELECT count(*) FROM t a CROSS JOIN t b JOIN t c ON a.id + b.id = c.id AND a.n = c.n", "1"),
        ],
    );
    let plan = fixture.sql("EXPLAIN SELECT 1 FROM t a JOIN t b ON a.id <=> b.id WHERE a.s = b.s").unwrap();
    assert_has(&plan, &["HashJoinExec", "(id@0, id@0)"]);
}

#[test]
fn a_subquery_is_worked_out_for_each_outer_row() {
    let where_exists = |inner: &str| format!("SELECT id FROM t o WHERE EXISTS ({inner}) ORDER BY id");
    let selected = |inner: &str| format!("SELECT {inner} FROM t o ORDER BY id");
    let numbered = "SELECT id, row_number() OVER (ORDER BY id) AS place FROM t WHERE n = o.n";
    check(
        &with_nulls(),
        &[
            (&where_exists("SELECT count(*) FROM t WHERE n = o.n"), "1 2 3 4"),
            (&where_exists("SELECT 1 FROM t WHERE n = o.n OFFSET 1"), "1 2"),
            (&where_exists(&format!("SELECT 1 FROM ({numbered}) WHERE place = 1 AND id = o.id")), "1 3"),
            (&where_exists("SELECT id FROM t WHERE n = o.n EXCEPT ALL SELECT id FROM t WHERE s = o.s"), "1 2"),
            (&where_exists("SELECT explode(array(id, n)) FROM t WHERE id > o.id"), "1 2 3"),
            (&selected("(SELECT count(*) IS NULL FROM t WHERE n = o.n)"), "false false false false"),
            (&selected("(SELECT count(*) FROM t WHERE n = o.n HAVING count(*) < 2)"), "  1 0"),
            (&selected("(SELECT count(*) FROM t WHERE id < o.id)"), "0 1 2 3"),
            (&selected("(SELECT id FROM t WHERE n = o.n ORDER BY id DESC LIMIT 1)"), "2 2 3 "),
            ("SELECT (SELECT id FROM t WHERE n = o.n) FROM t o WHERE id = 3", "3"),
            ("SELECT id FROM t o WHERE NOT EXISTS (SELECT 1 FROM t WHERE n = o.n)", "4"),
            (&selected("NOT EXISTS (SELECT 1 FROM t WHERE n > o.n)"), "true true false true"),
            (&selected("(SELECT id FROM t WHERE id <> o.id LIMIT 1)"), "2 1 1 1"),
            (&selected("count(*) OVER (PARTITION BY EXISTS (SELECT 1 FROM t))"), "4 4 4 4"),
            ("SELECT (SELECT 1 WHERE false) IS NULL", "true"),
            ("SELECT s FROM t GROUP BY s HAVING max(id) IN (SELECT n - 2 FROM t)", "x"),
        ],
    );
}

#[test]
fn a_null_makes_not_in_unknown() {
    check(
        &with_nulls(),
        &[
            ("SELECT count(*) FROM t WHERE 9 NOT IN (SELECT n FROM t)", "0"),
            ("SELECT count(*) FROM t WHERE 9 NOT IN (SELECT n FROM t WHERE id < 4)", "4"),
            ("SELECT count(*) FROM t WHERE n NOT IN (SELECT n FROM t WHERE id > 4)", "4"),
            ("SELECT id FROM t WHERE (n, s) NOT IN (SELECT n, s FROM t WHERE id = 1) ORDER BY id", "2 3"),
            ("SELECT id FROM t o WHERE id NOT IN (SELECT max(id) FROM t WHERE n = o.n GROUP BY n) ORDER BY id", "1 4"),
        ],
    );
}

#[test]
fn a_subquery_that_cannot_be_answered_says_why() {
    check_refusals(
        &with_nulls(),
        &[
            ("SELECT (SELECT id FROM t WHERE n = o.n) FROM t o", "more than one row"),
            ("SELECT (SELECT count(*) FROM t WHERE n = o.n) FROM t o GROUP BY s", "`n`, which is neither grouped by"),
            ("SELECT (SELECT n FROM t WHERE o.id > 1 ORDER BY n LIMIT 1) FROM t o", "Spark ignores the ORDER BY"),
            ("SELECT 1 FROM t a LEFT JOIN t b ON a.id IN (SELECT id FROM t WHERE n = b.n)", "only one of its sides"),
            ("SELECT (SELECT count(*) FROM t WHERE id < o.r) FROM (SELECT rand() AS r FROM t) o", "random or sampled"),
        ],
    );
}

#[test]
fn windows_groupings_and_filters_stay_as_they_were_written() {
    let padded =
        "SELECT DISTINCT g.n, c FROM t LEFT JOIN (SELECT n, count(*) c FROM t GROUP BY n) g ON id = c AND id < 2";
    check(
        &with_nulls(),
        &[
            (
                "SELECT row_number() OVER (ORDER BY id DESC), array_join(collect_list(id) OVER (ORDER BY id), '') \
                 FROM t ORDER BY id",
                "4,1 3,12 2,123 1,1234",
            ),
            ("SELECT count(*) FROM t GROUP BY GROUPING SETS ((), ())", "4 4"),
            ("SELECT count(*), grouping_id() FROM t WHERE id > 4 GROUP BY GROUPING SETS (())", "0,0"),
            ("SELECT DISTINCT last(id) OVER (PARTITION BY n) FROM (SELECT * FROM t ORDER BY id DESC) WHERE n = 7", "1"),
            ("SELECT sum(r) FROM (SELECT rank() OVER (PARTITION BY rand() < 2 ORDER BY rand()) AS r FROM t)", "10"),
            ("SELECT c FROM (SELECT count(*) AS c FROM t) GROUP BY ROLLUP (c) ORDER BY c", " 4"),
            ("SELECT c FROM (SELECT count(*) AS c FROM t) GROUP BY ROLLUP (c) ORDER BY c DESC", "4 "),
            ("SELECT id + n FROM t WHERE id = 1 GROUP BY GROUPING SETS ((id + n), (n + id))", "8 8"),
            ("SELECT count(*) FROM (SELECT count(*) AS c, 1 AS one FROM t) WHERE one = 2", "0"),
            ("SELECT count(*) FROM t HAVING rand() < 0", ""),
            ("SELECT count(*) FROM (SELECT id, CAST(NULL AS BIGINT) AS low FROM t) WHERE id > low AND id > 1", "0"),
            (&format!("SELECT count(*) FROM ({padded})"), "3"),
        ],
    );
}

#[test]
fn no_digit_and_no_json_is_lost_silently() {
    let fixture = with_nulls();
    let corrupt = |json: &str| format!("SELECT from_json('{json}', 'a INT, _corrupt_record STRING').`_corrupt_record`");
    check(
        &fixture,
        &[
            ("SELECT 1.00 / CAST(3 AS INT), 1.00 / 3, 1.00 / (1 + 2)", "0.3333333333333,0.333333,0.3333333333333"),
            ("SELECT CAST(1e-30 AS DECIMAL(38, 38)) = 0", "false"),
            (&corrupt("oops"), "oops"),
            (&corrupt("[1]"), "[1]"),
            (&corrupt("{}"), ""),
        ],
    );
    check_refusals(&fixture, &[("SELECT s:n[x] FROM t", "a path takes keys, indexes")]);
}
