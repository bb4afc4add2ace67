//! Makes a new version that holds what an earlier one held.

pub(super) mod checks;
mod definition;

use std::sync::Arc;

use deltaglass_core::model::{At, Effect, time};
use deltaglass_core::words::{self, count};
use deltaglass_core::{Progress, Result};
use deltaglass_query::diff::{FileDiff, NetChange};
use deltaglass_query::rows::RowSource;
use deltaglass_table::log::raw;
use deltaglass_table::store::footer;
use deltaglass_table::{DataFile, FileId, Snapshot, Table, Totals};
use serde_json::json;

use crate::spark_job::{ExpectedEffect, age_caveat};
use crate::write::actions::{Action, Remove};
use crate::write::{CommitInfo, Transaction, gate, manifest, reload};
use crate::{
    FEW_BYTES, FEW_FILES, Intent, Outcome, Permit, Plan, Runner, STREAMS, SparkJob, Subject, Summary, spark_name,
    stream_position_note,
};
use definition::{Redefinition, restored_protocol};

pub const INTENT: Intent = Intent { verb: "restore", effects: &[Effect::RestoresFiles] };

/// Up to this size, an examination reads the files that differ, to count the rows that really change.
const EXACT_BYTES: u64 = 512 << 20;

/// The rows that a restore changes. Rows that only move between files are not counted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct RowCounts {
    pub restored: u64,
    pub removed: u64,
}

#[derive(Clone)]
pub struct Restore {
    pub latest: Snapshot,
    pub target: Snapshot,
    pub added: Totals,
    pub removed: Totals,
    /// Whether the files have been opened. Either way, they are when the plan is applied.
    pub is_examined: bool,
    /// If files both come and go, only an examination counts the rows, and only if the files are small and readable.
    pub rows: Option<RowCounts>,
    pub changes: Vec<String>,
    warnings: Vec<String>,
    runner: Runner,
    intent: Intent,
    going: Vec<FileId>,
    coming: Vec<FileId>,
    /// The actions that do not add or remove files.
    actions: Vec<Action>,
    info: CommitInfo,
}

impl Restore {
    pub fn plan(table: &Arc<Table>, to: At, progress: &Progress) -> Result<Self> {
        Self::plan_for(Runner::Here, table, to, progress)
    }

    pub fn plan_for(runner: Runner, table: &Arc<Table>, to: At, progress: &Progress) -> Result<Self> {
        let mut intent = INTENT;
        let latest = runner.admit(table, intent, progress)?;
        let found = table.find(to)?;
        let target = table.snapshot(found.commit_index)?;
        let diff = FileDiff::of(&latest, &target);
        let going: Vec<FileId> = diff.old().collect();
        let coming: Vec<FileId> = diff.new_files().collect();
        if !going.is_empty() {
            intent.effects = &[Effect::RestoresFiles, Effect::RemovesRows];
            runner.check(table, intent)?;
        }
        let protocol = restored_protocol(&latest.definition, &target.definition);
        runner.defer_to_spark(gate::check_protocol(&protocol, intent))?;
        checks::spot_check(&target, &coming, progress)?;
        checks::check_vacuums(&latest, &coming)?;
        runner.defer_to_spark(checks::check_row_ids(&latest, &target, &coming))?;
        let Redefinition { actions, changes } = Redefinition::of(&latest, &target, protocol)?;

        let added = latest.totals_of(&coming);
        let removed = latest.totals_of(&going);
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
        let mut warnings = Vec::from_iter(found.warning);
        if !diff.is_empty() {
            warnings.push(format!("{STREAMS} will see a change: they may stop, or repeat rows."));
            warnings.extend(manifest::plan_warning(runner, &latest, &target.definition, target.files(), progress)?);
        }
        // Where files only come or only go, no row is merely copied.
        let counts = added.rows().zip(removed.rows()).filter(|_| going.is_empty() || coming.is_empty());
        let plan = Self {
            latest,
            target,
            added,
            removed,
            is_examined: false,
            rows: counts.map(|(restored, removed)| RowCounts { restored, removed }),
            changes,
            warnings,
            runner,
            intent,
            going,
            coming,
            actions,
            info,
        };
        if plan.is_small(progress) { plan.examined(progress) } else { Ok(plan) }
    }

    /// Checks each file, and counts the rows that really come and go.
    pub fn examined(&self, progress: &Progress) -> Result<Self> {
        checks::check_files(&self.target, &self.coming, progress)?;
        let mut rows = self.rows;
        // The latest version may be unreadable: that is one reason to restore.
        if self.bytes() <= EXACT_BYTES
            && let Ok(change) = NetChange::between(Some(&self.latest), &self.target, progress)
        {
            rows = Some(RowCounts { restored: change.inserted.count(), removed: change.deleted.count() });
        }
        progress.check()?;
        Ok(Self { is_examined: true, rows, ..self.clone() })
    }

