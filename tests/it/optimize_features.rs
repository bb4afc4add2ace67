//! Tests row ids, and optimize with row tracking, clustering, deletion vectors and materialized partitions.

mod aliases;
mod clocks;
mod lookups;

use deltaglass_core::model::row_tracking;
use deltaglass_query::rows::{Access, FileReader};
use egui::Key;
use itertools::Itertools;
use serde_json::{Value, json};

use crate::support::driver::Driver;
use crate::support::*;

const STORED: &str = "id long, name string, _id long";

fn with_ids(add: Value, base: i64, version: u64) -> Value {
    with(add, json!({ "baseRowId": base, "defaultRowCommitVersion": version }))
}

/// Ann and Bob have the row ids 0 and 1, and Cy has 2.
pub fn tracked() -> Fixture {
    let fixture = Fixture::empty();
    let properties = json!({
        "delta.enableRowTracking": "true",
        "delta.rowTracking.materializedRowIdColumnName": "_id",
        "delta.rowTracking.materializedRowCommitVersionColumnName": "_version",
    });
    let features = protocol(&["deletionVectors"], &["rowTracking", "domainMetadata"]);
    fixture.commit([features, metadata(fields(ID_NAME), &[], properties)]);
    fixture.commit([with_ids(fixture.add("a.parquet", ID_NAME, "1,Ann\n2,Bob"), 0, 1)]);
    let mark = domain("delta.rowTracking", json!({ "rowIdHighWaterMark": 2 }));
    fixture.commit([with_ids(fixture.add("c.parquet", ID_NAME, "3,Cy"), 2, 2), mark]);
    fixture
}

/// Returns each row with its row id and its row commit version.
pub fn tracked_rows(fixture: &Fixture) -> Vec<String> {
    let latest = fixture.table().latest().unwrap();
    let hidden = row_tracking::materialized(&latest.definition).unwrap();
    let schema = latest.definition.schema().unwrap().with_columns(hidden).into();
    let read = |file| {
        let reader = FileReader::open(&latest.table.store, file, &schema, Access::Scan, &quiet()).unwrap();
        reader.read(&schema.all(), &reader.live().unwrap()).unwrap().flat_map(|batch| lines_of(&batch.unwrap()))
    };
    latest.files().flat_map(read).sorted().collect()
}

