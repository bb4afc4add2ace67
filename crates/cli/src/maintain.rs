//! The commands that change a table: each prints its plan, and applies it only with `--yes`.

use deltaglass_core::model::At;
use deltaglass_core::{Result, words};
use deltaglass_maintain::Plan;
use deltaglass_maintain::batch::{BatchOperation, TablePlan};
use deltaglass_maintain::checkpoint::{self, Checkpoint};
use deltaglass_maintain::optimize::Optimize;
use deltaglass_maintain::restore::{self, Restore};
use deltaglass_maintain::retention::{self, Retention};
use deltaglass_maintain::revert::{self, Conflict, Revert};
use deltaglass_maintain::vacuum::{self, Vacuum};
use deltaglass_query::analysis::inventory::Amount;
use serde_json::json;

use crate::apply::{TableWrite, WriteCommand};
use crate::flags::Style;
use crate::terminal::Terminal;

pub fn restore(write: &WriteCommand<'_>, to: At, examine: bool, terminal: &mut Terminal) -> Result<()> {
    let (table, change) = TableWrite::open(write, restore::INTENT, terminal)?;
    let mut plan = Restore::plan_for(change.runner, &table, to, &terminal.progress)?;
    if (examine || write.flags.yes) && !plan.is_examined {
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
    change.print_and_apply(&plan, Some(figures), terminal).map(drop)
}

pub fn revert(
    write: &WriteCommand<'_>,
    options: &revert::Options,
    skips_conflicts: bool,
    terminal: &mut Terminal,
) -> Result<()> {
    let (table, mut change) = TableWrite::open(write, revert::INTENT, terminal)?;
    change.given.skip_conflicts = skips_conflicts;
    let table = &table;
    let plan = Revert::plan_for(change.runner, table, options, &terminal.progress)?;
    let conflicts = plan.counts.conflicts;
    if !write.flags.style.json && conflicts > 0 {
        let row = |conflict: &Conflict| [conflict.row.clone(), conflict.description(), conflict.cause_name(table)];
        terminal.table(["row", "conflict", "changed again by"], plan.conflicts.iter().map(row))?;
        terminal.line("")?;
    }
    let conflict = |conflict: &Conflict| {
        let cause = conflict.cause.map(|commit_index| table.version(commit_index));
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
        "numRemovedFiles": plan.rewrite.layout.removed.len(),
        "numRewrittenFiles": plan.rewrite.layout.rewritten.len(),
        "definitionChanges": plan.definition_changes,
        "numRowsWithNulls": plan.returning_rows.as_ref().map(|rows| rows.with_nulls),
        "looksLikeAnAppend": plan.looks_like_an_append,
        "conflicts": Vec::from_iter(plan.conflicts.iter().map(conflict)),
    });
    let outcome = change.print_and_apply(&plan, Some(figures), terminal)?;
    if outcome.is_none() && plan.looks_like_an_append && !options.keeps_new_rows {
        write.say("To bring the old rows back and keep the new ones, add --keep-new-rows.", terminal)?;
    }
    Ok(())
}

/// Vacuums or optimizes a table, or each table of a folder.
pub fn batch(write: &WriteCommand<'_>, operation: BatchOperation, force: bool, terminal: &mut Terminal) -> Result<()> {
    TableWrite::each(write, operation, terminal, |mut change, plan, terminal| {
        change.given.short_retention = force;
        match plan {
            TablePlan::Vacuum(plan) => vacuum(&change, plan, write.flags.style, terminal),
            TablePlan::Optimize(plan) => optimize(&change, plan, terminal),
        }
    })
}

fn optimize(change: &TableWrite<'_>, plan: &Optimize, terminal: &mut Terminal) -> Result<Amount> {
    let figures = json!({
        "numRemovedFiles": plan.removed().files,
        "numRemovedBytes": plan.removed().bytes(),
        "numExpectedFiles": plan.expected_sizes().len(),
        "targetSize": plan.target,
        "partitions": plan.partitions(),
        "zOrderBy": plan.options.zorder,
        "clusterBy": plan.cluster_by(),
    });
    change.print_and_apply(plan, Some(figures), terminal)?;
    Ok(plan.removed().into())
}

pub fn checkpoint(write: &WriteCommand<'_>, terminal: &mut Terminal) -> Result<()> {
    let (table, change) = TableWrite::open(write, checkpoint::INTENT, terminal)?;
    let plan = Checkpoint::plan(&table, &terminal.progress)?;
    let figures = json!({
        "checkpointVersion": plan.latest.version(),
        "kind": plan.format.name(),
        "numCommits": plan.commits,
        "numFiles": plan.latest.totals().files,
        "path": plan.has_work().then_some(&plan.path),
    });
    change.print_and_apply(&plan, Some(figures), terminal).map(drop)
}

pub fn retention(write: &WriteCommand<'_>, log: i64, files: i64, terminal: &mut Terminal) -> Result<()> {
    let (table, change) = TableWrite::open(write, retention::INTENT, terminal)?;
    let plan = Retention::plan_for(change.runner, &table, log, files, &terminal.progress)?;
    let figures = json!({ "logRetentionMillis": log, "deletedFileRetentionMillis": files });
    change.print_and_apply(&plan, Some(figures), terminal).map(drop)
}

fn vacuum(change: &TableWrite<'_>, plan: &Vacuum, style: Style, terminal: &mut Terminal) -> Result<Amount> {
    // Even the plan needs `--force`, so that a script cannot take its list of files for a safe one.
    change.given.require(plan.own_consent().as_slice())?;
    if plan.has_work() && change.is_detailed(terminal) {
        let files =
            plan.to_delete.iter().map(|file| [file.reason.name().into(), words::bytes(file.size), file.path.clone()]);
        terminal.table(["reason", ">size", "path"], files)?;
        terminal.line("")?;
    }
    let outcome = change.print_and_apply(plan, None, terminal)?;
    let files = outcome.as_ref().map_or(&plan.to_delete, |outcome| &outcome.deleted);
    if style.json {
        terminal.json_lines(&Vec::from_iter(files), |&file| file)?;
    }
    Ok(vacuum::amount(files.iter()))
}
