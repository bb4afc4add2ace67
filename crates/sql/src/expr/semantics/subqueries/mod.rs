//! Turns subqueries into joins. DataFusion's own rules for that lose counts, nulls, windows and offsets.
//!
//! Only uncorrelated subqueries of exactly one row remain, and DataFusion runs each of those once.

mod domain;
mod membership;
pub mod steps;

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{Column, JoinType, Result};
use datafusion::functions_aggregate::count::count;
use datafusion::logical_expr::expr::Exists;
use datafusion::logical_expr::utils::{conjunction, split_conjunction_owned};
use datafusion::logical_expr::{Expr, Filter, Join, LogicalPlan, LogicalPlanBuilder, ident, lit};
use deltaglass_core::error;
use itertools::Itertools;

use domain::Domain;
use steps::{
    NameGenerator, OUTER_AGGREGATE, columns_of, filtered, global_aggregate, joined, outer_columns, projected, reads,
    resolve_outer_refs, with_columns,
};

pub fn as_joins(plan: LogicalPlan) -> Result<LogicalPlan> {
    let names = NameGenerator::default();
    let plan = plan.transform_up_with_subqueries(|step| match step {
        LogicalPlan::Join(join) if matches!(*join.right, LogicalPlan::Subquery(_)) => {
            of_lateral(join, &names).map(Transformed::yes)
        }
        step if step.expressions().iter().any(has_subquery) => of_step(step, &names).map(Transformed::yes),
        step => Ok(Transformed::no(step)),
    });
    let plan = plan?.data;
    if let Some(Column { name, .. }) = outer_columns(&plan).first() {
        let name = name.rsplit_once('#').map_or(name.as_str(), |(stem, _)| stem);
        let cause = match name {
            OUTER_AGGREGATE => error!(Invalid, "a subquery can aggregate outer columns only after their GROUP BY."),
            _ => error!(Invalid, "a subquery uses `{name}`, which is neither grouped by nor selected."),
        };
        return Err(cause.into());
    }
    Ok(plan)
}

fn has_subquery(expression: &Expr) -> bool {
    let is_subquery = |part: &Expr| Ok(matches!(part, Expr::ScalarSubquery(_) | Expr::Exists(_) | Expr::InSubquery(_)));
    expression.exists(is_subquery).unwrap_or(false)
}

/// The node's subqueries must already be free of subqueries of their own.
fn of_step(step: LogicalPlan, names: &NameGenerator) -> Result<LogicalPlan> {
    let columns = columns_of(&step);
    let step = match step {
        LogicalPlan::Filter(Filter { predicate, input, .. }) => {
            of_filter(predicate, Arc::unwrap_or_clone(input), names)?
        }
        LogicalPlan::Join(join) => of_join(join, names)?,
        step => {
            let mut outer = OuterRows::new(step.inputs()[0].clone(), names);
            let step = step.map_expressions(|expression| outer.rewrite(expression).map(Transformed::yes))?.data;
            step.map_children(|_| Ok(Transformed::yes(outer.rows.clone())))?.data.recompute_schema()?
        }
    };
    if columns_of(&step) == columns { Ok(step) } else { projected(step, columns) }
}

/// The right side is a subquery, which may read each row of the left side.
fn of_lateral(join: Join, names: &NameGenerator) -> Result<LogicalPlan> {
    let columns = join.schema.columns().into_iter().map(Expr::Column).collect();
    let inner = join.right.inputs()[0].clone();
    let left = Arc::unwrap_or_clone(join.left);
    let domain = Domain::of(&inner, left.clone(), names)?;
    let keyed = domain.keyed(inner)?;
    let condition = conjunction(keyed.matching(domain.outer_values()?).into_iter().chain(join.filter));
    let has_more = condition.as_ref().is_some_and(has_subquery);
    let pairs = joined(left, keyed.plan, join.join_type, condition)?;
    projected(if has_more { of_step(pairs, names)? } else { pairs }, columns)
}

