//! A commit in a few words, for the history list.

use crate::delta::Table;
use crate::delta::definition::plain_text;
use crate::delta::diff::definition::{Edit, column_changes};
use crate::delta::log::{Commit, Step};
use crate::words;

/// `Merge`, `Write · append`
pub fn title(commit: &Commit) -> String {
    let Some(operation) = commit.operation() else {
        return if commit.effect.is_some() {
            "Commit"
        } else if commit.definition.is_ok() {
            "Checkpoint"
        } else {
            "Unreadable commit"
        }
        .into();
    };
    let name = words::capitalized(&words::printable(&words::clipped(operation, 40)).to_lowercase());
    let mode = (operation == "WRITE")
        .then(|| commit.info_json()["operationParameters"]["mode"].as_str().map(str::to_lowercase));
    match mode.flatten() {
        Some(mode) if mode == "append" || mode == "overwrite" => format!("{name} · {mode}"),
        _ => name.replace("tblproperties", "properties"),
    }
}

/// `+1,204 rows`, `+ coupon`, `31 files deleted`
pub fn effect(table: &Table, step: Step) -> String {
    let commit = table.commit(step);
    let Some(effect) = commit.effect else { return String::new() };
    let parent = table.index.parent(step).map(|parent| table.commit(parent));
    if effect.adds + effect.removes == 0 {
        let metric = commit.info_json()["operationMetrics"].get("numDeletedFiles").map(plain_text);
        let deleted = metric.and_then(|text| text.parse::<u64>().ok());
        let schema = |commit: &Commit| commit.definition.as_ref().ok()?.schema().ok();
        let column = || {
            let changes =
                column_changes(&schema(parent.filter(|_| effect.sets_metadata)?)?.columns, &schema(commit)?.columns);
            changes.into_iter().next().map(|change| match change.edit {
                Edit::Added => format!("+ {}", change.path),
                Edit::Dropped => format!("− {}", change.path),
                _ => format!("~ {}", change.path),
            })
        };
        return deleted
            .map(|files| format!("{} deleted", words::count(files, "file")))
            .or_else(column)
            .unwrap_or_default();
    }
    let before = if commit.version == 0 { Some(0) } else { parent.and_then(|parent| parent.totals.rows()) };
    match before.zip(commit.totals.rows().filter(|_| commit.definition.is_ok())) {
        _ if effect.only_rearranges() => "same rows".into(),
        Some((before, after)) if before == after => "same count".into(),
        Some((before, after)) => {
            let noun = if before.abs_diff(after) == 1 { "row" } else { "rows" };
            format!("{} {noun}", words::signed(i128::from(after) - i128::from(before)))
        }
        None => String::new(),
    }
}

/// The step that a restore went back to.
pub fn restore_target(table: &Table, step: Step) -> Option<Step> {
    let commit = Some(table.commit(step)).filter(|commit| commit.operation() == Some("RESTORE"))?;
    let parameters = &commit.info_json()["operationParameters"];
    let asked = |key: &str| plain_text(&parameters[key]).parse().ok().and_then(|at| table.find(at).ok());
    Some(asked("version").or_else(|| asked("timestamp"))?.step).filter(|&target| target < step)
}
