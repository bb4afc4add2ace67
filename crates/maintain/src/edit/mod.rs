//! A statement that changes a table. It runs once, while it is planned, so what is shown is what is written.

mod commit_info;
mod new_table;
mod spark;
mod summary;

use std::sync::Arc;

use deltaglass_core::model::Zone;
use deltaglass_core::model::definition::DELETION_VECTORS;
use deltaglass_core::model::{Definition, Effect, row_tracking};
use deltaglass_core::{Progress, Result};
use deltaglass_query::diff::Changes;
use deltaglass_query::rows::RowSource;
use deltaglass_query::rows::rules::Rules;
use deltaglass_query::sql::QueryScope;
use deltaglass_query::sql::edit::{EditedRows, Editor};
use deltaglass_sql::expr::spark::edit_tree::{Action, Alteration, FieldChange, Statement};
use deltaglass_table::Snapshot;

use crate::definition::{self, Draft, rules};
use crate::rewrite::{self, FileLayout, Rewrite, checks};
use crate::spark::binding::{self, Bound};
use crate::write::{CommitInfo, ReadSet};
use crate::{Intent, Outcome, Permit, Plan, Runner, SparkJob, Subject, Summary};
use commit_info::MergeCounts;
use new_table::NewTable;

pub use deltaglass_sql::expr::spark::edit as parse;

/// The least that an edit does. A plan adds the effects that it turns out to have.
pub const INTENT: Intent = Intent { verb: "edit", effects: &[Effect::SetsProperties] };

/// A plan sums its rows only up to this many, since deleted rows are otherwise not read at all.
const MAX_SUMMED_ROWS: u64 = 100_000;

pub struct Edit {
    pub statement: Statement,
    pub changes: Arc<Changes>,
    work: Work,
    findings: Findings,
    /// The statement with the names by which Spark knows its tables.
    bound: Result<Bound>,
    runner: Runner,
}

enum Work {
    Rows(Rewrite, MergeCounts),
    Definition(Rewrite, CommitInfo),
    NewTable(NewTable),
}

/// What planning has found out that the summary tells.
#[derive(Default)]
struct Findings {
    net: Option<String>,
    /// The names of the rules that rows were checked against.
    checked: Vec<String>,
    /// The condition of the rows that an overwrite replaces.
    replaced: Option<String>,
    warnings: Vec<String>,
}

struct Planner<'a> {
    zone: Zone,
    runner: Runner,
    editor: Editor<'a>,
    findings: Findings,
    progress: &'a Progress,
}

impl Edit {
    pub fn plan(text: &str, scope: &QueryScope, progress: &Progress) -> Result<Self> {
        Self::plan_for(Runner::Here, text, scope, progress)
    }

    /// The scope's open table must be at its latest version.
    pub fn plan_for(runner: Runner, text: &str, scope: &QueryScope, progress: &Progress) -> Result<Self> {
        let statement = parse(text, scope.config.time_zone())?;
        let mut planner = Planner {
            runner,
            zone: statement.zone,
            editor: Editor::new(scope, progress),
            findings: Findings::default(),
            progress,
        };
        let work = match &statement.action {
            Action::Create(create) => Work::NewTable(planner.new_table(&statement, create, scope)?),
            action => {
                let latest = runner.admit(&planner.editor.find(&statement.target.name)?, INTENT, progress)?;
                match action {
                    Action::Alter(alteration) => planner.alter(&latest, alteration)?,
                    _ => planner.change_rows(&latest, &statement)?,
                }
            }
        };
        let changes = match &work {
            Work::Rows(rewrite, _) | Work::Definition(rewrite, _) => rewrite.changes.clone(),
            Work::NewTable(table) => table.changes.clone(),
        };
        let mut findings = planner.findings;
        if changes.total() <= MAX_SUMMED_ROWS {
            findings.net = rewrite::net_change(&changes, progress)?;
        }
        findings.warnings.extend(planner.editor.warnings());
        let bound = binding::bind_edit(&statement, work.subject().store(), scope, progress);
        Ok(Self { statement, changes, work, findings, bound, runner })
    }

    /// What the edit does to a table that exists.
    pub fn rewrite(&self) -> Option<&Rewrite> {
        match &self.work {
            Work::Rows(rewrite, _) | Work::Definition(rewrite, _) => Some(rewrite),
            Work::NewTable(_) => None,
        }
    }

    /// The name that Spark gives the operation in the log.
    pub fn operation(&self) -> &'static str {
        match (&self.work, &self.statement.action) {
            (Work::Definition(_, info), _) => info.operation,
            (_, Action::Create(create)) if create.has_query() => "CREATE TABLE AS SELECT",
            (_, Action::Create(_)) => "CREATE TABLE",
            (_, Action::Update { .. }) => "UPDATE",
            (_, Action::Delete { .. }) => "DELETE",
            (_, Action::Merge(_)) => "MERGE",
            (_, Action::Insert(_) | Action::Alter(_)) => "WRITE",
        }
    }
}

