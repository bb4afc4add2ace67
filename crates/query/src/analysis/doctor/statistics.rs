//! Checks the logged statistics of one column of a file against the file's rows.

use arrow::array::{Array, ArrayRef, AsArray, Scalar};
use arrow::compute::cast;
use arrow::compute::kernels::cmp::{gt, lt};
use arrow::datatypes::{DataType, Float64Type};
use deltaglass_core::model::FieldPath;
use deltaglass_core::model::text::cell;
use deltaglass_core::{Result, words};
use deltaglass_table::DataFile;
use deltaglass_table::log::stats::ColumnStats;

use crate::rows::skipping::bounds::Bounds;

/// A float's bound may have been rounded, or a decimal's passed through a float.
const TOLERANCE: f64 = 1e-6;

pub struct StatsCheck<'a> {
    pub field: &'a FieldPath,
    logged: ColumnStats,
    /// These bounds include the leeway that readers give to truncated strings and timestamps.
    bounds: Bounds,
    nulls: u64,
    /// A description of the first value outside the bounds.
    outlier: Option<String>,
}

impl<'a> StatsCheck<'a> {
    pub fn new(field: &'a FieldPath, logged: ColumnStats, file: &DataFile) -> Result<Self> {
        let bounds = Bounds::logged(&field.leaf().kind.arrow(), std::slice::from_ref(&logged), &[file])?;
        Ok(Self { field, logged, bounds, nulls: 0, outlier: None })
    }

    /// `column` holds live rows of the field's top-level column.
    pub fn observe(&mut self, column: &ArrayRef) -> Result<()> {
        let values = self.field.values(column)?;
        self.nulls += values.logical_null_count() as u64;
        if self.outlier.is_some() {
            return Ok(());
        }
        let bounds = [("minimum", &self.logged.min), ("maximum", &self.logged.max)];
        for (row, (name, bound)) in self.first_outside(&values)?.into_iter().zip(bounds) {
            if let (Some(row), Some(bound)) = (row, bound) {
                let value = cell(&values, row)?.unwrap_or_default();
                let [value, bound] = [&value, bound].map(|text| words::clipped(text, 60));
                self.outlier = Some(format!("holds {value}, and the log's {name} is {bound}"));
            }
        }
        Ok(())
    }

    /// Finds the first row below the minimum, and the first above the maximum.
    fn first_outside(&self, values: &ArrayRef) -> Result<[Option<usize>; 2]> {
        if !values.data_type().is_floating() && !matches!(values.data_type(), DataType::Decimal128(16.., _)) {
            let below = lt(values, &Scalar::new(&self.bounds.least))?;
            let above = gt(values, &Scalar::new(&self.bounds.greatest))?;
            return Ok([below, above].map(|outside| outside.iter().position(|is_outside| is_outside == Some(true))));
        }
        // deltaglass's filters do without these bounds, but Spark's rely on them. No bound includes NaN.
        let numbers = cast(values, &DataType::Float64)?;
        let beyond = |bound: &Option<String>, sign: f64| {
            let bound: f64 = bound.as_ref()?.parse().ok()?;
            let is_beyond =
                |number: f64| sign * (number - bound) > bound.abs() * TOLERANCE + f64::from(f32::MIN_POSITIVE);
            numbers.as_primitive::<Float64Type>().iter().position(|number| number.is_some_and(is_beyond))
        };
        Ok([beyond(&self.logged.min, -1.0), beyond(&self.logged.max, 1.0)])
    }

    /// Describes the error, if there is one. Every live row must have been observed first.
    pub fn fault(&self, file: &DataFile) -> Option<String> {
        // With a deletion vector, the logged count may include deleted rows.
        let is_miscounted = |&logged: &u64| logged < self.nulls || (logged > self.nulls && file.vector.is_none());
        let miscount = |logged| format!("holds {}, and the log counts {logged}", words::count(self.nulls, "null"));
        let fault = self.outlier.clone().or_else(|| self.logged.nulls.filter(is_miscounted).map(miscount))?;
        Some(format!("in {}, `{}` {fault}", file.path, self.field.name()))
    }

    pub fn has_statistics(&self) -> bool {
        self.logged != ColumnStats::default()
    }
}
