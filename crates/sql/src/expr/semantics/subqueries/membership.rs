//! Rewrites `IN (SELECT …)` with `EXISTS`. The result is null, and not false, where a null might hide a match.

use std::sync::Arc;

use datafusion::common::{Result, ScalarValue};
use datafusion::functions_aggregate::expr_fn::bool_or;
use datafusion::logical_expr::expr::{Exists, InSubquery};
use datafusion::logical_expr::{Expr, LogicalPlan, ident, lit, when};

use super::OuterRows;
use super::steps::{columns_of, filtered, global_aggregate, subquery, to_outer_refs, with_columns};

pub struct Membership {
    is_found: Expr,
    /// Whether a null might hide a match. It counts only where none is found.
    is_open: Expr,
    /// Whether `is_open` also holds wherever a match is found.
    is_open_if_found: bool,
    is_negated: bool,
}

impl OuterRows<'_> {
    /// The values of `(a, b) IN (…)` arrive as the arguments of one call.
    pub(super) fn membership(&mut self, test: InSubquery) -> Result<Membership> {
        let candidates = Arc::unwrap_or_clone(test.subquery.subquery);
        let columns = columns_of(&candidates);
        let typed = match *test.expr {
            Expr::ScalarFunction(row) if columns.len() > 1 => row.args,
            only => vec![only],
        };
        let mut values = Vec::new();
        let mut equalities = Vec::new();
        for (value, column) in typed.into_iter().zip(&columns) {
            let value = self.materialized(value)?;
            equalities.push(column.clone().eq(to_outer_refs(value.clone(), self.rows.schema())?));
            values.push(value);
        }
        let is_open = if let ([value], [column]) = (&values[..], &columns[..]) {
            let call = bool_or(column.clone().is_null()).alias(self.names.fresh("has_null"));
            let has_null = Expr::ScalarSubquery(subquery(global_aggregate(candidates.clone(), call)?));
            // `has_null` is null where there are no candidates, and the result is then false.
            has_null.clone().is_not_null().and(has_null.or(value.clone().is_null()))
        } else {
            exists(filtered(candidates.clone(), equalities.iter().cloned().map(Expr::is_not_false))?)
        };
        let is_found = exists(filtered(candidates, equalities)?);
        Ok(Membership { is_found, is_open, is_open_if_found: values.len() > 1, is_negated: test.negated })
    }

    /// Stores a random value in a column, so that it can be read more than once.
    fn materialized(&mut self, value: Expr) -> Result<Expr> {
        let value = self.rewrite(value)?;
        if !value.is_volatile() {
            return Ok(value);
        }
        let name = self.names.fresh("drawn");
        self.rows = with_columns(self.rows.clone(), vec![value.alias(&name)])?;
        Ok(ident(name))
    }
}

impl Membership {
    pub fn outcome(self) -> Result<Expr> {
        when(self.is_found, lit(!self.is_negated))
            .when(self.is_open, lit(ScalarValue::Boolean(None)))
            .otherwise(lit(self.is_negated))
    }

    pub fn into_filter(self) -> Expr {
        match self {
            Self { is_negated: false, .. } => self.is_found,
            Self { is_open_if_found: true, .. } => !self.is_open,
            _ => (!self.is_found).and(!self.is_open),
        }
    }
}

fn exists(rows: LogicalPlan) -> Expr {
    Expr::Exists(Exists { subquery: subquery(rows), negated: false })
}
