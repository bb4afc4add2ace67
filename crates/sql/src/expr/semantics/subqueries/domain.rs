//! Evaluates a subquery for all outer rows at once, after Neumann and Kemper's "Unnesting Arbitrary Queries".
//!
//! Its parameters are the values that it takes from an outer row, and their domain is the set of those. Each node of
//! the subquery gets a key column for each parameter, and keeps the rows of different keys apart.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{JoinType, NullEquality, Result};
use datafusion::functions_window::row_number::row_number;
use datafusion::logical_expr::expr::Sort;
use datafusion::logical_expr::utils::{conjunction, split_conjunction};
use datafusion::logical_expr::{
    Aggregate, BinaryExpr, Distinct, Expr, ExprFunctionExt, ExprSchemable, FetchType, Filter, GroupingSet, Join, Limit,
    LogicalPlan, LogicalPlanBuilder, Operator, SkipType, Union, Window, WindowFrame, binary_expr, ident, lit, when,
};
use deltaglass_core::{Error, error};
use itertools::Itertools;

use super::steps::{NameGenerator, columns_of, filtered, joined, projected, reads, resolve_outer_refs, with_columns};
use crate::expr::semantics::each_part;
use crate::expr::spark::Type;

pub struct Domain<'a> {
    outer: LogicalPlan,
    /// The parameters hold outer references, as they do inside the subquery.
    parameters: Vec<Expr>,
    names: &'a NameGenerator,
}

/// The rows that a plan gives for each value in the domain, and perhaps for other values too.
pub struct Keyed {
    pub plan: LogicalPlan,
    /// There is one key column for each parameter.
    keys: Vec<Expr>,
}

impl Keyed {
    pub fn matching(&self, values: Vec<Expr>) -> Vec<Expr> {
        let pairs = values.into_iter().zip(self.keys.clone());
        pairs.map(|(value, key)| binary_expr(value, Operator::IsNotDistinctFrom, key)).collect()
    }
}

impl<'a> Domain<'a> {
    pub fn of(inner: &LogicalPlan, outer: LogicalPlan, names: &'a NameGenerator) -> Result<Self> {
        let is_own = |part: &Expr| matches!(part, Expr::OuterReferenceColumn(_, own) if outer.schema().has_column(own));
        let mut parameters = Vec::new();
        inner.apply(|step| {
            // The whole side of an equality is a parameter, so that the other side can stand in for it.
            if let LogicalPlan::Filter(filter) = step {
                for (side, _) in equalities(&filter.predicate) {
                    if !resolve_outer_refs(side.clone(), outer.schema())?.contains_outer() {
                        parameters.push(side.clone());
                    }
                }
            }
            for expression in step.expressions() {
                expression.apply(|part| {
                    if !is_own(part) && !parameters.contains(part) {
                        return Ok(TreeNodeRecursion::Continue);
                    }
                    parameters.push(part.clone());
                    Ok(TreeNodeRecursion::Jump)
                })?;
            }
            Ok(TreeNodeRecursion::Continue)
        })?;
        let domain = Self { outer, parameters: parameters.into_iter().unique().collect(), names };
        for value in domain.outer_values()? {
            let kind = Type::of_arrow(&value.get_type(domain.outer.schema())?);
            if kind.find(|kind| matches!(kind, Type::Map(..))).is_some() {
                let cause = error!(
                    Unsupported,
                    "a subquery cannot use a map of the outer row here.",
                    hint = "Select the map's value in a subquery first."
                );
                return Err(cause.into());
            }
        }
        Ok(domain)
    }

    /// The parameters as expressions over the outer rows.
    pub fn outer_values(&self) -> Result<Vec<Expr>> {
        self.parameters.iter().map(|parameter| resolve_outer_refs(parameter.clone(), self.outer.schema())).collect()
    }

    /// Extends each of `rows`, whose parameters are `values`, with the one row that `inner` gives for it.
    pub fn join_scalar(&self, rows: LogicalPlan, values: Vec<Expr>, inner: LogicalPlan) -> Result<LogicalPlan> {
        let mut columns = columns_of(&rows);
        let keyed = match inner {
            // Where no row has a key, there is no group for it, but a count of no rows is still 0.
            LogicalPlan::Aggregate(aggregate) if aggregate.group_expr.is_empty() => {
                for (call, field) in aggregate.aggr_expr.iter().zip(aggregate.schema.fields()) {
                    let mut column = ident(field.name());
                    if let Expr::AggregateFunction(call) = call.clone().unalias_nested().data
                        && let of_no_rows = call.func.default_value(field.data_type())?
                        && !of_no_rows.is_null()
                    {
                        column = when(column.clone().is_null(), lit(of_no_rows)).otherwise(column)?.alias(field.name());
                    }
                    columns.push(column);
                }
                self.grouped(aggregate)?
            }
            other => {
                columns.extend(columns_of(&other));
                self.keyed(other)?
            }
        };
        let condition = conjunction(keyed.matching(values));
        projected(joined(rows, keyed.plan, JoinType::Left, condition)?, columns)
    }

