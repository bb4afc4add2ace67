//! Tests restore, vacuum, optimize and retention on tables with modern features.

mod damage;
mod full_disk;
mod needed_files;
mod other_tables;
mod races;

use std::sync::Arc;

use deltaglass_core::model::time;
use deltaglass_maintain::vacuum::{self, Vacuum};
use deltaglass_table::Table;
use serde_json::json;

use crate::support::*;

fn operations(fixture: &Fixture) -> Vec<String> {
    fixture.table().index.commits.iter().filter_map(|commit| commit.operation().map(String::from)).collect()
}

/// The paths that a vacuum would delete.
fn to_delete(table: &Arc<Table>, retention: Option<i64>) -> Vec<String> {
    let plan = Vacuum::plan(&vacuum::inventory(table, &quiet()).unwrap(), retention, &quiet()).unwrap();
    plan.to_delete.into_iter().map(|file| file.path).collect()
}

#[test]
fn a_plan_changes_nothing_and_applying_it_logs_sparks_operation_names() {
    let fixture = Fixture::people();
    let commands: [&[&str]; 4] = [
        &["optimize"],
        &["restore", "--to", "3"],
        &["vacuum"],
        &["retention", "--log", "60 days", "--files", "2 weeks"],
    ];
    for command in commands.map(|command| [command, &[fixture.path()]].concat()) {
        let before = contents(&fixture.root);
        assert_has(&output(&command), &["Nothing has been changed", "In Spark SQL"]);
        assert_has(&refusal(&[&command[..], &["--yes", "--read-only"]].concat()), &["--read-only"]);
        assert_eq!(contents(&fixture.root), before);
        output(&[&command[..], &["--yes"]].concat());
    }
    assert_eq!(operations(&fixture)[5..], ["OPTIMIZE", "RESTORE", "VACUUM START", "VACUUM END", "SET TBLPROPERTIES"]);
    assert_eq!(fixture.table().latest().unwrap().definition.file_retention(), Ok(14 * time::DAY));
    assert_eq!(delta_rs_rows(&fixture.table().latest().unwrap()), ["3,Cy", "4,Di"]);
}

#[test]
fn maintenance_works_with_mapping_vectors_and_in_commit_timestamps() {
    let fixture = Fixture::empty();
    let future = time::now() + time::HOUR;
    let properties = json!({ "delta.columnMapping.mode": "name", "delta.enableInCommitTimestamps": "true" });
    fixture.commit([
        json!({ "commitInfo": { "inCommitTimestamp": future } }),
        protocol(&["columnMapping", "deletionVectors"], &["inCommitTimestamp", "domainMetadata", "checkConstraints"]),
        metadata(vec![mapped("id", "long", 1)], &[], properties),
        fixture.add("a.parquet", "col-1 long", "1\n2"),
        fixture.add("b.parquet", "col-1 long", "3"),
    ]);
    fixture.add("orphan.parquet", "col-1 long", "9");
    delete_with_vectors(&fixture.at(0), "id = 2");
    output(&["optimize", fixture.path(), "--yes"]);
    assert_eq!((fixture.rows().concat(), fixture.at(2).totals().files), ("13".into(), 1));
    output(&["restore", fixture.path(), "--to", "1", "--yes"]);
    assert_eq!(json_lines(&["vacuum", fixture.path(), "--yes", "--json"])[0]["path"], "orphan.parquet");
    assert_eq!(fixture.rows().concat(), "13");
    let times =
        Vec::from_iter(fixture.table().index.commits.iter().map(|commit| commit.in_commit_time().unwrap() - future));
    assert_eq!(times, [0, 1, 2, 3, 4, 5]);
}

#[test]
fn a_feature_that_cannot_be_honoured_is_named() {
    for (feature, command) in
        [("timeCrystals", "vacuum"), ("catalogManaged", "optimize"), ("liquid", "optimize"), ("liquid", "checkpoint")]
    {
        let fixture = Fixture::people();
        fixture.commit([protocol(&[], &[feature])]);
        let before = contents(&fixture.root);
        assert_has(&refusal(&[command, fixture.path(), "--yes"]), &[feature]);
        assert_eq!(contents(&fixture.root), before);
    }
}

#[test]
fn restore_brings_back_the_schema_but_never_lowers_an_identity_counter() {
    let fixture = Fixture::empty();
    let id = |mark| json!({ "name": "id", "type": "long", "nullable": true, "metadata": { "delta.identity.step": 1, "delta.identity.highWaterMark": mark } });
    fixture.commit([protocol(&[], &["identityColumns"]), metadata(vec![id(5)], &[], json!({}))]);
    fixture.commit([metadata(vec![id(50), field("extra", "string")], &[], json!({}))]);
    assert_has(&output(&["restore", fixture.path(), "--to", "0", "--yes"]), &["drops the column extra"]);
    let schema = fixture.at(2).definition.schema().unwrap();
    assert_eq!((schema.columns.len(), &schema.columns[0].metadata["delta.identity.highWaterMark"]), (1, &json!(50)));
}

#[test]
fn vacuum_leaves_files_that_do_not_belong_to_the_table() {
    let fixture = Fixture::people();
    for path in ["_hidden/a.parquet", "inner/a.parquet", "orphan.parquet"] {
        fixture.add(path, ID_NAME, "9,Zed");
    }
    std::fs::create_dir(fixture.root.join("inner/_delta_log")).unwrap();
    std::fs::write(fixture.root.join("notes.txt"), "mine").unwrap();
    set_time(&fixture.root.join("notes.txt"), days_ago(99));
    let to_delete = json_lines(&["vacuum", fixture.path(), "--json"]);
    let pairs =
        Vec::from_iter(to_delete.iter().map(|line| (line["path"].as_str().unwrap(), line["reason"].as_str().unwrap())));
    assert_eq!(pairs, [("a.parquet", "expired"), ("orphan.parquet", "never-committed")]);
}

#[test]
fn the_doctor_finds_wrong_sizes_small_files_and_bad_retention() {
    let fixture = Fixture::people();
    assert_eq!(run(&["doctor", fixture.path()]).status, 0);
    let small = Vec::from_iter((0..200).map(|at| fixture.add(&format!("{at}.parquet"), ID_NAME, "1,Ann")));
    fixture.commit(small.into_iter().chain([metadata(
        fields(ID_NAME),
        &[],
        json!({ "delta.logRetentionDuration": "2 months" }),
    )]));
    std::fs::write(fixture.root.join("d.parquet"), "short").unwrap();
    std::fs::remove_file(fixture.root.join("e.parquet")).unwrap();
    let ran = run(&["doctor", fixture.path(), "--json"]);
    assert_eq!(ran.status, 1);
    assert_has(&ran.out, &["wrong-size", "missing-file", "small-files", "bad-retention"]);
}
