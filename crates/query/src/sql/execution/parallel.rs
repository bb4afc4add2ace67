//! Shares a plan for one partition among the cores.
//!
//! A scan becomes many partitions under one node that gathers them in order. That node then moves up the plan, past
//! each node that can work on the partitions separately.

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::physical_expr_common::physical_expr::is_volatile;
use datafusion::physical_plan::aggregates::{AggregateExec, AggregateMode};
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::execution_plan::replace_children_if_necessary;
use datafusion::physical_plan::filter::FilterExec;
use datafusion::physical_plan::joins::HashJoinExec;
use datafusion::physical_plan::limit::{GlobalLimitExec, LocalLimitExec};
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::sorts::sort_preserving_merge::SortPreservingMergeExec;
use datafusion::physical_plan::windows::{BoundedWindowAggExec, WindowAggExec};
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties, InputOrderMode, Partitioning};

use super::driver::{Driver, PhysicalPlan};
use super::in_order::{gathered, partitions_of};
use super::sizing::{Sizing, workers};
use super::window::{ByPartition, Clauses};
use super::window_kernels::Kernel;
use super::{join, join_filters, packed_sort, shortcuts, text_key};
use crate::sql::scan::ScanExec;

/// Aggregates whose value does not depend on the order of the rows, but for a float's last digits.
pub const ORDERLESS: [&str; 5] = ["count", "sum", "avg", "min", "max"];

/// There are more partitions than run at once, so that each hash table is small enough for the processor's cache.
const HASH_PARTITIONS: usize = 64;

/// Whether the order in which a node gives its rows can show in the result.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    Observed,
    /// The rows are the result, where a sort may give its ties in any order.
    ObservedButForTies,
    Unobserved,
}

pub struct Rewriter {
    pub sizing: Sizing,
    /// Whether the tables are so small that a few of their columns are sure to fit in memory.
    pub has_room: bool,
    pub windows: Clauses,
}

impl Rewriter {
    pub fn rewrite(&self, plan: PhysicalPlan, order: Order) -> Result<PhysicalPlan> {
        if let Some(scan) = plan.downcast_ref::<ScanExec>() {
            return Ok(gathered(Arc::new(scan.prepared()?)));
        }
        let input_order = input_order(&plan, order);
        let inputs = plan.children().into_iter().map(|input| self.rewrite(input.clone(), input_order));
        let plan = replace_children_if_necessary(plan.clone(), inputs.collect::<Result<_>>()?)?;

        if let Some(aggregate) = plan.downcast_ref::<AggregateExec>() {
            if let Some(counted) = shortcuts::count(aggregate)? {
                return Ok(counted);
            }
            return Ok(self.aggregate(aggregate, order)?.unwrap_or(plan));
        }
        if let Some(sort) = plan.downcast_ref::<SortExec>() {
            return self.sort(sort, order);
        }
        if plan.is::<HashJoinExec>() {
            return join::rewrite(plan);
        }
        if plan.is::<WindowAggExec>() {
            return Ok(ByPartition { clauses: self.windows }.over(plan));
        }
        // DataFusion streams these windows a row at a time, which needs little memory and much time.
        if let Some(window) = plan.downcast_ref::<BoundedWindowAggExec>()
            && self.has_room
            && self.windows.allow_kernels()
            && window.input_order_mode == InputOrderMode::Sorted
            && window.input().output_ordering().is_some()
            && window.window_expr().iter().all(|function| Kernel::of(function).is_some())
        {
            let whole = WindowAggExec::try_new(window.window_expr().to_vec(), window.input().clone(), false)?;
            return Ok(ByPartition { clauses: self.windows }.over(Arc::new(whole)));
        }
        if let Some(coalesce) = plan.downcast_ref::<CoalescePartitionsExec>() {
            return Ok(limited(gathered(coalesce.input().clone()), coalesce.fetch()));
        }
        if (plan.is::<ProjectionExec>() || plan.is::<FilterExec>())
            && can_run_apart(plan.as_ref())?
            && let Some(partitions) = partitions_of(plan.children()[0])
        {
            return Ok(gathered(replace_children_if_necessary(plan.clone(), vec![partitions.clone()])?));
        }
        Ok(plan)
    }

