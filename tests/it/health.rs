//! Tests partition summaries, lookup costs, and the doctor's findings on layout and on rows.

mod diagnosis;

use std::fs;

use deltaglass::app::Command;
use deltaglass::views::View;
use deltaglass::views::health::HealthPage;
use deltaglass_query::analysis::doctor::{self, Finding};
use deltaglass_query::analysis::inventory::{Depth, Inventory, Role};
use deltaglass_query::analysis::lookups::Lookups;
use itertools::Itertools;
use serde_json::{Value, json};

use crate::support::driver::Driver;
use crate::support::*;

/// Builds a table partitioned by `city`, with a file for each pair of city and row count.
fn by_city(files: impl IntoIterator<Item = (Value, usize)>) -> Fixture {
    let fixture = Fixture::empty();
    let adds = files.into_iter().enumerate().map(|(at, (city, rows))| {
        let add = fixture.add(&format!("{at}.parquet"), "id long", &(0..rows).join("\n"));
        with(add, json!({ "partitionValues": { "city": city } }))
    });
    fixture.commit(
        [plain_protocol(), metadata(fields("id long, city string"), &["city"], json!({}))].into_iter().chain(adds),
    );
    fixture
}

#[track_caller]
fn message(findings: &[Finding], code: &str) -> String {
    findings.iter().find(|finding| finding.code == code).unwrap_or_else(|| panic!("{findings:?}")).message.clone()
}

fn deep(fixture: &Fixture) -> Vec<Finding> {
    on_a_large_stack(|| doctor::examine_deeply(&fixture.table(), &quiet())).unwrap()
}

#[test]
fn partitions_treat_empty_as_null_and_count_files_without_statistics() {
    let fixture =
        by_city([(json!("Oslo"), 2), (json!(""), 1), (json!("Lima"), 4), (Value::Null, 3), (json!("Oslo"), 5)]);
    let uncounted = json!({ "stats": null, "partitionValues": { "city": "Lima" } });
    fixture.commit([with(fixture.add("bare.parquet", "id long", "1\n2"), uncounted)]);
    let lines = json_lines(&["partitions", fixture.path(), "--json"]);
    let figures =
        lines.iter().map(|line| json!([line["partition"]["city"], line["files"], line["rows"]])).collect_vec();
    assert_eq!(figures, [json!(["Lima", 2, 6]), json!(["Oslo", 2, 7]), json!(["", 2, 4])]);
    assert_eq!(lines.iter().map(|line| line["size"].as_u64().unwrap()).sum::<u64>(), fixture.at(1).totals().bytes());
    assert_eq!(json_lines(&["partitions", fixture.path(), "--at", "0", "--json"])[0]["rows"], 4);
    assert_eq!(json_lines(&["partitions", Fixture::people().path(), "--json"])[0]["partition"], json!({}));
    assert_has(&message(&deep(&fixture), "no-statistics"), &["1 of the table's 6 files"]);
}

#[test]
fn the_doctor_counts_every_small_file_and_finds_tiny_partitions_and_skew() {
    let cities = (0..300).map(|at| (json!(format!("c{}", at % 200)), if at == 159 { 2000 } else { 1 }));
    let findings = deep(&by_city(cities));
    assert_has(
        &message(&findings, "small-files"),
        &["All 300 files are under 34 MB", "the 200 that share a partition"],
    );
    assert_has(&message(&findings, "tiny-partitions"), &["All 200 partitions", "than city"]);
    assert_has(&message(&findings, "skew"), &["city=c159 holds 2,000 rows"]);
}

