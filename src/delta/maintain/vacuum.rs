//! Deletes files that no version inside the retention needs.

use std::sync::Arc;

use hashbrown::HashSet;
use serde::Serialize;
use serde_json::{Value, json};

use super::commit::{self, Draft};
use super::gate::{self, Operation};
use super::{Outcome, Plan, Summary, spark_name};
use crate::delta::availability::{Availability, State, steps_needing};
use crate::delta::log::names::commit_path;
use crate::delta::log::{DataFile, Step};
use crate::delta::storage::{Depth, Role, Survey};
use crate::delta::{Error, ErrorKind, Progress, Result, Snapshot, Table, Version, bail, time};
use crate::words::{self, count, span};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    Expired,
    NeverCommitted,
}

impl Reason {
    pub fn name(self) -> &'static str {
        if self == Self::Expired { "expired" } else { "never committed" }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Doomed {
    pub path: String,
    pub size: u64,
    pub reason: Reason,
}

pub struct Vacuum {
    pub latest: Snapshot,
    pub retention: i64,
    pub table_retention: i64,
    pub doomed: Vec<Doomed>,
    /// Versions that are readable now and will not be.
    pub lost: Vec<Step>,
    /// Unneeded files that the retention keeps, and their bytes.
    pub waiting: (u64, u64),
    pub next_expiry: Option<i64>,
    /// Files last used before this time go.
    pub cutoff: i64,
}

/// The slow half of a plan, which does not depend on the retention.
pub fn survey(table: &Arc<Table>, progress: &Progress) -> Result<Survey> {
    let survey = Survey::take(&gate::admit(table, Operation::Vacuum)?, Depth::Expirable, progress)?;
    if let Some(path) = survey.lost.first() {
        bail!(
            "cannot vacuum: the log names {path}, which is not there. The table may have been moved, and its files would look unused."
        );
    }
    Ok(survey)
}

impl Vacuum {
    /// Without a `retention`, the table's own applies. A caller must confirm one that [`Self::is_forced`].
    pub fn plan(survey: &Survey, retention: Option<i64>, progress: &Progress) -> Result<Self> {
        let (latest, table) = (&survey.snapshot, &survey.snapshot.table);
        let table_retention = latest.definition.file_retention()?;
        let retention = retention.unwrap_or(table_retention);
        let cutoff = time::now().saturating_sub(retention);
        let (old, young): (Vec<_>, Vec<_>) =
            survey.items.iter().filter(|item| item.can_expire()).partition(|item| item.last_used < cutoff);

        let is_doomed = |path: &str| survey.item(path).is_some_and(|item| item.can_expire() && item.last_used < cutoff);
        let loses = |file: &DataFile| {
            is_doomed(&file.path)
                || file.vector.as_ref().and_then(|vector| vector.path().ok()?).is_some_and(|path| is_doomed(&path))
        };
        let dead = (0..table.index.files.len())
            .filter(|&id| table.index.lives[id].died().is_some() && loses(&table.index.files[id]));
        let needing = steps_needing(&table.index, dead);
        let mut lost: Vec<Step> = (0..table.steps()).filter(|&step| needing[step]).collect();
        if !lost.is_empty() {
            let availability = Availability::check(table, progress)?;
            lost.retain(|&step| availability.state(table, step) == State::Readable);
        }
        let reason = |role| if role == Role::Unnamed { Reason::NeverCommitted } else { Reason::Expired };
        Ok(Self {
            latest: latest.clone(),
            retention,
            table_retention,
            doomed: old
                .iter()
                .map(|item| Doomed { path: item.path.clone(), size: item.size, reason: reason(item.role) })
                .collect(),
            lost,
            waiting: (young.len() as u64, young.iter().map(|item| item.size).sum()),
            next_expiry: young.iter().map(|item| item.last_used.saturating_add(retention)).min(),
            cutoff,
        })
    }

    pub fn is_forced(&self) -> bool {
        self.retention < self.table_retention
    }

    pub fn lost_versions(&self) -> String {
        words::versions(self.lost.iter().map(|&step| self.latest.table.version(step)))
    }

    /// Those of `files` that a fresh look at the log and the folder still finds unneeded.
    fn still_doomed(&self, files: &[Doomed], progress: &Progress) -> Result<(Snapshot, Vec<Doomed>)> {
        let fresh = survey(&commit::look_again(&self.latest, progress)?, progress)?;
        if fresh.snapshot.definition.file_retention()? > self.table_retention {
            return Err(commit::conflict("the table's retention has been raised"));
        }
        let unneeded: HashSet<_> = fresh
            .items
            .iter()
            .filter(|item| item.can_expire() && item.last_used < self.cutoff)
            .map(|item| (&item.path, item.size))
            .collect();
        let files = files.iter().filter(|file| unneeded.contains(&(&file.path, file.size))).cloned().collect();
        Ok((fresh.snapshot.clone(), files))
    }

    /// Stops to look again whenever someone commits, since a restore can bring files back.
    fn delete(
        &self,
        mut pending: Vec<Doomed>,
        mut known: Version,
        deleted: &mut Vec<Doomed>,
        progress: &Progress,
    ) -> Result<()> {
        let store = &self.latest.table.store;
        progress.begin("Deleting files", pending.len() as u64);
        pending.reverse();
        let mut table = self.latest.table.clone();
        while !pending.is_empty() {
            if store.stat(&commit_path(known + 1))?.is_some() {
                let seen = table.index.files.len();
                let newer = table.current(&progress.silent())?;
                if newer.lineage != table.lineage
                    || newer.newest_definition().map(Arc::as_ptr) != table.newest_definition().map(Arc::as_ptr)
                    || mentions(&newer, seen, &pending)
                {
                    pending = self.still_doomed(&pending, &progress.silent())?.1;
                }
                if newer.latest_version() == known {
                    bail!("version {} appeared and cannot be read.", known + 1);
                }
                (known, table) = (newer.latest_version(), newer);
            } else if let Some(file) = pending.pop() {
                store.delete(&file.path)?;
                deleted.push(file);
                progress.advance(1)?;
            }
        }
        Ok(())
    }

