//! The window shows what answers the question, and folds the rest.

use std::fs;

use deltaglass::app::{Command, Tone};
use deltaglass::views::View;
use deltaglass::views::health::HealthPage;
use deltaglass_core::model::time;
use deltaglass_table::CommitIndex;
use egui::{Key, Modifiers};
use serde_json::json;

use crate::support::driver::Driver;
use crate::support::shop::lakehouse;
use crate::support::*;

#[track_caller]
fn assert_hides(driver: &Driver, parts: &[&str]) {
    let text = driver.text();
    assert!(!parts.iter().any(|part| text.contains(part)), "one of {parts:?} shows:\n{text}");
}

fn tab_names(driver: &mut Driver) -> Vec<String> {
    driver.app().tables.iter().map(|table| table.address().name().unwrap()).collect()
}

#[test]
fn a_table_opens_on_its_rows_with_its_files_one_click_away() {
    let fixture = Fixture::people();
    let mut driver = Driver::open(&fixture.root);
    driver.shows(&["Version 4 has 3 rows in 2 columns."]);
    assert_hides(&driver, &["timestamp", "stream", "Go to row", "Export…"]);
    driver.click("Metrics and other fields");
    driver.shows(&["timestamp", "A stream reads the added files as new rows."]);
    driver.click("1 added");
    driver.shows(&["Write added 1 file with 1 row."]);
    driver.click("Rows that changed");
    driver.shows(&["1 row inserted, none deleted."]);
}

#[test]
fn a_tab_of_an_earlier_release_opens_on_the_view_that_took_over() {
    let fixture = Fixture::people();
    for (stored, view, text) in [
        ("Files", View::Changes, "Write added 1 file"),
        ("Table", View::Schema, "Field name string"),
        ("Storage", View::Health, "The folder holds"),
        ("Layout", View::Health, "A lookup by"),
        ("Anomalies", View::Health, "Add a rule"),
    ] {
        let home = tempfile::tempdir().unwrap();
        let table = json!({ "address": fixture.path(), "view": stored });
        let tabs = json!({ "format": 1, "current": fixture.path(), "tables": [table] });
        fs::write(home.path().join("tabs.json"), tabs.to_string()).unwrap();
        // The second start reads what this release has stored.
        let driver = Driver::launch(home, None, false).restart(None);
        assert_eq!(driver.session().view, view, "{stored}");
        driver.shows(&[text]);
    }
}

#[test]
fn streams_are_mentioned_where_one_is_known_or_asked_about() {
    let fixture = Fixture::people();
    let mut driver = Driver::open(&fixture.root);
    driver.click("Version 2");
    driver.click("Restore to v2…");
    assert_hides(&driver, &["A stream stops", "Streams that read"]);
    driver.click("If a stream reads this table");
    driver.shows(&["Streams that read this table will see a change"]);
    driver.key(Key::Escape);

    fixture.commit([info("STREAMING UPDATE", days_ago(1)), fixture.add("f.parquet", ID_NAME, "6,Flo")]);
    driver.wait_for("A stream stops here unless skipChangeCommits is on.");
}

#[test]
fn spark_has_no_button_until_a_cluster_is_set() {
    let fixture = Fixture::people();
    let mut driver = Driver::open(&fixture.root);
    let shows_buttons = |driver: &mut Driver| {
        driver.run(Command::Show(View::Sql));
        let in_sql = driver.text().contains("Run on Spark");
        driver.click("Optimize…");
        let in_plan = driver.text().contains("Run on Spark…");
        driver.key(Key::Escape);
        [in_sql, in_plan]
    };
    assert_eq!(shows_buttons(&mut driver), [false; 2]);
    driver.app().cluster.url = "sc://127.0.0.1:9".into();
    assert_eq!(shows_buttons(&mut driver), [true; 2]);
}

#[test]
fn a_glance_gives_its_tab_to_the_next_and_work_keeps_it() {
    let fixture = Fixture::people();
    for name in ["a", "b", "c", "d"] {
        output(&["clone", fixture.path(), fixture.sibling(name).to_str().unwrap(), "--yes"]);
    }
    let mut driver = Driver::open(&fixture.sibling(""));
    let glance_at = |driver: &mut Driver, name: &str| {
        driver.run(Command::ShowLakehouse);
        driver.click(&format!("Lane of {name}"));
    };
    glance_at(&mut driver, "a");
    driver.key(Key::Num3);
    glance_at(&mut driver, "b");
    assert_eq!(tab_names(&mut driver), ["b"]);
    driver.enter("Filter", "id > 3");
    glance_at(&mut driver, "c");
    driver.press(Modifiers::COMMAND, Key::O);
    driver.enter("Path", fixture.sibling("d").to_str().unwrap());
    glance_at(&mut driver, "people");
    assert_eq!(tab_names(&mut driver), ["b", "d", "people"]);
}

#[test]
fn five_tabs_leave_the_address_the_row_count_and_the_watch_in_sight() {
    let fixtures = [(); 5].map(|()| Fixture::people());
    let mut driver = Driver::open(&fixtures[0].root);
    for fixture in &fixtures {
        driver.run(Command::Open(fixture.path().into()));
    }
    assert_eq!(driver.app().tables.len(), 5);
    driver.shows(&[fixtures[4].path(), "v4 · 3 rows", "Watching"]);
}

