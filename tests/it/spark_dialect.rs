//! Tests the Spark dialect without Spark. `tests/spark` confirms the expected values on a real one.

mod kernels;
mod large_tables;
mod plans;
mod time_zones;

use deltaglass_core::ErrorKind;
use deltaglass_core::model::Zone;
use deltaglass_query::rows::Filter;
use deltaglass_sql::expr::spark;
use itertools::Itertools;
use serde_json::json;

use crate::support::*;

const COLUMNS: &str = "id long, user string, date date, qty integer";

fn orders() -> Fixture {
    let fixture = Fixture::defined(COLUMNS);
    for (path, rows, least, greatest) in [
        ("a.parquet", "1,ana,2026-01-31,0\n2,bo,2026-02-01,4", (1, "2026-01-31"), (2, "2026-02-01")),
        ("b.parquet", "3,ana,2026-03-01,", (3, "2026-03-01"), (3, "2026-03-01")),
    ] {
        let bound = |(id, date)| json!({ "id": id, "date": date });
        let mut add = fixture.add(path, COLUMNS, rows);
        add["add"]["stats"] = json!({ "minValues": bound(least), "maxValues": bound(greatest) }).to_string().into();
        fixture.commit([add]);
    }
    fixture
}

#[track_caller]
fn check(fixture: &Fixture, cases: &[(&str, &str)]) {
    for (query, wanted) in cases {
        assert_eq!(fixture.sql(query).as_deref(), Ok(*wanted), "{query}");
    }
}

#[track_caller]
fn check_refusals(fixture: &Fixture, cases: &[(&str, &str)]) {
    for (query, cause) in cases {
        let error = fixture.sql(query).unwrap_err();
        assert_ne!(error.kind, ErrorKind::Internal, "{error}");
        assert_has(&error.to_string(), &[cause]);
    }
}

#[test]
fn every_kind_of_token_is_read() {
    let fixture = orders();
    check(
        &fixture,
        &[
            ("SELECT 1!=2, 1<>1, 1==1, NULL<=>NULL, 2>=3, 8>>1, 1<<2, -8>>>28", "true,false,true,true,false,4,4,15"),
            ("SELECT .5+1., 1e-1D, 10L, 1.50BD, hex(x'1f'), r'\\', 'a''b' -- end", r"1.5,0.1,10,1.50,1F,\,a'b"),
            ("SELECT array(named_struct('_id', 7))[0]._id, /* a /* b */ */ '7'::int", "7,7"),
        ],
    );
    check_refusals(
        &fixture,
        &[("SELECT 'a", "Unterminated string"), ("SELECT `a", "Unterminated name"), ("SELECT 1 /*", "comment")],
    );
}

