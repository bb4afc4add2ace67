//! Find everywhere: the search for a value in every version and in the log, of one table or of a whole lakehouse.

pub mod draw;

use deltaglass_core::{Error, Progress, Result, uninterrupted};
use deltaglass_query::analysis::search::{self, Matches, Needle, Place};
use deltaglass_table::discovery::lakehouse::{self, ListedTable};
use deltaglass_table::{Address, Config, LogRange, Table};
use itertools::Itertools;

use super::Dialog;
use crate::app::App;
use crate::jobs::{Jobs, Load, Task};
use crate::widgets::entry::Entry;

pub struct SearchForm {
    value: Entry,
    table: Option<Address>,
    folder: Option<Address>,
    is_in_folder: bool,
    task: Task<(String, u64, bool), Findings>,
}

#[derive(Default)]
struct Findings {
    /// Only the tables that hold the value.
    tables: Vec<TableMatches>,
    searched_tables: usize,
    searched_files: usize,
    /// Why some tables or files were not searched.
    gaps: Vec<Error>,
}

struct TableMatches {
    listed: ListedTable,
    matches: Matches,
    /// The SQL that finds those rows, unless the value is in none of today's columns.
    condition: Option<String>,
}

impl App {
    pub fn offer_search(&mut self) {
        let table = self.session.as_ref().map(|session| session.cursor.table.address());
        let folder = self.lake.as_ref().map(|lake| lake.address());
        let form = SearchForm {
            value: Entry::default(),
            is_in_folder: folder.is_some(),
            table,
            folder,
            task: Task::default(),
        };
        self.dialog = Some(Dialog::Search(form.into()));
    }
}

impl SearchForm {
    /// Returns `None` until a value is entered.
    fn load(&mut self, jobs: &Jobs) -> Option<Load<Findings>> {
        let key = (self.value.condition()?, self.value.times, self.is_in_folder);
        let place = if self.is_in_folder { self.folder.clone() } else { self.table.clone() }?;
        let config = jobs.config().clone();
        Some(self.task.get(jobs, key, move |(value, _, is_folder), progress| {
            let mut findings = Findings::default();
            let mut tables = vec![ListedTable { name: place.name().unwrap_or_default(), root: place.clone() }];
            if is_folder {
                let found = lakehouse::find_tables(&place, &config, progress)?;
                (tables, findings.gaps) = (found.tables, found.skipped);
            }
            let needle = Needle::new(&value)?;
            for listed in tables {
                let searched = findings.search(listed.clone(), &needle, &config, progress);
                findings.gaps.extend(uninterrupted(searched)?.err().map(|error| error.context(&listed.name)));
            }
            Ok(findings)
        }))
    }
}

impl Findings {
    fn search(&mut self, listed: ListedTable, needle: &Needle, config: &Config, progress: &Progress) -> Result<()> {
        let table = Table::open_or_parquet(&listed.root.to_string(), LogRange::Whole, config, progress)?;
        let mut matches = search::find(&table, needle, progress)?;
        self.searched_tables += 1;
        self.searched_files += matches.searched_files;
        self.gaps.append(&mut matches.unsearched);
        let in_rows = matches.hits.iter().filter(|(place, _)| **place <= Place::Statistics);
        let names = in_rows.flat_map(|(_, hit)| &hit.columns).collect_vec();
        let schema = table.newest_definition().and_then(|definition| definition.schema().ok());
        let columns = schema.iter().flat_map(|schema| &schema.columns).filter(|column| names.contains(&&column.name));
        let condition =
            Some(columns.map(|column| needle.condition(column)).join(" OR ")).filter(|text| !text.is_empty());
        if !matches.hits.is_empty() {
            self.tables.push(TableMatches { listed, matches, condition });
        }
        Ok(())
    }
}