fn of_filter(condition: Expr, input: LogicalPlan, names: &NameGenerator) -> Result<LogicalPlan> {
    // The plain tests come first, since they may be what joins the tables. Those on an outer row come last, where
    // they can become the keys of a join in their turn.
    let is_plain = |test: &Expr| !has_subquery(test) && !test.contains_outer();
    let (plain, others): (Vec<_>, Vec<_>) = split_conjunction_owned(condition).into_iter().partition(is_plain);
    let mut outer = OuterRows::new(filtered(input, plain)?, names);
    let mut tests = Vec::new();
    for test in others {
        let test = match test {
            Expr::InSubquery(test) => outer.membership(test)?.into_filter(),
            other => other,
        };
        for test in split_conjunction_owned(test) {
            tests.extend(outer.keep(test)?);
        }
    }
    filtered(outer.rows, tests)
}

fn of_join(mut join: Join, names: &NameGenerator) -> Result<LogicalPlan> {
    let condition = join.filter.take().unwrap_or(lit(true));
    if join.join_type == JoinType::Inner {
        return of_filter(condition, LogicalPlan::Join(join), names);
    }
    let mut sides = [&join.left, &join.right].map(|side| OuterRows::new(LogicalPlan::clone(side), names));
    let condition = condition.transform_down(|part| {
        let (subquery, mut used) = match &part {
            Expr::ScalarSubquery(subquery) => (subquery, Vec::new()),
            Expr::Exists(test) => (&test.subquery, Vec::new()),
            Expr::InSubquery(test) => (&test.subquery, test.expr.column_refs().into_iter().cloned().collect()),
            _ => return Ok(Transformed::no(part)),
        };
        used.extend(outer_columns(&subquery.subquery));
        let side = match [&join.left, &join.right].map(|side| used.iter().any(|own| side.schema().has_column(own))) {
            [true, true] => {
                let cause = error!(
                    Unsupported,
                    "a subquery in the ON of an outer, semi or anti join can use only one of its sides."
                );
                return Err(cause.into());
            }
            [_, uses_right] => &mut sides[usize::from(uses_right)],
        };
        Ok(Transformed::new(side.rewrite(part)?, true, TreeNodeRecursion::Jump))
    });
    let filter = Some(condition?.data);
    let [left, right] = sides.map(|side| Arc::new(side.rows));
    LogicalPlan::Join(Join { left, right, filter, ..join }).recompute_schema()
}

/// The outer rows, to which their subqueries are joined one by one.
struct OuterRows<'a> {
    /// The rows as they were before any subquery was joined to them.
    source: LogicalPlan,
    rows: LogicalPlan,
    /// Caches the expression that stands for each subquery that has been joined.
    values: Vec<(LogicalPlan, Expr)>,
    names: &'a NameGenerator,
}

impl<'a> OuterRows<'a> {
    fn new(rows: LogicalPlan, names: &'a NameGenerator) -> Self {
        Self { source: rows.clone(), rows, values: Vec::new(), names }
    }

    /// Applies a test as a semi or anti join if it can. Otherwise returns the test, without its subqueries.
    fn keep(&mut self, test: Expr) -> Result<Option<Expr>> {
        let (inner, kind) = match &test {
            Expr::Exists(Exists { subquery, negated }) if !outer_columns(&subquery.subquery).is_empty() => {
                (&subquery.subquery, if *negated { JoinType::LeftAnti } else { JoinType::LeftSemi })
            }
            _ => return self.rewrite(test).map(Some),
        };
        let (mut inner, tests) = without_outer_tests(LogicalPlan::clone(inner))?;
        let mut tests: Vec<Expr> =
            tests.into_iter().map(|test| resolve_outer_refs(test, self.rows.schema())).try_collect()?;
        if reads(&inner, self.rows.schema()) {
            let domain = self.domain(&inner)?;
            let keyed = domain.keyed(inner)?;
            tests.extend(keyed.matching(domain.outer_values()?));
            inner = keyed.plan;
        }
        self.rows = joined(self.rows.clone(), inner, kind, conjunction(tests))?;
        Ok(None)
    }

