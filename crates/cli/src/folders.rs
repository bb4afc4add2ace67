//! Runs a command on a table, or on each table of a folder.

use std::sync::Arc;

use deltaglass_core::{Error, ErrorKind, Result, catch_panic, error, words};
use deltaglass_table::discovery::lakehouse::{self, ListedTable};
use deltaglass_table::discovery::location;
use deltaglass_table::{LogRange, Table};

use crate::terminal::Terminal;

/// The results of a command, one for each table on which it succeeded.
pub struct TableResults<T> {
    pub results: Vec<T>,
    pub is_folder: bool,
    failed: Vec<String>,
}

/// In a folder, each printed line names its table, and a failure stops only that table.
pub fn each_table<T>(
    text: &str,
    terminal: &mut Terminal,
    mut visit: impl FnMut(Arc<Table>, &mut Terminal) -> Result<T>,
) -> Result<TableResults<T>> {
    let mut visit = |table: Arc<Table>, terminal: &mut Terminal| {
        crate::warn_of_staleness(&table, terminal);
        visit(table, terminal)
    };
    let mut visited = TableResults { results: Vec::new(), is_folder: false, failed: Vec::new() };
    let tables = match Table::open(text, LogRange::Whole, &terminal.config, &terminal.progress) {
        Ok(table) => {
            // Freeing a large index piece by piece would only delay the exit.
            std::mem::forget(table.clone());
            visited.results.push(visit(table, terminal)?);
            return Ok(visited);
        }
        Err(error) => tables_in_folder(text, error, terminal)?,
    };
    visited.is_folder = true;
    terminal.name_width = tables.iter().map(|listed| listed.name.chars().count()).max().unwrap_or(0);
    for ListedTable { name, root } in tables {
        terminal.current_table = Some(name.clone());
        let outcome = catch_panic(|| visit(Table::at(root, &terminal.config, &terminal.progress)?, terminal));
        terminal.flush_warnings();
        std::io::Write::flush(terminal)?;
        terminal.current_table = None;
        match outcome {
            Ok(result) => visited.results.push(result),
            Err(error) if error.kind == ErrorKind::Cancelled => return Err(error),
            Err(error) => {
                terminal.note(&format!("error: {name}: {error}"));
                visited.failed.push(name);
            }
        }
    }
    Ok(visited)
}

/// Lists the tables in the folder `text`. If it is not a folder of tables, this returns the `error` from opening it.
fn tables_in_folder(text: &str, error: Error, terminal: &Terminal) -> Result<Vec<ListedTable>> {
    let Some(folder) = location::typed_address(text).ok().filter(|_| !error.is_interruption()) else {
        return Err(error);
    };
    if folder.as_path().is_some_and(|path| !path.is_dir())
        || location::enclosing_table(&folder, &terminal.config, &terminal.progress)?.is_some()
    {
        return Err(error);
    }
    let found = lakehouse::find_tables(&folder, &terminal.config, &terminal.progress)?;
    found.skipped.iter().for_each(|skipped| terminal.warn(&skipped.to_string()));
    if found.tables.is_empty() { Err(error) } else { Ok(found.tables) }
}

impl<T> TableResults<T> {
    pub fn tables(&self) -> usize {
        self.results.len() + self.failed.len()
    }

    pub fn finish(&self) -> Result<()> {
        if self.failed.is_empty() {
            return Ok(());
        }
        let tables = words::count(self.tables(), "table");
        Err(error!(Invalid, "{} of {tables} had errors: {}.", self.failed.len(), words::list(&self.failed)))
    }
}
