//! Tests the repair of commits, checkpoints and checksums.

use deltaglass_core::ErrorKind;
use deltaglass_core::model::At;

use super::*;
use crate::faults::CHECKPOINT;

const ALL: &str = "1 2 3 4 5 6";

fn checkpoint(fixture: &Fixture) -> std::path::PathBuf {
    CHECKPOINT(&fixture.table()).apply(Consents::ALL, &quiet()).unwrap();
    fixture.log_file(fixture.table().latest_version()).with_extension("checkpoint.parquet")
}

/// Writes the latest version's checksum.
fn checksum(fixture: &Fixture, lists_files: bool) {
    let latest = fixture.table().latest().unwrap();
    let adds = (0..=latest.version()).flat_map(|version| fixture.actions(version, "add"));
    let live = adds.filter(|add| latest.files().any(|file| add["path"] == *file.path)).collect_vec();
    let bytes = latest.totals().bytes();
    let sums = json!({ "numFiles": live.len(), "tableSizeBytes": bytes, "allFiles": lists_files.then_some(live) });
    fs::write(fixture.log_file(latest.version()).with_extension("crc"), sums.to_string()).unwrap();
}

/// Version 4 replaces 5 and 6 by 7.
fn overwritten() -> Fixture {
    let fixture = pairs();
    fixture.commit([
        info("UPDATE", days_ago(1)),
        remove("c.parquet", days_ago(1)),
        fixture.add("d.parquet", "id long", "7"),
    ]);
    set_time(&fixture.root.join("d.parquet"), days_ago(0));
    fixture
}

#[test]
fn a_cut_commit_is_finished_or_left_out_and_its_version_is_never_used_again() {
    let broken = || {
        let fixture = overwritten();
        cut(&fixture.log_file(4), 30);
        fixture
    };
    assert_eq!(asked(broken), [ALL, "1 2 3 4 7"]);
    let fixture = broken();
    let plan = plan_repair(&fixture.table(), Some(Doubtful::Drop)).unwrap();
    let unconfirmed = plan.apply(Consents { moves_log_files: false, ..Consents::ALL }, &quiet());
    assert_eq!(unconfirmed.unwrap_err().kind, ErrorKind::Denied);
    repaired(&fixture, Some(Doubtful::Drop));
    assert_eq!(fixture.table().latest_version(), 5);
    assert!(fixture.table().snapshot_at(At::Version(4)).is_err());
    assert_eq!(rows_of(&fixture.at(2)).unwrap().len(), 4);
    // The file that was dropped is kept for the retention, and the table takes writes again.
    output(&["vacuum", fixture.path(), "--yes"]);
    assert!(fixture.root.join("d.parquet").exists() && fixture.root.join("_deltaglass_set_aside/5").exists());
    fixture.edit("INSERT INTO t VALUES (8)");
}

#[test]
fn a_checksum_settles_what_a_lost_commit_did() {
    for lists_files in [true, false] {
        let fixture = overwritten();
        checksum(&fixture, lists_files);
        cut(&fixture.log_file(4), 30);
        assert_eq!(repaired(&fixture, None).1, "1 2 3 4 7");
    }
    let fixture = overwritten();
    fixture.commit([info("WRITE", days_ago(0))]);
    checksum(&fixture, true);
    fs::remove_file(fixture.log_file(4)).unwrap();
    assert_eq!(repaired(&fixture, None).1, "1 2 3 4 7");
}

#[test]
fn a_commit_that_lost_its_last_line_gets_it_back_from_a_checksum_or_a_checkpoint() {
    let witnesses: [fn(&Fixture); 3] =
        [|own| checksum(own, true), |own| checksum(own, false), |own| drop(checkpoint(own))];
    for witness in witnesses {
        let fixture = overwritten();
        witness(&fixture);
        let text = fs::read_to_string(fixture.log_file(4)).unwrap();
        fs::write(fixture.log_file(4), text.lines().take(2).join("\n")).unwrap();
        let (plan, rows) = repaired(&fixture, None);
        assert_eq!((plan.rows_regained(), &*rows), (Some(1), "1 2 3 4 7"));
    }
}

#[test]
fn a_lost_delete_is_asked_about_although_it_left_no_file() {
    let broken = || {
        let fixture = pairs();
        fixture.commit([remove("a.parquet", 1)]);
        fixture.commit([info("WRITE", days_ago(0))]);
        fs::remove_file(fixture.log_file(4)).unwrap();
        fixture
    };
    assert_eq!(asked(broken), [ALL, ALL]);
}

#[test]
fn files_of_a_lost_commit_get_their_partitions_and_old_orphans_stay_out() {
    let broken = || {
        let fixture = Fixture::created("(id LONG, day STRING) PARTITIONED BY (day)");
        fixture.add("day=old/orphan.parquet", "id long", "9");
        for row in ["1, 'a b'", "2, 'x/y'", "3, NULL"] {
            fixture.edit(&format!("INSERT INTO t VALUES ({row})"));
        }
        fs::remove_file(fixture.log_file(2)).unwrap();
        fs::write(fixture.log_file(3), "").unwrap();
        fixture
    };
    assert_eq!(asked(broken), ["1,a b", "1,a b 2,x/y 3,"]);
}

#[test]
fn a_commit_that_an_editor_reformatted_loses_nothing() {
    let fixture = overwritten();
    let text = fs::read_to_string(fixture.log_file(4)).unwrap();
    let pretty = text.lines().map(|line| format!("{:#}\r", serde_json::from_str::<Value>(line).unwrap())).join("");
    fs::write(fixture.log_file(4), pretty).unwrap();
    assert_eq!(repaired(&fixture, None).1, "1 2 3 4 7");
}