    /// Aggregates each partition, and then their results in order.
    fn aggregate(&self, whole: &AggregateExec, order: Order) -> Result<Option<PhysicalPlan>> {
        let Some(partitions) = partitions_of(whole.input()) else { return Ok(None) };
        let is_plain = whole.limit_options().is_none() && *whole.input_order_mode() == InputOrderMode::Linear;
        if !is_plain || !can_run_apart(whole)? {
            return Ok(None);
        }
        let stage = |mode, keys, input| {
            let calls = whole.aggr_expr().to_vec();
            AggregateExec::try_new(mode, keys, calls, whole.filter_expr().to_vec(), input, whole.input_schema())
        };
        let partial = match whole.mode() {
            AggregateMode::Single | AggregateMode::Partial => {
                stage(AggregateMode::Partial, whole.group_expr().clone(), partitions.clone())?
            }
            _ => return Ok(None),
        };
        let keys = partial.group_expr().as_final();
        let states = gathered(text_key::replacing(&partial).unwrap_or_else(|| Arc::new(partial)));
        if *whole.mode() == AggregateMode::Partial {
            return Ok(Some(states));
        }
        if order != Order::Unobserved || keys.is_true_no_grouping() {
            return Ok(Some(Arc::new(stage(AggregateMode::Final, keys, states)?)));
        }
        let by_key = Partitioning::Hash(keys.input_exprs(), HASH_PARTITIONS);
        let repartitioned = Arc::new(RepartitionExec::try_new(states, by_key)?);
        Ok(Some(gathered(Arc::new(stage(AggregateMode::FinalPartitioned, keys, repartitioned)?))))
    }

    fn sort(&self, sort: &SortExec, order: Order) -> Result<PhysicalPlan> {
        // The heap of a top-k cannot spill.
        if sort.fetch().is_some_and(|rows| rows.saturating_mul(self.sizing.row_bytes + 64) < self.sizing.budget / 16) {
            return shortcuts::top(sort);
        }
        // Sorts that share the budget spill at moments that vary, and with those the order of ties.
        if order == Order::Observed || partitions_of(sort.input()).is_none() {
            return Ok(limited(packed_sort::replacing(sort.with_fetch(None)), sort.fetch()));
        }
        let in_turn = Partitioning::RoundRobinBatch(workers(self.sizing.budget));
        let repartitioned = Arc::new(RepartitionExec::try_new(sort.input().clone(), in_turn)?);
        let runs = Arc::new(SortExec::new(sort.expr().clone(), repartitioned).with_preserve_partitioning(true));
        Ok(Arc::new(SortPreservingMergeExec::new(sort.expr().clone(), runs).with_fetch(sort.fetch())))
    }
}

fn input_order(plan: &PhysicalPlan, order: Order) -> Order {
    if let Some(aggregate) = plan.downcast_ref::<AggregateExec>() {
        let is_orderless = aggregate.aggr_expr().iter().all(|call| ORDERLESS.contains(&call.fun().name()));
        let is_linear = *aggregate.input_order_mode() == InputOrderMode::Linear;
        return match aggregate.group_expr().is_true_no_grouping() {
            _ if !is_orderless || !is_linear || aggregate.limit_options().is_some() => Order::Observed,
            true => Order::Unobserved,
            false if order == Order::Unobserved => Order::Unobserved,
            false => Order::Observed,
        };
    }
    let passes_rows_on = plan.is::<ProjectionExec>()
        || plan.is::<FilterExec>()
        || plan.is::<HashJoinExec>()
        || join_filters::is_collector(plan);
    match plan {
        _ if plan.is::<SortExec>() && order != Order::Observed => Order::Unobserved,
        _ if plan.is::<GlobalLimitExec>() && order == Order::ObservedButForTies => order,
        _ if passes_rows_on && plan.fetch().is_none() => order,
        _ => Order::Observed,
    }
}

/// Returns false for a node that has a row limit or a volatile expression, since either may count rows.
pub fn can_run_apart(plan: &dyn ExecutionPlan) -> Result<bool> {
    let stop_at_volatile = &mut |expression: &_| {
        Ok(if is_volatile(expression) { TreeNodeRecursion::Stop } else { TreeNodeRecursion::Continue })
    };
    Ok(plan.fetch().is_none() && plan.apply_expressions(stop_at_volatile)? != TreeNodeRecursion::Stop)
}

pub fn limited(plan: PhysicalPlan, rows: Option<usize>) -> PhysicalPlan {
    match rows {
        Some(rows) => Arc::new(LocalLimitExec::new(plan, rows)),
        None => plan,
    }
}