    pub fn keyed(&self, plan: LogicalPlan) -> Result<Keyed> {
        if self.parameters.is_empty() {
            return Ok(Keyed { plan, keys: Vec::new() });
        }
        if !reads(&plan, self.outer.schema()) {
            let Keyed { plan: values, keys } = self.values()?;
            return Ok(Keyed { plan: joined(values, plan, JoinType::Inner, None)?, keys });
        }
        match plan {
            LogicalPlan::Filter(filter) => self.of_filter(filter),
            LogicalPlan::Projection(projection) => {
                let Keyed { plan, keys } = self.of_input(projection.input)?;
                let columns = [self.bound(projection.expr, &keys)?, keys.clone()].concat();
                Ok(Keyed { plan: projected(plan, columns)?, keys })
            }
            LogicalPlan::Aggregate(aggregate) if aggregate.group_expr.is_empty() => {
                let Keyed { plan, keys } = self.values()?;
                Ok(Keyed { plan: self.join_scalar(plan, keys.clone(), LogicalPlan::Aggregate(aggregate))?, keys })
            }
            LogicalPlan::Aggregate(aggregate) => self.grouped(aggregate),
            LogicalPlan::Distinct(Distinct::All(input)) => {
                let Keyed { plan, keys } = self.of_input(input)?;
                Ok(Keyed { plan: LogicalPlan::Distinct(Distinct::All(Arc::new(plan))), keys })
            }
            LogicalPlan::Unnest(unnest) => {
                let Keyed { plan, keys } = self.of_input(unnest.input)?;
                let unnested =
                    LogicalPlanBuilder::from(plan).unnest_columns_with_options(unnest.exec_columns, unnest.options);
                Ok(Keyed { plan: unnested?.build()?, keys })
            }
            // The sort can be dropped, since any node that uses the order has its own copy of the sort keys.
            LogicalPlan::Sort(sort) => self.of_input(sort.input),
            LogicalPlan::Window(window) => self.of_window(window),
            LogicalPlan::Limit(limit) => self.of_limit(limit),
            LogicalPlan::Union(union) => self.of_union(union),
            LogicalPlan::Join(join) => self.of_join(join),
            other => Err(Error::internal(format_args!("a subquery has the step {}", other.display())).into()),
        }
    }

    fn of_input(&self, input: Arc<LogicalPlan>) -> Result<Keyed> {
        self.keyed(Arc::unwrap_or_clone(input))
    }

    /// Plans the domain itself, which reads the outer rows once more.
    fn values(&self) -> Result<Keyed> {
        if self.outer.exists(|step| Ok(step.expressions().iter().any(Expr::is_volatile)))? {
            let cause = error!(
                Unsupported,
                "a subquery can use random or sampled outer rows only in an equality of its WHERE.",
                hint = "Take the sample in a query around this one."
            );
            return Err(cause.into());
        }
        let (columns, keys) = self.as_keys(self.outer_values()?);
        let values = projected(self.outer.clone(), columns)?;
        Ok(Keyed { plan: LogicalPlan::Distinct(Distinct::All(Arc::new(values))), keys })
    }

    /// Returns the values under new aliases, and the columns of those names.
    fn as_keys(&self, values: Vec<Expr>) -> (Vec<Expr>, Vec<Expr>) {
        let named = |value: Expr| {
            let name = self.names.fresh("key");
            (value.alias(&name), ident(name))
        };
        values.into_iter().map(named).unzip()
    }

    /// Replaces the parameters by their keys.
    fn bound(&self, expressions: impl IntoIterator<Item = Expr>, keys: &[Expr]) -> Result<Vec<Expr>> {
        let bind = |part: Expr| match self.parameters.iter().position(|parameter| *parameter == part) {
            Some(at) => Ok(Transformed::new(keys[at].clone(), true, TreeNodeRecursion::Jump)),
            None => Ok(Transformed::no(part)),
        };
        expressions.into_iter().map(|expression| Ok(expression.transform_down(bind)?.data)).collect()
    }

