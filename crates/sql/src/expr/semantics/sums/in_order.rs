//! The sum of doubles over a sliding frame. DataFusion subtracts the rows that leave it, which is inexact, so this
//! one adds up each frame anew, as Spark does.

use std::collections::VecDeque;
use std::sync::{Arc, LazyLock};

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::{DataType, Float64Type};
use datafusion::common::{Result, ScalarValue, internal_err};
use datafusion::logical_expr::function::AccumulatorArgs;
use datafusion::logical_expr::{Accumulator, AggregateUDF, Volatility, create_udaf};

pub const SUM_IN_ORDER: &str = "sum_in_order";

pub fn sum_in_order() -> Arc<AggregateUDF> {
    static FUNCTION: LazyLock<Arc<AggregateUDF>> = LazyLock::new(|| {
        let start = Arc::new(|_: AccumulatorArgs<'_>| Ok(Box::new(Frame::default()) as Box<dyn Accumulator>));
        let double = DataType::Float64;
        create_udaf(SUM_IN_ORDER, vec![double.clone()], double.into(), Volatility::Immutable, start, Arc::default())
            .into()
    });
    FUNCTION.clone()
}

#[derive(Debug, Default)]
struct Frame {
    values: VecDeque<f64>,
}

impl Accumulator for Frame {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        self.values.extend(values[0].as_primitive::<Float64Type>().iter().flatten());
        Ok(())
    }

    fn supports_retract_batch(&self) -> bool {
        true
    }

    fn retract_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        self.values.drain(..(values[0].len() - values[0].null_count()).min(self.values.len()));
        Ok(())
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        Ok((!self.values.is_empty()).then(|| self.values.iter().fold(0.0, |total, value| total + value)).into())
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        internal_err!("{SUM_IN_ORDER} runs only over a window")
    }

    fn merge_batch(&mut self, _: &[ArrayRef]) -> Result<()> {
        self.state().map(drop)
    }

    fn size(&self) -> usize {
        size_of::<Self>() + self.values.capacity() * size_of::<f64>()
    }
}
