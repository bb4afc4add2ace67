//! Reads every row of the latest version, for damage, wrong statistics and broken constraints.

use std::collections::BTreeMap;
use std::sync::Arc;

use deltaglass_core::words::{self, count};
use deltaglass_core::{Error, ErrorKind, Progress, Result};
use deltaglass_table::{DataFile, Snapshot};
use itertools::Itertools;

use super::health::{Health, Inspector};
use super::{Findings, Fix, Severity};

#[derive(Default)]
struct Problems {
    damaged: Vec<Error>,
    /// Each file contributes at most one message.
    wrong_statistics: Vec<String>,
    /// The number of files whose only statistic is a row count.
    unbounded: usize,
    /// Maps each broken rule to its number of rows and the first file that has one.
    breaches: BTreeMap<String, (u64, Arc<str>)>,
    /// The reasons why a rule or a file could not be checked.
    unchecked: Vec<String>,
}

impl Findings {
    pub(super) fn data(&mut self, latest: &Snapshot, progress: &Progress) -> Result<()> {
        // Another finding already says why the rows cannot be read.
        let Ok(inspector) = Inspector::new(latest, true, progress) else { return Ok(()) };
        let mut problems = Problems::default();
        for (file, health) in latest.files().zip(inspector.inspect(&latest.file_ids().collect_vec())?) {
            problems.include(file, health);
        }
        problems.unchecked.extend(inspector.rules.unreadable.iter().map(|error| error.message.clone()));
        if let Some(first) = problems.damaged.first() {
            let message = format!("Reading fails in {}: {first}", count(problems.damaged.len(), "live file"));
            self.add(Severity::Error, "damaged-file", Some(Fix::Repair), message);
        }
        if let Some(first) = problems.wrong_statistics.first() {
            let message = format!(
                "The statistics of {} are wrong: {first}. Filters in every engine can miss rows. Here they can ignore \
                 the statistics, and a repair corrects them.",
                count(problems.wrong_statistics.len(), "live file")
            );
            self.add(Severity::Error, "wrong-statistics", Some(Fix::IgnoreStatistics), message);
        }
        for (rule, (rows, path)) in &problems.breaches {
            let message = format!(
                "{} is broken by {}, the first in {path}. Correct them with an edit, or have a repair drop them.",
                words::capitalized(rule),
                count(*rows, "row")
            );
            self.add(Severity::Error, "broken-constraint", Some(Fix::Repair), message);
        }
        if problems.unbounded > 0 {
            let files = count(problems.unbounded, "live file");
            let message = format!("The log has only a row count for {files}, so every filter reads those.");
            self.add(Severity::Info, "no-bounds", None, message);
        }
        for cause in problems.unchecked.iter().unique().take(10) {
            self.add(Severity::Warning, "unchecked", None, format!("Not everything was checked: {cause}"));
        }
        Ok(())
    }
}

impl Problems {
    fn include(&mut self, file: &DataFile, health: Result<Health>) {
        let health = match health {
            Ok(health) => health,
            Err(error) if matches!(error.kind, ErrorKind::Corrupt | ErrorKind::Missing) => {
                return self.damaged.push(error);
            }
            Err(error) => return self.unchecked.push(error.message),
        };
        self.damaged.extend(health.damage.map(|error| *error));
        self.wrong_statistics.extend(health.wrong_statistics);
        self.unbounded += usize::from(health.is_unbounded);
        self.unchecked.extend(health.unchecked);
        for (rule, rows) in health.breaches {
            self.breaches.entry(rule).or_insert((0, file.path.clone())).0 += rows.len();
        }
    }
}
