//! The commands and their flags. Programs depend on these names.

use std::path::PathBuf;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use deltaglass_core::model::Zone;
use deltaglass_core::model::file_size::parse_size;
use deltaglass_core::model::{At, time, typed_time};
use deltaglass_core::secrets;
use deltaglass_maintain::spark::code::Language;
use deltaglass_table::settings::parse_memory;
use strum::VariantArray;

use crate::flags::{
    AnomalyArguments, Between, BucketFlags, CloneArguments, Key, ListingArguments, OutputFlags, RepairArguments,
    RevertArguments, STYLE, Spark, Split, Style, StyleFormat, TableAt, VersionRange, WriteArguments,
};

const EVERYWHERE: &str = "For every command";

/// A desktop explorer for Delta Lake tables.
///
/// With no command, opens the window. A table is a folder, a URL that starts with s3://, az://, abfss:// or gs://, or
/// uc://catalog.schema.table.
///
/// A version V is a number or a time, such as 12, yesterday, "2 days ago" or "2026-03-01 14:30:00" (UTC).
#[derive(Debug, Parser)]
#[command(name = "deltaglass", version)]
pub struct Arguments {
    /// A table, a file in one, a folder of tables, or a lesson's file, to open in the window
    pub table: Option<String>,
    /// The version to open it at
    #[arg(long, value_name = "V", requires = "table")]
    pub at: Option<At>,
    /// Refuse to change any table
    #[arg(long, global = true, help_heading = EVERYWHERE)]
    pub read_only: bool,
    /// Let no filter or query rely on the statistics of files, which may be wrong
    #[arg(long, global = true, help_heading = EVERYWHERE)]
    pub ignore_statistics: bool,
    /// The zone of the times in SQL that name none, such as Europe/Oslo or +02:00 [default: UTC]
    #[arg(long, global = true, help_heading = EVERYWHERE, value_name = "ZONE", env = "DELTAGLASS_TIME_ZONE")]
    pub time_zone: Option<Zone>,
    /// Say on standard error what is being read and written, and why something failed
    #[arg(long, global = true, help_heading = EVERYWHERE)]
    pub verbose: bool,
    #[command(flatten)]
    pub buckets: BucketFlags,
    #[command(subcommand)]
    pub command: Option<Command>,
    /// Whether the command's JSON objects go into one array, and not on lines of their own.
    #[arg(skip)]
    pub wants_array: bool,
}

impl Arguments {
    /// Exits after bad usage, and after `--help` or `--version`.
    pub fn of_process() -> Self {
        Self::parsed().unwrap_or_else(|error| {
            // clap repeats the argument that it refuses, which may be a URL with a password.
            let text = error.to_string();
            let safe = secrets::redact(&text);
            if error.use_stderr() && safe != text {
                clap::Error::raw(error.kind(), safe.trim_start_matches("error: ")).exit()
            }
            error.exit()
        })
    }

