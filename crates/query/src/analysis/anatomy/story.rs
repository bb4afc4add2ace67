//! A commit in words: what it did to the files, and which commits ran beside it.

use std::sync::Arc;

use deltaglass_core::words::{self, count};
use deltaglass_table::log::vacuums;
use deltaglass_table::{CommitIndex, Table};
use hashbrown::{HashMap, HashSet};

use super::changes::RowChanges;
use super::names::FileNames;
use super::touched::Touched;
use crate::diff::definition::column_changes;

/// Returns a phrase that starts with a verb.
pub fn tell(
    table: &Table,
    commit_index: CommitIndex,
    touched: &Touched,
    changes: Option<&RowChanges>,
    names: &FileNames,
) -> String {
    let commit = table.commit(commit_index);
    let Some(effect) = commit.effect else {
        return "is no longer in the log, and a checkpoint stands in for it".into();
    };
    let mut deeds = definition_deeds(table, commit_index);
    if touched.is_partial {
        deeds.push(format!("added {} and removed {}", count(effect.adds, "file"), words::number(effect.removes)));
    } else {
        deeds.extend(file_deeds(table, commit_index, touched, names));
    }
    let touches_files = effect.adds + effect.removes > 0;
    let ending = match changes {
        Some(changes) if touches_files => row_deeds(changes, effect.adds == 0 || effect.removes == 0),
        _ if effect.only_rearranges() && effect.adds > 0 && effect.removes > 0 => ", with the same rows".into(),
        _ if touches_files => String::new(),
        _ if commit.version == 0 => ", with no data file".into(),
        _ => ", but no data file".into(),
    };
    match commit.operation() {
        _ if !deeds.is_empty() => words::list(deeds) + &ending,
        Some(vacuums::START) => "recorded the start of a vacuum".into(),
        Some(vacuums::END) => "recorded the end of a vacuum".into(),
        _ => "touched no data file".into(),
    }
}

fn definition_deeds(table: &Table, commit_index: CommitIndex) -> Vec<String> {
    let commit = table.commit(commit_index);
    let effect = commit.effect.unwrap_or_default();
    if commit.version == 0 {
        return vec!["created the table".into()];
    }
    let schema = |at: CommitIndex| table.commit(at).definition.as_ref().ok()?.schema().ok();
    let columns =
        || Some(column_changes(&schema(table.index.parent(commit_index)?)?.columns, &schema(commit_index)?.columns));
    let changes_columns = columns().is_some_and(|changes| !changes.is_empty());
    let parts = [
        (effect.sets_protocol, "the protocol"),
        (effect.sets_metadata, if changes_columns { "the columns" } else { "the metadata" }),
    ];
    let changed: Vec<&str> = parts.into_iter().filter(|(is_set, _)| *is_set).map(|(_, part)| part).collect();
    if changed.is_empty() { Vec::new() } else { vec![format!("changed {}", words::list(changed))] }
}

fn file_deeds(table: &Table, commit_index: CommitIndex, touched: &Touched, names: &FileNames) -> Vec<String> {
    let leaving: HashSet<&str> = touched.removed.iter().map(|path| &**path).collect();
    let arriving: HashSet<&str> = touched.added.iter().map(|file| &*file.path).collect();
    let mut earlier: HashMap<&str, u64> = HashMap::new();
    let first_own = table.index.lives.partition_point(|life| life.born() < commit_index);
    for file in table.index.files.iter().take(first_own.position()).filter(|file| arriving.contains(&*file.path)) {
        earlier.insert(&file.path, file.deleted_rows());
    }
    let [mut written, mut masked, mut returning] = [const { Vec::<Arc<str>>::new() }; 3];
    for file in &touched.added {
        let list = match earlier.get(&*file.path) {
            None => &mut written,
            Some(&hidden) if leaving.contains(&*file.path) && file.deleted_rows() > hidden => &mut masked,
            Some(_) => &mut returning,
        };
        list.push(file.path.clone());
    }
    let removed: Vec<&Arc<str>> = touched.removed.iter().filter(|path| !arriving.contains(&***path)).collect();
    let mut deeds = Vec::new();
    if !masked.is_empty() {
        deeds.push(format!("put a deletion vector on {}", names.phrase(&masked)));
    }
    match (removed.is_empty(), written.is_empty()) {
        (false, false) => deeds.push(format!("replaced {} with {}", names.phrase(&removed), names.phrase(&written))),
        (false, true) => deeds.push(format!("removed {}", names.phrase(&removed))),
        (true, false) => deeds.push(format!("added {}", names.phrase(&written))),
        (true, true) => {}
    }
    if !returning.is_empty() {
        deeds.push(format!("added {} again", names.phrase(&returning)));
    }
    deeds
}

/// Says what became of the rows, to follow the words on the files. `is_one_way` says that files only come, or only go.
fn row_deeds(changes: &RowChanges, is_one_way: bool) -> String {
    let moved = changes.inserted.len() as u64 + changes.deleted;
    if is_one_way {
        return format!(", with {}", count(moved, "row"));
    }
    if moved == 0 && changes.after.is_empty() {
        return ", with the same rows".into();
    }
    let counts = [
        ("changed", changes.after.len() as u64, "row"),
        ("added", changes.inserted.len() as u64, "row"),
        ("deleted", changes.deleted, "row"),
        ("copied", changes.copied, "other row"),
    ];
    let done = counts.into_iter().filter(|(_, rows, _)| *rows > 0);
    format!(". It {}", words::list(done.map(|(verb, rows, noun)| format!("{verb} {}", count(rows, noun)))))
}

/// Says which commits came between this one's read and its commit, and why they were no conflict.
pub fn overlap(table: &Table, commit_index: CommitIndex) -> Option<String> {
    let commit = table.commit(commit_index);
    let info = commit.info_json();
    let read = info["readVersion"].as_u64().filter(|&read| read < commit.version.saturating_sub(1))?;
    let effect = commit.effect?;
    let (first, last) = (read + 1, commit.version - 1);
    let others = if first == last { format!("version {first}") } else { format!("versions {first} to {last}") };
    let reason = if effect.adds + effect.removes == 0 {
        "It touched no data file."
    } else if info["isBlindAppend"] == true {
        "It only appended, so nothing that it had read could have changed."
    } else if effect.only_rearranges() {
        "It changed no row, so it needed only its own files to be still there."
    } else {
        "Its writer found no conflict with what it had read."
    };
    Some(format!("This commit read version {read}, and ran beside {others}. {reason}"))
}
