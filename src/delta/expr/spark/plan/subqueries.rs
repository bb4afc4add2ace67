//! Subqueries inside expressions.

use std::sync::Arc;

use deltalake::datafusion::common::Spans;
use deltalake::datafusion::functions_aggregate::count::count;
use deltalake::datafusion::logical_expr::expr::{Exists, InSubquery};
use deltalake::datafusion::logical_expr::{Aggregate, Expr, LogicalPlan, Subquery, lit};

use super::Planner;
use super::rows::{Attribute, Rows, filtered};
use super::scope::{Scope, seen_from_inside};
use crate::delta::expr::spark::functions::conditions::{choose, comparable};
use crate::delta::expr::spark::syntax::Query;
use crate::delta::expr::spark::term::Term;
use crate::delta::expr::spark::values::Type;
use crate::delta::{Result, bail};

impl Planner<'_> {
    pub fn scalar_subquery(&mut self, query: &Query, scope: Scope<'_>) -> Result<Term> {
        let (plan, column) = self.one_column(query, scope)?;
        let kind = column.kind.clone();
        Ok(Term::new(Expr::ScalarSubquery(subquery_of(self.only(plan, column)?.plan)), kind))
    }

    pub fn exists(&mut self, query: &Query, scope: Scope<'_>) -> Result<Term> {
        let plan = self.query(query, Some(scope.rows))?.plan;
        if scope.is_filter {
            return Ok(Term::condition(Expr::Exists(Exists { subquery: subquery_of(plan), negated: false })));
        }
        self.has_rows(plan, None)
    }

    pub fn in_subquery(&mut self, value: Term, query: &Query, scope: Scope<'_>) -> Result<Term> {
        let (plan, column) = self.one_column(query, scope)?;
        let mut sides = comparable(vec![value, column])?;
        let rows = self.only(plan, sides.remove(1))?;
        let value = sides.remove(0);
        if scope.is_filter {
            return Ok(Term::condition(Expr::InSubquery(InSubquery::new(
                Box::new(value.expr),
                subquery_of(rows.plan),
                false,
            ))));
        }
        let column = &rows.attributes[0].term.expr;
        let is_equal = column.clone().eq(seen_from_inside(value.copy()?, scope.rows)?.expr);
        let is_found = self.has_rows(rows.plan.clone(), Some(is_equal))?;
        let has_null = self.has_rows(rows.plan.clone(), Some(column.clone().is_null()))?;
        let is_open = has_null.expr.or(value.expr.is_null().and(self.has_rows(rows.plan, None)?.expr));
        let truth = |truth: Option<bool>| Term::literal(truth, Type::Boolean);
        choose(vec![is_found, truth(Some(true))?, Term::condition(is_open), truth(None)?, truth(Some(false))?])
    }

    /// DataFusion plans `EXISTS` and `IN` only in a filter, and a count anywhere.
    fn has_rows(&mut self, plan: LogicalPlan, condition: Option<Expr>) -> Result<Term> {
        let rows = count(lit(1_i64)).alias(self.fresh_name("count"));
        let counted = Aggregate::try_new(filtered(plan, condition)?.into(), Vec::new(), vec![rows])?;
        Ok(Term::condition(Expr::ScalarSubquery(subquery_of(LogicalPlan::Aggregate(counted))).gt(lit(0_i64))))
    }

    fn one_column(&mut self, query: &Query, scope: Scope<'_>) -> Result<(LogicalPlan, Term)> {
        let mut rows = self.query(query, Some(scope.rows))?;
        if rows.attributes.len() != 1 {
            bail!(Unsupported, "a subquery here can give only one column.", hint = "Use EXISTS, or a join.");
        }
        Ok((rows.plan, rows.attributes.remove(0).term))
    }

    fn only(&mut self, plan: LogicalPlan, column: Term) -> Result<Rows> {
        self.project(plan, vec![Attribute::new("value", column)], Vec::new())
    }
}

fn subquery_of(plan: LogicalPlan) -> Subquery {
    Subquery { outer_ref_columns: plan.all_out_ref_exprs(), subquery: Arc::new(plan), spans: Spans::new() }
}
