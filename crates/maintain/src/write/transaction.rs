//! The one way to commit to a table that exists. It never writes a checkpoint and never cleans up the log.

use std::sync::Arc;
use std::time::Duration;

use deltaglass_core::model::definition::IN_COMMIT_TIMESTAMPS;
use deltaglass_core::model::{Effect, row_tracking};
use deltaglass_core::{Error, Progress, Result, Version, bail, error};
use deltaglass_query::analysis::inventory::AddedFiles;
use deltaglass_query::rows::Filter;
use deltaglass_table::log::actions::decode_path;
use deltaglass_table::log::deletion_vector::DeletionVector;
use deltaglass_table::table::Update;
use deltaglass_table::{DataFile, FileId, Snapshot, Table};
use hashbrown::HashMap;
use serde::Deserialize;
use serde_json::{Value, json};

use super::actions::{Action, Add};
use super::gate::{self, Intent, Runner};
use super::manifest::Manifest;
use super::publishing::{self, CommitId, CommitInfo};
use super::{NewFiles, indexed, row_ids};

const ATTEMPTS: u64 = 100;

/// One commit and its new files. Dropping it uncommitted deletes the files.
pub struct Transaction {
    base: Snapshot,
    intent: Intent,
    id: CommitId,
    /// A time before the first file was written.
    began: i64,
    pub files: NewFiles,
    pub actions: Vec<Action>,
    /// If there is no footprint, a change of rows conflicts with every other commit.
    pub read_set: Option<ReadSet>,
}

/// The rows that a plan depends on.
#[derive(Clone)]
pub struct ReadSet {
    /// The live files that were read.
    pub files: Vec<FileId>,
    /// The filter passes every row that would have mattered. `None` means that any row would have.
    pub filter: Option<Arc<Filter>>,
    /// Whether the plan only adds rows, and would add the same whatever rows the table had.
    pub is_blind_append: bool,
    /// Whether the plan may count as coming before the blind appends of others, as under `WriteSerializable`.
    pub ignores_blind_appends: bool,
}

impl ReadSet {
    pub fn new(files: Vec<FileId>, filter: Option<Arc<Filter>>) -> Self {
        Self { files, filter, is_blind_append: false, ignores_blind_appends: false }
    }
}

pub fn conflict(what: &str) -> Error {
    error!(Conflict, "{what} since the plan was made.", hint = "Nothing was changed; plan again.")
}

/// Reloads the table, and fails unless it is still the one that was planned for.
pub fn reload(base: &Snapshot, progress: &Progress) -> Result<Arc<Table>> {
    base.table.store.forget_folder_listing();
    still_planned_for(base, base.table.current(progress)?)
}

fn still_planned_for(base: &Snapshot, table: Arc<Table>) -> Result<Arc<Table>> {
    let is_same_commit = table.index.index_of_version(base.version()).is_none_or(|commit_index| {
        let commit = table.commit(commit_index);
        commit.raw_info() == base.commit().raw_info() && commit.totals == base.totals()
    });
    if base.table.is_continued_by(&table) && is_same_commit {
        Ok(table)
    } else {
        Err(conflict("the table was deleted and made again"))
    }
}

/// Tests by path and vector, since a file that was added again, as for new statistics, has a new id and the same rows.
fn absence_from(snapshot: &Snapshot) -> impl Fn(&DataFile) -> bool {
    let live: HashMap<&str, &DataFile> = snapshot.files().map(|file| (&*file.path, file)).collect();
    move |file| live.get(&*file.path).is_none_or(|live| live.vector != file.vector)
}

impl Transaction {
    /// `base` comes from [`Runner::admit`]. Files that come back must be checked between this call and the commit.
    pub fn begin(base: &Snapshot, intent: Intent) -> Self {
        Self {
            base: base.clone(),
            intent,
            id: CommitId::default(),
            began: base.table.store.now(),
            files: NewFiles::new(&base.table.store),
            actions: Vec::new(),
            read_set: None,
        }
    }

    /// Commits after whatever others have committed meanwhile, unless that conflicts.
    pub fn commit(mut self, info: &CommitInfo, progress: &Progress) -> Result<Version> {
        indexed::narrow_adds(&self.base, &mut self.actions)?;
        self.files.store.prepare_to_write(progress)?;
        let manifest = Manifest::before_commit(&self.base, &self.actions, progress)?;
        let arrivals = self.arrivals()?;
        let _locks = arrivals.lock(&self.files.store, progress)?;
        let mut table = reload(&self.base, progress)?;
        if table.index.checkpoints != self.base.table.index.checkpoints {
            Runner::Here.admit(&table, self.intent, progress)?;
        }
        for attempt in 0..ATTEMPTS {
            // Listing the log takes longer than a busy writer pauses, so this only asks for the next commits.
            if let Update::Extended(newer) | Update::Reloaded(newer, _) = table.extend(progress)? {
                table = still_planned_for(&self.base, newer)?;
            }
            let latest = gate::check(&table, self.intent)?;
            arrivals.check_log(&latest)?;
            self.check_conflicts(&latest, progress)?;
            progress.check()?;
            let version = latest.version() + 1;
            tracing::info!("committing {} as version {version}, txnId {}", info.operation, self.id.0);
            if self.id.publish(&self.files, version, &self.content(&latest, info)?, progress)? {
                let synced = publishing::sync(&table.store, version);
                manifest.after_commit(&table, version, progress)?;
                return synced;
            }
            std::thread::sleep(Duration::from_millis(fastrand::u64(0..=attempt)));
        }
        Err(conflict("other writers have kept committing"))
    }

