//! Evaluates a statement's conditions and values on batches, and finds the row for which one fails.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BooleanArray, RecordBatch};
use arrow::buffer::BooleanBuffer;
use arrow::compute::filter_record_batch;
use arrow::datatypes::{DataType, SchemaRef};
use datafusion::common::DFSchema;
use datafusion::logical_expr::Expr;
use datafusion::logical_expr::expr_rewriter::unnormalize_col;
use datafusion::physical_expr::expressions::col;
use datafusion::physical_plan::PhysicalExpr;
use deltaglass_core::{Error, Result};
use deltaglass_sql::expr::spark::edits::Clause;
use deltaglass_sql::expr::{self, semantics};

/// Names the single row of a batch, for a message.
pub type NameRow<'a> = &'a dyn Fn(&RecordBatch) -> Result<String>;

pub struct Compiled(Arc<dyn PhysicalExpr>);

impl Compiled {
    pub fn new(expression: &Expr, input: &SchemaRef) -> Result<Self> {
        if let Expr::Column(column) = expression {
            return Ok(Self(col(&column.name, input)?));
        }
        Self::of_simplified(semantics::simplified(unnormalize_col(expression.clone()), input)?, input)
    }

    pub fn of_simplified(expression: Expr, input: &SchemaRef) -> Result<Self> {
        Ok(Self(expr::planner().create_physical_expr(expression, &DFSchema::try_from(input.clone())?)?))
    }

    pub fn data_type(&self, input: &SchemaRef) -> Result<DataType> {
        Ok(self.0.data_type(input)?)
    }

    pub fn values(&self, batch: &RecordBatch) -> Result<ArrayRef> {
        Ok(self.0.evaluate(batch)?.into_array(batch.num_rows())?)
    }

    /// Works like [`Self::values`], but a failure says `what` was computed, and for which row.
    pub fn values_for(&self, what: &str, batch: &RecordBatch, name_row: NameRow<'_>) -> Result<ArrayRef> {
        self.values(batch).map_err(|error| {
            let rows = (0..batch.num_rows()).map(|row| batch.slice(row, 1));
            let failure = rows.into_iter().find_map(|row| Some((self.values(&row).err()?, name_row(&row).ok()?)));
            let explained =
                |(error, row): (Error, String)| error.context(format_args!("cannot compute {what} for {row}"));
            failure.map_or(error, explained)
        })
    }
}

pub struct CompiledClause {
    condition: Option<Compiled>,
    pub values: Option<Vec<Option<Compiled>>>,
}

impl CompiledClause {
    pub fn all_of(clauses: &[Clause], input: &SchemaRef) -> Result<Vec<Self>> {
        let compile = |value: &Option<Expr>| value.as_ref().map(|value| Compiled::new(value, input)).transpose();
        let mut compiled = Vec::new();
        for Clause { condition, values } in clauses {
            let values = values.as_ref().map(|values| values.iter().map(compile).collect()).transpose()?;
            compiled.push(Self { condition: compile(condition)?, values });
        }
        Ok(compiled)
    }

    /// Takes out of `open` the rows that the clause applies to, and returns them. No other row is evaluated.
    pub fn claim(&self, batch: &RecordBatch, open: &mut BooleanBuffer, name_row: NameRow<'_>) -> Result<BooleanArray> {
        let mut claimed = open.clone();
        if let Some(condition) = self.condition.as_ref().filter(|_| open.count_set_bits() > 0) {
            let rows = filter_record_batch(batch, &open.clone().into())?;
            let answers = condition.values_for("a clause's condition", &rows, name_row)?;
            let mut answers = answers.as_boolean().iter();
            claimed = open.iter().map(|is_open| is_open && answers.next().flatten() == Some(true)).collect();
        }
        *open = &*open & &!&claimed;
        Ok(claimed.into())
    }
}
