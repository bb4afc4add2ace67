//! Statistics for a file being written. A bound that could be wrong is left out.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, PrimitiveArray, StringArray, downcast_primitive_array, make_array};
use arrow::buffer::NullBuffer;
use arrow::compute::{self, cast, concat};
use arrow::datatypes::{ArrowNumericType, DataType};
use deltaglass_core::Result;
use deltaglass_core::model::text::{Cells, Nulls};
use deltaglass_core::model::{Column, ColumnType, Definition, FieldPath};
use deltaglass_table::plain::statistics::{PREFIX_LENGTH, of_footer, text_bound};
use hashbrown::HashMap;
use itertools::Itertools;
use parquet::arrow::arrow_reader::ArrowReaderMetadata;

use super::indexed::StatsColumns;

/// How many characters of a text its bounds may hold.
pub fn prefix_length(definition: &Definition) -> usize {
    definition
        .property("delta.dataSkippingStringPrefixLength")
        .and_then(|length| length.parse().ok())
        .unwrap_or(PREFIX_LENGTH)
}

/// The statistics of one top-level column, or of one field of a struct.
#[derive(Clone)]
pub struct Statistic {
    name: String,
    fields: Option<Vec<Option<Statistic>>>,
    prefix_length: usize,
    nulls: u64,
    bounds: Option<ArrayRef>,
}

impl Statistic {
    /// `parents` are the physical names of the structs that it is in.
    pub fn new(column: &Column, parents: &[&str], indexed: &StatsColumns, prefix_length: usize) -> Option<Self> {
        // Spark keeps statistics for none of these.
        if column.is_partition || column.kind.is_void() || matches!(column.kind, ColumnType::Named(..)) {
            return None;
        }
        let name = column.physical_name();
        let path = [parents, &[name]].concat();
        let of_field = |field| Self::new(field, &path, indexed, prefix_length);
        let fields = match &column.kind {
            ColumnType::Struct(fields) => Some(fields.iter().map(of_field).collect::<Vec<_>>()),
            _ => None,
        };
        let is_kept = fields.as_ref().map_or_else(|| indexed.has(&path), |fields| fields.iter().any(Option::is_some));
        is_kept.then(|| Self { name: name.to_owned(), fields, prefix_length, nulls: 0, bounds: None })
    }

    pub fn observe(&mut self, values: &ArrayRef) -> Result<()> {
        let Some(fields) = &mut self.fields else {
            self.nulls += values.logical_null_count() as u64;
            if let Some(found) = bounds(values) {
                self.bounds = bounds(&concat(&[&found, self.bounds.as_ref().unwrap_or(&found)])?);
            }
            return Ok(());
        };
        for (field, inner) in fields.iter_mut().zip(values.as_struct().columns()) {
            let Some(field) = field else { continue };
            // A field of a null struct is null, whatever is stored for it.
            match NullBuffer::union(values.nulls(), inner.nulls()) {
                Some(nulls) => {
                    field.observe(&make_array(inner.to_data().into_builder().nulls(Some(nulls)).build()?))?
                }
                None => field.observe(inner)?,
            }
        }
        Ok(())
    }

    /// Formats the lower bound (0) or the upper bound (1) as JSON.
    fn bound(&self, end: usize) -> Option<String> {
        let bounds = self.bounds.as_ref()?;
        let json = |values: &dyn Array, row: usize| {
            let mut text = String::new();
            Cells::new(values, Nulls::Written).ok()?.json(row, &mut text).ok()?;
            Some(text)
        };
        match bounds.data_type() {
            DataType::Utf8 => text_bound(bounds.as_string::<i32>().value(end), self.prefix_length, end == 1),
            DataType::Float32 | DataType::Float64 => {
                let wide = cast(bounds, &DataType::Float64).ok()?;
                let both = [json(&wide, 0)?, json(&wide, 1)?];
                // NaN and the infinities come quoted.
                (!both.concat().contains('"')).then(|| both[end].clone())
            }
            data_type if data_type.is_temporal() => {
                json(bounds, end).filter(|text| text.find('-') == Some(5) && !text.starts_with("\"0000"))
            }
            _ => json(bounds, end),
        }
    }
}

fn extremes<T: ArrowNumericType>(values: &PrimitiveArray<T>) -> Option<ArrayRef> {
    let both = PrimitiveArray::<T>::from_iter_values([compute::min(values)?, compute::max(values)?]);
    Some(Arc::new(both.with_data_type(values.data_type().clone())))
}

pub fn bounds(values: &ArrayRef) -> Option<ArrayRef> {
    downcast_primitive_array!(
        values => extremes(values),
        DataType::Utf8 => {
            let (least, greatest) = values.as_string::<i32>().iter().flatten().minmax().into_option()?;
            Some(Arc::new(StringArray::from(vec![least, greatest])))
        }
        _ => None,
    )
}

/// Builds the JSON as text, so that decimals keep every digit.
fn object<'a>(statistics: impl Iterator<Item = &'a Statistic>, leaf: &dyn Fn(&Statistic) -> Option<String>) -> String {
    let entries = statistics.filter_map(|statistic| {
        let value = match &statistic.fields {
            Some(fields) => Some(object(fields.iter().flatten(), leaf)).filter(|inner| inner != "{}")?,
            None => leaf(statistic)?,
        };
        Some(format!("{}:{value}", serde_json::Value::from(&*statistic.name)))
    });
    format!("{{{}}}", entries.collect::<Vec<_>>().join(","))
}

pub fn to_json(rows: u64, statistics: &[Option<Statistic>]) -> String {
    let section = |leaf: &dyn Fn(&Statistic) -> Option<String>| object(statistics.iter().flatten(), leaf);
    let least = section(&|leaf| leaf.bound(0));
    let greatest = section(&|leaf| leaf.bound(1));
    let nulls = section(&|leaf| Some(leaf.nulls.to_string()));
    format!(r#"{{"numRecords":{rows},"minValues":{least},"maxValues":{greatest},"nullCount":{nulls}}}"#)
}

/// Takes the statistics of a file that exists from its footer. `clustering` has physical paths.
pub fn of_stored_file(
    footer: &ArrowReaderMetadata,
    definition: &Definition,
    clustering: &[Vec<String>],
) -> Result<String> {
    let indexed = StatsColumns::of(definition)?;
    let fields = FieldPath::leaves(&*definition.schema()?);
    let names = |field: &FieldPath| field.path.iter().map(|column| column.physical_name().to_owned()).collect_vec();
    let types: HashMap<Vec<String>, DataType> =
        fields.iter().map(|field| (names(field), field.leaf().kind.arrow())).collect();
    let is_wanted = |path: &[&str], stored: &DataType| {
        let owned = path.iter().map(ToString::to_string).collect_vec();
        // A bound of another type than the column's could be misread.
        (indexed.has(path) || clustering.contains(&owned)) && types.get(&owned) == Some(stored)
    };
    Ok(of_footer(footer, prefix_length(definition), is_wanted))
}
