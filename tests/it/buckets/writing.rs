//! Maintenance in a bucket keeps the guarantees that it has on a disk.

use deltaglass_core::{ErrorKind, Remedy, Result};
use deltaglass_maintain::vacuum::{self, Vacuum};
use deltaglass_maintain::write::concurrent_writers;
use deltaglass_maintain::{Consents, Plan, Runner};
use deltaglass_table::log::names::commit_path;
use deltaglass_table::store::Phase;
use deltaglass_table::table::availability::require_present;
use deltaglass_table::{Address, Table};
use itertools::Itertools;
use serde_json::{Value, json};

use crate::faults::{BEFORE, CHECKPOINT, OPERATIONS, OPTIMIZE};
use crate::support::bucket::{MemoryBucket, Quirks, Reply, Request};
use crate::support::*;

fn is_commit(request: &Request) -> bool {
    matches!(request, Request::Put(key) if key.ends_with(".json"))
}

fn commit_key(version: u64) -> String {
    format!("t/{}", commit_path(version))
}

/// Panics if any live file is missing.
fn latest_rows(bucket: &MemoryBucket) -> Vec<String> {
    bucket.take_requests();
    let latest = bucket.table().latest().unwrap();
    require_present(&latest, latest.files(), &quiet()).unwrap();
    rows_of(&latest).unwrap()
}

fn vacuum_plan(bucket: &MemoryBucket) -> Result<Vacuum> {
    Vacuum::plan(&vacuum::inventory(&bucket.table(), &quiet())?, None, &quiet())
}

