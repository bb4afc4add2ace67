//! The console's commands, for what Spark SQL has no statement for.

use clap::Parser;
use deltaglass_core::{Progress, Result, bail, error};

use super::stream::StreamArguments;
use super::tools::Tool;
use super::{Console, Reply, files, stream, tools};

const HELP: [&str; 6] = [
    "SELECT, INSERT, UPDATE, DELETE, MERGE, CREATE TABLE, ALTER TABLE, DROP TABLE, DESCRIBE, SHOW",
    "OPTIMIZE people, VACUUM people, RESTORE people TO VERSION AS OF 1",
    "deltaglass checkpoint, revert, repair, clone, doctor, anomalies, find, trace or bisect",
    "cat people/_delta_log/1.json, rm people/a.parquet",
    "stream SOURCE TARGET",
    "A: UPDATE …, A write, A commit, A crash; the same for B; V: VACUUM …, V delete",
];

#[derive(Parser)]
#[command(name = "", no_binary_name = true, disable_help_subcommand = true, disable_help_flag = true)]
enum Command {
    #[command(subcommand)]
    Deltaglass(Tool),
    Stream(StreamArguments),
    Cat {
        path: String,
    },
    Rm {
        path: String,
    },
    Help,
}

fn parse(line: &str) -> Result<Command> {
    let mut words =
        shlex::split(&line.replace("\\\n", " ")).ok_or_else(|| error!(Invalid, "a quote is not closed."))?;
    words.iter_mut().take(1).for_each(|first| first.make_ascii_lowercase());
    Command::try_parse_from(words).map_err(|cause| {
        let text = cause.to_string();
        let cause = text.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default();
        let cause = cause.split_whitespace().collect::<Vec<_>>().join(" ");
        error!(Invalid, "the console does not take that: {cause}.", hint = "Type help to see what it takes.")
    })
}

pub fn run(console: &mut Console, line: &str, progress: &Progress) -> Result<Reply> {
    match parse(line)? {
        Command::Deltaglass(tool) => tools::run(console, tool, progress),
        Command::Stream(arguments) => stream::run(console, &arguments, progress),
        Command::Cat { path } => files::show(console, &path, progress),
        Command::Rm { path } => files::delete(console, &path, progress),
        Command::Help => Ok(Reply {
            lines: HELP.map(String::from).into(),
            ..Reply::saying("The console takes Spark SQL, and a few commands.")
        }),
    }
}

/// Fails unless the line is a command that looks for something, and so can be a lesson's condition.
pub fn check_only_reads(line: &str) -> Result<()> {
    match parse(line)? {
        Command::Deltaglass(Tool::Find { .. } | Tool::Anomalies { .. } | Tool::Doctor { .. }) => Ok(()),
        _ => bail!(Invalid, "only deltaglass find, anomalies and doctor can be a condition."),
    }
}
