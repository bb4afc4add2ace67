//! What the user must agree to before a plan is applied. A plan lists what it needs, and applying it checks the list.

use deltaglass_core::model::Effect;
use deltaglass_core::{Error, Result, error, words};

use crate::write::concurrent_writers;
use crate::{Intent, Runner, Subject};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Consent {
    /// The plan writes to this bucket, or to this table of a catalog.
    BucketWrites { scope: String },
    /// The plan is safe only while no other writer runs, and `hazard` says why.
    SoleWriter { hazard: String, is_safe_on_spark: bool },
    /// A vacuum uses a shorter retention than the table's. Both are in milliseconds.
    ShortRetention { retention: i64, table_retention: i64, lost_versions: String },
    /// A revert leaves these rows as they are, since they have changed again.
    SkipConflicts { rows: u64 },
    /// A repair moves files out of the log. The plan names them, so in a terminal `--yes` is enough.
    MovesLogFiles,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Consents {
    pub bucket_writes: bool,
    pub sole_writer: bool,
    pub short_retention: bool,
    pub skip_conflicts: bool,
    pub moves_log_files: bool,
}

/// Returns the consents that depend only on the table and the operation, and so are known before planning.
pub fn for_subject(subject: Subject<'_>, intent: Intent, runner: Runner) -> Vec<Consent> {
    let Some(scope) = subject.store().writing_scope() else { return Vec::new() };
    let Subject::Table(table) = subject else { return vec![Consent::BucketWrites { scope }] };
    // On S3, Spark records no vacuum in the log, so it has no commit to lose.
    let is_vacuum = intent.effects.contains(&Effect::DeletesFiles);
    let on_spark = if is_vacuum { None } else { concurrent_writers::hazard_on_spark(table) };
    let is_safe_on_spark = on_spark.is_none();
    let hazard = match runner {
        Runner::Here => concurrent_writers::hazard(table),
        Runner::Spark => on_spark,
    };
    let mut needed = vec![Consent::BucketWrites { scope }];
    if let Some(hazard) = hazard.filter(|_| intent.commits()) {
        needed.push(Consent::SoleWriter { hazard, is_safe_on_spark });
    }
    needed
}

impl Consent {
    /// The hint names a flag, since the window never applies a plan that lacks a consent.
    pub fn refusal(&self) -> Error {
        match self {
            Self::BucketWrites { scope } => {
                error!(Denied, "writing to {scope} is off, so nothing was changed.", hint = "Add --allow-writes.")
            }
            Self::SoleWriter { hazard, is_safe_on_spark } => {
                let other_way = if *is_safe_on_spark { " Or run it there with --spark." } else { "" };
                error!(
                    Denied,
                    "nothing was changed. {hazard}",
                    hint = "Stop every other writer, and add --sole-writer to say so.{other_way}"
                )
            }
            Self::ShortRetention { retention, table_retention, lost_versions } => error!(
                Denied,
                "{} is shorter than the table's retention of {}, so files that a running writer or query needs may \
                 go, and {lost_versions} would become unreadable.",
                words::span(*retention),
                words::span(*table_retention),
                hint = "Add --force to allow it."
            ),
            Self::MovesLogFiles => error!(Denied, "the repair moves files out of the log, and that was not confirmed."),
            Self::SkipConflicts { rows } => error!(
                Conflict,
                "the revert has {}, so nothing was changed.",
                words::count(*rows, "conflict"),
                hint = "Add --skip-conflicts to leave those rows as they are now, and revert the others."
            ),
        }
    }
}

impl Consents {
    /// Every consent, which suits only a table that is not the user's, such as a lesson's.
    pub const ALL: Self = Self {
        bucket_writes: true,
        sole_writer: true,
        short_retention: true,
        skip_conflicts: true,
        moves_log_files: true,
    };

    pub fn first_missing(self, needed: &[Consent]) -> Option<&Consent> {
        needed.iter().find(|consent| match consent {
            Consent::BucketWrites { .. } => !self.bucket_writes,
            Consent::SoleWriter { .. } => !self.sole_writer,
            Consent::ShortRetention { .. } => !self.short_retention,
            Consent::SkipConflicts { .. } => !self.skip_conflicts,
            Consent::MovesLogFiles => !self.moves_log_files,
        })
    }

    pub fn require(self, needed: &[Consent]) -> Result<()> {
        self.first_missing(needed).map_or(Ok(()), |consent| Err(consent.refusal()))
    }
}
