//! Hands the keys that a join holds in memory to the scan on its other side, which then skips the rows that cannot
//! match. A join reads nothing of that side before it has all those keys.

use std::sync::{Arc, OnceLock};

use arrow::array::{Array, AsArray, BooleanArray, BooleanBufferBuilder, Int64Array};
use arrow::buffer::BooleanBuffer;
use arrow::compute::cast;
use arrow::datatypes::{DataType, Int64Type};
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{JoinType, NullEquality, Result, ScalarValue};
use datafusion::execution::TaskContext;
use datafusion::logical_expr::{ColumnarValue, Expr, Volatility, create_udf, ident, lit};
use datafusion::physical_expr_common::physical_expr::is_volatile;
use datafusion::physical_plan::PhysicalExpr;
use datafusion::physical_plan::aggregates::AggregateExec;
use datafusion::physical_plan::execution_plan::replace_children_if_necessary;
use datafusion::physical_plan::expressions::Column;
use datafusion::physical_plan::filter::FilterExec;
use datafusion::physical_plan::joins::HashJoinExec;
use datafusion::physical_plan::projection::ProjectionExec;
use futures::{StreamExt, TryStreamExt, stream};

use super::driver::{BatchStream, Driven, Driver, PhysicalPlan, sendable};
use super::parallel::can_run_apart;
use crate::sql::scan::ScanExec;

/// With more keys than this, few rows would be skipped.
const MAX_KEYS: usize = 1 << 20;
/// Keys that lie further apart than this are tested only by their range, since each value between takes a bit.
const MAX_SPAN: u64 = 1 << 26;

/// A condition on a column of a table, which is set once the join has seen all its keys.
pub type JoinFilter = Arc<OnceLock<Expr>>;

pub fn added(plan: PhysicalPlan) -> Result<PhysicalPlan> {
    Ok(plan.transform_down(|node| with_filters(node).map(Transformed::yes))?.data)
}

fn with_filters(plan: PhysicalPlan) -> Result<PhysicalPlan> {
    let Some(join) = plan.downcast_ref::<HashJoinExec>() else { return Ok(plan) };
    let gives_unmatched =
        matches!(join.join_type(), JoinType::Right | JoinType::Full | JoinType::RightAnti | JoinType::RightMark);
    if gives_unmatched || !is_filtered(join.left())? {
        return Ok(plan);
    }
    let (mut left, mut right) = (join.left().clone(), join.right().clone());
    for (key, other) in join.on().iter().filter(|(key, _)| !is_volatile(key)) {
        let filter = JoinFilter::default();
        let is_counted = matches!(key.data_type(&left.schema())?, DataType::Int32 | DataType::Int64 | DataType::Date32);
        if let Some(column) = other.downcast_ref::<Column>().filter(|_| is_counted)
            && let Some((filtered, name)) = pushed(&right, column.index(), &filter)?
        {
            let nulls_match = join.null_equality() == NullEquality::NullEqualsNull;
            left = CollectKeys { key: key.clone(), name, nulls_match, filter }.over(left);
            right = filtered;
        }
    }
    replace_children_if_necessary(plan.clone(), vec![left, right])
}

/// The keys of a whole table would rule out nothing.
fn is_filtered(plan: &PhysicalPlan) -> Result<bool> {
    let tests_rows = |scan: &ScanExec| scan.scan.filter.is_some() || !scan.join_filters.is_empty();
    plan.exists(|node| {
        Ok(node.is::<FilterExec>() || node.fetch().is_some() || node.downcast_ref().is_some_and(tests_rows))
    })
}

/// Gives the filter to the scan that the column comes from, and returns the column's name there.
fn pushed(plan: &PhysicalPlan, column: usize, filter: &JoinFilter) -> Result<Option<(PhysicalPlan, String)>> {
    if let Some(exec) = plan.downcast_ref::<ScanExec>() {
        let name = plan.schema().field(column).name().clone();
        let mut exec = exec.clone();
        exec.join_filters.push(filter.clone());
        return Ok(exec.scan.schema.find(&name).is_ok().then(|| (Arc::new(exec) as _, name)));
    }
    let Some((input, column)) = source_of(plan, column).filter(|_| can_run_apart(plan.as_ref()).unwrap_or(false))
    else {
        return Ok(None);
    };
    let mut inputs: Vec<PhysicalPlan> = plan.children().into_iter().cloned().collect();
    let Some((filtered, name)) = pushed(&inputs[input], column, filter)? else { return Ok(None) };
    inputs[input] = filtered;
    Ok(Some((replace_children_if_necessary(plan.clone(), inputs)?, name)))
}

