//! Pairs deleted and inserted rows that share a key into updates.

use std::sync::Arc;

use arrow::array::{RecordBatch, UInt32Array};
use arrow::compute::take_record_batch;
use arrow::datatypes::SchemaRef;
use hashbrown::HashMap;
use roaring::RoaringTreemap;

use super::fingerprint;
use super::row_diff::NetChange;
use crate::delta::model::schema::find_name;
use crate::delta::rows::RowSource;
use crate::delta::rows::spool::{self, Spool};
use crate::delta::{Progress, Result};

/// How much of both sides is paired at a time.
const PORTION_BYTES: u64 = 96 << 20;
const BLOCK_ROWS: usize = 4096;

pub struct Changes {
    pub schema: SchemaRef,
    pub key: Vec<usize>,
    /// Row N of `before` became row N of `after`.
    pub before: Spool,
    pub after: Spool,
    pub inserted: Arc<Spool>,
    pub deleted: Arc<Spool>,
    /// For each column, the updates that changed it.
    pub changed: Vec<RoaringTreemap>,
    /// Rows that stay inserts and deletes because their key is not unique.
    pub ambiguous: u64,
    pub copied: u64,
}

/// How many old and new rows have one key.
struct Holders {
    old: u32,
    new: u32,
    /// The first of the old ones.
    old_row: u32,
}

impl Holders {
    fn is_update(&self) -> bool {
        self.old == 1 && self.new == 1
    }
}

pub fn key_prints(batch: &RecordBatch, key: &[usize]) -> Result<Vec<u128>> {
    fingerprint::of_rows(batch.project(key)?.columns(), batch.num_rows())
}

impl Changes {
    pub fn pair(net_change: &NetChange, key: &[String], progress: &Progress) -> Result<Self> {
        let schema = net_change.inserted.schema();
        let names = schema.fields().iter().map(|field| field.name().as_str());
        let mut changes = Self {
            key: key.iter().map(|name| find_name(name.trim(), names.clone())).collect::<Result<_>>()?,
            before: Spool::new(schema.clone()),
            after: Spool::new(schema.clone()),
            inserted: net_change.inserted.clone(),
            deleted: net_change.deleted.clone(),
            changed: vec![RoaringTreemap::new(); schema.fields().len()],
            ambiguous: 0,
            copied: net_change.copied,
            schema: schema.clone(),
        };
        if key.is_empty() || net_change.deleted.count() == 0 || net_change.inserted.count() == 0 {
            return Ok(changes);
        }
        let mut deleted = Spool::new(schema.clone());
        let mut inserted = Spool::new(schema);
        let portions = (net_change.deleted.bytes() + net_change.inserted.bytes()).div_ceil(PORTION_BYTES) as usize;
        if portions <= 1 {
            changes.pair_portion(
                &net_change.deleted.whole()?,
                &net_change.inserted.whole()?,
                &mut deleted,
                &mut inserted,
            )?;
        } else {
            progress.begin(
                "Pairing rows by key",
                net_change.deleted.count() + net_change.inserted.count() + portions as u64,
            );
            let by_key = |batch: &RecordBatch| {
                progress.advance(batch.num_rows() as u64)?;
                Ok(key_prints(batch, &changes.key)?
                    .into_iter()
                    .map(|print| (print >> 64) as usize % portions)
                    .collect())
            };
            let deal = |side: &Spool| spool::deal(side.batches(), &side.schema(), portions, by_key);
            let (old, new) = rayon::join(|| deal(&net_change.deleted), || deal(&net_change.inserted));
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
        let mut holders: HashMap<u128, Holders> = HashMap::with_capacity(old_keys.len());
        for (&key, row) in old_keys.iter().zip(0..) {
            holders.entry(key).or_insert(Holders { old: 0, new: 0, old_row: row }).old += 1;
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

        let take = |batch: &RecordBatch, rows: &[u32]| take_record_batch(batch, &UInt32Array::from(rows.to_vec()));
        for rows in gone.chunks(BLOCK_ROWS) {
            deleted.push(take(old, rows)?)?;
        }
        for rows in arrived.chunks(BLOCK_ROWS) {
            inserted.push(take(new, rows)?)?;
        }
        for (before, after) in before.chunks(BLOCK_ROWS).zip(after.chunks(BLOCK_ROWS)) {
            let before = take(old, before)?;
            let after = take(new, after)?;
            let first = self.after.count();
            for (changed, (before, after)) in self.changed.iter_mut().zip(before.columns().iter().zip(after.columns()))
            {
                changed.extend(fingerprint::differing(before, after)?.set_indices().map(|row| first + row as u64));
            }
            self.before.push(before)?;
            self.after.push(after)?;
        }
        Ok(())
    }

    pub fn key_names(&self) -> Vec<String> {
        self.key.iter().map(|&column| self.schema.field(column).name().clone()).collect()
    }

    pub fn total(&self) -> u64 {
        self.after.count() + self.inserted.count() + self.deleted.count()
    }

    pub fn ambiguity_note(&self) -> Option<String> {
        (self.ambiguous > 0).then(|| {
            let rows = crate::words::count(self.ambiguous, "row");
            format!("{rows} share their key with another, so they stay inserts and deletes. Add a column to the key.")
        })
    }
}
