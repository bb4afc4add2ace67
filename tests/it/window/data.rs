//! Tests finding, filtering, inspecting and exporting what a grid shows.

use std::fs;

use deltaglass::app::Command;
use deltaglass_query::profile::of_column;
use egui::{Key, Modifiers};

use crate::support::driver::Driver;
use crate::support::*;

const COLUMNS: &str = "id long, email string, note string";

fn table_of(columns: &str, csv: &str) -> Fixture {
    let fixture = Fixture::defined(columns);
    fixture.commit([fixture.add("a.parquet", columns, csv)]);
    fixture
}

fn rows_view(fixture: &Fixture) -> Driver {
    let mut driver = Driver::open(&fixture.root);
    driver.key(Key::Num1);
    driver
}

fn export(driver: &mut Driver, fixture: &Fixture) -> String {
    let path = fixture.sibling("out.csv");
    driver.enter("Save as", path.to_str().unwrap());
    let text = fs::read_to_string(&path).unwrap();
    fs::remove_file(path).unwrap();
    text
}

#[test]
fn find_goes_round_every_column_in_both_directions() {
    let line = |id: u32| match id {
        3 => "3,ÉVA@x.org,\n".into(),
        4321 => format!("4321,e4321,{}éva (.*)\n", "long ".repeat(100)),
        _ => format!("{id},e{id},\n"),
    };
    let fixture = table_of(COLUMNS, &String::from_iter((0..5000).map(line)));
    let mut driver = Driver::open(&fixture.root);
    driver.press(Modifiers::COMMAND, Key::F);
    driver.type_text("éva");
    for (modifiers, place) in [
        (Modifiers::NONE, "Row 4, email"),
        (Modifiers::NONE, "Row 4,322, note"),
        (Modifiers::SHIFT, "Row 4, email"),
        (Modifiers::SHIFT, "Row 4,322, note"),
    ] {
        driver.shows(&[place]);
        driver.press(modifiers, Key::Enter);
    }
    driver.fill("Find a value", "(.*)");
    driver.shows(&["Row 4,322, note"]);
    driver.fill("Find a value", "x.*g");
    driver.shows(&["No cell has it."]);
    driver.fill("Find a value", "4999");
    driver.key(Key::Escape);
    assert_eq!(driver.copy(), "4999");

    driver.click("Menu of email");
    driver.click("Hide");
    driver.press(Modifiers::COMMAND, Key::F);
    driver.type_text("@x");
    driver.shows(&["Row 4, email"]);
    assert!(!driver.text().contains("Column email"));
    driver.click("Show that hidden column");
    driver.shows(&["Column email"]);
}

