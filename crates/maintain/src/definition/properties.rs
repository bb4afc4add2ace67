//! The table properties that deltaglass sets, and the values that each takes.

use std::collections::BTreeMap;

use deltaglass_core::model::definition::{
    APPEND_ONLY, CHANGE_FEED, DELETION_VECTORS, FILE_RETENTION, IN_COMMIT_TIMESTAMPS, LOG_RETENTION, MAPPING_MODE,
    MAX_COLUMN_ID, constraint_name,
};
use deltaglass_core::model::file_size::parse_size;
use deltaglass_core::model::protocol::known_feature;
use deltaglass_core::model::schema::{find_name, unknown_name};
use deltaglass_core::model::{Definition, Effect, Protocol, same_name, time};
use deltaglass_core::{Result, bail, words};
use deltaglass_sql::sql_text;
use itertools::Itertools;

use super::Draft;
use crate::write::indexed::{self, NAMES};
use crate::write::manifest;

const FEATURE_PREFIX: &str = "delta.feature.";
const READER_VERSION: &str = "delta.minReaderVersion";
const WRITER_VERSION: &str = "delta.minWriterVersion";
const SWITCH: Values = Values::OneOf(&["true", "false"]);

#[derive(Clone, Copy)]
enum Values {
    OneOf(&'static [&'static str]),
    Between(i64, i64),
    Interval,
    Size,
    Columns,
}

const KNOWN: [(&str, Values); 28] = [
    (APPEND_ONLY, SWITCH),
    (CHANGE_FEED, SWITCH),
    (DELETION_VECTORS, SWITCH),
    (IN_COMMIT_TIMESTAMPS, SWITCH),
    ("delta.enableRowTracking", SWITCH),
    ("delta.enableTypeWidening", SWITCH),
    ("delta.enableExpiredLogCleanup", SWITCH),
    ("delta.randomizeFilePrefixes", SWITCH),
    ("delta.checkpoint.writeStatsAsJson", SWITCH),
    ("delta.checkpoint.writeStatsAsStruct", SWITCH),
    ("delta.autoOptimize.optimizeWrite", SWITCH),
    ("delta.autoOptimize.autoCompact", SWITCH),
    (manifest::PROPERTY, SWITCH),
    (MAPPING_MODE, Values::OneOf(&["none", "name", "id"])),
    ("delta.checkpointPolicy", Values::OneOf(&["classic", "v2"])),
    ("delta.isolationLevel", Values::OneOf(&["Serializable"])),
    (
        "delta.parquet.compression.codec",
        Values::OneOf(&["zstd", "snappy", "gzip", "lz4", "lz4_raw", "none", "uncompressed"]),
    ),
    (LOG_RETENTION, Values::Interval),
    (FILE_RETENTION, Values::Interval),
    ("delta.setTransactionRetentionDuration", Values::Interval),
    ("delta.checkpointInterval", Values::Between(1, i32::MAX as i64)),
    ("delta.randomPrefixLength", Values::Between(1, i32::MAX as i64)),
    ("delta.dataSkippingNumIndexedCols", Values::Between(-1, i32::MAX as i64)),
    ("delta.dataSkippingStringPrefixLength", Values::Between(0, i32::MAX as i64)),
    (READER_VERSION, Values::Between(1, 3)),
    (WRITER_VERSION, Values::Between(1, 7)),
    ("delta.targetFileSize", Values::Size),
    (NAMES, Values::Columns),
];

impl Values {
    /// Returns the value as other engines expect to find it.
    fn normalized(self, text: &str) -> Result<String> {
        let text = text.trim();
        match self {
            Self::OneOf(choices) => match choices.iter().find(|choice| choice.eq_ignore_ascii_case(text)) {
                Some(choice) => return Ok((*choice).into()),
                None => bail!(Invalid, "`{text}` is not one of {}.", words::list(choices)),
            },
            Self::Between(least, most) if !text.parse().is_ok_and(|number| (least..=most).contains(&number)) => {
                bail!(Invalid, "`{text}` is not a whole number from {least} to {most}.")
            }
            Self::Between(..) => {}
            // Only Spark reads an interval without its keyword.
            Self::Interval => {
                let length = time::parse_interval(text)?;
                return Ok(if text.starts_with("interval ") { text.into() } else { time::interval(length) });
            }
            Self::Size => drop(parse_size(text)?),
            Self::Columns => drop(indexed::parse_names(text)?),
        }
        Ok(text.into())
    }
}

/// Whether writers keep the property for themselves, so that no statement may set it.
pub fn is_internal(key: &str) -> bool {
    let prefixes = [MAX_COLUMN_ID, "delta.rowTracking", "delta.inCommitTimestampEnablement", "delta.requireCheckpoint"];
    prefixes.iter().any(|prefix| words::without_prefix(key, prefix).is_some())
}

/// Whether deltaglass knows what follows from the property, as it does for each that is not Delta's own.
fn is_understood(key: &str) -> bool {
    let is_known = KNOWN.iter().any(|(known, _)| known.eq_ignore_ascii_case(key));
    is_known || constraint_name(key).is_some() || words::without_prefix(key, "delta.").is_none()
}

fn refuse_managed(key: &str) -> Result<()> {
    if constraint_name(key).is_some() {
        bail!(Invalid, "{key} is a constraint.", hint = "Use ALTER TABLE … ADD CONSTRAINT, or DROP CONSTRAINT.");
    }
    if is_internal(key) {
        bail!(Invalid, "{key} is kept by the table's writers, and cannot be changed by hand.");
    }
    Ok(())
}

