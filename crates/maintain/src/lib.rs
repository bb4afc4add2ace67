//! The only code that changes a user's table. Each operation is a [`Plan`], which is applied with the user's consent.

pub mod batch;
pub mod checkpoint;
pub mod clone;
pub mod consent;
pub mod convert;
pub mod curve;
pub mod definition;
pub mod edit;
pub mod optimize;
pub mod repair;
pub mod restore;
pub mod retention;
pub mod revert;
pub mod rewrite;
pub mod spark;
pub mod spark_job;
pub mod vacuum;
pub mod write;

use deltaglass_core::{Error, Progress, Result, Version, bail, catch_panic, words};
use deltaglass_sql::sql_text::{self, quoted_name};
use deltaglass_table::{CommitIndex, Store, Table};
use itertools::Itertools;

pub use consent::{Consent, Consents};
pub use deltaglass_table::table::spark_location;
pub use spark_job::SparkJob;
pub use write::gate::{Intent, Runner};

/// A plan is made from the log alone. It opens the data files unasked only up to this many files and bytes.
const FEW_FILES: usize = 64;
const FEW_BYTES: u64 = 4 << 20;
/// A plan that rewrites more is better run on a cluster.
const MAX_BYTES_HERE: u64 = 50_000_000_000;

/// Every warning about streams starts with these words, so that the window can fold it away where none is known.
pub const STREAMS: &str = "Streams that read this table";

/// A plan in words. The dialog and the command line show the same one.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Summary {
    pub headline: String,
    pub figures: Vec<(&'static str, String)>,
    pub notes: Vec<String>,
    pub warnings: Vec<String>,
    /// The SQL is empty if Spark has no such statement.
    pub spark_sql: String,
}

#[derive(Debug, Clone, Default)]
pub struct Outcome {
    /// The last version committed.
    pub version: Option<Version>,
    pub message: String,
    /// The ways in which the result differs from the plan.
    pub warnings: Vec<String>,
    pub deleted: Vec<vacuum::FileToDelete>,
    /// What was checked afterwards, and what is left for the user to do.
    pub receipt: Vec<String>,
}

/// Shows that a plan's consents have been checked. Only [`Plan::apply`] makes one.
pub struct Permit(());

/// What a plan writes to.
#[derive(Clone, Copy)]
pub enum Subject<'a> {
    Table(&'a Table),
    /// The place of a table that the plan creates.
    New(&'a Store),
}

impl<'a> Subject<'a> {
    pub fn store(self) -> &'a Store {
        match self {
            Self::Table(table) => &table.store,
            Self::New(store) => store,
        }
    }

    /// Every plan shows this, so that a copy cannot be taken for the table itself.
    pub fn full_address(self) -> String {
        let location = spark_location(self.store());
        self.store().catalog_name().map_or(location.clone(), |name| format!("{name}, at {location}"))
    }
}

pub trait Plan: Send + Sync {
    fn subject(&self) -> Subject<'_>;

    fn intent(&self) -> Intent;

    fn summary(&self) -> Summary;

    /// When there is no work, the summary's headline says why.
    fn has_work(&self) -> bool;

    /// What the user must decide before the plan can say what it would do.
    fn open_question(&self) -> Option<Error> {
        None
    }

    /// The consent that this plan needs besides those of its table.
    fn own_consent(&self) -> Option<Consent> {
        None
    }

    fn consents(&self, runner: Runner) -> Vec<Consent> {
        let mut needed = consent::for_subject(self.subject(), self.intent(), runner);
        needed.extend(self.own_consent());
        needed
    }

    /// Changes the table, unless a question is open or a consent is missing.
    fn apply(&self, given: Consents, progress: &Progress) -> Result<Outcome> {
        if let Some(question) = self.open_question() {
            return Err(question);
        }
        given.require(&self.consents(Runner::Here))?;
        let Some(bucket) = self.subject().store().bucket().filter(|bucket| !bucket.allows_writes()) else {
            return self.write(Permit(()), progress);
        };
        // The consent is for this one plan, so the bucket refuses writes again afterwards.
        bucket.set_allows_writes(true);
        let outcome = catch_panic(|| self.write(Permit(()), progress));
        bucket.set_allows_writes(false);
        outcome
    }

    fn write(&self, permit: Permit, progress: &Progress) -> Result<Outcome>;

    /// Fails if no Spark statement does the same.
    fn for_spark(&self) -> Result<SparkJob> {
        bail!(
            Unsupported,
            "Spark SQL has no statement to {} a table in this way.",
            self.intent().verb,
            hint = "Do it here."
        )
    }

    /// The total size of the files that the plan reads and writes again.
    fn rewritten_bytes(&self) -> u64 {
        0
    }

    /// Returns a warning if the rewrite is large enough for a cluster.
    fn size_warning(&self) -> Option<String> {
        let bytes = self.rewritten_bytes();
        (bytes > MAX_BYTES_HERE).then(|| format!("This rewrites {}, all through this machine.", words::bytes(bytes)))
    }
}

/// Returns the table's name in Spark SQL: its catalog name if it has one, or else its path.
pub fn spark_name(table: &Table) -> String {
    spark_name_of(&table.store)
}

fn spark_name_of(store: &Store) -> String {
    match store.catalog_name() {
        Some(name) => sql_text::dotted_name(name.parts()),
        None => format!("delta.{}", quoted_name(&spark_location(store))),
    }
}

/// Says why a plan has no Spark SQL, in place of the statement.
fn sql_comment(error: &Error) -> String {
    format!("-- {}", words::printable(&words::sentence(&error.to_string())))
}

/// Returns a note if a streaming writer recorded its position in one of the commits that a plan takes back.
fn stream_position_note(table: &Table, first: CommitIndex, last: CommitIndex) -> Option<String> {
    let recorded = table.index.transactions.iter().filter(|(commit_index, _)| (first..=last).contains(commit_index));
    let writers = recorded.map(|(_, transaction)| words::clipped(&transaction.app_id, 40)).unique().collect_vec();
    let writers = (!writers.is_empty()).then(|| words::list(writers))?;
    Some(format!("The log still counts these batches as done for {writers}, so running them again writes nothing."))
}
