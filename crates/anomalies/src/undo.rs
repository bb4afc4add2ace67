//! How an anomaly can be taken back, whether it has been, and for how long that stays possible.

use std::sync::Arc;

use deltaglass_core::{Progress, Result, Version, uninterrupted, words};
use deltaglass_query::analysis::commit_summary::{restore_target, wholly_reverted};
use deltaglass_query::diff::FileDiff;
use deltaglass_query::diff::definition::{ColumnEdit, column_changes};
use deltaglass_table::{CommitIndex, DataFile, Table};
use hashbrown::HashSet;

use crate::rules::Rules;
use crate::{Anomaly, Depth, Kind, Scanner, Undo};

/// Returns the versions whose changes a later restore or revert has taken back, unless that was taken back too.
pub fn undone_versions(table: &Table) -> HashSet<Version> {
    let mut undone = HashSet::new();
    for commit_index in table.commit_indexes().rev() {
        let commit = table.commit(commit_index);
        if undone.contains(&commit.version) {
            continue;
        }
        if let Some(target) = restore_target(table, commit_index) {
            undone.extend(target.next().until(commit_index).map(|between| table.version(between)));
        } else if let Some((first, last)) = wholly_reverted(table, commit_index) {
            undone.extend(first.through(last).map(|between| table.version(between)));
        }
    }
    undone
}

pub fn is_undone(anomaly: &Anomaly, undone: &HashSet<Version>) -> bool {
    match anomaly.kind {
        Kind::Late => false,
        Kind::Rule => !anomaly.is_ongoing && undone.contains(&anomaly.version()),
        _ => anomaly.versions.iter().all(|version| undone.contains(version)),
    }
}

/// A revert takes a range of commits, so it starts at the first that is still in force, and stops before a sound one.
pub fn way_back(table: &Table, anomaly: &Anomaly, undone: &HashSet<Version>) -> Option<Undo> {
    let first = *anomaly.versions.iter().find(|version| anomaly.blames(**version) && !undone.contains(*version))?;
    let start = table.index.index_of_version(first)?;
    if anomaly.kind == Kind::Schema {
        let parent = table.index.parent(start)?;
        let restore = Undo::Restore(table.version(parent));
        return Some(if can_revert_columns(table, parent, start)? {
            Undo::Revert { first, last: first }
        } else {
            restore
        });
    }
    let changes_data = |at: &CommitIndex| table.commit(*at).effect.is_none_or(|effect| effect.changes_data());
    let changing = start.through(table.last_index()).filter(changes_data).map(|at| table.version(at));
    let last = changing.take_while(|version| anomaly.blames(*version) && !undone.contains(version)).last()?;
    Some(Undo::Revert { first, last })
}

/// A revert brings dropped columns back, and takes back a rename. It converts no values, and an overwrite that renames
/// a column would be left with both names.
fn can_revert_columns(table: &Table, parent: CommitIndex, commit_index: CommitIndex) -> Option<bool> {
    let [before, after] = [parent, commit_index].map(|at| table.commit(at).definition.as_ref().ok()?.schema().ok());
    let changes = column_changes(&before?.columns, &after?.columns);
    Some(changes.iter().all(|change| matches!(change.edit, ColumnEdit::Dropped | ColumnEdit::Renamed { .. })))
}

/// Says how long the rows that a commit removed can still be brought back.
pub fn deadline(table: &Table, commit_index: CommitIndex, progress: &Progress) -> Result<Option<String>> {
    let retention = table.newest_definition().and_then(|definition| definition.file_retention().ok());
    let (Some(removal), Some(retention)) = (table.index.removals_of(commit_index).next(), retention) else {
        return Ok(None);
    };
    if !table.store.is_remote() && uninterrupted(table.store.stat(&removal.path, progress))? == Ok(None) {
        return Ok(Some("The old files are gone, so only a backup has those rows.".into()));
    }
    let removed = removal.deleted_at.unwrap_or(table.commit(commit_index).time);
    Ok(Some(match removed.saturating_add(retention).saturating_sub(table.store.now()) {
        ..=0 => "The next vacuum deletes the old files for good.".into(),
        left => format!("A vacuum can delete the old files in {}.", words::span(left)),
    }))
}

/// Returns the open anomalies that can be undone now, and no longer once these files are deleted.
pub fn lost_with(
    table: &Arc<Table>,
    is_deleted: impl Fn(&DataFile) -> bool,
    progress: &Progress,
) -> Result<Vec<Anomaly>> {
    let expectations = table.store.config.options().expectations.clone();
    let rules = Rules::saved(expectations.rules_of(&table.id()));
    let report = Scanner::default().scan(table, Depth::usual(table), &rules, progress)?;
    let needs_deleted_file = |anomaly: &&Anomaly| {
        let mut needed = Vec::new();
        if let Some(Undo::Restore(version)) = anomaly.undo {
            needed.extend(table.index.index_of_version(version).into_iter().flat_map(|at| table.index.live(at)));
        } else if anomaly.kind == Kind::Schema && anomaly.undo.is_some() {
            // The values of a dropped column are in the files from before.
            let before = table.index.index_of_version(anomaly.version()).and_then(|at| table.index.parent(at));
            needed.extend(before.into_iter().flat_map(|at| table.index.live(at)));
        } else if anomaly.undo.is_some() {
            let blamed = anomaly.versions.iter().filter(|version| anomaly.blames(**version));
            for commit_index in blamed.filter_map(|version| table.index.index_of_version(*version)) {
                let diff = FileDiff::between(&table.index, table.index.parent(commit_index), commit_index);
                needed.extend(diff.old().chain(diff.new_files()));
            }
        }
        needed.into_iter().any(|id| is_deleted(&table.index.files[id]))
    };
    Ok(report.open(&expectations).filter(needs_deleted_file).cloned().collect())
}
