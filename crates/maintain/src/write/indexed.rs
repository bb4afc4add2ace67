//! The columns that get statistics in the log. Bounds are real values, so a table may leave a column out on purpose.

use std::collections::BTreeMap;

use deltaglass_core::model::definition::unreadable_property;
use deltaglass_core::model::{Definition, FieldPath, Schema, same_name};
use deltaglass_core::{Result, bail, error};
use deltaglass_table::Snapshot;
use hashbrown::HashSet;
use serde_json::value::{RawValue, to_raw_value};

use super::actions::{Action, definition_after};

pub const NAMES: &str = "delta.dataSkippingStatsColumns";
const COUNT: &str = "delta.dataSkippingNumIndexedCols";
const DEFAULT_COUNT: usize = 32;

/// Values stay text, so that decimals keep every digit.
type Members = BTreeMap<String, Box<RawValue>>;

pub struct StatsColumns {
    /// The physical path of each column or struct field that gets statistics.
    paths: HashSet<Vec<String>>,
    /// The property that chose them, unless they are the first 32.
    pub property: Option<&'static str>,
}

impl StatsColumns {
    /// As in Spark, a list of names wins over a count.
    pub fn of(definition: &Definition) -> Result<Self> {
        let mut leaves = FieldPath::leaves(&*definition.schema()?);
        leaves.retain(|field| !field.path[0].is_partition);
        let property = if let Some(list) = definition.property(NAMES) {
            let names = parse_names(list).map_err(|cause| unreadable_property(NAMES, cause))?;
            leaves.retain(|field| names.iter().any(|name| is_within(field, name)));
            Some(NAMES)
        } else if let Some(text) = definition.property(COUNT) {
            let not_a_count = |_| unreadable_property(COUNT, error!(Invalid, "`{text}` is not a whole number."));
            let count: i64 = text.parse().map_err(not_a_count)?;
            leaves.truncate(usize::try_from(count).unwrap_or(usize::MAX));
            Some(COUNT)
        } else {
            leaves.truncate(DEFAULT_COUNT);
            None
        };
        Ok(Self { paths: leaves.iter().map(physical_path).collect(), property })
    }

    /// Adds the top-level columns that files are ordered by, unless the table has made its own choice.
    pub fn with_sort_columns(mut self, columns: &[usize], schema: &Schema) -> Self {
        if self.property.is_none() {
            let leaves = FieldPath::leaves(schema);
            self.paths.extend(leaves.iter().filter(|field| columns.contains(&field.column)).map(physical_path));
        }
        self
    }

    pub fn has(&self, physical_path: &[&str]) -> bool {
        self.paths.contains(&Vec::from_iter(physical_path.iter().map(ToString::to_string)))
    }

    /// Returns the property, if any, that denies a field statistics even when files are ordered by it.
    pub fn forbidding(&self, field: &FieldPath) -> Option<&'static str> {
        self.property.filter(|_| !self.paths.contains(&physical_path(field)))
    }

    /// Removes the other columns from a file's statistics. Returns `None` if there are none, or no JSON object.
    pub fn narrowed(&self, statistics: &str) -> Option<String> {
        self.property?;
        let mut sections: Members = serde_json::from_str(statistics).ok()?;
        let paths: Vec<&[String]> = self.paths.iter().map(Vec::as_slice).collect();
        let mut is_changed = false;
        for (name, section) in &mut sections {
            let narrower = match name.as_str() {
                "minValues" | "maxValues" | "nullCount" => narrowed_section(section, &paths),
                "statsWithCollation" => self.narrowed_by_collation(section),
                _ => None,
            };
            if let Some(narrower) = narrower {
                *section = narrower;
                is_changed = true;
            }
        }
        serde_json::to_string(&sections).ok().filter(|_| is_changed)
    }

    /// Each collation has sections of its own.
    fn narrowed_by_collation(&self, section: &RawValue) -> Option<Box<RawValue>> {
        let mut collations: Members = serde_json::from_str(section.get()).ok()?;
        for statistics in collations.values_mut() {
            if let Some(narrower) = self.narrowed(statistics.get()) {
                *statistics = RawValue::from_string(narrower).ok()?;
            }
        }
        to_raw_value(&collations).ok()
    }
}

