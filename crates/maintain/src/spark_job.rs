//! A plan as Spark would carry it out.

use std::sync::Arc;

use deltaglass_core::model::definition::FILE_RETENTION;
use deltaglass_core::model::time;
use deltaglass_core::words;
use deltaglass_table::{CommitIndex, Snapshot, Store, Table};
use itertools::Itertools;

use crate::vacuum::FileToDelete;

/// The prefix of Delta's settings in Spark.
pub const DELTA_SETTINGS: &str = "spark.databricks.delta";
/// Spark fills in `${…}` before it parses, even between backticks. Only this setting prevents that.
pub const SUBSTITUTION: &str = "spark.sql.variable.substitute";

pub struct SparkJob {
    pub store: Store,
    /// The version that the plan is for. A table that the plan creates has none.
    pub base: Option<Snapshot>,
    /// The session settings that are made before the statement.
    pub settings: Vec<(String, String)>,
    /// The statements that give the other tables their names, and those tables.
    pub set_up: Vec<String>,
    pub other_tables: Vec<Arc<Table>>,
    /// The statement has no final semicolon.
    pub statement: String,
    pub expected: ExpectedEffect,
    /// The ways in which Spark may depart from the plan.
    pub caveats: Vec<String>,
}

/// The plan's effect, as far as Spark's result can be checked against it.
pub enum ExpectedEffect {
    /// The table will hold this version's files.
    Restores(Snapshot),
    ChangesRows {
        operation: &'static str,
        /// The rows updated, inserted and deleted, unless Spark would count them otherwise.
        counts: Option<[u64; 3]>,
    },
    Rearranges,
    Deletes {
        /// Spark must delete no other files.
        files: Vec<FileToDelete>,
        /// A file that the plan keeps, and that Spark's rules would delete.
        endangered: Option<String>,
    },
    /// The text is the operation.
    Redefines(&'static str),
}

impl SparkJob {
    pub fn new(base: &Snapshot, statement: String, expected: ExpectedEffect) -> Self {
        Self { base: Some(base.clone()), ..Self::creating(&base.table.store, statement, expected) }
    }

    pub fn creating(store: &Store, statement: String, expected: ExpectedEffect) -> Self {
        Self {
            store: store.clone(),
            base: None,
            settings: Vec::new(),
            set_up: Vec::new(),
            other_tables: Vec::new(),
            statement,
            expected,
            caveats: Vec::new(),
        }
    }

    /// Returns the statement between `SET`s and `RESET`s, for a session that goes on afterwards.
    pub fn script(&self) -> String {
        let before = self.settings.iter().map(set_statement).chain(self.set_up.iter().cloned());
        let after = self.settings.iter().map(|(key, _)| format!("RESET {key}"));
        before.chain([self.statement.clone()]).chain(after).join(";\n") + ";"
    }
}

impl ExpectedEffect {
    pub fn is_vacuum(&self) -> bool {
        matches!(self, Self::Deletes { .. })
    }

    /// The operation that Spark records in the commit that ends the job.
    pub fn operation(&self) -> &'static str {
        match self {
            Self::Restores(_) => "RESTORE",
            Self::ChangesRows { operation, .. } | Self::Redefines(operation) => operation,
            Self::Rearranges => "OPTIMIZE",
            Self::Deletes { .. } => "VACUUM END",
        }
    }
}

pub fn set_statement((key, value): &(String, String)) -> String {
    format!("SET {key} = {value}")
}

/// Whether Spark would take a part of this SQL for a variable, and so perhaps mean another table or column.
pub fn has_variable(sql: &str) -> bool {
    sql.contains("${")
}

/// Makes a script safe to paste into a session that goes on afterwards. Its statements must end in semicolons.
pub fn for_copying(script: &str) -> String {
    let is_comment = script.lines().all(|line| line.starts_with("--"));
    if is_comment || !has_variable(script) {
        return script.to_owned();
    }
    format!("SET {SUBSTITUTION} = false;\n{script}\nRESET {SUBSTITUTION};")
}

/// Since Delta 4.1, Spark refuses a version older than the file retention, even if its files are there.
pub fn age_caveat(table: &Table, commit_index: CommitIndex) -> Option<String> {
    let commit = table.commit(commit_index);
    let retention = table.newest_definition()?.spark_file_retention().ok()?;
    let age = time::now().saturating_sub(commit.in_commit_time().unwrap_or(commit.file.modified));
    if age <= retention || commit_index == table.last_index() {
        return None;
    }
    Some(format!(
        "Version {} is older than the table's file retention of {}, so Delta 4.1 and later refuse it until \
         {FILE_RETENTION} is raised.",
        commit.version,
        words::span(retention)
    ))
}
