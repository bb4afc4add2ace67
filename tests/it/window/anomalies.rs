//! Tests anomalies, rules and the columns at a glance in the window.

use deltaglass::app::Command;
use deltaglass::views::View;
use deltaglass_core::model::time;
use egui::{Key, Modifiers};

use crate::support::driver::Driver;
use crate::support::shop::{Shop, lakehouse};
use crate::support::*;

/// APAC's amounts are null in version 25.
fn shop() -> Shop {
    Shop::daily(1, 30, |version, orders| {
        let struck = orders.iter_mut().filter(|order| version == 25 && order.region == "APAC");
        struck.for_each(|order| order.amount = None);
    })
}

#[test]
fn the_demo_opens_on_its_anomalies() {
    let mut driver = Driver::launch(tempfile::tempdir().unwrap(), None, true);
    driver.run(Command::OpenDemo);
    driver.shows(&["6 things look wrong.", "Likely reached silver.payments v26 and gold.daily_payments v26"]);
    assert!(!driver.text().contains("Revert…"), "read-only mode is on");
    driver.click("Show: orders v57");
    driver.shows(&["339 rows updated", "amount became about 100 times what it was"]);
}

#[test]
fn a_table_says_what_is_wrong_shows_the_rows_and_ends_at_the_undo() {
    let shop = shop();
    let mut driver = Driver::open(&shop.fixture.root);
    driver.shows(&["amount was null in", "The odd rows have region = 'APAC'."]);
    assert_eq!(driver.app().anomalies_in_tab(0), 1);
    driver.click("Show: v25");
    assert_eq!((driver.session().cursor.version(), driver.session().view), (25, View::Changes));
    driver.shows(&["amount IS NULL"]);

    driver.click("Revert…: v25");
    driver.shows(&["Revert v25 of orders", "The 5 later commits stay."]);
    driver.run(Command::ApplyPlan);
    assert_eq!(shop.fixture.sql("SELECT count(*) - count(amount) FROM t").unwrap(), "0");
    driver.key(Key::Escape);
    driver.key(Key::Num3);
    driver.wait_for("1 undone or marked as fine");
    assert_eq!(driver.app().anomalies_in_tab(0), 0);
}

#[test]
fn it_is_fine_holds_for_the_terminal_and_after_a_restart_until_it_is_reopened() {
    let shop = shop();
    let mut driver = Driver::open(&shop.fixture.root);
    driver.key(Key::Num3);
    driver.click("It's fine: v25");
    let mut driver = driver.restart(Some(&shop.fixture.root));
    driver.shows(&["Nothing looks wrong in the"]);
    assert_eq!(run_in(driver.home.path(), &["anomalies", shop.path()]).status, 0);
    driver.click("1 undone or marked as fine");
    driver.click("Reopen");
    driver.shows(&["1 thing looks wrong."]);
}

#[test]
fn a_lakehouse_opens_on_its_incidents_and_follows_its_tables() {
    let folder = lakehouse();
    let mut driver = Driver::open(folder.path());
    driver.shows(&["2 things look wrong.", "Likely reached silver.orders v25 and gold.orders v25", "as of"]);
    driver.click("Show: bronze.orders v25");
    driver.click("Other tables around then");
    driver.shows(&["silver.returns v25", "gold.orders v25"]);

    driver.run(Command::ShowLakehouse);
    driver.click("It's fine: bronze.orders v25");
    driver.shows(&["1 thing looks wrong. 3 of 4 tables are as usual."]);
    let mut emptying = vec![info("DELETE", time::now())];
    emptying.extend((1..=30).map(|nth| remove(&format!("{nth}.parquet"), time::now())));
    let mut gold = Fixture::empty();
    gold.root = folder.path().join("gold/orders");
    gold.commit(emptying);
    driver.wait_for("Bring back…: gold.orders v31");
}

#[test]
fn a_filter_is_kept_as_a_rule_that_the_terminal_checks_too() {
    let fixture = Fixture::people();
    let mut driver = Driver::open(&fixture.root);
    driver.click("Rows tab");
    driver.enter("Filter", "name = 'Di'");
    driver.click("Keep as a rule…");
    driver.fill("Rule", "nme <> 'Di'");
    assert!(!driver.is_enabled("Keep the rule"));
    driver.click("No row may match");
    driver.click("Keep the rule");
    driver.shows(&["The rule `NOT (name = 'Di')` was broken, and still is.", "Broken since v3"]);

    let mut driver = driver.restart(Some(&fixture.root));
    assert_has(&run_in(driver.home.path(), &["anomalies", fixture.path()]).out, &["v3 to now", "NOT (name = 'Di')"]);
    driver.click("Remove NOT (name = 'Di')");
    assert!(!driver.text().contains("was broken"));
}

#[test]
fn a_trace_is_kept_as_a_rule_that_its_surprise_breaks() {
    let shop = shop();
    let mut driver = Driver::open(&shop.fixture.root);
    driver.click("Trace tab");
    driver.enter("Measure", "count(*) - count(amount)");
    driver.click("Keep as a rule…");
    driver.click("Keep the rule");
    driver.shows(&["(count(*) - count(amount)) <= 0", "Broken since v25"]);
}

#[test]
fn every_column_is_summed_up_for_a_version_a_filter_and_a_query() {
    let fixture = Fixture::people();
    fixture.commit([fixture.add("f.parquet", ID_NAME, "6,")]);
    let mut driver = Driver::open(&fixture.root);
    driver.click("Rows tab");
    driver.click("At a glance");
    driver
        .shows(&["Summary of id: 0 nulls, 4 distinct, 3 to 6", "Summary of name: 1 null, was 0, 3 distinct, Cy to Ed"]);
    driver.enter("Filter", "id < 5");
    driver.shows(&["Summary of name: 0 nulls, 2 distinct, Cy to Di"]);

    driver.click("SQL tab");
    driver.fill("Query", "SELECT id * 10 AS tens FROM t");
    driver.press(Modifiers::COMMAND, Key::Enter);
    driver.click("At a glance");
    driver.shows(&["Summary of tens: 0 nulls, 4 distinct, 30 to 60"]);
}
