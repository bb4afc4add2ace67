//! A plan node that has one input, and runs it in a way of its own.

use std::fmt;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use datafusion::common::Result;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, PhysicalExpr, PlanProperties};
use futures::Stream;

pub type BatchStream = SendableRecordBatchStream;
pub type PhysicalPlan = Arc<dyn ExecutionPlan>;

pub trait Driver: fmt::Debug + Clone + Send + Sync + 'static {
    const NAME: &str;

    fn properties(&self, input: &PhysicalPlan) -> Arc<PlanProperties> {
        input.properties().clone()
    }

    fn run(&self, input: &PhysicalPlan, partition: usize, context: Arc<TaskContext>) -> Result<BatchStream>;

    fn over(self, input: PhysicalPlan) -> PhysicalPlan {
        Arc::new(Driven { properties: self.properties(&input), driver: self, input })
    }
}

#[derive(Debug)]
pub struct Driven<D> {
    driver: D,
    pub input: PhysicalPlan,
    properties: Arc<PlanProperties>,
}

impl<D: Driver> DisplayAs for Driven<D> {
    fn fmt_as(&self, format: DisplayFormatType, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if format == DisplayFormatType::TreeRender { Ok(()) } else { out.write_str(D::NAME) }
    }
}

impl<D: Driver> ExecutionPlan for Driven<D> {
    fn name(&self) -> &str {
        D::NAME
    }

    fn children(&self) -> Vec<&PhysicalPlan> {
        vec![&self.input]
    }

    fn with_new_children(self: Arc<Self>, mut children: Vec<PhysicalPlan>) -> Result<PhysicalPlan> {
        Ok(self.driver.clone().over(children.remove(0)))
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> Result<BatchStream> {
        self.driver.run(&self.input, partition, context)
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }
}

pub fn sendable(schema: SchemaRef, batches: impl Stream<Item = Result<RecordBatch>> + Send + 'static) -> BatchStream {
    Box::pin(RecordBatchStreamAdapter::new(schema, batches))
}
