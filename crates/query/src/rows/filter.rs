//! A condition in SQL syntax, which tests rows and rules out the files that cannot hold a match.

use std::sync::Arc;

use arrow::array::{Array, AsArray, BooleanArray, RecordBatch};
use arrow::buffer::BooleanBuffer;
use arrow::compute::prep_null_mask_filter;
use datafusion::common::DFSchema;
use datafusion::logical_expr::utils::{conjunction, split_conjunction};
use datafusion::logical_expr::{BinaryExpr, Expr, Operator};
use datafusion::physical_expr::{self, expressions};
use datafusion::physical_plan::PhysicalExpr;
use deltaglass_core::model::{Schema, Zone};
use deltaglass_core::{Progress, Result, catch_panic};
use deltaglass_sql::expr;
use deltaglass_sql::expr::semantics::functions::as_written;
use deltaglass_table::{FileId, Table, Totals};
use itertools::Itertools;

use super::file::FileReader;
use super::ranges::RowRanges;
use super::skipping::needles::Needle;
use super::skipping::{files, zones};
use super::{batch_of, partition};

const MAX_PARTS: usize = 16;

pub struct Filter {
    pub expression: Expr,
    /// The columns that the condition reads, ascending.
    pub columns: Vec<usize>,
    test: Arc<dyn PhysicalExpr>,
    /// The test's plain comparisons, which cost less on all rows than on a selection, and its other parts.
    comparisons: Vec<Arc<dyn PhysicalExpr>>,
    others: Option<Arc<dyn PhysicalExpr>>,
    needles: Vec<Needle>,
}

#[derive(Debug, Clone, Default)]
pub struct Skipping {
    pub kept: Vec<FileId>,
    pub by_partition: Vec<FileId>,
    pub by_statistics: Vec<FileId>,
    pub kept_bytes: u64,
    pub skipped_bytes: u64,
}

impl Filter {
    pub fn parse(text: &str, schema: &Schema, zone: Zone) -> Result<Self> {
        Self::new(expr::condition(text, schema, zone)?, schema)
    }

    pub fn new(expression: Expr, schema: &Schema) -> Result<Self> {
        let columns = columns_of(&expression, schema)?;
        let input = DFSchema::try_from(schema.arrow.project(&columns)?)?;
        let test = expr::planner().create_physical_expr(expression.clone(), &input)?;
        let (comparisons, others): (Vec<_>, Vec<_>) =
            physical_expr::split_conjunction(&test).into_iter().cloned().partition(is_comparison);
        // Joined anew, a long condition would be nested too deeply.
        let others = if comparisons.is_empty() || others.len() > MAX_PARTS {
            Some(test.clone())
        } else {
            physical_expr::conjunction_opt(others)
        };
        Ok(Self { needles: Needle::all_of(&expression), expression, columns, test, comparisons, others })
    }

    /// `batch` holds [`Self::columns`].
    pub fn passes(&self, batch: &RecordBatch) -> Result<BooleanArray> {
        if self.needles.iter().any(|needle| needle.is_absent(batch)) {
            return Ok(BooleanBuffer::new_unset(batch.num_rows()).into());
        }
        let all = BooleanArray::from(BooleanBuffer::new_set(batch.num_rows()));
        self.passes_at_once(batch, &all).or_else(|_| self.passes_in_turn(batch, all))
    }

    fn passes_at_once(&self, batch: &RecordBatch, all: &BooleanArray) -> Result<BooleanArray> {
        let mut kept = all.clone();
        for comparison in &self.comparisons {
            kept = (passing(comparison, batch, all)?.values() & kept.values()).into();
            if kept.true_count() == 0 {
                return Ok(kept);
            }
        }
        let Some(others) = &self.others else { return Ok(kept) };
        // It pays to pick the rows out only where they are few.
        let tested = if kept.true_count() * 5 < kept.len() { &kept } else { all };
        Ok((passing(others, batch, tested)?.values() & kept.values()).into())
    }

    /// `batch` holds every column.
    pub fn passes_rows(&self, batch: &RecordBatch) -> Result<BooleanArray> {
        self.passes(&batch.project(&self.columns)?)
    }

    /// The optimizer merges a query's filters in any order, though one may guard another, as `n <> 0` does `1 / n > 2`.
    /// So a part that fails is retried on the rows that the other parts keep.
    fn passes_in_turn(&self, batch: &RecordBatch, mut kept: BooleanArray) -> Result<BooleanArray> {
        let mut waiting = physical_expr::split_conjunction(&self.test);
        loop {
            let mut failed = Vec::new();
            let mut cause = None;
            for part in &waiting {
                match passing(part, batch, &kept) {
                    Ok(passed) => kept = passed,
                    Err(error) => {
                        failed.push(*part);
                        cause = Some(error);
                    }
                }
            }
            match cause {
                None => return Ok(kept),
                Some(error) if failed.len() == waiting.len() => return Err(error),
                Some(_) => waiting = failed,
            }
        }
    }

    /// Returns the rows of `ranges` that pass.
    pub fn narrow(&self, reader: &FileReader, ranges: &RowRanges, progress: &Progress) -> Result<RowRanges> {
        let mut reader = reader.clone();
        let candidates = self.candidates(&mut reader, ranges);
        Ok(self.search(&reader, &candidates, progress, |_, _| Ok(true))?.unwrap_or_default())
    }

    /// Returns the rows of `ranges` that the file's own statistics do not rule out. It also loads the page index.
    pub(super) fn candidates(&self, reader: &mut FileReader, ranges: &RowRanges) -> RowRanges {
        zones::may_match(&self.expression, &self.columns, reader, ranges)
    }

