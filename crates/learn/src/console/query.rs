//! Runs a query, and works out which files its condition had to read.

use arrow::array::RecordBatch;
use deltaglass_core::model::At;
use deltaglass_core::words::{self, count};
use deltaglass_core::{Progress, Result, Version};
use deltaglass_query::rows::Filter;
use deltaglass_query::rows::texts;
use deltaglass_query::sql::Query;
use deltaglass_sql::sql_text::lexer::{self, Class};
use deltaglass_sql::sql_text::references::{TableUse, references};

use super::{Console, NamedTable, Reply};

const MAX_SHOWN_ROWS: usize = 20;
const MAX_COUNTED_ROWS: u64 = 100_000;
const MAX_CELL: usize = 60;

pub fn run(console: &mut Console, statement: &str, progress: &Progress) -> Result<Reply> {
    let query = Query::start(statement, &console.scope(), progress)?;
    let mut reply = Reply::default();
    reply.columns.extend(query.schema.fields().iter().map(|field| field.name().clone()));
    let mut rows = 0;
    query.stream(MAX_COUNTED_ROWS + 1, &mut |batch| {
        rows += batch.num_rows() as u64;
        add_rows(&mut reply, &batch)
    })?;
    reply.sentence = match rows {
        1 if let [only] = &reply.rows[0][..] => format!("The answer is {}", only.as_deref().unwrap_or("null")),
        0..=MAX_COUNTED_ROWS => count(rows, "row"),
        _ => format!("More than {}", count(MAX_COUNTED_ROWS, "row")),
    };
    if let [only] = &references(statement)[..]
        && let Ok(named) = console.choose(&only.table(), progress)
    {
        match only.used {
            TableUse::TimeTravel { end, .. } => reply.version = version_read(&statement[..end], &named),
            TableUse::Rows { .. } if !only.parts.concat().contains('@') => {
                reply.files_read = files_read(statement, &named, progress);
            }
            _ => {}
        }
        if let Some(version) = reply.version {
            reply.sentence += &format!(", from version {version}");
        }
        if let Some(read) = &reply.files_read {
            let files = count(named.table.latest()?.totals().files, "file");
            reply.sentence += &format!(". The condition had to read {} of {files}", words::number(read.len() as u64));
        }
    }
    reply.sentence += ".";
    Ok(reply)
}

pub fn add_rows(reply: &mut Reply, batch: &RecordBatch) -> Result<()> {
    let room = MAX_SHOWN_ROWS.saturating_sub(reply.rows.len()).min(batch.num_rows());
    for row in texts(&batch.slice(0, room))? {
        reply.rows.push(row.iter().map(|cell| Some(words::clipped(cell.as_ref()?, MAX_CELL).into())).collect());
    }
    Ok(())
}

/// `start` is the query up to the end of its `AS OF`.
fn version_read(start: &str, named: &NamedTable) -> Option<Version> {
    let last = lexer::non_blank(start).pop().filter(|last| matches!(last.class, Class::Number | Class::Text))?;
    let at: At = last.text.trim_matches(['\'', '"']).parse().ok()?;
    Some(named.table.version(named.table.find(at).ok()?.commit_index))
}

/// Returns `None` unless the query is one `SELECT` with a condition on the table's own columns.
fn files_read(statement: &str, named: &NamedTable, progress: &Progress) -> Option<Vec<String>> {
    let words = lexer::non_blank(statement);
    if words.iter().filter(|word| word.is_word("select")).count() != 1 {
        return None;
    }
    let after_from = words.iter().skip_while(|word| !word.is_word("from"));
    let mut rest = after_from.skip_while(|word| !word.is_word("where"));
    let start = rest.next()?.span().end;
    let end = rest.find(|word| word.is_among("GROUP ORDER LIMIT HAVING")).map_or(statement.len(), |word| word.start);
    let latest = named.table.latest().ok()?;
    let schema = latest.readable_schema().ok()?;
    let filter = Filter::parse(&statement[start..end], &schema, latest.time_zone()).ok()?;
    let kept = filter.skip(&latest.table, &schema, latest.file_ids().collect(), progress).ok()?.kept;
    Some(kept.into_iter().map(|id| latest.file(id).path.to_string()).collect())
}
