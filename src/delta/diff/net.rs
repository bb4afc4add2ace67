//! The rows that one version has and another lacks, as multisets, from only the files that differ.

use std::collections::VecDeque;
use std::sync::Arc;

use arrow::buffer::BooleanBuffer;
use hashbrown::HashMap;
use parking_lot::Mutex;
use parquet::file::metadata::ColumnChunkMetaData;
use rayon::prelude::*;

use super::align::{Identity, align};
use super::files::FileDiff;
use super::fingerprint;
use super::tally::Tally;
use crate::delta::availability::require_on_disk;
use crate::delta::log::FileId;
use crate::delta::rows::file::{Access, FileReader};
use crate::delta::rows::pick::Pick;
use crate::delta::rows::spool::Spool;
use crate::delta::rows::{RowSource, Visit};
use crate::delta::schema::Schema;
use crate::delta::{Error, Progress, Result, Snapshot, Table};

/// Rows in one unit of parallel work.
const SHARE: u64 = 1 << 20;
/// Bounds the memory that decoding takes on a machine with many cores.
const MAX_WORKERS: usize = 6;

/// Some rows of some files, and the schema to read them with.
pub struct Side {
    pub schema: Arc<Schema>,
    pub pieces: Vec<(FileId, Pick)>,
}

impl Side {
    pub fn open(&self, table: &Table, id: FileId, access: Access) -> Result<FileReader> {
        FileReader::open(&table.store, &table.index.files[id], &self.schema, access)
    }

    pub fn rows(&self) -> u64 {
        self.pieces.iter().map(|(_, pick)| pick.count()).fold(0, u64::saturating_add)
    }

    pub fn stream(&self, table: &Table, progress: &Progress, visit: Visit<'_>) -> Result<()> {
        for (id, pick) in self.pieces.iter().filter(|(_, pick)| !pick.is_empty()) {
            for batch in self.open(table, *id, Access::Seek)?.read(&self.schema.all(), pick)? {
                let batch = batch?;
                progress.advance(batch.num_rows() as u64)?;
                visit(batch)?;
            }
        }
        Ok(())
    }

    fn spool(&self, table: &Table, progress: &Progress) -> Result<Spool> {
        let mut spool = Spool::new(self.schema.arrow.clone());
        self.stream(table, progress, &mut |batch| spool.push(batch))?;
        Ok(spool)
    }
}

/// The rows that a file diff takes away and brings, before any cancel out.
pub fn sides(table: &Table, diff: &FileDiff, schemas: [Arc<Schema>; 2], progress: &Progress) -> Result<[Side; 2]> {
    let [mut old, mut new] = schemas.map(|schema| Side { schema, pieces: Vec::new() });
    for (side, files) in [(&mut old, &diff.removed), (&mut new, &diff.added)] {
        let live = |&id: &FileId| progress.check().and_then(|()| Ok((id, side.open(table, id, Access::Scan)?.live()?)));
        side.pieces = files.par_iter().map(live).collect::<Result<_>>()?;
    }
    for &(before, after) in &diff.vectors {
        let (was, is) =
            (old.open(table, before, Access::Scan)?.deleted()?, new.open(table, after, Access::Scan)?.deleted()?);
        old.pieces.push((before, (&is - &was).into_iter().collect()));
        new.pieces.push((after, (was - is).into_iter().collect()));
        progress.check()?;
    }
    Ok([old, new])
}

pub struct Net {
    pub deleted: Arc<Spool>,
    pub inserted: Arc<Spool>,
    /// Rows that moved from one file to another unchanged.
    pub copied: u64,
}

