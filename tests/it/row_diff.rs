//! Tests the `changes` and `blame` commands.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Int64Array, RecordBatch, StringArray};
use arrow::datatypes::Int64Type;
use deltaglass_query::diff::NetChange;
use serde_json::json;

use crate::support::*;

/// Builds a table whose version 1 replaces the columns and the one file of version 0.
fn rewritten(columns: [&str; 2], rows: [&str; 2]) -> Fixture {
    let fixture = Fixture::empty();
    fixture.commit([
        plain_protocol(),
        metadata(fields(columns[0]), &[], json!({})),
        fixture.add("a.parquet", columns[0], rows[0]),
    ]);
    fixture.commit([
        metadata(fields(columns[1]), &[], json!({})),
        remove("a.parquet", 1),
        fixture.add("b.parquet", columns[1], rows[1]),
    ]);
    fixture
}

fn changes(fixture: &Fixture, key: &str) -> Vec<String> {
    output(&["changes", fixture.path(), "0", "1", "--key", key, "--format", "csv"])
        .lines()
        .skip(1)
        .map(String::from)
        .collect()
}

#[test]
fn null_keys_pair_and_nan_equals_nan() {
    let fixture = rewritten(["id long, x double"; 2], [",1\n2,NaN\n3,0", "3,0\n2,NaN\n,5"]);
    assert_eq!(changes(&fixture, "ID"), [",1.0,update_preimage", ",5.0,update_postimage"]);
}

#[test]
fn a_key_that_is_not_unique_stays_inserts_and_deletes() {
    let fixture = rewritten([ID_NAME; 2], ["1,a\n1,b\n2,same\n2,same", "1,c\n2,same"]);
    assert_eq!(changes(&fixture, "id"), ["1,c,insert", "1,a,delete", "1,b,delete", "2,same,delete"]);
    assert_has(&run(&["changes", fixture.path(), "0", "1", "--key", "id"]).err, &["3 rows share their key"]);
}

#[test]
fn added_dropped_and_widened_columns_alone_change_no_row() {
    let fixture = rewritten(["id integer, old string", "id long, new string"], ["1,x\n2,y", "1,\n2,set"]);
    assert_eq!(changes(&fixture, "id"), ["2,,update_preimage", "2,set,update_postimage"]);
}

#[test]
fn a_renamed_column_and_a_partition_move_pair_as_one_update() {
    let fixture = Fixture::empty();
    let mode = json!({ "delta.columnMapping.mode": "name" });
    let add = |path: &str, part: &str, rows: &str| {
        with(fixture.add(path, "col-1 long", rows), json!({ "partitionValues": { "col-2": part } }))
    };
    let definition = |name| metadata(vec![mapped(name, "long", 1), mapped("p", "string", 2)], &["p"], mode.clone());
    fixture.commit([protocol(&["columnMapping"], &[]), definition("id"), add("a.parquet", "x", "1\n2")]);
    fixture.commit([definition("key"), remove("a.parquet", 1), add("b.parquet", "x", "1"), add("c.parquet", "y", "2")]);
    assert_eq!(changes(&fixture, "key"), ["2,x,update_preimage", "2,y,update_postimage"]);
}

#[test]
fn a_mistyped_column_gets_a_suggestion() {
    let fixture = Fixture::people();
    assert_has(&refusal(&["changes", fixture.path(), "1", "2", "--key", "nmae"]), &["Did you mean `name`?"]);
    assert_has(&refusal(&["rows", fixture.path(), "--where", "nmae = 'x'"]), &["Did you mean `name`?"]);
}

#[test]
fn blame_lists_each_change_and_names_the_versions_it_cannot_read() {
    let fixture = Fixture::people();
    fixture.writer().update("name", "'Cyd'", "id = 3").unwrap();
    output(&["optimize", fixture.path(), "--yes"]);
    fixture.writer().delete("id = 3").unwrap();
    let blame = || run(&["blame", fixture.path(), "--where", "id = 3", "--format", "csv"]);
    let expected = "id,name,_change_type,_commit_version\n3,Cy,insert,2\n3,Cy,update_preimage,5\n3,Cyd,update_postimage,5\n3,Cyd,delete,7\n";
    assert_eq!(blame().out, expected);
    assert_eq!(output(&["changes", fixture.path(), "5", "6", "--format", "jsonl"]), "");
    std::fs::remove_file(fixture.root.join("c.parquet")).unwrap();
    assert_has(&blame().err, &["The trail breaks at versions 2 and 5", "vacuumed"]);
}

/// Rewrites `files` files as one, and checks the diff against a plain count.
/// Each row is dealt to one of `lanes`, which lag by up to `reach` rows.
fn check_rewrite(files: usize, rows_each: usize, padding: usize, lanes: usize, reach: usize) {
    let fixture = Fixture::defined(ID_NAME);
    let mut random = fastrand::Rng::with_seed(files as u64);
    let add = |path: &str, ids: &[i64]| {
        let names = StringArray::new_repeated("x".repeat(padding), ids.len());
        let columns: [(_, ArrayRef); 2] = [("id", Arc::new(Int64Array::from(ids.to_vec()))), ("name", Arc::new(names))];
        fixture.add_batch(path, &RecordBatch::try_from_iter(columns).unwrap())
    };
    let old: Vec<i64> = (0..(files * rows_each) as i64).map(|id| if id % 97 == 0 { -1 } else { id }).collect();
    let mut new: Vec<(usize, i64)> =
        old.iter().enumerate().map(|(at, &id)| (at + random.usize(..lanes) * reach / lanes, id)).collect();
    new.sort();
    let edit = |(_, id): (usize, i64)| match random.u32(..300) {
        0 => vec![],
        1 => vec![id, id],
        2 => vec![-2 - id],
        _ => vec![id],
    };
    let new: Vec<i64> = new.into_iter().flat_map(edit).collect();
    fixture.commit(old.chunks(rows_each).enumerate().map(|(at, ids)| add(&format!("{at}.parquet"), ids)));
    fixture.commit((0..files).map(|at| remove(&format!("{at}.parquet"), 1)).chain([add("new.parquet", &new)]));

    let net_change = NetChange::between(Some(&fixture.at(1)), &fixture.at(2), &quiet()).unwrap();
    let mut surplus = BTreeMap::<i64, i64>::new();
    for &id in old.iter() {
        *surplus.entry(id).or_default() -= 1;
    }
    for &id in new.iter() {
        *surplus.entry(id).or_default() += 1;
    }
    for (spool, sign) in [(&net_change.deleted, -1), (&net_change.inserted, 1)] {
        let mut found = spool.whole().unwrap().column(0).as_primitive::<Int64Type>().values().to_vec();
        found.sort();
        let wanted = surplus.iter().flat_map(|(&id, count)| std::iter::repeat_n(id, (count * sign).max(0) as usize));
        assert!(!found.is_empty() && found == Vec::from_iter(wanted));
    }
}

#[test]
fn rows_that_move_a_little_cancel_across_many_files() {
    check_rewrite(18, 9000, 1, 4, 5000);
}

#[test]
fn rows_that_move_further_than_memory_reaches_still_cancel() {
    check_rewrite(2, 3500, 16_000, 1000, 1_000_000);
}

#[test]
fn rows_in_any_order_cancel() {
    check_rewrite(18, 9000, 1, 1000, 10_000_000);
    check_rewrite(300, 10, 1, 1000, 10_000);
}
