//! The table features that deltaglass knows, and what each allows it to do.

use Effect::*;

/// Something that an operation does to a table.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    /// Deletes files that no version inside the retention needs.
    DeletesFiles,
    /// Writes the same rows into other files.
    Rearranges,
    RemovesRows,
    /// Writes new rows, and so must check constraints, record change data and keep row ids.
    WritesRows,
    /// Makes files of an earlier version live again, with that version's metadata.
    RestoresFiles,
    /// Sets the properties of retention, on which no feature has rules.
    SetsProperties,
    /// Changes columns, constraints or any property.
    Redefines,
    /// Writes a checkpoint, and no commit.
    Checkpoints,
    /// Makes the log agree with the files that exist, whatever it says now.
    Repairs,
}

const EVERYTHING: &[Effect] = &[
    DeletesFiles,
    Rearranges,
    RemovesRows,
    WritesRows,
    RestoresFiles,
    SetsProperties,
    Redefines,
    Checkpoints,
    Repairs,
];
const NO_NEW_ROWS: &[Effect] =
    &[DeletesFiles, Rearranges, RemovesRows, RestoresFiles, SetsProperties, Redefines, Checkpoints, Repairs];
const NO_NEW_FILES: &[Effect] =
    &[DeletesFiles, RemovesRows, RestoresFiles, SetsProperties, Redefines, Checkpoints, Repairs];
const NO_RESTORING: &[Effect] = &[DeletesFiles, Rearranges, RemovesRows, WritesRows, SetsProperties, Checkpoints];
const SAME_ROWS: &[Effect] = &[DeletesFiles, Rearranges, SetsProperties, Checkpoints];

pub struct Feature {
    pub name: &'static str,
    pub meaning: &'static str,
    pub(super) is_readable: bool,
    /// The writer version that implied it before features had names.
    pub(super) legacy_version: Option<i64>,
    /// What deltaglass can do while keeping the feature's rules.
    pub allows: &'static [Effect],
    /// The reason why other operations are refused. In a message, it follows the word "which".
    pub obstacle: &'static str,
}

/// Starts a feature that concerns only writers and allows no operation.
const fn feature(name: &'static str, meaning: &'static str) -> Feature {
    Feature {
        name,
        meaning,
        is_readable: false,
        legacy_version: None,
        allows: &[],
        obstacle: "deltaglass cannot write",
    }
}

impl Feature {
    const fn read(self) -> Self {
        Self { is_readable: true, ..self }
    }

    const fn since(self, writer_version: i64) -> Self {
        Self { legacy_version: Some(writer_version), ..self }
    }

    const fn allows_everything(self) -> Self {
        Self { allows: EVERYTHING, ..self }
    }

    const fn allows(self, allows: &'static [Effect], obstacle: &'static str) -> Self {
        Self { allows, obstacle, ..self }
    }
}

const ICEBERG: &str = "has rules on rows and schemas that deltaglass does not check";
const FOR_ICEBERG: &str = "Files are written so that Iceberg can read them.";
const SHREDDING: &str = "Parts of a variant can be stored as ordinary columns.";
const COORDINATED: &str = "lets only its commit coordinator commit";

pub(super) const FEATURES: &[Feature] = &[
    feature("appendOnly", "The table can forbid updates and deletes.").since(2).allows_everything(),
    feature("invariants", "Columns can carry conditions, such as NOT NULL.").since(2).allows_everything(),
    feature("checkConstraints", "Every new row must pass the table's CHECK constraints.").since(3).allows_everything(),
    feature("changeDataFeed", "Writers can record changed rows in _change_data.").since(4).allows_everything(),
    feature("generatedColumns", "Some columns are computed from others.").since(4).allows_everything(),
    feature("columnMapping", "Columns are stored under fixed names, so renaming rewrites nothing.")
        .read()
        .allows_everything(),
    feature("identityColumns", "Some columns are numbered automatically.").since(6).allows_everything(),
    feature("allowColumnDefaults", "Columns can have default values.").allows_everything(),
    feature("deletionVectors", "Rows can be marked deleted without rewriting their file.").read().allows_everything(),
    feature("timestampNtz", "Timestamps can have no time zone.").read().allows_everything(),
    feature("timestampNanos", "Timestamps can count nanoseconds.").read().allows_everything(),
    feature("typeWidening", "A column's type can grow without rewriting files.").read().allows_everything(),
    feature("v2Checkpoint", "Checkpoints can keep their file lists in sidecars.").read().allows_everything(),
    feature("vacuumProtocolCheck", "Vacuum must check the protocol before it deletes.").read().allows_everything(),
    feature("variantType", "Columns can hold semi-structured values.").read().allows_everything(),
    feature("variantShredding", SHREDDING).read().allows_everything(),
    feature("variantShredding-preview", SHREDDING)
        .read()
        .allows(NO_NEW_FILES, "is a preview whose rules for new files the protocol does not give"),
    feature("geospatial", "Columns can hold geometries and geographies.").read().allows_everything(),
    feature("collations", "Text columns can compare by the rules of a language.")
        .allows(NO_NEW_ROWS, "compares text by rules that deltaglass lacks"),
    feature("materializePartitionColumns", "Data files also hold their partition values.").allows_everything(),
    feature("columnMappingUsageTracking", "The table records whether a column was ever dropped or renamed.")
        .allows(NO_RESTORING, "forbids bringing back older properties"),
    feature("catalogManaged", "A catalog, not the folder, decides which commits exist.")
        .read()
        .allows(&[], "lets only its catalog commit"),
    feature("coordinatedCommits", "A coordinator, not the folder, decides which commits exist.")
        .allows(&[], COORDINATED),
    feature("managedCommit", "A coordinator, not the folder, decides which commits exist.").allows(&[], COORDINATED),
    // It limits log clean-up and checkpoints of old versions, and deltaglass does neither.
    feature("checkpointProtection", "Checkpoints from before a feature was dropped must stay.").allows_everything(),
    feature("domainMetadata", "Features can keep their own settings in the log.").allows_everything(),
    feature("inCommitTimestamp", "Each commit records its own time, which survives copying.").allows_everything(),
    feature("rowTracking", "Every row has an id that survives rewrites.").allows_everything(),
    feature("clustering", "Files are laid out by clustering columns.").allows_everything(),
    feature("icebergCompatV1", FOR_ICEBERG).allows(SAME_ROWS, ICEBERG),
    feature("icebergCompatV2", FOR_ICEBERG).allows(SAME_ROWS, ICEBERG),
    feature("icebergCompatV3", FOR_ICEBERG).allows(SAME_ROWS, ICEBERG),
    feature("icebergWriterCompatV1", "Iceberg's writers can use the table too.").allows(SAME_ROWS, ICEBERG),
];

/// Maps a feature's preview name or former name to its current name.
pub(super) fn current_name(name: &str) -> &str {
    let name = name.strip_suffix("-preview").unwrap_or(name);
    let renamed = [("geospatial-dev", "geospatial"), ("catalogOwned", "catalogManaged")];
    renamed.into_iter().find(|(earlier, _)| earlier.eq_ignore_ascii_case(name)).map_or(name, |(_, current)| current)
}

/// Ignores letter case, as Spark does. A former name finds the current feature, unless it has its own entry.
pub fn known_feature(name: &str) -> Option<&'static Feature> {
    let find = |name: &str| FEATURES.iter().find(|feature| feature.name.eq_ignore_ascii_case(name));
    find(name).or_else(|| find(current_name(name)))
}
