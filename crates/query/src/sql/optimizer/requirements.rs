//! Gives each node of a physical plan its rows in one partition, and in the order that it needs.
//!
//! DataFusion's rule also saves sorts: it moves them past other nodes, drops some, and runs a window backwards, which
//! turns `collect_list` around.

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::config::ConfigOptions;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::execution::TaskContext;
use datafusion::physical_expr::EquivalenceProperties;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::aggregates::AggregateExec;
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::execution_plan::replace_children_if_necessary;
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::{ExecutionPlanProperties, PlanProperties};

use crate::sql::execution::driver::{BatchStream, Driver, PhysicalPlan};

#[derive(Debug)]
pub struct Requirements;

impl PhysicalOptimizerRule for Requirements {
    fn name(&self) -> &str {
        "requirements"
    }

    fn schema_check(&self) -> bool {
        true
    }

    fn optimize(&self, plan: PhysicalPlan, _: &ConfigOptions) -> Result<PhysicalPlan> {
        let fitted = plan.transform_up(|node| {
            let node = without_false_order(with_sorted_inputs(node)?);
            Ok(Transformed::yes(in_one_partition(node)))
        });
        Ok(fitted?.data)
    }
}

fn with_sorted_inputs(node: PhysicalPlan) -> Result<PhysicalPlan> {
    let mut inputs = Vec::new();
    for (input, order) in node.children().into_iter().zip(node.required_input_ordering()) {
        inputs.push(match order.map(|order| order.into_single()) {
            Some(order) if !input.equivalence_properties().ordering_satisfy_requirement(order.clone())? => {
                Arc::new(SortExec::new(order.into(), input.clone()))
            }
            _ => input.clone(),
        });
    }
    replace_children_if_necessary(node, inputs)
}

fn in_one_partition(node: PhysicalPlan) -> PhysicalPlan {
    if node.output_partitioning().partition_count() > 1 { Arc::new(CoalescePartitionsExec::new(node)) } else { node }
}

/// DataFusion believes that a constant key is still constant where a grouping set makes it null, and skips its sort.
fn without_false_order(node: PhysicalPlan) -> PhysicalPlan {
    let has_sets = node.downcast_ref::<AggregateExec>().is_some_and(|aggregate| !aggregate.group_expr().is_single());
    if has_sets { Unordered.over(node) } else { node }
}

/// Passes its input on, and hides what is known about its order and constants.
#[derive(Debug, Clone)]
struct Unordered;

impl Driver for Unordered {
    const NAME: &str = "UnorderedExec";

    fn properties(&self, input: &PhysicalPlan) -> Arc<PlanProperties> {
        let nothing = EquivalenceProperties::new(input.schema());
        Arc::new(PlanProperties::clone(input.properties()).with_eq_properties(nothing))
    }

    fn run(&self, input: &PhysicalPlan, partition: usize, context: Arc<TaskContext>) -> Result<BatchStream> {
        input.execute(partition, context)
    }
}
