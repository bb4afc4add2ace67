//! Runs what a learner types on the tables of one folder, at once, and says what that did to their files.

mod advice;
mod commands;
mod files;
pub mod folder_image;
mod query;
pub mod statements;
mod stream;
mod tools;
pub(crate) mod upkeep;
mod writes;

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use deltaglass_core::model::same_name;
use deltaglass_core::model::schema::unknown_name;
use deltaglass_core::{Error, ErrorKind, Progress, Result, Version, bail, catch_panic, uninterrupted, words};
use deltaglass_query::analysis::anatomy::{self, FileNames};
use deltaglass_query::rows::{Texts, texts};
use deltaglass_query::sql::{Query, QueryScope};
use deltaglass_table::discovery::lakehouse::{self, ListedTable};
use deltaglass_table::{Config, Table};
use serde::{Deserialize, Serialize};

use crate::race::{self, Race, Verdict};
use statements::Kind;

pub use commands::check_only_reads;

#[derive(Clone)]
pub struct Console {
    /// The path is canonical.
    pub folder: PathBuf,
    pub state: ConsoleState,
}

/// What the console remembers between statements.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ConsoleState {
    /// The table that the last statement was about.
    pub table: Option<String>,
    /// Each table's data files, in the order of their short names.
    pub file_order: BTreeMap<String, Vec<String>>,
    pub settings: upkeep::Settings,
    pub race: Race,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reply {
    pub statement: String,
    pub sentence: String,
    /// A refused statement has changed nothing.
    pub is_refusal: bool,
    pub columns: Vec<String>,
    /// The first rows of a query's result, as text.
    pub rows: Vec<Vec<Option<String>>>,
    /// The lines of a file, or what a command has found.
    pub lines: Vec<String>,
    /// The version that the reply is about, if that is not the latest.
    pub version: Option<Version>,
    /// The files that a query's condition could not skip.
    pub files_read: Option<Vec<String>>,
    pub verdict: Option<Verdict>,
}

impl Reply {
    pub fn saying(sentence: impl Into<String>) -> Self {
        Self { sentence: sentence.into(), ..Self::default() }
    }
}

/// A table of the sandbox, with the name that SQL gives it.
#[derive(Clone)]
pub struct NamedTable {
    pub name: String,
    pub table: Arc<Table>,
}

impl NamedTable {
    fn open(listed: &ListedTable, progress: &Progress) -> Result<Self> {
        let table = Table::at(listed.root.clone(), &Config::default(), &progress.silent())?;
        Ok(Self { name: listed.name.clone(), table })
    }

    /// The table's folder, relative to the sandbox.
    pub fn relative_path(&self) -> PathBuf {
        self.name.split('.').collect()
    }
}

impl Console {
    /// Runs one statement. After a refusal, the caller puts the folder back.
    pub fn run(&mut self, statement: &str, progress: &Progress) -> Result<Reply> {
        let reply = match catch_panic(|| self.dispatch(statement, progress)) {
            Ok(reply) => reply,
            Err(error) if error.kind == ErrorKind::Cancelled => return Err(error),
            Err(error) => {
                Reply { is_refusal: true, ..Reply::saying(advice::explain(error, statement, self, progress)) }
            }
        };
        let lines = reply.lines.iter().map(|line| self.without_folder(line)).collect();
        Ok(Reply { statement: statement.into(), sentence: self.without_folder(&reply.sentence), lines, ..reply })
    }

    pub(crate) fn dispatch(&mut self, statement: &str, progress: &Progress) -> Result<Reply> {
        match statements::kind(statement) {
            Kind::Command => commands::run(self, statement, progress),
            Kind::RaceMove => race::run(self, statement, progress),
            Kind::Upkeep => upkeep::run(self, statement, progress),
            Kind::Write => writes::run(self, statement, progress),
            Kind::Query => query::run(self, statement, progress),
        }
    }

