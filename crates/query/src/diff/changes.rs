//! The rows that were updated, inserted and deleted, and what they add up to.

use std::cmp::Reverse;
use std::sync::Arc;

use arrow::array::{RecordBatch, UInt32Array};
use arrow::compute::{filter_record_batch, or, take_record_batch};
use arrow::datatypes::SchemaRef;
use deltaglass_core::model::Quantity;
use deltaglass_core::{Progress, Result, words};
use itertools::Itertools;
use roaring::RoaringTreemap;

use super::{fingerprint, key};
use crate::rows::{Filter, RowSource, Spool};

pub const BLOCK_ROWS: usize = 4096;

pub struct Changes {
    pub schema: SchemaRef,
    pub key: Vec<usize>,
    pub is_by_row_id: bool,
    /// Row N of `before` became row N of `after`.
    pub before: Spool,
    pub after: Spool,
    pub inserted: Arc<Spool>,
    pub deleted: Arc<Spool>,
    /// The positions of the updates that changed each column.
    pub changed: Vec<RoaringTreemap>,
    /// Rows that stay inserts and deletes because their key is not unique.
    pub ambiguous: u64,
    pub copied: u64,
}

#[derive(Debug, Clone, Copy)]
pub struct NetSum {
    pub column: usize,
    pub change: Quantity,
}

pub fn key_prints(batch: &RecordBatch, key: &[usize]) -> Result<Vec<u128>> {
    fingerprint::of_rows(batch.project(key)?.columns(), batch.num_rows())
}

pub fn take(batch: &RecordBatch, rows: &[u32]) -> Result<RecordBatch> {
    Ok(take_record_batch(batch, &UInt32Array::from(rows.to_vec()))?)
}

impl Changes {
    pub fn new(schema: SchemaRef, key: Vec<usize>) -> Self {
        Self {
            key,
            is_by_row_id: false,
            before: Spool::new(schema.clone()),
            after: Spool::new(schema.clone()),
            inserted: Spool::new(schema.clone()).into(),
            deleted: Spool::new(schema.clone()).into(),
            changed: vec![RoaringTreemap::new(); schema.fields().len()],
            ambiguous: 0,
            copied: 0,
            schema,
        }
    }

    pub fn add_updates(&mut self, before: RecordBatch, after: RecordBatch) -> Result<()> {
        let first = self.after.count();
        for (changed, (before, after)) in self.changed.iter_mut().zip(before.columns().iter().zip(after.columns())) {
            changed.extend(fingerprint::differing(before, after)?.set_indices().map(|row| first + row as u64));
        }
        self.before.push(before)?;
        self.after.push(after)
    }

    /// Returns the changes whose old or new row passes the filter.
    pub fn filtered(&self, filter: &Filter, progress: &Progress) -> Result<Self> {
        let mut picked = Self { is_by_row_id: self.is_by_row_id, ..Self::new(self.schema.clone(), self.key.clone()) };
        progress.begin("Filtering the changes", self.total());
        for (before, after) in self.before.batches().zip(self.after.batches()) {
            let (before, after) = (before?, after?);
            let passes = or(&filter.passes_rows(&before)?, &filter.passes_rows(&after)?)?;
            picked.add_updates(filter_record_batch(&before, &passes)?, filter_record_batch(&after, &passes)?)?;
            progress.advance(after.num_rows() as u64)?;
        }
        for (rows, kept) in [(&self.inserted, &mut picked.inserted), (&self.deleted, &mut picked.deleted)] {
            let mut spool = Spool::new(self.schema.clone());
            for batch in rows.batches() {
                let batch = batch?;
                spool.push(filter_record_batch(&batch, &filter.passes_rows(&batch)?)?)?;
                progress.advance(batch.num_rows() as u64)?;
            }
            *kept = spool.into();
        }
        Ok(picked)
    }

