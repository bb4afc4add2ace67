//! The sum of integers or decimals. It is gathered in 128 bits, and an overflow is an error.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, Decimal128Array};
use arrow::datatypes::{DataType, Decimal128Type, Field, FieldRef, Int64Type};
use datafusion::common::{DataFusionError, Result, ScalarValue};
use datafusion::functions_aggregate::sum::sum_udaf;
use datafusion::logical_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion::logical_expr::{
    Accumulator, AggregateUDF, AggregateUDFImpl, EmitTo, GroupsAccumulator, Signature, Volatility,
};
use deltaglass_core::error;
use deltaglass_core::types::type_name;

const MAX_PRECISION: u8 = 38;

pub fn checked_sum() -> Arc<AggregateUDF> {
    Arc::new(CheckedSum { signature: Signature::any(1, Volatility::Immutable) }.into())
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct CheckedSum {
    signature: Signature,
}

impl AggregateUDFImpl for CheckedSum {
    fn name(&self) -> &str {
        "sum"
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, arguments: &[DataType]) -> Result<DataType> {
        sum_udaf().return_type(arguments)
    }

    fn state_fields(&self, call: StateFieldsArgs<'_>) -> Result<Vec<FieldRef>> {
        Ok(vec![Field::new(format!("{}[sum]", call.name), state_type(call.return_type()), true).into()])
    }

    fn accumulator(&self, call: AccumulatorArgs<'_>) -> Result<Box<dyn Accumulator>> {
        Ok(Box::new(Single(Totals::new(call.return_type()))))
    }

    fn groups_accumulator_supported(&self, _: AccumulatorArgs<'_>) -> bool {
        true
    }

    fn create_groups_accumulator(&self, call: AccumulatorArgs<'_>) -> Result<Box<dyn GroupsAccumulator>> {
        Ok(Box::new(Totals::new(call.return_type())))
    }
}

fn state_type(result: &DataType) -> DataType {
    DataType::Decimal128(MAX_PRECISION, if let DataType::Decimal128(_, scale) = result { *scale } else { 0 })
}

#[derive(Debug, Clone)]
struct Totals {
    result: DataType,
    totals: Vec<i128>,
    has_values: Vec<bool>,
}

impl Totals {
    fn new(result: &DataType) -> Self {
        Self { result: result.clone(), totals: Vec::new(), has_values: Vec::new() }
    }

    /// Adds the values that are not null and pass the filter. `group_of` takes a row's number.
    fn add(
        &mut self,
        values: &ArrayRef,
        filter: Option<&BooleanArray>,
        groups: usize,
        group_of: impl Fn(usize) -> usize,
    ) -> Result<()> {
        self.totals.resize(groups, 0);
        self.has_values.resize(groups, false);
        let masks = [
            values.nulls().map(|own| own.inner()),
            filter.map(BooleanArray::values),
            filter.and_then(|own| Some(own.nulls()?.inner())),
        ];
        let counted = masks.into_iter().flatten().cloned().reduce(|left, right| &left & &right);
        let mut has_overflowed = false;
        let (totals, has_values) = (&mut self.totals[..groups], &mut self.has_values[..groups]);
        let mut add = |row: usize, value: i128| {
            let group = group_of(row);
            let (total, overflows) = totals[group].overflowing_add(value);
            totals[group] = total;
            has_values[group] = true;
            has_overflowed |= overflows;
        };
        match (values.as_primitive_opt::<Int64Type>(), counted) {
            (Some(ints), None) => ints.values().iter().enumerate().for_each(|(row, &value)| add(row, value.into())),
            (Some(ints), Some(rows)) => rows.set_indices().for_each(|row| add(row, ints.value(row).into())),
            (None, rows) => {
                let digits = values.as_primitive::<Decimal128Type>().values();
                match rows {
                    None => digits.iter().enumerate().for_each(|(row, &value)| add(row, value)),
                    Some(rows) => rows.set_indices().for_each(|row| add(row, digits[row])),
                }
            }
        }
        if has_overflowed { Err(self.overflow()) } else { Ok(()) }
    }

    fn overflow(&self) -> DataFusionError {
        error!(Invalid, "a sum overflows the type {}.", type_name(&self.result), hint = "try_sum gives null for it.")
            .into()
    }
}

impl GroupsAccumulator for Totals {
    fn update_batch(
        &mut self,
        values: &[ArrayRef],
        groups: &[usize],
        filter: Option<&BooleanArray>,
        total: usize,
    ) -> Result<()> {
        self.add(&values[0], filter, total, |row| groups[row])
    }

    fn merge_batch(&mut self, states: &[ArrayRef], groups: &[usize], total: usize) -> Result<()> {
        self.update_batch(states, groups, None, total)
    }

    fn state(&mut self, emit: EmitTo) -> Result<Vec<ArrayRef>> {
        let totals = Decimal128Array::new(
            emit.take_needed(&mut self.totals).into(),
            Some(emit.take_needed(&mut self.has_values).into()),
        );
        Ok(vec![Arc::new(totals.with_data_type(state_type(&self.result)))])
    }

    fn evaluate(&mut self, emit: EmitTo) -> Result<ArrayRef> {
        let totals = self.state(emit)?.remove(0);
        let totals = totals.as_primitive::<Decimal128Type>();
        let DataType::Decimal128(precision, _) = self.result else {
            return Ok(Arc::new(totals.try_unary::<_, Int64Type, _>(i64::try_from).map_err(|_| self.overflow())?));
        };
        totals.validate_decimal_precision(precision).map_err(|_| self.overflow())?;
        Ok(Arc::new(totals.clone().with_data_type(self.result.clone())))
    }

    fn convert_to_state(&self, values: &[ArrayRef], filter: Option<&BooleanArray>) -> Result<Vec<ArrayRef>> {
        let mut single = Self::new(&self.result);
        single.add(&values[0], filter, values[0].len(), |row| row)?;
        single.state(EmitTo::All)
    }

    fn size(&self) -> usize {
        self.totals.capacity() * size_of::<i128>() + self.has_values.capacity()
    }
}

/// The sum of all rows, as one group.
#[derive(Debug)]
struct Single(Totals);

impl Single {
    fn copy(&self) -> Totals {
        let mut copy = self.0.clone();
        copy.totals.resize(1, 0);
        copy.has_values.resize(1, false);
        copy
    }
}

impl Accumulator for Single {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        self.0.add(&values[0], None, 1, |_| 0)
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        self.update_batch(states)
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        Ok(vec![ScalarValue::try_from_array(&self.copy().state(EmitTo::All)?[0], 0)?])
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        ScalarValue::try_from_array(&self.copy().evaluate(EmitTo::All)?, 0)
    }

    fn size(&self) -> usize {
        size_of::<Self>()
    }
}
