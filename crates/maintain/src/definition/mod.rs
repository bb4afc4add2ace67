//! Changes to a table's columns, constraints and properties, for `CREATE TABLE`, `ALTER TABLE` and a revert alike.

mod altering;
mod columns;
mod dependents;
pub mod features;
pub mod fields;
pub mod properties;
pub mod rules;

use std::collections::BTreeMap;
use std::sync::Arc;

use deltaglass_core::model::definition::{Metadata, constraint_name};
use deltaglass_core::model::field_keys::{COMMENT, DEFAULT, HIGH_WATER_MARK};
use deltaglass_core::model::{Column, Definition, Protocol};
use deltaglass_core::{Error, Result, error, words};
use deltaglass_query::diff::definition::{column_changes, counterparts, property_changes};
use deltaglass_query::sql::edit::HighWaterMark;
use deltaglass_table::Snapshot;
use serde_json::{Value, json};

/// A definition that is being changed. It is checked only when it is finished.
#[derive(Clone)]
pub struct Draft {
    /// This is `None` for a new table.
    base: Option<Snapshot>,
    /// The action keeps the members that deltaglass does not know.
    pub metadata: Value,
    /// Each is a field of the schema, in JSON.
    pub fields: Vec<Value>,
    pub partition_columns: Vec<String>,
    pub properties: BTreeMap<String, String>,
    pub protocol: Protocol,
    /// The first reason why only Spark can make the change.
    obstacle: Option<Error>,
}

pub struct Finished {
    pub definition: Arc<Definition>,
    /// This fails as `Unsupported` if only Spark can make the change.
    pub is_writable: Result<()>,
}

impl Draft {
    pub fn of(latest: &Snapshot) -> Result<Self> {
        let Definition { metadata, protocol, .. } = &*latest.definition;
        Ok(Self {
            base: Some(latest.clone()),
            metadata: serde_json::from_str(metadata.raw.get())?,
            fields: fields::of(&latest.definition)?,
            partition_columns: metadata.partition_columns.clone(),
            properties: metadata.properties.clone(),
            protocol: Protocol::clone(protocol),
            obstacle: None,
        })
    }

    pub fn of_new_table(now: i64) -> Self {
        let metadata = json!({
            "id": uuid::Uuid::new_v4().to_string(),
            "format": { "provider": "parquet", "options": {} },
            "createdTime": now,
        });
        Self {
            base: None,
            metadata,
            fields: Vec::new(),
            partition_columns: Vec::new(),
            properties: BTreeMap::new(),
            protocol: Protocol::legacy(1, 2),
            obstacle: None,
        }
    }

    /// Notes a part of the change that deltaglass cannot make. The draft goes on, so that Spark can get a plan.
    fn leave_to_spark(&mut self, what: impl std::fmt::Display) {
        self.obstacle.get_or_insert(error!(Unsupported, "deltaglass cannot {what}.", hint = "Use Spark for it."));
    }

    fn old(&self) -> Option<&Definition> {
        self.base.as_ref().map(|base| &*base.definition)
    }

    /// Returns the definition as it stands. What has not changed keeps its very text.
    fn definition(&self) -> Result<Definition> {
        let mut metadata = self.metadata.clone();
        let old = self.old();
        if old.map(fields::of).transpose()?.is_none_or(|old| old != self.fields) {
            metadata["schemaString"] = json!({ "type": "struct", "fields": self.fields }).to_string().into();
        }
        if old.is_none_or(|old| old.metadata.partition_columns != self.partition_columns) {
            metadata["partitionColumns"] = json!(self.partition_columns);
        }
        if old.is_none_or(|old| old.metadata.properties != self.properties) {
            metadata["configuration"] = json!(self.properties);
        }
        let metadata = match old {
            Some(old) if serde_json::from_str::<Value>(old.metadata.raw.get())? == metadata => old.metadata.clone(),
            _ => Metadata::parse(&serde_json::value::to_raw_value(&metadata)?)?.into(),
        };
        Ok(Definition::new(metadata, self.protocol.clone().into()))
    }

