//! Takes back one commit, or a run of them, and keeps what has happened since.

mod commits;
mod conflicts;
mod edits;
mod gather;
mod layout;
mod matching;
mod rewrite;
mod spark;
mod summary;

use std::sync::Arc;

pub use conflicts::{Conflict, Trouble};

use super::spark_job::SparkJob;
use super::{Outcome, Plan, Summary, has_manifest};
use crate::delta::diff::changes::{Changes, NetSum};
use crate::delta::diff::key;
use crate::delta::model::protocol::Effect;
use crate::delta::model::time::At;
use crate::delta::rows::filter::Filter;
use crate::delta::rows::rules::Rules;
use crate::delta::rows::{RowSource, Text};
use crate::delta::write::Footprint;
use crate::delta::write::gate::{Intent, Runner};
use crate::delta::{Progress, Result, Table, bail, error};
use crate::words;
use commits::Commits;
use edits::{Edits, Fates, Places};
use gather::Gathered;
use layout::Layout;
use matching::Matcher;

/// The least that a revert does. A plan adds the effects that it turns out to have.
pub const INTENT: Intent = Intent { verb: "revert", effects: &[Effect::RestoresFiles] };

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Options {
    pub first: At,
    /// The last commit of a run.
    pub through: Option<At>,
    /// Without one, the suggested key. An empty one matches whole rows.
    pub key: Option<Vec<String>>,
    /// It picks the changes whose old or new row passes.
    pub filter: Option<String>,
}

/// Applying it leaves the rows of its conflicts as they are. Whoever applies it must have the user's word for that.
pub struct Revert {
    pub commits: Commits,
    /// From the table as it is to the table afterwards.
    pub changes: Arc<Changes>,
    pub fates: Fates,
    /// The first of those that [`Self::fates`] counts.
    pub conflicts: Vec<Conflict>,
    pub layout: Layout,
    filter: Option<String>,
    /// Where the key came from.
    key_reason: &'static str,
    /// Whether the commits changed any row of today's columns.
    had_changes: bool,
    net: Vec<NetSum>,
    /// The rules that the new rows were held to.
    checked: Vec<String>,
    warnings: Vec<String>,
    has_manifest: bool,
    runner: Runner,
    places: Places,
    footprint: Footprint,
}

impl Revert {
    pub fn plan(table: &Arc<Table>, options: &Options, progress: &Progress) -> Result<Self> {
        Self::plan_for(Runner::Here, table, options, progress)
    }

    pub fn plan_for(runner: Runner, table: &Arc<Table>, options: &Options, progress: &Progress) -> Result<Self> {
        let latest = runner.admit(table, INTENT, progress)?;
        let first = table.find(options.first)?;
        let last = table.find(options.through.unwrap_or(options.first))?;
        let commits = Commits::new(&latest, first.step, last.step)?;
        let schema = commits.now.schema.clone();
        let parse = |filter: &String| Filter::parse(filter, &schema);
        let filter = options.filter.as_ref().map(parse).transpose()?;
        if let Some(names) = &options.key {
            check_key(names, &commits)?;
        }

        let net_change = commits.net_change(progress)?;
        let had_changes = !net_change.is_empty();
        let suggestion = key::choose(options.key.as_deref(), table, commits.steps(), &net_change)?;
        let mut key = key::positions(&suggestion.columns, &schema.arrow)?;
        key.retain(|column| commits.compared.contains(column));
        let matcher = Matcher { key: &key, compared: &commits.compared, filter: filter.as_ref() };
        let identity = if key.is_empty() { &commits.compared } else { &key };
        let mut warnings = Vec::from_iter(first.warning.into_iter().chain(last.warning));
        warnings.dedup();
        let mut edits = Edits::new(&schema.arrow, &key);
        let mut footprint = Footprint { files: Vec::new(), filter: None };
        if had_changes {
            let gathered = Gathered::new(&commits, &net_change, identity, filter.as_ref(), progress)?;
            drop(net_change);
            footprint = gathered.footprint.clone();
            warnings.extend(summary::unread_warning(gathered.unread_files, &commits));
            gathered.each_portion(progress, |portion| edits.add(&portion, &matcher))?;
        }
        let (changes, places, fates, mut conflicts) = edits.finish();
        conflicts::find_causes(&mut conflicts, &commits, identity, progress)?;

        let mut layout = Layout::default();
        let mut checked = Vec::new();
        if changes.total() > 0 {
            layout = Layout::new(&commits, &changes, &places, &fates, filter.is_none(), progress)?;
            runner.check(table, layout.intent())?;
            let rules = check_rows(&commits, &changes, &layout, progress).map_err(|error| INTENT.refusal(error));
            runner.excuse(rules.map(|names| checked = names))?;
        }
        let lost = commits.lost_columns()?;
        if changes.inserted.count() > 0 && !lost.is_empty() {
            let lost = words::list(lost);
            warnings.push(format!("Rows come back without {lost}, since a revert never changes the schema."));
        }
        Ok(Self {
            net: changes.net(progress)?,
            has_manifest: has_manifest(&latest, progress)?,
            changes: changes.into(),
            filter: options.filter.clone(),
            key_reason: suggestion.reason,
            commits,
            fates,
            conflicts,
            layout,
            had_changes,
            checked,
            warnings,
            runner,
            places,
            footprint,
        })
    }
}