#[test]
fn operators_literals_and_functions_mean_what_they_mean_in_spark() {
    check(
        &orders(),
        &[
            ("SELECT count(qty) / count(*) FROM t", "0.6666666666666666"),
            ("SELECT 1.0 / 3, 7 DIV 2 * 2, 3 - 1 || 'a', round(2.5), CAST(1e7 AS STRING)", "0.333333,6,2a,3,1.0E7"),
            (r#"SELECT date_format(date, 'yyyy-MM') FROM t WHERE user = "ana""#, "2026-01 2026-03"),
            ("SELECT date + INTERVAL 1 MONTH, date - DATE '2026-01-01' FROM t LIMIT 1", "2026-02-28,INTERVAL '30' DAY"),
            (r"SELECT regexp_replace('a1é٣', '\\d|\\W', '_'), split('a,b', ',')[1]", "a___,b"),
            (r#"SELECT get_json_object('{"a":[1.50]}', '$.a[0]'), parse_json('{"a":"x"}'):a::string"#, "1.5,x"),
            (r#"SELECT '{"A":{"b":"x"}}':a.b"#, "x"),
            ("SELECT v FROM t LATERAL VIEW explode(transform(array(1, 2), x -> x * id)) AS v WHERE id = 3", "3 6"),
            ("SELECT transform(array(id), x -> x + 1), transform(array(id), x -> x + 2) FROM t LIMIT 1", "[2],[3]"),
            ("SELECT id FROM t WHERE qty <> 0 AND 8 / qty = 2", "2"),
            ("SELECT id FROM (SELECT * FROM t WHERE qty <> 0) WHERE 8 / qty = 2", "2"),
            ("SELECT (SELECT -id FROM t ORDER BY ALL LIMIT 1) FROM (SELECT 1 AS all)", "-3"),
            ("SELECT typeof(elt(1, X'61', X'62')), typeof(elt(1, X'61', 'b'))", "binary,string"),
            ("SELECT first(id) FROM (SELECT * FROM t ORDER BY date DESC)", "3"),
            ("SELECT id, _metadata.file_name FROM t WHERE id > 1", "2,a.parquet 3,b.parquet"),
            ("SELECT count(*) FROM t VERSION AS OF 1 JOIN t@v2 USING (id)", "2"),
        ],
    );
}

#[test]
fn the_newer_clauses_and_functions_are_answered() {
    check(
        &orders(),
        &[
            ("FROM t |> WHERE id > 1 |> AGGREGATE count(*) AS n GROUP BY user |> ORDER BY user", "ana,1 bo,1"),
            ("FROM t a |> JOIN t b USING (id) |> WHERE id = 2 |> SELECT b.*", "2,bo,2026-02-01,4"),
            ("SELECT id, n FROM t, LATERAL (SELECT count(*) n FROM t o WHERE o.id < t.id) ORDER BY 1", "1,0 2,1 3,2"),
            ("SELECT IDENTIFIER('i' || 'd') FROM IDENTIFIER('t') SORT BY id DESC", "3 2 1"),
            (
                "SELECT count(DISTINCT upper(user) COLLATE UTF8_LCASE), max(user COLLATE UTF8_LCASE = 'ANA') FROM t",
                "2,true",
            ),
            ("SELECT count(*) FROM t GROUP BY IF(id = 1, map(1, 2, 3, 4), map(3, 4, 1, 2))", "3"),
            (
                "SELECT window.start, count(*) FROM t WHERE id = 1 GROUP BY window(date, '1 day')",
                "2026-01-31T00:00:00Z,1",
            ),
            ("SELECT try_sum(IF(id > 1, 9223372036854775807, 0)) IS NULL, sum(id) FROM t HAVING count(*)", "true,6"),
            ("SELECT rand(42), uniform(10, 20, 0), randstr(5, 0)", "0.619189370225301,17,ceV0P"),
            ("SELECT to_char(1234.5, '9,999.00') = '1,234.50', to_number('$78.12', '$99.99')", "true,78.12"),
            (r#"SELECT schema_of_json('{"a":[1]}')"#, "STRUCT<a: ARRAY<BIGINT>>"),
            ("SELECT date + make_interval(0, 1, 0, 1) FROM t WHERE id = 1", "2026-03-01"),
            ("SELECT time_diff('MINUTE', TIME'01:02:03', TIME'12:34:56'), CAST(TIME'00:00:17.9' AS INT)", "692,17"),
            (
                "SELECT hex(theta_sketch_agg(id)) FROM t WHERE id < 3",
                "0104033D011ACC93022D0C35EE5BEFC8AE3EFA70D1DFA7AB80",
            ),
            (
                "SELECT theta_sketch_estimate(theta_difference(theta_sketch_agg(id), theta_sketch_agg(id * 2))) FROM t",
                "2",
            ),
            ("SELECT 'x' AS current_user, current_user = 'x'", "x,false"),
            ("SELECT info_value FROM (DESCRIBE t qty) WHERE info_name = 'data_type'", "int"),
        ],
    );
}

#[test]
fn the_logs_files_and_a_rows_id_can_be_queried() {
    let fixture = Fixture::created("(id INT) TBLPROPERTIES ('delta.enableRowTracking' = 'true')");
    fixture.edit("INSERT INTO t VALUES (5), (6)");
    fixture.edit("UPDATE t SET id = 7 WHERE id = 6");
    let operations = |files: &str| {
        format!(
            "SELECT commitInfo.operation FROM json.`{}/_delta_log{files}` WHERE commitInfo IS NOT NULL",
            fixture.path()
        )
    };
    check(
        &fixture,
        &[
            ("SELECT id, _metadata.row_id, _metadata.row_commit_version FROM t ORDER BY id", "5,0,1 7,1,2"),
            (&operations("/*.json"), "CREATE TABLE WRITE UPDATE"),
            (&operations(""), "CREATE TABLE WRITE UPDATE"),
            (&operations("/00000000000000000002.json"), "UPDATE"),
        ],
    );
    check_refusals(
        &fixture,
        &[(&operations("/9*.json"), "has no file called 9*.json"), (&operations("s/*.json"), "_delta_logs")],
    );
}

#[test]
fn a_key_no_longer_orders_the_rows_that_are_unnested_from_it() {
    let fixture = orders();
    let query = "SELECT t.user, explode(collect_list(id)) AS v FROM t GROUP BY t.user ORDER BY 1, v DESC";
    assert_eq!(fixture.sql(query).as_deref(), Ok("ana,3 ana,1 bo,2"));
}

#[test]
fn what_is_missing_is_refused_by_name_and_what_spark_rejects_is_an_error() {
    check_refusals(
        &orders(),
        &[
            ("SELECT approx_top_k(id) FROM t", "no function `approx_top_k`"),
            ("SELECT date_fromat(date, 'y') FROM t", "Did you mean `date_format`?"),
            ("SELECT date_format(date, 'YYYY') FROM t", "`YYYY` in the pattern"),
            ("SELECT user COLLATE UTF8_LCASE FROM t", "a result cannot have the type string collate UTF8_LCASE"),
            ("SELECT user COLLATE UNICODE = 'a' FROM t", "the collation UNICODE is not supported"),
            ("SELECT _metadata.* FROM t", "`_metadata.*` is not supported"),
            ("SELECT map(id, 1).a FROM t WHERE false", "'a' is not a valid bigint"),
            ("SELECT btrim(X'61')", "btrim on binary values"),
            ("SELECT timestampdiff('DAY', date, date) FROM t", "a bare word"),
            ("SELECT (SELECT (SELECT t.id)) FROM t", "`t.id`, which belongs to a query that is two or more out"),
            ("SELECT theta_sketch_estimate(X'0104033D041ACC93FFFFFFFF00')", "no compact theta sketch"),
            ("SELECT uuid(1)", "uuid with a seed"),
            ("SELECT '${HOME}'", "${HOME} for a variable"),
            ("SELECT 1 / qty FROM t", "division by zero"),
            ("SELECT 2147483647 + qty FROM t", "overflow"),
            ("SELECT array(1)[id] FROM t", "the index 1 is out of bounds"),
            ("SELECT user, id FROM t GROUP BY user", "`id` is neither grouped by nor aggregated"),
            ("SELECT lpad(user) FROM t", "Write lpad(string, int, string = ' ')"),
            ("DELETE FROM t", "read-only"),
            ("SELECT 1; DROP TABLE t", "exactly one query"),
        ],
    );
}

#[test]
fn a_columns_name_in_double_quotes_is_ambiguous() {
    let fixture = orders();
    let hint = "Write `user` for the column, or 'user' for the string.";
    check_refusals(
        &fixture,
        &[
            (r#"SELECT count(*) FROM t WHERE "user" = 'ana'"#, hint),
            (r#"SELECT count(DISTINCT "user") FROM t"#, hint),
            (r#"SELECT count(*) FROM t GROUP BY "user""#, hint),
            (r#"SELECT id FROM t WHERE user = "user""#, hint),
            (r#"SELECT id FROM t WHERE EXISTS (SELECT 1 WHERE "user" = 'ana')"#, hint),
            (r#"SELECT id FROM t WHERE "USER" = 'ana'"#, "ambiguous"),
            (r#"SELECT id AS n FROM t ORDER BY "n""#, "ambiguous"),
        ],
    );
    check(&fixture, &[(r#"SELECT "user", "a" "b""#, "user,ab"), (r#"SELECT count(*) FROM t WHERE user = "Qty""#, "0")]);
    let filter = r#""user" = 'ana'"#;
    assert_has(&refusal(&["rows", fixture.path(), "--where", filter]), &[hint]);
    assert_has(&refusal(&["trace", fixture.path(), r#"max("user")"#]), &[hint]);
}

#[test]
fn in_a_rule_from_the_log_double_quotes_make_a_string() {
    let schema = orders().at(2).definition.schema().unwrap();
    assert_eq!(spark::logged_condition(r#""user" = 'user'"#, &schema, Zone::UTC).unwrap().to_string(), "Boolean(true)");
}

#[test]
fn a_recursion_runs_level_by_level_within_sparks_limits() {
    let counting = |limit: &str, condition: &str, query: &str| {
        format!("WITH RECURSIVE r(n) {limit} AS (SELECT 1 UNION ALL SELECT n + 1 FROM r {condition}) {query}")
    };
    let fixture = orders();
    check(
        &fixture,
        &[
            (&counting("", "WHERE n < 100", "SELECT sum(n) FROM r"), "5050"),
            (&counting("", "", "SELECT * FROM r LIMIT 3"), "1 2 3"),
            (&counting("", "JOIN t ON id = n", "SELECT a.n FROM r a JOIN r b ON a.n = b.n + 2 ORDER BY 1"), "3 4"),
            (&counting("MAX RECURSION LEVEL 120", "WHERE n < 120", "SELECT max(n) FROM r"), "120"),
            ("WITH RECURSIVE r AS (SELECT 1 UNION SELECT 1), s AS (SELECT * FROM r) SELECT * FROM s", "1"),
            ("WITH recursive AS (SELECT 1) SELECT * FROM recursive", "1"),
        ],
    );
    let whole = |definition: &str| format!("WITH RECURSIVE r(n) AS ({definition}) SELECT count(*) FROM r");
    check_refusals(
        &fixture,
        &[
            (&counting("", "WHERE n < 101", "SELECT sum(n) FROM r"), "deeper than 100 levels"),
            (&counting("", ", range(2000)", "SELECT sum(n) FROM r"), "over a million rows"),
            (&counting("", "GROUP BY n", "SELECT * FROM r"), "cannot read itself in an aggregate"),
            (&counting("", "RIGHT JOIN t ON id = n", "SELECT * FROM r"), "cannot read itself in that side of a join"),
            (&whole("SELECT 1 UNION SELECT n FROM r"), "UNION ALL, and not UNION"),
            (&whole("SELECT n FROM r UNION ALL SELECT 1"), "only in the part after its UNION ALL"),
            (&whole("SELECT 1 UNION ALL SELECT n + 1L FROM r"), "starts as int, and the recursion makes it bigint"),
        ],
    );
}

#[test]
fn a_query_that_would_grow_without_bound_is_refused() {
    let nested = |times: usize, open: &str, close: &str| {
        format!("SELECT {}id{} FROM t", open.repeat(times), close.repeat(times))
    };
    let tables =
        (1..40).map(|at| format!("t{at} AS (SELECT * FROM t{0} UNION ALL SELECT * FROM t{0})", at - 1)).join(", ");
    let aliases = (1..40).map(|at| format!("a{0} + a{0} AS a{at}", at - 1)).join(", ");
    check_refusals(
        &orders(),
        &[
            (&nested(60, "(", ")"), "nested more than 50 deep"),
            (&nested(30, "coalesce(", ", 1)"), "more than 20000 terms"),
            (&nested(2000, "", " + 1"), "more than 1000 terms"),
            (&nested(200, "", " div 7"), "more than 100"),
            (&format!("WITH t0 AS (SELECT 1), {tables} SELECT * FROM t39"), "over 2000 tables"),
            (&format!("SELECT id AS a0, {aliases} FROM t"), "more than 20000 terms"),
            ("SELECT sequence(1, 2000000000)", "over 1 GiB"),
            ("SELECT repeat(user, 2000000000) FROM t", "over 1 GiB"),
        ],
    );
}

#[test]
fn headers_read_as_sparks_and_never_repeat() {
    let fixture = orders();
    let query = "SELECT 7 / 2, ID, t.id, id, count(*) OVER () AS n, round(qty), CAST(qty AS STRING) FROM t";
    let csv = output(&["sql", fixture.path(), query, "--format", "csv"]);
    assert_eq!(csv.lines().next(), Some(r#"(7 / 2),ID,id,id_2,n,"round(qty, 0)",qty"#));
}

#[test]
fn a_filter_skips_files_through_sparks_casts_and_past_a_guarded_test() {
    let fixture = orders();
    let snapshot = fixture.at(2);
    let schema = snapshot.definition.schema().unwrap();
    for condition in ["date >= '2026-3-1'", "id = '3'", "id > 2.5 AND 1 / id > 0", "date > TIMESTAMP '2026-02-02'"] {
        let filter = Filter::parse(condition, &schema, Zone::UTC).unwrap();
        let kept = filter.skip(&snapshot.table, &schema, snapshot.file_ids().collect(), &quiet()).unwrap().kept;
        assert_eq!(kept.iter().map(|&id| &*snapshot.file(id).path).collect_vec(), ["b.parquet"], "{condition}");
    }
}

#[test]
fn char_is_padded_and_collated_text_is_compared_by_its_collation() {
    let column =
        |name: &str, metadata| json!({ "name": name, "type": "string", "nullable": true, "metadata": metadata });
    let columns = vec![
        column("code", json!({ "__CHAR_VARCHAR_TYPE_STRING": "char(3)" })),
        column("name", json!({ "__COLLATIONS": { "name": "spark.UTF8_LCASE" } })),
    ];
    let fixture = Fixture::empty();
    fixture.commit([plain_protocol(), metadata(columns, &[], json!({}))]);
    fixture.commit([fixture.add("a.parquet", "code string, name string", "a,Ana\nb,ANA\nc,bo\nd,Cy")]);
    check(
        &fixture,
        &[
            ("SELECT code || '|', name FROM t WHERE code = 'a'", "a  |,Ana"),
            ("SELECT count(name) FROM t WHERE CAST(name AS STRING) = 'Ana'", "1"),
            ("DESCRIBE t", "code,string, name,string collate UTF8_LCASE,"),
        ],
    );
    check(
        &fixture,
        &[
            ("SELECT name FROM t WHERE name = 'ana'", "Ana ANA"),
            ("SELECT count(*) FROM (SELECT DISTINCT name FROM t)", "3"),
            ("SELECT name FROM t ORDER BY name DESC LIMIT 2", "Cy bo"),
            ("SELECT CAST(max(name) AS STRING) FROM t", "Cy"),
        ],
    );
}

#[test]
fn show_describe_and_table_changes_read_the_log() {
    let fixture = Fixture::named("sales");
    let properties = json!({ "delta.enableChangeDataFeed": "true" });
    fixture.commit([plain_protocol(), metadata(fields("id long, day date"), &["day"], properties)]);
    for (id, day) in [(1, "2026-03-02"), (2, "2026-03-01"), (3, "2026-03-01")] {
        let mut add = fixture.add(&format!("{id}.parquet"), "id long", &id.to_string());
        add["add"]["partitionValues"] = json!({ "day": day });
        fixture.commit([add]);
    }
    check(
        &fixture,
        &[
            ("SELECT tableName FROM (SHOW TABLES LIKE 'SAL*|x')", "sales"),
            ("SHOW TABLES 'other'", ""),
            ("SHOW PARTITIONS sales", "2026-03-01 2026-03-02"),
            ("SHOW TBLPROPERTIES t ('delta.enableChangeDataFeed')", "delta.enableChangeDataFeed,true"),
            ("SELECT data_type FROM (DESCRIBE EXTENDED t) WHERE col_name IN ('id', 'Provider')", "bigint delta"),
            ("SELECT max(version) FROM (DESCRIBE HISTORY t)", "3"),
            ("SELECT id, _change_type, _commit_version FROM table_changes('sales', 0, 2)", "1,insert,1 2,insert,2"),
            ("SELECT id FROM table_changes('t', 3)", "3"),
        ],
    );
    check_refusals(
        &fixture,
        &[("SELECT * FROM table_changes('t', 3, 1)", "runs forwards"), ("SHOW VIEWS", "SHOW VIEWS")],
    );
}