#[test]
fn an_optimize_has_no_height_and_an_empty_load_its_own_mark() {
    let fixture = Fixture::people();
    output(&["optimize", fixture.path(), "--yes"]);
    fixture.commit([info("WRITE", time::now())]);
    let driver = Driver::open(&fixture.root);
    let [optimize, empty] = [5, 6].map(|at| driver.session().overview.bar(CommitIndex::at(at)));
    assert_eq!((optimize.added, optimize.removed, optimize.rearranges, optimize.is_empty_load), (0, 0, true, false));
    assert_eq!((empty.rearranges, empty.is_empty_load), (false, true));
    driver.shows(&["same rows, empty load"]);
}

#[test]
fn a_double_loads_plan_says_once_how_it_matches_and_sums_no_id() {
    const COLUMNS: &str = "order_id long, customer_id long, amount long";
    let fixture = Fixture::defined(COLUMNS);
    for name in ["a.parquet", "b.parquet"] {
        fixture.commit([info("WRITE", days_ago(1)), fixture.add(name, COLUMNS, "1,70,5\n2,70,6")]);
    }
    let mut driver = Driver::open(&fixture.root);
    driver.click("Revert this commit…");
    driver.shows(&["2 rows will be deleted.", "whole rows, since other rows have the same order_id", "amount −11\n"]);
    assert_hides(&driver, &["unique", "customer_id −", "Only rows where"]);
    driver.click("Choose a key, or only some rows…");
    driver.shows(&["Match rows on", "Only rows where"]);
}

#[test]
fn a_header_opens_its_profile_and_its_arrow_the_menu() {
    let fixture = Fixture::people();
    let mut driver = Driver::open(&fixture.root);
    driver.click("Menu of name");
    driver.shows(&["Sort ascending"]);
    assert_hides(&driver, &["Distinct"]);
    driver.key(Key::Escape);
    driver.click("Column name");
    driver.shows(&["Distinct"]);
    assert_hides(&driver, &["Sort ascending"]);
}

#[test]
fn delete_in_the_palette_drafts_a_statement_and_offers_no_vacuum() {
    let fixture = Fixture::people();
    let mut driver = Driver::open(&fixture.root);
    driver.enter("Filter", "id = 3");
    driver.press(Modifiers::COMMAND, Key::K);
    driver.fill("Command", "delete");
    assert_eq!(driver.text().matches("Vacuum").count(), 1, "only the top bar's button");
    driver.key(Key::Enter);
    assert_eq!(driver.session().views.sql.text, "DELETE FROM t WHERE id = 3");
    assert_eq!(fixture.table().latest_version(), 4);
}

#[test]
fn a_wrong_path_is_answered_under_its_field_and_a_refusal_is_no_success() {
    let fixture = Fixture::people();
    let mut driver = Driver::launch(tempfile::tempdir().unwrap(), Some(&fixture.root), true);
    driver.press(Modifiers::COMMAND, Key::O);
    driver.enter("Path", fixture.sibling("nowhere").to_str().unwrap());
    let gap = driver.node("Cannot open").rect().top() - driver.node("Path").rect().bottom();
    assert!((0.0..40.0).contains(&gap), "{gap}");
    driver.key(Key::Escape);
    driver.run(Command::DraftDelete);
    assert!(driver.app().notice.as_ref().unwrap().tone == Tone::Refusal);
}

#[test]
fn times_and_lengths_are_taken_as_people_type_them() {
    let fixture = Fixture::people();
    fixture.commit([info("WRITE", days_ago(1)), fixture.add("f.parquet", ID_NAME, "6,Flo")]);
    let mut driver = Driver::open(&fixture.root);
    driver.run(Command::GoTo("36h ago".into()));
    assert_eq!(driver.session().cursor.version(), 4);
    driver.fill("Filter the history", "1 hour ago");
    assert_hides(&driver, &["Version 1:"]);
    driver.run(Command::ShowHealth(HealthPage::Storage));
    driver.click("Vacuum…");
    driver.fill("Keep history for", "60d");
    driver.shows(&["the retention of 60 days"]);
}

#[test]
fn a_lakehouse_names_a_broken_table_first_and_a_symptom_links_to_its_cause() {
    let lake = lakehouse();
    let mut driver = Driver::open(lake.path());
    driver.run(Command::Open(lake.path().join("silver/orders").to_str().unwrap().into()));
    let version = driver.session().anomalies.open[0].version();
    driver.run(Command::GoTo(version.to_string()));
    driver.click("The likely cause is bronze.orders");
    assert!(driver.session().cursor.table.address().to_string().contains("bronze"));

    let snapshot = driver.session().cursor.table.latest().unwrap();
    fs::remove_file(lake.path().join("bronze/orders").join(&*snapshot.files().next().unwrap().path)).unwrap();
    driver.run(Command::ShowLakehouse);
    driver.shows(&["bronze.orders is broken."]);
}
