//! Chooses the files to rewrite.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use parquet::basic::Type;
use rayon::prelude::*;

use super::key::{self, Key};
use super::{Group, INTENT, Optimize, Options};
use crate::delta::log::{FileId, Totals, stats};
use crate::delta::maintain::has_manifest;
use crate::delta::maintain::zorder::{Curve, Ranges};
use crate::delta::model::file_size::target_size;
use crate::delta::model::schema::{Kind, Schema};
use crate::delta::rows::file::{Access, FileReader};
use crate::delta::rows::filter::Filter;
use crate::delta::rows::ranges::RowRanges;
use crate::delta::write::{gate, writer};
use crate::delta::{Progress, Result, Table, bail};

const SAMPLE_ROWS: u64 = 50_000;
/// A Z-order cuts one partition into at most this many files.
const MAX_FILES: u64 = 10_000;

/// A file that may be rewritten, and what its footer says.
#[derive(Clone, Copy)]
struct Input {
    id: FileId,
    /// Without those that a vector deletes.
    rows: u64,
    has_calendar_mark: bool,
}

impl Optimize {
    pub fn plan(table: &Arc<Table>, options: &Options, progress: &Progress) -> Result<Self> {
        let latest = gate::admit(table, INTENT, progress)?;
        writer::codec(&latest.definition)?;
        let schema = latest.definition.readable_schema()?;
        let target = options.target_size.map_or_else(|| target_size(&latest.definition), Ok)?;
        let zorder = Key::parse_all(&options.zorder, &schema)?;
        let mut files: Vec<FileId> = latest.file_ids().collect();
        if let Some(condition) = &options.filter {
            let filter = Filter::parse(&condition.text, condition.dialect, &schema)?;
            if let Some(column) =
                filter.columns.iter().map(|&at| &schema.columns[at]).find(|column| !column.is_partition)
            {
                bail!(
                    Invalid,
                    "optimize works on whole partitions, and `{}` is not a partition column.",
                    column.name,
                    hint = "Filter by partition columns only."
                );
            }
            files = filter.skip(table, &schema, files, progress)?.kept;
        }
        let considered = files.len();
        files.retain(|&id| !zorder.is_empty() || latest.file(id).size < target || latest.file(id).has_heavy_vector());
        let options = Options { zorder: zorder.iter().map(Key::name).collect(), ..options.clone() };
        let large = considered - files.len();
        let mut plan = Self {
            has_manifest: has_manifest(&latest)?,
            latest,
            options,
            target,
            partitions: Vec::new(),
            ranges: Vec::new(),
            zorder,
            groups: Vec::new(),
            considered,
            large,
            legacy: 0,
        };

        let mut partitions: BTreeMap<_, Vec<FileId>> = BTreeMap::new();
        for &id in &files {
            partitions.entry(&table.index.files[id].partition).or_default().push(id);
        }
        progress.begin("Reading footers", files.len() as u64);
        for (partition, files) in
            partitions.into_iter().filter(|(_, files)| files.len() > 1 || !plan.zorder.is_empty()).collect_vec()
        {
            let inspect = |&id: &FileId| {
                let reader = plan.open(id, &schema)?;
                progress.advance(1)?;
                if has_legacy_calendar(&reader) {
                    return Ok(None);
                }
                let rows = reader.rows.saturating_sub(reader.file.deleted_rows());
                Ok(Some(Input { id, rows, has_calendar_mark: reader.calendar.is_marked }))
            };
            let usable: Vec<Input> =
                files.par_iter().filter_map(|id| inspect(id).transpose()).collect::<Result<_>>()?;
            plan.legacy += files.len() - usable.len();
            let groups = if plan.zorder.is_empty() {
                plan.bins(usable)
            } else {
                plan.along_curve(&usable, &schema, progress)?.into_iter().collect()
            };
            if !groups.is_empty() {
                plan.partitions.push(plan.latest.definition.partition_label(partition));
            }
            plan.groups.extend(groups);
        }
        plan.ranges = plan.measure_ranges(progress)?;
        Ok(plan)
    }

    pub(super) fn open(&self, id: FileId, schema: &Arc<Schema>) -> Result<FileReader> {
        let mut reader = FileReader::open(&self.latest.table.store, self.latest.file(id), schema, Access::Scan)?;
        reader.needs_exact_text = true;
        Ok(reader)
    }