    /// Tests each row of `ranges`, and shows `goes_on` each batch with the rows that pass. Returns `None` as soon as
    /// that gives false.
    pub(super) fn search(
        &self,
        reader: &FileReader,
        ranges: &RowRanges,
        progress: &Progress,
        mut goes_on: impl FnMut(&RecordBatch, &BooleanArray) -> Result<bool>,
    ) -> Result<Option<RowRanges>> {
        let mut passed = RowRanges::default();
        let mut seen_rows = 0;
        for batch in reader.read(&self.columns, ranges)? {
            let batch = batch?;
            let passes = self.passes(&batch)?;
            if !goes_on(&batch, &passes)? {
                return Ok(None);
            }
            passed.push_set_bits(seen_rows, passes.values());
            seen_rows += passes.len() as u64;
            progress.check()?;
        }
        Ok(Some(ranges.narrowed(&passed)))
    }

    /// Whether every row passes in the files that [`Self::skip`] keeps.
    pub fn is_settled_by_partitions(&self, schema: &Schema) -> bool {
        !self.expression.is_volatile() && self.columns.iter().all(|&index| schema.columns[index].is_partition)
    }

    /// `schema` says how these files store the filter's columns.
    pub fn skip(&self, table: &Table, schema: &Schema, files: Vec<FileId>, progress: &Progress) -> Result<Skipping> {
        let mut skipping = Skipping { kept: files, ..Skipping::default() };
        let is_partition = |&index: &usize| schema.columns[index].is_partition;
        let on_partitions = split_conjunction(&self.expression).into_iter().filter(|part| {
            !part.is_volatile() && columns_of(part, schema).is_ok_and(|columns| columns.iter().all(is_partition))
        });
        if let Some(condition) = conjunction(on_partitions.cloned()) {
            let filter = Self::new(condition, schema)?;
            let partitions = skipping.kept.iter().map(|&id| &*table.index.files[id].partition);
            let values =
                filter.columns.iter().map(|&index| partition::values(&schema.columns[index], partitions.clone()));
            let fields = Arc::new(schema.arrow.project(&filter.columns)?);
            let passes = filter.passes(&batch_of(fields, values.collect::<Result<_>>()?, skipping.kept.len())?)?;
            (skipping.kept, skipping.by_partition) = divide(&skipping.kept, passes.values().iter());
        }
        if !self.columns.iter().all(is_partition) && !skipping.kept.is_empty() {
            let may_match = files::may_match(&self.expression, &self.columns, table, schema, &skipping.kept, progress)?;
            (skipping.kept, skipping.by_statistics) = divide(&skipping.kept, may_match);
        }
        let bytes = |files: &[FileId]| Totals::of(files.iter().map(|&id| &table.index.files[id])).bytes();
        skipping.kept_bytes = bytes(&skipping.kept);
        skipping.skipped_bytes = bytes(&skipping.by_partition).saturating_add(bytes(&skipping.by_statistics));
        tracing::debug!("a filter keeps {} bytes of files, and skips {}", skipping.kept_bytes, skipping.skipped_bytes);
        Ok(skipping)
    }

    /// The columns that the condition pins to given values, which therefore identify its rows.
    pub fn pinned_columns(&self, schema: &Schema) -> Vec<usize> {
        fn is_pin(part: &Expr) -> bool {
            match as_written(part) {
                Expr::BinaryExpr(BinaryExpr { left, op: Operator::Or, right }) => is_pin(left) && is_pin(right),
                Expr::BinaryExpr(BinaryExpr { op, .. }) => matches!(op, Operator::Eq | Operator::IsNotDistinctFrom),
                Expr::InList(list) => !list.negated,
                other => matches!(other, Expr::IsNull(_)),
            }
        }
        let pins = split_conjunction(&self.expression).into_iter().filter(|part| is_pin(part));
        pins.flat_map(|part| columns_of(part, schema).unwrap_or_default()).sorted().dedup().collect()
    }
}

/// Whether it compares columns and literals alone, which cannot fail.
fn is_comparison(test: &Arc<dyn PhysicalExpr>) -> bool {
    let compares = test.downcast_ref::<expressions::BinaryExpr>().is_some_and(|binary| {
        matches!(
            binary.op(),
            Operator::Eq | Operator::NotEq | Operator::Lt | Operator::LtEq | Operator::Gt | Operator::GtEq
        )
    });
    compares && test.children().iter().all(|side| side.is::<expressions::Column>() || side.is::<expressions::Literal>())
}

fn passing(test: &Arc<dyn PhysicalExpr>, batch: &RecordBatch, kept: &BooleanArray) -> Result<BooleanArray> {
    let outcome = catch_panic(|| Ok(test.evaluate_selection(batch, kept)?.into_array(batch.num_rows())?))?;
    let passed = match outcome.as_boolean_opt() {
        Some(passed) if passed.null_count() == 0 => passed.clone(),
        Some(passed) => prep_null_mask_filter(passed),
        None => BooleanArray::from(vec![false; batch.num_rows()]),
    };
    Ok((passed.values() & kept.values()).into())
}

fn columns_of(expression: &Expr, schema: &Schema) -> Result<Vec<usize>> {
    let columns: Vec<usize> = expression.column_refs().iter().map(|column| schema.find(&column.name)).try_collect()?;
    Ok(columns.into_iter().sorted().dedup().collect())
}

fn divide(files: &[FileId], keep: impl IntoIterator<Item = bool>) -> (Vec<FileId>, Vec<FileId>) {
    use itertools::Either::{Left, Right};
    files.iter().zip(keep).partition_map(|(&id, keep)| if keep { Left(id) } else { Right(id) })
}