    fn parsed() -> Result<Self, clap::Error> {
        let matches = Self::command().try_get_matches()?;
        let format = matches.subcommand().and_then(|(_, flags)| flags.try_get_one(STYLE).ok()?);
        Ok(Self { wants_array: format == Some(&StyleFormat::Json), ..Self::from_arg_matches(&matches)? })
    }
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// List the commits, newest first
    History {
        table: String,
        /// Only the newest N
        #[arg(long, value_name = "N")]
        limit: Option<usize>,
        /// List oldest first, then keep printing new commits
        #[arg(long)]
        follow: bool,
        /// Look for missing files even in a bucket that holds a huge number of them
        #[arg(long)]
        examine: bool,
        #[command(flatten)]
        style: Style,
    },
    /// Describe a version: its size, properties and schema
    Detail(ListingArguments),
    /// List a version's data files
    Files(ListingArguments),
    /// List a version's partitions, with their files, rows and sizes
    Partitions(ListingArguments),
    /// List the files that two versions differ by
    Diff {
        #[command(flatten)]
        between: Between,
        #[command(flatten)]
        style: Style,
    },
    /// Print a version's rows
    Rows {
        #[command(flatten)]
        version: TableAt,
        /// Skip the first N rows
        #[arg(long, value_name = "N", default_value_t = 0)]
        offset: u64,
        /// Only rows that pass this condition
        #[arg(long = "where", value_name = "SQL")]
        condition: Option<String>,
        /// Of a broken table, read the rows that remain
        #[arg(long, conflicts_with = "at")]
        remaining: bool,
        #[command(flatten)]
        output: OutputFlags,
    },
    /// Summarize every column of a version: its nulls, distinct values, range and commonest values
    Columns {
        #[command(flatten)]
        listing: ListingArguments,
        /// Only rows that pass this condition
        #[arg(long = "where", value_name = "SQL")]
        condition: Option<String>,
    },
    /// Print the rows that two versions differ by
    Changes {
        #[command(flatten)]
        between: Between,
        /// Pair a delete and an insert that agree in these columns as an update [default: by row id, if tracked]
        #[arg(long, value_name = "COL,...", value_delimiter = ',')]
        key: Vec<String>,
        /// Read the change data feed, for the versions after FROM up to TO
        #[arg(long, conflicts_with = "key")]
        feed: bool,
        #[command(flatten)]
        output: OutputFlags,
    },
    /// Print each change to the rows that match, oldest first
    Blame {
        table: String,
        /// The rows to follow, such as "id = 7"
        #[arg(long = "where", value_name = "SQL")]
        condition: String,
        #[command(flatten)]
        key: Key,
        #[command(flatten)]
        output: OutputFlags,
    },
    /// List what looks wrong in a table or a folder of them, newest first; exits 3 if there is something
    Anomalies(AnomalyArguments),
    /// Print an aggregate at every version, oldest first
    Trace {
        table: String,
        /// Such as "sum(amount)" or "count(*) - count(DISTINCT id)"
        #[arg(allow_hyphen_values = true)]
        measure: String,
        #[command(flatten)]
        split: Split,
        #[command(flatten)]
        span: VersionRange,
        #[command(flatten)]
        output: OutputFlags,
    },
    /// Find the version where a condition begins to hold; exits 1 if it does not hold at the end
    Bisect {
        table: String,
        /// An aggregate such as "max(amount) > 1000", or a SELECT of one boolean from `t`
        #[arg(allow_hyphen_values = true)]
        condition: String,
        #[command(flatten)]
        span: VersionRange,
        #[command(flatten)]
        style: Style,
    },
    /// Print the rows that another table differs by, in the columns that both have
    #[command(mut_arg("json", |json| {
        json.help("One JSON object, with the counts and the differences in schema").conflicts_with_all(["limit", "file"])
    }))]
    Compare {
        #[command(flatten)]
        version: TableAt,
        other: String,
        /// A version or a time of OTHER [default: the latest]
        #[arg(long, value_name = "V")]
        other_at: Option<At>,
        /// Pair a delete and an insert that agree in these columns as an update
        #[arg(long, value_name = "COL,...", value_delimiter = ',')]
        key: Vec<String>,
        #[command(flatten)]
        output: OutputFlags,
    },
    /// Write a page on the commits after FROM up to TO, or on one commit if they are the same
    Report {
        #[command(flatten)]
        between: Between,
        #[command(flatten)]
        key: Key,
        /// The aggregate to trace [default: the sum of the column that changed, else count(*)]
        #[arg(long, value_name = "SQL")]
        measure: Option<String>,
        #[command(flatten)]
        split: Split,
        /// A name that ends with .html or .md
        #[arg(long, value_name = "FILE")]
        output: PathBuf,
    },
    /// Run a read-only query on a table or on Parquet files, which go by `t`, or on a folder of tables
    Sql {
        table: String,
        #[arg(allow_hyphen_values = true)]
        query: String,
        /// The version of `t`
        #[arg(long, value_name = "V")]
        at: Option<At>,
        /// What sorts, joins and groups may hold before they spill, such as 2gb [default: a quarter of the machine's]
        #[arg(long, value_name = "SIZE", value_parser = parse_memory)]
        memory: Option<usize>,
        /// Of a broken table, read the rows that remain
        #[arg(long, conflicts_with_all = ["at", "url"])]
        remaining: bool,
        #[command(flatten)]
        spark: Spark,
        #[command(flatten)]
        output: OutputFlags,
    },
    /// Run one INSERT, UPDATE, DELETE, MERGE, CREATE TABLE or ALTER TABLE on a table, which goes by `t`, or in a folder
    Edit {
        #[command(flatten)]
        write: WriteArguments,
        /// In Spark SQL, such as "UPDATE t SET amount = 0 WHERE id = 7"
        #[arg(allow_hyphen_values = true)]
        statement: String,
    },
    /// Make an earlier version the latest again
    Restore {
        #[command(flatten)]
        write: WriteArguments,
        /// The version to go back to
        #[arg(long, value_name = "V")]
        to: At,
        /// Open every file while planning, and count the rows that really come and go
        #[arg(long)]
        examine: bool,
    },
    /// Take back one commit, or a run of them, and keep everything since
    Revert(RevertArguments),
    /// Delete the files that no version inside the retention needs, in a table or a folder of them
    Vacuum {
        #[command(flatten)]
        write: WriteArguments,
        /// Keep this much history, such as 168 or 7d [default: the table's retention]
        #[arg(long, value_name = "H", value_parser = hours)]
        retain_hours: Option<i64>,
        /// Allow a retention shorter than the table's
        #[arg(long)]
        force: bool,
    },
    /// Rewrite small files as large ones, in a table or a folder of them
    Optimize {
        #[command(flatten)]
        write: WriteArguments,
        /// Only partitions that pass this condition
        #[arg(long = "where", value_name = "SQL")]
        condition: Option<String>,
        /// Keep rows that are close in these columns together
        #[arg(long, value_name = "COL,...", value_delimiter = ',')]
        zorder: Vec<String>,
        /// Such as 268435456 or 256mb [default: delta.targetFileSize, else 256 MiB]
        #[arg(long, value_name = "BYTES", value_parser = parse_size)]
        target_size: Option<u64>,
        /// Open every file while planning, and sample it for a Z-order
        #[arg(long)]
        examine: bool,
    },
    /// Set how far back time travel reaches
    Retention {
        #[command(flatten)]
        write: WriteArguments,
        /// How long to keep commits, such as 30d
        #[arg(long, value_name = "TIME", value_parser = typed_time::length)]
        log: i64,
        /// How long to keep removed files, such as 7d
        #[arg(long, value_name = "TIME", value_parser = typed_time::length)]
        files: i64,
    },
    /// Write a checkpoint of the latest version, so that readers need not replay the commits
    Checkpoint(WriteArguments),
    /// Mend a broken table: recover what can be found, and say which rows are lost
    Repair(RepairArguments),
    /// Copy a version, or the whole history, as a table of its own
    Clone(CloneArguments),
    /// Make a folder of Parquet files a Delta table, in place
    Convert(WriteArguments),
    /// Look for a value in every version and in the log, of a table or a folder of them; exits 3 if it is there
    Find {
        table: String,
        /// Text is found anywhere in a value, in any letter case
        #[arg(allow_hyphen_values = true)]
        value: String,
        #[command(flatten)]
        style: Style,
    },
    /// Show how much room a table, or each one of a folder, takes and could give back
    Storage {
        table: String,
        #[command(flatten)]
        style: Style,
    },
    /// Look for what is broken, slow or risky in a table or a folder of them; exits 1 on an error
    Doctor {
        table: String,
        /// Also read every row, for damage, wrong statistics and broken constraints
        #[arg(long)]
        deep: bool,
        #[command(flatten)]
        style: Style,
    },
    /// Explain each action of a commit
    Log(ListingArguments),
    /// Print code that reads the table
    Code {
        #[command(flatten)]
        version: TableAt,
        #[arg(long = "as", value_name = "LANGUAGE", value_parser = languages())]
        language: Language,
        /// Read it as a stream, with the option that its history needs
        #[arg(long, conflicts_with = "at")]
        stream: bool,
        /// Read its change data feed, starting at --at
        #[arg(long)]
        feed: bool,
        /// Only rows that pass this condition
        #[arg(long = "where", value_name = "SQL")]
        condition: Option<String>,
    },
    /// List the tables under a folder, or in a catalog
    Tables {
        folder: String,
        #[command(flatten)]
        style: Style,
    },
    /// Show, limit or clear the cache of logs from buckets, and of the figures behind anomalies
    Cache {
        /// Delete everything in it
        #[arg(long)]
        clear: bool,
        /// From now on, keep it under this size, such as 2gb [default: 1gb]
        #[arg(long, value_name = "SIZE", value_parser = parse_size)]
        limit: Option<u64>,
        #[command(flatten)]
        style: Style,
    },
    /// Write the sample tables, then open them
    Demo {
        /// Where to write them [default: your data folder]
        dir: Option<String>,
        /// Only write them
        #[arg(long)]
        no_window: bool,
    },
    /// Check a lesson's file by playing it to its end in a temporary folder
    Lesson {
        file: PathBuf,
        #[command(flatten)]
        style: Style,
    },
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

