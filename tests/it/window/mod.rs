//! Tests the real window by clicks and keys. The harness also fails on any control without a name.

mod anomalies;
mod bad_commit;
mod calm;
mod data;
mod editing;
mod history;
mod keyboard;
mod lessons;
mod rescue;
mod sql_editor;
mod tabs;

use std::fs;

use deltaglass::app::Command;
use deltaglass::operations::Operation;
use deltaglass::shell::menus::entries;
use deltaglass::views::View;
use deltaglass_core::model::definition::CHANGE_FEED;
use egui::{Key, Modifiers};
use egui_kittest::kittest::Queryable;
use strum::VariantArray;

use crate::support::driver::Driver;
use crate::support::*;

#[test]
fn a_typed_path_opens_after_a_wrong_one() {
    let fixture = Fixture::people();
    let mut driver = Driver::launch(tempfile::tempdir().unwrap(), None, false);
    driver.enter("Path", fixture.sibling("nowhere").to_str().unwrap());
    driver.shows(&["Cannot open", "nowhere"]);
    driver.enter("Path", &format!("'{}/'", fixture.path()));
    driver.shows(&["5 versions", "Version 4 has 3 rows"]);
    driver.press(Modifiers::COMMAND, Key::W);
    driver.click(fixture.path());
    driver.shows(&["v4 · 3 rows"]);
}

#[test]
fn stepping_comparing_and_going_back() {
    let fixture = Fixture::people();
    let before = contents(&fixture.root);
    let mut driver = Driver::open(&fixture.root);
    for key in [Key::F, Key::ArrowLeft, Key::ArrowLeft] {
        driver.key(key);
    }
    driver.shows(&[
        "Write removed 1 file and added 1. That inserted 1 row and deleted 2.",
        "Removed file a.parquet",
        "Added file c.parquet",
    ]);
    driver.node("Version 4").click_modifiers(Modifiers::SHIFT);
    driver.settle();
    driver.shows(&["Going from v4 to v2 removed 2 files with 2 rows."]);
    driver.press(Modifiers::COMMAND, Key::G);
    driver.enter("Version or time", "9");
    driver.shows(&["There is no version 9"]);
    driver.enter("Version or time", "v1");
    driver.shows(&["v4 → v1"]);
    driver.press(Modifiers::ALT, Key::ArrowLeft);
    driver.shows(&["v4 → v2"]);
    driver.press(Modifiers::ALT, Key::ArrowRight);
    driver.shows(&["v4 → v1"]);
    driver.fill("Filter the history", "breaks streams");
    assert!(driver.text().contains("Version 2:") && !driver.text().contains("Version 3:"));
    assert_eq!(contents(&fixture.root), before);
}

#[test]
fn a_file_leads_to_its_rows_and_its_log_entry() {
    let fixture = Fixture::people();
    let mut driver = Driver::open(&fixture.root.join("a.parquet"));
    driver.shows(&["v1 · 2 rows", "Removed by", "v2 Write", "1 of 1"]);
    driver.click("Show rows");
    driver.shows(&["This file holds 2 rows."]);
    driver.click("See its remove");
    driver.shows(&["1 of 3 actions in 2.json", "remove: The file leaves the table."]);
    driver.click("remove: ");
    driver.shows(&["deletionTimestamp", " UTC"]);
}

#[test]
fn a_new_vector_neither_adds_nor_removes_its_file() {
    let fixture = Fixture::defined(ID_NAME);
    let add = fixture.add("a.parquet", ID_NAME, "1,Ann\n2,Bob");
    fixture.commit([info("WRITE", days_ago(3)), protocol(&["deletionVectors"], &["deletionVectors"]), add]);
    delete_with_vectors(&fixture.at(1), "id = 2");
    let mut driver = Driver::open(&fixture.root.join("a.parquet"));
    driver.shows(&["Added by", "v1 Write", "New vector by", "v2 Delete", "still live"]);
    driver.click("Show rows");
    driver.shows(&["This file holds 2 rows, and a deletion vector hides 1."]);
}

