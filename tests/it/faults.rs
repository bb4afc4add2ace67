//! Fails, kills and races each store call of each operation in turn, both before and after it takes effect.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use deltaglass_core::model::At;
use deltaglass_core::model::time::DAY;
use deltaglass_core::{ErrorKind, Result};
use deltaglass_maintain::checkpoint::Checkpoint;
use deltaglass_maintain::optimize::{Optimize, Options};
use deltaglass_maintain::restore::Restore;
use deltaglass_maintain::retention::Retention;
use deltaglass_maintain::revert::{self, Revert};
use deltaglass_maintain::vacuum::{self, Vacuum};
use deltaglass_maintain::{Consents, Plan};
use deltaglass_query::analysis::doctor::{self, Severity};
use deltaglass_table::store::{Phase, StoreCall};
use deltaglass_table::table::availability::require_on_disk;
use deltaglass_table::{Store, Table};

use crate::optimize_features::{tracked, tracked_rows};
use crate::support::*;

pub const BEFORE: [&str; 3] = ["3,Cy", "4,Di", "5,Ed"];

pub type Planner = fn(&Arc<Table>) -> Box<dyn Plan>;

pub const RESTORE: Planner = |table| Box::new(Restore::plan(table, At::Version(1), &quiet()).unwrap());
pub const OPTIMIZE: Planner = |table| Box::new(Optimize::plan(table, &Options::default(), &quiet()).unwrap());
pub const VACUUM: Planner =
    |table| Box::new(Vacuum::plan(&vacuum::inventory(table, &quiet()).unwrap(), None, &quiet()).unwrap());
pub const REVERT: Planner = |table| revert(table, None);
pub const CHECKPOINT: Planner = |table| Box::new(Checkpoint::plan(table, &quiet()).unwrap());

/// Each operation is paired with the rows that it leaves in [`Fixture::people`].
pub const OPERATIONS: [(Planner, &[&str]); 9] = [
    (RESTORE, &["1,Ann", "2,Bob"]),
    (OPTIMIZE, &BEFORE),
    (VACUUM, &BEFORE),
    (|table| Box::new(Retention::plan(table, 90 * DAY, 90 * DAY, &quiet()).unwrap()), &BEFORE),
    (REVERT, &["1,Ann", "2,Bob", "4,Di", "5,Ed"]),
    (|table| revert(table, Some("id > 1")), &["2,Bob", "4,Di", "5,Ed"]),
    (|table| edit(table, "UPDATE t SET name = 'Dee' WHERE id = 4"), &["3,Cy", "4,Dee", "5,Ed"]),
    (|table| edit(table, "INSERT INTO t VALUES (1, 'Ann')"), &["1,Ann", "3,Cy", "4,Di", "5,Ed"]),
    (|table| edit(table, "ALTER TABLE t ADD CONSTRAINT known CHECK (id > 0)"), &BEFORE),
];

fn edit(table: &Arc<Table>, statement: &str) -> Box<dyn Plan> {
    Box::new(plan_edit(table, statement).unwrap())
}

/// Plans a revert of version 2. It only swaps files, unless a condition makes it write one.
fn revert(table: &Arc<Table>, condition: Option<&str>) -> Box<dyn Plan> {
    let filter = condition.map(String::from);
    let options = revert::Options { first: At::Version(2), key: Some(vec!["id".into()]), filter, ..Default::default() };
    Box::new(Revert::plan(table, &options, &quiet()).unwrap())
}

/// Applies a plan, with `hook` run before and after each store call. Returns the outcome and the call count.
fn apply_with(
    fixture: &Fixture,
    planner: Planner,
    hook: impl Fn(usize, StoreCall, Phase) -> io::Result<()> + Send + Sync + 'static,
) -> (Result<()>, usize) {
    let calls = Arc::new(AtomicUsize::new(0));
    let is_applying = Arc::new(AtomicBool::new(false));
    let counter = calls.clone();
    let armed = is_applying.clone();
    let intercept = move |call, moment, _: &str| {
        if armed.load(SeqCst) { hook(counter.fetch_add(1, SeqCst), call, moment) } else { Ok(()) }
    };
    let plan = planner(&fixture.intercepted(intercept));
    is_applying.store(true, SeqCst);
    (plan.apply(Consents::ALL, &quiet()).map(drop), calls.load(SeqCst))
}

