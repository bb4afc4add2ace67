//! Tests changing rows in the grid and in the SQL view, and the parts of a revert.

use deltaglass_table::CommitIndex;

use super::*;

fn on_rows(fixture: &Fixture) -> Driver {
    let mut driver = Driver::open(&fixture.root);
    driver.run(Command::Show(View::Rows));
    driver
}

fn type_over(driver: &mut Driver, text: &str) {
    driver.key(Key::F2);
    driver.enter("The cell's new value", text);
}

#[test]
fn edits_in_the_grid_gather_into_one_plan_that_can_be_undone() {
    let fixture = Fixture::people();
    let before = contents(&fixture.root);
    let mut driver = on_rows(&fixture);
    driver.click_cell(0);
    driver.key(Key::ArrowRight);
    type_over(&mut driver, "O'Neil'); --");
    driver.click_cell(2);
    driver.key(Key::Delete);
    driver.shows(&["1 cell to update and 1 row to delete. Nothing is written yet."]);
    driver.click("Review…");
    driver.shows(&[fixture.path(), "1 row will be updated and 1 row will be deleted."]);
    assert_eq!(contents(&fixture.root), before);
    driver.click("Change 2 rows");
    assert_eq!(fixture.rows(), [r#"3,"O'Neil'); --""#, "4,Di"]);
    assert_eq!(fixture.table().latest_version(), 5);
    driver.click("Undo…");
    driver.click("Restore version 4");
    assert_eq!(fixture.rows(), crate::faults::BEFORE);
    assert!(!driver.text().contains("Nothing is written yet"));
}

#[test]
fn one_of_two_equal_rows_is_edited_and_a_bad_value_is_named() {
    let fixture = Fixture::defined(ID_NAME);
    fixture.commit([fixture.add("a.parquet", ID_NAME, "1,Ann\n1,Ann")]);
    let mut driver = on_rows(&fixture);
    driver.click_cell(1);
    type_over(&mut driver, "two");
    driver.click("Review…");
    driver.shows(&["two"]);
    driver.run(Command::ApplyPlan);
    assert_eq!(fixture.table().latest_version(), 1);
    driver.key(Key::Escape);
    driver.click_cell(1);
    type_over(&mut driver, "2");
    driver.click("Review…");
    driver.click("Update 1 row");
    assert_eq!(fixture.rows(), ["1,Ann", "2,Ann"]);
}

#[test]
fn an_edit_by_hand_never_lands_on_another_row() {
    let fixture = Fixture::people();
    let mut driver = on_rows(&fixture);
    driver.click_cell(0);
    driver.key(Key::Delete);
    output(&["optimize", fixture.path(), "--yes"]);
    driver.wait_for("6 versions");
    driver.click("Review…");
    driver.run(Command::ApplyPlan);
    assert_eq!(fixture.rows(), crate::faults::BEFORE);
}

#[test]
fn an_old_version_and_read_only_mode_take_no_edits() {
    let fixture = Fixture::people();
    let mut old = on_rows(&fixture);
    old.run(Command::Older);
    let mut read_only = Driver::launch(tempfile::tempdir().unwrap(), Some(&fixture.root), true);
    read_only.run(Command::Show(View::Rows));
    for (mut driver, cause) in [(old, "latest version"), (read_only, "ead-only")] {
        driver.click_cell(0);
        driver.key(Key::Delete);
        driver.shows(&[cause]);
        assert!(!driver.text().contains("Review…"));
    }
}

#[test]
fn a_statement_in_the_sql_view_opens_its_plan() {
    let fixture = Fixture::people();
    let mut driver = Driver::open(&fixture.root);
    driver.run(Command::Show(View::Sql));
    driver.fill("Query", "INSERT INTO t SELECT * FROM t VERSION AS OF 1 WHERE id = 2");
    driver.click("Plan…");
    assert_eq!(fixture.rows(), crate::faults::BEFORE);
    driver.click("Insert 1 row");
    assert_eq!(fixture.rows()[0], "2,Bob");
}

#[test]
fn a_reverts_counts_are_ticks() {
    let fixture = Fixture::people();
    let mut driver = Driver::open(&fixture.root);
    driver.run(Command::ShowChanges(CommitIndex::at(2), String::new()));
    driver.click("Revert this commit…");
    driver.click("Delete");
    driver.click("Match on id");
    driver.click("Revert 2 rows");
    assert_eq!(fixture.rows(), ["1,Ann", "2,Bob", "3,Cy", "4,Di", "5,Ed"]);
}

#[test]
fn a_dropped_column_comes_back_from_the_button_beside_it() {
    let fixture = Fixture::created("(id INT, pay INT) TBLPROPERTIES ('delta.columnMapping.mode' = 'name')");
    for statement in ["INSERT INTO t VALUES (1, 10)", "ALTER TABLE t DROP COLUMN pay", "INSERT INTO t VALUES (2)"] {
        fixture.edit(statement);
    }
    let mut driver = Driver::open(&fixture.root);
    driver.run(Command::Older);
    driver.run(Command::Show(View::Schema));
    driver.click("Bring back pay");
    driver.shows(&["1 row"]);
    driver.click("Bring it back");
    assert_eq!(fixture.rows(), ["1,10", "2,"]);
}
