//! Orders a query's joins so that few rows pass between them, and so that each keeps its smaller side in memory.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{Column, JoinConstraint, JoinType, NullEquality, Result};
use datafusion::logical_expr::utils::{conjunction, split_conjunction_owned};
use datafusion::logical_expr::{BinaryExpr, Expr, Join, LogicalPlan, Operator, Projection};
use datafusion::optimizer::OptimizerConfig;
use deltaglass_sql::expr::spark::edits::PLACE_COLUMN;
use hashbrown::HashMap;
use itertools::Itertools;

use super::Rewritten;
use super::estimates::Estimator;
use super::join_keys::add_equal_keys;

/// Joins of fewer rows stay as they are written, and so give their rows in the order that a reader expects.
const MIN_ROWS: f64 = 1000.0;
/// The search takes cubic time in the number of tables.
const MAX_TABLES: usize = 32;

pub fn ordered(plan: LogicalPlan, _: &dyn OptimizerConfig) -> Rewritten {
    Ok(Transformed::yes(reorder(plan, &mut Estimator::default())?))
}

fn reorder(plan: LogicalPlan, estimator: &mut Estimator) -> Result<LogicalPlan> {
    // An edit counts on the order in which its target's rows come.
    let is_free = !plan.schema().has_column_with_unqualified_name(PLACE_COLUMN);
    let plan = match plan {
        LogicalPlan::Join(join) if is_free && join.join_type == JoinType::LeftSemi => sunk(join, estimator)?,
        other => other,
    };
    if matches!(plan, LogicalPlan::Join(_))
        && is_free
        && let Some(graph) = Graph::of(&plan, estimator)?
    {
        return with_columns_of(&plan, graph.joined()?);
    }
    let mut of_part = |part| reorder(part, estimator).map(Transformed::yes);
    match plan.map_children(&mut of_part)?.data.map_subqueries(&mut of_part)?.data {
        LogicalPlan::Join(join) if is_free => with_smaller_side_left(join, estimator),
        other => Ok(other),
    }
}

fn with_columns_of(original: &LogicalPlan, plan: LogicalPlan) -> Result<LogicalPlan> {
    Ok(LogicalPlan::Projection(Projection::new_from_schema(Arc::new(plan), original.schema().clone())))
}

fn with_smaller_side_left(join: Join, estimator: &mut Estimator) -> Result<LogicalPlan> {
    if estimator.rows(&join.left) < estimator.rows(&join.right).max(MIN_ROWS) {
        return Ok(LogicalPlan::Join(join));
    }
    let original = LogicalPlan::Join(join.clone());
    let on = join.on.into_iter().map(|(left, right)| (right, left)).collect();
    let swapped = Join { left: join.right, right: join.left, on, join_type: join.join_type.swap(), ..join };
    with_columns_of(&original, LogicalPlan::Join(swapped).recompute_schema()?)
}

/// Skips the nodes that only choose columns.
fn beneath_choices(plan: &LogicalPlan) -> &LogicalPlan {
    match plan {
        LogicalPlan::Projection(own) if own.expr.iter().all(|value| matches!(value, Expr::Column(_))) => {
            beneath_choices(&own.input)
        }
        other => other,
    }
}

fn as_inner_join(plan: &LogicalPlan) -> Option<&Join> {
    let LogicalPlan::Join(join) = beneath_choices(plan) else { return None };
    let is_plain = join.join_type == JoinType::Inner && join.null_equality == NullEquality::NullEqualsNothing;
    (is_plain && !beneath_choices(plan).expressions().iter().any(Expr::is_volatile)).then_some(join)
}

/// Moves a semi join beneath an inner join, if it tests only one side of that, and has few rows to test against.
fn sunk(semi: Join, estimator: &mut Estimator) -> Result<LogicalPlan> {
    let original = LogicalPlan::Join(semi.clone());
    let Some(mut inner) = as_inner_join(&semi.left).cloned().filter(|_| semi.filter.is_none()) else {
        return Ok(original);
    };
    let has_keys = |side: &LogicalPlan| {
        semi.on.iter().flat_map(|(key, _)| key.column_refs()).all(|own| side.schema().has_column(own))
    };
    let Some(side) = [&mut inner.left, &mut inner.right].into_iter().find(|side| has_keys(side)) else {
        return Ok(original);
    };
    if estimator.rows(side) < (2.0 * estimator.rows(&semi.right)).max(MIN_ROWS) {
        return Ok(original);
    }
    *side = Arc::new(sunk(Join { left: side.clone(), schema: side.schema().clone(), ..semi }, estimator)?);
    with_columns_of(&original, LogicalPlan::Join(inner))
}

/// Some tables that have been joined.
struct Part {
    plan: LogicalPlan,
    /// Each table has a bit.
    tables: u64,
    rows: f64,
}

/// A test of the joins, with the tables that it reads.
struct Test {
    condition: Expr,
    tables: u64,
    /// If the test compares two keys, this is the number of values that they range over.
    key_values: Option<f64>,
    /// The rows of the smallest table that it reads.
    table_rows: f64,
}

struct Graph {
    parts: Vec<Part>,
    tests: Vec<Test>,
}

