//! The commits to revert, and what they did to the rows, in the latest version's columns.

use std::sync::Arc;

use deltaglass_core::model::{Column, ColumnType, Schema, row_tracking, same_name};
use deltaglass_core::{ErrorKind, Progress, Result, Version, bail, words};
use deltaglass_query::diff::row_diff::sides;
use deltaglass_query::diff::{Equality, FileDiff, NetChange};
use deltaglass_query::rows::RowSource;
use deltaglass_table::table::availability::require_present;
use deltaglass_table::{CommitIndex, Snapshot, Table};
use itertools::Itertools;

use super::columns::{ColumnFit, ColumnLineage, USE_RESTORE};

/// A version, with the schema that reads its files as the latest version's columns.
#[derive(Clone)]
pub struct AlignedVersion {
    pub snapshot: Snapshot,
    pub schema: Arc<Schema>,
}

#[derive(Clone)]
pub struct Commits {
    pub first: CommitIndex,
    /// This is `None` if the first commit is version 0.
    pub before: Option<AlignedVersion>,
    pub after: AlignedVersion,
    pub now: AlignedVersion,
    /// The latest columns that already existed after the commits. Comparisons ignore the others.
    pub compared: Vec<usize>,
    pub files: FileDiff,
    /// This equality decides whether a cell has changed.
    pub same_value: Equality,
    /// This equality decides whether two rows have the same key.
    pub same_key: Equality,
    pub(super) lineage: ColumnLineage,
}

impl AlignedVersion {
    /// Returns this version's own definition of each of the latest columns.
    pub fn own_columns(&self) -> Result<Vec<Option<Column>>> {
        let own = self.snapshot.definition.readable_schema()?;
        let find = |read: &Column| own.columns.iter().find(|own| own.physical == read.physical).cloned();
        Ok(self.schema.columns.iter().map(find).collect())
    }

    pub fn fit(&self) -> Result<ColumnFit> {
        Ok(ColumnFit::of(&*self.snapshot.definition.readable_schema()?, &self.schema))
    }

    fn with_row_ids(&self) -> Self {
        let schema = self.schema.with_columns([row_tracking::row_id(&self.snapshot.definition)]);
        Self { snapshot: self.snapshot.clone(), schema: schema.into() }
    }
}

impl Commits {
    pub fn new(latest: &Snapshot, first: CommitIndex, last: CommitIndex) -> Result<Self> {
        let table = &latest.table;
        if first > last {
            let [first, last] = [first, last].map(|commit_index| table.version(commit_index));
            bail!(Invalid, "version {first} is after {last}.", hint = "Name the first commit, and then the last.");
        }
        let parent = table.snapshot(first)?.parent()?;
        if parent.is_none() && table.version(first) > 0 {
            bail!(
                Missing,
                "the log cannot rebuild the version before {}, so what that commit changed is unknown.",
                table.version(first),
                hint = "Revert a later commit."
            );
        }
        let today = latest.definition.readable_schema()?;
        let lineage = ColumnLineage::since(table, first);
        let reading = |snapshot: Snapshot| -> Result<AlignedVersion> {
            Ok(AlignedVersion { schema: lineage.schema_for(&snapshot, &today, latest.commit_index)?.into(), snapshot })
        };
        let after = reading(table.snapshot(last)?)?;
        let before = parent.map(reading).transpose()?;
        let shares_no_column =
            |reading: &AlignedVersion| reading.schema.columns.iter().all(|column| column.physical.is_none());
        if before.iter().chain([&after]).any(|reading| reading.snapshot.totals().files > 0 && shares_no_column(reading))
        {
            bail!(Unsupported, "the table has none of the columns that those rows had.", hint = "{USE_RESTORE}");
        }
        let same_value = Equality::of_values(&[&after.schema, &today]);
        Ok(Self {
            compared: after.schema.columns.iter().positions(|column| column.physical.is_some()).collect(),
            files: FileDiff::between(&table.index, before.as_ref().map(|before| before.snapshot.commit_index), last),
            same_key: same_value.of_keys(&today),
            now: AlignedVersion { snapshot: latest.clone(), schema: today },
            first,
            before,
            after,
            same_value,
            lineage,
        })
    }

    /// Appends each row's id as one more column.
    pub fn with_row_ids(&self) -> Self {
        Self {
            before: self.before.as_ref().map(AlignedVersion::with_row_ids),
            after: self.after.with_row_ids(),
            now: self.now.with_row_ids(),
            compared: [&self.compared[..], &[self.now.schema.columns.len()]].concat(),
            ..self.clone()
        }
    }

    pub fn has_row_ids(&self) -> bool {
        self.now.schema.columns.last().is_some_and(|column| column.kind == ColumnType::RowId)
    }

    /// Aligns a version with the latest columns. It must be no older than the version before the commits.
    pub fn reading(&self, snapshot: Snapshot) -> Result<AlignedVersion> {
        let latest = &self.now.snapshot;
        let schema = self.lineage.schema_for(&snapshot, &*latest.definition.readable_schema()?, latest.commit_index)?;
        let reading = AlignedVersion { snapshot, schema: schema.into() };
        Ok(if self.has_row_ids() { reading.with_row_ids() } else { reading })
    }

