//! The user's place in each open table, as `tabs.json` keeps it between runs.

use std::collections::{BTreeMap, BTreeSet};

use deltaglass_core::model::time::At;
use deltaglass_core::{Result, Version};
use deltaglass_query::rows::Sort;
use deltaglass_table::Table;
use deltaglass_table::settings::{FORMAT, Home, SavedQuery, files};
use serde::{Deserialize, Serialize};

use super::opening::Destination;
use crate::grid::column_choices::ColumnChoices;
use crate::session::Session;
use crate::views::sql::FIRST_QUERY;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Bookmarks {
    format: u64,
    /// The table or the folder of tables that was on screen.
    pub current: Option<String>,
    pub tables: Vec<Bookmark>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Bookmark {
    pub address: String,
    /// The folder of tables that it was opened from, whose other tables its query may name.
    pub folder: Option<String>,
    /// The versions mean nothing in another table at the same address.
    id: Option<String>,
    /// `None` at the latest, which the cursor follows.
    version: Option<Version>,
    base: Option<Version>,
    view: String,
    history_search: String,
    query: String,
    query_name: String,
    rows_filter: String,
    rows_sort: Option<Sort<String>>,
    changes_filter: String,
    changes_sort: Option<Sort<String>>,
    measure: String,
    measure_by: Option<String>,
    measure_filter: String,
    /// By view.
    columns: BTreeMap<String, ColumnChoices>,
    /// The fields that an earlier release stored in DataFusion's SQL, and that the user has not run since.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    in_datafusion: BTreeSet<SqlField>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum SqlField {
    Query,
    RowsFilter,
    ChangesFilter,
    Measure,
    MeasureFilter,
}

fn id_of(table: &Table) -> Option<String> {
    table.newest_definition()?.metadata.id.clone()
}

impl Default for Bookmarks {
    fn default() -> Self {
        Self::new(None, Vec::new())
    }
}

impl Bookmarks {
    pub fn new(current: Option<String>, tables: Vec<Bookmark>) -> Self {
        Self { format: FORMAT, current, tables }
    }

    /// Writes only what this window changed since `last`, since another window may have saved its own tabs.
    pub fn save(&self, last: &Self, home: &Home) -> Result<()> {
        let _lock = files::lock(&home.0)?;
        let on_disk: Self = home.read_tabs()?;
        let mut merged = self.clone();
        for theirs in on_disk.tables {
            let is_same = |ours: &&Bookmark| ours.address == theirs.address;
            let before = last.tables.iter().find(is_same);
            match merged.tables.iter_mut().find(|ours| ours.address == theirs.address) {
                Some(ours) if before == Some(ours) => *ours = theirs,
                None if before.is_none() => merged.tables.push(theirs),
                _ => {}
            }
        }
        files::write_json(&home.tabs(), &merged)
    }
}

impl Bookmark {
    pub fn new(address: String) -> Self {
        Self { address, ..Self::default() }
    }

    /// Whether it names a version that the newest commits may not reach.
    pub fn is_in_past(&self) -> bool {
        self.version.is_some() || self.base.is_some()
    }

    /// The text in the editor, unless it is the one that every tab starts with.
    pub fn draft(&self) -> Option<SavedQuery> {
        let is_datafusion = self.in_datafusion.contains(&SqlField::Query);
        let draft = SavedQuery { is_datafusion, ..SavedQuery::unnamed(self.query.trim()) };
        (draft.text != FIRST_QUERY).then_some(draft)
    }

    pub fn update(&mut self, session: &Session) {
        let Session { cursor, tabs, .. } = session;
        let marks = [
            (SqlField::Query, tabs.sql.is_datafusion),
            (SqlField::RowsFilter, tabs.rows.filter.is_datafusion),
            (SqlField::ChangesFilter, tabs.changes.filter.is_datafusion),
            (SqlField::Measure, tabs.trace.measure.is_datafusion),
            (SqlField::MeasureFilter, tabs.trace.filter.is_datafusion),
        ];
        let chosen = session.columns.iter().filter(|(_, choices)| **choices != ColumnChoices::default());
        *self = Self {
            address: std::mem::take(&mut self.address),
            folder: self.folder.take(),
            id: id_of(&cursor.table),
            version: (!cursor.is_latest()).then(|| cursor.version()),
            base: cursor.pinned_base.map(|step| cursor.table.version(step)),
            view: session.tab.name().into(),
            history_search: session.history.search.clone(),
            query: tabs.sql.text.clone(),
            query_name: tabs.sql.name.clone(),
            rows_filter: tabs.rows.filter.kept(),
            rows_sort: tabs.rows.sort.clone(),
            changes_filter: tabs.changes.filter.kept(),
            changes_sort: tabs.changes.sort.clone(),
            measure: tabs.trace.measure.kept(),
            measure_by: tabs.trace.by.clone(),
            measure_filter: tabs.trace.filter.kept(),
            columns: chosen.map(|(tab, choices)| (tab.name().into(), choices.clone())).collect(),
            in_datafusion: marks.into_iter().filter_map(|(field, is_marked)| is_marked.then_some(field)).collect(),
        };
    }

    /// Fails if the version has gone, and restores the rest even then.
    pub fn restore(&self, session: &mut Session) -> Result<Option<String>> {
        let tabs = &mut session.tabs;
        if !self.query.is_empty() {
            tabs.sql.text.clone_from(&self.query);
        }
        let is_datafusion = |field| self.in_datafusion.contains(&field);
        tabs.sql.is_datafusion = self.draft().is_some_and(|draft| draft.is_datafusion);
        tabs.sql.name.clone_from(&self.query_name);
        tabs.rows.filter.restore(&self.rows_filter, is_datafusion(SqlField::RowsFilter));
        tabs.rows.sort.clone_from(&self.rows_sort);
        tabs.changes.filter.restore(&self.changes_filter, is_datafusion(SqlField::ChangesFilter));
        tabs.changes.sort.clone_from(&self.changes_sort);
        tabs.trace.measure.restore(&self.measure, is_datafusion(SqlField::Measure));
        tabs.trace.by.clone_from(&self.measure_by);
        tabs.trace.filter.restore(&self.measure_filter, is_datafusion(SqlField::MeasureFilter));
        tabs.trace.wait_for_user();
        session.history.search.clone_from(&self.history_search);
        session.tab = self.view.parse().unwrap_or_default();
        for (view, choices) in &self.columns {
            session.columns.extend(view.parse().ok().map(|tab| (tab, choices.clone())));
        }
        if self.is_in_past() && self.id != id_of(&session.cursor.table) {
            return Ok(Some("The table has been made again since you left it, so this is its latest version.".into()));
        }
        let at = self.version.map_or(At::Latest, At::Version);
        session.go_to(&Destination { at: Some(at), base: self.base, ..Destination::default() })
    }
}
