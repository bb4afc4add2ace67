//! Profiles one column: its nulls, distinct values, range, sum and distribution.

use std::num::NonZeroU64;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Float64Type};
use datafusion::functions_aggregate::count::count_all;
use datafusion::logical_expr::ident;
use deltaglass_core::model::Quantity;
use deltaglass_core::model::text::cell;
use deltaglass_core::{Progress, Result};
use deltaglass_table::Snapshot;

use super::{Query, frame};
use crate::rows::Filter;

const TOP_VALUES: usize = 12;
const BINS: usize = 24;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Profile {
    pub rows: u64,
    pub nulls: u64,
    /// This field and those below are not computed for nested columns.
    pub distinct: Option<u64>,
    pub min: Option<String>,
    pub max: Option<String>,
    /// Only a numeric column that has a value has a sum.
    pub sum: Option<Quantity>,
    /// The most common values with their counts, in descending order.
    pub top: Vec<(String, u64)>,
    /// The counts in equal bins from the least finite value to the greatest. It is empty where `top` says more.
    pub histogram: Vec<u64>,
}

impl Profile {
    /// Nulls do not count.
    pub fn mean(&self) -> Option<Quantity> {
        Some(self.sum?.divided(NonZeroU64::new(self.rows - self.nulls)?))
    }
}

pub fn profile(snapshot: &Snapshot, filter: Option<&Filter>, column: &str, progress: &Progress) -> Result<Profile> {
    let values = frame(snapshot, filter, column, progress)?.select([ident(column).alias("value")])?;
    let data_type = values.schema().field(0).data_type().clone();
    let mut profile = Profile::default();
    if data_type.is_nested() || data_type == DataType::Null {
        Query::of(values, progress)?.stream(u64::MAX, &mut |batch| {
            profile.rows += batch.num_rows() as u64;
            profile.nulls += batch.column(0).logical_null_count() as u64;
            Ok(())
        })?;
        return Ok(profile);
    }

    let counted =
        values.aggregate(vec![ident("value")], vec![count_all()])?.sort(vec![ident("value").sort(true, true)])?;
    let counted = Query::of(counted, progress)?.spool()?;
    let mut distinct = 0;
    let mut least = f64::INFINITY;
    let mut greatest = f64::NEG_INFINITY;
    for batch in counted.batches() {
        let (values, counts) = split(&batch?);
        for (row, &count) in counts.iter().enumerate() {
            profile.rows += count;
            if values.is_null(row) {
                profile.nulls += count;
                continue;
            }
            distinct += 1;
            let rank = profile.top.partition_point(|(_, commoner)| *commoner >= count);
            if rank < TOP_VALUES {
                profile.top.insert(rank, (cell(&values, row)?.unwrap_or_default(), count));
                profile.top.truncate(TOP_VALUES);
            }
            if distinct == 1 {
                profile.min = cell(&values, row)?;
            }
        }
        profile.max = cell(&values, values.len() - 1)?;
        for (value, &count) in Quantity::each(&values)?.into_iter().zip(&counts) {
            if let Some(value) = value {
                profile.sum = Some(profile.sum.unwrap_or(Quantity::ZERO).plus(value.times(count)));
            }
        }
        for (_, number) in finite_numbers(&values)? {
            least = least.min(number);
            greatest = greatest.max(number);
        }
        progress.check()?;
    }
    profile.distinct = Some(distinct);

    if distinct > TOP_VALUES as u64 && least < greatest {
        profile.histogram = vec![0; BINS];
        for batch in counted.batches() {
            let (values, counts) = split(&batch?);
            for (row, number) in finite_numbers(&values)? {
                let bin = (number - least) / (greatest - least) * BINS as f64;
                profile.histogram[(bin as usize).min(BINS - 1)] += counts[row];
            }
        }
    }
    Ok(profile)
}

fn split(batch: &arrow::array::RecordBatch) -> (ArrayRef, Vec<u64>) {
    let counts = batch.column(1).as_primitive::<arrow::datatypes::Int64Type>().values();
    (batch.column(0).clone(), counts.iter().map(|count| count.unsigned_abs()).collect())
}

/// Converts each finite number, date or time to a float, paired with its row.
pub fn finite_numbers(values: &ArrayRef) -> Result<Vec<(usize, f64)>> {
    let numbers = match values.data_type() {
        data_type if data_type.is_numeric() => values.clone(),
        data_type if data_type.is_temporal() => cast(values, &DataType::Int64)?,
        _ => return Ok(Vec::new()),
    };
    let numbers = cast(&numbers, &DataType::Float64)?;
    let numbered = numbers.as_primitive::<Float64Type>().iter().enumerate();
    Ok(numbered.filter_map(|(row, number)| Some((row, number.filter(|number| number.is_finite())?))).collect())
}
