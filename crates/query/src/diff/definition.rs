//! Compares the columns and properties of two versions.

use std::collections::BTreeMap;
use std::fmt;

use deltaglass_core::model::Column;
use hashbrown::{HashMap, HashSet};
use itertools::Itertools;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ColumnEdit {
    Added,
    Dropped,
    Renamed { from: String },
    Retyped { from: String, to: String },
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ColumnChange {
    /// A nested field's path is joined with dots.
    pub path: String,
    pub edit: ColumnEdit,
}

impl fmt::Display for ColumnChange {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = &self.path;
        match &self.edit {
            ColumnEdit::Added => write!(out, "adds the column {path}"),
            ColumnEdit::Dropped => write!(out, "drops the column {path}"),
            ColumnEdit::Renamed { from } => write!(out, "renames {from} to {path}"),
            ColumnEdit::Retyped { from, to } => write!(out, "changes {path} from {from} to {to}"),
        }
    }
}

/// Finds, for each column, the position of the column in `others` that has its physical name.
pub fn counterparts(columns: &[Column], others: &[Column]) -> Vec<Option<usize>> {
    let exact: HashMap<&str, usize> =
        others.iter().enumerate().rev().map(|(at, other)| (other.physical_name(), at)).collect();
    let claimed: HashSet<&str> = columns.iter().map(Column::physical_name).collect();
    let unclaimed = others.iter().enumerate().rev().filter(|(_, other)| !claimed.contains(other.physical_name()));
    let in_any_case: HashMap<String, usize> =
        unclaimed.map(|(at, other)| (other.physical_name().to_lowercase(), at)).collect();
    let find = |(at, column): (usize, &Column)| {
        let name = column.physical_name();
        // A damaged schema may have one name twice.
        let in_place = others.get(at).filter(|other| other.physical_name() == name).map(|_| at);
        in_place.or_else(|| exact.get(name).or_else(|| in_any_case.get(&name.to_lowercase())).copied())
    };
    columns.iter().enumerate().map(find).collect()
}

pub fn column_changes(before: &[Column], after: &[Column]) -> Vec<ColumnChange> {
    let mut changes = Vec::new();
    for (column, old) in after.iter().zip(counterparts(after, before)) {
        let change = |edit| ColumnChange { path: column.name.clone(), edit };
        let Some(old) = old.map(|at| &before[at]) else {
            changes.push(change(ColumnEdit::Added));
            continue;
        };
        let from = old.kind.to_string();
        let to = column.kind.to_string();
        if old.name != column.name {
            changes.push(change(ColumnEdit::Renamed { from: old.name.clone() }));
        }
        if from != to {
            changes.push(change(ColumnEdit::Retyped { from, to }));
        }
        let nested = column_changes(old.kind.children(), column.kind.children());
        changes.extend(
            nested.into_iter().map(|inner| ColumnChange { path: format!("{}.{}", column.name, inner.path), ..inner }),
        );
    }
    let dropped = before.iter().zip(counterparts(before, after)).filter(|(_, new)| new.is_none());
    changes.extend(dropped.map(|(old, _)| ColumnChange { path: old.name.clone(), edit: ColumnEdit::Dropped }));
    changes
}

pub fn property_changes(before: &BTreeMap<String, String>, after: &BTreeMap<String, String>) -> Vec<String> {
    let phrase = |key: &String| match (before.get(key), after.get(key)) {
        (old, new) if old == new => None,
        (_, Some(new)) => Some(format!("sets {key} to {new}")),
        (_, None) => Some(format!("unsets {key}")),
    };
    before.keys().merge(after.keys()).dedup().filter_map(phrase).collect()
}
