//! Tests the window on tables in a bucket.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use deltaglass::app::Command;
use deltaglass::operations::Operation;
use deltaglass::views::View;
use deltaglass_table::Settings;
use serde_json::json;

use super::{huge, is_get_of, long_log};
use crate::support::bucket::{MemoryBucket, Reply, Request};
use crate::support::driver::Driver;
use crate::support::*;

fn open(bucket: &MemoryBucket) -> Driver {
    Driver::open(Path::new(&bucket.url.join("t").to_string()))
}

#[test]
fn connect_browses_down_to_a_table_and_saves_no_secret() {
    let bucket = MemoryBucket::new();
    bucket.upload(&Fixture::people().root, "sales/people");
    let mut driver = Driver::launch(tempfile::tempdir().unwrap(), None, false);
    driver.click("Connect to a bucket…");
    driver.click("S3-compatible");
    driver.click("Keys");
    driver.fill("Bucket", &bucket.url.authority);
    driver.shows(&["The endpoint is missing"]);
    driver.fill("Endpoint", "http://127.0.0.1:9");
    driver.fill("Access key", "dummy-id");
    driver.fill("Secret key", "dummy-secret");
    driver.click("Test");
    driver.click("Folder sales");
    driver.click("Table people");
    driver.click("Open the table");
    driver.shows(&["v4 · 3 rows", "requests", "S3  people"]);
    assert_eq!(config().buckets.bucket(&bucket.url).connection().get("aws_secret_access_key"), Some("dummy-secret"));

    driver.app().shut_down();
    let home = driver.app().home.clone();
    let path = home.settings();
    assert!(!std::fs::read_to_string(&path).unwrap().contains("dummy-"));
    let saved = &Settings::read(&home).unwrap().connections[&bucket.url.bucket()];
    assert_eq!((saved.get("aws_endpoint"), saved.allows_writes), (Some("http://127.0.0.1:9"), false));
}

#[test]
fn the_latest_version_can_be_used_while_the_history_fills_in() {
    let bucket = long_log();
    bucket.set_hook(|requests, at, _| if is_get_of(&requests[at], "0007.json") { Reply::Held } else { Reply::Normal });
    let mut driver = open(&bucket);
    driver.run(Command::Show(View::Rows));
    driver.enter("Filter", "id < 3");
    driver.shows(&["Reading the commits before version 280", "The filter matches 2 rows in version 300."]);
    driver.run(Command::GoTo("5".into()));
    driver.shows(&["The commits before version 280 have not been read yet."]);
    bucket.take_requests();
    driver.wait_for("301 versions");
    driver.shows(&["The filter matches 2 rows in version 300."]);
}

#[test]
fn a_plan_needs_consent_to_write_and_to_be_the_sole_writer() {
    let fixture = Fixture::people();
    fixture.commit([json!({ "commitInfo": { "engineInfo": "Apache-Spark/4.0.0", "timestamp": days_ago(1) } })]);
    let bucket = MemoryBucket::of(&fixture.root);
    let mut driver = open(&bucket);
    driver.run(Command::Maintain(Operation::Optimize));
    driver.shows(&["Spark wrote version 5"]);
    for tick in ["Allow deltaglass to write", "No other writer"] {
        driver.run(Command::ApplyPlan);
        assert_eq!(bucket.table().latest_version(), 5);
        driver.click(tick);
    }
    driver.run(Command::ApplyPlan);
    driver.wait_for("v6 · 3 rows · 1 file");
    assert!(driver.app().settings.connections[&bucket.url.bucket()].allows_writes);
}

#[test]
fn signing_in_again_keeps_the_version_and_filter() {
    let bucket = MemoryBucket::of(&Fixture::people().root);
    let mut driver = open(&bucket);
    let is_refused = Arc::new(AtomicBool::new(true));
    let refuses = is_refused.clone();
    bucket.set_hook(move |requests, at, _| match is_get_of(&requests[at], ".parquet") && refuses.load(SeqCst) {
        true => Reply::Failure,
        false => Reply::Normal,
    });
    driver.run(Command::GoTo("1".into()));
    driver.run(Command::Show(View::Rows));
    driver.enter("Filter", "id = 2");
    driver.click("Sign in or change");
    is_refused.store(false, SeqCst);
    driver.click("Reconnect");
    driver.wait_for("The filter matches 1 row in version 1.");
}

#[test]
fn a_view_asks_before_it_reads_past_the_limit() {
    let bucket = MemoryBucket::of(&Fixture::people().root);
    let mut driver = open(&bucket);
    bucket.take_requests();
    driver.app().jobs.set_download_limit(10);
    driver.app().run(Command::GoTo("1".into()));
    driver.step_until("the question", |driver| driver.app().jobs.download_prompt().is_some());
    driver.harness.run_steps(3);
    assert!(!bucket.take_requests().iter().any(|request| is_get_of(request, ".parquet")));
    driver.app().jobs.set_download_limit(u64::MAX);
    driver.click("Read on");
    driver.click_cell(0);
    assert_eq!(driver.copy(), "1");
}

#[test]
fn a_huge_table_is_not_listed_until_the_user_asks() {
    let bucket = huge();
    let mut driver = open(&bucket);
    assert_eq!(driver.session().view, View::Schema, "counting its rows would open every file");
    driver.run(Command::Show(View::Health));
    let listing = Request::List("t/".into());
    assert!(!bucket.take_requests().contains(&listing));
    driver.click("Check the files");
    driver.shows(&["60,000 live files not in the bucket"]);
    assert_eq!(bucket.take_requests().iter().filter(|request| **request == listing).count(), 1);
}
