//! Tests finding a bad commit and undoing it in the window.

use deltaglass::app::Command;
use deltaglass::views::View;
use deltaglass_table::CommitIndex;
use egui::{Key, Modifiers};

use crate::support::driver::Driver;
use crate::support::*;

const COLUMNS: &str = "id long, region string, status string, revenue long";

/// Version 2 multiplies APAC's revenue. Then order 2 is paid, 3 is corrected, and 5 is added.
fn sales() -> Fixture {
    let fixture = Fixture::named("sales");
    let mut writer = PeerWriter::create(&fixture.root, COLUMNS, &[], &[]).unwrap();
    let rows = |text| crate::support::rows(COLUMNS, text).unwrap();
    writer.append(rows("1,APAC,open,10\n2,APAC,open,20\n3,APAC,open,30\n4,EMEA,open,40")).unwrap();
    fixture.writer().by("fx").update("revenue", "revenue * 100", "region = 'APAC'").unwrap();
    fixture.writer().update("status", "'paid'", "id = 2").unwrap();
    fixture.writer().by("support").update("revenue", "33", "id = 3").unwrap();
    fixture.writer().append(rows("5,EMEA,open,50")).unwrap();
    fixture
}

fn at_the_bad_commit(fixture: &Fixture) -> Driver {
    let mut driver = Driver::open(&fixture.root);
    driver.run(Command::ShowChanges(CommitIndex::at(2), String::new()));
    driver
}

#[test]
fn trace_the_jump_revert_it_and_undo_that() {
    let fixture = sales();
    let before = fixture.rows();
    let mut driver = Driver::open(&fixture.root);
    driver.click("Trace tab");
    driver.click("Sum of…");
    driver.click("revenue");
    driver.click("Split by");
    driver.click("region");
    driver.shows(&[
        "sum(revenue) for APAC jumped 100-fold at v2: Update by fx.",
        "6 versions from 5 files, each read once",
    ]);
    driver.click("Step at version 2");
    driver.shows(&["3 rows updated", "revenue +5,940 in all"]);

    driver.click("Revert this commit…");
    driver.shows(&["Choose the key that identifies a row, since some of the rows have changed", "It may be id."]);
    driver.run(Command::ApplyPlan);
    assert_eq!(fixture.rows(), before);
    driver.click("Match on id");
    driver.shows(&[
        "2 rows will get their old revenue back. The 3 later commits stay.",
        "id = 3: revenue is now 33, by v4 Update by support",
    ]);
    assert!(!driver.is_enabled("Revert 2 rows"));
    driver.run(Command::ApplyPlan);
    assert_eq!(fixture.rows(), before);
    driver.click("Leave this row as it is now");
    driver.click("Revert 2 rows");
    assert_eq!(
        fixture.rows(),
        ["1,APAC,open,10", "2,APAC,paid,20", "3,APAC,open,33", "4,EMEA,open,40", "5,EMEA,open,50"]
    );
    // The curve follows the table.
    driver.wait_for("7 versions from");

    driver.click("Undo…");
    driver.click("Restore version 5");
    assert_eq!(fixture.rows(), before);
}

#[test]
fn bisect_and_blame_lead_to_the_commit_and_its_rows() {
    let fixture = sales();
    let mut driver = Driver::open(&fixture.root);
    driver.run(Command::Show(View::Trace));
    driver.enter("Measure", "revenue");
    driver.shows(&["`revenue` is not one aggregate", "such as `sum("]);
    driver.click("Find the first version");
    driver.enter("First version where", "max(revenue) > 1500");
    driver.shows(&["v2", "versions checked"]);
    driver.enter("Who changed rows where", "revenue > 2500");
    driver.shows(&["Changes of version 2:  1 updated", "Changes of version 4:  1 updated"]);
    driver.click("Changes of version 2");
    driver.shows(&["The filter matches 1 of 3 changes."]);
    driver.click("Revert those that match…");
    driver.click("no key chosen");
    driver.click("id");
    driver.shows(&["Nothing to revert: all that is left of version 2 is 1 conflict."]);
}

#[test]
fn changes_sort_lead_with_the_changed_column_and_revert_the_selected_row() {
    let fixture = sales();
    let mut driver = at_the_bad_commit(&fixture);
    driver.shows(&["revenue +5,940"]);
    assert_eq!(driver.session().shown.as_ref().unwrap().order, [0, 3, 1, 2]);
    driver.click("Column revenue");
    driver.click("Column revenue");
    let sheet = driver.session().shown.clone().unwrap();
    assert_eq!(sheet.copy(0..3, &[0], &quiet()).unwrap(), "3\n2\n1");
    driver.click_cell(2);
    driver.click("Revert 1 selected…");
    driver.click("Revert 1 row");
    assert_eq!(fixture.rows()[..2], ["1,APAC,open,10", "2,APAC,paid,2000"]);
    assert_eq!(fixture.at(6).commit().info_json()["operationParameters"]["predicate"], "id IN (1)");
}

#[test]
fn the_net_change_of_an_updated_column_comes_first() {
    let columns = "id long, units long, price long";
    let fixture = Fixture::defined(columns);
    fixture.commit([fixture.add("a.parquet", columns, "1,5,10")]);
    fixture.commit([remove("a.parquet", 1), fixture.add("b.parquet", columns, "1,5,11\n2,7,20")]);
    assert_has(&output(&["revert", fixture.path(), "2", "--key", "id"]), &["price −21, units −7"]);
}

#[test]
fn changes_warn_of_keys_that_the_table_had_and_show_what_changed_inside_json() {
    let fixture = Fixture::people();
    let body = |level: u8| format!("\"{{\"\"kind\"\":\"\"customer\"\",\"\"tier\"\":{{\"\"level\"\":{level}}}}}\"");
    fixture.commit([fixture.add("f.parquet", ID_NAME, &format!("4,Dee\n6,{}", body(1)))]);
    fixture.commit([remove("f.parquet", 1), fixture.add("g.parquet", ID_NAME, &format!("4,Dee\n6,{}", body(2)))]);
    let mut driver = Driver::open(&fixture.root);
    driver.click("Changes tab");
    driver.click_cell(0);
    driver.press(Modifiers::SHIFT, Key::ArrowRight);
    driver.shows(&["tier.level  1 → 2"]);
    driver.key(Key::Escape);
    driver.run(Command::Older);
    driver.shows(&["the id of 1 new row was there already"]);
}

#[test]
fn another_table_is_compared_in_the_same_view_and_a_report_is_one_step() {
    let (people, staging) = (Fixture::people(), crate::compare::staging());
    let mut driver = Driver::open(&people.root);
    driver.run(Command::CompareWithTable);
    driver.enter("The other table", staging.path());
    driver.shows(&["Rows in staging v1: 1 different, 1 extra, 1 missing.", "The other table adds the column note."]);
    driver.click("Back to versions");
    driver.shows(&["1 row inserted"]);
    driver.run(Command::Report);
    let path = people.sibling("report.md");
    driver.enter("Save as", path.to_str().unwrap());
    assert_has(&std::fs::read_to_string(path).unwrap(), &["Report on version 4 of people", "`Ed`"]);
}
