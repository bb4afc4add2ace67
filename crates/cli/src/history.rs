//! The `history` command, which lists the commits and can follow new ones.

use std::io::Write;

use deltaglass_core::model::time;
use deltaglass_core::{ErrorKind, Result, words};
use deltaglass_query::analysis::stream::StreamOutcome;
use deltaglass_query::sql::describe::HistoryRow;
use deltaglass_table::table::Update;
use deltaglass_table::table::availability::{Availability, VersionState};
use deltaglass_table::table::watch::Watch;
use deltaglass_table::{CommitIndex, LogRange, Table};
use serde::Serialize;
use serde_json::value::RawValue;

use crate::flags::Style;
use crate::terminal::Terminal;

#[derive(Serialize)]
pub struct Line<'a> {
    #[serde(flatten)]
    row: HistoryRow<'a>,
    adds: Option<u64>,
    removes: Option<u64>,
    state: &'static str,
    stream: &'static str,
    /// The action is printed exactly as it was logged.
    #[serde(rename = "commitInfo")]
    info: Option<&'a RawValue>,
}

pub fn print(
    text: &str,
    limit: Option<usize>,
    follow: bool,
    examine: bool,
    style: Style,
    terminal: &mut Terminal,
) -> Result<()> {
    // One extra commit is read, since a commit is described by how it differs from the one before.
    let range = match limit {
        Some(limit) if !follow => LogRange::Newest((limit as u64).saturating_add(1)),
        _ => LogRange::WholeAndFiles,
    };
    let mut table = crate::open(text, range, terminal)?;
    let availability = Availability::check_if_cheap(&table, examine, &terminal.progress)?;
    if let Some(error) = &availability.trouble {
        terminal.warn(&format!("some files could not be looked for: {error}"));
    } else if availability.is_unchecked {
        terminal
            .note("The table has too many files to list by default. Add --examine to see which versions lack files.");
    }
    let mut commit_indexes: Vec<CommitIndex> = table.commit_indexes().rev().take(limit.unwrap_or(usize::MAX)).collect();
    if !follow {
        return print_commits(&table, &commit_indexes, &availability, style, true, terminal);
    }
    commit_indexes.reverse();
    print_commits(&table, &commit_indexes, &availability, style, true, terminal)?;
    terminal.hide_progress();
    let mut watch = Watch::new(table.clone(), Default::default());
    loop {
        terminal.flush()?;
        let newer = match watch.next(&terminal.progress) {
            Ok(Update::Extended(newer) | Update::Reloaded(newer, None)) => newer,
            Ok(Update::Reloaded(newer, Some(news))) => {
                terminal.warn(news);
                newer
            }
            Ok(Update::Same) => continue,
            Err(error) if error.kind == ErrorKind::Cancelled => return Err(error),
            Err(error) => {
                terminal.warn(&error.to_string());
                continue;
            }
        };
        for (_, fault) in newer.index.faults.iter().skip(table.index.faults.len()) {
            terminal.warn(&fault.to_string());
        }
        print_commits(&newer, &unprinted(&table, &newer), &Availability::default(), style, false, terminal)?;
        table = newer;
    }
}

/// Returns the commits of `newer` that are new, or that could not be read before.
fn unprinted(printed: &Table, newer: &Table) -> Vec<CommitIndex> {
    if printed.lineage == newer.lineage {
        return printed.last_index().next().through(newer.last_index()).collect();
    }
    let is_same_table = printed.is_continued_by(newer);
    let is_news = |&commit_index: &CommitIndex| match printed.index.index_of_version(newer.version(commit_index)) {
        Some(old) if is_same_table => {
            printed.commit(old).effect.is_none() && newer.commit(commit_index).effect.is_some()
        }
        _ => true,
    };
    newer.commit_indexes().filter(is_news).collect()
}

pub fn line<'a>(table: &'a Table, commit_index: CommitIndex, availability: &Availability) -> Line<'a> {
    let commit = table.commit(commit_index);
    Line {
        row: HistoryRow::of(commit),
        adds: commit.effect.map(|effect| effect.adds),
        removes: commit.effect.map(|effect| effect.removes),
        state: availability.state_name(table, commit_index),
        stream: StreamOutcome::of(table, commit_index).name(),
        info: commit.raw_info().and_then(|raw| serde_json::from_str(raw).ok()),
    }
}

pub fn print_commits(
    table: &Table,
    commit_indexes: &[CommitIndex],
    availability: &Availability,
    style: Style,
    with_heading: bool,
    terminal: &mut Terminal,
) -> Result<()> {
    if style.json {
        return terminal.json_lines(commit_indexes, |&commit_index| line(table, commit_index, availability));
    }
    // The widths are fixed, so that lines printed later still fit under the heading.
    let mut print = |[version, time, operation, files, rows, rest]: [&str; 6]| {
        terminal.line(format!("{version:>7}  {time:19}  {operation:18}  {files:>11}  {rows:>13}  {rest}").trim_end())
    };
    if with_heading {
        print(["version", "time (UTC)", "operation", "files", "rows", "user"])?;
    }
    for &commit_index in commit_indexes {
        let commit = table.commit(commit_index);
        let state = availability.state(table, commit_index);
        let files = commit.effect.map(|effect| format!("+{} -{}", effect.adds, effect.removes));
        let rows = if state == VersionState::LogOnly { None } else { commit.totals.rows().map(words::number) };
        let flag = if state == VersionState::Readable { String::new() } else { format!(" [{}]", state.name()) };
        print([
            &commit.version.to_string(),
            &time::utc(commit.time).format("%F %T").to_string(),
            commit.operation().unwrap_or("?"),
            files.as_deref().unwrap_or("?"),
            rows.as_deref().unwrap_or("?"),
            format!("{}{flag}", commit.user().unwrap_or_default()).trim_start(),
        ])?;
    }
    Ok(())
}
