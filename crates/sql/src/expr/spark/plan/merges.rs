//! `MERGE`: a join of the source with the target, and the clauses for each outcome.

use datafusion::common::{DFSchema, JoinType};
use datafusion::logical_expr::utils::{disjunction, split_conjunction};
use datafusion::logical_expr::{BinaryExpr, Expr, LogicalPlanBuilder, Operator};
use deltaglass_core::model::Schema;
use deltaglass_core::{Result, bail, error};

use super::Planner;
use super::assignments::{by_name, column_of, is_default};
use super::edits::{Clause, EditCatalog, Join, RowPlan, Search, numbered_schema};
use super::rows::Rows;
use super::scope::{NameScope, lookup};
use crate::expr::spark::CatalogTable;
use crate::expr::spark::syntax::edit_tree::{Assignment, Merge, MergeAction, MergeClause, Statement};
use crate::expr::spark::term::Term;

struct Sides<'a> {
    target: &'a Rows,
    source: &'a Rows,
    schema: &'a Schema,
}

pub fn plan(
    statement: &Statement,
    merge: &Merge,
    schema: &Schema,
    target: CatalogTable,
    catalog: &mut dyn EditCatalog,
) -> Result<RowPlan> {
    let mut planner = Planner::of_edit(statement, catalog);
    let target = planner.target(target, &statement.target)?;
    let rows = planner.relation(&merge.source, None)?;
    let (source, mut attributes) = planner.source_of(rows)?;
    // What is left to plan reads no other table.
    let Planner { names_given, scans, now, .. } = planner;
    let mut planner = Planner { names_given, scans, now, ..Planner::default() };

    // The source is read only once, so that its random values are the same for every clause.
    let provider = catalog.source(numbered_schema(source.plan.schema().fields()))?;
    let stored = planner.scan(CatalogTable { provider, schema: None, file_column: None }, &[])?;
    for (attribute, column) in attributes.iter_mut().zip(stored.attributes) {
        attribute.term.expr = column.term.expr;
    }
    let stored = Rows::new(stored.plan, attributes);
    let pairs = LogicalPlanBuilder::from(stored.plan.clone()).cross_join(target.plan.clone())?.build()?;
    let pairs = Rows::new(pairs, [&target.attributes[..], &stored.attributes].concat());
    let on = planner.row_condition(&merge.on.expr, NameScope::of(&pairs, None), true)?;

    let sides = Sides { target: &target, source: &stored, schema };
    let matched = planner.clauses_of_merge(&merge.matched, &pairs, &sides)?;
    let not_matched = planner.clauses_of_merge(&merge.not_matched, &stored, &sides)?;
    let not_matched_by_source = planner.clauses_of_merge(&merge.not_matched_by_source, &target, &sides)?;

    let conditions: Vec<Expr> = split_conjunction(&on.expr).into_iter().cloned().collect();
    let keys = conditions.iter().filter_map(|test| key_pair(test, target.plan.schema(), stored.plan.schema()));
    let join = Join { keys: keys.collect(), unmatched: unmatched(&not_matched_by_source) };
    // The source is on the left, since a join keeps that side in memory.
    let kind = if not_matched_by_source.is_empty() { JoinType::Inner } else { JoinType::Right };
    let plan = LogicalPlanBuilder::from(stored.plan).join_on(target.plan, kind, [on.expr])?.build()?;
    let search = Some(Search { plan, conditions, join: Some(join) });
    Ok(RowPlan { source: Some(source), search, matched, not_matched, not_matched_by_source, replaced: None })
}

/// Splits an equality into its side of the target and its side of the source.
fn key_pair(test: &Expr, target: &DFSchema, source: &DFSchema) -> Option<(Expr, Expr)> {
    let Expr::BinaryExpr(BinaryExpr { left, op: Operator::Eq | Operator::IsNotDistinctFrom, right }) = test else {
        return None;
    };
    let is_of = |side: &Expr, schema: &DFSchema| {
        side.any_column_refs()
            && !side.is_volatile()
            && side.column_refs().iter().all(|column| schema.has_column(column))
    };
    let mut orders = [(left, right), (right, left)].into_iter();
    let (own, other) = orders.find(|(own, other)| is_of(own, target) && is_of(other, source))?;
    Some((*own.clone(), *other.clone()))
}

