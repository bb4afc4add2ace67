//! Rewrites many small files as a few large ones, without changing a row.

mod cubes;
mod examine;
mod key;
mod plan;
mod rewrite;

use std::sync::Arc;

use deltaglass_core::model::{ColumnType, Effect, FieldPath, Schema, row_tracking};
use deltaglass_core::words::{self, count};
use deltaglass_core::{Progress, Result};
use deltaglass_sql::sql_text;
use deltaglass_table::{FileId, Snapshot, Totals};
use itertools::Itertools;
use serde_json::json;

use crate::curve::{ColumnRanges, Curve, CurveKind};
use crate::spark_job::{DELTA_SETTINGS, ExpectedEffect};
use crate::write::vorder;
use crate::{Intent, Outcome, Permit, Plan, Runner, SparkJob, Subject, Summary, spark_name, sql_comment};

pub const INTENT: Intent = Intent { verb: "optimize", effects: &[Effect::Rearranges] };

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Options {
    /// A condition on partition columns.
    pub filter: Option<String>,
    pub zorder: Vec<String>,
    pub target_size: Option<u64>,
}

#[derive(Clone)]
pub struct Optimize {
    pub latest: Snapshot,
    pub options: Options,
    pub target: u64,
    /// Whether the files have been opened. If not, that happens when the plan is applied.
    pub is_examined: bool,
    pub ranges: Arc<Vec<ColumnRanges>>,
    /// The columns that rows are sorted by. If there are none, files are only merged.
    keys: Vec<FieldPath>,
    shape: CurveKind,
    /// Whether files that were clustered by other columns are among the inputs.
    is_full: bool,
    /// The schema that the input files are read with.
    schema: Arc<Schema>,
    groups: Vec<Group>,
    /// The number of files that match the filter.
    considered: usize,
    /// Counts of files left alone: `settled` ones are large or clustered, and `legacy` ones use Spark 2's calendar.
    settled: usize,
    legacy: usize,
    /// Whether the log or a footer says that an input has V-Order.
    has_vorder: bool,
    warnings: Vec<String>,
    runner: Runner,
}

/// Files of one partition that are rewritten together: as one file, or along a curve.
#[derive(Clone)]
struct Group {
    files: Vec<FileId>,
    /// The row count may be unknown until the plan is examined.
    rows: Option<u64>,
    outputs: usize,
    curve: Option<Arc<Curve>>,
    /// Whether the footer of any of the files names a Spark version.
    has_calendar_mark: bool,
}

impl Optimize {
    fn inputs(&self) -> impl Iterator<Item = FileId> {
        self.groups.iter().flat_map(|group| group.files.iter().copied())
    }

    pub fn removed(&self) -> Totals {
        Totals::of(self.inputs().map(|id| self.latest.file(id)))
    }

    pub fn partitions(&self) -> Vec<String> {
        let partitions = self.groups.iter().map(|group| &self.latest.file(group.files[0]).partition).dedup();
        partitions.map(|partition| self.latest.definition.partition_label(partition)).collect()
    }

    fn rows(&self) -> Option<u64> {
        self.groups.iter().map(|group| group.rows).fold_options(0, u64::saturating_add)
    }

    fn legacy_warning(&self, verb: &str) -> Option<String> {
        let files = count(self.legacy, "file");
        let text = format!("{files} in Spark 2's calendar, where a rewrite could shift old dates, {verb} left alone.");
        (self.legacy > 0).then_some(text)
    }

    /// Estimates the size of each new file, assuming that rows compress as well as before.
    pub fn expected_sizes(&self) -> Vec<u64> {
        let sizes = |group: &Group| {
            let files = group.outputs;
            vec![self.latest.totals_of(&group.files).bytes() / files as u64; files]
        };
        self.groups.iter().flat_map(sizes).collect()
    }

    /// The sizes of all the table's files, before and after.
    pub fn sizes(&self) -> [Vec<u64>; 2] {
        let inputs: hashbrown::HashSet<FileId> = self.inputs().collect();
        let kept = self.latest.file_ids().filter(|id| !inputs.contains(id)).map(|id| self.latest.file(id).size);
        [self.latest.files().map(|file| file.size).collect(), kept.chain(self.expected_sizes()).collect()]
    }

    fn statement(&self) -> Result<String> {
        let mut sql = format!("OPTIMIZE {}", spark_name(&self.latest.table));
        if let Some(condition) = &self.options.filter {
            let schema = self.latest.definition.schema()?;
            sql += &format!("\nWHERE {}", sql_text::for_spark(condition, &schema, self.latest.time_zone())?);
        }
        if self.is_full {
            sql += " FULL";
        }
        if !self.options.zorder.is_empty() {
            sql += &format!("\nZORDER BY ({})", self.keys.iter().map(key::spark_name).join(", "));
        }
        Ok(sql)
    }

    /// Returns the table's clustering columns, if the plan clusters by them.
    pub fn cluster_by(&self) -> Vec<String> {
        if self.shape == CurveKind::Hilbert { cubes::column_names(&self.keys) } else { Vec::new() }
    }

