//! Tests where the session's time zone holds. `tests/spark/dialect.py` compares its functions with Spark's.

use serde_json::json;

use super::{check, check_refusals};
use crate::support::driver::Driver;
use crate::support::*;

const OSLO: [&str; 2] = ["--time-zone", "Europe/Oslo"];
/// In Oslo, the second row lies on this day too.
const LATE: &str = "seen >= '2026-03-02'";

fn visits() -> Fixture {
    let fixture = Fixture::created("(id BIGINT, seen TIMESTAMP)");
    fixture.edit("INSERT INTO t VALUES (1, TIMESTAMP '2026-03-01 22:30:00'), (2, TIMESTAMP '2026-03-01 23:30:00')");
    fixture.edit("INSERT INTO t VALUES (3, TIMESTAMP '2026-03-02 00:30:00')");
    fixture
}

fn in_oslo(arguments: &[&str]) -> String {
    output(&[arguments, &OSLO].concat())
}

#[test]
fn a_statement_can_set_the_zone_of_its_literals_casts_and_functions() {
    let fixture = visits();
    check(
        &fixture,
        &[
            ("SELECT id FROM t WHERE seen >= '2026-03-02'", "3"),
            ("SET TIME ZONE 'Europe/Oslo'; SELECT id FROM t WHERE seen >= '2026-03-02' ORDER BY id", "2 3"),
            ("SET TIME ZONE '-02:00'; SELECT hour(seen), seen::string FROM t WHERE id = 3", "22,2026-03-01 22:30:00"),
            (
                "SET TIME ZONE 'Asia/Tokyo'; SELECT DISTINCT to_date(seen), current_timezone() FROM t",
                "2026-03-02,Asia/Tokyo",
            ),
            (
                "SET TIME ZONE 'Europe/Oslo'; SELECT TIMESTAMP '2026-03-28 12:00' + INTERVAL 1 DAY",
                "2026-03-29T10:00:00Z",
            ),
        ],
    );
    check_refusals(
        &fixture,
        &[
            ("SET TIME ZONE 'Oslo'; SELECT 1", "Oslo"),
            ("SET TIME ZONE 'UTC'", "holds only for the statement that follows"),
        ],
    );
}

#[test]
fn the_flag_and_the_variable_hold_for_filters_rules_and_the_code_for_spark() {
    let fixture = visits();
    let rows = ["rows", fixture.path(), "--where", LATE, "--format", "jsonl"];
    assert_eq!([output(&rows), in_oslo(&rows)].map(|text| text.lines().count()), [1, 2]);
    let home = tempfile::tempdir().unwrap();
    let ran = output_of(program(home.path()).env("DELTAGLASS_TIME_ZONE", "Europe/Oslo").args(rows));
    assert_eq!(String::from_utf8_lossy(&ran.stdout), in_oslo(&rows));
    assert_has(
        &in_oslo(&["code", fixture.path(), "--as", "pyspark", "--where", LATE]),
        &["spark.sql.session.timeZone", "Europe/Oslo"],
    );
    let rule = ["anomalies", fixture.path(), "--rule", "hour(seen) <> 1"];
    assert_eq!([run(&rule).status == 0, run(&[&rule[..], &OSLO].concat()).status == 0], [true, false]);
    let timeless = Fixture::people();
    assert_has(&in_oslo(&["edit", timeless.path(), "DELETE FROM t"]), &["timeZone = Europe/Oslo"]);
    assert_eq!(run(&["rows", fixture.path(), "--time-zone", "Oslo"]).status, 2);
}

#[test]
fn an_edit_records_its_zone_so_that_a_revert_brings_back_no_erased_row() {
    let fixture = visits();
    let removal = fixture.edit("DELETE FROM t WHERE id < 3").to_string();
    in_oslo(&["edit", fixture.path(), &format!("DELETE FROM t WHERE {LATE}"), "--yes"]);
    assert_eq!(fixture.actions(4, "commitInfo")[0]["operationParameters"]["timeZone"], json!("Europe/Oslo"));
    let plan = run(&["revert", fixture.path(), &removal]);
    assert_has(&(plan.out + &plan.err), &["id = 2  a later DELETE would have erased the row", "1 row will come back"]);
}

#[test]
fn the_windows_setting_changes_the_open_answers_and_is_kept() {
    let fixture = visits();
    let mut driver = Driver::open(&fixture.root);
    driver.key(egui::Key::Num5);
    let ask = |driver: &mut Driver| {
        driver.fill("Query", &format!("SELECT * FROM t WHERE {LATE}"));
        driver.press(egui::Modifiers::COMMAND, egui::Key::Enter);
    };
    ask(&mut driver);
    driver.shows(&["1 row at v2"]);
    driver.run(deltaglass::app::Command::AskForTimeZone);
    driver.enter("Time zone", "Europe/Oslo");
    driver.shows(&["2 rows at v2", "Europe/Oslo"]);
    let mut driver = driver.restart(None);
    ask(&mut driver);
    driver.shows(&["2 rows at v2"]);
    driver.fill("Query", "SET TIME ZONE 'UTC'; SELECT 1");
    driver.click("Explain");
    driver.shows(&["The plan at v2"]);
}
