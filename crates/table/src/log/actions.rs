//! The parts of each action that the index keeps. The rest stays on disk until a view asks for it.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

use deltaglass_core::Version;
use deltaglass_core::model::definition::{Metadata, plain_text};
use deltaglass_core::model::row_tracking::DefaultRowIds;
use deltaglass_core::model::{Partition, Protocol};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

use super::deletion_vector::DeletionVector;
use super::scan::{self, AddOrRemove};
use crate::Store;
use crate::store::is_remote;

/// A Parquet file with the deletion vector that one action gave it.
#[derive(Debug, Clone)]
pub struct DataFile {
    /// The path is percent-decoded once, and is either relative to the table or absolute.
    pub path: Arc<str>,
    pub size: u64,
    /// The count includes deleted rows.
    pub records: Option<u64>,
    pub partition: Arc<Partition>,
    pub vector: Option<Arc<DeletionVector>>,
    /// The byte offset of the action in its commit file, or `None` if it came from a checkpoint.
    pub offset: Option<u64>,
    pub data_change: bool,
    pub fresh_ids: Option<Box<DefaultRowIds>>,
}

impl DataFile {
    #[inline]
    pub fn deleted_rows(&self) -> u64 {
        self.vector.as_ref().map_or(0, |vector| vector.cardinality)
    }

    pub fn vector_path(&self) -> Option<String> {
        self.vector.as_ref()?.path().ok()?
    }

    #[inline]
    pub fn live_rows(&self) -> Option<u64> {
        self.records?.checked_sub(self.deleted_rows())
    }

    /// Returns the live rows if the log leaves no doubt. With a deletion vector, writers disagree on what they count.
    pub fn certain_rows(&self, store: &Store) -> Option<u64> {
        self.records.filter(|_| self.vector.is_none() && store.trusts_statistics())
    }

    /// Returns the logged count if it does not fit a file of `rows`. Some writers leave deleted rows out of it.
    pub fn wrong_count(&self, rows: u64) -> Option<u64> {
        self.records.filter(|&logged| logged != rows && logged.saturating_add(self.deleted_rows()) != rows)
    }

    /// Whether over a twentieth of its rows are deleted, which is Spark's threshold.
    pub fn has_heavy_vector(&self) -> bool {
        self.records.is_some_and(|records| self.deleted_rows() > records / 20)
    }
}

#[derive(Debug, Clone)]
pub struct Removal {
    pub path: Arc<str>,
    pub vector: Option<Arc<DeletionVector>>,
    pub size: Option<u64>,
    pub deleted_at: Option<i64>,
    pub data_change: bool,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SetTransaction {
    pub app_id: Arc<str>,
    pub version: i64,
}

#[derive(Debug, Clone, Deserialize)]
pub struct Domain {
    pub domain: String,
    pub configuration: Option<String>,
    #[serde(default)]
    pub removed: bool,
}

/// A `commitInfo`. Its fields are free-form, so one of an unexpected type counts as absent.
#[derive(Debug, Clone)]
pub struct CommitInfo {
    pub raw: Box<str>,
    pub timestamp: Option<i64>,
    pub in_commit_timestamp: Option<i64>,
    pub operation: Option<String>,
    pub user: Option<String>,
}

/// This parameter of a commit lists the runs of earlier versions that are known to be gone, as in `[[3,5]]`.
pub const LOST_VERSIONS: &str = "lostVersions";

impl CommitInfo {
    pub fn lost_versions(&self) -> Vec<RangeInclusive<Version>> {
        let runs: Vec<(Version, Version)> = self.parameter(LOST_VERSIONS).unwrap_or_default();
        runs.into_iter().map(|(first, last)| first..=last).collect()
    }

    /// Parses a parameter that holds JSON as text.
    pub fn parameter<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        let info: Value = serde_json::from_str(Some(&*self.raw).filter(|raw| raw.contains(name))?).ok()?;
        serde_json::from_str(info["operationParameters"][name].as_str()?).ok()
    }

