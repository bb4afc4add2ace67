//! A checkpoint that deltaglass writes stands in for the commits before it.

use std::fs;

use deltaglass::app::Command;
use deltaglass::views::View;
use deltaglass_core::ErrorKind;
use deltaglass_maintain::checkpoint::Checkpoint;
use deltaglass_maintain::{Consents, Plan};
use deltaglass_table::log::folder;
use serde_json::{Value, json};

use crate::optimize_features::{tracked, tracked_rows};
use crate::support::driver::Driver;
use crate::support::*;

/// Writes a checkpoint, deletes the commits before it, and returns its actions.
fn checkpointed(fixture: &Fixture) -> Vec<Value> {
    let mut before = contents(&fixture.root);
    let plan = json_lines(&["checkpoint", fixture.path(), "--yes", "--json"]).remove(0);
    let after = contents(&fixture.root);
    before.retain(|path, _| !path.ends_with("_last_checkpoint"));
    assert!(before.iter().all(|(path, content)| after[path] == *content) && after.len() == before.len() + 2);
    for version in 0..plan["checkpointVersion"].as_u64().unwrap() {
        let _ = fs::remove_file(fixture.log_file(version));
    }
    let mut actions = Vec::new();
    let take = |line: &str| actions.push(serde_json::from_str(line).unwrap());
    folder::each_action(&fixture.table().store, plan["path"].as_str().unwrap(), &quiet(), take).unwrap();
    actions
}

fn of_kind<'a>(actions: &'a [Value], kind: &str) -> Vec<&'a Value> {
    actions.iter().filter_map(|action| action.get(kind)).collect()
}

#[test]
fn a_plan_writes_nothing_and_a_version_gets_one_checkpoint() {
    let fixture = Fixture::people();
    let before = contents(&fixture.root);
    assert_has(&output(&["checkpoint", fixture.path()]), &["version 4 will spare every reader 5 commits", "classic"]);
    assert_has(&refusal(&["checkpoint", fixture.path(), "--yes", "--read-only"]), &["--read-only"]);
    assert_eq!(contents(&fixture.root), before);
    checkpointed(&fixture);
    assert_eq!((fixture.rows(), fixture.table().latest_version()), (delta_rs_rows(&fixture.at(4)), 4));
    assert_eq!(fixture.rows(), ["3,Cy", "4,Di", "5,Ed"]);
    assert_has(&output(&["checkpoint", fixture.path(), "--yes"]), &["Nothing to write"]);
}

#[test]
fn a_checkpoint_holds_the_newest_action_for_each_key_verbatim() {
    let fixture = tracked();
    let txn = |version: i64| json!({ "txn": { "appId": "stream", "version": version, "lastUpdated": 5 } });
    let odd =
        |name| with(fixture.add(name, ID_NAME, "8,Odd"), json!({ "tags": { "a": "b", "none": null }, "extra": 1 }));
    fixture.commit([
        txn(9),
        domain("gone", json!(1)),
        odd("old 1%.parquet"),
        odd("new ü.parquet"),
        odd("back.parquet"),
    ]);
    let dropped = json!({ "domainMetadata": { "domain": "gone", "configuration": "", "removed": true } });
    let now = days_ago(0);
    fixture.commit([
        txn(2),
        dropped,
        remove("old 1%.parquet", days_ago(8)),
        remove("new ü.parquet", now),
        remove("back.parquet", now),
    ]);
    checkpointed(&fixture);
    fixture.commit([odd("back.parquet")]);
    delete_with_vectors(&fixture.at(5), "id = 1");
    let rows = tracked_rows(&fixture);

    let actions = checkpointed(&fixture);
    assert_eq!(tracked_rows(&fixture), rows);
    assert_eq!(delta_rs_rows(&fixture.at(6)), ["2,Bob", "3,Cy", "8,Odd"]);
    assert_eq!(of_kind(&actions, "txn"), [&txn(2)["txn"]]);
    assert_eq!(
        Vec::from_iter(of_kind(&actions, "domainMetadata").iter().map(|action| &action["domain"])),
        ["delta.rowTracking"]
    );
    assert_eq!(
        Vec::from_iter(of_kind(&actions, "remove").iter().map(|action| &action["path"])),
        ["a.parquet", "new%20%C3%BC.parquet"]
    );
    let back = of_kind(&actions, "add").into_iter().find(|add| add["path"] == "back.parquet").unwrap();
    assert_eq!(back["tags"], json!({ "a": "b", "none": null }));
}

