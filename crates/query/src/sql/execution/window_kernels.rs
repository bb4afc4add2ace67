//! The commonest window functions, computed for many whole partitions at once.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, Decimal128Array, Float64Array, Int64Array, RecordBatch, UInt32Array, UInt64Array,
};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::compute::take;
use arrow::datatypes::{DataType, Decimal128Type, Float64Type};
use datafusion::common::utils::evaluate_partition_ranges;
use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::{WindowFrame, WindowFrameBound, WindowFrameUnits};
use datafusion::physical_expr::window::{PlainAggregateWindowExpr, SlidingAggregateWindowExpr, StandardWindowExpr};
use datafusion::physical_plan::WindowExpr;
use datafusion::physical_plan::expressions::Literal;
use datafusion::physical_plan::windows::WindowUDFExpr;
use deltaglass_sql::expr::semantics::sums::SUM_IN_ORDER;

#[derive(Clone, Copy)]
pub enum Kernel {
    RowNumber,
    Rank,
    DenseRank,
    /// `lead` and `lag` give the value that lies this many rows further on.
    Shift(isize),
    Count,
    DecimalSum,
    DoubleSum,
}

impl Kernel {
    pub fn of(function: &Arc<dyn WindowExpr>) -> Option<Self> {
        let any = function.as_any();
        if let Some(standard) = any.downcast_ref::<StandardWindowExpr>() {
            let call = standard.get_standard_func_expr().as_any().downcast_ref::<WindowUDFExpr>()?;
            let offset = || match call.args() {
                [_, offset] if let ScalarValue::Int64(offset) = offset.downcast_ref::<Literal>()?.value() => {
                    isize::try_from((*offset)?).ok()
                }
                _ => None,
            };
            return match call.fun().name() {
                "row_number" => Some(Self::RowNumber),
                "rank" => Some(Self::Rank),
                "dense_rank" => Some(Self::DenseRank),
                "lead" => offset().map(Self::Shift),
                "lag" => offset()?.checked_neg().map(Self::Shift),
                _ => None,
            };
        }
        let sliding = || Some(any.downcast_ref::<SlidingAggregateWindowExpr>()?.get_aggregate_expr());
        let call = any.downcast_ref().map(PlainAggregateWindowExpr::get_aggregate_expr).or_else(sliding)?;
        let frame = function.get_window_frame();
        let has_distance = [&frame.start_bound, &frame.end_bound]
            .iter()
            .any(|own| !own.is_unbounded() && **own != WindowFrameBound::CurrentRow);
        match (call.fun().name(), call.field().data_type()) {
            _ if call.is_distinct() || (has_distance && frame.units != WindowFrameUnits::Rows) => None,
            ("count", _) => Some(Self::Count),
            ("sum", DataType::Decimal128(..)) => Some(Self::DecimalSum),
            ("sum" | SUM_IN_ORDER, DataType::Float64) => Some(Self::DoubleSum),
            _ => None,
        }
    }

    pub fn run(self, function: &dyn WindowExpr, rows: &RecordBatch, partitions: &[Range<usize>]) -> Result<ArrayRef> {
        let argument = || function.expressions()[0].evaluate(rows)?.into_array(rows.num_rows());
        let frames =
            || Result::<_>::Ok(frames(function.get_window_frame(), partitions, &peers(function, rows, partitions)?));
        Ok(match self {
            Self::RowNumber => {
                Arc::new(UInt64Array::from(Vec::from_iter(partitions.iter().flat_map(|rows| 1..=rows.len() as u64))))
            }
            Self::Rank | Self::DenseRank => {
                let mut ranks = Vec::with_capacity(rows.num_rows());
                for (partition, peers) in partitions.iter().zip(peers(function, rows, partitions)?) {
                    for (before, equals) in peers.iter().enumerate() {
                        let before = if matches!(self, Self::Rank) { equals.start - partition.start } else { before };
                        ranks.resize(equals.end, before as u64 + 1);
                    }
                }
                Arc::new(UInt64Array::from(ranks))
            }
            Self::Shift(offset) => {
                let place = |row: usize, rows: &Range<usize>| {
                    Some(row.checked_add_signed(offset).filter(|own| rows.contains(own))? as u32)
                };
                let places = partitions.iter().flat_map(|rows| rows.clone().map(move |row| place(row, rows)));
                take(&argument()?, &places.collect::<UInt32Array>(), None)?
            }
            Self::Count => {
                let counts = running_counts(&argument()?);
                Arc::new(Int64Array::from_iter_values(
                    frames()?.iter().map(|rows| counts[rows.end] - counts[rows.start]),
                ))
            }
            Self::DecimalSum => {
                Arc::new(decimal_sums(&argument()?, &frames()?).with_data_type(function.field()?.data_type().clone()))
            }
            Self::DoubleSum => Arc::new(double_sums(&argument()?, &frames()?)),
        })
    }
}

