//! When a vacuum races a commit that adds files, one of them gives way, and the latest version loses no file.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::{Duration, Instant};

use deltaglass_core::model::At;
use deltaglass_core::model::time::{self, DAY, HOUR};
use deltaglass_core::{ErrorKind, Result};
use deltaglass_maintain::restore::Restore;
use deltaglass_maintain::vacuum::{self, Vacuum};
use deltaglass_maintain::{Consents, Plan};
use deltaglass_table::Table;
use deltaglass_table::store::{Phase, StoreCall};
use deltaglass_table::table::availability::require_present;
use serde_json::{Value, json};

use super::operations;
use crate::faults::{BEFORE, OPTIMIZE, Planner, RESTORE, REVERT, VACUUM};
use crate::support::bucket::{MemoryBucket, Reply, Request};
use crate::support::*;

/// The first operation of each pair is paused while the second runs.
const PAIRS: [(Planner, Planner); 5] =
    [(VACUUM, RESTORE), (VACUUM, REVERT), (RESTORE, VACUUM), (REVERT, VACUUM), (VACUUM, VACUUM)];

#[track_caller]
fn assert_intact(table: &Arc<Table>, outcomes: [&Result<()>; 2]) {
    let latest = table.latest().unwrap();
    assert_eq!(require_present(&latest, latest.files(), &quiet()), Ok(()), "{outcomes:?}");
    assert!(outcomes.iter().any(|outcome| outcome.is_ok()), "{outcomes:?}");
}

/// Runs `second` before the nth call of `first`. Returns false if `first` makes fewer calls.
fn interrupt_on_disk(
    first: Planner,
    second: impl Fn() -> Result<()> + Send + Sync + 'static,
    fixture: &Fixture,
    nth: usize,
) -> bool {
    let calls = Arc::new(AtomicUsize::new(usize::MAX / 2));
    let other = Arc::new(std::sync::OnceLock::new());
    let (counter, outcome) = (calls.clone(), other.clone());
    let plan = first(&fixture.intercepted(move |_, phase, _| {
        if phase == Phase::Before && counter.fetch_add(1, SeqCst) == nth {
            outcome.set(second()).unwrap();
        }
        Ok(())
    }));
    calls.store(0, SeqCst);
    let own = plan.apply(Consents::ALL, &quiet()).map(drop);
    let Some(other) = other.get() else { return false };
    assert_intact(&fixture.table(), [&own, other]);
    true
}

#[test]
fn on_a_disk_neither_breaks_the_table_at_any_call_of_the_other() {
    for (first, second) in PAIRS {
        for nth in 0.. {
            let fixture = Fixture::people();
            let second = second(&fixture.table());
            if !interrupt_on_disk(first, move || second.apply(Consents::ALL, &quiet()).map(drop), &fixture, nth) {
                assert!(nth > 10);
                break;
            }
        }
    }
}

#[test]
fn a_vacuum_with_no_retention_never_takes_the_files_that_an_optimize_then_commits() {
    for nth in 0.. {
        let fixture = Fixture::people();
        let root = fixture.root.clone();
        let vacuum = move || {
            // A new file must be older than the plan, by the clock's smallest step.
            std::thread::sleep(Duration::from_millis(2));
            let inventory = vacuum::inventory(&Table::at(&root, config(), &quiet())?, &quiet())?;
            Vacuum::plan(&inventory, Some(0), &quiet())?.apply(Consents::ALL, &quiet()).map(drop)
        };
        if !interrupt_on_disk(OPTIMIZE, vacuum, &fixture, nth) {
            break;
        }
        assert_eq!(fixture.rows(), BEFORE);
    }
}

