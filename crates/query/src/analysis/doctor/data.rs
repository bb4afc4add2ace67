//! Reads every row of the latest version, for damage, wrong statistics and broken constraints.

use std::collections::BTreeMap;
use std::sync::Arc;

use deltaglass_core::model::{FieldPath, Schema};
use deltaglass_core::words::{self, count};
use deltaglass_core::{Error, ErrorKind, Progress, Result, uninterrupted};
use deltaglass_table::log::stats::{self, ColumnStats};
use deltaglass_table::{DataFile, FileId, Snapshot};
use itertools::Itertools;
use rayon::prelude::*;

use super::statistics::StatsCheck;
use super::{Findings, Fix, Severity};
use crate::rows::file::check_type;
use crate::rows::rules::Rules;
use crate::rows::{Access, FileReader};

/// Bounds how many columns' statistics are held at once.
const STATISTICS_AT_ONCE: usize = 1_000_000;

struct Reader<'a> {
    latest: &'a Snapshot,
    schema: Arc<Schema>,
    fields: Vec<FieldPath>,
    rules: Rules,
    progress: &'a Progress,
}

#[derive(Default)]
struct Problems {
    damaged: Vec<Error>,
    /// Each file contributes at most one message.
    wrong_statistics: Vec<String>,
    /// The number of files whose only statistic is a row count.
    unbounded: usize,
    /// Maps each broken rule to its number of rows and the first file that has one.
    breaches: BTreeMap<String, (usize, Arc<str>)>,
    /// The reasons why a rule or a file could not be checked.
    unchecked: Vec<String>,
}

impl Findings {
    pub(super) fn data(&mut self, latest: &Snapshot, progress: &Progress) -> Result<()> {
        // Another finding already says why the rows cannot be read.
        let Ok(schema) = latest.definition.readable_schema() else { return Ok(()) };
        if schema.columns.iter().any(|column| check_type(column).is_err()) {
            return Ok(());
        }
        let fields = FieldPath::sortable(&schema);
        let reader = Reader { latest, schema, fields, rules: Rules::readable(&latest.definition)?, progress };
        let mut problems = reader.read_all()?;
        problems.unchecked.extend(reader.rules.unreadable.iter().map(|error| error.message.clone()));

        if let Some(first) = problems.damaged.first() {
            let message = format!("Reading fails in {}: {first}", count(problems.damaged.len(), "live file"));
            self.add(Severity::Error, "damaged-file", None, message);
        }
        if let Some(first) = problems.wrong_statistics.first() {
            let message = format!(
                "The statistics of {} are wrong: {first}. Filters in every engine can miss rows. Here they can ignore \
                 the statistics, and a rewrite of the files, as by a Z-order, corrects them.",
                count(problems.wrong_statistics.len(), "live file")
            );
            self.add(Severity::Error, "wrong-statistics", Some(Fix::IgnoreStatistics), message);
        }
        for (rule, (rows, path)) in &problems.breaches {
            let message = format!(
                "{} is broken by {}, the first in {path}. Correct or delete them with the table's writer.",
                words::capitalized(rule),
                count(*rows, "row")
            );
            self.add(Severity::Error, "broken-constraint", None, message);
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

impl Reader<'_> {
    fn read_all(&self) -> Result<Problems> {
        let table = &self.latest.table;
        let ids = self.latest.file_ids().collect_vec();
        let paths = self.fields.iter().map(|field| &field.path[..]).collect_vec();
        let mut problems = Problems::default();
        self.progress.begin("Reading every row", ids.len() as u64);
        for ids in ids.chunks((STATISTICS_AT_ONCE / paths.len().max(1)).max(1)) {
            let logged = stats::logged(&table.store, &table.index, ids, &paths, &self.progress.silent())?;
            table.expect(ids.iter().copied(), self.progress);
            let read = |(at, &id): (usize, &FileId)| {
                let mut problems = Problems::default();
                let read =
                    self.read(self.latest.file(id), logged.iter().map(|column| column[at].clone()), &mut problems);
                match uninterrupted(read)? {
                    Err(error) if matches!(error.kind, ErrorKind::Corrupt | ErrorKind::Missing) => {
                        problems.damaged.push(error)
                    }
                    Err(error) => problems.unchecked.push(error.message),
                    Ok(()) => {}
                }
                self.progress.advance(1)?;
                Ok(problems)
            };
            let per_file: Vec<Problems> = ids.par_iter().enumerate().map(read).collect::<Result<_>>()?;
            per_file.into_iter().for_each(|other| problems.merge(other));
        }
        Ok(problems)
    }

    fn read(&self, file: &DataFile, logged: impl Iterator<Item = ColumnStats>, problems: &mut Problems) -> Result<()> {
        let mut audits: Vec<StatsCheck<'_>> =
            self.fields.iter().zip(logged).map(|(field, logged)| StatsCheck::new(field, logged, file)).try_collect()?;
        audits.retain(StatsCheck::has_statistics);
        // The reader would refuse a sound file whose logged row count is wrong.
        let uncounted = DataFile { records: None, ..file.clone() };
        let reader = FileReader::open(&self.latest.table.store, &uncounted, &self.schema, Access::Scan, self.progress)?;
        for batch in reader.read(&self.schema.all(), &reader.live()?)? {
            let batch = batch?;
            for audit in &mut audits {
                audit.observe(batch.column(audit.field.column))?;
            }
            for breach in self.rules.breaches(&batch) {
                match breach {
                    Ok(breach) => {
                        problems.breaches.entry(breach.rule).or_insert((0, file.path.clone())).0 += breach.rows
                    }
                    Err(error) => problems.unchecked.push(error.message),
                }
            }
            self.progress.check()?;
        }
        let miscount =
            |logged| format!("{} holds {}, and the log counts {logged}", file.path, count(reader.rows, "row"));
        let fault = file.wrong_count(reader.rows).map(miscount);
        problems.wrong_statistics.extend(fault.or_else(|| audits.iter().find_map(|audit| audit.fault(file))));
        problems.unbounded += usize::from(audits.is_empty() && !self.fields.is_empty() && file.records > Some(0));
        Ok(())
    }
}

impl Problems {
    fn merge(&mut self, later: Self) {
        self.damaged.extend(later.damaged);
        self.wrong_statistics.extend(later.wrong_statistics);
        self.unbounded += later.unbounded;
        self.unchecked.extend(later.unchecked.into_iter().unique());
        for (rule, (rows, path)) in later.breaches {
            self.breaches.entry(rule).or_insert((0, path)).0 += rows;
        }
    }
}
