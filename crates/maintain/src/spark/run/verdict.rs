//! Works out a statement's outcome. The log decides, whatever the connection did.

use std::sync::Arc;

use deltaglass_core::model::definition::plain_text;
use deltaglass_core::words::{self, count};
use deltaglass_core::{Error, ErrorKind, Progress, Result, bail};
use deltaglass_query::diff::FileDiff;
use deltaglass_table::{CommitIndex, Snapshot, Table};

use super::{Prepared, SparkRun};
use crate::Outcome;
use crate::spark::connect::Session;
use crate::spark::preparing;
use crate::spark_job::ExpectedEffect;
use crate::vacuum::amount;

/// The metrics in which an operation counts the rows that it updated, inserted and deleted.
fn row_metrics(operation: &str) -> [Option<&'static str>; 3] {
    match operation {
        "MERGE" => ["numTargetRowsUpdated", "numTargetRowsInserted", "numTargetRowsDeleted"].map(Some),
        "UPDATE" => [Some("numUpdatedRows"), None, None],
        "DELETE" => [None, None, Some("numDeletedRows")],
        _ => [None, Some("numOutputRows"), None],
    }
}

pub struct CommitsSinceRun<'a> {
    pub run: &'a SparkRun,
    pub prepared: Prepared,
    pub session: &'a Arc<Session>,
    pub progress: &'a Progress,
}

