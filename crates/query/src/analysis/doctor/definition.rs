//! Checks that the table's properties and partition columns do what they seem to.

use deltaglass_core::model::definition::{APPEND_ONLY, CHANGE_FEED, FILE_RETENTION, LOG_RETENTION};
use deltaglass_core::words::{self, count};
use deltaglass_table::Snapshot;
use itertools::Itertools;

use super::{Findings, Fix, Severity};

/// The properties that people rely on to keep their data. Engines silently ignore a misspelled one.
const RELIED_ON: [&str; 7] = [
    FILE_RETENTION,
    LOG_RETENTION,
    "delta.checkpointRetentionDuration",
    "delta.setTransactionRetentionDuration",
    "delta.enableExpiredLogCleanup",
    APPEND_ONLY,
    CHANGE_FEED,
];
/// A name within this edit distance of a known property counts as a misspelling of it.
const MAX_TYPOS: usize = 2;

impl Findings {
    pub(super) fn definition(&mut self, latest: &Snapshot) {
        self.retentions(latest);
        self.ignored_properties(latest);
        self.stray_partition_values(latest);
    }

    fn retentions(&mut self, latest: &Snapshot) {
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

    fn ignored_properties(&mut self, latest: &Snapshot) {
        let properties = &latest.definition.metadata.properties;
        let last_part = |key: &str| key.rsplit('.').next().unwrap_or(key).trim().to_lowercase();
        for meant in RELIED_ON.into_iter().filter(|meant| !properties.contains_key(*meant)) {
            let is_near = |key: &&String| strsim::damerau_levenshtein(&last_part(key), &last_part(meant)) <= MAX_TYPOS;
            if let Some(key) = properties.keys().find(is_near) {
                let message = format!(
                    "The property {} has no effect in Spark, which reads only {meant}. Set it under that name.",
                    words::clipped(key, 120)
                );
                let fix = [FILE_RETENTION, LOG_RETENTION].contains(&meant).then_some(Fix::Retention);
                self.add(Severity::Warning, "ignored-property", fix, message);
            }
        }
    }

    /// A partition's value is only in the log, so it is lost to readers once the column stops being a partition column.
    fn stray_partition_values(&mut self, latest: &Snapshot) {
        let (files, names) = stray_partition_values(latest);
        if files > 0 {
            let message = format!(
                "The log gives {} a partition value for {}, by which the table is not partitioned. Some readers fail \
                 on that, and the others lose those values. A writer probably replaced the table's partitioning and \
                 kept its files: a repair commits the earlier metadata again.",
                count(files, "live file"),
                words::list(names)
            );
            self.add(Severity::Warning, "stray-partition-values", Some(Fix::Repair), message);
        }
    }
}

/// Returns how many live files have a value for a column by which the table is not partitioned, and those columns.
pub fn stray_partition_values(latest: &Snapshot) -> (usize, Vec<&String>) {
    let Ok(schema) = latest.definition.schema() else { return (0, Vec::new()) };
    let columns = schema.columns.iter().filter(|column| column.is_partition).collect_vec();
    let is_stray = |name: &&String| {
        let name = name.to_lowercase();
        !columns.iter().any(|column| [column.physical_name(), &column.name].map(str::to_lowercase).contains(&name))
    };
    let mut names = Vec::new();
    let mut files = 0;
    for (run, partition) in latest.files().map(|file| &*file.partition).dedup_with_count() {
        let strays = partition.0.iter().map(|(name, _)| name).filter(is_stray).collect_vec();
        if !strays.is_empty() {
            files += run;
            names.extend(strays);
        }
    }
    (files, names.into_iter().unique().collect())
}
