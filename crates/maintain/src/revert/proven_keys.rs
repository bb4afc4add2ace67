//! The keys that the log proves: a merge's join columns, and row ids.

use deltaglass_core::model::definition::plain_text;
use deltaglass_core::model::row_tracking;
use deltaglass_core::{Progress, Result, absent_as_none};
use deltaglass_query::diff::key;
use deltaglass_query::rows::{Access, FileReader};
use deltaglass_table::CommitIndex;
use itertools::Itertools;

use super::commits::{AlignedVersion, Commits};

/// In a larger table, the fingerprints of the keys would take too much memory.
const MAX_ROWS: u64 = 32_000_000;
/// The names that Spark and `deltalake` give this metric, in a merge and in a delete.
const DELETED_ROWS: [&str; 4] =
    ["numTargetRowsDeleted", "num_target_rows_deleted", "numDeletedRows", "num_deleted_rows"];

/// Returns the columns that the last merge among the commits joined on, as positions in the latest schema.
pub fn merge_key(commits: &Commits) -> Option<Vec<usize>> {
    let table = commits.table();
    let commit_index =
        commits.commit_indexes().rfind(|&commit_index| table.commit(commit_index).operation() == Some("MERGE"))?;
    let reading = commits.reading(table.snapshot(commit_index).ok()?).ok()?;
    let own = reading.snapshot.definition.readable_schema().ok()?;
    let names = own.columns.iter().map(|column| column.name.as_str()).collect_vec();
    let today = reading.own_columns().ok()?;
    let position = |name: &String| {
        let at = today.iter().position(|column| column.as_ref().is_some_and(|column| column.name == *name));
        at.filter(|at| commits.compared.contains(at))
    };
    key::of_merge(table.commit(commit_index), &names)?.iter().map(position).collect()
}

/// Sums the deleted rows that the commits record. Any other old row was updated.
pub fn recorded_deletions(commits: &Commits) -> u64 {
    let deleted = |commit_index: CommitIndex| {
        let metrics = &commits.table().commit(commit_index).info_json()["operationMetrics"];
        DELETED_ROWS.iter().find_map(|name| plain_text(&metrics[name]).parse().ok())
    };
    commits.commit_indexes().filter_map(deleted).fold(0, u64::saturating_add)
}

/// Whether the key is unique before the commits, after them and in the latest version. Unknown counts as false.
pub fn is_unique_throughout(commits: &Commits, key: &[usize], progress: &Progress) -> Result<bool> {
    for reading in
        [commits.old(), &commits.after, &commits.now].into_iter().unique_by(|version| version.snapshot.commit_index)
    {
        if absent_as_none(is_unique(commits, reading, key, progress))? != Some(true) {
            return Ok(false);
        }
    }
    Ok(true)
}

fn is_unique(commits: &Commits, reading: &AlignedVersion, key: &[usize], progress: &Progress) -> Result<bool> {
    let AlignedVersion { snapshot, schema } = reading;
    if snapshot.totals().rows() > Some(MAX_ROWS) {
        return Ok(false);
    }
    progress.begin("Checking that the key is unique", snapshot.totals().files);
    snapshot.table.expect(snapshot.file_ids(), progress);
    // Half a fingerprint is enough, since a collision can only leave the key unproven.
    let mut prints: Vec<u64> = Vec::new();
    for file in snapshot.files() {
        let reader = FileReader::open(&snapshot.table.store, file, schema, Access::Scan, progress)?;
        for batch in reader.read(key, &reader.live()?)? {
            prints.extend(commits.same_key.prints_of_projection(&batch?, key)?.into_iter().map(|print| print as u64));
            if prints.len() as u64 > MAX_ROWS {
                return Ok(false);
            }
            progress.check()?;
        }
        progress.advance(1)?;
    }
    prints.sort_unstable();
    Ok(prints.iter().tuple_windows().all(|(one, next)| one != next))
}

/// Whether every row has had an id since before the commits.
pub fn tracks_rows(commits: &Commits) -> bool {
    let table = commits.table();
    let is_tracked = |commit_index| {
        table.commit(commit_index).definition.as_ref().is_ok_and(|version| row_tracking::is_enabled(version))
    };
    commits.old().snapshot.commit_index.through(commits.now.snapshot.commit_index).all(is_tracked)
}

/// Whether a row whose id is gone is gone itself. An overwrite gives the same rows new ids.
pub fn has_kept_row_ids(commits: &Commits) -> bool {
    let keeps_ids = |commit_index: CommitIndex| {
        let commit = commits.table().commit(commit_index);
        let replaces_rows = commit.effect.is_none_or(|did| did.adds_data && did.removes_data);
        !replaces_rows || matches!(commit.operation(), Some("UPDATE" | "DELETE" | "MERGE"))
    };
    commits.later_commits().all(keeps_ids)
}
