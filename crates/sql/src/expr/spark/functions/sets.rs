//! `collect_set`, for values that Arrow tells apart as Spark does. It holds each pair of a group and a value once.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, ListArray, UInt32Array};
use arrow::buffer::OffsetBuffer;
use arrow::compute::{is_not_null, take};
use arrow::datatypes::{DataType, Field, FieldRef, Schema, UInt32Type};
use datafusion::common::Result;
use datafusion::logical_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion::logical_expr::{
    Accumulator, AggregateUDF, AggregateUDFImpl, EmitTo, GroupsAccumulator, Signature, Volatility,
};
use datafusion::physical_plan::aggregates::group_values::{GroupValues, new_group_values};
use datafusion::physical_plan::aggregates::order::GroupOrdering;
use deltaglass_core::types::list_element;

use super::one_group::OneGroup;

pub fn function() -> Arc<AggregateUDF> {
    Arc::new(CollectSet(Signature::any(1, Volatility::Immutable)).into())
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct CollectSet(Signature);

impl AggregateUDFImpl for CollectSet {
    fn name(&self) -> &str {
        "collect_set"
    }

    fn signature(&self) -> &Signature {
        &self.0
    }

    fn return_type(&self, arguments: &[DataType]) -> Result<DataType> {
        Ok(DataType::List(list_element(arguments[0].clone())))
    }

    fn state_fields(&self, call: StateFieldsArgs<'_>) -> Result<Vec<FieldRef>> {
        Ok(vec![Field::new(format!("{}[set]", call.name), call.return_type().clone(), true).into()])
    }

    fn accumulator(&self, call: AccumulatorArgs<'_>) -> Result<Box<dyn Accumulator>> {
        OneGroup::of(self, call)
    }

    fn groups_accumulator_supported(&self, _: AccumulatorArgs<'_>) -> bool {
        true
    }

    fn create_groups_accumulator(&self, call: AccumulatorArgs<'_>) -> Result<Box<dyn GroupsAccumulator>> {
        Ok(Box::new(Sets::new(call.expr_fields[0].data_type())?))
    }
}

struct Sets {
    kind: DataType,
    /// A pair whose value is null stands for the rows that add nothing.
    pairs: Box<dyn GroupValues>,
    groups: usize,
}

impl Sets {
    fn new(kind: &DataType) -> Result<Self> {
        let pair =
            Schema::new(vec![Field::new("group", DataType::UInt32, false), Field::new("value", kind.clone(), true)]);
        Ok(Self { kind: kind.clone(), pairs: new_group_values(pair.into(), &GroupOrdering::None)?, groups: 0 })
    }

    fn add(&mut self, groups: impl IntoIterator<Item = usize>, values: ArrayRef) -> Result<()> {
        let groups = UInt32Array::from_iter_values(groups.into_iter().map(|group| group as u32));
        self.pairs.intern(&[Arc::new(groups), values], &mut Vec::new())
    }
}

impl GroupsAccumulator for Sets {
    fn update_batch(
        &mut self,
        columns: &[ArrayRef],
        groups: &[usize],
        filter: Option<&BooleanArray>,
        total: usize,
    ) -> Result<()> {
        self.groups = total;
        let Some(filter) = filter else { return self.add(groups.iter().copied(), columns[0].clone()) };
        let kept = groups.iter().zip(filter).filter(|(_, passes)| *passes == Some(true));
        self.add(kept.map(|(group, _)| *group), arrow::compute::filter(&columns[0], filter)?)
    }

    fn merge_batch(&mut self, states: &[ArrayRef], groups: &[usize], total: usize) -> Result<()> {
        self.groups = total;
        let sets = states[0].as_list::<i32>();
        let owners = Vec::from_iter(
            groups.iter().zip(sets.offsets().lengths()).flat_map(|(&group, length)| std::iter::repeat_n(group, length)),
        );
        let values = sets.values().slice(sets.offsets()[0] as usize, owners.len());
        self.add(owners, values)
    }

    fn state(&mut self, emit: EmitTo) -> Result<Vec<ArrayRef>> {
        Ok(vec![self.evaluate(emit)?])
    }

    /// Each set has its values in the order in which they came.
    fn evaluate(&mut self, emit: EmitTo) -> Result<ArrayRef> {
        let given = if let EmitTo::First(count) = emit { count } else { self.groups };
        let mut old = std::mem::replace(self, Self { groups: self.groups - given, ..Self::new(&self.kind)? });
        let pairs = old.pairs.emit(EmitTo::All)?;
        let owner = |pair: &u32| pairs[0].as_primitive::<UInt32Type>().value(*pair as usize) as usize;
        let present = is_not_null(&pairs[1])?;
        let (mut done, later): (Vec<u32>, Vec<u32>) =
            present.values().set_indices_u32().partition(|pair| owner(pair) < given);
        self.add(
            later.iter().map(|pair| owner(pair) - given),
            take(&pairs[1], &UInt32Array::from(later.clone()), None)?,
        )?;
        done.sort_by_cached_key(owner);
        let mut lengths = vec![0; given];
        done.iter().for_each(|pair| lengths[owner(pair)] += 1);
        let values = take(&pairs[1], &UInt32Array::from(done), None)?;
        Ok(Arc::new(ListArray::try_new(
            list_element(self.kind.clone()),
            OffsetBuffer::from_lengths(lengths),
            values,
            None,
        )?))
    }

    fn convert_to_state(&self, columns: &[ArrayRef], filter: Option<&BooleanArray>) -> Result<Vec<ArrayRef>> {
        let (mut apart, rows) = (Self::new(&self.kind)?, columns[0].len());
        apart.update_batch(columns, &Vec::from_iter(0..rows), filter, rows)?;
        apart.state(EmitTo::All)
    }

    fn size(&self) -> usize {
        self.pairs.size()
    }
}
