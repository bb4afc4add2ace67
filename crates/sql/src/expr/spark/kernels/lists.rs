//! Kernels of arrays, maps and structs.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, BooleanBufferBuilder, ListArray, Scalar, StructArray, UInt32Array,
};
use arrow::buffer::{BooleanBuffer, OffsetBuffer};
use arrow::compute::kernels::cmp::eq;
use arrow::compute::{cast, filter, take};
use arrow::datatypes::{DataType, Float64Type, Int64Type};
use arrow::row::{RowConverter, SortField};
use deltaglass_core::Result;
use deltaglass_core::types::list_element;
use hashbrown::HashSet;

use super::{Batch, Shortcut, literal_int, shortcut};
use crate::expr::spark::kernel::Call;
use crate::expr::spark::values::Type::{self, Array as List, Double, Int, Long, Map};

pub fn find(name: &str, call: &Call, result: &Type) -> Option<Shortcut> {
    // Arrow tells these apart as Spark does.
    let is_plain =
        |kind: &Type| kind.is_integral() || kind.is_datetime() || matches!(kind, Type::String | Type::Decimal(..));
    let has_literal = || call.args[1].as_literal().is_some_and(|value| !value.is_null());
    match (name, &call.kinds()[..]) {
        ("size" | "cardinality" | "array_size", [List(_) | Map(..)]) => shortcut(|batch| {
            let lists = Lists::of(&batch.column(0)?);
            batch.ints(|row| Some(lists.span(row).len() as i64))
        }),
        ("[]" | "get", [List(_), _]) => nth(usize::try_from(literal_int(call, 1)?).ok()?),
        ("element_at", [List(_), _]) => nth(usize::try_from(literal_int(call, 1)?.checked_sub(1)?).ok()?),
        ("[]" | "element_at", [Map(..), key]) if is_plain(key) && has_literal() => shortcut(look_up),
        ("array_contains", [List(_), item]) if is_plain(item) && has_literal() => shortcut(contains),
        ("array_max", [List(_)]) if matches!(result, Int | Long) => extreme(i64::max),
        ("array_min", [List(_)]) if matches!(result, Int | Long) => extreme(i64::min),
        ("present_values", _) => shortcut(|batch| {
            let lists = Lists::of(&batch.column(0)?);
            lists.keeping(&lists.present())
        }),
        ("distinct_values", [List(item)]) if is_plain(item) => shortcut(distinct),
        ("percentile" | "median" | "percentile_cont", [_, Double, _]) if call.args[2].as_literal()?.is_true() => {
            shortcut(percentile)
        }
        ("struct", [_, ..]) => shortcut(|batch| {
            let DataType::Struct(fields) = batch.result.arrow() else { return batch.row_by_row() };
            let columns = (0..batch.args.len()).map(|at| batch.column(at)).collect::<Result<_>>()?;
            StructArray::try_new(fields, columns, None)
                .map_or_else(|_| batch.row_by_row(), |whole| Ok(Arc::new(whole) as _))
        }),
        _ => None,
    }
}

/// A column of arrays, or the values of a column of maps.
struct Lists {
    offsets: OffsetBuffer<i32>,
    items: ArrayRef,
    whole: ArrayRef,
}

impl Lists {
    fn of(column: &ArrayRef) -> Self {
        let (offsets, items) = match column.as_map_opt() {
            Some(maps) => (maps.offsets(), maps.values()),
            None => (column.as_list::<i32>().offsets(), column.as_list::<i32>().values()),
        };
        Self { offsets: offsets.clone(), items: items.clone(), whole: column.clone() }
    }

    /// The places of a row's items.
    fn span(&self, row: usize) -> Range<usize> {
        self.offsets[row] as usize..self.offsets[row + 1] as usize
    }

    fn spans(&self) -> impl Iterator<Item = Option<Range<usize>>> {
        let nulls = self.whole.nulls();
        (0..self.whole.len()).map(move |row| nulls.is_none_or(|nulls| nulls.is_valid(row)).then(|| self.span(row)))
    }

    fn present(&self) -> BooleanBuffer {
        self.items.logical_nulls().map_or_else(|| BooleanBuffer::new_set(self.items.len()), |nulls| nulls.into_inner())
    }

