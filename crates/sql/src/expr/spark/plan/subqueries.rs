//! Subqueries inside expressions. `semantics` turns them into joins.

use datafusion::functions::core::expr_fn::r#struct;
use datafusion::logical_expr::expr::{Exists, InSubquery};
use datafusion::logical_expr::{Expr, LogicalPlan, lit};
use deltaglass_core::{Result, bail, words};

use super::Planner;
use super::grouping::Groups;
use super::rows::{Attribute, Rows};
use super::scope::NameScope;
use crate::expr::semantics::steps::{projected, subquery};
use crate::expr::spark::functions::aggregates::Aggregation;
use crate::expr::spark::functions::conditions::comparable;
use crate::expr::spark::kernel::Call;
use crate::expr::spark::syntax::{self, ExprKind, Query};
use crate::expr::spark::term::Term;

impl Planner<'_> {
    fn inner_query(&mut self, query: &Query, scope: NameScope<'_>) -> Result<Rows> {
        let known = self.further_out.len();
        self.further_out.extend(scope.outer.into_iter().flat_map(|outer| outer.attributes.clone()));
        let rows = self.query(query, Some(scope.rows));
        self.further_out.truncate(known);
        rows
    }

    pub fn scalar_subquery(&mut self, query: &Query, scope: NameScope<'_>) -> Result<Term> {
        let rows = self.inner_query(query, scope)?;
        let [column] = &rows.attributes[..] else {
            bail!(Invalid, "a subquery that stands for a value must give one column.")
        };
        let kind = column.term.kind.clone();
        let mut rows = self.project(rows.plan, rows.attributes, Vec::new())?;
        if !is_global_aggregate(&rows.plan) {
            rows = self.only_row(rows)?;
        }
        Ok(Term::new(Expr::ScalarSubquery(subquery(rows.plan)), kind))
    }

    /// Reduces a subquery to one row. No rows give a null, and several give an error.
    fn only_row(&mut self, rows: Rows) -> Result<Rows> {
        let value = rows.attributes[0].term.clone();
        let first =
            Aggregation { name: "first".into(), args: vec![value.clone()], ..Aggregation::default() }.build()?;
        let count = Aggregation::default().count(lit(1_i64));
        let mut only = Call::new("only_value", vec![first, count]).rows_with_nulls(value.kind, |row| {
            if row[1].int() > 1 {
                bail!(Invalid, "a subquery that stands for a value gave more than one row.", hint = "Aggregate it.");
            }
            Ok(row[0].clone())
        });
        let plan = self.aggregate(rows, Groups::default(), vec![&mut only.expr], &[])?;
        self.project(plan, vec![Attribute::new("value", only)], Vec::new())
    }

    pub fn exists(&mut self, query: &Query, scope: NameScope<'_>) -> Result<Term> {
        let plan = self.inner_query(query, scope)?.plan;
        Ok(Term::condition(Expr::Exists(Exists { subquery: subquery(plan), negated: false })))
    }

    /// Outside a filter, Spark gives false where a null leaves the answer open.
    pub fn in_subquery(
        &mut self,
        value: &syntax::Expr,
        query: &Query,
        is_negated: bool,
        scope: NameScope<'_>,
    ) -> Result<Term> {
        let Rows { plan, attributes: mut columns, .. } = self.inner_query(query, scope)?;
        let mut values = match &value.form {
            ExprKind::Call(row) if row.name == "struct" && columns.len() > 1 => self.arguments(row, scope)?,
            _ => vec![self.term(value, scope)?],
        };
        if values.len() != columns.len() {
            bail!(
                Invalid,
                "IN tests {}, and its subquery gives {}.",
                words::count(values.len(), "value"),
                columns.len()
            );
        }
        for (value, column) in values.iter_mut().zip(&mut columns) {
            let mut sides = comparable(vec![value.clone(), column.term.clone()])?;
            column.term = sides.remove(1);
            *value = sides.remove(0);
        }
        // Each candidate gets a column of its own, even where two are the same.
        let columns = columns.into_iter().map(|own| own.term.expr.alias(self.fresh_name(&own.name))).collect();
        let candidates = subquery(projected(plan, columns)?);
        let mut values: Vec<Expr> = values.into_iter().map(|value| value.expr).collect();
        let tested = if values.len() == 1 { values.remove(0) } else { r#struct(values) };
        let test = Expr::InSubquery(InSubquery::new(Box::new(tested), candidates, is_negated));
        Ok(Term::condition(if scope.is_filter { test } else { test.is_true() }))
    }
}

fn is_global_aggregate(plan: &LogicalPlan) -> bool {
    match plan {
        LogicalPlan::Projection(projection) => is_global_aggregate(&projection.input),
        LogicalPlan::Aggregate(aggregate) => aggregate.group_expr.is_empty(),
        _ => false,
    }
}
