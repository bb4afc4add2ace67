//! Tests the repair of data files, deletion vectors, and metadata that the files contradict.

use deltaglass_core::ErrorKind;
use deltaglass_table::store::StoreCall;

use super::*;
use crate::optimize_features::{tracked, tracked_rows};

fn live_file(fixture: &Fixture) -> std::path::PathBuf {
    fixture.root.join(&*fixture.table().latest().unwrap().files().last().unwrap().path)
}

fn optimize(fixture: &Fixture) {
    output(&["optimize", fixture.path(), "--yes"]);
}

#[test]
fn a_lost_file_costs_only_its_own_rows_and_the_plan_says_which() {
    let fixture = Fixture::created("(id LONG)");
    for rows in ["(1), (2)", "(30), (40), (50)", "(6)"] {
        fixture.edit(&format!("INSERT INTO t VALUES {rows}"));
    }
    fs::remove_file(fixture.root.join(fixture.actions(2, "add")[0]["path"].as_str().unwrap())).unwrap();
    assert_has(&output(&["repair", fixture.path()]), &["3 rows from version 2, id 30 to 50", "gives up 3 rows"]);
    let problem = &json_lines(&["repair", fixture.path(), "--json"])[0]["problems"][0];
    assert_eq!(
        [&problem["code"], &problem["rowsLost"], &problem["isDoubtful"]],
        [&json!("missing-file"), &json!(3), &json!(false)]
    );
    assert_has(&refusal(&["repair", fixture.path(), "--yes", "--read-only"]), &["read-only"]);
    assert_eq!(repaired(&fixture, None).1, "1 2 6");
}

#[test]
fn a_file_that_is_put_back_after_the_plan_is_not_dropped() {
    let fixture = pairs();
    fs::rename(fixture.root.join("b.parquet"), fixture.sibling("b")).unwrap();
    let plan = plan_repair(&fixture.table(), None).unwrap();
    fs::rename(fixture.sibling("b"), fixture.root.join("b.parquet")).unwrap();
    assert_eq!(plan.apply(Consents::ALL, &quiet()).unwrap_err().kind, ErrorKind::Conflict);
}

#[test]
fn a_file_that_may_not_be_read_is_not_taken_for_lost() {
    let fixture = pairs();
    let deny = |call, _, path: &str| match (call, path) {
        (StoreCall::Open, "b.parquet") => Err(std::io::ErrorKind::PermissionDenied.into()),
        _ => Ok(()),
    };
    assert_eq!(plan_repair(&fixture.intercepted(deny), None).err().unwrap().kind, ErrorKind::Denied);
}

#[test]
fn a_moved_file_is_found_but_another_partitions_namesake_is_not_taken() {
    let fixture = Fixture::empty();
    fixture.commit([plain_protocol(), metadata(fields("id long, day string"), &["day"], json!({}))]);
    let add = |day: &str, id| {
        with(fixture.add(&format!("day={day}/0.parquet"), "id long", id), json!({ "partitionValues": { "day": day } }))
    };
    fixture.commit([add("a b", "1"), add("c", "2"), add("d", "3")]);
    fixture.commit([remove("day=d/0.parquet", 1)]);
    fs::rename(fixture.root.join("day=a b"), fixture.root.join("day=A%20b")).unwrap();
    fs::remove_file(fixture.root.join("day=c/0.parquet")).unwrap();
    let (plan, rows) = repaired(&fixture, None);
    assert_eq!((plan.rows_regained(), plan.rows_lost(), &*rows), (Some(1), Some(1), "1,a b"));
}

#[test]
fn paths_in_a_bucket_that_the_table_was_copied_from_are_found_here() {
    let fixture = Fixture::defined("id long");
    fixture.commit([with(fixture.add("a.parquet", "id long", "1"), json!({ "path": "hdfs://old/t/a.parquet" }))]);
    assert_eq!(repaired(&fixture, None).1, "1");
}

#[test]
fn a_lost_file_comes_back_from_the_inputs_of_two_optimizes() {
    let fixture = pairs();
    optimize(&fixture);
    let first = live_file(&fixture);
    fixture.edit("INSERT INTO t VALUES (7)");
    optimize(&fixture);
    fs::remove_file(first).unwrap();
    cut(&live_file(&fixture), 20);
    assert_eq!(repaired(&fixture, None).1, "1 2 3 4 5 6 7");
    assert!(fixture.actions(7, "add").iter().all(|add| add["dataChange"] == false));
}

fn with_vectors() -> Fixture {
    let fixture = Fixture::created("(id LONG) TBLPROPERTIES ('delta.enableDeletionVectors' = 'true')");
    fixture.edit("INSERT INTO t VALUES (1), (2)");
    fixture.edit("INSERT INTO t VALUES (3), (4)");
    optimize(&fixture);
    fixture.edit("DELETE FROM t WHERE id = 1");
    fixture
}

fn vector_file(fixture: &Fixture) -> std::path::PathBuf {
    fixture.root.join(fixture.table().latest().unwrap().files().find_map(|file| file.vector_path()).unwrap())
}

