//! All typed SQL is Spark SQL. Stored SQL in DataFusion's dialect does not run until the user has checked it.

use std::fs;

use deltaglass::app::Command;
use deltaglass::views::sql::examples::examples;
use deltaglass_core::model::definition::CHANGE_FEED;
use egui::{Key, Modifiers};
use serde_json::{Value, json};

use crate::support::driver::Driver;
use crate::support::*;

const MARK: &str = "was written in DataFusion's SQL";

/// The table is partitioned by `name`, and has a change data feed.
fn partitioned() -> Fixture {
    let fixture = Fixture::empty();
    let mut writer = PeerWriter::create(&fixture.root, ID_NAME, &["name"], &[(CHANGE_FEED, "true")]).unwrap();
    writer.append(rows(ID_NAME, "1,Ann\n2,Bob").unwrap()).unwrap();
    fixture
}

/// Writes a home folder of format 1, in which a tab on this table has SQL in every field.
fn old_home(fixture: &Fixture, settings: Value) -> tempfile::TempDir {
    let home = tempfile::tempdir().unwrap();
    let view = json!({
        "address": fixture.path(), "view": "Rows", "query": "SELECT 7 / 2", "query_name": "half",
        "rows_filter": "id / 2 = 2", "changes_filter": "id / 2 = 1", "measure": "max(id) / 2", "measure_filter": "id > 1",
    });
    let tabs = json!({ "format": 1, "current": fixture.path(), "tables": [view] });
    fs::write(home.path().join("tabs.json"), tabs.to_string()).unwrap();
    fs::write(home.path().join("settings.json"), settings.to_string()).unwrap();
    home
}

#[test]
fn the_command_line_reads_spark_sql_whatever_the_old_variable_says() {
    let fixture = partitioned();
    let mut command = program(&fixture.sibling("home"));
    command.args(["sql", fixture.path(), "SELECT 7 / 2 AS half", "--format", "csv"]);
    assert_eq!(output_of(command.env("DELTAGLASS_DIALECT", "datafusion")).stdout, b"half\n3.5\n");
    for command in [&["rows"][..], &["blame"], &["code", "--as", "pyspark"]] {
        let with = |condition| [command, &[fixture.path(), "--where", condition]].concat();
        assert_has(&output(&with("name = \"Bob\"")), &["Bob"]);
        assert_has(&refusal(&with("\"name\" = 'Bob'")), &["`name`", "'name'"]);
    }
}

#[test]
fn a_date_without_quotes_is_refused() {
    let fixture = Fixture::defined("day date");
    fixture.commit([fixture.add("a.parquet", "day date", "2026-03-01\n2026-03-03")]);
    assert_has(&refusal(&["rows", fixture.path(), "--where", "day > 2026-03-02"]), &["do not go together"]);
}

