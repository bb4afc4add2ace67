//! The rows that one version has and another lacks, as multisets, from only the files that differ.

use std::sync::Arc;

use deltaglass_core::model::Schema;
use deltaglass_core::{Progress, Result};
use deltaglass_table::table::availability::require_on_disk;
use deltaglass_table::{FileId, Snapshot, Table};
use rayon::prelude::*;

use super::align::{ColumnMatch, align};
use super::equality::Equality;
use super::files::{FileDiff, VectorChange};
use super::matching::{in_place, ordered, unordered};
use crate::rows::ranges::RowRanges;
use crate::rows::{Access, FileReader, RowSource, Spool, Visit};

/// The schemas that read the old and the new version's files into the same columns.
pub type SchemaPair = [Arc<Schema>; 2];

/// Some rows of some files, and the schema to read them with.
pub struct Side {
    pub schema: Arc<Schema>,
    pub pieces: Vec<Piece>,
}

pub struct Piece {
    pub file: FileId,
    pub ranges: RowRanges,
}

impl Side {
    pub fn open(&self, table: &Table, id: FileId, access: Access, progress: &Progress) -> Result<FileReader> {
        FileReader::open(&table.store, &table.index.files[id], &self.schema, access, progress)
    }

    pub fn rows(&self) -> u64 {
        self.pieces.iter().map(|piece| piece.ranges.count()).fold(0, u64::saturating_add)
    }

    pub fn filled_pieces(&self) -> impl Iterator<Item = &Piece> {
        self.pieces.iter().filter(|piece| !piece.ranges.is_empty())
    }

    pub fn expect(&self, table: &Table, progress: &Progress) {
        table.expect(self.filled_pieces().map(|piece| piece.file), progress);
    }

    pub fn stream(&self, table: &Table, progress: &Progress, visit: Visit<'_>) -> Result<()> {
        self.expect(table, progress);
        for piece in self.filled_pieces() {
            let reader = self.open(table, piece.file, Access::Seek, progress)?;
            for batch in reader.read(&self.schema.all(), &piece.ranges)? {
                let batch = batch?;
                progress.advance(batch.num_rows() as u64)?;
                visit(batch)?;
            }
        }
        Ok(())
    }

    pub(super) fn spool(&self, table: &Table, progress: &Progress) -> Result<Spool> {
        let mut spool = Spool::new(self.schema.arrow.clone());
        self.stream(table, progress, &mut |batch| spool.push(batch))?;
        Ok(spool)
    }
}

/// Returns the schemas that read the files of both versions into the columns of `to`.
pub(super) fn schemas(from: &Snapshot, to: &Snapshot, diff: &FileDiff) -> Result<SchemaPair> {
    let shares_files = diff.added.len() as u64 != to.totals().files;
    let identity = if shares_files { ColumnMatch::Stored } else { ColumnMatch::StoredOrNamed };
    let (old, new) = align(&*from.readable_schema()?, &*to.readable_schema()?, identity);
    Ok([old.into(), new.into()])
}

/// Returns the rows that a file diff removes and adds, before equal rows are matched.
pub fn sides(table: &Table, diff: &FileDiff, schemas: SchemaPair, progress: &Progress) -> Result<[Side; 2]> {
    let [mut old, mut new] = schemas.map(|schema| Side { schema, pieces: Vec::new() });
    table.expect(diff.old().chain(diff.new_files()), progress);
    for (side, files) in [(&mut old, &diff.removed), (&mut new, &diff.added)] {
        let live = |&file: &FileId| {
            progress.check()?;
            Ok(Piece { file, ranges: side.open(table, file, Access::Scan, progress)?.live()? })
        };
        side.pieces = files.par_iter().map(live).collect::<Result<_>>()?;
    }
    for &VectorChange { before, after } in &diff.vectors {
        let was = old.open(table, before, Access::Scan, progress)?.deleted()?;
        let is = new.open(table, after, Access::Scan, progress)?.deleted()?;
        old.pieces.push(Piece { file: before, ranges: (&is - &was).into_iter().collect() });
        new.pieces.push(Piece { file: after, ranges: (was - is).into_iter().collect() });
        progress.check()?;
    }
    Ok([old, new])
}

pub struct NetChange {
    pub deleted: Arc<Spool>,
    pub inserted: Arc<Spool>,
    /// Rows that moved from one file to another unchanged.
    pub copied: u64,
}

impl NetChange {
    /// With no `from`, every row is inserted.
    pub fn between(from: Option<&Snapshot>, to: &Snapshot, progress: &Progress) -> Result<Self> {
        let diff = FileDiff::between(&to.table.index, from.map(|from| from.commit_index), to.commit_index);
        let from = from.unwrap_or(to);
        let schemas = schemas(from, to, &diff)?;
        require_on_disk(from, diff.old().map(|id| from.file(id)), progress)?;
        require_on_disk(to, diff.new_files().map(|id| to.file(id)), progress)?;
        Self::of(&to.table, sides(&to.table, &diff, schemas, progress)?, progress)
    }

    pub fn is_empty(&self) -> bool {
        self.deleted.count() + self.inserted.count() == 0
    }

    pub fn of(table: &Table, [mut old, mut new]: [Side; 2], progress: &Progress) -> Result<Self> {
        let arriving = new.rows();
        in_place::match_rows(table, &mut old, &mut new, progress)?;
        let [deleted, inserted] = unmatched_rows(table, old, new, progress)?.map(Arc::new);
        Ok(Self { copied: arriving - inserted.count(), deleted, inserted })
    }

    /// Drops the rows that differ only in what `equality` ignores.
    pub fn by(self, equality: &Equality, progress: &Progress) -> Result<Self> {
        if (0..self.inserted.schema().fields().len()).all(|column| equality.compares_bytes(column)) {
            return Ok(self);
        }
        let arriving = self.copied + self.inserted.count();
        let sides = [self.deleted, self.inserted].map(Arc::unwrap_or_clone);
        let [deleted, inserted] = unordered::match_spooled(sides, equality, progress)?.map(Arc::new);
        Ok(Self { copied: arriving - inserted.count(), deleted, inserted })
    }
}

fn unmatched_rows(table: &Table, mut old: Side, mut new: Side, progress: &Progress) -> Result<[Spool; 2]> {
    if old.rows() > 0 && new.rows() > 0 {
        if let Some(left) = ordered::match_rows(table, &old, &new, progress)? {
            return unordered::match_spooled(left, &Equality::default(), progress);
        }
        unordered::match_rows(table, &mut old, &mut new, progress)?;
    }
    progress.begin("Reading the changed rows", old.rows().saturating_add(new.rows()));
    let (deleted, inserted) = rayon::join(|| old.spool(table, progress), || new.spool(table, progress));
    Ok([deleted?, inserted?])
}