#[test]
fn the_doctor_finds_bloat_and_says_what_a_vacuum_frees() {
    let fixture = Fixture::people();
    for (at, age) in (0..12).zip([30, 0].into_iter().cycle()) {
        let name = format!("{at}.parquet");
        fixture.commit([info("WRITE", days_ago(8)), fixture.add(&name, ID_NAME, "9,Zed")]);
        fixture.commit([info("DELETE", days_ago(8)), remove(&name, days_ago(age))]);
    }
    assert!(deep(&fixture).iter().all(|finding| finding.code != "bloat"), "a few kilobytes do not matter");
    let large = fixture.root.join("0.parquet");
    fs::File::options().write(true).open(&large).unwrap().set_len(100_000_000).unwrap();
    set_time(&large, days_ago(40));
    assert_has(&message(&deep(&fixture), "bloat"), &["times the table's", "A vacuum frees", "7 days still keeps"]);
    let line = json_lines(&["storage", fixture.path(), "--json"]).remove(0);
    let to_delete = json_lines(&["vacuum", fixture.path(), "--json"]);
    assert_eq!(line["reclaimableBytes"], to_delete.iter().map(|file| file["size"].as_u64().unwrap()).sum::<u64>());
    assert_eq!(line["diskBytes"], contents(&fixture.root).values().map(Vec::len).sum::<usize>());
    assert_eq!((&line["files"], &line["name"]), (&json!(3), &json!("people")));
}

#[test]
fn an_inventory_measures_every_file_and_keeps_no_item_for_a_live_one() {
    let fixture = Fixture::people();
    fs::write(fixture.root.join("stray.parquet"), "never committed").unwrap();
    let inventory = Inventory::take(&fixture.table().latest().unwrap(), Depth::Everything, &quiet()).unwrap();
    assert_eq!(inventory.measured(0).map(|file| file.path).unique().count(), contents(&fixture.root).len());
    for file in inventory.measured(0) {
        assert_eq!(file.size, fs::metadata(fixture.root.join(file.path)).unwrap().len(), "{}", file.path);
    }
    assert!(inventory.items.iter().all(|item| item.role != Role::Live));
}

#[test]
fn the_doctor_looks_for_each_of_more_files_than_it_asks_about_at_once() {
    let fixture = Fixture::empty();
    let present = fixture.add("present.parquet", ID_NAME, "1,Ann");
    let absent = (0..10_005).map(|nth| with(present.clone(), json!({ "path": format!("{nth}.parquet"), "size": 1 })));
    let definition = [plain_protocol(), metadata(fields(ID_NAME), &[], json!({}))];
    fixture.commit(definition.into_iter().chain(absent).chain([present.clone()]));
    let findings = doctor::examine(&fixture.table(), &quiet()).unwrap();
    assert_has(&message(&findings, "missing-file"), &["10,005 live files not on disk: 0.parquet"]);
    assert_eq!(findings.iter().filter(|finding| finding.severity == doctor::Severity::Error).count(), 1);
}

fn with_stats(columns: &str, csv: &str, stats: Value) -> Fixture {
    let fixture = Fixture::empty();
    let add = with(fixture.add("a.parquet", columns, csv), json!({ "stats": stats.to_string() }));
    fixture.commit([protocol(&["deletionVectors"], &[]), metadata(fields(columns), &[], json!({})), add]);
    fixture
}

#[test]
fn wrong_statistics_are_found_and_a_filter_can_do_without_them() {
    let fixture = with_stats(
        ID_NAME,
        "1,Ann\n50,Bob",
        json!({ "numRecords": 2, "minValues": { "id": 1 }, "maxValues": { "id": 9 } }),
    );
    assert_has(
        &message(&deep(&fixture), "wrong-statistics"),
        &["a.parquet, `id` holds 50, and the log's maximum is 9"],
    );
    assert_eq!((run(&["doctor", fixture.path()]).status, run(&["doctor", fixture.path(), "--deep"]).status), (0, 1));
    let ask = |arguments: &[&str]| output(&[arguments, &["--format", "csv", "--ignore-statistics"]].concat());
    assert_eq!(ask(&["rows", fixture.path(), "--where", "id = 50"]), "id,name\n50,Bob\n");
    assert_eq!(ask(&["sql", fixture.path(), "SELECT max(id) AS m FROM t WHERE id > 9"]), "m\n50\n");
    assert_has(&ask(&["trace", fixture.path(), "max(id)"]), &[",50\n"]);

    let mut driver = Driver::open(&fixture.root);
    driver.run(Command::ShowRows("id = 50".into()));
    driver.shows(&["matches 0 rows", "Read 0 of 1 file (0 B), and skipped 1 by statistics (7"]);
    driver.run(Command::Show(View::Health));
    for label in ["Check every row", "Ignore the statistics in filters"] {
        driver.node(label).click_accesskit();
        driver.settle();
    }
    driver.run(Command::Show(View::Rows));
    driver.shows(&["matches 1 row", "Statistics are ignored"]);
}

