//! `approx_count_distinct`: HyperLogLog++ over `xxhash64`, which gives the very number that Spark gives.

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::{DataType, Field, FieldRef, Int64Type};
use datafusion::common::{self, ScalarValue};
use datafusion::logical_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion::logical_expr::{Accumulator, AggregateUDF, AggregateUDFImpl, Signature, Volatility};
use deltaglass_core::{Result, bail};

use super::aggregates::Aggregation;
use super::{Library, hashes};
use crate::expr::spark::kernel::Call;
use crate::expr::spark::term::Term;
use crate::expr::spark::values::Type;

const DEFAULT_ERROR: f64 = 0.05;
const MIN_PRECISION: u32 = 4;
/// A sketch of this precision takes 4 MiB.
const MAX_PRECISION: u32 = 22;

pub fn add(library: &mut Library) {
    library.aggregate("approx_count_distinct(any, double?)", approx_count_distinct);
}

fn approx_count_distinct(call: Aggregation) -> Result<Term> {
    let error = match call.args.get(1) {
        Some(error) => error.required_constant("the relative error")?.float(),
        None => DEFAULT_ERROR,
    };
    let precision = (2.0 * (1.106 / error).ln() / 2_f64.ln()).ceil() as u32;
    if !(MIN_PRECISION..=MAX_PRECISION).contains(&precision) {
        bail!(
            Invalid,
            "the relative error of approx_count_distinct must lie between 0.0006 and 0.39.",
            hint = "count(DISTINCT …) is exact."
        );
    }
    let hashes = hashes::xxhash64_unless_null(call.args[0].clone())?;
    let call = Aggregation { is_distinct: false, ..call };
    // A sketch cannot forget the rows that leave a window.
    if call.is_sliding() {
        let name = format!("estimate<{precision}>");
        return Ok(Call::new(&name, vec![call.collected(&hashes)?]).rows(Type::Long, move |row| {
            let mut sketch = Sketch::new(precision);
            row[0].items().iter().for_each(|hash| sketch.insert(hash.int()));
            sketch.estimate()
        }));
    }
    let function = Estimator {
        name: format!("approx_count_distinct<{precision}>"),
        precision,
        signature: Signature::exact(vec![DataType::Int64], Volatility::Immutable),
    };
    Ok(Term::new(call.apply(AggregateUDF::from(function).into(), vec![hashes.expr]), Type::Long))
}

#[derive(Debug)]
struct Sketch {
    /// The number of a hash's leading bits that choose its register.
    precision: u32,
    /// Each register holds the greatest position of the first 1 in the remaining bits of its hashes.
    registers: Vec<u8>,
}

impl Sketch {
    fn new(precision: u32) -> Self {
        Self { precision, registers: vec![0; 1 << precision] }
    }

    fn insert(&mut self, hash: i64) {
        let hash = hash.cast_unsigned();
        let register = &mut self.registers[(hash >> (u64::BITS - self.precision)) as usize];
        let zeros = (hash << self.precision).leading_zeros().min(u64::BITS - self.precision);
        *register = (*register).max(zeros as u8 + 1);
    }

    fn estimate(&self) -> i64 {
        let count = self.registers.len() as f64;
        let alpha = match self.precision {
            4 => 0.673,
            5 => 0.697,
            6 => 0.709,
            _ => 0.7213 / (1.0 + 1.079 / count),
        };
        let raw =
            alpha * count * count / self.registers.iter().map(|&place| 1.0 / (1_u64 << place) as f64).sum::<f64>();
        let empty = self.registers.iter().filter(|&&place| place == 0).count() as f64;
        let estimate = if empty > 0.0 && raw <= 2.5 * count {
            count * (count / empty).ln()
        } else if raw < 5.0 * count {
            raw - bias(self.precision, raw).unwrap_or(0.0)
        } else {
            raw
        };
        estimate.round() as i64
    }
}

/// Returns `None` for a precision at which Spark corrects nothing.
fn bias(precision: u32, raw: f64) -> Option<f64> {
    let mut lines = include_str!("estimate_bias.txt").lines().filter(|line| !line.starts_with('#'));
    let line = lines.nth((precision - MIN_PRECISION) as usize)?;
    let steps = line.split(", ").filter_map(|step| step.split_once(' '));
    let (_, bias) = steps.take_while(|(start, _)| start.parse().is_ok_and(|start: f64| start <= raw)).last()?;
    bias.parse().ok()
}

impl Accumulator for Sketch {
    fn update_batch(&mut self, hashes: &[ArrayRef]) -> common::Result<()> {
        hashes[0].as_primitive::<Int64Type>().iter().flatten().for_each(|hash| self.insert(hash));
        Ok(())
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> common::Result<()> {
        for registers in states[0].as_binary::<i32>().iter().flatten() {
            for (own, other) in self.registers.iter_mut().zip(registers) {
                *own = (*own).max(*other);
            }
        }
        Ok(())
    }

    fn state(&mut self) -> common::Result<Vec<ScalarValue>> {
        Ok(vec![ScalarValue::Binary(Some(self.registers.clone()))])
    }

    fn evaluate(&mut self) -> common::Result<ScalarValue> {
        Ok(self.estimate().into())
    }

    fn size(&self) -> usize {
        size_of::<Self>() + self.registers.len()
    }
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Estimator {
    name: String,
    precision: u32,
    signature: Signature,
}

impl AggregateUDFImpl for Estimator {
    fn name(&self) -> &str {
        &self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> common::Result<DataType> {
        Ok(DataType::Int64)
    }

    fn accumulator(&self, _: AccumulatorArgs<'_>) -> common::Result<Box<dyn Accumulator>> {
        Ok(Box::new(Sketch::new(self.precision)))
    }

    fn state_fields(&self, call: StateFieldsArgs<'_>) -> common::Result<Vec<FieldRef>> {
        Ok(vec![Field::new(format!("{}[registers]", call.name), DataType::Binary, true).into()])
    }

    fn default_value(&self, _: &DataType) -> common::Result<ScalarValue> {
        Ok(0_i64.into())
    }
}
