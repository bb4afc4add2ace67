//! Reads the checks of a file in the Open Data Contract Standard.

mod quality;

use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;

use deltaglass_core::model::{FieldPath, Schema, same_name};
use deltaglass_core::{Error, Result, bail, error, words};
use deltaglass_sql::sql_text;
use deltaglass_table::Snapshot;
use itertools::Itertools;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_saphyr::Spanned;

use super::Rule;
use quality::{Check, Quality};

const MAX_BYTES: u64 = 4 << 20;
/// A key that is nearly one of these is a slip, and would silently drop a check.
const CHECKED_KEYS: [&str; 4] = ["required", "unique", "quality", "properties"];

pub struct Contract {
    file: String,
    objects: Vec<Spanned<Element>>,
}

#[derive(Deserialize)]
struct Document {
    schema: Option<Vec<Spanned<Element>>>,
}

/// A table, a column or a field.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Element {
    name: Option<String>,
    physical_name: Option<String>,
    required: Option<Spanned<bool>>,
    unique: Option<Spanned<bool>>,
    primary_key: Option<Spanned<bool>>,
    quality: Option<Vec<Spanned<Quality>>>,
    properties: Option<Vec<Spanned<Element>>>,
    items: Option<Box<Spanned<Element>>>,
    #[serde(flatten)]
    others: BTreeMap<String, IgnoredAny>,
}

/// The rules of one table, and sentences on the checks that were left out.
pub type ContractRules = (Vec<Rule>, Vec<String>);

impl Contract {
    pub fn read(path: &Path) -> Result<Self> {
        let file = path.display().to_string();
        let failed = |cause| Error::io("read", path, &cause);
        let opened = File::open(path).map_err(failed)?;
        let metadata = opened.metadata().map_err(failed)?;
        if metadata.is_dir() || metadata.len() > MAX_BYTES {
            bail!(
                Invalid,
                "{file} is not a file of at most {} MiB.",
                MAX_BYTES >> 20,
                hint = "Give one data contract."
            );
        }
        let options = serde_saphyr::options! { with_snippet: false };
        let document: Document = serde_saphyr::from_reader_with_options(opened, options).map_err(|cause| {
            error!(Invalid, "{file} is not a data contract: {cause}.", hint = "Correct its YAML there.")
        })?;
        match document.schema.filter(|objects| !objects.is_empty()) {
            Some(objects) => Ok(Self { file, objects }),
            None => bail!(
                Invalid,
                "{file} has no `schema` with tables in it.",
                hint = "Use version 3 of the Open Data Contract Standard."
            ),
        }
    }

    /// The name of each table that the contract describes, with its line.
    pub fn tables(&self) -> Vec<(String, u64)> {
        let name = |object: &Spanned<Element>| object.value.names().next().unwrap_or_default().to_owned();
        self.objects.iter().map(|object| (name(object), object.referenced.line())).collect()
    }

    /// Returns the positions of the contract's tables that go by this dotted name, or by its end.
    pub fn matching(&self, name: &str) -> Vec<usize> {
        let name = name.to_lowercase();
        let ends_with = |long: &str, short: &str| long == short || long.ends_with(&format!(".{short}"));
        let is_match = |own: &str| ends_with(&name, &own.to_lowercase()) || ends_with(&own.to_lowercase(), &name);
        self.objects.iter().positions(|object| object.value.names().any(is_match)).collect()
    }

    /// Returns the rules of a table that the user has named. A contract of one table fits it under any name.
    pub fn rules_for_only(&self, snapshot: &Snapshot) -> Result<ContractRules> {
        let name = snapshot.table.name();
        match self.matching(&name)[..] {
            [object] => self.rules(object, snapshot),
            _ if self.objects.len() == 1 => self.rules(0, snapshot),
            _ => {
                let names = words::list(self.tables().into_iter().map(|(name, line)| format!("{name} (line {line})")));
                bail!(Invalid, "{} does not have one table called {name}.", self.file, hint = "It has {names}.")
            }
        }
    }

    pub fn rules(&self, object: usize, snapshot: &Snapshot) -> Result<ContractRules> {
        let schema = snapshot.readable_schema()?;
        let mut reader = Reader { file: &self.file, schema: &schema, rules: Vec::new(), left_out: Vec::new() };
        reader.read(&self.objects[object], None)?;
        if reader.rules.is_empty() {
            let error = error!(Invalid, "{} has no check that can be used.", reader.origin(&self.objects[object]));
            let advice = "Give a column `required`, `unique` or a `quality` check.".to_owned();
            return Err(error.with_hint(reader.left_out.into_iter().chain([advice]).join(" ")));
        }
        Ok((reader.rules, reader.left_out))
    }
}

