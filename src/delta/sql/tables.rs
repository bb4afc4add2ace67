//! Finds the tables that a query in the DataFusion dialect names, and registers them with DataFusion.

use std::ops::ControlFlow;
use std::sync::Arc;

use deltalake::datafusion::catalog::{MemorySchemaProvider, TableProvider};
use deltalake::datafusion::common::TableReference;
use deltalake::datafusion::datasource::MemTable;
use deltalake::datafusion::prelude::SessionContext;
use deltalake::datafusion::sql::sqlparser::ast::{self, Ident, ObjectName, TableFactor, VisitMut, VisitorMut};

use super::describe;
use super::finder::{Finder, take_version};
use crate::delta::expr::tokens::{self, MARK, Names};
use crate::delta::log::Step;
use crate::delta::model::schema::same_name;
use crate::delta::{Error, Result, Table, TextPosition};

pub fn bind(text: &str, finder: &mut Finder<'_>, session: &SessionContext) -> Result<ast::Statement> {
    let mut words = tokens::translate(&tokens::read(text)?)?;
    let mut binder = Binder { finder, session: None, columns: Names::default(), defined: Vec::new() };
    // The first pass only learns the columns' names, so that the second sees them spelled right.
    binder.visit(&mut tokens::statement(words.clone())?)?;
    tokens::respell(&mut words, &binder.columns);
    let mut statement = tokens::statement(words)?;
    binder.session = Some(session);
    binder.visit(&mut statement)?;
    Ok(statement)
}

struct Binder<'a, 'b> {
    finder: &'a mut Finder<'b>,
    session: Option<&'a SessionContext>,
    columns: Names,
    /// The names that `WITH` clauses define.
    defined: Vec<String>,
}

impl Binder<'_, '_> {
    fn visit(&mut self, statement: &mut ast::Statement) -> Result<()> {
        statement.visit(self).break_value().map_or(Ok(()), Err)
    }

    fn provider(&mut self, table: &Arc<Table>, step: Step, marker: Option<&str>) -> Result<Arc<dyn TableProvider>> {
        let described = match marker {
            Some("history") => describe::history_batch(table)?,
            Some("detail") => describe::detail_batch(&table.snapshot(step)?)?,
            Some("table") => describe::columns_batch(&table.snapshot(step)?)?,
            _ => {
                let provider = self.finder.provider(table, step, marker.map(str::parse).transpose()?)?;
                self.columns.add_columns(&provider.schema.columns);
                return Ok(self.finder.offer(provider));
            }
        };
        self.columns.add(described.schema().fields().iter().map(|field| field.name()));
        Ok(Arc::new(MemTable::try_new(described.schema(), vec![vec![described]])?))
    }

    fn bind_table(&mut self, name: &mut ObjectName, alias: &mut Option<ast::TableAlias>) -> Result<()> {
        let mut parts: Vec<String> = name.0.iter().filter_map(|part| Some(part.as_ident()?.value.clone())).collect();
        let mut marker = parts.pop_if(|last| last.starts_with(MARK)).map(|last| last[1..].to_owned());
        if marker.is_none() {
            marker = take_version(&mut parts).map(|version| format!("v{version}"));
        }
        let is_defined = matches!(&parts[..], [only] if self.defined.iter().any(|defined| same_name(defined, only)));
        let needs_history = !matches!(marker.as_deref(), None | Some("detail" | "table"));
        let (table, step) = match self.finder.find(&parts, needs_history) {
            Err(_) if is_defined && marker.is_none() => return Ok(()),
            found => found?,
        };
        let provider = self.provider(&table, step, marker.as_deref())?;
        let Some(session) = self.session else { return Ok(()) };

        let reference = match (&parts[..], &marker) {
            ([only], None) => TableReference::bare(&**only),
            ([folder, last], None) => {
                if let Some(catalog) = session.catalog("datafusion").filter(|catalog| catalog.schema(folder).is_none())
                {
                    catalog.register_schema(folder, Arc::new(MemorySchemaProvider::new()))?;
                }
                TableReference::partial(&**folder, &**last)
            }
            _ => {
                let unique = format!("{}@{}", parts.join("."), marker.unwrap_or_default());
                let short = Ident::with_quote('`', parts.pop().unwrap_or_default());
                alias.get_or_insert(ast::TableAlias { explicit: true, name: short, columns: Vec::new(), at: None });
                *name = vec![Ident::with_quote('`', &unique)].into();
                TableReference::bare(unique)
            }
        };
        session.deregister_table(reference.clone())?;
        session.register_table(reference, provider)?;
        Ok(())
    }
}

impl VisitorMut for Binder<'_, '_> {
    type Break = Error;

    fn pre_visit_query(&mut self, query: &mut ast::Query) -> ControlFlow<Error> {
        self.defined
            .extend(query.with.iter().flat_map(|with| &with.cte_tables).map(|table| table.alias.name.value.clone()));
        ControlFlow::Continue(())
    }

    fn pre_visit_table_factor(&mut self, factor: &mut TableFactor) -> ControlFlow<Error> {
        let TableFactor::Table { name, alias, args: None, .. } = factor else { return ControlFlow::Continue(()) };
        let start = name.0.first().and_then(|part| part.as_ident()).map(|first| first.span.start);
        match self.bind_table(name, alias) {
            Ok(()) => ControlFlow::Continue(()),
            Err(error) => ControlFlow::Break(Error { position: start.map(TextPosition::from), ..error }),
        }
    }
}
