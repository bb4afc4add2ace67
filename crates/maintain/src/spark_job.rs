//! A plan as Spark would carry it out.

use deltaglass_core::model::definition::FILE_RETENTION;
use deltaglass_core::model::time;
use deltaglass_core::words;
use deltaglass_table::{CommitIndex, Snapshot, Table};

use crate::vacuum::FileToDelete;

/// The prefix of Delta's settings in Spark.
pub const DELTA_SETTINGS: &str = "spark.databricks.delta";
/// Spark fills in `${…}` before it parses, even between backticks. Only this setting prevents that.
pub const SUBSTITUTION: &str = "spark.sql.variable.substitute";

pub struct SparkJob {
    pub base: Snapshot,
    /// The session settings that are made before the statement.
    pub settings: Vec<(String, String)>,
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
    /// Counts of rows updated, inserted and deleted. They are `None` for whole rows, which `MERGE` counts otherwise.
    Reverts(Option<[u64; 3]>),
    Rearranges,
    Deletes {
        /// Spark must delete no other files.
        files: Vec<FileToDelete>,
        /// A file that the plan keeps, and that Spark's rules would delete.
        endangered: Option<String>,
    },
    SetsProperties,
}

impl SparkJob {
    pub fn new(base: &Snapshot, statement: String, expected: ExpectedEffect) -> Self {
        Self { base: base.clone(), settings: Vec::new(), statement, expected, caveats: Vec::new() }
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
            Self::Reverts(_) => "MERGE",
            Self::Rearranges => "OPTIMIZE",
            Self::Deletes { .. } => "VACUUM END",
            Self::SetsProperties => "SET TBLPROPERTIES",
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
