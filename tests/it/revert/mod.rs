//! Tests how revert treats each kind of changed row, the table's constraints, and concurrent writers.

mod columns;
mod definitions;
mod in_part;
mod keys;
mod later_deletes;
mod model;
mod table_rules;

use std::fs;

use arrow::array::RecordBatch;
use deltaglass_core::ErrorKind;
use deltaglass_core::model::At;
use deltaglass_maintain::revert::{Options, Revert};
use deltaglass_maintain::{Consents, Plan};
use serde_json::{Value, json};

use crate::support::*;

const COLUMNS: &str = "id long, name string, age long";

/// Builds a table with a version for each CSV text. Each version overwrites the one before.
fn overwritten(versions: &[&str]) -> Fixture {
    history(COLUMNS, versions)
}

fn history(columns: &str, versions: &[&str]) -> Fixture {
    let fixture = Fixture::defined(columns);
    for rows in versions {
        overwrite(&fixture, [info("UPDATE", days_ago(1))], columns, rows);
    }
    fixture
}

/// Commits the actions, and one file in place of all others. `columns` are those that the file stores.
fn overwrite(fixture: &Fixture, actions: impl IntoIterator<Item = Value>, columns: &str, rows: &str) {
    let batch = (!rows.is_empty()).then(|| crate::support::rows(columns, rows).unwrap());
    overwrite_with(fixture, actions, batch);
}

fn overwrite_with(fixture: &Fixture, actions: impl IntoIterator<Item = Value>, rows: Option<RecordBatch>) {
    let latest = fixture.table().latest().unwrap();
    let removals = latest.files().map(|file| remove(&file.path, days_ago(1)));
    let add = rows.map(|rows| fixture.add_batch(&format!("{}.parquet", latest.version()), &rows));
    fixture.commit(actions.into_iter().chain(removals).chain(add));
}

fn operation(name: &str, parameters: Value) -> Value {
    json!({ "commitInfo": { "operation": name, "operationParameters": parameters } })
}

fn field_with(name: &str, kind: impl Into<Value>, metadata: Value) -> Value {
    json!({ "name": name, "type": kind.into(), "nullable": true, "metadata": metadata })
}

/// Builds an empty table with these columns and writer features.
fn declared(columns: Vec<Value>, features: &[&str]) -> Fixture {
    let fixture = Fixture::empty();
    fixture.commit([protocol(&[], features), metadata(columns, &[], json!({}))]);
    fixture
}

fn plan(fixture: &Fixture, version: u64) -> Revert {
    let options = Options { first: At::Version(version), ..Options::default() };
    on_a_large_stack(|| Revert::plan(&fixture.table(), &options, &quiet())).unwrap()
}

#[track_caller]
fn reverted(fixture: &Fixture, arguments: &[&str]) -> Value {
    json_lines(&[&["revert", fixture.path()], arguments, &["--yes", "--json"]].concat()).remove(0)
}

/// Runs a revert that must fail and write nothing, and returns its message.
#[track_caller]
fn refused(fixture: &Fixture, arguments: &[&str]) -> String {
    let before = contents(&fixture.root);
    let message = refusal(&[&["revert", fixture.path()], arguments, &["--yes"]].concat());
    assert_eq!(contents(&fixture.root), before);
    message
}

fn with_bounds(add: Value, rows: u64, [least, most]: [i64; 2]) -> Value {
    let stats = json!({ "numRecords": rows, "minValues": { "id": least }, "maxValues": { "id": most } });
    with(add, json!({ "stats": stats.to_string() }))
}

