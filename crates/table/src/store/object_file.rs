//! An object, read as a file with few requests.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use deltaglass_core::runtime::network;
use deltaglass_core::{ErrorKind, Progress, Result, bail};

use super::Stat;
use super::blocks::{Blocks, PendingBlock};
use super::read_plan::{MAX_BLOCK_BYTES, ReadPlan};
use crate::bucket::{Block, Bucket, Object, ObjectUrl};

/// Fetching this much takes about as long as one more round trip. So a file up to this size is fetched whole.
const WORTH_A_REQUEST: u64 = 1 << 20;
/// A tail of this size holds the footer and the page index of most files.
const TAIL_BYTES: u64 = 256 << 10;
/// A log file is read from front to back.
const LOG_BLOCKS_AHEAD: u64 = 4;

#[derive(Clone)]
pub struct ObjectSource {
    bucket: Arc<Bucket>,
    url: ObjectUrl,
    /// Only a log file has this. Such a file is read in whole blocks, through the disk cache.
    listed: Option<Object>,
    blocks: Blocks,
}

impl ObjectSource {
    pub fn new(bucket: Arc<Bucket>, url: ObjectUrl, blocks: &Blocks) -> Self {
        Self { bucket, listed: blocks.listed(&url), url, blocks: blocks.clone() }
    }

    /// Returns the range that a reader needs first.
    pub fn opening(&self, logged_size: Option<u64>) -> Range<u64> {
        match (&self.listed, logged_size) {
            (Some(listed), _) if self.url.key.ends_with(".parquet") => log_block(listed.size.saturating_sub(1), listed),
            (Some(listed), _) => log_block(0, listed),
            (None, Some(size)) if size > WORTH_A_REQUEST => size - TAIL_BYTES..size,
            (None, Some(size @ 1..)) => 0..size,
            (None, _) => 0..WORTH_A_REQUEST,
        }
    }

    /// Starts to fetch a range, and does not wait for it.
    pub fn request(&self, range: Range<u64>, progress: &Progress) -> Option<(u64, PendingBlock)> {
        let fetch = |range| {
            let Self { bucket, url, listed, .. } = self.clone();
            let job = progress.clone();
            let get = async move {
                match &listed {
                    Some(object) => bucket.get_cached(object, range, &job).await,
                    None => bucket.get(&url.key, range, &job).await,
                }
            };
            network::start(get, progress)
        };
        self.blocks.request(&self.url, range, fetch)
    }

    /// Returns the block that holds `offset`, and where it starts. If there is none, all of `range` is fetched.
    fn block(&self, offset: u64, range: Range<u64>, progress: &Progress) -> Result<(u64, Block)> {
        loop {
            let known = self.blocks.find(&self.url, offset);
            let Some((start, arriving)) = known.or_else(|| self.request(range.clone(), progress)) else {
                bail!(Internal, "no bytes of {} were asked for.", self.url);
            };
            let outcome = arriving.peek().cloned().unwrap_or_else(|| network::wait(arriving, progress));
            match outcome {
                // The cancelled request may have been another job's.
                Err(error) if error.kind == ErrorKind::Cancelled => progress.check()?,
                outcome => return Ok((start, outcome?)),
            }
        }
    }

    pub fn open(self, logged_size: Option<u64>, progress: &Progress) -> Result<ObjectFile> {
        let stat = match &self.listed {
            Some(listed) => Stat::from(listed),
            None => {
                let opening = self.opening(logged_size);
                Stat::from(&self.block(opening.start, opening, progress)?.1.object)
            }
        };
        Ok(ObjectFile { source: self.into(), stat, plan: None, progress: progress.clone() })
    }
}

fn log_block(offset: u64, file: &Object) -> Range<u64> {
    let start = offset / MAX_BLOCK_BYTES * MAX_BLOCK_BYTES;
    start..file.size.min(start + MAX_BLOCK_BYTES)
}

#[derive(Clone)]
pub struct ObjectFile {
    source: Arc<ObjectSource>,
    pub stat: Stat,
    plan: Option<Arc<ReadPlan>>,
    /// The progress of the job that waits for the reads.
    pub progress: Progress,
}

impl ObjectFile {
    /// Requests the plan's first blocks at once.
    pub fn following(&self, plan: ReadPlan) -> Self {
        self.request_all(plan.start());
        Self { plan: Some(plan.into()), ..self.clone() }
    }

    /// Drops what is kept of the object, in memory and on disk, so that it is fetched again.
    pub fn discard(&self) {
        let ObjectSource { bucket, url, listed, blocks } = &*self.source;
        blocks.discard(url);
        if let Some(listed) = listed {
            let starts = (0..listed.size).step_by(MAX_BLOCK_BYTES as usize);
            bucket.evict(listed, starts.map(|start| log_block(start, listed)));
        }
    }

    fn request_all(&self, ranges: &[Range<u64>]) {
        for range in ranges {
            self.source.request(range.clone(), &self.progress);
        }
    }

    /// Reads at least one byte from `offset` on. The caller means to read on to `end`, which is within the file.
    pub fn read(&self, offset: u64, end: u64) -> Result<Bytes> {
        let mut wanted = offset..end.clamp(offset + WORTH_A_REQUEST, offset + MAX_BLOCK_BYTES).min(self.stat.size);
        if let Some(listed) = &self.source.listed {
            wanted = offset..log_block(offset, listed).end;
            for block in 0..LOG_BLOCKS_AHEAD {
                self.source.request(log_block(offset + block * MAX_BLOCK_BYTES, listed), &self.progress);
            }
        } else if let Some(plan) = &self.plan {
            self.request_all(plan.advance_to(offset));
        }
        let (start, Block { object, content }) = self.source.block(offset, wanted, &self.progress)?;
        let skipped = (offset - start) as usize;
        if object.size != self.stat.size || skipped >= content.len() {
            bail!(Unreachable, "{} was replaced while it was being read.", self.source.url, hint = "Try again.");
        }
        Ok(content.slice(skipped..content.len().min((end - start) as usize)))
    }
}
