//! The commands of `deltaglass` that the lessons use. They take the same words here as in a terminal.

use clap::Subcommand;
use deltaglass_anomalies::rules::Rules;
use deltaglass_anomalies::{Depth, Kind, Scanner};
use deltaglass_core::model::At;
use deltaglass_core::words::{self, count};
use deltaglass_core::{Progress, Result};
use deltaglass_maintain::checkpoint::Checkpoint;
use deltaglass_maintain::clone::{self, Cloning};
use deltaglass_maintain::repair::{self, Doubtful, Repair};
use deltaglass_maintain::revert::{self, Revert};
use deltaglass_maintain::{Consents, Plan};
use deltaglass_query::analysis::commit_summary;
use deltaglass_query::analysis::doctor::{self, Severity};
use deltaglass_query::analysis::search::{self, Needle};
use deltaglass_query::trace::{Trace, TraceQuery, bisect};
use deltaglass_table::table::availability::Availability;
use deltaglass_table::{CommitIndex, Config, Store};

use super::{Console, NamedTable, Reply, query};

#[derive(Subcommand)]
pub enum Tool {
    Checkpoint {
        table: String,
        #[arg(long)]
        yes: bool,
    },
    Revert {
        table: String,
        version: At,
        #[arg(long, value_delimiter = ',')]
        key: Option<Vec<String>>,
        #[arg(long)]
        skip_conflicts: bool,
        #[arg(long)]
        yes: bool,
    },
    Repair {
        table: String,
        #[arg(long)]
        doubtful: Option<Doubtful>,
        #[arg(long)]
        yes: bool,
    },
    Clone {
        table: String,
        destination: String,
        #[arg(long)]
        history: bool,
        #[arg(long)]
        without: Option<String>,
        #[arg(long)]
        plain: bool,
        #[arg(long)]
        yes: bool,
    },
    Doctor {
        table: String,
    },
    Anomalies {
        table: String,
    },
    Find {
        table: String,
        value: String,
    },
    Trace {
        table: String,
        measure: String,
    },
    Bisect {
        table: String,
        condition: String,
    },
}

pub fn run(console: &mut Console, tool: Tool, progress: &Progress) -> Result<Reply> {
    match tool {
        Tool::Checkpoint { table, yes } => checkpoint(&console.choose(&table, progress)?, yes, progress),
        Tool::Revert { table, version, key, skip_conflicts, yes } => {
            let named = console.choose(&table, progress)?;
            let options = revert::Options { first: version, key, ..revert::Options::default() };
            let plan = Revert::plan(&named.table, &options, progress)?;
            let conflicts = plan.conflicts.iter().map(|own| format!("Conflict at {}: {}", own.row, own.description()));
            if !yes || !plan.has_work() && plan.open_question().is_none() {
                return preview(&plan, conflicts.collect());
            }
            plan.apply(Consents { skip_conflicts, ..Consents::ALL }, progress)?;
            console.tell_latest(&named.name, progress)
        }
        Tool::Repair { table, doubtful, yes } => {
            let named = console.choose(&table, progress)?;
            let plan = Repair::plan(&named.table, repair::Options { doubtful, reads_rows: None }, progress)?;
            if !yes || !plan.has_work() && plan.open_question().is_none() {
                return preview(&plan, plan.problems().iter().map(|problem| problem.remedy.clone()).collect());
            }
            Ok(Reply::saying(plan.apply(Consents::ALL, progress)?.message))
        }
        Tool::Clone { table, destination, history, without, plain, yes } => {
            let named = console.open(&table, progress)?;
            let store = Store::new(console.inside(&destination.replace('.', "/"))?, &Config::default());
            let options = clone::Options { history, without, plain, ..clone::Options::default() };
            let plan = Cloning::plan(&named.table, store, &options, progress)?;
            if !yes {
                return preview(&plan, Vec::new());
            }
            let outcome = plan.apply(Consents::ALL, progress)?;
            console.choose(&destination, progress)?;
            Ok(Reply::saying(outcome.message))
        }
        Tool::Doctor { table } => errors(&console.choose(&table, progress)?, progress),
        Tool::Anomalies { table } => anomalies(&console.choose(&table, progress)?, progress),
        Tool::Find { table, value } => find(&console.choose(&table, progress)?, &value, progress),
        Tool::Trace { table, measure } => trace(&console.choose(&table, progress)?, measure, progress),
        Tool::Bisect { table, condition } => first_version(&console.choose(&table, progress)?, &condition, progress),
    }
}

