//! Tests the times of commits whose writers' clocks disagree.

use deltaglass_core::model::At;
use deltaglass_core::model::time::{self, DAY};
use deltaglass_table::Table;
use itertools::Itertools;
use serde_json::json;

use crate::support::*;

/// Writes a commit for each pair of recorded day and file modification day, and returns the days that they are given.
/// Days are counted from 100 days ago.
fn days(commits: &[(i64, i64)]) -> Vec<i64> {
    let start = days_ago(100) / 1000 * 1000;
    let fixture = Fixture::empty();
    let mut followed = None;
    for &(claimed, modified) in commits {
        let definition = [plain_protocol(), metadata(fields(ID_NAME), &[], json!({}))];
        let version = fixture.commit([info("WRITE", start + claimed * DAY)].into_iter().chain(definition));
        set_time(&fixture.log_file(version), start + modified * DAY);
        followed = Some(followed.unwrap_or_else(|| fixture.table()).current(&quiet()).unwrap());
    }
    let times = |table: &Table| table.index.commits.iter().map(|commit| commit.time).collect_vec();
    let found = times(&fixture.table());
    assert_eq!(times(&followed.unwrap()), found, "a table that was followed has the same times");
    assert!(found.is_sorted());
    found.iter().map(|time| (time - start + DAY / 2) / DAY).collect()
}

#[test]
fn a_commit_from_a_fast_clock_is_dated_by_its_file() {
    assert_eq!(days(&[(0, 0), (500, 1), (2, 2), (3, 3)]), [0, 1, 2, 3]);
    assert_eq!(days(&[(0, 0), (50, 1), (2, 2)]), [0, 1, 2]);
    assert_eq!(days(&[(50, 0), (51, 1), (2, 2), (53, 3), (4, 4)]), [0, 1, 2, 3, 4]);
    assert_eq!(days(&[(0, 0), (500, 1)]), [0, 1]);
}

#[test]
fn a_fast_commit_with_a_wrong_file_time_is_dated_just_before_the_next() {
    assert_eq!(days(&[(0, 0), (500, 500), (2, 2)]), [0, 2, 2]);
    assert_eq!(days(&[(0, 0), (50, 50), (2, 2), (3, 3)]), [0, 2, 2, 3]);
    let copied = |claims: &[i64]| days(&claims.iter().map(|&day| (day, 99)).collect_vec());
    assert_eq!(copied(&[0, 50, 2, 3]), [0, 2, 2, 3]);
    assert_eq!(copied(&[0, 50, 51, 3, 4, 5]), [0, 3, 3, 3, 4, 5]);
}

#[test]
fn a_slow_clock_moves_no_earlier_commit() {
    assert_eq!(days(&[(10, 10), (11, 11), (2, 12), (3, 13), (4, 14), (15, 15)]), [10, 11, 11, 11, 11, 15]);
    assert_eq!(days(&[(10, 99), (11, 99), (12, 99), (2, 99), (3, 99)]), [10, 11, 12, 12, 12]);
    assert_eq!(days(&[(0, 99), (5, 99), (2, 99), (6, 99)]), [0, 5, 5, 6]);
}

#[test]
fn no_time_is_looked_up_past_an_in_commit_timestamp_that_is_still_to_come() {
    let fixture = Fixture::empty();
    let at = |time: i64| json!({ "commitInfo": { "inCommitTimestamp": time } });
    let properties = json!({ "delta.enableInCommitTimestamps": "true" });
    fixture.commit([
        at(days_ago(9)),
        protocol(&[], &["inCommitTimestamp"]),
        metadata(fields(ID_NAME), &[], properties),
    ]);
    fixture.commit([at(days_ago(-300))]);
    set_time(&fixture.log_file(1), days_ago(5));
    let version = |time| fixture.table().snapshot_at(At::Time(time)).map(|snapshot| snapshot.version());
    assert_eq!([days_ago(6), days_ago(-301)].map(version), [Ok(0), Ok(1)]);
    for time in [days_ago(4), time::now()] {
        assert_has(&version(time).unwrap_err().to_string(), &["version 1", "still to come"]);
    }
}
