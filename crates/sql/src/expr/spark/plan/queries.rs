//! Whole queries: set operations and `LIMIT`.

use datafusion::logical_expr::{LogicalPlanBuilder, ident};
use deltaglass_core::{Result, bail};

use super::Planner;
use super::rows::{Attribute, Rows};
use super::scope::NameScope;
use crate::expr::semantics::steps::projected;
use crate::expr::spark::syntax::{Query, QueryBody, SetOperator, SortKey};
use crate::expr::spark::term::Term;
use crate::expr::spark::values::coercion::{common, require_computable, require_ordered};

impl Planner<'_> {
    pub fn query(&mut self, query: &Query, outer: Option<&Rows>) -> Result<Rows> {
        let before = self.ctes.len();
        self.define(&query.with, outer);
        let rows = self.body(&query.body, &query.order, outer)?;
        self.ctes.truncate(before);
        let limit = query.limit.as_ref().map(|limit| self.count(limit)).transpose()?;
        let offset = query.offset.as_ref().map(|offset| self.count(offset)).transpose()?;
        if limit.is_none() && offset.is_none() {
            return Ok(rows);
        }
        let mut rows = rows.sorted()?;
        rows.plan = LogicalPlanBuilder::from(rows.plan).limit(offset.unwrap_or(0), limit)?.build()?;
        Ok(rows)
    }

    pub fn body(&mut self, body: &QueryBody, order: &[SortKey], outer: Option<&Rows>) -> Result<Rows> {
        let rows = match body {
            QueryBody::Select(select) => return self.select(select, order, outer),
            QueryBody::Nested(query) => self.query(query, outer)?,
            QueryBody::Set { operator, keeps_duplicates, left, right } => {
                let left = self.body(left, &[], outer)?;
                let right = self.body(right, &[], outer)?;
                self.set_operation(*operator, *keeps_duplicates, left, right)?
            }
        };
        if order.is_empty() {
            return Ok(rows);
        }
        let order = self.order(order, NameScope { aliases: &rows.attributes, ..NameScope::of(&rows, outer) })?;
        self.project(rows.plan, rows.attributes, order)
    }

    pub fn set_operation(
        &mut self,
        operator: SetOperator,
        keeps_duplicates: bool,
        left: Rows,
        right: Rows,
    ) -> Result<Rows> {
        if left.attributes.len() != right.attributes.len() {
            bail!(Invalid, "one side has {} columns, and the other {}.", left.attributes.len(), right.attributes.len());
        }
        let is_appended = operator == SetOperator::Union && keeps_duplicates;
        let mut outputs = Vec::new();
        let mut left_columns = Vec::new();
        let mut right_columns = Vec::new();
        for (own, other) in left.attributes.into_iter().zip(right.attributes) {
            if own.term.kind != other.term.kind {
                require_computable(&own.term.kind).and(require_computable(&other.term.kind))?;
            }
            let kind = common([&own.term.kind, &other.term.kind])?;
            if !is_appended {
                require_ordered(&kind)?;
            }
            // A union's sides share their names, and a join's must differ.
            let name = self.fresh_name(&own.name);
            let other_name = if operator == SetOperator::Union { name.clone() } else { self.fresh_name(&other.name) };
            left_columns.push(own.term.cast(&kind)?.expr.alias(&name));
            right_columns.push(other.term.cast(&kind)?.expr.alias(other_name));
            outputs.push(Attribute::new(own.name, Term::new(ident(name), kind)));
        }
        let left = projected(left.plan, left_columns)?;
        let right = projected(right.plan, right_columns)?;
        let plan = match operator {
            SetOperator::Union if keeps_duplicates => LogicalPlanBuilder::from(left).union(right)?.build()?,
            SetOperator::Union => LogicalPlanBuilder::from(left).union_distinct(right)?.build()?,
            SetOperator::Intersect => LogicalPlanBuilder::intersect(left, right, keeps_duplicates)?,
            SetOperator::Except => LogicalPlanBuilder::except(left, right, keeps_duplicates)?,
        };
        Ok(Rows::new(plan, outputs))
    }
}