#[test]
fn rows_keep_their_ids_and_versions_and_new_files_get_new_ranges() {
    let fixture = tracked();
    delete_with_vectors(&fixture.at(2), "id = 1");
    output(&["optimize", fixture.path(), "--yes"]);
    assert_eq!(tracked_rows(&fixture), ["2,Bob,1,1", "3,Cy,2,2"]);
    let add = &fixture.actions(4, "add")[0];
    assert_eq!((&add["baseRowId"], &add["defaultRowCommitVersion"]), (&json!(3), &json!(4)));
    assert_eq!(fixture.actions(4, "commitInfo")[0]["tags"]["delta.rowTracking.preserved"], "true");

    output(&["optimize", fixture.path(), "--zorder", "id", "--target-size", "1", "--yes"]);
    assert_eq!(tracked_rows(&fixture), ["2,Bob,1,1", "3,Cy,2,2"]);
    assert_eq!(fixture.actions(5, "add").iter().map(|add| add["baseRowId"].clone()).collect_vec(), [5, 6]);
    assert_eq!(fixture.at(5).domain("delta.rowTracking"), Some(r#"{"rowIdHighWaterMark":6}"#));
    assert_eq!(delta_rs_rows(&fixture.at(5)), ["2,Bob", "3,Cy"]);
}

/// Version 3 changes every column of Bob's row, and version 4 its name again.
fn with_updates() -> Fixture {
    let fixture = tracked();
    fixture
        .commit([remove("a.parquet", 1), with_ids(fixture.add("b.parquet", STORED, "7,Rob,1\n1,Ann,0\n9,Zed,"), 3, 3)]);
    fixture
        .commit([remove("b.parquet", 1), with_ids(fixture.add("d.parquet", STORED, "7,Bo,1\n1,Ann,0\n9,Zed,5"), 6, 4)]);
    fixture
}

#[test]
fn a_row_diff_and_blame_pair_rows_by_their_ids() {
    let fixture = with_updates();
    let changes = |flags: &[&str]| output(&[&["changes", fixture.path(), "2", "3", "--format", "csv"], flags].concat());
    assert_eq!(changes(&[]), "id,name,_change_type\n2,Bob,update_preimage\n7,Rob,update_postimage\n9,Zed,insert\n");
    for key in ["id", ""] {
        assert_eq!(changes(&["--key", key]), "id,name,_change_type\n7,Rob,insert\n9,Zed,insert\n2,Bob,delete\n");
    }
    let blame = output(&["blame", fixture.path(), "--where", "id = 7", "--format", "csv"]);
    assert_has(&blame, &["2,Bob,update_preimage,3\n7,Rob,update_postimage,3\n7,Rob,update_preimage,4"]);
}

#[test]
fn an_overwrite_that_gives_equal_rows_new_ids_changes_nothing() {
    let fixture = tracked();
    fixture.commit([remove("a.parquet", 1), with_ids(fixture.add("b.parquet", STORED, "1,Ann,\n2,Rob,1"), 3, 3)]);
    let changes = output(&["changes", fixture.path(), "2", "3", "--format", "csv"]);
    assert_eq!(changes, "id,name,_change_type\n2,Bob,update_preimage\n2,Rob,update_postimage\n");
}

#[test]
fn a_rows_history_follows_its_id_through_a_change_of_every_column() {
    let fixture = with_updates();
    let mut driver = Driver::open(&fixture.root);
    driver.key(Key::Num2);
    driver.shows(&["1 row updated", "row ids"]);
    driver.key(Key::Num1);
    driver.click_cell(1);
    driver.shows(&["name Rob → Bo", "id 2 → 7", "+ inserted"]);
}

/// Builds a table clustered by `x` and `y`, with eight files of points that are spread evenly over a square.
pub fn clustered(rows: usize) -> Fixture {
    let points = generated("value * 7919 % 1000 AS x, value * 104729 % 997 AS y, value AS id", rows);
    let fixture = Fixture::split("x long, y long, id long", &points, rows / 8);
    let columns = domain("delta.clustering", json!({ "clusteringColumns": [["x"], ["y"]] }));
    fixture.commit([protocol(&[], &["clustering", "domainMetadata"]), columns]);
    fixture
}

#[test]
fn clustering_narrows_both_columns_and_leaves_clustered_files_alone() {
    let fixture = clustered(16_000);
    let rows = fixture.rows();
    let target = (fixture.at(2).totals().bytes() / 16).to_string();
    let optimize = || json_lines(&["optimize", fixture.path(), "--target-size", &target, "--yes", "--json"]).remove(0);
    assert_eq!(optimize()["clusterBy"], json!(["x", "y"]));
    assert_eq!(fixture.rows(), rows);
    let adds = fixture.actions(3, "add");
    assert_eq!(adds.len(), 16);
    for add in &adds {
        assert_eq!((&add["clusteringProvider"], &add["tags"]), (&json!("liquid"), &adds[0]["tags"]));
        let stats: Value = serde_json::from_str(add["stats"].as_str().unwrap()).unwrap();
        let span = |name: &str| stats["maxValues"][name].as_i64().unwrap() - stats["minValues"][name].as_i64().unwrap();
        assert!(span("x") + span("y") < 800, "{stats}");
    }
    assert_has(optimize()["summary"].as_str().unwrap(), &["already clustered by x and y"]);

    let new = |name: &str| fixture.add(name, "x long, y long, id long", "1,1,-1");
    let foreign = with(new("foreign.parquet"), json!({ "clusteringProvider": "other" }));
    fixture.commit([new("late.parquet"), new("later.parquet"), foreign]);
    assert_eq!(optimize()["numRemovedFiles"], 2);
    assert_has(&refusal(&["optimize", fixture.path(), "--zorder", "id"]), &["clustered by x and y"]);

    fixture.commit([domain("delta.clustering", json!({ "clusteringColumns": [["id"]] }))]);
    let plan = optimize();
    assert_eq!(plan["numRemovedFiles"], 17);
    assert!(plan["sparkSql"].as_str().unwrap().ends_with(" FULL;"));
}

#[test]
fn a_lone_file_is_rewritten_only_to_purge_its_vector() {
    let fixture = Fixture::empty();
    let add = fixture.add("a.parquet", ID_NAME, "1,Ann\n2,Bob");
    fixture.commit([protocol(&["deletionVectors"], &[]), metadata(fields(ID_NAME), &[], json!({})), add]);
    assert_has(&output(&["optimize", fixture.path(), "--yes"]), &["Nothing to optimize"]);
    delete_with_vectors(&fixture.at(0), "id = 1");
    assert_has(&output(&["optimize", fixture.path(), "--yes"]), &["leave out 1 row", "Rewrote 1 file as 1"]);
    assert_eq!((fixture.rows().concat(), fixture.actions(2, "add")[0].get("deletionVector")), ("2,Bob".into(), None));
    assert_eq!(fixture.actions(2, "commitInfo")[0]["userName"], whoami::username());
}

#[test]
fn partition_columns_are_stored_last_where_the_table_asks_and_uniform_is_refused() {
    let fixture = Fixture::empty();
    let in_oslo = |name, id| with(fixture.add(name, "id long", id), json!({ "partitionValues": { "city": "Oslo" } }));
    let definition = |properties| metadata(fields("city string, id long"), &["city"], properties);
    let features = protocol(&[], &["materializePartitionColumns"]);
    fixture.commit([features, definition(json!({})), in_oslo("a.parquet", "1"), in_oslo("b.parquet", "2")]);
    output(&["optimize", fixture.path(), "--yes"]);
    let footer = fixture.latest_footer();
    assert_eq!(
        footer.file_metadata().schema_descr().columns().iter().map(|leaf| leaf.name()).collect_vec(),
        ["id", "city"]
    );
    assert_eq!(footer.row_group(0).column(1).statistics().unwrap().max_bytes_opt(), Some(&b"Oslo"[..]));
    assert!(!fixture.actions(1, "add")[0]["stats"].as_str().unwrap().contains("city"));
    fixture.commit([definition(json!({ "delta.universalFormat.enabledFormats": "iceberg" }))]);
    assert_has(&refusal(&["optimize", fixture.path()]), &["fall behind"]);
}

#[test]
fn collated_text_keeps_its_bytes_and_gets_bounds_in_their_order() {
    let fixture = Fixture::empty();
    let mut columns = fields(ID_NAME);
    columns[1]["metadata"] = json!({ "__COLLATIONS": { "name": "spark.UTF8_LCASE" } });
    let adds = [fixture.add("a.parquet", ID_NAME, "1,ann"), fixture.add("b.parquet", ID_NAME, "2,Bob")];
    fixture.commit(
        [protocol(&[], &["collations", "domainMetadata"]), metadata(columns, &[], json!({}))].into_iter().chain(adds),
    );
    output(&["optimize", fixture.path(), "--yes"]);
    assert_eq!(fixture.rows(), ["1,ann", "2,Bob"]);
    assert_has(fixture.actions(1, "add")[0]["stats"].as_str().unwrap(), &[r#""minValues":{"id":1,"name":"Bob"}"#]);
}

#[test]
fn a_long_string_has_a_maximum_that_bounds_it() {
    let fixture = Fixture::defined(ID_NAME);
    let [low, high] = ["a", "b"].map(|letter| letter.repeat(36));
    fixture.commit([
        fixture.add("a.parquet", ID_NAME, &format!("1,{low}")),
        fixture.add("b.parquet", ID_NAME, &format!("2,{high}")),
    ]);
    output(&["optimize", fixture.path(), "--yes"]);
    let stats: Value = serde_json::from_str(fixture.actions(2, "add")[0]["stats"].as_str().unwrap()).unwrap();
    assert_eq!(stats["maxValues"]["name"], format!("{}{}", &high[..32], char::MAX));
    assert_eq!(fixture.sql(&format!("SELECT id FROM t WHERE name = '{high}'")).unwrap(), "2");
}
