//! Refines a plan by opening its files, for their row counts, their calendars and the curve to sort them along.

use std::sync::Arc;

use deltaglass_core::model::FieldPath;
use deltaglass_core::{Progress, Result};
use deltaglass_query::rows::ranges::RowRanges;
use deltaglass_query::rows::{Access, FileReader};
use deltaglass_table::FileId;
use deltaglass_table::log::stats;
use itertools::Itertools;
use rayon::prelude::*;

use super::plan::{Input, rows_of};
use super::{Group, Optimize, key};
use crate::curve::{ColumnRanges, Curve};
use crate::write::vorder;

const SAMPLE_ROWS: u64 = 50_000;

impl Optimize {
    /// Opens each file. The new plan never rewrites a file that this one would not.
    pub fn examined(&self, progress: &Progress) -> Result<Self> {
        progress.begin("Reading footers", self.inputs().count() as u64);
        self.latest.table.expect(self.inputs(), progress);
        let examine = |group: &Group| {
            let inspect = |&id: &FileId| self.inspect(id, progress).transpose();
            let usable: Vec<Input> = group.files.par_iter().filter_map(inspect).collect::<Result<_>>()?;
            let legacy = group.files.len() - usable.len();
            let mut groups = self.groups_of(usable.clone());
            if let Some(group) = groups.first_mut().filter(|_| !self.keys.is_empty()) {
                let curve = self.learn_curve(&usable, group.outputs, progress)?;
                group.outputs = curve.as_ref().map_or(1, Curve::files);
                group.curve = curve.map(Arc::new);
            }
            let has_vorder = !groups.is_empty() && usable.iter().any(|input| input.has_vorder_mark);
            Ok((groups, legacy, has_vorder))
        };
        let mut plan = Self { groups: Vec::new(), is_examined: true, ..self.clone() };
        for (groups, legacy, has_vorder) in self.groups.par_iter().map(examine).collect::<Result<Vec<_>>>()? {
            plan.groups.extend(groups);
            plan.legacy += legacy;
            plan.has_vorder |= has_vorder;
        }
        plan.ranges = Arc::new(plan.measure_ranges(progress)?);
        Ok(plan)
    }

    pub(super) fn open(&self, id: FileId, progress: &Progress) -> Result<FileReader> {
        let mut reader =
            FileReader::open(&self.latest.table.store, self.latest.file(id), &self.schema, Access::Scan, progress)?;
        reader.needs_exact_text = true;
        Ok(reader)
    }

    /// Returns `None` for a file that must be left alone.
    fn inspect(&self, id: FileId, progress: &Progress) -> Result<Option<Input>> {
        let reader = self.open(id, progress)?;
        progress.advance(1)?;
        if reader.has_legacy_calendar() {
            return Ok(None);
        }
        let rows = reader.rows.saturating_sub(reader.file.deleted_rows());
        let has_vorder_mark = vorder::is_in_footer(&reader.footer);
        Ok(Some(Input { id, rows: Some(rows), has_calendar_mark: reader.calendar.is_marked, has_vorder_mark }))
    }

    fn learn_curve(&self, files: &[Input], outputs: usize, progress: &Progress) -> Result<Option<Curve>> {
        let stride = rows_of(files).unwrap_or(0).div_ceil(SAMPLE_ROWS.max(20 * outputs as u64)).max(1);
        let columns = self.keys.iter().map(|key| key.column).sorted().dedup().collect_vec();
        let sample = |&Input { id, rows, .. }: &Input| {
            let count = rows.unwrap_or(0);
            let reader = self.open(id, progress)?;
            let mut random = fastrand::Rng::with_seed(id.position() as u64);
            // Each stride gives one random row, so that a pattern in the data cannot bias the sample.
            let pick = |start: u64| start + random.u64(..stride.min(count - start));
            let picked: RowRanges = (0..count).step_by(stride as usize).map(pick).collect();
            progress.check()?;
            let batches = reader.read(&columns, &reader.live()?.narrowed(&picked))?;
            batches.map(|batch| key::values(&self.keys, &batch?, &columns)).collect::<Result<Vec<_>>>()
        };
        let sample = files.par_iter().map(sample).collect::<Result<Vec<_>>>()?.concat();
        if sample.is_empty() { Ok(None) } else { Curve::learn(self.shape, &sample, outputs).map(Some) }
    }

    fn measure_ranges(&self, progress: &Progress) -> Result<Vec<ColumnRanges>> {
        if self.keys.is_empty() || self.groups.is_empty() {
            return Ok(Vec::new());
        }
        let paths = self.keys.iter().map(|key| &key.path[..]).collect_vec();
        let table = &self.latest.table;
        let logged = stats::of_files(&table.store, &table.index, &self.inputs().collect_vec(), &paths, progress)?;
        let of_column = |(at, key): (usize, &FieldPath)| {
            let after = self.groups.iter().flat_map(|group| &group.curve).flat_map(|curve| curve.expected[at].clone());
            ColumnRanges::new(&key.name(), &logged[at], &after.collect_vec())
        };
        self.keys.iter().enumerate().map(of_column).collect()
    }
}
