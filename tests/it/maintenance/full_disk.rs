//! Tests vacuum on a disk that has no room for a commit.

use std::io;
use std::sync::{Arc, OnceLock};

use deltaglass_core::ErrorKind;
use deltaglass_maintain::Consents;
use deltaglass_table::store::{Phase, StoreCall};

use super::operations;
use crate::faults::{BEFORE, OPTIMIZE, RESTORE, REVERT, VACUUM};
use crate::support::*;

#[test]
fn vacuum_deletes_first_and_logs_afterwards() {
    for (failing, cause) in
        [(StoreCall::Create, io::ErrorKind::QuotaExceeded), (StoreCall::Write, io::ErrorKind::StorageFull)]
    {
        let fixture = Fixture::people();
        let expired = fixture.root.join("a.parquet");
        let full = move |call, _, _: &str| if call == failing && expired.exists() { Err(cause.into()) } else { Ok(()) };
        let outcome = VACUUM(&fixture.intercepted(full)).apply(Consents::ALL, &quiet()).unwrap();
        assert_eq!((outcome.version, outcome.deleted.len(), outcome.warnings.len()), (Some(6), 1, 0));
        assert_eq!(operations(&fixture)[5..], ["VACUUM START", "VACUUM END"]);
        assert_eq!(fixture.actions(5, "commitInfo")[0]["operationMetrics"]["numFilesToDelete"], "1");
        assert_eq!(contents(&fixture.root).len(), 10);
    }
}

#[test]
fn no_commit_adds_files_while_the_log_does_not_show_the_vacuum() {
    for planner in [RESTORE, OPTIMIZE, REVERT] {
        let fixture = Fixture::people();
        let plan = Arc::new(planner(&fixture.table()));
        let meanwhile = Arc::new(OnceLock::new());
        let outcome = meanwhile.clone();
        let stays_full = move |call, phase, _: &str| {
            if (call, phase) == (StoreCall::Delete, Phase::Before) {
                outcome.get_or_init(|| plan.apply(Consents::ALL, &quiet()).map(drop));
            }
            if call == StoreCall::Write { Err(io::ErrorKind::StorageFull.into()) } else { Ok(()) }
        };
        let vacuumed = VACUUM(&fixture.intercepted(stays_full)).apply(Consents::ALL, &quiet()).unwrap();
        assert_has(&meanwhile.get().unwrap().clone().unwrap_err().message, &["a vacuum of", "is running"]);
        assert_eq!((vacuumed.version, vacuumed.deleted.len()), (None, 1));
        assert_has(&vacuumed.warnings[0], &["too full"]);
        assert_eq!((fixture.table().latest_version(), fixture.rows()), (4, BEFORE.map(String::from).into()));
    }
}

#[test]
fn a_commit_looks_for_its_files_once_it_has_the_lock() {
    let fixture = Fixture::people();
    let expired = fixture.root.join("a.parquet");
    let delete_at_lock = move |call, phase, path: &str| {
        if (call, phase, path) == (StoreCall::Open, Phase::Before, "_delta_log") {
            std::fs::remove_file(&expired)
        } else {
            Ok(())
        }
    };
    let error = RESTORE(&fixture.intercepted(delete_at_lock)).apply(Consents::ALL, &quiet()).unwrap_err();
    assert_eq!((error.kind, fixture.table().latest_version()), (ErrorKind::Conflict, 4));
}

#[test]
fn any_other_failure_to_commit_vacuum_start_deletes_nothing() {
    let fixture = Fixture::people();
    let before = contents(&fixture.root);
    let broken = |call, _, _: &str| if call == StoreCall::Write { Err(io::ErrorKind::TimedOut.into()) } else { Ok(()) };
    assert_eq!(
        VACUUM(&fixture.intercepted(broken)).apply(Consents::ALL, &quiet()).unwrap_err().kind,
        ErrorKind::Unavailable
    );
    assert_eq!(contents(&fixture.root), before);
}