impl Graph {
    /// Returns `None` unless the plan is a tree of inner joins that is worth ordering.
    fn of(plan: &LogicalPlan, estimator: &mut Estimator) -> Result<Option<Self>> {
        let (mut leaves, mut conditions) = (Vec::new(), Vec::new());
        gather(plan, &mut leaves, &mut conditions);
        let columns = leaves
            .iter()
            .enumerate()
            .flat_map(|(at, leaf)| leaf.schema().columns().into_iter().map(move |own| (own, at)));
        let columns = columns.collect_vec();
        let table_of: HashMap<&Column, usize> = columns.iter().map(|(column, at)| (column, *at)).collect();
        if !(2..=MAX_TABLES).contains(&leaves.len()) || table_of.len() < columns.len() {
            return Ok(None);
        }
        let rows = leaves.iter().map(|leaf| estimator.rows(leaf)).collect_vec();
        let is_large = |leaf: &&LogicalPlan| largest_table(leaf, estimator) >= MIN_ROWS;
        if !leaves.iter().any(is_large) {
            return Ok(None);
        }
        let mut tests = Vec::new();
        for condition in &conditions {
            let tables = condition
                .column_refs()
                .into_iter()
                .filter_map(|column| table_of.get(column))
                .fold(0, |bits, at| bits | 1 << at);
            let keys = keys_of(condition);
            let fewest = |keys: Vec<&Expr>| {
                keys.into_iter().filter_map(|key| estimator.table_rows(key)).fold(f64::MAX, f64::min)
            };
            // Two foreign keys range over the rows of the table that a third key identifies.
            let shared = keys.map(|keys| {
                conditions.iter().filter_map(keys_of).filter(move |own| own.iter().any(|key| keys.contains(key)))
            });
            let most = fewest(shared.into_iter().flatten().flatten().collect());
            let table_rows = fewest(keys.into_iter().flatten().collect());
            let key_values = keys.map(|[own, other]| estimator.key_values(own, other).min(most));
            tests.push(Test { condition: condition.clone(), tables, key_values, table_rows });
        }
        let mut parts = Vec::new();
        for (at, (leaf, rows)) in leaves.into_iter().zip(rows).enumerate() {
            parts.push(Part { plan: reorder(leaf.clone(), estimator)?, tables: 1 << at, rows });
        }
        Ok(Some(Self { parts, tests }))
    }

    /// Joins the two parts that give the fewest rows, again and again. Parts that no key links come last.
    fn joined(mut self) -> Result<LogicalPlan> {
        loop {
            let pairs =
                (0..self.parts.len()).tuple_combinations().map(|(own, other)| (own, other, self.outcome(own, other)));
            let best = pairs.min_by(|(.., own), (.., other)| other.0.cmp(&own.0).then(own.1.total_cmp(&other.1)));
            let Some((own, other, (_, rows))) = best else { return Ok(self.parts.remove(0).plan) };
            let mut sides = [self.parts.remove(other), self.parts.remove(own)];
            sides.sort_by(|own, other| own.rows.total_cmp(&other.rows));
            let [left, right] = sides;
            let tables = left.tables | right.tables;
            let filter =
                conjunction(self.tests.extract_if(.., |test| test.tables & !tables == 0).map(|test| test.condition));
            let (left, right, nulls) = (left.plan.into(), right.plan.into(), NullEquality::NullEqualsNothing);
            let mut join =
                Join::try_new(left, right, Vec::new(), filter, JoinType::Inner, JoinConstraint::On, nulls, false)?;
            add_equal_keys(&mut join)?;
            self.parts.insert(own, Part { plan: LogicalPlan::Join(join), tables, rows });
        }
    }

    /// Returns whether a key links two parts, and the rows of their join.
    fn outcome(&self, own: usize, other: usize) -> (bool, f64) {
        let (own, other) = (&self.parts[own], &self.parts[other]);
        let mut rows = own.rows * other.rows;
        // Several keys between two tables together still identify no more than the rows of the smaller.
        let mut divisors: Vec<(u64, f64)> = Vec::new();
        for test in self.tests.iter().filter(|test| test.tables & !(own.tables | other.tables) == 0) {
            match (test.key_values, divisors.iter_mut().find(|(tables, _)| *tables == test.tables)) {
                (None, _) => rows /= 2.0,
                (Some(values), None) => divisors.push((test.tables, values)),
                (Some(values), Some((_, divisor))) => *divisor = (*divisor * values).min(test.table_rows),
            }
        }
        (!divisors.is_empty(), divisors.iter().fold(rows, |rows, (_, divisor)| rows / divisor).max(1.0))
    }
}

fn largest_table(plan: &LogicalPlan, estimator: &Estimator) -> f64 {
    let own = plan.schema().columns().into_iter().next().and_then(|column| estimator.table_rows(&Expr::Column(column)));
    plan.inputs().into_iter().map(|input| largest_table(input, estimator)).fold(own.unwrap_or(0.0), f64::max)
}

fn gather<'a>(plan: &'a LogicalPlan, leaves: &mut Vec<&'a LogicalPlan>, conditions: &mut Vec<Expr>) {
    let Some(join) = as_inner_join(plan) else { return leaves.push(plan) };
    conditions.extend(join.on.iter().map(|(left, right)| left.clone().eq(right.clone())));
    conditions.extend(join.filter.clone().into_iter().flat_map(split_conjunction_owned));
    gather(&join.left, leaves, conditions);
    gather(&join.right, leaves, conditions);
}

fn keys_of(condition: &Expr) -> Option<[&Expr; 2]> {
    let Expr::BinaryExpr(BinaryExpr { left, op: Operator::Eq | Operator::IsNotDistinctFrom, right }) = condition else {
        return None;
    };
    (left.any_column_refs() && right.any_column_refs()).then_some([left, right])
}
