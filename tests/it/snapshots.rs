//! Pins the command line's text. `INSTA_UPDATE=always cargo test snapshots` accepts a change.

use deltaglass_core::model::time::DAY;
use insta::assert_snapshot;
use serde_json::json;

use crate::support::*;

/// A table like [`Fixture::people`], in which every time is fixed.
fn people() -> Fixture {
    let fixture = Fixture::empty();
    let day = |day: i64| deltaglass_core::model::typed_time::parse("2024-03-01").unwrap() + day * DAY;
    let commits = [
        vec![info("CREATE TABLE", day(0)), plain_protocol(), metadata(fields(ID_NAME), &[], json!({}))],
        vec![info("WRITE", day(1)), fixture.add("a.parquet", ID_NAME, "1,Ann\n2,Bob")],
        vec![info("UPDATE", day(2)), remove("a.parquet", day(2)), fixture.add("b.parquet", ID_NAME, "1,Anna\n3,Cy")],
        vec![info("WRITE", day(3)), fixture.add("c.parquet", ID_NAME, "4,")],
    ];
    for actions in commits {
        let version = fixture.commit(actions);
        set_time(&fixture.log_file(version), day(version as i64));
    }
    fixture
}

/// Runs commands in turn on one table, as a terminal would show them. `TABLE` stands for its path.
fn transcript(commands: &[&[&str]]) -> String {
    let fixture = people();
    let mut text = String::new();
    for command in commands {
        let arguments: Vec<&str> =
            command.iter().map(|&word| if word == "TABLE" { fixture.path() } else { word }).collect();
        let ran = run(&arguments);
        text += &format!("$ deltaglass {}\n{}", command.join(" "), ran.out);
        for line in ran.err.lines() {
            text += format!("[stderr] {line}").trim_end();
            text += "\n";
        }
        text += &format!("[exit {}]\n\n", ran.status);
    }
    text.replace(fixture.path(), "TABLE")
}

#[test]
fn help() {
    assert_snapshot!(transcript(&[&["--help"], &["rows", "--help"], &["vacuum", "--help"]]));
}

#[test]
fn repair() {
    assert_snapshot!(transcript(&[
        &["trace", "TABLE", "sum(id)"],
        &["bisect", "TABLE", "max(id) > 3"],
        &["revert", "TABLE", "2"],
        &["revert", "TABLE", "2", "--yes", "--read-only"],
        &["revert", "TABLE", "2", "--json"],
        &["revert", "TABLE", "2", "--through", "3", "--yes"],
    ]));
}

#[test]
fn listings() {
    assert_snapshot!(transcript(&[
        &["history", "TABLE"],
        &["detail", "TABLE"],
        &["files", "TABLE"],
        &["diff", "TABLE", "1", "3"],
        &["log", "TABLE", "--at", "2"],
        &["doctor", "TABLE"],
        &["tables", "TABLE"],
    ]));
}

#[test]
fn listings_as_json() {
    assert_snapshot!(transcript(&[
        &["history", "TABLE", "--json", "--limit", "2"],
        &["detail", "TABLE", "--json"],
        &["files", "TABLE", "--json"],
        &["diff", "TABLE", "1", "3", "--json"],
        &["log", "TABLE", "--json"],
        &["tables", "TABLE", "--json"],
    ]));
}

#[test]
fn rows() {
    assert_snapshot!(transcript(&[
        &["rows", "TABLE"],
        &["rows", "TABLE", "--at", "2024-03-02 12:00", "--format", "jsonl"],
        &["rows", "TABLE", "--where", "id > 1", "--format", "csv"],
        &["changes", "TABLE", "1", "3", "--key", "id"],
        &["blame", "TABLE", "--where", "id = 1"],
        &["sql", "TABLE", "SELECT count(*) AS people, max(name) AS last FROM t"],
    ]));
}

#[test]
fn code() {
    assert_snapshot!(transcript(&[
        &["code", "TABLE", "--as", "spark-sql", "--at", "1"],
        &["code", "TABLE", "--as", "pyspark", "--stream"],
        &["code", "TABLE", "--as", "polars"],
    ]));
}

#[test]
fn restore() {
    assert_snapshot!(transcript(&[
        &["restore", "TABLE", "--to", "1"],
        &["restore", "TABLE", "--to", "1", "--json"],
        &["restore", "TABLE", "--to", "1", "--yes"],
        &["restore", "TABLE", "--to", "4"],
    ]));
}

#[test]
fn vacuum() {
    assert_snapshot!(transcript(&[
        &["vacuum", "TABLE"],
        &["vacuum", "TABLE", "--json"],
        &["vacuum", "TABLE", "--retain-hours", "1"],
        &["vacuum", "TABLE", "--yes"],
        &["vacuum", "TABLE"],
        &["rows", "TABLE", "--at", "1"],
    ]));
}

#[test]
fn optimize_and_retention() {
    assert_snapshot!(transcript(&[
        &["optimize", "TABLE"],
        &["optimize", "TABLE", "--yes"],
        &["optimize", "TABLE"],
        &["retention", "TABLE", "--log", "30 days", "--files", "1 day"],
        &["retention", "TABLE", "--log", "90 days", "--files", "30 days", "--yes"],
    ]));
}

#[test]
fn refusals() {
    assert_snapshot!(transcript(&[
        &["rows"],
        &["rows", "TABLE", "--at", "soon"],
        &["rows", "TABLE", "--at", "9"],
        &["rows", "TABLE", "--at", "2020-01-01"],
        &["changes", "TABLE", "1", "2", "--feed"],
        &["sql", "TABLE", "SELECT nmae FROM t"],
        &["sql", "TABLE", "DELETE FROM t"],
        &["optimize", "TABLE", "--where", "id = 1"],
        &["restore", "TABLE", "--to", "1", "--yes", "--read-only"],
    ]));
}
