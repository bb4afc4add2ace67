//! The central moments of pairs of numbers, gathered in one pass by Welford's and Pébay's formulas.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryArray, BooleanArray};
use arrow::datatypes::{DataType, Field, FieldRef, Float64Type};
use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion::logical_expr::{
    Accumulator, AggregateUDF, AggregateUDFImpl, EmitTo, GroupsAccumulator, Signature, Volatility,
};

/// Each of `xx`, `xy` and the like sums that product of the distances from the means.
#[derive(Debug, Clone, Copy, Default)]
pub struct Moments {
    pub count: f64,
    /// The means are counted from the first pair, so that large values which lie close together lose no digits.
    origin: [f64; 2],
    mean: [f64; 2],
    pub xx: f64,
    pub xy: f64,
    pub yy: f64,
    pub xxx: f64,
    pub xxxx: f64,
}

impl Moments {
    pub fn mean_x(&self) -> f64 {
        self.origin[0] + self.mean[0]
    }

    pub fn mean_y(&self) -> f64 {
        self.origin[1] + self.mean[1]
    }

    pub fn of_sample(&self, sum: f64) -> Option<f64> {
        (self.count > 1.0).then(|| sum / (self.count - 1.0))
    }

    pub fn add(&mut self, x: f64, y: f64) {
        if self.count == 0.0 {
            self.origin = [x, y];
        }
        self.count += 1.0;
        let dx = x - self.origin[0] - self.mean[0];
        let dy = y - self.origin[1] - self.mean[1];
        let [step_x, step_y] = [dx / self.count, dy / self.count];
        self.mean = [self.mean[0] + step_x, self.mean[1] + step_y];
        let (count, square) = (self.count, dx * (dx - step_x));
        self.xxxx += square * step_x * step_x * (count * count - 3.0 * count + 3.0) + 6.0 * step_x * step_x * self.xx
            - 4.0 * step_x * self.xxx;
        self.xxx += square * step_x * (count - 2.0) - 3.0 * step_x * self.xx;
        self.xx += square;
        self.xy += dx * (dy - step_y);
        self.yy += dy * (dy - step_y);
    }

    fn merge(&mut self, other: &Self) {
        if other.count == 0.0 {
            return;
        }
        if self.count == 0.0 {
            *self = *other;
            return;
        }
        let (own, more) = (self.count, other.count);
        self.count += more;
        let [dx, dy] = [0, 1].map(|at| (other.origin[at] - self.origin[at]) + (other.mean[at] - self.mean[at]));
        let [step_x, step_y] = [dx / self.count, dy / self.count];
        self.mean = [self.mean[0] + step_x * more, self.mean[1] + step_y * more];
        self.xxxx += other.xxxx
            + step_x.powi(3) * dx * own * more * (own * own - own * more + more * more)
            + 6.0 * step_x * step_x * (own * own * other.xx + more * more * self.xx)
            + 4.0 * step_x * (own * other.xxx - more * self.xxx);
        self.xxx += other.xxx
            + step_x * step_x * dx * own * more * (own - more)
            + 3.0 * step_x * (own * other.xx - more * self.xx);
        self.xx += other.xx + dx * step_x * own * more;
        self.xy += other.xy + dx * step_y * own * more;
        self.yy += other.yy + dy * step_y * own * more;
    }

    fn to_bytes(self) -> Vec<u8> {
        let Self { count, origin, mean, xx, xy, yy, xxx, xxxx } = self;
        [count, origin[0], origin[1], mean[0], mean[1], xx, xy, yy, xxx, xxxx].map(f64::to_le_bytes).concat()
    }

    /// No bytes give the moments of no pairs.
    pub fn of_bytes(bytes: &[u8]) -> Self {
        let (words, _) = bytes.as_chunks();
        let [count, x, y, mean_x, mean_y, xx, xy, yy, xxx, xxxx] =
            std::array::from_fn(|at| words.get(at).map_or(0.0, |word| f64::from_le_bytes(*word)));
        Self { count, origin: [x, y], mean: [mean_x, mean_y], xx, xy, yy, xxx, xxxx }
    }
}