    fn bytes(&self) -> u64 {
        self.added.bytes().saturating_add(self.removed.bytes())
    }

    /// Whether the plan is small enough to examine at once.
    fn is_small(&self, progress: &Progress) -> bool {
        let differing = self.going.iter().chain(&self.coming);
        let files = self.target.totals().files.max(differing.clone().count() as u64);
        if files > FEW_FILES as u64 || self.bytes() > FEW_BYTES {
            return false;
        }
        self.latest.table.expect(differing.clone().copied(), progress);
        // A small file may decode to far more.
        let decoded_bytes = |&id: &FileId| {
            let DataFile { path, size, .. } = self.latest.file(id);
            let file = self.latest.table.store.open_sized(path, Some(*size), progress).ok()?;
            let footer = footer::load(&file, footer::PageIndex::None).ok()?;
            let groups = footer.metadata().row_groups().iter();
            Some(groups.map(|group| group.total_byte_size().unsigned_abs()).fold(0, u64::saturating_add))
        };
        differing.filter_map(decoded_bytes).fold(0, u64::saturating_add) <= 2 * FEW_BYTES
    }

    fn statement(&self) -> String {
        format!("RESTORE TABLE {} TO VERSION AS OF {}", spark_name(&self.latest.table), self.target.version())
    }

    fn all_actions(&self, progress: &Progress) -> Result<Vec<Action>> {
        let table = &self.latest.table;
        let mut actions = self.actions.clone();
        progress.begin("Reading the log", (self.going.len() + self.coming.len()) as u64);
        for (&id, add) in self.going.iter().zip(raw::adds(&table.store, &table.index, &self.going, progress)?) {
            actions.push(Action::Remove(Remove::of(id, &add, true)));
        }
        actions.extend(checks::adds(&self.latest, &self.target, &self.coming, progress)?);
        Ok(actions)
    }
}

impl Plan for Restore {
    fn subject(&self) -> Subject<'_> {
        Subject::Table(&self.latest.table)
    }

    fn intent(&self) -> Intent {
        INTENT
    }

    fn summary(&self) -> Summary {
        let target = self.target.version();
        let next = self.latest.version() + 1;
        let spark_sql = self.statement() + ";";
        if !self.has_work() {
            return Summary {
                headline: format!("Version {target} is the latest, so there is nothing to restore."),
                spark_sql,
                ..Summary::default()
            };
        }
        let rows = |rows: Option<u64>| rows.map_or("an unknown number of rows".into(), |rows| count(rows, "row"));
        let files = |totals: Totals| match totals.files {
            0 => "none".into(),
            files => format!("{}, {}, {}", count(files, "file"), words::bytes(totals.bytes()), rows(totals.rows())),
        };
        let effect = match self.rows {
            Some(rows) => effect(rows.restored, rows.removed, "row"),
            None => effect(self.added.files, self.removed.files, "file"),
        };
        let mut notes: Vec<String> = self.changes.iter().map(|change| format!("It {change}.")).collect();
        let table = &self.latest.table;
        let first_undone = self.target.commit_index.next();
        let undone = first_undone.through(self.latest.commit_index).map(|commit_index| table.version(commit_index));
        notes.push(format!(
            "It takes back {}, and becomes version {next}. No file is deleted, so restoring version {} undoes it.",
            words::versions(undone),
            next - 1
        ));
        notes.extend(stream_position_note(table, first_undone, self.latest.commit_index));
        if !self.is_examined {
            notes.push("These figures are the log's. Each file is checked before anything is committed.".into());
        }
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
        self.target.commit_index != self.latest.commit_index
    }

    fn for_spark(&self) -> Result<SparkJob> {
        let mut job = SparkJob::new(&self.latest, self.statement(), ExpectedEffect::Restores(self.target.clone()));
        job.caveats.extend(age_caveat(&self.target.table, self.target.commit_index));
        job.caveats.push("A commit that lands between the check and Spark's start is taken back too.".into());
        Ok(job)
    }

    fn write(&self, _: Permit, progress: &Progress) -> Result<Outcome> {
        self.runner.require_here()?;
        reload(&self.latest, progress)?;
        let mut transaction = Transaction::begin(&self.latest, self.intent);
        checks::check_files(&self.target, &self.coming, progress)?;
        transaction.actions = self.all_actions(progress)?;
        let version = transaction.commit(&self.info, progress)?;
        let message = format!("Restored version {} as version {version}.", self.target.version());
        Ok(Outcome { version: Some(version), message, ..Outcome::default() })
    }
}

/// Returns a text such as `brings back 2 rows and takes away 3`.
fn effect(restored: u64, removed: u64, noun: &str) -> String {
    match (restored, removed) {
        (0, 0) => format!("changes no {noun}"),
        (_, 0) => format!("brings back {}", count(restored, noun)),
        (0, _) => format!("takes away {}", count(removed, noun)),
        _ => format!("brings back {} and takes away {}", count(restored, noun), words::number(removed)),
    }
}
