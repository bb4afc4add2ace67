//! Tests the SQL view's editor by clicks and keys.

use deltaglass_table::Settings;
use egui::{Event, Key, Modifiers};
use serde_json::json;

use crate::support::driver::Driver;
use crate::support::*;

/// Opens the SQL view with an empty editor.
fn editor(place: &std::path::Path) -> Driver {
    let mut driver = Driver::open(place);
    if driver.app().session.is_none() {
        driver.click("Lane of people");
    }
    driver.key(Key::Num5);
    clear(&mut driver);
    driver
}

fn clear(driver: &mut Driver) {
    driver.press(Modifiers::COMMAND, Key::A);
    driver.key(Key::Backspace);
}

fn query(driver: &Driver) -> &str {
    &driver.session().views.sql.text
}

fn run(driver: &mut Driver, text: &str) {
    driver.fill("Query", text);
    driver.press(Modifiers::COMMAND, Key::Enter);
}

fn shown(driver: &Driver) -> Vec<String> {
    let sheet = driver.session().shown.clone().unwrap();
    lines_of(&sheet.source.page(0..sheet.rows, &Vec::from_iter(0..sheet.names.len()), &quiet()).unwrap().batch)
}

#[test]
fn the_editor_takes_the_keyboard_but_not_the_digit_that_opened_it() {
    let fixture = Fixture::people();
    let mut driver = Driver::open(&fixture.root);
    let modifiers = Modifiers::NONE;
    let seven = Event::Key { key: Key::Num5, physical_key: None, pressed: true, repeat: false, modifiers };
    driver.harness.input_mut().events.extend([seven, Event::Text("7".into())]);
    driver.settle();
    driver.type_text("5");
    assert_eq!(query(&driver), "SELECT * FROM t LIMIT 1005");
    driver.key(Key::Escape);
    driver.key(Key::ArrowLeft);
    driver.shows(&["v3 · 2 rows"]);
}

#[test]
fn columns_functions_and_keywords_complete_by_key_and_by_click() {
    let fixture = Fixture::people();
    let mut driver = editor(&fixture.root);
    driver.type_text("sel");
    driver.key(Key::Tab);
    driver.type_text("uppe");
    driver.click("Suggestion upper, function");
    driver.type_text("na");
    driver.shows(&["Suggestion name, string"]);
    driver.key(Key::ArrowDown);
    driver.key(Key::ArrowUp);
    driver.key(Key::Enter);
    assert_eq!(query(&driver), "SELECT upper(name)");
    driver.key(Key::End);
    driver.type_text(" FROM p");
    driver.key(Key::Escape);
    assert!(!driver.text().contains("Suggestion"));
    driver.press(Modifiers::CTRL, Key::Space);
    driver.key(Key::Enter);
    assert_eq!(query(&driver), "SELECT upper(name) FROM people");
}

#[test]
fn enter_starts_a_line_after_a_whole_word_an_alias_or_text() {
    let fixture = Fixture::people();
    let mut driver = editor(&fixture.root);
    for line in ["SELECT name", ", id AS n", "FROM t", "WHERE name = 'na", "' -- na"] {
        driver.type_text(line);
        driver.key(Key::Enter);
        assert!(query(&driver).ends_with(&format!("{line}\n")), "{}", query(&driver));
    }
}

#[test]
fn other_tables_their_columns_and_fields_complete_with_the_quotes_that_they_need() {
    let fixture = Fixture::people();
    let point = json!({ "type": "struct", "fields": [field("größe in cm", "long")] });
    fixture.commit([metadata(vec![field("id", "long"), field("body", point)], &[], json!({}))]);
    PeerWriter::create(&fixture.sibling("silver-2/orders"), "order long, amount long", &[], &[]).unwrap();
    let mut driver = editor(&fixture.sibling(""));
    for typed in ["SELECT 'é' FROM t JOIN ord", " AS o ON o.or", " = t.body."] {
        driver.type_text(typed);
        driver.key(Key::Tab);
    }
    assert_eq!(query(&driver), "SELECT 'é' FROM t JOIN `silver-2`.orders AS o ON o.`order` = t.body.`größe in cm`");
    driver.click("Run");
    driver.shows(&["0 rows at v5"]);
}

#[test]
fn a_header_cycles_through_ascending_descending_and_unsorted() {
    let fixture = Fixture::people();
    let mut driver = editor(&fixture.root);
    run(&mut driver, "SELECT name, nullif(id % 3, 0) AS rest FROM t ORDER BY id");
    for order in [["Di,1", "Ed,2", "Cy,"], ["Ed,2", "Di,1", "Cy,"], ["Cy,", "Di,1", "Ed,2"]] {
        driver.click("Column rest");
        assert_eq!(shown(&driver), order);
    }
    driver.click("Column name");
    driver.click("Column name");
    driver.click("Version 1");
    assert_eq!(shown(&driver), ["Bob,2", "Ann,1"]);
}

#[test]
fn a_saved_query_comes_back_after_a_restart() {
    let fixture = Fixture::people();
    let mut driver = editor(&fixture.root);
    driver.fill("Query", "SELECT `name` FROM t WHERE id = 3");
    driver.press(Modifiers::COMMAND, Key::S);
    driver.type_text("Third");
    driver.key(Key::Enter);
    assert!(!driver.is_enabled("Saved"));

    let mut driver = Driver::launch(driver.home, Some(&fixture.root), false);
    driver.key(Key::Num5);
    driver.click("Queries");
    driver.click("Saved query Third");
    assert_eq!(shown(&driver), ["Cy"]);
    driver.click("Queries");
    driver.click("Delete Third");
    driver.shows(&["Earlier query SELECT `name`"]);
    assert_eq!(Settings::read(&driver.app().home).unwrap().saved_queries, []);
}

#[test]
fn explain_shows_operators_and_leaves_the_query_alone() {
    let fixture = Fixture::people();
    let mut driver = editor(&fixture.root);
    driver.fill("Query", "SELECT nmae FROM t");
    driver.click("Explain");
    driver.shows(&["See line 1, column 8."]);
    driver.fill("Query", "SELECT name FROM t ORDER BY id");
    driver.click("Explain");
    driver.shows(&["The plan at v4", "Logical plan", "Physical plan", "Sort  ", "TableScan  t"]);
    assert_eq!(query(&driver), "SELECT name FROM t ORDER BY id");
    run(&mut driver, "explain analyze SELECT name FROM t ORDER BY id");
    driver.shows(&["Plan with metrics", "3 rows · "]);
}

#[test]
fn columns_with_one_header_sort_apart() {
    let fixture = Fixture::people();
    let mut driver = Driver::open(&fixture.root);
    driver.key(Key::Num5);
    driver.fill("Query", "SELECT id AS n, -id AS n FROM t");
    driver.click("Run");
    let second = driver.session().shown.as_ref().unwrap().names[1].clone();
    driver.click(&format!("Column {second}"));
    driver.click_cell(0);
    assert_eq!(driver.copy(), "5");
}

#[test]
fn a_result_becomes_a_chart_of_the_fitting_kind_or_of_the_chosen_one() {
    let fixture = Fixture::people();
    let mut driver = editor(&fixture.root);
    run(&mut driver, "SELECT name, count(*) AS people FROM t GROUP BY name");
    driver.click("Chart");
    driver.shows(&["Bars: people by name", "Save as PNG…"]);
    driver.click("Histogram");
    driver.shows(&["Histogram: Rows by people"]);
    run(&mut driver, "SELECT name FROM t");
    driver.shows(&["A chart needs a column of numbers"]);
}