/// Pauses `first` at the first request that passes `is_held`, and runs `meanwhile`. Returns `None` if none passes.
fn interrupt_in_bucket<T>(
    bucket: &MemoryBucket,
    first: &dyn Plan,
    is_held: impl Fn(&[Request], usize) -> bool + Send + Sync + 'static,
    meanwhile: impl FnOnce() -> T,
) -> Option<(Result<()>, T)> {
    bucket.store().prepare_to_write(&quiet()).unwrap();
    bucket.take_requests();
    let held = Arc::new(std::sync::OnceLock::new());
    let is_released = Arc::new(AtomicBool::new(false));
    let (position, release) = (held.clone(), is_released.clone());
    bucket.set_hook(move |requests, at, phase| {
        let is_due = phase == Phase::Before && !release.load(SeqCst) && is_held(requests, at);
        if is_due && *position.get_or_init(|| at) == at { Reply::Held } else { Reply::Normal }
    });
    std::thread::scope(|threads| {
        let running = threads.spawn(|| first.apply(Consents::ALL, &quiet()).map(drop));
        let deadline = Instant::now() + Duration::from_secs(60);
        while held.get().is_none() && !running.is_finished() && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(1));
        }
        let other = held.get().map(|_| meanwhile());
        is_released.store(true, SeqCst);
        let own = running.join().unwrap();
        other.map(|other| (own, other))
    })
}

#[test]
fn in_a_bucket_neither_breaks_the_table_at_any_request_of_the_other() {
    let fixture = Fixture::people();
    for (first, second) in PAIRS {
        for nth in 0.. {
            let bucket = MemoryBucket::of(&fixture.root).writable();
            let [first, second] = [first, second].map(|planner| planner(&bucket.table()));
            let meanwhile = || second.apply(Consents::ALL, &quiet()).map(drop);
            let Some((own, other)) = interrupt_in_bucket(&bucket, &*first, move |_, at| at == nth, meanwhile) else {
                assert!(nth > 4);
                break;
            };
            assert_intact(&bucket.table(), [&own, &other]);
        }
    }
}

fn is_delete(requests: &[Request], at: usize) -> bool {
    matches!(&requests[at], Request::Delete(keys) if keys.iter().any(|key| key.ends_with("/a.parquet")))
}

#[test]
fn the_end_of_one_vacuum_does_not_end_another() {
    let fixture = Fixture::people();
    fixture.add("orphan.parquet", ID_NAME, "9,Zed");
    let bucket = MemoryBucket::of(&fixture.root).writable();
    let slow = VACUUM(&bucket.table());
    let mut quick = Vacuum::plan(&vacuum::inventory(&bucket.table(), &quiet()).unwrap(), None, &quiet()).unwrap();
    quick.to_delete.retain(|file| file.path == "orphan.parquet");
    let meanwhile = || {
        (quick.apply(Consents::ALL, &quiet()).is_ok(), REVERT(&bucket.table()).apply(Consents::ALL, &quiet()).map(drop))
    };
    let (own, (has_ended, revert)) = interrupt_in_bucket(&bucket, &*slow, is_delete, meanwhile).unwrap();
    assert!(own.is_ok() && has_ended);
    assert_has(&revert.unwrap_err().message, &["started in version 5 may still be running", "a.parquet"]);
}

#[test]
fn a_delete_that_a_bucket_never_confirmed_may_yet_arrive() {
    let bucket = MemoryBucket::of(&Fixture::people().root).writable();
    bucket.set_hook(|requests, at, _| if is_delete(requests, at) { Reply::Failure } else { Reply::Normal });
    assert_has(&VACUUM(&bucket.table()).apply(Consents::ALL, &quiet()).unwrap_err().message, &["vacuum stopped"]);
    assert_eq!(bucket.table().latest_version(), 6);
    assert_eq!(REVERT(&bucket.table()).apply(Consents::ALL, &quiet()).unwrap_err().kind, ErrorKind::Conflict);
}

