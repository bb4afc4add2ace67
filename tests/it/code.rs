//! Code for other tools. `tests/peers.py` runs it in those tools.

use serde_json::json;

use crate::support::*;

#[test]
fn a_hostile_name_stays_text() {
    let fixture = Fixture::named(if cfg!(windows) { "a`b'c" } else { "a`b'c\"d\ne" });
    fixture.commit([plain_protocol(), metadata(fields("id long"), &[], json!({}))]);
    let code = |language| output(&["code", fixture.text(), "--as", language, "--at", "0"]);
    assert_eq!(
        code("spark-sql"),
        format!("SELECT * FROM delta.`{}` VERSION AS OF 0;\n", fixture.text().replace('`', "``"))
    );
    let literal = json!(fixture.text()).to_string();
    assert_has(&code("pyspark"), &[&format!(".load({literal})"), r#".option("versionAsOf", "0")"#]);
    assert_has(&code("polars"), &[&format!("scan_delta({literal}, version=0)")]);
    assert_has(&code("plumber"), &["table: \"`a``b'c", "versionAsOf: \"0\"", "type: streaming_table"]);
}

#[test]
fn a_stream_gets_the_weakest_option_that_its_history_needs() {
    let fixture = Fixture::defined(ID_NAME);
    let code = || output(&["code", fixture.text(), "--as", "plumber", "--stream"]);
    fixture.commit([fixture.add("a.parquet", ID_NAME, "1,Ann"), fixture.add("b.parquet", ID_NAME, "2,Bob")]);
    assert!(!code().contains("options"));
    fixture.commit([remove("a.parquet", 1)]);
    assert_has(&code(), &["ignoreDeletes: \"true\"", "version 2"]);
    fixture.commit([remove("b.parquet", 1), fixture.add("c.parquet", ID_NAME, "2,Rob")]);
    assert!(code().contains("skipChangeCommits: \"true\"") && !code().contains("ignoreDeletes"));
}

#[test]
fn combinations_that_would_fail_are_refused() {
    let fixture = Fixture::people();
    assert_has(&refusal(&["code", fixture.text(), "--as", "polars", "--stream"]), &["cannot read a table as a stream"]);
    assert_has(&refusal(&["code", fixture.text(), "--as", "pyspark", "--feed"]), &["enableChangeDataFeed"]);
}

/// `tests/spark/conditions.py` runs many more in Spark.
#[test]
fn a_condition_is_spelled_for_spark_or_refused() {
    let fixture = Fixture::people();
    let code = |condition, dialect| {
        run(&["code", fixture.text(), "--as", "spark-sql", "--where", condition, "--dialect", dialect])
    };
    assert_has(&code(r#""NAME" = 'a\''' OR id / 2 = 1"#, "datafusion").out, &[r"name = 'a\\\'' OR id div 2 = 1;"]);
    assert_has(&code("concat(name, 'x') = 'x'", "datafusion").err, &["Spark may read `concat(name, 'x')`"]);
    assert_has(&code("where id / 2 = 1 -- halves", "spark").out, &["\nWHERE id / 2 = 1;"]);
    assert_has(&code("name = '${x}'", "spark").err, &["for a variable"]);
}

#[test]
fn an_optimize_gives_its_condition_as_spark_reads_it_or_no_statement() {
    let fixture = Fixture::empty();
    fixture.commit([plain_protocol(), metadata(fields(ID_NAME), &["name"], json!({}))]);
    let sql = |condition| {
        json_lines(&["optimize", fixture.text(), "--where", condition, "--json"])[0]["sparkSql"].to_string()
    };
    assert_has(&sql("\"name\" = 'a'"), &["WHERE name = 'a';"]);
    assert!(sql("name ~ 'a'").starts_with("\"-- Spark may read"));
}
