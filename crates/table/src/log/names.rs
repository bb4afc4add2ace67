//! The names of the files in `_delta_log`, and which of them make up whole checkpoints.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use deltaglass_core::{Progress, Result, Version, words};

use crate::Store;
use crate::store::{EntryKind, STAGED_COMMITS, file_name};
use crate::unity::Ratified;

pub use crate::store::LOG;

pub const LAST_CHECKPOINT: &str = "_delta_log/_last_checkpoint";

/// A repair moves the log files that must go into this folder, which readers and vacuums pass over.
pub const SET_ASIDE: &str = "_deltaglass_set_aside";

pub fn commit_path(version: Version) -> String {
    format!("{LOG}/{version:020}.json")
}

/// Returns a log file's name without its leading zeros, such as `54.json`.
pub fn short_name(path: &str) -> String {
    let name = file_name(path);
    let bare = name.trim_start_matches('0');
    words::clipped(&name[(name.len() - bare.len()).saturating_sub(usize::from(bare.starts_with('.')))..], 24).into()
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum LogName {
    Commit(Version),
    /// One of the `parts` files of a checkpoint.
    Checkpoint {
        version: Version,
        parts: u64,
    },
    Checksum(Version),
    Compaction(Version, Version),
}

fn digits(text: &str, width: usize) -> Option<u64> {
    if text.len() != width || !text.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    text.parse().ok().map(i64::unsigned_abs)
}

impl LogName {
    pub fn parse(name: &str) -> Option<Self> {
        let (version, rest) = name.split_once('.')?;
        let version = digits(version, 20)?;
        if rest == "json" {
            return Some(Self::Commit(version));
        }
        match rest.split('.').collect::<Vec<_>>()[..] {
            ["crc"] => Some(Self::Checksum(version)),
            ["checkpoint", "parquet"] => Some(Self::Checkpoint { version, parts: 1 }),
            ["checkpoint", id, "parquet" | "json"] if id.len() == 36 => Some(Self::Checkpoint { version, parts: 1 }),
            ["checkpoint", part, parts, "parquet"] => {
                let parts = digits(parts, 10)?;
                (1..=parts).contains(&digits(part, 10)?).then_some(Self::Checkpoint { version, parts })
            }
            [last, "compacted", "json"] => Some(Self::Compaction(version, digits(last, 20)?)),
            _ => None,
        }
    }
}

/// The paths of the parts of one checkpoint, without its sidecars.
pub type Parts = Vec<String>;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Checkpoints {
    /// A version can have several checkpoints, each of which is enough by itself.
    pub whole: BTreeMap<Version, Vec<Parts>>,
    pub incomplete: Vec<IncompleteCheckpoint>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct IncompleteCheckpoint {
    pub version: Version,
    pub found: Parts,
    pub expected: u64,
}

/// A version that has a commit, a checkpoint or both.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct ListedVersion {
    pub version: Version,
    pub has_commit: bool,
}

#[derive(Debug, Clone, Default)]
pub struct LogListing {
    /// The versions are in ascending order.
    pub commits: Vec<Version>,
    pub checkpoints: Checkpoints,
    /// Whether a catalog has said which commits count.
    pub is_ratified: bool,
    /// Whether the log has a `_staged_commits` folder, in which commits wait for a catalog.
    pub has_staging: bool,
}

impl LogListing {
    pub fn read(store: &Store, progress: &Progress) -> Result<Self> {
        Self::read_from(store, 0, progress)
    }

    /// A bucket may leave out the versions before `first`, and some servers then list nothing at all.
    pub fn read_from(store: &Store, first: Version, progress: &Progress) -> Result<Self> {
        // In this order, a commit that is published meanwhile shows in one or the other.
        let ratified = store.ask_catalog(progress)?;
        let listing = Self::of_folder(store, first, progress)?;
        Ok(match ratified {
            Some(ratified) => listing.with(&ratified),
            None => listing,
        })
    }

    fn with(&self, ratified: &Ratified) -> Self {
        let mut listing = Self { is_ratified: true, ..self.only(0..=ratified.latest) };
        listing.commits.extend(ratified.unpublished.keys());
        // A missing latest commit must be reported, or the version before would pass for the latest.
        if !listing.checkpoints.whole.contains_key(&ratified.latest) {
            listing.commits.push(ratified.latest);
        }
        listing.commits.sort_unstable();
        listing.commits.dedup();
        listing
    }

    fn of_folder(store: &Store, first: Version, progress: &Progress) -> Result<Self> {
        let after = (first > 0).then(|| format!("{first:020}"));
        let mut listing = Self::default();
        let mut groups: BTreeMap<(Version, u64, String), Parts> = BTreeMap::new();
        store.list_after(LOG, after.as_deref(), progress, |entry| match LogName::parse(&entry.name) {
            _ if entry.kind == EntryKind::Folder => listing.has_staging |= entry.name == file_name(STAGED_COMMITS),
            Some(LogName::Commit(version)) => listing.commits.push(version),
            Some(LogName::Checkpoint { version, parts }) => {
                let group = if parts == 1 { entry.name.clone() } else { String::new() };
                let found = groups.entry((version, parts, group)).or_default();
                if entry.stat().is_some_and(|stat| stat.size > 0) {
                    found.push(format!("{LOG}/{}", entry.name));
                }
            }
            _ => {}
        })?;
        listing.commits.sort_unstable();
        for ((version, parts, _), mut found) in groups {
            found.sort();
            if found.len() as u64 == parts {
                listing.checkpoints.whole.entry(version).or_default().push(found);
            } else {
                listing.checkpoints.incomplete.push(IncompleteCheckpoint { version, found, expected: parts });
            }
        }
        Ok(listing)
    }

    pub fn only(&self, versions: RangeInclusive<Version>) -> Self {
        let mut part = self.clone();
        part.commits.retain(|version| versions.contains(version));
        part.checkpoints.whole.retain(|version, _| versions.contains(version));
        part.checkpoints.incomplete.retain(|checkpoint| versions.contains(&checkpoint.version));
        part
    }

    /// The result is in ascending order.
    pub fn versions(&self) -> Vec<ListedVersion> {
        let lone = self.checkpoints.whole.keys().filter(|version| self.commits.binary_search(version).is_err());
        let mut all: Vec<_> = self.commits.iter().map(|&version| ListedVersion { version, has_commit: true }).collect();
        all.extend(lone.map(|&version| ListedVersion { version, has_commit: false }));
        all.sort();
        all
    }
}