    /// Fills bins up to the target, smallest files first. A bin of one file is no work.
    fn bins(&self, mut files: Vec<Input>) -> Vec<Group> {
        let live_size = |&Input { id, rows, .. }: &Input| {
            let file = self.latest.file(id);
            (file.size as f64 * rows as f64 / rows.saturating_add(file.deleted_rows()).max(1) as f64) as u64
        };
        files.sort_by_key(live_size);
        let mut bins = Vec::<Vec<_>>::new();
        let mut filled = u64::MAX;
        for file in files {
            filled = filled.saturating_add(live_size(&file));
            match bins.last_mut() {
                Some(bin) if filled <= self.target => bin.push(file),
                _ => {
                    filled = live_size(&file);
                    bins.push(vec![file]);
                }
            }
        }
        bins.iter().filter(|bin| bin.len() > 1).map(|bin| group_of(bin, None)).collect()
    }

    fn along_curve(&self, files: &[Input], schema: &Arc<Schema>, progress: &Progress) -> Result<Option<Group>> {
        let rows = rows_of(files);
        let bytes = Totals::of(files.iter().map(|input| self.latest.file(input.id))).bytes();
        let outputs = (bytes.saturating_add(self.target / 2) / self.target).min(rows).clamp(1, MAX_FILES);
        if outputs == 1 && files.len() < 2 {
            return Ok(None);
        }
        let stride = rows.div_ceil(SAMPLE_ROWS.max(20 * outputs)).max(1);
        let columns = self.zorder.iter().map(|key| key.column).sorted().dedup().collect_vec();
        let sample = |&Input { id, rows: count, .. }: &Input| {
            let reader = self.open(id, schema)?;
            let mut random = fastrand::Rng::with_seed(id.position() as u64);
            // One row at random from each stretch, so that a pattern in the data cannot fool the sample.
            let picked: RowRanges = (0..count)
                .step_by(stride as usize)
                .map(|start| start + random.u64(..stride.min(count - start)))
                .collect();
            progress.check()?;
            let batches = reader.read(&columns, &reader.live()?.narrowed(&picked))?;
            batches.map(|batch| key::values(&self.zorder, &batch?, &columns)).collect::<Result<Vec<_>>>()
        };
        let sample = files.par_iter().map(sample).collect::<Result<Vec<_>>>()?.concat();
        let curve = if sample.is_empty() { None } else { Some(Curve::learn(&sample, outputs as usize)?) };
        Ok(Some(group_of(files, curve)))
    }

    fn measure_ranges(&self, progress: &Progress) -> Result<Vec<Ranges>> {
        if self.zorder.is_empty() || self.groups.is_empty() {
            return Ok(Vec::new());
        }
        let paths = self.zorder.iter().map(|key| &key.path[..]).collect_vec();
        let logged = stats::of_files(
            &self.latest.table.store,
            &self.latest.table.index,
            &self.inputs().collect_vec(),
            &paths,
            progress,
        )?;
        let of_column = |(at, key): (usize, &Key)| {
            let after = self.groups.iter().flat_map(|group| &group.curve).flat_map(|curve| curve.expected[at].clone());
            Ranges::new(&key.name(), &logged[at], &after.collect_vec())
        };
        self.zorder.iter().enumerate().map(of_column).collect()
    }
}

fn rows_of(files: &[Input]) -> u64 {
    files.iter().map(|input| input.rows).fold(0, u64::saturating_add)
}

fn group_of(files: &[Input], curve: Option<Curve>) -> Group {
    Group {
        files: files.iter().map(|input| input.id).sorted().collect(),
        rows: rows_of(files),
        curve,
        has_calendar_mark: files.iter().any(|input| input.has_calendar_mark),
    }
}

/// Whether old dates in the file are shifted when read. Spark may go by its session's zone for that, which is unknown.
fn has_legacy_calendar(reader: &FileReader) -> bool {
    let has_int96 = reader.footer.parquet_schema().columns().iter().any(|leaf| leaf.physical_type() == Type::INT96);
    let is_time = |kind: &Kind| matches!(kind, Kind::Simple(data_type) if data_type.is_temporal());
    let has_times =
        reader.logical_schema.columns.iter().any(|column| !column.is_partition && column.kind.has(&is_time));
    has_times && (reader.calendar.is_legacy || (reader.calendar.is_legacy_int96 && has_int96))
}
