//! Reads a column's bounds from a Parquet file's own statistics.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, StringArray, UInt64Array, new_null_array};
use arrow::datatypes::{DataType, Field};
use deltaglass_core::Result;
use deltaglass_core::model::{Column, ColumnType};
use itertools::Itertools;
use parquet::arrow::arrow_reader::statistics::StatisticsConverter;
use parquet::basic::{ColumnOrder, Type as Physical};

use super::bounds::{Bounds, UNCUT_STRING, lowered_floats};
use crate::rows::conform::Conformer;
use crate::rows::file::FileReader;

/// A column of a simple type, which the file stores as one leaf column.
#[derive(Clone, Copy)]
pub struct Leaf<'a> {
    pub reader: &'a FileReader,
    pub column: &'a Column,
    /// The position among the column chunks of a row group.
    pub position: usize,
    pub stored: &'a Field,
}

pub struct Pages {
    /// The rows are counted from the start of the row group.
    pub first_rows: Vec<u64>,
    pub bounds: Bounds,
}

impl<'a> Leaf<'a> {
    /// Returns those of `columns` that the file stores as leaves.
    pub fn all(reader: &'a FileReader, columns: &[usize]) -> Vec<Self> {
        let leaves = reader.footer.parquet_schema();
        let leaf = |(&index, root): (&usize, Option<usize>)| {
            let column = &reader.logical_schema.columns[index];
            let stored = reader.physical_schema().field(root?);
            let position = (0..leaves.num_columns()).find(|&leaf| Some(leaves.get_column_root_idx(leaf)) == root)?;
            let is_simple = matches!(column.kind, ColumnType::Simple(_)) && !stored.data_type().is_nested();
            is_simple.then_some(Self { reader, column, position, stored })
        };
        columns.iter().zip(reader.roots(columns)).filter_map(leaf).collect()
    }

    fn converter(&self) -> Result<StatisticsConverter<'a>> {
        let leaves = self.reader.footer.parquet_schema();
        let converter = StatisticsConverter::from_column_index(self.position, self.stored, leaves)?;
        Ok(converter.with_missing_null_counts_as_zero(false))
    }

    pub fn group_bounds(&self, groups: &[usize]) -> Result<Bounds> {
        let converter = self.converter()?;
        let groups = groups.iter().map(|&group| self.reader.footer.metadata().row_group(group));
        let rows = groups.clone().map(|group| group.num_rows().unsigned_abs()).collect_vec();
        let nulls = converter.row_group_null_counts(groups.clone())?;
        // The format's first statistics compared bytes as signed numbers.
        let mut statistics = groups.clone().filter_map(|group| group.column(self.position).statistics());
        let is_outdated = statistics.any(|found| found.is_min_max_deprecated() && found.min_bytes_opt().is_some());
        if is_outdated && *self.stored.data_type() == DataType::Utf8 {
            return self.bounds(None, &nulls, &rows);
        }
        self.bounds(Some(converter.row_group_mins(groups.clone())?..converter.row_group_maxes(groups)?), &nulls, &rows)
    }

    /// Returns `None` without a page index that fits the row group.
    pub fn pages(&self, group: usize) -> Result<Option<Pages>> {
        let metadata = self.reader.footer.metadata();
        let (Some(statistics), Some(offsets)) = (metadata.column_index(), metadata.offset_index()) else {
            return Ok(None);
        };
        let locations = offsets[group][self.position].page_locations();
        let first_rows = locations.iter().map(|page| page.first_row_index.cast_unsigned()).collect_vec();
        let end = metadata.row_group(group).num_rows().unsigned_abs();
        let lengths = first_rows.iter().chain([&end]).tuple_windows().map(|(start, end)| end.saturating_sub(*start));
        let rows = lengths.collect_vec();
        let described = statistics[group][self.position].num_pages();
        if first_rows.first() != Some(&0) || rows.contains(&0) || described != rows.len() as u64 {
            return Ok(None);
        }
        let converter = self.converter()?;
        let least = converter.data_page_mins(statistics, offsets, [&group])?;
        let greatest = converter.data_page_maxes(statistics, offsets, [&group])?;
        let nulls = converter.data_page_null_counts(statistics, offsets, [&group])?;
        Ok(Some(Pages { first_rows, bounds: self.bounds(Some(least..greatest), &nulls, &rows)? }))
    }

    fn bounds(&self, stored: Option<Range<ArrayRef>>, nulls: &UInt64Array, rows: &[u64]) -> Result<Bounds> {
        let unknown = new_null_array(&self.column.kind.arrow(), rows.len());
        let mut conformer = Conformer::new(self.reader.logical_schema.mapping, self.reader.calendar);
        let mut bounds = Bounds {
            least: unknown.clone(),
            greatest: unknown,
            may_have_nulls: nulls.iter().map(|nulls| nulls != Some(0)).collect(),
            may_have_values: nulls.iter().zip(rows).map(|(nulls, &rows)| nulls != Some(rows)).collect(),
        };
        let Some(stored) = stored.filter(|_| self.has_sound_order()) else { return Ok(bounds) };
        let least = conformer.conform(&stored.start, &self.column.kind)?;
        let greatest = conformer.conform(&stored.end, &self.column.kind)?;
        match self.stored.data_type() {
            // NaN is the greatest number, and writers leave it out of the maximum.
            DataType::Float32 | DataType::Float64 => bounds.least = lowered_floats(least)?,
            DataType::Utf8 => {
                bounds.least = each_text(&least, |text| Some(sure_prefix(text).to_owned()));
                bounds.greatest = each_text(&greatest, raised_text);
            }
            _ => {
                bounds.least = least;
                bounds.greatest = greatest;
            }
        }
        Ok(bounds)
    }

    pub fn physical_type(&self) -> Physical {
        self.reader.footer.parquet_schema().column(self.position).physical_type()
    }

    /// Whether writers order the stored values as SQL orders the column's.
    fn has_sound_order(&self) -> bool {
        use DataType::*;
        let order = self.reader.footer.metadata().file_metadata().column_order(self.position);
        match (self.physical_type(), self.stored.data_type()) {
            _ if order == ColumnOrder::UNKNOWN => false,
            (Physical::INT32 | Physical::INT64, Date32 | Timestamp(..)) => !self.reader.calendar.is_legacy,
            (Physical::INT32 | Physical::INT64, stored) => stored.is_signed_integer() || stored.is_decimal(),
            (Physical::BOOLEAN | Physical::FLOAT | Physical::DOUBLE, _) => true,
            (Physical::BYTE_ARRAY, Utf8) => order != ColumnOrder::UNDEFINED,
            // INT96 has no order, and several writers have compared the bytes of decimals wrongly.
            _ => false,
        }
    }
}

fn each_text(texts: &ArrayRef, map: impl Fn(&str) -> Option<String>) -> ArrayRef {
    let Some(texts) = texts.as_string_opt::<i32>() else { return new_null_array(texts.data_type(), texts.len()) };
    Arc::new(texts.iter().map(|text| map(text?)).collect::<StringArray>())
}

/// The start of a bound that no writer cuts. It is ASCII, since other bytes change their order when they are repaired.
fn sure_prefix(text: &str) -> &str {
    let length = text.bytes().take(UNCUT_STRING - 1).take_while(u8::is_ascii).count();
    &text[..length]
}

fn raised_text(greatest: &str) -> Option<String> {
    let mut raised = sure_prefix(greatest).to_owned();
    if raised.len() < greatest.len() {
        let last = raised.pop()?;
        raised.push(char::from(last as u8 + 1));
    }
    Some(raised)
}
