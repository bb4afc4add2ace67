//! Fails, kills and races each store call of each operation in turn.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use deltaglass::delta::maintain::Plan;
use deltaglass::delta::maintain::optimize::{Optimize, Options};
use deltaglass::delta::maintain::restore::Restore;
use deltaglass::delta::maintain::retention::Retention;
use deltaglass::delta::maintain::vacuum::{self, Vacuum};
use deltaglass::delta::store::{Call, Store};
use deltaglass::delta::time::{At, DAY};
use deltaglass::delta::{ErrorKind, Result, Table};

use crate::support::*;

const BEFORE: [&str; 3] = ["3,Cy", "4,Di", "5,Ed"];

type Planner = fn(&Arc<Table>) -> Box<dyn Plan>;

/// Each with the rows that it leaves.
const OPERATIONS: [(Planner, &[&str]); 4] = [
    (|table| Box::new(Restore::plan(table, At::Version(1), &quiet()).unwrap()), &["1,Ann", "2,Bob"]),
    (|table| Box::new(Optimize::plan(table, &Options::default(), &quiet()).unwrap()), &BEFORE),
    (|table| Box::new(Vacuum::plan(&vacuum::survey(table, &quiet()).unwrap(), None, &quiet()).unwrap()), &BEFORE),
    (|table| Box::new(Retention::plan(table, 90 * DAY, 90 * DAY).unwrap()), &BEFORE),
];

/// Applies a plan, with `meddle` run before each store call. Gives the outcome and the number of calls.
fn apply_with(
    fixture: &Fixture,
    planner: Planner,
    meddle: impl Fn(usize, Call) -> io::Result<()> + Send + Sync + 'static,
) -> (Result<()>, usize) {
    let (calls, is_applying) = (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicBool::new(false)));
    let (counter, armed) = (calls.clone(), is_applying.clone());
    let intercept =
        move |call, _: &str| if armed.load(SeqCst) { meddle(counter.fetch_add(1, SeqCst), call) } else { Ok(()) };
    let plan = planner(&Table::load(Store::new(&fixture.root).intercepted(Arc::new(intercept)), &quiet()).unwrap());
    is_applying.store(true, SeqCst);
    (plan.apply(&quiet()).map(drop), calls.load(SeqCst))
}

fn calls_of(planner: Planner) -> usize {
    apply_with(&Fixture::people(), planner, |_, _| Ok(())).1
}

#[test]
fn a_full_disk_or_a_kill_at_any_call_leaves_the_table_as_before_or_as_planned() {
    for (planner, planned) in OPERATIONS {
        for (failing, is_kill) in itertools::iproduct!(0..calls_of(planner), [false, true]) {
            let fixture = Fixture::people();
            let log = contents(&fixture.root.join("_delta_log"));
            let fail = move |nth, _| {
                if nth == failing || is_kill && nth > failing { Err(io::ErrorKind::StorageFull.into()) } else { Ok(()) }
            };
            let (outcome, _) = apply_with(&fixture, planner, fail);
            let rows = fixture.rows();
            assert!(rows == planned || outcome.is_err() && rows == BEFORE, "call {failing}: {outcome:?} left {rows:?}");
            assert_eq!(rows_of(&fixture.at(4)).unwrap(), BEFORE);
            assert!(log.iter().all(|(path, content)| std::fs::read(path).unwrap() == *content));
        }
    }
}

#[test]
fn a_read_only_folder_changes_nothing() {
    for (planner, _) in OPERATIONS {
        let fixture = Fixture::people();
        let before = contents(&fixture.root);
        let refuse = |_, call| {
            if matches!(call, Call::List | Call::Stat | Call::Open) {
                Ok(())
            } else {
                Err(io::ErrorKind::PermissionDenied.into())
            }
        };
        assert_has(&apply_with(&fixture, planner, refuse).0.unwrap_err().message, &["permissions"]);
        assert_eq!(contents(&fixture.root), before);
    }
}

#[test]
fn an_append_before_any_call_is_never_lost() {
    for (planner, planned) in OPERATIONS {
        for racing in 0..calls_of(planner) {
            let fixture = Arc::new(Fixture::people());
            let (rival, add) = (fixture.clone(), fixture.add("_rival/f.parquet", ID_NAME, "6,Flo"));
            let race = move |nth, _| {
                (nth == racing).then(|| rival.commit([add.clone()]));
                Ok(())
            };
            let (outcome, _) = apply_with(&fixture, planner, race);
            assert!(outcome.as_ref().map_or_else(|error| error.kind == ErrorKind::Conflict, |()| true), "{outcome:?}");
            assert_eq!(
                fixture.rows(),
                [if outcome.is_ok() { planned } else { &BEFORE }, &["6,Flo"]].concat(),
                "call {racing}"
            );
        }
    }
}

#[test]
fn optimize_never_brings_back_rows_deleted_since_the_plan() {
    let fixture = Fixture::people();
    let plan = OPERATIONS[1].0(&fixture.table());
    fixture.commit([remove("d.parquet", days_ago(0))]);
    let before = contents(&fixture.root);
    assert_eq!(plan.apply(&quiet()).unwrap_err().kind, ErrorKind::Conflict);
    assert_eq!(contents(&fixture.root), before);
}

#[test]
fn vacuum_spares_files_restored_or_orphaned_since_the_plan() {
    let fixture = Fixture::people();
    let plan = OPERATIONS[2].0(&fixture.table());
    fixture.add("unlisted.parquet", ID_NAME, "9,Zed");
    OPERATIONS[0].0(&fixture.table()).apply(&quiet()).unwrap();
    assert_eq!(plan.apply(&quiet()).unwrap().deleted, []);
    assert_eq!(fixture.rows(), ["1,Ann", "2,Bob"]);
    assert!(fixture.root.join("unlisted.parquet").exists());
}

#[test]
fn a_plan_never_applies_to_a_table_that_was_made_again() {
    for (planner, _) in OPERATIONS {
        let (fixture, other) = (Fixture::people(), Fixture::defined("id long"));
        let plan = planner(&fixture.table());
        std::fs::remove_dir_all(fixture.root.join("_delta_log")).unwrap();
        std::fs::rename(other.root.join("_delta_log"), fixture.root.join("_delta_log")).unwrap();
        let before = contents(&fixture.root);
        assert!(plan.apply(&quiet()).is_err());
        assert_eq!(contents(&fixture.root), before);
    }
}

#[test]
fn a_cancelled_operation_changes_nothing() {
    for (planner, _) in OPERATIONS {
        let (fixture, progress) = (Fixture::people(), quiet());
        let (plan, before) = (planner(&fixture.table()), contents(&fixture.root));
        progress.cancel();
        assert_eq!(plan.apply(&progress).unwrap_err().kind, ErrorKind::Cancelled);
        assert_eq!(contents(&fixture.root), before);
    }
}