#[test]
fn cells_are_reverted_later_changes_stay_and_each_conflict_names_its_commit() {
    let fixture = overwritten(&[
        "1,Ann,30\n2,Bob,40\n3,Cy,50\n4,Di,60\n5,Ed,70",
        "1,Ann,0\n2,Bob,0\n3,Cy,0\n6,Flo,1\n7,Gus,2",
        "1,Anne,0\n2,Bob,41\n3,Cy,50\n6,Flo,1\n7,Gus,2",
        "1,Anne,0\n2,Bobby,41\n3,Cy,50\n5,Eddy,70\n6,Flo,1\n7,Gus,3",
    ]);
    assert_has(&refused(&fixture, &["2", "--key", "id"]), &["3 conflicts", "--skip-conflicts"]);
    let done = reverted(&fixture, &["2", "--key", "id", "--skip-conflicts"]);
    assert_eq!(fixture.rows(), ["1,Anne,30", "2,Bobby,41", "3,Cy,50", "4,Di,60", "5,Eddy,70", "7,Gus,3"]);
    let counts =
        ["numUpdatedRows", "numInsertedRows", "numDeletedRows", "numConflicts", "version"].map(|name| &done[name]);
    assert_eq!(counts, [1, 1, 1, 3, 5]);
    let conflicts = json!([
        { "row": "id = 5", "description": "the row is back, and name is now Eddy", "version": 4 },
        { "row": "id = 2", "description": "age is now 41", "version": 3 },
        { "row": "id = 7", "description": "age is now 3", "version": 4 },
    ]);
    assert_eq!(done["conflicts"], conflicts);
    let commit = fixture.at(5).commit().info_json();
    assert_eq!(commit["operation"], "REVERT");
    assert_eq!(commit["operationParameters"], json!({ "version": "2", "through": "2", "key": "[\"id\"]" }));
}

#[test]
fn a_batch_that_was_loaded_twice_ends_up_there_once_and_its_stream_is_warned() {
    let fixture = overwritten(&["1,Ann,30\n2,Bob,40"]);
    let txn = json!({ "txn": { "appId": "loader", "version": 7 } });
    fixture.commit([fixture.add("again.parquet", COLUMNS, "1,Ann,30\n2,Bob,40"), txn]);
    fixture.commit([fixture.add("more.parquet", COLUMNS, "3,Cy,50")]);
    output(&["optimize", fixture.path(), "--yes"]);
    for command in [&["revert", fixture.path(), "2"][..], &["restore", fixture.path(), "--to", "1"]] {
        assert_has(&output(command), &["counts these batches as done for loader", "running them again writes nothing"]);
    }
    reverted(&fixture, &["2"]);
    assert_eq!(fixture.rows(), ["1,Ann,30", "2,Bob,40", "3,Cy,50"]);
    assert_eq!(fixture.at(5).writers()["loader"].batch, 7);
    // The copies that are left are the first load's.
    assert_has(&refused(&fixture, &["2"]), &["2 conflicts"]);
}

#[test]
fn live_files_are_swapped_and_nothing_is_written_but_the_commit() {
    let fixture = Fixture::people();
    let before = contents(&fixture.root).len();
    assert_eq!(reverted(&fixture, &["2"])["numRewrittenFiles"], 0);
    assert_eq!(fixture.rows(), ["1,Ann", "2,Bob", "4,Di", "5,Ed"]);
    assert_eq!(contents(&fixture.root).len(), before + 1);
}

#[test]
fn bad_input_says_what_is_wrong_and_writes_nothing() {
    let fixture = Fixture::people();
    assert_has(&refused(&fixture, &["2", "--key", "idd"]), &["no column `idd`", "identify a row, such as `id`"]);
    assert_has(&refused(&fixture, &["3", "--through", "2"]), &["version 3 is after 2"]);
    assert_has(&refused(&fixture, &["9"]), &["there is no version 9"]);
    output(&["optimize", fixture.path(), "--yes"]);
    for (arguments, cause) in
        [(&["5"][..], "Version 5 changed no rows"), (&["2", "--where", "id > 9"], "passes the condition")]
    {
        assert_has(reverted(&fixture, arguments)["summary"].as_str().unwrap(), &[cause]);
    }
    assert_eq!(fixture.table().latest_version(), 5);
    fs::remove_file(fixture.root.join("a.parquet")).unwrap();
    assert_has(&refused(&fixture, &["2"]), &["version 2, whose files were vacuumed", "a.parquet"]);
}