impl CommitsSinceRun<'_> {
    /// `table` is as it was read after the statement.
    pub fn outcome(self, ran: Result<()>, table: Result<Arc<Table>>) -> Result<Outcome> {
        let found = table.as_ref().ok().and_then(|table| Some((table, self.own_commit(table, ran.is_ok())?)));
        let mut outcome = match (found, &ran, &table) {
            (Some((table, commit_index)), ..) => self.of_commit(table, commit_index)?,
            (None, Ok(()), Ok(table)) => self.without_commit(table)?,
            (None, Ok(()), Err(error)) => {
                return Err(error.clone().context("Spark has run the statement, but the log cannot be read now"));
            }
            (None, Err(error), _) => return Err(self.failure(error.clone(), table.is_ok())),
        };
        match ran {
            Err(error) if error.kind == ErrorKind::Cancelled => {
                outcome.warnings.push("The cancel came too late.".into())
            }
            Err(error) => outcome.warnings.push(format!("The log has the commit, although {}", error.message)),
            Ok(()) => {}
        }
        if !self.prepared.refused_settings.is_empty() {
            let settings = words::list(&self.prepared.refused_settings);
            outcome.warnings.push(format!("The cluster refused to set {settings}, and used its own."));
        }
        Ok(outcome)
    }

    fn is_tagged(&self) -> bool {
        !self.prepared.refused_settings.contains(&SparkRun::tag_key())
    }

    fn commits_since_plan(&self, table: &Table) -> Vec<CommitIndex> {
        let planned_on = self.run.job.base.as_ref().map(Snapshot::version);
        table.commit_indexes().filter(|&commit_index| Some(table.version(commit_index)) > planned_on).collect()
    }

    fn has_tag(&self, table: &Table, commit_index: CommitIndex) -> bool {
        table.commit(commit_index).info_json()["userMetadata"] == *self.run.tag
    }

    /// Finds the run's last commit. Without a tag, a commit of the right kind counts only if Spark reported success.
    fn own_commit(&self, table: &Table, has_succeeded: bool) -> Option<CommitIndex> {
        self.commits_since_plan(table).into_iter().rfind(|&commit_index| {
            let commit = table.commit(commit_index);
            let is_ours = if self.is_tagged() { self.has_tag(table, commit_index) } else { has_succeeded };
            let has_failed = commit.info_json()["operationParameters"]["status"] == "FAILED";
            is_ours && !has_failed && commit.operation() == Some(self.run.job.expected.operation())
        })
    }

    fn of_commit(&self, table: &Arc<Table>, commit_index: CommitIndex) -> Result<Outcome> {
        let version = table.version(commit_index);
        let metrics = table.commit(commit_index).info_json()["operationMetrics"].clone();
        let metric = |name: &str| plain_text(&metrics[name]).parse::<u64>().ok();
        let counted = |name: &str, noun: &str| metric(name).map_or(format!("some {noun}s"), |found| count(found, noun));
        let mut outcome = Outcome { version: Some(version), ..Outcome::default() };
        outcome.message = match &self.run.job.expected {
            ExpectedEffect::Restores(target) => {
                let restored = table.index.index_of_version(target.version());
                let differs = |restored| !FileDiff::between(&table.index, Some(restored), commit_index).is_empty();
                if restored.is_none_or(differs) {
                    outcome.warnings.push(format!("Its files are not those of version {}.", target.version()));
                }
                format!("Spark restored version {} as version {version}.", target.version())
            }
            ExpectedEffect::ChangesRows { operation, counts } => {
                let names = row_metrics(operation);
                let differs =
                    |(name, planned): (&Option<&str>, &u64)| name.and_then(metric).is_some_and(|did| did != *planned);
                if let Some([updated, inserted, deleted]) =
                    counts.filter(|counts| names.iter().zip(counts).any(differs))
                {
                    outcome.warnings.push(format!(
                        "The plan was to update {}, insert {inserted} and delete {deleted}. Look at the changes.",
                        count(updated, "row")
                    ));
                }
                let verbs = names.into_iter().zip(["updated", "inserted", "deleted"]);
                let deeds = verbs.filter_map(|(name, verb)| Some(format!("{verb} {}", counted(name?, "row"))));
                format!("Spark {}, in version {version}.", words::list(deeds))
            }
            ExpectedEffect::Rearranges => {
                let [removed, added] = ["numRemovedFiles", "numAddedFiles"].map(|name| counted(name, "file"));
                format!("Spark rewrote {removed} as {added}, in version {version}.")
            }
            ExpectedEffect::Deletes { .. } => return Ok(Outcome { version: Some(version), ..self.deletion() }),
            ExpectedEffect::Redefines(_) => format!("Spark ran the statement as version {version}."),
        };
        let is_foreign = |&earlier: &CommitIndex| earlier < commit_index && !self.has_tag(table, earlier);
        let between = self.commits_since_plan(table).into_iter().filter(is_foreign).map(|at| table.version(at));
        let between: Vec<_> = between.collect();
        if !between.is_empty() {
            let versions = words::versions(between);
            outcome.warnings.push(format!("Another writer committed {versions} first, which the plan did not know."));
        }
        Ok(outcome)
    }

    fn deletion(&self) -> Outcome {
        let Some(deleted) = self.prepared.to_delete.clone() else {
            let message = "Spark vacuumed the table. Its dry run was cut short, so the files are not listed.".into();
            return Outcome { message, ..Outcome::default() };
        };
        let mut message = format!("Spark deleted {}.", amount(deleted.iter()));
        if let ExpectedEffect::Deletes { files, .. } = &self.run.job.expected
            && files.len() > deleted.len()
        {
            message += &format!(" Its rules keep {} of the plan.", count(files.len() - deleted.len(), "file"));
        }
        Outcome { message, deleted, ..Outcome::default() }
    }

    fn without_commit(&self, table: &Table) -> Result<Outcome> {
        let seen = preparing::latest_version(self.session, table, self.progress).unwrap_or(0);
        if seen > table.latest_version() && !table.store.has_commit(table.latest_version() + 1, self.progress)? {
            bail!(
                Conflict,
                "Spark has committed version {seen}, but not to this table: the cluster has a copy of it.",
                hint = "That copy was changed. Use a cluster that reaches this table itself."
            );
        }
        // On S3, Spark records no vacuum in the log.
        if self.run.job.expected.is_vacuum() {
            return Ok(self.deletion());
        }
        Ok(Outcome { message: "Spark found nothing to do, and made no commit.".into(), ..Outcome::default() })
    }

    /// Explains a statement that did not succeed, and whose commit was not found.
    fn failure(&self, error: Error, was_log_read: bool) -> Error {
        let mut state = match was_log_read && self.is_tagged() {
            _ if self.run.job.expected.is_vacuum() => "Some of the planned files may be gone.",
            true => "The log has no commit from it.",
            false => "Look at the history before you plan again.",
        }
        .to_owned();
        match error.kind {
            ErrorKind::Unreachable => {
                if self.is_tagged() {
                    state += &format!(" A commit from it would have the userMetadata {}.", self.run.tag);
                }
                let hint = format!("Spark may still be running the statement, so it was not sent again. {state}");
                Error::new(error.kind, format!("the outcome is unknown: {}", error.message)).with_hint(hint)
            }
            ErrorKind::Cancelled => Error::new(error.kind, "cancelled, and Spark was told to stop.").with_hint(state),
            _ => error.append_hint(&state),
        }
    }
}
