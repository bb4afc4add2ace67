//! The `edit` command: it prints the rows that a statement changes, and its plan.

use arrow::array::RecordBatch;
use deltaglass_core::{Result, words};
use deltaglass_maintain::Plan;
use deltaglass_maintain::edit::{self, Edit};
use deltaglass_query::diff::view::CHANGE_TYPE;
use deltaglass_query::diff::{ChangeView, Show};
use deltaglass_query::rows::RowSource;
use deltaglass_query::sql::QueryScope;
use deltaglass_sql::expr::spark::edit_tree::Action;
use deltaglass_table::LogRange;
use deltaglass_table::discovery::location;
use serde_json::json;

use crate::apply::{TableWrite, WriteCommand};
use crate::output::Output;
use crate::terminal::Terminal;

/// A plan shows this many rows of each kind of change.
const SHOWN_ROWS: u64 = 3;

pub fn run(write: &WriteCommand<'_>, statement: &str, terminal: &mut Terminal) -> Result<()> {
    if write.flags.yes {
        write.require_writable()?;
    }
    let cluster = write.flags.spark.cluster(&terminal.config)?;
    let creates = matches!(edit::parse(statement, terminal.config.time_zone())?.action, Action::Create(_));
    let scope = scope(&write.flags.table, creates, terminal)?;
    let plan = Edit::plan_for(write.flags.spark.runner(), statement, &scope, &terminal.progress)?;
    let change = TableWrite::new(plan.subject(), edit::INTENT, cluster, write, terminal)?;
    if change.is_detailed(terminal) && plan.changes.total() > 0 {
        print_rows(&plan, terminal)?;
    }
    let [updated, inserted, deleted] = plan.changes.counts();
    let layout = plan.rewrite().map(|rewrite| &rewrite.layout);
    let figures = json!({
        "operation": plan.operation(),
        "numInsertedRows": inserted,
        "numUpdatedRows": updated,
        "numDeletedRows": deleted,
        "numRemovedFiles": layout.map_or(0, |layout| layout.removed.len()),
        "numRewrittenFiles": layout.map_or(0, |layout| layout.rewritten.len()),
        "numDeletionVectors": layout.map_or(0, |layout| layout.masked.len()),
    });
    change.print_and_apply(&plan, Some(figures), terminal).map(drop)
}

/// The folder of a table that is being created need not exist.
fn scope(place: &str, creates: bool, terminal: &Terminal) -> Result<QueryScope> {
    let address = location::typed_address(place)
        .or_else(|error| if creates { location::typed_place(place) } else { Err(error) })?;
    if location::enclosing_table(&address, &terminal.config, &terminal.progress)?.is_none() {
        return Ok(QueryScope { folder: Some(address), ..QueryScope::new(&terminal.config) });
    }
    let table = crate::open(place, LogRange::Whole, terminal)?;
    Ok(QueryScope::of_table(&table, table.last_index()))
}

/// Prints the first changes, with the kind of each in front, and the columns that change before the others.
fn print_rows(plan: &Edit, terminal: &mut Terminal) -> Result<()> {
    let views = [Show::Updated, Show::Inserted, Show::Deleted].map(|show| ChangeView::new(plan.changes.clone(), show));
    let schema = views[0].stream_schema();
    let kind = schema.fields().iter().rposition(|field| field.name() == CHANGE_TYPE);
    let columns = Vec::from_iter(kind.into_iter().chain(plan.changes.column_order()));
    let progress = terminal.progress.clone();
    Output::PREVIEW.print(schema.project(&columns)?.into(), terminal, |visit| {
        let mut visit = |batch: RecordBatch| visit(batch.project(&columns)?);
        views.iter().try_for_each(|view| view.stream(0..SHOWN_ROWS, &progress, &mut visit))
    })?;
    let hidden: u64 = views.iter().map(|view| view.count().saturating_sub(SHOWN_ROWS)).sum();
    if hidden > 0 {
        terminal.line(&format!("… and {}", words::count(hidden, "more change")))?;
    }
    terminal.line("")
}
