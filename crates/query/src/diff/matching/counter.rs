//! Matches equal fingerprints from two sides, in bounded memory, and reports which rows are left.
//!
//! Rows are numbered across both sides, the old side first.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use arrow::buffer::{BooleanBuffer, Buffer};
use deltaglass_core::{Progress, Result};
use hashbrown::HashTable;
use parking_lot::Mutex;
use rayon::prelude::*;

use crate::rows::spool::ScratchFile;

const BUCKETS: usize = 512;
/// An entry is a 16-byte fingerprint and a 4-byte row number.
const ENTRY: usize = 20;
const BLOCK: usize = ENTRY * 800;
const MEMORY: usize = 448 << 20;

enum Block {
    Held(Vec<u8>),
    Spilled(Range<u64>),
}

pub struct RowCounter {
    buckets: Vec<Mutex<Vec<Block>>>,
    held: AtomicUsize,
    scratch: ScratchFile,
}

/// One thread's unfinished blocks.
pub struct Feeder<'a> {
    counter: &'a RowCounter,
    open: Vec<Vec<u8>>,
}

impl Feeder<'_> {
    pub fn add(&mut self, prints: &[u128], first_row: u32) -> Result<()> {
        for (print, row) in prints.iter().zip(first_row..) {
            let bucket = (print >> 64) as usize % BUCKETS;
            let mut entry = [0; ENTRY];
            entry[..16].copy_from_slice(&print.to_le_bytes());
            entry[16..].copy_from_slice(&row.to_le_bytes());
            let block = &mut self.open[bucket];
            block.extend_from_slice(&entry);
            if block.len() == BLOCK {
                self.counter.keep(bucket, std::mem::replace(block, Vec::with_capacity(BLOCK)))?;
            }
        }
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        for (bucket, block) in self.open.into_iter().enumerate() {
            self.counter.keep(bucket, block)?;
        }
        Ok(())
    }
}

struct Count {
    print: u128,
    /// The number of new rows minus the number of old ones.
    surplus: i64,
    last_row: u32,
}

impl RowCounter {
    pub fn new() -> Self {
        Self {
            buckets: (0..BUCKETS).map(|_| Mutex::default()).collect(),
            held: AtomicUsize::new(0),
            scratch: ScratchFile::default(),
        }
    }

    pub fn feeder(&self) -> Feeder<'_> {
        Feeder { counter: self, open: vec![Vec::new(); BUCKETS] }
    }

    fn keep(&self, bucket: usize, block: Vec<u8>) -> Result<()> {
        let fits = self.held.fetch_add(block.capacity(), Relaxed) < MEMORY;
        let block = if fits { Block::Held(block) } else { Block::Spilled(self.scratch.append(&block)?) };
        self.buckets[bucket].lock().push(block);
        Ok(())
    }

    fn each_entry(&self, blocks: &[Block], mut visit: impl FnMut(u128, u32)) -> Result<()> {
        for block in blocks {
            let content = match block {
                Block::Held(content) => content,
                Block::Spilled(place) => &self.scratch.read(place)?,
            };
            for entry in content.as_chunks::<ENTRY>().0 {
                let [print @ .., a, b, c, d] = *entry;
                visit(u128::from_le_bytes(print), u32::from_le_bytes([a, b, c, d]));
            }
        }
        Ok(())
    }

    /// Returns a bit for each of the `rows`, which is set if no row of the other side matches it.
    pub fn unmatched(self, old_rows: u32, rows: u32, progress: &Progress) -> Result<BooleanBuffer> {
        let bits: Vec<AtomicU64> = (0..rows.div_ceil(64)).map(|_| AtomicU64::new(0)).collect();
        let mark_unmatched = |row: u32| bits[row as usize / 64].fetch_or(1 << (row % 64), Relaxed);
        let sign = |row: u32| if row < old_rows { -1 } else { 1 };
        progress.begin("Matching rows", BUCKETS as u64);
        self.buckets.par_iter().try_for_each_init(HashTable::<Count>::new, |counts, blocks| {
            let blocks = std::mem::take(&mut *blocks.lock());
            counts.clear();
            self.each_entry(&blocks, |print, row| {
                let entry = counts.entry(print as u64, |count| count.print == print, |count| count.print as u64);
                let count = entry.or_insert(Count { print, surplus: 0, last_row: row }).into_mut();
                count.surplus += sign(row);
                count.last_row = row;
            })?;
            // Nearly always one row is left over, and it is the last one seen. Duplicates take a second pass.
            counts.retain(|count| {
                let is_settled = count.surplus == sign(count.last_row);
                if is_settled {
                    mark_unmatched(count.last_row);
                }
                count.surplus != 0 && !is_settled
            });
            if !counts.is_empty() {
                self.each_entry(&blocks, |print, row| {
                    if let Some(count) = counts
                        .find_mut(print as u64, |count| count.print == print && count.surplus.signum() == sign(row))
                    {
                        count.surplus -= sign(row);
                        mark_unmatched(row);
                    }
                })?;
            }
            progress.advance(1)
        })?;
        let words: Vec<u64> = bits.into_iter().map(|word| word.into_inner().to_le()).collect();
        Ok(BooleanBuffer::new(Buffer::from_vec(words), 0, rows as usize))
    }
}