impl Command {
    /// Whether the command only prints, and so may stop when its pipe is closed.
    ///
    /// Any other command changes something, or gives a verdict by its exit status, and so runs to its end.
    pub fn only_prints(&self) -> bool {
        matches!(
            self,
            Self::History { .. }
                | Self::Detail(_)
                | Self::Files(_)
                | Self::Partitions(_)
                | Self::Diff { .. }
                | Self::Rows { .. }
                | Self::Columns { .. }
                | Self::Changes { .. }
                | Self::Blame { .. }
                | Self::Trace { .. }
                | Self::Compare { .. }
                | Self::Sql { .. }
                | Self::Log(_)
        )
    }
}

/// A bare number is of hours.
fn hours(text: &str) -> deltaglass_core::Result<i64> {
    match text.trim().parse::<f64>().ok().filter(|hours| hours.is_finite() && *hours >= 0.0) {
        Some(hours) => Ok((hours * time::HOUR as f64).ceil() as i64),
        None => typed_time::length(text),
    }
}

fn languages() -> impl TypedValueParser<Value = Language> {
    let values = Language::VARIANTS.iter().map(|language| {
        let value = PossibleValue::new(<&str>::from(language));
        if *language == Language::Plumber { value.help("A Lakehouse Plumber flowgroup") } else { value }
    });
    PossibleValuesParser::new(values).try_map(|name| name.parse::<Language>())
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;
    use itertools::Itertools;

    /// Two flattened fields of one name would read each other's values, which clap notices only in a debug build.
    #[test]
    fn no_two_arguments_share_a_name() {
        for command in super::Arguments::command().get_subcommands() {
            let repeated = command.get_arguments().map(|argument| argument.get_id()).duplicates().collect_vec();
            assert!(repeated.is_empty(), "{}: {repeated:?}", command.get_name());
        }
    }
}
