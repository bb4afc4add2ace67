//! The SQL view: a query, run at the selected version.

mod chart;
mod completion;
mod draw;
mod editor;
pub mod examples;
mod explain;
mod explain_tree;
pub mod highlight;
mod library;
mod on_spark;
mod results;
mod suggestions;
mod vocabulary;

use std::sync::Arc;
use std::time::{Duration, Instant};

use deltaglass_core::{Progress, Result, TextPosition, Version, Warnings};
use deltaglass_maintain::spark::connect::Cluster;
use deltaglass_query::chart::{Chart, Kind};
use deltaglass_query::profile::Profile;
use deltaglass_query::rows::{Sort, Spool, sorting};
use deltaglass_query::sql::{Query, QueryScope};
use deltaglass_sql::sql_text::lexer::non_blank;
use deltaglass_sql::sql_text::{is_edit, split_settings};
use deltaglass_table::settings::SavedQuery;
use deltaglass_table::{Address, Settings};
use serde::{Deserialize, Serialize};

use super::{OldSql, ViewSpec, ViewState};
use crate::grid::sheet::Sheet;
use crate::jobs::{Busy, Jobs, Load, Same, Task, VersionTask};
use crate::session::Cursor;
use explain::ExplainedPlan;
use on_spark::ClusterQuery;
use vocabulary::VocabularyLoader;

pub const FIRST_QUERY: &str = "SELECT * FROM t LIMIT 100";
const EXPLAIN: &str = "EXPLAIN ";

pub struct QueryResult {
    rows: Arc<Spool>,
    pub sheet: Arc<Sheet>,
    /// Only an `EXPLAIN` has plans.
    pub plans: Vec<ExplainedPlan>,
    pub version: Version,
    pub warnings: Vec<String>,
    pub took: Duration,
    /// The Spark cluster that ran the query, if one did.
    pub cluster: Option<String>,
}

