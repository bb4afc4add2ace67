//! Mends a broken table. It recovers before it drops, asks where it cannot know, and deletes nothing.
//!
//! Each step commits its remedy to a log in memory, so that the next step sees the table as mended so far. The real
//! commit is the difference that they make in all.

mod applying;
mod checkpoints;
mod commits;
mod files;
mod folder;
mod lost_commits;
mod mender;
mod metadata;
mod problem;
mod recovery;
mod salvage;
mod summary;
mod witnesses;

use std::sync::Arc;

use deltaglass_core::model::Effect;
use deltaglass_core::{Error, ErrorKind, Progress, Result, error, words};
use deltaglass_table::log::folder::{LogFile, list};
use deltaglass_table::store::Purpose;
use deltaglass_table::{Snapshot, Table};

use crate::rewrite::one_file;
use crate::write::gate;
use crate::{Consent, Intent, Outcome, Permit, Plan, Subject, Summary};
use mender::{Mender, Remedies};

pub use problem::{Doubt, Problem};

pub const INTENT: Intent = Intent { verb: "repair", effects: &[] };

/// The intent of its commit, once the log reads as it will afterwards.
const COMMIT: Intent = Intent { verb: "repair", effects: &[Effect::Repairs] };

/// The user's answer for the rows that are in doubt.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Doubtful {
    Keep,
    Drop,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Options {
    /// Without an answer, the plan shows what dropping gives, and cannot be applied if anything is in doubt.
    pub doubtful: Option<Doubtful>,
    /// Whether every row is read, and not only each file's footer. By default that is so on a disk.
    pub reads_rows: Option<bool>,
}

impl Options {
    fn reads_rows_of(self, table: &Table) -> bool {
        self.reads_rows.unwrap_or(!table.store.is_remote())
    }
}

pub struct Repair {
    pub table: Arc<Table>,
    pub options: Options,
    /// The table as it will be, in a log that is only in memory.
    pub mended: Snapshot,
    /// The table that the commit builds on, in which a lost commit is an empty one.
    base: Snapshot,
    remedies: Remedies,
    /// The files of the log when the plan was made.
    log: Vec<LogFile>,
}

impl Repair {
    pub fn plan(table: &Table, options: Options, progress: &Progress) -> Result<Self> {
        let plan = Self::diagnose(table, options, progress).map_err(|error| Error { remedy: None, ..error })?;
        if plan.has_work() {
            gate::check(&plan.base.table, COMMIT)?;
        }
        if !plan.remedies.rewrites.is_empty() {
            one_file::check(&plan.mended.definition, INTENT.verb)?;
        }
        Ok(plan)
    }

    fn diagnose(table: &Table, options: Options, progress: &Progress) -> Result<Self> {
        if table.store.is_plain_parquet() {
            table.store.require_real_log().map_err(|error| INTENT.refusal(error))?;
        }
        let store = table.store.without_overlay();
        store.forget();
        let log = list(&store, progress)?;
        let table = Table::load(store, progress)?;
        // A file that may not be read, or not now, says nothing about the table.
        let is_damage = |fault: &Error| matches!(fault.kind, ErrorKind::Missing | ErrorKind::Corrupt);
        if let Some((_, fault)) = table.index.faults.iter().find(|(_, fault)| !is_damage(fault)) {
            return Err(INTENT.refusal(Error::clone(fault)));
        }
        let mut mender = Mender::new(&table, options, &log, progress)?;
        let bad_checkpoints = mender.set_checkpoints_aside()?;
        let base = mender.mend_log(&bad_checkpoints)?;
        mender.undo_missed_removes()?;
        mender.mend_metadata()?;
        mender.mend_files()?;
        let (mended, remedies) = mender.finish()?;
        Ok(Self { table, options, mended, base, remedies, log })
    }

    pub fn problems(&self) -> &[Problem] {
        &self.remedies.problems
    }

    pub fn is_in_doubt(&self) -> bool {
        self.problems().iter().any(|problem| problem.doubt.is_some())
    }

    pub fn reads_rows(&self) -> bool {
        self.options.reads_rows_of(&self.table)
    }

    pub fn set_aside(&self) -> &[String] {
        &self.remedies.set_aside
    }

    /// Returns `None` if the log does not count the rows of a lost file.
    pub fn rows_lost(&self) -> Option<u64> {
        self.problems().iter().map(|problem| problem.rows_lost).sum()
    }

    pub fn rows_regained(&self) -> Option<u64> {
        self.problems().iter().map(|problem| problem.rows_regained).sum()
    }
}

/// Opens the rows that are certain to be a broken table's. Nothing is written, and its store warns of what is lacking.
pub fn remains(table: &Table, progress: &Progress) -> Result<Arc<Table>> {
    let plan = Repair::diagnose(table, Options::default(), progress)?;
    if !plan.has_work() {
        return Ok(plan.table);
    }
    let (store, _) = plan.mended.table.store.overlaid(Purpose::Remains);
    store.warnings.add(summary::of_remains(&plan));
    Table::load(store, progress)
}

impl Plan for Repair {
    fn subject(&self) -> Subject<'_> {
        Subject::Table(&self.table)
    }

    fn intent(&self) -> Intent {
        INTENT
    }

    fn summary(&self) -> Summary {
        summary::of(self)
    }

    fn has_work(&self) -> bool {
        self.problems().iter().any(|problem| problem.has_remedy)
    }

    fn open_question(&self) -> Option<Error> {
        let doubtful = self.problems().iter().filter(|problem| problem.doubt.is_some()).count();
        (doubtful > 0 && self.options.doubtful.is_none()).then(|| {
            error!(
                Invalid,
                "nothing was changed, since {} rows in doubt.",
                words::count(doubtful, "problem") + if doubtful == 1 { " leaves" } else { " leave" },
                hint = "Add --doubtful keep or --doubtful drop."
            )
        })
    }

    fn own_consent(&self) -> Option<Consent> {
        (!self.remedies.set_aside.is_empty()).then_some(Consent::MovesLogFiles)
    }

    fn write(&self, _: Permit, progress: &Progress) -> Result<Outcome> {
        applying::apply(self, progress)
    }
}
