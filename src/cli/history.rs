//! `history`, once or as commits arrive.

use std::io::Write;

use serde::Serialize;

use super::arguments::Style;
use super::terminal::Terminal;
use crate::delta::availability::{Availability, State};
use crate::delta::describe::HistoryRow;
use crate::delta::log::Step;
use crate::delta::stream::Verdict;
use crate::delta::table::Update;
use crate::delta::watch::Watch;
use crate::delta::{Result, Table, time};
use crate::words;

#[derive(Serialize)]
struct Line<'a> {
    #[serde(flatten)]
    row: HistoryRow<'a>,
    adds: Option<u64>,
    removes: Option<u64>,
    state: &'static str,
    stream: &'static str,
}

pub fn print(text: &str, limit: Option<usize>, follow: bool, style: Style, terminal: &mut Terminal) -> Result<()> {
    let mut table = super::open(text, terminal)?;
    let availability = Availability::check(&table, &terminal.progress)?;
    let mut steps: Vec<Step> = (0..table.steps()).rev().take(limit.unwrap_or(usize::MAX)).collect();
    if !follow {
        return print_steps(&table, &steps, &availability, style, true, terminal);
    }
    steps.reverse();
    print_steps(&table, &steps, &availability, style, true, terminal)?;
    terminal.hide_progress();
    let mut watch = Watch::new(table.clone());
    loop {
        terminal.flush()?;
        let newer = match watch.next(&terminal.progress) {
            Ok(Update::Extended(newer)) => newer,
            Ok(Update::Reloaded(newer, news)) => {
                news.iter().for_each(|news| terminal.warn(news));
                newer
            }
            Ok(Update::Same) => continue,
            Err(error) => {
                terminal.warn(&error.message);
                continue;
            }
        };
        let printed = table.is_continued_by(&newer).then(|| table.latest_version());
        let first = newer.index.commits.partition_point(|commit| Some(commit.version) <= printed);
        print_steps(&newer, &Vec::from_iter(first..newer.steps()), &Availability::default(), style, false, terminal)?;
        table = newer;
    }
}

fn print_steps(
    table: &Table,
    steps: &[Step],
    availability: &Availability,
    style: Style,
    with_heading: bool,
    terminal: &mut Terminal,
) -> Result<()> {
    if style.json {
        return terminal.json_lines(steps, |&step| Line {
            row: HistoryRow::of(table.commit(step)),
            adds: table.commit(step).effect.map(|effect| effect.adds),
            removes: table.commit(step).effect.map(|effect| effect.removes),
            state: availability.state(table, step).name(),
            stream: Verdict::of(table, step).name(),
        });
    }
    // Fixed widths, so that lines printed later still fit under the heading.
    let mut print = |[version, time, operation, files, rows, rest]: [&str; 6]| {
        terminal.line(format!("{version:>7}  {time:19}  {operation:18}  {files:>11}  {rows:>13}  {rest}").trim_end())
    };
    if with_heading {
        print(["version", "time (UTC)", "operation", "files", "rows", "user"])?;
    }
    steps.iter().try_for_each(|&step| {
        let (commit, state) = (table.commit(step), availability.state(table, step));
        let files = commit.effect.map(|effect| format!("+{} -{}", effect.adds, effect.removes));
        let rows = commit.totals.rows().filter(|_| state != State::LogOnly).map(words::number);
        let flag = if state == State::Readable { String::new() } else { format!(" [{}]", state.name()) };
        print([
            &commit.version.to_string(),
            &time::utc(commit.time).format("%F %T").to_string(),
            commit.operation().unwrap_or("?"),
            files.as_deref().unwrap_or("?"),
            rows.as_deref().unwrap_or("?"),
            format!("{}{flag}", commit.user().unwrap_or_default()).trim_start(),
        ])
    })
}
