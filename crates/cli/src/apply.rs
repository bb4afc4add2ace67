//! Prints a plan, and with `--yes` applies it, here or on Spark.

use std::sync::Arc;

use deltaglass_core::{Error, Result, bail, words};
use deltaglass_maintain::batch::{Batch, BatchOperation, TablePlan};
use deltaglass_maintain::spark::connect::Cluster;
use deltaglass_maintain::spark::run::SparkRun;
use deltaglass_maintain::spark_job::for_copying;
use deltaglass_maintain::{Consent, Consents, Intent, Outcome, Plan, Runner, Subject, Summary, consent};
use deltaglass_query::analysis::inventory::Amount;
use deltaglass_sql::sql_text::lexer::{Class, Lexeme, lexemes};
use deltaglass_table::discovery::location;
use deltaglass_table::settings::Home;
use deltaglass_table::{LogRange, Settings, Table};
use serde_json::Value;

use crate::flags::WriteArguments;
use crate::folders;
use crate::terminal::Terminal;

const MAX_SQL_LINES: usize = 10;

/// A command that changes a table, with the two things that can forbid it: `--read-only` and the settings.
pub struct WriteCommand<'a> {
    pub flags: WriteArguments,
    pub read_only: bool,
    pub home: &'a Home,
}

impl WriteCommand<'_> {
    pub fn require_writable(&self) -> Result<()> {
        if self.read_only {
            bail!(Denied, "--read-only is on, so nothing was changed.", hint = "Leave it out to apply the plan.");
        }
        let settings = Settings::read(self.home).map_err(|error| {
            let error = error.context("nothing was changed, since the settings may have read-only mode on");
            error.with_hint("Repair that file, or delete it.")
        })?;
        if settings.read_only {
            let path = self.home.settings().display().to_string();
            bail!(Denied, "read_only is set in {path}, so nothing was changed.", hint = "Switch it off first.");
        }
        Ok(())
    }

    /// With `--json`, prose goes to standard error, so that standard output holds only JSON.
    pub fn say(&self, text: &str, terminal: &mut Terminal) -> Result<()> {
        if self.flags.style.json {
            terminal.note(text);
            return Ok(());
        }
        terminal.line(text).and_then(|()| Ok(std::io::Write::flush(terminal)?))
    }
}

/// A write command that knows what it writes to.
pub struct TableWrite<'a> {
    pub runner: Runner,
    pub given: Consents,
    cluster: Option<Cluster>,
    write: &'a WriteCommand<'a>,
}

impl<'a> TableWrite<'a> {
    pub fn open(write: &'a WriteCommand<'a>, intent: Intent, terminal: &Terminal) -> Result<(Arc<Table>, Self)> {
        let cluster = write.flags.spark.cluster(&terminal.config)?;
        let table = crate::open(&write.flags.table, LogRange::Whole, terminal)?;
        let change = Self::new(Subject::Table(&table), intent, cluster, write, terminal)?;
        Ok((table, change))
    }

    /// With `--yes`, a missing consent fails here, so that a plan need not read anything first.
    pub fn new(
        subject: Subject<'_>,
        intent: Intent,
        cluster: Option<Cluster>,
        write: &'a WriteCommand<'a>,
        terminal: &Terminal,
    ) -> Result<Self> {
        let WriteArguments { yes, allow_writes, sole_writer, .. } = write.flags;
        let runner = write.flags.spark.runner();
        let given = Consents { bucket_writes: allow_writes, sole_writer, moves_log_files: true, ..Consents::default() };
        let needed = consent::for_subject(subject, intent, runner);
        if yes {
            given.require(&needed)?;
        }
        for consent in &needed {
            if let Consent::SoleWriter { hazard, .. } = consent
                && !given.sole_writer
            {
                terminal.warn(&format!("{hazard} {}", consent.refusal().hint.unwrap_or_default()));
            }
        }
        Ok(Self { runner, given, cluster, write })
    }

    /// Plans a table, or each table of a folder. `print_and_apply` returns the files that a plan deletes or rewrites.
    pub fn each(
        write: &'a WriteCommand<'a>,
        operation: BatchOperation,
        terminal: &mut Terminal,
        print_and_apply: impl Fn(Self, &TablePlan, &mut Terminal) -> Result<Amount>,
    ) -> Result<()> {
        let cluster = write.flags.spark.cluster(&terminal.config)?;
        let batch = Batch::new(operation, write.flags.spark.runner(), location::typed_address(&write.flags.table).ok());
        let mut is_remote = false;
        let visited = folders::each_table(&write.flags.table, terminal, |table, terminal| {
            crate::warn_of_damage(&table, terminal);
            let change = Self::new(Subject::Table(&table), batch.intent(), cluster.clone(), write, terminal)?;
            is_remote |= table.store.is_remote();
            let plan = batch.plan(&table, &terminal.progress)?;
            print_and_apply(change, &plan, terminal)
        })?;
        if visited.is_folder {
            let total = visited.results.iter().fold(Amount::default(), |sum, &amount| sum.plus(amount));
            let changed = visited.results.iter().filter(|amount| amount.files > 0).count() as u64;
            let tables = format!("{} of {}", words::number(changed), words::count(visited.tables(), "table"));
            write.say(
                &format!("In all: {total}, in {tables} under {}.", location::typed_address(&write.flags.table)?),
                terminal,
            )?;
            if changed > 0 && !write.flags.yes {
                write.say(&how_to_apply(is_remote), terminal)?;
            }
        }
        visited.finish()
    }