impl Element {
    fn names(&self) -> impl Iterator<Item = &str> {
        self.physical_name.iter().chain(&self.name).map(|name| name.trim())
    }

    fn has_checks(&self) -> bool {
        let mut inner = self.properties.iter().flatten().chain(self.items.as_deref());
        [&self.required, &self.unique].iter().any(|flag| flag.as_ref().is_some_and(|flag| flag.value))
            || self.quality.as_ref().is_some_and(|checks| !checks.is_empty())
            || inner.any(|inner| inner.value.has_checks())
    }
}

struct Reader<'a> {
    file: &'a str,
    schema: &'a Schema,
    rules: Vec<Rule>,
    left_out: Vec<String>,
}

impl Reader<'_> {
    fn origin<T>(&self, place: &Spanned<T>) -> String {
        format!("{}, line {}", self.file, place.referenced.line())
    }

    fn add<T>(&mut self, place: &Spanned<T>, sql: String) {
        self.rules.push(Rule { sql, origin: Some(self.origin(place)) });
    }

    fn leave_out<T>(&mut self, place: &Spanned<T>, what: &str) {
        self.left_out.push(format!("Left out {}: {what}", self.origin(place)));
    }

    /// `field` is `None` for the table itself.
    fn read(&mut self, element: &Spanned<Element>, field: Option<&FieldPath>) -> Result<()> {
        let Element { required, unique, quality, properties, items, .. } = &element.value;
        if let Some(field) = field {
            let name = sql_of(field);
            if let Some(flag) = required.as_ref().filter(|flag| flag.value) {
                // A field is required only where its struct is there.
                let parent = field.path[..field.path.len() - 1].iter().map(|part| sql_text::name(&part.name)).join(".");
                let guard = if parent.is_empty() { parent } else { format!("{parent} IS NULL OR ") };
                self.add(flag, format!("{guard}{name} IS NOT NULL"));
            }
            if let Some(flag) = unique.as_ref().filter(|flag| flag.value) {
                self.add(flag, format!("count({name}) = count(DISTINCT {name})"));
            }
        }
        for check in quality.iter().flatten() {
            match check.value.check(field, self.schema).map_err(|error| error.context(self.origin(check)))? {
                Check::Rule(sql) => self.add(check, sql),
                Check::LeftOut(cause) => self.leave_out(check, &cause),
            }
        }
        if let Some(items) = items.as_ref().filter(|items| items.value.has_checks()) {
            self.leave_out(items, "the items of an array are not checked.");
        }
        self.refuse_slips(element)?;
        for property in properties.iter().flatten() {
            self.read_property(property, field)?;
        }
        Ok(())
    }

    fn read_property(&mut self, property: &Spanned<Element>, parent: Option<&FieldPath>) -> Result<()> {
        let Element { primary_key, unique, .. } = &property.value;
        if let Some(flag) = primary_key.as_ref().filter(|flag| flag.value && unique.is_none()) {
            self.leave_out(flag, "`primaryKey` is not checked, but `unique` and `duplicateValues` are.");
        }
        if !property.value.has_checks() {
            return self.refuse_slips(property);
        }
        let prefix = parent.map(|parent| parent.name() + ".").unwrap_or_default();
        let found = Vec::from_iter(
            property.value.names().map(|name| FieldPath::parse(&format!("{prefix}{name}"), self.schema)),
        );
        let best = found.into_iter().find_or_first(Result::is_ok);
        let field = best.unwrap_or_else(|| Err(error!(Invalid, "a property has no `name`.")));
        self.read(property, Some(&field.map_err(|error| error.context(self.origin(property)))?))
    }

    fn refuse_slips(&self, element: &Spanned<Element>) -> Result<()> {
        for key in element.value.others.keys() {
            let is_near = |known: &&str| same_name(key, known) || strsim::damerau_levenshtein(key, known) <= 2;
            if let Some(known) = CHECKED_KEYS.into_iter().find(is_near) {
                bail!(
                    Invalid,
                    "{}: `{key}` is not in the standard.",
                    self.origin(element),
                    hint = "Did you mean `{known}`?"
                );
            }
        }
        Ok(())
    }
}

fn sql_of(field: &FieldPath) -> String {
    field.path.iter().map(|part| sql_text::name(&part.name)).join(".")
}