#[test]
fn the_grid_pages_filters_sorts_and_profiles_the_whole_table() {
    let fixture = Fixture::defined(ID_NAME);
    for file in 0..2 {
        fixture.commit([fixture.add(
            &format!("{file}.parquet"),
            ID_NAME,
            &String::from_iter((0..3000).map(|row| format!("{},=n{}\n", file * 3000 + row, row % 3))),
        )]);
    }
    let mut driver = Driver::open(&fixture.root);
    driver.key(Key::Num1);
    driver.shows(&["Version 2 has 6,000 rows in 2 columns."]);
    driver.click_cell(0);
    driver.press(Modifiers::COMMAND, Key::ArrowDown);
    assert_eq!(driver.copy(), "5999");
    driver.key(Key::ArrowRight);
    assert_eq!(driver.copy(), "'=n2");
    driver.enter("Filter", "ID % 1000 = 7");
    driver.shows(&["The filter matches 6 rows", "Read 2 of 2 files"]);
    driver.click("Column id");
    driver.shows(&["Distinct", "5007"]);
    driver.click("Menu of id");
    driver.click("Sort descending");
    driver.click_cell(1);
    assert_eq!(driver.copy(), "4007");
    driver.click("More");
    driver.click("Export…");
    driver.enter("Save as", fixture.sibling("out.csv").to_str().unwrap());
    assert!(fs::read_to_string(fixture.sibling("out.csv")).unwrap().starts_with("id,name\n5007,'=n0\n4007,"));
}

#[test]
fn changes_show_cells_row_history_and_the_feed() {
    let fixture = Fixture::empty();
    let mut writer = PeerWriter::create(&fixture.root, ID_NAME, &[], &[(CHANGE_FEED, "true")]).unwrap().by("dana");
    writer.append(rows(ID_NAME, "1,Ann\n2,Bob").unwrap()).unwrap();
    writer.update("name", "'Annie'", "id = 1").unwrap();
    writer.upsert(rows(ID_NAME, "2,Rob\n3,Cy").unwrap(), "id").unwrap();
    let mut driver = Driver::open(&fixture.root);
    driver.click("Changes tab");
    driver.shows(&["1 row updated, 1 inserted, none deleted.", "from the merge condition", "name 1"]);
    driver.click_cell(0);
    driver.shows(&["History of id = 2", "name Bob → Rob", "dana", "+ inserted", "Copied unchanged by"]);
    driver.click("id ▾");
    driver.harness.get_by_role_and_label(egui::Role::CheckBox, "id").click();
    driver.settle();
    driver.shows(&["2 rows inserted, 1 deleted."]);
    assert_eq!(driver.app().settings.keys[fixture.path()], [""; 0]);
    driver.key(Key::Escape);
    driver.click("Read the change data feed");
    driver.shows(&["The feed has 3 rows.", "Column _commit_version"]);
}

#[test]
fn sql_runs_at_the_selected_version_and_points_at_errors() {
    let fixture = Fixture::people();
    let mut driver = Driver::open(&fixture.root);
    driver.key(Key::Num5);
    driver.fill("Query", "SELECT nmae FROM t");
    driver.press(Modifiers::COMMAND, Key::Enter);
    driver.shows(&["Did you mean `name`?", "See line 1, column 8."]);
    driver.fill("Query", "SELECT name FROM people");
    driver.click("Run");
    driver.shows(&["3 rows at v4"]);
    driver.click("Version 1");
    driver.shows(&["2 rows at v1"]);
}

#[test]
fn the_log_schema_and_health_views_lead_with_a_summary() {
    let fixture = Fixture::people();
    fixture.writer().checkpoint().unwrap();
    fixture.writer().add_column("age", "long").unwrap();
    let mut driver = Driver::open(&fixture.root);
    driver.key(Key::Num7);
    driver.run(Command::ToggleStreamBreaks);
    driver.shows(&[
        "Version 5 is checkpoint 4 plus 1 commit.",
        "Its commit changed the columns",
        "A stream stops here",
    ]);
    driver.node("Replay").click();
    driver.step_until("the checkpoint", |driver| driver.text().contains("The table at version 4"));
    driver.wait_for("The table at version 5");
    driver.click("In the log, 5.json");
    driver.shows(&["adds the column age", "Together they list 3 data files."]);
    driver.click("_delta_log folder");
    driver.click("Log file _last_checkpoint");
    driver.shows(&["start at checkpoint 4"]);
    driver.key(Key::Num6);
    driver.click("Details");
    driver.shows(&["It adds the column age.", "Field age long", "numFiles"]);
    driver.key(Key::Num3);
    driver.shows(&["Spark goes by file times"]);
    driver.click("Storage");
    driver.shows(&["The folder holds", "Time travel reaches back 40 days", "Expired"]);
}

