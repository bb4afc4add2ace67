//! Each tab keeps its version, view, filter and draft across a switch of tabs and a restart.

use std::fs;

use deltaglass::app::Command;
use deltaglass::views::View;
use egui::{Key, Modifiers};

use crate::support::driver::Driver;
use crate::support::*;

fn orders() -> Fixture {
    let fixture = Fixture::named("orders");
    PeerWriter::create(&fixture.root, "total long", &[], &[]).unwrap();
    fixture
}

fn customize_tab(driver: &mut Driver) {
    driver.click("Version 3");
    driver.key(Key::Num5);
    driver.fill("Query", "SELECT 'draft'");
    driver.click("Rows tab");
    driver.enter("Filter", "id > 2");
    driver.click("Menu of name");
    driver.click("Hide");
    driver.click("Menu of id");
    driver.click("Sort descending");
}

fn assert_tab_restored(driver: &mut Driver) {
    driver.shows(&["The filter matches 2 rows in version 3.", "Sorted by id", "More · 1 column hidden"]);
    assert!(!driver.text().contains("Column name"));
    driver.click_cell(0);
    assert_eq!(driver.copy(), "4");
    assert_eq!(driver.session().views.sql.text, "SELECT 'draft'");
}

#[test]
fn a_tab_keeps_its_state_across_a_switch_and_a_restart() {
    let (people, orders) = (Fixture::people(), orders());
    let mut driver = Driver::open(&people.root);
    customize_tab(&mut driver);
    driver.run(Command::Open(orders.path().into()));
    assert_eq!((driver.session().view, &*driver.session().views.rows.filter.entered), (View::Rows, ""));
    people.commit([people.add("f.parquet", ID_NAME, "6,Flo")]);
    driver.click("Tab of people");
    driver.wait_for("6 versions");
    assert_tab_restored(&mut driver);
    driver.press(Modifiers::CTRL, Key::Tab);

    let mut driver = driver.restart(None);
    assert_eq!(driver.session().cursor.table.name(), "orders");
    driver.press(Modifiers::CTRL | Modifiers::SHIFT, Key::Tab);
    assert_tab_restored(&mut driver);
    assert_tab_restored(&mut driver.restart(Some(&people.root)));
}

#[test]
fn many_tabs_keep_their_state_though_few_stay_in_memory() {
    let people = Fixture::people();
    let others: Vec<Fixture> = (0..12).map(|_| orders()).collect();
    let mut driver = Driver::open(&people.root);
    customize_tab(&mut driver);
    for other in &others {
        driver.run(Command::Open(other.path().into()));
    }
    assert_eq!(driver.app().tables.iter().filter(|table| table.is_parked()).count(), 5);
    driver.shows(&[" more ▾"]);
    driver.press(Modifiers::COMMAND, Key::K);
    driver.enter("Command", "peop");
    assert_tab_restored(&mut driver);
    driver.run(Command::CloseOtherTables);
    assert_eq!(driver.app().tables.len(), 1);
}

#[test]
fn a_closed_tab_gives_way_to_the_last_one_and_leaves_its_draft() {
    let (people, orders) = (Fixture::people(), orders());
    let mut driver = Driver::open(&orders.root);
    driver.run(Command::Open(people.path().into()));
    customize_tab(&mut driver);
    driver.click("Close the tab of people");
    assert_eq!(driver.session().cursor.table.name(), "orders");
    assert_eq!(driver.app().settings.queries, ["SELECT 'draft'"]);
    assert!(!driver.restart(None).text().contains("Tab of people"));
}

#[test]
fn a_table_that_has_gone_or_been_made_again_loses_no_draft() {
    let people = Fixture::people();
    let mut driver = Driver::open(&people.root);
    customize_tab(&mut driver);
    driver.run(Command::Learn);
    fs::remove_dir_all(&people.root).unwrap();
    let mut driver = driver.restart(None);
    driver.shows(&["This table could not be opened.", "Cannot open"]);
    PeerWriter::create(&people.root, ID_NAME, &[], &[]).unwrap();
    driver.click("Try again");
    driver.shows(&["has been made again", "v0 · 0 rows"]);
    assert_eq!(driver.session().views.sql.text, "SELECT 'draft'");
}

#[test]
fn a_draft_can_still_name_its_folders_other_tables() {
    let (people, orders) = (Fixture::people(), orders());
    PeerWriter::create(&people.sibling("silver/sales"), "id long", &[], &[]).unwrap();
    let mut driver = Driver::open(&people.sibling(""));
    driver.press(Modifiers::COMMAND, Key::K);
    driver.enter("Command", "people");
    driver.key(Key::Num5);
    driver.fill("Query", "SELECT * FROM t LEFT JOIN silver.sales USING (id)");
    driver.run(Command::Open(orders.path().into()));
    let mut driver = driver.restart(None);
    driver.click("Tab of people");
    driver.click("Run");
    driver.shows(&["3 rows at v4", "Tables"]);
}

#[test]
fn two_windows_keep_each_others_tabs() {
    let (people, orders) = (Fixture::people(), orders());
    let mut first = Driver::open(&people.root);
    let mut second = first.second_window(&orders.root);
    customize_tab(&mut first);
    second.fill("Filter the history", "create");
    let mut driver = first.restart(Some(&people.root));
    assert_tab_restored(&mut driver);
    driver.click("Tab of orders");
    assert_eq!(driver.session().history.search, "create");
}

#[test]
fn damaged_tabs_are_set_aside() {
    let home = tempfile::tempdir().unwrap();
    fs::write(home.path().join("tabs.json"), "{\"tables\": [").unwrap();
    let driver = Driver::launch(home, Some(&Fixture::people().root), false);
    driver.shows(&["tabs.json cannot be used", "tabs.set-aside-"]);
    assert!(contents(driver.home.path()).values().any(|content| content == b"{\"tables\": ["));
}

#[test]
fn side_panels_fold_away_and_regain_their_width_after_a_resize() {
    let people = Fixture::people();
    let mut driver = Driver::open(&people.root);
    driver.key(Key::Num1);
    let width = |driver: &Driver| driver.node("Grid of rows").rect().width();
    assert_eq!(width(&driver), 840.0);
    for size in [[900.0, 600.0], [1440.0, 900.0]] {
        driver.harness.set_size(size.into());
        driver.settle();
    }
    assert_eq!(width(&driver), 840.0);
    driver.click("Fold away the history");
    driver.press(Modifiers::COMMAND, Key::I);
    let mut driver = driver.restart(None);
    assert_eq!(width(&driver), 1440.0);
    driver.press(Modifiers::COMMAND, Key::B);
    driver.click("Unfold the inspector");
    assert_eq!(width(&driver), 840.0);
}
