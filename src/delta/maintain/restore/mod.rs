//! Makes a new version that holds what an earlier one held.

mod definition;

use std::sync::Arc;

use serde_json::{Value, json};

use super::{Outcome, Plan, Summary, has_manifest, manifest_warning, spark_name};
use crate::delta::diff::files::FileDiff;
use crate::delta::diff::row_diff::NetChange;
use crate::delta::log::{FileId, Totals, raw};
use crate::delta::model::protocol::Effect;
use crate::delta::model::time::{self, At};
use crate::delta::rows::RowSource;
use crate::delta::rows::file::{Access, FileReader};
use crate::delta::table::availability::require_on_disk;
use crate::delta::write::actions::{Action, Add, Remove};
use crate::delta::write::gate::{self, Intent};
use crate::delta::write::{CommitInfo, Transaction};
use crate::delta::{Error, Progress, Result, Snapshot, Table, bail};
use crate::words::{self, count};
use definition::{Redefinition, assigns_row_ids, restored_protocol};

pub const INTENT: Intent = Intent { verb: "restore", effects: &[Effect::RestoresFiles] };

/// Up to this size, the plan reads the files that differ, to count the rows that really change.
const EXACT_BYTES: u64 = 512 << 20;

/// Without the rows that are only copied.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct RowCounts {
    pub restored: u64,
    pub removed: u64,
}

pub struct Restore {
    pub latest: Snapshot,
    pub target: Snapshot,
    pub added: Totals,
    pub removed: Totals,
    /// Unknown where the files are too large, or cannot be read.
    pub rows: Option<RowCounts>,
    /// What happens to the schema, partitioning, properties and protocol.
    pub changes: Vec<String>,
    warnings: Vec<String>,
    intent: Intent,
    actions: Vec<Action>,
    info: CommitInfo,
}

impl Restore {
    pub fn plan(table: &Arc<Table>, to: At, progress: &Progress) -> Result<Self> {
        let mut intent = INTENT;
        let latest = gate::admit(table, intent, progress)?;
        let found = table.find(to)?;
        let target = table.snapshot(found.step)?;
        let diff = FileDiff::of(&latest, &target);
        let going: Vec<FileId> = diff.old().collect();
        let coming: Vec<FileId> = diff.new_ones().collect();
        if !going.is_empty() {
            intent.effects = &[Effect::RestoresFiles, Effect::RemovesRows];
            gate::check(table, intent)?;
        }
        let protocol = restored_protocol(&latest.definition, &target.definition);
        gate::check_protocol(&protocol, intent)?;
        check_files(&target, &coming, progress)?;

        let Redefinition { mut actions, changes } = Redefinition::of(&latest, &target, protocol)?;
        progress.begin("Reading the log", (going.len() + coming.len()) as u64);
        for (&id, add) in going.iter().zip(raw::adds(&table.store, &table.index, &going, progress)?) {
            actions.push(Action::Remove(Remove::of(id, &add, true)));
        }
        actions.extend(adds(&latest, &target, &coming, progress)?);

        let totals = |ids: &[FileId]| Totals::of(ids.iter().map(|&id| latest.file(id)));
        let added = totals(&coming);
        let removed = totals(&going);
        let is_small = added.bytes().saturating_add(removed.bytes()) <= EXACT_BYTES;
        // The latest version may be unreadable: that is one reason to restore.
        let net_change = if is_small { NetChange::between(Some(&latest), &target, progress).ok() } else { None };
        progress.check()?;
        let timestamp = if let At::Time(at) = to { Some(time::rfc3339(at)) } else { None };
        let info = CommitInfo {
            operation: "RESTORE",
            parameters: json!({ "version": target.version(), "timestamp": timestamp }),
            metrics: json!({
                "tableSizeAfterRestore": target.totals().bytes(),
                "numOfFilesAfterRestore": target.totals().files,
                "numRemovedFiles": removed.files,
                "numRestoredFiles": added.files,
                "removedFilesSize": removed.bytes(),
                "restoredFilesSize": added.bytes(),
            }),
        };
        let rows = net_change
            .map(|net_change| RowCounts { restored: net_change.inserted.count(), removed: net_change.deleted.count() });
        let mut warnings = Vec::from_iter(found.warning);
        if !diff.is_empty() {
            warnings.push("Streams that read this table will see a change: they may stop, or repeat rows.".into());
            if has_manifest(&latest)? {
                warnings.push(manifest_warning(table, "its readers will go on seeing the rows from before"));
            }
        }
        Ok(Self { latest, target, added, removed, rows, changes, warnings, intent, actions, info })
    }