#[test]
fn a_wrong_row_count_can_be_ignored_too_and_a_rewrite_corrects_it() {
    let fixture = with_stats(ID_NAME, "1,Ann\n2,Bob", json!({ "numRecords": 1 }));
    assert_has(&message(&deep(&fixture), "wrong-statistics"), &["a.parquet holds 2 rows, and the log counts 1"]);
    let count = ["sql", fixture.path(), "SELECT count(*) AS n FROM t", "--format", "csv", "--ignore-statistics"];
    assert_eq!(output(&count), "n\n2\n");
    fixture.commit([fixture.add("b.parquet", ID_NAME, "3,Cy")]);
    output(&["optimize", fixture.path(), "--yes", "--ignore-statistics"]);
    assert_eq!(fixture.rows(), ["1,Ann", "2,Bob", "3,Cy"]);
    assert!(deep(&fixture).iter().all(|finding| finding.code != "wrong-statistics"));
}

#[test]
fn statistics_are_checked_with_the_tolerance_that_readers_give_them() {
    let long = "z".repeat(40);
    let cases = [
        ("v string", &*long, json!({ "maxValues": { "v": &long[..32] } }), false),
        ("v string", "b", json!({ "minValues": { "v": "c" } }), true),
        ("v double", "1.5\nNaN", json!({ "minValues": { "v": 1.5 }, "maxValues": { "v": 1.5 } }), false),
        ("v double", "1.5\n2.5", json!({ "maxValues": { "v": 1.5 } }), true),
        (
            "v timestamp",
            "2024-01-01T00:00:00.000999Z",
            json!({ "maxValues": { "v": "2024-01-01T00:00:00.000Z" } }),
            false,
        ),
        ("v timestamp", "2024-01-01T00:00:01Z", json!({ "maxValues": { "v": "2024-01-01T00:00:00.000Z" } }), true),
        ("v long, w long", "1,\n2,3", json!({ "nullCount": { "v": 0, "w": 1 } }), false),
        ("v long, w long", "1,\n2,3", json!({ "nullCount": { "w": 0 } }), true),
        ("v long, w long", "1,\n2,3", json!({ "nullCount": { "w": 2 } }), true),
    ];
    for (columns, csv, stats, is_wrong) in cases {
        let findings = deep(&with_stats(columns, csv, stats.clone()));
        assert_eq!(findings.iter().any(|finding| finding.code == "wrong-statistics"), is_wrong, "{stats}");
    }
    let fixture = with_stats("v long, w long", "1,\n2,3", json!({ "numRecords": 2, "nullCount": { "w": 1 } }));
    delete_with_vectors(&fixture.at(0), "v = 1");
    assert!(deep(&fixture).iter().all(|finding| finding.code != "wrong-statistics"));
}

