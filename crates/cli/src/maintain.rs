//! The commands that change a table: each prints its plan, and applies it only with `--yes`.

use deltaglass_core::model::time::At;
use deltaglass_core::{Result, bail, error, words};
use deltaglass_maintain::Plan;
use deltaglass_maintain::checkpoint::{self, Checkpoint};
use deltaglass_maintain::optimize::{self, Optimize, Options};
use deltaglass_maintain::restore::{self, Restore};
use deltaglass_maintain::retention::{self, Retention};
use deltaglass_maintain::revert::{self, Conflict, KeyQuestion, Revert};
use deltaglass_maintain::vacuum::{self, Vacuum};
use deltaglass_query::analysis::inventory::{Amount, Neighbours};
use deltaglass_table::discovery::location;
use serde_json::json;

use crate::apply::{Change, Guard};
use crate::flags::{Style, WriteArguments};
use crate::terminal::Terminal;

pub fn restore(write: &WriteArguments, to: At, examine: bool, guard: Guard<'_>, terminal: &mut Terminal) -> Result<()> {
    let change = Change::open(write, restore::INTENT, guard, terminal)?;
    let mut plan = Restore::plan_for(change.runner, &change.table, to, &terminal.progress)?;
    if (examine || write.yes) && !plan.is_examined {
        plan = plan.examined(&terminal.progress)?;
    }
    let figures = json!({
        "restoreTo": plan.target.version(),
        "numRestoredFiles": plan.added.files,
        "restoredFilesSize": plan.added.bytes(),
        "numRemovedFiles": plan.removed.files,
        "removedFilesSize": plan.removed.bytes(),
        "numRestoredRows": plan.rows.map(|rows| rows.restored),
        "numRemovedRows": plan.rows.map(|rows| rows.removed),
        "changes": plan.changes,
    });
    change.carry_out(&plan, Some(figures), terminal).map(drop)
}

pub fn revert(
    write: &WriteArguments,
    options: &revert::Options,
    skips_conflicts: bool,
    guard: Guard<'_>,
    terminal: &mut Terminal,
) -> Result<()> {
    let change = Change::open(write, revert::INTENT, guard, terminal)?;
    let table = &change.table;
    let plan = Revert::plan_for(change.runner, table, options, &terminal.progress)?;
    let conflicts = plan.fates.conflicts;
    if !write.style.json && conflicts > 0 {
        let row = |conflict: &Conflict| [conflict.row.clone(), conflict.description(), conflict.cause_name(table)];
        terminal.table(["row", "conflict", "changed again by"], plan.conflicts.iter().map(row))?;
        terminal.line("")?;
    }
    let conflict = |conflict: &Conflict| {
        let cause = conflict.cause.map(|step| table.version(step));
        json!({ "row": conflict.row, "description": conflict.description(), "version": cause })
    };
    let [updated, inserted, deleted] = plan.changes.counts();
    let figures = json!({
        "numDeletedRows": deleted,
        "numInsertedRows": inserted,
        "numUpdatedRows": updated,
        "numConflicts": conflicts,
        "key": plan.changes.key_names(),
        "likelyKeys": plan.key_question.as_ref().map(|question| &question.likely_keys),
        "numRemovedFiles": plan.layout.removed.len(),
        "numRewrittenFiles": plan.layout.rewritten.len(),
        "conflicts": Vec::from_iter(plan.conflicts.iter().map(conflict)),
    });
    let objection = (conflicts > 0 && !skips_conflicts).then(|| {
        error!(
            Conflict,
            "the revert has {}, so nothing was changed.",
            words::count(conflicts, "conflict"),
            hint = "Add --skip-conflicts to leave those rows as they are now, and revert the others."
        )
    });
    let objection = plan.key_question.as_ref().map(KeyQuestion::refusal).or(objection);
    change.carry_out_unless(objection, &plan, Some(figures), terminal).map(drop)
}

