//! Finds the keys of a hash join in its condition.
//!
//! A join has one rule for the nulls in all its keys, and DataFusion's optimizer mixes the keys of `=` and `<=>` under
//! it. So `<=>` stays a test until the optimizer is done.

use datafusion::common::tree_node::Transformed;
use datafusion::common::{NullEquality, Result};
use datafusion::logical_expr::utils::{can_hash, conjunction, find_valid_equijoin_key_pair, split_conjunction_owned};
use datafusion::logical_expr::{Expr, ExprSchemable, Join, LogicalPlan, Operator};
use datafusion::optimizer::OptimizerConfig;

use super::Rewritten;

pub fn with_equal_keys(plan: LogicalPlan, _: &dyn OptimizerConfig) -> Rewritten {
    let LogicalPlan::Join(mut join) = plan else { return Ok(Transformed::no(plan)) };
    add_equal_keys(&mut join)?;
    Ok(Transformed::yes(LogicalPlan::Join(join)))
}

/// Turns `<=>` tests into join keys. The plan must already be optimized.
pub fn with_null_safe_keys(plan: LogicalPlan) -> Result<LogicalPlan> {
    let rewritten = plan.transform_up_with_subqueries(|node| {
        let LogicalPlan::Join(mut join) = node else { return Ok(Transformed::no(node)) };
        add_equal_keys(&mut join)?;
        let keys = take_keys(&mut join, Operator::IsNotDistinctFrom)?;
        if !keys.is_empty() && join.null_equality == NullEquality::NullEqualsNothing {
            join.null_equality = NullEquality::NullEqualsNull;
            let are_present = join.on.iter().map(|(key, _)| key.clone().is_not_null());
            join.filter = conjunction(are_present.chain(join.filter));
        }
        join.on.extend(keys);
        Ok(Transformed::yes(LogicalPlan::Join(join)))
    });
    Ok(rewritten?.data)
}

pub fn add_equal_keys(join: &mut Join) -> Result<()> {
    if join.null_equality == NullEquality::NullEqualsNothing {
        let keys = take_keys(join, Operator::Eq)?;
        join.on.extend(keys);
    }
    Ok(())
}

/// Takes the comparisons of one side with the other out of the condition.
fn take_keys(join: &mut Join, operator: Operator) -> Result<Vec<(Expr, Expr)>> {
    let mut keys = Vec::new();
    let mut tests = Vec::new();
    for test in join.filter.take().into_iter().flat_map(split_conjunction_owned) {
        if let Expr::BinaryExpr(pair) = &test
            && pair.op == operator
            && let Some(key) =
                find_valid_equijoin_key_pair(&pair.left, &pair.right, join.left.schema(), join.right.schema())?
            && can_hash(&key.0.get_type(join.left.schema())?)
        {
            keys.push(key);
        } else {
            tests.push(test);
        }
    }
    join.filter = conjunction(tests);
    Ok(keys)
}
