//! Sorts rows that fit in memory by packing their keys into one integer, which is several times quicker than merging
//! runs. Rows that do not fit go to DataFusion's sort, which can spill.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, UInt32Array};
use arrow::compute::{SortColumn, cast, concat_batches, rank, take_record_batch};
use arrow::datatypes::{DataType, Int64Type, UInt32Type};
use datafusion::common::Result;
use datafusion::execution::TaskContext;
use datafusion::execution::memory_pool::MemoryConsumer;
use datafusion::physical_expr::LexOrdering;
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::{ExecutionPlan, PlanProperties};
use futures::{StreamExt, TryStreamExt, stream};
use itertools::Itertools;
use parking_lot::Mutex;
use rayon::prelude::*;

use super::driver::{BatchStream, Driver, PhysicalPlan, sendable};

/// A packed key leaves this many of its 128 bits to the row's position.
const POSITION_BITS: u32 = 32;
/// An array holds at most 2 GiB of text.
const MAX_BYTES: usize = 2 << 30;
/// Each row needs about this much for its keys while it is sorted.
const KEY_BYTES: usize = 48;

pub fn replacing(sort: SortExec) -> PhysicalPlan {
    let schema = sort.input().schema();
    let can_pack = |kind: DataType| kind.is_primitive() || matches!(kind, DataType::Utf8 | DataType::Boolean);
    if !sort.expr().iter().all(|key| key.expr.data_type(&schema).is_ok_and(can_pack)) {
        return Arc::new(sort);
    }
    PackedSort { order: sort.expr().clone(), properties: sort.properties().clone() }.over(sort.input().clone())
}

#[derive(Debug, Clone)]
struct PackedSort {
    order: LexOrdering,
    properties: Arc<PlanProperties>,
}

impl Driver for PackedSort {
    const NAME: &str = "PackedSortExec";

    fn properties(&self, _: &PhysicalPlan) -> Arc<PlanProperties> {
        self.properties.clone()
    }

    fn run(&self, input: &PhysicalPlan, partition: usize, context: Arc<TaskContext>) -> Result<BatchStream> {
        let mut rest = input.execute(partition, context.clone())?;
        let (order, input, schema) = (self.order.clone(), input.clone(), input.schema());
        let output = schema.clone();
        let sort = async move {
            let memory = MemoryConsumer::new(Self::NAME).with_can_spill(true).register(context.memory_pool());
            let mut batches = Vec::new();
            while let Some(batch) = rest.try_next().await? {
                // The rows are held twice while they are joined into one batch.
                let bytes = 2 * batch.get_array_memory_size() + KEY_BYTES * batch.num_rows();
                batches.push(batch);
                if memory.size() + bytes > MAX_BYTES || memory.try_grow(bytes).is_err() {
                    drop(memory);
                    let all = sendable(schema, stream::iter(batches).map(Ok).chain(rest));
                    let spilling = SortExec::new(order, Resumed(Arc::new(Mutex::new(Some(all)))).over(input));
                    return Ok(spilling.execute(partition, context)?.boxed());
                }
            }
            let rows = concat_batches(&schema, &std::mem::take(&mut batches))?;
            let places = sorted_places(&rows, &order)?;
            let count = places.len();
            let size = context.session_config().batch_size();
            let batch_at = move |start: usize| {
                // The memory stays reserved until the last row has been given.
                let _reserved = &memory;
                Ok(take_record_batch(&rows, &places.slice(start, size.min(count - start)))?)
            };
            Result::<_>::Ok(stream::iter((0..count).step_by(size)).map(batch_at).boxed())
        };
        Ok(sendable(output, stream::once(sort).try_flatten()))
    }
}

/// Stands for its input, some of whose rows have been read already.
#[derive(Clone)]
struct Resumed(Arc<Mutex<Option<BatchStream>>>);

impl std::fmt::Debug for Resumed {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(Self::NAME)
    }
}

impl Driver for Resumed {
    const NAME: &str = "ResumedExec";

    fn run(&self, input: &PhysicalPlan, partition: usize, context: Arc<TaskContext>) -> Result<BatchStream> {
        self.0.lock().take().map_or_else(|| input.execute(partition, context), Ok)
    }
}

/// Numbers that sort as a key does, none of which has more than `bits` bits.
struct Digit {
    values: Vec<u64>,
    bits: u32,
}

/// Sorts by as many of the last keys as fit one integer, and then by the ones before. Ties keep their order.
fn sorted_places(rows: &RecordBatch, order: &LexOrdering) -> Result<UInt32Array> {
    let mut digits = Vec::new();
    for key in order.iter() {
        digits.extend(digits_of(key.evaluate_to_sort_column(rows)?)?);
    }
    let mut places = Vec::from_iter(0..rows.num_rows() as u32);
    while !digits.is_empty() {
        let mut packed = Vec::from_iter(0..places.len() as u128);
        let mut shift = POSITION_BITS;
        while let Some(digit) = digits.pop_if(|digit| shift + digit.bits <= u128::BITS) {
            for (key, &row) in packed.iter_mut().zip(&places).filter(|_| digit.bits > 0) {
                *key |= u128::from(digit.values[row as usize]) << shift;
            }
            shift += digit.bits;
        }
        packed.par_sort_unstable();
        places = packed.iter().map(|&key| places[key as u32 as usize]).collect();
    }
    Ok(places.into())
}

/// A key with nulls gives two digits, the first of which tells them apart.
fn digits_of(SortColumn { values, options }: SortColumn) -> Result<Vec<Digit>> {
    let options = options.unwrap_or_default();
    let mut digits = Vec::new();
    let mut numbers = as_numbers(&values)?;
    if let Some(nulls) = values.nulls().filter(|nulls| nulls.null_count() > 0) {
        digits.push(Digit {
            values: nulls.iter().map(|is_valid| (is_valid == options.nulls_first).into()).collect(),
            bits: 1,
        });
        let any = nulls.valid_indices().next().map_or(0, |row| numbers[row]);
        (!nulls.inner()).set_indices().for_each(|row| numbers[row] = any);
    }
    let (least, greatest) = numbers.iter().copied().minmax().into_option().unwrap_or_default();
    let first = if options.descending { greatest } else { least };
    let values = numbers.into_iter().map(|number| number.abs_diff(first)).collect();
    digits.push(Digit { values, bits: u64::BITS - greatest.abs_diff(least).leading_zeros() });
    Ok(digits)
}

fn as_numbers(values: &ArrayRef) -> Result<Vec<i64>> {
    let is_counted = values.data_type().is_signed_integer()
        || matches!(values.data_type(), DataType::Date32 | DataType::Timestamp(..));
    if is_counted {
        return Ok(cast(values, &DataType::Int64)?.as_primitive::<Int64Type>().values().to_vec());
    }
    // Text often repeats, and its distinct values are quicker to rank.
    if *values.data_type() == DataType::Utf8 {
        let distinct = cast(values, &DataType::Dictionary(DataType::UInt32.into(), DataType::Utf8.into()))?;
        let distinct = distinct.as_dictionary::<UInt32Type>();
        let ranks = rank(distinct.values(), None)?;
        return Ok(distinct
            .keys()
            .values()
            .iter()
            .map(|&key| ranks.get(key as usize).map_or(0, |&own| own.into()))
            .collect());
    }
    Ok(rank(values, None)?.into_iter().map(i64::from).collect())
}
