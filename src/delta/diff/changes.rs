//! Pairs deleted and inserted rows that share a key into updates.

use std::sync::Arc;

use arrow::array::{RecordBatch, UInt32Array};
use arrow::compute::take_record_batch;
use arrow::datatypes::SchemaRef;
use hashbrown::HashMap;
use roaring::RoaringTreemap;

use super::fingerprint;
use super::net::Net;
use crate::delta::rows::RowSource;
use crate::delta::rows::spool::{self, Spool};
use crate::delta::schema::find_name;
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

pub fn key_prints(batch: &RecordBatch, key: &[usize]) -> Result<Vec<u128>> {
    fingerprint::of_rows(batch.project(key)?.columns(), batch.num_rows())
}

impl Changes {
    pub fn pair(net: &Net, key: &[String], progress: &Progress) -> Result<Self> {
        let schema = net.inserted.schema();
        let names = schema.fields().iter().map(|field| field.name().as_str());
        let mut changes = Self {
            key: key.iter().map(|name| find_name(name.trim(), names.clone())).collect::<Result<_>>()?,
            before: Spool::new(schema.clone()),
            after: Spool::new(schema.clone()),
            inserted: net.inserted.clone(),
            deleted: net.deleted.clone(),
            changed: vec![RoaringTreemap::new(); schema.fields().len()],
            ambiguous: 0,
            copied: net.copied,
            schema: schema.clone(),
        };
        if key.is_empty() || net.deleted.count() == 0 || net.inserted.count() == 0 {
            return Ok(changes);
        }
        let (mut deleted, mut inserted) = (Spool::new(schema.clone()), Spool::new(schema));
        let portions = (net.deleted.bytes() + net.inserted.bytes()).div_ceil(PORTION_BYTES) as usize;
        if portions <= 1 {
            changes.pair_portion(&net.deleted.whole()?, &net.inserted.whole()?, &mut deleted, &mut inserted)?;
        } else {
            progress.begin("Pairing rows by key", net.deleted.count() + net.inserted.count() + portions as u64);
            let by_key = |batch: &RecordBatch| {
                progress.advance(batch.num_rows() as u64)?;
                Ok(key_prints(batch, &changes.key)?
                    .into_iter()
                    .map(|print| (print >> 64) as usize % portions)
                    .collect())
            };
            let deal = |side: &Spool| spool::deal(side.batches(), &side.schema(), portions, by_key);
            let (old, new) = rayon::join(|| deal(&net.deleted), || deal(&net.inserted));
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
        let (old_keys, new_keys) = (key_prints(old, &self.key)?, key_prints(new, &self.key)?);
        // For each key: how many old rows have it, how many new ones, and an old one.
        let mut holders: HashMap<u128, (u32, u32, u32)> = HashMap::with_capacity(old_keys.len());
        for (&key, row) in old_keys.iter().zip(0..) {
            holders.entry(key).or_insert((0, 0, row)).0 += 1;
        }
        let (mut before, mut after, mut arrived) = (Vec::new(), Vec::new(), Vec::new());
        new_keys.iter().for_each(|key| holders.get_mut(key).into_iter().for_each(|holder| holder.1 += 1));
        for (key, row) in new_keys.iter().zip(0..) {
            match holders.get(key) {
                Some(&(1, 1, old_row)) => {
                    before.push(old_row);
                    after.push(row);
                }
                _ => arrived.push(row),
            }
        }
        let gone = old_keys.iter().zip(0..).filter(|(key, _)| !matches!(holders[*key], (1, 1, _))).map(|(_, row)| row);
        let gone: Vec<u32> = gone.collect();
        let shared = holders.values().filter(|(old, new, _)| *new > 0 && old + new > 2);
        self.ambiguous += shared.map(|(old, new, _)| u64::from(old + new)).sum::<u64>();

        let take = |batch: &RecordBatch, rows: &[u32]| take_record_batch(batch, &UInt32Array::from(rows.to_vec()));
        gone.chunks(BLOCK_ROWS).try_for_each(|rows| deleted.push(take(old, rows)?))?;
        arrived.chunks(BLOCK_ROWS).try_for_each(|rows| inserted.push(take(new, rows)?))?;
        for (before, after) in before.chunks(BLOCK_ROWS).zip(after.chunks(BLOCK_ROWS)) {
            let (before, after, first) = (take(old, before)?, take(new, after)?, self.after.count());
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
