//! The user's place in each open table, as `tabs.json` keeps it between runs.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::columns::ColumnChoices;
use super::opening::Destination;
use super::session::Session;
use crate::delta::model::time::At;
use crate::delta::rows::Sort;
use crate::delta::{Result, Table, Version};
use crate::settings::{FORMAT, read_json, write_json};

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
    pub query: String,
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
    pub fn save(&self, last: &Self, path: &Path) -> Result<()> {
        let on_disk: Self = read_json(path)?;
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
        write_json(path, &merged)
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

    pub fn update(&mut self, session: &Session) {
        let Session { cursor, tabs, .. } = session;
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
            rows_filter: tabs.rows.filter.entered.clone(),
            rows_sort: tabs.rows.sort.clone(),
            changes_filter: tabs.changes.filter.entered.clone(),
            changes_sort: tabs.changes.sort.clone(),
            measure: tabs.trace.measure.entered.clone(),
            measure_by: tabs.trace.by.clone(),
            measure_filter: tabs.trace.filter.entered.clone(),
            columns: chosen.map(|(tab, choices)| (tab.name().into(), choices.clone())).collect(),
        };
    }

    /// Fails if the version has gone, and restores the rest even then.
    pub fn restore(&self, session: &mut Session) -> Result<Option<String>> {
        let tabs = &mut session.tabs;
        if !self.query.is_empty() {
            tabs.sql.text.clone_from(&self.query);
        }
        tabs.sql.name.clone_from(&self.query_name);
        tabs.rows.filter.set(&self.rows_filter);
        tabs.rows.sort.clone_from(&self.rows_sort);
        tabs.changes.filter.set(&self.changes_filter);
        tabs.changes.sort.clone_from(&self.changes_sort);
        tabs.trace.measure.set(&self.measure);
        tabs.trace.by.clone_from(&self.measure_by);
        tabs.trace.filter.set(&self.measure_filter);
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
