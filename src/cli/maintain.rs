//! The commands that change a table: each prints its plan, and applies it only with `--yes`.

use itertools::Itertools;
use serde_json::{Value, json};

use super::flags::WriteArguments;
use super::terminal::Terminal;
use crate::delta::maintain::optimize::{Optimize, Options};
use crate::delta::maintain::restore::Restore;
use crate::delta::maintain::retention::Retention;
use crate::delta::maintain::revert::{self, Conflict, Revert};
use crate::delta::maintain::vacuum::{self, Vacuum};
use crate::delta::maintain::{Outcome, Plan};
use crate::delta::model::time::At;
use crate::delta::{Error, Result, bail, error};
use crate::settings::{Home, Settings};
use crate::spark::switch::Switch;
use crate::words;

const SHOWN_SQL_LINES: usize = 10;

/// The two ways to switch changes off.
#[derive(Clone, Copy)]
pub struct Guard<'a> {
    pub home: &'a Home,
    pub flag: bool,
}

impl Guard<'_> {
    fn allow(self) -> Result<()> {
        if self.flag {
            bail!(Denied, "--read-only is on, so nothing was changed.", hint = "Leave it out to apply the plan.");
        }
        let path = self.home.settings();
        match Settings::read(&path) {
            Ok(settings) if settings.read_only => {
                bail!(
                    Denied,
                    "read_only is set in {}, so nothing was changed.",
                    path.display(),
                    hint = "Switch it off first."
                )
            }
            Ok(_) => Ok(()),
            Err(error) => {
                let error = error.context("nothing was changed, since the settings may have read-only mode on");
                Err(error.with_hint("Repair that file, or delete it."))
            }
        }
    }
}

pub fn restore(write: &WriteArguments, to: At, examine: bool, guard: Guard<'_>, terminal: &mut Terminal) -> Result<()> {
    let mut plan = Restore::plan(&write.open(terminal)?, to, &terminal.progress)?;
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
    carry_out(&plan, Some(figures), write, guard, terminal).map(drop)
}

