//! Tests how commit info shows in the list, the inspector, the search and `history --json`.

use deltaglass::app::Command;
use deltaglass::widgets::clock::Clock;
use deltaglass_core::model::time;
use egui::{Key, Modifiers};
use serde_json::{Value, json};

use crate::support::driver::Driver;
use crate::support::*;

fn update(at: i64) -> Value {
    json!({
        "zebra": null,
        "timestamp": at,
        "operation": "UPDATE",
        "operationParameters": { "predicate": "region = 'APAC'" },
        "operationMetrics": { "numRemovedFiles": "1", "numAddedFiles": "1" },
        "jobName": "reprice_apac",
        "tags": { "ticket": "FIN-88" },
        "userName": "fx-backfill",
    })
}

fn history(at: i64) -> Fixture {
    let fixture = Fixture::people();
    let replaced = [remove("c.parquet", at), fixture.add("f.parquet", ID_NAME, "3,Cyd")];
    fixture.commit([json!({ "commitInfo": update(at) })].into_iter().chain(replaced));
    let parameters = json!({ "matchedPredicates": "[{\"actionType\":\"update\"}]" });
    let merge = json!({ "timestamp": at + 5000, "operation": "MERGE", "operationParameters": parameters, "job": { "jobName": "hourly" } });
    fixture.commit([json!({ "commitInfo": merge })]);
    fixture
}

#[test]
fn the_inspector_has_every_field_with_who_and_what_first() {
    let at = days_ago(2);
    let fixture = history(at);
    let mut driver = Driver::open(&fixture.root);
    driver.shows(&["Version 6: Merge by hourly", "Legend: bytes added, bytes removed, empty load, live rows"]);
    driver.click("Version 5: Update by fx-backfill");
    driver.click("Metrics and other fields");
    let order = [
        "By",
        "Job",
        "Condition",
        "This commit changes existing rows",
        "numAddedFiles",
        "numRemovedFiles",
        "ticket",
        "timestamp",
        "userName",
        "zebra",
    ];
    assert!(order.map(|name| driver.node(name).rect().top()).is_sorted(), "{}", driver.text());
    let lines = json_lines(&["history", fixture.path(), "--json"]);
    assert_eq!(lines[1]["commitInfo"], update(at));
}

#[test]
fn the_search_covers_predicates_and_every_field() {
    let fixture = history(days_ago(2));
    let mut driver = Driver::open(&fixture.root);
    let day = Clock { is_local: false }.format(fixture.at(2).commit().time, "%b %-d");
    for (search, versions) in [
        ("region = 'apac'", "5"),
        ("reprice", "5"),
        ("fin-88", "5"),
        ("jobname", "56"),
        ("update", "5"),
        ("merge hourly", "6"),
        (&day, "2"),
    ] {
        driver.fill("Filter the history", search);
        let text = driver.text();
        let found: String = ('0'..='6').filter(|version| text.contains(&format!("Version {version}:"))).collect();
        assert_eq!(found, versions, "{search}");
    }
}

#[test]
fn go_to_takes_a_time_as_the_window_formats_it() {
    let recent = history(days_ago(2) / 1000 * 1000 + 789);
    let old = Fixture::empty();
    old.commit([info("CREATE TABLE", days_ago(800)), plain_protocol(), metadata(fields(ID_NAME), &[], json!({}))]);
    for days in [500, 499, 135] {
        old.commit([info("WRITE", days_ago(days) + 789)]);
    }
    for fixture in [recent, old] {
        let mut driver = Driver::open(&fixture.root);
        for is_local in [false, true] {
            driver.app().settings.local_time = is_local;
            for commit in fixture.table().index.commits.iter() {
                let clock = Clock { is_local };
                for text in [clock.short(commit.time), clock.full(commit.time)] {
                    driver.run(Command::GoTo(text.clone()));
                    assert_eq!(driver.session().cursor.version(), commit.version, "{text}");
                }
            }
        }
        driver.app().settings.local_time = false;
        driver.press(Modifiers::COMMAND, Key::G);
        driver.enter("Version or time", &time::utc(fixture.at(2).commit().time).format("%B %-d").to_string());
        assert_eq!(driver.session().cursor.version(), 2);
    }
}
