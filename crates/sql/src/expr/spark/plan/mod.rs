//! Turns a syntax tree into a plan. Every column in a plan has a unique name, so only this module resolves names.

mod assignments;
mod calls;
mod commuting;
mod ctes;
pub mod edits;
mod expressions;
mod frames;
mod grouping;
mod headers;
mod inserts;
mod joins;
mod merges;
mod queries;
mod reshaping;
mod rows;
mod scope;
mod select;
mod subqueries;
mod tables;

use std::sync::Arc;

use datafusion::common::DFSchema;
use datafusion::logical_expr::{EmptyRelation, Expr, LogicalPlan, LogicalPlanBuilder, ident};
use deltaglass_core::model::{Column, Schema};
use deltaglass_core::{Result, catch_panic};
use hashbrown::HashSet;

use super::values::Type;
use super::{Catalog, syntax};
use crate::expr::semantics;
use ctes::CteBinding;
use rows::{Attribute, Rows};
use scope::NameScope;

pub use calls::SESSION_FUNCTIONS;

#[derive(Default)]
struct Planner<'a> {
    /// A condition outside a query has no catalog.
    catalog: Option<&'a mut dyn Catalog>,
    author: Author,
    /// The tables of the enclosing `WITH` clauses, the innermost last.
    ctes: Vec<CteBinding>,
    names_given: usize,
    /// The names that scans have been given so far.
    scans: HashSet<String>,
    relations: usize,
    random_calls: usize,
    /// The current time in microseconds, which is the same throughout a query.
    now: i64,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Author {
    #[default]
    User,
    /// The text comes from a table's log, and means what it means to Spark.
    Log,
}

impl<'a> Planner<'a> {
    fn new(catalog: Option<&'a mut dyn Catalog>) -> Self {
        Self { catalog, now: chrono::Utc::now().timestamp_micros(), ..Self::default() }
    }

    /// A number makes the name unique, as in Spark's own plans.
    fn fresh_name(&mut self, stem: &str) -> String {
        self.names_given += 1;
        format!("{}#{}", deltaglass_core::words::clipped(stem, 40), self.names_given)
    }
}

pub fn statement(text: &str, catalog: &mut dyn Catalog) -> Result<LogicalPlan> {
    let statement = syntax::statement(text)?;
    let rows = Planner::new(Some(catalog)).query(&statement.query, None)?.sorted()?;
    let mut taken = HashSet::new();
    let mut columns = Vec::new();
    for Attribute { name, term, .. } in rows.attributes {
        // Arrow would format an interval differently.
        let term = if matches!(term.kind, Type::Interval(..)) { term.cast(&Type::String)? } else { term };
        // Spark lets a header repeat, but JSON and Parquet would lose a column.
        columns.push(term.expr.alias(unique(name, &mut taken)));
    }
    let mut plan = LogicalPlanBuilder::from(semantics::steps::projected(rows.plan, columns)?);
    if statement.is_explain {
        plan = plan.explain(false, statement.is_analyze)?;
    }
    Ok(plan.build()?)
}

fn unique(name: String, taken: &mut HashSet<String>) -> String {
    let mut candidate = name.clone();
    let mut copy = 1;
    while !taken.insert(candidate.clone()) {
        copy += 1;
        candidate = format!("{name}_{copy}");
    }
    candidate
}

/// Plans a condition over a table's columns, which keep their own names.
pub fn condition(text: &str, schema: &Schema) -> Result<Expr> {
    condition_by(Author::User, text, schema)
}

/// Plans a condition from a table's log, such as a constraint, in which text in double quotes is always a string.
pub fn logged_condition(text: &str, schema: &Schema) -> Result<Expr> {
    catch_panic(|| Ok(semantics::simplified(condition_by(Author::Log, text, schema)?, &schema.arrow)?))
}

fn condition_by(author: Author, text: &str, schema: &Schema) -> Result<Expr> {
    let rows = rows_of(schema)?;
    let mut planner = Planner { author, ..Planner::new(None) };
    Ok(planner.row_condition(&syntax::condition(text)?, NameScope::of(&rows, None), false)?.expr)
}

/// Plans a new value for one of a table's columns, in that column's type.
pub fn assignment(text: &str, column: &Column, schema: &Schema) -> Result<Expr> {
    let rows = rows_of(schema)?;
    let value = Planner::new(None).row_term(&syntax::condition(text)?, NameScope::of(&rows, None))?;
    Ok(value.cast(&Type::of_column(column))?.expr)
}

/// Plans the expression of a generated column or of a default. It also returns the type that the expression has.
pub fn logged_value(text: &str, column: &Column, schema: &Schema) -> Result<(Expr, Type)> {
    catch_panic(|| {
        let rows = rows_of(schema)?;
        let mut planner = Planner { author: Author::Log, ..Planner::new(None) };
        let value = planner.row_term(&syntax::condition(text)?, NameScope::of(&rows, None))?;
        let kind = value.kind.clone();
        Ok((semantics::simplified(assignments::by_position(value, column)?.expr, &schema.arrow)?, kind))
    })
}

fn rows_of(schema: &Schema) -> Result<Rows> {
    let mut attributes = Vec::new();
    for column in &schema.columns {
        attributes.push(Attribute::of_column(column, ident(&column.name))?);
    }
    let input = EmptyRelation { produce_one_row: false, schema: Arc::new(DFSchema::try_from(schema.arrow.clone())?) };
    Ok(Rows::new(LogicalPlan::EmptyRelation(input), attributes))
}
