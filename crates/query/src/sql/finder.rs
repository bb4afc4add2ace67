//! Resolves a name in a query to a table.

use std::sync::Arc;

use datafusion::catalog::TableProvider;
use deltaglass_core::model::schema::unknown_name;
use deltaglass_core::model::{At, Column, Schema, same_name};
use deltaglass_core::{Progress, Result, Version, Warnings, bail, error, words};
use deltaglass_table::discovery::lakehouse::{self, ListedTable};
use deltaglass_table::discovery::location;
use deltaglass_table::unity::CatalogName;
use deltaglass_table::{Address, CommitIndex, Config, Snapshot, Table, plain};
use hashbrown::HashMap;

use super::bundles::Bundled;
use super::provider::Provider;
use crate::diff::align;

/// These are Spark's names for the catalog and the schema that it starts with.
pub const DEFAULT_NAMESPACE: [&str; 2] = ["spark_catalog", "default"];

/// The tables that a query can name.
#[derive(Clone)]
pub struct QueryScope {
    pub config: Config,
    /// The open table and its selected commit. A query names it `t`, or by its own name.
    pub open: Option<(Arc<Table>, CommitIndex)>,
    /// Stands in for the open table in a query for Spark, if only Spark can read it. No version means the latest.
    pub unopened: Option<(CatalogName, Option<Version>)>,
    /// A folder of tables, which a query names by their folders' names.
    pub folder: Option<Address>,
    /// The names for the open table's columns, if they are not those at its selected commit.
    pub names: Option<Arc<Schema>>,
    /// Whether a statement may reach only the folder's tables, and nothing by a path.
    pub is_confined: bool,
    /// An edit whose source has more rows is refused, without reading the rest.
    pub max_source_rows: u64,
}

impl QueryScope {
    /// Returns a scope in which a query can name a table only by its path.
    pub fn new(config: &Config) -> Self {
        Self {
            config: config.clone(),
            open: None,
            unopened: None,
            folder: None,
            names: None,
            is_confined: false,
            max_source_rows: u64::MAX,
        }
    }

    /// Call this before following any path that a statement gives.
    pub fn allow_path(&self, path: &str) -> Result<()> {
        if self.is_confined {
            bail!(
                Denied,
                "a sandbox reaches nothing by a path, such as `{}`.",
                words::clipped(path, 80),
                hint = "Name one of its tables. SHOW TABLES lists them."
            );
        }
        Ok(())
    }

    pub fn of_table(table: &Arc<Table>, commit_index: CommitIndex) -> Self {
        Self { open: Some((table.clone(), commit_index)), ..Self::new(&table.store.config) }
    }

    pub fn open_called(&self, name: &str) -> Option<&(Arc<Table>, CommitIndex)> {
        self.open.as_ref().filter(|(table, _)| same_name(name, "t") || same_name(name, &table.name()))
    }

    /// Returns the catalog or schema that completes a name of fewer than three parts, if the tables are in a catalog.
    pub fn catalog_folder(&self) -> Option<CatalogName> {
        let schema = self.open.as_ref().and_then(|(table, _)| table.store.catalog_name()?.parent());
        schema.or_else(|| self.folder.as_ref()?.as_catalog_name().cloned())
    }
}

pub struct TableResolver<'a> {
    pub scope: &'a QueryScope,
    pub progress: &'a Progress,
    opened: HashMap<Address, Arc<Table>>,
    listed: Option<Vec<ListedTable>>,
    warnings: Warnings,
    /// The query in lower case, if the columns that it does not name are to be bundled.
    named_in: Option<String>,
    pub has_bundled: bool,
}

impl<'a> TableResolver<'a> {
    pub fn new(scope: &'a QueryScope, progress: &'a Progress) -> Self {
        Self {
            scope,
            progress,
            opened: HashMap::new(),
            listed: None,
            warnings: Warnings::default(),
            named_in: None,
            has_bundled: false,
        }
    }

    /// Bundles the columns that the query text `named_in` does not name. `None` turns bundling off.
    pub fn bundle_all_but(&mut self, named_in: Option<&str>) {
        self.named_in = named_in.map(str::to_lowercase);
    }

    pub fn offer(&mut self, provider: Provider) -> Arc<dyn TableProvider> {
        // A name with a quote is escaped in the query, so a text search would miss it.
        let is_named = |column: &Column, text: &str| {
            column.name.contains(['`', '"', '\'', '\\', '\0']) || text.contains(&column.name.to_lowercase())
        };
        match self.named_in.as_ref().and_then(|text| Bundled::of(&provider, |column| is_named(column, text))) {
            Some(bundled) => {
                self.has_bundled = true;
                Arc::new(bundled)
            }
            None => Arc::new(provider),
        }
    }

    /// Returns the warnings from planning and from each table.
    pub fn warnings(&self) -> Vec<Warnings> {
        let tables = self.opened.values().chain(self.scope.open.as_ref().map(|(table, _)| table));
        [self.warnings.clone()].into_iter().chain(tables.map(|table| table.store.warnings.clone())).collect()
    }

    fn listed(&mut self) -> Result<Vec<ListedTable>> {
        let folder = self.scope.catalog_folder().map(Address::Catalog).or(self.scope.folder.clone());
        if let (None, Some(folder)) = (&self.listed, &folder) {
            self.listed = Some(lakehouse::find_tables(folder, &self.scope.config, self.progress)?.tables);
        }
        Ok(self.listed.clone().unwrap_or_default())
    }

    /// Returns the names of the folder's tables and of the open table.
    pub fn names(&mut self) -> Result<Vec<String>> {
        let listed = self.listed()?;
        let open = self.scope.open.iter().map(|(table, _)| table);
        let outside = open.filter(|table| listed.iter().all(|listed| listed.root != table.address()));
        let outside: Vec<String> = outside.map(|table| table.name()).collect();
        Ok(listed.into_iter().map(|listed| listed.name).chain(outside).collect())
    }

