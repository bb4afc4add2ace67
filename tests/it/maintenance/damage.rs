//! While the latest version is damaged, vacuum deletes nothing, and the doctor says why.

use std::fs;

use deltaglass_query::analysis::footprint::Footprint;
use serde_json::{Value, json};

use super::to_delete;
use crate::support::bucket::MemoryBucket;
use crate::support::*;

#[track_caller]
fn assert_blocked(fixture: &Fixture, cause: &str, code: &str) {
    let before = contents(&fixture.root);
    let ran = run(&["vacuum", fixture.path(), "--retain-hours", "0", "--force", "--yes"]);
    assert_has(&ran.out, &["Nothing can be deleted: vacuum must hold back"]);
    assert_has(&ran.err, &[cause]);
    assert_eq!(contents(&fixture.root), before);
    assert_eq!(to_delete(&MemoryBucket::of(&fixture.root).table(), Some(0)).len(), 0);
    assert_eq!(Footprint::of(&fixture.table().latest().unwrap(), &quiet()).unwrap().reclaimable.files, 0);
    assert_has(&run(&["doctor", fixture.path()]).out, &[&format!(" {code}: ")]);
}

fn cut_in_half(path: &std::path::Path) {
    let content = fs::read(path).unwrap();
    fs::write(path, &content[..content.len() / 2]).unwrap();
}

#[test]
fn a_live_file_that_is_missing_or_cut_keeps_every_other() {
    let fixture = Fixture::people();
    cut_in_half(&fixture.root.join("c.parquet"));
    assert_blocked(&fixture, "The live file c.parquet is damaged", "wrong-size");
    fs::remove_file(fixture.root.join("c.parquet")).unwrap();
    assert_blocked(&fixture, "lacks 1 file: c.parquet", "missing-file");
    fixture.commit([remove("c.parquet", days_ago(0))]);
    assert_eq!(to_delete(&fixture.table(), None), ["a.parquet"]);
}

#[test]
fn a_sound_file_whose_size_is_logged_wrongly_keeps_nothing() {
    let fixture = Fixture::people();
    fixture.commit([with(fixture.add("f.parquet", ID_NAME, "6,Flo"), json!({ "size": 1 }))]);
    assert_eq!(to_delete(&fixture.table(), None), ["a.parquet"]);
}

#[test]
fn a_live_vector_that_is_missing_or_cut_keeps_the_one_before() {
    let fixture = Fixture::defined(ID_NAME);
    fixture.commit([protocol(&["deletionVectors"], &[]), fixture.add("a.parquet", ID_NAME, "1,Ann\n2,Bob\n3,Cy")]);
    delete_with_vectors(&fixture.at(1), "id = 1");
    delete_with_vectors(&fixture.at(2), "id = 2");
    let vector = fixture.root.join(fixture.at(3).files().next().unwrap().vector_path().unwrap());
    cut_in_half(&vector);
    assert_blocked(&fixture, "is damaged", "bad-vector");
    fs::remove_file(vector).unwrap();
    assert_blocked(&fixture, "lacks 1 file", "bad-vector");
}

fn write_checksum(fixture: &Fixture, version: u64, content: &Value) {
    fs::write(fixture.log_file(version).with_extension("crc"), format!("{content:#}")).unwrap();
}

/// Builds the correct content of a version's checksum file.
fn checksum(fixture: &Fixture, version: u64) -> Value {
    let snapshot = fixture.at(version);
    let files = Vec::from_iter(snapshot.files().map(|file| json!({ "path": file.path })));
    json!({ "numFiles": snapshot.totals().files, "tableSizeBytes": snapshot.totals().bytes(), "allFiles": files })
}

#[test]
fn a_log_that_has_lost_an_add_disagrees_with_its_checksum_even_after_more_commits() {
    for (lists_files, cause) in [(true, "lists e.parquet, which the log lacks"), (false, "counts 3 files")] {
        let fixture = Fixture::people();
        let mut content = checksum(&fixture, 4);
        if !lists_files {
            content["allFiles"] = Value::Null;
        }
        write_checksum(&fixture, 4, &content);
        assert_eq!(to_delete(&fixture.table(), None), ["a.parquet"]);
        fs::write(fixture.log_file(4), info("WRITE", days_ago(9)).to_string()).unwrap();
        assert_blocked(&fixture, cause, "wrong-checksum");
        fixture.commit([fixture.add("f.parquet", ID_NAME, "6,Flo")]);
        write_checksum(&fixture, 5, &json!("no checksum"));
        assert_blocked(&fixture, cause, "wrong-checksum");
    }
}

#[test]
fn a_checksum_shows_that_the_last_commit_is_gone_but_not_one_that_has_just_landed() {
    let fixture = Fixture::people();
    let stale = fixture.table();
    fixture.commit([info("WRITE", days_ago(8))]);
    write_checksum(&fixture, 5, &checksum(&fixture, 5));
    assert_eq!(to_delete(&stale, None), ["a.parquet"]);
    fs::remove_file(fixture.log_file(5)).unwrap();
    assert_blocked(&fixture, "The log ends at version 4", "wrong-checksum");
}

#[test]
fn a_pointer_past_the_logs_end_shows_that_commits_are_gone() {
    let fixture = Fixture::people();
    fixture.writer().checkpoint().unwrap();
    fs::remove_file(fixture.log_file(4).with_extension("checkpoint.parquet")).unwrap();
    assert_eq!(to_delete(&fixture.table(), None), ["a.parquet"]);
    fs::remove_file(fixture.log_file(4)).unwrap();
    assert_blocked(&fixture, "_last_checkpoint names version 4", "stale-last-checkpoint");
}
