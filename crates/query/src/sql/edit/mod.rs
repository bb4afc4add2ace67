//! Runs a statement that changes rows, as far as knowing the changes. Writing them is another crate's job.

mod clauses;
mod collector;
mod computed;
pub mod handmade;
mod reach;

use std::sync::{Arc, OnceLock};

use arrow::datatypes::SchemaRef;
use datafusion::catalog::TableProvider;
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder};
use datafusion::prelude::DataFrame;
use deltaglass_core::model::Zone;
use deltaglass_core::model::{At, Schema};
use deltaglass_core::words::count;
use deltaglass_core::{Error, Progress, Result, Warnings, bail, catch_panic};
use deltaglass_sql::expr::spark::edit_tree::Statement;
use deltaglass_sql::expr::spark::edits::{self, EditCatalog, NUMBER_COLUMN, PLACE_COLUMN, RowPlan, Search};
use deltaglass_sql::expr::spark::{Catalog, CatalogTable, Listing, Recursion};
use deltaglass_table::{FileId, Snapshot, Table};
use hashbrown::HashSet;
use serde_json::Value;

use super::provider::{FILE_COLUMN, Provider};
use super::{Query, QueryScope, TableResolver, produced, session};
use crate::diff::Changes;
use crate::rows::{Filter, RowPositions, RowSource, Spool};
use collector::Collector;

pub use computed::HighWaterMark;

/// What a statement does to the rows of a table.
pub struct EditedRows {
    pub changes: Changes,
    pub places: RowPositions,
    pub marks: Vec<HighWaterMark>,
    pub source_rows: u64,
    /// The rows that a merge updated and deleted because no source row matched them.
    pub not_matched_by_source: [u64; 2],
    /// The files that could hold a row which matters, and a filter that passes every such row.
    pub read_files: Vec<FileId>,
    pub read_filter: Option<Arc<Filter>>,
    /// Whether the changes are the same whatever rows the table has.
    pub is_blind: bool,
    /// The condition that every new row must pass, since it chose the rows that they replace.
    pub replaced: Option<String>,
}

/// Finds a statement's tables, each at one version however often it is named.
pub struct Editor<'a> {
    finder: TableResolver<'a>,
    /// This is `None` for a table that does not exist yet.
    target: Option<Snapshot>,
    /// Whether a query of the statement reads the target's latest rows.
    reads_target: bool,
    source: Arc<OnceLock<Spool>>,
}

impl<'a> Editor<'a> {
    pub fn new(scope: &'a QueryScope, progress: &'a Progress) -> Self {
        Self { finder: TableResolver::new(scope, progress), target: None, reads_target: false, source: Arc::default() }
    }

    pub fn find(&mut self, name: &[String]) -> Result<Arc<Table>> {
        Ok(self.finder.find(name, true)?.0)
    }

    /// The warnings from planning and from each table that was read.
    pub fn warnings(&self) -> Vec<String> {
        self.finder.warnings().iter().flat_map(Warnings::all).collect()
    }

    pub fn new_fields(&mut self, statement: &Statement) -> Result<Vec<Value>> {
        catch_panic(|| edits::new_fields(statement, self))
    }

    pub fn run(
        &mut self,
        statement: &Statement,
        target: Option<&Snapshot>,
        schema: &Arc<Schema>,
    ) -> Result<EditedRows> {
        self.target = target.cloned();
        catch_panic(|| {
            let plan = edits::plan(statement, schema, self)?;
            self.run_plan(&plan, schema, statement.zone)
        })
    }