#[test]
fn restore_and_its_undo_change_the_table() {
    let fixture = Fixture::people();
    let mut driver = Driver::open(&fixture.root);
    assert!(!driver.is_enabled("Restore…"));
    driver.click("Version 1");
    driver.click("Restore to v1…");
    driver.shows(&["brings back 2 rows and takes away 3"]);
    assert_eq!(fixture.table().latest_version(), 4);
    driver.click("Restore version 1");
    assert_eq!(fixture.rows(), ["1,Ann", "2,Bob"]);
    driver.click("Undo…");
    driver.click("Restore version 4");
    driver.click("Done");
    driver.wait_for("v6 · 3 rows · 3 files · the latest");
}

#[test]
fn a_short_vacuum_needs_the_tables_name() {
    let fixture = Fixture::people();
    let mut driver = Driver::open(&fixture.root);
    driver.click("Vacuum…");
    driver.shows(&["Version 1 will no longer be readable."]);
    driver.click("30 days");
    driver.shows(&["Nothing can be deleted yet"]);
    driver.click("0 hours");
    assert!(!driver.is_enabled("Delete 1 file"));
    driver.fill("The table's name", "people");
    driver.click("Delete 1 file");
    assert!(!fixture.root.join("a.parquet").exists());
    driver.click("Done");
    driver.click("Version 1");
    driver.key(Key::Num1);
    driver.shows(&["Version 1 needs 1 missing file: a.parquet"]);
}

#[test]
fn optimize_and_retention_change_the_table() {
    let fixture = Fixture::people();
    let mut driver = Driver::open(&fixture.root);
    driver.click("Optimize…");
    driver.shows(&["Optimize will rewrite 3 files"]);
    driver.click("Rewrite the files");
    driver.click("Done");
    driver.wait_for("v5 · 3 rows · 1 file");
    driver.press(Modifiers::COMMAND, Key::K);
    driver.enter("Command", "retention");
    driver.fill("Keep old files for", "30 days");
    driver.shows(&["Time travel will reach back 30 days."]);
    driver.click("Set the retention");
    assert_eq!(fixture.at(6).definition.property("delta.deletedFileRetentionDuration"), Some("interval 30 days"));
}

#[test]
fn read_only_mode_and_a_catalogs_folder_disable_the_buttons() {
    let fixture = Fixture::people();
    let driver = Driver::launch(tempfile::tempdir().unwrap(), Some(&fixture.root), true);
    assert!(!driver.is_enabled("Vacuum…") && !driver.is_enabled("Optimize…"));
    fixture.commit([protocol(&["catalogManaged"], &[])]);
    let mut driver = Driver::open(&fixture.root);
    assert!(!driver.is_enabled("Optimize…"));
    driver.run(Command::Maintain(Operation::Optimize));
    driver.shows(&["lets only its catalog commit", "open it as uc://"]);
}

#[test]
fn a_folder_of_tables_opens_as_a_tree() {
    let fixture = Fixture::people();
    PeerWriter::create(&fixture.sibling("silver/orders"), "id long", &[], &[]).unwrap();
    let mut driver = Driver::open(&fixture.sibling(""));
    driver.shows(&["There is not enough to tell about 2 tables."]);
    driver.click("Tables tab");
    driver.shows(&["This folder holds 2 tables:", "Table silver.orders"]);
    driver.click("Table people");
    driver.click("Tables");
    driver.shows(&["Folder silver", "Table silver.orders"]);
    driver.key(Key::Num5);
    driver.fill("Query", "SELECT t.id FROM t LEFT JOIN silver.orders USING (id)");
    driver.click("Run");
    driver.shows(&["3 rows at v4"]);
}

