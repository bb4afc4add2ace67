//! Compares two tables, in their columns and in their rows.

use std::sync::Arc;

use deltaglass_core::model::{Column, ColumnType, Schema};
use deltaglass_core::{Progress, Result, bail, words};
use deltaglass_table::Snapshot;
use deltaglass_table::table::availability::require_on_disk;

use super::align::{ColumnMatch, align};
use super::definition::column_changes;
use super::equality::Equality;
use super::files::FileDiff;
use super::matching::unordered;
use super::row_diff::{NetChange, sides};
use crate::rows::Spool;

pub struct Comparison {
    /// The columns that both have, as the second table names them.
    pub schema: Arc<Schema>,
    from_schema: Arc<Schema>,
    from: Snapshot,
    to: Snapshot,
    pub schema_changes: Vec<String>,
}

impl Comparison {
    /// Reads no data file.
    pub fn of(from: &Snapshot, to: &Snapshot) -> Result<Self> {
        let old = from.readable_schema()?;
        let new = to.readable_schema()?;
        let (from_schema, schema) = align(&old, &new, ColumnMatch::Named);
        if schema.columns.is_empty() {
            bail!(
                Invalid,
                "{} and {} have no column in common.",
                from.table.address(),
                to.table.address(),
                hint = "Compare two tables of the same kind, such as staging and production."
            );
        }
        let changes = column_changes(&by_name(&old.columns), &by_name(&new.columns));
        let mut schema_changes: Vec<String> =
            changes.iter().map(|change| format!("The other table {change}.")).collect();
        let [old_partitions, new_partitions] = [from, to].map(|side| &side.definition.metadata.partition_columns);
        if old_partitions != new_partitions {
            let [old, new] = [old_partitions, new_partitions].map(words::list);
            schema_changes.push(format!("The other table is partitioned by {new}, and this one by {old}."));
        }
        let (from, to) = (from.clone(), to.clone());
        Ok(Self { schema: schema.into(), from_schema: from_schema.into(), from, to, schema_changes })
    }

    /// The rows that only the first table has count as deleted, and those of only the second as inserted.
    pub fn rows(&self, progress: &Progress) -> Result<NetChange> {
        for side in [&self.from, &self.to] {
            require_on_disk(side, side.files(), progress).map_err(|error| error.context(side.table.name()))?;
        }
        let rows = [&self.from, &self.to].map(|side| side.totals().rows().unwrap_or(0));
        progress.begin("Reading both tables", rows[0].saturating_add(rows[1]));
        let (old, new) = rayon::join(
            || all_rows(&self.from, &self.from_schema, progress),
            || all_rows(&self.to, &self.schema, progress),
        );
        let [deleted, inserted] = unordered::match_spooled([old?, new?], &Equality::default(), progress)?.map(Arc::new);
        Ok(NetChange { deleted, inserted, copied: 0 })
    }
}

fn all_rows(snapshot: &Snapshot, schema: &Arc<Schema>, progress: &Progress) -> Result<Spool> {
    let diff = FileDiff::between(&snapshot.table.index, None, snapshot.commit_index);
    let [_, rows] = sides(&snapshot.table, &diff, [schema.clone(), schema.clone()], progress)?;
    rows.spool(&snapshot.table, progress)
}

/// Drops the physical names, since two tables store a column under unrelated ones.
fn by_name(columns: &[Column]) -> Vec<Column> {
    fn kind_by_name(kind: &ColumnType) -> ColumnType {
        match kind {
            ColumnType::Struct(fields) => ColumnType::Struct(by_name(fields)),
            ColumnType::Array(element) => ColumnType::Array(kind_by_name(element).into()),
            ColumnType::Map(key, value) => ColumnType::Map(kind_by_name(key).into(), kind_by_name(value).into()),
            other => other.clone(),
        }
    }
    columns.iter().map(|column| Column::plain(&column.name, kind_by_name(&column.kind))).collect()
}
