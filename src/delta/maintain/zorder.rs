//! Shares rows out among files along a Z-order curve over their ranks, learned from a sample.

use arrow::array::{Array, ArrayRef, RecordBatch, StringArray, UInt32Array};
use arrow::compute::{self, cast, concat, concat_batches, take};
use arrow::row::{RowConverter, Rows, SortField};
use itertools::Itertools;

use crate::delta::Result;
use crate::delta::log::stats::ColumnStats;
use crate::delta::model::text::cell;
use crate::delta::sql::profile::finite_numbers;
use crate::delta::write::statistics;

pub const MAX_COLUMNS: usize = 16;

pub struct Curve {
    /// For each column, evenly spaced values of the sorted sample.
    landmarks: Vec<(RowConverter, Rows)>,
    bits: u32,
    /// The position on the curve at which each file but the first starts.
    cuts: Vec<u64>,
    /// For each column, the least and greatest sampled value of each file.
    pub expected: Vec<Vec<ArrayRef>>,
}

impl Curve {
    /// `sample` holds the Z-order columns, and at least one row.
    pub fn learn(sample: &[RecordBatch], files: usize) -> Result<Self> {
        let sample = concat_batches(&sample[0].schema(), sample)?;
        let rows = sample.num_rows();
        let bits = (64 / sample.num_columns() as u32).min(12);
        let landmarks = sample.columns().iter().map(|column| {
            let steps: UInt32Array = (1..1_usize << bits).map(|step| ((step * rows) >> bits) as u32).collect();
            let converter = RowConverter::new(vec![SortField::new(column.data_type().clone())])?;
            let values = converter.convert_columns(&[take(&compute::sort(column, None)?, &steps, None)?])?;
            Ok((converter, values))
        });
        let mut curve =
            Self { landmarks: landmarks.collect::<Result<_>>()?, bits, cuts: Vec::new(), expected: Vec::new() };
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
        let mut positions = vec![0; columns[0].len()];
        let width = columns.len() as u32;
        let spread: Vec<u64> = (0..1_u64 << self.bits)
            .map(|rank| (0..self.bits).map(|bit| ((rank >> bit) & 1) << (bit * width)).sum())
            .collect();
        for (column, (converter, landmarks)) in columns.iter().zip(&self.landmarks) {
            let landmarks: Vec<(u128, &[u8])> = landmarks.iter().map(|row| sort_key(row.data())).collect();
            let values = converter.convert_columns(std::slice::from_ref(column))?;
            for (position, value) in positions.iter_mut().zip(&values) {
                let (head, tail) = sort_key(value.data());
                let mut rank = landmarks.partition_point(|landmark| landmark.0 < head);
                if !tail.is_empty() {
                    rank += landmarks[rank..].partition_point(|landmark| *landmark < (head, tail));
                }
                *position = *position << 1 | spread[rank];
            }
        }
        Ok(positions)
    }

    /// The file that each row belongs in.
    pub fn files_for(&self, columns: &[ArrayRef]) -> Result<Vec<usize>> {
        Ok(self
            .positions(columns)?
            .into_iter()
            .map(|position| self.cuts.partition_point(|&cut| cut <= position))
            .collect())
    }
}

/// The first bytes as a number, which settles nearly every comparison, and the rest.
fn sort_key(bytes: &[u8]) -> (u128, &[u8]) {
    let (head, tail) = bytes.split_at(bytes.len().min(16));
    (head.iter().fold(0, |number, &byte| number << 8 | u128::from(byte)) << (8 * (16 - head.len()) % 128), tail)
}

/// A file's least and greatest value, and where they lie between 0 and 1.
#[derive(Debug, Clone, PartialEq)]
pub struct FileRange {
    pub labels: [String; 2],
    pub ends: [f32; 2],
}

#[derive(Debug, Clone, PartialEq)]
pub struct Ranges {
    pub column: String,
    pub before: Vec<FileRange>,
    /// Estimated from the sample.
    pub after: Vec<FileRange>,
}

impl Ranges {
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
            points = compute::rank(&ends, None)?
                .into_iter()
                .enumerate()
                .map(|(at, rank)| ends.is_valid(at).then_some(rank.into()))
                .collect();
        }
        let (least, greatest) = points.iter().flatten().copied().minmax().into_option().unwrap_or_default();
        for (file, pair) in points.chunks(2).enumerate() {
            let &[Some(low), Some(high)] = pair else { continue };
            let labels = [cell(&ends, 2 * file)?.unwrap_or_default(), cell(&ends, 2 * file + 1)?.unwrap_or_default()];
            let span = FileRange {
                labels,
                ends: [low, high].map(|point| ((point - least) / (greatest - least).max(f64::MIN_POSITIVE)) as f32),
            };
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
