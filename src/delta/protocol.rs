//! What a reader or a writer must understand to use a table.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Result, bail};
use crate::words;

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

pub struct Feature {
    pub name: &'static str,
    /// Readers must understand it too, and deltaglass does.
    is_read: bool,
    /// The writer version that implied it before features had names.
    legacy_writer: Option<i64>,
    pub meaning: &'static str,
}

const fn feature(name: &'static str, is_read: bool, legacy_writer: Option<i64>, meaning: &'static str) -> Feature {
    Feature { name, is_read, legacy_writer, meaning }
}

const FEATURES: &[Feature] = &[
    feature("appendOnly", false, Some(2), "The table can forbid updates and deletes."),
    feature("invariants", false, Some(2), "Columns can carry conditions, such as NOT NULL."),
    feature("checkConstraints", false, Some(3), "Every new row must pass the table's CHECK constraints."),
    feature("changeDataFeed", false, Some(4), "Writers can record changed rows in _change_data."),
    feature("generatedColumns", false, Some(4), "Some columns are computed from others."),
    feature("columnMapping", true, Some(5), "Columns are stored under fixed names, so renaming rewrites nothing."),
    feature("identityColumns", false, Some(6), "Some columns are numbered automatically."),
    feature("allowColumnDefaults", false, None, "Columns can have default values."),
    feature("deletionVectors", true, None, "Rows can be marked deleted without rewriting their file."),
    feature("timestampNtz", true, None, "Timestamps can have no time zone."),
    feature("typeWidening", true, None, "A column's type can grow without rewriting files."),
    feature("v2Checkpoint", true, None, "Checkpoints can keep their file lists in sidecars."),
    feature("vacuumProtocolCheck", true, None, "Vacuum must check the protocol before it deletes."),
    feature("variantType", true, None, "Columns can hold semi-structured values."),
    feature("variantShredding", true, None, "Parts of a variant can be stored as ordinary columns."),
    feature("catalogManaged", true, None, "A catalog, not the folder, decides which commits exist."),
    feature("domainMetadata", false, None, "Features can keep their own settings in the log."),
    feature("inCommitTimestamp", false, None, "Each commit records its own time, which survives copying."),
    feature("rowTracking", false, None, "Every row has an id that survives rewrites."),
    feature("clustering", false, None, "Files are laid out by clustering columns."),
    feature("icebergCompatV1", false, None, "Files are written so that Iceberg can read them."),
    feature("icebergCompatV2", false, None, "Files are written so that Iceberg can read them."),
];

/// A feature that deltaglass knows, also under the name that it had in preview.
pub fn known_feature(name: &str) -> Option<&'static Feature> {
    let name = name.strip_suffix("-preview").unwrap_or(name);
    FEATURES.iter().find(|feature| feature.name == name)
}

impl Protocol {
    fn for_readers(&self) -> BTreeSet<&str> {
        let implied = (self.min_reader_version == 2).then_some("columnMapping");
        self.reader_features.iter().flatten().map(String::as_str).chain(implied).collect()
    }

    /// Every feature, named or implied by a version number.
    pub fn features(&self) -> BTreeSet<&str> {
        let implied = FEATURES
            .iter()
            .filter(|feature| feature.legacy_writer.is_some_and(|since| (since..7).contains(&self.min_writer_version)))
            .map(|feature| feature.name);
        self.writer_features.iter().flatten().map(String::as_str).chain(implied).chain(self.for_readers()).collect()
    }

    pub fn has(&self, name: &str) -> bool {
        self.features().iter().any(|listed| listed.strip_suffix("-preview").unwrap_or(listed) == name)
    }

    /// Set when the folder may not show the whole table.
    pub fn caveat(&self) -> Option<&'static str> {
        self.has("catalogManaged")
            .then_some("A catalog manages this table, and may hold commits that are not in the folder yet.")
    }

    pub fn maps_columns(&self) -> bool {
        self.for_readers().contains("columnMapping")
    }

    pub fn check_readable(&self) -> Result<()> {
        const ADVICE: &str = "History and files still show; read the rows with the engine that wrote the table.";
        if self.min_reader_version > 3 {
            bail!("the table needs reader version {}, and deltaglass reads up to 3. {ADVICE}", self.min_reader_version);
        }
        let mut unknown = self.for_readers();
        unknown.retain(|name| !known_feature(name).is_some_and(|feature| feature.is_read));
        if !unknown.is_empty() {
            bail!(
                "the table uses the reader feature {}, which deltaglass does not know. {ADVICE}",
                words::list(unknown)
            );
        }
        Ok(())
    }

    /// The least protocol that allows everything that either does.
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
            reader_features: (min_reader_version >= 3).then(|| both(self.for_readers(), other.for_readers())),
            writer_features: (min_writer_version >= 7).then(|| both(self.features(), other.features())),
        }
    }
}