    fn parse(raw: &RawValue) -> Self {
        #[derive(Default, Deserialize)]
        #[serde(rename_all = "camelCase", default)]
        struct Logged {
            timestamp: Value,
            in_commit_timestamp: Value,
            operation: Value,
            user_name: Value,
        }
        let logged: Logged = serde_json::from_str(raw.get()).unwrap_or_default();
        let text = |value: Value| if let Value::String(text) = value { Some(text) } else { None };
        Self {
            raw: raw.get().into(),
            timestamp: logged.timestamp.as_i64(),
            in_commit_timestamp: logged.in_commit_timestamp.as_i64(),
            operation: text(logged.operation),
            user: text(logged.user_name),
        }
    }
}

/// The actions of one commit or checkpoint.
#[derive(Debug, Default)]
pub struct Actions {
    pub info: Option<CommitInfo>,
    pub metadata: Option<Arc<Metadata>>,
    pub protocol: Option<Arc<Protocol>>,
    pub adds: Vec<DataFile>,
    pub removes: Vec<Removal>,
    pub adds_data: bool,
    pub removes_data: bool,
    pub change_files: Vec<DataFile>,
    pub transactions: Vec<SetTransaction>,
    pub domains: Vec<Domain>,
    pub sidecars: Vec<String>,
    /// Neighbouring files usually share their partition values, so the last ones are cached under their JSON text.
    partition: Option<(String, Arc<Partition>)>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "an action")]
pub(super) struct Line<'a> {
    #[serde(borrow)]
    pub add: Option<FileAction<'a>>,
    pub remove: Option<FileAction<'a>>,
    cdc: Option<FileAction<'a>>,
    sidecar: Option<FileAction<'a>>,
    commit_info: Option<&'a RawValue>,
    meta_data: Option<&'a RawValue>,
    protocol: Option<Arc<Protocol>>,
    txn: Option<SetTransaction>,
    domain_metadata: Option<Domain>,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a file action")]
pub(super) struct FileAction<'a> {
    #[serde(borrow)]
    pub path: Cow<'a, str>,
    pub size: Option<u64>,
    pub partition_values: Option<RawJson<'a>>,
    pub data_change: Option<bool>,
    pub deletion_timestamp: Option<i64>,
    pub stats: Option<RawJson<'a>>,
    #[serde(rename = "stats_parsed")]
    pub stats_parsed: Option<Counted>,
    pub deletion_vector: Option<Arc<DeletionVector>>,
    pub base_row_id: Option<i64>,
    pub default_row_commit_version: Option<i64>,
}

#[derive(Debug, PartialEq)]
pub(super) struct RawJson<'a>(pub &'a str);

impl<'de: 'a, 'a> Deserialize<'de> for RawJson<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        <&RawValue>::deserialize(deserializer).map(|raw| Self(raw.get()))
    }
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Counted {
    pub num_records: Option<u64>,
}

impl Actions {
    /// Parses one line. `offset` is where it starts, if the file is a commit.
    pub fn push(&mut self, text: &str, offset: Option<u64>) -> serde_json::Result<()> {
        match scan::file_action(text) {
            Some(AddOrRemove::Add(add)) => self.add(add, offset)?,
            Some(AddOrRemove::Remove(remove)) => self.remove(remove),
            None => self.take(serde_json::from_str(text)?, offset)?,
        }
        Ok(())
    }

    /// Appends the actions that follow these in the same file.
    pub(super) fn append(&mut self, later: Self) {
        self.info = self.info.take().or(later.info);
        self.metadata = later.metadata.or(self.metadata.take());
        self.protocol = later.protocol.or(self.protocol.take());
        self.adds.extend(later.adds);
        self.removes.extend(later.removes);
        self.adds_data |= later.adds_data;
        self.removes_data |= later.removes_data;
        self.change_files.extend(later.change_files);
        self.transactions.extend(later.transactions);
        self.domains.extend(later.domains);
        self.sidecars.extend(later.sidecars);
    }

    pub(super) fn add(&mut self, add: FileAction<'_>, offset: Option<u64>) -> serde_json::Result<()> {
        self.adds_data |= add.data_change != Some(false);
        let file = self.data_file(add, offset)?;
        self.adds.push(file);
        Ok(())
    }

    fn remove(&mut self, remove: FileAction<'_>) {
        self.removes_data |= remove.data_change != Some(false);
        self.removes.push(Removal {
            path: decode_path(&remove.path).into(),
            vector: remove.deletion_vector,
            size: remove.size,
            deleted_at: remove.deletion_timestamp,
            data_change: remove.data_change != Some(false),
        });
    }

