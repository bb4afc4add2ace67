//! Tests plans for Spark as far as they go without a cluster. `tests/spark` runs them on a real one.

use deltaglass::app::Command;
use deltaglass::operations::Operation;
use deltaglass::views::View;
use deltaglass_core::ErrorKind;
use deltaglass_core::model::At;
use deltaglass_maintain::optimize::{Optimize, Options};
use deltaglass_maintain::restore::Restore;
use deltaglass_maintain::spark::connect::Cluster;
use deltaglass_maintain::spark::run::{SparkRun, dry_run};
use deltaglass_maintain::vacuum::{FileToDelete, Reason};
use deltaglass_maintain::{Consents, Plan, Runner};
use serde_json::json;

use crate::support::driver::Driver;
use crate::support::*;

const NOWHERE: &str = "sc://127.0.0.1:9";

fn with_unknown_feature() -> Fixture {
    let fixture = Fixture::people();
    fixture.commit([protocol(&[], &["liquid"])]);
    fixture
}

#[test]
fn what_is_refused_here_is_planned_for_spark_and_never_applied_here() {
    let fixture = with_unknown_feature();
    let before = contents(&fixture.root);
    assert_has(&refusal(&["optimize", fixture.path()]), &["liquid", "Add --spark"]);
    let plan = &json_lines(&["optimize", fixture.path(), "--target-size", "1mb", "--json", "--spark", NOWHERE])[0];
    assert_eq!((&plan["numRemovedFiles"], &plan["cluster"]), (&json!(3), &json!(NOWHERE)));
    assert_has(plan["sparkSql"].as_str().unwrap(), &["timeZone = UTC;", "maxFileSize = 1048576;", "\nOPTIMIZE delta."]);
    let plan = Optimize::plan_for(Runner::Spark, &fixture.table(), &Options::default(), &quiet()).unwrap();
    assert_eq!(plan.apply(Consents::ALL, &quiet()).unwrap_err().kind, ErrorKind::Internal);
    assert_eq!(contents(&fixture.root), before);
}

#[test]
fn spark_is_not_offered_for_an_unsafe_restore() {
    let append_only = Fixture::people();
    append_only.commit([metadata(fields(ID_NAME), &[], json!({ "delta.appendOnly": "true" }))]);
    let unsound = Fixture::people();
    std::fs::write(unsound.log_file(3), "{").unwrap();
    let stale = Fixture::people();
    stale.commit([protocol(&["catalogManaged"], &[])]);
    for (fixture, cause) in [(append_only, "appendOnly"), (unsound, "not sound"), (stale, "only its catalog")] {
        assert!(!refusal(&["restore", fixture.path(), "--to", "1"]).contains("--spark"));
        assert_has(&refusal(&["restore", fixture.path(), "--to", "1", "--spark", NOWHERE]), &[cause]);
    }
}

#[test]
fn a_table_that_has_moved_on_stops_the_run_before_any_connection() {
    let fixture = Fixture::people();
    let run = SparkRun::of(&Restore::plan(&fixture.table(), At::Version(1), &quiet()).unwrap()).unwrap();
    let cluster = Cluster::parse(NOWHERE, None).unwrap();
    assert_has(
        &run.apply(&cluster, Consents::ALL, &quiet()).unwrap_err().to_string(),
        &["nothing was changed", "does not answer"],
    );
    fixture.commit([info("WRITE", days_ago(0))]);
    assert_has(
        &run.apply(&cluster, Consents::ALL, &quiet()).unwrap_err().to_string(),
        &["moved on to version 5", "plan again"],
    );
}

#[test]
fn a_plan_says_what_spark_may_not_do_as_planned() {
    let fixture = Fixture::people();
    set_time(&fixture.log_file(2), days_ago(20));
    let remote = "sc://spark.invalid";
    for plan in [["restore", "--to=2"], ["revert", "3"]] {
        let said = output(&[plan[0], fixture.path(), plan[1], "--spark", remote]);
        assert_has(&said, &["Version 2 is older than the table's file retention", "this very folder"]);
    }
    assert!(!output(&["restore", fixture.path(), "--to=3", "--spark", NOWHERE]).contains("this very folder"));
}

