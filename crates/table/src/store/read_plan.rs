//! Turns the ranges that a Parquet decoder will read into few requests, each sent a little before it is needed.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub const MAX_BLOCK_BYTES: u64 = 4 << 20;
const MIN_BLOCK_BYTES: u64 = 256 << 10;
/// Fetching a gap this short is cheaper than another request.
const GAP_BYTES: u64 = 64 << 10;
/// At most this much is fetched ahead. The window starts smaller, since a reader may soon have enough.
const AHEAD_BYTES: u64 = 32 << 20;

/// Some bytes of a file, which are read from front to back while the decoder passes some rows.
#[derive(Debug, Clone)]
pub struct WantedRange {
    pub bytes: Range<u64>,
    pub rows: Range<u64>,
}

pub struct ReadPlan {
    /// The blocks are in the order in which they are needed.
    blocks: Vec<Range<u64>>,
    /// The total bytes of the blocks before each one.
    preceding: Vec<u64>,
    /// The indexes of the blocks, sorted by file offset.
    by_offset: Vec<usize>,
    /// The number of blocks that the first row needs.
    first: usize,
    requested: AtomicUsize,
}

struct Piece {
    bytes: Range<u64>,
    /// The row at which the decoder needs these bytes.
    row: u64,
}

impl ReadPlan {
    pub fn new(wanted: &[WantedRange], file_size: u64) -> Self {
        let first_row = wanted.iter().map(|wanted| wanted.rows.start).min().unwrap_or(0);
        // Every column has a block in hand at once.
        let columns = wanted.iter().filter(|wanted| wanted.rows.start == first_row).count() as u64;
        let block_bytes = (AHEAD_BYTES / columns.max(1)).clamp(MIN_BLOCK_BYTES, MAX_BLOCK_BYTES);
        let mut pieces = joined(cut(wanted, file_size, block_bytes), block_bytes);
        pieces.sort_by_key(|piece| piece.row);
        let first = pieces.partition_point(|piece| piece.row == first_row);
        let blocks: Vec<_> = pieces.into_iter().map(|piece| piece.bytes).collect();
        let mut preceding = Vec::new();
        let mut total = 0;
        for block in &blocks {
            preceding.push(total);
            total += block.end - block.start;
        }
        let mut by_offset = Vec::from_iter(0..blocks.len());
        by_offset.sort_by_key(|&at| blocks[at].start);
        Self { blocks, preceding, by_offset, first, requested: 0.into() }
    }

    /// Returns the blocks to request before any is read.
    pub fn start(&self) -> &[Range<u64>] {
        self.take_until(self.first.max(self.preceding.partition_point(|&bytes| bytes < MAX_BLOCK_BYTES)))
    }

    /// Returns the blocks to request once the reader has reached `offset`.
    pub fn advance_to(&self, offset: u64) -> &[Range<u64>] {
        let following = self.by_offset.partition_point(|&at| self.blocks[at].start <= offset);
        let Some(at) = following.checked_sub(1).map(|place| self.by_offset[place]) else { return &[] };
        if at < self.first || offset >= self.blocks[at].end {
            return &[];
        }
        let horizon = self.preceding[at] + (2 * self.preceding[at]).min(AHEAD_BYTES);
        self.take_until(self.preceding.partition_point(|&bytes| bytes <= horizon))
    }

    fn take_until(&self, end: usize) -> &[Range<u64>] {
        &self.blocks[self.requested.fetch_max(end, Relaxed).min(end)..end]
    }
}

/// A damaged footer can name any bytes, and the same ones many times.
fn cut(wanted: &[WantedRange], file_size: u64, block_bytes: u64) -> Vec<Piece> {
    let mut wanted = wanted.to_vec();
    wanted.sort_by_key(|wanted| wanted.bytes.start);
    let mut pieces = Vec::new();
    let mut start = 0;
    for WantedRange { bytes, rows } in wanted {
        start = bytes.start.max(start);
        while start < bytes.end.min(file_size) {
            let end = bytes.end.min(file_size).min(start + block_bytes);
            let passed = (start - bytes.start) as f64 / (bytes.end - bytes.start) as f64;
            let rows_passed = (rows.end.saturating_sub(rows.start) as f64 * passed) as u64;
            pieces.push(Piece { bytes: start..end, row: rows.start.saturating_add(rows_passed) });
            start = end;
        }
    }
    pieces
}

fn joined(pieces: Vec<Piece>, block_bytes: u64) -> Vec<Piece> {
    let mut joined: Vec<Piece> = Vec::new();
    for piece in pieces {
        match joined.last_mut() {
            Some(last)
                if piece.bytes.start <= last.bytes.end + GAP_BYTES
                    && piece.bytes.end - last.bytes.start <= block_bytes =>
            {
                last.bytes.end = piece.bytes.end;
                last.row = last.row.min(piece.row);
            }
            _ => joined.push(piece),
        }
    }
    joined
}

#[cfg(test)]
mod tests {
    use super::*;

    const MB: u64 = 1 << 20;

    #[test]
    fn neighbours_share_a_request() {
        let column = |at: u64| WantedRange { bytes: at * 2000..at * 2000 + 1000, rows: 0..10 };
        let plan = ReadPlan::new(&[column(0), column(1), column(2), column(500)], MB);
        assert_eq!(plan.start(), [0..5000, 1_000_000..1_001_000]);
    }

    #[test]
    fn long_columns_are_fetched_side_by_side_and_only_as_they_are_read() {
        let column = |at: u64| WantedRange { bytes: at * 400 * MB..(at + 1) * 400 * MB, rows: 0..1000 };
        let plan = ReadPlan::new(&[column(0), column(1)], 800 * MB);
        assert_eq!(plan.start(), [0..4 * MB, 400 * MB..404 * MB]);
        assert_eq!(plan.advance_to(400 * MB), []);
        assert_eq!(plan.advance_to(4 * MB)[..3], [4 * MB..8 * MB, 404 * MB..408 * MB, 8 * MB..12 * MB]);
        assert_eq!(plan.advance_to(4 * MB), []);
    }
}
