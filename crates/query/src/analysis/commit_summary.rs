//! Summarizes a commit in a few words, for the history list.

use deltaglass_core::model::definition::plain_text;
use deltaglass_core::words;
use deltaglass_table::{Commit, CommitIndex, Table};

use crate::diff::definition::{ColumnChange, ColumnEdit, column_changes};

/// Returns a title such as `Merge` or `Write · append`.
pub fn title(commit: &Commit) -> String {
    let Some(operation) = commit.operation() else {
        let kind = match (commit.effect, &commit.definition) {
            (Some(_), _) => "Commit",
            (None, Ok(_)) => "Checkpoint",
            (None, Err(_)) => "Unreadable commit",
        };
        return kind.into();
    };
    let name = words::capitalized(&words::printable(&words::clipped(operation, 40)).to_lowercase());
    if operation == "WRITE" {
        let mode = commit.info_json()["operationParameters"]["mode"].as_str().unwrap_or_default().to_lowercase();
        if mode == "append" || mode == "overwrite" {
            return format!("{name} · {mode}");
        }
    }
    name.replace("tblproperties", "properties")
}

/// Returns the commit's user, falling back to its job and then to its engine.
pub fn writer(commit: &Commit) -> Option<String> {
    if let Some(user) = commit.user() {
        return Some(user.into());
    }
    let info = commit.info_json();
    let fields = ["/jobName", "/job/jobName", "/userId", "/engineInfo", "/clientVersion"];
    fields.iter().find_map(|field| info.pointer(field)?.as_str()).map(String::from)
}

/// Returns a text such as `Update by billing`.
pub fn title_with_user(commit: &Commit) -> String {
    match commit.user() {
        Some(user) => format!("{} by {}", title(commit), words::clipped(user, 40)),
        None => title(commit),
    }
}

/// Returns a text such as `+1,204 rows`, `+ coupon` or `31 files deleted`.
pub fn effect(table: &Table, commit_index: CommitIndex) -> String {
    let commit = table.commit(commit_index);
    let Some(effect) = commit.effect else { return String::new() };
    let parent = table.index.parent(commit_index).map(|parent| table.commit(parent));
    if effect.adds + effect.removes == 0 {
        let metric = commit.info_json()["operationMetrics"].get("numDeletedFiles").map(plain_text);
        if let Some(files) = metric.and_then(|text| text.parse::<u64>().ok()) {
            return format!("{} deleted", words::count(files, "file"));
        }
        return match parent {
            Some(parent) if effect.sets_metadata => first_column_change(parent, commit).unwrap_or_default(),
            _ => String::new(),
        };
    }
    let before = if commit.version == 0 { Some(0) } else { parent.and_then(|parent| parent.totals.rows()) };
    let after = if commit.definition.is_ok() { commit.totals.rows() } else { None };
    match before.zip(after) {
        _ if effect.only_rearranges() => "same rows".into(),
        Some((before, after)) if before == after => "±0 rows".into(),
        Some((before, after)) => {
            let noun = if before.abs_diff(after) == 1 { "row" } else { "rows" };
            format!("{} {noun}", words::signed(i128::from(after) - i128::from(before)))
        }
        None => String::new(),
    }
}

fn first_column_change(before: &Commit, after: &Commit) -> Option<String> {
    let schema = |commit: &Commit| commit.definition.as_ref().ok()?.schema().ok();
    let change = column_changes(&schema(before)?.columns, &schema(after)?.columns).into_iter().next()?;
    let sign = match change.edit {
        ColumnEdit::Added => '+',
        ColumnEdit::Dropped => '−',
        ColumnEdit::Renamed { .. } | ColumnEdit::Retyped { .. } => '~',
    };
    Some(format!("{sign} {}", change.path))
}

pub fn restore_target(table: &Table, commit_index: CommitIndex) -> Option<CommitIndex> {
    let commit = Some(table.commit(commit_index)).filter(|commit| commit.operation() == Some("RESTORE"))?;
    let parameters = &commit.info_json()["operationParameters"];
    let asked = |key: &str| plain_text(&parameters[key]).parse().ok().and_then(|at| table.find(at).ok());
    Some(asked("version").or_else(|| asked("timestamp"))?.commit_index).filter(|&target| target < commit_index)
}

/// Returns the first commit that a revert undid.
pub fn revert_target(table: &Table, commit_index: CommitIndex) -> Option<CommitIndex> {
    let commit = Some(table.commit(commit_index)).filter(|commit| commit.operation() == Some("REVERT"))?;
    let version = plain_text(&commit.info_json()["operationParameters"]["version"]).parse().ok()?;
    table.index.index_of_version(version).filter(|&target| target < commit_index)
}

/// Returns the first and last commit that a revert undid, unless it left some of their changes as they were.
pub fn wholly_reverted(table: &Table, commit_index: CommitIndex) -> Option<(CommitIndex, CommitIndex)> {
    let first = revert_target(table, commit_index)?;
    let parameters = &table.commit(commit_index).info_json()["operationParameters"];
    let last = plain_text(&parameters["through"]).parse().ok().and_then(|last| table.index.index_of_version(last));
    let is_partial = |name: &&str| parameters[name].as_str().is_some_and(|text| !["", "null"].contains(&text));
    let last = last.unwrap_or(first);
    let leaves_changes = ["predicate", "leftOut"].iter().any(is_partial)
        || is_partial(&"columns") && only_dropped_what_is_back(table, [first, last, commit_index]) != Some(true);
    (!leaves_changes).then_some((first, last))
}

/// Whether all that some commits did was to drop columns which the table has again after the revert.
fn only_dropped_what_is_back(table: &Table, [first, last, revert]: [CommitIndex; 3]) -> Option<bool> {
    let schema = |commit_index| table.commit(commit_index).definition.as_ref().ok()?.schema().ok();
    let before = schema(table.index.parent(first)?)?;
    let still_changed = column_changes(&before.columns, &schema(revert)?.columns);
    let is_back = |change: &ColumnChange| change.edit == ColumnEdit::Dropped && !still_changed.contains(change);
    let keeps_rows = |commit_index| table.commit(commit_index).effect.is_some_and(|effect| !effect.changes_data());
    Some(
        first.through(last).all(keeps_rows)
            && column_changes(&before.columns, &schema(last)?.columns).iter().all(is_back),
    )
}
