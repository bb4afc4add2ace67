//! Makes a new version that holds what an earlier one held.

use std::sync::Arc;

use serde_json::{Value, json};

use super::commit::{self, Draft};
use super::gate::{self, Operation};
use super::{Outcome, Plan, Summary, spark_name};
use crate::delta::availability::require_on_disk;
use crate::delta::definition::{IN_COMMIT_TIMESTAMPS, Metadata};
use crate::delta::diff::definition::{column_changes, property_changes};
use crate::delta::diff::files::FileDiff;
use crate::delta::diff::net::Net;
use crate::delta::log::{FileId, Totals, raw};
use crate::delta::rows::RowSource;
use crate::delta::rows::file::{Access, FileReader};
use crate::delta::schema::same_name;
use crate::delta::time::{self, At};
use crate::delta::{Error, Progress, Result, Snapshot, Table, bail};
use crate::words::{self, count};

/// Up to this size, the plan reads the files that differ, to count the rows that really change.
const EXACT_BYTES: u64 = 512 << 20;
const MAX_COLUMN_ID: &str = "delta.columnMapping.maxColumnId";
const HIGH_WATER_MARK: &str = "delta.identity.highWaterMark";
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
    clock_warning: Option<String>,
    draft: Draft,
}

impl Restore {
    pub fn plan(table: &Arc<Table>, to: At, progress: &Progress) -> Result<Self> {
        let latest = gate::admit(table, Operation::Restore)?;
        let found = table.find(to)?;
        let target = table.snapshot(found.step)?;
        let protocol = latest.definition.protocol.merged(&target.definition.protocol);
        gate::check_protocol(&protocol, Operation::Restore)?;
        let diff = FileDiff::of(&latest, &target);
        let (going, coming): (Vec<FileId>, Vec<FileId>) = (diff.old().collect(), diff.new_ones().collect());
        if !going.is_empty() && latest.definition.is_on("delta.appendOnly") {
            bail!(
                "cannot restore: it would remove {}, and delta.appendOnly forbids that. Switch the property off first.",
                count(going.len(), "file")
            );
        }
        check_files(&target, &coming, progress)?;

        let (mut actions, mut changes) = (Vec::new(), Vec::new());
        if protocol != *latest.definition.protocol {
            changes.push("raises the protocol to what the old version needs".to_owned());
            actions.push(json!({ "protocol": protocol }));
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
            actions.push(json!({ "metaData": restored }));
        }
        let clustering = target.domain(CLUSTERING).or(latest.domain(CLUSTERING).map(|_| r#"{"clusteringColumns":[]}"#));
        if let Some(configuration) = clustering.filter(|_| clustering != latest.domain(CLUSTERING)) {
            changes.push("brings back the old clustering columns".to_owned());
            actions.push(
                json!({ "domainMetadata": { "domain": CLUSTERING, "configuration": configuration, "removed": false } }),
            );
        }
        progress.begin("Reading the log", (going.len() + coming.len()) as u64);
        actions.extend(raw::adds(table, &going, progress)?.iter().map(|add| commit::remove_action(add, true)));
        for mut add in raw::adds(table, &coming, progress)? {
            add.retain(|_, value| !value.is_null());
            if protocol.has("rowTracking") && !add.contains_key("baseRowId") {
                bail!(
                    "cannot restore: version {} is older than the table's rowTracking, so its rows have no ids. Use Spark.",
                    target.version()
                );
            }
            add.insert("dataChange".into(), true.into());
            add.entry("partitionValues").or_insert(json!({}));
            add.entry("modificationTime").or_insert(time::now().into());
            actions.push(json!({ "add": add }));
        }

        let totals = |ids: &[FileId]| Totals::of(ids.iter().map(|&id| latest.file(id)));
        let (added, removed) = (totals(&coming), totals(&going));
        let is_small = added.bytes().saturating_add(removed.bytes()) <= EXACT_BYTES;
        // The latest version may be unreadable: that is one reason to restore.
        let net = is_small.then(|| Net::between(Some(&latest), &target, progress).ok()).flatten();
        progress.check()?;
        let draft = Draft {
            operation: "RESTORE",
            parameters: json!({ "version": target.version(), "timestamp": if let At::Time(at) = to { Some(time::rfc3339(at)) } else { None } }),
            metrics: json!({
                "tableSizeAfterRestore": target.totals().bytes(),
                "numOfFilesAfterRestore": target.totals().files,
                "numRemovedFiles": removed.files,
                "numRestoredFiles": added.files,
                "removedFilesSize": removed.bytes(),
                "restoredFilesSize": added.bytes(),
            }),
            actions,
        };
        let rows = net.map(|net| (net.inserted.count(), net.deleted.count()));
        Ok(Self { latest, target, added, removed, rows, changes, clock_warning: found.warning, draft })
    }

    fn coming(&self) -> Vec<FileId> {
        FileDiff::of(&self.latest, &self.target).new_ones().collect()
    }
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
    check().map_err(|cause: Error| Error { message: format!("cannot restore: {cause}"), ..cause })
}

/// The target's metadata, with the counters and switches that must never go back.
fn restored_metadata(latest: &Snapshot, target: &Snapshot) -> Result<Value> {
    let (now, then) = (&latest.definition, &target.definition);
    let mut metadata: Value = serde_json::from_str(then.metadata.raw.get())?;
    if let Some(id) = &now.metadata.id {
        metadata["id"] = id.as_str().into();
    }

    let mut properties = then.metadata.properties.clone();
    let is_pinned = |key: &str| {
        let key = key.to_lowercase();
        key == IN_COMMIT_TIMESTAMPS.to_lowercase()
            || key.starts_with("delta.incommittimestampenablement")
            || key.starts_with("delta.rowtracking.materialized")
    };
    properties.retain(|key, _| !is_pinned(key));
    properties.extend(now.metadata.properties.clone().into_iter().filter(|(key, _)| is_pinned(key)));
    let ids = [now, then].map(|definition| definition.property(MAX_COLUMN_ID).and_then(|id| id.parse::<i64>().ok()));
    if let Some(highest) = ids[0].filter(|_| ids[0] > ids[1]) {
        properties.retain(|key, _| !key.eq_ignore_ascii_case(MAX_COLUMN_ID));
        properties.insert(MAX_COLUMN_ID.into(), highest.to_string());
    }
    if properties != then.metadata.properties {
        metadata["configuration"] = json!(properties);
    }

    let (old_columns, new_columns) = (then.schema()?, now.schema()?);
    for (at, column) in old_columns.columns.iter().enumerate() {
        let Some(step) = column.metadata.get("delta.identity.step").and_then(Value::as_i64) else { continue };
        let is_same =
            |new: &&crate::delta::schema::Column| new.physical == column.physical || same_name(&new.name, &column.name);
        let marks = new_columns
            .columns
            .iter()
            .filter(is_same)
            .chain([column])
            .filter_map(|column| column.metadata.get(HIGH_WATER_MARK)?.as_i64());
        let furthest = if step < 0 { marks.min() } else { marks.max() };
        if furthest != column.metadata.get(HIGH_WATER_MARK).and_then(Value::as_i64) {
            let mut schema: Value = serde_json::from_str(metadata["schemaString"].as_str().unwrap_or_default())?;
            schema["fields"][at]["metadata"][HIGH_WATER_MARK] = furthest.into();
            metadata["schemaString"] = schema.to_string().into();
        }
    }
    Ok(metadata)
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
        let streams = (self.added.files + self.removed.files > 0)
            .then(|| "Streams that read this table will see a change: they may stop, or repeat rows.".to_owned());
        Summary {
            headline: format!("Restoring version {target} {effect}."),
            figures: vec![
                ("Files that come back", files(self.added)),
                ("Files that go", files(self.removed)),
                ("Table afterwards", files(self.target.totals())),
            ],
            notes,
            warnings: self.clock_warning.clone().into_iter().chain(streams).collect(),
            spark_sql,
        }
    }

    fn has_work(&self) -> bool {
        self.target.step != self.latest.step
    }

    fn apply(&self, progress: &Progress) -> Result<Outcome> {
        check_files(&self.target, &self.coming(), progress)?;
        let mut actions = self.draft.actions.clone();
        // Vacuum counts retention from this time, and the plan may have been on screen for long.
        actions
            .iter_mut()
            .filter_map(|action| action.get_mut("remove"))
            .for_each(|remove| remove["deletionTimestamp"] = time::now().into());
        let draft = Draft {
            actions,
            parameters: self.draft.parameters.clone(),
            metrics: self.draft.metrics.clone(),
            ..self.draft
        };
        let version = commit::commit_unchanged(&self.latest, &draft, progress)?;
        Ok(Outcome {
            version: Some(version),
            message: format!("Restored version {} as version {version}.", self.target.version()),
            ..Outcome::default()
        })
    }
}
