//! Where deltaglass keeps its own files, and what it remembers between runs.

mod expectations;
pub mod files;
mod merging;
mod migrations;

use std::collections::BTreeMap;
use std::ops::Not;
use std::path::PathBuf;

use deltaglass_core::model::file_size::parse_size;
use deltaglass_core::{Result, bail};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::bucket::{Cache, Connection, DEFAULT_CACHE_LIMIT};
use crate::unity::CatalogConnection;

pub use expectations::{Dismissal, Expectations, RuleSource, SavedRule};

/// With less memory, a query could not hold the few batches that it works on at once.
pub const MIN_QUERY_MEMORY: usize = 8 << 20;
/// The format version of the settings file and the tabs file.
pub const FORMAT: u64 = 2;

/// The folder of the settings, the demo, the sandbox and the cache.
#[derive(Debug, Clone)]
pub struct Home(pub PathBuf);

impl Home {
    pub fn find() -> Self {
        let standard = || dirs::data_dir().unwrap_or_else(std::env::temp_dir).join("deltaglass");
        Self(std::env::var_os("DELTAGLASS_HOME").map_or_else(standard, PathBuf::from))
    }

    pub fn settings(&self) -> PathBuf {
        self.0.join("settings.json")
    }

    pub fn tabs(&self) -> PathBuf {
        self.0.join("tabs.json")
    }

    pub fn demo(&self) -> PathBuf {
        self.0.join("demo")
    }

    /// The folder that is offered for the copies on which plans are tried.
    pub fn copies(&self) -> PathBuf {
        self.0.join("copies")
    }

    pub fn cache(&self, settings: &Settings) -> Cache {
        Cache::new(self.0.join("cache"), settings.cache_limit.unwrap_or(DEFAULT_CACHE_LIMIT))
    }

    pub fn sandbox(&self) -> PathBuf {
        self.0.join("sandbox")
    }

    /// Reads the tabs, upgraded to the current format. The window supplies their type.
    pub fn read_tabs<T: DeserializeOwned + Default>(&self) -> Result<T> {
        // Another process upgrades the tabs before the settings, so they are read in the other order.
        let settings = files::read_value(&self.settings(), FORMAT).ok().flatten();
        let tabs = files::read_value(&self.tabs(), FORMAT)?;
        files::typed(&self.tabs(), tabs.map(|tabs| migrations::upgraded_tabs(tabs, settings.as_ref())))
    }

