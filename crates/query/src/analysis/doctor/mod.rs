//! Looks for what is broken, slow or risky in a table.

pub mod checkpoints;
pub mod commits;
mod data;
pub mod definition;
mod files;
pub mod health;
mod layout;
mod statistics;

use std::sync::Arc;

use deltaglass_core::model::time;
use deltaglass_core::words::{self, count};
use deltaglass_core::{ErrorKind, Progress, Result, uninterrupted};
use deltaglass_table::table::availability::{Availability, VersionState};
use deltaglass_table::{CommitIndex, Snapshot, Table};
use serde::Serialize;

use super::footprint::{self, Footprint};
use super::inventory::Inventory;
use crate::rows::file::check_type;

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
    Vacuum,
    Checkpoint,
    Repair,
    #[serde(rename = "ignore-statistics")]
    IgnoreStatistics,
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

pub struct DoctorReport {
    /// The findings, with the worst first.
    pub findings: Vec<Finding>,
    /// This is `None` if the latest version cannot be rebuilt or the folder cannot be listed.
    pub footprint: Option<Footprint>,
}

/// Checks the log, the folder and the footers.
pub fn examine(table: &Arc<Table>, progress: &Progress) -> Result<Vec<Finding>> {
    Ok(report(table, progress)?.findings)
}

/// Does what [`examine`] does, and also reads every row of the latest version.
pub fn examine_deeply(table: &Arc<Table>, progress: &Progress) -> Result<Vec<Finding>> {
    let mut findings = Findings(examine(table, progress)?);
    if let Ok(latest) = table.latest() {
        findings.data(&latest, progress)?;
    }
    Ok(findings.worst_first())
}

/// Runs only the checks that read every row.
pub fn examine_data(snapshot: &Snapshot, progress: &Progress) -> Result<Vec<Finding>> {
    let mut findings = Findings::default();
    snapshot.definition.readable_schema()?.columns.iter().try_for_each(check_type)?;
    findings.data(snapshot, progress)?;
    Ok(findings.worst_first())
}

pub fn report(table: &Arc<Table>, progress: &Progress) -> Result<DoctorReport> {
    let mut findings = Findings::default();
    let mut footprint = None;
    findings.log(table);
    findings.commits(table);
    findings.checkpoints(table, progress)?;
    findings.old_versions(table, progress)?;
    if let Ok(latest) = table.latest() {
        findings.definition(&latest);
        findings.files(&latest, progress)?;
        match uninterrupted(footprint::inventory(&latest, progress))? {
            Ok(inventory) => {
                findings.misplaced_files(&inventory);
                findings.checksum(&inventory);
                findings.bloat(&latest, footprint.insert(Footprint::of_inventory(&inventory)));
            }
            Err(error) => findings.add(Severity::Info, "unmeasured", None, words::sentence(&error.to_string())),
        }
        findings.layout(&latest);
    }
    Ok(DoctorReport { findings: findings.worst_first(), footprint })
}

impl Findings {
    fn add(&mut self, severity: Severity, code: &'static str, fix: Option<Fix>, message: String) {
        self.0.push(Finding { severity, code, fix, message });
    }

    fn worst_first(mut self) -> Vec<Finding> {
        self.0.sort_by_key(|finding| finding.severity);
        self.0
    }

    fn log(&mut self, table: &Arc<Table>) {
        for (_, fault) in table.index.faults.iter() {
            let code = match fault.kind {
                ErrorKind::Missing if fault.message.starts_with("the log has a gap") => "log-gap",
                ErrorKind::Missing | ErrorKind::Corrupt => "damaged-log-file",
                _ => "unreadable-log-file",
            };
            self.add(Severity::Error, code, (code != "unreadable-log-file").then_some(Fix::Repair), fault.to_string());
        }
        if table.index.faults.is_empty()
            && let Err(error) = table.latest()
        {
            self.add(Severity::Error, "cannot-rebuild", Some(Fix::Repair), error.to_string());
        }
        let is_skewed = |commit: &&deltaglass_table::log::Commit| {
            let is_dated_by_info = commit.in_commit_time().is_none() && commit.recorded_time().is_some();
            is_dated_by_info && commit.file.modified.abs_diff(commit.time) > time::HOUR as u64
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
        let fast = table.index.commits.iter().filter(|commit| commit.has_fast_clock);
        let fast: Vec<_> = fast.map(|commit| commit.version).collect();
        if !fast.is_empty() {
            let message = format!(
                "The timestamp of {} is too late to be true, as from a fast clock, so the time shown is an estimate.",
                words::versions(fast)
            );
            self.add(Severity::Info, "fast-clock", None, message);
        }
    }

    fn old_versions(&mut self, table: &Table, progress: &Progress) -> Result<()> {
        let availability = Availability::check(table, progress)?;
        let older = CommitIndex::FIRST.until(table.last_index());
        let incomplete =
            older.filter(|&commit_index| availability.state(table, commit_index) == VersionState::DataMissing);
        let (vacuumed, lost): (Vec<_>, Vec<_>) = incomplete.partition(|&at| availability.is_vacuumed(at));
        let versions = |commits: &[CommitIndex]| words::versions(commits.iter().map(|&at| table.version(at)));
        if !vacuumed.is_empty() {
            let message = format!(
                "The data of {} is no longer whole, which is normal after a vacuum. Time travel there fails.",
                versions(&vacuumed)
            );
            self.add(Severity::Info, "vacuumed-versions", None, message);
        }
        if !lost.is_empty() {
            let message = format!(
                "The data of {} is no longer whole, and no vacuum in the log accounts for that. The files were moved \
                 or deleted by hand, by a lifecycle rule, or by an engine that logs no vacuums. Time travel there fails.",
                versions(&lost)
            );
            self.add(Severity::Info, "lost-versions", None, message);
        }
        Ok(())
    }

    fn checksum(&mut self, inventory: &Inventory) {
        if let Some(disagreement) = &inventory.checksum_disagreement {
            let message = format!(
                "{disagreement} Either the log has lost actions, and the table their rows, or the checksum is left from \
                 another history. A repair finds out which. Until then, vacuum deletes nothing."
            );
            self.add(Severity::Error, "wrong-checksum", Some(Fix::Repair), message);
        }
    }
}
