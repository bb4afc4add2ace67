//! Vacuum leaves other tables whole: the clones that read its files, and the tables inside its folder.

use std::fs;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use deltaglass_core::model::At;
use deltaglass_maintain::batch::{Batch, BatchOperation};
use deltaglass_maintain::restore::Restore;
use deltaglass_maintain::{Consents, Plan, Runner};
use deltaglass_query::analysis::footprint::Footprint;
use deltaglass_table::discovery::lakehouse::find_tables;
use deltaglass_table::log::names::commit_path;
use deltaglass_table::store::{Phase, StoreCall};
use deltaglass_table::{Address, Table};
use itertools::Itertools;
use serde_json::{Value, json};

use super::to_delete;
use crate::faults::VACUUM;
use crate::support::bucket::{MemoryBucket, Reply, Request};
use crate::support::*;

const NONE: [&str; 0] = [];

fn write_commit(root: &Path, version: u64, actions: &[Value]) {
    fs::create_dir_all(root.join("_delta_log")).unwrap();
    fs::write(root.join(commit_path(version)), actions.iter().join("\n")).unwrap();
}

fn url_of(path: &Path) -> String {
    url::Url::from_file_path(path).unwrap().into()
}

/// Builds the first commit of a shallow clone of version 1 of `source`. The clone refers to its one file as `path`.
fn clone_actions(source: &Fixture, path: &str) -> Vec<Value> {
    let add = with(json!({ "add": source.actions(1, "add")[0] }), json!({ "path": path }));
    vec![info("CLONE", days_ago(25)), plain_protocol(), metadata(fields(ID_NAME), &[], json!({})), add]
}

/// Writes a shallow clone at `root`, and returns the path by which it reads the source's expired file.
fn clone_at(source: &Fixture, root: &Path) -> String {
    let path = url_of(&source.root.join("a.parquet"));
    write_commit(root, 0, &clone_actions(source, &path));
    path
}

fn removal(path: &str, days: i64) -> Vec<Value> {
    vec![info("DELETE", days_ago(days)), json!({ "remove": { "path": path, "deletionTimestamp": days_ago(days) } })]
}

#[test]
fn a_clone_beside_the_table_or_inside_it_keeps_its_files() {
    for place in ["copy", "people/2025/copy", "people/_backup/copy"] {
        let fixture = Fixture::people();
        fixture.add("orphan.parquet", ID_NAME, "9,Zed");
        clone_at(&fixture, &fixture.sibling(place));
        assert_eq!(Footprint::of(&fixture.at(4), &quiet()).unwrap().reclaimable.files, 1);
        let ran = run(&["vacuum", fixture.path(), "--retain-hours", "0", "--force"]);
        assert_has(&(ran.out + &ran.err), &["copy stay, since a shallow clone", "Held back", "DRY RUN"]);
        output(&["vacuum", fixture.path(), "--retain-hours", "0", "--force", "--yes"]);
        assert!(fixture.root.join("a.parquet").exists() && !fixture.root.join("orphan.parquet").exists());
    }
}

#[test]
fn a_clone_is_found_under_any_form_of_path() {
    let spellings = [
        ("../people/a.parquet", true),
        ("../people/./x/../a.parquet", true),
        ("dbfs:/mnt/lake/people/a.parquet", true),
        ("../other/a.parquet", false),
        ("a.parquet", false),
    ];
    for (path, is_kept) in spellings {
        let fixture = Fixture::people();
        fixture.add("../other/a.parquet", ID_NAME, "1,Ann");
        write_commit(&fixture.sibling("copy"), 0, &clone_actions(&fixture, path));
        assert_eq!(to_delete(&fixture.table(), None).is_empty(), is_kept, "{path}");
    }
}