    fn arrivals(&self) -> Result<AddedFiles> {
        let mut paths = Vec::new();
        for action in &self.actions {
            let (Action::Add(Add { fields, .. }) | Action::ChangeData(fields)) = action else { continue };
            paths.extend(fields.get("path").and_then(Value::as_str).map(|path| decode_path(path).into_owned()));
            if let Some(vector) = fields.get("deletionVector").filter(|vector| !vector.is_null()) {
                paths.extend(DeletionVector::deserialize(vector)?.path()?);
            }
        }
        Ok(AddedFiles { paths, planned_on: self.base.version(), written_since: self.began })
    }

    fn check_conflicts(&self, latest: &Snapshot, progress: &Progress) -> Result<()> {
        let base = &self.base;
        if latest.version() == base.version() || self.actions.is_empty() {
            return Ok(());
        }
        // A plan without a footprint promised what the whole table would hold afterwards.
        let changes_rows =
            |effect: &Effect| matches!(effect, Effect::RemovesRows | Effect::WritesRows | Effect::RestoresFiles);
        if self.read_set.is_none() && self.intent.effects.iter().any(changes_rows) {
            return Err(conflict(&format!("another writer has committed version {}", latest.version())));
        }
        if !latest.definition.is_same(&base.definition) {
            return Err(conflict("another writer has changed the table's schema, properties or protocol"));
        }
        if let Some(file) = self.removed_by_others(latest) {
            return Err(conflict(&format!("another writer has changed {}", file.path)));
        }
        if let Some(id) = self.added_by_others(latest, progress)? {
            let path = &latest.file(id).path;
            return Err(conflict(&format!("another writer has added {path}, which may hold one of the rows,")));
        }
        Ok(())
    }

    /// Finds a new file that could hold a row of the footprint.
    fn added_by_others(&self, latest: &Snapshot, progress: &Progress) -> Result<Option<FileId>> {
        let Some(read_set) = &self.read_set else { return Ok(None) };
        let is_new = absence_from(&self.base);
        let mut added: Vec<FileId> = latest.file_ids().filter(|&id| is_new(latest.file(id))).collect();
        if read_set.ignores_blind_appends {
            let commit = |id: FileId| latest.table.commit(latest.table.index.lives[id].born());
            added.retain(|&id| commit(id).info_json()["isBlindAppend"] != true);
        }
        if let Some(filter) = &read_set.filter {
            added = filter.skip(&latest.table, &*latest.definition.readable_schema()?, added, progress)?.kept;
        }
        Ok(added.first().copied())
    }

    /// Finds a file that this transaction has read or removes, and that another writer has removed or changed.
    fn removed_by_others(&self, latest: &Snapshot) -> Option<&DataFile> {
        let mut removed = self.read_set.as_ref().map_or(Vec::new(), |read_set| read_set.files.clone());
        for action in &self.actions {
            if let Action::Remove(remove) = action {
                removed.push(remove.file);
            }
        }
        if latest.table.lineage == self.base.table.lineage {
            removed.retain(|&id| !latest.table.index.lives[id].covers(latest.commit_index));
        }
        if removed.is_empty() {
            return None;
        }
        let is_gone = absence_from(latest);
        removed.into_iter().map(|id| self.base.file(id)).find(|file| is_gone(file))
    }

    fn content(&self, latest: &Snapshot, info: &CommitInfo) -> Result<String> {
        if latest.version() >= i64::MAX.unsigned_abs() {
            bail!(OverLimit, "the table has run out of version numbers.");
        }
        let now = self.files.store.now();
        let mut fields = self.id.fields(info, now);
        fields["readVersion"] = self.base.version().into();
        if let Some(read_set) = &self.read_set {
            fields["isBlindAppend"] = read_set.is_blind_append.into();
            if read_set.ignores_blind_appends {
                fields["isolationLevel"] = "WriteSerializable".into();
            }
        }
        if latest.definition.is_on(IN_COMMIT_TIMESTAMPS) && latest.definition.protocol.has("inCommitTimestamp") {
            let previous = latest.commit().in_commit_time().unwrap_or(latest.commit().time);
            fields["inCommitTimestamp"] = now.max(previous.saturating_add(1)).into();
        }
        let keeps_row_ids = self.intent.writes_files() || self.intent.effects == [Effect::RemovesRows];
        if keeps_row_ids && row_tracking::materialized(&latest.definition).is_some() {
            fields["tags"] = json!({ "delta.rowTracking.preserved": "true" });
        }
        Ok(publishing::content(&fields, &row_ids::assigned(&self.actions, &latest.definition, Some(latest))?, now))
    }
}
