//! Assigns rows to files along a Z-order or Hilbert curve over their ranks, which are learned from a sample.

use arrow::array::{Array, ArrayRef, RecordBatch, StringArray, UInt32Array};
use arrow::compute::{self, cast, concat, concat_batches, take};
use arrow::row::{RowConverter, Rows, SortField};
use deltaglass_core::Result;
use deltaglass_core::model::text::cell;
use deltaglass_query::analysis::lookups::FileRange;
use deltaglass_query::profile::finite_numbers;
use deltaglass_table::log::stats::ColumnStats;
use itertools::Itertools;

use crate::write::statistics;

pub const MAX_COLUMNS: usize = 16;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CurveKind {
    ZOrder,
    /// A Hilbert curve never jumps, so a stretch of it covers a tighter box.
    Hilbert,
}

pub struct Curve {
    shape: CurveKind,
    /// Evenly spaced values from the sorted sample of each column.
    quantiles: Vec<(RowConverter, Rows)>,
    bits: u32,
    /// The position on the curve at which each file but the first starts.
    cuts: Vec<u64>,
    /// The least and greatest sampled values, by column and then by file.
    pub expected: Vec<Vec<ArrayRef>>,
}

impl Curve {
    /// `sample` holds the columns to sort by, and at least one row.
    pub fn learn(shape: CurveKind, sample: &[RecordBatch], files: usize) -> Result<Self> {
        let sample = concat_batches(&sample[0].schema(), sample)?;
        let rows = sample.num_rows();
        // One file needs no ranks, and a plan can hold a curve for each of thousands of partitions.
        let bits = if files > 1 { (64 / sample.num_columns() as u32).min(12) } else { 1 };
        let quantiles = sample.columns().iter().map(|column| {
            // Each is the last value before a boundary, so that a run of equal values which starts there goes above it.
            let picks: UInt32Array = (1..1_usize << bits).map(|nth| ((nth * rows - 1) >> bits) as u32).collect();
            let converter = RowConverter::new(vec![SortField::new(column.data_type().clone())])?;
            let values = converter.convert_columns(&[take(&compute::sort(column, None)?, &picks, None)?])?;
            Ok((converter, values))
        });
        let mut curve =
            Self { shape, quantiles: quantiles.collect::<Result<_>>()?, bits, cuts: Vec::new(), expected: Vec::new() };
        let positions: Vec<u64> = curve.positions(sample.columns())?.into_iter().sorted_unstable().collect();
        curve.cuts =
            (1..files).map(|file| positions[file * rows / files]).filter(|&cut| cut > positions[0]).dedup().collect();

        let members = curve.files_for(sample.columns())?.into_iter().zip(0_u32..).into_group_map();
        for column in sample.columns() {
            let bounds = |(_, rows): (_, &Vec<u32>)| {
                statistics::bounds(&take(column, &UInt32Array::from(rows.clone()), None).ok()?)
            };
            curve.expected.push(members.iter().sorted().filter_map(bounds).collect());
        }
        Ok(curve)
    }

    pub fn files(&self) -> usize {
        self.cuts.len() + 1
    }

    fn positions(&self, columns: &[ArrayRef]) -> Result<Vec<u64>> {
        let width = columns.len();
        let mut ranks = vec![0; columns[0].len() * width];
        for (at, (column, (converter, quantiles))) in columns.iter().zip(&self.quantiles).enumerate() {
            let quantiles: Vec<(u128, &[u8])> = quantiles.iter().map(|row| sort_key(row.data())).collect();
            let values = converter.convert_columns(std::slice::from_ref(column))?;
            for (point, value) in ranks.chunks_exact_mut(width).zip(&values) {
                let (head, tail) = sort_key(value.data());
                let mut rank = quantiles.partition_point(|landmark| landmark.0 < head);
                if !tail.is_empty() {
                    rank += quantiles[rank..].partition_point(|landmark| *landmark < (head, tail));
                }
                point[at] = rank as u16;
            }
        }
        if self.shape == CurveKind::Hilbert {
            ranks.chunks_exact_mut(width).for_each(|point| transpose_for_hilbert(point, self.bits));
        }
        let spread: Vec<u64> = (0..1_u64 << self.bits)
            .map(|rank| (0..self.bits).map(|bit| ((rank >> bit) & 1) << (bit * width as u32)).sum())
            .collect();
        let interleaved =
            |point: &[u16]| point.iter().fold(0, |position, &rank| position << 1 | spread[usize::from(rank)]);
        Ok(ranks.chunks_exact(width).map(interleaved).collect())
    }