/// Takes two doubles, and gives their moments as bytes.
pub fn function() -> Arc<AggregateUDF> {
    Arc::new(Gatherer { signature: Signature::exact(vec![DataType::Float64; 2], Volatility::Immutable) }.into())
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Gatherer {
    signature: Signature,
}

impl AggregateUDFImpl for Gatherer {
    fn name(&self) -> &str {
        "moments"
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(DataType::Binary)
    }

    fn state_fields(&self, call: StateFieldsArgs<'_>) -> Result<Vec<FieldRef>> {
        Ok(vec![Field::new(format!("{}[moments]", call.name), DataType::Binary, true).into()])
    }

    fn accumulator(&self, _: AccumulatorArgs<'_>) -> Result<Box<dyn Accumulator>> {
        Ok(Box::new(Moments::default()))
    }

    fn groups_accumulator_supported(&self, _: AccumulatorArgs<'_>) -> bool {
        true
    }

    fn create_groups_accumulator(&self, _: AccumulatorArgs<'_>) -> Result<Box<dyn GroupsAccumulator>> {
        Ok(Box::new(Groups(Vec::new())))
    }
}

fn pairs(columns: &[ArrayRef]) -> impl Iterator<Item = Option<(f64, f64)>> {
    let [x, y] = [0, 1].map(|at| columns[at].as_primitive::<Float64Type>());
    x.iter().zip(y).map(|(x, y)| x.zip(y))
}

fn states(columns: &[ArrayRef]) -> impl Iterator<Item = Moments> {
    columns[0].as_binary::<i32>().iter().map(|bytes| Moments::of_bytes(bytes.unwrap_or_default()))
}

impl Accumulator for Moments {
    fn update_batch(&mut self, columns: &[ArrayRef]) -> Result<()> {
        pairs(columns).flatten().for_each(|(x, y)| self.add(x, y));
        Ok(())
    }

    fn merge_batch(&mut self, columns: &[ArrayRef]) -> Result<()> {
        states(columns).for_each(|other| self.merge(&other));
        Ok(())
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        Ok(vec![self.evaluate()?])
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        Ok(ScalarValue::Binary(Some(self.to_bytes())))
    }

    fn size(&self) -> usize {
        size_of::<Self>()
    }
}

struct Groups(Vec<Moments>);

impl GroupsAccumulator for Groups {
    fn update_batch(
        &mut self,
        columns: &[ArrayRef],
        groups: &[usize],
        filter: Option<&BooleanArray>,
        total: usize,
    ) -> Result<()> {
        self.0.resize(total, Moments::default());
        for (row, (pair, &group)) in pairs(columns).zip(groups).enumerate() {
            if let Some((x, y)) = pair.filter(|_| filter.is_none_or(|filter| filter.is_valid(row) && filter.value(row)))
            {
                self.0[group].add(x, y);
            }
        }
        Ok(())
    }

    fn merge_batch(&mut self, columns: &[ArrayRef], groups: &[usize], total: usize) -> Result<()> {
        self.0.resize(total, Moments::default());
        states(columns).zip(groups).for_each(|(other, &group)| self.0[group].merge(&other));
        Ok(())
    }

    fn evaluate(&mut self, emit: EmitTo) -> Result<ArrayRef> {
        Ok(Arc::new(BinaryArray::from_iter_values(emit.take_needed(&mut self.0).into_iter().map(Moments::to_bytes))))
    }

    fn state(&mut self, emit: EmitTo) -> Result<Vec<ArrayRef>> {
        Ok(vec![self.evaluate(emit)?])
    }

    fn convert_to_state(&self, columns: &[ArrayRef], filter: Option<&BooleanArray>) -> Result<Vec<ArrayRef>> {
        let rows = columns[0].len();
        let mut single = Self(Vec::new());
        single.update_batch(columns, &Vec::from_iter(0..rows), filter, rows)?;
        single.state(EmitTo::All)
    }

    fn size(&self) -> usize {
        self.0.capacity() * size_of::<Moments>()
    }
}
