//! Takes back one commit, or a run of them, and keeps what has happened since.

mod checks;
mod column_values;
mod columns;
mod commits;
mod conflicts;
mod doubts;
mod dropped_columns;
mod edits;
mod gather;
mod identity;
mod key_choice;
mod later_deletes;
mod likely_keys;
mod matching;
mod overwrites;
mod proven_keys;
mod redefinition;
mod row_ids;
mod spark;
mod summary;
mod swap;

use std::sync::Arc;

use deltaglass_core::model::{At, Effect};
use deltaglass_core::{Error, Progress, Result, error};
use deltaglass_query::diff::{Changes, NetChange, key};
use deltaglass_query::rows::{Filter, RowSource};
use deltaglass_query::sql::edit::HighWaterMark;
use deltaglass_table::{Snapshot, Table};
use serde_json::json;

use crate::definition::with_marks;
use crate::rewrite::{self, FileCounts, Rewrite};
use crate::write::{CommitInfo, conflict, reload};
use crate::{Consent, Intent, Outcome, Permit, Plan, Runner, SparkJob, Subject, Summary};
use commits::Commits;
use edits::{Edits, RevertCounts};
use key_choice::{ChangeSet, KeyChoice};
use later_deletes::LaterDeletes;

pub use column_values::ReturningRows;
pub use conflicts::{Conflict, ConflictKind};
pub use doubts::KeyDoubt;
pub use key_choice::KeyQuestion;

/// The least that a revert does. A plan adds the effects that it turns out to have.
pub const INTENT: Intent = Intent { verb: "revert", effects: &[Effect::RestoresFiles] };

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Options {
    pub first: At,
    /// The last commit, when a range is reverted.
    pub through: Option<At>,
    /// `None` asks for a key that is proven or that makes no difference. An empty key matches whole rows.
    pub key: Option<Vec<String>>,
    /// The filter picks the changes whose old or new row passes.
    pub filter: Option<String>,
    pub left_out: LeftOut,
    /// Takes an overwrite for the append that it should have been: its old rows come back, and its new ones stay.
    pub keeps_new_rows: bool,
    /// The dropped columns that come back. If there are any, nothing else is reverted.
    pub columns: Vec<String>,
}

/// The kinds of change that a revert does not make.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct LeftOut {
    pub set_back: bool,
    pub bring_back: bool,
    pub delete: bool,
}

impl Options {
    fn takes_every_change(&self) -> bool {
        self.filter.is_none() && self.left_out == LeftOut::default() && !self.keeps_new_rows
    }
}

/// A plan to revert commits. Applying it leaves conflicting rows as they are.
pub struct Revert {
    pub commits: Commits,
    pub options: Options,
    /// While this is open, the plan has no changes and cannot be applied.
    pub key_question: Option<KeyQuestion>,
    /// The changes that the revert makes to the latest version.
    pub changes: Arc<Changes>,
    pub counts: RevertCounts,
    /// The first conflicts, of which [`Self::counts`] has the total.
    pub conflicts: Vec<Conflict>,
    pub rewrite: Rewrite,
    /// What the revert does to the definition. Each phrase completes a sentence that starts with "It".
    pub definition_changes: Vec<String>,
    /// This is set if columns come back, and no other row changes.
    pub returning_rows: Option<ReturningRows>,
    /// Whether the commits overwrote rows with others, and whether their job otherwise appends.
    pub is_overwrite: bool,
    pub looks_like_an_append: bool,
    /// Whether the commits changed any row in the latest columns.
    pub had_changes: bool,
    key_reason: &'static str,
    net: Option<String>,
    /// The names of the rules that rows were checked against.
    checked: Vec<String>,
    marks: Vec<HighWaterMark>,
    notes: Vec<String>,
    warnings: Vec<String>,
    runner: Runner,
}

impl Revert {
    pub fn plan(table: &Arc<Table>, options: &Options, progress: &Progress) -> Result<Self> {
        Self::plan_for(Runner::Here, table, options, progress)
    }

