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
mod map_keys;
mod merges;
mod outer_aggregates;
mod queries;
mod reshaping;
mod rows;
mod scope;
mod select;
mod session_functions;
mod stars;
mod subqueries;
mod tables;
mod time_windows;

use std::sync::Arc;

use datafusion::common::DFSchema;
use datafusion::logical_expr::{EmptyRelation, Expr, LogicalPlan, LogicalPlanBuilder, ident};
use deltaglass_core::model::{Column, Schema, Zone};
use deltaglass_core::{Result, bail, catch_panic};
use hashbrown::HashSet;

use super::term::Term;
use super::values::Type;
use super::values::collations::Collation;
use super::{Catalog, session, syntax};
use crate::expr::semantics;
use ctes::CteBinding;
use rows::{Attribute, Rows};
use scope::NameScope;

pub use session_functions::SESSION_FUNCTIONS;
pub use tables::METADATA_PREFIX;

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
    /// The calls so far that draw random values, without a seed and with one.
    random_calls: usize,
    seeded_calls: usize,
    /// The aggregates that subqueries take over the rows around them, each with the name by which it is read.
    outer_aggregates: Vec<(Expr, String)>,
    /// The columns of the queries that lie two or more out from the subquery in hand.
    further_out: Vec<rows::Attribute>,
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

/// `zone` is the session's time zone, unless the text sets its own.
pub fn statement(text: &str, zone: Zone, catalog: &mut dyn Catalog) -> Result<LogicalPlan> {
    let (zone, text) = syntax::take_zone(text, zone)?;
    session::within(zone, || query(&text, catalog))
}

fn query(text: &str, catalog: &mut dyn Catalog) -> Result<LogicalPlan> {
    let statement = syntax::statement(text)?;
    let rows = Planner::new(Some(catalog)).query(&statement.query, None)?.sorted()?;
    let mut taken = HashSet::new();
    let mut columns = Vec::new();
    for Attribute { name, term, .. } in rows.attributes {
        let term = as_result(term).map_err(|error| error.context(format_args!("in `{name}`")))?;
        // Spark lets a header repeat, but JSON and Parquet would lose a column.
        columns.push(term.expr.alias(unique(name, &mut taken)));
    }
    let mut plan = LogicalPlanBuilder::from(semantics::steps::projected(rows.plan, columns)?);
    if statement.is_explain {
        plan = plan.explain(false, statement.is_analyze)?;
    }
    Ok(plan.build()?)
}

/// Gives intervals as text, since Arrow would format them differently.
fn as_result(term: Term) -> Result<Term> {
    let is_lost = |kind: &Type| matches!(kind, Type::Time(_) | Type::Collated(Collation { is_declared: false, .. }));
    if let Some(kind) = term.kind.find(is_lost) {
        bail!(Unsupported, "a result cannot have the type {kind}.", hint = "Write CAST(… AS STRING) around it.");
    }
    let is_interval = |kind: &Type| matches!(kind, Type::Interval(..) | Type::CalendarInterval).then_some(Type::String);
    let shown = term.kind.replaced(is_interval);
    term.cast(&shown)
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
pub fn condition(text: &str, schema: &Schema, zone: Zone) -> Result<Expr> {
    session::within(zone, || condition_by(Author::User, text, schema))
}

/// Plans a condition from a table's log, such as a constraint, in which text in double quotes is always a string.
pub fn logged_condition(text: &str, schema: &Schema, zone: Zone) -> Result<Expr> {
    let planned = || session::within(zone, || condition_by(Author::Log, text, schema));
    catch_panic(|| Ok(semantics::simplified(planned()?, &schema.arrow)?))
}

fn condition_by(author: Author, text: &str, schema: &Schema) -> Result<Expr> {
    let rows = rows_of(schema)?;
    let mut planner = Planner { author, ..Planner::new(None) };
    Ok(planner.row_condition(&syntax::condition(text)?, NameScope::of(&rows, None), false)?.expr)
}

/// Plans the expression of a generated column or of a default. It also returns the type that the expression has.
pub fn logged_value(text: &str, column: &Column, schema: &Schema, zone: Zone) -> Result<(Expr, Type)> {
    let planned = || {
        let rows = rows_of(schema)?;
        let mut planner = Planner { author: Author::Log, ..Planner::new(None) };
        let value = planner.row_term(&syntax::condition(text)?, NameScope::of(&rows, None))?;
        let kind = value.kind.clone();
        Ok((semantics::simplified(assignments::by_position(value, column)?.expr, &schema.arrow)?, kind))
    };
    catch_panic(|| session::within(zone, planned))
}

fn rows_of(schema: &Schema) -> Result<Rows> {
    let mut attributes = Vec::new();
    for column in &schema.columns {
        attributes.push(Attribute::of_column(column, ident(&column.name))?);
    }
    let input = EmptyRelation { produce_one_row: false, schema: Arc::new(DFSchema::try_from(schema.arrow.clone())?) };
    Ok(Rows::new(LogicalPlan::EmptyRelation(input), attributes))
}