/// Returns the input and its column that a node hands on, if dropping rows by it there drops only those rows here.
fn source_of(plan: &PhysicalPlan, column: usize) -> Option<(usize, usize)> {
    let of_first = |value: &Arc<dyn PhysicalExpr>| Some((0, value.downcast_ref::<Column>()?.index()));
    if let Some(projection) = plan.downcast_ref::<ProjectionExec>() {
        return of_first(&projection.expr()[column].expr);
    }
    if let Some(filter) = plan.downcast_ref::<FilterExec>() {
        return Some((0, filter.projection().as_ref().map_or(column, |kept| kept[column])));
    }
    if let Some(aggregate) = plan.downcast_ref::<AggregateExec>() {
        let is_plain = aggregate.group_expr().is_single() && aggregate.limit_options().is_none();
        return of_first(&aggregate.group_expr().expr().get(column).filter(|_| is_plain)?.0);
    }
    let join = plan.downcast_ref::<HashJoinExec>()?;
    let column = join.projection.as_ref().map_or(column, |kept| kept[column]);
    let left_columns = join.left().schema().fields().len();
    match (join.join_type(), column.checked_sub(left_columns)) {
        (JoinType::RightSemi | JoinType::RightAnti, _) => Some((1, column)),
        (JoinType::Inner | JoinType::Left | JoinType::LeftSemi | JoinType::LeftAnti, None) => Some((0, column)),
        (JoinType::Inner | JoinType::Right, Some(column)) => Some((1, column)),
        _ => None,
    }
}

pub fn is_collector(plan: &PhysicalPlan) -> bool {
    plan.is::<Driven<CollectKeys>>()
}

/// Passes its input on, and sets the filter at its end.
#[derive(Debug, Clone)]
struct CollectKeys {
    key: Arc<dyn PhysicalExpr>,
    /// The name of the column that the filter tests.
    name: String,
    nulls_match: bool,
    filter: JoinFilter,
}

impl Driver for CollectKeys {
    const NAME: &str = "CollectKeysExec";

    fn run(&self, input: &PhysicalPlan, partition: usize, context: Arc<TaskContext>) -> Result<BatchStream> {
        let own = self.clone();
        let kind = self.key.data_type(&input.schema())?;
        let mut keys = Some(Vec::new());
        let batches = input.execute(partition, context)?.map(Some).chain(stream::iter([None]));
        let batches = batches.map(move |batch| {
            // After a failure, the keys are not complete.
            let so_far = keys.take();
            let Some(batch) = batch.transpose()? else {
                if let Some(all) = so_far {
                    let _ = own.filter.set(condition(&own.name, &kind, &all)?);
                }
                return Ok(None);
            };
            if let Some(mut so_far) = so_far.filter(|so_far| so_far.len() <= MAX_KEYS) {
                let more = cast(&own.key.evaluate(&batch)?.into_array(batch.num_rows())?, &DataType::Int64)?;
                so_far.extend(more.as_primitive::<Int64Type>().iter().flatten());
                keys = (more.null_count() == 0 || !own.nulls_match).then_some(so_far);
            }
            Ok(Some(batch))
        });
        Ok(sendable(input.schema(), batches.try_filter_map(async |batch| Ok(batch))))
    }
}

/// The range lets the scan skip pages by their statistics.
fn condition(name: &str, kind: &DataType, keys: &[i64]) -> Result<Expr> {
    let (least, greatest) = (keys.iter().copied().min().unwrap_or(1), keys.iter().copied().max().unwrap_or(0));
    let typed = |number: i64| {
        Result::<_>::Ok(lit(ScalarValue::try_from_array(&cast(&Int64Array::from(vec![number]), kind)?, 0)?))
    };
    let in_range = ident(name).gt_eq(typed(least)?).and(ident(name).lt_eq(typed(greatest)?));
    if keys.is_empty() || greatest.abs_diff(least) >= MAX_SPAN {
        return Ok(in_range);
    }
    let span = greatest.abs_diff(least) as usize + 1;
    let mut bits = BooleanBufferBuilder::new(span);
    bits.append_n(span, false);
    keys.iter().for_each(|key| bits.set_bit(key.abs_diff(least) as usize, true));
    let bits = bits.finish();
    let test = move |arguments: &[ColumnarValue]| {
        let values = cast(&ColumnarValue::values_to_arrays(arguments)?[0], &DataType::Int64)?;
        let values = values.as_primitive::<Int64Type>().values();
        let is_key =
            |row: usize| usize::try_from(values[row].wrapping_sub(least)).is_ok_and(|at| at < span && bits.value(at));
        Ok(ColumnarValue::Array(Arc::new(BooleanArray::from(BooleanBuffer::collect_bool(values.len(), is_key)))))
    };
    let is_key =
        create_udf("is_join_key", vec![kind.clone()], DataType::Boolean, Volatility::Immutable, Arc::new(test));
    Ok(in_range.and(is_key.call(vec![ident(name)])))
}
