//! The commands: each calls the library and prints.

mod anomalies;
mod apply;
mod arguments;
mod buckets;
mod columns;
mod edit;
mod flags;
mod folders;
mod health;
mod history;
mod lesson;
mod listings;
mod maintain;
mod output;
mod profile;
mod rescue;
mod rows;
mod search;
mod terminal;

use std::io::Write;
use std::process::ExitCode;
use std::sync::Arc;

use clap::CommandFactory;
use deltaglass_core::environment::has_display;
use deltaglass_core::model::At;
use deltaglass_core::signals::Signals;
use deltaglass_core::{Error, ErrorKind, Result, STACK_BYTES, catch_panic};
use deltaglass_demo as demo;
use deltaglass_maintain::batch::BatchOperation;
use deltaglass_maintain::optimize;
use deltaglass_maintain::spark::code;
use deltaglass_table::discovery::location;
use deltaglass_table::settings::Home;
use deltaglass_table::{CommitIndex, Config, LogRange, Snapshot, Table};

use apply::WriteCommand;
use arguments::Command;
use flags::{Between, TableAt, WriteArguments};
use terminal::Terminal;

pub use arguments::Arguments;
pub use terminal::{VerboseLines, report};

pub enum Next {
    Exit(ExitCode),
    /// When `is_demo` is set, `open` is the folder to write the sample tables in.
    Window {
        open: Option<String>,
        at: Option<At>,
        is_demo: bool,
    },
}

pub fn run(arguments: Arguments, home: &Home, config: &Config, signals: &Signals) -> Result<Next> {
    arguments.buckets.set_up(home, config)?;
    config.options().ignore_statistics = arguments.ignore_statistics;
    config.options().time_zone = arguments.time_zone.unwrap_or_default();
    let command = match (arguments.command, arguments.table) {
        (None, open) => return Ok(Next::Window { open, at: arguments.at, is_demo: false }),
        (Some(command), None) => command,
        (Some(_), Some(_)) => {
            let kind = clap::error::ErrorKind::ArgumentConflict;
            Arguments::command().error(kind, "the table goes after the command, as in `history TABLE`").exit()
        }
    };
    let work = || {
        let mut terminal = Terminal::new(config.clone(), command.only_prints(), arguments.wants_array);
        let progress = terminal.progress.clone();
        signals.catch(move || progress.cancel())?;
        let next = catch_panic(|| dispatch(command, home, arguments.read_only, &mut terminal));
        let flushed = terminal.close_array(next.is_ok()).and_then(|()| terminal.flush());
        terminal.flush_warnings();
        match next.and_then(|next| flushed.map(|()| next).map_err(Error::from)) {
            // The reader has all that it wants, as with `| head`.
            Err(error) if error.kind == ErrorKind::ClosedPipe && terminal.hit_closed_pipe => {
                Ok(Next::Exit(ExitCode::SUCCESS))
            }
            next => next,
        }
    };
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work)?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