#[test]
fn rows_that_come_back_must_meet_the_current_constraints() {
    let with = |column: usize, key: &str, value: Value| {
        let mut columns = fields(COLUMNS);
        columns[column][key] = value;
        (columns, json!({}))
    };
    let constraint = |text: &str| (fields(COLUMNS), json!({ "delta.constraints.sane": text }));
    let invariant = json!({ "expression": { "expression": "age < 99" } }).to_string();
    for ((columns, properties), causes) in [
        (with(2, "nullable", false.into()), ["id = 2", "NOT NULL of age"]),
        (with(2, "metadata", json!({ "delta.invariants": invariant })), ["id = 2", "the invariant of age"]),
        (with(1, "metadata", json!({ "__CHAR_VARCHAR_TYPE_STRING": "varchar(3)" })), ["id = 2", "the length of name"]),
        (
            with(2, "metadata", json!({ "delta.generationExpression": "id * 30" })),
            ["id = 2", "the generated column age"],
        ),
        (constraint("length(name) = 3"), ["id = 2", "the constraint sane, `length(name) = 3`"]),
        (constraint(r#"name <> "name" AND name <> "Bobby""#), ["id = 2", "would break the constraint sane"]),
        (constraint("no_such(age)"), ["the constraint sane", "cannot be checked"]),
    ] {
        let fixture = overwritten(&["1,Ann,30\n2,Bobby,\n3,Cyd,90", "3,Cyd,90"]);
        let protocol = json!({ "protocol": { "minReaderVersion": 1, "minWriterVersion": 4 } });
        fixture.commit([protocol, metadata(columns, &[], properties)]);
        assert_has(&refused(&fixture, &["2"]), &causes);
        if causes[0] == "id = 2" {
            reverted(&fixture, &["2", "--where", "id <> 2"]);
            assert_eq!(fixture.rows(), ["1,Ann,30", "3,Cyd,90"]);
        }
    }
}

#[test]
fn an_append_only_table_takes_rows_back_in_and_never_out() {
    let fixture = overwritten(&["1,Ann,30\n2,Bob,40", "1,Ann,30"]);
    fixture.commit([fixture.add("more.parquet", COLUMNS, "3,Cy,50")]);
    output(&["optimize", fixture.path(), "--yes"]);
    fixture.commit([metadata(fields(COLUMNS), &[], json!({ "delta.appendOnly": "true" }))]);
    assert_has(&refused(&fixture, &["3"]), &["delta.appendOnly"]);
    reverted(&fixture, &["2"]);
    assert_eq!(fixture.rows(), ["1,Ann,30", "2,Bob,40", "3,Cy,50"]);
}

#[test]
fn an_append_only_table_takes_rows_back_even_where_files_could_be_swapped() {
    let fixture = overwritten(&["1,Ann,30\n2,Bob,40", "1,Ann,30"]);
    fixture.commit([metadata(fields(COLUMNS), &[], json!({ "delta.appendOnly": "true" }))]);
    reverted(&fixture, &["2"]);
    assert_eq!(fixture.rows(), ["1,Ann,30", "2,Bob,40"]);
}

#[test]
fn another_writer_stops_a_revert_only_where_the_plan_could_have_changed() {
    type Rival = fn(&Fixture) -> Value;
    let rivals: [(Rival, bool); 4] = [
        (|fixture| with_bounds(fixture.add("far.parquet", COLUMNS, "90,Zed,1"), 1, [90, 90]), true),
        (|_| remove("other.parquet", 1), true),
        (|fixture| with_bounds(fixture.add("near.parquet", COLUMNS, "2,Bo,1"), 1, [2, 2]), false),
        (|_| remove("1.parquet", 1), false),
    ];
    for (rival, goes_on) in rivals {
        let fixture = overwritten(&["1,Ann,30\n2,Bob,40", "1,Ann,30\n2,Bob,0"]);
        fixture.commit([with_bounds(fixture.add("other.parquet", COLUMNS, "50,Yu,1"), 1, [50, 50])]);
        let plan = plan(&fixture, 2);
        fixture.commit([rival(&fixture)]);
        let before = contents(&fixture.root);
        match plan.apply(Consents::ALL, &quiet()) {
            Ok(outcome) => {
                assert!(goes_on && outcome.version == Some(5) && fixture.rows().contains(&"2,Bob,40".into()))
            }
            Err(error) => assert!(!goes_on && error.kind == ErrorKind::Conflict && contents(&fixture.root) == before),
        }
    }
}

#[test]
fn text_that_is_not_utf8_is_never_written_back_repaired() {
    let fixture = Fixture::defined(ID_NAME);
    let batch = generated("value AS id, CASE WHEN value = 0 THEN X'ff' ELSE X'41' END AS name", 2);
    fixture.commit([fixture.add_batch("a.parquet", &batch)]);
    fixture.commit([remove("a.parquet", 1)]);
    assert_has(&refused(&fixture, &["2", "--where", "id = 0"]), &["not UTF-8"]);
}
