//! An update usually rewrites a file in the same order, so files of equal length are compared row by row.

use std::collections::VecDeque;

use arrow::buffer::BooleanBuffer;
use hashbrown::HashMap;
use parquet::file::metadata::ColumnChunkMetaData;
use rayon::prelude::*;

use super::fingerprint;
use super::net::Side;
use crate::delta::log::FileId;
use crate::delta::rows::file::{Access, BATCH_BYTES, FileReader};
use crate::delta::rows::pick::Pick;
use crate::delta::{Progress, Result, Table};

/// Leaves each side without the rows that the other has at the same position.
pub fn cancel(table: &Table, old: &mut Side, new: &mut Side, progress: &Progress) -> Result<()> {
    let shape = |(id, pick): &(FileId, Pick)| (pick.count(), &table.index.files[*id].partition);
    let mut unpaired: HashMap<_, VecDeque<usize>> = HashMap::new();
    old.pieces.iter().enumerate().for_each(|(at, piece)| unpaired.entry(shape(piece)).or_default().push_back(at));
    let pairs = new
        .pieces
        .iter()
        .enumerate()
        .filter_map(|(at, piece)| Some((unpaired.get_mut(&shape(piece))?.pop_front()?, at)));
    let pairs: Vec<(usize, usize)> = pairs.collect();
    progress.begin("Comparing rewritten files", pairs.len() as u64);
    let compare = |&(before, after): &(usize, usize)| {
        let ((old_id, old_pick), (new_id, new_pick)) = (&old.pieces[before], &new.pieces[after]);
        let readers = [old.open(table, *old_id, Access::Scan)?, new.open(table, *new_id, Access::Scan)?];
        let differing = differing_rows(&readers, [old_pick, new_pick], progress)?;
        progress.advance(1).map(|()| differing)
    };
    let differing: Vec<Pick> = pairs.par_iter().map(compare).collect::<Result<_>>()?;
    for ((before, after), differing) in pairs.into_iter().zip(differing) {
        for (_, pick) in [&mut old.pieces[before], &mut new.pieces[after]] {
            *pick = pick.narrowed(&differing);
        }
    }
    Ok(())
}

/// Among two equally long picks, the positions that may not hold the same row.
fn differing_rows(readers: &[FileReader; 2], picks: [&Pick; 2], progress: &Progress) -> Result<Pick> {
    let all = readers[0].schema.all();
    let roots = readers.each_ref().map(|reader| reader.roots(&all));
    let is_same = |&column: &usize| match (roots[0][column], roots[1][column]) {
        (Some(before), Some(after)) if picks[0] == picks[1] => {
            let [old, new] = readers.each_ref().map(|reader| &reader.schema.columns[column].kind);
            old == new && readers[0].calendar == readers[1].calendar && same_bytes(readers, [before, after])
        }
        _ => false,
    };
    let columns: Vec<usize> = all.into_par_iter().filter(|column| !is_same(column)).collect();
    let batch_rows = readers.iter().map(|reader| reader.rows_in(BATCH_BYTES, columns.len())).min().unwrap_or(1);
    let (before, after) =
        (readers[0].read_in(batch_rows, &columns, picks[0])?, readers[1].read_in(batch_rows, &columns, picks[1])?);
    let (mut differing, mut seen, mut found) = (Pick::default(), 0, 0);
    for (before, after) in before.zip(after) {
        let (before, after) = (before?, after?);
        if before.num_rows() != after.num_rows() || found > 1000 + seen / 2 {
            break;
        }
        let mut differs = BooleanBuffer::new_unset(after.num_rows());
        for (before, after) in before.columns().iter().zip(after.columns()) {
            differs = &differs | &fingerprint::differing(before, after)?;
        }
        differs.set_slices().for_each(|(start, end)| differing.push(seen + start as u64..seen + end as u64));
        (seen, found) = (seen + after.num_rows() as u64, found + differs.count_set_bits() as u64);
        progress.check()?;
    }
    differing.push(seen..picks[0].count());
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
    let (old, new) = (chunks(0), chunks(1));
    let is_same = |(old, new): (&&ColumnChunkMetaData, &&ColumnChunkMetaData)| {
        let size = old.compressed_size().unsigned_abs();
        (old.compressed_size(), old.compression(), old.num_values())
            == (new.compressed_size(), new.compression(), new.num_values())
            && (0..size).step_by(WINDOW as usize).all(|offset| {
                let read = |side: usize, chunk| {
                    readers[side].stored.range(start(chunk) + offset, WINDOW.min(size - offset)).ok()
                };
                read(0, old).is_some_and(|content| Some(content) == read(1, new))
            })
    };
    field(0) == field(1) && old.len() == new.len() && old.iter().zip(&new).all(is_same)
}