    /// It changes no data, so it can follow any other writer's commit.
    fn record_end(&self, status: &str, deleted: usize) -> Result<Version> {
        let draft = note("VACUUM END", json!({ "status": status }), json!({ "numDeletedFiles": deleted }));
        let attempt = || {
            commit::commit(
                &gate::admit(&commit::look_again(&self.latest, &Progress::default())?, Operation::Vacuum)?,
                &draft,
            )
        };
        let mut attempts = std::iter::repeat_with(attempt).take(20);
        attempts
            .find(|outcome| !matches!(outcome, Err(error) if error.kind == ErrorKind::Conflict))
            .unwrap_or_else(attempt)
    }
}

/// Whether a file from the index position `first` on could be one of `files`, under any spelling.
fn mentions(table: &Table, first: usize, files: &[Doomed]) -> bool {
    let name = |path: &str| crate::delta::store::split(path).1.to_lowercase();
    let added = (first..table.index.files.len()).map(|id| &table.index.files[id]);
    let names: HashSet<String> = added
        .flat_map(|file| {
            [Some(name(&file.path)), file.vector.as_ref().and_then(|vector| Some(name(&vector.path().ok()??)))]
        })
        .flatten()
        .collect();
    !names.is_empty() && files.iter().any(|file| names.contains(&name(&file.path)))
}

fn note(operation: &'static str, parameters: Value, metrics: Value) -> Draft {
    Draft { operation, parameters, metrics, actions: Vec::new() }
}

fn amount<'a>(files: impl Iterator<Item = &'a Doomed> + Clone) -> String {
    format!("{}, {}", count(files.clone().count(), "file"), words::bytes(files.map(|file| file.size).sum()))
}

impl Plan for Vacuum {
    fn summary(&self) -> Summary {
        let retention = span(self.retention);
        let waiting = format!("{}, {}", count(self.waiting.0, "file"), words::bytes(self.waiting.1));
        let headline = match (self.has_work(), self.next_expiry) {
            (true, _) => format!("Vacuum will delete {}.", amount(self.doomed.iter())),
            (false, Some(_)) => format!("Nothing can be deleted yet: the retention of {retention} keeps {waiting}."),
            (false, None) => "Nothing can be deleted: the latest version needs every data file in the folder.".into(),
        };
        let by_reason = |reason| amount(self.doomed.iter().filter(move |file| file.reason == reason));
        let mut notes: Vec<String> = self
            .next_expiry
            .iter()
            .map(|&at| format!("The next file expires at {}.", time::readable(at / 1000 * 1000)))
            .collect();
        notes.extend(
            (self.has_work() && self.lost.is_empty())
                .then(|| "Every version that can be read now stays readable.".into()),
        );
        let mut warnings = Vec::new();
        warnings.extend((!self.lost.is_empty()).then(|| {
            format!("{} will no longer be readable. This cannot be undone.", words::capitalized(&self.lost_versions()))
        }));
        let mut spark_sql = format!(
            "VACUUM {} RETAIN {} HOURS;",
            spark_name(&self.latest.table),
            self.retention as f64 / time::HOUR as f64
        );
        if self.is_forced() {
            warnings.push(format!(
                "This is shorter than the table's retention of {}. Files that a running writer or query needs may go.",
                span(self.table_retention)
            ));
            spark_sql.insert_str(0, "SET spark.databricks.delta.retentionDurationCheck.enabled = false;\n");
        }
        let figures = vec![
            ("Retention", retention),
            ("Expired", by_reason(Reason::Expired)),
            ("Never committed", by_reason(Reason::NeverCommitted)),
            ("Kept for now", waiting),
        ];
        Summary { headline, figures, notes, warnings, spark_sql }
    }

    fn has_work(&self) -> bool {
        !self.doomed.is_empty()
    }

    fn apply(&self, progress: &Progress) -> Result<Outcome> {
        let (latest, doomed) = self.still_doomed(&self.doomed, progress)?;
        if doomed.is_empty() {
            return Ok(Outcome {
                message: "Nothing was deleted: the planned files are needed again, or already gone.".into(),
                ..Outcome::default()
            });
        }
        let parameters = json!({ "retentionCheckEnabled": !self.is_forced(), "defaultRetentionMillis": self.table_retention, "specifiedRetentionMillis": self.retention });
        let metrics = json!({ "numFilesToDelete": doomed.len(), "sizeOfDataToDelete": doomed.iter().map(|file| file.size).sum::<u64>() });
        progress.check()?;
        let started = commit::commit(&latest, &note("VACUUM START", parameters, metrics))?;

        let mut deleted = Vec::new();
        let deleting = self.delete(doomed, started, &mut deleted, progress);
        let ended = self.record_end(if deleting.is_ok() { "COMPLETED" } else { "FAILED" }, deleted.len());
        let done = amount(deleted.iter());
        let version = deleting.and(ended).map_err(|cause| {
            Error::new(format!("vacuum stopped after deleting {done}, none of them needed: {cause}"))
        })?;
        Ok(Outcome { version: Some(version), message: format!("Deleted {done}."), deleted })
    }
}
