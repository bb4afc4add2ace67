//! Maps an old version's columns to the latest ones, and finds what a revert cannot give back.

use std::sync::Arc;

use deltaglass_core::model::schema::ColumnMapping;
use deltaglass_core::model::{Column, ColumnType, Schema};
use deltaglass_core::{Result, bail};
use deltaglass_query::diff::FileDiff;
use deltaglass_query::diff::align::{ColumnMatch, align, sources};
use deltaglass_query::diff::definition::{ColumnEdit, column_changes, counterparts};
use deltaglass_table::{CommitIndex, Snapshot, Table};
use itertools::Itertools;

pub const USE_RESTORE: &str = "Restore brings back a version with its schema.";

/// A commit that rewrote every file, and dropped a column or changed its physical name.
#[derive(Clone)]
struct Replacement {
    commit_index: CommitIndex,
    before: Arc<Schema>,
    after: Arc<Schema>,
}

/// A column keeps its physical name for life, except across a replacement, where it keeps its logical name.
#[derive(Clone)]
pub struct ColumnLineage(Vec<Replacement>);

impl ColumnLineage {
    pub fn since(table: &Table, first: CommitIndex) -> Self {
        let schema = |commit_index| table.commit(commit_index).definition.as_ref().ok()?.schema().ok();
        let replacement = |commit_index: CommitIndex| {
            let parent = commit_index.previous()?;
            let (before, after) = (schema(parent)?, schema(commit_index)?);
            if Arc::ptr_eq(&before, &after) {
                return None;
            }
            let drops =
                column_changes(&before.columns, &after.columns).iter().any(|change| change.edit == ColumnEdit::Dropped);
            let added = || FileDiff::between(&table.index, Some(parent), commit_index).added.len() as u64;
            let is_replacement =
                (drops || is_unmapped(&before, &after)) && added() == table.commit(commit_index).totals.files;
            is_replacement.then_some(Replacement { commit_index, before, after })
        };
        Self(first.through(table.last_index()).filter_map(replacement).collect())
    }

    pub fn has_replacement_after(&self, commit_index: CommitIndex) -> bool {
        self.0.iter().any(|replacement| replacement.commit_index > commit_index)
    }

    /// Returns the schema that reads the files of `snapshot` as `wanted`, the later schema at `commit_index`.
    pub fn schema_for(&self, snapshot: &Snapshot, wanted: &Schema, commit_index: CommitIndex) -> Result<Schema> {
        let mut columns = wanted.columns.clone();
        let between = self.0.iter().filter(|replacement| {
            snapshot.commit_index < replacement.commit_index && replacement.commit_index <= commit_index
        });
        for Replacement { before, after, .. } in between.rev() {
            let identity = if is_unmapped(before, after) { ColumnMatch::Named } else { ColumnMatch::StoredOrNamed };
            store_as_before(&mut columns, &before.columns, &after.columns, identity);
        }
        let own = snapshot.definition.readable_schema()?;
        let (schema, _) = align(&own, &Schema::new(columns, wanted.mapping), ColumnMatch::Stored);
        let is_cast = |column: &Column| column.kind.has(&|kind| matches!(kind, ColumnType::AsText(_)));
        let differs = |(then, now): &(&Column, &Column)| then.kind.arrow() != now.kind.arrow() || is_cast(then);
        if let Some((column, _)) = schema.columns.iter().zip(&wanted.columns).find(differs) {
            bail!(
                Unsupported,
                "the column {} had another type at version {}, and a revert converts no values.",
                column.name,
                snapshot.version(),
                hint = "{USE_RESTORE}"
            );
        }
        Ok(schema)
    }
}

/// Removing column mapping stores each column under its logical name, which may have been another's physical name.
fn is_unmapped(before: &Schema, after: &Schema) -> bool {
    before.mapping != ColumnMapping::None && after.mapping == ColumnMapping::None
}

/// Changes the physical names of `columns` from those in `after` to those in `before`.
fn store_as_before(columns: &mut [Column], before: &[Column], after: &[Column], identity: ColumnMatch) {
    let old_columns = sources(before, after, identity);
    let taken = old_columns.iter().flatten().map(|old| old.physical_name()).collect_vec();
    let places = counterparts(columns, after);
    for (column, place) in columns.iter_mut().zip(places) {
        match place.and_then(|at| Some((old_columns[at]?, &after[at]))) {
            Some((old, new)) => {
                column.physical.clone_from(&old.physical);
                store_fields_as_before(&mut column.kind, &old.kind, &new.kind, identity);
            }
            // The column did not exist then. No file has a column with the empty name, so it reads as null.
            None if taken.contains(&column.physical_name()) => column.physical = Some(String::new()),
            None => {}
        }
    }
}

fn store_fields_as_before(kind: &mut ColumnType, before: &ColumnType, after: &ColumnType, identity: ColumnMatch) {
    match (kind, before, after) {
        (ColumnType::Struct(fields), ColumnType::Struct(old), ColumnType::Struct(new)) => {
            store_as_before(fields, old, new, identity)
        }
        (ColumnType::Array(element), ColumnType::Array(old), ColumnType::Array(new)) => {
            store_fields_as_before(element, old, new, identity);
        }
        (ColumnType::Map(key, value), ColumnType::Map(old_key, old_value), ColumnType::Map(new_key, new_value)) => {
            store_fields_as_before(key, old_key, new_key, identity);
            store_fields_as_before(value, old_value, new_value, identity);
        }
        _ => {}
    }
}

/// The columns that differ when a version is read with another version's schema, by their dotted names.
#[derive(Default)]
pub struct ColumnFit {
    /// The version's own columns that are not read.
    pub lost: Vec<String>,
    /// The other version's columns that read as null.
    pub absent: Vec<String>,
    /// The version's own columns that are read under another name.
    pub renamed: Vec<String>,
}

impl ColumnFit {
    pub fn of(own: &Schema, read: &Schema) -> Self {
        let mut fit = Self::default();
        fit.add(&own.columns, &read.columns, "");
        fit
    }

    fn add(&mut self, own: &[Column], read: &[Column], prefix: &str) {
        let dotted = |column: &Column| format!("{prefix}{}", column.name);
        self.absent.extend(read.iter().filter(|column| column.physical.is_none()).map(dotted));
        for column in own {
            let Some(as_read) = read.iter().find(|read| read.physical == column.physical) else {
                self.lost.push(dotted(column));
                continue;
            };
            if as_read.name != column.name {
                self.renamed.push(dotted(column));
            }
            self.add_fields(&column.kind, &as_read.kind, &format!("{}.", dotted(column)));
        }
    }

    fn add_fields(&mut self, own: &ColumnType, read: &ColumnType, prefix: &str) {
        match (own, read) {
            (ColumnType::Struct(own), ColumnType::Struct(read)) => self.add(own, read, prefix),
            (ColumnType::Array(own), ColumnType::Array(read)) => self.add_fields(own, read, prefix),
            (ColumnType::Map(own_key, own_value), ColumnType::Map(key, value)) => {
                self.add_fields(own_key, key, prefix);
                self.add_fields(own_value, value, prefix);
            }
            _ => {}
        }
    }
}