#[test]
fn the_cluster_must_be_named_and_read_only_mode_holds() {
    let fixture = Fixture::people();
    assert_has(&refusal(&["optimize", fixture.path(), "--spark"]), &["no Spark cluster", "SPARK_REMOTE"]);
    assert_has(&refusal(&["optimize", fixture.path(), "--yes", "--read-only", "--spark", NOWHERE]), &["--read-only"]);
    assert_has(&refusal(&["sql", fixture.path(), "DROP TABLE t", "--spark", NOWHERE]), &["read-only"]);
}

#[test]
fn a_dry_run_may_name_only_planned_files_and_folders() {
    let fixture = Fixture::people();
    std::fs::create_dir_all(fixture.root.join("p=1/q=2")).unwrap();
    let planned =
        Vec::from_iter((0..1200).map(|at| FileToDelete { path: at.to_string(), size: 1, reason: Reason::Expired }));
    let compare = |listed: &[String], endangered| {
        let listed = Vec::from_iter(listed.iter().map(|path| format!("s3a://lake/{path}")));
        dry_run::compare(&fixture.at(4), "s3a://lake/t", &listed, &planned, endangered, &quiet())
    };
    assert_eq!(compare(&["t/7".into(), "t/p=1/q=2".into()], Some("x")), Ok(Some(vec![planned[7].clone()])));
    for other in ["t/c.parquet", "t/p=1/unseen", "tt/7"] {
        assert_eq!(compare(&[other.into()], None).unwrap_err().kind, ErrorKind::Conflict, "{other}");
    }
    // Databricks cuts a dry run's list off at 1,000 paths.
    let cut = Vec::from_iter((0..1000).map(|at| format!("t/{at}")));
    assert_eq!(compare(&cut, None), Ok(None));
    assert_has(&compare(&cut, Some("notes.txt")).unwrap_err().message, &["notes.txt"]);
}

#[test]
fn over_50_gb_spark_is_suggested() {
    for (size, is_suggested) in [(250_000_000_u64, false), (250_000_001, true)] {
        let fixture = Fixture::defined(ID_NAME);
        let add =
            |at| json!({ "add": { "path": format!("{at}"), "size": size, "partitionValues": {}, "dataChange": true } });
        fixture.commit((0..200).map(add));
        let ran = run(&["optimize", fixture.path(), "--target-size", "1gb"]);
        assert_eq!(
            ran.err.contains("This rewrites 50 GB, all through this machine. Add --spark"),
            is_suggested,
            "{}",
            ran.err
        );
    }
}

#[test]
fn the_window_shows_the_statement_and_the_cluster_and_saves_no_token() {
    let fixture = with_unknown_feature();
    let before = contents(&fixture.root);
    let mut driver = Driver::open(&fixture.root);
    driver.run(Command::Maintain(Operation::Optimize));
    driver.shows(&["liquid", "Run it on Spark instead."]);
    assert!(!driver.is_enabled("Rewrite the files"));
    driver.run(Command::ApplyPlan);
    driver.click("Run on Spark…");
    driver.fill("Cluster URL", "http://127.0.0.1:9");
    assert!(!driver.is_enabled("Run on Spark"));
    driver.run(Command::ApplyPlan);
    driver.fill("Cluster URL", &format!("{NOWHERE}/;token=dummy-token"));
    driver.shows(&["OPTIMIZE delta.`", "Runs on sc://127.0.0.1:9\n", "Spark chooses and groups the files"]);
    driver.click("Run on Spark");
    driver.shows(&["Nothing was changed: sc://127.0.0.1:9 does not answer", "Plan again"]);
    assert_eq!((contents(&fixture.root), &*driver.app().settings.cluster), (before, NOWHERE));

    driver.click("Done");
    driver.run(Command::Show(View::Sql));
    driver.click("Run on Spark");
    driver.shows(&["does not answer", "Change the cluster…"]);
    driver.click("Run");
    driver.shows(&["3 rows at v5"]);
}