    /// Returns the table and the commit that its bare name means. Without `needs_history`, it may hold no other commit.
    pub fn find(&mut self, parts: &[String], needs_history: bool) -> Result<(Arc<Table>, CommitIndex)> {
        let (table, commit_index) = self.find_part(parts)?;
        if !needs_history || !table.is_partial {
            return Ok((table, commit_index));
        }
        let known = self.opened.get(&table.address()).unwrap_or(&table);
        let whole = known.whole(self.progress)?;
        self.opened.insert(table.address(), whole.clone());
        let commit_index = whole.find(At::Version(table.version(commit_index)))?.commit_index;
        Ok((whole, commit_index))
    }

    fn find_part(&mut self, parts: &[String]) -> Result<(Arc<Table>, CommitIndex)> {
        let name = parts.join(".");
        if let Some(open) = self.scope.open_called(&name) {
            return Ok(open.clone());
        }
        // Outside a catalog, Spark's own names for its catalog and schema stand for the folder, unless it has them too.
        if let [first, rest @ ..] = parts
            && !rest.is_empty()
            && DEFAULT_NAMESPACE.iter().any(|own| same_name(own, first))
            && self.scope.catalog_folder().is_none()
            && !self.listed()?.iter().any(|table| same_name(&table.name, &name))
        {
            return self.find_part(rest);
        }
        let open = self.scope.open.as_ref();
        let root = match parts {
            [format, path] if same_name(format, "delta") && path.contains(['/', '\\']) => {
                self.scope.allow_path(path)?;
                location::find_table(path, &self.scope.config, self.progress)?.root
            }
            [format, path] if same_name(format, "parquet") && path.contains(['/', '\\', '.']) => {
                self.scope.allow_path(path)?;
                let address = location::typed_address(path)?;
                return self
                    .parquet(&address)?
                    .ok_or_else(|| error!(Missing, "there is no Parquet file at {address}."));
            }
            _ if let Some(folder) = self.scope.catalog_folder() => {
                Address::Catalog(folder.resolve(parts).ok_or_else(|| {
                    error!(Invalid, "`{name}` names no table in {folder}.", hint = "Write catalog.schema.table.")
                })?)
            }
            _ => {
                let listed = self.listed()?;
                let is_meant = |folder: &Address| same_name(&name, "t") || folder.name().is_some_and(|own| own == name);
                if let Some(folder) = self.scope.folder.clone().filter(|folder| listed.is_empty() && is_meant(folder))
                    && let Some(found) = self.parquet(&folder)?
                {
                    return Ok(found);
                }
                let exact = listed.iter().find(|table| table.name == name);
                let Some(table) = exact.or_else(|| listed.iter().find(|table| same_name(&table.name, &name))) else {
                    let own = open.map(|(table, _)| table.name());
                    let known = listed.iter().map(|table| &*table.name).chain(own.as_deref()).chain(open.map(|_| "t"));
                    return Err(unknown_name("table", &name, known));
                };
                table.root.clone()
            }
        };
        let open_at = |address: &Address| open.filter(|(table, _)| table.address() == *address).cloned();
        if let Some(open) = open_at(&root) {
            return Ok(open);
        }
        if !self.opened.contains_key(&root) {
            let table = Table::newest(&root, &self.scope.config, self.progress)?;
            if let Some(caveat) = table.caveat() {
                self.warnings.add(format!("{name}: {caveat}"));
            }
            self.opened.insert(root.clone(), table);
        }
        let table = &self.opened[&root];
        // The catalog may report the table under a name that is written differently.
        Ok(open_at(&table.address()).unwrap_or_else(|| (table.clone(), table.last_index())))
    }

    fn parquet(&mut self, address: &Address) -> Result<Option<(Arc<Table>, CommitIndex)>> {
        let table = plain::open(address, &self.scope.config, self.progress)?;
        self.opened.extend(table.clone().map(|table| (address.clone(), table)));
        Ok(table.map(|table| (table, CommitIndex::FIRST)))
    }

    /// Provides the rows at `at` if it is given, and otherwise at `commit_index`.
    pub fn provider(&self, table: &Arc<Table>, commit_index: CommitIndex, at: Option<At>) -> Result<Provider> {
        let provider = Provider::new(&self.snapshot(table, commit_index, at)?, self.progress)?;
        let is_open = self.scope.open.as_ref().is_some_and(|(open, _)| Arc::ptr_eq(open, table));
        match &self.scope.names {
            Some(names) if is_open && at.is_none() => {
                let schema = align::renamed(&provider.schema, names);
                Ok(provider.reading(schema.into()))
            }
            _ => Ok(provider),
        }
    }

    /// Returns the snapshot at `at` if it is given, and otherwise at `commit_index`.
    pub fn snapshot(&self, table: &Arc<Table>, commit_index: CommitIndex, at: Option<At>) -> Result<Snapshot> {
        let found = at.map(|at| table.find(at)).transpose()?;
        let snapshot = table.snapshot(found.as_ref().map_or(commit_index, |found| found.commit_index))?;
        if let Some(warning) = found.and_then(|found| found.warning) {
            self.warnings.add(warning);
        }
        Ok(snapshot)
    }
}

/// Takes the version off Spark's short form, `orders@v12`.
pub fn take_version(parts: &mut [String]) -> Option<u64> {
    let last = parts.last_mut()?;
    let (name, version) = last.rsplit_once("@v")?;
    let version = version.parse().ok()?;
    last.truncate(name.len());
    Some(version)
}
