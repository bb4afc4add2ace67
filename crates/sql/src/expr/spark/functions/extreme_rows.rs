//! `min_by` and `max_by`, for a key that is a 64-bit number and a value of a fixed width.

use std::sync::Arc;

use arrow::array::{Array, ArrayData, ArrayRef, AsArray, BooleanArray, Int64Array, make_array};
use arrow::buffer::Buffer;
use arrow::datatypes::{DataType, Field, FieldRef, Int64Type};
use datafusion::common::Result;
use datafusion::logical_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion::logical_expr::{
    Accumulator, AggregateUDF, AggregateUDFImpl, EmitTo, GroupsAccumulator, Signature, Volatility,
};

use super::one_group::OneGroup;

pub fn function(is_least: bool) -> Arc<AggregateUDF> {
    Arc::new(AtExtreme { is_least, signature: Signature::any(2, Volatility::Immutable) }.into())
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct AtExtreme {
    is_least: bool,
    signature: Signature,
}

impl AggregateUDFImpl for AtExtreme {
    fn name(&self) -> &str {
        if self.is_least { "min_by" } else { "max_by" }
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, arguments: &[DataType]) -> Result<DataType> {
        Ok(arguments[0].clone())
    }

    fn state_fields(&self, call: StateFieldsArgs<'_>) -> Result<Vec<FieldRef>> {
        let field = |part: &str, kind: DataType| Field::new(format!("{}[{part}]", call.name), kind, true).into();
        Ok(vec![field("value", call.return_type().clone()), field("key", DataType::Int64)])
    }

    fn accumulator(&self, call: AccumulatorArgs<'_>) -> Result<Box<dyn Accumulator>> {
        OneGroup::of(self, call)
    }

    fn groups_accumulator_supported(&self, _: AccumulatorArgs<'_>) -> bool {
        true
    }

    fn create_groups_accumulator(&self, call: AccumulatorArgs<'_>) -> Result<Box<dyn GroupsAccumulator>> {
        let kind = call.return_type().clone();
        let (is_least, width) = (self.is_least, kind.primitive_width().unwrap_or(0));
        Ok(Box::new(Winners { is_least, kind, width, keys: Vec::new(), bytes: Vec::new(), has_values: Vec::new() }))
    }
}

/// Each group's most extreme key so far, and the value in its row. As in Spark, the last of equal keys wins.
struct Winners {
    is_least: bool,
    kind: DataType,
    width: usize,
    keys: Vec<Option<i64>>,
    bytes: Vec<u8>,
    has_values: Vec<bool>,
}

impl GroupsAccumulator for Winners {
    fn update_batch(
        &mut self,
        columns: &[ArrayRef],
        groups: &[usize],
        filter: Option<&BooleanArray>,
        total: usize,
    ) -> Result<()> {
        self.keys.resize(total, None);
        self.bytes.resize(total * self.width, 0);
        self.has_values.resize(total, false);
        let (values, width) = (columns[0].to_data(), self.width);
        let bytes = &values.buffers()[0][values.offset() * width..];
        for (row, (key, &group)) in columns[1].as_primitive::<Int64Type>().iter().zip(groups).enumerate() {
            let Some(key) = key.filter(|_| filter.is_none_or(|own| own.is_valid(row) && own.value(row))) else {
                continue;
            };
            if self.keys[group].is_none_or(|best| if self.is_least { key <= best } else { key >= best }) {
                self.keys[group] = Some(key);
                self.bytes[group * width..][..width].copy_from_slice(&bytes[row * width..][..width]);
                self.has_values[group] = values.is_valid(row);
            }
        }
        Ok(())
    }

    fn merge_batch(&mut self, states: &[ArrayRef], groups: &[usize], total: usize) -> Result<()> {
        self.update_batch(states, groups, None, total)
    }

    fn state(&mut self, emit: EmitTo) -> Result<Vec<ArrayRef>> {
        let keys = Int64Array::from(emit.take_needed(&mut self.keys));
        let bytes = Buffer::from_slice_ref(EmitTo::First(keys.len() * self.width).take_needed(&mut self.bytes));
        let values = ArrayData::builder(self.kind.clone()).len(keys.len()).add_buffer(bytes);
        let values = values.nulls(Some(emit.take_needed(&mut self.has_values).into())).build()?;
        Ok(vec![make_array(values), Arc::new(keys)])
    }

    fn evaluate(&mut self, emit: EmitTo) -> Result<ArrayRef> {
        Ok(self.state(emit)?.remove(0))
    }

    fn convert_to_state(&self, columns: &[ArrayRef], filter: Option<&BooleanArray>) -> Result<Vec<ArrayRef>> {
        let rows = columns[0].len();
        let mut apart =
            Self { keys: Vec::new(), bytes: Vec::new(), has_values: Vec::new(), kind: self.kind.clone(), ..*self };
        apart.update_batch(columns, &Vec::from_iter(0..rows), filter, rows)?;
        apart.state(EmitTo::All)
    }

    fn size(&self) -> usize {
        self.keys.capacity() * size_of::<Option<i64>>() + self.bytes.capacity() + self.has_values.capacity()
    }
}