#[test]
fn a_plan_refuses_to_apply_without_each_consent_that_it_lists() {
    let bucket = MemoryBucket::of(&Fixture::people().root);
    bucket.write(&commit_key(5), r#"{"commitInfo":{"operation":"WRITE","engineInfo":"Apache-Spark/4.2.0"}}"#);
    let plan = Vacuum::plan(&vacuum::inventory(&bucket.table(), &quiet()).unwrap(), Some(0), &quiet()).unwrap();
    assert_eq!(plan.consents(Runner::Here).len(), 3);
    // Spark commits nothing for a vacuum on S3, so no other writer can lose a commit to it.
    assert_eq!(plan.consents(Runner::Spark).len(), 2);
    let before = bucket.keys();
    for (given, flag) in [
        (Consents { bucket_writes: false, ..Consents::ALL }, "--allow-writes"),
        (Consents { sole_writer: false, ..Consents::ALL }, "--sole-writer"),
        (Consents { short_retention: false, ..Consents::ALL }, "--force"),
    ] {
        assert_has(&plan.apply(given, &quiet()).unwrap_err().to_string(), &[flag]);
        assert_eq!(bucket.keys(), before);
    }
    assert!(!plan.apply(Consents::ALL, &quiet()).unwrap().deleted.is_empty());
    assert!(!bucket.table().store.may_write());
}

#[test]
fn nothing_is_written_without_consent_or_to_a_server_that_ignores_conditions() {
    let fixture = Fixture::people();
    for planner in OPERATIONS.map(|(planner, _)| planner).into_iter().chain([CHECKPOINT]) {
        let bucket = MemoryBucket::of(&fixture.root);
        let before = bucket.keys();
        assert_has(
            &planner(&bucket.table()).apply(Consents::default(), &quiet()).unwrap_err().to_string(),
            &["--allow-writes"],
        );
        assert!(!bucket.take_requests().iter().any(|request| matches!(request, Request::Put(_) | Request::Delete(_))));

        let bucket = bucket.writable();
        bucket.set_quirks(Quirks { ignores_conditions: true, ..Quirks::default() });
        assert_has(
            &planner(&bucket.table()).apply(Consents::ALL, &quiet()).unwrap_err().to_string(),
            &["ignores conditional writes"],
        );
        assert_eq!(bucket.keys(), before);
    }
}

#[test]
fn no_failed_request_or_lost_reply_loses_rows_or_commits_twice() {
    let fixture = Fixture::people();
    for (planner, after) in OPERATIONS {
        let start = || {
            let bucket = MemoryBucket::of(&fixture.root).writable();
            let plan = planner(&bucket.table());
            bucket.take_requests();
            (bucket, plan)
        };
        let (bucket, plan) = start();
        let last_version = plan.apply(Consents::ALL, &quiet()).unwrap().version.unwrap();
        let requests = bucket.take_requests().len();
        assert_eq!(latest_rows(&bucket), after);
        for (failing, phase, stays_down) in
            itertools::iproduct!(0..requests, [Phase::Before, Phase::After], [false, true])
        {
            let (bucket, plan) = start();
            bucket.set_hook(move |_, at, now| match (at, now) == (failing, phase) || stays_down && at > failing {
                true => Reply::Failure,
                false => Reply::Normal,
            });
            let outcome = plan.apply(Consents::ALL, &quiet());
            let rows = latest_rows(&bucket);
            let version = bucket.table().latest_version();
            let case = format!("request {failing}, {phase:?}, {stays_down}: {outcome:?}");
            match &outcome {
                Ok(_) => assert!(rows == after && version == last_version, "{case}"),
                Err(error) if error.message.contains("unknown") || error.message.contains("vacuum stopped") => {
                    assert!((rows == after || rows == BEFORE) && version <= last_version, "{case}");
                }
                Err(_) => assert!(rows == BEFORE && version == 4, "{case}"),
            }
        }
    }
}

#[test]
fn no_failed_request_leaves_part_of_a_new_table() {
    let fixture = Fixture::people();
    let start = || {
        let bucket = MemoryBucket::of(&fixture.root).writable();
        let plan = plan_edit(&bucket.table(), "CREATE TABLE copy PARTITIONED BY (id) AS SELECT * FROM t").unwrap();
        bucket.take_requests();
        (bucket, plan)
    };
    let (bucket, plan) = start();
    plan.apply(Consents::ALL, &quiet()).unwrap();
    let requests = bucket.take_requests().len();
    for (failing, phase, stays_down) in itertools::iproduct!(0..=requests, [Phase::Before, Phase::After], [false, true])
    {
        let (bucket, plan) = start();
        bucket.set_hook(move |_, at, now| match (at, now) == (failing, phase) || stays_down && at > failing {
            true => Reply::Failure,
            false => Reply::Normal,
        });
        let outcome = plan.apply(Consents::ALL, &quiet());
        bucket.set_hook(|_, _, _| Reply::Normal);
        match Table::load(plan.subject().store().clone(), &quiet()) {
            Ok(copy) => assert_eq!(rows_of(&copy.latest().unwrap()).unwrap(), BEFORE),
            Err(_) => assert!(outcome.is_err() && failing < requests, "request {failing}"),
        }
    }
}

#[test]
fn no_failed_request_leaves_part_of_a_checkpoint_or_a_pointer_to_none() {
    let fixture = Fixture::people();
    let start = || {
        let bucket = MemoryBucket::of(&fixture.root).writable();
        let plan = CHECKPOINT(&bucket.table());
        bucket.take_requests();
        (bucket, plan)
    };
    let (bucket, plan) = start();
    plan.apply(Consents::ALL, &quiet()).unwrap();
    for (failing, phase) in itertools::iproduct!(0..bucket.take_requests().len(), [Phase::Before, Phase::After]) {
        let (bucket, plan) = start();
        bucket.set_hook(move |_, at, now| if (at, now) == (failing, phase) { Reply::Failure } else { Reply::Normal });
        let outcome = plan.apply(Consents::ALL, &quiet());
        assert_eq!(latest_rows(&bucket), BEFORE);
        let has = |ending: &str| bucket.keys().iter().any(|key| key.ends_with(ending));
        assert_eq!(has(".checkpoint.parquet"), outcome.is_ok(), "request {failing}: {outcome:?}");
        assert!(outcome.is_ok() || !has("_last_checkpoint"));
        deltaglass_table::table::agreement::check_newest_checkpoint(&bucket.table(), &quiet()).unwrap();
    }
}

#[test]
fn new_files_stay_while_a_commit_that_names_them_may_yet_arrive() {
    let bucket = MemoryBucket::of(&Fixture::people().root).writable();
    let plan = OPTIMIZE(&bucket.table());
    let before = bucket.keys().len();
    bucket.set_hook(|requests, at, _| if is_commit(&requests[at]) { Reply::Failure } else { Reply::Normal });
    assert_has(
        &plan.apply(Consents::ALL, &quiet()).unwrap_err().to_string(),
        &["version 5", "unknown", "No file was deleted"],
    );
    assert_eq!(bucket.keys().len(), before + 1);
}

#[test]
fn a_writer_that_takes_the_version_first_is_never_overwritten() {
    let fixture = Fixture::people();
    let append = fixture.add("f.parquet", ID_NAME, "6,Flo").to_string();
    let removal = remove("d.parquet", days_ago(0)).to_string();
    for (theirs, rows, new_keys) in [(append, "3,Cy 4,Di 5,Ed 6,Flo", 3), (removal, "3,Cy 5,Ed", 1)] {
        let bucket = MemoryBucket::of(&fixture.root).writable();
        let plan = OPTIMIZE(&bucket.table());
        let before = bucket.keys().len();
        let rival = bucket.clone();
        bucket.set_hook(move |requests, at, phase| {
            if phase == Phase::Before && requests[at] == Request::Put(commit_key(5)) {
                rival.write(&commit_key(5), theirs.clone());
            }
            Reply::Normal
        });
        match plan.apply(Consents::ALL, &quiet()) {
            Ok(outcome) => assert_eq!(outcome.version, Some(6)),
            Err(error) => assert_eq!(error.kind, ErrorKind::Conflict),
        }
        assert_eq!(latest_rows(&bucket).join(" "), rows);
        assert_eq!(bucket.keys().len(), before + new_keys);
    }
}

#[test]
fn vacuum_polls_the_log_before_each_bulk_delete() {
    let fixture = Fixture::people();
    let last = fixture.add("z.parquet", ID_NAME, "9,Zo");
    for at in 0..600 {
        let orphan = fixture.root.join(format!("orphan-{at}.parquet"));
        std::fs::write(&orphan, "x").unwrap();
        set_time(&orphan, days_ago(40));
    }
    let bucket = MemoryBucket::of(&fixture.root).writable();
    let plan = vacuum_plan(&bucket).unwrap();
    assert_eq!(plan.to_delete.len(), 602);
    let is_bulk = |request: &Request| matches!(request, Request::Delete(keys) if keys.len() > 1);
    let rival = bucket.clone();
    bucket.set_hook(move |requests, at, phase| {
        if phase == Phase::After && requests.iter().position(is_bulk) == Some(at) {
            rival.write(&commit_key(6), last.to_string());
        }
        Reply::Normal
    });
    assert_eq!(plan.apply(Consents::ALL, &quiet()).unwrap().deleted.len(), 601);
    let requests = bucket.take_requests();
    let polls = requests.iter().tuple_windows().filter(|(_, next)| is_bulk(next)).map(|(poll, _)| poll.clone());
    assert_eq!(polls.collect_vec(), [6, 7, 7].map(|version| Request::Head(commit_key(version))));
    assert_eq!(latest_rows(&bucket), ["3,Cy", "4,Di", "5,Ed", "9,Zo"]);
}

#[test]
fn vacuum_keeps_live_files_under_any_form_of_path_and_all_that_is_not_data() {
    let fixture = Fixture::people();
    let bucket = MemoryBucket::new();
    // The alias is another name for the same storage, like a mount or an access point.
    let alias = MemoryBucket::new();
    config().options().also_read.push(Address::Remote(alias.url.clone()));
    let spark_url = bucket.url.to_string().replace("s3:", "s3a:");
    for (name, logged) in [
        ("f.parquet", format!("{spark_url}/t/f.parquet")),
        ("p=1/g.parquet", "x/../p=1//g.parquet".into()),
        ("h%.parquet", "h%25.parquet".into()),
        ("i.parquet", format!("{}/t/i.parquet", alias.url)),
    ] {
        let add = with(fixture.add(name, ID_NAME, "6,Flo"), json!({ "path": logged }));
        fixture.commit([add]);
    }
    fixture.add("inner/x.parquet", ID_NAME, "7,Gus");
    for name in ["inner/_delta_log/00000000000000000000.json", "p=2_$folder$", "p=3"] {
        let file = fixture.root.join(name);
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(file, "").unwrap();
    }
    bucket.upload(&fixture.root, "t");
    bucket.upload(&fixture.root, "t2");
    alias.upload(&fixture.root, "t");
    assert_eq!(vacuum_plan(&bucket).unwrap().to_delete.iter().map(|file| &*file.path).collect_vec(), ["a.parquet"]);
}

/// Version 1 has `writer` in its commit info and is `age` days old. delta-rs wrote every other version.
fn written_by(writer: Value, later_commits: usize, age: i64) -> Fixture {
    let fixture = Fixture::empty();
    let by_delta_rs = |age| json!({ "commitInfo": { "engineInfo": "delta-rs:py-1.0.0", "timestamp": days_ago(age) } });
    fixture.commit([by_delta_rs(40), plain_protocol(), metadata(fields(ID_NAME), &[], json!({}))]);
    let mut commit = info("WRITE", days_ago(age));
    commit["commitInfo"].as_object_mut().unwrap().extend(writer.as_object().unwrap().clone());
    fixture.commit([commit]);
    for _ in 0..later_commits {
        fixture.commit([by_delta_rs(0)]);
    }
    fixture
}

fn hazardous_writer(fixture: &Fixture) -> Option<String> {
    assert_eq!(concurrent_writers::hazard(&fixture.table()), None);
    let hazard = concurrent_writers::hazard(&MemoryBucket::of(&fixture.root).table())?;
    Some(hazard.split_once(" wrote version 1.").unwrap().0.to_owned())
}

#[test]
fn on_s3_only_a_writer_that_is_known_to_put_conditionally_is_no_hazard() {
    for (writer, name) in [
        (json!({ "engineInfo": "delta-rs:1.1.2", "isBlindAppend": true }), None),
        (json!({ "clientVersion": "delta-rs.py-1.0.2" }), None),
        (json!({ "engineInfo": "deltaglass/0.1.0" }), None),
        (json!({ "clientVersion": "delta-rs.py-0.25.5" }), Some("The engine delta-rs.py-0.25.5")),
        (json!({ "engineInfo": "Kernel-4.0.0/delta-rs:1.0" }), Some("The engine Kernel-4.0.0/delta-rs:1.0")),
        (json!({ "engineInfo": "flink-engine/1.16.1" }), Some("The engine flink-engine/1.16.1")),
        (json!({ "engineInfo": "Apache-Spark/3.5.1 Delta-Lake/3.2.0" }), Some("Spark")),
        (json!({ "engineInfo": "Databricks-Runtime/16.4" }), Some("Databricks")),
        (json!({ "clusterId": "trino-459-coordinator", "isBlindAppend": true }), Some("Trino")),
        (json!({}), Some("An engine that does not name itself")),
    ] {
        assert_eq!(hazardous_writer(&written_by(writer, 0, 2)).as_deref(), name);
    }
}

#[test]
fn a_cluster_is_a_hazard_to_every_engine_but_its_own() {
    let on_spark = |fixture: &Fixture| concurrent_writers::hazard_on_spark(&MemoryBucket::of(&fixture.root).table());
    let spark = json!({ "engineInfo": "Apache-Spark/3.5.1 Delta-Lake/3.2.0" });
    assert_has(&on_spark(&written_by(spark.clone(), 1, 2)).unwrap(), &["delta-rs wrote version 2"]);
    let fixture = Fixture::empty();
    fixture.commit([json!({ "commitInfo": spark }), plain_protocol(), metadata(fields(ID_NAME), &[], json!({}))]);
    assert_eq!(on_spark(&fixture), None);
}

#[test]
fn only_a_recent_writer_is_a_hazard() {
    let spark = || json!({ "engineInfo": "Apache-Spark/3.5.1 Delta-Lake/3.2.0" });
    for (later_commits, age, is_hazard) in [(3, 39, true), (25, 2, true), (25, 39, false)] {
        assert_eq!(hazardous_writer(&written_by(spark(), later_commits, age)).is_some(), is_hazard);
    }
}

#[test]
fn what_databricks_writes_in_a_bucket_is_vacuumed_only_by_spark() {
    let fixture = written_by(json!({ "engineInfo": "Databricks-Runtime/16.4" }), 1, 2);
    let bucket = MemoryBucket::of(&fixture.root);
    let refusal = vacuum_plan(&bucket).err().unwrap();
    assert_has(&refusal.message, &["Databricks wrote version 1", "shallow clones"]);
    assert_eq!(refusal.remedy.as_deref(), Some(&Remedy::RunOnSpark));
    assert!(vacuum::inventory_among(&Default::default(), Runner::Spark, &bucket.table(), &quiet()).is_ok());
    assert!(vacuum::inventory(&fixture.table(), &quiet()).is_ok());
}
