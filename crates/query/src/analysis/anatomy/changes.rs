//! Which rows a small commit changed, and which it only copied.

use std::sync::Arc;

use deltaglass_core::{Progress, Result, uninterrupted};
use deltaglass_table::{CommitIndex, Table, Totals};

use super::touched::{Touched, is_replayed};
use crate::diff::NetChange;
use crate::diff::pairing::{KeyChoice, pair};
use crate::rows::{Texts, texts};

/// A commit's rows are compared only up to this size, since the picture follows every step through the history.
const MAX_CELLS: u64 = 50_000;
const MAX_FILES: usize = 16;
pub const MAX_BYTES: u64 = 1 << 20;

pub struct RowChanges {
    pub before: Vec<Texts>,
    pub after: Vec<Texts>,
    pub inserted: Vec<Texts>,
    pub deleted: u64,
    pub copied: u64,
    /// The columns that name a row, then those that changed, and then the others.
    pub column_order: Vec<usize>,
}

impl RowChanges {
    /// Returns `None` if the commit is too large, or if its rows cannot be read.
    pub fn of(
        table: &Arc<Table>,
        commit_index: CommitIndex,
        touched: &Touched,
        progress: &Progress,
    ) -> Result<Option<Self>> {
        let files = touched.added.len() + touched.removed.len();
        if !(1..=MAX_FILES).contains(&files) || !is_replayed(table, commit_index) {
            return Ok(None);
        }
        Ok(uninterrupted(Self::compare(table, commit_index, touched, &progress.silent()))?.ok().flatten())
    }

    fn compare(
        table: &Arc<Table>,
        commit_index: CommitIndex,
        touched: &Touched,
        progress: &Progress,
    ) -> Result<Option<Self>> {
        let snapshot = table.snapshot(commit_index)?;
        let parent = snapshot.parent()?;
        let removed = parent.iter().flat_map(|parent| table.index.live_only_in(parent.commit_index, commit_index));
        let totals = Totals::of(removed.map(|id| snapshot.file(id)).chain(&touched.added));
        let columns = snapshot.readable_schema()?.columns.len() as u64;
        if totals.bytes() > MAX_BYTES || totals.rows().is_none_or(|rows| rows.saturating_mul(columns) > MAX_CELLS) {
            return Ok(None);
        }
        let net_change = NetChange::between(parent.as_ref(), &snapshot, progress)?;
        // Only a statement that can update a row makes an old row and a new one the same row.
        let updates = matches!(snapshot.commit().operation(), Some("UPDATE" | "MERGE" | "REVERT"));
        let key = if updates { KeyChoice::Automatic } else { KeyChoice::Columns(&[]) };
        let changes = pair(parent.as_ref(), &snapshot, &net_change, key, progress)?.changes;
        let mut rows = Self {
            before: texts(&changes.before.whole()?)?,
            after: texts(&changes.after.whole()?)?,
            inserted: texts(&changes.inserted.whole()?)?,
            deleted: changes.counts()[2],
            copied: changes.copied,
            column_order: changes.column_order(),
        };
        if snapshot.commit().operation() == Some("UPDATE") && rows.inserted.len() as u64 == rows.deleted {
            // An update inserts nothing, so these rows have changed their key. Only a single one has a known past.
            let is_single = rows.deleted == 1;
            rows.before.extend(if is_single { texts(&changes.deleted.whole()?)? } else { rows.inserted.clone() });
            rows.after.append(&mut rows.inserted);
            rows.deleted = 0;
        }
        Ok(Some(rows))
    }
}
