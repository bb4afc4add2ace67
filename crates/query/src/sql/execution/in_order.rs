//! Runs several partitions at once, and gives their rows as if they had run one after the other.

use std::sync::Arc;

use arrow::array::RecordBatch;
use datafusion::common::Result;
use datafusion::execution::TaskContext;
use datafusion::execution::memory_pool::MemoryLimit;
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::stream::RecordBatchReceiverStreamBuilder;
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties, PlanProperties};
use futures::{Stream, StreamExt, TryStreamExt, future, stream};
use tokio::sync::Semaphore;

use super::driver::{BatchStream, Driven, Driver, PhysicalPlan, sendable};
use super::sizing::workers;

/// A partition may buffer this many KiB ahead of its turn.
const AHEAD_KIB: usize = 16 << 10;

#[derive(Debug, Clone)]
pub struct InOrder;

/// Returns a plan that gives the same rows in one partition.
pub fn gathered(plan: PhysicalPlan) -> PhysicalPlan {
    if plan.output_partitioning().partition_count() > 1 { InOrder.over(plan) } else { plan }
}

/// Returns the partitioned input of `plan`, if `plan` is an [`InOrder`] node.
pub fn partitions_of(plan: &PhysicalPlan) -> Option<&PhysicalPlan> {
    Some(&plan.downcast_ref::<Driven<InOrder>>()?.input)
}

impl Driver for InOrder {
    const NAME: &str = "InOrderExec";

    fn properties(&self, input: &PhysicalPlan) -> Arc<PlanProperties> {
        CoalescePartitionsExec::new(input.clone()).properties().clone()
    }

    fn run(&self, input: &PhysicalPlan, _: usize, context: Arc<TaskContext>) -> Result<BatchStream> {
        let budget = match context.memory_pool().memory_limit() {
            MemoryLimit::Finite(budget) => budget,
            _ => usize::MAX,
        };
        // Twice as many partitions as workers run, so that a worker that finishes early finds more to do.
        let running = 2 * workers(budget);
        let ahead_kib = (budget / 8 / running / 1024).clamp(1, AHEAD_KIB);
        let plan = input.clone();
        let start = move |partition| future::ready(spawn(plan.clone(), partition, context.clone(), ahead_kib));
        let partitions = stream::iter(0..input.output_partitioning().partition_count());
        Ok(sendable(input.schema(), partitions.map(start).buffered(running).flatten()))
    }
}

/// Runs a partition on a task of its own, which ends when the stream is dropped.
fn spawn(
    plan: PhysicalPlan,
    partition: usize,
    context: Arc<TaskContext>,
    ahead_kib: usize,
) -> impl Stream<Item = Result<RecordBatch>> {
    let cost = move |batch: &RecordBatch| (batch.get_array_memory_size() / 1024).clamp(1, ahead_kib);
    let room = Arc::new(Semaphore::new(ahead_kib));
    let freed = room.clone();
    let mut stream = RecordBatchReceiverStreamBuilder::new(plan.schema(), ahead_kib);
    let sender = stream.tx();
    stream.spawn(async move {
        let mut batches = plan.execute(partition, context)?;
        while let Some(batch) = batches.next().await {
            let has_failed = batch.is_err();
            if let Ok(taken) = room.acquire_many(batch.as_ref().map_or(0, cost) as u32).await {
                taken.forget();
            }
            if sender.send(batch).await.is_err() || has_failed {
                break;
            }
        }
        Ok(())
    });
    stream.build().inspect_ok(move |batch| freed.add_permits(cost(batch)))
}