impl Net {
    /// With no `from`, every row is inserted.
    pub fn between(from: Option<&Snapshot>, to: &Snapshot, progress: &Progress) -> Result<Self> {
        let diff = FileDiff::between(&to.table.index, from.map(|from| from.step), to.step);
        let from = from.unwrap_or(to);
        let (old_schema, new_schema) = (from.definition.readable_schema()?, to.definition.readable_schema()?);
        require_on_disk(from, diff.old().map(|id| from.file(id)), progress)?;
        require_on_disk(to, diff.new_ones().map(|id| to.file(id)), progress)?;
        let shares_files = diff.added.len() as u64 != to.totals().files;
        let (old, new) =
            align(&old_schema, &new_schema, if shares_files { Identity::Stored } else { Identity::StoredOrNamed });
        Self::of(&to.table, sides(&to.table, &diff, [old.into(), new.into()], progress)?, progress)
    }

    pub fn of(table: &Table, [mut old, mut new]: [Side; 2], progress: &Progress) -> Result<Self> {
        let arriving = new.rows();
        cancel_in_place(table, &mut old, &mut new, progress)?;
        if old.rows() > 0 && new.rows() > 0 {
            cancel_anywhere(table, &mut old, &mut new, progress)?;
        }
        progress.begin("Reading the changed rows", old.rows().saturating_add(new.rows()));
        let (deleted, inserted) = rayon::join(|| old.spool(table, progress), || new.spool(table, progress));
        let (deleted, inserted) = (Arc::new(deleted?), Arc::new(inserted?));
        Ok(Self { copied: arriving - inserted.count(), deleted, inserted })
    }
}

/// An update usually rewrites a file in the same order, so files of equal length are compared row by row first.
fn cancel_in_place(table: &Table, old: &mut Side, new: &mut Side, progress: &Progress) -> Result<()> {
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
            old == new && same_bytes(readers, [before, after])
        }
        _ => false,
    };
    let columns: Vec<usize> = all.into_par_iter().filter(|column| !is_same(column)).collect();
    let batch_rows = readers.iter().map(|reader| reader.batch_rows(columns.len())).min().unwrap_or(1);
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

/// Leaves each side with the rows that no row of the other, wherever it lies, is equal to.
fn cancel_anywhere(table: &Table, old: &mut Side, new: &mut Side, progress: &Progress) -> Result<()> {
    let too_many = |_| {
        Error::new(
            "the files that differ hold over 4 billion rows, which is deltaglass's limit. Compare nearer versions.",
        )
    };
    let rows = u32::try_from(old.rows().saturating_add(new.rows())).map_err(too_many)?;
    let (mut shares, mut first_row) = (Vec::new(), 0);
    for side in [&*old, &*new] {
        for (id, pick) in &side.pieces {
            let count = pick.count();
            shares.extend((0..count).step_by(SHARE as usize).map(|start| (side, *id, pick, start, first_row + start)));
            first_row += count;
        }
    }
    progress.begin("Comparing rows", rows.into());
    let (tally, queue) = (Tally::new(), Mutex::new(shares.into_iter()));
    let next_share = || queue.lock().next();
    (0..rayon::current_num_threads().min(MAX_WORKERS)).into_par_iter().try_for_each(|_| {
        let mut feeder = tally.feeder();
        while let Some((side, id, pick, start, mut row)) = next_share() {
            let share = pick.narrowed(&Pick::range(start..start + SHARE));
            for batch in side.open(table, id, Access::Seek)?.read(&side.schema.all(), &share)? {
                let batch = batch?;
                feeder.add(&fingerprint::of_rows(batch.columns(), batch.num_rows())?, row as u32)?;
                row += batch.num_rows() as u64;
                progress.advance(batch.num_rows() as u64)?;
            }
        }
        feeder.finish()
    })?;
    let survivors = tally.survivors(old.rows() as u32, rows, progress)?;
    let mut first_row = 0;
    for (_, pick) in old.pieces.iter_mut().chain(&mut new.pieces) {
        let (count, mut left) = (pick.count(), Pick::default());
        let runs = survivors.slice(first_row as usize, count as usize);
        runs.set_slices().for_each(|(start, end)| left.push(start as u64..end as u64));
        (*pick, first_row) = (pick.narrowed(&left), first_row + count);
    }
    Ok(())
}