#[test]
fn a_checkpoint_is_v2_and_has_struct_statistics_where_the_table_asks() {
    let fixture = Fixture::empty();
    let properties = json!({
        "delta.checkpointPolicy": "v2",
        "delta.checkpoint.writeStatsAsJson": "false",
        "delta.checkpoint.writeStatsAsStruct": "true",
    });
    let exact = "12345678901234567890.000000000000000001";
    let stats = format!(
        r#"{{"numRecords":1,"minValues":{{"id":1,"price":{exact}}},"maxValues":{{"id":1}},"tightBounds":false}}"#
    );
    let add = with(
        fixture.add("a.parquet", "id long", "1"),
        json!({ "stats": stats, "partitionValues": { "day": "2024-02-29" } }),
    );
    let columns = fields("id long, price decimal(38,18), day date");
    fixture.commit([protocol(&["v2Checkpoint"], &[]), metadata(columns, &["day"], properties), add]);
    fixture.commit([info("WRITE", days_ago(0))]);
    let actions = checkpointed(&fixture);
    assert_eq!(of_kind(&actions, "checkpointMetadata"), [&json!({ "version": 1 })]);
    let add = of_kind(&actions, "add")[0];
    assert_eq!((add.get("stats"), &add["partitionValues_parsed"]), (None, &json!({ "day": "2024-02-29" })));
    assert_eq!(
        (&add["stats_parsed"]["tightBounds"], &add["stats_parsed"]["maxValues"]),
        (&json!(false), &json!({ "id": 1 }))
    );
    assert_eq!(delta_rs_rows(&fixture.at(1)), ["1,,2024-02-29"]);
    let table = fixture.table();
    let mut text = String::new();
    folder::each_action(&table.store, &table.index.checkpoints.whole[&1][0][0], &quiet(), |line| text += line).unwrap();
    assert_has(&text, &[exact]);
}

#[test]
fn an_action_that_does_not_fit_or_a_table_made_again_publishes_nothing() {
    let fixture = Fixture::people();
    fixture.commit([with(fixture.add("f.parquet", ID_NAME, "6,Flo"), json!({ "modificationTime": "12" }))]);
    let before = contents(&fixture.root);
    assert_has(&refusal(&["checkpoint", fixture.path(), "--yes"]), &["not published", "f.parquet"]);
    assert_eq!(contents(&fixture.root), before);

    let fixture = Fixture::defined(ID_NAME);
    let plan = Checkpoint::plan(&fixture.table(), &quiet()).unwrap();
    fs::copy(Fixture::people().log_file(0), fixture.log_file(0)).unwrap();
    fs::write(fixture.log_file(0), fs::read_to_string(fixture.log_file(0)).unwrap().replace("1111-", "9999-")).unwrap();
    assert_eq!(plan.apply(Consents::ALL, &quiet()).unwrap_err().kind, ErrorKind::Conflict);
    assert_eq!(contents(&fixture.root).len(), 1);
}

#[test]
fn the_doctors_finding_of_a_long_log_leads_to_a_checkpoint() {
    let fixture = Fixture::people();
    for _ in 0..100 {
        fixture.commit([info("WRITE", days_ago(0))]);
    }
    let mut driver = Driver::open(&fixture.root);
    driver.run(Command::Show(View::Health));
    driver.node("Plan a checkpoint…").click_accesskit();
    driver.settle();
    driver.click("Write the checkpoint");
    driver.shows(&["Wrote the checkpoint of version 104"]);
    driver.click("Done");
    while driver.text().contains("Every reader replays") {
        assert!(driver.harness.ctx.cumulative_frame_nr() < 2000, "the finding stays");
        driver.settle();
    }
    assert!(!output(&["doctor", fixture.path()]).contains("checkpoint"));
}
