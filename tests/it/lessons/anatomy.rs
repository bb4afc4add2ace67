//! The anatomy joins a version's log, its files and its rows, and folds a large table.

use deltaglass_query::analysis::anatomy::{self, Anatomy};
use deltaglass_table::table::availability::Availability;
use deltaglass_table::{CommitIndex, Table};
use itertools::Itertools;

use super::Desk;
use crate::support::*;

fn drawn(table: &std::sync::Arc<Table>, commit_index: CommitIndex, named: &[String]) -> Anatomy {
    Anatomy::of(table, commit_index, &Availability::check(table, &quiet()).unwrap(), named, &quiet()).unwrap()
}

/// Files have the console's names, as in a lesson. The times of two files can be equal, and then give no order.
fn latest(desk: &Desk) -> Anatomy {
    let table = desk.sandbox.console().open("people", &quiet()).unwrap().table;
    drawn(&table, table.last_index(), &desk.sandbox.record.console.file_order["people"])
}

/// A changed cell has a star, and a column that the file lacks is a dash.
fn files(anatomy: &Anatomy) -> Vec<String> {
    let cell = |cell: &anatomy::Cell| match cell.is_stored {
        true => format!("{}{}", cell.text.as_deref().unwrap_or("null"), if cell.is_changed { "*" } else { "" }),
        false => "-".into(),
    };
    let row = |row: &anatomy::FileRow| {
        row.cells.iter().map(cell).chain(row.tag.iter().map(|tag| tag.name().into())).join(" ")
    };
    let card = |card: &anatomy::FileCard| {
        format!("{} {}: {}", card.name, card.state.name(), card.rows.iter().map(row).join(", "))
    };
    anatomy.files.iter().map(card).collect()
}

fn log(anatomy: &Anatomy) -> Vec<String> {
    let card =
        |card: &anatomy::LogCard| format!("{}: {}", card.name, card.lines.iter().map(|line| &line.text).join(", "));
    anatomy.log.iter().filter(|card| card.is_read).map(card).collect()
}

#[test]
fn an_update_shows_the_old_file_the_copy_and_the_change_data() {
    let mut desk = Desk::people();
    desk.says("ALTER TABLE people SET TBLPROPERTIES (delta.enableChangeDataFeed = true)");
    desk.says("ALTER TABLE people ADD COLUMN city STRING; UPDATE people SET age = 35 WHERE name = 'Bob'");
    let anatomy = latest(&desk);
    assert_eq!(
        files(&anatomy),
        [
            "a.parquet kept for time travel: Alice 28 -, Bob 34 -",
            "b.parquet new: Alice 28 null copied, Bob 35* null changed",
            "cdc.parquet change data: Bob 34 null preimage, Bob 35 null postimage",
        ]
    );
    assert_eq!(log(&anatomy)[4], "4.json: remove a, add b, cdc");
}

#[test]
fn vectors_checkpoints_vacuumed_files_and_files_of_no_commit_all_show() {
    let mut desk = Desk::people();
    desk.says(
        "UPDATE people SET age = age + 1; SET spark.databricks.delta.retentionDurationCheck.enabled = false;
         VACUUM people RETAIN 0 HOURS; ALTER TABLE people SET TBLPROPERTIES (delta.enableDeletionVectors = true);
         deltaglass checkpoint people --yes; DELETE FROM people WHERE name = 'Bob';
         A: INSERT INTO people VALUES ('Zoe', 1); A write; A crash",
    );
    let anatomy = latest(&desk);
    assert_eq!(
        files(&anatomy),
        [
            "a.parquet vacuumed: ",
            "b.parquet added again: Alice 29, Bob 35 hidden",
            "c.parquet no commit names it: Zoe 1"
        ]
    );
    assert_eq!(log(&anatomy), ["5.checkpoint: protocol, metaData, add b", "6.json: remove b, add b, with a vector"]);
    let table = desk.sandbox.console().open("people", &quiet()).unwrap().table;
    let old = drawn(&table, CommitIndex::at(1), &[]);
    assert_has(&old.trouble.unwrap(), &["cannot be read", "a.parquet"]);
}

#[test]
fn after_a_gap_no_file_is_said_to_count() {
    let mut desk = Desk::people();
    desk.says("INSERT INTO people VALUES ('Cy', 1); INSERT INTO people VALUES ('Di', 2); rm people/_delta_log/2.json");
    let anatomy = latest(&desk);
    assert_eq!(log(&anatomy)[2..], ["2.json: ", "3.json: add c"]);
    assert!(anatomy.trouble.is_some() && !anatomy.files.iter().any(|card| card.state.is_live()));
}

#[test]
fn a_large_table_folds_into_the_files_that_the_commit_touched() {
    let mut desk = Desk::people();
    desk.says(
        "DROP TABLE people; CREATE TABLE people PARTITIONED BY (day) AS SELECT id, id % 30 AS day FROM range(300)",
    );
    desk.says("DELETE FROM people WHERE day = 0; UPDATE people SET id = -1 WHERE id = 299");
    let anatomy = latest(&desk);
    assert_eq!((anatomy.files.len(), anatomy.other_live_files, anatomy.other_removed_files), (2, 28, 1));
    assert_eq!(anatomy.files[1].caption.as_deref(), Some("id -1 to 269"));
    assert_has(&files(&anatomy)[1], &["29 29 copied", "-1* 29 changed"]);
    assert_has(&log(&anatomy)[0], &["add d, 26 more"]);
}

#[test]
fn a_commit_that_was_retried_says_which_commits_ran_beside_it() {
    let mut desk = Desk::people();
    desk.says(
        "A: UPDATE people SET age = 1; B: INSERT INTO people VALUES ('Cy', 1); A write; B write; A commit; B commit",
    );
    let table = desk.sandbox.console().open("people", &quiet()).unwrap().table;
    assert_eq!(anatomy::overlap(&table, CommitIndex::at(2)), None);
    assert_has(
        &anatomy::overlap(&table, table.last_index()).unwrap(),
        &["read version 1", "beside version 2", "only appended"],
    );
}