#[derive(Clone, PartialEq, Eq)]
pub struct Submission {
    pub text: String,
    /// Tells one run of a query from the next.
    run: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Presentation {
    Rows,
    Glance,
    Chart,
}

pub struct SqlView {
    pub text: String,
    /// The name that the query is or will be saved under.
    pub name: String,
    /// Whether the text was stored in DataFusion's SQL, and the user has not run it since.
    pub is_datafusion: bool,
    pub submitted: Option<Submission>,
    /// A statement that changes a table is not run here. It waits for the view to open its plan.
    edit_to_plan: Option<String>,
    /// The column is one of [`Sheet::names`].
    pub sort: Option<Sort<String>>,
    pub wants_focus: bool,
    presentation: Presentation,
    /// The kind that the user has chosen for this query's chart, in place of the most fitting.
    chart_kind: Option<Kind>,
    pub vocabulary: VocabularyLoader,
    runs: u64,
    /// A query on Spark takes the place of `submitted`.
    on_spark: Option<ClusterQuery>,
    task: VersionTask<Submission, QueryResult>,
    sorting: Task<(Same<Spool>, Sort<usize>), Sheet>,
    glance: Task<Same<Sheet>, Vec<Profile>>,
    chart: Task<(Same<Spool>, Kind), Chart>,
}

impl Default for SqlView {
    fn default() -> Self {
        Self {
            text: FIRST_QUERY.into(),
            name: String::new(),
            is_datafusion: false,
            submitted: None,
            edit_to_plan: None,
            sort: None,
            wants_focus: false,
            presentation: Presentation::Rows,
            chart_kind: None,
            vocabulary: VocabularyLoader::default(),
            runs: 0,
            on_spark: None,
            task: VersionTask::default(),
            sorting: Task::default(),
            glance: Task::default(),
            chart: Task::default(),
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Saved {
    query: String,
    query_name: String,
}

impl Saved {
    /// Returns the editor's text, unless it is the query that every table starts with.
    pub fn draft(&self, old_sql: &OldSql) -> Option<SavedQuery> {
        let draft = SavedQuery { is_datafusion: old_sql.contains("query"), ..SavedQuery::unnamed(self.query.trim()) };
        (draft.text != FIRST_QUERY).then_some(draft)
    }
}

impl ViewState for SqlView {
    const SPEC: ViewSpec = ViewSpec {
        name: "SQL",
        question: "What do you want to ask, or to change?",
        synonyms: "query select insert update merge alter create",
        compares: false,
        show: draw::show,
    };
    type Saved = Saved;

    fn save(&self, old_sql: &mut OldSql) -> Saved {
        if self.is_datafusion {
            old_sql.insert("query".into());
        }
        Saved { query: self.text.clone(), query_name: self.name.clone() }
    }

    fn restore(&mut self, saved: &Saved, old_sql: &OldSql) {
        if !saved.query.is_empty() {
            self.text.clone_from(&saved.query);
        }
        self.is_datafusion = saved.draft(old_sql).is_some_and(|draft| draft.is_datafusion);
        self.name.clone_from(&saved.query_name);
    }

    fn after_reload(self) -> Self {
        let Self { text, name, is_datafusion, submitted, sort, presentation, chart_kind, runs, on_spark, .. } = self;
        Self { text, name, is_datafusion, submitted, sort, presentation, chart_kind, runs, on_spark, ..Self::default() }
    }
}

impl SqlView {
    /// What the editor holds, as it would be saved.
    pub fn query(&self) -> SavedQuery {
        SavedQuery { name: self.name.trim().into(), text: self.text.trim().into(), is_datafusion: self.is_datafusion }
    }

    pub fn submit(&mut self, settings: &mut Settings) {
        self.is_datafusion = false;
        settings.remember_query(&self.query());
        if is_edit(&self.text) {
            self.edit_to_plan = Some(self.text.clone());
        } else {
            self.start(self.text.clone());
        }
    }

    pub fn submit_to(&mut self, cluster: Cluster, cursor: &Cursor, folder: Option<Address>, settings: &mut Settings) {
        self.submit(settings);
        let scope = scope(cursor, folder);
        self.on_spark = Some(ClusterQuery::start(self.text.clone(), scope, cursor.version(), cluster, &cursor.jobs));
    }

    /// Returns the progress of a query on Spark that has not ended.
    pub fn spark_progress(&self) -> Option<&Busy> {
        self.on_spark.as_ref()?.spark_progress()
    }

    /// Asks for the query's plan, and leaves its text alone.
    pub fn explain(&mut self) {
        let verb = if is_explain(&self.text) { "" } else { EXPLAIN };
        let (settings, statement) = split_settings(&self.text);
        self.start(format!("{settings}{verb}{statement}"));
    }

    /// Opens a saved or earlier query, or an example, and runs it if it is a query in Spark SQL.
    pub fn open(&mut self, query: SavedQuery, settings: &mut Settings) {
        // The text that is being replaced may never have been run, and must not be lost.
        if self.text != FIRST_QUERY {
            settings.remember_query(&self.query());
        }
        self.name = query.name;
        self.text = query.text;
        self.is_datafusion = query.is_datafusion;
        self.wants_focus = true;
        if self.is_datafusion || is_edit(&self.text) {
            self.submitted = None;
            self.on_spark = None;
        } else {
            self.start(self.text.clone());
        }
    }

    fn start(&mut self, text: String) {
        self.on_spark = None;
        if self.submitted.as_ref().is_none_or(|last| last.text != text) {
            self.sort = None;
            self.chart_kind = None;
        }
        self.runs += 1;
        self.submitted = Some(Submission { text, run: self.runs });
    }

    /// Maps a position in the submitted query to the editor. Returns `None` if the text has been edited since.
    pub fn place_in_text(&self, TextPosition { line, column }: TextPosition) -> Option<TextPosition> {
        let verb =
            self.submitted.as_ref()?.text.strip_suffix(&self.text).filter(|verb| ["", EXPLAIN].contains(verb))?;
        let shift = if line == 1 { verb.len() as u64 } else { 0 };
        Some(TextPosition { line, column: column.saturating_sub(shift).max(1) })
    }

    /// `folder` holds the other tables that a query can name.
    pub fn load(&mut self, cursor: &Cursor, folder: Option<Address>) -> Option<Load<QueryResult>> {
        if let Some(on_spark) = &mut self.on_spark {
            return Some(on_spark.load());
        }
        let scope = scope(cursor, folder);
        let version = cursor.version();
        let question = self.submitted.clone()?;
        Some(self.task.get_or_previous(cursor, question, move |submission, progress| {
            answer(&submission.text, &scope, version, progress)
        }))
    }

    /// Sorts the answer's rows. The sort is kept, but not applied, when the answer lacks its column.
    pub fn sorted(&mut self, answer: &QueryResult, jobs: &Jobs) -> Load<Sheet> {
        let unsorted = Some(Ok(answer.sheet.clone()));
        let place = |sort: &Sort<String>| {
            Some(Sort { column: answer.sheet.position(&sort.column)?, direction: sort.direction })
        };
        let Some(sort) = self.sort.as_ref().and_then(place) else { return Load { answer: unsorted, busy: None } };
        let load = self.sorting.get(jobs, (Same(answer.rows.clone()), sort), |(Same(rows), sort), progress| {
            Ok(Sheet::new(Arc::new(sorting::sorted(&rows, sort, progress)?), None, Vec::new()))
        });
        // The task's last answer may be of another query.
        if load.busy.is_some() { Load { answer: unsorted, ..load } } else { load }
    }
}

fn scope(cursor: &Cursor, folder: Option<Address>) -> QueryScope {
    QueryScope { folder, ..QueryScope::of_table(&cursor.table, cursor.commit_index) }
}

fn answer(text: &str, scope: &QueryScope, version: Version, progress: &Progress) -> Result<QueryResult> {
    let started = Instant::now();
    let query = Query::start(text, scope, progress)?;
    let warnings = query.warnings.clone();
    let rows = Arc::new(query.spool()?);
    let took = started.elapsed();
    let plans = if is_explain(text) { explain::plans(&rows.whole()?)? } else { Vec::new() };
    let sheet = Sheet::new(rows.clone(), None, Vec::new()).into();
    // The open table's own warnings are already shown above every view.
    let shown = scope.open.as_ref().map(|(table, _)| table.store.warnings.all()).unwrap_or_default();
    let warnings = warnings.iter().flat_map(Warnings::all).filter(|warning| !shown.contains(warning)).collect();
    Ok(QueryResult { rows, sheet, plans, version, warnings, took, cluster: None })
}

fn is_explain(text: &str) -> bool {
    non_blank(split_settings(text).1).first().is_some_and(|first| first.is_word("explain"))
}
