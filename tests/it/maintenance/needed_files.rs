//! Nothing is deleted without proof that it is unneeded.

use std::fs;

use deltaglass_table::table::agreement;
use itertools::Itertools;
use serde_json::{Value, json};

use crate::support::*;

#[test]
fn while_a_live_file_is_lost_no_file_counts_as_unneeded() {
    let fixture = Fixture::people();
    fixture.commit([fixture.add("p=a b/f.parquet", ID_NAME, "6,Flo")]);
    fixture.add("orphan.parquet", ID_NAME, "9,Zed");
    fs::rename(fixture.root.join("p=a b"), fixture.root.join("p=a%20b")).unwrap();
    let ran = run(&["vacuum", fixture.path(), "--yes", "--json"]);
    assert_has(&ran.err, &["lacks 1 file: p=a b/f.parquet", "hold back 3 files"]);
    assert_eq!(ran.out, "");
    assert!(fixture.root.join("p=a%20b/f.parquet").exists() && fixture.root.join("orphan.parquet").exists());
}

#[test]
fn a_path_with_any_scheme_is_absolute() {
    for place in ["wasb://box@account/t", "adl://lake/t", "oss://bucket/t", "viewfs:/t", "s3a://bucket/t"] {
        let fixture = Fixture::people();
        let add = with(fixture.add("f.parquet", ID_NAME, "6,Flo"), json!({ "path": format!("{place}/f.parquet") }));
        fixture.commit([add]);
        let before = contents(&fixture.root);
        let cause = if place.starts_with("s3a") { "--also-read s3://bucket" } else { "cannot follow" };
        assert_has(&refusal(&["vacuum", fixture.path(), "--yes"]), &[place, cause]);
        assert_has(&refusal(&["rows", fixture.path()]), &[place, cause]);
        assert_has(&output(&["doctor", fixture.path()]), &["unreadable-rows", cause]);
        assert_eq!(json_lines(&["history", fixture.path(), "--json"])[0]["state"], "unchecked");
        assert_eq!(contents(&fixture.root), before);
    }
}

#[test]
fn a_checkpoint_that_disagrees_with_the_commits_stops_all_maintenance() {
    let fixture = Fixture::people();
    fixture.writer().checkpoint().unwrap();
    // The commits give as many files as the checkpoint, but not the same ones.
    fs::write(fixture.log_file(3), format!("{}\n", fixture.add("other.parquet", ID_NAME, "4,Di"))).unwrap();
    let before = contents(&fixture.root);
    let commands: [&[&str]; 4] =
        [&["vacuum"], &["optimize"], &["restore", "--to", "1"], &["retention", "--log", "9 days", "--files", "9 days"]];
    for command in commands {
        assert_has(
            &refusal(&[command, &[fixture.path(), "--yes"]].concat()),
            &["checkpoint.parquet", "disagree on other.parquet"],
        );
    }
    assert_has(&refusal(&["revert", fixture.path(), "2", "--yes"]), &["disagree on other.parquet"]);
    assert_has(&run(&["doctor", fixture.path()]).out, &["broken-checkpoint"]);
    assert_eq!(contents(&fixture.root), before);
}

#[test]
fn a_large_checkpoint_is_checked_against_every_file_of_the_commits() {
    let fixture = Fixture::defined(ID_NAME);
    let model = fixture.add("model.parquet", ID_NAME, "1,Ann");
    let adds = (0..5000).map(|nth| with(model.clone(), json!({ "path": format!("{nth}.parquet") }))).collect_vec();
    let version = fixture.commit(adds.clone());
    fixture.writer().checkpoint().unwrap();
    let verdict = |adds: &[Value]| {
        fs::write(fixture.log_file(version), adds.iter().join("\n")).unwrap();
        agreement::check_newest_checkpoint(&fixture.table(), &quiet()).map_err(|error| error.message)
    };
    assert_eq!(verdict(&adds), Ok(()));
    assert_has(&verdict(&adds[1..]).unwrap_err(), &["lists 5,000 files", "give 4999", "on 0.parquet"]);
    assert_has(&verdict(&adds[..4999]).unwrap_err(), &["lists 5,000 files", "give 4999", "on 4999.parquet"]);
    let with_one_more = [&adds[..], &[model]].concat();
    assert_has(&verdict(&with_one_more).unwrap_err(), &["lists 5,000 files", "give 5001", "on model.parquet"]);
    let mut with_vector = adds.clone();
    with_vector[2500]["add"]["deletionVector"] = json!({ "storageType": "p", "pathOrInlineDv": "file:///v.bin", "offset": 1, "sizeInBytes": 34, "cardinality": 1 });
    assert_has(&verdict(&with_vector).unwrap_err(), &["lists 5,000 files", "give 5000", "on 2500.parquet"]);
}

#[test]
fn a_retention_key_in_another_case_only_lengthens() {
    for (retention, is_deleted) in [("interval 1 hours", true), ("interval 25 days", false)] {
        let fixture = Fixture::people();
        let properties = json!({ "delta.deletedfileretentionduration": retention });
        fixture.commit([
            info("DELETE", days_ago(1)),
            metadata(fields(ID_NAME), &[], properties),
            remove("e.parquet", days_ago(1)),
        ]);
        output(&["vacuum", fixture.path(), "--yes"]);
        assert_eq!(fixture.root.join("a.parquet").exists(), !is_deleted);
        assert!(fixture.root.join("e.parquet").exists());
    }
}

#[test]
fn the_copied_vacuum_never_deletes_more_than_the_plan() {
    let statement = |fixture: &Fixture, hours: &str| {
        let plan = output(&["vacuum", fixture.path(), "--retain-hours", hours, "--force"]);
        plan.split_once("In Spark SQL: ").unwrap().1.trim().replace(fixture.path(), "t")
    };
    let fixture = Fixture::people();
    assert_eq!(statement(&fixture, "168"), "VACUUM delta.`t` RETAIN 168 HOURS;");
    assert_has(
        &statement(&fixture, "0.4"),
        &["retentionDurationCheck", "retentionWindowIgnore.enabled = false", "RETAIN 1 HOURS;"],
    );
    // Spark has forgotten a remove of 10 days ago, and would take its file for an orphan.
    fixture.commit([info("DELETE", days_ago(8)), remove("e.parquet", days_ago(8))]);
    assert_has(&statement(&fixture, "360"), &["RETAIN 360 HOURS DRY RUN;"]);
    for stranger in ["notes.txt", "inner/_delta_log/00000000000000000000.json"] {
        let fixture = Fixture::people();
        fs::create_dir_all(fixture.root.join(stranger).parent().unwrap()).unwrap();
        fs::write(fixture.root.join(stranger), "mine").unwrap();
        assert_eq!(statement(&fixture, "168"), "VACUUM delta.`t` RETAIN 168 HOURS DRY RUN;");
    }
}