    pub fn plan_for(runner: Runner, table: &Arc<Table>, options: &Options, progress: &Progress) -> Result<Self> {
        let latest = runner.admit(table, INTENT, progress)?;
        let first = table.find(options.first)?;
        let last = table.find(options.through.unwrap_or(options.first))?;
        let commits = Commits::new(&latest, first.commit_index, last.commit_index)?;
        let mut plan = Self::empty(&latest, commits, options, runner)?;
        plan.warnings = Vec::from_iter(first.warning.into_iter().chain(last.warning));
        plan.warnings.dedup();
        if options.columns.is_empty() {
            plan.take_back(progress)?;
        } else {
            plan.bring_back_chosen_columns(progress)?;
        }
        plan.changes = plan.rewrite.changes.clone();
        plan.warnings.extend(plan.rewrite.check_files(runner, progress)?);
        Ok(plan)
    }

    fn empty(latest: &Snapshot, commits: Commits, options: &Options, runner: Runner) -> Result<Self> {
        let rewrite = Rewrite::of_definition(latest, latest.definition.clone(), INTENT.verb)?;
        Ok(Self {
            counts: Edits::new(&commits, &[])?.counts,
            commits,
            options: options.clone(),
            key_question: None,
            changes: rewrite.changes.clone(),
            conflicts: Vec::new(),
            rewrite,
            definition_changes: Vec::new(),
            returning_rows: None,
            is_overwrite: false,
            looks_like_an_append: false,
            had_changes: false,
            key_reason: "",
            net: None,
            checked: Vec::new(),
            marks: Vec::new(),
            notes: Vec::new(),
            warnings: Vec::new(),
            runner,
        })
    }

    fn take_back(&mut self, progress: &Progress) -> Result<()> {
        // A mistyped option fails before any row is read.
        self.filter_and_key()?;
        let mut net_change = self.commits.net_change(progress)?;
        if net_change.is_empty() && self.options.takes_every_change() && self.commits.sets_metadata() {
            self.take_back_definition(progress)?;
            if self.rewrite.has_work() {
                return Ok(());
            }
        } else if self.widen_for_dropped_columns()? {
            net_change = self.commits.net_change(progress)?;
        } else if self.commits.sets_metadata() && !net_change.is_empty() {
            self.note_staying_definition()?;
        }
        self.had_changes = !net_change.is_empty();
        let net_change = self.as_append_if_asked(net_change)?;
        self.take_back_rows(&net_change, progress)
    }

    fn filter_and_key(&self) -> Result<(Option<Filter>, Option<Vec<usize>>)> {
        let parse =
            |filter: &String| Filter::parse(filter, &self.commits.now.schema, self.commits.now.snapshot.time_zone());
        let key = self.options.key.as_deref().map(|names| key_positions(names, &self.commits));
        Ok((self.options.filter.as_ref().map(parse).transpose()?, key.transpose()?))
    }

    fn take_back_rows(&mut self, net_change: &NetChange, progress: &Progress) -> Result<()> {
        let (filter, key) = self.filter_and_key()?;
        let commits = &self.commits;
        let dropped_columns = commits.check_columns(net_change, progress)?;
        if net_change.is_empty() {
            return Ok(());
        }
        let deletes = &LaterDeletes::of(commits, &net_change.deleted, progress)?;
        let left_out = self.options.left_out;
        let subject = ChangeSet { commits, net_change, filter: filter.as_ref(), left_out, deletes, progress };
        let mut edits = match subject.choose(key.as_deref(), self.runner)? {
            KeyChoice::Made(edits, reason) => {
                self.key_reason = reason;
                *edits
            }
            KeyChoice::Open(question) => {
                self.key_question = Some(question);
                return Ok(());
            }
        };
        conflicts::find_causes(&mut edits.conflicts, &edits.commits, edits.commits.identity(&edits.key), progress)?;
        self.warnings.extend(summary::unread_warning(edits.unread_files, commits));
        if edits.changes.inserted.count() > 0 {
            self.warnings.extend(deletes.warning(commits.table()));
        }
        if edits.changes.total() > 0 {
            self.warnings.extend(summary::dropped_warning(&dropped_columns, &edits.changes));
            self.rewrite.layout = swap::layout(commits, &edits, &self.options, progress)?;
            self.runner.check(commits.table(), self.rewrite.intent())?;
            let refusal = |error| INTENT.refusal(error);
            match checks::check_rules(commits, &edits.changes, &edits.counts, progress) {
                Ok(names) => self.checked = names,
                Err(error) => self.runner.defer_to_spark(Err(refusal(error)))?,
            }
            self.marks = identity::marks(commits, &edits.changes, &edits.places, progress).map_err(refusal)?;
            self.rewrite.definition = with_marks(&commits.now.snapshot, &self.marks)?;
        }
        self.net = rewrite::net_change(&edits.changes, progress)?;
        self.rewrite.origins = Some((commits.old().schema.clone(), commits.files.old().collect()));
        self.rewrite.changes = edits.changes.into();
        self.rewrite.places = edits.places;
        self.rewrite.read_set = Some(edits.read_set);
        self.counts = edits.counts;
        self.conflicts = edits.conflicts;
        Ok(())
    }

