//! Fails, kills and cancels a repair, a clone and a convert at each call, on a disk and in a bucket.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use deltaglass_core::{ErrorKind, Progress};
use deltaglass_maintain::convert::Convert;
use deltaglass_maintain::repair::Options;
use deltaglass_table::store::Phase;
use deltaglass_table::table::availability::require_present;

use super::convert::parquet_folder;
use super::repair_files::add_damaged;
use super::*;
use crate::support::bucket::{MemoryBucket, Reply};

#[derive(Debug, Clone, Copy, PartialEq)]
enum Fault {
    Failure,
    /// Every later call fails too.
    Kill,
    Cancel,
}

/// What a sweep leaves to be judged: the store, the outcome, and whether the operation could tidy up.
type Judge<'a> = &'a dyn Fn(&Store, Result<Outcome>, Fault);
type Planner<'a> = &'a dyn Fn(Store) -> Box<dyn Plan>;

/// `prepare` gives the folder that is written to.
fn sweep(prepare: impl Fn() -> Fixture, planner: Planner<'_>, judge: Judge<'_>) {
    for fault in [Fault::Failure, Fault::Kill, Fault::Cancel] {
        let mut failing = 0;
        while on_a_disk(&prepare(), planner, judge, fault, failing) {
            failing += 1;
        }
    }
    let fixture = prepare();
    for (fault, phase) in itertools::iproduct!([Fault::Failure, Fault::Kill], [Phase::Before, Phase::After]) {
        let mut failing = 0;
        while in_a_bucket(&fixture, planner, judge, (fault, phase), failing) {
            failing += 1;
        }
    }
}

/// Returns whether the operation got as far as the failing call.
fn on_a_disk(fixture: &Fixture, planner: Planner<'_>, judge: Judge<'_>, fault: Fault, failing: usize) -> bool {
    let (calls, progress) = (Arc::new(AtomicUsize::new(usize::MAX)), Progress::default());
    let (counter, job) = (calls.clone(), progress.clone());
    let hook = move |_, _, _: &str| match counter.fetch_update(SeqCst, SeqCst, |calls| calls.checked_add(1)) {
        Ok(nth) if nth == failing && fault == Fault::Cancel => {
            job.cancel();
            Ok(())
        }
        Ok(nth) if nth == failing || nth > failing && fault == Fault::Kill => {
            Err(std::io::ErrorKind::StorageFull.into())
        }
        _ => Ok(()),
    };
    let store = Store::new(&fixture.root, config());
    let plan = planner(store.clone().intercepted(Arc::new(hook)));
    calls.store(0, SeqCst);
    let outcome = on_a_large_stack(|| plan.apply(Consents::ALL, &progress));
    let is_reached = calls.load(SeqCst) > failing;
    assert!(is_reached || outcome.is_ok());
    judge(&store, outcome, fault);
    is_reached
}

fn in_a_bucket(
    fixture: &Fixture,
    planner: Planner<'_>,
    judge: Judge<'_>,
    (fault, phase): (Fault, Phase),
    failing: usize,
) -> bool {
    let bucket = MemoryBucket::of(&fixture.root).writable();
    let plan = planner(bucket.store());
    bucket.take_requests();
    bucket.set_hook(move |_, at, now| match (at, now) == (failing, phase) || fault == Fault::Kill && at > failing {
        true => Reply::Failure,
        false => Reply::Normal,
    });
    let outcome = on_a_large_stack(|| plan.apply(Consents::ALL, &quiet()));
    let is_reached = bucket.take_requests().len() > failing;
    assert!(is_reached || outcome.is_ok());
    bucket.set_hook(|_, _, _| Reply::Normal);
    judge(&bucket.store(), outcome, fault);
    is_reached
}

fn latest_rows(store: &Store) -> Result<String> {
    let latest = Table::load(store.clone(), &quiet())?.latest()?;
    require_present(&latest, latest.files(), &quiet()).unwrap();
    Ok(rows_of(&latest).unwrap().join(" "))
}

#[test]
fn a_repair_that_is_interrupted_anywhere_can_be_run_again() {
    let broken = || {
        let fixture = Fixture::defined(ID_NAME);
        add_damaged(&fixture, json!({}));
        fixture.commit([fixture.add("lost.parquet", ID_NAME, "1,Ann")]);
        fixture.commit([fixture.add("new.parquet", ID_NAME, "2,Bob")]);
        set_time(&fixture.root.join("new.parquet"), days_ago(0));
        fs::remove_file(fixture.root.join("lost.parquet")).unwrap();
        cut(&fixture.log_file(3), 30);
        fixture
    };
    let options = Options { doubtful: Some(Doubtful::Keep), reads_rows: Some(true) };
    let plan = |store: Store| Repair::plan(&Table::load(store, &quiet()).unwrap(), options, &quiet()).unwrap();
    sweep(broken, &|store| Box::new(plan(store)), &|store, outcome, fault| {
        let again = plan(store.clone());
        assert!(outcome.is_err() || !again.has_work());
        if again.has_work() {
            again.apply(Consents::ALL, &quiet()).unwrap();
        }
        let rows = latest_rows(store).unwrap();
        assert_eq!(rows, "2,Bob 4,Di 5,Ed 8,Hal 9,Ivy", "{fault:?}: {outcome:?}");
        assert!(!plan(store.clone()).has_work());
        assert!(store.has_folder("_deltaglass_set_aside", &quiet()).unwrap());
    });
}

#[test]
fn a_clone_that_is_interrupted_anywhere_is_whole_or_no_table() {
    let source = Fixture::created("(id LONG) TBLPROPERTIES ('delta.enableDeletionVectors' = 'true')");
    for statement in ["INSERT INTO t VALUES (1), (2), (3)", "INSERT INTO t VALUES (4)", "DELETE FROM t WHERE id = 3"] {
        source.edit(statement);
    }
    let (table, before) = (source.table(), contents(&source.root));
    for from in [None, Some(deltaglass_core::model::At::Version(2))] {
        let options = clone::Options { from, without: Some("id = 1".into()), ..with_history() };
        sweep(
            || parquet_folder(&[]),
            &|store| Box::new(plan_clone(&table, store, &options).unwrap()),
            &|store, outcome, fault| {
                match (latest_rows(store), &outcome) {
                    (Ok(rows), _) => assert_eq!(rows, "2 4"),
                    (Err(_), Ok(_)) => panic!("{fault:?}: no table was made"),
                    (Err(_), Err(error)) if fault == Fault::Kill || error.message.contains("unknown") => {}
                    // Nothing is left behind, so the same clone can be planned again.
                    (Err(_), Err(_)) => drop(plan_clone(&table, store.clone(), &options).unwrap()),
                }
                assert!(fault != Fault::Cancel || outcome.err().is_none_or(|error| error.kind == ErrorKind::Cancelled));
            },
        );
    }
    assert_eq!(contents(&source.root), before);
}

#[test]
fn a_convert_that_is_interrupted_anywhere_is_whole_or_can_be_run_again() {
    let folder = || parquet_folder(&[("n=1/a.parquet", "1,Ann"), ("n=2/b.parquet", "2,Bob")]);
    let plan = |store: Store| Convert::plan(&store, &quiet()).unwrap();
    sweep(folder, &|store| Box::new(plan(store)), &|store, outcome, _| {
        if latest_rows(store).is_err() {
            assert!(outcome.is_err());
            plan(store.clone()).apply(Consents::ALL, &quiet()).unwrap();
        }
        assert_eq!(latest_rows(store).unwrap(), "1,Ann,1 2,Bob,2");
    });
}