    /// If each parameter equals a value of the inner row, that value is its key, and the outer rows are not read again.
    fn of_filter(&self, filter: Filter) -> Result<Keyed> {
        let equalities = equalities(&filter.predicate);
        let equal_to = |parameter| Some(equalities.iter().find(|(side, _)| *side == parameter)?.1.clone());
        let input = Arc::unwrap_or_clone(filter.input.clone());
        let Keyed { plan, keys } = match self.parameters.iter().map(equal_to).collect::<Option<Vec<Expr>>>() {
            Some(values) if !reads(&input, self.outer.schema()) => return self.equated(&filter, values),
            _ => self.keyed(input)?,
        };
        Ok(Keyed { plan: filtered(plan, self.bound([filter.predicate], &keys)?)?, keys })
    }

    fn equated(&self, filter: &Filter, values: Vec<Expr>) -> Result<Keyed> {
        let (tied, plain): (Vec<_>, _) =
            split_conjunction(&filter.predicate).into_iter().cloned().partition(Expr::contains_outer);
        let (columns, keys) = self.as_keys(values);
        let rows = with_columns(filtered(LogicalPlan::clone(&filter.input), plain)?, columns)?;
        // With the keys bound, each equality holds unless its key is null.
        Ok(Keyed { plan: filtered(rows, self.bound(tied, &keys)?)?, keys })
    }

    fn grouped(&self, aggregate: Aggregate) -> Result<Keyed> {
        let Keyed { plan, keys } = self.of_input(aggregate.input)?;
        // The keys come first, so that the others keep their bits in a grouping id.
        let groups = match &aggregate.group_expr[..] {
            [Expr::GroupingSet(GroupingSet::GroupingSets(sets))] => {
                let sets = sets.iter().map(|set| [&keys[..], set].concat()).collect();
                vec![Expr::GroupingSet(GroupingSet::GroupingSets(sets))]
            }
            groups => [&keys[..], groups].concat(),
        };
        let aggregate = Aggregate::try_new(Arc::new(plan), groups, self.bound(aggregate.aggr_expr, &keys)?)?;
        Ok(Keyed { plan: LogicalPlan::Aggregate(aggregate), keys })
    }

    fn of_window(&self, window: Window) -> Result<Keyed> {
        let Keyed { plan, keys } = self.of_input(window.input)?;
        let mut calls = Vec::new();
        for call in self.bound(window.window_expr, &keys)? {
            calls.push(each_part(call, |mut part| {
                if let Expr::WindowFunction(call) = &mut part {
                    call.params.partition_by = keys.iter().chain(&call.params.partition_by).unique().cloned().collect();
                }
                Ok(part)
            })?);
        }
        Ok(Keyed { plan: LogicalPlan::Window(Window::try_new(calls, Arc::new(plan))?), keys })
    }

    fn of_limit(&self, limit: Limit) -> Result<Keyed> {
        let (SkipType::Literal(skip), FetchType::Literal(fetch)) = (limit.get_skip_type()?, limit.get_fetch_type()?)
        else {
            return Err(Error::internal("a limit is not a number.").into());
        };
        let mut order = order_of(&limit.input);
        if !order.is_empty() && !is_row_correlated(&limit.input)? {
            let cause = error!(
                Unsupported,
                "Spark ignores the ORDER BY before a subquery's LIMIT where its WHERE tests the outer row alone.",
                hint = "Move that test out of the subquery."
            );
            return Err(cause.into());
        }
        let mut columns = columns_of(&limit.input);
        // Ties are broken by the rows' position in the table, as they are in an uncorrelated query.
        let position = self.names.fresh("position");
        let input = self.numbered(Arc::unwrap_or_clone(limit.input), &position)?;
        if input.schema().has_column_with_unqualified_name(&position) {
            order.push(ident(position).sort(true, true));
        }
        let Keyed { plan, keys } = self.keyed(input)?;
        columns.extend(keys.clone());
        let name = self.names.fresh("place");
        let place = row_number().partition_by(keys.clone()).order_by(order).window_frame(WindowFrame::new(Some(true)));
        let numbered = Window::try_new(vec![place.build()?.alias(&name)], Arc::new(plan))?;
        let mut tests = vec![ident(&name).gt(lit(skip as u64))];
        tests.extend(fetch.map(|fetch| ident(&name).lt_eq(lit((skip + fetch) as u64))));
        Ok(Keyed { plan: projected(filtered(LogicalPlan::Window(numbered), tests)?, columns)?, keys })
    }

