//! The race gives Spark's verdicts, which the Spark judge confirms on more pairs, and it changes a real table.

use deltaglass_learn::race::Verdict;

use super::Desk;
use crate::support::*;

const APPEND: &str = "INSERT INTO people VALUES ('Dan', 41)";
const UPDATE: &str = "UPDATE people SET age = 0 WHERE name = 'Bob'";
const FEED: &str = "ALTER TABLE people SET TBLPROPERTIES (delta.enableChangeDataFeed = true)";

#[test]
fn the_second_writer_retries_or_fails_by_what_it_has_read() {
    for (first, second, verdict, rows) in [
        (UPDATE, APPEND, Verdict::Retry, "Alice 28, Bob 0, Carol 29, Dan 41"),
        (APPEND, UPDATE, Verdict::ConcurrentAppendException, "Alice 28, Bob 34, Carol 29, Dan 41"),
        ("DELETE FROM people WHERE name = 'Carol'", UPDATE, Verdict::Retry, "Alice 28, Bob 0"),
        ("DELETE FROM people WHERE name < 'C'", UPDATE, Verdict::ConcurrentDeleteReadException, "Carol 29"),
        (APPEND, "OPTIMIZE people", Verdict::Retry, "Alice 28, Bob 34, Carol 29, Dan 41"),
        (FEED, APPEND, Verdict::MetadataChangedException, "Alice 28, Bob 34, Carol 29"),
        (FEED, FEED, Verdict::ProtocolChangedException, "Alice 28, Bob 34, Carol 29"),
    ] {
        let mut desk = Desk::people();
        desk.says("INSERT INTO people VALUES ('Carol', 29)");
        // B writes its files only after A has committed, and still works from the version that it read.
        let reply = desk.enter(&format!("A: {first}; B: {second}; A write; A commit"));
        assert_eq!(reply.verdict, Some(Verdict::Commit));
        let reply = desk.enter("B write\nB commit");
        assert_eq!((reply.verdict, desk.rows("people").join(", ")), (Some(verdict), rows.into()), "{second}");
        let latest = desk.sandbox.console().open("people", &quiet()).unwrap().table.latest().unwrap();
        assert_eq!(rows_of(&latest).unwrap(), delta_rs_rows(&latest));
    }
}

#[test]
fn a_crash_at_any_step_leaves_the_table_as_it_was() {
    let mut desk = Desk::people();
    assert_eq!(desk.says(&format!("A: {UPDATE}; A crash")), "A crashed, and the table is as it was.");
    assert_has(&desk.says(&format!("A: {UPDATE}; A write; A crash")), &["leaves file b behind"]);
    desk.says("SET spark.databricks.delta.retentionDurationCheck.enabled = false");
    assert_has(&desk.says("V: VACUUM people RETAIN 0 HOURS"), &["means to delete file b"]);
    let before = desk.files();
    desk.says("V crash");
    assert!(desk.files() == before && desk.rows("people") == ["Alice 28", "Bob 34"]);
    assert_has(&desk.refuses("A commit"), &["A is not running"]);
}

#[test]
fn a_vacuum_with_no_retention_breaks_the_commit_of_a_running_writer() {
    let mut desk = Desk::people();
    desk.says(&format!("SET spark.databricks.delta.retentionDurationCheck.enabled = false; A: {APPEND}"));
    assert_has(&desk.refuses("A commit"), &["has not written its files yet"]);
    desk.says("A write; V: VACUUM people RETAIN 0 HOURS; V delete");
    assert_has(&desk.says("A commit"), &["retried as version 4", "file b had been deleted"]);
    assert_has(&desk.refuses("SELECT * FROM people"), &["missing file"]);
}
