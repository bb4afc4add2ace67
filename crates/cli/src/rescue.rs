//! The commands that repair, copy and convert a table, and the one that finds a value wherever it is kept.

use std::process::ExitCode;

use deltaglass_core::{Result, bail, words};
use deltaglass_maintain::Subject;
use deltaglass_maintain::clone::exact::ExactCopy;
use deltaglass_maintain::clone::{self, Cloning};
use deltaglass_maintain::convert::{self, Convert};
use deltaglass_maintain::repair::{self, Problem, Repair};
use deltaglass_query::analysis::search::{self, Needle};
use deltaglass_table::discovery::location;
use deltaglass_table::{LogRange, Store, Table};
use serde_json::{Value, json};

use crate::apply::{TableWrite, WriteCommand};
use crate::flags::Style;
use crate::folders::each_table;
use crate::terminal::Terminal;

/// As with `anomalies`, a scheduler can tell a finding from a failure.
const FOUND: u8 = 3;

pub fn repair(write: &WriteCommand<'_>, options: repair::Options, terminal: &mut Terminal) -> Result<()> {
    let cluster = write.flags.spark.cluster(&terminal.config)?;
    // The plan names every fault, so no warning need do so first.
    let table = Table::open(&write.flags.table, LogRange::Whole, &terminal.config, &terminal.progress)?;
    let change = TableWrite::new(Subject::Table(&table), repair::INTENT, cluster, write, terminal)?;
    let plan = Repair::plan(&table, options, &terminal.progress)?;
    if change.is_detailed(terminal) {
        plan.problems().iter().try_for_each(|problem| print_problem(problem, options.doubtful.is_some(), terminal))?;
    }
    let figures = json!({
        "problems": Vec::from_iter(plan.problems().iter().map(problem_json)),
        "rowsLost": plan.rows_lost(),
        "rowsRegained": plan.rows_regained(),
        "numRows": plan.mended.totals().rows(),
        "setAside": plan.set_aside(),
    });
    change.print_and_apply(&plan, Some(figures), terminal).map(drop)
}

fn print_problem(problem: &Problem, is_answered: bool, terminal: &mut Terminal) -> Result<()> {
    terminal.line(&format!("{}: {}", problem.code, problem.description))?;
    for detail in &problem.details {
        terminal.line(&format!("  {detail}"))?;
    }
    match problem.doubt.as_ref().filter(|_| !is_answered) {
        Some(doubt) => {
            terminal.line(&format!("  With keep: {}", doubt.if_kept))?;
            terminal.line(&format!("  With drop: {}", doubt.if_dropped))?;
        }
        None => terminal.line(&format!("  Remedy: {}", problem.remedy))?,
    }
    terminal.line("")
}

fn problem_json(problem: &Problem) -> Value {
    json!({
        "code": problem.code,
        "description": problem.description,
        "remedy": problem.remedy,
        "rowsLost": problem.rows_lost,
        "rowsRegained": problem.rows_regained,
        "isDoubtful": problem.doubt.is_some(),
        "ifKept": problem.doubt.as_ref().map(|doubt| &doubt.if_kept),
        "ifDropped": problem.doubt.as_ref().map(|doubt| &doubt.if_dropped),
        "details": problem.details,
    })
}

/// Without `options`, the folder is copied as it is.
pub fn clone(
    write: &WriteCommand<'_>,
    destination: &str,
    options: Option<&clone::Options>,
    terminal: &mut Terminal,
) -> Result<()> {
    let cluster = write.flags.spark.cluster(&terminal.config)?;
    let store = Store::new(location::typed_destination(destination)?, &terminal.config);
    let change = TableWrite::new(Subject::New(&store), clone::INTENT, cluster, write, terminal)?;
    let range =
        options.map_or(LogRange::Newest(1), |own| if own.history { LogRange::Whole } else { LogRange::at(own.at) });
    let table = crate::open_for_rows(&write.flags.table, range, terminal)?;
    let Some(options) = options else {
        let plan = ExactCopy::plan(&table.store, store, &terminal.progress)?;
        return change
            .print_and_apply(&plan, Some(json!({ "numFiles": plan.files, "numBytes": plan.bytes })), terminal)
            .map(drop);
    };
    let plan = Cloning::plan(&table, store, options, &terminal.progress)?;
    let figures = json!({
        "numFiles": plan.files(),
        "numBytes": plan.bytes(),
        "numRows": plan.rows,
        "numVersions": plan.versions(),
        "numRewrittenFiles": plan.rewritten_files(),
        "numErasedRows": plan.erased_rows(),
    });
    change.print_and_apply(&plan, Some(figures), terminal).map(drop)
}

pub fn convert(write: &WriteCommand<'_>, terminal: &mut Terminal) -> Result<()> {
    let cluster = write.flags.spark.cluster(&terminal.config)?;
    let store = Store::of(&location::typed_address(&write.flags.table)?, &terminal.config, &terminal.progress)?;
    let change = TableWrite::new(Subject::New(&store), convert::INTENT, cluster, write, terminal)?;
    let plan = Convert::plan(&store, &terminal.progress)?;
    let totals = plan.table.totals();
    let figures = json!({
        "numFiles": totals.files,
        "numBytes": totals.bytes(),
        "numRows": totals.rows(),
        "numVersions": 1,
        "partitionColumns": plan.table.definition.metadata.partition_columns,
    });
    change.print_and_apply(&plan, Some(figures), terminal).map(drop)
}

pub fn find(text: &str, value: &str, style: Style, terminal: &mut Terminal) -> Result<ExitCode> {
    let needle = Needle::new(value)?;
    let mut is_found = false;
    let visited = each_table(text, terminal, |table, terminal| {
        let matches = search::find(&table, &needle, &terminal.progress)?;
        for (place, hit) in &matches.hits {
            is_found = true;
            if style.json {
                let mut line = json!({ "place": place });
                line.as_object_mut()
                    .into_iter()
                    .for_each(|line| line.extend(json!(hit).as_object().cloned().unwrap_or_default()));
                terminal.json(&line)?;
            } else {
                terminal.line(&format!("{:19}  {}", place.name(), hit.description()))?;
            }
        }
        if let Some(first) = matches.unsearched.first() {
            let files = words::count(matches.unsearched.len(), "file");
            bail!(Corrupt, "{files} could not be searched, and may hold it too: {}", first.message);
        }
        Ok(matches.searched_files)
    })?;
    visited.finish()?;
    if !is_found && !style.json {
        let files = words::count(visited.results.iter().sum::<usize>(), "file");
        terminal.line(&format!("It is in none of the {files} of {}.", words::count(visited.tables(), "table")))?;
    }
    Ok(if is_found { FOUND.into() } else { ExitCode::SUCCESS })
}
