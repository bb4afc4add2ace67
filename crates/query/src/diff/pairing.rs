//! Pairs deleted and inserted rows that share a key into updates.

use arrow::array::RecordBatch;
use deltaglass_core::{Progress, Result};
use deltaglass_table::{CommitIndex, Snapshot};
use hashbrown::HashMap;

use super::changes::{BLOCK_ROWS, Changes, key_prints, take};
use super::row_diff::NetChange;
use super::{key, tracked};
use crate::rows::{RowSource, Spool, spool};

/// The size of the rows, from both sides together, that are paired at a time.
const PORTION_BYTES: u64 = 96 << 20;

/// The user's choice of how to pair old and new rows.
#[derive(Clone, Copy)]
pub enum KeyChoice<'a> {
    /// Pairs by these columns. If there are none, no rows are paired.
    Columns(&'a [String]),
    /// Pairs by row ids if the table tracks them, and otherwise not at all.
    RowIds,
    /// Pairs by row ids if the table tracks them, and otherwise by a suggested key.
    Automatic,
}

pub struct Paired {
    pub changes: Changes,
    /// A phrase that tells the user where the key came from.
    pub reason: &'static str,
}

/// Pairs the `net_change` that leads to `to`. `from` is `None` for version 0, and for rows of another table.
pub fn pair(
    from: Option<&Snapshot>,
    to: &Snapshot,
    net_change: &NetChange,
    choice: KeyChoice<'_>,
    progress: &Progress,
) -> Result<Paired> {
    if let Some(from) = from
        && !matches!(choice, KeyChoice::Columns(_))
        && let Some(changes) = tracked::changes(from, to, net_change, progress)?
    {
        return Ok(Paired { changes, reason: "which the table tracks" });
    }
    let chosen = match choice {
        KeyChoice::Columns(columns) => Some(columns),
        KeyChoice::RowIds => Some(&[][..]),
        KeyChoice::Automatic => None,
    };
    let start = from.map_or(CommitIndex::FIRST, |from| from.commit_index);
    let commits = start.min(to.commit_index).next().through(start.max(to.commit_index));
    let key = key::choose(chosen, &to.table, commits, net_change)?;
    Ok(Paired { changes: Changes::pair(net_change, &key.columns, progress)?, reason: key.reason })
}

/// The numbers of old and new rows that have one key.
struct KeyCounts {
    old: u32,
    new: u32,
    /// The position of the first old row.
    old_row: u32,
}

impl KeyCounts {
    fn is_update(&self) -> bool {
        self.old == 1 && self.new == 1
    }
}

impl Changes {
    pub fn pair(net_change: &NetChange, key: &[String], progress: &Progress) -> Result<Self> {
        let schema = net_change.inserted.schema();
        let mut changes = Self {
            inserted: net_change.inserted.clone(),
            deleted: net_change.deleted.clone(),
            copied: net_change.copied,
            ..Self::new(schema.clone(), key::positions(key, &schema)?)
        };
        if key.is_empty() || net_change.deleted.count() == 0 || net_change.inserted.count() == 0 {
            return Ok(changes);
        }
        let mut deleted = Spool::new(schema.clone());
        let mut inserted = Spool::new(schema);
        let portions = (net_change.deleted.bytes() + net_change.inserted.bytes()).div_ceil(PORTION_BYTES) as usize;
        if portions <= 1 {
            let old = net_change.deleted.whole()?;
            let new = net_change.inserted.whole()?;
            changes.pair_portion(&old, &new, &mut deleted, &mut inserted)?;
        } else {
            let rows = net_change.deleted.count() + net_change.inserted.count();
            progress.begin("Pairing rows by key", rows + portions as u64);
            let by_key = |batch: &RecordBatch| {
                progress.advance(batch.num_rows() as u64)?;
                let prints = key_prints(batch, &changes.key)?;
                Ok(prints.into_iter().map(|print| (print >> 64) as usize % portions).collect())
            };
            let distribute = |side: &Spool| spool::distribute(side.batches(), &side.schema(), portions, by_key);
            let (old, new) = rayon::join(|| distribute(&net_change.deleted), || distribute(&net_change.inserted));
            for (old, new) in old?.into_iter().zip(new?) {
                changes.pair_portion(&old.whole()?, &new.whole()?, &mut deleted, &mut inserted)?;
                progress.advance(1)?;
            }
        }
        Ok(Self { deleted: deleted.into(), inserted: inserted.into(), ..changes })
    }

    fn pair_portion(
        &mut self,
        old: &RecordBatch,
        new: &RecordBatch,
        deleted: &mut Spool,
        inserted: &mut Spool,
    ) -> Result<()> {
        let old_keys = key_prints(old, &self.key)?;
        let new_keys = key_prints(new, &self.key)?;
        let mut holders: HashMap<u128, KeyCounts> = HashMap::with_capacity(old_keys.len());
        for (&key, row) in old_keys.iter().zip(0..) {
            holders.entry(key).or_insert(KeyCounts { old: 0, new: 0, old_row: row }).old += 1;
        }
        for key in &new_keys {
            if let Some(holders) = holders.get_mut(key) {
                holders.new += 1;
            }
        }
        let mut before = Vec::new();
        let mut after = Vec::new();
        let mut arrived = Vec::new();
        for (key, row) in new_keys.iter().zip(0..) {
            match holders.get(key) {
                Some(holders) if holders.is_update() => {
                    before.push(holders.old_row);
                    after.push(row);
                }
                _ => arrived.push(row),
            }
        }
        let mut gone = Vec::new();
        for (key, row) in old_keys.iter().zip(0..) {
            if !holders[key].is_update() {
                gone.push(row);
            }
        }
        for holders in holders.values() {
            if holders.new > 0 && !holders.is_update() {
                self.ambiguous += u64::from(holders.old + holders.new);
            }
        }

        for rows in gone.chunks(BLOCK_ROWS) {
            deleted.push(take(old, rows)?)?;
        }
        for rows in arrived.chunks(BLOCK_ROWS) {
            inserted.push(take(new, rows)?)?;
        }
        for (before, after) in before.chunks(BLOCK_ROWS).zip(after.chunks(BLOCK_ROWS)) {
            self.add_updates(take(old, before)?, take(new, after)?)?;
        }
        Ok(())
    }
}