    /// Replaces the subqueries in an expression by new columns of the rows.
    fn rewrite(&mut self, expression: Expr) -> Result<Expr> {
        let rewritten = expression.transform_down(|part| {
            let replacement = match part {
                Expr::ScalarSubquery(subquery) => self.value(Arc::unwrap_or_clone(subquery.subquery))?,
                Expr::Exists(Exists { subquery, negated }) => {
                    let has_rows = self.has_rows(Arc::unwrap_or_clone(subquery.subquery))?;
                    if negated { !has_rows } else { has_rows }
                }
                Expr::InSubquery(test) => {
                    let expanded = self.membership(test)?.outcome()?;
                    self.rewrite(expanded)?
                }
                Expr::IsTrue(ref tested) if let Expr::InSubquery(test) = &**tested => {
                    let expanded = self.membership(test.clone())?.into_filter();
                    self.rewrite(expanded)?
                }
                other => return Ok(Transformed::no(other)),
            };
            Ok(Transformed::new(replacement, true, TreeNodeRecursion::Jump))
        });
        Ok(rewritten?.data)
    }

    fn has_rows(&mut self, mut inner: LogicalPlan) -> Result<Expr> {
        if outer_columns(&inner).is_empty() {
            inner = LogicalPlanBuilder::from(inner).limit(0, Some(1))?.build()?;
        }
        let counted = global_aggregate(inner, count(lit(1_i64)).alias(self.names.fresh("count")))?;
        Ok(self.value(counted)?.gt(lit(0_i64)))
    }

    /// `inner` must give exactly one row, of one column.
    fn value(&mut self, inner: LogicalPlan) -> Result<Expr> {
        if outer_columns(&inner).is_empty() {
            return Ok(Expr::ScalarSubquery(steps::subquery(inner)));
        }
        if let Some((_, value)) = self.values.iter().find(|(known, _)| *known == inner) {
            return Ok(value.clone());
        }
        let name = self.names.fresh("subquery");
        let mut columns = columns_of(&self.rows);
        columns.push(columns_of(&inner).remove(0).alias(&name));
        self.rows = projected(self.with_row_of(inner.clone())?, columns)?;
        self.values.push((inner, ident(&name)));
        Ok(ident(name))
    }

    /// Extends each row with the columns of the one row that `inner` gives for it.
    fn with_row_of(&self, inner: LogicalPlan) -> Result<LogicalPlan> {
        match inner {
            LogicalPlan::Projection(projection) => {
                let computed = projection.expr.into_iter().filter(|column| !matches!(column, Expr::Column(_)));
                let computed = computed.map(|column| resolve_outer_refs(column, self.rows.schema())).try_collect()?;
                with_columns(self.with_row_of(Arc::unwrap_or_clone(projection.input))?, computed)
            }
            inner => {
                let domain = self.domain(&inner)?;
                domain.join_scalar(self.rows.clone(), domain.outer_values()?, inner)
            }
        }
    }

    fn domain(&self, inner: &LogicalPlan) -> Result<Domain<'a>> {
        let is_new = |own: &Column| self.rows.schema().has_column(own) && !self.source.schema().has_column(own);
        let rows = if outer_columns(inner).iter().any(is_new) { &self.rows } else { &self.source };
        Domain::of(inner, rows.clone(), self.names)
    }
}

/// Takes the tests on the outer row off the top of a plan, which then also gives the columns that they read.
fn without_outer_tests(plan: LogicalPlan) -> Result<(LogicalPlan, Vec<Expr>)> {
    match plan {
        LogicalPlan::Filter(filter) => {
            let (input, mut tests) = without_outer_tests(Arc::unwrap_or_clone(filter.input))?;
            let (taken, kept): (Vec<_>, _) =
                split_conjunction_owned(filter.predicate).into_iter().partition(Expr::contains_outer);
            tests.extend(taken);
            Ok((filtered(input, kept)?, tests))
        }
        LogicalPlan::Projection(projection) if !projection.expr.iter().any(Expr::contains_outer) => {
            let (input, tests) = without_outer_tests(Arc::unwrap_or_clone(projection.input))?;
            let tested = tests.iter().flat_map(Expr::column_refs).sorted().dedup();
            let missing = tested.filter(|column| !projection.schema.has_column(column)).cloned().map(Expr::Column);
            Ok((projected(input, projection.expr.into_iter().chain(missing).collect())?, tests))
        }
        other => Ok((other, Vec::new())),
    }
}
