//! Tests the window with the keyboard alone.

use deltaglass::app::Command;
use deltaglass::views::View;
use egui::{Key, Modifiers};
use egui_kittest::kittest::NodeT;
use strum::VariantArray;

use crate::support::driver::Driver;
use crate::support::*;

fn long_history() -> Fixture {
    let fixture = Fixture::people();
    // The clock is read once, so that a busy machine leaves no gap for the anomalies to find.
    let start = days_ago(8);
    for id in 5..40 {
        fixture.commit([info("WRITE", start + id), fixture.add(&format!("{id}.parquet"), ID_NAME, &format!("{id},n"))]);
    }
    fixture
}

/// The names of the Tab stops, once round the window.
fn stops(driver: &mut Driver) -> Vec<String> {
    driver.key(Key::Escape);
    let mut stops: Vec<String> = Vec::new();
    loop {
        driver.key(Key::Tab);
        match driver.focused() {
            Some(name) if stops.first() != Some(&name) => stops.push(name),
            _ => return stops,
        }
        assert!(stops.len() < 60, "{stops:?}");
    }
}

fn tab_to(driver: &mut Driver, start: &str) {
    let is_reached = (0..60).any(|_| {
        driver.key(Key::Tab);
        driver.focused().is_some_and(|name| name.starts_with(start))
    });
    assert!(is_reached, "Tab never reaches {start}");
}

#[test]
fn every_list_is_one_tab_stop() {
    let fixture = long_history();
    let mut driver = Driver::open(&fixture.root);
    driver.key(Key::F);
    driver.click("All files");
    for &view in View::VARIANTS {
        driver.run(Command::Show(view));
        let stops = stops(&mut driver);
        for kind in ["Version ", "Tile of", "Kept file", "Sort by", "Column ", "Example", "Field ", "Step at"] {
            assert!(stops.iter().filter(|name| name.starts_with(kind)).count() <= 1, "{view:?}: {stops:?}");
        }
        assert!(stops.len() < 35, "{view:?}: {stops:?}");
        if view == View::Sql {
            assert!(stops.iter().position(|name| name == "Query").unwrap() < 15, "{stops:?}");
        }
    }
}

#[test]
fn arrows_move_in_a_list_past_its_edge() {
    let fixture = long_history();
    let mut driver = Driver::open(&fixture.root);
    tab_to(&mut driver, "Version 39");
    for key in [Key::ArrowDown, Key::PageDown, Key::PageDown, Key::ArrowLeft, Key::ArrowUp] {
        driver.key(key);
    }
    assert_eq!((driver.session().cursor.version(), driver.focused().unwrap()), (18, "Version 18: Write".into()));
    tab_to(&mut driver, "Rows tab");
    driver.key(Key::ArrowRight);
    driver.key(Key::Enter);
    assert_eq!((driver.session().view, driver.session().cursor.version()), (View::Changes, 18));
    driver.click("Version 15");
    driver.key(Key::ArrowDown);
    assert_eq!(driver.session().cursor.version(), 14);
}

#[test]
fn a_grid_takes_the_arrow_keys_until_escape() {
    let fixture = Fixture::people();
    let mut driver = Driver::open(&fixture.root);
    driver.key(Key::Num1);
    tab_to(&mut driver, "Grid of rows");
    for key in [Key::ArrowDown, Key::ArrowDown, Key::End, Key::ArrowLeft, Key::ArrowRight] {
        driver.key(key);
    }
    assert_eq!((driver.copy(), driver.session().cursor.version()), ("Di".into(), 4));
    driver.shows(&["Escape leaves it"]);
    driver.press(Modifiers::SHIFT, Key::ArrowLeft);
    assert_eq!(driver.copy(), "4\tDi");
    driver.key(Key::Escape);
    driver.key(Key::ArrowLeft);
    assert_eq!(driver.session().cursor.version(), 3);
}

#[test]
fn typing_replaces_the_old_path() {
    let fixture = Fixture::people();
    let mut driver = Driver::launch(tempfile::tempdir().unwrap(), None, false);
    driver.enter("Path", fixture.path());
    driver.press(Modifiers::COMMAND, Key::O);
    driver.type_text("/other");
    assert_eq!(driver.app().typed_path, "/other");
}

#[test]
fn the_palette_knows_other_words_for_a_command() {
    let fixture = Fixture::people();
    let mut driver = Driver::open(&fixture.root);
    driver.key(Key::ArrowLeft);
    for (word, plan) in
        [("compact", "Optimize will"), ("rollback", "Restore"), ("undo", "Re"), ("purge", "Version 1 will")]
    {
        driver.press(Modifiers::COMMAND, Key::K);
        driver.enter("Command", word);
        driver.shows(&["This is a plan.", plan]);
        driver.key(Key::Escape);
    }
}

#[test]
fn only_text_that_is_cut_comes_again_as_a_tooltip() {
    let fixture = Fixture::people();
    let mut driver = Driver::open(&fixture.root);
    driver.key(Key::Num7);
    driver.click("Actions");
    let sentence = driver.node("add: ").accesskit_node().label().unwrap().replace("add: ", "");
    let copies = |driver: &mut Driver| {
        driver.harness.hover_at(driver.node("add: ").rect().min + egui::vec2(60.0, 18.0));
        driver.settle();
        driver.settle();
        driver.text().matches(&sentence).count()
    };
    driver.harness.set_size(egui::vec2(2600.0, 900.0));
    driver.settle();
    assert_eq!(copies(&mut driver), 1);
    driver.harness.set_size(egui::vec2(700.0, 900.0));
    driver.settle();
    assert_eq!(copies(&mut driver), 2);
}
