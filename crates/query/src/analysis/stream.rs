//! Predicts what a Spark streaming reader does when it reaches a commit.

use deltaglass_core::model::Definition;
use deltaglass_core::model::schema::{ColumnMapping, canonical_type_name};
use deltaglass_table::log::names::commit_path;
use deltaglass_table::{CommitIndex, Table};
use hashbrown::HashMap;
use serde_json::Value;

use crate::diff::definition::column_changes;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StreamOutcome {
    Reads,
    SkipsRearrangement,
    NothingToRead,
    NeedsIgnoreDeletes,
    NeedsSkipChangeCommits,
    StopsAtSchemaChange,
    StopsAtNewTableId,
    Unknown,
    Unreadable,
}

impl StreamOutcome {
    pub fn of(table: &Table, commit_index: CommitIndex) -> Self {
        match redefinition(table, commit_index) {
            Some((old, new)) if old.metadata.id != new.metadata.id => Self::StopsAtNewTableId,
            Some((old, new)) if !is_read_compatible(old, new) => Self::StopsAtSchemaChange,
            _ => Self::of_files(table, commit_index),
        }
    }

    /// Returns what a stream does once it has been restarted with the commit's schema.
    pub fn of_files(table: &Table, commit_index: CommitIndex) -> Self {
        let is_unread = || table.index.unread.iter().any(|(path, _)| *path == commit_path(table.version(commit_index)));
        match table.commit(commit_index).effect {
            None if is_unread() => Self::Unreadable,
            None => Self::Unknown,
            Some(effect) if effect.removes_data && effect.adds_data => Self::NeedsSkipChangeCommits,
            Some(effect) if effect.removes_data => Self::NeedsIgnoreDeletes,
            Some(effect) if effect.adds_data => Self::Reads,
            Some(effect) if effect.only_rearranges() => Self::SkipsRearrangement,
            Some(_) => Self::NothingToRead,
        }
    }

    pub fn breaks(self) -> bool {
        !matches!(self, Self::Reads | Self::SkipsRearrangement | Self::NothingToRead | Self::Unknown | Self::Unreadable)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Reads => "reads",
            Self::SkipsRearrangement | Self::NothingToRead => "skips",
            Self::NeedsIgnoreDeletes => "needs ignoreDeletes",
            Self::NeedsSkipChangeCommits => "needs skipChangeCommits",
            Self::StopsAtSchemaChange => "stops at schema change",
            Self::StopsAtNewTableId => "stops at new table id",
            Self::Unknown | Self::Unreadable => "unknown",
        }
    }

    pub fn sentence(self) -> &'static str {
        match self {
            Self::Reads => "A stream reads the added files as new rows.",
            Self::SkipsRearrangement => "A stream skips this commit: it only rearranges rows.",
            Self::NothingToRead => "A stream passes over this commit: it changes no files.",
            Self::NeedsIgnoreDeletes => {
                "This commit deletes whole files. A stream stops here unless ignoreDeletes is on."
            }
            Self::NeedsSkipChangeCommits => {
                "This commit changes existing rows. A stream stops here unless skipChangeCommits is on."
            }
            Self::StopsAtSchemaChange => "This commit changes the schema. A stream stops here and must be restarted.",
            Self::StopsAtNewTableId => {
                "This commit gives the table another id. A stream stops here and needs a new checkpoint."
            }
            Self::Unknown => "The commit file is gone, so a stream cannot read this version.",
            Self::Unreadable => "The commit file cannot be read, so what a stream does here is unknown.",
        }
    }
}

fn redefinition(table: &Table, commit_index: CommitIndex) -> Option<(&Definition, &Definition)> {
    let commit = table.commit(commit_index);
    if !commit.effect?.sets_metadata {
        return None;
    }
    let before = table.commit(table.index.parent(commit_index)?);
    Some((before.definition.as_deref().ok()?, commit.definition.as_deref().ok()?))
}

pub fn changes_schema(table: &Table, commit_index: CommitIndex) -> bool {
    let Some((old, new)) = redefinition(table, commit_index) else { return false };
    if old.metadata.partition_columns != new.metadata.partition_columns {
        return true;
    }
    if old.metadata.schema_text == new.metadata.schema_text {
        return false;
    }
    match (old.schema(), new.schema()) {
        (Ok(old), Ok(new)) => !column_changes(&old.columns, &new.columns).is_empty(),
        _ => false,
    }
}

/// Whether a stream that started under `old` goes on under `new`.
fn is_read_compatible(old: &Definition, new: &Definition) -> bool {
    let is_mapped =
        |definition: &Definition| definition.schema().is_ok_and(|schema| schema.mapping != ColumnMapping::None);
    if old.metadata.partition_columns != new.metadata.partition_columns || (is_mapped(old) && !is_mapped(new)) {
        return false;
    }
    let schema = |definition: &Definition| -> Value {
        serde_json::from_str(definition.metadata.schema_text.as_deref().unwrap_or_default()).unwrap_or_default()
    };
    old.metadata.schema_text == new.metadata.schema_text || reads_as(&schema(old), &schema(new))
}

/// Spark ignores changes of order and comments, and nulls becoming forbidden. It stops if they become allowed.
fn reads_as(old: &Value, new: &Value) -> bool {
    let allows_more = |flag: &str| old[flag] == false && new[flag] != false;
    if ["nullable", "containsNull", "valueContainsNull"].into_iter().any(allows_more) {
        return false;
    }
    if let (Some(old), Some(new)) = (old["fields"].as_array(), new["fields"].as_array()) {
        let by_name: HashMap<_, &Value> = old.iter().map(|field| (names(field), field)).collect();
        let is_kept = |field: &Value| by_name.get(&names(field)).is_some_and(|old| reads_as(old, field));
        return old.len() == new.len() && new.iter().all(is_kept);
    }
    if let (Some(old), Some(new)) = (old.as_str(), new.as_str()) {
        return canonical_type_name(old) == canonical_type_name(new);
    }
    if !old.is_object() || !new.is_object() {
        return old == new;
    }
    ["type", "elementType", "keyType", "valueType", "sqlType"].iter().all(|part| reads_as(&old[part], &new[part]))
}

fn names(field: &Value) -> [String; 2] {
    let name = field["name"].as_str().unwrap_or_default();
    let physical = field["metadata"]["delta.columnMapping.physicalName"].as_str().unwrap_or(name);
    [name.to_lowercase(), physical.to_lowercase()]
}
