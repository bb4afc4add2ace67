//! How the columns and properties of two versions differ.

use std::collections::BTreeMap;
use std::fmt;

use itertools::Itertools;

use crate::delta::model::schema::{Column, same_name};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Edit {
    Added,
    Dropped,
    Renamed { from: String },
    Retyped { from: String, to: String },
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ColumnChange {
    /// Dotted, for a nested field.
    pub path: String,
    pub edit: Edit,
}

impl fmt::Display for ColumnChange {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = &self.path;
        match &self.edit {
            Edit::Added => write!(out, "adds the column {path}"),
            Edit::Dropped => write!(out, "drops the column {path}"),
            Edit::Renamed { from } => write!(out, "renames {from} to {path}"),
            Edit::Retyped { from, to } => write!(out, "changes {path} from {from} to {to}"),
        }
    }
}

/// The column of `others` that is stored where `siblings[at]` is.
pub fn counterpart<'a>(siblings: &[Column], at: usize, others: &'a [Column]) -> Option<&'a Column> {
    let name = siblings[at].physical_name();
    // Columns seldom move, so the same position is tried first.
    let exact = others.get(at).into_iter().chain(others).find(|other| other.physical_name() == name);
    let is_claimed = |other: &Column| siblings.iter().any(|sibling| sibling.physical_name() == other.physical_name());
    exact.or_else(|| others.iter().find(|other| same_name(other.physical_name(), name) && !is_claimed(other)))
}

pub fn column_changes(before: &[Column], after: &[Column]) -> Vec<ColumnChange> {
    let mut changes = Vec::new();
    for (at, column) in after.iter().enumerate() {
        let change = |edit| ColumnChange { path: column.name.clone(), edit };
        let Some(old) = counterpart(after, at, before) else {
            changes.push(change(Edit::Added));
            continue;
        };
        let from = old.kind.to_string();
        let to = column.kind.to_string();
        if old.name != column.name {
            changes.push(change(Edit::Renamed { from: old.name.clone() }));
        }
        if from != to {
            changes.push(change(Edit::Retyped { from, to }));
        }
        let nested = column_changes(old.kind.children(), column.kind.children());
        changes.extend(
            nested.into_iter().map(|inner| ColumnChange { path: format!("{}.{}", column.name, inner.path), ..inner }),
        );
    }
    let dropped = before.iter().enumerate().filter(|(at, _)| counterpart(before, *at, after).is_none());
    changes.extend(dropped.map(|(_, old)| ColumnChange { path: old.name.clone(), edit: Edit::Dropped }));
    changes
}

/// A phrase for each property that differs.
pub fn property_changes(before: &BTreeMap<String, String>, after: &BTreeMap<String, String>) -> Vec<String> {
    let phrase = |key: &String| match (before.get(key), after.get(key)) {
        (old, new) if old == new => None,
        (_, Some(new)) => Some(format!("sets {key} to {new}")),
        (_, None) => Some(format!("unsets {key}")),
    };
    before.keys().merge(after.keys()).dedup().filter_map(phrase).collect()
}
