//! What a reader or a writer must understand to use a table.

mod features;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::{Result, bail, words};
use features::{FEATURES, current_name};

pub use features::{Effect, known_feature};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Protocol {
    pub min_reader_version: i64,
    pub min_writer_version: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reader_features: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub writer_features: Option<Vec<String>>,
}

impl Protocol {
    pub fn reader_feature_names(&self) -> BTreeSet<&str> {
        // Reader version 2 implies column mapping, but writer version 5 alone does not.
        let implied = (self.min_reader_version == 2).then_some("columnMapping");
        self.reader_features.iter().flatten().map(String::as_str).chain(implied).collect()
    }

    /// Every feature, named or implied by a version number.
    pub fn features(&self) -> BTreeSet<&str> {
        let implied = FEATURES
            .iter()
            .filter(|feature| feature.legacy_version.is_some_and(|since| (since..7).contains(&self.min_writer_version)))
            .map(|feature| feature.name);
        self.writer_features
            .iter()
            .flatten()
            .map(String::as_str)
            .chain(implied)
            .chain(self.reader_feature_names())
            .collect()
    }

    pub fn has(&self, name: &str) -> bool {
        self.features().iter().any(|listed| current_name(listed).eq_ignore_ascii_case(name))
    }

    pub fn is_catalog_managed(&self) -> bool {
        self.has("catalogManaged")
    }

    pub fn caveat(&self) -> Option<&'static str> {
        if self.is_catalog_managed() {
            Some(
                "A catalog manages this table, and may hold commits that are not in the folder yet. To see them, \
                 open it as uc://catalog.schema.table.",
            )
        } else if self.has("coordinatedCommits") || self.has("managedCommit") {
            Some("A commit coordinator manages this table, and may hold commits that are not in the folder yet.")
        } else {
            None
        }
    }

    pub fn maps_columns(&self) -> bool {
        self.reader_feature_names().iter().any(|name| name.eq_ignore_ascii_case("columnMapping"))
    }

    pub fn check_readable(&self) -> Result<()> {
        const ADVICE: &str = "History and files still show; read the rows with the engine that wrote the table.";
        if self.min_reader_version > 3 {
            bail!(
                Unsupported,
                "the table needs reader version {}, and deltaglass reads up to 3.",
                self.min_reader_version,
                hint = "{ADVICE}"
            );
        }
        let mut unknown = self.reader_feature_names();
        unknown.retain(|name| !known_feature(name).is_some_and(|feature| feature.is_readable));
        if !unknown.is_empty() {
            bail!(
                Unsupported,
                "the table uses the reader feature {}, which deltaglass does not know.",
                words::list(unknown),
                hint = "{ADVICE}"
            );
        }
        Ok(())
    }

    /// Returns the protocol that Spark chooses for a table that also needs these features. It lists them by name,
    /// unless a version number implies exactly them.
    pub fn with_features(&self, needed: &[&str]) -> Self {
        if needed.iter().all(|name| self.has(name)) {
            return self.clone();
        }
        let added = needed.iter().copied().filter(|name| !self.has(name));
        let is_for_readers = |name: &&str| known_feature(name).is_some_and(|feature| feature.is_readable);
        let writers: BTreeSet<&str> = self.features().into_iter().chain(added.clone()).collect();
        let readers: BTreeSet<&str> =
            self.reader_feature_names().into_iter().chain(added.filter(is_for_readers)).collect();
        let needs_names = readers.iter().any(|name| *name != "columnMapping");
        let reader_version = if needs_names { 3 } else { 1 + readers.len() as i64 };
        let min_reader_version = self.min_reader_version.max(reader_version);
        // Reader version 2 came with writer version 5.
        let lowest = self.min_writer_version.max(if min_reader_version == 2 { 5 } else { 1 });
        let mut legacy = (lowest..7).map(|writer| Self::legacy(min_reader_version, writer));
        if let Some(found) = legacy.find(|legacy| min_reader_version < 3 && legacy.features() == writers) {
            return found;
        }
        let names = |features: BTreeSet<&str>| features.into_iter().map(String::from).collect();
        Self {
            min_reader_version,
            min_writer_version: 7,
            reader_features: (min_reader_version >= 3).then(|| names(readers)),
            writer_features: Some(names(writers)),
        }
    }

    pub fn legacy(min_reader_version: i64, min_writer_version: i64) -> Self {
        Self { min_reader_version, min_writer_version, reader_features: None, writer_features: None }
    }

    /// Returns the lowest protocol that has the features of both.
    pub fn merged(&self, other: &Self) -> Self {
        let covers = self.min_reader_version >= other.min_reader_version
            && self.min_writer_version >= other.min_writer_version
            && self.features().is_superset(&other.features());
        if covers {
            return self.clone();
        }
        let both = |a: BTreeSet<&str>, b: BTreeSet<&str>| a.union(&b).map(|&name| name.to_owned()).collect();
        let min_reader_version = self.min_reader_version.max(other.min_reader_version);
        let min_writer_version = self.min_writer_version.max(other.min_writer_version);
        Self {
            min_reader_version,
            min_writer_version,
            reader_features: (min_reader_version >= 3)
                .then(|| both(self.reader_feature_names(), other.reader_feature_names())),
            writer_features: (min_writer_version >= 7).then(|| both(self.features(), other.features())),
        }
    }
}