#[test]
fn a_clones_vector_stays() {
    let fixture = Fixture::defined(ID_NAME);
    fixture.commit([protocol(&["deletionVectors"], &[]), fixture.add("a.parquet", ID_NAME, "1,Ann\n2,Bob\n3,Cy")]);
    delete_with_vectors(&fixture.at(1), "id = 1");
    delete_with_vectors(&fixture.at(2), "id = 2");
    let vector = fixture.at(2).files().next().unwrap().vector_path().unwrap();
    assert_eq!(to_delete(&fixture.table(), Some(-60_000)), [&*vector]);
    let mut actions = clone_actions(&fixture, &url_of(&fixture.root.join("a.parquet")));
    let place = url_of(&fixture.root.join(vector));
    actions[3]["add"]["deletionVector"] =
        json!({ "storageType": "p", "pathOrInlineDv": place, "offset": 1, "sizeInBytes": 34, "cardinality": 1 });
    write_commit(&fixture.sibling("copy"), 0, &actions);
    assert_eq!(to_delete(&fixture.table(), Some(-60_000)), NONE);
}

#[test]
fn a_file_that_the_clone_has_removed_stays_for_the_longer_retention() {
    for (days, retention, is_kept) in [(1, "7 days", true), (10, "7 days", false), (10, "15 days", true)] {
        let fixture = Fixture::people();
        let copy = fixture.sibling("copy");
        let path = clone_at(&fixture, &copy);
        assert_eq!(to_delete(&fixture.table(), None), NONE);
        let mut actions = removal(&path, days);
        actions.push(metadata(fields(ID_NAME), &[], json!({ "delta.deletedFileRetentionDuration": retention })));
        write_commit(&copy, 1, &actions);
        assert_eq!(to_delete(&fixture.table(), None).is_empty(), is_kept, "{days}, {retention}");
    }
}