#[test]
fn an_idle_window_asks_for_no_repaint() {
    let fixture = Fixture::people();
    let mut driver = Driver::open(&fixture.root);
    for key in [Key::Num2, Key::F, Key::Num3, Key::Num4, Key::Num6, Key::Num7, Key::Num1, Key::Num5] {
        driver.key(key);
        // A job's last act is to wake the window, which may come after the window has seen its answer.
        let comes_to_rest = (0..10).any(|_| {
            driver.settle();
            !driver.harness.ctx.has_requested_repaint()
        });
        assert!(comes_to_rest, "{key:?}: {:?}", driver.harness.ctx.repaint_causes());
    }
}

#[test]
fn a_row_with_no_key_is_followed_by_its_values_of_every_plain_type() {
    const COLUMNS: &str = "paid boolean, day date, at timestamp, note string";
    let fixture = Fixture::defined(COLUMNS);
    let row = "false,2026-03-01,2026-03-01T14:30:00.000123Z,it's";
    fixture.commit([fixture.add("a.parquet", COLUMNS, &format!("{row}\n{row}"))]);
    let mut driver = Driver::open(&fixture.root);
    driver.key(Key::Num1);
    driver.click_cell(0);
    driver.shows(&["History of paid = false AND day = '2026-03-01'", "+ inserted"]);
}

#[test]
fn a_plan_shows_every_note() {
    let fixture = Fixture::people();
    let many = (0..30).map(|number| field(&format!("extra{number}"), "long"));
    fixture.commit([metadata(fields(ID_NAME).into_iter().chain(many).collect(), &[], serde_json::json!({}))]);
    let mut driver = Driver::open(&fixture.root);
    driver.key(Key::ArrowLeft);
    driver.run(Command::Maintain(Operation::Restore));
    driver.shows(&["It drops the column extra29.", "restoring version 5 undoes it"]);
}

#[test]
fn every_view_and_operation_has_a_menu_entry_that_opens_it() {
    let fixture = Fixture::people();
    let mut driver = Driver::open(&fixture.root);
    driver.key(Key::ArrowLeft);
    for &view in View::VARIANTS {
        let entry = entries().into_iter().find(|entry| entry.label == format!("Show {}", view.name())).unwrap();
        driver.key(entry.shortcut.unwrap().logical_key);
        assert_eq!(driver.session().view, view);
        // The SQL editor takes the keyboard focus.
        driver.key(Key::Escape);
    }
    // Only plain Parquet can be converted.
    for operation in Operation::VARIANTS.iter().filter(|&&operation| operation != Operation::Convert) {
        driver.press(Modifiers::COMMAND, Key::K);
        driver.enter("Command", operation.spec().menu_label);
        driver.shows(&["This is a plan."]);
        let has_sql = ![Operation::Checkpoint, Operation::Repair, Operation::Clone].contains(operation);
        assert_eq!(driver.text().contains("Copy as Spark SQL"), has_sql, "{operation:?}");
        driver.key(Key::Escape);
    }
}

#[test]
fn the_command_that_applies_a_plan_keeps_every_guard_of_its_button() {
    let fixture = Fixture::people();
    let before = contents(&fixture.root);
    let mut driver = Driver::open(&fixture.root);
    driver.run(Command::ApplyPlan);
    driver.click("Vacuum…");
    driver.click("0 hours");
    driver.run(Command::ApplyPlan);
    driver.fill("The table's name", "people");
    driver.app().settings.read_only = true;
    driver.run(Command::ApplyPlan);
    driver.shows(&["Read-only mode is on."]);
    assert_eq!(contents(&fixture.root), before);
    driver.app().settings.read_only = false;
    driver.run(Command::ApplyPlan);
    driver.shows(&["Deleted 1 file"]);
}

#[test]
fn a_stale_plan_can_be_made_again() {
    let fixture = Fixture::people();
    let mut driver = Driver::open(&fixture.root);
    driver.click("Version 1");
    driver.click("Restore to v1…");
    fixture.commit([fixture.add("f.parquet", ID_NAME, "6,Flo")]);
    driver.click("Restore version 1");
    driver.shows(&["Another writer has committed version 5"]);
    driver.click("Plan again");
    driver.shows(&["brings back 2 rows and takes away 4"]);
    driver.click("Restore version 1");
    assert_eq!(fixture.rows(), ["1,Ann", "2,Bob"]);
}
