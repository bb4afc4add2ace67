//! Joins, and the columns that they leave.

use datafusion::common::JoinType;
use datafusion::logical_expr::{Expr, LogicalPlanBuilder, lit};
use deltaglass_core::Result;
use deltaglass_core::model::same_name;

use super::Planner;
use super::rows::{Attribute, Rows, Visibility};
use super::scope::{NameScope, lookup};
use crate::expr::spark::functions::call;
use crate::expr::spark::functions::conditions::coalesce;
use crate::expr::spark::syntax::{Join, JoinCondition};

impl Planner<'_> {
    pub fn join(&mut self, join: &Join, outer: Option<&Rows>) -> Result<Rows> {
        let mut left = self.relation(&join.left, outer)?;
        let mut right = self.relation(&join.right, outer)?;
        let shared = match &join.condition {
            JoinCondition::Using(names) => names.clone(),
            JoinCondition::Natural => shared_names(&left, &right),
            _ => Vec::new(),
        };
        let mut attributes = Vec::new();
        let mut conditions: Vec<Expr> = Vec::new();
        for name in shared {
            let own = take_key(&mut left, &name)?;
            let other = take_key(&mut right, &name)?;
            conditions.push(call("=", vec![own.term.clone(), other.term.clone()])?.expr);
            attributes.push(match join.kind {
                JoinType::Right => other,
                JoinType::Full => Attribute::new(own.name, coalesce(vec![own.term, other.term])?),
                _ => own,
            });
        }
        attributes.extend(left.attributes);
        let left_count = attributes.len();
        attributes.extend(right.attributes);
        let pairs = LogicalPlanBuilder::from(left.plan.clone()).cross_join(right.plan.clone())?.build()?;
        let pairs = Rows::new(pairs, attributes);
        if let JoinCondition::On(condition) = &join.condition {
            conditions.push(self.row_condition(condition, NameScope::of(&pairs, outer), true)?.expr);
        }
        if conditions.is_empty() {
            if join.kind == JoinType::Inner {
                return Ok(pairs);
            }
            conditions.push(lit(true));
        }
        let mut attributes = pairs.attributes;
        if matches!(join.kind, JoinType::LeftSemi | JoinType::LeftAnti) {
            attributes.truncate(left_count);
        }
        let plan = LogicalPlanBuilder::from(left.plan).join_on(right.plan, join.kind, conditions)?.build()?;
        Ok(Rows::new(plan, attributes))
    }
}

fn shared_names(left: &Rows, right: &Rows) -> Vec<String> {
    let is_shared = |own: &&Attribute| {
        own.is_listed() && right.attributes.iter().any(|other| other.is_listed() && same_name(&own.name, &other.name))
    };
    left.attributes.iter().filter(is_shared).map(|own| own.name.clone()).collect()
}

/// After `USING`, a side's own key is reached only through its table's name.
fn take_key(rows: &mut Rows, name: &String) -> Result<Attribute> {
    let parts = std::slice::from_ref(name);
    let term = lookup(&rows.attributes, parts)?.ok_or_else(|| NameScope::of(rows, None).unknown(parts))?;
    let mut key = Attribute::new(name, term);
    for attribute in &mut rows.attributes {
        if same_name(&attribute.name, name) && attribute.term.expr == key.term.expr {
            attribute.visibility = Visibility::QualifiedOnly;
            key.name = attribute.name.clone();
        }
    }
    Ok(key)
}