    fn commit_info(&self, files: &FileCounts) -> CommitInfo {
        let [updated, inserted, deleted] = self.changes.counts();
        let [version, through] = self.commits.versions();
        let Options { filter, keeps_new_rows, columns, .. } = &self.options;
        let kinds = ["setBack", "bringBack", "delete"].into_iter().zip(self.counts.left_out);
        let left_out = Vec::from_iter(kinds.filter(|(_, rows)| *rows > 0).map(|(kind, _)| kind));
        let parameters = json!({
            "version": version,
            "through": through,
            "key": self.changes.key_names(),
            "predicate": filter,
            "leftOut": Some(left_out).filter(|kinds| !kinds.is_empty()),
            "keepNewRows": keeps_new_rows.then_some(true),
            "columns": Some(columns).filter(|columns| !columns.is_empty()),
        });
        let metrics = json!({
            "numUpdatedRows": updated,
            "numInsertedRows": inserted,
            "numDeletedRows": deleted,
            "numConflicts": self.counts.conflicts,
            "numRemovedFiles": files.removed,
            "numAddedFiles": files.added,
            "numAddedChangeFiles": files.change_files,
        });
        CommitInfo { operation: "REVERT", parameters, metrics }
    }
}

fn key_positions(names: &[String], commits: &Commits) -> Result<Vec<usize>> {
    let columns = key::positions(names, &commits.now.schema.arrow)?;
    match columns.iter().find(|column| !commits.compared.contains(column)) {
        Some(&column) => Err(error!(
            Invalid,
            "the table had no column {} at {}.",
            commits.now.schema.columns[column].name,
            commits.name(),
            hint = "Choose a key that it had then."
        )),
        None => Ok(columns),
    }
}

impl Plan for Revert {
    fn subject(&self) -> Subject<'_> {
        Subject::Table(self.commits.table())
    }

    fn intent(&self) -> Intent {
        INTENT
    }

    fn open_question(&self) -> Option<Error> {
        self.key_question.as_ref().map(KeyQuestion::refusal)
    }

    fn own_consent(&self) -> Option<Consent> {
        (self.counts.conflicts > 0).then_some(Consent::SkipConflicts { rows: self.counts.conflicts })
    }

    fn summary(&self) -> Summary {
        summary::of(self)
    }

    fn has_work(&self) -> bool {
        self.rewrite.has_work() || self.key_question.is_some()
    }

    fn for_spark(&self) -> Result<SparkJob> {
        self.open_question().map_or_else(|| spark::job(self), Err)
    }

    fn rewritten_bytes(&self) -> u64 {
        self.rewrite.rewritten_bytes()
    }

    fn write(&self, _: Permit, progress: &Progress) -> Result<Outcome> {
        self.runner.require_here()?;
        let latest = &self.rewrite.latest;
        let table = reload(latest, progress)?;
        let is_newer_delete = |at| table.version(at) > latest.version() && later_deletes::is_delete(&table, at);
        if self.changes.inserted.count() > 0 && table.commit_indexes().any(is_newer_delete) {
            return Err(conflict("another writer has run a DELETE, which may be meant for a row that comes back,"));
        }
        let version = self.rewrite.commit(|files| self.commit_info(files), progress)?;
        let mut message = format!("Reverted {} in version {version}.", self.commits.name());
        if self.had_changes {
            message += &format!(" {}", self.changes.headline());
        }
        Ok(Outcome { version: Some(version), message, ..Outcome::default() })
    }
}