impl Draft {
    /// Returns the properties as the log records them.
    pub fn set_properties(&mut self, given: &BTreeMap<String, String>) -> Result<BTreeMap<String, String>> {
        let mut logged = BTreeMap::new();
        for (key, value) in given {
            refuse_managed(key)?;
            let (key, value) = match KNOWN.iter().find(|(known, _)| known.eq_ignore_ascii_case(key)) {
                Some((key, values)) => {
                    (*key, values.normalized(value).map_err(|error| error.context(format_args!("in {key}")))?)
                }
                None => (key.as_str(), value.clone()),
            };
            self.set_property(key, &value)?;
            logged.insert(key.to_owned(), value);
        }
        Ok(logged)
    }

    fn set_property(&mut self, key: &str, value: &str) -> Result<()> {
        if let Some(name) = words::without_prefix(key, FEATURE_PREFIX) {
            return self.support(name, value);
        }
        match (key, value.parse()) {
            (READER_VERSION, Ok(reader)) => {
                let writer = [1, 5, 7][reader as usize - 1];
                self.protocol = self.protocol.merged(&Protocol::legacy(reader, writer));
            }
            (WRITER_VERSION, Ok(writer)) => self.protocol = self.protocol.merged(&Protocol::legacy(1, writer)),
            ("comment", _) => self.metadata["description"] = value.into(),
            _ => self.replace_property(key, Some(value)),
        }
        Ok(())
    }

    /// Sets a property or removes it, whatever its value.
    pub fn replace_property(&mut self, key: &str, value: Option<&str>) {
        if !is_understood(key) {
            let known = KNOWN.iter().map(|(known, _)| *known);
            let near =
                words::nearest(key, known).map_or(String::new(), |near| format!(". The nearest known one is {near}"));
            self.leave_to_spark(format_args!("change the unknown property {key}{near}"));
        }
        let is_of_delta = words::without_prefix(key, "delta.").is_some();
        self.properties.retain(|own, _| own != key && !(is_of_delta && own.eq_ignore_ascii_case(key)));
        self.properties.extend(value.map(|value| (key.to_owned(), value.to_owned())));
    }

    fn support(&mut self, name: &str, value: &str) -> Result<()> {
        if !["supported", "enabled"].iter().any(|word| value.eq_ignore_ascii_case(word)) {
            bail!(Invalid, "{FEATURE_PREFIX}{name} can only be set to 'supported'.");
        }
        let is_writable = |effect| known_feature(name).is_some_and(|feature| feature.allows.contains(&effect));
        // Spark sets up more than the protocol for these.
        let needs_more = ["clustering", "rowTracking", "checkpointProtection", "variantShredding"];
        let feature = known_feature(name).filter(|_| is_writable(Effect::Redefines) && is_writable(Effect::WritesRows));
        match feature.filter(|feature| !needs_more.contains(&feature.name)) {
            Some(feature) => self.protocol = self.protocol.with_features(&[feature.name]),
            None => self.leave_to_spark(format_args!("add the feature {name}")),
        }
        Ok(())
    }

    pub fn unset_property(&mut self, key: &str, if_exists: bool) -> Result<()> {
        refuse_managed(key)?;
        let keys = self.properties.keys().map(String::as_str);
        match find_name(key, keys.clone()).ok().and_then(|at| keys.clone().nth(at)).map(String::from) {
            Some(key) => self.replace_property(&key, None),
            None if if_exists => {}
            None => return Err(unknown_name("property", key, keys)),
        }
        Ok(())
    }

    /// Keeps the list of columns that get statistics in step with a rename, or with a drop.
    pub fn follow_in_statistics(&mut self, path: &[String], renamed: Option<&[String]>) -> Result<()> {
        let Some((key, list)) = self.properties.iter_mut().find(|(key, _)| key.eq_ignore_ascii_case(NAMES)) else {
            return Ok(());
        };
        let names = indexed::parse_names(list).map_err(|error| error.context(format_args!("in {key}")))?;
        let is_within =
            |name: &[String]| name.len() >= path.len() && name.iter().zip(path).all(|(a, b)| same_name(a, b));
        if names.iter().any(|name| is_within(name)) {
            let followed = |name: Vec<String>| match is_within(&name) {
                true => renamed.map(|renamed| [renamed, &name[path.len()..]].concat()),
                false => Some(name),
            };
            *list = names.into_iter().filter_map(followed).map(|name| sql_text::dotted_name(&name)).join(",");
        }
        Ok(())
    }
}

/// Checks the properties that have changed against each other, and against the columns.
pub fn check(definition: &Definition, old: Option<&Definition>) -> Result<()> {
    let has_changed = |key: &str| old.is_none_or(|old| old.property(key) != definition.property(key));
    let both = [DELETION_VECTORS, manifest::PROPERTY];
    if both.iter().all(|key| definition.is_on(key)) && both.iter().any(|key| has_changed(key)) {
        bail!(Invalid, "a symlink manifest cannot describe deletion vectors, so a table cannot have both switched on.");
    }
    if let Some(list) = definition.property(NAMES).filter(|list| !list.is_empty() && has_changed(NAMES)) {
        let schema = definition.schema()?;
        for name in indexed::parse_names(list)? {
            let mut columns = &schema.columns[..];
            for part in &name {
                let at = find_name(part, columns.iter().map(|column| column.name.as_str()));
                let column = &columns[at.map_err(|error| error.context(format_args!("in {NAMES}")))?];
                if column.is_partition {
                    bail!(Invalid, "{NAMES} cannot name the partition column {part}.");
                }
                columns = column.kind.children();
            }
        }
    }
    Ok(())
}
