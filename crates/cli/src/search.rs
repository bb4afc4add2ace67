//! The commands that look for a bad commit, and report on one.

use std::path::Path;
use std::sync::Arc;

use deltaglass_core::{Result, bail, words};
use deltaglass_query::report::Report;
use deltaglass_query::trace::{Trace, TraceQuery, bisect};
use deltaglass_table::table::availability::Availability;
use deltaglass_table::{CommitIndex, LogRange, Snapshot, Table};
use serde_json::json;

use crate::flags::{Between, Style, VersionRange};
use crate::history;
use crate::output::Output;
use crate::terminal::Terminal;

impl VersionRange {
    /// Resolves the first commit and the last snapshot, whose columns the SQL uses.
    fn ends(&self, table: &Arc<Table>, terminal: &Terminal) -> Result<(CommitIndex, Snapshot)> {
        let first = self.from.map_or(Ok(CommitIndex::FIRST), |at| crate::find(table, at, terminal))?;
        let last = crate::snapshot(table, self.to.unwrap_or_default(), terminal)?;
        if first > last.commit_index {
            let [from, to] = [first, last.commit_index].map(|commit_index| table.version(commit_index));
            bail!(Invalid, "--from is version {from}, which is after {to}.", hint = "Swap --from and --to.");
        }
        Ok((first, last))
    }
}

pub fn trace(
    text: &str,
    question: &TraceQuery,
    span: &VersionRange,
    output: &Output,
    terminal: &mut Terminal,
) -> Result<()> {
    let table = crate::open(text, LogRange::Whole, terminal)?;
    let (first, last) = span.ends(&table, terminal)?;
    let progress = terminal.progress.clone();
    let mut trace = Trace::new(&last, question, &progress)?;
    let availability = Availability::check(&table, &progress)?;
    trace.extend(&table, first.through(last.commit_index), &availability, &progress, &mut |_| {})?;
    for note in trace.left_out.notes(&table) {
        terminal.warn(&note);
    }
    output.print(trace.stream_schema(), terminal, |visit| trace.stream(visit))
}

pub fn bisect(text: &str, condition: &str, span: &VersionRange, style: Style, terminal: &mut Terminal) -> Result<()> {
    let table = crate::open(text, LogRange::Whole, terminal)?;
    let (first, last) = span.ends(&table, terminal)?;
    let availability = Availability::check(&table, &terminal.progress)?;
    let search = bisect::plan(&last, condition, &terminal.progress)?;
    let found = bisect::bisect(first, &last, search, &availability, &terminal.progress)?;
    for warning in &found.warnings {
        terminal.warn(warning);
    }
    if style.json {
        let mut line = serde_json::to_value(history::line(&table, found.commit_index, &availability))?;
        line["checked"] = json!(found.checked);
        return terminal.json(&line);
    }
    history::print_commits(&table, &[found.commit_index], &availability, style, true, terminal)?;
    terminal.line(&format!("Checked {}.", words::count(found.checked, "version")))
}

pub fn report(
    between: &Between,
    key: Option<Vec<String>>,
    question: Option<TraceQuery>,
    path: &Path,
    terminal: &mut Terminal,
) -> Result<()> {
    let (from, to) = between.snapshots_with(LogRange::Whole, terminal)?;
    let mut report = Report::between(from, to)?;
    report.key = key;
    report.question = question;
    report.save(path, &terminal.progress)?;
    terminal.line(&format!("The report on {} is in {}", report.subject(), path.display()))
}