#[test]
fn reading_every_row_finds_damage_and_counts_each_broken_rule() {
    let fixture = Fixture::empty();
    let mut columns = fields(ID_NAME);
    columns[1]["nullable"] = false.into();
    let properties = json!({ "delta.constraints.positive": "id > 0", "delta.constraints.odd": "no_such_function(id)" });
    let many =
        fixture.add_with_layout("many.parquet", &generated("value + 1 AS id, 'x' AS name", 3000), paged(1000, 1000));
    let adds = [many, fixture.add("a.parquet", ID_NAME, "-1,Ann\n2,"), fixture.add("b.parquet", ID_NAME, "0,Cy")];
    fixture.commit([protocol(&[], &["checkConstraints"]), metadata(columns, &[], properties)].into_iter().chain(adds));
    let path = fixture.root.join("many.parquet");
    let mut content = fs::read(&path).unwrap();
    let middle = content.len() / 3;
    content[middle..2 * middle].fill(0xff);
    fs::write(path, content).unwrap();

    assert_eq!(run(&["doctor", fixture.path()]).status, 0);
    let findings = deep(&fixture);
    assert_has(&message(&findings, "damaged-file"), &["1 live file", "many.parquet"]);
    assert_has(&message(&findings, "unchecked"), &["the constraint odd"]);
    let broken =
        findings.iter().filter(|finding| finding.code == "broken-constraint").map(|finding| &finding.message).join(" ");
    assert_has(
        &broken,
        &["NOT NULL of name is broken by 1 row", "`id > 0` is broken by 2 rows, the first in a.parquet"],
    );
}

/// The table's sixteen files are sorted by `id` and `word`, and `x` is spread over all of them.
fn ordered_by_id() -> Fixture {
    let expressions = "value AS id, concat('w', lpad(CAST(value AS STRING), 5, '0')) AS word, value * 7919 % 1000 AS x";
    let fixture = Fixture::split("id long, word string, x long", &generated(expressions, 8000), 500);
    let target = (fixture.at(1).totals().bytes() / 16).to_string();
    output(&["optimize", fixture.path(), "--zorder", "id", "--target-size", &target, "--yes"]);
    fixture
}

#[test]
fn a_lookup_reads_the_files_whose_ranges_hold_its_value() {
    let fixture = ordered_by_id();
    let reads = |version| {
        let lookups = Lookups::of(&fixture.at(version), &quiet()).unwrap();
        lookups.columns.iter().map(|lookup| (lookup.files_read, lookup.files_without_range)).collect_vec()
    };
    assert_eq!(reads(1), [(16, 16); 3]);
    assert_eq!(reads(2), [(1, 0), (1, 0), (16, 0)]);
}

#[test]
fn the_lookups_page_shows_that_a_zorder_would_help_and_then_that_it_did() {
    let fixture = ordered_by_id();
    let mut driver = Driver::open(&fixture.root);
    driver.run(Command::ShowHealth(HealthPage::Lookups));
    driver.shows(&["Column x. Reads up to 16 of 16 files"]);
    assert!(!driver.text().contains("Z-order by id"));
    driver.click("Z-order by x");
    driver.shows(&["Each partition becomes one file"]);
    driver.fill("Target file size", &(fixture.at(2).totals().bytes() / 16).to_string());
    driver.click("Rewrite the files");
    driver.click("Done");
    driver.wait_for("of 16 files. In version 2 it read up to 16.");
}

#[test]
fn a_partition_sorts_and_leads_to_its_rows_or_its_optimize() {
    let fixture = by_city([(json!("O'Hare"), 2), (Value::Null, 1), (json!("O'Hare"), 3), (json!("Lima"), 40)]);
    let mut driver = Driver::open(&fixture.root);
    driver.run(Command::ShowHealth(HealthPage::Partitions));
    driver.shows(&["Version 0 has 3 partitions by city"]);
    driver.click("Sort by Files");
    assert!(driver.node("Partition city=O'Hare").rect().top() < driver.node("Partition city=Lima").rect().top());
    driver.click("Optimize city=O'Hare");
    driver.shows(&["Optimize will rewrite 2 files"]);
    driver.click("Close");
    driver.click("Partition city=null");
    driver.shows(&["The filter matches 1 row", "3 by partition"]);
}
