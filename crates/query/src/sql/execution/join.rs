//! Hash joins that probe on every core, and become merge joins where their table does not fit in memory.

use std::sync::Arc;

use arrow::compute::SortOptions;
use arrow::error::ArrowError;
use datafusion::common::{DataFusionError, JoinType, Result};
use datafusion::execution::TaskContext;
use datafusion::physical_expr::projection::ProjectionExprs;
use datafusion::physical_expr::{LexOrdering, PhysicalSortExpr};
use datafusion::physical_plan::execution_plan::{replace_children_if_necessary, reset_plan_states};
use datafusion::physical_plan::joins::{HashJoinExec, PartitionMode, SortMergeJoinExec};
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::{ExecutionPlanProperties, PhysicalExpr};
use futures::{StreamExt, TryStreamExt, stream};

use super::driver::{BatchStream, Driver, PhysicalPlan, sendable};
use super::in_order::{gathered, partitions_of};
use super::parallel::{can_run_apart, limited};

/// `plan` is a hash join, which keeps its left input in memory.
pub fn rewrite(plan: PhysicalPlan) -> Result<PhysicalPlan> {
    let Some(join) = plan.downcast_ref::<HashJoinExec>() else { return Ok(plan) };
    if *join.partition_mode() != PartitionMode::CollectLeft {
        return Ok(plan);
    }
    // The other join types end with left rows, which would come from whichever partition ends last.
    let follows_right =
        matches!(join.join_type(), JoinType::Inner | JoinType::Right | JoinType::RightSemi | JoinType::RightAnti);
    match partitions_of(join.right()) {
        Some(right) if follows_right && can_run_apart(join)? => {
            let inputs = vec![join.left().clone(), right.clone()];
            Ok(gathered(OrMerge.over(replace_children_if_necessary(plan.clone(), inputs)?)))
        }
        _ => Ok(OrMerge.over(plan)),
    }
}

/// Runs a hash join, and falls back to a merge join. That is safe, as no row comes before the hash table is complete.
#[derive(Debug, Clone)]
struct OrMerge;

impl Driver for OrMerge {
    const NAME: &str = "OrMergeJoinExec";

    fn run(&self, input: &PhysicalPlan, partition: usize, context: Arc<TaskContext>) -> Result<BatchStream> {
        let mut hashed = input.execute(partition, context.clone())?;
        let join = input.clone();
        let choose = async move {
            let first = hashed.next().await;
            if !matches!(&first, Some(Err(cause)) if is_too_large(cause)) {
                return Ok(stream::iter(first).chain(hashed).boxed());
            }
            drop(hashed);
            // Every partition meets this failure, and the first gives the rows of all.
            if partition > 0 {
                return Ok(stream::empty().boxed());
            }
            Result::<_>::Ok(merge_join(join)?.execute(0, context)?.boxed())
        };
        Ok(sendable(input.schema(), stream::once(choose).try_flatten()))
    }
}

fn is_too_large(cause: &DataFusionError) -> bool {
    let is_of_the_table = matches!(cause, DataFusionError::Shared(_));
    match cause.find_root() {
        DataFusionError::ResourcesExhausted(_) => is_of_the_table,
        DataFusionError::ArrowError(inner, _) => {
            is_of_the_table && matches!(**inner, ArrowError::OffsetOverflowError(_))
        }
        _ => false,
    }
}

/// Builds a plan that gives the same rows from sorted inputs, which can spill.
fn merge_join(hashed: PhysicalPlan) -> Result<PhysicalPlan> {
    let hashed = reset_plan_states(hashed)?;
    let Some(join) = hashed.downcast_ref::<HashJoinExec>() else { return Ok(hashed) };
    let (left_keys, right_keys) = join.on().iter().cloned().unzip();
    let mut plan: PhysicalPlan = Arc::new(SortMergeJoinExec::try_new(
        sorted(join.left(), left_keys),
        sorted(join.right(), right_keys),
        join.on().to_vec(),
        join.filter().cloned(),
        *join.join_type(),
        vec![SortOptions::default(); join.on().len()],
        join.null_equality(),
    )?);
    if let Some(columns) = &join.projection {
        let columns = ProjectionExprs::from_indices(columns, &plan.schema());
        plan = Arc::new(ProjectionExec::try_new(columns.iter().cloned(), plan)?);
    }
    // Later nodes may count on the order that the hash join would have kept.
    if let Some(order) = hashed.output_ordering() {
        plan = Arc::new(SortExec::new(order.clone(), plan));
    }
    Ok(limited(plan, hashed.fetch()))
}

fn sorted(plan: &PhysicalPlan, keys: Vec<Arc<dyn PhysicalExpr>>) -> PhysicalPlan {
    let rows = gathered(plan.clone());
    match LexOrdering::new(keys.into_iter().map(PhysicalSortExpr::new_default)) {
        Some(order) => Arc::new(SortExec::new(order, rows)),
        None => rows,
    }
}
