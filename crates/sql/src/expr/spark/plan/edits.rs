//! Plans a statement that changes rows, as queries that find the rows and clauses that say what becomes of them.
//!
//! The clauses are no part of a query, so that whoever evaluates them can tell which row a failure is about.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Fields, SchemaRef};
use datafusion::catalog::TableProvider;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::utils::split_conjunction;
use datafusion::logical_expr::{Expr, LogicalPlan, ident};
use deltaglass_core::model::Schema;
use deltaglass_core::{Error, Result};
use serde_json::Value;

use super::Planner;
use super::rows::{Rows, Visibility};
use super::scope::NameScope;
use crate::expr::semantics::steps::{filtered, with_columns};
use crate::expr::spark::syntax::edit_tree::{Action, Assignment, InsertedColumns, Statement, Target, Written};
use crate::expr::spark::term::is_subquery;
use crate::expr::spark::values::logged;
use crate::expr::spark::{Catalog, CatalogTable, session};

/// The target's provider has this column, which says where each row is stored. No engine writes a name with a NUL.
pub const PLACE_COLUMN: &str = "\0place";
/// A merge's source gets this column, which numbers its rows from 0.
pub const NUMBER_COLUMN: &str = "\0number";

/// Returns the columns of a source, followed by the [`NUMBER_COLUMN`].
pub fn numbered_schema(source: &Fields) -> SchemaRef {
    let fields = source.iter().map(|field| Field::new(field.name(), field.data_type().clone(), true));
    let number = Field::new(NUMBER_COLUMN, DataType::Int64, true);
    Arc::new(arrow::datatypes::Schema::new(Vec::from_iter(fields.chain([number]))))
}

pub trait EditCatalog: Catalog {
    /// Provides the rows that the statement changes, with a [`PLACE_COLUMN`].
    fn target(&mut self) -> Result<CatalogTable>;

    /// Provides the rows of [`RowPlan::source`], once those have been read. The schema ends in a [`NUMBER_COLUMN`].
    fn source(&mut self, schema: SchemaRef) -> Result<Arc<dyn TableProvider>>;
}

#[derive(Default)]
pub struct RowPlan {
    pub source: Option<Source>,
    pub search: Option<Search>,
    /// These apply to the rows that the search finds, if there is no join or if they have a partner in it.
    pub matched: Vec<Clause>,
    /// These apply to the source's rows that have no partner.
    pub not_matched: Vec<Clause>,
    pub not_matched_by_source: Vec<Clause>,
    /// The condition that every new row must pass, as SQL.
    pub replaced: Option<String>,
}

pub struct Source {
    pub plan: LogicalPlan,
    /// The names by which the user knows its columns.
    pub names: Vec<String>,
}

pub struct Search {
    /// The target's columns keep their names in it. No other column has one of those.
    pub plan: LogicalPlan,
    /// The conditions that every row which is found, or which has a partner, passes. They may read other columns too.
    pub conditions: Vec<Expr>,
    pub join: Option<Join>,
}

pub struct Join {
    /// The values of the target and of the source that partners have in common.
    pub keys: Vec<(Expr, Expr)>,
    /// A row without a partner matters only if it passes this condition. `None` means that any row may.
    pub unmatched: Option<Expr>,
}

/// The first clause whose condition a row passes applies to it.
pub struct Clause {
    pub condition: Option<Expr>,
    /// There is an entry for each column, and it is `None` where the statement gives no value. A delete has none.
    pub values: Option<Vec<Option<Expr>>>,
}

impl Clause {
    pub(super) const DELETE: Self = Self { condition: None, values: None };
}

/// `schema` is the target's.
pub fn plan(statement: &Statement, schema: &Schema, catalog: &mut dyn EditCatalog) -> Result<RowPlan> {
    session::within(statement.zone, || of_action(statement, schema, catalog))
}