pub fn revert(
    write: &WriteArguments,
    options: &revert::Options,
    skips_conflicts: bool,
    guard: Guard<'_>,
    terminal: &mut Terminal,
) -> Result<()> {
    let table = write.open(terminal)?;
    Switch::Flag.check(options.filter.as_ref(), &table)?;
    let plan = Revert::plan(&table, options, &terminal.progress)?;
    let conflicts = plan.fates.conflicts;
    if !write.style.json && conflicts > 0 {
        let row = |conflict: &Conflict| [conflict.row.clone(), conflict.description(), conflict.cause_name(&table)];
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
    carry_out_unless(objection, &plan, Some(figures), write, guard, terminal).map(drop)
}

pub fn optimize(
    write: &WriteArguments,
    options: &Options,
    examine: bool,
    guard: Guard<'_>,
    terminal: &mut Terminal,
) -> Result<()> {
    let table = write.open(terminal)?;
    Switch::Flag.check(options.filter.as_ref(), &table)?;
    let mut plan = Optimize::plan(&table, options, &terminal.progress)?;
    if (examine || write.yes) && !plan.is_examined {
        plan = plan.examined(&terminal.progress)?;
    }
    let figures = json!({
        "numRemovedFiles": plan.removed().files,
        "numRemovedBytes": plan.removed().bytes(),
        "numExpectedFiles": plan.expected_sizes().len(),
        "targetSize": plan.target,
        "partitions": plan.partitions(),
        "zOrderBy": plan.options.zorder,
    });
    carry_out(&plan, Some(figures), write, guard, terminal).map(drop)
}

pub fn retention(
    write: &WriteArguments,
    log: i64,
    files: i64,
    guard: Guard<'_>,
    terminal: &mut Terminal,
) -> Result<()> {
    let plan = Retention::plan(&write.open(terminal)?, log, files, &terminal.progress)?;
    let figures = json!({ "logRetentionMillis": log, "deletedFileRetentionMillis": files });
    carry_out(&plan, Some(figures), write, guard, terminal).map(drop)
}

pub fn vacuum(
    write: &WriteArguments,
    retention: Option<i64>,
    force: bool,
    guard: Guard<'_>,
    terminal: &mut Terminal,
) -> Result<()> {
    let inventory = vacuum::inventory(&write.open(terminal)?, &terminal.progress)?;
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
    if plan.has_work() && !write.style.json {
        let files =
            plan.doomed.iter().map(|file| [file.reason.name().into(), words::bytes(file.size), file.path.clone()]);
        terminal.table(["reason", ">size", "path"], files)?;
        terminal.line("")?;
    }
    let outcome = carry_out(&plan, None, write, guard, terminal)?;
    if write.style.json {
        let files = outcome.as_ref().map_or(&plan.doomed, |outcome| &outcome.deleted);
        terminal.json_lines(&Vec::from_iter(files), |&file| file)?;
    }
    Ok(())
}

/// Under `--json`, prints the `figures`, if any, and the words go to standard error.
fn carry_out(
    plan: &dyn Plan,
    figures: Option<Value>,
    write: &WriteArguments,
    guard: Guard<'_>,
    terminal: &mut Terminal,
) -> Result<Option<Outcome>> {
    carry_out_unless(None, plan, figures, write, guard, terminal)
}

/// With an objection, the plan is only printed, and `--yes` fails.
fn carry_out_unless(
    objection: Option<Error>,
    plan: &dyn Plan,
    figures: Option<Value>,
    write: &WriteArguments,
    guard: Guard<'_>,
    terminal: &mut Terminal,
) -> Result<Option<Outcome>> {
    let summary = plan.summary();
    let say = |terminal: &mut Terminal, text: &str| {
        if write.style.json {
            terminal.note(text);
            return Ok(());
        }
        terminal.line(text).and_then(|()| Ok(std::io::Write::flush(terminal)?))
    };
    if write.yes {
        guard.allow()?;
    }
    say(terminal, &summary.headline)?;
    if !write.style.json {
        for (name, value) in &summary.figures {
            say(terminal, &format!("  {name:23} {value}"))?;
        }
        for note in &summary.notes {
            say(terminal, note)?;
        }
    }
    for warning in &summary.warnings {
        terminal.warn(warning);
    }
    let applies = write.yes && objection.is_none();
    let outcome = if applies && plan.has_work() { Some(plan.apply(&terminal.progress)?) } else { None };
    match &outcome {
        Some(outcome) => say(terminal, &outcome.message)?,
        None if plan.has_work() && !write.yes => {
            say(terminal, &format!("Nothing has been changed. Add {} to apply this plan.", write.flags_to_apply()))?;
            if let Some(advice) = objection.as_ref().and_then(|objection| objection.hint.as_ref()) {
                say(terminal, advice)?;
            }
            if !write.style.json {
                say(terminal, &format!("In Spark SQL: {}", one_line(&summary.spark_sql)))?;
            }
        }
        None => {}
    }
    if write.style.json
        && let Some(mut figures) = figures
    {
        figures["summary"] = summary.headline.into();
        figures["warnings"] = summary.warnings.into();
        figures["sparkSql"] = summary.spark_sql.into();
        if let Some(version) = outcome.as_ref().and_then(|outcome| outcome.version) {
            figures["version"] = version.into();
        }
        terminal.json(&figures)?;
    }
    objection.filter(|_| write.yes).map_or(Ok(outcome), Err)
}

/// A long statement would push the plan off the screen.
fn one_line(sql: &str) -> String {
    if sql.lines().count() > SHOWN_SQL_LINES {
        return "a long statement, which --json gives as sparkSql.".into();
    }
    sql.lines().map(str::trim).join(" ")
}