    fn feature_notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        let hidden = self.inputs().map(|id| self.latest.file(id).deleted_rows()).fold(0, u64::saturating_add);
        if hidden > 0 {
            notes.push(format!("The new files leave out {} that deletion vectors hide.", count(hidden, "row")));
        }
        if self.shape == CurveKind::Hilbert && self.settled > 0 {
            notes.push(format!("It leaves alone {} that need no clustering.", count(self.settled, "file")));
        }
        let definition = &self.latest.definition;
        if row_tracking::is_enabled(definition) {
            notes.push("Each row keeps its id and its commit version.".into());
        }
        let may_be_shredded = definition.protocol.has("variantShredding") && self.runner == Runner::Here;
        if may_be_shredded && self.schema.has(&|kind| *kind == ColumnType::VariantBytes) {
            notes.push(
                "Variants are written whole, so a query of one field reads more than where it was shredded.".into(),
            );
        }
        notes
    }

    fn why_nothing(&self) -> String {
        let target = words::bytes(self.target);
        let cause = match self.considered {
            0 if self.options.filter.is_some() => "no partition matches the filter".into(),
            0 => "the table has no files".into(),
            _ if self.shape == CurveKind::Hilbert && self.legacy == 0 => {
                format!("the table is already clustered by {}", words::list(self.cluster_by()))
            }
            files if files == self.settled => format!("every file is already {target} or more"),
            _ if self.legacy > 0 => "too few files can be rewritten".into(),
            _ if !self.keys.is_empty() => {
                format!("each partition is one file that fits in {target}, so there is nothing to split")
            }
            _ => format!(
                "no partition has two files that fit in {target} together, and files of different partitions are \
                 never merged"
            ),
        };
        format!("Nothing to optimize: {cause}.")
    }
}

impl Plan for Optimize {
    fn subject(&self) -> Subject<'_> {
        Subject::Table(&self.latest.table)
    }

    fn intent(&self) -> Intent {
        INTENT
    }

    fn summary(&self) -> Summary {
        let spark_sql = self.statement().map_or_else(|error| sql_comment(&error), |statement| statement + ";");
        let mut summary = Summary {
            headline: self.why_nothing(),
            warnings: self.legacy_warning("will be").into_iter().collect(),
            spark_sql,
            ..Summary::default()
        };
        if !self.has_work() {
            return summary;
        }
        summary.warnings.extend(self.warnings.clone());
        summary.warnings.extend(self.has_vorder.then(|| vorder::WARNING.into()));
        let removed = self.removed();
        let added = self.expected_sizes().len() as u64;
        let before = self.latest.totals().files;
        let after = before - removed.files + added;
        let inputs = format!("{} ({})", count(removed.files, "file"), words::bytes(removed.bytes()));
        summary.headline = format!("Optimize will rewrite {inputs} as {}.", count(added, "file"));
        summary.figures = vec![
            ("Files in the table", format!("{} → {}", words::number(before), words::number(after))),
            ("Rows rewritten", self.rows().map_or("unknown".into(), words::number)),
            ("Target size", words::bytes(self.target)),
        ];
        if self.shape == CurveKind::Hilbert {
            summary.figures.push(("Clustered by", words::list(self.cluster_by())));
        }
        summary.notes = self.feature_notes();
        if !self.latest.definition.metadata.partition_columns.is_empty() {
            summary.figures.push(("Partitions", words::list(self.partitions())));
        }
        let percent =
            |share: Option<f32>| share.map_or("an unknown share".into(), |share| format!("{:.0}%", share * 100.0));
        for ranges in self.ranges.iter() {
            let [before, after] = ranges.coverage().map(percent);
            let name = &ranges.column;
            let note = format!("A file now spans {before} of the range of {name}, and will span about {after}.");
            summary.notes.push(note);
        }
        if !self.options.zorder.is_empty() && self.groups.iter().all(|group| group.outputs == 1) {
            summary.notes.push(
                "Each partition becomes one file, which a lookup cannot skip. A smaller target size would split it."
                    .into(),
            );
        }
        if !self.is_examined {
            summary.notes.push(
                "These figures are the log's. Each file is checked before it is rewritten, and one in Spark 2's \
                 calendar is left alone."
                    .into(),
            );
        }
        summary.notes.push(
            "No row changes. The old files stay for time travel until a vacuum, so the folder grows for now.".into(),
        );
        summary
    }

    fn has_work(&self) -> bool {
        !self.groups.is_empty()
    }

    fn for_spark(&self) -> Result<SparkJob> {
        let mut job = SparkJob::new(&self.latest, self.statement()?, ExpectedEffect::Rearranges);
        for bound in ["minFileSize", "maxFileSize"] {
            job.settings.push((format!("{DELTA_SETTINGS}.optimize.{bound}"), self.target.to_string()));
        }
        if let Some(condition) = &self.options.filter {
            let schema = self.latest.definition.schema()?;
            job.settings.extend(sql_text::condition_zone_setting(condition, &schema, self.latest.time_zone())?);
        }
        job.caveats.push("Spark chooses and groups the files by its own rules, so its counts may differ.".into());
        Ok(job)
    }

    fn rewritten_bytes(&self) -> u64 {
        self.removed().bytes()
    }

    fn write(&self, _: Permit, progress: &Progress) -> Result<Outcome> {
        self.runner.require_here()?;
        let parameters = json!({
            "predicate": Vec::from_iter(&self.options.filter),
            "zOrderBy": self.options.zorder,
            "clusterBy": self.cluster_by(),
            "auto": false,
        });
        if self.is_examined {
            return rewrite::apply(self, parameters, progress);
        }
        let plan = self.examined(progress)?;
        let mut outcome = Outcome { message: plan.why_nothing(), ..Outcome::default() };
        if plan.has_work() {
            outcome = rewrite::apply(&plan, parameters, progress)?;
        }
        outcome.warnings.extend((plan.has_vorder && !self.has_vorder).then(|| vorder::WARNING.into()));
        if let Some(warning) = plan.legacy_warning(if plan.legacy == 1 { "was" } else { "were" }) {
            outcome.message += &format!(" {warning}");
        }
        Ok(outcome)
    }
}
