//! An edit as Spark would run it: the same statement, with its tables under the names that Spark knows.

use deltaglass_core::{Result, bail};
use deltaglass_sql::expr::spark::edit_tree::{Action, Alteration, FieldChange};
use deltaglass_sql::sql_text::{self, lexer};

use super::{Edit, Work};
use crate::SparkJob;
use crate::spark_job::ExpectedEffect;

pub fn job(edit: &Edit) -> Result<SparkJob> {
    let words = lexer::non_blank(&edit.statement.text);
    if words.windows(3).any(|words| words[0].is_word("_metadata") && words[2].is_word("row_index")) {
        bail!(Unsupported, "the statement names rows by their positions in files, which Spark's cannot.");
    }
    let bound = edit.bound.clone()?;
    let operation = edit.operation();
    let rows = ExpectedEffect::ChangesRows { operation, counts: Some(edit.changes.counts()) };
    let (mut job, definition) = match &edit.work {
        Work::Rows(rewrite, _) => (SparkJob::new(&rewrite.latest, bound.text, rows), &rewrite.definition),
        Work::Definition(rewrite, _) => {
            (SparkJob::new(&rewrite.latest, bound.text, ExpectedEffect::Redefines(operation)), &rewrite.definition)
        }
        Work::NewTable(table) => {
            let expected = if edit.changes.total() > 0 { rows } else { ExpectedEffect::Redefines(operation) };
            (SparkJob::creating(&table.store, bound.text, expected), &table.definition)
        }
    };
    job.set_up = bound.set_up;
    job.other_tables = bound.tables;
    job.settings.extend(sql_text::edit_zone_setting(&edit.statement, &*definition.schema()?));
    job.caveats.extend(caveat(edit).map(String::from));
    if edit.changes.total() > 0 {
        job.caveats.push("Spark runs the statement anew, so random values and the time differ from the plan's.".into());
    }
    Ok(job)
}

/// Names what deltaglass and Databricks do, and open-source Delta refuses.
fn caveat(edit: &Edit) -> Option<&'static str> {
    match &edit.statement.action {
        Action::Update { filter: Some(filter), .. } | Action::Delete { filter: Some(filter) } => {
            let has_subquery = lexer::non_blank(&filter.text).iter().any(|word| word.is_word("select"));
            has_subquery
                .then_some("Outside Databricks, Spark refuses a subquery in this condition. A MERGE does the same.")
        }
        Action::Alter(Alteration::ChangeColumn { change: FieldChange::Nullable(false), .. }) => {
            Some("Outside Databricks, Spark refuses SET NOT NULL.")
        }
        _ => None,
    }
}
