//! Looks for what is broken, slow or risky in a table.

mod files;

use std::sync::Arc;

use hashbrown::HashMap;
use serde::Serialize;

use super::availability::{Availability, State};
use super::log::names::LAST_CHECKPOINT;
use super::log::{DataFile, agreement};
use super::maintain::optimize;
use super::{ErrorKind, Progress, Result, Snapshot, Table, inspect, time};
use crate::words::{self, count};

const SMALL_FILES: usize = 50;
const LONG_TAIL: usize = 100;
/// Readers use the newest checkpoint, and fall back on the one before.
const CHECKPOINTS_READ: usize = 3;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
    Info,
}

impl Severity {
    pub fn name(self) -> &'static str {
        ["error", "warning", "info"][self as usize]
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Fix {
    Optimize,
    Retention,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Finding {
    pub severity: Severity,
    pub code: &'static str,
    pub message: String,
    pub fix: Option<Fix>,
}

#[derive(Default)]
struct Findings(Vec<Finding>);

/// Worst first.
pub fn examine(table: &Arc<Table>, progress: &Progress) -> Result<Vec<Finding>> {
    let mut findings = Findings::default();
    findings.log(table);
    findings.checkpoints(table, progress)?;
    findings.old_versions(table, progress)?;
    if let Ok(latest) = table.latest() {
        findings.definition(&latest);
        findings.files(&latest, progress)?;
        findings.layout(&latest);
    }
    findings.0.sort_by_key(|finding| finding.severity);
    Ok(findings.0)
}

impl Findings {
    fn add(&mut self, severity: Severity, code: &'static str, fix: Option<Fix>, message: String) {
        self.0.push(Finding { severity, code, fix, message });
    }

    fn log(&mut self, table: &Arc<Table>) {
        for (_, fault) in table.index.faults.iter() {
            let code = match fault.kind {
                ErrorKind::Missing if fault.message.starts_with("the log has a gap") => "log-gap",
                ErrorKind::Missing | ErrorKind::Corrupt => "damaged-log-file",
                _ => "unreadable-log-file",
            };
            self.add(Severity::Error, code, None, fault.to_string());
        }
        if let (Err(error), true) = (table.latest(), table.index.faults.is_empty()) {
            self.add(Severity::Error, "cannot-rebuild", None, error.to_string());
        }
        let is_skewed = |commit: &&super::log::Commit| {
            commit.in_commit_time().is_none() && commit.file.modified.abs_diff(commit.time) > time::HOUR as u64
        };
        let skewed = table.index.commits.iter().filter(is_skewed).count();
        if skewed > 0 {
            let message = format!(
                "For {}, the file's time is over an hour from the time it records, as after a copy. Spark goes by file \
                 times, so TIMESTAMP AS OF may pick other versions there. Travel by version instead.",
                count(skewed, "commit")
            );
            self.add(Severity::Info, "file-times", None, message);
        }
    }

    fn checkpoints(&mut self, table: &Table, progress: &Progress) -> Result<()> {
        let checkpoints = &table.index.checkpoints;
        for (version, found, parts) in &checkpoints.incomplete {
            let message = format!(
                "The checkpoint of version {version} has {} of its {}. Readers pass it over; its writer probably failed.",
                found.len(),
                count(*parts, "part")
            );
            self.add(Severity::Warning, "incomplete-checkpoint", None, message);
        }
        if let Some(step) = (0..table.steps()).rfind(|&step| agreement::overrules_commits(table, step)) {
            let message = format!(
                "The checkpoint of version {} has another table id or schema than the commits before it. deltaglass \
                 follows the checkpoint, as other readers do. Check whether the log was edited, or mixed with another's.",
                table.version(step)
            );
            self.add(Severity::Warning, "contradicting-checkpoint", None, message);
        }
        progress.begin("Reading checkpoints", 0);
        for (&version, parts) in checkpoints.whole.iter().rev().take(CHECKPOINTS_READ) {
            let is_replayed =
                |&step: &usize| table.commit(step).definition.is_ok() && table.commit(step).rebuilt_from.is_none();
            let Some(step) = table.index.step_of(version).filter(is_replayed) else { continue };
            let compared = agreement::compare(table, step, &parts[0], progress);
            progress.check()?;
            if let Err(error) = compared {
                let message = format!(
                    "{} deltaglass reads the commits, and other readers start from the checkpoint. {}",
                    error.message,
                    error.hint.unwrap_or_default()
                );
                self.add(Severity::Error, "broken-checkpoint", None, message);
            }
        }

        if table.store.stat(LAST_CHECKPOINT)?.is_some() {
            let mut text = String::new();
            let read = inspect::each_action(table, LAST_CHECKPOINT, progress, |line| text.push_str(line));
            let named =
                read.ok().and_then(|()| serde_json::from_str::<serde_json::Value>(&text).ok()?["version"].as_u64());
            let newest = checkpoints.whole.keys().next_back().copied();
            let trouble = match named {
                None => Some((Severity::Warning, "cannot be read".to_owned())),
                Some(version) if !checkpoints.whole.contains_key(&version) => {
                    Some((Severity::Warning, format!("names version {version}, which has no whole checkpoint")))
                }
                Some(version) => (named < newest)
                    .then(|| (Severity::Info, format!("names version {version}, which is not the newest checkpoint"))),
            };
            if let Some((severity, trouble)) = trouble {
                let message = format!(
                    "_last_checkpoint {trouble}. It is only a hint, but some readers trust it. Deleting it is safe."
                );
                self.add(severity, "stale-last-checkpoint", None, message);
            }
        }
        let tail = inspect::recipe(table, table.last_step()).commits.len();
        if tail > LONG_TAIL {
            let message = format!(
                "Every reader replays {} since the last checkpoint. Have the table's writer make one, or lower delta.checkpointInterval.",
                count(tail, "commit")
            );
            self.add(Severity::Warning, "long-tail", None, message);
        }
        Ok(())
    }

    fn old_versions(&mut self, table: &Table, progress: &Progress) -> Result<()> {
        let availability = Availability::check(table, progress)?;
        let steps = (0..table.last_step()).filter(|&step| availability.state(table, step) == State::DataMissing);
        let versions: Vec<_> = steps.map(|step| table.version(step)).collect();
        if !versions.is_empty() {
            let message = format!(
                "The data of {} is no longer whole, which is normal after a vacuum. Time travel there fails.",
                words::versions(versions)
            );
            self.add(Severity::Info, "vacuumed-versions", None, message);
        }
        Ok(())
    }

    fn definition(&mut self, latest: &Snapshot) {
        match (latest.definition.file_retention(), latest.definition.log_retention()) {
            (Ok(files), Ok(log)) if files > log => {
                let (files, log) = (words::span(files), words::span(log));
                let message = format!(
                    "Removed files are kept for {files}, but the log for only {log}. Time travel stops at {log}, and older files take space for nothing."
                );
                self.add(Severity::Warning, "retention-mismatch", Some(Fix::Retention), message);
            }
            (files, log) => {
                for error in [files.err(), log.err()].into_iter().flatten() {
                    let message = format!(
                        "{} Some engines fail on it and others silently use the default.",
                        words::capitalized(&error.to_string())
                    );
                    self.add(Severity::Error, "bad-retention", Some(Fix::Retention), message);
                }
            }
        }
    }

    fn layout(&mut self, latest: &Snapshot) {
        let small = optimize::target_size(&latest.definition).unwrap_or(optimize::DEFAULT_TARGET) / 8;
        let mut by_partition = HashMap::new();
        latest
            .files()
            .filter(|file| file.size < small)
            .for_each(|file| *by_partition.entry(&file.partition).or_insert(0) += 1);
        let mergeable: usize = by_partition.values().filter(|&&files| files > 1).sum();
        if mergeable >= SMALL_FILES {
            let message = format!(
                "{} are under {}. Every query opens each one; optimize merges them.",
                count(mergeable, "file"),
                words::bytes(small)
            );
            self.add(Severity::Warning, "small-files", Some(Fix::Optimize), message);
        }
        let heavy: Vec<&DataFile> = latest.files().filter(|file| optimize::has_heavy_vector(file)).collect();
        if !heavy.is_empty() {
            let rows = count(heavy.iter().map(|file| file.deleted_rows()).fold(0, u64::saturating_add), "deleted row");
            let message = format!(
                "Deletion vectors hide {rows} in {}. Every query reads and drops them; optimize leaves them out of the files it merges.",
                count(heavy.len(), "file")
            );
            self.add(Severity::Warning, "heavy-vectors", Some(Fix::Optimize), message);
        }
    }
}
