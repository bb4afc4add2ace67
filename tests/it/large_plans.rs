//! A plan over many files comes from the log, and its checks still come before the commit.

use std::fs;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use deltaglass::app::Command;
use deltaglass::operations::Operation;
use deltaglass_core::model::At;
use deltaglass_maintain::optimize::{Optimize, Options};
use deltaglass_maintain::restore::Restore;
use deltaglass_maintain::{Consents, Plan};
use deltaglass_table::store::StoreCall;
use parquet::file::metadata::KeyValue;

use crate::support::driver::Driver;
use crate::support::*;

const COLUMNS: &str = "id long, day date";
const FILES: usize = 200;

/// Version 1 has a row in each of many files, and version 2 has the next ids in as many others.
fn many_files() -> Fixture {
    let fixture = Fixture::defined(COLUMNS);
    let add = |name: &str, id: usize| fixture.add(&format!("{name}{id}.parquet"), COLUMNS, &format!("{id},2026-03-01"));
    fixture.commit((0..FILES).map(|id| add("old", id)));
    let removes = (0..FILES).map(|id| remove(&format!("old{id}.parquet"), days_ago(1)));
    fixture.commit(removes.chain((1..=FILES).map(|id| add("new", id))));
    fixture
}

#[test]
fn a_large_plan_opens_no_data_file() {
    let fixture = many_files();
    let opened = Arc::new(AtomicUsize::new(0));
    let counter = opened.clone();
    let count = move |call, _, path: &str| {
        counter.fetch_add(usize::from(call == StoreCall::Open && path.ends_with(".parquet")), SeqCst);
        Ok(())
    };
    let table = fixture.intercepted(count);
    let restore = Restore::plan(&table, At::Version(1), &quiet()).unwrap();
    assert_has(&restore.summary().headline, &["brings back 200 files and takes away 200"]);
    let options = Options { zorder: vec!["id".into()], target_size: Some(50_000), filter: None };
    let optimize = Optimize::plan(&table, &options, &quiet()).unwrap();
    assert_has(&optimize.summary().headline, &["rewrite 200 files"]);
    assert_eq!(opened.load(SeqCst), 0);

    let before = fixture.rows();
    optimize.apply(Consents::ALL, &quiet()).unwrap();
    assert!(opened.load(SeqCst) >= FILES);
    assert_eq!((fixture.rows(), fixture.at(3).totals().files), (before, optimize.expected_sizes().len() as u64));
}

#[test]
fn one_damaged_or_missing_file_among_many_stops_the_commit() {
    let damages: [fn(&std::path::Path); 2] =
        [|path| fs::write(path, "PAR1").unwrap(), |path| fs::remove_file(path).unwrap()];
    for damage in damages {
        let fixture = many_files();
        for name in ["old1.parquet", "new2.parquet"] {
            damage(&fixture.root.join(name));
        }
        let before = contents(&fixture.root);
        for (command, name) in [(&["restore", "--to", "1"][..], "old1.parquet"), (&["optimize"], "new2.parquet")] {
            assert_has(&output(&[command, &[fixture.path()]].concat()), &["These figures are the log's."]);
            for flag in ["--yes", "--examine"] {
                assert_has(&refusal(&[command, &[fixture.path(), flag]].concat()), &[name]);
            }
        }
        let plan = Optimize::plan(&fixture.table(), &Options::default(), &quiet()).unwrap();
        assert_has(&plan.apply(Consents::ALL, &quiet()).unwrap_err().message, &["new2.parquet"]);
        assert_eq!(contents(&fixture.root), before);
    }
}

#[test]
fn a_vacuumed_version_is_refused_by_the_plan_already() {
    let fixture = many_files();
    output(&["vacuum", fixture.path(), "--retain-hours", "0", "--force", "--yes"]);
    assert_has(&refusal(&["restore", fixture.path(), "--to", "1"]), &["needs 200 missing files"]);
}

#[test]
fn a_file_in_the_legacy_calendar_is_left_alone_although_the_plan_counted_it() {
    let fixture = many_files();
    let mark = KeyValue::new("org.apache.spark.version".into(), "2.4.8".to_owned());
    fixture.commit([fixture.add_with_footer("legacy.parquet", &rows(COLUMNS, "0,2026-03-01").unwrap(), vec![mark])]);
    let plan = Optimize::plan(&fixture.table(), &Options::default(), &quiet()).unwrap();
    assert_eq!(plan.removed().files, 201);
    assert_has(
        &plan.apply(Consents::ALL, &quiet()).unwrap().message,
        &["Rewrote 200 files as 1", "1 file in Spark 2's calendar"],
    );
    assert!(fixture.at(4).files().any(|file| &*file.path == "legacy.parquet"));
}

#[test]
fn the_exact_rows_come_on_request_and_in_the_window() {
    let fixture = many_files();
    let plan = &json_lines(&["restore", fixture.path(), "--to", "1", "--examine", "--json"])[0];
    assert_eq!([&plan["numRestoredRows"], &plan["numRemovedRows"]], [1, 1]);
    let mut driver = Driver::open(&fixture.root);
    driver.click("Version 1");
    driver.run(Command::Maintain(Operation::Restore));
    driver.shows(&["brings back 1 row and takes away 1."]);
    driver.click("Restore version 1");
    assert_eq!(Ok(fixture.rows()), rows_of(&fixture.at(1)));
}