    /// On a projector, a path would show the teacher's own folders.
    pub(crate) fn without_folder(&self, text: &str) -> String {
        let folder = self.folder.display().to_string();
        text.replace(&format!("{folder}{}", std::path::MAIN_SEPARATOR), "").replace(&folder, "the sandbox")
    }

    pub fn scope(&self) -> QueryScope {
        QueryScope {
            folder: Some(self.folder.clone().into()),
            is_confined: true,
            max_source_rows: writes::MAX_ROWS,
            ..QueryScope::new(&Config::default())
        }
    }

    pub(crate) fn listed(&self, progress: &Progress) -> Result<Vec<ListedTable>> {
        Ok(lakehouse::find_tables(&self.folder.clone().into(), &Config::default(), &progress.silent())?.tables)
    }

    /// Opens a table by its name in SQL, or by its folder.
    pub fn open(&self, name: &str, progress: &Progress) -> Result<NamedTable> {
        let wanted = name.trim_end_matches('/').replace('/', ".").replace('`', "");
        let listed = self.listed(progress)?;
        let Some(found) = listed.iter().find(|table| same_name(&table.name, &wanted)) else {
            return Err(unknown_name("table", name, listed.iter().map(|table| &*table.name)));
        };
        NamedTable::open(found, progress)
    }

    /// Leaves out a table that cannot be opened, as when the learner has deleted its whole log.
    pub fn open_all(&self, progress: &Progress) -> Result<Vec<NamedTable>> {
        let mut tables = Vec::new();
        for listed in self.listed(progress)? {
            tables.extend(uninterrupted(NamedTable::open(&listed, progress))?.ok());
        }
        Ok(tables)
    }

    /// Runs a query, and returns all its rows as text.
    pub(crate) fn rows(&self, query: &str, progress: &Progress) -> Result<Vec<Texts>> {
        texts(&Query::start(query, &self.scope(), &progress.silent())?.spool()?.whole()?)
    }

    /// Opens a table, and makes it the one that the picture shows.
    pub(crate) fn choose(&mut self, name: &str, progress: &Progress) -> Result<NamedTable> {
        let named = self.open(name, progress)?;
        self.state.table = Some(named.name.clone());
        Ok(named)
    }

    /// Gives the table's new files their short names, which they then keep.
    pub(crate) fn names(&mut self, named: &NamedTable, progress: &Progress) -> Result<FileNames> {
        let order = self.state.file_order.entry(named.name.clone()).or_default();
        let names = FileNames::of(&named.table, order, progress)?;
        *order = names.paths().iter().map(ToString::to_string).collect();
        Ok(names)
    }

    /// Says what the newest commit of a table did.
    pub(crate) fn tell_latest(&mut self, name: &str, progress: &Progress) -> Result<Reply> {
        let named = self.choose(name, progress)?;
        let names = self.names(&named, progress)?;
        let story = anatomy::story(&named.table, named.table.last_index(), &names, progress)?;
        Ok(Reply::saying(format!("Version {}: {story}.", named.table.latest_version())))
    }

    /// Joins a relative path to the folder. It refuses one that leads out, even through a link.
    pub(crate) fn inside(&self, relative: &str) -> Result<PathBuf> {
        let path = self.folder.join(relative);
        let is_plain = Path::new(relative).components().all(|part| matches!(part, Component::Normal(_)));
        let real = || path.ancestors().find_map(|part| dunce::canonicalize(part).ok());
        if relative.is_empty() || !is_plain || !real().is_some_and(|real| real.starts_with(&self.folder)) {
            bail!(
                Denied,
                "`{}` is outside the sandbox.",
                words::clipped(relative, 80),
                hint = "Give a path inside it, such as people/_delta_log/1.json."
            );
        }
        Ok(path)
    }

    pub(crate) fn create_folder(path: &Path) -> Result<()> {
        std::fs::create_dir_all(path).map_err(|cause| Error::io("create", path, &cause))
    }
}