    pub fn files_for(&self, columns: &[ArrayRef]) -> Result<Vec<usize>> {
        let file_at = |position: u64| self.cuts.partition_point(|&cut| cut <= position);
        Ok(self.positions(columns)?.into_iter().map(file_at).collect())
    }
}

/// Changes a point so that its interleaved bits are its position on the Hilbert curve. The method is Skilling's.
fn transpose_for_hilbert(point: &mut [u16], bits: u32) {
    for bit in (1..bits).rev() {
        let lower = (1 << bit) - 1;
        for axis in 0..point.len() {
            // This uses masks, since a branch would be mispredicted half of the time.
            let is_set = 0_u16.wrapping_sub(point[axis] >> bit & 1);
            let exchanged = (point[0] ^ point[axis]) & lower & !is_set;
            point[0] ^= (lower & is_set) | exchanged;
            point[axis] ^= exchanged;
        }
    }
    for axis in 1..point.len() {
        point[axis] ^= point[axis - 1];
    }
    let last = point[point.len() - 1];
    let flipped = (1..bits).fold(0, |flipped, shift| flipped ^ last >> shift);
    point.iter_mut().for_each(|rank| *rank ^= flipped);
}

/// Splits a key into its first 16 bytes as a number, which decides nearly every comparison, and the rest.
fn sort_key(bytes: &[u8]) -> (u128, &[u8]) {
    let (head, tail) = bytes.split_at(bytes.len().min(16));
    (head.iter().fold(0, |number, &byte| number << 8 | u128::from(byte)) << (8 * (16 - head.len()) % 128), tail)
}

#[derive(Debug, Clone, PartialEq)]
pub struct ColumnRanges {
    pub column: String,
    pub before: Vec<FileRange>,
    /// These ranges are estimated from the sample.
    pub after: Vec<FileRange>,
}

impl ColumnRanges {
    pub fn new(column: &str, before: &[ColumnStats], after: &[ArrayRef]) -> Result<Self> {
        let mut ranges = Self { column: column.into(), before: Vec::new(), after: Vec::new() };
        let Some(data_type) = after.first().map(|bounds| bounds.data_type()) else { return Ok(ranges) };
        let logged: StringArray =
            before.iter().flat_map(|stats| [stats.min.as_deref(), stats.max.as_deref()]).collect();
        let logged = cast(&logged, data_type)?;
        let ends = concat(&[&logged].into_iter().chain(after).map(|bounds| &**bounds).collect::<Vec<_>>())?;
        let mut points: Vec<Option<f64>> = vec![None; ends.len()];
        if data_type.is_primitive() {
            for (at, number) in finite_numbers(&ends)? {
                points[at] = Some(number);
            }
        } else {
            for (at, rank) in compute::rank(&ends, None)?.into_iter().enumerate() {
                points[at] = ends.is_valid(at).then_some(rank.into());
            }
        }
        let (least, greatest) = points.iter().flatten().copied().minmax().into_option().unwrap_or_default();
        for (file, pair) in points.chunks(2).enumerate() {
            let &[Some(low), Some(high)] = pair else { continue };
            let labels = [cell(&ends, 2 * file)?.unwrap_or_default(), cell(&ends, 2 * file + 1)?.unwrap_or_default()];
            let scaled = |point: f64| ((point - least) / (greatest - least).max(f64::MIN_POSITIVE)) as f32;
            let span = FileRange { labels, ends: [low, high].map(scaled) };
            if file < before.len() { ranges.before.push(span) } else { ranges.after.push(span) }
        }
        Ok(ranges)
    }

    /// The share of the column's range that a file covers on average, before and after.
    pub fn coverage(&self) -> [Option<f32>; 2] {
        [&self.before, &self.after].map(|spans| {
            (!spans.is_empty())
                .then(|| spans.iter().map(|span| span.ends[1] - span.ends[0]).sum::<f32>() / spans.len() as f32)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_step_along_the_hilbert_curve_goes_to_a_neighbouring_cell() {
        const BITS: u32 = 3;
        let position = |point: &Vec<u16>| {
            let mut point = point.clone();
            transpose_for_hilbert(&mut point, BITS);
            (0..BITS).rev().flat_map(|bit| point.iter().map(move |rank| rank >> bit & 1)).collect_vec()
        };
        for axes in 1..=4 {
            let cells = (0..axes).map(|_| 0..1 << BITS).multi_cartesian_product().sorted_by_key(position);
            for (from, to) in cells.tuple_windows() {
                assert_eq!(from.iter().zip(&to).map(|(a, b)| a.abs_diff(*b)).sum::<u16>(), 1, "{from:?} to {to:?}");
            }
        }
    }
}
