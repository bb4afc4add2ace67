//! The lessons on keeping a table fast and small.

use super::{RunStep, lines};
use crate::delta::Result;
use crate::delta::expr::Dialect;
use crate::delta::log::folder;
use crate::delta::log::segment::LogSegment;
use crate::delta::maintain::optimize::{Optimize, Options};
use crate::delta::maintain::retention::Retention;
use crate::delta::maintain::vacuum::{self, Vacuum};
use crate::delta::model::time::DAY;
use crate::delta::rows::filter::Filter;
use crate::learn::sandbox_writer::rows;
use crate::learn::step_context::{StepContext, StepResult, refusal};
use crate::words::{self, count};

const IDS: &str = "id long";

fn append_each(context: &StepContext<'_>, ids: std::ops::Range<u64>) -> Result<()> {
    let mut writer = context.writer("events")?;
    for id in ids {
        writer.append(rows(IDS, &id.to_string())?)?;
    }
    Ok(())
}

/// Adds how many log files a reader opens.
fn with_reading(context: &StepContext<'_>) -> Result<StepResult> {
    let table = context.table("events")?;
    let segment = LogSegment::of(&table.index, table.last_step());
    let opened = segment.commit_count() + segment.checkpoint.map_or(0, |checkpoint| checkpoint.parts.len());
    Ok(context
        .result("events")?
        .with("opened", count(opened, "log file"))
        .with("commits", count(table.step_count(), "commit")))
}

pub const CHECKPOINTS: &[RunStep] = &[
    |context| {
        context.create("events", IDS)?;
        append_each(context, 0..10)?;
        with_reading(context)
    },
    |context| {
        context.writer("events")?.checkpoint()?;
        let table = context.table("events")?;
        let mut actions = 0;
        for part in LogSegment::of(&table.index, table.last_step())
            .checkpoint
            .into_iter()
            .flat_map(|checkpoint| checkpoint.parts)
        {
            folder::each_action(&table.store, &part, context.progress, |_| actions += 1)?;
        }
        Ok(with_reading(context)?.with("actions", actions))
    },
    |context| {
        append_each(context, 10..12)?;
        with_reading(context)
    },
];

const POINTS: &str = "x long, y long";
const CORNER: &str = "x < 100 AND y < 100";

/// Adds how many files a filter must read.
fn with_skipping(context: &StepContext<'_>) -> Result<StepResult> {
    let latest = context.table("points")?.latest()?;
    let schema = latest.definition.readable_schema()?;
    let kept = Filter::parse(CORNER, Dialect::Spark, &schema)?
        .skip(&latest.table, &schema, latest.file_ids().collect(), context.progress)?
        .kept;
    Ok(StepResult { filter: Some(CORNER.into()), ..context.result("points")?.with("read", kept.len()) })
}

/// Aims at about eight files, since the real target would hold the whole table.
fn optimize(context: &StepContext<'_>, zorder: &[&str]) -> Result<StepResult> {
    let table = context.table("points")?;
    let target_size = Some(table.latest()?.totals().bytes() * 2 / 15);
    let options = Options { filter: None, zorder: zorder.iter().map(|&name| name.into()).collect(), target_size };
    context.apply(&Optimize::plan(&table, &options, context.progress)?)?;
    with_skipping(context)
}

pub const SMALL_FILES: &[RunStep] = &[
    |context| {
        let mut writer = context.create("points", POINTS)?;
        let mut random = fastrand::Rng::with_seed(9);
        for _ in 0..16 {
            writer
                .append(rows(POINTS, &lines(0..500, |_| format!("{},{}", random.u32(..1000), random.u32(..1000))))?)?;
        }
        with_skipping(context)
    },
    |context| optimize(context, &[]),
    |context| optimize(context, &["x", "y"]),
];

fn vacuum(context: &StepContext<'_>, retention: Option<i64>) -> Result<StepResult> {
    let plan =
        Vacuum::plan(&vacuum::inventory(&context.table("events")?, context.progress)?, retention, context.progress)?;
    let outcome = context.apply(&plan)?;
    Ok(context.result("events")?.with("outcome", outcome).with("lost", words::capitalized(&plan.lost_versions())))
}

pub const VACUUM: &[RunStep] = &[
    |context| {
        let mut writer = context.create("events", IDS)?;
        for round in 1..=3 {
            writer.overwrite(rows(IDS, &lines(0..round * 10, |id| id.to_string()))?)?;
        }
        Ok(context.result("events")?.with("then", context.ask("events", "SELECT count(*) FROM t VERSION AS OF 1")?))
    },
    |context| vacuum(context, None),
    |context| {
        let result = vacuum(context, Some(0))?;
        refusal(context.ask("events", "SELECT * FROM t VERSION AS OF 1"))?;
        Ok(StepResult { version: 1, ..result })
    },
    |context| {
        let plan = Retention::plan(&context.table("events")?, 30 * DAY, 30 * DAY, context.progress)?;
        let reach = crate::delta::maintain::Plan::summary(&plan).headline;
        context.apply(&plan)?;
        Ok(context.result("events")?.with("reach", reach))
    },
];
