//! Completes a new or updated row with the values that the table computes: identity values and generated columns.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, RecordBatch, StringArray, new_null_array};
use arrow::compute::kernels::cmp::eq;
use arrow::compute::nullif;
use arrow::datatypes::DataType;
use deltaglass_core::model::Zone;
use deltaglass_core::model::field_keys::{GENERATION, HIGH_WATER_MARK, IDENTITY_START};
use deltaglass_core::model::{Column, Schema};
use deltaglass_core::{Error, Result, error};
use deltaglass_sql::expr::spark::logged_value;

use super::clauses::Compiled;
use crate::rows::batch_of;
use crate::rows::places::row_name;

/// The last value that an identity column has handed out.
#[derive(Debug, Clone, Copy)]
pub struct HighWaterMark {
    pub column: usize,
    pub value: i64,
}

impl HighWaterMark {
    /// Returns the first value of the column's sequence that does not come before `least`.
    pub fn first_from(column: &Column, step: i64, least: i128) -> Result<i64> {
        let start = column.metadata.get(IDENTITY_START).and_then(|start| start.as_i64()).unwrap_or(1);
        let [start, step] = [start, step].map(i128::from);
        let ahead = ((least - start) * step.signum()).max(0);
        let steps = (ahead + step.abs() - 1) / step.abs();
        (start + steps * step).try_into().map_err(|_| used_up(column))
    }
}

fn used_up(column: &Column) -> Error {
    error!(OverLimit, "the identity column {} has run out of values.", column.name)
}

struct Generated {
    column: usize,
    inputs: Vec<usize>,
    value: Compiled,
}

pub struct ComputedColumns {
    schema: Arc<Schema>,
    generated: Vec<Generated>,
    pub marks: Vec<HighWaterMark>,
}

impl ComputedColumns {
    pub fn new(schema: &Arc<Schema>, zone: Zone) -> Result<Self> {
        let mut generated = Vec::new();
        for (at, column) in schema.columns.iter().enumerate() {
            let Some(text) = column.text(GENERATION) else { continue };
            let (expression, _) = logged_value(text, column, schema, zone).map_err(|cause| {
                let name = &column.name;
                let cause = &cause.message;
                error!(
                    Unsupported,
                    "the generated column {name} cannot be computed: {cause}",
                    hint = "Use Spark for it."
                )
            })?;
            let inputs =
                expression.column_refs().iter().map(|input| schema.find(&input.name)).collect::<Result<_>>()?;
            generated.push(Generated {
                column: at,
                inputs,
                value: Compiled::of_simplified(expression, &schema.arrow)?,
            });
        }
        Ok(Self { schema: schema.clone(), generated, marks: Vec::new() })
    }

    /// `given` has the values that the statement gives, and `old` the rows before an update.
    pub fn complete(
        &mut self,
        given: Vec<Option<ArrayRef>>,
        old: Option<&RecordBatch>,
        rows: usize,
    ) -> Result<RecordBatch> {
        let schema = self.schema.clone();
        let mut columns = Vec::new();
        for (at, (column, given)) in schema.columns.iter().zip(&given).enumerate() {
            columns.push(match (given, old, column.identity_step()) {
                (Some(values), ..) => values.clone(),
                (None, Some(old), _) => old.column(at).clone(),
                (None, None, Some(step)) => self.identity_values(at, step, rows)?,
                (None, None, None) => new_null_array(&column.kind.arrow(), rows),
            });
        }
        let inputs = batch_of(schema.arrow.clone(), columns.clone(), rows)?;
        for Generated { column, inputs: read, value } in &self.generated {
            // A value whose inputs stay is kept, since its writer may have computed it in another time zone.
            if given[*column].is_none() && (old.is_none() || read.iter().any(|&input| given[input].is_some())) {
                let name_row = |row: &RecordBatch| Ok(format!("the row with {}", row_name(row, read)?));
                columns[*column] = value.values_for(&schema.columns[*column].name, &inputs, &name_row)?;
            }
        }
        // The log cannot tell an empty partition value from a null.
        for (column, values) in schema.columns.iter().zip(&mut columns) {
            if column.is_partition && *values.data_type() == DataType::Utf8 {
                *values = nullif(values, &eq(values, &StringArray::new_scalar(""))?)?;
            }
        }
        batch_of(schema.arrow.clone(), columns, rows)
    }

    fn identity_values(&mut self, at: usize, step: i64, rows: usize) -> Result<ArrayRef> {
        let column = &self.schema.columns[at];
        let own = self.marks.extract_if(.., |mark| mark.column == at).next().map(|mark| mark.value);
        let least = match own.or_else(|| column.metadata.get(HIGH_WATER_MARK)?.as_i64()) {
            Some(mark) => i128::from(mark) + i128::from(step.signum()),
            None if step > 0 => i64::MIN.into(),
            None => i64::MAX.into(),
        };
        let first = i128::from(HighWaterMark::first_from(column, step, least)?);
        let nth = |row: usize| i64::try_from(first + row as i128 * i128::from(step)).map_err(|_| used_up(column));
        let values: Vec<i64> = (0..rows).map(nth).collect::<Result<_>>()?;
        self.marks.extend(values.last().copied().or(own).map(|value| HighWaterMark { column: at, value }));
        Ok(Arc::new(Int64Array::from(values)))
    }
}
