//! Pairs old and new rows by their row ids, in a table that tracks them.

use std::sync::Arc;

use deltaglass_core::model::row_tracking::{self, ROW_ID};
use deltaglass_core::{Progress, Result};
use deltaglass_table::Snapshot;

use super::changes::Changes;
use super::equality::Equality;
use super::files::FileDiff;
use super::matching::unordered;
use super::row_diff::{self, NetChange, SchemaPair, sides};
use crate::rows::{RowSource, Spool};

/// Returns `None` unless the ids show an update. An overwrite gives every row a new id, so only a key can pair those.
///
/// `net_change` must be the change from `from` to `to`.
pub fn changes(from: &Snapshot, to: &Snapshot, net_change: &NetChange, progress: &Progress) -> Result<Option<Changes>> {
    if net_change.deleted.count() == 0 || net_change.inserted.count() == 0 {
        return Ok(None);
    }
    changes_in([from, to], row_diff::schemas(from, to, &FileDiff::of(from, to))?, progress)
}

pub fn changes_in(versions: [&Snapshot; 2], schemas: SchemaPair, progress: &Progress) -> Result<Option<Changes>> {
    let diff = FileDiff::of(versions[0], versions[1]);
    let is_tracked = versions.iter().all(|version| row_tracking::is_enabled(&version.definition));
    if !is_tracked || diff.old().next().is_none() || diff.new_files().next().is_none() {
        return Ok(None);
    }
    let table = &versions[1].table;
    let with_id =
        |side: usize| Arc::new(schemas[side].with_columns([row_tracking::row_id(&versions[side].definition)]));
    let net_change = NetChange::of(table, sides(table, &diff, [0, 1].map(with_id), progress)?, progress)?;
    let paired = Changes::pair(&net_change, &[ROW_ID.into()], progress)?;
    if paired.after.count() == 0 {
        return Ok(None);
    }

    let own = schemas[1].all();
    let mut changes = Changes::new(schemas[1].arrow.clone(), Vec::new());
    for (before, after) in paired.before.batches().zip(paired.after.batches()) {
        changes.add_updates(before?.project(&own)?, after?.project(&own)?)?;
    }
    let without_ids = |rows: &Spool| -> Result<Spool> {
        let mut spool = Spool::new(schemas[1].arrow.clone());
        rows.batches().try_for_each(|batch| spool.push(batch?.project(&own)?))?;
        Ok(spool)
    };
    // A row that only has a new id has not changed.
    let left = [without_ids(&paired.deleted)?, without_ids(&paired.inserted)?];
    let [deleted, inserted] = unordered::match_spooled(left, &Equality::default(), progress)?.map(Arc::new);
    let copied = paired.copied + paired.inserted.count() - inserted.count();
    Ok(Some(Changes { deleted, inserted, copied, is_by_row_id: true, ..changes }))
}