#[test]
fn a_whole_row_opens_with_its_json_as_a_tree() {
    let fixture = table_of(COLUMNS, r#"7,,"{""cart"": {""total"": 12345678901234567890.5, ""raw"": ""[\""x1\""]""}}""#);
    let mut driver = rows_view(&fixture);
    driver.click_cell(0);
    driver.key(Key::Enter);
    driver.shows(&["Row 1", "email\nnull", "cart", "total  12345678901234567890.5", "raw  JSON in a string"]);
}

#[test]
fn a_cells_menu_keeps_or_excludes_exactly_its_value() {
    let long = "x".repeat(300);
    for (kind, value, other) in [
        ("string", r"it's \n", "it's"),
        ("string", &format!("{long}a"), &format!("{long}b")),
        ("float", "0.1", "NaN"),
        ("double", "NaN", "inf"),
        ("long", "-9223372036854775808", "9007199254740993"),
        ("decimal(38,18)", "0.100000000000000001", "0.1"),
        ("timestamp", "2026-03-01T14:30:00.000123Z", "2026-03-01T14:30:00Z"),
        ("date", "2026-03-01", "2026-03-02"),
    ] {
        let columns = format!("order {kind}, id long");
        let fixture = table_of(&columns, &format!("{value},1\n{other},2\n,3\n{value},4\n{other},5\n{other},6"));
        let mut driver = rows_view(&fixture);
        for (row, verb, matches) in [(0, "Filter to", 2), (0, "Exclude", 4), (2, "Filter to", 1), (2, "Exclude", 5)] {
            driver.open_cell_menu(row);
            driver.click(verb);
            assert_eq!(driver.session().shown.as_ref().map(|sheet| sheet.rows), Some(matches), "{verb} {value}");
            driver.app().session.as_mut().unwrap().views.rows.filter.set("");
            driver.settle();
        }
    }
}

#[test]
fn a_cells_menu_narrows_a_query_too() {
    let fixture = Fixture::people();
    let mut driver = Driver::open(&fixture.root);
    driver.key(Key::Num5);
    driver.fill("Query", "SELECT upper(name) FROM t ORDER BY 1; -- all");
    driver.click("Run");
    driver.open_cell_menu(0);
    driver.click("Exclude “CY”");
    assert_eq!(sorted_rows(&*driver.session().shown.as_ref().unwrap().source).unwrap(), ["DI", "ED"]);
}

#[test]
fn a_profile_has_an_exact_sum_and_mean() {
    let columns = "big long, price decimal(10,2), ratio double, none long, name string";
    let most = i64::MAX;
    let fixture = table_of(columns, &format!("{most},-0.01,0.1,,a\n{most},-0.01,0.2,,b\n1,0,,,c\n,,,,d"));
    let figures = |column| {
        let profile = of_column(&fixture.at(1), None, column, &quiet()).unwrap();
        profile.sum.zip(profile.mean()).map(|(sum, mean)| format!("{sum} {mean}"))
    };
    assert_eq!(figures("big").unwrap(), "18,446,744,073,709,551,615 6,148,914,691,236,517,205.0000");
    assert_eq!(figures("price").unwrap(), "−0.02 −0.006667");
    assert_eq!(figures("ratio").unwrap(), "0.3 0.15");
    assert_eq!([figures("none"), figures("name")], [None, None]);
    let mut driver = rows_view(&fixture);
    driver.click("Column price");
    driver.shows(&["Sum\n−0.02", "Mean\n−0.006667"]);
}

#[test]
fn an_export_holds_the_grids_columns_in_its_order() {
    let fixture = table_of(COLUMNS, "1,ann@x.org,hi");
    let mut driver = rows_view(&fixture);
    for (column, choice) in [("Menu of email", "Hide"), ("Menu of note", "Pin to the left")] {
        driver.click(column);
        driver.click(choice);
    }
    driver.click("More");
    driver.click("Export…");
    driver.shows(&["Export 1 row of 2 columns", "Also export what is hidden: email"]);
    assert_eq!(export(&mut driver, &fixture), "note,id\nhi,1\n");
    driver.shows(&["Saved 1 row of 2 columns in"]);
    driver.click("More");
    driver.click("Export…");
    driver.click("Also export what is hidden");
    assert_eq!(export(&mut driver, &fixture), "note,id,email\nhi,1,ann@x.org\n");
}

#[test]
fn an_export_counts_the_rows_that_it_writes() {
    let fixture = Fixture::empty();
    let mut writer =
        PeerWriter::create(&fixture.root, ID_NAME, &[], &[("delta.enableDeletionVectors", "true")]).unwrap();
    writer.append(rows(ID_NAME, "1,Ann\n2,Bob\n3,Cy").unwrap()).unwrap();
    writer.update("name", "'Annie'", "id = 1").unwrap();
    let mut driver = Driver::open(&fixture.root);
    driver.key(Key::Num2);
    driver.click("More");
    driver.click("Export…");
    driver.shows(&["Export 2 rows of 3 columns", "The grid shows 1 change."]);
    assert_eq!(export(&mut driver, &fixture).lines().count(), 1 + 2);

    delete_with_vectors(&fixture.at(2), "id = 2");
    driver.wait_for("v3 · 2 rows");
    let file = driver.session().cursor.snapshot().unwrap().file_ids().next().unwrap();
    driver.run(Command::ShowRowsOf(file));
    driver.click("More");
    driver.click("Export…");
    driver.shows(&["Export 2 rows of 2 columns", "leaves out 1 row that a deletion vector hides"]);
    assert_eq!(export(&mut driver, &fixture).lines().count(), 1 + 2);
}

#[test]
fn columns_fit_their_content_and_take_the_room_that_is_left() {
    let fixture = table_of(COLUMNS, &format!("1,{},{}", "W".repeat(10), "word ".repeat(30)));
    let driver = rows_view(&fixture);
    let [id, email, note] = ["Column id", "Column email", "Column note"].map(|name| driver.node(name).rect());
    assert!(id.width() < 60.0 && (140.0..180.0).contains(&email.width()), "{id} {email}");
    assert!(driver.node("Grid of rows").rect().right() - note.right() < 20.0, "{note}");
}

#[test]
fn right_to_left_text_is_copied_as_it_is_stored() {
    let text = "שלום עולם (12) مرحبا بالعالم ١٢٣ ".repeat(12) + "סוף";
    let fixture = table_of("note string", &text);
    let mut driver = Driver::launch(tempfile::tempdir().unwrap(), None, false);
    // These scripts come from the system's fonts.
    driver.harness.ctx.set_missing_glyph_policy(egui::MissingGlyphPolicy::Tofu);
    driver.enter("Path", fixture.path());
    driver.click_cell(0);
    driver.shows(&[&text]);
    assert_eq!(driver.copy(), text);
}