fn dispatch(command: Command, home: &Home, read_only: bool, terminal: &mut Terminal) -> Result<Next> {
    let writing = |flags: WriteArguments| WriteCommand { flags, read_only, home };
    match command {
        Command::History { table, limit, follow, examine, style } => {
            history::print(&table, limit, follow, examine, style, terminal)?
        }
        Command::Detail(listing) => listings::detail(&listing, terminal)?,
        Command::Files(listing) => listings::files(&listing, terminal)?,
        Command::Log(listing) => listings::log(&listing, terminal)?,
        Command::Diff { between, style } => listings::diff(&between, style, terminal)?,
        Command::Tables { folder, style } => listings::tables(&folder, style, terminal)?,
        Command::Partitions(listing) => health::partitions(&listing, terminal)?,
        Command::Storage { table, style } => health::storage(&table, style, terminal)?,
        Command::Doctor { table, deep, style } => health::doctor(&table, deep, style, terminal)?,
        Command::Anomalies(arguments) => return anomalies::print(&arguments, home, terminal).map(Next::Exit),
        Command::Columns { listing, condition } => profile::print(&listing, condition.as_deref(), terminal)?,
        Command::Checkpoint(write) => maintain::checkpoint(&writing(write), terminal)?,
        Command::Repair(arguments) => {
            let options = arguments.options();
            rescue::repair(&writing(arguments.write), options, terminal)?;
        }
        Command::Clone(arguments) => {
            let options = (!arguments.exact).then(|| arguments.options());
            rescue::clone(&writing(arguments.write), &arguments.destination, options.as_ref(), terminal)?;
        }
        Command::Convert(write) => rescue::convert(&writing(write), terminal)?,
        Command::Find { table, value, style } => return rescue::find(&table, &value, style, terminal).map(Next::Exit),
        Command::Rows { version, offset, condition, remaining, output } => {
            let snapshot =
                if remaining { remains(&version.table, terminal)?.latest()? } else { version.snapshot(terminal)? };
            rows::rows(&snapshot, offset, condition.as_deref(), &output.output()?, terminal)?;
        }
        Command::Changes { between, feed: true, output, .. } => rows::feed(&between, &output.output()?, terminal)?,
        Command::Changes { between, key, output, .. } => rows::changes(&between, &key, &output.output()?, terminal)?,
        Command::Blame { table, condition, key, output } => {
            rows::blame(&table, &condition, key.chosen(), &output.output()?, terminal)?
        }
        Command::Trace { table, measure, split, span, output } => {
            search::trace(&table, &split.question(measure), &span, &output.output()?, terminal)?
        }
        Command::Bisect { table, condition, span, style } => {
            search::bisect(&table, &condition, &span, style, terminal)?
        }
        Command::Compare { version, other, other_at, key, output } => {
            let json = output.json;
            let other = TableAt { table: other, at: other_at };
            rows::compare([&version, &other], &key, (!json).then_some(&output.output()?), terminal)?
        }
        Command::Report { between, key, measure, split, output } => {
            let question = measure.map(|measure| split.question(measure));
            search::report(&between, key.chosen(), question, &output, terminal)?
        }
        Command::Revert(arguments) => {
            let options = arguments.options();
            maintain::revert(&writing(arguments.write), &options, arguments.skip_conflicts, terminal)?;
        }
        Command::Edit { write, statement } => edit::run(&writing(write), &statement, terminal)?,
        Command::Sql { table, query, at, memory, remaining, spark, output } => {
            terminal.config.options().query_memory = memory;
            let (cluster, output) = (spark.cluster(&terminal.config)?, output.output()?);
            let scope = rows::scope(&table, at, remaining, cluster.is_some(), terminal)?;
            rows::sql(&scope, &query, cluster, &output, terminal)?
        }
        Command::Restore { write, to, examine } => maintain::restore(&writing(write), to, examine, terminal)?,
        Command::Retention { write, log, files } => maintain::retention(&writing(write), log, files, terminal)?,
        Command::Vacuum { write, retain_hours, force } => {
            maintain::batch(&writing(write), BatchOperation::Vacuum { retention: retain_hours }, force, terminal)?;
        }
        Command::Optimize { write, condition, zorder, target_size, examine } => {
            let options = optimize::Options { filter: condition, zorder, target_size };
            let operation = BatchOperation::Optimize { options, examine: examine || write.yes };
            maintain::batch(&writing(write), operation, false, terminal)?;
        }
        Command::Code { version, language, stream, feed, condition } => {
            let request = code::Request { at: version.at.unwrap_or_default(), stream, feed, filter: condition };
            listings::code(&version.table, &request, language, terminal)?;
        }
        Command::Cache { clear, limit, style } => buckets::cache(home, clear, limit, style, terminal)?,
        Command::Demo { dir, no_window } => {
            let folder = dir.as_deref().map_or_else(|| Ok(home.demo()), location::typed_path)?;
            demo::check(&folder)?;
            // With a window, the tables are written after it opens, so that it appears at once.
            if no_window || !has_display() {
                demo::write(&folder, &terminal.progress)?;
            }
            terminal.line(&format!("The sample tables are in {}", folder.display()))?;
            if !no_window {
                return Ok(Next::Window { open: Some(folder.to_string_lossy().into()), at: None, is_demo: true });
            }
        }
        Command::Lesson { file, style } => lesson::check(&file, style, terminal)?,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "deltaglass", &mut script);
            terminal.write_all(&script)?;
        }
    }
    Ok(Next::Exit(ExitCode::SUCCESS))
}

/// Opens a table for the rest of the process, and warns of what its log lacks.
fn open(text: &str, range: LogRange, terminal: &Terminal) -> Result<Arc<Table>> {
    Table::open(text, range, &terminal.config, &terminal.progress).map(|table| kept_open(table, terminal))
}

/// Works like [`open`], and also takes Parquet files outside any table.
fn open_for_rows(text: &str, range: LogRange, terminal: &Terminal) -> Result<Arc<Table>> {
    Table::open_or_parquet(text, range, &terminal.config, &terminal.progress).map(|table| kept_open(table, terminal))
}

fn remains(text: &str, terminal: &Terminal) -> Result<Arc<Table>> {
    let table = Table::open(text, LogRange::Whole, &terminal.config, &terminal.progress)?;
    deltaglass_maintain::repair::remains(&table, &terminal.progress).map(|table| kept_open(table, terminal))
}

fn kept_open(table: Arc<Table>, terminal: &Terminal) -> Arc<Table> {
    warn_of_staleness(&table, terminal);
    warn_of_damage(&table, terminal);
    // Freeing a large index piece by piece would only delay the exit.
    std::mem::forget(table.clone());
    table
}

fn warn_of_staleness(table: &Table, terminal: &Terminal) {
    if let Some(caveat) = table.caveat() {
        terminal.warn(caveat);
    }
}

fn warn_of_damage(table: &Table, terminal: &Terminal) {
    for (_, fault) in table.index.faults.iter() {
        terminal.warn(&fault.to_string());
    }
    terminal.warn_later(table.store.warnings.clone());
}

fn find(table: &Table, at: At, terminal: &Terminal) -> Result<CommitIndex> {
    let found = table.find(at)?;
    if let Some(warning) = &found.warning {
        terminal.warn(warning);
    }
    Ok(found.commit_index)
}

fn snapshot(table: &Arc<Table>, at: At, terminal: &Terminal) -> Result<Snapshot> {
    table.snapshot(find(table, at, terminal)?)
}

impl TableAt {
    fn snapshot(&self, terminal: &Terminal) -> Result<Snapshot> {
        let at = self.at.unwrap_or_default();
        snapshot(&open_for_rows(&self.table, LogRange::at(at), terminal)?, at, terminal)
    }
}

impl Between {
    fn snapshots(&self, terminal: &Terminal) -> Result<(Snapshot, Snapshot)> {
        self.snapshots_with(LogRange::between(self.from, self.to), terminal)
    }

    fn snapshots_with(&self, range: LogRange, terminal: &Terminal) -> Result<(Snapshot, Snapshot)> {
        let table = open(&self.table, range, terminal)?;
        Ok((snapshot(&table, self.from, terminal)?, snapshot(&table, self.to, terminal)?))
    }
}