    fn coming(&self) -> Vec<FileId> {
        FileDiff::of(&self.latest, &self.target).new_ones().collect()
    }
}

/// The actions that bring files back, with row ids if and only if the table assigns them now.
fn adds(latest: &Snapshot, target: &Snapshot, coming: &[FileId], progress: &Progress) -> Result<Vec<Action>> {
    let table = &latest.table;
    let needs_ids = assigns_row_ids(&latest.definition);
    // The counter starts again when row tracking is added again, so ids from before may be taken.
    let lapsed = |step| table.commit(step).definition.as_ref().is_ok_and(|definition| !assigns_row_ids(definition));
    let has_lapsed = target.step.until(latest.step).any(lapsed);
    let mut actions = Vec::new();
    for mut fields in raw::adds(&table.store, &table.index, coming, progress)? {
        if !needs_ids {
            fields.shift_remove("baseRowId");
            fields.shift_remove("defaultRowCommitVersion");
        } else if has_lapsed || fields.get("baseRowId").is_none_or(Value::is_null) {
            bail!(
                Unsupported,
                "cannot restore: version {} is older than the table's rowTracking, so its rows have no ids.",
                target.version(),
                hint = "Use Spark."
            );
        }
        actions.push(Action::Add(Add { fields, data_change: true }));
    }
    Ok(actions)
}

/// Every file of the target must be there, and those that come back must open.
fn check_files(target: &Snapshot, coming: &[FileId], progress: &Progress) -> Result<()> {
    let check = || {
        require_on_disk(target, target.files(), progress)?;
        let schema = target.definition.schema()?;
        progress.begin("Checking the files", coming.len() as u64);
        for &id in coming {
            FileReader::open(&target.table.store, target.file(id), &schema, Access::Scan)?.deleted()?;
            progress.advance(1)?;
        }
        Ok(())
    };
    check().map_err(|cause: Error| cause.context("cannot restore"))
}

impl Plan for Restore {
    fn summary(&self) -> Summary {
        let target = self.target.version();
        let next = self.latest.version() + 1;
        let spark_sql = format!("RESTORE TABLE {} TO VERSION AS OF {target};", spark_name(&self.latest.table));
        if !self.has_work() {
            return Summary {
                headline: format!("Version {target} is the latest, so there is nothing to restore."),
                spark_sql,
                ..Summary::default()
            };
        }
        let rows = |rows: Option<u64>| rows.map_or("an unknown number of rows".into(), |rows| count(rows, "row"));
        let files = |totals: Totals| {
            format!("{}, {}, {}", count(totals.files, "file"), words::bytes(totals.bytes()), rows(totals.rows()))
        };
        let effect = match self.rows {
            Some(rows) => {
                format!("brings back {} and takes away {}", count(rows.restored, "row"), words::number(rows.removed))
            }
            None => format!(
                "brings back {} and removes {}",
                count(self.added.files, "file"),
                words::number(self.removed.files)
            ),
        };
        let mut notes: Vec<String> = self.changes.iter().map(|change| format!("It {change}.")).collect();
        notes.push(format!(
            "It takes back {}, and becomes version {next}. No file is deleted, so restoring version {} undoes it.",
            words::versions(
                self.target.step.next().through(self.latest.step).map(|step| self.latest.table.version(step))
            ),
            next - 1
        ));
        Summary {
            headline: format!("Restoring version {target} {effect}."),
            figures: vec![
                ("Files that come back", files(self.added)),
                ("Files that go", files(self.removed)),
                ("Table afterwards", files(self.target.totals())),
            ],
            notes,
            warnings: self.warnings.clone(),
            spark_sql,
        }
    }

    fn has_work(&self) -> bool {
        self.target.step != self.latest.step
    }

    fn apply(&self, progress: &Progress) -> Result<Outcome> {
        check_files(&self.target, &self.coming(), progress)?;
        let mut transaction = Transaction::begin(&self.latest, self.intent);
        transaction.actions = self.actions.clone();
        let version = transaction.commit(&self.info, progress)?;
        Ok(Outcome {
            version: Some(version),
            message: format!("Restored version {} as version {version}.", self.target.version()),
            ..Outcome::default()
        })
    }
}
