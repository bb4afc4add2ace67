//! The user's place in each open table, as `tabs.json` keeps it between runs.

use std::collections::BTreeMap;

use deltaglass_core::model::At;
use deltaglass_core::{Result, Version};
use deltaglass_table::Table;
use deltaglass_table::settings::{FORMAT, Home, SavedQuery, files};
use serde::{Deserialize, Serialize};

use super::opening::Destination;
use crate::grid::column_choices::ColumnChoices;
use crate::session::Session;
use crate::views::health::HealthPage;
use crate::views::{OldSql, SavedViews, View};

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
    /// The folder that the table was opened from. Its query may name the other tables there.
    pub folder: Option<String>,
    /// Whether the table was only glanced at, so that the next such table takes its tab.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_glance: bool,
    /// The table's id, since the versions mean nothing in another table at the same address.
    id: Option<String>,
    /// This is `None` at the latest version, so that the cursor follows new commits.
    version: Option<Version>,
    base: Option<Version>,
    view: String,
    history_search: String,
    #[serde(flatten)]
    views: SavedViews,
    /// The key is the view's name.
    columns: BTreeMap<String, ColumnChoices>,
    #[serde(skip_serializing_if = "OldSql::is_empty")]
    in_datafusion: OldSql,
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

    /// Whether the bookmark names a version that may be older than the newest commits.
    pub fn is_in_past(&self) -> bool {
        self.version.is_some() || self.base.is_some()
    }

    pub fn draft(&self) -> Option<SavedQuery> {
        self.views.sql.draft(&self.in_datafusion)
    }

    /// Whether the user has typed, sorted or hidden something since `earlier`. Moving about is not work.
    pub fn has_work_since(&self, earlier: &Self) -> bool {
        let (now, then) = (&self.views, &earlier.views);
        let is_same = now.rows == then.rows && now.sql == then.sql && now.trace == then.trace;
        !(is_same && now.changes.has_filter_of(&then.changes) && self.columns == earlier.columns)
    }

    pub fn update(&mut self, session: &Session) {
        let cursor = &session.cursor;
        let mut in_datafusion = OldSql::new();
        let chosen = session.columns.iter().filter(|(_, choices)| **choices != ColumnChoices::default());
        *self = Self {
            address: std::mem::take(&mut self.address),
            folder: self.folder.take(),
            is_glance: self.is_glance,
            id: id_of(&cursor.table),
            version: (!cursor.is_latest()).then(|| cursor.version()),
            base: cursor.pinned_base.map(|commit_index| cursor.table.version(commit_index)),
            view: session.view.name().into(),
            history_search: session.history.search.clone(),
            views: session.views.save(&mut in_datafusion),
            columns: chosen.map(|(view, choices)| (view.name().into(), choices.clone())).collect(),
            in_datafusion,
        };
    }

    /// Fails if the version has gone, and restores the rest even then.
    pub fn restore(&self, session: &mut Session) -> Result<Option<String>> {
        session.views.restore(&self.views, &self.in_datafusion);
        session.history.search.clone_from(&self.history_search);
        // Five views of earlier releases are now pages of others, or have another name.
        match self.view.as_str() {
            "Files" => session.show_diff(true),
            "Anomalies" => session.show_health(HealthPage::Problems),
            "Storage" => session.show_health(HealthPage::Storage),
            "Layout" => session.show_health(HealthPage::Lookups),
            "Table" => session.view = View::Schema,
            name => session.view = View::named(name).unwrap_or(session.view),
        }
        for (view, choices) in &self.columns {
            session.columns.extend(View::named(view).map(|view| (view, choices.clone())));
        }
        if self.is_in_past() && self.id != id_of(&session.cursor.table) {
            return Ok(Some("The table has been made again since you left it, so this is its latest version.".into()));
        }
        let at = self.version.map_or(At::Latest, At::Version);
        session.go_to(&Destination { at: Some(at), base: self.base, ..Destination::default() })
    }
}
