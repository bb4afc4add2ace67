//! Aggregates a morsel by one text column, and checks, copies and hashes each of a batch's keys only once.
//!
//! The key is read as views. Rows that share an entry of the file's dictionary have the same view.

use std::sync::Arc;

use arrow::array::{Array, AsArray, BinaryViewArray, RecordBatch, UInt32Array};
use arrow::compute::take_record_batch;
use arrow::datatypes::{DataType, Schema, SchemaRef};
use datafusion::common::Result;
use datafusion::execution::TaskContext;
use datafusion::logical_expr::{EmitTo, GroupsAccumulator};
use datafusion::physical_expr::utils::collect_columns;
use datafusion::physical_expr_common::utils::evaluate_expressions_to_arrays;
use datafusion::physical_plan::aggregates::AggregateExec;
use datafusion::physical_plan::aggregates::group_values::{GroupValues, new_group_values};
use datafusion::physical_plan::aggregates::order::GroupOrdering;
use datafusion::physical_plan::expressions::Column;
use datafusion::physical_plan::udaf::AggregateFunctionExpr;
use datafusion::physical_plan::{ExecutionPlan, PlanProperties};
use deltaglass_core::Warnings;
use futures::{StreamExt, TryStreamExt, stream};
use itertools::Itertools;

use super::driver::{BatchStream, Driver, PhysicalPlan, sendable};
use super::parallel::ORDERLESS;
use crate::rows::file::without_views;
use crate::sql::scan::ScanExec;

const SLOT_BITS: u32 = 10;
/// No real view has either of these values, since its length would be 4 GiB.
const NULL_VIEW: u128 = u128::MAX;
const NO_VIEW: u128 = u128::MAX - 1;

/// Takes the place of a partial aggregate over a scan, if the scan's only text is the only key.
pub fn replacing(partial: &AggregateExec) -> Option<PhysicalPlan> {
    let exec = partial.input().downcast_ref::<ScanExec>()?;
    let input = exec.schema();
    let [(key, _)] = partial.group_expr().expr() else { return None };
    let key = key.downcast_ref::<Column>()?.index();
    let is_only_text = input.fields().iter().positions(|field| *field.data_type() == DataType::Utf8).eq([key]);
    let is_simple = |call: &Arc<AggregateFunctionExpr>| {
        let reads_key = call.expressions().iter().flat_map(collect_columns).any(|column| column.index() == key);
        ORDERLESS.contains(&call.fun().name())
            && call.groups_accumulator_supported()
            && !call.is_distinct()
            && !reads_key
    };
    let is_plain = partial.group_expr().is_single() && partial.filter_expr().iter().all(Option::is_none);
    if !is_only_text || !is_plain || !partial.aggr_expr().iter().all(is_simple) {
        return None;
    }
    let mut viewed = input.fields().to_vec();
    Arc::make_mut(&mut viewed[key]).set_data_type(DataType::BinaryView);
    let driver = ByTextKey {
        key,
        key_schema: Arc::new(Schema::new(vec![input.field(key).clone()])),
        calls: partial.aggr_expr().to_vec(),
        properties: partial.properties().clone(),
        warnings: exec.scan.snapshot.table.store.warnings.clone(),
    };
    Some(driver.over(Arc::new(exec.giving_views(Arc::new(Schema::new(viewed))))))
}

#[derive(Debug, Clone)]
struct ByTextKey {
    /// The key's position among the scan's columns.
    key: usize,
    key_schema: SchemaRef,
    calls: Vec<Arc<AggregateFunctionExpr>>,
    properties: Arc<PlanProperties>,
    warnings: Warnings,
}

impl Driver for ByTextKey {
    const NAME: &str = "AggregateByTextExec";

    fn properties(&self, _: &PhysicalPlan) -> Arc<PlanProperties> {
        self.properties.clone()
    }

    fn run(&self, input: &PhysicalPlan, partition: usize, context: Arc<TaskContext>) -> Result<BatchStream> {
        let max_groups = context.session_config().batch_size();
        let mut groups = Groups {
            keys: new_group_values(self.key_schema.clone(), &GroupOrdering::None)?,
            states: self.calls.iter().map(|call| call.create_groups_accumulator()).try_collect()?,
            driver: self.clone(),
        };
        let batches = input.execute(partition, context)?.map(Some).chain(stream::iter([None]));
        let states = batches.map(move |batch| {
            let Some(batch) = batch else { return groups.emit() };
            groups.add_batch(&batch?)?;
            // The final aggregate merges what is given early, and can spill.
            if groups.keys.len() >= max_groups { groups.emit() } else { Ok(None) }
        });
        Ok(sendable(self.properties.eq_properties.schema().clone(), states.try_filter_map(async |batch| Ok(batch))))
    }
}

struct Groups {
    driver: ByTextKey,
    keys: Box<dyn GroupValues>,
    states: Vec<Box<dyn GroupsAccumulator>>,
}

impl Groups {
    fn add_batch(&mut self, batch: &RecordBatch) -> Result<()> {
        let (first_rows, mut group_of_row) = distinct_views(batch.column(self.driver.key).as_binary_view());
        let views = take_record_batch(&batch.project(&[self.driver.key])?, &first_rows)?;
        let texts = without_views(&views, &self.driver.key_schema, &self.driver.warnings)?;
        let mut group_of_view = Vec::new();
        self.keys.intern(texts.columns(), &mut group_of_view)?;
        for group in &mut group_of_row {
            *group = group_of_view[*group];
        }
        for (call, state) in self.driver.calls.iter().zip(&mut self.states) {
            let arguments = evaluate_expressions_to_arrays(&call.expressions(), batch)?;
            state.update_batch(&arguments, &group_of_row, None, self.keys.len())?;
        }
        Ok(())
    }

    fn emit(&mut self) -> Result<Option<RecordBatch>> {
        if self.keys.is_empty() {
            return Ok(None);
        }
        let mut columns = self.keys.emit(EmitTo::All)?;
        for state in &mut self.states {
            columns.extend(state.state(EmitTo::All)?);
        }
        Ok(Some(RecordBatch::try_new(self.driver.properties.eq_properties.schema().clone(), columns)?))
    }
}

/// Returns rows that together have every distinct view, and for each row the position of its view among those.
fn distinct_views(keys: &BinaryViewArray) -> (UInt32Array, Vec<usize>) {
    // Each slot has the last view that hashed to it, with its position.
    let mut slots = [(NO_VIEW, 0); 1 << SLOT_BITS];
    let mut first_rows = Vec::new();
    let mut position_of = |row: usize, view: u128| {
        let hash = (view as u64 ^ (view >> 64) as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let slot = &mut slots[(hash >> (64 - SLOT_BITS)) as usize];
        if slot.0 != view {
            *slot = (view, first_rows.len());
            first_rows.push(row as u32);
        }
        slot.1
    };
    let views = keys.views().iter().enumerate();
    let positions = match keys.nulls() {
        None => views.map(|(row, &view)| position_of(row, view)).collect(),
        Some(nulls) => {
            views.map(|(row, &view)| position_of(row, if nulls.is_null(row) { NULL_VIEW } else { view })).collect()
        }
    };
    (first_rows.into(), positions)
}