    /// Returns the nonzero changes in the sums of the numeric columns. Keys and other labels are not summed.
    pub fn net(&self, progress: &Progress) -> Result<Vec<NetSum>> {
        let is_summed = |column: &usize| {
            let field = self.schema.field(*column);
            field.data_type().is_numeric() && !self.key.contains(column) && !key::looks_like_label(field.name())
        };
        let columns = self.column_order().into_iter().filter(is_summed);
        let mut sums: Vec<NetSum> = columns.map(|column| NetSum { column, change: Quantity::ZERO }).collect();
        let mut first = 0;
        for (before, after) in self.before.batches().zip(self.after.batches()) {
            let (before, after) = (before?, after?);
            for NetSum { column, change } in sums.iter_mut().filter(|sum| !self.changed[sum.column].is_empty()) {
                let pairs =
                    Quantity::each(before.column(*column))?.into_iter().zip(Quantity::each(after.column(*column))?);
                // A NaN that stays as it is must not spoil the sum.
                for ((old, new), _) in pairs.zip(first..).filter(|(_, row)| self.changed[*column].contains(*row)) {
                    *change = change.plus(new.unwrap_or(Quantity::ZERO).minus(old.unwrap_or(Quantity::ZERO)));
                }
            }
            first += after.num_rows() as u64;
            progress.check()?;
        }
        for (rows, count) in [(&self.inserted, Quantity::plus as fn(_, _) -> _), (&self.deleted, Quantity::minus)] {
            for batch in rows.batches() {
                let batch = batch?;
                for NetSum { column, change } in &mut sums {
                    *change = Quantity::each(batch.column(*column))?.into_iter().flatten().fold(*change, count);
                }
                progress.check()?;
            }
        }
        sums.retain(|sum| !sum.change.is_zero());
        Ok(sums)
    }

    /// The columns that updates changed, the most often changed first.
    pub fn changed_columns(&self) -> Vec<usize> {
        let changed = (0..self.changed.len()).filter(|&column| !self.changed[column].is_empty());
        changed.sorted_by_key(|&column| Reverse(self.changed[column].len())).collect()
    }

    /// Puts the changed columns right after the key. Without one, the first column usually says which row it is.
    pub fn column_order(&self) -> Vec<usize> {
        let changed = self.changed_columns();
        let naming = if self.key.is_empty() { &[0] } else { &self.key[..] };
        let leading = if changed.is_empty() { Vec::new() } else { [naming, &changed].concat() };
        leading.into_iter().chain(0..self.changed.len()).unique().collect()
    }

    pub fn column_name(&self, column: usize) -> &String {
        self.schema.field(column).name()
    }

    /// Returns the numbers of updated, inserted and deleted rows.
    pub fn counts(&self) -> [u64; 3] {
        [self.after.count(), self.inserted.count(), self.deleted.count()]
    }

    pub fn headline(&self) -> String {
        let some = |rows: u64| if rows == 0 { "none".into() } else { words::number(rows) };
        let rows = |rows: u64| words::count(rows, "row");
        match self.counts() {
            [0, 0, 0] if self.copied > 0 => format!("No row changed: {} only copied.", rows(self.copied)),
            [0, 0, 0] => "No row changed.".into(),
            [0, inserted, deleted] if inserted > 0 => {
                format!("{} inserted, {} deleted.", rows(inserted), some(deleted))
            }
            [0, _, deleted] => format!("{} deleted.", rows(deleted)),
            [updated, inserted, deleted] => {
                format!("{} updated, {} inserted, {} deleted.", rows(updated), some(inserted), some(deleted))
            }
        }
    }

    pub fn key_names(&self) -> Vec<String> {
        self.key.iter().map(|&column| self.column_name(column).clone()).collect()
    }

    /// Returns a text such as `id and day` or `row ids`, or `None` if rows are compared whole.
    pub fn matched_on(&self) -> Option<String> {
        if self.is_by_row_id {
            Some("row ids".into())
        } else {
            (!self.key.is_empty()).then(|| words::list(self.key_names()))
        }
    }

    pub fn total(&self) -> u64 {
        self.counts().iter().sum()
    }

    pub fn ambiguity_note(&self) -> Option<String> {
        (self.ambiguous > 0).then(|| {
            let rows = words::count(self.ambiguous, "row");
            format!("{rows} share their key with another, so they stay inserts and deletes. Add a column to the key.")
        })
    }
}
