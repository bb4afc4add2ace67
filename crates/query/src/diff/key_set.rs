//! Finds the rows that have one of many keys, in few files and little memory.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BooleanArray, RecordBatch, UInt64Array};
use arrow::compute::filter_record_batch;
use arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use datafusion::functions_aggregate::min_max::{MaxAccumulator, MinAccumulator};
use datafusion::logical_expr::utils::conjunction;
use datafusion::logical_expr::{Accumulator, Expr, ident, lit};
use deltaglass_core::model::{ColumnType, Schema};
use deltaglass_core::{Progress, Result};
use deltaglass_table::{FileId, Snapshot, Table};
use hashbrown::HashSet;
use itertools::Itertools;
use parking_lot::Mutex;
use rayon::prelude::*;

use super::align::{ColumnMatch, align};
use super::changes::{Changes, key_prints};
use super::equality::Equality;
use super::fingerprint;
use crate::rows::ranges::RowRanges;
use crate::rows::{Access, FileReader, Filter, RowSource};

/// With two probes, about one other key in 300 slips through.
const BITS_PER_KEY: u64 = 32;
const MAX_BITS: u64 = 1 << 30;
/// Up to this many values of a column become an `IN` list. More become a range.
const MAX_LISTED: usize = 64;
const BOUNDED_COLUMNS: usize = 8;
const MAX_CHECKED_INSERTS: u64 = 5_000_000;

/// A set of keys that may have false positives, but has no false negatives.
pub struct KeySet {
    pub columns: Vec<usize>,
    /// Every row with one of the keys passes this filter.
    pub filter: Option<Arc<Filter>>,
    equality: Equality,
    /// The bits of a Bloom filter.
    bits: Vec<u64>,
}

/// The values that one part of a key takes, as far as a condition can name them.
pub struct KeyValues {
    /// The distinct values, or `None` once there are too many.
    listed: Option<HashSet<ScalarValue>>,
    least: MinAccumulator,
    greatest: MaxAccumulator,
    has_null: bool,
}

impl KeyValues {
    /// Returns `None` for a type that statistics cannot bound, or whose equal values may differ in their bits.
    pub fn new(data_type: &DataType) -> Option<Self> {
        let is_unbounded = matches!(data_type, DataType::Binary | DataType::Null | DataType::Boolean);
        if is_unbounded || data_type.is_floating() || data_type.is_nested() {
            return None;
        }
        let least = MinAccumulator::try_new(data_type).ok()?;
        let greatest = MaxAccumulator::try_new(data_type).ok()?;
        Some(Self { listed: Some(HashSet::new()), least, greatest, has_null: false })
    }

    pub fn add(&mut self, values: &ArrayRef) -> Result<()> {
        self.has_null |= values.null_count() > 0;
        self.least.update_batch(std::slice::from_ref(values))?;
        self.greatest.update_batch(std::slice::from_ref(values))?;
        for row in (0..values.len()).filter(|&row| values.is_valid(row)) {
            let Some(listed) = &mut self.listed else { break };
            listed.insert(ScalarValue::try_from_array(values, row)?);
            self.listed.take_if(|listed| listed.len() > MAX_LISTED);
        }
        Ok(())
    }

    /// Returns a condition that `column` passes wherever it has one of the values.
    pub fn condition(mut self, column: Expr) -> Result<Expr> {
        let present = match self.listed {
            Some(listed) if listed.is_empty() => return Ok(column.is_null()),
            Some(listed) => column.clone().in_list(listed.into_iter().map(lit).collect(), false),
            None => {
                let above = column.clone().gt_eq(lit(self.least.evaluate()?));
                above.and(column.clone().lt_eq(lit(self.greatest.evaluate()?)))
            }
        };
        Ok(if self.has_null { present.or(column.is_null()) } else { present })
    }
}

impl KeySet {
    /// `batches` have every column of `schema`, and at most `rows` rows.
    pub fn of(
        schema: &Schema,
        columns: &[usize],
        equality: &Equality,
        rows: u64,
        batches: impl Iterator<Item = Result<RecordBatch>>,
    ) -> Result<Self> {
        let bits = rows.saturating_mul(BITS_PER_KEY).clamp(1 << 16, MAX_BITS).next_power_of_two();
        let bits = vec![0; (bits / 64) as usize];
        let mut keys = Self { columns: columns.to_vec(), filter: None, equality: equality.clone(), bits };
        let exact = columns.iter().filter(|&&at| equality.compares_bytes(at));
        let bounded = exact.filter_map(|&at| match &schema.columns[at].kind {
            ColumnType::Simple(data_type) => Some((at, KeyValues::new(data_type)?)),
            _ => None,
        });
        let mut bounded = bounded.take(BOUNDED_COLUMNS).collect_vec();
        for batch in batches {
            let batch = batch?;
            for print in equality.prints(&batch, columns)? {
                for (word, bit) in keys.probes(print) {
                    keys.bits[word] |= bit;
                }
            }
            for (at, values) in &mut bounded {
                values.add(batch.column(*at))?;
            }
        }
        let condition = |(at, values): (usize, KeyValues)| values.condition(ident(&schema.columns[at].name));
        let conditions: Vec<Expr> = bounded.into_iter().map(condition).try_collect()?;
        keys.filter = conjunction(conditions).map(|all| Filter::new(all, schema)).transpose()?.map(Arc::new);
        Ok(keys)
    }

