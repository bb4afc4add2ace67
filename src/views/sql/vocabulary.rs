//! The tables, columns and functions that a query can name, found in the background.

use std::sync::Arc;

use deltaglass_core::model::{Definition, Schema, same_name};
use deltaglass_core::{Progress, Result};
use deltaglass_sql::expr::spark;
use deltaglass_sql::sql_text::references::references;
use deltaglass_table::discovery::lakehouse::{self, ListedTable};
use deltaglass_table::{Address, Config, Table};
use itertools::Itertools;

use crate::jobs::{Same, Task};
use crate::session::Cursor;

#[derive(Clone)]
pub struct KnownTable {
    /// The table's folders, joined by dots.
    pub name: String,
    pub is_open: bool,
    /// The schema is read only for the open table and for those that the query names.
    pub schema: Option<Arc<Schema>>,
}

#[derive(Default)]
pub struct Vocabulary {
    pub tables: Vec<KnownTable>,
    pub functions: Arc<Vec<String>>,
}

/// Each part has a task of its own, so that typing a table's name does not list the folder again.
#[derive(Default)]
pub struct VocabularyLoader {
    functions: Task<(), Vec<String>>,
    listed: Task<(Option<Address>, u64), Vec<ListedTable>>,
    open_schema: Task<Same<Definition>, Arc<Schema>>,
    schemas: Task<Vec<Address>, Vec<(Address, Arc<Schema>)>>,
}

impl VocabularyLoader {
    /// Returns what is known so far. Whatever cannot be read is left out, and reported when the query runs.
    pub fn load(&mut self, cursor: &Cursor, folder: Option<&Address>, text: &str) -> Vocabulary {
        let jobs = &cursor.jobs;
        let names = || spark::function_names().sorted().dedup().map(String::from).collect::<Vec<_>>();
        let functions = self.functions.get(jobs, (), move |(), _| Ok(names()));
        let key = (folder.cloned(), cursor.files_generation);
        let config = jobs.config().clone();
        let listed = self.listed.get_queued(jobs, key, move |(folder, _), progress| match folder {
            Some(folder) => Ok(lakehouse::find_tables(&folder, &config, progress)?.tables),
            None => Ok(Vec::new()),
        });
        let listed = listed.latest().cloned().unwrap_or_default();
        let definition = cursor.table.commit(cursor.commit_index).definition.clone().ok();
        let open_schema = definition.and_then(|definition| {
            let load = self.open_schema.get(jobs, Same(definition), |Same(definition), _| definition.schema());
            load.latest().map(|schema| Arc::clone(&**schema))
        });

        let named = Vec::from_iter(references(text).iter().map(|reference| reference.table()));
        let is_named = |table: &&ListedTable| named.iter().any(|name| same_name(name, &table.name));
        let others = listed.iter().filter(is_named).filter(|table| table.root != cursor.table.address());
        let roots = others.map(|table| table.root.clone()).collect();
        let config = jobs.config().clone();
        let schemas = self.schemas.get(jobs, roots, move |roots, progress| schemas_of(roots, &config, progress));
        let schemas = schemas.latest().cloned().unwrap_or_default();

        let open = |name: String| KnownTable { name, is_open: true, schema: open_schema.clone() };
        let mut tables = vec![open("t".into()), open(cursor.table.name())];
        for ListedTable { name, root } in listed.iter() {
            let schema = schemas.iter().find(|(known, _)| known == root).map(|(_, schema)| schema.clone());
            let is_open = *root == cursor.table.address();
            tables.push(if is_open { open(name.clone()) } else { KnownTable { name: name.clone(), is_open, schema } });
        }
        Vocabulary { tables, functions: functions.latest().cloned().unwrap_or_default() }
    }
}

fn schemas_of(roots: Vec<Address>, config: &Config, progress: &Progress) -> Result<Vec<(Address, Arc<Schema>)>> {
    let mut schemas = Vec::new();
    for root in roots {
        let schema = Table::newest(&root, config, progress).and_then(|table| table.latest()?.definition.schema());
        progress.check()?;
        schemas.extend(schema.ok().map(|schema| (root, schema)));
    }
    Ok(schemas)
}
