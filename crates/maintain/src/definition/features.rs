//! The features that a definition needs, and what a writer must set up when it switches one on.

use deltaglass_core::Result;
use deltaglass_core::model::Definition;
use deltaglass_core::model::definition::{
    APPEND_ONLY, CHANGE_FEED, DELETION_VECTORS, IN_COMMIT_TIMESTAMPS, MAPPING_MODE, MAX_COLUMN_ID, constraint_name,
};
use deltaglass_core::model::field_keys::{COLUMN_ID, GENERATION, IDENTITY_STEP, PHYSICAL_NAME};
use deltaglass_core::model::row_tracking::{self, ROW_TRACKING};
use deltaglass_core::model::schema::ColumnMapping;

use super::{Draft, fields};

const TRACKS_ROWS: &str = "delta.enableRowTracking";
/// Each property, and the features that a table needs once it is on.
const SWITCHES: [(&str, &[&str]); 6] = [
    (APPEND_ONLY, &["appendOnly"]),
    (CHANGE_FEED, &["changeDataFeed"]),
    (DELETION_VECTORS, &["deletionVectors"]),
    (IN_COMMIT_TIMESTAMPS, &["inCommitTimestamp"]),
    (TRACKS_ROWS, &[ROW_TRACKING, "domainMetadata"]),
    ("delta.enableTypeWidening", &["typeWidening"]),
];

fn mode(definition: &Definition) -> String {
    definition.property(MAPPING_MODE).unwrap_or("none").to_lowercase()
}

pub fn needed(definition: &Definition) -> Result<Vec<&'static str>> {
    let switched_on = SWITCHES.iter().filter(|(key, _)| definition.is_on(key));
    let mut needed: Vec<&str> = switched_on.flat_map(|(_, features)| features.iter().copied()).collect();
    needed.extend((mode(definition) != "none").then_some("columnMapping"));
    needed.extend((definition.property("delta.checkpointPolicy") == Some("v2")).then_some("v2Checkpoint"));
    let has_constraint = definition.metadata.properties.keys().any(|key| constraint_name(key).is_some());
    needed.extend(has_constraint.then_some("checkConstraints"));
    fields::each(&mut fields::of(definition)?, &mut |field| {
        let has = |key: &str| !field["metadata"][key].is_null();
        let kind = &field["type"];
        let holds = |name: &str| kind == name || kind.to_string().contains(&format!("Type\":\"{name}\""));
        let signs = [
            (field["nullable"] == false, "invariants"),
            (has(GENERATION), "generatedColumns"),
            (has(IDENTITY_STEP), "identityColumns"),
            (holds("timestamp_ntz"), "timestampNtz"),
            (holds("variant"), "variantType"),
        ];
        needed.extend(signs.into_iter().filter_map(|(is_there, feature)| is_there.then_some(feature)));
    });
    Ok(needed)
}

impl Draft {
    pub(super) fn complete_features(&mut self) -> Result<()> {
        let drafted = self.definition()?;
        // A table that lacks a feature for what it has already is left as it is.
        let had = self.old().map(needed).transpose()?.unwrap_or_default();
        let mut features = needed(&drafted)?;
        features.retain(|feature| !had.contains(feature));
        self.protocol = self.protocol.with_features(&features);
        if self.old().is_some_and(|old| old.is_on(IN_COMMIT_TIMESTAMPS) != drafted.is_on(IN_COMMIT_TIMESTAMPS)) {
            self.leave_to_spark("switch in-commit timestamps on or off in a table that exists");
        }
        if drafted.is_on(TRACKS_ROWS) && self.old().is_none_or(|old| !old.is_on(TRACKS_ROWS)) {
            self.start_tracking_rows()?;
        }
        self.map_columns(&drafted)
    }

    fn start_tracking_rows(&mut self) -> Result<()> {
        let lacks_ids = self.base.as_ref().is_some_and(|base| base.files().any(|file| file.fresh_ids.is_none()));
        if lacks_ids || !row_tracking::assigns_row_ids(&self.definition()?) {
            self.leave_to_spark("give ids to the rows that exist, as row tracking needs");
        }
        for (what, prefix) in [("Id", "_row-id-col"), ("CommitVersion", "_row-commit-version-col")] {
            let key = format!("delta.rowTracking.materializedRow{what}ColumnName");
            self.properties.entry(key).or_insert_with(|| format!("{prefix}-{}", uuid::Uuid::new_v4()));
        }
        Ok(())
    }

    /// Gives each new field an id and a physical name. When mapping is switched on, the files have the logical names.
    fn map_columns(&mut self, drafted: &Definition) -> Result<()> {
        let was_mapped = self.old().map(Definition::schema).transpose()?.map(|old| old.mapping != ColumnMapping::None);
        let [old_mode, new_mode] = [self.old().unwrap_or(drafted), drafted].map(mode);
        let switches_on = was_mapped == Some(false) && new_mode != old_mode && new_mode != "none";
        if (switches_on && new_mode == "id") || (was_mapped == Some(true) && new_mode != old_mode) {
            self.leave_to_spark(format_args!("change the column mapping from {old_mode} to {new_mode}"));
        }
        if !switches_on && !was_mapped.unwrap_or(new_mode != "none") {
            return Ok(());
        }
        let mut highest = drafted.property(MAX_COLUMN_ID).and_then(|id| id.parse().ok()).unwrap_or(0_i64);
        fields::each(&mut self.fields, &mut |field| {
            highest = highest.max(field["metadata"][COLUMN_ID].as_i64().unwrap_or(0))
        });
        let before = highest;
        fields::each(&mut self.fields, &mut |field| {
            if switches_on {
                field["metadata"][PHYSICAL_NAME] = fields::name(field).into();
            } else if field["metadata"][PHYSICAL_NAME].is_null() {
                field["metadata"][PHYSICAL_NAME] = format!("col-{}", uuid::Uuid::new_v4()).into();
            }
            if switches_on || field["metadata"][COLUMN_ID].is_null() {
                highest += 1;
                field["metadata"][COLUMN_ID] = highest.into();
            }
        });
        if highest > before {
            self.properties.insert(MAX_COLUMN_ID.into(), highest.to_string());
        }
        Ok(())
    }
}