/// Fails the call with the number `failing`. A kill also fails every later call.
fn full_disk(failing: usize, is_kill: bool) -> impl Fn(usize, StoreCall, Phase) -> io::Result<()> {
    move |nth, _, _| {
        if nth == failing || is_kill && nth > failing { Err(io::ErrorKind::StorageFull.into()) } else { Ok(()) }
    }
}

fn calls_of(planner: Planner) -> usize {
    apply_with(&Fixture::people(), planner, |_, _, _| Ok(())).1
}

#[test]
fn a_full_disk_or_a_kill_at_any_call_leaves_the_table_as_before_or_as_planned() {
    for (planner, planned) in OPERATIONS {
        for (failing, is_kill) in itertools::iproduct!(0..calls_of(planner), [false, true]) {
            let fixture = Fixture::people();
            let log = contents(&fixture.root.join("_delta_log"));
            let (outcome, _) = apply_with(&fixture, planner, full_disk(failing, is_kill));
            let rows = fixture.rows();
            assert!(rows == planned || outcome.is_err() && rows == BEFORE, "call {failing}: {outcome:?} left {rows:?}");
            assert_eq!(rows_of(&fixture.at(4)).unwrap(), BEFORE);
            if let Err(error) = outcome {
                assert_eq!(error.kind, ErrorKind::Unavailable, "call {failing}: {error}");
                let is_committed = fixture.table().latest_version() > 4;
                assert!(is_kill || is_committed || data_files(&fixture) == 4, "call {failing} left a file behind");
            }
            assert!(log.iter().all(|(path, content)| std::fs::read(path).unwrap() == *content));
        }
    }
}

/// A revert of version 5 rewrites a file, and writes one of change data.
#[test]
fn a_fault_at_any_call_of_a_revert_that_rewrites_leaves_all_of_its_files_or_none() {
    let prepared = || {
        let fixture = Fixture::people();
        let feed = metadata(fields(ID_NAME), &[], serde_json::json!({ "delta.enableChangeDataFeed": "true" }));
        let update = [remove("d.parquet", 1), fixture.add("f.parquet", ID_NAME, "4,Dee\n6,Flo")];
        fixture.commit([protocol(&[], &["changeDataFeed"]), feed].into_iter().chain(update));
        fixture
    };
    let planner: Planner = |table| {
        let filter = Some("id = 4".into());
        let options = revert::Options { first: At::Version(5), filter, ..Default::default() };
        Box::new(Revert::plan(table, &options, &quiet()).unwrap())
    };
    for (failing, is_kill) in
        itertools::iproduct!(0..apply_with(&prepared(), planner, |_, _, _| Ok(())).1, [false, true])
    {
        let fixture = prepared();
        let (outcome, _) = apply_with(&fixture, planner, full_disk(failing, is_kill));
        let is_committed = fixture.table().latest_version() == 6;
        assert!(is_committed || outcome.is_err(), "call {failing}");
        assert_eq!(fixture.rows(), ["3,Cy", if is_committed { "4,Di" } else { "4,Dee" }, "5,Ed", "6,Flo"]);
        assert!(is_kill && !is_committed || data_files(&fixture) == if is_committed { 7 } else { 5 }, "call {failing}");
    }
}