/// A condition that can fail must not be tried on the rows that have a partner.
fn unmatched(clauses: &[Clause]) -> Option<Expr> {
    let is_safe = |test: &Expr| !test.is_volatile() && !Term::condition(test.clone()).may_fail();
    let tests: Option<Vec<Expr>> = clauses.iter().map(|clause| clause.condition.clone().filter(is_safe)).collect();
    Some(disjunction(tests?).unwrap_or(Expr::Literal(false.into(), None)))
}

impl Planner<'_> {
    /// `visible` is what the clauses can read.
    fn clauses_of_merge(&mut self, clauses: &[MergeClause], visible: &Rows, sides: &Sides<'_>) -> Result<Vec<Clause>> {
        let scope = NameScope::of(visible, None);
        let mut planned = Vec::new();
        for MergeClause { condition, action } in clauses {
            let condition = condition.as_ref().map(|condition| self.row_condition(&condition.expr, scope, false));
            let values = match action {
                MergeAction::Delete => None,
                MergeAction::Update(Some(given)) => {
                    Some(self.updated_values(given, sides.target, scope, sides.schema)?)
                }
                MergeAction::Update(None) => Some(updated_by_star(scope, sides)?),
                MergeAction::Insert(Some(given)) => {
                    let given = self.listed_values(given, scope, sides)?;
                    Some(self.inserted_values(given, sides.schema)?)
                }
                MergeAction::Insert(None) => Some(self.inserted_values(star(sides)?, sides.schema)?),
            };
            planned.push(Clause { condition: condition.transpose()?.map(|condition| condition.expr), values });
        }
        Ok(planned)
    }

    fn listed_values(
        &mut self,
        assignments: &[Assignment],
        scope: NameScope<'_>,
        sides: &Sides<'_>,
    ) -> Result<Vec<(usize, Term)>> {
        let mut given = Vec::new();
        for Assignment { path, value } in assignments {
            let (at, fields) = column_of(path, sides.target, sides.schema)?;
            if !fields.is_empty() {
                bail!(Invalid, "INSERT takes whole columns, and {} is a field.", path.join("."));
            }
            if !is_default(value, Some(scope)) {
                given.push((at, by_name(self.row_term(value, scope)?, &sides.schema.columns[at])?));
            }
        }
        Ok(given)
    }
}

/// Pairs each column with the source's of the same name. One that the table computes may be missing there.
fn star(sides: &Sides<'_>) -> Result<Vec<(usize, Term)>> {
    let mut given = Vec::new();
    for (at, column) in sides.schema.columns.iter().enumerate() {
        match lookup(&sides.source.attributes, std::slice::from_ref(&column.name))? {
            Some(value) => given.push((at, by_name(value, column)?)),
            None if column.is_computed() => {}
            None => {
                let error = error!(Invalid, "`*` needs the column {} in the source.", column.name);
                return Err(error.with_hint("Add it there, or list the columns."));
            }
        }
    }
    Ok(given)
}

fn updated_by_star(scope: NameScope<'_>, sides: &Sides<'_>) -> Result<Vec<Option<Expr>>> {
    if std::ptr::eq(scope.rows, sides.target) {
        bail!(Invalid, "a row that the source does not match has no values for `*`.", hint = "List the columns.");
    }
    let mut values = vec![None; sides.schema.columns.len()];
    for (at, value) in star(sides)? {
        let column = &sides.schema.columns[at];
        if column.identity_step().is_some() {
            bail!(Denied, "the identity column {} cannot be updated.", column.name, hint = "List the other columns.");
        }
        values[at] = Some(value.expr);
    }
    Ok(values)
}