    fn take(&mut self, line: Line<'_>, offset: Option<u64>) -> serde_json::Result<()> {
        if let Some(add) = line.add {
            self.add(add, offset)?;
        }
        if let Some(remove) = line.remove {
            self.remove(remove);
        }
        if let Some(changes) = line.cdc {
            let file = self.data_file(changes, offset)?;
            self.change_files.push(file);
        }
        if let Some(raw) = line.meta_data {
            self.metadata = Some(Arc::new(Metadata::parse(raw)?));
        }
        if self.info.is_none() {
            self.info = line.commit_info.map(CommitInfo::parse);
        }
        if line.protocol.is_some() {
            self.protocol = line.protocol;
        }
        self.sidecars.extend(line.sidecar.map(|sidecar| decode_path(&sidecar.path).into_owned()));
        self.transactions.extend(line.txn);
        self.domains.extend(line.domain_metadata);
        Ok(())
    }

    fn data_file(&mut self, action: FileAction<'_>, offset: Option<u64>) -> serde_json::Result<DataFile> {
        let text = action.partition_values.map_or("{}", |raw| raw.0);
        let partition = match &self.partition {
            Some((known, partition)) if known == text => partition.clone(),
            _ => {
                let values: BTreeMap<String, Option<Value>> = serde_json::from_str(text)?;
                let values = values.into_iter().map(|(name, value)| (name, value.as_ref().map(plain_text)));
                self.partition.insert((text.to_owned(), Arc::new(Partition(values.collect())))).1.clone()
            }
        };
        let commit_version = action.default_row_commit_version;
        Ok(DataFile {
            fresh_ids: action.base_row_id.map(|base_row_id| Box::new(DefaultRowIds { base_row_id, commit_version })),
            path: decode_path(&action.path).into(),
            size: action.size.ok_or_else(|| serde::de::Error::missing_field("size"))?,
            records: action.stats.and_then(record_count).or(action.stats_parsed.and_then(|stats| stats.num_records)),
            partition,
            vector: action.deletion_vector,
            offset,
            data_change: action.data_change != Some(false),
        })
    }
}

/// Reads `numRecords` from the `stats` of a line, which are JSON inside a JSON string.
fn record_count(RawJson(stats): RawJson<'_>) -> Option<u64> {
    let leading = stats.strip_prefix(r#""{\"numRecords\":"#).and_then(leading_count);
    leading.or_else(|| records_in(&serde_json::from_str::<String>(stats).ok()?))
}

/// Nearly every writer puts `numRecords` first, so the rest is rarely parsed.
pub(super) fn records_in(stats: &str) -> Option<u64> {
    let leading = stats.strip_prefix(r#"{"numRecords":"#).and_then(leading_count);
    leading.or_else(|| serde_json::from_str::<Counted>(stats).ok()?.num_records)
}

fn leading_count(json: &str) -> Option<u64> {
    let end = json.bytes().position(|byte| byte == b',' || byte == b'}')?;
    json[..end].trim_ascii().parse().ok()
}

/// Percent-decodes a logged URI once. `file:/a`, `file:///a` and `/a` all give `/a`.
pub fn decode_path(uri: &str) -> Cow<'_, str> {
    let path = match uri.strip_prefix("file:").filter(|rest| rest.starts_with('/')) {
        Some(rest) => {
            let path = rest.strip_prefix("//").and_then(|host| Some(&host[host.find('/')?..])).unwrap_or(rest);
            let has_drive = cfg!(windows) && path.as_bytes().get(2) == Some(&b':');
            &path[usize::from(has_drive)..]
        }
        None => uri,
    };
    if memchr::memchr(b'%', path.as_bytes()).is_none() {
        return path.into();
    }
    let decoded = percent_decode_str(path).decode_utf8_lossy();
    // `a%3A/b` is the folder `a:`, and no scheme.
    if is_remote(&decoded) && !is_remote(path) { format!("./{decoded}").into() } else { decoded }
}

pub fn encode_path(path: &str) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'=').remove(b'-').remove(b'_').remove(b'.');
    utf8_percent_encode(path, ESCAPED).to_string()
}
