//! The console says what a statement did to the files, undoes it, and never leaves its sandbox.

use super::Desk;
use crate::support::*;

#[test]
fn each_reply_says_what_happened_to_the_files() {
    let mut desk = Desk::people();
    for (statement, reply) in [
        ("insert into PEOPLE values ('Carol; Jr', 29);", "Version 2: added file b, with 1 row."),
        (
            "UPDATE people SET age = 35 WHERE age = 34",
            "Version 3: replaced file a with file c. It changed 1 row and copied 1 other row.",
        ),
        ("SELECT max(age) FROM people WHERE age > 30", "The answer is 35. The condition had to read 1 of 2 files."),
        ("SELECT * FROM people VERSION AS OF 1", "2 rows, from version 1."),
        ("OPTIMIZE people", "Version 4: replaced files b and c with file d, with the same rows."),
        ("DELETE FROM people", "Version 5: removed file d, with 3 rows."),
        ("RESTORE people VERSION AS OF 4", "Version 6: added file d again, with 3 rows."),
        ("ALTER TABLE people ADD COLUMN city STRING", "Version 7: changed the columns, but no data file."),
        ("SET spark.databricks.delta.retentionDurationCheck.enabled=false", "The retention check is off."),
        ("-- old files\nvacuum people retain 0 hours dry run", "A vacuum would delete files a, b and c."),
        ("cat people/_delta_log/2.json", "people/_delta_log/00000000000000000002.json has 2 actions."),
        ("DROP TABLE people", "Deleted the folder of people, with its log and its data files."),
    ] {
        assert_eq!(desk.says(statement), reply);
    }
}

#[test]
fn undo_puts_back_every_byte_and_time() {
    let mut desk = Desk::people();
    let mut states = Vec::new();
    for statement in [
        "UPDATE people SET age = 1",
        "deltaglass checkpoint people --yes",
        "CREATE TABLE kept.day (day LONG, n LONG) PARTITIONED BY (day); INSERT INTO kept.day VALUES (1, 1)",
        "SET spark.databricks.delta.retentionDurationCheck.enabled = false; VACUUM people RETAIN 0 HOURS",
        "deltaglass checkpoint people --yes",
        "rm people/_delta_log/0.json",
        "DROP TABLE people",
    ] {
        states.push(desk.files());
        desk.says(statement);
        desk.says("SHOW TABLES");
    }
    while let Some(state) = states.pop() {
        desk.sandbox.undo(&quiet()).unwrap();
        assert!(desk.files() == state, "{} undos from the start", states.len());
    }
    assert!(!desk.sandbox.can_undo());
    assert_has(&desk.refuses("VACUUM people RETAIN 0 HOURS"), &["shorter than the table's retention"]);
}

#[test]
fn a_wrong_statement_gets_a_beginners_message_and_changes_nothing() {
    let mut desk = Desk::people();
    for (statement, message) in [
        ("SELEC * FROM people", "No statement starts with SELEC. Did you mean SELECT?"),
        ("DELETE people WHERE age = 1", "needs FROM. It should look like this: DELETE FROM people WHERE name = 'Bob'"),
        ("UPDATE people SET age = 1 WHERE name = Bob", "name (string) and age (long). Text needs single quotes."),
        ("INSERT INTO people VALUES ('Carol, 29)", "A quote is not closed."),
        ("INSERT INTO people VALUES (‘Carol’, 29)", "Use straight quotes"),
        ("INSERT INTO people VALUES ('Carol')", "The columns of people are name (string) and age (long)."),
        ("INSERT INTO people VALUES ('Carol', 'old')", "'old' is not a valid bigint"),
        ("UPDATE peple SET age = 1", "Did you mean `people`?"),
        ("VACUUM people RETAIN 3 DAYS", "It should look like this: VACUUM people RETAIN 168 HOURS"),
        ("RESTORE people TO VERSION AS OF 9", "ersion 9"),
        ("SET spark.sql.ansi.enabled = false", "has no setting"),
        ("deltaglass vacuum people", "Type help"),
        ("rm people/z.parquet", "There is no file people/z.parquet."),
        ("INSERT INTO people VALUES ('Carol', 29); DELETE FROM nobody", "no table `nobody`"),
        ("INSERT INTO people SELECT 'x', id FROM range(100000000000)", "at most 100,000 rows"),
    ] {
        assert_has(&desk.refuses(statement), &[message]);
    }
    assert!(!desk.sandbox.can_undo());
}

#[test]
fn no_statement_reads_or_writes_outside_the_sandbox() {
    let other = Fixture::people();
    let (path, new) = (other.path().replace('\\', "/"), other.sibling("new").to_str().unwrap().replace('\\', "/"));
    let before = other.rows();
    let mut desk = Desk::people();
    for statement in [
        "SELECT * FROM delta.`PATH`",
        "SELECT * FROM parquet.`PATH`",
        "SELECT * FROM json.`PATH/_delta_log/*.json`",
        "SELECT * FROM IDENTIFIER('delta.`PATH`')",
        "SELECT * FROM table_changes('delta.`PATH`', 0)",
        "DESCRIBE HISTORY delta.`PATH`",
        "DELETE FROM delta.`PATH`",
        "A: DELETE FROM delta.`PATH`",
        "INSERT INTO people SELECT name, id FROM delta.`PATH`",
        "INSERT WITH SCHEMA EVOLUTION INTO people BY NAME SELECT name FROM delta.`PATH`",
        "CREATE TABLE delta.`NEW` (id LONG)",
        "CREATE TABLE moved (id LONG) LOCATION 'NEW'",
        "CREATE TABLE moved (id LONG) LOCATION '../moved'",
        "deltaglass clone people NEW --yes",
        "deltaglass clone people ../copy --yes",
        "cat PATH/_delta_log/00000000000000000000.json",
        "rm PATH/_delta_log/00000000000000000000.json",
        "rm people/../../.lock",
    ] {
        assert_has(&desk.refuses(&statement.replace("PATH", &path).replace("NEW", &new)), &["sandbox"]);
    }
    for statement in [
        "VACUUM delta.`PATH`",
        "DROP TABLE `PATH`",
        "deltaglass find PATH Ann",
        "stream PATH people",
        "CREATE TABLE `../up` (id LONG)",
    ] {
        desk.refuses(&statement.replace("PATH", &path));
    }
    assert!(other.rows() == before && !other.sibling("new").exists());
}

#[test]
fn a_stream_that_crashes_at_any_step_loses_and_doubles_nothing() {
    for crash in ["before-commit", "after-commit"] {
        let mut desk = Desk::people();
        desk.says("CREATE TABLE copy (name STRING, age LONG); DELETE FROM people WHERE name = 'Bob'");
        assert_has(&desk.says(&format!("stream people copy --crash {crash}")), &["crashed"]);
        desk.says("INSERT INTO people VALUES ('Carol', 29); stream people copy");
        assert_eq!(desk.rows("copy"), ["Alice 28", "Carol 29"]);
    }
}
