//! Makes a new version that holds what an earlier one held.

mod definition;

use std::sync::Arc;

use serde_json::{Value, json};

use super::{Operation, Outcome, Plan, Summary, has_manifest, manifest_warning, spark_name};
use crate::delta::availability::require_on_disk;
use crate::delta::definition::Metadata;
use crate::delta::diff::definition::{column_changes, property_changes};
use crate::delta::diff::files::FileDiff;
use crate::delta::diff::net::Net;
use crate::delta::log::{FileId, Totals, raw};
use crate::delta::protocol::Effect;
use crate::delta::rows::RowSource;
use crate::delta::rows::file::{Access, FileReader};
use crate::delta::time::{self, At};
use crate::delta::write::actions::{Action, Add, Remove};
use crate::delta::write::gate::{self, Intent};
use crate::delta::write::{CommitInfo, Transaction};
use crate::delta::{Error, Progress, Result, Snapshot, Table, bail};
use crate::words::{self, count};
use definition::{assigns_row_ids, restored_metadata, restored_protocol};

/// Up to this size, the plan reads the files that differ, to count the rows that really change.
const EXACT_BYTES: u64 = 512 << 20;
const CLUSTERING: &str = "delta.clustering";

pub struct Restore {
    pub latest: Snapshot,
    pub target: Snapshot,
    pub added: Totals,
    pub removed: Totals,
    /// Rows that come back and rows that go, not counting those that are only copied.
    pub rows: Option<(u64, u64)>,
    /// What happens to the schema, partitioning, properties and protocol.
    pub changes: Vec<String>,
    warnings: Vec<String>,
    intent: Intent,
    actions: Vec<Action>,
    info: CommitInfo,
}

impl Restore {
    pub fn plan(table: &Arc<Table>, to: At, progress: &Progress) -> Result<Self> {
        let mut intent = Operation::Restore.intent();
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

        let (mut actions, mut changes) = (Vec::new(), Vec::new());
        if protocol != *latest.definition.protocol {
            changes.push("raises the protocol to what the old version needs".to_owned());
            actions.push(Action::Protocol(protocol));
        }
        let (current, restored) = (&latest.definition.metadata, restored_metadata(&latest, &target)?);
        if restored != serde_json::from_str::<Value>(current.raw.get())? {
            let parsed = Metadata::parse(&serde_json::value::to_raw_value(&restored)?)?;
            changes.extend(
                column_changes(&latest.definition.schema()?.columns, &target.definition.schema()?.columns)
                    .iter()
                    .map(ToString::to_string),
            );
            changes.extend(
                (parsed.partition_columns != current.partition_columns)
                    .then(|| format!("partitions by {}", words::list(&parsed.partition_columns))),
            );
            changes.extend(property_changes(&current.properties, &parsed.properties));
            actions.push(Action::Metadata(restored));
        }
        let clustering = target.domain(CLUSTERING).or(latest.domain(CLUSTERING).map(|_| r#"{"clusteringColumns":[]}"#));
        if let Some(configuration) = clustering.filter(|_| clustering != latest.domain(CLUSTERING)) {
            changes.push("brings back the old clustering columns".to_owned());
            actions.push(Action::Domain { name: CLUSTERING, configuration: configuration.to_owned() });
        }
        progress.begin("Reading the log", (going.len() + coming.len()) as u64);
        for (&id, add) in going.iter().zip(raw::adds(table, &going, progress)?) {
            actions.push(Action::Remove(Remove::of(id, &add, true)));
        }
        actions.extend(adds(&latest, &target, &coming, progress)?);

        let totals = |ids: &[FileId]| Totals::of(ids.iter().map(|&id| latest.file(id)));
        let (added, removed) = (totals(&coming), totals(&going));
        let is_small = added.bytes().saturating_add(removed.bytes()) <= EXACT_BYTES;
        // The latest version may be unreadable: that is one reason to restore.
        let net = is_small.then(|| Net::between(Some(&latest), &target, progress).ok()).flatten();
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
        let rows = net.map(|net| (net.inserted.count(), net.deleted.count()));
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
    let has_lapsed = (target.step..latest.step).any(lapsed);
    let mut actions = Vec::new();
    for mut fields in raw::adds(table, coming, progress)? {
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
        coming.iter().try_for_each(|&id| {
            FileReader::open(&target.table.store, target.file(id), &schema, Access::Scan)?.deleted()?;
            progress.advance(1)
        })
    };
    check().map_err(|cause: Error| cause.context("cannot restore"))
}

impl Plan for Restore {
    fn summary(&self) -> Summary {
        let (target, next) = (self.target.version(), self.latest.version() + 1);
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
            Some((back, gone)) => format!("brings back {} and takes away {}", count(back, "row"), words::number(gone)),
            None => format!(
                "brings back {} and removes {}",
                count(self.added.files, "file"),
                words::number(self.removed.files)
            ),
        };
        let mut notes: Vec<String> = self.changes.iter().map(|change| format!("It {change}.")).collect();
        notes.push(format!(
            "It takes back {}, and becomes version {next}. No file is deleted, so restoring version {} undoes it.",
            words::versions((self.target.step + 1..=self.latest.step).map(|step| self.latest.table.version(step))),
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
