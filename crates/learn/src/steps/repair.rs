//! The lesson on finding a bad commit, and taking back only that.

use deltaglass_core::Result;
use deltaglass_core::model::At;
use deltaglass_core::words::{count, list};
use deltaglass_maintain::Plan;
use deltaglass_maintain::revert::{Options, Revert};
use deltaglass_query::trace::bisect::{self, Bisection};
use deltaglass_table::CommitIndex;
use deltaglass_table::table::availability::Availability;

use super::{RunStep, lines};
use crate::sandbox_writer::rows;
use crate::step_context::{StepContext, StepResult};

const SALES: &str = "id long, status string, amount long";
const MEASURE: &str = "sum(amount)";

fn with_total(context: &StepContext<'_>) -> Result<StepResult> {
    let total = context.query("sales", "SELECT sum(amount) FROM t")?;
    Ok(StepResult { measure: Some(MEASURE.into()), ..context.result("sales")?.with("total", total) })
}

fn search(context: &StepContext<'_>) -> Result<Bisection> {
    let latest = context.table("sales")?.latest()?;
    let condition = "max(amount) > 1000";
    let query = bisect::plan(&latest, condition, context.progress)?;
    bisect::bisect(CommitIndex::FIRST, &latest, query, &Availability::default(), context.progress)
}

fn plan(context: &StepContext<'_>) -> Result<Revert> {
    let table = context.table("sales")?;
    let first = At::Version(table.version(search(context)?.commit_index));
    let options = Options { first, key: Some(vec!["id".into()]), ..Options::default() };
    Revert::plan(&table, &options, context.progress)
}

pub const BAD_COMMIT: &[RunStep] = &[
    |context| {
        let mut writer = context.create("sales", SALES)?;
        for day in 0..8 {
            let sale = |id: u64| format!("{id},open,{}", 20 + id * 7 % 30);
            writer.append(rows(SALES, &lines(day * 5..day * 5 + 5, sale))?)?;
            match day {
                3 => writer.update("amount", "amount * 100", "id % 4 = 1")?,
                5 => writer.update("status", "'paid'", "id < 8")?,
                6 => writer.update("amount", "0", "id = 13")?,
                _ => {}
            }
        }
        with_total(context)
    },
    |context| {
        let found = search(context)?;
        let version = context.table("sales")?.version(found.commit_index);
        let result = with_total(context)?.with("found", version).with("checked", count(found.checked, "version"));
        Ok(StepResult { version, ..result })
    },
    |context| {
        let plan = plan(context)?;
        let conflicts = plan.conflicts.iter().map(|conflict| conflict.row.as_str());
        let result = with_total(context)?.with("plan", plan.summary().headline).with("conflict", list(conflicts));
        Ok(StepResult { version: plan.commits.versions()[0], ..result })
    },
    |context| {
        let outcome = context.apply(&plan(context)?)?;
        let paid = context.query("sales", "SELECT status, amount FROM t WHERE id = 5")?;
        Ok(with_total(context)?.with("outcome", outcome).with("paid", paid))
    },
];
