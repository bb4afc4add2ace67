//! What a lesson's step works with: its own folder of tables.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use deltaglass_core::words::count;
use deltaglass_core::{Error, Progress, Result, Version, bail};
use deltaglass_maintain::{Consents, Plan};
use deltaglass_query::rows::export::delimited;
use deltaglass_query::sql::{Query, QueryScope};
use deltaglass_table::{Config, Table};
use serde::{Deserialize, Serialize};

use crate::listing;
use crate::sandbox::Sandbox;
use crate::sandbox_writer::SandboxWriter;

pub struct StepContext<'a> {
    pub sandbox: &'a Sandbox,
    pub folder: PathBuf,
    /// How long one simulated second of a stream really lasts.
    pub second: Duration,
    pub progress: &'a Progress,
}

/// The version that a step shows, and the figures that it measured.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct StepResult {
    /// The table's path, relative to the lesson's folder.
    pub table: String,
    pub version: Version,
    pub filter: Option<String>,
    /// The aggregate that the Trace view shows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub measure: Option<String>,
    pub figures: BTreeMap<String, String>,
    /// A folder as the step left it, as the lines of a tree.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub listing: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attempts: Vec<Attempt>,
}

/// One writer's part in a race for the version after the one that it read.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attempt {
    pub writer: String,
    pub read: Version,
    /// The version that it committed, or `None` if it failed.
    pub wrote: Option<Version>,
}

impl Attempt {
    pub fn sentence(&self) -> String {
        let wanted = self.read + 1;
        let outcome = match self.wrote {
            Some(version) if version == wanted => format!("won v{version}"),
            Some(version) => format!("lost v{wanted}, found no conflict, and retried as v{version}"),
            None => format!("lost v{wanted}, found a conflict, and failed"),
        };
        format!("{} read v{} and {outcome}", self.writer, self.read)
    }
}

impl StepResult {
    pub fn with(mut self, name: &str, value: impl ToString) -> Self {
        self.figures.insert(name.into(), value.to_string());
        self
    }
}

impl StepContext<'_> {
    pub fn path(&self, name: &str) -> Result<PathBuf> {
        let path = self.folder.join(name);
        self.sandbox.require_inside(&path)?;
        Ok(path)
    }

    pub fn create(&self, name: &str, columns: &str) -> Result<SandboxWriter> {
        SandboxWriter::create(&self.path(name)?, columns, &[], &[])
    }

    pub fn writer(&self, name: &str) -> Result<SandboxWriter> {
        SandboxWriter::open(&self.path(name)?)
    }

    pub fn table(&self, name: &str) -> Result<Arc<Table>> {
        Table::at(&self.path(name)?, &Config::default(), self.progress)
    }

    pub fn query(&self, name: &str, query: &str) -> Result<String> {
        let table = self.table(name)?;
        let scope = QueryScope::of_table(&table, table.last_index());
        one_line(query, &scope, self.progress)
    }

    pub fn with_listing(&self, result: StepResult, folder: &str) -> Result<StepResult> {
        Ok(StepResult { listing: listing::of(&self.path(folder)?)?, ..result })
    }

    pub fn apply(&self, plan: &dyn Plan) -> Result<String> {
        Ok(if plan.has_work() { plan.apply(Consents::ALL, self.progress)?.message } else { plan.summary().headline })
    }

    /// Returns the latest version, with the figures that most steps show.
    pub fn result(&self, name: &str) -> Result<StepResult> {
        let latest = self.table(name)?.latest()?;
        let effect = latest.commit().effect.unwrap_or_default();
        Ok(StepResult { table: name.into(), version: latest.version(), ..StepResult::default() }
            .with("version", latest.version())
            .with("rows", latest.totals().rows().map_or("some rows".into(), |rows| count(rows, "row")))
            .with("files", count(latest.totals().files, "file"))
            .with("added", count(effect.adds, "file"))
            .with("removed", count(effect.removes, "file")))
    }
}

/// Runs a query and formats its rows as in `Alice 28, Bob 34`.
pub fn one_line(query: &str, scope: &QueryScope, progress: &Progress) -> Result<String> {
    let rows = Query::start(query, scope, progress)?.spool()?.whole()?;
    Ok(delimited(&rows, ' ', false)?.trim_end().replace('\n', ", "))
}

/// Returns the first line of the error that a step expects.
pub fn refusal<T>(outcome: Result<T>) -> Result<String> {
    match outcome {
        Ok(_) => bail!(
            Conflict,
            "this step should have been refused, so the table has been changed.",
            hint = "Reset the lesson."
        ),
        Err(Error { message, .. }) => Ok(message.lines().next().unwrap_or_default().trim_end_matches('.').into()),
    }
}
