//! Chooses the files to rewrite, using only the log.

use std::collections::BTreeMap;
use std::sync::Arc;

use deltaglass_core::model::file_size::target_size;
use deltaglass_core::model::{FieldPath, row_tracking};
use deltaglass_core::{Progress, Result, bail, words};
use deltaglass_query::rows::Filter;
use deltaglass_table::{FileId, Table, Totals};
use itertools::Itertools;

use super::{Group, INTENT, Optimize, Options, cubes, key};
use crate::curve::CurveKind;
use crate::write::indexed::StatsColumns;
use crate::write::{manifest, stored, vorder, writer};
use crate::{FEW_BYTES, FEW_FILES, Runner};

/// A curve cuts one partition into at most this many files.
const MAX_FILES: u64 = 10_000;

#[derive(Clone, Copy)]
pub(super) struct Input {
    pub id: FileId,
    /// The count excludes rows that a deletion vector hides.
    pub rows: Option<u64>,
    pub has_calendar_mark: bool,
    pub has_vorder_mark: bool,
}

impl Optimize {
    pub fn plan(table: &Arc<Table>, options: &Options, progress: &Progress) -> Result<Self> {
        Self::plan_for(Runner::Here, table, options, progress)
    }

    /// A plan for Spark is made from the log alone, and is never examined.
    pub fn plan_for(runner: Runner, table: &Arc<Table>, options: &Options, progress: &Progress) -> Result<Self> {
        let latest = runner.admit(table, INTENT, progress)?;
        runner.defer_to_spark(writer::codec(&latest.definition).map(drop))?;
        let schema = latest.definition.readable_schema()?;
        let target = options.target_size.map_or_else(|| target_size(&latest.definition), Ok)?;
        let copying_schema = stored::copying_schema(&latest.definition)?;
        let zorder = key::of_zorder(&options.zorder, &copying_schema)?;
        let clustering = key::of_clustering(&latest, &copying_schema)?;
        if !zorder.is_empty() && !clustering.is_empty() {
            bail!(
                Invalid,
                "the table is clustered by {}, so it cannot be Z-ordered.",
                words::list(clustering.iter().map(FieldPath::name)),
                hint = "Leave the Z-order out, and optimize clusters it."
            );
        }
        let mut files: Vec<FileId> = latest.file_ids().collect();
        if let Some(condition) = &options.filter {
            let filter = Filter::parse(condition, &schema, latest.time_zone())?;
            let mut columns = filter.columns.iter().map(|&at| &schema.columns[at]);
            if let Some(column) = columns.find(|column| !column.is_partition) {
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
        let mut is_full = false;
        if !clustering.is_empty() {
            cubes::ClusteringInputs { files, is_full } = cubes::choose(&latest, &files, &clustering, target, progress)?;
        } else if zorder.is_empty() {
            files.retain(|&id| latest.file(id).size < target || latest.file(id).has_heavy_vector());
        }
        let options = Options { zorder: zorder.iter().map(FieldPath::name).collect(), ..options.clone() };
        let (shape, keys) =
            if clustering.is_empty() { (CurveKind::ZOrder, zorder) } else { (CurveKind::Hilbert, clustering) };
        let hidden = row_tracking::materialized(&latest.definition).into_iter().flatten();
        let mut plan = Self {
            warnings: Vec::new(),
            schema: copying_schema.with_columns(hidden).into(),
            latest,
            options,
            target,
            ranges: Arc::default(),
            is_examined: runner == Runner::Spark,
            runner,
            keys,
            shape,
            is_full,
            groups: Vec::new(),
            considered,
            settled: considered - files.len(),
            legacy: 0,
            has_vorder: false,
        };

        let mut partitions: BTreeMap<_, Vec<Input>> = BTreeMap::new();
        for id in files {
            let file = &table.index.files[id];
            let input = Input { id, rows: file.live_rows(), has_calendar_mark: false, has_vorder_mark: false };
            partitions.entry(&file.partition).or_default().push(input);
        }
        plan.groups = partitions.into_values().flat_map(|files| plan.groups_of(files)).collect();
        if !plan.groups.is_empty() {
            plan.warnings = plan.find_warnings(progress)?;
            plan.has_vorder = vorder::is_found(&plan.latest, &plan.inputs().collect_vec(), progress)?;
        }
        let inputs = plan.removed();
        // Only a curve needs more of a file than its footer.
        let is_small = inputs.files <= FEW_FILES as u64 && (plan.keys.is_empty() || inputs.bytes() <= FEW_BYTES);
        if is_small && !plan.is_examined { plan.examined(progress) } else { Ok(plan) }
    }

    fn find_warnings(&self, progress: &Progress) -> Result<Vec<String>> {
        let latest = &self.latest;
        let inputs: hashbrown::HashSet<FileId> = self.inputs().collect();
        let staying = latest.file_ids().filter(|id| !inputs.contains(id)).map(|id| latest.file(id));
        let mut warnings =
            Vec::from_iter(manifest::plan_warning(self.runner, latest, &latest.definition, staying, progress)?);
        let indexed = StatsColumns::of(&latest.definition)?;
        for key in &self.keys {
            if let Some(property) = indexed.forbidding(key) {
                let name = key.name();
                warnings.push(format!("{property} keeps `{name}` out of the log, so no lookup by it will skip files."));
            }
        }
        Ok(warnings)
    }

    /// Groups the files of one partition.
    pub(super) fn groups_of(&self, files: Vec<Input>) -> Vec<Group> {
        if self.keys.is_empty() {
            return self.bins(files);
        }
        let bytes = Totals::of(files.iter().map(|input| self.latest.file(input.id))).bytes();
        let fitting = bytes.saturating_add(self.target / 2) / self.target;
        let outputs = fitting.min(rows_of(&files).unwrap_or(u64::MAX)).clamp(1, MAX_FILES);
        if outputs > 1 || self.gains_as_one(&files) { vec![group_of(&files, outputs as usize)] } else { Vec::new() }
    }

    /// A single file is worth rewriting only to drop its deletion vector.
    fn gains_as_one(&self, files: &[Input]) -> bool {
        files.len() > 1 || files.iter().any(|input| self.latest.file(input.id).deleted_rows() > 0)
    }

    /// Fills bins up to the target, smallest files first.
    fn bins(&self, mut files: Vec<Input>) -> Vec<Group> {
        let live_size = |&Input { id, rows, .. }: &Input| {
            let file = self.latest.file(id);
            let Some(rows) = rows else { return file.size };
            (file.size as f64 * rows as f64 / rows.saturating_add(file.deleted_rows()).max(1) as f64) as u64
        };
        files.sort_by_cached_key(live_size);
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
        bins.iter().filter(|bin| self.gains_as_one(bin)).map(|bin| group_of(bin, 1)).collect()
    }
}

pub(super) fn rows_of(files: &[Input]) -> Option<u64> {
    files.iter().map(|input| input.rows).fold_options(0, u64::saturating_add)
}

fn group_of(files: &[Input], outputs: usize) -> Group {
    Group {
        files: files.iter().map(|input| input.id).sorted().collect(),
        rows: rows_of(files),
        outputs,
        curve: None,
        has_calendar_mark: files.iter().any(|input| input.has_calendar_mark),
    }
}
