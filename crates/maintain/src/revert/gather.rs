//! Brings together, key by key and in bounded memory, the changed rows and the rows that the table has for them.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch, UInt32Array};
use arrow::compute::filter_record_batch;
use arrow::datatypes::{DataType, Field, UInt32Type, UInt64Type};
use deltaglass_core::{ErrorKind, Progress, Result, bail};
use deltaglass_query::diff::key_set::KeySet;
use deltaglass_query::diff::{Equality, NetChange};
use deltaglass_query::rows::{Access, FileReader, Filter, Place, RowSource, Spool, batch_of, spool, with_fields};
use deltaglass_table::FileId;
use deltaglass_table::table::availability::require_present;
use parking_lot::Mutex;
use rayon::prelude::*;

use super::commits::{AlignedVersion, Commits};
use crate::write::ReadSet;

const PORTION_BYTES: u64 = 64 << 20;
/// The rows of one key cannot be divided, so a portion may grow up to this size.
const MAX_PORTION_BYTES: u64 = 384 << 20;
/// The memory that matching takes for each row.
const ENTRY_BYTES: u64 = 64;

/// All the rows that belong to a subset of the keys.
pub struct Portion {
    /// The rows that the commits removed, and the rows that they added.
    pub old: RecordBatch,
    pub new: RecordBatch,
    /// The table's rows after the commits, and in the latest version.
    pub then: Located,
    pub now: Located,
}

/// Rows, followed by two columns that give each one's file and position.
pub struct Located(RecordBatch);

impl Located {
    pub fn rows(&self) -> Result<RecordBatch> {
        Ok(self.0.project(&Vec::from_iter(0..self.0.num_columns() - 2))?)
    }

    pub fn place(&self, row: u32) -> Place {
        let [.., files, positions] = self.0.columns() else { return Place { file: FileId::FIRST, position: 0 } };
        let file = files.as_primitive::<UInt32Type>().value(row as usize);
        Place { file: FileId::at(file as usize), position: positions.as_primitive::<UInt64Type>().value(row as usize) }
    }
}

pub struct Gathered {
    /// The old, new, then and now rows, as in a [`Portion`].
    spools: [Spool; 4],
    key: Vec<usize>,
    same_key: Equality,
    pub read_set: ReadSet,
    /// The number of missing files in the version after the commits. Their keys are unknown.
    pub unread_files: usize,
}

impl Gathered {
    /// Collects the rows for the keys of the changes that pass the filter.
    pub fn new(
        commits: &Commits,
        net_change: &NetChange,
        key: &[usize],
        filter: Option<&Filter>,
        progress: &Progress,
    ) -> Result<Self> {
        let NetChange { deleted, inserted, .. } = net_change;
        let picked = deleted.batches().chain(inserted.batches()).map(|batch| {
            let batch = batch?;
            progress.check()?;
            let Some(filter) = filter else { return Ok(batch) };
            Ok(filter_record_batch(&batch, &filter.passes_rows(&batch)?)?)
        });
        let rows = deleted.count() + inserted.count();
        let keys = KeySet::of(&commits.now.schema, key, &commits.same_key, rows, picked)?;
        let sifted = |rows: &Spool| -> Result<Spool> {
            let mut kept = Spool::new(rows.schema());
            for batch in rows.batches() {
                kept.push(keys.matching_rows(&batch?)?)?;
            }
            Ok(kept)
        };
        let candidates = |AlignedVersion { snapshot, schema }: &AlignedVersion| {
            keys.files(&snapshot.table, schema, snapshot.file_ids().collect(), progress)
        };
        let latest = &commits.now.snapshot;
        let files = candidates(&commits.now)?;
        require_present(latest, files.iter().map(|&id| latest.file(id)), progress)?;
        let (now, unread) = search(&commits.now, &files, &keys, progress)?;
        if unread > 0 {
            bail!(Missing, "a data file went missing while it was being read.", hint = "Plan again.");
        }
        let (then, unread_files) = search(&commits.after, &candidates(&commits.after)?, &keys, progress)?;
        Ok(Self {
            spools: [sifted(deleted)?, sifted(inserted)?, then, now],
            key: key.to_vec(),
            same_key: commits.same_key.clone(),
            read_set: ReadSet::new(files, keys.filter),
            unread_files,
        })
    }

    pub fn each_portion(self, progress: &Progress, mut visit: impl FnMut(Portion) -> Result<()>) -> Result<()> {
        let portions = self.spools.iter().map(weight).sum::<u64>().div_ceil(PORTION_BYTES).max(1) as usize;
        progress.begin("Matching the rows", (portions + self.spools.len()) as u64);
        let choose = |batch: &RecordBatch| {
            progress.check()?;
            let prints = self.same_key.prints(batch, &self.key)?;
            Ok(prints.into_iter().map(|print| (print >> 64) as usize % portions).collect())
        };
        let mut dealt = Vec::new();
        for rows in self.spools {
            dealt.push(if portions == 1 {
                vec![rows]
            } else {
                spool::distribute(rows.batches(), &rows.schema(), portions, choose)?
            });
            progress.advance(1)?;
        }
        for at in 0..portions {
            if dealt.iter().map(|spools| weight(&spools[at])).sum::<u64>() > MAX_PORTION_BYTES {
                bail!(
                    OverLimit,
                    "too many rows share one key to match them.",
                    hint = "Choose the columns that identify a row as the key."
                );
            }
            let [old, new, then, now] = [0, 1, 2, 3].map(|side| dealt[side][at].whole());
            visit(Portion { old: old?, new: new?, then: Located(then?), now: Located(now?) })?;
            progress.advance(1)?;
        }
        Ok(())
    }
}

fn weight(rows: &Spool) -> u64 {
    rows.bytes() + rows.count() * ENTRY_BYTES
}

/// Returns the rows that may have one of the keys, and the number of files that were missing.
fn search(reading: &AlignedVersion, files: &[FileId], keys: &KeySet, progress: &Progress) -> Result<(Spool, usize)> {
    let AlignedVersion { snapshot, schema } = reading;
    let place = [Field::new("file", DataType::UInt32, false), Field::new("position", DataType::UInt64, false)];
    let located = with_fields(&schema.arrow, place);
    let found = Mutex::new(Spool::new(located.clone()));
    let search_file = |&id: &FileId| {
        let reader = FileReader::open(&snapshot.table.store, snapshot.file(id), schema, Access::Seek, progress)?;
        keys.find(&reader, &schema.all(), progress, |batch, positions| {
            let rows = batch.num_rows();
            let place: [ArrayRef; 2] =
                [Arc::new(UInt32Array::from_value(id.position() as u32, rows)), Arc::new(positions)];
            found.lock().push(batch_of(located.clone(), [batch.columns(), &place].concat(), rows)?)
        })?;
        progress.advance(1)
    };
    progress.begin("Looking for the rows", files.len() as u64);
    snapshot.table.expect(files.iter().copied(), progress);
    let is_missing = |id: &FileId| match search_file(id) {
        Ok(()) => Ok(0),
        Err(error) if error.kind == ErrorKind::Missing => Ok(1),
        Err(error) => Err(error),
    };
    let missing = files.par_iter().map(is_missing).sum::<Result<usize>>()?;
    Ok((found.into_inner(), missing))
}
