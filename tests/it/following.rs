//! Tests following a table while others write to it.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use deltaglass_table::table::{Table, Update, list_log};
use egui::Key;

use crate::support::driver::Driver;
use crate::support::*;

#[test]
fn an_extended_index_equals_a_fresh_one_and_waits_for_a_whole_commit() {
    let fixture = Fixture::people();
    let table = fixture.table();
    fixture.commit([remove("c.parquet", 1), fixture.add("f.parquet", ID_NAME, "6,Flo")]);
    let whole = fs::read(fixture.log_file(5)).unwrap();
    fs::write(fixture.log_file(5), &whole[..100]).unwrap();
    assert!(matches!(table.refresh(&quiet()), Ok(Update::Same)));
    fs::write(fixture.log_file(5), whole).unwrap();
    let Ok(Update::Extended(longer)) = table.refresh(&quiet()) else { panic!("the index was not extended") };
    assert_eq!(rows_of(&longer.latest().unwrap()).unwrap(), fixture.rows());
    assert_eq!(rows_of(&table.latest().unwrap()).unwrap(), ["3,Cy", "4,Di", "5,Ed"]);
}

#[test]
fn a_cleaned_up_log_is_noticed() {
    let fixture = Fixture::people();
    fixture.writer().checkpoint().unwrap();
    let table = fixture.table();
    for version in 0..3 {
        fs::remove_file(fixture.log_file(version)).unwrap();
    }
    let Ok(Update::Reloaded(_, Some(news))) = table.refresh(&quiet()) else { panic!("the table was not reloaded") };
    assert_has(news, &["cleaned up"]);
}

#[test]
fn the_cursor_follows_only_from_the_latest_version() {
    let fixture = Fixture::people();
    let mut driver = Driver::open(&fixture.root);
    fixture.commit([fixture.add("f.parquet", ID_NAME, "6,Flo")]);
    driver.wait_for("v5 · 4 rows · 4 files · the latest");
    driver.key(Key::ArrowLeft);
    fixture.commit([remove("f.parquet", 1)]);
    driver.wait_for("v4 · 3 rows · 3 files · 2 versions behind");
}

#[test]
fn a_table_made_again_is_reloaded_and_its_plan_dropped() {
    let fixture = Fixture::people();
    let other = Fixture::defined("x long");
    let mut driver = Driver::open(&fixture.root);
    driver.click("Vacuum…");
    fs::rename(&fixture.root, fixture.sibling("old")).unwrap();
    fs::rename(&other.root, &fixture.root).unwrap();
    driver.wait_for("deleted and made again");
    driver.shows(&["v0 · 0 rows"]);
    assert!(driver.app().dialog.is_none());
}

#[test]
fn history_follow_prints_new_commits() {
    let fixture = Fixture::people();
    let mut command = program(&fixture.sibling("home"));
    let mut child = command
        .args(["history", fixture.path(), "--follow", "--limit", "1", "--json"])
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let (sender, lines) = std::sync::mpsc::channel();
    let pipe = BufReader::new(child.stdout.take().unwrap());
    std::thread::spawn(move || pipe.lines().try_for_each(|line| sender.send(line.unwrap())));
    let first = lines.recv_timeout(TIMEOUT);
    fixture.commit([info("LATER", days_ago(0))]);
    let second = lines.recv_timeout(TIMEOUT);
    child.kill().and_then(|()| child.wait()).unwrap();
    assert_has(&first.unwrap(), &["\"version\":4"]);
    assert_has(&second.unwrap(), &["\"version\":5", "LATER"]);
}

#[test]
fn a_commit_that_is_repaired_in_place_is_noticed() {
    let fixture = Fixture::people();
    let whole = fs::read(fixture.log_file(2)).unwrap();
    fs::write(fixture.log_file(2), &whole[..100]).unwrap();
    let table = fixture.table();
    assert!(matches!(table.extend(&quiet()), Ok(Update::Same)));
    fs::write(fixture.log_file(2), whole).unwrap();
    let Ok(Update::Reloaded(repaired, Some(news))) = table.extend(&quiet()) else { panic!("the repair was missed") };
    assert_has(news, &["repaired"]);
    assert_eq!(rows_of(&repaired.latest().unwrap()).unwrap(), ["3,Cy", "4,Di", "5,Ed"]);
}

#[test]
fn a_damaged_newest_commit_is_not_reloaded_again_and_again() {
    for has_checkpoint in [false, true] {
        let fixture = Fixture::people();
        if has_checkpoint {
            fixture.writer().checkpoint().unwrap();
        }
        fs::write(fixture.log_file(4), "{\"add\":").unwrap();
        assert!(matches!(fixture.table().refresh(&quiet()), Ok(Update::Same)));
    }
}

#[test]
fn a_table_deleted_file_by_file_is_not_continued_by_the_next() {
    let fixture = Fixture::people();
    let other = Fixture::people();
    // Two fixtures can be written in one millisecond, and their commits would then be the same.
    fixture.commit([info("WRITE", days_ago(2))]);
    other.commit([info("WRITE", days_ago(1))]);
    fs::remove_file(fixture.log_file(0)).unwrap();
    assert!(!fixture.table().is_continued_by(&other.table()));
    assert!(!fixture.table().is_continued_by(&Fixture::defined(ID_NAME).table()));
}

#[test]
fn a_table_that_is_being_deleted_is_not_said_to_be_made_again_or_cleaned_up() {
    for version in [0, 2, 4] {
        let fixture = Fixture::people();
        let table = fixture.table();
        fs::remove_file(fixture.log_file(version)).unwrap();
        let Ok(Update::Reloaded(_, Some(news))) = table.refresh(&quiet()) else { panic!("the loss was missed") };
        assert_has(news, &["Files were deleted from the log"]);
    }
}

#[test]
fn a_commit_that_vanished_while_the_log_was_read_does_not_linger() {
    let fixture = Fixture::people();
    let store = fixture.table().store.clone();
    let listing = list_log(&store, &quiet()).unwrap();
    fs::remove_file(fixture.log_file(4)).unwrap();
    let table = std::sync::Arc::new(Table::from_listing(store, listing, &quiet()).unwrap());
    assert_eq!(table.current(&quiet()).unwrap().latest().unwrap().version(), 3);
}

#[test]
fn f5_reloads_an_edited_commit_and_keeps_the_version() {
    let fixture = Fixture::people();
    let mut driver = Driver::open(&fixture.root);
    driver.key(Key::ArrowLeft);
    let edited = fs::read_to_string(fixture.log_file(2)).unwrap().replace("WRITE", "EDITED");
    fs::write(fixture.log_file(2), edited).unwrap();
    driver.key(Key::F5);
    driver.wait_for("Version 2: Edited");
    assert_eq!(driver.session().cursor.version(), 3);
}

#[test]
fn a_query_that_is_slower_than_the_writer_still_finishes() {
    let fixture = Fixture::people();
    let mut driver = Driver::open(&fixture.root);
    driver.click("SQL tab");
    driver.fill("Query", "SELECT count(*) + 4242 AS n FROM t, range(3000000) r WHERE t.id + r.id = 0");
    driver.harness.key_press_modifiers(egui::Modifiers::COMMAND, Key::Enter);
    // The cursor moves on before every frame, so no run of the query ends at the version that it began at.
    for _ in 0..5000 {
        let version = fixture.commit([info("WRITE", days_ago(0))]);
        driver.step_until("the next version", |driver| driver.session().cursor.version() >= version);
        if driver.session().shown.is_some() {
            return;
        }
    }
    panic!("the query never finished");
}