#[test]
fn a_clone_whose_log_is_damaged_keeps_whatever_it_names() {
    let fixture = Fixture::people();
    let copy = fixture.sibling("copy");
    write_commit(&copy, 0, &clone_actions(&fixture, "own.parquet"));
    fs::write(copy.join(commit_path(1)), r#"{"commitInfo":{"time"#).unwrap();
    assert_eq!(to_delete(&fixture.table(), None), ["a.parquet"]);
    write_commit(&copy, 2, &clone_actions(&fixture, "../people/a.parquet")[3..]);
    assert_eq!(to_delete(&fixture.table(), None), NONE);
}

#[test]
fn a_clone_that_is_made_after_the_plan_counts() {
    let fixture = Fixture::people();
    let plan = VACUUM(&fixture.table());
    clone_at(&fixture, &fixture.sibling("copy"));
    assert_eq!(plan.apply(Consents::ALL, &quiet()).unwrap().deleted, []);
}

#[test]
fn a_clone_cannot_bring_a_file_back_while_its_source_is_vacuumed() {
    let fixture = Fixture::people();
    let copy = fixture.sibling("copy");
    write_commit(&copy, 1, &removal(&clone_at(&fixture, &copy), 20));
    let restore = Restore::plan(&Table::at(&copy, config(), &quiet()).unwrap(), At::Version(0), &quiet()).unwrap();
    let meanwhile = Arc::new(OnceLock::new());
    let outcome = meanwhile.clone();
    let race = move |call, phase, _: &str| {
        if (call, phase) == (StoreCall::Delete, Phase::Before) {
            outcome.get_or_init(|| restore.apply(Consents::ALL, &quiet()).map(drop));
        }
        Ok(())
    };
    VACUUM(&fixture.intercepted(race)).apply(Consents::ALL, &quiet()).unwrap();
    assert_has(&meanwhile.get().unwrap().clone().unwrap_err().message, &["a vacuum of", "people is running"]);
}

/// Counts the files that a batch vacuum of only the folder's first table would delete.
fn batch_vacuum(folder: &Address) -> deltaglass_core::Result<u64> {
    let tables = find_tables(folder, config(), &quiet()).unwrap().tables;
    let mut batch = Batch::new(BatchOperation::Vacuum { retention: None }, Runner::Here, Some(folder.clone()))
        .plan_all(&tables[..1], config(), &quiet())
        .unwrap();
    batch.rows.remove(0).plan.map(|planned| planned.amount.files)
}

#[test]
fn every_table_of_the_given_folder_counts() {
    let fixture = Fixture::people();
    let lake = fixture.root.parent().unwrap();
    assert_eq!(batch_vacuum(&lake.into()), Ok(1));
    clone_at(&fixture, &fixture.sibling("sandbox/ann/copy"));
    assert_eq!(batch_vacuum(&lake.into()), Ok(0));
    output(&["vacuum", lake.to_str().unwrap(), "--yes"]);
    assert!(fixture.root.join("a.parquet").exists());
}

#[test]
fn in_a_bucket_a_clone_counts_and_one_that_does_not_answer_stops_the_vacuum() {
    let fixture = Fixture::people();
    let bucket = MemoryBucket::new();
    bucket.upload(&fixture.root, "lake/a");
    let lake = Address::Remote(bucket.url.join("lake"));
    assert_eq!(batch_vacuum(&lake), Ok(1));
    let path = format!("{}/lake/a/a.parquet", bucket.url).replace("s3:", "s3a:");
    bucket.write(&format!("lake/b/{}", commit_path(0)), clone_actions(&fixture, &path).iter().join("\n"));
    bucket.set_hook(|requests, at, _| match &requests[at] {
        Request::Get(key, _) if key.starts_with("lake/b/") => Reply::Failure,
        _ => Reply::Normal,
    });
    assert_has(&batch_vacuum(&lake).unwrap_err().message, &["cannot tell whether", "lake/b reads"]);
    bucket.take_requests();
    assert_eq!(batch_vacuum(&lake), Ok(0));
}

#[test]
fn the_files_of_a_stale_symlink_manifest_stay() {
    let fixture = Fixture::people();
    fixture.add("orphan.parquet", ID_NAME, "9,Zed");
    let folder = fixture.root.join("_symlink_format_manifest");
    fs::create_dir(&folder).unwrap();
    fs::write(folder.join("manifest"), url_of(&fixture.root.join("a.parquet")) + "\n").unwrap();
    assert_eq!(to_delete(&fixture.table(), None), ["orphan.parquet"]);
    assert_has(&run(&["vacuum", fixture.path()]).err, &["manifest is out of date, and keeps 1 file"]);
}

#[test]
fn vacuum_enters_no_table_of_another_format() {
    let layouts: [(&str, &[&str]); 9] = [
        ("archive/data/day=1", &["archive/metadata/00001-a.gz.metadata.json"]),
        ("archive/day=1", &["archive/.hoodie/hoodie.properties"]),
        ("archive/bucket-0", &["archive/schema/schema-0", "archive/snapshot/snapshot-1"]),
        ("archive", &["archive/_spark_metadata/0"]),
        ("archive/base_0000001", &["archive/base_0000001/_metadata_acid"]),
        ("export/day=1", &["export/_SUCCESS"]),
        ("export", &["export/_common_metadata"]),
        ("data", &["metadata/v1.metadata.json"]),
        ("day=1", &[".hoodie/hoodie.properties"]),
    ];
    for (folder, marks) in layouts {
        let fixture = Fixture::people();
        let data = format!("{folder}/part-0.parquet");
        fixture.add(&data, ID_NAME, "9,Zed");
        assert_eq!(to_delete(&fixture.table(), None), ["a.parquet", &data]);
        for mark in marks.iter().map(|mark| fixture.root.join(mark)) {
            fs::create_dir_all(mark.parent().unwrap()).unwrap();
            fs::write(mark, "{}").unwrap();
        }
        assert_eq!(to_delete(&fixture.table(), None), ["a.parquet"], "{folder}");
        let bucket = MemoryBucket::of(&fixture.root);
        assert_eq!(to_delete(&bucket.table(), None), ["a.parquet"], "{folder}");
    }
}