#[test]
fn a_compacted_file_stands_in_for_a_lost_commit() {
    let fixture = pairs();
    let both = [2, 3]
        .map(|version| fixture.actions(version, "add")[0].clone())
        .map(|add| format!("{}\n", json!({ "add": add })));
    fs::write(fixture.log_file(2).with_extension(format!("{:020}.compacted.json", 3)), both.concat()).unwrap();
    fs::remove_file(fixture.log_file(2)).unwrap();
    assert_eq!(repaired(&fixture, None).1, ALL);
}

#[test]
fn a_log_that_lost_its_start_takes_its_schema_from_the_files() {
    let without = |versions: &'static [u64]| {
        move || {
            let fixture = pairs();
            versions.iter().for_each(|&version| fs::remove_file(fixture.log_file(version)).unwrap());
            fixture
        }
    };
    assert_eq!(asked(without(&[0])), [ALL, ALL]);
    assert_eq!(asked(without(&[0, 1])), ["3 4 5 6", ALL]);
    let cleaned = || {
        let fixture = pairs();
        cut(&checkpoint(&fixture), 50);
        (0..3).for_each(|version| fs::remove_file(fixture.log_file(version)).unwrap());
        fixture
    };
    assert_eq!(asked(cleaned), ["5 6", ALL]);
    let cut_first = || {
        let fixture = pairs();
        cut(&fixture.log_file(0), 30);
        fixture
    };
    assert_eq!(asked(cut_first), [ALL, ALL]);
    let also_cut = || {
        let fixture = without(&[0])();
        cut(&fixture.log_file(1), 30);
        fs::write(fixture.root.join("damaged.parquet"), "PAR1 and no more").unwrap();
        fixture
    };
    assert_eq!(asked(also_cut), ["3 4 5 6", ALL]);
}

#[test]
fn a_log_without_any_commit_points_to_convert() {
    let fixture = pairs();
    (0..4).for_each(|version| fs::remove_file(fixture.log_file(version)).unwrap());
    assert_has(&refusal(&["repair", fixture.path()]), &["holds no commits", "`convert`"]);
    output(&["convert", fixture.path(), "--yes"]);
    assert_eq!(fixture.rows().len(), 6);
}

#[test]
fn an_unnamed_file_of_another_time_is_counted_and_not_added() {
    let fixture = pairs();
    fixture.add("stray.parquet", ID_NAME, "9,Ivy");
    set_time(&fixture.root.join("stray.parquet"), days_ago(5000));
    fs::remove_file(fixture.log_file(2)).unwrap();
    assert_has(&run(&["repair", fixture.path(), "--doubtful", "keep"]).err, &["leaves out 1 data file"]);
    assert_eq!(repaired(&fixture, Some(Doubtful::Keep)).1, ALL);
}

#[test]
fn faults_before_a_sound_checkpoint_cost_no_row() {
    let fixture = pairs();
    checkpoint(&fixture);
    cut(&fixture.log_file(1), 30);
    fs::remove_file(fixture.log_file(2)).unwrap();
    assert_eq!(repaired(&fixture, None).1, ALL);
}

#[test]
fn a_bad_checkpoint_or_pointer_is_replaced() {
    let faults: [fn(&Path); 5] = [
        |file| cut(file, 50),
        |file| fs::write(file, "").unwrap(),
        |file| fs::remove_file(file).unwrap(),
        |file| fs::write(file.with_file_name("_last_checkpoint"), "{").unwrap(),
        |file| fs::write(file.with_file_name("_last_checkpoint"), r#"{"version":9,"size":1}"#).unwrap(),
    ];
    for fault in faults {
        let fixture = pairs();
        fault(&checkpoint(&fixture));
        assert_eq!(repaired(&fixture, None).1, ALL);
    }
}

#[test]
fn commits_that_were_deleted_from_the_end_are_asked_about() {
    let broken = || {
        let fixture = overwritten();
        checksum(&fixture, true);
        fs::remove_file(fixture.log_file(4)).unwrap();
        fixture
    };
    assert_eq!(asked(broken), [ALL, "1 2 3 4 7"]);
}

#[test]
fn a_remove_that_missed_takes_the_file_that_was_meant() {
    let fixture = pairs();
    fixture.commit([
        info("DELETE", days_ago(1)),
        remove("/old/root/c.parquet", 1),
        fixture.add("d.parquet", "id long", "5"),
    ]);
    assert_eq!(repaired(&fixture, None).1, "1 2 3 4 5");
}

#[test]
fn the_rows_that_remain_can_be_read_and_take_no_write() {
    let fixture = overwritten();
    cut(&fixture.log_file(4), 30);
    fs::remove_file(fixture.root.join("a.parquet")).unwrap();
    let before = contents(&fixture.root);
    assert_has(&refusal(&["rows", fixture.path()]), &["deltaglass repair"]);
    let read = run(&["sql", fixture.path(), "SELECT sum(id) FROM t", "--remaining", "--format", "csv"]);
    assert_has(&(read.out + &read.err), &["18", "Incomplete"]);
    let remains = repair::remains(&fixture.table(), &quiet()).unwrap();
    assert_has(&plan_edit(&remains, "DELETE FROM t").err().unwrap().to_string(), &["Repair it first"]);
    assert_eq!(contents(&fixture.root), before);
}