#[test]
fn a_deleted_row_never_comes_back_unasked() {
    let lost_output = || {
        let fixture = with_vectors();
        fs::remove_file(live_file(&fixture)).unwrap();
        fixture
    };
    assert_eq!(asked(lost_output), ["", "1 2 3 4"]);
    let damaged_vector = || {
        let fixture = with_vectors();
        fixture.edit("DELETE FROM t WHERE id = 2");
        cut(&vector_file(&fixture), 3);
        fixture
    };
    assert_eq!(asked(damaged_vector), ["", "2 3 4"]);
}

#[test]
fn a_moved_vector_is_found() {
    let fixture = with_vectors();
    let (vector, folder) = (vector_file(&fixture), fixture.root.join("ab"));
    fs::create_dir(&folder).unwrap();
    fs::rename(&vector, folder.join(vector.file_name().unwrap())).unwrap();
    assert_eq!(repaired(&fixture, None).1, "2 3 4");
}

/// Adds a file of the ids 4 to 9, whose second row group of three does not decode.
pub fn add_damaged(fixture: &Fixture, fields: Value) {
    let batch = rows(ID_NAME, "4,Di\n5,Ed\n6,Flo\n7,Gus\n8,Hal\n9,Ivy").unwrap();
    fixture.commit([with(fixture.add_with_layout("x.parquet", &batch, paged(2, 2)), fields)]);
    let (start, length) = fixture.latest_footer().row_group(1).column(0).byte_range();
    let mut content = fs::read(fixture.root.join("x.parquet")).unwrap();
    content[start as usize..(start + length) as usize].fill(0);
    fs::write(fixture.root.join("x.parquet"), content).unwrap();
}

#[test]
fn the_sound_row_groups_of_a_damaged_file_keep_their_row_ids() {
    let fixture = tracked();
    fixture.commit([domain("delta.rowTracking", json!({ "rowIdHighWaterMark": 8 }))]);
    add_damaged(&fixture, json!({ "baseRowId": 3, "defaultRowCommitVersion": 4 }));
    let quick =
        Repair::plan(&fixture.table(), repair::Options { reads_rows: Some(false), ..Default::default() }, &quiet());
    assert!(!quick.unwrap().has_work());
    assert_eq!(repaired(&fixture, None).0.rows_lost(), Some(2));
    assert_eq!(tracked_rows(&fixture)[3..], ["4,Di,3,4", "5,Ed,4,4", "8,Hal,7,4", "9,Ivy,8,4"]);
}

#[test]
fn wrong_sizes_and_statistics_are_restated_and_a_replaced_file_is_asked_about() {
    let fixture = Fixture::defined("id long");
    let statistics = json!({ "numRecords": 7, "minValues": { "id": 5 }, "maxValues": { "id": 6 } }).to_string();
    fixture.commit([with(fixture.add("a.parquet", "id long", "1\n2"), json!({ "stats": statistics }))]);
    fixture.commit([with(fixture.add("b.parquet", "id long", "3"), json!({ "size": 9 }))]);
    assert_eq!(repaired(&fixture, None).1, "1 2 3");
    assert_eq!(fixture.sql("SELECT id FROM t WHERE id = 1").unwrap(), "1");
    let replaced = || {
        let fixture = pairs();
        fixture.add("c.parquet", "id long", "7\n8\n9");
        fixture
    };
    assert_eq!(asked(replaced), ["1 2 3 4", "1 2 3 4 7 8 9"]);
}

#[test]
fn a_schema_that_the_files_contradict_is_taken_back_and_later_columns_stay() {
    let fixture = pairs();
    fixture.commit([metadata(fields("id string, note string"), &[], json!({ "owner": "ann" }))]);
    assert_eq!(repaired(&fixture, None).1, "1, 2, 3, 4, 5, 6,");
    assert_eq!(fixture.table().latest().unwrap().definition.property("owner"), Some("ann"));
    let fixture = pairs();
    fixture.commit([metadata(fields("id long"), &["gone"], json!({}))]);
    assert_eq!(repaired(&fixture, None).1, "1 2 3 4 5 6");
}

#[test]
fn a_partition_value_that_does_not_fit_comes_from_its_folder_or_is_asked_about() {
    let broken = |path: &'static str| {
        move || {
            let fixture = Fixture::empty();
            fixture.commit([plain_protocol(), metadata(fields("id long, n integer"), &["n"], json!({}))]);
            fixture.commit([with(fixture.add(path, "id long", "1"), json!({ "partitionValues": { "n": "seven" } }))]);
            fixture
        }
    };
    assert_eq!(repaired(&broken("n=7/a.parquet")(), None).1, "1,7");
    assert_eq!(asked(broken("a.parquet")), ["", "1,"]);
}

#[test]
fn rows_that_break_a_constraint_go_only_if_the_user_says_so() {
    let fixture = pairs();
    let protocol = json!({ "protocol": { "minReaderVersion": 1, "minWriterVersion": 3 } });
    fixture.commit([protocol, metadata(fields("id long"), &[], json!({ "delta.constraints.small": "id < 4" }))]);
    assert!(plan_repair(&fixture.table(), None).unwrap().open_question().is_some());
    assert!(!plan_repair(&fixture.table(), Some(Doubtful::Keep)).unwrap().has_work());
    assert_eq!(repaired(&fixture, Some(Doubtful::Drop)).1, "1 2 3");
}
