//! Copies one version of a table, or its history, as a table of its own. The source is only read.

mod definition;
mod destination;
mod erasure;
pub mod exact;
mod files;
mod layout;
mod log;
mod receipt;
mod summary;

use std::sync::Arc;

use deltaglass_core::model::At;
use deltaglass_core::{Progress, Result, bail};
use deltaglass_query::rows::{Pager, RowSource};
use deltaglass_table::table::availability::{Availability, VersionState, require_present};
use deltaglass_table::{CommitIndex, Snapshot, Store, Table};

use crate::{Intent, Outcome, Permit, Plan, Subject, Summary, convert};
use destination::Destination;
use erasure::Erasure;
use layout::Layout;

pub const INTENT: Intent = Intent { verb: "clone", effects: &[] };

#[derive(Debug, Clone, Default)]
pub struct Options {
    /// The version to copy, or the last one of the history.
    pub at: At,
    pub history: bool,
    /// The first version of the history.
    pub from: Option<At>,
    pub plain: bool,
    /// The rows for which this condition is true are left out.
    pub without: Option<String>,
}

pub struct Cloning {
    pub target: Snapshot,
    pub options: Options,
    /// The rows of the copy's latest version.
    pub rows: u64,
    store: Store,
    layout: Layout,
    erasure: Option<Erasure>,
    warnings: Vec<String>,
}

impl Cloning {
    /// `store` is the destination.
    pub fn plan(table: &Arc<Table>, store: Store, options: &Options, progress: &Progress) -> Result<Self> {
        destination::check(&table.store, &store, progress)?;
        convert::check_portable(table).map_err(|error| INTENT.refusal(error))?;
        let table = &if options.history { table.whole(progress)? } else { table.clone() };
        let found = table.find(options.at)?;
        let target = table.snapshot(found.commit_index)?;
        target.readable_schema()?;
        require_present(&target, target.files(), progress)?;
        let versions =
            if options.history { readable_versions(&target, options.from, progress)? } else { vec![target.clone()] };
        let definitions =
            definition::of_versions(&versions, options, store.now()).map_err(|error| INTENT.refusal(error))?;
        let mut layout = Layout::new(versions, definitions, options, progress)?;
        let erasure = options.without.as_ref().map(|text| Erasure::find(text, &layout, progress)).transpose()?;
        layout.assign_outputs(options, erasure.as_ref())?;
        destination::check_room(&store, layout.bytes())?;
        let rows = Pager::new(&target, progress)?.count() - erasure.as_ref().map_or(0, |erasure| erasure.live_rows);
        let warnings = found.warning.into_iter().chain(table.store.warnings.all()).collect();
        Ok(Self { target, options: options.clone(), rows, store, layout, erasure, warnings })
    }

    pub fn versions(&self) -> usize {
        self.layout.steps.len()
    }

    pub fn files(&self) -> usize {
        self.layout.outputs.len()
    }

    pub fn rewritten_files(&self) -> usize {
        self.layout.outputs.iter().filter(|output| output.is_rewritten).count()
    }

    /// A file that is rewritten counts with its size in the source.
    pub fn bytes(&self) -> u64 {
        self.layout.bytes()
    }

    /// The rows of the copy's latest version that `without` leaves out.
    pub fn erased_rows(&self) -> Option<u64> {
        self.erasure.as_ref().map(|erasure| erasure.live_rows)
    }
}

fn readable_versions(target: &Snapshot, from: Option<At>, progress: &Progress) -> Result<Vec<Snapshot>> {
    let table = &target.table;
    let first = from.map(|at| table.find(at)).transpose()?.map_or(CommitIndex::FIRST, |found| found.commit_index);
    if first > target.commit_index {
        bail!(Invalid, "version {} comes after version {}, the last to copy.", table.version(first), target.version());
    }
    let availability = Availability::check(table, progress)?;
    // A file that could not be checked may be missing, so its versions can be neither copied nor passed over.
    if let Some(trouble) = availability.trouble {
        return Err(trouble);
    }
    let is_whole = |&commit_index: &CommitIndex| availability.state(table, commit_index) == VersionState::Readable;
    let older = first.until(target.commit_index).filter(is_whole).filter_map(|at| table.snapshot(at).ok());
    Ok(older.filter(|version| version.definition.readable_schema().is_ok()).chain([target.clone()]).collect())
}

impl Plan for Cloning {
    fn subject(&self) -> Subject<'_> {
        Subject::New(&self.store)
    }

    fn intent(&self) -> Intent {
        INTENT
    }

    fn summary(&self) -> Summary {
        summary::of(self)
    }

    fn has_work(&self) -> bool {
        true
    }

    fn write(&self, _: Permit, progress: &Progress) -> Result<Outcome> {
        let destination = Destination::claim(&self.store, self.bytes(), progress)?;
        let placed = files::write(self, &destination.files, progress)?;
        let staged = log::stage(self, &placed, &destination.files, progress)?;
        let mut outcome = Outcome { message: summary::done(self), ..Outcome::default() };
        if let Some(erasure) = &self.erasure {
            receipt::add_to(&mut outcome, self, erasure, &staged.store, progress)?;
        }
        outcome.warnings.extend(destination.publish(&staged.store, progress)?);
        outcome.version = Some(if self.options.history { self.target.version() } else { 0 });
        Ok(outcome)
    }
}