impl Work {
    fn subject(&self) -> Subject<'_> {
        match self {
            Self::Rows(rewrite, _) | Self::Definition(rewrite, _) => Subject::Table(&rewrite.latest.table),
            Self::NewTable(table) => Subject::New(&table.store),
        }
    }
}

impl Planner<'_> {
    fn change_rows(&mut self, latest: &Snapshot, statement: &Statement) -> Result<Work> {
        let progress = self.progress;
        let definition = &latest.definition;
        let rows = self.editor.run(statement, Some(latest), &definition.readable_schema()?)?;
        let uses_vectors = definition.is_on(DELETION_VECTORS) && definition.protocol.has("deletionVectors");
        let mut layout = FileLayout::new(latest, &rows.changes, &rows.places, uses_vectors, progress)?;
        // Spark refuses an old date unless its file says how days are counted.
        layout.calendar.is_marked |= layout.writes_rows;
        self.check_rows(definition, &rows)?;
        let is_relaxed = definition.property("delta.isolationLevel") == Some("WriteSerializable");
        let read_set = ReadSet {
            is_blind_append: rows.is_blind,
            ignores_blind_appends: is_relaxed,
            ..ReadSet::new(rows.read_files, rows.read_filter)
        };
        let rewrite = Rewrite {
            latest: latest.clone(),
            definition: definition::with_marks(latest, &rows.marks)?,
            changes: rows.changes.into(),
            places: rows.places,
            layout,
            read_set: Some(read_set),
            origins: None,
            verb: INTENT.verb,
        };
        self.findings.warnings.extend(rewrite.check_files(self.runner, progress)?);
        self.findings.replaced = rows.replaced;
        Ok(Work::Rows(rewrite, MergeCounts { source_rows: rows.source_rows, by_source: rows.not_matched_by_source }))
    }

    fn check_rows(&mut self, definition: &Definition, rows: &EditedRows) -> Result<()> {
        const ADVICE: &str = "Nothing was changed. Correct the statement, or drop the rule first.";
        let changes = &rows.changes;
        if changes.after.count() + changes.inserted.count() == 0 {
            return Ok(());
        }
        let mut rules = Rules::readable(definition, self.zone)?;
        if let Some(condition) = &rows.replaced {
            rules.add_condition("the condition of the overwrite".into(), condition, &*definition.readable_schema()?);
        }
        if let Some(error) = rules.unreadable.first() {
            self.runner.defer_to_spark(Err(INTENT.refusal(error.clone())))?;
        }
        checks::check_inner_nulls(definition, changes)?;
        let unchecked = |rule: &_| checks::new_to(rule, changes);
        self.findings.checked = checks::check_rules(&rules.rules, changes, unchecked, ADVICE, self.progress)?;
        Ok(())
    }

    fn alter(&mut self, latest: &Snapshot, alteration: &Alteration) -> Result<Work> {
        let mut draft = Draft::of(latest)?;
        let info = draft.alter(alteration)?;
        let finished = draft.finish()?;
        let mut rewrite = Rewrite::of_definition(latest, finished.definition, INTENT.verb)?;
        self.runner.check(&latest.table, rewrite.intent())?;
        self.runner.defer_to_spark(finished.is_writable)?;
        let adds_rule = matches!(
            alteration,
            Alteration::AddConstraint { .. } | Alteration::ChangeColumn { change: FieldChange::Nullable(false), .. }
        );
        if adds_rule {
            self.findings.checked = rules::check_new_rules(latest, &rewrite.definition, self.zone, self.progress)?;
        }
        // Rows that another writer adds meanwhile would escape a new rule, or lack the ids that row tracking needs.
        let [tracked, tracks] = [&latest.definition, &rewrite.definition].map(|own| row_tracking::is_enabled(own));
        if adds_rule || (tracks && !tracked) {
            rewrite.read_set = Some(ReadSet::new(Vec::new(), None));
        }
        Ok(Work::Definition(rewrite, info))
    }
}

impl Plan for Edit {
    fn subject(&self) -> Subject<'_> {
        self.work.subject()
    }

    fn intent(&self) -> Intent {
        INTENT
    }

    fn summary(&self) -> Summary {
        summary::of(self)
    }

    fn has_work(&self) -> bool {
        match &self.work {
            Work::Rows(rewrite, _) | Work::Definition(rewrite, _) => rewrite.has_work(),
            Work::NewTable(table) => !table.exists,
        }
    }

    fn for_spark(&self) -> Result<SparkJob> {
        spark::job(self)
    }

    fn rewritten_bytes(&self) -> u64 {
        self.rewrite().map_or(0, Rewrite::rewritten_bytes)
    }

    fn write(&self, _: Permit, progress: &Progress) -> Result<Outcome> {
        self.runner.require_here()?;
        let version = match &self.work {
            Work::Rows(rewrite, counts) => {
                rewrite.commit(|files| commit_info::of_rows(self, rewrite, counts, files), progress)?
            }
            Work::Definition(rewrite, info) => rewrite.commit(|_| info.clone(), progress)?,
            Work::NewTable(table) => table.create(self.operation(), progress)?,
        };
        Ok(Outcome { version: Some(version), message: summary::done(self, version), ..Outcome::default() })
    }
}