#[test]
fn the_window_reads_spark_sql_in_the_filter_the_query_and_the_copied_code() {
    let fixture = Fixture::people();
    let mut driver = Driver::open(&fixture.root);
    driver.key(Key::Num1);
    driver.enter("Filter", "name = \"Cy\"");
    driver.shows(&["The filter matches 1 row"]);
    driver.run(Command::CopyCode);
    driver.shows(&["WHERE name = \"Cy\";"]);
    driver.click("Polars");
    driver.shows(&[r#"filter(pl.col("name") == pl.lit("Cy"))"#]);
    driver.key(Key::Escape);
    driver.key(Key::Num5);
    driver.fill("Query", "SELECT \"Cy\"");
    driver.press(Modifiers::COMMAND, Key::Enter);
    driver.shows(&["1 row at v4"]);
    assert!(!driver.text().contains("DataFusion"));
}

#[test]
fn a_tab_in_the_old_dialect_keeps_its_sql_and_runs_none_of_it_until_asked() {
    let fixture = Fixture::people();
    let home = old_home(&fixture, json!({ "format": 1, "dialect": "datafusion" }));
    // A command that saves the settings must not make the tabs forget their dialect.
    assert_eq!(run_in(home.path(), &["cache", "--limit", "5mb"]).status, 0);
    let mut driver = Driver::launch(home, None, false).restart(None);

    driver.shows(&["id / 2 = 2", MARK, "Version 4 has 3 rows"]);
    driver.enter("Filter", "id div 2 = 2");
    driver.shows(&["The filter matches 2 rows"]);
    assert!(!driver.text().contains(MARK));
    driver.click("Changes tab");
    driver.shows(&["id / 2 = 1", MARK]);
    driver.click("SQL tab");
    driver.shows(&["SELECT 7 / 2", MARK]);
    assert!(driver.session().shown.is_none());
    driver.click("Trace tab");
    driver.shows(&["max(id) / 2", "id > 1", MARK]);
    assert!(driver.session().views.trace.curve.is_none());
    driver.click("Run the trace");
    assert_eq!(driver.session().views.trace.curve.as_ref().unwrap().question.measure, "max(id) / 2");

    let mut driver = driver.restart(None);
    assert!(!driver.text().contains(MARK));
    driver.run(Command::Close);
    assert_eq!(driver.app().settings.datafusion_queries, ["SELECT 7 / 2"]);
}

#[test]
fn a_tab_in_spark_sql_is_not_marked_and_its_trace_still_waits() {
    let fixture = Fixture::people();
    let mut driver = Driver::launch(old_home(&fixture, json!({ "format": 1 })), None, false).restart(None);
    driver.shows(&["The filter matches 1 row"]);
    driver.click("Trace tab");
    assert!(driver.session().views.trace.curve.is_none() && !driver.text().contains(MARK));
    driver.click("Run the trace");
    assert!(driver.session().views.trace.curve.is_some());
}

#[test]
fn a_stored_query_in_the_old_dialect_opens_without_running() {
    let fixture = Fixture::people();
    let saved = json!([
        { "name": "new", "text": "SELECT 1", "dialect": "spark" },
        { "name": "old", "text": "SELECT 9 / 2", "dialect": "datafusion" },
    ]);
    let settings =
        json!({ "format": 1, "queries": ["SELECT 5 / 2"], "spark_queries": ["SELECT 2"], "saved_queries": saved });
    let mut driver = Driver::launch(old_home(&fixture, settings), None, false).restart(None);
    driver.click("SQL tab");
    for (name, runs) in [
        ("Saved query new", true),
        ("Earlier query SELECT 5 / 2, in DataFusion's SQL", false),
        ("Earlier query SELECT 2", true),
        ("Saved query old, in DataFusion's SQL", false),
    ] {
        driver.click("Queries");
        driver.click(name);
        assert_eq!((driver.session().shown.is_some(), driver.text().contains(MARK)), (runs, !runs), "{name}");
    }
    driver.click("Run");
    assert_eq!(sorted_rows(&*driver.session().shown.as_ref().unwrap().source).unwrap(), ["4.5"]);
    driver.click("Save changes");
    assert!(driver.app().settings.saved_queries.iter().all(|query| !query.is_datafusion));
}

#[test]
fn a_rows_history_is_headed_by_a_filter_that_finds_it() {
    let fixture = Fixture::defined("note string");
    fixture.commit([fixture.add("a.parquet", "note string", "it's a\\n ${x}\nother")]);
    let mut driver = Driver::open(&fixture.root);
    driver.key(Key::Num1);
    let filter = r"note = 'it\'s a\\n $\{x}'";
    driver.enter("Filter", filter);
    driver.click_cell(0);
    driver.shows(&["The filter matches 1 row", &format!("History of {filter}"), "+ inserted"]);
}

#[test]
fn every_example_runs() {
    let fixture = partitioned();
    let driver = Driver::open(&fixture.root);
    let examples = examples(&driver.session().cursor);
    assert_eq!(examples.len(), 6);
    for example in examples {
        output(&["sql", fixture.path(), &example.text]);
    }
}
