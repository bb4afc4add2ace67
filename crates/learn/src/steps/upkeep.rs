//! The lessons on keeping a table fast and small.

use std::sync::Arc;

use arrow::array::{Int64Array, RecordBatch};
use deltaglass_core::Result;
use deltaglass_core::model::Zone;
use deltaglass_core::model::time::DAY;
use deltaglass_core::words::{self, count};
use deltaglass_maintain::checkpoint::Checkpoint;
use deltaglass_maintain::optimize::{Optimize, Options};
use deltaglass_maintain::retention::Retention;
use deltaglass_maintain::vacuum::{self, Vacuum};
use deltaglass_query::rows::Filter;
use deltaglass_table::log::folder;
use deltaglass_table::log::segment::LogSegment;

use super::{RunStep, lines};
use crate::sandbox_writer::{SandboxWriter, rows};
use crate::step_context::{StepContext, StepResult, refusal};

const IDS: &str = "id long";

fn append_each(context: &StepContext<'_>, ids: std::ops::Range<u64>) -> Result<()> {
    let mut writer = context.writer("events")?;
    for id in ids {
        writer.append(rows(IDS, &id.to_string())?)?;
    }
    Ok(())
}

fn with_log_files_opened(context: &StepContext<'_>) -> Result<StepResult> {
    let table = context.table("events")?;
    let segment = LogSegment::of(&table.index, table.last_index());
    let opened = segment.commit_count() + segment.checkpoint.map_or(0, |checkpoint| checkpoint.parts.len());
    let commits = count(table.commit_count(), "commit");
    Ok(context.result("events")?.with("opened", count(opened, "log file")).with("commits", commits))
}

pub const CHECKPOINTS: &[RunStep] = &[
    |context| {
        SandboxWriter::create(&context.path("events")?, IDS, &[], &[("delta.checkpointInterval", "100")])?;
        append_each(context, 0..10)?;
        with_log_files_opened(context)
    },
    |context| {
        context.apply(&Checkpoint::plan(&context.table("events")?, context.progress)?)?;
        let table = context.table("events")?;
        let mut actions = 0;
        let segment = LogSegment::of(&table.index, table.last_index());
        for part in segment.checkpoint.into_iter().flat_map(|checkpoint| checkpoint.parts) {
            folder::each_action(&table.store, &part, context.progress, |_| actions += 1)?;
        }
        Ok(with_log_files_opened(context)?.with("actions", actions))
    },
    |context| {
        append_each(context, 10..12)?;
        with_log_files_opened(context)
    },
];

const POINTS: &str = "x long, y long";
const CORNER: &str = "x < 100 AND y < 100";

fn with_files_read(context: &StepContext<'_>) -> Result<StepResult> {
    let latest = context.table("points")?.latest()?;
    let schema = latest.definition.readable_schema()?;
    let filter = Filter::parse(CORNER, &schema, Zone::UTC)?;
    let kept = filter.skip(&latest.table, &schema, latest.file_ids().collect(), context.progress)?.kept;
    Ok(StepResult { filter: Some(CORNER.into()), ..context.result("points")?.with("read", kept.len()) })
}

/// Aims at about eight files, since the real target would hold the whole table.
fn optimize(context: &StepContext<'_>, zorder: &[&str]) -> Result<StepResult> {
    let table = context.table("points")?;
    let target_size = Some(table.latest()?.totals().bytes() * 2 / 15);
    let options = Options { filter: None, zorder: zorder.iter().map(|&name| name.into()).collect(), target_size };
    context.apply(&Optimize::plan(&table, &options, context.progress)?)?;
    with_files_read(context)
}

pub const SMALL_FILES: &[RunStep] = &[
    |context| {
        let mut writer = context.create("points", POINTS)?;
        for start in (0..8000).step_by(500) {
            let point = |id| format!("{},{}", id * 7919 % 1000, id * 4801 % 997);
            writer.append(rows(POINTS, &lines(start..start + 500, point))?)?;
        }
        with_files_read(context)
    },
    |context| optimize(context, &[]),
    |context| optimize(context, &["x", "y"]),
];

fn with_sizes(context: &StepContext<'_>) -> Result<StepResult> {
    let table = context.table("events")?;
    let on_disk = vacuum::inventory(&table, context.progress)?.items.iter().map(|item| item.size).sum();
    let live = table.latest()?.totals().bytes();
    Ok(context.result("events")?.with("on_disk", words::bytes(on_disk)).with("live", words::bytes(live)))
}

fn vacuum(context: &StepContext<'_>, retention: Option<i64>) -> Result<StepResult> {
    let inventory = vacuum::inventory(&context.table("events")?, context.progress)?;
    let plan = Vacuum::plan(&inventory, retention, context.progress)?;
    let outcome = context.apply(&plan)?;
    Ok(with_sizes(context)?.with("outcome", outcome).with("lost", words::capitalized(&plan.lost_versions())))
}

pub const VACUUM: &[RunStep] = &[
    |context| {
        let mut writer = context.create("events", IDS)?;
        for start in [0, 50_000, 100_000] {
            let ids = Arc::new(Int64Array::from_iter_values(start..start + 50_000));
            writer.overwrite(RecordBatch::try_new(rows(IDS, "")?.schema(), vec![ids])?)?;
        }
        let then = context.query("events", "SELECT format_number(count(*), 0) FROM t VERSION AS OF 1")?;
        Ok(with_sizes(context)?.with("then", then))
    },
    |context| vacuum(context, None),
    |context| {
        let result = vacuum(context, Some(0))?;
        refusal(context.query("events", "SELECT * FROM t VERSION AS OF 1"))?;
        Ok(StepResult { version: 1, ..result })
    },
    |context| {
        let plan = Retention::plan(&context.table("events")?, 30 * DAY, 30 * DAY, context.progress)?;
        let reach = deltaglass_maintain::Plan::summary(&plan).headline;
        context.apply(&plan)?;
        Ok(context.result("events")?.with("reach", reach))
    },
];
