//! Looks for what is broken, slow or risky in a table.

mod checkpoints;
mod files;

use std::sync::Arc;

use hashbrown::HashMap;
use serde::Serialize;

use crate::delta::log::{DataFile, Step};
use crate::delta::model::{file_size, time};
use crate::delta::table::availability::{Availability, State};
use crate::delta::{ErrorKind, Progress, Result, Snapshot, Table};
use crate::words::{self, count};

const SMALL_FILES: usize = 50;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
    Info,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Info => "info",
        }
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
        if table.index.faults.is_empty()
            && let Err(error) = table.latest()
        {
            self.add(Severity::Error, "cannot-rebuild", None, error.to_string());
        }
        let is_skewed = |commit: &&crate::delta::log::Commit| {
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

    fn old_versions(&mut self, table: &Table, progress: &Progress) -> Result<()> {
        let availability = Availability::check(table, progress)?;
        let steps =
            Step::FIRST.until(table.last_step()).filter(|&step| availability.state(table, step) == State::DataMissing);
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
                let files = words::span(files);
                let log = words::span(log);
                let message = format!(
                    "Removed files are kept for {files}, but the log for only {log}. Time travel stops at {log}, and \
                     older files take space for nothing."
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
        let small = file_size::target_size(&latest.definition).unwrap_or(file_size::DEFAULT_TARGET) / 8;
        let mut by_partition = HashMap::new();
        for file in latest.files().filter(|file| file.size < small) {
            *by_partition.entry(&file.partition).or_insert(0) += 1;
        }
        let mergeable: usize = by_partition.values().filter(|&&files| files > 1).sum();
        if mergeable >= SMALL_FILES {
            let message = format!(
                "{} are under {}. Every query opens each one; optimize merges them.",
                count(mergeable, "file"),
                words::bytes(small)
            );
            self.add(Severity::Warning, "small-files", Some(Fix::Optimize), message);
        }
        let heavy: Vec<&DataFile> = latest.files().filter(|file| file.has_heavy_vector()).collect();
        if !heavy.is_empty() {
            let rows = count(heavy.iter().map(|file| file.deleted_rows()).fold(0, u64::saturating_add), "deleted row");
            let message = format!(
                "Deletion vectors hide {rows} in {}. Every query reads and drops them; optimize leaves them out of \
                 the files it merges.",
                count(heavy.len(), "file")
            );
            self.add(Severity::Warning, "heavy-vectors", Some(Fix::Optimize), message);
        }
    }
}
