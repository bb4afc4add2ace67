//! Tests what the doctor and the window report about a damaged or misconfigured table.

use std::fs;

use deltaglass::app::Command;
use deltaglass::views::View;
use deltaglass_query::analysis::doctor::{self, Finding};
use deltaglass_table::table::availability::Availability;
use serde_json::json;

use super::message;
use crate::support::driver::Driver;
use crate::support::*;

fn findings(fixture: &Fixture) -> Vec<Finding> {
    doctor::examine(&fixture.table(), &quiet()).unwrap()
}

fn has(fixture: &Fixture, code: &str) -> bool {
    findings(fixture).iter().any(|finding| finding.code == code)
}

#[test]
fn a_missing_file_is_looked_for_under_other_encodings() {
    let fixture = Fixture::people();
    fixture.commit([fixture.add("p=a b/f.parquet", ID_NAME, "6,Flo")]);
    fs::rename(fixture.root.join("p=a b"), fixture.root.join("p=a%20b")).unwrap();
    assert_has(&message(&findings(&fixture), "missing-file"), &["p=a b/f.parquet", "look at p=a%20b/f.parquet"]);
}

#[test]
fn a_remove_of_an_unknown_file_is_reported_until_a_restore() {
    let fixture = Fixture::people();
    fixture.commit([remove("a.parquet", days_ago(1))]);
    assert!(!has(&fixture, "missed-remove"));
    fixture.commit([remove("x-d.parquet", days_ago(1)), fixture.add("f.parquet", ID_NAME, "4,Di")]);
    assert_has(&message(&findings(&fixture), "missed-remove"), &["version 6", "1 remove", "x-d.parquet"]);
    output(&["restore", fixture.path(), "--to", "5", "--yes"]);
    assert!(!has(&fixture, "missed-remove"));
}

#[test]
fn a_rearrangement_must_keep_the_count_of_rows() {
    let fixture = Fixture::people();
    output(&["optimize", fixture.path(), "--yes"]);
    assert!(!has(&fixture, "rearrangement-changed-rows"));
    fixture.commit([with(fixture.add("f.parquet", ID_NAME, "4,Di"), json!({ "dataChange": false }))]);
    assert_has(&message(&findings(&fixture), "rearrangement-changed-rows"), &["version 6"]);
}

#[test]
fn a_property_that_spark_does_not_read_is_named() {
    let keys = [
        ("deletedFileRetentionDuration", true),
        ("delta.deletedFilesRetentionDuration", true),
        ("delta.logretentionduration", true),
        ("spark.databricks.delta.properties.defaults.logRetentionDuration", true),
        ("delta.logRetentionDuration", false),
        ("owner.retention", false),
    ];
    for (key, is_ignored) in keys {
        let fixture = Fixture::people();
        fixture.commit([metadata(fields(ID_NAME), &[], json!({ key: "interval 90 days" }))]);
        let is_named = |finding: &Finding| finding.code == "ignored-property" && finding.message.contains(key);
        assert_eq!(findings(&fixture).iter().any(is_named), is_ignored, "{key}");
    }
}

#[test]
fn partition_values_outlive_their_column() {
    let fixture = super::by_city([(json!("Oslo"), 2), (json!("Lima"), 1)]);
    assert!(!has(&fixture, "stray-partition-values"));
    fixture.commit([metadata(fields("id long"), &[], json!({}))]);
    assert_has(&message(&findings(&fixture), "stray-partition-values"), &["2 live files", "city"]);
}

#[test]
fn only_a_vacuum_that_can_have_deleted_a_file_accounts_for_it() {
    let fixture = Fixture::people();
    fixture.commit([info("DELETE", days_ago(1)), remove("e.parquet", days_ago(1))]);
    let by_hand = Fixture::people();
    fs::remove_file(by_hand.root.join("a.parquet")).unwrap();
    assert_has(&message(&findings(&by_hand), "lost-versions"), &["version 1", "no vacuum in the log"]);
    assert!(!has(&by_hand, "vacuumed-versions"));
    assert_has(&refusal(&["rows", by_hand.path(), "--at", "1"]), &["No vacuum in the log"]);

    output(&["vacuum", fixture.path(), "--yes"]);
    fs::remove_file(fixture.root.join("e.parquet")).unwrap();
    assert_has(&message(&findings(&fixture), "vacuumed-versions"), &["of version 1 is", "normal after a vacuum"]);
    assert_has(&message(&findings(&fixture), "lost-versions"), &["of version 4 is"]);
    let table = fixture.table();
    let availability = Availability::check(&table, &quiet()).unwrap();
    let vacuumed = table.commit_indexes().filter(|&commit_index| availability.is_vacuumed(commit_index));
    assert_eq!(Vec::from_iter(vacuumed.map(|commit_index| table.version(commit_index))), [1]);
}

#[test]
fn a_commit_that_is_cut_off_is_never_said_to_be_gone_or_to_lack_anything() {
    let fixture = Fixture::people();
    let content = fs::read(fixture.log_file(4)).unwrap();
    fs::write(fixture.log_file(4), &content[..content.len() - 30]).unwrap();
    let mut said = output(&["log", fixture.path()]);
    assert_has(&said, &["The commit file cannot be read", "not a whole JSON object"]);
    said += &run(&["doctor", fixture.path()]).out;

    let mut driver = Driver::open(&fixture.root);
    driver.run(Command::Latest);
    driver.run(Command::Show(View::Log));
    driver.shows(&["In the log, 4.json, unreadable"]);
    driver.click("Actions");
    driver.click("Metrics and other fields");
    driver.shows(&["The commit file cannot be read", "who made it is unknown"]);
    said += &driver.text();
    for falsehood in ["is gone", "has no commitInfo", "no such action"] {
        assert!(!said.contains(falsehood), "{said}");
    }
}

#[test]
fn a_commit_from_a_fast_clock_is_named() {
    let fixture = Fixture::people();
    assert!(!has(&fixture, "fast-clock"));
    fixture.commit([info("WRITE", days_ago(-400))]);
    fixture.commit([info("WRITE", days_ago(0))]);
    assert_has(&message(&findings(&fixture), "fast-clock"), &["version 5 is"]);
}
