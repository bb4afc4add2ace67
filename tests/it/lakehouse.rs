//! Tests commands and plans for a whole folder of tables.

use std::fs;
use std::path::Path;

use deltaglass::app::Command;
use deltaglass::lake::Lake;
use deltaglass_maintain::batch::{Batch, BatchOperation};
use deltaglass_maintain::{Consents, Runner};
use deltaglass_table::Table;
use deltaglass_table::discovery::lakehouse::find_tables;
use itertools::Itertools;
use serde_json::Value;

use crate::support::bucket::MemoryBucket;
use crate::support::driver::Driver;
use crate::support::*;

/// `a` and `sales.c` are valid, `b` has an unknown feature, and `__MACOSX` is left over from a zip file.
fn lake() -> tempfile::TempDir {
    let lake = tempfile::Builder::new().prefix("lake").tempdir().unwrap();
    fs::create_dir_all(lake.path().join("sales")).unwrap();
    fs::create_dir_all(lake.path().join("__MACOSX/a/_delta_log")).unwrap();
    for name in ["a", "b", "sales/c"] {
        let fixture = Fixture::people();
        if name == "b" {
            fixture.commit([protocol(&[], &["timeCrystals"])]);
        }
        fs::rename(&fixture.root, lake.path().join(name)).unwrap();
    }
    lake
}

fn tables_of(out: &str) -> Vec<String> {
    out.lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap()["table"].as_str().unwrap().into())
        .dedup()
        .collect()
}

fn files_and_rows(root: &Path) -> (u64, String) {
    let latest = Table::at(root, config(), &quiet()).unwrap().latest().unwrap();
    (latest.totals().files, rows_of(&latest).unwrap().join(" "))
}

#[test]
fn one_tables_failure_stops_no_other_and_fails_the_command() {
    let lake = lake();
    let text = lake.path().to_str().unwrap();
    let before = contents(lake.path());
    let plan = run(&["vacuum", text]);
    assert_has(&plan.out, &["sales.c  Vacuum will delete 1 file", "In all: 2 files", "in 2 of 3 tables", "Add --yes"]);
    assert_eq!(run(&["optimize", text, "--yes", "--read-only"]).status, 1);
    assert_eq!(contents(lake.path()), before);
    for command in ["vacuum", "optimize"] {
        let ran = run(&[command, text, "--yes", "--json"]);
        assert_eq!((ran.status, tables_of(&ran.out)), (1, vec!["a".into(), "sales.c".into()]));
        assert_has(&ran.err, &["error: b: cannot", "timeCrystals", "1 of 3 tables"]);
    }
    assert!(!lake.path().join("sales/c/a.parquet").exists() && lake.path().join("b/a.parquet").exists());
    assert_eq!(files_and_rows(&lake.path().join("sales/c")), (1, "3,Cy 4,Di 5,Ed".into()));
}

#[test]
fn storage_and_the_doctor_name_each_table() {
    let lake = lake();
    let text = lake.path().to_str().unwrap();
    assert_eq!(tables_of(&output(&["storage", text, "--json"])), ["a", "b", "sales.c"]);
    assert_has(&output(&["storage", text]), &["reclaimable", "3 tables"]);
    fs::remove_file(lake.path().join("a/c.parquet")).unwrap();
    let ran = run(&["doctor", text, "--json"]);
    assert_eq!((ran.status, tables_of(&ran.out).len()), (1, 3));
    assert_has(&ran.out, &[r#"{"table":"a","severity":"error","code":"missing-file""#]);
    assert_has(&refusal(&["doctor", tempfile::tempdir().unwrap().path().to_str().unwrap()]), &["not a Delta table"]);
}

#[test]
fn a_table_that_fails_while_it_is_applied_leaves_the_rest_to_be_done() {
    let lake = lake();
    let tables = find_tables(&lake.path().into(), config(), &quiet()).unwrap().tables;
    let batch = Batch::new(
        BatchOperation::Optimize { options: Default::default(), examine: false },
        Runner::Here,
        Some(lake.path().into()),
    )
    .plan_all(&tables, config(), &quiet())
    .unwrap();
    assert_has(&batch.headline(), &["6 files", "in 2 of 3 tables", "cannot be planned for 1"]);
    fs::remove_file(lake.path().join("a/d.parquet")).unwrap();
    batch.apply(Consents::ALL, &quiet());
    assert_eq!(batch.outcome_counts(), [1, 1, 0]);
    assert_eq!(files_and_rows(&lake.path().join("sales/c")).0, 1);
}

#[test]
fn the_window_sorts_chooses_and_vacuums_with_one_plan() {
    let lake = lake();
    let mut driver = Driver::open(lake.path());
    driver.click("Tables tab");
    driver.shows(&["This folder holds 3 tables:", "Tile of sales.c"]);
    assert!(!driver.text().contains("A vacuum frees"), "a few bytes are not worth a vacuum");
    assert!(!driver.is_enabled("Vacuum…"));
    driver.click("Sort by Last change");
    assert!(driver.node("Table b").rect().top() < driver.node("Table a").rect().top());
    driver.click("Choose all tables");
    driver.click("Choose a");
    driver.click("Vacuum…");
    driver.shows(&["Vacuum will delete 1 file", "in 1 of 2 tables", "timeCrystals"]);

    driver.fill("Keep history for", "0 hours");
    driver.run(Command::ApplyPlan);
    assert!(!driver.is_enabled("Delete 1 file") && lake.path().join("sales/c/a.parquet").exists());
    driver.fill("The folder's name", lake.path().file_name().unwrap().to_str().unwrap());
    driver.click("Delete 1 file");
    driver.shows(&["Done for 1 table."]);
    assert!(!lake.path().join("sales/c/a.parquet").exists() && lake.path().join("a/a.parquet").exists());
    driver.click("Done");

    driver.click("Table a");
    driver.click("Vacuum…");
    driver.click("Delete 1 file");
    driver.click("Done");
    driver.run(Command::ShowLakehouse);
    let left = fs::metadata(lake.path().join("b/a.parquet")).unwrap().len();
    let Some(Lake::Folder(folder)) = &driver.app().lake else { panic!("no lakehouse is shown") };
    assert_eq!(folder.sums(&[0, 1, 2]).reclaimable_bytes, left);
    driver.run(Command::ToggleReadOnly);
    assert!(!driver.is_enabled("Optimize…"));
}

#[test]
fn a_bucket_is_examined_and_written_to_only_when_the_user_says_so() {
    let bucket = MemoryBucket::of(&Fixture::people().root);
    let top = bucket.store().root().parent().unwrap();
    let mut driver = Driver::launch(tempfile::tempdir().unwrap(), None, false);
    driver.run(Command::Open(top.to_string()));
    driver.click("Tables tab");
    driver.shows(&["of live data."]);
    driver.click("Examine the tables");
    driver.shows(&["on disk"]);
    driver.click("Choose all tables");
    driver.click("Optimize…");
    driver.run(Command::ApplyPlan);
    assert_eq!(bucket.table().latest_version(), 4);
    driver.click("Allow deltaglass to write");
    assert!(!driver.is_enabled("Rewrite 3 files"));
    driver.click("No other writer is running");
    driver.click("Rewrite 3 files");
    assert_eq!((bucket.table().latest_version(), bucket.store().may_write()), (5, false));
}
