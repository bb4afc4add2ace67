//! An update usually rewrites a file in the same order, so files of equal length are compared row by row.

use std::collections::VecDeque;

use arrow::buffer::BooleanBuffer;
use deltaglass_core::model::ColumnType;
use deltaglass_core::{Progress, Result};
use deltaglass_table::Table;
use deltaglass_table::store::{StoredFile, WantedRange};
use hashbrown::HashMap;
use parquet::file::metadata::ColumnChunkMetaData;
use rayon::prelude::*;

use crate::diff::fingerprint;
use crate::diff::row_diff::{Piece, Side};
use crate::rows::file::BATCH_BYTES;
use crate::rows::ranges::RowRanges;
use crate::rows::{Access, FileReader};

/// The positions of two equally long pieces, each in its side.
struct Pair {
    before: usize,
    after: usize,
}

/// Leaves each side without the rows that the other has at the same position.
pub fn match_rows(table: &Table, old: &mut Side, new: &mut Side, progress: &Progress) -> Result<()> {
    let shape = |piece: &Piece| (piece.ranges.count(), &table.index.files[piece.file].partition);
    let mut unpaired: HashMap<_, VecDeque<usize>> = HashMap::new();
    for (at, piece) in old.pieces.iter().enumerate() {
        unpaired.entry(shape(piece)).or_default().push_back(at);
    }
    let mut pairs = Vec::new();
    for (after, piece) in new.pieces.iter().enumerate() {
        if let Some(before) = unpaired.get_mut(&shape(piece)).and_then(VecDeque::pop_front) {
            pairs.push(Pair { before, after });
        }
    }
    progress.begin("Comparing rewritten files", pairs.len() as u64);
    let compare = |pair: &Pair| {
        let before = &old.pieces[pair.before];
        let after = &new.pieces[pair.after];
        let readers = [
            old.open(table, before.file, Access::Scan, progress)?,
            new.open(table, after.file, Access::Scan, progress)?,
        ];
        let differing = differing_rows(&readers, [&before.ranges, &after.ranges], progress)?;
        progress.advance(1)?;
        Ok(differing)
    };
    let differing: Vec<RowRanges> = pairs.par_iter().map(compare).collect::<Result<_>>()?;
    for (pair, differing) in pairs.into_iter().zip(differing) {
        for piece in [&mut old.pieces[pair.before], &mut new.pieces[pair.after]] {
            piece.ranges = piece.ranges.narrowed(&differing);
        }
    }
    Ok(())
}

/// Compares two equally long sets of rows, and returns the positions at which they may differ.
fn differing_rows(readers: &[FileReader; 2], ranges: [&RowRanges; 2], progress: &Progress) -> Result<RowRanges> {
    let all = readers[0].logical_schema.all();
    let roots = readers.each_ref().map(|reader| reader.roots(&all));
    let is_same = |&column: &usize| match (roots[0][column], roots[1][column]) {
        (Some(before), Some(after)) if ranges[0] == ranges[1] => {
            let [old, new] = readers.each_ref().map(|reader| &reader.logical_schema.columns[column].kind);
            // Where a file stores no id, its `add` gives one.
            old == new
                && *old != ColumnType::RowId
                && readers[0].calendar == readers[1].calendar
                && same_bytes(readers, [before, after])
        }
        _ => false,
    };
    let columns: Vec<usize> = all.into_par_iter().filter(|column| !is_same(column)).collect();
    let batch_rows = readers.iter().map(|reader| reader.rows_in(BATCH_BYTES, columns.len())).min().unwrap_or(1);
    let before = readers[0].read_in(batch_rows, &columns, ranges[0])?;
    let after = readers[1].read_in(batch_rows, &columns, ranges[1])?;
    let mut differing = RowRanges::default();
    let mut seen = 0;
    let mut found = 0;
    for (before, after) in before.zip(after) {
        let before = before?;
        let after = after?;
        if before.num_rows() != after.num_rows() || found > 1000 + seen / 2 {
            break;
        }
        let mut differs = BooleanBuffer::new_unset(after.num_rows());
        for (before, after) in before.columns().iter().zip(after.columns()) {
            differs = &differs | &fingerprint::differing(before, after)?;
        }
        differing.push_set_bits(seen, &differs);
        seen += after.num_rows() as u64;
        found += differs.count_set_bits() as u64;
        progress.check()?;
    }
    differing.push(seen..ranges[0].count());
    Ok(differing)
}

/// Whether two files store a top-level field as the very same bytes, so that it needs no decoding.
fn same_bytes(readers: &[FileReader; 2], roots: [usize; 2]) -> bool {
    const WINDOW: u64 = 256 << 10;
    let field = |side: usize| &readers[side].footer.parquet_schema().root_schema().get_fields()[roots[side]];
    let chunks = |side: usize| -> Vec<&ColumnChunkMetaData> {
        let footer = &readers[side].footer;
        let leaves = (0..footer.parquet_schema().num_columns())
            .filter(|&leaf| footer.parquet_schema().get_column_root_idx(leaf) == roots[side]);
        leaves.flat_map(|leaf| footer.metadata().row_groups().iter().map(move |group| group.column(leaf))).collect()
    };
    let start =
        |chunk: &ColumnChunkMetaData| chunk.dictionary_page_offset().unwrap_or(chunk.data_page_offset()).unsigned_abs();
    let old = chunks(0);
    let new = chunks(1);
    let is_same = |(old, new): (&&ColumnChunkMetaData, &&ColumnChunkMetaData)| {
        let size = old.compressed_size().unsigned_abs();
        let shape = |chunk: &ColumnChunkMetaData| (chunk.compressed_size(), chunk.compression(), chunk.num_values());
        if shape(old) != shape(new) {
            return false;
        }
        let [old, new] = [(&readers[0], start(old)), (&readers[1], start(new))].map(|(reader, start)| {
            let wanted = WantedRange { bytes: start..start.saturating_add(size), rows: 0..size };
            (reader.stored.planned(|| vec![wanted]), start)
        });
        (0..size).step_by(WINDOW as usize).all(|offset| {
            let read = |(file, start): &(StoredFile, u64)| file.range(start + offset, WINDOW.min(size - offset)).ok();
            read(&old).is_some_and(|content| Some(content) == read(&new))
        })
    };
    field(0) == field(1) && old.len() == new.len() && old.iter().zip(&new).all(is_same)
}
