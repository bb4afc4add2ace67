//! An aggregation's state for some rows, group by group.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch};
use datafusion::logical_expr::{EmitTo, GroupsAccumulator};
use datafusion::physical_expr::GroupsAccumulatorAdapter;
use datafusion::physical_plan::PhysicalExpr;
use datafusion::physical_plan::aggregates::group_values::{GroupValues, new_group_values};
use datafusion::physical_plan::aggregates::order::GroupOrdering;
use deltaglass_core::{Result, bail};

use super::aggregation::Aggregation;
use crate::rows::batch_of;

/// A state is merged once for each version, so past this a query per version is the better way.
const MAX_BYTES: usize = 4 << 20;

/// An aggregate state with one row per group. A group may appear twice, since merging accepts that.
#[derive(Default)]
pub struct Partial {
    pub groups: usize,
    pub key: Option<ArrayRef>,
    pub states: Vec<Vec<ArrayRef>>,
}

impl Partial {
    pub fn bytes(&self) -> usize {
        self.key.iter().chain(self.states.iter().flatten()).map(|column| column.get_array_memory_size()).sum()
    }
}

pub struct Accumulators<'a> {
    aggregation: &'a Aggregation,
    keys: Option<Box<dyn GroupValues>>,
    calls: Vec<Box<dyn GroupsAccumulator>>,
    groups: usize,
    /// The group of each row that is being taken in.
    indices: Vec<usize>,
}

pub fn evaluate(expression: &Arc<dyn PhysicalExpr>, batch: &RecordBatch) -> Result<ArrayRef> {
    Ok(expression.evaluate(batch)?.into_array(batch.num_rows())?)
}

impl<'a> Accumulators<'a> {
    pub fn new(aggregation: &'a Aggregation) -> Result<Self> {
        let mut calls: Vec<Box<dyn GroupsAccumulator>> = Vec::new();
        for call in &aggregation.calls {
            let function = call.function.clone();
            calls.push(if function.groups_accumulator_supported() {
                function.create_groups_accumulator()?
            } else {
                Box::new(GroupsAccumulatorAdapter::new(move || function.create_accumulator()))
            });
        }
        let keys = match aggregation.key {
            Some(_) => Some(new_group_values(aggregation.totals_schema.project(&[0])?.into(), &GroupOrdering::None)?),
            None => None,
        };
        Ok(Self { aggregation, keys, calls, groups: 0, indices: Vec::new() })
    }

    /// A group exists only once it has a row: an accumulator may take every group that it is told of as seen.
    fn assign(&mut self, key: Option<&ArrayRef>, rows: usize) -> Result<()> {
        if let (Some(keys), Some(key)) = (&mut self.keys, key) {
            keys.intern(std::slice::from_ref(key), &mut self.indices)?;
            self.groups = keys.len();
        } else {
            self.indices.resize(rows, 0);
            self.groups = 1;
        }
        Ok(())
    }

    pub fn add_rows(&mut self, batch: &RecordBatch) -> Result<()> {
        if batch.num_rows() == 0 {
            return Ok(());
        }
        let key = self.aggregation.key.as_ref().map(|key| evaluate(key, batch)).transpose()?;
        self.assign(key.as_ref(), batch.num_rows())?;
        for (call, accumulator) in self.aggregation.calls.iter().zip(&mut self.calls) {
            let arguments = call.function.expressions();
            let arguments: Vec<ArrayRef> =
                arguments.iter().map(|argument| evaluate(argument, batch)).collect::<Result<_>>()?;
            let filter = call.filter.as_ref().map(|filter| evaluate(filter, batch)).transpose()?;
            let filter = filter.as_ref().and_then(|filter| filter.as_boolean_opt());
            accumulator.update_batch(&arguments, &self.indices, filter, self.groups)?;
        }
        self.check_size()
    }

    pub fn merge(&mut self, partial: &Partial) -> Result<()> {
        if partial.groups == 0 {
            return Ok(());
        }
        self.assign(partial.key.as_ref(), partial.groups)?;
        for (accumulator, state) in self.calls.iter_mut().zip(&partial.states) {
            accumulator.merge_batch(state, &self.indices, self.groups)?;
        }
        self.check_size()
    }

    fn check_size(&self) -> Result<()> {
        let keys = self.keys.as_ref().map_or(0, |keys| keys.size());
        if keys + self.calls.iter().map(|call| call.size()).sum::<usize>() > MAX_BYTES {
            bail!(OverLimit, "the measure is too large to merge.");
        }
        Ok(())
    }

    fn take_key(&mut self) -> Result<Option<ArrayRef>> {
        Ok(self.keys.as_mut().map(|keys| keys.emit(EmitTo::All)).transpose()?.and_then(|mut columns| columns.pop()))
    }

    pub fn into_partial(mut self) -> Result<Partial> {
        if self.groups == 0 {
            return Ok(Partial::default());
        }
        let states = self.calls.iter_mut().map(|call| call.state(EmitTo::All)).collect::<Result<_, _>>()?;
        Ok(Partial { groups: self.groups, key: self.take_key()?, states })
    }

    pub fn into_answer(mut self) -> Result<RecordBatch> {
        let aggregation = self.aggregation;
        let mut totals = Vec::new();
        if self.groups > 0 {
            totals.extend(self.take_key()?);
            for call in &mut self.calls {
                totals.push(call.evaluate(EmitTo::All)?);
            }
        } else if aggregation.key.is_some() {
            return Ok(RecordBatch::new_empty(aggregation.output_schema.clone()));
        } else {
            for call in &aggregation.calls {
                totals.push(call.function.create_accumulator()?.evaluate()?.to_array()?);
            }
        }
        let rows = self.groups.max(1);
        let totals = batch_of(aggregation.totals_schema.clone(), totals, rows)?;
        let outputs = aggregation.outputs.iter().map(|output| evaluate(output, &totals)).collect::<Result<_>>()?;
        batch_of(aggregation.output_schema.clone(), outputs, rows)
    }
}