    /// Makes arrays of the items whose bits are set. A null becomes an empty array.
    fn keeping(&self, wanted: &BooleanBuffer) -> Result<ArrayRef> {
        let mut kept = BooleanBufferBuilder::new(self.items.len());
        let mut lengths = Vec::new();
        for span in self.spans() {
            let Some(span) = span else {
                lengths.push(0);
                continue;
            };
            let own = wanted.slice(span.start, span.len());
            kept.append_n(span.start - kept.len(), false);
            kept.append_buffer(&own);
            lengths.push(own.count_set_bits());
        }
        let items = filter(&self.items, &BooleanArray::from(kept.finish()))?;
        let field = list_element(items.data_type().clone());
        Ok(Arc::new(ListArray::try_new(field, OffsetBuffer::from_lengths(lengths), items, None)?))
    }
}

fn nth(index: usize) -> Option<Shortcut> {
    shortcut(move |batch| {
        let lists = Lists::of(&batch.column(0)?);
        // The function decides whether a place past the end is an error.
        if let Some(row) = lists.spans().position(|span| span.is_some_and(|span| index >= span.len())) {
            batch.reference_at(row)?;
        }
        let places: UInt32Array = lists.spans().map(|span| Some(span?.nth(index)? as u32)).collect();
        Ok(take(&lists.items, &places, None)?)
    })
}

/// Compares each of `items` with the second argument.
fn matching(items: &ArrayRef, batch: &Batch<'_>) -> Result<BooleanArray> {
    Ok(eq(items, &Scalar::new(batch.args[1].to_array(1)?))?)
}

fn look_up(batch: &Batch<'_>) -> Result<ArrayRef> {
    let maps = Lists::of(&batch.column(0)?);
    let is_wanted = matching(maps.whole.as_map().keys(), batch)?;
    let places: UInt32Array = maps.spans().map(|span| Some(span?.find(|&at| is_wanted.value(at))? as u32)).collect();
    Ok(take(&maps.items, &places, None)?)
}

fn contains(batch: &Batch<'_>) -> Result<ArrayRef> {
    let lists = Lists::of(&batch.column(0)?);
    if lists.items.null_count() > 0 {
        return batch.row_by_row();
    }
    let is_wanted = matching(&lists.items, batch)?;
    batch.booleans(|row| Some(lists.span(row).any(|at| is_wanted.value(at))))
}

fn extreme(of_two: fn(i64, i64) -> i64) -> Option<Shortcut> {
    shortcut(move |batch| {
        let lists = Lists::of(&batch.column(0)?);
        if lists.items.null_count() > 0 {
            return batch.row_by_row();
        }
        let items = cast(&lists.items, &DataType::Int64)?;
        let items = items.as_primitive::<Int64Type>().values();
        batch.ints(|row| items[lists.span(row)].iter().copied().reduce(of_two))
    })
}

fn distinct(batch: &Batch<'_>) -> Result<ArrayRef> {
    let lists = Lists::of(&batch.column(0)?);
    let converter = RowConverter::new(vec![SortField::new(lists.items.data_type().clone())])?;
    let keys = converter.convert_columns(std::slice::from_ref(&lists.items))?;
    let mut is_first = vec![false; lists.items.len()];
    let mut seen = HashSet::new();
    for span in lists.spans().flatten() {
        seen.clear();
        span.for_each(|at| is_first[at] = seen.insert(keys.row(at)));
    }
    lists.keeping(&(&BooleanBuffer::from(is_first) & &lists.present()))
}

/// Only the two values around the percentile are sorted into their places.
fn percentile(batch: &Batch<'_>) -> Result<ArrayRef> {
    let lists = Lists::of(&batch.column(0)?);
    let fractions = batch.doubles_at(1)?;
    batch.doubles(|row| {
        let mut values = lists.items.as_primitive::<Float64Type>().values()[lists.span(row)].to_vec();
        let last = values.len().checked_sub(1).filter(|_| !values.iter().any(|value| value.is_nan()))?;
        let place = fractions.at(row) * last as f64;
        let (_, &mut lower, above) = values.select_nth_unstable_by(place.floor() as usize, f64::total_cmp);
        let higher = above.iter().copied().reduce(f64::min).filter(|_| place.fract() > 0.0).unwrap_or(lower);
        Some(if lower == higher { lower } else { (place.ceil() - place) * lower + (place - place.floor()) * higher })
    })
}