    fn probes(&self, print: u128) -> [(usize, u64); 2] {
        [print as u32, (print >> 32) as u32].map(|hash| ((hash / 64) as usize % self.bits.len(), 1 << (hash % 64)))
    }

    /// `keys` holds the key's columns.
    fn test(&self, keys: &RecordBatch) -> Result<BooleanArray> {
        let may_hold = |print: u128| self.probes(print).iter().all(|(word, bit)| self.bits[*word] & bit != 0);
        Ok(self.equality.prints_of_projection(keys, &self.columns)?.into_iter().map(may_hold).collect())
    }

    /// The rows of a batch that may have one of the keys.
    pub fn matching_rows(&self, batch: &RecordBatch) -> Result<RecordBatch> {
        Ok(filter_record_batch(batch, &self.test(&batch.project(&self.columns)?)?)?)
    }

    /// The files that may hold one of the keys. `schema` reads them into the columns that the set was made of.
    pub fn files(
        &self,
        table: &Table,
        schema: &Schema,
        files: Vec<FileId>,
        progress: &Progress,
    ) -> Result<Vec<FileId>> {
        match &self.filter {
            Some(filter) => Ok(filter.skip(table, schema, files, progress)?.kept),
            None => Ok(files),
        }
    }

    /// Visits some columns of the live rows that may have one of the keys, with their positions in the file.
    pub fn find(
        &self,
        reader: &FileReader,
        columns: &[usize],
        progress: &Progress,
        mut visit: impl FnMut(RecordBatch, UInt64Array) -> Result<()>,
    ) -> Result<()> {
        let live = reader.live()?;
        let mut found = RowRanges::default();
        let mut seen = 0;
        for batch in reader.read(&self.columns, &live)? {
            let passes = self.test(&batch?)?;
            found.push_set_bits(seen, passes.values());
            seen += passes.len() as u64;
            progress.check()?;
        }
        let found = live.narrowed(&found);
        let mut positions = found.positions();
        for batch in reader.read(columns, &found)? {
            let batch = batch?;
            let own = UInt64Array::from_iter_values(positions.by_ref().take(batch.num_rows()));
            visit(batch, own)?;
            progress.check()?;
        }
        Ok(())
    }
}

/// Counts the inserted rows whose key a surviving row of `base` already had. Returns `None` if the check is skipped.
pub fn repeated_keys(base: &Snapshot, to: &Snapshot, changes: &Changes, progress: &Progress) -> Result<Option<u64>> {
    let inserts = changes.inserted.count();
    let wanted = to.readable_schema()?;
    let schema = Arc::new(align(&*base.readable_schema()?, &wanted, ColumnMatch::Stored).0);
    if changes.key.is_empty() || !(1..=MAX_CHECKED_INSERTS).contains(&inserts) || schema.arrow != changes.schema {
        return Ok(None);
    }
    let keys = KeySet::of(&wanted, &changes.key, &Equality::default(), inserts, changes.inserted.batches())?;
    let mut files = Vec::new();
    // Files are pruned in portions, since the statistics of a whole large table take more memory than its index.
    for portion in base.file_ids().collect::<Vec<_>>().chunks((base.totals().files as usize / 8).max(25_000)) {
        files.extend(keys.files(&base.table, &schema, portion.to_vec(), progress)?);
    }
    progress.begin("Looking for the inserted keys", files.len() as u64);
    let holders = Mutex::new(hashbrown::HashMap::<u128, i64>::new());
    let count = |prints: Vec<u128>, delta: i64| {
        let mut holders = holders.lock();
        for print in prints {
            *holders.entry(print).or_default() += delta;
        }
    };
    base.table.expect(files.iter().copied(), progress);
    files.par_iter().try_for_each(|&id| {
        let reader = FileReader::open(&base.table.store, base.file(id), &schema, Access::Scan, progress)?;
        keys.find(&reader, &keys.columns, progress, |batch, _| {
            count(fingerprint::of_rows(batch.columns(), batch.num_rows())?, 1);
            Ok(())
        })?;
        progress.advance(1)
    })?;
    for batch in changes.deleted.batches() {
        count(key_prints(&keys.matching_rows(&batch?)?, &changes.key)?, -1);
    }
    let holders = holders.into_inner();
    let mut repeated = 0;
    for batch in changes.inserted.batches() {
        let prints = key_prints(&batch?, &changes.key)?;
        repeated += prints.iter().filter(|print| holders.get(*print).is_some_and(|rows| *rows > 0)).count() as u64;
    }
    Ok(Some(repeated))
}