#[test]
fn a_fault_at_any_call_of_a_merge_with_vectors_and_change_data_leaves_all_of_its_files_or_none() {
    let prepared = || {
        let features =
            ["DeletionVectors", "ChangeDataFeed", "RowTracking"].map(|name| format!("delta.enable{name} true"));
        let fixture = Fixture::created(&format!("(id INT, n INT) TBLPROPERTIES ({})", features.join(", ")));
        fixture.edit("INSERT INTO t VALUES (1, 1), (2, 2)");
        fixture
    };
    let planner: Planner = |table| {
        let clauses = "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *";
        edit(table, &format!("MERGE INTO t USING (VALUES (2, 0), (3, 0)) AS s(id, n) ON t.id = s.id {clauses}"))
    };
    for (failing, is_kill) in
        itertools::iproduct!(0..apply_with(&prepared(), planner, |_, _, _| Ok(())).1, [false, true])
    {
        let fixture = prepared();
        let before = contents(&fixture.root);
        let (outcome, _) = apply_with(&fixture, planner, full_disk(failing, is_kill));
        if fixture.table().latest_version() == 2 {
            assert_eq!(fixture.rows(), ["1,1", "2,0", "3,0"]);
            assert_eq!(fixture.sql("SELECT count(*) FROM table_changes('t', 2)").unwrap(), "3");
        } else {
            assert!(outcome.is_err() && fixture.rows() == ["1,1", "2,2"], "call {failing}");
            assert!(is_kill || contents(&fixture.root) == before, "call {failing} left a file behind");
        }
    }
}

#[test]
fn a_fault_at_any_call_of_a_clustering_with_row_ids_keeps_every_row_and_id() {
    let prepared = || {
        let fixture = tracked();
        let features = protocol(&["deletionVectors"], &["rowTracking", "domainMetadata", "clustering"]);
        fixture.commit([
            features,
            domain("delta.clustering", serde_json::json!({ "clusteringColumns": [["id"], ["name"]] })),
        ]);
        delete_with_vectors(&fixture.at(3), "id = 1");
        fixture
    };
    let planner: Planner = |table| {
        Box::new(Optimize::plan(table, &Options { target_size: Some(1), ..Options::default() }, &quiet()).unwrap())
    };
    for (failing, is_kill) in
        itertools::iproduct!(0..apply_with(&prepared(), planner, |_, _, _| Ok(())).1, [false, true])
    {
        let fixture = prepared();
        let (outcome, _) = apply_with(&fixture, planner, full_disk(failing, is_kill));
        let is_committed = fixture.table().latest_version() == 5;
        assert!(is_committed || outcome.is_err(), "call {failing}");
        assert_eq!(tracked_rows(&fixture), ["2,Bob,1,1", "3,Cy,2,2"]);
        assert!(is_kill && !is_committed || data_files(&fixture) == if is_committed { 4 } else { 2 }, "call {failing}");
    }
}

#[test]
fn a_fault_or_an_append_at_any_call_of_a_checkpoint_leaves_a_whole_one_or_none() {
    let prepared = || {
        let fixture = Fixture::people();
        CHECKPOINT(&fixture.table()).apply(Consents::ALL, &quiet()).unwrap();
        fixture.commit([info("WRITE", days_ago(0))]);
        Arc::new(fixture)
    };
    let check = |fixture: &Fixture, outcome: Result<()>, rows: &[&str]| {
        let table = fixture.table();
        assert!(table.index.checkpoints.whole.contains_key(&5) || outcome.is_err());
        let findings = doctor::examine(&table, &quiet()).unwrap();
        assert!(findings.iter().all(|finding| finding.severity == Severity::Info), "{findings:?}");
        assert_eq!(delta_rs_rows(&table.latest().unwrap()), rows);
    };
    for nth in 0..apply_with(&prepared(), CHECKPOINT, |_, _, _| Ok(())).1 {
        for is_kill in [false, true] {
            let fixture = prepared();
            let mut log = contents(&fixture.root);
            log.retain(|path, _| !path.ends_with("_last_checkpoint"));
            check(&fixture, apply_with(&fixture, CHECKPOINT, full_disk(nth, is_kill)).0, &BEFORE);
            assert!(log.iter().all(|(path, content)| std::fs::read(path).unwrap() == *content));
        }
        let fixture = prepared();
        let rival = fixture.clone();
        let race = move |call, _, _| {
            if call == nth {
                rival.commit([rival.add("f.parquet", ID_NAME, "6,Flo")]);
            }
            Ok(())
        };
        apply_with(&fixture, CHECKPOINT, race).0.unwrap();
        check(&fixture, Ok(()), &["3,Cy", "4,Di", "5,Ed", "6,Flo"]);
    }
}

