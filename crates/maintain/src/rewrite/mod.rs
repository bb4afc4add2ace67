//! The one writer of changed rows. A revert and an edit each work out a row diff, and all that follows is here.

pub mod checks;
mod files;
mod layout;
pub mod new_rows;
pub mod one_file;
mod originals;
mod splicing;
mod summary;
pub mod vectors;

use std::sync::Arc;

use deltaglass_core::model::{Definition, Schema};
use deltaglass_core::{Progress, Result, Version};
use deltaglass_query::diff::Changes;
use deltaglass_query::rows::{RowPositions, RowSource};
use deltaglass_table::table::availability::require_present;
use deltaglass_table::{FileId, Snapshot};

use crate::write::actions::{Action, Add, Remove};
use crate::write::{CommitInfo, ReadSet, Transaction, manifest, vorder};
use crate::{Intent, Runner};
use files::FileWriter;

pub use layout::{Calendars, FileLayout};
pub use summary::net_change;

/// One commit that changes rows, the table's definition, or both.
pub struct Rewrite {
    pub latest: Snapshot,
    /// The definition after the commit. The changes are in its columns.
    pub definition: Arc<Definition>,
    pub changes: Arc<Changes>,
    pub places: RowPositions,
    pub layout: FileLayout,
    /// This is `None` if the plan holds whatever rows the table has.
    pub read_set: Option<ReadSet>,
    /// The earlier files that rows come back from, and the schema that reads them.
    pub origins: Option<(Arc<Schema>, Vec<FileId>)>,
    /// The verb of the operation, for refusals.
    pub verb: &'static str,
}

/// What a commit did to the files, for its metrics.
pub struct FileCounts {
    pub added: u64,
    pub added_bytes: u64,
    pub written_rows: u64,
    /// The rows that were written again unchanged.
    pub copied_rows: u64,
    pub removed: u64,
    pub removed_bytes: u64,
    pub change_files: u64,
    /// A vector that is replaced counts in all three.
    pub vectors_added: u64,
    pub vectors_removed: u64,
    pub vectors_updated: u64,
}

impl Rewrite {
    /// Starts a rewrite that changes no row.
    pub fn of_definition(latest: &Snapshot, definition: Arc<Definition>, verb: &'static str) -> Result<Self> {
        Ok(Self {
            latest: latest.clone(),
            changes: Changes::new(definition.readable_schema()?.arrow.clone(), Vec::new()).into(),
            definition,
            places: RowPositions::default(),
            layout: FileLayout::default(),
            read_set: None,
            origins: None,
            verb,
        })
    }

    pub fn has_work(&self) -> bool {
        self.changes.total() > 0 || !self.definition.is_same(&self.latest.definition)
    }

    pub fn intent(&self) -> Intent {
        Intent { verb: self.verb, effects: self.layout.effects() }
    }

    /// The latest files, read in the columns that the table has afterwards.
    fn redefined(&self) -> Snapshot {
        Snapshot { definition: self.definition.clone(), ..self.latest.clone() }
    }

    /// Fails if the runner may not write these files to this table. Returns warnings about writing them.
    pub fn check_files(&self, runner: Runner, progress: &Progress) -> Result<Vec<String>> {
        let latest = &self.latest;
        if self.changes.total() == 0 {
            return Ok(Vec::new());
        }
        runner.check(&latest.table, self.intent())?;
        if self.layout.writes_files() {
            let writable = checks::check_writable(&self.redefined(), self.intent());
            runner.defer_to_spark(writable.map_err(|error| self.intent().refusal(error)))?;
        }
        let manifest = manifest::plan_warning(runner, latest, &self.definition, latest.files(), progress)?;
        let vorder = vorder::is_found(latest, &self.layout.rewritten, progress)?.then(|| vorder::WARNING.into());
        Ok(manifest.into_iter().chain(vorder).collect())
    }

    pub fn rewritten_bytes(&self) -> u64 {
        self.latest.totals_of(&self.layout.rewritten).bytes()
    }

    pub fn commit(&self, describe: impl FnOnce(&FileCounts) -> CommitInfo, progress: &Progress) -> Result<Version> {
        let Self { latest, layout, .. } = self;
        let mut transaction = Transaction::begin(latest, self.intent());
        transaction.read_set = self.read_set.clone();
        let writer = FileWriter::new(self, &transaction.files, progress)?;
        let copied = layout.rewritten.iter().filter_map(|&id| latest.file(id).live_rows()).fold(0, u64::saturating_add);
        progress.begin("Writing files", copied.saturating_add(self.changes.total()));
        let written = writer.data_files()?;
        let change_files = writer.change_files()?;
        let with_vectors = writer.vectors()?;
        if layout.writes_files() {
            // Deleted rows are first read for the change data.
            checks::check_writable(&self.redefined(), self.intent())?;
        }
        require_present(latest, layout.returning.iter().map(|&id| latest.file(id)), progress)?;

        let with_vector =
            |files: &[FileId]| files.iter().filter(|&&id| latest.file(id).vector.is_some()).count() as u64;
        let written_rows = written.iter().map(|file| file.rows).sum::<u64>();
        let new_rows = if layout.writes_rows { self.changes.after.count() + self.changes.inserted.count() } else { 0 };
        let info = describe(&FileCounts {
            added: (written.len() + layout.returning.len()) as u64,
            added_bytes: written.iter().map(|file| file.size).sum(),
            written_rows,
            copied_rows: written_rows.saturating_sub(new_rows),
            removed: layout.removed.len() as u64,
            removed_bytes: latest.totals_of(&layout.removed).bytes(),
            change_files: change_files.len() as u64,
            vectors_added: layout.masked.len() as u64,
            vectors_removed: with_vector(&layout.removed) + with_vector(&layout.masked),
            vectors_updated: with_vector(&layout.masked),
        });
        let mut actions = Action::defining(&self.definition, Some(&latest.definition))?;
        let remove = |id: &FileId| Action::Remove(Remove::of(*id, writer.add_of(*id), true));
        actions.extend(layout.removed.iter().chain(&layout.masked).map(remove));
        actions.extend(layout.returning_adds.iter().cloned());
        let added = with_vectors.into_iter().chain(written.into_iter().map(|file| file.add));
        actions.extend(added.map(|fields| Action::Add(Add { fields, data_change: true })));
        actions.extend(change_files.into_iter().map(|file| Action::ChangeData(file.add)));
        transaction.actions = actions;
        transaction.commit(&info, progress)
    }
}
