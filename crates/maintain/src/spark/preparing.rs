//! What comes before any statement: the session's settings, and proof that Spark means the same table.

use std::sync::Arc;

use arrow::array::RecordBatch;
use deltaglass_core::model::Zone;
use deltaglass_core::model::text::cell;
use deltaglass_core::{Error, ErrorKind, Progress, Result, Version, bail, error};
use deltaglass_sql::sql_text::{ZONE_SETTING, zone_setting};
use deltaglass_table::Table;

use super::connect::Session;
use crate::spark_job::{SUBSTITUTION, has_variable, set_statement};
use crate::spark_name;

pub fn common_settings(zone: Zone) -> Vec<(String, String)> {
    vec![zone_setting(zone), (SUBSTITUTION.into(), "false".into())]
}

/// Sends the settings, and returns the keys that Spark refused. A shared Databricks cluster accepts only a few.
pub fn apply(session: &Arc<Session>, settings: &[(String, String)], progress: &Progress) -> Result<Vec<String>> {
    let mut refused = Vec::new();
    for setting in settings {
        match session.set_up(&set_statement(setting), progress) {
            // In another zone, a statement may mean other rows.
            Err(error) if error.kind == ErrorKind::Invalid && setting.0 != ZONE_SETTING => {
                refused.push(setting.0.clone())
            }
            outcome => outcome?,
        }
    }
    Ok(refused)
}

/// Fails if the cluster would fill in a `${…}` in one of these texts. `refused` comes from [`apply`].
pub fn require_verbatim(refused: &[String], texts: &[String]) -> Result<()> {
    if refused.iter().any(|key| key == SUBSTITUTION) && texts.iter().any(|text| has_variable(text)) {
        bail!(
            Unsupported,
            "the cluster refuses to switch {SUBSTITUTION} off, so it would take the `${{` in the SQL for a variable.",
            hint = "Use a cluster that takes this setting, or run it here."
        );
    }
    Ok(())
}

/// Fails unless the table's name leads Spark to the same table. Returns its location, as Spark writes it.
pub fn locate(session: &Arc<Session>, table: &Table, progress: &Progress) -> Result<String> {
    let name = spark_name(table);
    let detail = session.rows(&format!("DESCRIBE DETAIL {name}"), progress).map_err(|error| match error.kind {
        ErrorKind::Invalid => error
            .context(format_args!("Spark cannot open {name}"))
            .with_hint("The cluster needs Delta Lake, and must reach the table by this name."),
        _ => error,
    })?;
    let id = first(&detail, "id")?;
    let own_id = table.newest_definition().and_then(|definition| definition.metadata.id.as_deref());
    if own_id != Some(&id) {
        bail!(
            Conflict,
            "on {}, {name} is another table: its id is {id}, and here it is {}.",
            session.cluster,
            own_id.unwrap_or("missing"),
            hint = "Use a cluster that reaches this table."
        );
    }
    first(&detail, "location")
}

pub fn latest_version(session: &Arc<Session>, table: &Table, progress: &Progress) -> Result<Version> {
    let history = session.rows(&format!("DESCRIBE HISTORY {} LIMIT 1", spark_name(table)), progress)?;
    first(&history, "version")?.parse().map_err(|_| lacking("version"))
}

pub fn texts(batches: &[RecordBatch], column: &str) -> Result<Vec<String>> {
    let mut texts = Vec::new();
    for batch in batches {
        let values = batch.column_by_name(column).ok_or_else(|| lacking(column))?;
        for row in 0..batch.num_rows() {
            texts.push(cell(values, row)?.ok_or_else(|| lacking(column))?);
        }
    }
    Ok(texts)
}

fn first(batches: &[RecordBatch], column: &str) -> Result<String> {
    texts(batches, column)?.into_iter().next().ok_or_else(|| lacking(column))
}

fn lacking(column: &str) -> Error {
    error!(Unsupported, "Spark's answer has no `{column}`.", hint = "The cluster needs Delta Lake 3 or later.")
}