/// Divides each partition into the runs of rows that its order does not tell apart.
fn peers(function: &dyn WindowExpr, rows: &RecordBatch, partitions: &[Range<usize>]) -> Result<Vec<Vec<Range<usize>>>> {
    let mut keys = Vec::new();
    for key in function.order_by() {
        keys.push(key.evaluate_to_sort_column(rows)?);
    }
    let mut ends = evaluate_partition_ranges(rows.num_rows(), &keys)?.into_iter().map(|run| run.end).peekable();
    let mut all = Vec::new();
    for partition in partitions {
        let mut runs = Vec::new();
        let mut start = partition.start;
        while let Some(end) = ends.next_if(|end| *end < partition.end) {
            runs.extend((end > start).then_some(start..end));
            start = start.max(end);
        }
        runs.push(start..partition.end);
        all.push(runs);
    }
    Ok(all)
}

/// Returns the rows in each row's frame.
fn frames(frame: &WindowFrame, partitions: &[Range<usize>], peers: &[Vec<Range<usize>>]) -> Vec<Range<usize>> {
    let offset = |bound: &WindowFrameBound| match bound {
        WindowFrameBound::Preceding(ScalarValue::UInt64(Some(rows))) => -isize::try_from(*rows).unwrap_or(isize::MAX),
        WindowFrameBound::Following(ScalarValue::UInt64(Some(rows))) => isize::try_from(*rows).unwrap_or(isize::MAX),
        WindowFrameBound::CurrentRow => 0,
        WindowFrameBound::Preceding(_) => -isize::MAX,
        WindowFrameBound::Following(_) => isize::MAX,
    };
    let (before, after) = (offset(&frame.start_bound), offset(&frame.end_bound));
    let mut frames = Vec::with_capacity(partitions.last().map_or(0, |last| last.end));
    for (partition, peers) in partitions.iter().zip(peers) {
        let moved = |row: usize, offset: isize| row.saturating_add_signed(offset).clamp(partition.start, partition.end);
        for equals in peers {
            for row in equals.clone() {
                let current = if frame.units == WindowFrameUnits::Rows { row..row + 1 } else { equals.clone() };
                let start = moved(current.start, before);
                frames.push(start..moved(current.end, after).max(start));
            }
        }
    }
    frames
}

/// Counts the values that are not null before each row, and before the end.
fn running_counts(values: &ArrayRef) -> Vec<i64> {
    let nulls = values.logical_nulls();
    let mut counts = vec![0; values.len() + 1];
    for row in 0..values.len() {
        counts[row + 1] = counts[row] + i64::from(nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)));
    }
    counts
}

fn has_values(values: &ArrayRef, frames: &[Range<usize>]) -> NullBuffer {
    let counts = running_counts(values);
    BooleanBuffer::collect_bool(frames.len(), |row| counts[frames[row].end] > counts[frames[row].start]).into()
}

/// The decimals that come here have room for the sum of any number of rows.
fn decimal_sums(values: &ArrayRef, frames: &[Range<usize>]) -> Decimal128Array {
    let mut totals = vec![0_i128; values.len() + 1];
    for (row, value) in values.as_primitive::<Decimal128Type>().iter().enumerate() {
        totals[row + 1] = totals[row].wrapping_add(value.unwrap_or(0));
    }
    let sums = frames.iter().map(|rows| totals[rows.end].wrapping_sub(totals[rows.start]));
    Decimal128Array::new(sums.collect(), Some(has_values(values, frames)))
}

/// As in Spark, each frame is added up from its first row. A frame that has only grown goes on from the one before.
fn double_sums(values: &ArrayRef, frames: &[Range<usize>]) -> Float64Array {
    let numbers: Vec<f64> = values.as_primitive::<Float64Type>().iter().map(|value| value.unwrap_or(0.0)).collect();
    let mut summed = 0..0;
    let mut total = 0.0;
    let mut sums = Vec::with_capacity(frames.len());
    for frame in frames {
        if frame.start != summed.start {
            (summed, total) = (frame.start..frame.start, 0.0);
        }
        total = numbers[summed.end..frame.end].iter().fold(total, |total, number| total + number);
        summed.end = frame.end;
        sums.push(total);
    }
    Float64Array::new(sums.into(), Some(has_values(values, frames)))
}
