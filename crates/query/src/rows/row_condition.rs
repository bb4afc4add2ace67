//! A condition that finds the rows that a user has selected.

use std::ops::Range;

use arrow::array::RecordBatch;
use arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use datafusion::logical_expr::{Expr, ident, lit};
use deltaglass_core::model::text::cell;
use deltaglass_core::types::type_name;
use deltaglass_core::{Progress, Result, bail};
use deltaglass_sql::sql_text;
use deltaglass_table::Snapshot;
use itertools::Itertools;

use super::filter::Filter;
use super::{RowSource, batch_of};
use crate::diff::Changes;
use crate::diff::definition::counterparts;

const MAX_CHOSEN_ROWS: u64 = 200;

/// A column, and the value that a row has in it.
pub struct Pin {
    pub column: String,
    value: Option<String>,
    exact: ScalarValue,
}

/// Whether SQL can name a value of this type exactly.
pub fn can_pin(data_type: &DataType) -> bool {
    !data_type.is_nested() && !data_type.is_binary()
}

impl Pin {
    pub fn all_of(batch: &RecordBatch, row: usize) -> Result<Vec<Self>> {
        let pins = batch.schema_ref().fields().iter().zip(batch.columns()).map(|(field, values)| {
            let exact = ScalarValue::try_from_array(values, row)?;
            Ok(Self { column: field.name().clone(), value: cell(values, row)?, exact })
        });
        pins.collect()
    }

    pub fn is_null(&self) -> bool {
        self.value.is_none()
    }

    pub fn equals(&self) -> String {
        let name = sql_text::name(&self.column);
        match self.literal() {
            Some(literal) => format!("{name} = {literal}"),
            None => format!("{name} IS NULL"),
        }
    }

    /// Finds this very value, whatever padding or collation SQL would compare it by.
    pub fn exact_test(&self) -> Expr {
        let column = ident(&self.column);
        if self.is_null() { column.is_null() } else { column.eq(lit(self.exact.clone())) }
    }

    /// Returns a condition for any other value. A null passes it too, unless the value is null.
    pub fn differs(&self) -> String {
        let name = sql_text::name(&self.column);
        match self.literal() {
            Some(literal) => format!("({name} <> {literal} OR {name} IS NULL)"),
            None => format!("{name} IS NOT NULL"),
        }
    }

    fn literal(&self) -> Option<String> {
        let value = self.value.as_ref()?;
        Some(match &self.exact.data_type() {
            float if float.is_floating() => format!("CAST('{value}' AS {})", type_name(float)),
            bare if bare.is_numeric() || *bare == DataType::Boolean => value.clone(),
            _ => sql_text::text(value),
        })
    }
}

pub fn of_row(pins: &[Pin]) -> String {
    pins.iter().map(Pin::equals).join(" AND ")
}

/// Returns a condition that matches any of the batch's rows, by all its columns.
pub fn of_rows(batch: &RecordBatch) -> Result<String> {
    let rows: Vec<Vec<Pin>> = (0..batch.num_rows()).map(|row| Pin::all_of(batch, row)).try_collect()?;
    let literals: Option<Vec<String>> = rows.iter().flatten().map(|pin| pin.literal()).collect();
    Ok(match (&batch.schema_ref().fields()[..], literals) {
        ([only], Some(literals)) => {
            format!("{} IN ({})", sql_text::name(only.name()), literals.iter().unique().join(", "))
        }
        _ => rows.iter().map(|pins| of_row(pins)).unique().join(" OR "),
    })
}

/// Returns a condition that finds these `rows` of a view of the `changes` that led to `snapshot`. It tests the key if
/// that matches no other change, and otherwise every plain column. It uses the column names of `latest`.
pub fn of_changes(
    changes: &Changes,
    snapshot: &Snapshot,
    view: &dyn RowSource,
    rows: Range<u64>,
    latest: &Snapshot,
    progress: &Progress,
) -> Result<String> {
    let selected = rows.end - rows.start;
    if selected > MAX_CHOSEN_ROWS {
        bail!(
            OverLimit,
            "at most {MAX_CHOSEN_ROWS} rows can be selected.",
            hint = "Filter the changes, and revert those."
        );
    }
    let then = snapshot.definition.readable_schema()?;
    let today = latest.definition.readable_schema()?;
    let successors = counterparts(&then.columns, &today.columns);
    let is_usable = |&column: &usize| successors[column].is_some() && can_pin(changes.schema.field(column).data_type());
    let mut columns = changes.key.iter().copied().filter(is_usable).collect_vec();
    let picks = |columns: &[usize]| -> Result<u64> {
        let text = of_rows(&view.page(rows.clone(), columns, progress)?.batch)?;
        Ok(changes.filtered(&Filter::parse(&text, &then, snapshot.time_zone())?, progress)?.total())
    };
    if columns.is_empty() || picks(&columns)? != selected {
        columns = then.all().into_iter().filter(is_usable).take(32).collect();
    }
    if columns.is_empty() || picks(&columns)? != selected {
        bail!(
            Unsupported,
            "no condition tells the selected rows from others of this commit.",
            hint = "Select their copies too, or filter the changes and revert those."
        );
    }
    let (_, values, count) = view.page(rows, &columns, progress)?.batch.into_parts();
    let fields = columns.iter().map(|&column| {
        let name = successors[column].map_or(&then.columns[column].name, |now| &today.columns[now].name);
        changes.schema.field(column).clone().with_name(name)
    });
    let renamed = batch_of(arrow::datatypes::Schema::new(fields.collect_vec()).into(), values, count)?;
    of_rows(&renamed)
}
