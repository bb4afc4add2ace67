//! The rows that one version has and another lacks, as multisets, from only the files that differ.

use std::sync::Arc;

use arrow::compute::filter_record_batch;
use parking_lot::Mutex;
use rayon::prelude::*;

use super::align::{Identity, align};
use super::files::FileDiff;
use super::tally::Tally;
use super::{fingerprint, in_place, nearby};
use crate::delta::availability::require_on_disk;
use crate::delta::log::FileId;
use crate::delta::rows::file::{Access, FileReader};
use crate::delta::rows::pick::Pick;
use crate::delta::rows::spool::Spool;
use crate::delta::rows::{RowSource, Visit};
use crate::delta::schema::Schema;
use crate::delta::{Progress, Result, Snapshot, Table, error};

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
        in_place::cancel(table, &mut old, &mut new, progress)?;
        let may_cancel = old.rows() > 0 && new.rows() > 0;
        let [deleted, inserted] =
            match may_cancel.then(|| nearby::cancel(table, &old, &new, progress)).transpose()?.flatten() {
                Some(left) => cancel_spooled(left, progress)?,
                None => {
                    if may_cancel {
                        cancel_anywhere(table, &mut old, &mut new, progress)?;
                    }
                    progress.begin("Reading the changed rows", old.rows().saturating_add(new.rows()));
                    let (deleted, inserted) = rayon::join(|| old.spool(table, progress), || new.spool(table, progress));
                    [deleted?, inserted?]
                }
            }
            .map(Arc::new);
        Ok(Self { copied: arriving - inserted.count(), deleted, inserted })
    }
}

/// The tally numbers rows with 32 bits.
fn countable(old: u64, new: u64) -> Result<u32> {
    u32::try_from(old.saturating_add(new)).map_err(|_| {
        error!(
            OverLimit,
            "the files that differ hold over 4 billion rows, which is deltaglass's limit.",
            hint = "Compare nearer versions."
        )
    })
}

/// The rows of each spool that no row of the other is equal to.
fn cancel_spooled([old, new]: [Spool; 2], progress: &Progress) -> Result<[Spool; 2]> {
    if old.count() == 0 || new.count() == 0 {
        return Ok([old, new]);
    }
    let (rows, tally, mut row) = (countable(old.count(), new.count())?, Tally::new(), 0);
    let mut feeder = tally.feeder();
    for batch in old.batches().chain(new.batches()) {
        let batch = batch?;
        feeder.add(&fingerprint::of_rows(batch.columns(), batch.num_rows())?, row)?;
        row += batch.num_rows() as u32;
        progress.check()?;
    }
    feeder.finish()?;
    let (survivors, mut row) = (tally.survivors(old.count() as u32, rows, progress)?, 0);
    let mut sift = |side: Spool| -> Result<Spool> {
        let mut left = Spool::new(side.schema());
        for batch in side.batches() {
            let batch = batch?;
            left.push(filter_record_batch(&batch, &survivors.slice(row, batch.num_rows()).into())?)?;
            row += batch.num_rows();
        }
        Ok(left)
    };
    Ok([sift(old)?, sift(new)?])
}

/// Leaves each side with the rows that no row of the other, wherever it lies, is equal to.
fn cancel_anywhere(table: &Table, old: &mut Side, new: &mut Side, progress: &Progress) -> Result<()> {
    let rows = countable(old.rows(), new.rows())?;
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
