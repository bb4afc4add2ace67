//! Tests the code that deltaglass generates for other tools. `tests/peers.py` runs it in those tools.

use serde_json::json;

use crate::support::*;

#[test]
fn a_table_name_with_quotes_is_escaped() {
    let fixture = Fixture::named(if cfg!(windows) { "a`b'c" } else { "a`b'c\"d\ne" });
    fixture.commit([plain_protocol(), metadata(fields("id long"), &[], json!({}))]);
    let code = |language| output(&["code", fixture.path(), "--as", language, "--at", "0"]);
    assert_eq!(
        code("spark-sql"),
        format!("SELECT * FROM delta.`{}` VERSION AS OF 0;\n", fixture.path().replace('`', "``"))
    );
    let literal = json!(fixture.path()).to_string();
    assert_has(&code("pyspark"), &[&format!(".load({literal})"), r#".option("versionAsOf", "0")"#]);
    assert_has(&code("polars"), &[&format!("scan_delta({literal}, version=0)")]);
    assert_has(&code("plumber"), &["table: \"`a``b'c", "versionAsOf: \"0\"", "type: streaming_table"]);
}

#[test]
fn a_stream_gets_the_weakest_option_that_its_history_needs() {
    let fixture = Fixture::defined(ID_NAME);
    let code = || output(&["code", fixture.path(), "--as", "plumber", "--stream"]);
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
    assert_has(&refusal(&["code", fixture.path(), "--as", "polars", "--stream"]), &["cannot read a table as a stream"]);
    assert_has(&refusal(&["code", fixture.path(), "--as", "pyspark", "--feed"]), &["enableChangeDataFeed"]);
}

/// `tests/spark/conditions.py` runs many more conditions in Spark.
#[test]
fn a_condition_is_written_as_spark_sql_or_refused() {
    let fixture = Fixture::people();
    let code = |condition| run(&["code", fixture.path(), "--as", "spark-sql", "--where", condition]);
    assert_has(&code("where id / 2 = 1 -- halves").out, &["\nWHERE id / 2 = 1;"]);
    assert_has(&code("name = '${x}'").err, &["for a variable"]);
}

#[test]
fn an_optimize_gives_its_condition_as_spark_reads_it() {
    let fixture = Fixture::empty();
    fixture.commit([plain_protocol(), metadata(fields(ID_NAME), &["name"], json!({}))]);
    let sql = |condition| {
        json_lines(&["optimize", fixture.path(), "--where", condition, "--json"])[0]["sparkSql"].to_string()
    };
    assert_has(&sql("name = 'a' -- why"), &["WHERE name = 'a';"]);
}

#[test]
fn a_condition_on_times_has_spark_read_them_in_utc() {
    let fixture = Fixture::empty();
    fixture.commit([plain_protocol(), metadata(fields("id long, day date, at timestamp"), &["at"], json!({}))]);
    for language in ["spark-sql", "pyspark", "plumber"] {
        let sets_zone =
            |condition| output(&["code", fixture.path(), "--as", language, "--where", condition]).contains("timeZone");
        let conditions = ["at > '2026-03-01'", "day = current_date", "day > '2026-03-01'"];
        assert_eq!(conditions.map(sets_zone), [true, true, false], "{language}");
    }
}

#[test]
fn sql_for_a_name_with_a_variable_switches_substitution_off() {
    const OFF: &str = "SET spark.sql.variable.substitute = false;";
    let fixture = Fixture::named("sales${env}");
    let feed = json!({ "delta.enableChangeDataFeed": "true" });
    fixture.commit([protocol(&[], &["changeDataFeed"]), metadata(fields(ID_NAME), &[], feed)]);
    fixture.commit([fixture.add("a.parquet", ID_NAME, "1,Ann"), fixture.add("b.parquet", ID_NAME, "2,Bob")]);
    fixture.commit([fixture.add("c.parquet", ID_NAME, "3,Cy")]);
    let plans: [&[&str]; 4] = [
        &["restore", "--to", "1"],
        &["optimize"],
        &["retention", "--log", "60 days", "--files", "30 days"],
        &["revert", "2", "--key", "id"],
    ];
    for plan in plans {
        let printed = json_lines(&[&[plan[0], fixture.path(), "--json"], &plan[1..]].concat());
        let sql = printed[0]["sparkSql"].as_str().unwrap();
        assert!(sql.starts_with(OFF) && sql.ends_with("RESET spark.sql.variable.substitute;"), "{sql}");
    }
    assert_has(&output(&["optimize", fixture.path()]), &[&format!("In Spark SQL: {OFF} OPTIMIZE delta.`")]);
    assert!(output(&["code", fixture.path(), "--as", "spark-sql"]).starts_with(OFF));
    assert!(output(&["code", fixture.path(), "--as", "spark-sql", "--feed"]).starts_with(OFF));
    assert_has(&output(&["code", fixture.path(), "--as", "pyspark"]), &[r#"substitute", "false")"#]);
    assert_has(&refusal(&["code", fixture.path(), "--as", "plumber"]), &["for a substitution"]);
}

#[test]
#[cfg(unix)]
fn a_statement_on_one_line_names_the_same_table_or_is_left_out() {
    let printed = |name: &str| {
        let fixture = Fixture::named(name);
        fixture.commit([plain_protocol(), metadata(fields(ID_NAME), &[], json!({}))]);
        output(&["retention", fixture.path(), "--log", "60 days", "--files", "30 days"])
    };
    assert_has(&printed("a  -- b"), &["/a  -- b` SET TBLPROPERTIES"]);
    assert_has(&printed("a\nb"), &["In Spark SQL: a statement with control characters"]);
}
