//! The groups of flags that several commands share. Programs depend on these names.

use std::path::PathBuf;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};
use deltaglass_core::model::{At, time, typed_time};
use deltaglass_core::{Result, Version, error};
use deltaglass_maintain::repair::{self, Doubtful};
use deltaglass_maintain::revert::{self, LeftOut};
use deltaglass_maintain::spark::connect::Cluster;
use deltaglass_maintain::{Runner, clone};
use deltaglass_query::rows::export::Format;
use deltaglass_query::trace::TraceQuery;
use deltaglass_table::Config;

#[derive(Debug, Clone, Copy, Args)]
pub struct Style {
    /// One JSON object per line
    #[arg(long, default_value_ifs([(STYLE, "json", "true"), (STYLE, "jsonl", "true")]))]
    pub json: bool,
    /// json is one array, and jsonl is the same as --json [default: table]
    #[arg(id = STYLE, long = "format", value_name = "F", value_enum, conflicts_with = "json")]
    pub format: Option<StyleFormat>,
}

/// The id of [`Style::format`], which the terminal needs whatever the command is.
pub const STYLE: &str = "style";

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum StyleFormat {
    Table,
    Json,
    Jsonl,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Buckets and catalogs")]
pub struct BucketFlags {
    /// An option of object_store's, such as aws_endpoint=https://host:9000 or aws_region=eu-west-1
    #[arg(long = "storage-option", global = true, value_name = "KEY=VALUE")]
    pub storage_options: Vec<String>,
    /// The profile to sign in with: in ~/.aws for a bucket, and in ~/.databrickscfg for a catalog
    #[arg(long, global = true, value_name = "NAME")]
    pub profile: Option<String>,
    /// Use no credentials, for a public bucket
    #[arg(long, global = true, conflicts_with = "instance_metadata")]
    pub anonymous: bool,
    /// Ask the cloud's metadata address for this machine's credentials
    #[arg(long, global = true, conflicts_with = "profile")]
    pub instance_metadata: bool,
    /// Let a table's log name files in another bucket, or in a local folder if the table is in a bucket
    #[arg(long, global = true, value_name = "PLACE")]
    pub also_read: Vec<String>,
    /// Open a catalog's tables with your own cloud credentials, and not with the catalog's
    #[arg(long, global = true)]
    pub own_credentials: bool,
    /// Read the rows of a catalog-managed table from its folder, which may lack the latest commits
    #[arg(long, global = true)]
    pub accept_stale: bool,
}

#[derive(Debug, Args)]
pub struct TableAt {
    pub table: String,
    /// A version or a time [default: the latest]
    #[arg(long, value_name = "V")]
    pub at: Option<At>,
}

#[derive(Debug, Args)]
pub struct ListingArguments {
    #[command(flatten)]
    pub version: TableAt,
    #[command(flatten)]
    pub style: Style,
}

#[derive(Debug, Args)]
pub struct AnomalyArguments {
    pub table: String,
    /// Only those that reach this version or time, or the last so long, such as 7d
    #[arg(long, value_name = "V", value_parser = since)]
    pub since: Option<At>,
    /// A condition that must hold for each row, or for an aggregate, such as "amount >= 0"
    #[arg(long = "rule", value_name = "SQL", allow_hyphen_values = true)]
    pub rules: Vec<String>,
    /// Also check the rules in this Open Data Contract Standard file
    #[arg(long, value_name = "FILE")]
    pub contract: Option<PathBuf>,
    /// Read the rows of every commit, which a bucket may charge for [default: on a disk, those of the newest]
    #[arg(long)]
    pub read_rows: bool,
    /// Remember that the anomalies which start at this version of the table are fine
    #[arg(long, value_name = "VERSION")]
    pub dismiss: Vec<Version>,
    #[command(flatten)]
    pub style: Style,
}

fn since(text: &str) -> Result<At> {
    let ago = |length: i64| At::Time(time::now().saturating_sub(length));
    text.parse().ok().or_else(|| typed_time::length_with_minutes(text).map(ago)).ok_or_else(|| {
        error!(
            Invalid,
            "`{text}` is not a version, a time or a length of time.",
            hint = "Write 12, yesterday, 2026-03-01 or 7d."
        )
    })
}

#[derive(Debug, Args)]
pub struct Between {
    pub table: String,
    pub from: At,
    pub to: At,
}

#[derive(Debug, Args)]
pub struct VersionRange {
    /// The first version [default: the oldest]
    #[arg(long, value_name = "V")]
    pub from: Option<At>,
    /// The last version, whose column names the SQL uses [default: the latest]
    #[arg(long, value_name = "V")]
    pub to: Option<At>,
}

#[derive(Debug, Args)]
pub struct Key {
    /// The columns that identify a row, or "" to match whole rows [default: the suggested ones, which a revert never guesses]
    #[arg(long = "key", value_name = "COL,...", value_delimiter = ',')]
    columns: Option<Vec<String>>,
}

impl Key {
    pub fn chosen(&self) -> Option<Vec<String>> {
        Some(self.columns.as_ref()?.iter().filter(|name| !name.trim().is_empty()).cloned().collect())
    }
}

#[derive(Debug, Args)]
pub struct Split {
    /// Give a value for each value of this column
    #[arg(long, value_name = "COL", requires = "measure")]
    by: Option<String>,
    /// Measure only the rows that pass this condition
    #[arg(long = "where", value_name = "SQL", requires = "measure")]
    condition: Option<String>,
}

impl Split {
    pub fn question(self, measure: String) -> TraceQuery {
        TraceQuery { measure, by: self.by, filter: self.condition }
    }
}

#[derive(Debug, Args)]
pub struct Spark {
    /// Run it on a Spark Connect cluster, such as sc://localhost:15002 [default URL: $SPARK_REMOTE]
    #[arg(long = "spark", value_name = "URL", num_args = 0..=1, default_missing_value = "")]
    url: Option<String>,
}

impl Spark {
    pub fn runner(&self) -> Runner {
        if self.url.is_some() { Runner::Spark } else { Runner::Here }
    }

    pub fn cluster(&self, config: &Config) -> Result<Option<Cluster>> {
        self.url.as_ref().map(|url| Cluster::choose(url, None, &config.catalog)).transpose()
    }
}

#[derive(Debug, Args)]
pub struct WriteArguments {
    pub table: String,
    /// Apply the plan; without this, it is only printed
    #[arg(long)]
    pub yes: bool,
    /// Needed besides --yes for a table in a bucket
    #[arg(long, help_heading = "Buckets and catalogs")]
    pub allow_writes: bool,
    /// Say that no other writer is running, which is needed on S3 where commits could overwrite each other
    #[arg(long, help_heading = "Buckets and catalogs")]
    pub sole_writer: bool,
    #[command(flatten)]
    pub spark: Spark,
    #[command(flatten)]
    pub style: Style,
}

#[derive(Debug, Args)]
pub struct RevertArguments {
    #[command(flatten)]
    pub write: WriteArguments,
    /// The commit to take back
    #[arg(value_name = "V")]
    version: At,
    /// The last commit of a run
    #[arg(long, value_name = "V")]
    through: Option<At>,
    #[command(flatten)]
    key: Key,
    /// Only the changes whose old or new row passes this condition
    #[arg(long = "where", value_name = "SQL")]
    condition: Option<String>,
    /// Do not bring back the rows that the commit deleted
    #[arg(long)]
    no_bring_back: bool,
    /// Do not delete the rows that the commit inserted
    #[arg(long)]
    no_delete: bool,
    /// Do not set back the rows that the commit updated
    #[arg(long)]
    no_set_back: bool,
    /// Treat an overwrite as an append: bring the old rows back, and keep all the new ones
    #[arg(long, conflicts_with_all = ["no_bring_back", "no_delete", "no_set_back"])]
    keep_new_rows: bool,
    /// Only bring back these columns, which the commit dropped, with their values
    #[arg(long = "column", value_name = "COL,...", value_delimiter = ',')]
    dropped_columns: Vec<String>,
    /// Leave the rows that have changed again as they are, and revert the others
    #[arg(long)]
    pub skip_conflicts: bool,
}

impl RevertArguments {
    pub fn options(&self) -> revert::Options {
        revert::Options {
            first: self.version,
            through: self.through,
            key: self.key.chosen(),
            filter: self.condition.clone(),
            left_out: LeftOut { set_back: self.no_set_back, bring_back: self.no_bring_back, delete: self.no_delete },
            keeps_new_rows: self.keep_new_rows,
            columns: self.dropped_columns.clone(),
        }
    }
}

#[derive(Debug, Args)]
pub struct RepairArguments {
    #[command(flatten)]
    pub write: WriteArguments,
    /// What to do with the rows that may or may not belong to the table
    #[arg(long, value_parser = PossibleValuesParser::new(["keep", "drop"]).try_map(|name| name.parse::<Doubtful>()))]
    doubtful: Option<Doubtful>,
    /// Read every row, which a bucket may charge for [default on a disk]
    #[arg(long)]
    deep: bool,
    /// Read only each file's footer [default in a bucket]
    #[arg(long, conflicts_with = "deep")]
    quick: bool,
}

impl RepairArguments {
    pub fn options(&self) -> repair::Options {
        repair::Options { doubtful: self.doubtful, reads_rows: (self.deep || self.quick).then_some(self.deep) }
    }
}

#[derive(Debug, Args)]
pub struct CloneArguments {
    #[command(flatten)]
    pub write: WriteArguments,
    /// A folder or a bucket's URL, which must be new or empty
    pub destination: String,
    /// The version to copy, or the last one of the history [default: the latest]
    #[arg(long, value_name = "V")]
    at: Option<At>,
    /// Copy every readable version, under its own number and time
    #[arg(long)]
    history: bool,
    /// The first version of the history [default: the oldest readable]
    #[arg(long, value_name = "V", requires = "history")]
    from: Option<At>,
    /// Leave out the rows that pass this condition, and every trace of them in the log
    #[arg(long, value_name = "SQL")]
    without: Option<String>,
    /// Use no feature that shuts out old readers
    #[arg(long)]
    plain: bool,
    /// Copy the whole folder as it is, faults and all, to try a plan on it
    #[arg(long, conflicts_with_all = ["at", "history", "without", "plain"])]
    pub exact: bool,
}

impl CloneArguments {
    pub fn options(&self) -> clone::Options {
        let Self { at, history, from, plain, .. } = *self;
        clone::Options { at: at.unwrap_or_default(), history, from, plain, without: self.without.clone() }
    }
}

#[derive(Debug, Args)]
pub struct OutputFlags {
    /// At most N rows [default: 20 in a table that is printed, otherwise all]
    #[arg(long, value_name = "N")]
    pub limit: Option<u64>,
    /// [default: by the name given to --output, else table]
    #[arg(long, value_name = "F")]
    pub format: Option<RowFormat>,
    /// The same as --format jsonl
    #[arg(long, conflicts_with = "format")]
    pub json: bool,
    /// Write to a file, which appears whole or not at all
    #[arg(long = "output", value_name = "FILE")]
    pub file: Option<PathBuf>,
}

#[derive(Debug, Clone, Copy)]
pub struct RowFormat {
    name: &'static str,
    /// `None` is a table for people to read.
    pub export: Option<Format>,
    help: Option<&'static str>,
}

impl ValueEnum for RowFormat {
    fn value_variants<'a>() -> &'a [Self] {
        const NO_FORMULAS: &str = "CSV in which no text can become a formula";
        &[
            Self { name: "table", export: None, help: None },
            Self { name: "csv", export: Some(Format::Csv), help: None },
            Self { name: "spreadsheet", export: Some(Format::Spreadsheet), help: Some(NO_FORMULAS) },
            Self { name: "json", export: Some(Format::Json), help: Some("One array of objects") },
            Self { name: "jsonl", export: Some(Format::Jsonl), help: None },
            Self { name: "parquet", export: Some(Format::Parquet), help: None },
            Self { name: "arrow", export: Some(Format::Arrow), help: Some("An Arrow IPC stream") },
        ]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(self.name).help(self.help))
    }
}
