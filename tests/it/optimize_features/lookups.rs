//! The Layout view's cost of a lookup is an upper bound for every value.

use deltaglass::app::Command;
use deltaglass::views::health::HealthPage;
use serde_json::json;

use crate::support::driver::Driver;
use crate::support::*;

#[test]
fn a_lookups_cost_is_that_of_the_value_in_the_most_files() {
    let fixture = Fixture::defined("amount long");
    // Every file has the amount 0, and the one with most rows reaches far beyond the others.
    fixture.commit((1..=9).map(|file| {
        let (greatest, rows) = if file == 9 { (1000, 500) } else { (file, 2) };
        let add =
            fixture.add(&format!("{file}.parquet"), "amount long", &format!("{}{greatest}", "0\n".repeat(rows - 1)));
        let stats = json!({ "numRecords": rows, "minValues": { "amount": 0 }, "maxValues": { "amount": greatest } });
        with(add, json!({ "stats": stats.to_string() }))
    }));
    let mut driver = Driver::open(&fixture.root);
    driver.run(Command::ShowHealth(HealthPage::Lookups));
    driver.shows(&["A lookup by amount reads up to 9 of 9 files", "Column amount. Reads up to 9 of 9 files"]);
}
