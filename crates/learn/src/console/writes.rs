//! Runs the statements that `edit` takes, and an insert that may add columns.

use std::sync::{Arc, LazyLock};

use arrow::array::RecordBatch;
use arrow::datatypes::{Field, Schema};
use deltaglass_core::words::{self, count};
use deltaglass_core::{Error, Progress, Result, bail, fixed_regex};
use deltaglass_maintain::edit::Edit;
use deltaglass_maintain::{Consents, Plan};
use deltaglass_query::rows::strict_cast;
use deltaglass_query::sql::Query;
use regex::Regex;

use super::{Console, Reply};
use crate::sandbox_writer::SandboxWriter;

pub const MAX_ROWS: u64 = 100_000;

static EVOLVING_INSERT: LazyLock<Regex> = LazyLock::new(|| {
    fixed_regex(r"(?is)^INSERT\s+WITH\s+SCHEMA\s+EVOLUTION\s+(?:INTO\s+(?:TABLE\s+)?(\S+)\s+BY\s+NAME\s+(.+))?")
});

pub fn run(console: &mut Console, statement: &str, progress: &Progress) -> Result<Reply> {
    if let Some(found) = EVOLVING_INSERT.captures(statement) {
        let (Some(name), Some(query)) = (found.get(1), found.get(2)) else {
            bail!(
                Unsupported,
                "new columns need names.",
                hint = "Write INSERT WITH SCHEMA EVOLUTION INTO people BY NAME SELECT 'Oslo' AS city."
            );
        };
        return insert_with_new_columns(console, name.as_str(), query.as_str(), progress);
    }
    let edit = Edit::plan(statement, &console.scope(), progress)?;
    check_rows(edit.changes.total())?;
    if !edit.has_work() {
        return Ok(Reply::saying(format!("{} No commit was made.", edit.summary().headline)));
    }
    edit.apply(Consents::ALL, progress)?;
    let root = edit.subject().store().root();
    let listed = console.listed(progress)?.into_iter().find(|table| table.root == *root);
    let listed = listed.ok_or_else(|| Error::internal("the edited table is not in the sandbox."))?;
    console.tell_latest(&listed.name, progress)
}

fn check_rows(rows: u64) -> Result<()> {
    if rows > MAX_ROWS {
        bail!(OverLimit, "a statement in a sandbox changes at most {}.", count(MAX_ROWS, "row"), hint = "Use fewer.");
    }
    Ok(())
}

/// `edit` never adds columns by itself, so the `deltalake` crate writes this commit.
fn insert_with_new_columns(console: &mut Console, name: &str, query: &str, progress: &Progress) -> Result<Reply> {
    let named = console.open(name, progress)?;
    let schema = named.table.latest()?.readable_schema()?;
    let query = Query::start(query, &console.scope(), progress)?;
    let given = query.schema.clone();
    let mut batches = Vec::new();
    query.stream(MAX_ROWS + 1, &mut |batch| {
        batches.push(batch);
        Ok(())
    })?;
    let rows = arrow::compute::concat_batches(&given, &batches)?;
    check_rows(rows.num_rows() as u64)?;
    let (mut fields, mut columns) = (Vec::new(), Vec::new());
    for (field, values) in given.fields().iter().zip(rows.columns()) {
        let field = match schema.find(field.name()) {
            Ok(known) => schema.arrow.field(known).clone(),
            Err(_) => Field::new(field.name(), field.data_type().clone(), true),
        };
        let is_same_kind = values.data_type().is_integer() && field.data_type().is_integer();
        if values.data_type() != field.data_type() && !is_same_kind {
            let name = words::printable(field.name());
            bail!(Invalid, "the values for `{name}` are not of its type.", hint = "CAST them to the column's type.");
        }
        columns.push(strict_cast(values, field.data_type())?);
        fields.push(field);
    }
    let rows = RecordBatch::try_new(Arc::new(Schema::new(fields)), columns)?;
    SandboxWriter::open(&console.folder.join(named.relative_path()))?.append_with_new_columns(rows)?;
    console.tell_latest(&named.name, progress)
}
