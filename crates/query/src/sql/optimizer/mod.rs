//! The rules of DataFusion's optimizer that keep a query's answer. One that is not listed here does not run.
//!
//! `tests/random_queries.py` checks the list against another engine. A new release of DataFusion adds nothing to it.

mod choices;
mod estimates;
mod guards;
mod join_keys;
mod join_order;
mod requirements;
mod selectivity;
mod struct_fields;

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::tree_node::Transformed;
use datafusion::logical_expr::{Aggregate, Distinct, Expr, LogicalPlan};
use datafusion::optimizer::common_subexpr_eliminate::CommonSubexprEliminate;
use datafusion::optimizer::eliminate_filter::EliminateFilter;
use datafusion::optimizer::eliminate_limit::EliminateLimit;
use datafusion::optimizer::eliminate_outer_join::EliminateOuterJoin;
use datafusion::optimizer::optimize_unions::OptimizeUnions;
use datafusion::optimizer::propagate_empty_relation::PropagateEmptyRelation;
use datafusion::optimizer::push_down_limit::PushDownLimit;
use datafusion::optimizer::simplify_expressions::SimplifyExpressions;
use datafusion::optimizer::{ApplyOrder, OptimizerConfig, OptimizerRule};
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_optimizer::combine_partial_final_agg::CombinePartialFinalAggregate;
use datafusion::physical_optimizer::ensure_coop::EnsureCooperative;
use datafusion::physical_optimizer::join_selection::JoinSelection;
use datafusion::physical_optimizer::projection_pushdown::ProjectionPushdown;
use datafusion::physical_optimizer::sanity_checker::SanityCheckPlan;

pub use join_keys::with_null_safe_keys;

type Rewritten = Result<Transformed<LogicalPlan>>;

/// The rules run once, in the order in which they are listed.
pub fn logical_rules() -> Vec<Arc<dyn OptimizerRule + Send + Sync>> {
    let own = |name, order, rewrite| Arc::new(Rule { name, order, rewrite });
    let join_keys = own("join_keys", Some(ApplyOrder::BottomUp), join_keys::with_equal_keys);
    let cross_joins = own("eliminate_cross_join", None, guards::eliminate_cross_join);
    let filters = own("push_down_filter", Some(ApplyOrder::TopDown), guards::push_down_filter);
    vec![
        Arc::new(OptimizeUnions::new()),
        Arc::new(SimplifyExpressions::new()),
        own("distinct_as_grouping", Some(ApplyOrder::BottomUp), distinct_as_grouping),
        join_keys.clone(),
        cross_joins,
        Arc::new(EliminateOuterJoin::new()),
        filters.clone(),
        // A test that has moved may now be a constant, a join's key, or the reason why a join need not be outer.
        own("simplify_filters", Some(ApplyOrder::BottomUp), simplify_filters),
        Arc::new(EliminateFilter::new()),
        Arc::new(EliminateLimit::new()),
        Arc::new(PropagateEmptyRelation::new()),
        Arc::new(EliminateOuterJoin::new()),
        join_keys,
        filters,
        Arc::new(PushDownLimit::new()),
        own("join_order", None, join_order::ordered),
        Arc::new(CommonSubexprEliminate::new()),
        own("optimize_projections", None, guards::optimize_projections),
        own("struct_fields", Some(ApplyOrder::BottomUp), struct_fields::pruned),
        own("choices", Some(ApplyOrder::BottomUp), choices::in_one_pass),
    ]
}

pub fn physical_rules() -> Vec<Arc<dyn PhysicalOptimizerRule + Send + Sync>> {
    vec![
        Arc::new(JoinSelection::new()),
        Arc::new(requirements::Requirements),
        Arc::new(CombinePartialFinalAggregate::new()),
        Arc::new(ProjectionPushdown::new()),
        Arc::new(EnsureCooperative::new()),
        Arc::new(SanityCheckPlan::new()),
    ]
}

#[derive(Debug)]
struct Rule {
    name: &'static str,
    /// Without an order, the rule is given the whole plan.
    order: Option<ApplyOrder>,
    rewrite: fn(LogicalPlan, &dyn OptimizerConfig) -> Rewritten,
}

impl OptimizerRule for Rule {
    fn name(&self) -> &str {
        self.name
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        self.order
    }

    fn rewrite(&self, plan: LogicalPlan, config: &dyn OptimizerConfig) -> Rewritten {
        (self.rewrite)(plan, config)
    }
}

fn simplify_filters(plan: LogicalPlan, config: &dyn OptimizerConfig) -> Rewritten {
    if matches!(plan, LogicalPlan::Filter(_)) {
        SimplifyExpressions::new().rewrite(plan, config)
    } else {
        Ok(Transformed::no(plan))
    }
}

/// DataFusion's rule drops a `DISTINCT` of columns that it takes for a key, which an outer join may have repeated.
fn distinct_as_grouping(plan: LogicalPlan, _: &dyn OptimizerConfig) -> Rewritten {
    let LogicalPlan::Distinct(Distinct::All(input)) = plan else { return Ok(Transformed::no(plan)) };
    let keys = input.schema().columns().into_iter().map(Expr::Column).collect();
    Ok(Transformed::yes(LogicalPlan::Aggregate(Aggregate::try_new(input, keys, Vec::new())?)))
}