fn preview(plan: &dyn Plan, lines: Vec<String>) -> Result<Reply> {
    if let Some(question) = plan.open_question() {
        return Err(question);
    }
    let advice = if plan.has_work() { " Add --yes to apply this plan." } else { "" };
    Ok(Reply { lines, ..Reply::saying(plan.summary().headline + advice) })
}

fn checkpoint(named: &NamedTable, yes: bool, progress: &Progress) -> Result<Reply> {
    let plan = Checkpoint::plan(&named.table, progress)?;
    if !yes || !plan.has_work() {
        return preview(&plan, Vec::new());
    }
    plan.apply(Consents::ALL, progress)?;
    let files = count(plan.latest.totals().files, "live file");
    Ok(Reply::saying(format!("Wrote {}.checkpoint, which lists the {files}.", plan.latest.version())))
}

/// Each finding is one line, so a reply without lines means that there is none.
fn found(lines: Vec<String>, noun: &str, nothing: &str) -> Reply {
    let sentence = if lines.is_empty() { nothing.into() } else { format!("Found {}.", count(lines.len(), noun)) };
    Reply { lines, ..Reply::saying(sentence) }
}

/// Every table of a sandbox has small files, so the doctor's warnings are left out.
fn errors(named: &NamedTable, progress: &Progress) -> Result<Reply> {
    let findings = doctor::examine(&named.table, progress)?.into_iter();
    let errors = findings.filter(|finding| finding.severity == Severity::Error);
    Ok(found(errors.map(|finding| finding.message).collect(), "error", "Nothing is broken."))
}

fn anomalies(named: &NamedTable, progress: &Progress) -> Result<Reply> {
    let mut anomalies = Scanner::default().scan(&named.table, Depth::All, &Rules::default(), progress)?.anomalies;
    // A learner who pauses is not a job that has stopped.
    anomalies.retain(|anomaly| !anomaly.is_undone && anomaly.kind != Kind::Late);
    let lines = anomalies.iter().map(|anomaly| format!("Version {}: {}", anomaly.version(), anomaly.headline));
    let reply = found(lines.collect(), "odd commit", "Nothing looks wrong.");
    Ok(Reply { version: anomalies.first().map(|anomaly| anomaly.version()), ..reply })
}

fn find(named: &NamedTable, value: &str, progress: &Progress) -> Result<Reply> {
    let mut matches = search::find(&named.table, &Needle::new(value)?, progress)?;
    if let Some(error) = matches.unsearched.pop() {
        return Err(error.context("a file could not be searched"));
    }
    let lines = matches.hits.iter().map(|(place, hit)| format!("In {}: {}", place.name(), hit.description()));
    let mut reply = found(lines.collect(), "place", &format!("It is in no file of {}.", named.name));
    if !matches.hits.is_empty() {
        reply.sentence = format!("It is in {}.", words::list(matches.hits.keys().map(|place| place.name())));
    }
    Ok(reply)
}

fn trace(named: &NamedTable, measure: String, progress: &Progress) -> Result<Reply> {
    let table = &named.table;
    let mut trace = Trace::new(&table.latest()?, &TraceQuery { measure, ..TraceQuery::default() }, progress)?;
    trace.extend(table, table.commit_indexes(), &Availability::check(table, progress)?, progress, &mut |_| {})?;
    let mut values = Reply::default();
    trace.stream(&mut |batch| query::add_rows(&mut values, &batch.project(&[0, batch.num_columns() - 1])?))?;
    let point = |row: &Vec<Option<String>>| {
        format!("v{} {}", row[0].as_deref().unwrap_or_default(), row[1].as_deref().unwrap_or("null"))
    };
    let points: Vec<String> = values.rows.iter().map(point).collect();
    Ok(Reply {
        lines: vec![points.join(" · ")],
        ..Reply::saying(format!("Its value at {}:", count(points.len(), "version")))
    })
}

fn first_version(named: &NamedTable, condition: &str, progress: &Progress) -> Result<Reply> {
    let (table, latest) = (&named.table, named.table.latest()?);
    let search = bisect::plan(&latest, condition, progress)?;
    let found = bisect::bisect(CommitIndex::FIRST, &latest, search, &Availability::check(table, progress)?, progress)?;
    let commit = table.commit(found.commit_index);
    let (title, checked) = (commit_summary::title(commit), count(found.checked, "version"));
    let sentence = format!("It begins to hold at version {}: {title}. Checked {checked}.", commit.version);
    Ok(Reply { version: Some(commit.version), ..Reply::saying(sentence) })
}
