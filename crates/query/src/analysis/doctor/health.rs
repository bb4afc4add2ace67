//! Reads a data file to find out what is wrong with it. The doctor reports that, and a repair mends it.

use std::collections::BTreeMap;
use std::sync::Arc;

use deltaglass_core::model::{FieldPath, Schema};
use deltaglass_core::words::count;
use deltaglass_core::{Error, ErrorKind, Progress, Result, uninterrupted};
use deltaglass_table::log::stats::{self, ColumnStats};
use deltaglass_table::{DataFile, FileId, Snapshot};
use itertools::Itertools;
use rayon::prelude::*;
use roaring::RoaringTreemap;

use super::statistics::StatsCheck;
use crate::rows::file::check_type;
use crate::rows::ranges::RowRanges;
use crate::rows::rules::Rules;
use crate::rows::{Access, FileReader};

/// Bounds how many columns' statistics are held at once.
const STATISTICS_AT_ONCE: usize = 1_000_000;

pub struct Inspector<'a> {
    snapshot: &'a Snapshot,
    schema: Arc<Schema>,
    fields: Vec<FieldPath>,
    pub rules: Rules,
    /// Without this, only a file's first row is read, unless that fails.
    reads_rows: bool,
    progress: &'a Progress,
}

/// What is known of a file whose footer and deletion vector can be read.
#[derive(Default)]
pub struct Health {
    /// The count includes deleted rows.
    pub rows: u64,
    pub size: u64,
    /// The live rows of the row groups that cannot be decoded, and the first cause.
    pub damaged_rows: RoaringTreemap,
    pub damage: Option<Box<Error>>,
    pub wrong_statistics: Option<String>,
    /// Whether its only statistic is a row count.
    pub is_unbounded: bool,
    /// The rows that break each rule.
    pub breaches: BTreeMap<String, RoaringTreemap>,
    /// The reasons why a rule could not be checked.
    pub unchecked: Vec<String>,
}

impl<'a> Inspector<'a> {
    pub fn new(snapshot: &'a Snapshot, reads_rows: bool, progress: &'a Progress) -> Result<Self> {
        let schema = snapshot.definition.readable_schema()?;
        schema.columns.iter().try_for_each(check_type)?;
        let (fields, rules) =
            (FieldPath::sortable(&schema), Rules::readable(&snapshot.definition, snapshot.time_zone())?);
        Ok(Self { snapshot, schema, fields, rules, reads_rows, progress })
    }

    /// Returns an outcome for each file. It fails as a whole only if it is interrupted.
    pub fn inspect(&self, ids: &[FileId]) -> Result<Vec<Result<Health>>> {
        let table = &self.snapshot.table;
        let paths = self.fields.iter().map(|field| &field.path[..]).collect_vec();
        let mut all = Vec::new();
        self.progress.begin(if self.reads_rows { "Reading every row" } else { "Opening the files" }, ids.len() as u64);
        for ids in ids.chunks((STATISTICS_AT_ONCE / paths.len().max(1)).max(1)) {
            let logged = stats::logged(&table.store, &table.index, ids, &paths, &self.progress.silent())?;
            table.expect(ids.iter().copied(), self.progress);
            let inspect = |(at, &id): (usize, &FileId)| {
                let health = self.health(self.snapshot.file(id), logged.iter().map(|column| column[at].clone()));
                self.progress.advance(1)?;
                uninterrupted(health).or_else(|error| self.unless_elsewhere(id, error))
            };
            all.append(&mut ids.par_iter().enumerate().map(inspect).collect::<Result<_>>()?);
        }
        Ok(all)
    }

    /// A path that may not be followed is a fact about that file, and no failure of the connection.
    fn unless_elsewhere(&self, id: FileId, error: Error) -> Result<Result<Health>> {
        let (store, file) = (&self.snapshot.table.store, self.snapshot.file(id));
        let mut paths = [file.path.to_string()].into_iter().chain(file.vector_path());
        let is_elsewhere = error.kind == ErrorKind::Unreachable && paths.any(|path| store.route(&path).is_err());
        if is_elsewhere { Ok(Err(error)) } else { Err(error) }
    }

    /// `logged` has the statistics of each sortable field.
    fn health(&self, file: &DataFile, logged: impl Iterator<Item = ColumnStats>) -> Result<Health> {
        let mut audits: Vec<StatsCheck<'_>> =
            self.fields.iter().zip(logged).map(|(field, logged)| StatsCheck::new(field, logged, file)).try_collect()?;
        audits.retain(StatsCheck::has_statistics);
        // The reader would refuse a sound file whose logged row count is wrong.
        let uncounted = DataFile { records: None, ..file.clone() };
        let reader =
            FileReader::open(&self.snapshot.table.store, &uncounted, &self.schema, Access::Scan, self.progress)?;
        let live = reader.live()?;
        let miscount =
            |logged| format!("{} holds {}, and the log counts {logged}", file.path, count(reader.rows, "row"));
        let mut health = Health {
            rows: reader.rows,
            size: reader.stored.stat.size,
            wrong_statistics: file.wrong_count(reader.rows).map(miscount),
            is_unbounded: audits.is_empty() && !self.fields.is_empty() && file.records > Some(0),
            ..Health::default()
        };
        let first_row = RowRanges::range(0..reader.rows.min(1));
        if !self.reads_rows && self.read(&reader, &first_row, &mut [], &mut Health::default()).is_ok() {
            return Ok(health);
        }
        for group in reader.row_groups() {
            let ranges = live.intersection(&RowRanges::range(group));
            match self.read(&reader, &ranges, &mut audits, &mut health) {
                Err(error) if error.kind == ErrorKind::Corrupt => {
                    health.damaged_rows.extend(ranges.positions());
                    health.damage.get_or_insert(error.into());
                }
                read => read?,
            }
        }
        if health.damage.is_none() && health.wrong_statistics.is_none() {
            health.wrong_statistics = audits.iter().find_map(|audit| audit.fault(file));
        }
        Ok(health)
    }

    fn read(
        &self,
        reader: &FileReader,
        ranges: &RowRanges,
        audits: &mut [StatsCheck<'_>],
        health: &mut Health,
    ) -> Result<()> {
        let mut positions = ranges.positions();
        for batch in reader.read(&self.schema.all(), ranges)? {
            let batch = batch?;
            for audit in audits.iter_mut() {
                audit.observe(batch.column(audit.field.column))?;
            }
            let rows = if self.rules.rules.is_empty() { 0 } else { batch.num_rows() };
            let positions = positions.by_ref().take(rows).collect_vec();
            for rule in &self.rules.rules {
                match rule.breaking_rows(&batch) {
                    Ok(rows) if rows.is_empty() => {}
                    Ok(rows) => {
                        let breaking = health.breaches.entry(rule.description()).or_default();
                        breaking.extend(rows.into_iter().map(|row| positions[row]));
                    }
                    Err(error) if health.unchecked.contains(&error.message) => {}
                    Err(error) => health.unchecked.push(error.message),
                }
            }
            self.progress.check()?;
        }
        Ok(())
    }
}