    /// Prints the plan, and applies it with `--yes`. The `figures` are printed only with `--json`.
    pub fn print_and_apply(
        &self,
        plan: &dyn Plan,
        figures: Option<Value>,
        terminal: &mut Terminal,
    ) -> Result<Option<Outcome>> {
        // With an objection, the plan is only printed, and `--yes` fails.
        let objection = plan.open_question().or(self.given.require(plan.own_consent().as_slice()).err());
        let WriteArguments { yes, style, .. } = self.write.flags;
        if yes {
            self.write.require_writable()?;
        }
        let mut summary = plan.summary();
        let cluster = self.cluster.as_ref().filter(|_| plan.has_work());
        let on_spark = cluster.map(|cluster| SparkRun::of(plan).map(|run| (run, cluster))).transpose()?;
        let address = plan.subject().full_address();
        self.print(&summary, &address, terminal)?;
        match (&on_spark, plan.size_warning()) {
            (Some((run, cluster)), _) => self.print_run(run, cluster, terminal)?,
            (None, Some(warning)) => terminal.warn(&format!("{warning} Add --spark to run it on a cluster.")),
            (None, None) => {}
        }
        let outcome = match &on_spark {
            _ if !yes || objection.is_some() || !plan.has_work() => None,
            Some((run, cluster)) => Some(run.apply(cluster, self.given, &terminal.progress)?),
            None => Some(plan.apply(self.given, &terminal.progress)?),
        };
        if let Some(outcome) = &outcome {
            // The exit status will be 1, so the error must not let it seem that nothing happened.
            self.write.say(&outcome.message, terminal).map_err(|error| error.with_hint(&outcome.message))?;
            outcome.receipt.iter().try_for_each(|line| self.write.say(line, terminal))?;
            outcome.warnings.iter().for_each(|warning| terminal.warn(warning));
            summary.warnings.extend(outcome.warnings.clone());
        } else if plan.has_work() && !yes && terminal.current_table.is_none() {
            self.say_how_to_apply(plan, &summary, objection.as_ref(), terminal)?;
        }
        if let Some(mut figures) = figures.filter(|_| style.json) {
            figures["address"] = address.into();
            figures["summary"] = summary.headline.into();
            figures["warnings"] = summary.warnings.into();
            figures["sparkSql"] =
                on_spark.as_ref().map_or(for_copying(&summary.spark_sql), |(run, _)| run.script()).into();
            if let Some(cluster) = &self.cluster {
                figures["cluster"] = cluster.to_string().into();
            }
            if let Some(version) = outcome.as_ref().and_then(|outcome| outcome.version) {
                figures["version"] = version.into();
            }
            if let Some(outcome) = outcome.as_ref().filter(|outcome| !outcome.receipt.is_empty()) {
                figures["receipt"] = outcome.receipt.clone().into();
            }
            terminal.json_with_code(&figures, "sparkSql")?;
        }
        objection.filter(|_| yes).map_or(Ok(outcome), Err)
    }

    /// Whether the whole plan is printed as text. Each table of a folder gets only one line.
    pub fn is_detailed(&self, terminal: &Terminal) -> bool {
        !self.write.flags.style.json && terminal.current_table.is_none()
    }

    fn print(&self, summary: &Summary, address: &str, terminal: &mut Terminal) -> Result<()> {
        self.write.say(&summary.headline, terminal)?;
        if self.is_detailed(terminal) {
            let figures = summary.figures.iter().map(|(name, value)| (*name, value.as_str()));
            for (name, value) in [("Table", address)].into_iter().chain(figures) {
                self.write.say(&format!("  {name:23} {value}"), terminal)?;
            }
            for note in &summary.notes {
                self.write.say(note, terminal)?;
            }
        }
        for warning in &summary.warnings {
            terminal.warn(warning);
        }
        Ok(())
    }

    fn print_run(&self, run: &SparkRun, cluster: &Cluster, terminal: &mut Terminal) -> Result<()> {
        self.write.say(&format!("Spark runs this on {cluster}, unless the table has moved on:"), terminal)?;
        for line in run.script().lines() {
            self.write.say(&format!("  {line}"), terminal)?;
        }
        run.caveats(Some(cluster)).iter().try_for_each(|caveat| self.write.say(caveat, terminal))
    }

    fn say_how_to_apply(
        &self,
        plan: &dyn Plan,
        summary: &Summary,
        objection: Option<&Error>,
        terminal: &mut Terminal,
    ) -> Result<()> {
        self.write.say(&how_to_apply(plan.subject().store().is_remote()), terminal)?;
        if let Some(advice) = objection.and_then(|objection| objection.hint.as_ref()) {
            self.write.say(advice, terminal)?;
        }
        if !self.write.flags.style.json && self.cluster.is_none() && !summary.spark_sql.is_empty() {
            terminal.line_of_code(&format!("In Spark SQL: {}", one_line(&for_copying(&summary.spark_sql))))?;
        }
        Ok(())
    }
}

fn how_to_apply(is_remote: bool) -> String {
    let flags = if is_remote { "--yes and --allow-writes" } else { "--yes" };
    format!("Nothing has been changed. Add {flags} to apply this plan.")
}

/// Puts SQL on one line. A long statement is left out, since it would push the plan off the screen.
fn one_line(sql: &str) -> String {
    if sql.lines().count() > MAX_SQL_LINES {
        return "a long statement, which --json gives as sparkSql.".into();
    }
    let parts = lexemes(sql);
    let is_code = !parts.iter().all(Lexeme::is_blank);
    // On one line, a comment would swallow the statement after it. A break between quotes is part of a name.
    let is_gap = |part: &Lexeme<'_>| part.class == Class::Space || is_code && part.class == Class::Comment;
    let line: String = parts.iter().map(|part| if is_gap(part) { " " } else { part.text }).collect();
    if is_code && line.contains(words::is_control) {
        return "a statement with control characters, which --json gives as sparkSql.".into();
    }
    line.trim().to_owned()
}
