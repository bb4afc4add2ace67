//! Subqueries inside expressions.

use std::sync::Arc;

use deltalake::datafusion::common::Spans;
use deltalake::datafusion::functions_aggregate::count::count;
use deltalake::datafusion::logical_expr::expr::{Exists, InSubquery};
use deltalake::datafusion::logical_expr::utils::conjunction;
use deltalake::datafusion::logical_expr::{Aggregate, Expr, LogicalPlan, Subquery, lit};

use super::Planner;
use super::grouping::Groups;
use super::rows::{Attribute, Rows, filtered};
use super::scope::{Scope, seen_from_inside};
use crate::delta::expr::spark::functions::aggregates::Aggregation;
use crate::delta::expr::spark::functions::conditions::comparable;
use crate::delta::expr::spark::kernel::Call;
use crate::delta::expr::spark::syntax::{self, Form, Query};
use crate::delta::expr::spark::term::Term;
use crate::delta::{Result, bail};
use crate::words;

impl Planner<'_> {
    pub fn scalar_subquery(&mut self, query: &Query, scope: Scope<'_>) -> Result<Term> {
        let rows = self.query(query, Some(scope.rows))?;
        let [column] = &rows.attributes[..] else {
            bail!(Invalid, "a subquery that stands for a value must give one column.")
        };
        let kind = column.term.kind.clone();
        let mut rows = self.project(rows.plan, rows.attributes, Vec::new())?;
        if !rows.plan.all_out_ref_exprs().is_empty() && rows.plan.max_rows() != Some(1) {
            rows = self.only_row(rows)?;
        }
        Ok(Term::new(Expr::ScalarSubquery(subquery_of(rows.plan)), kind))
    }

    /// DataFusion ties a subquery to the outer row only where it aggregates.
    fn only_row(&mut self, rows: Rows) -> Result<Rows> {
        let value = rows.attributes[0].term.clone();
        let first =
            Aggregation { name: "first".into(), args: vec![value.clone()], ..Aggregation::default() }.build()?;
        let mut only = Call::new("only_value", vec![first, Aggregation::default().count(lit(1_i64))]).rows_with_nulls(
            value.kind,
            |row| {
                if row[1].int() > 1 {
                    bail!(
                        Invalid,
                        "a subquery that stands for a value gave more than one row.",
                        hint = "Aggregate it."
                    );
                }
                Ok(row[0].clone())
            },
        );
        let plan = self.aggregate(rows, Groups::default(), vec![&mut only.expr], &[])?;
        self.project(plan, vec![Attribute::new("value", only)], Vec::new())
    }

    pub fn exists(&mut self, query: &Query, scope: Scope<'_>) -> Result<Term> {
        let plan = self.query(query, Some(scope.rows))?.plan;
        Ok(Term::condition(self.has_rows(plan, None, scope)?))
    }

    /// Outside a filter, Spark gives false where a null leaves the answer open.
    pub fn in_subquery(
        &mut self,
        value: &syntax::Expr,
        query: &Query,
        is_negated: bool,
        scope: Scope<'_>,
    ) -> Result<Term> {
        let Rows { plan, attributes: mut columns, .. } = self.query(query, Some(scope.rows))?;
        let mut values = match &value.form {
            Form::Call(row) if row.name == "struct" && columns.len() > 1 => self.arguments(row, scope)?,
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
        let Rows { plan, attributes: columns, .. } = self.project(plan, columns, Vec::new())?;
        if let ([value], true) = (&values[..], scope.is_filter) {
            return Ok(Term::condition(Expr::InSubquery(InSubquery::new(
                Box::new(value.expr.clone()),
                subquery_of(plan),
                is_negated,
            ))));
        }
        let mut equalities = Vec::new();
        for (value, column) in values.iter().zip(&columns) {
            equalities.push(column.term.expr.clone().eq(seen_from_inside(value.copy()?, scope.rows)?.expr));
        }
        Ok(Term::condition(match (&values[..], is_negated) {
            (_, false) => self.has_rows(plan, conjunction(equalities), scope)?,
            ([value], true) => {
                let is_found = self.has_rows(plan.clone(), conjunction(equalities), scope)?;
                let has_null = self.has_rows(plan.clone(), Some(columns[0].term.expr.clone().is_null()), scope)?;
                let is_null = value.expr.clone().is_null().and(self.has_rows(plan, None, scope)?);
                !is_found.or(has_null).or(is_null)
            }
            (_, true) => !self.has_rows(plan, conjunction(equalities.into_iter().map(Expr::is_not_false)), scope)?,
        }))
    }

    /// DataFusion plans `EXISTS` only in a filter, and a count anywhere.
    fn has_rows(&mut self, plan: LogicalPlan, condition: Option<Expr>, scope: Scope<'_>) -> Result<Expr> {
        let plan = filtered(plan, condition)?;
        if scope.is_filter {
            return Ok(Expr::Exists(Exists { subquery: subquery_of(plan), negated: false }));
        }
        let rows = count(lit(1_i64)).alias(self.fresh_name("count"));
        let counted = LogicalPlan::Aggregate(Aggregate::try_new(plan.into(), Vec::new(), vec![rows])?);
        Ok(Expr::ScalarSubquery(subquery_of(counted)).gt(lit(0_i64)))
    }
}

fn subquery_of(plan: LogicalPlan) -> Subquery {
    Subquery { outer_ref_columns: plan.all_out_ref_exprs(), subquery: Arc::new(plan), spans: Spans::new() }
}