    /// Adds a column for each row's position, if the plan only filters and projects rows that are uncorrelated.
    fn numbered(&self, plan: LogicalPlan, name: &str) -> Result<LogicalPlan> {
        if !reads(&plan, self.outer.schema()) {
            return Ok(LogicalPlan::Window(Window::try_new(vec![row_number().alias(name)], Arc::new(plan))?));
        }
        match plan {
            LogicalPlan::Sort(sort) => self.numbered(Arc::unwrap_or_clone(sort.input), name),
            LogicalPlan::Filter(filter) => {
                filtered(self.numbered(Arc::unwrap_or_clone(filter.input), name)?, vec![filter.predicate])
            }
            LogicalPlan::Projection(mut projection) => {
                let input = self.numbered(Arc::unwrap_or_clone(projection.input), name)?;
                projection.expr.extend(input.schema().has_column_with_unqualified_name(name).then(|| ident(name)));
                projected(input, projection.expr)
            }
            other => Ok(other),
        }
    }

    fn of_union(&self, union: Union) -> Result<Keyed> {
        let names = self.parameters.iter().map(|_| self.names.fresh("key")).collect_vec();
        let mut inputs = Vec::new();
        for input in union.inputs {
            let mut columns = columns_of(&input);
            let Keyed { plan, keys } = self.of_input(input)?;
            columns.extend(keys.into_iter().zip(&names).map(|(key, name)| key.alias(name)));
            inputs.push(Arc::new(projected(plan, columns)?));
        }
        let plan = LogicalPlan::Union(Union::try_new_with_loose_types(inputs)?);
        Ok(Keyed { plan, keys: names.into_iter().map(ident).collect() })
    }

    /// A side needs keys if it reads the outer row, or if its rows are given even without a match.
    fn of_join(&self, mut join: Join) -> Result<Keyed> {
        let right_reads = reads(&join.right, self.outer.schema());
        let keys_right = right_reads || matches!(join.join_type, JoinType::Right | JoinType::Full);
        let keys_left = reads(&join.left, self.outer.schema())
            || !matches!(join.join_type, JoinType::Inner | JoinType::Right)
            || !keys_right;
        let left = keys_left.then(|| self.of_input(join.left.clone())).transpose()?;
        let right = keys_right.then(|| self.of_input(join.right.clone())).transpose()?;
        let [left_keys, right_keys] =
            [&left, &right].map(|side| side.as_ref().map(|side| side.keys.clone()).unwrap_or_default());
        let mut keys =
            if keys_left && join.join_type != JoinType::Right { left_keys.clone() } else { right_keys.clone() };
        let mut tests = self.bound(join.filter.take(), &keys)?;
        // `INTERSECT` and `EXCEPT` are planned as joins in which nulls are equal.
        if join.null_equality == NullEquality::NullEqualsNull {
            join.on.extend(left_keys.iter().cloned().zip(right_keys.clone()));
        } else if let Some(right) = &right {
            tests.extend(right.matching(left_keys.clone()));
        }
        join.left = left.map_or(join.left, |side| Arc::new(side.plan));
        join.right = right.map_or(join.right, |side| Arc::new(side.plan));
        let is_full = join.join_type == JoinType::Full;
        let mut plan = LogicalPlan::Join(Join { filter: conjunction(tests), ..join }).recompute_schema()?;
        if is_full {
            let either = |(left, right): (Expr, Expr)| when(left.clone().is_null(), right).otherwise(left);
            let columns;
            (columns, keys) = self.as_keys(left_keys.into_iter().zip(right_keys).map(either).try_collect()?);
            plan = with_columns(plan, columns)?;
        }
        Ok(Keyed { plan, keys })
    }
}

/// Finds the equalities between the outer row alone and the inner row alone, and returns them as `(outer, inner)`.
fn equalities(condition: &Expr) -> Vec<(&Expr, &Expr)> {
    let mut pairs = Vec::new();
    for part in split_conjunction(condition) {
        if let Expr::BinaryExpr(BinaryExpr { left, op: Operator::Eq | Operator::IsNotDistinctFrom, right }) = part
            && !part.is_volatile()
        {
            let (outer, inner) = if left.contains_outer() { (left, right) } else { (right, left) };
            if outer.contains_outer() && !outer.any_column_refs() && !inner.contains_outer() {
                pairs.push((&**outer, &**inner));
            }
        }
    }
    pairs
}

/// Whether a plan uses the outer row for more than tests that all its rows pass or fail together.
fn is_row_correlated(plan: &LogicalPlan) -> Result<bool> {
    plan.exists(|step| {
        Ok(match step {
            LogicalPlan::Filter(filter) => {
                split_conjunction(&filter.predicate).iter().any(|test| test.contains_outer() && test.any_column_refs())
            }
            other => other.expressions().iter().any(Expr::contains_outer),
        })
    })
}

fn order_of(plan: &LogicalPlan) -> Vec<Sort> {
    match plan {
        LogicalPlan::Sort(sort) => sort.expr.clone(),
        LogicalPlan::Limit(limit) => order_of(&limit.input),
        _ => Vec::new(),
    }
}
