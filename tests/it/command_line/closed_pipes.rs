//! The exit status is correct even when nothing reads the output.

use std::fs;
use std::process::Stdio;

use crate::support::*;

/// Runs a command into a closed pipe, like `deltaglass … 2>&1 | head -1` after `head` has exited.
fn status_unread(fixture: &Fixture, arguments: &[&str]) -> i32 {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = program(&fixture.sibling("home"));
    command.args(arguments).stdout(writer.try_clone().unwrap()).stderr(writer);
    wait_for_exit(command.spawn().unwrap()).status.code().unwrap()
}

#[test]
fn a_listing_ends_quietly() {
    let fixture = Fixture::defined("id long");
    fixture.commit([fixture.add("a.parquet", "id long", &"123456789\n".repeat(50_000))]);
    for format in ["csv", "json", "jsonl", "arrow", "parquet"] {
        let mut command = program(&fixture.sibling("home"));
        command.args(["rows", fixture.path(), "--format", format]).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        drop(child.stdout.take());
        let ended = wait_for_exit(child);
        assert_eq!((ended.status.code(), ended.stderr), (Some(0), Vec::new()), "{format}");
    }
}

#[test]
fn a_confirmed_plan_is_applied() {
    let plans: [&[&str]; 6] = [
        &["revert", "4", "--key", "id"],
        &["restore", "--to", "3"],
        &["optimize", "--json"],
        &["vacuum", "--verbose"],
        &["retention", "--log", "60 days", "--files", "30 days"],
        &["checkpoint"],
    ];
    for plan in plans {
        let fixture = Fixture::people();
        let before = contents(&fixture.root);
        assert_eq!(status_unread(&fixture, &[&[plan[0], fixture.path(), "--yes"], &plan[1..]].concat()), 0, "{plan:?}");
        assert!(contents(&fixture.root) != before, "{plan:?}");
    }
}

#[test]
fn every_table_of_a_folder_is_visited_and_a_failure_still_shows() {
    let fixture = Fixture::people();
    let second = Fixture::people();
    let lake = fixture.sibling("");
    fs::rename(&second.root, lake.join("second")).unwrap();
    let lake = lake.to_str().unwrap();
    assert_eq!(status_unread(&fixture, &["vacuum", lake, "--yes"]), 0);
    assert!(!fixture.root.join("a.parquet").exists() && !fixture.sibling("second/a.parquet").exists());

    fs::remove_file(fixture.sibling("second/e.parquet")).unwrap();
    assert_eq!(status_unread(&fixture, &["doctor", lake]), 1);
    assert_eq!(status_unread(&fixture, &["bisect", fixture.path(), "count(*) > 9"]), 1);
    assert_eq!(status_unread(&fixture, &["optimize", fixture.path(), "--yes", "--read-only"]), 1);
}

#[test]
#[cfg(target_os = "linux")]
fn an_output_that_is_full_is_a_failure_and_changes_nothing() {
    let fixture = Fixture::people();
    let full = fs::File::options().write(true).open("/dev/full").unwrap();
    let mut command = program(&fixture.sibling("home"));
    let ended = wait_for_exit(
        command.args(["optimize", fixture.path(), "--yes"]).stdout(full).stderr(Stdio::piped()).spawn().unwrap(),
    );
    assert_eq!((ended.status.code(), fixture.table().latest_version()), (Some(1), 4));
    assert_has(&String::from_utf8_lossy(&ended.stderr), &["cannot write to standard output"]);
}
