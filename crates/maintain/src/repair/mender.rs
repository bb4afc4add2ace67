//! The table as it is mended so far, in a log that exists only in memory, and what that has taken.

use std::ops::RangeInclusive;
use std::sync::Arc;

use deltaglass_core::{Progress, Result, Version, uninterrupted};
use deltaglass_table::log::folder::LogFile;
use deltaglass_table::log::names::commit_path;
use deltaglass_table::log::raw::{self, RawAdd};
use deltaglass_table::store::footer::{self, PageIndex};
use deltaglass_table::store::{Overlay, Purpose, Stat};
use deltaglass_table::table::Update;
use deltaglass_table::{FileId, Snapshot, Store, Table};
use hashbrown::HashSet;
use serde_json::json;

use super::folder::Folder;
use super::problem::{Problem, describe_files};
use super::{Doubtful, Options};
use crate::write::actions::{Action, Add, Remove};
use crate::write::publishing;

#[derive(Default)]
pub struct Remedies {
    pub problems: Vec<Problem>,
    /// A sentence on each fault that a repair leaves as it is.
    pub unmended: Vec<String>,
    /// The log files that move to another folder.
    pub set_aside: Vec<String>,
    pub needs_checkpoint: bool,
    pub lost_versions: Vec<RangeInclusive<Version>>,
    /// From this version up to the repair's own, none can be read afterwards.
    pub first_unreadable: Option<Version>,
    /// The versions whose own fault is put right.
    pub mended_versions: Vec<Version>,
    /// Whether no commit that remains defines the table.
    pub has_new_definition: bool,
    /// The files whose rows are copied to a new one. In memory, a deletion vector hides those that are not.
    pub rewrites: HashSet<Arc<str>>,
    /// The files in doubt that are dropped. Their `remove` keeps them from a vacuum for the table's retention.
    pub dropped: Vec<RawAdd>,
    /// The files and vectors that could not be read, as they were then.
    pub unreadable: Vec<(String, Option<Stat>)>,
    /// The `txn` and domain lines of the commits that are recovered.
    pub recovered_lines: Vec<Action>,
}

pub struct Mender<'a> {
    pub table: Arc<Table>,
    pub overlay: Arc<Overlay>,
    /// The table's store as other programs see it.
    pub real: Store,
    /// The last version that is not one of the mender's own commits.
    pub real_end: Version,
    pub log: &'a [LogFile],
    pub folder: Folder,
    pub keeps: bool,
    pub reads_rows: bool,
    pub remedies: Remedies,
    pub progress: &'a Progress,
}

impl<'a> Mender<'a> {
    pub fn new(table: &Arc<Table>, options: Options, log: &'a [LogFile], progress: &'a Progress) -> Result<Self> {
        let (store, overlay) = table.store.overlaid(Purpose::Draft);
        Ok(Self {
            table: Table::load(store, progress)?,
            overlay,
            real: table.store.clone(),
            real_end: table.latest_version(),
            log,
            folder: Folder::list(&table.store, progress)?,
            keeps: options.doubtful == Some(Doubtful::Keep),
            reads_rows: options.reads_rows_of(table),
            remedies: Remedies::default(),
            progress,
        })
    }

    pub fn latest(&self) -> Result<Snapshot> {
        self.table.latest()
    }

    pub fn reload(&mut self) -> Result<()> {
        self.table = Table::load(self.table.store.clone(), self.progress)?;
        Ok(())
    }

    /// Goes on from this table, whose own overlay stays as it is.
    pub fn branch_from(&mut self, table: &Table, change: impl FnOnce(&Overlay)) -> Result<()> {
        let (store, overlay) = table.store.overlaid(Purpose::Draft);
        change(&overlay);
        (self.table, self.overlay) = (Table::load(store, self.progress)?, overlay);
        Ok(())
    }

    pub fn set_aside(&mut self, path: &str) {
        if self.log.iter().any(|file| file.path == path) && !self.remedies.set_aside.iter().any(|known| known == path) {
            self.remedies.set_aside.push(path.to_owned());
        }
    }

    pub fn commit(&mut self, actions: &[Action]) -> Result<()> {
        if actions.is_empty() {
            return Ok(());
        }
        let now = self.real.now();
        let content = publishing::content(&json!({ "timestamp": now, "operation": "REPAIR" }), actions, now);
        self.overlay.put(&commit_path(self.table.latest_version() + 1), content, now);
        if let Update::Extended(table) | Update::Reloaded(table, _) = self.table.extend(self.progress)? {
            self.table = table;
        }
        Ok(())
    }

    pub fn add_files(&mut self, adds: Vec<RawAdd>) -> Result<()> {
        self.commit(&Vec::from_iter(adds.into_iter().map(|fields| Action::Add(Add { fields, data_change: true }))))
    }

    pub fn has_whole_footer(&self, path: &str) -> Result<bool> {
        let loaded = self.real.open(path, self.progress).and_then(|stored| footer::load(&stored, PageIndex::None));
        Ok(uninterrupted(loaded)?.is_ok())
    }

    /// Returns the `add` of each file, in the same order.
    pub fn adds_of(&self, ids: &[FileId]) -> Result<Vec<RawAdd>> {
        raw::adds(&self.table.store, &self.table.index, ids, &self.progress.silent())
    }

    /// Returns the actions that remove some files, and bring back others that the log has had.
    pub fn swap(&self, going: &[FileId], coming: &[FileId], data_change: bool) -> Result<Vec<Action>> {
        let removes =
            going.iter().zip(self.adds_of(going)?).map(|(&id, add)| Action::Remove(Remove::of(id, &add, data_change)));
        let adds = self.adds_of(coming)?.into_iter().map(|fields| Action::Add(Add { fields, data_change }));
        Ok(removes.chain(adds).collect())
    }

    /// Returns the actions that replace a file's `add` by a changed one.
    pub fn restate(&self, id: FileId, data_change: bool, change: impl FnOnce(&mut RawAdd)) -> Result<Vec<Action>> {
        let mut actions = self.swap(&[id], &[id], data_change)?;
        if let Some(Action::Add(add)) = actions.last_mut() {
            change(&mut add.fields);
        }
        Ok(actions)
    }

    pub fn is_live(&self, id: FileId) -> bool {
        self.table.index.lives[id].died().is_none()
    }

    pub fn describe(&self, ids: &[FileId]) -> Result<Vec<String>> {
        describe_files(&self.latest()?, ids, self.real_end, self.progress)
    }

    pub fn report(&mut self, problem: Problem) {
        self.remedies.problems.push(problem);
    }

    pub fn finish(self) -> Result<(Snapshot, Remedies)> {
        Ok((self.latest()?, self.remedies))
    }
}
