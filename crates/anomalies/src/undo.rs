//! How an anomaly can be taken back, whether it has been, and for how long that stays possible.

use std::sync::Arc;

use deltaglass_core::model::definition::plain_text;
use deltaglass_core::{Progress, Result, Version, uninterrupted, words};
use deltaglass_query::analysis::commit_summary::{restore_target, revert_target};
use deltaglass_query::diff::FileDiff;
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
        } else if let Some(first) = revert_target(table, commit_index) {
            let parameters = &commit.info_json()["operationParameters"];
            let last = plain_text(&parameters["through"]).parse().unwrap_or(table.version(first));
            // A revert of some rows leaves the others as they were.
            if parameters["predicate"].as_str().is_none_or(|predicate| ["", "null"].contains(&predicate)) {
                let versions = first.until(commit_index).map(|between| table.version(between));
                undone.extend(versions.take_while(|version| *version <= last));
            }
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
        return Some(Undo::Restore(table.version(table.index.parent(start)?)));
    }
    let changes_data = |at: &CommitIndex| table.commit(*at).effect.is_none_or(|effect| effect.changes_data());
    let changing = start.through(table.last_index()).filter(changes_data).map(|at| table.version(at));
    let last = changing.take_while(|version| anomaly.blames(*version) && !undone.contains(version)).last()?;
    Some(Undo::Revert { first, last })
}

/// Says how long the rows that a commit removed can still be brought back.
pub fn deadline(table: &Table, commit_index: CommitIndex, progress: &Progress) -> Result<Option<String>> {
    let retention = table.newest_definition().and_then(|definition| definition.file_retention().ok());
    let (Some(removal), Some(retention)) = (table.index.removals_of(commit_index).next(), retention) else {
        return Ok(None);
    };
    if !table.store.is_remote() && uninterrupted(table.store.stat(&removal.path, progress))? == Ok(None) {
        return Ok(Some("Their files are gone, so only a backup has them.".into()));
    }
    let removed = removal.deleted_at.unwrap_or(table.commit(commit_index).time);
    Ok(Some(match removed.saturating_add(retention).saturating_sub(table.store.now()) {
        ..=0 => "The next vacuum deletes their files for good.".into(),
        left => format!("A vacuum can delete their files in {}.", words::span(left)),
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