    /// The settings of format 1 say which dialect the tabs are in, so the tabs are upgraded before those are replaced.
    fn upgrade_tabs(&self) -> Result<()> {
        match files::read_value(&self.tabs(), FORMAT) {
            Ok(Some(tabs)) if migrations::is_format_1(&tabs) => {
                files::write_json(&self.tabs(), &self.read_tabs::<Value>()?)
            }
            // The window reports tabs that cannot be read.
            _ => Ok(()),
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Theme {
    #[default]
    System,
    Dark,
    Light,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SavedQuery {
    pub name: String,
    pub text: String,
    /// Whether an earlier release stored it in DataFusion's SQL. It then runs only when the user says so.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub is_datafusion: bool,
}

impl SavedQuery {
    pub fn unnamed(text: &str) -> Self {
        Self { name: String::new(), text: text.into(), is_datafusion: false }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub format: u64,
    pub theme: Theme,
    pub local_time: bool,
    pub read_only: bool,
    pub mark_stream_breaks: bool,
    /// The limit is in bytes. Without it, the machine's memory decides.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub query_memory: Option<usize>,
    /// The zone of the times in SQL that name none. It is empty for UTC.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub time_zone: String,
    pub window: [f32; 2],
    pub history_width: f32,
    pub inspector_width: f32,
    #[serde(skip_serializing_if = "Not::not")]
    pub history_folded: bool,
    #[serde(skip_serializing_if = "Not::not")]
    pub inspector_folded: bool,
    /// Recent tables and queries are listed newest first.
    pub recent: Vec<String>,
    pub queries: Vec<String>,
    /// The queries that earlier releases ran in DataFusion's SQL.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub datafusion_queries: Vec<String>,
    /// The queries are sorted by name.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub saved_queries: Vec<SavedQuery>,
    /// The row diff's key columns for each table folder.
    pub keys: BTreeMap<String, Vec<String>>,
    #[serde(skip_serializing_if = "Expectations::is_empty")]
    pub expectations: Expectations,
    /// The key is the bucket's URL.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub connections: BTreeMap<String, Connection>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub catalog: Option<CatalogConnection>,
    /// The URL of the Spark cluster, with no secret.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub cluster: String,
    /// The limit, in bytes, on the cache.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cache_limit: Option<u64>,
    /// Fields of a later release, which are written back as they are.
    #[serde(flatten)]
    others: Map<String, Value>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            format: FORMAT,
            theme: Theme::System,
            local_time: false,
            read_only: false,
            mark_stream_breaks: false,
            query_memory: None,
            time_zone: String::new(),
            window: [1440.0, 900.0],
            history_width: 300.0,
            inspector_width: 300.0,
            history_folded: false,
            inspector_folded: false,
            recent: Vec::new(),
            queries: Vec::new(),
            datafusion_queries: Vec::new(),
            saved_queries: Vec::new(),
            keys: BTreeMap::new(),
            expectations: Expectations::default(),
            connections: BTreeMap::new(),
            catalog: None,
            cluster: String::new(),
            cache_limit: None,
            others: Map::new(),
        }
    }
}

impl Settings {
    pub fn read(home: &Home) -> Result<Self> {
        let path = home.settings();
        files::typed(&path, files::read_value(&path, FORMAT)?.map(migrations::upgraded_settings))
    }

    /// Saves what has changed since `last`, merged with what others have saved. Returns what is then on disk.
    pub fn save(&self, last: &Self, home: &Home) -> Result<Self> {
        let _lock = if self == last { None } else { Some(files::lock(&home.0)?) };
        // A file that was deleted must not take this window's queries with it.
        let mut stored = if home.settings().exists() { Self::read(home)? } else { last.clone() };
        if self != last {
            stored.replay(last, self);
            home.upgrade_tabs()?;
            files::write_json(&home.settings(), &stored)?;
        }
        Ok(stored)
    }

    /// These settings apply while the file cannot be read, since it may have switched read-only mode on.
    pub fn cautious() -> Self {
        Self { read_only: true, ..Self::default() }
    }

    /// The returned text is a notice for the user.
    pub fn read_or_set_aside(home: &Home) -> Result<(Self, Option<String>)> {
        let (settings, news) = files::or_replaced(Self::read(home), &home.settings(), Self::cautious())?;
        Ok((settings, news.map(|news| news + " The defaults apply, with read-only mode on until you switch it off.")))
    }

    pub fn remember_query(&mut self, query: &SavedQuery) {
        let earlier = if query.is_datafusion { &mut self.datafusion_queries } else { &mut self.queries };
        if !query.text.is_empty() {
            remember(earlier, &query.text);
        }
    }

    /// The queries in Spark SQL come first.
    pub fn earlier_queries(&self) -> Vec<SavedQuery> {
        let marked = |text: &String| SavedQuery { is_datafusion: true, ..SavedQuery::unnamed(text) };
        let current = self.queries.iter().map(|text| SavedQuery::unnamed(text));
        current.chain(self.datafusion_queries.iter().map(marked)).collect()
    }

    pub fn save_query(&mut self, query: SavedQuery) {
        self.delete_query(&query.name);
        self.saved_queries.push(query);
        self.saved_queries.sort_by_key(|saved| saved.name.to_lowercase());
    }

    /// The text stays among the earlier queries, so that a mistake loses nothing.
    pub fn delete_query(&mut self, name: &str) {
        if let Some(at) = self.saved_queries.iter().position(|saved| saved.name == name) {
            let deleted = self.saved_queries.remove(at);
            self.remember_query(&deleted);
        }
    }
}

pub fn parse_memory(text: &str) -> Result<usize> {
    let bytes = usize::try_from(parse_size(text)?).unwrap_or(usize::MAX);
    if bytes < MIN_QUERY_MEMORY {
        bail!(Invalid, "a query needs at least {} MiB.", MIN_QUERY_MEMORY >> 20, hint = "Write it like 512mb or 4gb.");
    }
    Ok(bytes)
}

/// Moves an item to the front of a short list.
pub fn remember(list: &mut Vec<String>, item: &str) {
    list.retain(|known| known != item);
    list.insert(0, item.to_owned());
    list.truncate(20);
}