fn data_files(fixture: &Fixture) -> usize {
    contents(&fixture.root)
        .keys()
        .filter(|path| path.extension().is_some_and(|extension| extension == "parquet"))
        .count()
}

#[test]
fn a_commit_that_lands_and_reports_a_failure_counts_once_and_keeps_its_files() {
    for ((planner, planned), failure) in
        itertools::iproduct!(OPERATIONS, [io::ErrorKind::AlreadyExists, io::ErrorKind::TimedOut])
    {
        let fixture = Fixture::people();
        let control = Fixture::people();
        let lose_reply = move |_, call, moment| match (call, moment) {
            (StoreCall::Publish, Phase::After) => Err(failure.into()),
            _ => Ok(()),
        };
        apply_with(&fixture, planner, lose_reply).0.unwrap();
        apply_with(&control, planner, |_, _, _| Ok(())).0.unwrap();
        assert_eq!(fixture.rows(), planned);
        assert_eq!(fixture.table().latest_version(), control.table().latest_version());
    }
}

#[test]
fn a_commit_with_an_unknown_outcome_keeps_its_files_and_says_so() {
    let fixture = Fixture::people();
    let is_cut_off = AtomicBool::new(false);
    let cut_off = move |_, call, moment| {
        is_cut_off.fetch_or((call, moment) == (StoreCall::Publish, Phase::After), SeqCst);
        if is_cut_off.load(SeqCst) && call != StoreCall::Delete { Err(io::ErrorKind::TimedOut.into()) } else { Ok(()) }
    };
    assert_has(&apply_with(&fixture, OPTIMIZE, cut_off).0.unwrap_err().message, &["version 5", "unknown"]);
    assert_eq!((fixture.table().latest_version(), fixture.rows()), (5, BEFORE.map(String::from).into()));
}

#[test]
fn a_failed_read_gives_its_own_cause_and_never_other_rows() {
    let fixture = Fixture::people();
    let read_with = |failing: usize, cause: io::ErrorKind| {
        let calls = Arc::new(AtomicUsize::new(0));
        let counter = calls.clone();
        let fail =
            move |_, _, _: &str| if counter.fetch_add(1, SeqCst) == failing { Err(cause.into()) } else { Ok(()) };
        let rows =
            Table::load(Store::new(&fixture.root, config()).intercepted(Arc::new(fail)), &quiet()).and_then(|table| {
                let latest = table.latest()?;
                require_on_disk(&latest, latest.files(), &quiet())?;
                rows_of(&latest)
            });
        (rows, calls.load(SeqCst))
    };
    let causes =
        [(io::ErrorKind::PermissionDenied, ErrorKind::Denied), (io::ErrorKind::TimedOut, ErrorKind::Unavailable)];
    for (failing, (cause, kind)) in itertools::iproduct!(0..read_with(usize::MAX, io::ErrorKind::Other).1, causes) {
        let error = read_with(failing, cause).0.unwrap_err();
        assert_eq!(error.kind, kind, "call {failing}: {error}");
        assert!(!["damaged", "backup", "acuum"].iter().any(|word| error.to_string().contains(word)), "{error}");
    }
}

#[test]
fn vacuum_finishes_beside_a_writer_that_commits_at_every_listing() {
    let fixture = Arc::new(Fixture::people());
    let rival = fixture.clone();
    let race = move |nth: usize, call, moment| {
        // Every listing is overtaken, and so is the first try at each commit.
        let is_first_try =
            call == StoreCall::Publish && rival.table().commit(rival.table().last_index()).operation() != Some("LATE");
        if moment == Phase::Before && (call == StoreCall::List || is_first_try) {
            rival.commit([info(if is_first_try { "LATE" } else { "WRITE" }, days_ago(0) + nth as i64)]);
        }
        Ok(())
    };
    apply_with(&fixture, VACUUM, race).0.unwrap();
    assert!(!fixture.root.join("a.parquet").exists());
    assert_eq!(fixture.rows(), BEFORE);
}

