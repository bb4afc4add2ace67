//! Takes back one commit, or a run of them, and keeps what has happened since.

mod checks;
mod columns;
mod commits;
mod conflicts;
mod doubts;
mod edits;
mod gather;
mod identity;
mod key_choice;
mod later_deletes;
mod layout;
mod likely_keys;
mod matching;
mod proven_keys;
mod rewrite;
mod row_ids;
mod spark;
mod summary;

use std::sync::Arc;

use deltaglass_core::model::{At, Effect};
use deltaglass_core::{Error, Progress, Result, error};
use deltaglass_query::diff::{Changes, NetSum, key};
use deltaglass_query::rows::{Filter, RowSource};
use deltaglass_table::Table;

use crate::write::{ReadSet, manifest, vorder};
use crate::{Consent, Intent, Outcome, Permit, Plan, Runner, SparkJob, Summary};
use commits::Commits;
use edits::{Edits, RevertCounts, RowPositions};
use identity::HighWaterMark;
use key_choice::{ChangeSet, KeyChoice};
use later_deletes::LaterDeletes;
use layout::FileLayout;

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
}

/// A plan to revert commits. Applying it leaves conflicting rows as they are.
pub struct Revert {
    pub commits: Commits,
    /// While this is open, the plan has no changes and cannot be applied.
    pub key_question: Option<KeyQuestion>,
    /// The changes that the revert makes to the latest version.
    pub changes: Arc<Changes>,
    pub counts: RevertCounts,
    /// The first conflicts, of which [`Self::counts`] has the total.
    pub conflicts: Vec<Conflict>,
    pub layout: FileLayout,
    filter: Option<String>,
    key_reason: &'static str,
    /// Whether the commits changed any row in the latest columns.
    had_changes: bool,
    net: Vec<NetSum>,
    /// The names of the rules that the new rows were checked against.
    checked: Vec<String>,
    marks: Vec<HighWaterMark>,
    warnings: Vec<String>,
    runner: Runner,
    places: RowPositions,
    read_set: ReadSet,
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
        let schema = commits.now.schema.clone();
        let parse = |filter: &String| Filter::parse(filter, &schema);
        let filter = options.filter.as_ref().map(parse).transpose()?;
        let key = options.key.as_deref().map(|names| key_positions(names, &commits)).transpose()?;

        let net_change = &commits.net_change(progress)?;
        let dropped_columns = commits.check_columns(net_change, progress)?;
        let deletes = &LaterDeletes::of(&commits, &net_change.deleted, progress)?;
        let subject = ChangeSet { commits: &commits, net_change, filter: filter.as_ref(), deletes, progress };
        let choice = if net_change.is_empty() { None } else { Some(subject.choose(key.as_deref(), runner)?) };
        let (mut edits, key_reason, key_question) = match choice {
            Some(KeyChoice::Made(edits, reason)) => (*edits, reason, None),
            Some(KeyChoice::Open(question)) => (Edits::new(&commits, &[])?, "", Some(question)),
            None => (Edits::new(&commits, &[])?, "", None),
        };
        conflicts::find_causes(&mut edits.conflicts, &edits.commits, edits.commits.identity(&edits.key), progress)?;

        let mut warnings = Vec::from_iter(first.warning.into_iter().chain(last.warning));
        warnings.dedup();
        warnings.extend(summary::unread_warning(edits.unread_files, &commits));
        if edits.changes.inserted.count() > 0 {
            warnings.extend(deletes.warning(table));
        }
        let mut layout = FileLayout::default();
        let mut checked = Vec::new();
        let mut marks = Vec::new();
        if edits.changes.total() > 0 {
            warnings.extend(summary::dropped_warning(&dropped_columns, &edits.changes));
            layout = FileLayout::new(&commits, &edits, filter.is_none(), progress)?;
            runner.check(table, layout.intent())?;
            warnings.extend(manifest::plan_warning(runner, &latest, &latest.definition, latest.files(), progress)?);
            warnings.extend(vorder::is_found(&latest, &layout.rewritten, progress)?.then(|| vorder::WARNING.into()));
            let refusal = |error| INTENT.refusal(error);
            if layout.writes_files() {
                runner.defer_to_spark(checks::check_text(&commits).map_err(refusal))?;
            }
            match checks::check_rules(&commits, &edits, progress) {
                Ok(names) => checked = names,
                Err(error) => runner.defer_to_spark(Err(refusal(error)))?,
            }
            marks = identity::marks(&commits, &edits.changes, &edits.places, progress).map_err(refusal)?;
        }
        let Edits { changes, places, counts, conflicts, read_set, .. } = edits;
        Ok(Self {
            net: changes.net(progress)?,
            changes: changes.into(),
            filter: options.filter.clone(),
            had_changes: !net_change.is_empty(),
            commits,
            key_question,
            key_reason,
            counts,
            conflicts,
            layout,
            checked,
            marks,
            warnings,
            runner,
            places,
            read_set,
        })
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
    fn table(&self) -> &Table {
        self.commits.table()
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
        self.changes.total() > 0 || self.key_question.is_some()
    }

    fn for_spark(&self) -> Result<SparkJob> {
        self.open_question().map_or_else(|| spark::job(self), Err)
    }

    fn rewritten_bytes(&self) -> u64 {
        self.commits.now.snapshot.totals_of(&self.layout.rewritten).bytes()
    }

    fn write(&self, _: Permit, progress: &Progress) -> Result<Outcome> {
        self.runner.require_here()?;
        let version = rewrite::apply(self, progress)?;
        let message = format!("Reverted {} in version {version}. {}", self.commits.name(), self.changes.headline());
        Ok(Outcome { version: Some(version), message, ..Outcome::default() })
    }
}