fn check_key(names: &[String], commits: &Commits) -> Result<()> {
    let columns = key::positions(names, &commits.now.schema.arrow)?;
    match columns.into_iter().find(|column| !commits.compared.contains(column)) {
        Some(column) => Err(error!(
            Invalid,
            "the table had no column {} at {}.",
            commits.now.schema.columns[column].name,
            commits.name(),
            hint = "Choose a key that it had then."
        )),
        None => Ok(()),
    }
}

/// Holds the rows that come back or change to today's rules, and names those.
fn check_rows(commits: &Commits, changes: &Changes, layout: &Layout, progress: &Progress) -> Result<Vec<String>> {
    let warnings = commits.table().store.warnings.all();
    let is_lossy = |name: &&String| warnings.contains(&Text::warning(name));
    if let Some(name) = commits.now.schema.columns.iter().map(|column| &column.name).find(is_lossy)
        && layout.writes_files()
    {
        bail!(
            Unsupported,
            "column `{name}` holds text that is not UTF-8, which deltaglass never rewrites.",
            hint = "Use the engine that wrote it."
        );
    }
    let [updated, inserted, _] = changes.counts();
    if updated + inserted == 0 {
        return Ok(Vec::new());
    }
    let rules = Rules::of(&commits.now.snapshot.definition)?;
    progress.begin("Checking the rows", updated + inserted);
    for batch in changes.after.batches().chain(changes.inserted.batches()) {
        let batch = batch?;
        if let Some(breach) = rules.check(&batch)? {
            bail!(
                Denied,
                "the row with {} would break {}.",
                conflicts::row_name(&batch.slice(breach.row, 1), &changes.key)?,
                breach.rule,
                hint = "Leave such rows out with a condition, or drop the rule first."
            );
        }
        progress.advance(batch.num_rows() as u64)?;
    }
    Ok(rules.names().into_iter().map(String::from).collect())
}

impl Plan for Revert {
    fn summary(&self) -> Summary {
        summary::of(self)
    }

    fn has_work(&self) -> bool {
        self.changes.total() > 0
    }

    fn for_spark(&self) -> Result<SparkJob> {
        spark::job(self)
    }

    fn rewritten_bytes(&self) -> u64 {
        self.commits.now.snapshot.totals_of(&self.layout.rewritten).bytes()
    }

    fn apply(&self, progress: &Progress) -> Result<Outcome> {
        self.runner.require_here()?;
        let version = rewrite::apply(self, progress)?;
        let message = format!("Reverted {} in version {version}. {}", self.commits.name(), self.changes.headline());
        Ok(Outcome { version: Some(version), message, ..Outcome::default() })
    }
}
