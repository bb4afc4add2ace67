//! A table in a bucket gives the answers that it gives on a disk, and a failed request never changes them.

use std::sync::Arc;

use deltaglass_core::{ErrorKind, Progress, Result};
use deltaglass_maintain::vacuum;
use deltaglass_query::analysis::doctor;
use deltaglass_query::diff::NetChange;
use deltaglass_query::trace::{Trace, TraceQuery};
use deltaglass_table::discovery::{lakehouse, location};
use deltaglass_table::store::Phase;
use deltaglass_table::table::Update;
use deltaglass_table::table::availability::Availability;
use deltaglass_table::{Address, LogRange, Table};
use itertools::Itertools;

use super::is_get_of;
use crate::support::bucket::{MemoryBucket, Reply};
use crate::support::history::History;
use crate::support::*;

/// Returns a trace, the rows of each version, and the rows that each commit changed.
fn answers(table: &Arc<Table>, progress: &Progress) -> Result<Vec<Vec<String>>> {
    let mut answers = Vec::new();
    let question = TraceQuery { measure: "sum(id)".into(), by: None, filter: None };
    let availability = Availability::check(table, progress)?;
    let mut trace = Trace::new(&table.latest()?, &question, progress)?;
    trace.extend(table, table.commit_indexes(), &availability, progress, &mut |_| {})?;
    trace.stream(&mut |batch| {
        answers.push(lines_of(&batch.project(&[0, 2])?));
        Ok(())
    })?;
    for commit_index in table.commit_indexes() {
        let snapshot = table.snapshot(commit_index)?;
        let change = NetChange::between(snapshot.parent()?.as_ref(), &snapshot, progress)?;
        answers.extend([rows_of(&snapshot)?, sorted_rows(&*change.deleted)?, sorted_rows(&*change.inserted)?]);
    }
    Ok(answers)
}

#[test]
fn random_histories_read_as_on_a_disk() {
    on_a_large_stack(|| {
        for seed in [0, 3, 6, 15] {
            let history = History::new(seed, 12);
            let remote = MemoryBucket::of(&history.fixture.root).table();
            assert_eq!(answers(&remote, &quiet()), answers(&history.fixture.table(), &quiet()), "seed {seed}");
        }
    });
}

#[test]
fn a_failed_request_is_never_taken_for_damage_or_a_vacuum() {
    let fixture = Fixture::people();
    fixture.writer().checkpoint().unwrap();
    let read = |bucket: &MemoryBucket| {
        let table = Table::load(bucket.store(), &quiet())?;
        assert!(table.index.faults.is_empty());
        let findings = doctor::examine(&table, &quiet())?.into_iter().map(|finding| finding.code).collect_vec();
        table.store.forget();
        Ok::<_, deltaglass_core::Error>((findings, answers(&table, &quiet())?))
    };
    on_a_large_stack(|| {
        let sound = MemoryBucket::of(&fixture.root);
        let truth = read(&sound).unwrap();
        for first_failure in 0..sound.take_requests().len() {
            let bucket = MemoryBucket::of(&fixture.root);
            // A request that has failed keeps failing, and all others succeed.
            bucket.set_hook(move |requests, at, _| match requests.get(first_failure) {
                Some(failed) if at >= first_failure && *failed == requests[at] => Reply::Failure,
                _ => Reply::Normal,
            });
            match read(&bucket) {
                Ok(found) => assert_eq!(found, truth, "request {first_failure}"),
                Err(error) => assert_eq!(error.kind, ErrorKind::Unreachable, "request {first_failure}: {error}"),
            }
        }
    });
}

#[test]
fn a_wait_for_any_request_ends_with_a_cancel() {
    let fixture = Fixture::people();
    let read = |bucket: &MemoryBucket, progress: &Progress| {
        let table = Table::open(&bucket.url.join("t").to_string(), LogRange::Newest(1), config(), progress)?;
        doctor::examine(&table, progress)
    };
    let sound = MemoryBucket::of(&fixture.root);
    read(&sound, &quiet()).unwrap();
    for held in 0..sound.take_requests().len() {
        let bucket = MemoryBucket::of(&fixture.root);
        let progress = quiet();
        let user = progress.clone();
        bucket.set_hook(move |_, at, _| {
            if at < held {
                return Reply::Normal;
            }
            user.cancel();
            Reply::Held
        });
        assert_eq!(read(&bucket, &progress).unwrap_err().kind, ErrorKind::Cancelled);
    }
}

