//! Cuts files into work that the cores can share. The cuts follow from the log alone, so every machine makes the same.

use std::ops::Range;
use std::sync::Arc;

use deltaglass_core::model::Schema;
use deltaglass_core::{Progress, Result};
use deltaglass_table::{DataFile, FileId, Snapshot};

use super::file::{Access, FileReader};
use super::ranges::RowRanges;

/// Most writers also end a row group at this many rows.
const PIECE_ROWS: u64 = 1 << 20;
const PIECE_BYTES: u64 = 128 << 20;
/// No piece is cut smaller, whatever row count the log claims.
const MIN_PIECE_BYTES: u64 = 256 << 10;

/// A morsel ends once it has reached one of these limits.
const MORSEL_ROWS: u64 = PIECE_ROWS / 4;
const MORSEL_BYTES: u64 = 8 << 20;
const MORSEL_PIECES: usize = 64;

const EVERY_ROW: Range<u64> = 0..u64::MAX;

/// Some rows of one file. Deleted rows and rows past the file's end are ignored.
#[derive(Debug, Clone)]
pub struct Piece {
    pub file: FileId,
    pub rows: RowRanges,
}

impl Piece {
    /// Opens the file, and returns it with the piece's live rows.
    pub fn open(
        &self,
        snapshot: &Snapshot,
        schema: &Arc<Schema>,
        progress: &Progress,
    ) -> Result<(FileReader, RowRanges)> {
        let access = if self.rows.runs() == [EVERY_ROW] { Access::Scan } else { Access::Seek };
        let reader = FileReader::open(&snapshot.table.store, snapshot.file(self.file), schema, access, progress)?;
        let live = reader.live()?.intersection(&self.rows);
        Ok((reader, live))
    }
}

/// Cuts the files into pieces that cover every row, in order.
pub fn of_files(snapshot: &Snapshot, files: &[FileId]) -> Vec<Piece> {
    let mut pieces = Vec::with_capacity(files.len());
    for &file in files {
        let mut start = 0;
        for end in cuts(snapshot.file(file)).chain([EVERY_ROW.end]) {
            pieces.push(Piece { file, rows: RowRanges::range(start..end) });
            start = end;
        }
    }
    pieces
}

/// The first row of each piece but the first.
fn cuts(file: &DataFile) -> impl Iterator<Item = u64> + use<> {
    const MAX_PIECES: u64 = 1024;
    let rows = file.records.unwrap_or(0);
    let by_bytes = rows.div_ceil(file.size.div_ceil(PIECE_BYTES).max(1));
    let length = by_bytes.clamp(1, PIECE_ROWS);
    let pieces = rows.div_ceil(length).min(file.size / MIN_PIECE_BYTES).min(MAX_PIECES);
    (1..pieces).map(move |piece| piece * length)
}

/// Groups the pieces into morsels, which are runs large enough to be worth a task each.
pub fn morsels(snapshot: &Snapshot, pieces: &[Piece]) -> Vec<Range<usize>> {
    let mut morsels = Vec::new();
    let mut start = 0;
    let mut rows = 0_u64;
    let mut bytes = 0_u64;
    for (at, piece) in pieces.iter().enumerate() {
        let file = snapshot.file(piece.file);
        rows = rows.saturating_add(file.records.unwrap_or(0));
        bytes = bytes.saturating_add(file.size);
        let end = at + 1;
        if rows >= MORSEL_ROWS || bytes >= MORSEL_BYTES || end - start == MORSEL_PIECES || end == pieces.len() {
            morsels.push(start..end);
            start = end;
            rows = 0;
            bytes = 0;
        }
    }
    morsels
}
