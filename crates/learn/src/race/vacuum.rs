//! The vacuum's two moves. Like Spark's, and unlike deltaglass's own, it does not look at the log again in between.

use deltaglass_core::model::time;
use deltaglass_core::{ENGINE_NAME, Error, Progress, Result, absent_as_none, bail};
use deltaglass_table::log::vacuums::{END, START};
use serde_json::{Value, json};

use super::{Attempt, Phase, check_table, publish};
use crate::console::upkeep::{self, Upkeep};
use crate::console::{Console, Reply};

pub fn list(console: &mut Console, statement: &str, progress: &Progress) -> Result<(Attempt, Reply)> {
    let Ok(Upkeep::Vacuum { table, retention, is_dry_run: false }) = Upkeep::parse(statement) else {
        bail!(Invalid, "V runs only a vacuum.", hint = "Write V: VACUUM people RETAIN 168 HOURS");
    };
    let named = console.choose(&table, progress)?;
    check_table(&named.table.latest()?)?;
    let plan = upkeep::plan_vacuum(console, &named, retention, progress)?;
    let files: Vec<String> = plan.to_delete.iter().map(|file| file.path.clone()).collect();
    let found = match files.is_empty() {
        true => "found no unneeded file that is old enough to delete".into(),
        false => format!("means to delete {}", console.names(&named, progress)?.phrase(&files)),
    };
    let parameters = json!({
        "retentionCheckEnabled": (!plan.is_forced()).to_string(),
        "defaultRetentionMillis": plan.table_retention.to_string(),
        "specifiedRetentionMillis": plan.retention.to_string(),
    });
    let attempt = Attempt {
        statement: statement.into(),
        phase: Phase::Read,
        read_version: named.table.latest_version(),
        table: named.name,
        files,
        commit: parameters.to_string(),
    };
    Ok((attempt, Reply::saying(format!("The vacuum listed the folder, and {found}."))))
}

/// Spark records a vacuum in two commits, even one that deletes nothing.
pub fn delete(console: &mut Console, attempt: Attempt, progress: &Progress) -> Result<(Attempt, Reply)> {
    let named = console.choose(&attempt.table, progress)?;
    let names = console.names(&named, progress)?;
    let first = named.table.latest_version() + 1;
    publish(&named.table, first, &commit(START, attempt.commit.parse()?), progress)?;
    for file in &attempt.files {
        let path = console.inside(&named.relative_path().join(file).to_string_lossy())?;
        absent_as_none(std::fs::remove_file(&path).map_err(|cause| Error::io("delete", &path, &cause)))?;
    }
    publish(&named.table, first + 1, &commit(END, json!({ "status": "COMPLETED" })), progress)?;
    let deleted = if attempt.files.is_empty() { "nothing".into() } else { names.phrase(&attempt.files) };
    let sentence = format!("The vacuum deleted {deleted}, and recorded that in versions {first} and {}.", first + 1);
    Ok((Attempt { phase: Phase::Deleted, ..attempt }, Reply::saying(sentence)))
}

fn commit(operation: &str, parameters: Value) -> String {
    let info = json!({
        "timestamp": time::now(),
        "operation": operation,
        "operationParameters": parameters,
        "engineInfo": ENGINE_NAME,
    });
    format!("{}\n", json!({ "commitInfo": info }))
}
