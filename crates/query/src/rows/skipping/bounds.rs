//! The bounds that statistics prove for a column's values. A bound is trusted only where every writer gets it right.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int64Array, StringArray, UInt32Array, new_null_array};
use arrow::compute::{cast, take};
use arrow::datatypes::{DataType, Date32Type, Float64Type, TimestampMicrosecondType};
use deltaglass_core::Result;
use deltaglass_core::model::civil::{DAY_MICROS, DAYS_TO_1900, SECOND_MICROS};
use deltaglass_table::DataFile;
use deltaglass_table::log::stats::ColumnStats;

/// Writers cut strings short, and not all of them then mark the maximum.
pub const UNCUT_STRING: usize = 30;
/// Until 1972, some zones' offsets had seconds, which Spark leaves out of a bound.
const DAYS_TO_1973: i64 = 1096;

/// A column's bounds, with one entry for each file, row group or page.
#[derive(Clone)]
pub struct Bounds {
    /// The lower bounds. An entry is null where its bound is unknown.
    pub least: ArrayRef,
    pub greatest: ArrayRef,
    pub may_have_nulls: Vec<bool>,
    pub may_have_values: Vec<bool>,
}

impl Bounds {
    /// Returns the bounds of a partition column, which has one value in each file.
    pub fn exact(values: ArrayRef) -> Self {
        let nulls = values.logical_nulls();
        let is_null = |file: usize| nulls.as_ref().is_some_and(|nulls| nulls.is_null(file));
        Self {
            may_have_nulls: (0..values.len()).map(is_null).collect(),
            may_have_values: (0..values.len()).map(|file| !is_null(file)).collect(),
            least: values.clone(),
            greatest: values,
        }
    }

    /// A row that has moved keeps an earlier id, so a file's fresh ids bound its rows' only from above.
    pub fn of_row_ids(files: &[&DataFile]) -> Self {
        let end = |file: &&DataFile| {
            let rows = file.records?.checked_add(file.deleted_rows())?;
            file.fresh_ids.as_ref()?.base_row_id.checked_add_unsigned(rows)
        };
        Self {
            least: new_null_array(&DataType::Int64, files.len()),
            greatest: Arc::new(files.iter().map(end).collect::<Int64Array>()),
            may_have_nulls: files.iter().map(|file| file.fresh_ids.is_none()).collect(),
            may_have_values: vec![true; files.len()],
        }
    }

    /// The entries at some positions, which may repeat.
    pub fn picked(&self, positions: &[usize]) -> Result<Self> {
        let indices = UInt32Array::from_iter_values(positions.iter().map(|&at| at as u32));
        Ok(Self {
            least: take(&self.least, &indices, None)?,
            greatest: take(&self.greatest, &indices, None)?,
            may_have_nulls: positions.iter().map(|&at| self.may_have_nulls[at]).collect(),
            may_have_values: positions.iter().map(|&at| self.may_have_values[at]).collect(),
        })
    }

    pub fn logged(data_type: &DataType, stats: &[ColumnStats], files: &[&DataFile]) -> Result<Self> {
        // With a deletion vector, a count may be of all rows or of the live ones. Only zero means the same in both.
        let is_all_null = |(stats, file): (&ColumnStats, &&DataFile)| {
            file.vector.is_none() && stats.nulls.is_some() && stats.nulls == file.records
        };
        let least = typed(stats.iter().map(|stats| stats.min.as_deref()).collect(), data_type)?;
        let greatest = typed(stats.iter().map(|stats| raised_text(stats, data_type)).collect(), data_type)?;
        Ok(Self {
            least: loosened(lowered_floats(least)?, -1),
            greatest: loosened(greatest, 1),
            may_have_nulls: stats.iter().map(|stats| stats.nulls != Some(0)).collect(),
            may_have_values: stats.iter().zip(files).map(|entry| !is_all_null(entry)).collect(),
        })
    }
}

fn typed(texts: StringArray, data_type: &DataType) -> Result<ArrayRef> {
    // Some writers pass decimals through a float, and none agree on how to write binary.
    if matches!(data_type, DataType::Decimal128(16.., _) | DataType::Binary | DataType::Null) {
        return Ok(new_null_array(data_type, texts.len()));
    }
    Ok(cast(&texts, data_type)?)
}

fn raised_text(stats: &ColumnStats, data_type: &DataType) -> Option<String> {
    match (stats.max.as_deref()?, data_type) {
        // NaN is the greatest number, and most writers leave it out of the maximum.
        (_, DataType::Float32 | DataType::Float64) => None,
        (text, DataType::Utf8) if text.len() >= UNCUT_STRING => {
            let prefix = text.chars().take(text.chars().count() - 2).take_while(|&letter| letter < char::MAX);
            Some(prefix.chain([char::MAX; 2]).collect())
        }
        (text, _) => Some(text.to_owned()),
    }
}

/// Lowers float minimums slightly, since one may come from a float that was widened, or be a zero of the other sign.
pub fn lowered_floats(least: ArrayRef) -> Result<ArrayRef> {
    if !least.data_type().is_floating() {
        return Ok(least);
    }
    let lower = |least: f64| least.is_finite().then(|| least - least.abs() * 1e-6 - 1e-37);
    let wide = cast(&least, &DataType::Float64)?;
    Ok(cast(&wide.as_primitive::<Float64Type>().unary_opt::<_, Float64Type>(lower), least.data_type())?)
}

/// Moves dates and times in `direction` by their possible error. Before 1900 that is days, so those are dropped.
fn loosened(bounds: ArrayRef, direction: i64) -> ArrayRef {
    if let Some(dates) = bounds.as_primitive_opt::<Date32Type>() {
        return Arc::new(dates.unary_opt::<_, Date32Type>(|days| (i64::from(days) >= DAYS_TO_1900).then_some(days)));
    }
    let Some(times) = bounds.as_primitive_opt::<TimestampMicrosecondType>() else { return bounds };
    let loosen = |micros: i64| match micros.div_euclid(DAY_MICROS) {
        ..=DAYS_TO_1900 => None,
        days if days < DAYS_TO_1973 => Some(micros + direction * 61 * SECOND_MICROS),
        // Timestamps are cut to milliseconds.
        _ => micros.checked_add(direction.max(0) * 1000),
    };
    Arc::new(times.unary_opt::<_, TimestampMicrosecondType>(loosen).with_data_type(bounds.data_type().clone()))
}
