//! Where deltaglass keeps its own files, and what it remembers between runs.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::ops::Not;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::delta::bucket::{Cache, Connection, DEFAULT_CACHE_LIMIT};
use crate::delta::expr::Dialect;
use crate::delta::model::file_size::parse_size;
use crate::delta::model::time;
use crate::delta::sql::memory::LEAST_BUDGET;
use crate::delta::unity::CatalogConnection;
use crate::delta::{Error, ErrorKind, Result, bail, error};

pub const FORMAT: u64 = 1;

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

    pub fn cache(&self, settings: &Settings) -> Cache {
        Cache::new(self.0.join("cache"), settings.cache_limit.unwrap_or(DEFAULT_CACHE_LIMIT))
    }

    pub fn sandbox(&self) -> PathBuf {
        self.0.join("sandbox")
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
    pub dialect: Dialect,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub format: u64,
    pub theme: Theme,
    pub local_time: bool,
    pub read_only: bool,
    pub mark_stream_breaks: bool,
    /// Of the SQL tab and the filters.
    #[serde(skip_serializing_if = "is_spark")]
    pub dialect: Dialect,
    /// In bytes. Without it, the machine's memory decides.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub query_memory: Option<usize>,
    pub window: [f32; 2],
    pub history_width: f32,
    pub inspector_width: f32,
    #[serde(skip_serializing_if = "Not::not")]
    pub history_folded: bool,
    #[serde(skip_serializing_if = "Not::not")]
    pub inspector_folded: bool,
    /// Newest first, as are the queries that were run.
    pub recent: Vec<String>,
    /// In the DataFusion dialect, which is all that the first release had.
    pub queries: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub spark_queries: Vec<String>,
    /// By name.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub saved_queries: Vec<SavedQuery>,
    /// The row diff's key, by table folder.
    pub keys: BTreeMap<String, Vec<String>>,
    /// By the bucket's URL.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub connections: BTreeMap<String, Connection>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub catalog: Option<CatalogConnection>,
    /// The URL of the Spark cluster, with no secret.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub cluster: String,
    /// In bytes, for the logs of tables in buckets.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cache_limit: Option<u64>,
    /// Fields of a later release, which are written back as they are.
    #[serde(flatten)]
    others: Map<String, Value>,
}

fn is_spark(dialect: &Dialect) -> bool {
    *dialect == Dialect::Spark
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            format: FORMAT,
            theme: Theme::System,
            local_time: false,
            read_only: false,
            mark_stream_breaks: false,
            dialect: Dialect::Spark,
            query_memory: None,
            window: [1440.0, 900.0],
            history_width: 300.0,
            inspector_width: 300.0,
            history_folded: false,
            inspector_folded: false,
            recent: Vec::new(),
            queries: Vec::new(),
            spark_queries: Vec::new(),
            saved_queries: Vec::new(),
            keys: BTreeMap::new(),
            connections: BTreeMap::new(),
            catalog: None,
            cluster: String::new(),
            cache_limit: None,
            others: Map::new(),
        }
    }
}

impl Settings {
    pub fn read(path: &Path) -> Result<Self> {
        read_json(path)
    }

    /// What applies while the file cannot be read: it may have been what switched read-only mode on.
    pub fn cautious() -> Self {
        Self { read_only: true, ..Self::default() }
    }

    /// The text is news for the user.
    pub fn read_or_set_aside(path: &Path) -> Result<(Self, Option<String>)> {
        let (settings, news) = read_or_replace(path, Self::cautious())?;
        Ok((settings, news.map(|news| news + " The defaults apply, with read-only mode on until you switch it off.")))
    }

    pub fn remember_query(&mut self, text: &str, dialect: Dialect) {
        match dialect {
            _ if text.is_empty() => {}
            Dialect::DataFusion => remember(&mut self.queries, text),
            Dialect::Spark => remember(&mut self.spark_queries, text),
        }
    }

    /// Without names. Those of the dialect in force come first.
    pub fn earlier_queries(&self) -> Vec<SavedQuery> {
        let mut earlier = Vec::new();
        for dialect in [self.dialect, self.dialect.other()] {
            let texts = if dialect == Dialect::Spark { &self.spark_queries } else { &self.queries };
            earlier.extend(texts.iter().map(|text| SavedQuery { name: String::new(), text: text.clone(), dialect }));
        }
        earlier
    }

    pub fn save_query(&mut self, query: SavedQuery) {
        self.delete_query(&query.name);
        self.saved_queries.push(query);
        self.saved_queries.sort_by_key(|saved| saved.name.to_lowercase());
    }

    /// Its text stays among the earlier queries, so that a slip loses nothing.
    pub fn delete_query(&mut self, name: &str) {
        if let Some(at) = self.saved_queries.iter().position(|saved| saved.name == name) {
            let deleted = self.saved_queries.remove(at);
            self.remember_query(&deleted.text, deleted.dialect);
        }
    }
}

/// The memory for a query, as it is typed.
pub fn parse_memory(text: &str) -> Result<usize> {
    let bytes = usize::try_from(parse_size(text)?).unwrap_or(usize::MAX);
    if bytes < LEAST_BUDGET {
        bail!(Invalid, "a query needs at least {} MiB.", LEAST_BUDGET >> 20, hint = "Write it like 512mb or 4gb.");
    }
    Ok(bytes)
}

/// Moves an item to the front of a short list.
pub fn remember(list: &mut Vec<String>, item: &str) {
    list.retain(|known| known != item);
    list.insert(0, item.to_owned());
    list.truncate(20);
}

/// One of deltaglass's own files, or the default where there is none yet.
pub fn read_json<T: DeserializeOwned + Default>(path: &Path) -> Result<T> {
    let text = match fs::read_to_string(path) {
        // A link that leads nowhere is a file that cannot be read, not one that was never written.
        Err(cause) if cause.kind() == io::ErrorKind::NotFound && !path.is_symlink() => return Ok(T::default()),
        read => read.map_err(|cause| Error::io("read", path, &cause))?,
    };
    let unusable = |cause: &dyn std::fmt::Display| error!(Corrupt, "{} cannot be used: {cause}.", path.display());
    let json: Value = serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|cause| unusable(&cause))?;
    if json["format"].as_u64().is_some_and(|format| format > FORMAT) {
        return Err(unusable(&"a later release of deltaglass wrote it"));
    }
    serde_json::from_value(json).map_err(|cause| unusable(&cause))
}

/// A file that cannot be used is copied aside, so that saving never destroys it, and `fresh` takes its place. The
/// text is news for the user.
pub fn read_or_replace<T: DeserializeOwned + Serialize + Default>(
    path: &Path,
    fresh: T,
) -> Result<(T, Option<String>)> {
    let error = match read_json(path) {
        Ok(stored) => return Ok((stored, None)),
        Err(error) if error.kind == ErrorKind::Corrupt => error,
        Err(error) => return Err(error),
    };
    let aside = path.with_extension(format!("set-aside-{}.json", time::now()));
    fs::copy(path, &aside).map_err(|cause| Error::io("set aside", path, &cause))?;
    write_json(path, &fresh)?;
    Ok((fresh, Some(format!("{} It is now {}.", error.message, aside.display()))))
}

/// Replaces the file whole or not at all.
pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    let write = || {
        let folder = path.parent().unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        draft.write_all(&serde_json::to_vec_pretty(value)?)?;
        draft.as_file().sync_all()?;
        draft.persist(path).map(drop).map_err(|failed| failed.error)
    };
    write().map_err(|cause| Error::io("write", path, &cause))
}