#[test]
fn a_read_only_folder_changes_nothing() {
    for planner in OPERATIONS.map(|(planner, _)| planner).into_iter().chain([CHECKPOINT]) {
        let fixture = Fixture::people();
        let before = contents(&fixture.root);
        let refuse = |_, call, _| {
            if matches!(call, StoreCall::List | StoreCall::Stat | StoreCall::Open | StoreCall::Read) {
                Ok(())
            } else {
                Err(io::ErrorKind::PermissionDenied.into())
            }
        };
        let error = apply_with(&fixture, planner, refuse).0.unwrap_err();
        assert_eq!(error.kind, ErrorKind::Denied);
        assert_has(&error.hint.unwrap(), &["permissions"]);
        assert_eq!(contents(&fixture.root), before);
    }
}

#[test]
fn an_append_before_any_call_is_never_lost() {
    for (planner, planned) in OPERATIONS {
        for racing in 0..calls_of(planner) {
            let fixture = Arc::new(Fixture::people());
            let rival = fixture.clone();
            let add = fixture.add("_rival/f.parquet", ID_NAME, "6,Flo");
            let race = move |nth, _, _| {
                if nth == racing {
                    rival.commit([add.clone()]);
                }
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
    let plan = OPTIMIZE(&fixture.table());
    fixture.commit([remove("d.parquet", days_ago(0))]);
    let before = contents(&fixture.root);
    assert_eq!(plan.apply(Consents::ALL, &quiet()).unwrap_err().kind, ErrorKind::Conflict);
    assert_eq!(contents(&fixture.root), before);
}

#[test]
fn vacuum_spares_files_restored_or_orphaned_since_the_plan() {
    let fixture = Fixture::people();
    let plan = VACUUM(&fixture.table());
    fixture.add("unlisted.parquet", ID_NAME, "9,Zed");
    RESTORE(&fixture.table()).apply(Consents::ALL, &quiet()).unwrap();
    assert_eq!(plan.apply(Consents::ALL, &quiet()).unwrap().deleted, []);
    assert_eq!(fixture.rows(), ["1,Ann", "2,Bob"]);
    assert!(fixture.root.join("unlisted.parquet").exists());
}

#[test]
fn a_plan_never_applies_to_a_table_that_was_made_again() {
    let conflict = (ErrorKind::Conflict, "deleted and made again");
    // Optimize and an update first read the actions that added their files.
    let [optimize, update] =
        ["00000000000000000002.json", "00000000000000000003.json"].map(|commit| (ErrorKind::Missing, commit));
    let refusals = [conflict, optimize, conflict, conflict, conflict, conflict, update, conflict, conflict];
    for ((planner, _), (kind, cause)) in OPERATIONS.into_iter().zip(refusals) {
        let fixture = Fixture::people();
        let other = Fixture::defined("id long");
        let plan = planner(&fixture.table());
        std::fs::remove_dir_all(fixture.root.join("_delta_log")).unwrap();
        std::fs::rename(other.root.join("_delta_log"), fixture.root.join("_delta_log")).unwrap();
        let before = contents(&fixture.root);
        let error = plan.apply(Consents::ALL, &quiet()).unwrap_err();
        assert_eq!(error.kind, kind);
        assert_has(&error.message, &[cause]);
        assert_eq!(contents(&fixture.root), before);
    }
}

#[test]
fn a_cancelled_operation_changes_nothing() {
    for planner in OPERATIONS.map(|(planner, _)| planner).into_iter().chain([CHECKPOINT]) {
        let fixture = Fixture::people();
        let progress = quiet();
        let plan = planner(&fixture.table());
        let before = contents(&fixture.root);
        progress.cancel();
        assert_eq!(plan.apply(Consents::ALL, &progress).unwrap_err().kind, ErrorKind::Cancelled);
        assert_eq!(contents(&fixture.root), before);
    }
}
