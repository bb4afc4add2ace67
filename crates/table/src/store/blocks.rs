//! The ranges of objects that are in memory or on their way, so that none is asked for twice.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use deltaglass_core::Result;
use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use hashbrown::HashMap;
use parking_lot::Mutex;

use crate::bucket::{Block, Object, ObjectUrl};

/// The limit applies to each open table.
const MAX_BYTES: u64 = 192 << 20;
/// A block's bookkeeping takes about this many bytes.
const OVERHEAD: u64 = 1024;

pub type PendingBlock = Shared<BoxFuture<'static, Result<Block>>>;

#[derive(Clone, Default)]
pub struct Blocks(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    listed: HashMap<ObjectUrl, Object>,
    /// Blocks are keyed by their start offsets. Those of one object never overlap.
    files: HashMap<ObjectUrl, BTreeMap<u64, CachedBlock>>,
    /// An upper bound on the bytes that are held.
    bytes: u64,
    uses: u64,
}

struct CachedBlock {
    end: u64,
    block: PendingBlock,
    last_use: u64,
}

impl CachedBlock {
    /// A shared future has an outcome only once someone has polled it.
    fn outcome(&self) -> Option<Result<Block>> {
        self.block.peek().cloned().or_else(|| self.block.clone().now_or_never())
    }

    fn has_failed(&self) -> bool {
        self.block.peek().is_none_or(Result::is_err) && self.outcome().is_some_and(|outcome| outcome.is_err())
    }
}

impl Blocks {
    /// Records what a listing says of an object, or that it is gone.
    pub fn note(&self, url: ObjectUrl, object: Option<Object>) {
        let state = &mut *self.0.lock();
        if state.listed.get(&url) != object.as_ref() || object.is_none() {
            state.files.remove(&url);
            match object {
                Some(object) => state.listed.insert(url, object),
                None => state.listed.remove(&url),
            };
        }
    }

    pub fn listed(&self, url: &ObjectUrl) -> Option<Object> {
        self.0.lock().listed.get(url).cloned()
    }

    pub fn discard(&self, url: &ObjectUrl) {
        self.0.lock().files.remove(url);
    }

    pub fn clear(&self) {
        *self.0.lock() = State::default();
    }

    /// Returns the start offset and the block, perhaps still loading, that holds a byte.
    pub fn find(&self, url: &ObjectUrl, offset: u64) -> Option<(u64, PendingBlock)> {
        let state = &mut *self.0.lock();
        let (&start, held) = state.files.get_mut(url)?.range_mut(..=offset).next_back()?;
        state.uses += 1;
        held.last_use = state.uses;
        (offset < held.end && !held.has_failed()).then(|| (start, held.block.clone()))
    }

    /// Calls `fetch` for each part of a range that is absent or has failed. Returns the block of its first byte.
    pub fn request(
        &self,
        url: &ObjectUrl,
        range: Range<u64>,
        fetch: impl Fn(Range<u64>) -> BoxFuture<'static, Result<Block>>,
    ) -> Option<(u64, PendingBlock)> {
        let state = &mut *self.0.lock();
        state.make_room();
        state.uses += 1;
        let blocks = state.files.entry(url.clone()).or_default();
        let mut first = None;
        let mut at = range.start;
        while at < range.end {
            let covering = blocks.range(..=at).next_back().filter(|(_, held)| at < held.end);
            let start = match covering.map(|(&start, held)| (start, held.has_failed())) {
                Some((start, false)) => start,
                Some((start, true)) => {
                    blocks.remove(&start);
                    continue;
                }
                None => {
                    let end = blocks.range(at..range.end).next().map_or(range.end, |(&next, _)| next);
                    blocks.insert(at, CachedBlock { end, block: fetch(at..end).shared(), last_use: 0 });
                    state.bytes += end - at + OVERHEAD;
                    at
                }
            };
            let held = blocks.get_mut(&start)?;
            held.last_use = state.uses;
            first.get_or_insert_with(|| (start, held.block.clone()));
            at = held.end;
        }
        first
    }
}

impl State {
    /// Evicts the least recently used blocks.
    fn make_room(&mut self) {
        if self.bytes <= MAX_BYTES {
            return;
        }
        let mut all = Vec::new();
        for (start, held) in self.files.values().flatten() {
            let arrived = held.outcome().map(|outcome| outcome.map_or(0, |block| block.content.len() as u64));
            all.push((held.last_use, arrived.unwrap_or(held.end - start) + OVERHEAD));
        }
        all.sort_unstable();
        self.bytes = 0;
        let mut oldest_kept = u64::MAX;
        while let Some((last_use, bytes)) = all.pop()
            && self.bytes + bytes <= MAX_BYTES / 4 * 3
        {
            self.bytes += bytes;
            oldest_kept = last_use;
        }
        self.files.retain(|_, blocks| {
            blocks.retain(|_, held| held.last_use >= oldest_kept);
            !blocks.is_empty()
        });
    }
}