    /// Adds what the features need, raises the protocol to them, and checks the whole.
    pub fn finish(mut self) -> Result<Finished> {
        self.complete_features()?;
        let definition = self.definition()?;
        columns::check(&definition, self.old())?;
        properties::check(&definition, self.old())?;
        self.check_dependents(&definition)?;
        Ok(Finished { definition: definition.into(), is_writable: self.obstacle.map_or(Ok(()), Err) })
    }
}

/// Returns the definition with the marks of some identity columns moved.
pub fn with_marks(table: &Snapshot, marks: &[HighWaterMark]) -> Result<Arc<Definition>> {
    if marks.is_empty() {
        return Ok(table.definition.clone());
    }
    let mut draft = Draft::of(table)?;
    for HighWaterMark { column, value } in marks {
        draft.fields[*column]["metadata"][HIGH_WATER_MARK] = (*value).into();
    }
    Ok(draft.definition()?.into())
}

/// Lists what differs between two definitions. Each phrase completes a sentence that starts with "It".
pub fn phrases(old: &Definition, new: &Definition) -> Result<Vec<String>> {
    let (before, after) = (old.schema()?, new.schema()?);
    let mut phrases = Vec::from_iter(column_changes(&before.columns, &after.columns).iter().map(ToString::to_string));
    add_field_phrases(&before.columns, &after.columns, "", &mut phrases);
    let shown = |definition: &Definition| {
        let properties = definition.metadata.properties.clone().into_iter();
        properties.filter(|(key, _)| !properties::is_internal(key)).partition(|(key, _)| constraint_name(key).is_some())
    };
    let [(old_rules, old_others), (new_rules, new_others)]: [(BTreeMap<_, _>, BTreeMap<_, _>); 2] =
        [old, new].map(shown);
    let name = |key| constraint_name(key).unwrap_or(key);
    for key in old_rules.keys().filter(|key| !new_rules.contains_key(*key)) {
        phrases.push(format!("drops the constraint {}", name(key)));
    }
    for (key, condition) in new_rules.iter().filter(|(key, condition)| old_rules.get(*key) != Some(condition)) {
        phrases.push(format!("adds the constraint {}, `{}`", name(key), words::clipped(condition, 120)));
    }
    phrases.extend(property_changes(&old_others, &new_others));
    if old.metadata.description != new.metadata.description {
        phrases.push("changes the table's comment".into());
    }
    Ok(phrases)
}

fn add_field_phrases(before: &[Column], after: &[Column], prefix: &str, phrases: &mut Vec<String>) {
    let places = counterparts(after, before);
    if !places.iter().flatten().is_sorted() {
        phrases.push(format!("puts the columns in the order {}", words::list(after.iter().map(|own| &own.name))));
    }
    for (new, old) in after.iter().zip(places).filter_map(|(new, old)| Some((new, &before[old?]))) {
        let name = format!("{prefix}{}", new.name);
        if old.nullable != new.nullable {
            phrases.push(format!("{} nulls in {name}", if new.nullable { "allows" } else { "forbids" }));
        }
        if old.declared_type() != new.declared_type() {
            phrases.push(format!("changes {name} to {}", new.declared_type().unwrap_or("string")));
        }
        for (key, noun) in [(COMMENT, "comment"), (DEFAULT, "default")] {
            match new.text(key) {
                text if text == old.text(key) => {}
                Some(text) => phrases.push(format!("sets the {noun} of {name} to {}", words::clipped(text, 120))),
                None => phrases.push(format!("drops the {noun} of {name}")),
            }
        }
        add_field_phrases(old.kind.children(), new.kind.children(), &format!("{name}."), phrases);
    }
}

/// Warns of a protocol that shuts out engines which can use the table now.
pub fn protocol_warning(old: &Protocol, new: &Protocol) -> Option<String> {
    let added = Vec::from_iter(new.features().difference(&old.features()).copied());
    let is_for_readers =
        (old.min_reader_version, &old.reader_features) != (new.min_reader_version, &new.reader_features);
    let users = if is_for_readers { "Readers and writers" } else { "Writers" };
    let features = if added.is_empty() { "the new protocol".into() } else { words::list(added) };
    (old != new).then(|| format!("{users} will need to know {features}. A restore does not lower the protocol again."))
}
