//! The commands that print rows.

use deltaglass_core::model::At;
use deltaglass_core::{Error, Remedy, Result, bail};
use deltaglass_maintain::spark::connect::Cluster;
use deltaglass_maintain::spark::query::SparkQuery;
use deltaglass_query::diff::blame::Gaps;
use deltaglass_query::diff::compare::Comparison;
use deltaglass_query::diff::pairing::{self, KeyChoice};
use deltaglass_query::diff::{Blame, ChangeView, Changes, Feed, NetChange, Show, key};
use deltaglass_query::rows::{Filter, Pager, RowSource};
use deltaglass_query::sql::{Query, QueryScope};
use deltaglass_table::discovery::location;
use deltaglass_table::{Address, Config, LogRange, Snapshot};
use serde_json::json;

use crate::flags::{Between, TableAt};
use crate::output::Output;
use crate::terminal::Terminal;

pub fn rows(
    snapshot: &Snapshot,
    offset: u64,
    condition: Option<&str>,
    output: &Output,
    terminal: &mut Terminal,
) -> Result<()> {
    let progress = terminal.progress.clone();
    let end = offset.saturating_add(output.rows_needed());
    let pager = Pager::matching(snapshot, condition, end, &progress)?;
    output.print(pager.schema(), terminal, |visit| pager.stream(offset..end, &progress, visit))
}

pub fn changes(between: &Between, key: &[String], output: &Output, terminal: &mut Terminal) -> Result<()> {
    let (from, to) = between.snapshots(terminal)?;
    // An empty name asks for no pairing at all.
    let names = Vec::from_iter(key.iter().filter(|name| !name.trim().is_empty()).cloned());
    key::positions(&names, &to.readable_schema()?.arrow)?;
    let net_change = NetChange::between(Some(&from), &to, &terminal.progress)?;
    let choice = if key.is_empty() { KeyChoice::RowIds } else { KeyChoice::Columns(&names) };
    let changes = pairing::pair(Some(&from), &to, &net_change, choice, &terminal.progress)?.changes;
    warn_of_ambiguity(&changes, terminal);
    print_changes(changes, output, terminal)
}

fn warn_of_ambiguity(changes: &Changes, terminal: &Terminal) {
    if let Some(note) = &changes.ambiguity_note() {
        terminal.warn(note);
    }
}

fn print_changes(changes: Changes, output: &Output, terminal: &mut Terminal) -> Result<()> {
    let view = ChangeView::new(changes.into(), Show::All);
    let progress = terminal.progress.clone();
    output.print(view.stream_schema(), terminal, |visit| view.stream(0..view.count(), &progress, visit))
}

/// Prints only the counts, as JSON, if there is no `output`.
pub fn compare(tables: [&TableAt; 2], key: &[String], output: Option<&Output>, terminal: &mut Terminal) -> Result<()> {
    let comparison = Comparison::of(&tables[0].snapshot(terminal)?, &tables[1].snapshot(terminal)?)?;
    key::positions(key, &comparison.schema.arrow)?;
    let changes = Changes::pair(&comparison.rows(&terminal.progress)?, key, &terminal.progress)?;
    warn_of_ambiguity(&changes, terminal);
    let Some(output) = output else {
        let [updated, inserted, deleted] = changes.counts();
        let schema_changes = comparison.schema_changes;
        return terminal.json(
            &json!({ "inserted": inserted, "deleted": deleted, "updated": updated, "schemaChanges": schema_changes }),
        );
    };
    for sentence in &comparison.schema_changes {
        terminal.warn(sentence);
    }
    print_changes(changes, output, terminal)
}

pub fn feed(between: &Between, output: &Output, terminal: &mut Terminal) -> Result<()> {
    let (from, to) = between.snapshots(terminal)?;
    let progress = terminal.progress.clone();
    let feed = Feed::between(Some(&from), &to)?;
    output.print(feed.schema.clone(), terminal, |visit| feed.stream(&progress, visit))
}

pub fn blame(
    table: &str,
    condition: &str,
    key: Option<Vec<String>>,
    output: &Output,
    terminal: &mut Terminal,
) -> Result<()> {
    let latest = crate::open(table, LogRange::Whole, terminal)?.latest()?;
    let filter = Filter::parse(condition, &*latest.readable_schema()?, latest.time_zone())?;
    let blame = Blame::new(&latest, filter, key.as_deref())?;
    let mut gaps = Gaps::default();
    let progress = terminal.progress.clone();
    output.print(blame.schema(), terminal, |visit| blame.stream(&progress, visit).map(|found| gaps = found))?;
    for note in &gaps.notes() {
        terminal.warn(note);
    }
    Ok(())
}

/// Returns the tables that a query at this place can name.
pub fn scope(
    place: &str,
    at: Option<At>,
    remaining: bool,
    has_cluster: bool,
    terminal: &Terminal,
) -> Result<QueryScope> {
    if remaining {
        let table = crate::remains(place, terminal)?;
        return Ok(QueryScope::of_table(&table, table.last_index()));
    }
    let address = location::typed_address(place)?;
    Ok(if location::enclosing_table(&address, &terminal.config, &terminal.progress)?.is_some() {
        let at = at.unwrap_or_default();
        match crate::open(place, LogRange::at(at), terminal) {
            Ok(table) => QueryScope::of_table(&table, crate::find(&table, at, terminal)?),
            Err(error) if has_cluster => scope_without_credentials(&address, at, &terminal.config, error)?,
            Err(error) => return Err(error),
        }
    } else if at.is_some() {
        bail!(
            Invalid,
            "{address} is not a table, so --at means nothing.",
            hint = "Write VERSION AS OF after a table's name."
        );
    } else {
        QueryScope { folder: Some(address), ..QueryScope::new(&terminal.config) }
    })
}

pub fn sql(
    scope: &QueryScope,
    query: &str,
    cluster: Option<Cluster>,
    output: &Output,
    terminal: &mut Terminal,
) -> Result<()> {
    if let Some(cluster) = cluster {
        let query = SparkQuery::start(query, scope, output.rows_needed(), &cluster, &terminal.progress)?;
        return output.print(query.schema.clone(), terminal, |visit| query.stream(visit));
    }
    let query = Query::start(query, scope, &terminal.progress)?;
    for warnings in &query.warnings {
        terminal.warn_later(warnings.clone());
    }
    output.print(query.schema.clone(), terminal, |visit| query.stream(output.rows_needed(), visit))
}

/// A cluster can read a table for which this machine gets no credentials. Any other `error` is returned.
fn scope_without_credentials(address: &Address, at: At, config: &Config, error: Error) -> Result<QueryScope> {
    let (Some(Remedy::UseOwnCredentials(_)), Some(name)) = (error.remedy.as_deref(), address.as_catalog_name()) else {
        return Err(error);
    };
    let version = match at {
        At::Latest => None,
        At::Version(version) => Some(version),
        At::Time(_) => return Err(error.with_hint("Leave --at out, and write TIMESTAMP AS OF after the table's name.")),
    };
    Ok(QueryScope { unopened: Some((name.clone(), version)), folder: address.parent(), ..QueryScope::new(config) })
}
