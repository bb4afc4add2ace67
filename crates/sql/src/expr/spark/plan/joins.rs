//! Joins, and the columns that they leave.

use datafusion::common::JoinType;
use datafusion::functions_window::row_number::row_number;
use datafusion::logical_expr::utils::conjunction;
use datafusion::logical_expr::{Expr, ExprFunctionExt, LogicalPlan, LogicalPlanBuilder, WindowFrame, ident, lit};
use deltaglass_core::model::same_name;
use deltaglass_core::{Result, bail};
use itertools::Itertools;

use super::Planner;
use super::calls::sort_key;
use super::rows::{Attribute, Rows, Visibility};
use super::scope::{NameScope, lookup};
use crate::expr::semantics::steps::{filtered, joined, subquery};
use crate::expr::spark::functions::conditions::coalesce;
use crate::expr::spark::functions::{call, library};
use crate::expr::spark::syntax::{CallExpr, ExprKind, Join, JoinCondition, SortKey, TableExpr};
use crate::expr::spark::values::Value;

impl Planner<'_> {
    pub fn join(&mut self, join: &Join, outer: Option<&Rows>) -> Result<Rows> {
        let mut left = self.relation(&join.left, outer)?;
        if let Some(call) = plain_generator(join) {
            let alias = join.right.alias.clone().unwrap_or_default();
            let rows = self.lateral_view(left, call, &alias, join.kind == JoinType::Left, outer);
            return rows.map_err(|error| error.at(join.right.position));
        }
        let mut right = self.relation(&join.right, if join.is_lateral { Some(&left) } else { outer })?;
        if join.is_lateral {
            right.plan = LogicalPlan::Subquery(subquery(right.plan));
        }
        let keys = match &join.condition {
            JoinCondition::Using(names) => names.iter().map(|name| named_keys(&left, &right, name)).try_collect()?,
            JoinCondition::Natural => shared_columns(&left, &right),
            JoinCondition::Nearest { count, order } => return self.nearest(left, right, join.kind, *count, order),
            _ => Vec::new(),
        };
        let mut attributes = Vec::new();
        let mut conditions: Vec<Expr> = Vec::new();
        for [own, other] in keys {
            hide(&mut left, &own);
            hide(&mut right, &other);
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
        let pairs = Rows::new(joined(left.plan.clone(), right.plan.clone(), JoinType::Inner, None)?, attributes);
        if let JoinCondition::On(condition) = &join.condition {
            conditions.push(self.row_condition(condition, NameScope::of(&pairs, outer), true)?.expr);
        }
        let mut attributes = pairs.attributes;
        if matches!(join.kind, JoinType::LeftSemi | JoinType::LeftAnti) {
            attributes.truncate(left_count);
        }
        Ok(Rows::new(joined(left.plan, right.plan, join.kind, conjunction(conditions))?, attributes))
    }

    /// Ranks all the pairs of each left row, and keeps the first `count`.
    fn nearest(&mut self, left: Rows, right: Rows, kind: JoinType, count: usize, order: &SortKey) -> Result<Rows> {
        if !matches!(kind, JoinType::Inner | JoinType::Left) {
            bail!(Invalid, "NEAREST takes an inner or a left join.");
        }
        let [number, rank] = ["number", "rank"].map(|stem| self.fresh_name(stem));
        let numbered = LogicalPlanBuilder::from(left.plan).window([row_number().alias(&number)])?.build()?;
        let pairs = Rows::new(joined(numbered, right.plan, kind, None)?, [left.attributes, right.attributes].concat());
        let key = sort_key(self.row_term(&order.value, NameScope::of(&pairs, None))?, order)?;
        let ranking = row_number().partition_by(vec![ident(number)]).order_by(vec![key]);
        let ranking = ranking.window_frame(WindowFrame::new(Some(true))).build()?.alias(&rank);
        let ranked = LogicalPlanBuilder::from(pairs.plan).window([ranking])?.build()?;
        Ok(Rows::new(filtered(ranked, [ident(rank).lt_eq(lit(count as u64))])?, pairs.attributes))
    }
}

/// Returns the generator of a `LATERAL` join without a condition, which needs no join to be run.
fn plain_generator(join: &Join) -> Option<&CallExpr> {
    let TableExpr::Function(call) = &join.right.source else { return None };
    let has_no_condition = match &join.condition {
        JoinCondition::On(condition) => matches!(condition.form, ExprKind::Literal(Value::Bool(true), _)),
        other => *other == JoinCondition::None,
    };
    (join.is_lateral && has_no_condition && library().is_generator(&call.name)).then_some(call)
}

/// As in Spark, a name that a side has twice means its first column.
fn shared_columns(left: &Rows, right: &Rows) -> Vec<[Attribute; 2]> {
    let first = |rows: &Rows, name: &str| {
        let column = rows.attributes.iter().find(|own| own.is_listed() && same_name(&own.name, name))?;
        Some(Attribute::new(&column.name, column.term.clone()))
    };
    let mut unpaired = right.attributes.iter().filter(|other| other.is_listed()).collect_vec();
    let mut keys = Vec::new();
    for own in left.attributes.iter().filter(|own| own.is_listed()) {
        if let Some(at) = unpaired.iter().position(|other| same_name(&own.name, &other.name)) {
            unpaired.remove(at);
            keys.extend(first(left, &own.name).zip(first(right, &own.name)).map(<[Attribute; 2]>::from));
        }
    }
    keys
}

fn named_keys(left: &Rows, right: &Rows, name: &String) -> Result<[Attribute; 2]> {
    let parts = std::slice::from_ref(name);
    let key = |rows: &Rows| {
        let term = lookup(&rows.attributes, parts)?.ok_or_else(|| NameScope::of(rows, None).unknown(parts))?;
        let column = rows.attributes.iter().find(|own| same_name(&own.name, name) && own.term.expr == term.expr);
        Result::<_>::Ok(Attribute::new(column.map_or(name, |column| &column.name), term))
    };
    Ok([key(left)?, key(right)?])
}

/// After `USING`, a side's own key is reached only through its table's name.
fn hide(rows: &mut Rows, key: &Attribute) {
    for attribute in &mut rows.attributes {
        if same_name(&attribute.name, &key.name) && attribute.term.expr == key.term.expr {
            attribute.visibility = Visibility::QualifiedOnly;
        }
    }
}