#[test]
fn a_missing_file_is_reported_when_it_is_met() {
    let bucket = MemoryBucket::of(&Fixture::people().root);
    bucket.remove("t/a.parquet");
    let error = query_table(&bucket.table(), "SELECT * FROM t VERSION AS OF 1").unwrap_err();
    assert_eq!(error.kind, ErrorKind::Missing);
    assert_has(&error.to_string(), &["/t/a.parquet", "not in the bucket", "Vacuum"]);
}

#[test]
fn a_table_that_was_made_again_is_not_read_from_memory_or_the_cache() {
    let bucket = MemoryBucket::of(&Fixture::people().root);
    let table = bucket.table();
    assert_eq!(rows_of(&table.latest().unwrap()).unwrap(), ["3,Cy", "4,Di", "5,Ed"]);
    let other = Fixture::defined(ID_NAME);
    other.commit([other.add("c.parquet", ID_NAME, "9,Zo")]);
    for key in bucket.keys() {
        bucket.remove(&key);
    }
    bucket.upload(&other.root, "t");
    let Update::Reloaded(table, _) = table.extend(&quiet()).unwrap() else { panic!("it was not noticed") };
    assert_eq!(rows_of(&table.latest().unwrap()).unwrap(), ["9,Zo"]);
}

#[test]
fn a_log_reaches_another_bucket_or_a_local_file_only_with_also_read() {
    let source = Fixture::people();
    let other = MemoryBucket::of(&source.root);
    let local = url::Url::from_file_path(source.root.join("a.parquet")).unwrap();
    for (path, place) in [
        (format!("{}/t/a.parquet", other.url), Address::Remote(other.url.clone())),
        (local.to_string(), Address::from(&source.root)),
    ] {
        let clone = Fixture::defined(ID_NAME);
        let mut add = source.add_existing("a.parquet", 2);
        add["add"]["path"] = path.into();
        clone.commit([add]);
        let table = MemoryBucket::of(&clone.root).table();
        other.take_requests();
        for error in
            [rows_of(&table.latest().unwrap()).unwrap_err(), vacuum::inventory(&table, &quiet()).err().unwrap()]
        {
            assert_has(
                &error.to_string(),
                &[&format!("--also-read {}", deltaglass_core::words::shell_quoted(&place.to_string()))],
            );
        }
        let availability = Availability::check(&table, &quiet()).unwrap();
        assert_eq!(availability.state_name(&table, table.last_index()), "unchecked");
        assert_eq!(other.take_requests(), []);
        config().options().also_read.push(place);
        assert_eq!(rows_of(&table.latest().unwrap()).unwrap(), ["1,Ann", "2,Bob"]);
    }
}

#[test]
fn a_job_asks_before_it_downloads_more_than_it_may() {
    let bucket = MemoryBucket::of(&Fixture::people().root);
    let table = bucket.table();
    let progress = quiet();
    progress.download_budget().set_limit(Some(10));
    bucket.take_requests();
    std::thread::scope(|threads| {
        let reader = threads.spawn(|| table.store.open("a.parquet", &progress).map(|file| file.stat.size));
        wait_until("the question", || progress.download_budget().awaiting_consent().is_some());
        assert_eq!(bucket.take_requests(), []);
        progress.download_budget().set_limit(None);
        assert!(reader.join().unwrap().unwrap() > 10);
    });
    assert!(is_get_of(&bucket.take_requests()[0], "a.parquet"));
}

#[test]
fn tables_are_found_under_a_prefix_and_from_a_file_inside() {
    let bucket = MemoryBucket::new();
    let fixture = Fixture::people();
    for prefix in ["lake/sales.db/orders", "lake/a b%20c", "lake/.trash/old", "lake/denied/x", "lakeside"] {
        bucket.upload(&fixture.root, prefix);
    }
    bucket.set_hook(|requests, at, phase| match format!("{:?}", requests[at]).contains("denied") {
        true if phase == Phase::Before => Reply::Failure,
        _ => Reply::Normal,
    });
    let found = lakehouse::find_tables(&Address::Remote(bucket.url.join("lake")), config(), &quiet()).unwrap();
    assert_eq!(found.tables.iter().map(|table| &*table.name).collect_vec(), ["a b%20c", "sales.orders"]);
    assert_eq!(found.skipped.len(), 1);
    assert_eq!(Table::at(found.tables[0].root.clone(), config(), &quiet()).unwrap().latest_version(), 4);
    for (inside, data) in [("d.parquet", Some("d.parquet")), ("_delta_log/", None), ("", None)] {
        let typed = format!(" \"{}/lakeside/{inside}\"", bucket.url);
        let location = location::find_table(&typed, config(), &quiet()).unwrap();
        assert_eq!((location.root.name().unwrap().as_str(), location.inside.as_deref()), ("lakeside", data));
    }
}
