//! Tests repairing, copying, erasing and converting in the window.

use super::*;
use crate::rescue::convert::parquet_folder;
use crate::rescue::{cut, pairs};

#[test]
fn a_table_with_a_lost_file_opens_on_its_last_sound_version_and_is_mended_from_the_banner() {
    let fixture = pairs();
    fs::remove_file(fixture.root.join("b.parquet")).unwrap();
    let mut driver = Driver::open(&fixture.root);
    driver.shows(&["Version 3 cannot be read: it lacks 1 file.", "looking at version 1"]);
    driver.click("Read the rows that remain");
    driver.shows(&["Incomplete", "They lack 2 rows."]);
    assert_eq!(driver.session().shown.as_ref().unwrap().rows, 4);
    driver.click("Repair…");
    driver.shows(&["gives up 2 rows", "2 rows from version 2"]);
    driver.click("Repair the table");
    driver.click("Done");
    assert_eq!((driver.session().cursor.version(), fixture.rows().len()), (4, 4));
    assert!(!driver.text().contains("Repair…"));
}

#[test]
fn a_cut_commit_needs_an_answer_and_the_tables_name() {
    let fixture = pairs();
    set_time(&fixture.root.join("c.parquet"), days_ago(0));
    cut(&fixture.log_file(3), 30);
    let mut driver = Driver::open(&fixture.root);
    driver.click("Repair…");
    driver.fill("The table's name", "people");
    assert!(!driver.is_enabled("Repair the table"));
    driver.click("Keep them");
    driver.fill("The table's name", "peop");
    assert!(!driver.is_enabled("Repair the table"));
    driver.fill("The table's name", "people");
    driver.click("Repair the table");
    driver.click("Done");
    driver.step_until("the repaired version", |driver| driver.session().cursor.version() == 4);
    assert_eq!(fixture.rows().len(), 6);
}

#[test]
fn a_plan_is_tried_on_a_copy_and_never_on_the_table() {
    let fixture = Fixture::people();
    let before = contents(&fixture.root);
    let try_on_copy = |statement: &str| {
        let mut driver = Driver::open(&fixture.root);
        driver.run(Command::Edit(deltaglass::operations::edit::EditSource::Statement(statement.into())));
        for label in ["Try on a copy…", "Make the copy", "Try the plan there"] {
            driver.click(label);
        }
        driver
    };
    let mut driver = try_on_copy("DELETE FROM people WHERE id > 3");
    driver.click("Delete 2 rows");
    driver.step_until("the copy's new version", |driver| driver.session().cursor.version() == 5);
    let mut driver = try_on_copy(&format!("DELETE FROM delta.`{}`", fixture.path()));
    driver.shows(&["and not the copy"]);
    driver.run(Command::ApplyPlan);
    assert_eq!(contents(&fixture.root), before);
}

#[test]
fn a_person_is_found_in_a_lakehouse_and_erased_from_a_copy() {
    let fixture = Fixture::people();
    let mut driver = Driver::open(fixture.root.parent().unwrap());
    driver.run(Command::FindEverywhere);
    driver.enter("Value", "bob");
    driver.shows(&["It is in 1 of 1 table.", "Old versions", "1 row in 1 file, in name, from version 1"]);
    driver.click("Erase…");
    driver.click("Make the copy");
    driver.shows(&["no row passes the condition", "What is left to do"]);
    driver.click("Open the new table");
    let copy = driver.session().cursor.table.clone();
    assert_eq!(
        (copy.name(), query_table(&copy, "SELECT name FROM t VERSION AS OF 1").unwrap()),
        ("people-erased".into(), "Ann".into())
    );
}

#[test]
fn the_table_view_leads_from_a_feature_to_a_plain_copy() {
    let fixture = Fixture::created("(id INT) TBLPROPERTIES ('delta.enableDeletionVectors' = 'true')");
    let mut driver = Driver::open(&fixture.root);
    driver.run(Command::Show(View::Schema));
    driver.shows(&["Not in use: no file with a vector."]);
    driver.click("Make a plain copy");
    driver.shows(&["Every Delta reader can open it."]);
}

#[test]
fn a_parquet_folder_opens_in_every_view_and_is_converted() {
    let fixture = parquet_folder(&[("n=1/a.parquet", "1,Ann"), ("n=2/b.parquet", "2,Bob")]);
    let mut driver = Driver::open(&fixture.root);
    for &view in View::VARIANTS {
        driver.run(Command::Show(view));
    }
    assert!(driver.app().disabled_reason(&Command::Maintain(Operation::Vacuum)).is_some());
    assert!(!fixture.root.join("_delta_log").exists());
    driver.click("Convert to Delta…");
    driver.click("Convert the folder");
    driver.click("Done");
    assert!(!driver.text().contains("plain Parquet") && fixture.rows() == ["1,Ann,1", "2,Bob,2"]);
}
