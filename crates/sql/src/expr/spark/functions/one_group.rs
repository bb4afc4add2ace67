//! Lets an aggregate that is written for many groups serve a query with none.

use arrow::array::{ArrayRef, new_empty_array};
use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::function::AccumulatorArgs;
use datafusion::logical_expr::{Accumulator, AggregateUDFImpl, EmitTo, GroupsAccumulator};
use parking_lot::Mutex;

/// It gives its answer only once, so it is of no use to a window.
pub struct OneGroup(Mutex<Box<dyn GroupsAccumulator>>);

impl OneGroup {
    pub fn of(function: &dyn AggregateUDFImpl, call: AccumulatorArgs<'_>) -> Result<Box<dyn Accumulator>> {
        let no_rows = Vec::from_iter(call.expr_fields.iter().map(|field| new_empty_array(field.data_type())));
        let mut group = Self(function.create_groups_accumulator(call)?.into());
        // The group exists even if no row comes.
        group.update_batch(&no_rows)?;
        Ok(Box::new(group))
    }
}

impl std::fmt::Debug for OneGroup {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("OneGroup")
    }
}

impl Accumulator for OneGroup {
    fn update_batch(&mut self, columns: &[ArrayRef]) -> Result<()> {
        self.0.lock().update_batch(columns, &vec![0; columns[0].len()], None, 1)
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        self.0.lock().merge_batch(states, &vec![0; states[0].len()], 1)
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        self.0.lock().state(EmitTo::All)?.iter().map(|column| ScalarValue::try_from_array(column, 0)).collect()
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        ScalarValue::try_from_array(&self.0.lock().evaluate(EmitTo::All)?, 0)
    }

    fn size(&self) -> usize {
        self.0.lock().size()
    }
}
