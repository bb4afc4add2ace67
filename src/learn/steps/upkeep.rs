//! The lessons on keeping a table fast and small.

use super::{Action, lines};
use crate::delta::maintain::optimize::{Optimize, Options};
use crate::delta::maintain::retention::Retention;
use crate::delta::maintain::vacuum::{self, Vacuum};
use crate::delta::rows::filter::Filter;
use crate::delta::time::DAY;
use crate::delta::{Result, inspect};
use crate::learn::lab::{Lab, Seen, refusal};
use crate::learn::scribe::rows;
use crate::words::{self, count};

const IDS: &str = "id long";

fn append_each(lab: &Lab<'_>, ids: std::ops::Range<u64>) -> Result<()> {
    let mut scribe = lab.scribe("events")?;
    ids.into_iter().try_for_each(|id| scribe.append(rows(IDS, &id.to_string())?))
}

/// Adds how many log files a reader opens.
fn with_reading(lab: &Lab<'_>) -> Result<Seen> {
    let table = lab.table("events")?;
    let recipe = inspect::recipe(&table, table.last_step());
    let opened = recipe.commits.len() + recipe.checkpoint.map_or(0, |(_, parts)| parts.len());
    Ok(lab.seen("events")?.with("opened", count(opened, "log file")).with("commits", count(table.steps(), "commit")))
}

pub const CHECKPOINTS: &[Action] = &[
    |lab| lab.create("events", IDS).and_then(|_| append_each(lab, 0..10)).and_then(|()| with_reading(lab)),
    |lab| {
        lab.scribe("events")?.checkpoint()?;
        let (table, mut actions) = (lab.table("events")?, 0);
        for part in inspect::recipe(&table, table.last_step()).checkpoint.into_iter().flat_map(|(_, parts)| parts) {
            inspect::each_action(&table, &part, lab.progress, |_| actions += 1)?;
        }
        Ok(with_reading(lab)?.with("actions", actions))
    },
    |lab| append_each(lab, 10..12).and_then(|()| with_reading(lab)),
];

const POINTS: &str = "x long, y long";
const CORNER: &str = "x < 100 AND y < 100";

/// Adds how many files a filter must read.
fn with_skipping(lab: &Lab<'_>) -> Result<Seen> {
    let latest = lab.table("points")?.latest()?;
    let schema = latest.definition.readable_schema()?;
    let kept =
        Filter::parse(CORNER, &schema)?.skip(&latest.table, &schema, latest.file_ids().collect(), lab.progress)?.kept;
    Ok(Seen { filter: Some(CORNER.into()), ..lab.seen("points")?.with("read", kept.len()) })
}

/// Aims at about eight files, since the real target would hold the whole table.
fn optimize(lab: &Lab<'_>, zorder: &[&str]) -> Result<Seen> {
    let table = lab.table("points")?;
    let target_size = Some(table.latest()?.totals().bytes() * 2 / 15);
    let options = Options { filter: None, zorder: zorder.iter().map(|&name| name.into()).collect(), target_size };
    lab.apply(&Optimize::plan(&table, &options, lab.progress)?).and_then(|_| with_skipping(lab))
}

pub const SMALL_FILES: &[Action] = &[
    |lab| {
        let (mut scribe, mut random) = (lab.create("points", POINTS)?, fastrand::Rng::with_seed(9));
        for _ in 0..16 {
            scribe
                .append(rows(POINTS, &lines(0..500, |_| format!("{},{}", random.u32(..1000), random.u32(..1000))))?)?;
        }
        with_skipping(lab)
    },
    |lab| optimize(lab, &[]),
    |lab| optimize(lab, &["x", "y"]),
];

fn vacuum(lab: &Lab<'_>, retention: Option<i64>) -> Result<Seen> {
    let plan = Vacuum::plan(&vacuum::survey(&lab.table("events")?, lab.progress)?, retention, lab.progress)?;
    let outcome = lab.apply(&plan)?;
    Ok(lab.seen("events")?.with("outcome", outcome).with("lost", words::capitalized(&plan.lost_versions())))
}

pub const VACUUM: &[Action] = &[
    |lab| {
        let mut scribe = lab.create("events", IDS)?;
        (1..=3).try_for_each(|round| scribe.overwrite(rows(IDS, &lines(0..round * 10, |id| id.to_string()))?))?;
        Ok(lab.seen("events")?.with("then", lab.ask("events", "SELECT count(*) FROM t VERSION AS OF 1")?))
    },
    |lab| vacuum(lab, None),
    |lab| {
        let seen = vacuum(lab, Some(0))?;
        refusal(lab.ask("events", "SELECT * FROM t VERSION AS OF 1"))?;
        Ok(Seen { version: 1, ..seen })
    },
    |lab| {
        let plan = Retention::plan(&lab.table("events")?, 30 * DAY, 30 * DAY, lab.progress)?;
        let reach = crate::delta::maintain::Plan::summary(&plan).headline;
        lab.apply(&plan).and_then(|_| Ok(lab.seen("events")?.with("reach", reach)))
    },
];