    fn run_plan(&self, plan: &RowPlan, schema: &Arc<Schema>, zone: Zone) -> Result<EditedRows> {
        let progress = self.finder.progress;
        let mut collector = Collector::new(plan, self.target.as_ref(), schema, zone, progress)?;
        let is_merge = plan.search.as_ref().is_some_and(|search| search.join.is_some());
        if let Some(source) = &plan.source {
            let query = self.start(source.plan.clone())?;
            let mut rows = Spool::new(edits::numbered_schema(query.schema.fields()));
            let (limit, mut seen) = (self.finder.scope.max_source_rows, 0);
            query.stream(u64::MAX, &mut |batch| {
                seen += batch.num_rows() as u64;
                if seen > limit {
                    bail!(OverLimit, "a statement here brings at most {}.", count(limit, "row"), hint = "Use fewer.");
                }
                let batch = collector.number(batch)?;
                if is_merge { rows.push(batch) } else { collector.add_unmatched(&batch) }
            })?;
            self.source.get_or_init(|| rows);
        }
        let mut reach = Some(Expr::Literal(false.into(), None));
        if let Some(search) = &plan.search {
            reach = reach::of(search, self.source.get(), schema)?;
            let found = self.start(with_needed_columns(plan, search, reach.clone(), schema)?)?;
            found.stream(u64::MAX, &mut |batch| collector.add_found(&batch))?;
        }
        for batch in self.source.get().filter(|_| !plan.not_matched.is_empty()).into_iter().flat_map(Spool::batches) {
            collector.add_unmatched(&batch?)?;
        }
        let read_filter = reach.filter(|_| !self.reads_target).map(|reach| reach::filter(reach, schema)).transpose()?;
        let mut read_files = self.target.iter().flat_map(Snapshot::file_ids).collect();
        if let (Some(filter), Some(target)) = (&read_filter, &self.target) {
            read_files = filter.skip(&target.table, schema, read_files, progress)?.kept;
        }
        Ok(EditedRows {
            read_files,
            read_filter: read_filter.map(Arc::new),
            is_blind: plan.search.is_none() && !self.reads_target,
            replaced: plan.replaced.clone(),
            ..collector.finish()?
        })
    }

    fn start(&self, plan: LogicalPlan) -> Result<Query> {
        Query::of(DataFrame::new(session(&self.finder.scope.config)?.state(), plan), self.finder.progress)
    }
}

/// Narrows the search to the rows within reach, and to the columns that the clauses read.
fn with_needed_columns(plan: &RowPlan, search: &Search, reach: Option<Expr>, schema: &Schema) -> Result<LogicalPlan> {
    let mut needed: HashSet<&str> = HashSet::from([PLACE_COLUMN, NUMBER_COLUMN]);
    for clause in plan.matched.iter().chain(&plan.not_matched_by_source) {
        let expressions = clause.condition.iter().chain(clause.values.iter().flatten().flatten());
        needed.extend(expressions.flat_map(Expr::column_refs).map(|column| column.name.as_str()));
        if clause.values.is_some() {
            needed.extend(schema.columns.iter().map(|column| column.name.as_str()));
        }
    }
    let mut rows = LogicalPlanBuilder::from(search.plan.clone());
    if let Some(reach) = reach.filter(|_| search.join.is_some()) {
        rows = rows.filter(reach)?;
    }
    let columns = search.plan.schema().columns().into_iter().filter(|column| needed.contains(column.name.as_str()));
    Ok(rows.project(columns.map(Expr::Column))?.build()?)
}

impl Catalog for Editor<'_> {
    fn rows(&mut self, table: &[String], at: Option<At>) -> Result<CatalogTable> {
        let rows = self.finder.rows(table, at)?;
        if let (Some(target), None) = (&self.target, at) {
            // A name that ends in a version is not found, and means rows that no writer can change.
            self.reads_target |=
                self.finder.find(table, false).is_ok_and(|(read, _)| read.root() == target.table.root());
        }
        Ok(rows)
    }

    fn changes(&mut self, table: &[String], from: At, to: At) -> Result<CatalogTable> {
        self.finder.changes(table, from, to)
    }

    fn listing(&mut self, listing: &Listing) -> Result<CatalogTable> {
        self.finder.listing(listing)
    }

    fn namespace(&mut self) -> [String; 2] {
        self.finder.namespace()
    }

    fn recursion(&mut self, recursion: Recursion) -> Result<CatalogTable> {
        self.finder.recursion(recursion)
    }
}

impl EditCatalog for Editor<'_> {
    fn target(&mut self) -> Result<CatalogTable> {
        let target = self.target.as_ref().ok_or_else(|| Error::internal("a new table has no rows to search."))?;
        let provider = Provider::new(target, self.finder.progress)?.with_file_column().with_place_column();
        let schema = Some(provider.schema.clone());
        Ok(CatalogTable { schema, provider: Arc::new(provider), file_column: Some(FILE_COLUMN) })
    }

    fn source(&mut self, schema: SchemaRef) -> Result<Arc<dyn TableProvider>> {
        let source = self.source.clone();
        let progress = self.finder.progress.clone();
        produced::table(schema, move |visit| {
            let rows = source.get().ok_or_else(|| Error::internal("a merge began before its source was read."))?;
            rows.stream(0..rows.count(), &progress, visit)
        })
    }
}