    pub fn table(&self) -> &Arc<Table> {
        &self.now.snapshot.table
    }

    /// Whether the commits changed the definition of a table that existed.
    pub fn sets_metadata(&self) -> bool {
        let after = &self.after.snapshot.definition;
        self.before.as_ref().is_some_and(|before| !before.snapshot.definition.is_same(after))
    }

    pub fn last(&self) -> CommitIndex {
        self.after.snapshot.commit_index
    }

    pub fn commit_indexes(&self) -> impl DoubleEndedIterator<Item = CommitIndex> + use<> {
        self.first.through(self.last())
    }

    pub fn later_commits(&self) -> impl DoubleEndedIterator<Item = CommitIndex> + ExactSizeIterator + use<> {
        self.last().next().through(self.now.snapshot.commit_index)
    }

    pub fn versions(&self) -> [Version; 2] {
        [self.first, self.last()].map(|commit_index| self.table().version(commit_index))
    }

    /// Names the commits, as in `version 47` or `versions 47 to 49`.
    pub fn name(&self) -> String {
        words::versions(self.commit_indexes().map(|commit_index| self.table().version(commit_index)))
    }

    /// The version for reading the files that the commits removed. If there is no version before, they removed none.
    pub fn old(&self) -> &AlignedVersion {
        self.before.as_ref().unwrap_or(&self.after)
    }

    /// The columns that tell rows apart: the key, or else all that are compared.
    pub fn identity<'a>(&'a self, key: &'a [usize]) -> &'a [usize] {
        if key.is_empty() { &self.compared } else { key }
    }

    /// Compares the rows even if a commit claims only to rearrange them, since a faulty one can lose or double rows.
    pub fn net_change(&self, progress: &Progress) -> Result<NetChange> {
        let old = &self.old().snapshot;
        let new = &self.after.snapshot;
        let on_disk = require_present(old, self.files.old().map(|id| old.file(id)), progress)
            .and_then(|()| require_present(new, self.files.new_files().map(|id| new.file(id)), progress));
        on_disk.map_err(|error| match error.kind {
            ErrorKind::Missing => error
                .context(format_args!("cannot revert {}, whose files were vacuumed or lost", self.name()))
                .with_hint("Nothing was changed. Put the files back from a backup, and try again."),
            _ => error,
        })?;
        let schemas = [self.old().schema.clone(), self.after.schema.clone()];
        let sides = sides(self.table(), &self.files, schemas, progress)?;
        NetChange::of(self.table(), sides, progress)?.by(&self.same_value, progress)
    }

    /// Compares the columns before the commits with those after them. `lost` lacks the columns that are back.
    pub fn own_column_changes(&self) -> Result<ColumnFit> {
        let Some(before) = &self.before else { return Ok(ColumnFit::default()) };
        let own = before.snapshot.definition.readable_schema()?;
        let afterwards = self.after.snapshot.definition.readable_schema()?;
        let mut fit = ColumnFit::of(&own, &self.lineage.schema_for(&before.snapshot, &afterwards, self.last())?);
        let still_lost = before.fit()?.lost;
        fit.lost.retain(|name| still_lost.contains(name));
        Ok(fit)
    }

    /// Refuses if values would be lost with a column. Returns the columns that were dropped after the commits.
    pub fn check_columns(&self, net_change: &NetChange, progress: &Progress) -> Result<Vec<String>> {
        let Some(before) = self.before.as_ref().filter(|before| before.snapshot.totals().files > 0) else {
            return Ok(Vec::new());
        };
        let refuse = |cause: String| -> Result<Vec<String>> {
            bail!(Unsupported, "{cause}, so a revert cannot give the rows back as they were.", hint = "{USE_RESTORE}")
        };
        let name = self.name();
        let afterwards = self.after.snapshot.definition.readable_schema()?;
        let by_commits = self.own_column_changes()?;
        if !by_commits.lost.is_empty() {
            bail!(
                Unsupported,
                "{name} dropped {}, which must come back before any rows do.",
                words::list(by_commits.lost),
                hint = "Bring that back alone first, with --column."
            );
        }

        let ColumnFit { lost, absent, .. } = self.after.fit()?;
        if lost.is_empty() {
            return Ok(lost);
        }
        let names = words::list(&lost);
        if net_change.is_empty() {
            let in_own_columns = NetChange::between(Some(&before.snapshot), &self.after.snapshot, progress)?;
            if !in_own_columns.by(&Equality::of_values(&[&afterwards]), progress)?.is_empty() {
                return refuse(format!("all that {name} changed is in {names}, which a later commit took away"));
            }
        }
        // The values may live on in the newer column, where nothing says which are the commits' own.
        let has_successor = |new: &String| {
            self.lineage.has_replacement_after(self.last()) || lost.iter().any(|old| same_name(old, new))
        };
        if net_change.deleted.count() > 0 && absent.iter().any(has_successor) {
            return refuse(format!("a later commit replaced {names} by {}", words::list(absent)));
        }
        Ok(lost)
    }
}
