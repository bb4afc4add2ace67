//! Counts each distinct key exactly, in bounded memory, by sorting runs of keys and merging them.

use std::cell::RefCell;
use std::ops::Range;

use arrow::buffer::Buffer;
use arrow::datatypes::{ArrowNativeType, ToByteSlice};
use deltaglass_core::{Progress, Result};
use itertools::Itertools;

use crate::rows::spool::ScratchFile;

/// A run is written, and read back, this many distinct keys at a time.
const BLOCK_KEYS: usize = 8192;
/// A run with no more distinct keys than this stays in memory.
const HELD_KEYS: usize = 256;

/// Where the keys of one column may wait.
pub struct Room<'a> {
    pub bytes: usize,
    pub scratch: ScratchFile,
    pub progress: &'a Progress,
}

enum Block<K> {
    Held(Vec<(K, u32)>),
    /// The keys come first, and then their counts.
    Spilled(Range<u64>),
}

#[derive(Default)]
pub struct Tally<K> {
    pending: Vec<K>,
    runs: Vec<Vec<Block<K>>>,
}

impl<K: ArrowNativeType + Ord + Into<i128>> Tally<K> {
    pub fn extend(&mut self, keys: impl Iterator<Item = K>, room: &Room<'_>) -> Result<()> {
        let capacity = (room.bytes / size_of::<K>()).max(BLOCK_KEYS);
        for key in keys {
            if self.pending.len() == capacity {
                self.end_run(room)?;
            }
            self.pending.push(key);
        }
        Ok(())
    }

    fn end_run(&mut self, room: &Room<'_>) -> Result<()> {
        self.pending.sort_unstable();
        let mut run = Vec::new();
        let mut counted = counted(&self.pending).peekable();
        while counted.peek().is_some() {
            let (keys, counts): (Vec<K>, Vec<u32>) = counted.by_ref().take(BLOCK_KEYS).unzip();
            run.push(match keys.len() {
                ..=HELD_KEYS => Block::Held(keys.into_iter().zip(counts).collect()),
                _ => Block::Spilled(room.scratch.append(&[keys.to_byte_slice(), counts.to_byte_slice()].concat())?),
            });
        }
        drop(counted);
        self.runs.push(run);
        self.pending.clear();
        Ok(())
    }

    /// Visits each distinct key with its count, in ascending order, and empties the tally.
    pub fn drain(&mut self, room: &Room<'_>, mut visit: impl FnMut(i128, u64)) -> Result<()> {
        let Self { mut pending, runs } = std::mem::take(self);
        pending.sort_unstable();
        let failure = RefCell::new(None);
        let read = |block: Block<K>| {
            block.read(room).unwrap_or_else(|error| {
                failure.replace(Some(error));
                Vec::new()
            })
        };
        let earlier = runs.into_iter().map(|run| run.into_iter().flat_map(read)).kmerge();
        let all = earlier.merge(counted(&pending)).map(|(key, count)| (key, u64::from(count)));
        let join = |a: (K, u64), b: (K, u64)| if a.0 == b.0 { Ok((a.0, a.1 + b.1)) } else { Err((a, b)) };
        all.coalesce(join).for_each(|(key, count)| visit(key.into(), count));
        failure.into_inner().map_or(Ok(()), Err)
    }
}

fn counted<K: Copy + Eq>(sorted: &[K]) -> impl Iterator<Item = (K, u32)> {
    sorted.chunk_by(K::eq).map(|same| (same[0], same.len() as u32))
}

impl<K: ArrowNativeType> Block<K> {
    fn read(self, room: &Room<'_>) -> Result<Vec<(K, u32)>> {
        room.progress.check()?;
        let place = match self {
            Self::Held(entries) => return Ok(entries),
            Self::Spilled(place) => place,
        };
        // Arrow's buffer aligns the bytes.
        let bytes = Buffer::from_slice_ref(room.scratch.read(&place)?);
        let end_of_keys = bytes.len() / (size_of::<K>() + size_of::<u32>()) * size_of::<K>();
        let (keys, counts) = (bytes.slice_with_length(0, end_of_keys), bytes.slice(end_of_keys));
        Ok(keys.typed_data::<K>().iter().copied().zip(counts.typed_data::<u32>().iter().copied()).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_that_spill_in_many_runs_are_counted_exactly() {
        let mut random = fastrand::Rng::with_seed(1);
        let keys = Vec::from_iter((0..100_000).map(|_| random.i64(-20_000..20_000)));
        let room = Room { bytes: 0, scratch: ScratchFile::default(), progress: &Progress::default() };
        let mut tally = Tally::default();
        tally.extend(keys.iter().copied(), &room).unwrap();
        let mut counted = Vec::new();
        tally.drain(&room, |key, count| counted.push((key as i64, count as usize))).unwrap();
        assert!(room.scratch.size().unwrap() > 0);
        assert_eq!(counted, keys.into_iter().counts().into_iter().sorted().collect_vec());
    }
}