pub fn optimize(
    write: &WriteArguments,
    options: &Options,
    examine: bool,
    guard: Guard<'_>,
    terminal: &mut Terminal,
) -> Result<()> {
    Change::each(write, optimize::INTENT, guard, terminal, |change, terminal| {
        optimize_one(change, options, examine || write.yes, terminal)
    })
}

fn optimize_one(change: &Change<'_>, options: &Options, examine: bool, terminal: &mut Terminal) -> Result<Amount> {
    let table = &change.table;
    let mut plan = Optimize::plan_for(change.runner, table, options, &terminal.progress)?;
    if examine && !plan.is_examined {
        plan = plan.examined(&terminal.progress)?;
    }
    let figures = json!({
        "numRemovedFiles": plan.removed().files,
        "numRemovedBytes": plan.removed().bytes(),
        "numExpectedFiles": plan.expected_sizes().len(),
        "targetSize": plan.target,
        "partitions": plan.partitions(),
        "zOrderBy": plan.options.zorder,
        "clusterBy": plan.cluster_by(),
    });
    change.carry_out(&plan, Some(figures), terminal)?;
    Ok(plan.removed().into())
}

pub fn checkpoint(write: &WriteArguments, guard: Guard<'_>, terminal: &mut Terminal) -> Result<()> {
    let change = Change::open(write, checkpoint::INTENT, guard, terminal)?;
    let plan = Checkpoint::plan(&change.table, &terminal.progress)?;
    let figures = json!({
        "checkpointVersion": plan.latest.version(),
        "kind": plan.format.name(),
        "numCommits": plan.commits,
        "numFiles": plan.latest.totals().files,
        "path": plan.has_work().then_some(&plan.path),
    });
    change.carry_out(&plan, Some(figures), terminal).map(drop)
}

pub fn retention(
    write: &WriteArguments,
    log: i64,
    files: i64,
    guard: Guard<'_>,
    terminal: &mut Terminal,
) -> Result<()> {
    let change = Change::open(write, retention::INTENT, guard, terminal)?;
    let plan = Retention::plan_for(change.runner, &change.table, log, files, &terminal.progress)?;
    let figures = json!({ "logRetentionMillis": log, "deletedFileRetentionMillis": files });
    change.carry_out(&plan, Some(figures), terminal).map(drop)
}

pub fn vacuum(
    write: &WriteArguments,
    retention: Option<i64>,
    force: bool,
    guard: Guard<'_>,
    terminal: &mut Terminal,
) -> Result<()> {
    // A shallow clone anywhere in the folder may still need another table's files.
    let neighbours = Neighbours::under(location::typed_address(&write.table).ok());
    Change::each(write, vacuum::INTENT, guard, terminal, |change, terminal| {
        vacuum_one(change, &neighbours, retention, force, write.style, terminal)
    })
}

fn vacuum_one(
    change: &Change<'_>,
    neighbours: &Neighbours,
    retention: Option<i64>,
    force: bool,
    style: Style,
    terminal: &mut Terminal,
) -> Result<Amount> {
    let inventory = vacuum::inventory_among(neighbours, change.runner, &change.table, &terminal.progress)?;
    let plan = Vacuum::plan(&inventory, retention, &terminal.progress)?;
    if plan.is_forced() && !force {
        let asked = words::span(plan.retention);
        let own = words::span(plan.table_retention);
        bail!(
            Denied,
            "{asked} is shorter than the table's retention of {own}, so files that a running writer or query needs \
             may go, and {} would become unreadable.",
            plan.lost_versions(),
            hint = "Add --force to allow it."
        );
    }
    if plan.has_work() && change.is_detailed(terminal) {
        let files =
            plan.doomed.iter().map(|file| [file.reason.name().into(), words::bytes(file.size), file.path.clone()]);
        terminal.table(["reason", ">size", "path"], files)?;
        terminal.line("")?;
    }
    let outcome = change.carry_out(&plan, None, terminal)?;
    let files = outcome.as_ref().map_or(&plan.doomed, |outcome| &outcome.deleted);
    if style.json {
        terminal.json_lines(&Vec::from_iter(files), |&file| file)?;
    }
    Ok(vacuum::amount(files.iter()))
}