#[test]
fn a_vacuum_that_has_failed_on_a_disk_holds_nothing_up() {
    let fixture = Fixture::people();
    let refuse = |call, _, _: &str| {
        if call == StoreCall::Delete { Err(std::io::ErrorKind::PermissionDenied.into()) } else { Ok(()) }
    };
    VACUUM(&fixture.intercepted(refuse)).apply(Consents::ALL, &quiet()).unwrap_err();
    RESTORE(&fixture.table()).apply(Consents::ALL, &quiet()).unwrap();
    assert_eq!(operations(&fixture)[5..], ["VACUUM START", "VACUUM END", "RESTORE"]);
}

fn start(age: i64, parameters: Value) -> Value {
    json!({ "commitInfo": { "operation": "VACUUM START", "timestamp": time::now() - age, "operationParameters": parameters } })
}

fn week() -> Value {
    json!({ "defaultRetentionMillis": (7 * DAY).to_string() })
}

#[test]
fn another_engines_vacuum_counts_as_running_until_its_end_or_for_a_day() {
    let end = || info("VACUUM END", time::now());
    let histories = [
        (vec![start(0, week())], true),
        (vec![start(23 * HOUR, json!({})), info("WRITE", time::now())], true),
        (vec![start(0, week()), end(), start(0, week())], true),
        (vec![start(25 * HOUR, week())], false),
        (vec![start(HOUR, week()), start(0, week()), end()], false),
        (vec![start(0, json!({ "defaultRetentionMillis": 30 * DAY }))], false),
    ];
    for (commits, is_refused) in histories {
        for command in [&["restore", "--to", "1"][..], &["revert", "2", "--key", "id"]] {
            let fixture = Fixture::people();
            for commit in &commits {
                fixture.commit([commit.clone()]);
            }
            let before = contents(&fixture.root);
            let ran = run(&[&[command[0], fixture.path(), "--yes"], &command[1..]].concat());
            assert_eq!(ran.err.contains("may still be running"), is_refused, "{commits:?}: {}", ran.err);
            assert_eq!((ran.status == 1, contents(&fixture.root) == before), (is_refused, is_refused));
        }
    }
}

#[test]
fn a_vacuum_that_ends_after_the_plan_was_made_still_counts() {
    let fixture = Fixture::people();
    fixture.commit([start(0, week())]);
    let plan = REVERT(&fixture.table());
    fixture.commit([info("VACUUM END", time::now())]);
    assert_has(&plan.apply(Consents::ALL, &quiet()).unwrap_err().message, &["has run since the plan was made"]);
}

#[test]
fn a_running_vacuum_stops_only_what_its_retention_reaches() {
    for (parameters, is_refused) in [(week(), false), (json!({ "specifiedRetentionMillis": "0" }), true)] {
        let fixture = Fixture::people();
        fixture.commit([info("DELETE", days_ago(1)), remove("e.parquet", days_ago(1))]);
        fixture.commit([start(0, parameters)]);
        assert_eq!(Restore::plan(&fixture.table(), At::Version(4), &quiet()).is_err(), is_refused);
        // The vacuum listed its files before the optimize wrote any, and while the ones that it replaces were live.
        OPTIMIZE(&fixture.table()).apply(Consents::ALL, &quiet()).unwrap();
        output(&["restore", fixture.path(), "--to", "5", "--yes"]);
    }
}

#[test]
fn a_running_vacuum_stops_an_old_vector_from_coming_back() {
    let fixture = Fixture::defined(ID_NAME);
    fixture.commit([protocol(&["deletionVectors"], &[]), fixture.add("a.parquet", ID_NAME, "1,Ann\n2,Bob\n3,Cy")]);
    delete_with_vectors(&fixture.at(1), "id = 1");
    delete_with_vectors(&fixture.at(2), "id = 2");
    fixture.commit([start(0, json!({ "specifiedRetentionMillis": 0 }))]);
    assert_has(&refusal(&["restore", fixture.path(), "--to", "2", "--yes"]), &["deletion_vector_"]);
    output(&["restore", fixture.path(), "--to", "1", "--yes"]);
}
