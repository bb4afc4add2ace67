//! Finds the tables that a query names, and registers them with DataFusion.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;

use deltalake::datafusion::catalog::{MemorySchemaProvider, TableProvider};
use deltalake::datafusion::common::TableReference;
use deltalake::datafusion::datasource::MemTable;
use deltalake::datafusion::prelude::SessionContext;
use deltalake::datafusion::sql::sqlparser::ast::{self, Ident, ObjectName, TableFactor, VisitMut, VisitorMut};
use hashbrown::HashMap;

use super::describe;
use super::provider::Provider;
use crate::delta::catalog::{lakehouse, location};
use crate::delta::expr::Dialect;
use crate::delta::expr::tokens::{self, MARK, Names};
use crate::delta::log::Step;
use crate::delta::model::schema::{same_name, unknown_name};
use crate::delta::{Error, Progress, Result, Table, TextPosition, Warnings};

/// The tables that a query can name.
#[derive(Clone, Default)]
pub struct Scope {
    /// Goes by `t` and by its own name, at this step.
    pub open: Option<(Arc<Table>, Step)>,
    /// A folder of tables, which go by their folders' names.
    pub folder: Option<PathBuf>,
    pub dialect: Dialect,
}

pub fn bind(
    text: &str,
    scope: &Scope,
    session: &SessionContext,
    progress: &Progress,
) -> Result<(ast::Statement, Vec<Warnings>)> {
    let mut words = tokens::translate(&tokens::read(text)?)?;
    let mut binder = Binder {
        scope,
        progress,
        session: None,
        opened: HashMap::new(),
        columns: Names::default(),
        defined: Vec::new(),
        warnings: Warnings::default(),
    };
    // The first pass only learns the columns' names, so that the second sees them spelled right.
    binder.visit(&mut tokens::statement(words.clone())?)?;
    tokens::respell(&mut words, &binder.columns);
    let mut statement = tokens::statement(words)?;
    binder.session = Some(session);
    binder.visit(&mut statement)?;
    let tables = binder.opened.values().chain(scope.open.as_ref().map(|(table, _)| table));
    let warnings = tables.map(|table| table.store.warnings.clone());
    Ok((statement, [binder.warnings.clone()].into_iter().chain(warnings).collect()))
}

struct Binder<'a> {
    scope: &'a Scope,
    progress: &'a Progress,
    session: Option<&'a SessionContext>,
    opened: HashMap<PathBuf, Arc<Table>>,
    columns: Names,
    /// The names that `WITH` clauses define.
    defined: Vec<String>,
    warnings: Warnings,
}

impl Binder<'_> {
    fn visit(&mut self, statement: &mut ast::Statement) -> Result<()> {
        statement.visit(self).break_value().map_or(Ok(()), Err)
    }

    fn find(&mut self, parts: &[String]) -> Result<(Arc<Table>, Step)> {
        let name = parts.join(".");
        let open = self.scope.open.as_ref();
        if let Some(open) = open.filter(|(table, _)| same_name(&name, "t") || same_name(&name, &table.name())) {
            return Ok(open.clone());
        }
        let root = match parts {
            [format, path] if same_name(format, "delta") && path.contains(['/', '\\']) => {
                location::find_table(path)?.root
            }
            _ => {
                let listed = self
                    .scope
                    .folder
                    .as_ref()
                    .map(|folder| lakehouse::find_tables(folder, self.progress))
                    .transpose()?;
                let listed = listed.map(|found| found.tables).unwrap_or_default();
                let exact = listed.iter().find(|table| table.name == name);
                let Some(table) = exact.or_else(|| listed.iter().find(|table| same_name(&table.name, &name))) else {
                    let own = open.map(|(table, _)| table.name());
                    let known = listed.iter().map(|table| &*table.name).chain(own.as_deref()).chain(open.map(|_| "t"));
                    return Err(unknown_name("table", &name, known));
                };
                table.root.clone()
            }
        };
        if let Some(open) = open.filter(|(table, _)| table.root() == root) {
            return Ok(open.clone());
        }
        if !self.opened.contains_key(&root) {
            self.opened.insert(root.clone(), Table::at(&root, self.progress)?);
        }
        Ok((self.opened[&root].clone(), self.opened[&root].last_step()))
    }

    fn provider(&mut self, table: &Arc<Table>, step: Step, marker: Option<&str>) -> Result<Arc<dyn TableProvider>> {
        let described = match marker {
            Some("history") => describe::history_batch(table)?,
            Some("detail") => describe::detail_batch(&table.snapshot(step)?)?,
            Some("table") => describe::columns_batch(&table.snapshot(step)?)?,
            _ => {
                let found = marker.map(|at| table.find(at.parse()?)).transpose()?;
                let snapshot = table.snapshot(found.as_ref().map_or(step, |found| found.step))?;
                let caveat = snapshot.definition.protocol.caveat().map(Into::into);
                for warning in found.and_then(|found| found.warning).into_iter().chain(caveat) {
                    self.warnings.add(warning);
                }
                self.columns.add_columns(&snapshot.definition.readable_schema()?.columns);
                return Ok(Arc::new(Provider::new(&snapshot, self.progress)?));
            }
        };
        self.columns.add(described.schema().fields().iter().map(|field| field.name()));
        Ok(Arc::new(MemTable::try_new(described.schema(), vec![vec![described]])?))
    }

    fn bind_table(&mut self, name: &mut ObjectName, alias: &mut Option<ast::TableAlias>) -> Result<()> {
        let mut parts: Vec<String> = name.0.iter().filter_map(|part| Some(part.as_ident()?.value.clone())).collect();
        let mut marker = parts.pop_if(|last| last.starts_with(MARK)).map(|last| last[1..].to_owned());
        // Spark's short form, `orders@v12`.
        if marker.is_none()
            && let Some(last) = parts.last_mut()
            && let Some(at) = last.rfind("@v").filter(|&at| last[at + 2..].parse::<u64>().is_ok())
        {
            marker = Some(last.split_off(at)[1..].to_owned());
        }
        let is_defined = matches!(&parts[..], [only] if self.defined.iter().any(|defined| same_name(defined, only)));
        let (table, step) = match self.find(&parts) {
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

impl VisitorMut for Binder<'_> {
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