fn of_action(statement: &Statement, schema: &Schema, catalog: &mut dyn EditCatalog) -> Result<RowPlan> {
    if let Action::Create(create) = &statement.action {
        let Some(query) = &create.query else { return Ok(RowPlan::default()) };
        return Planner::of_edit(statement, catalog).insert(query, &InsertedColumns::ByPosition, &[], schema);
    }
    // A plain insert needs no readable rows, so this may fail unnoticed.
    let target = catalog.target();
    if let Action::Merge(merge) = &statement.action {
        return super::merges::plan(statement, merge, schema, target?, catalog);
    }
    let mut planner = Planner::of_edit(statement, catalog);
    match &statement.action {
        Action::Insert(insert) => {
            let mut plan = planner.insert(&insert.query, &insert.columns, &insert.partition, schema)?;
            if insert.overwrites {
                let replaced = planner.replaced(insert, schema)?;
                let rows = planner.target(target?, &statement.target)?;
                plan.search = Some(planner.search(rows, replaced.as_ref())?);
                plan.matched.push(Clause::DELETE);
                plan.replaced = replaced.map(|condition| condition.text);
            }
            Ok(plan)
        }
        Action::Update { assignments, filter } => {
            let rows = planner.target(target?, &statement.target)?;
            planner.update(rows, assignments, filter.as_ref(), schema)
        }
        Action::Delete { filter } => {
            let rows = planner.target(target?, &statement.target)?;
            let search = Some(planner.search(rows, filter.as_ref())?);
            Ok(RowPlan { search, matched: vec![Clause::DELETE], ..RowPlan::default() })
        }
        _ => Err(Error::internal("the statement changes no rows.")),
    }
}

/// Returns the fields of the table that a `CREATE TABLE` makes.
pub fn new_fields(statement: &Statement, catalog: &mut dyn Catalog) -> Result<Vec<Value>> {
    let Action::Create(create) = &statement.action else { return Err(Error::internal("no table is created.")) };
    let Some(query) = &create.query else { return Ok(create.fields.clone()) };
    let mut fields = Vec::new();
    for column in session::within(statement.zone, || Planner::new(Some(catalog)).query(query, None))?.attributes {
        let kind =
            logged::of_type(&column.term.kind).map_err(|error| error.context(format_args!("in {}", column.name)));
        fields.push(logged::field(&column.name, kind?));
    }
    Ok(fields)
}

impl<'a> Planner<'a> {
    pub(super) fn of_edit(statement: &Statement, catalog: &'a mut dyn Catalog) -> Self {
        let mut planner = Self::new(Some(catalog));
        planner.define(&statement.with, None);
        planner
    }

    pub(super) fn target(&mut self, table: CatalogTable, target: &Target) -> Result<Rows> {
        let mut rows = self.scan(table, &target.name)?;
        for attribute in &mut rows.attributes {
            if attribute.name == PLACE_COLUMN {
                attribute.visibility = Visibility::ByName;
            }
            if let Some(alias) = &target.alias {
                attribute.qualifier = vec![alias.clone()];
            }
        }
        Ok(rows)
    }

    fn search(&mut self, rows: Rows, filter: Option<&Written>) -> Result<Search> {
        let condition = filter.map(|filter| self.row_condition(&filter.expr, NameScope::of(&rows, None), false));
        let condition = condition.transpose()?.map(|condition| condition.expr);
        let conditions = condition.iter().flat_map(split_conjunction).cloned().collect();
        Ok(Search { plan: filtered(rows.plan, condition)?, conditions, join: None })
    }

    fn update(
        &mut self,
        rows: Rows,
        assignments: &[Assignment],
        filter: Option<&Written>,
        schema: &Schema,
    ) -> Result<RowPlan> {
        let mut values = self.updated_values(assignments, &rows, NameScope::of(&rows, None), schema)?;
        let mut search = self.search(rows, filter)?;
        // Only a query can run a subquery, so each becomes a column of the search.
        let mut subqueries = Vec::new();
        for value in values.iter_mut().flatten() {
            let as_column = |part: Expr| {
                if !is_subquery(&part) {
                    return Ok(Transformed::no(part));
                }
                let name = self.fresh_name("subquery");
                subqueries.push(part.alias(&name));
                Ok(Transformed::new(ident(name), true, TreeNodeRecursion::Jump))
            };
            *value = std::mem::take(value).transform_down(as_column)?.data;
        }
        if !subqueries.is_empty() {
            search.plan = with_columns(search.plan, subqueries)?;
        }
        let matched = vec![Clause { condition: None, values: Some(values) }];
        Ok(RowPlan { search: Some(search), matched, ..RowPlan::default() })
    }
}
