//! A merge, a delete or a compaction keeps rows roughly in order. So both sides are decoded once, in step, and
//! equal rows are matched while their batches are still in memory.
//!
//! The new side is read straight through. Each old file offers its first batch, and is read on once that matches.

use std::sync::mpsc::{Receiver, sync_channel};
use std::thread::Scope;

use arrow::array::RecordBatch;
use deltaglass_core::{Progress, Result};
use deltaglass_table::{FileId, Table};
use itertools::Either;
use rayon::prelude::*;

use super::buffer::{Buffer, HashedBatch, NEW, OLD};
use crate::diff::fingerprint;
use crate::diff::row_diff::{Piece, Side};
use crate::rows::file::{Batches, without_views};
use crate::rows::ranges::RowRanges;
use crate::rows::{Access, RowSource, Spool};

const MAX_OLD_FILES: usize = 256;
const OPEN_FILES: usize = 16;
/// The new side and the first few open files decode this many batches ahead, so that no core waits for another.
const READ_AHEAD: usize = 8;
const FILES_READ_AHEAD: usize = 4;
const BATCH_BYTES: usize = 2 << 20;
/// The batches that wait for a match may take this many bytes, and so may the first batches of the old files.
const MEMORY: usize = 128 << 20;
/// Up to this many unmatched rows do not yet show that the orders differ.
const TOLERANCE: u64 = 100_000;

/// Returns the old and the new rows that found no match nearby, or `None` if the two orders differ too much.
pub fn match_rows(table: &Table, old: &Side, new: &Side, progress: &Progress) -> Result<Option<[Spool; 2]>> {
    let pieces: Vec<_> = old.filled_pieces().collect();
    if pieces.len() > MAX_OLD_FILES {
        return Ok(None);
    }
    let totals = [old.rows(), new.rows()];
    progress.begin("Comparing rows", totals[OLD].saturating_add(totals[NEW]));
    let mut buffer = Buffer::new([old, new].map(|side| side.schema.arrow.clone()), table.store.warnings.clone());
    old.expect(table, progress);
    new.expect(table, progress);
    let mut sources = Vec::new();
    for pieces in pieces.chunks(OPEN_FILES) {
        let start = |piece: &&Piece| {
            let mut batches = read(table, old, piece.file, &piece.ranges, progress)?;
            Ok((batches.next().map(|batch| hashed(batch, table, old, 0)).transpose()?, batches))
        };
        for (piece, (first, batches)) in pieces.iter().zip(pieces.par_iter().map(start).collect::<Result<Vec<_>>>()?) {
            let Some(first) = first else { continue };
            let read = first.prints.len() as u64;
            let opened = (sources.len() < OPEN_FILES).then_some(batches);
            let newest = buffer.add(OLD, first, progress)?;
            sources.push(OldFile { piece, rows: piece.ranges.count(), read, opened, feed: None, newest });
        }
        if buffer.bytes > MEMORY {
            return Ok(None);
        }
    }
    let memory = buffer.bytes + MEMORY;
    std::thread::scope(|scope| {
        let mut sources = sources;
        let arriving =
            new.filled_pieces().flat_map(|piece| match read(table, new, piece.file, &piece.ranges, progress) {
                Ok(batches) => Either::Left(batches),
                Err(error) => Either::Right([Err(error)].into_iter()),
            });
        let mut arriving = prefetch(scope, table, new, READ_AHEAD, arriving).into_iter().fuse();
        loop {
            sources.retain(|source| source.read < source.rows);
            // A file whose newest batch has all changed would wait for ever, so a backlog also moves it on.
            let is_matched = |source: &OldFile<'_>| buffer.has_matched(source.newest);
            let matched = sources.iter().position(is_matched);
            let has_backlog = buffer.waiting[NEW] > buffer.waiting[OLD] + TOLERANCE;
            if matched.is_none()
                && (sources.is_empty() || !has_backlog)
                && let Some(batch) = arriving.next()
            {
                buffer.add(NEW, batch?, progress)?;
            } else if !sources.is_empty() {
                let mut source = sources.remove(matched.unwrap_or(0));
                let ahead = if open_files(&sources) < FILES_READ_AHEAD { READ_AHEAD } else { 1 };
                source.newest = buffer.add(OLD, source.next(scope, table, old, ahead, progress)?, progress)?;
                sources.insert(0, source);
            } else {
                return buffer.finish().map(Some);
            }
            buffer.shrink(memory, |slot| sources.iter().any(|source| source.newest == slot))?;
            let unexplained =
                |side: usize| buffer.left[side].count().saturating_sub(totals[side].saturating_sub(totals[1 - side]));
            if unexplained(OLD).max(unexplained(NEW)) > TOLERANCE + buffer.matched / 4
                || open_files(&sources) > OPEN_FILES
            {
                return Ok(None);
            }
        }
    })
}

fn open_files(sources: &[OldFile<'_>]) -> usize {
    sources.iter().filter(|source| source.feed.is_some()).count()
}

fn read(table: &Table, side: &Side, id: FileId, ranges: &RowRanges, progress: &Progress) -> Result<Batches> {
    let mut reader = side.open(table, id, Access::Seek, progress)?;
    let columns = side.schema.all();
    reader.gives_views = true;
    reader.read_in(reader.rows_in(BATCH_BYTES, columns.len()), &columns, ranges)
}

/// A batch whose views keep more than `max_bytes` in memory is copied.
fn hashed(batch: Result<RecordBatch>, table: &Table, side: &Side, max_bytes: usize) -> Result<HashedBatch> {
    let mut batch = batch?;
    let prints = fingerprint::of_rows(batch.columns(), batch.num_rows())?;
    if batch.get_array_memory_size() > max_bytes {
        batch = without_views(&batch, &side.schema.arrow, &table.store.warnings)?;
    }
    Ok(HashedBatch { batch, prints })
}

/// Decodes batches ahead, on a thread that ends when the receiver is dropped.
fn prefetch<'scope>(
    scope: &'scope Scope<'scope, '_>,
    table: &'scope Table,
    side: &'scope Side,
    ahead: usize,
    batches: impl Iterator<Item = Result<RecordBatch>> + Send + 'scope,
) -> Receiver<Result<HashedBatch>> {
    let (sender, receiver) = sync_channel(ahead);
    scope.spawn(move || {
        for batch in batches {
            if sender.send(hashed(batch, table, side, 2 * BATCH_BYTES)).is_err() {
                break;
            }
        }
    });
    receiver
}

/// An old file that has rows left to read.
struct OldFile<'a> {
    piece: &'a Piece,
    rows: u64,
    read: u64,
    opened: Option<Batches>,
    feed: Option<Receiver<Result<HashedBatch>>>,
    /// The slot of the last batch read.
    newest: usize,
}

impl OldFile<'_> {
    fn next<'scope>(
        &mut self,
        scope: &'scope Scope<'scope, '_>,
        table: &'scope Table,
        side: &'scope Side,
        ahead: usize,
        progress: &Progress,
    ) -> Result<HashedBatch> {
        let Piece { file, ranges } = self.piece;
        let reopen = || read(table, side, *file, &ranges.narrowed(&RowRanges::range(self.read..self.rows)), progress);
        let feed = match self.feed.take() {
            Some(feed) => feed,
            None => prefetch(scope, table, side, ahead, self.opened.take().map_or_else(reopen, Ok)?),
        };
        let batch = self.feed.insert(feed).recv().map_err(std::io::Error::other)??;
        self.read += batch.prints.len() as u64;
        Ok(batch)
    }
}