/// Returns `None` if the section needs no change.
fn narrowed_section(section: &RawValue, paths: &[&[String]]) -> Option<Box<RawValue>> {
    let mut kept = Members::new();
    let mut is_changed = false;
    for (name, value) in serde_json::from_str::<Members>(section.get()).ok()? {
        let starts = paths.iter().filter_map(|path| path.split_first());
        let rests: Vec<&[String]> = starts.filter(|(first, _)| same_name(first, &name)).map(|(_, rest)| rest).collect();
        if rests.is_empty() {
            is_changed = true;
            continue;
        }
        let narrower = narrowed_section(&value, &rests);
        is_changed |= narrower.is_some();
        kept.insert(name, narrower.unwrap_or(value));
    }
    to_raw_value(&kept).ok().filter(|_| is_changed)
}

/// Removes excluded columns from the statistics, since a file that comes back may predate their exclusion.
pub fn narrow_adds(base: &Snapshot, actions: &mut [Action]) -> Result<()> {
    if !actions.iter().any(|action| matches!(action, Action::Add(_))) {
        return Ok(());
    }
    // Bringing a file back may be how a table gets rid of a property that cannot be read.
    let Ok(mut indexed) = StatsColumns::of(&*definition_after(base, actions)?) else { return Ok(()) };
    indexed.paths.extend(base.clustering_paths());
    for action in actions {
        if let Action::Add(add) = action
            && let Some(statistics) = add.fields.get_mut("stats")
            && let Some(narrower) = statistics.as_str().and_then(|text| indexed.narrowed(text))
        {
            *statistics = narrower.into();
        }
    }
    Ok(())
}

/// Checks that new files can get the statistics that the table wants. The protocol demands them of clustering columns.
pub(super) fn check(latest: &Snapshot) -> Result<()> {
    let indexed = StatsColumns::of(&latest.definition)?;
    if !latest.definition.protocol.has("clustering") {
        return Ok(());
    }
    let schema = latest.definition.schema()?;
    for names in latest.clustering_paths() {
        if let Ok(field) = FieldPath::of_physical(&names, &schema)
            && let Some(property) = indexed.forbidding(&field)
        {
            bail!(
                Denied,
                "its clustering column `{}` must have statistics, and {property} leaves it out.",
                field.name(),
                hint = "Change the property, or cluster by other columns."
            );
        }
    }
    Ok(())
}

fn physical_path(field: &FieldPath) -> Vec<String> {
    field.path.iter().map(|column| column.physical_name().to_owned()).collect()
}

/// A struct's name stands for all of its fields.
fn is_within(field: &FieldPath, name: &[String]) -> bool {
    name.len() <= field.path.len() && name.iter().zip(&field.path).all(|(part, column)| same_name(part, &column.name))
}

/// Parses a list such as ``id, address.`post code` `` into the parts of each name.
pub fn parse_names(list: &str) -> Result<Vec<Vec<String>>> {
    let mut names = Vec::new();
    for name in split_outside_quotes(list, ',')? {
        let parts = split_outside_quotes(name, '.')?.into_iter().map(|part| {
            let quoted = part.strip_prefix('`').and_then(|rest| rest.strip_suffix('`'));
            quoted.map_or_else(|| part.to_owned(), |inner| inner.replace("``", "`"))
        });
        names.push(parts.collect());
    }
    Ok(names)
}

fn split_outside_quotes(text: &str, separator: char) -> Result<Vec<&str>> {
    let mut is_quoted = false;
    let is_separator = |letter: char| {
        is_quoted ^= letter == '`';
        letter == separator && !is_quoted
    };
    let pieces = text.split(is_separator).map(str::trim).collect();
    if is_quoted {
        bail!(Invalid, "a quote is not closed in {text}.");
    }
    Ok(pieces)
}
