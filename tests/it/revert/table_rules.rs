//! Tests revert with identity values, row ids, generated columns and faulty compactions, and its `MERGE` for Spark.

use itertools::Itertools;

use super::*;
use crate::optimize_features::{tracked, tracked_rows};

fn identity_schema(step: i64, mark: Option<i64>) -> Vec<Value> {
    let mut settings = json!({ "delta.identity.start": step, "delta.identity.step": step });
    if let Some(mark) = mark {
        settings["delta.identity.highWaterMark"] = mark.into();
    }
    vec![field_with("id", "long", settings), field("name", "string")]
}

fn mark(fixture: &Fixture) -> Value {
    let schema = fixture.table().latest().unwrap().definition.schema().unwrap();
    schema.columns[0].metadata["delta.identity.highWaterMark"].clone()
}

#[test]
fn the_high_water_mark_covers_the_values_that_come_back() {
    for (step, rows, wanted) in [(1, "1,Ann\n3,Bob", 3), (-10, "-10,Ann\n-25,Bob", -30)] {
        let fixture = declared(identity_schema(step, Some(wanted)), &["identityColumns"]);
        overwrite(&fixture, [], ID_NAME, rows);
        overwrite(&fixture, [metadata(identity_schema(step, None), &[], json!({}))], ID_NAME, "");
        reverted(&fixture, &["2"]);
        assert_eq!((fixture.rows().len(), mark(&fixture)), (2, wanted.into()));
    }
}

#[test]
fn an_identity_value_that_was_given_again_does_not_come_back() {
    let fixture = declared(identity_schema(1, Some(2)), &["identityColumns"]);
    overwrite(&fixture, [], ID_NAME, "1,Ann\n2,Bob");
    overwrite(&fixture, [], ID_NAME, "");
    overwrite(&fixture, [metadata(identity_schema(1, Some(1)), &[], json!({}))], ID_NAME, "1,Cy");
    assert_has(&refused(&fixture, &["2", "--key", "name"]), &["two rows would have 1 in the identity column id"]);
    reverted(&fixture, &["2", "--key", "name", "--where", "id = 2"]);
    assert_eq!((fixture.rows(), mark(&fixture)), (vec!["1,Cy".into(), "2,Bob".into()], 2.into()));
}

#[test]
fn a_file_whose_row_ids_are_taken_is_rewritten() {
    let fixture = tracked();
    let file = json!({ "add": fixture.actions(2, "add")[0] });
    fixture.commit([remove("c.parquet", 1)]);
    fixture.commit([file]);
    let ids = json!({ "baseRowId": 3, "defaultRowCommitVersion": 5 });
    let updated = with(fixture.add("d.parquet", "id long, name string, _id long", "3,Cyd,2"), ids);
    fixture.commit([remove("c.parquet", 1), updated, domain("delta.rowTracking", json!({ "rowIdHighWaterMark": 3 }))]);
    reverted(&fixture, &["3", "--key", ""]);
    assert_eq!(tracked_rows(&fixture), ["1,Ann,0,1", "2,Bob,1,1", "3,Cy,4,6", "3,Cyd,2,5"]);
}

/// `hour` stands for a generated column that was computed in a time zone other than UTC.
#[test]
fn a_rule_is_checked_only_where_old_cells_meet_newer_ones() {
    let stored = "id long, at long, hour long, note string";
    let reverting = |rule: &str, versions: &[&str]| {
        let mut columns = fields(stored);
        columns[2]["metadata"] = json!({ "delta.generationExpression": rule });
        let fixture = declared(columns, &["generatedColumns"]);
        versions.iter().for_each(|rows| overwrite(&fixture, [], stored, rows));
        fixture
    };
    for (rule, versions, wanted) in [
        ("`at`", &["1,12,4,a", ""][..], "1,12,4,a"),
        ("no_such(`at`)", &["1,12,4,a", "1,13,5,a"], "1,12,4,a"),
        ("`at`", &["1,12,4,a", "1,13,5,a", "1,13,5,b"], "1,12,4,b"),
        ("`at`", &["1,12,4,a", "1,12,4,b", "1,13,5,b"], "1,13,5,a"),
    ] {
        let fixture = reverting(rule, versions);
        reverted(&fixture, &["2", "--key", "id"]);
        assert_eq!(fixture.rows(), [wanted]);
    }
    let fixture = reverting("`at` div 10", &["1,11,1,a", "1,12,1,a", "1,12,2,a"]);
    assert_has(&refused(&fixture, &["2", "--key", "id"]), &["would break the generated column hour"]);
}

#[test]
fn a_compaction_that_doubled_or_lost_rows_is_reverted() {
    let no_data_change = |mut action: Value, kind: &str| {
        action[kind]["dataChange"] = false.into();
        action
    };
    for rows in ["1,Ann,30\n1,Ann,30\n2,Bob,40", "2,Bob,40"] {
        let fixture = overwritten(&["1,Ann,30\n2,Bob,40"]);
        let add = fixture.add("compact.parquet", COLUMNS, rows);
        fixture.commit([
            info("OPTIMIZE", days_ago(1)),
            no_data_change(remove("0.parquet", 1), "remove"),
            no_data_change(add, "add"),
        ]);
        reverted(&fixture, &["2"]);
        assert_eq!(fixture.rows(), ["1,Ann,30", "2,Bob,40"]);
    }
}

#[test]
fn a_wide_merge_spares_spark_its_constraints_and_takes_no_columns_name() {
    let names = ["id", "t", "S", "side", "side_", "r", "picked", "old", "new", "is_whole"];
    let row = |last: u8| format!("{}{last}", "1,".repeat(names.len() - 1));
    let fixture = history(&names.map(|name| format!("{name} long")).join(", "), &[&row(1), &row(2)]);
    let script = plan(&fixture, 2).summary().spark_sql;
    assert_has(&script, &["SET spark.sql.constraintPropagation.enabled = false;"]);
    let words = script.split([' ', ',', '\n', ')']).collect_vec();
    let aliases =
        words.iter().tuple_windows().filter(|(word, _)| **word == "AS").map(|(_, alias)| *alias).collect_vec();
    assert!(
        aliases.len() > 8 && !aliases.iter().any(|alias| names.iter().any(|name| name.eq_ignore_ascii_case(alias)))
    );
}
