//! Compares texts as a table does, where `char` padding and collations make different bytes equal.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::slice::Iter;
use std::sync::Arc;

use arrow::array::{Array, ArrayData, ArrayRef, RecordBatch, StringArray, make_array};
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::DataType;
use deltaglass_core::model::{Column, ColumnType, Schema};
use deltaglass_core::{Error, Result, bail, words};
use itertools::Itertools;
use serde_json::Value;

use super::fingerprint;
use crate::rows::rules::declared_texts;

/// The default compares bytes.
#[derive(Clone, Default)]
pub struct Equality {
    /// Maps a column to the folding of each text inside it, in the order of its type. Byte-wise columns are absent.
    columns: BTreeMap<usize, Vec<Folding>>,
}

/// The normalization that gives equal texts the same bytes.
#[derive(Clone, Default, PartialEq)]
struct Folding {
    trims: bool,
    lowers: bool,
    /// The name of an ICU collation, whose rules deltaglass has only for plain ASCII.
    language: Option<String>,
}

/// A text inside a column, as the schema declares it.
#[derive(Default)]
struct Leaf {
    /// Variants and times in nanoseconds are also read as text.
    is_string: bool,
    is_char: bool,
    collation: Option<String>,
}

impl Equality {
    /// Ignores the padding of `char` values, which Spark adds when it copies a row. The schemas have the same columns.
    pub fn of_values(schemas: &[&Schema]) -> Self {
        let mut equality = Self::default();
        for schema in schemas {
            equality.add(schema, |leaf, folding| folding.trims |= leaf.is_char);
        }
        equality
    }

    /// Also follows the collations, by which a table tells one key from another.
    pub fn of_keys(&self, schema: &Schema) -> Self {
        let mut equality = self.clone();
        equality.add(schema, |leaf, folding| {
            let Some(name) = &leaf.collation else { return };
            let name = name.to_uppercase();
            let has = |word: &str| name.split('_').contains(word);
            folding.trims |= has("RTRIM");
            folding.lowers = has("LCASE") || has("CI");
            folding.language = (!has("UTF8")).then(|| name.clone());
        });
        equality
    }

    fn add(&mut self, schema: &Schema, adjust: impl Fn(&Leaf, &mut Folding)) {
        for (at, column) in schema.columns.iter().enumerate() {
            let leaves = leaves(column);
            let mut foldings = self.columns.remove(&at).unwrap_or_else(|| vec![Folding::default(); leaves.len()]);
            for (leaf, folding) in leaves.iter().zip(&mut foldings) {
                adjust(leaf, folding);
            }
            if foldings.iter().any(|folding| *folding != Folding::default()) {
                self.columns.insert(at, foldings);
            }
        }
    }

    pub fn compares_bytes(&self, column: usize) -> bool {
        !self.columns.contains_key(&column)
    }

    pub fn trims_every_text(&self, column: usize) -> bool {
        self.columns.get(&column).is_some_and(|foldings| foldings.iter().all(|folding| folding.trims))
    }

    /// Fingerprints some columns of each row. `batch` has every column.
    pub fn prints(&self, batch: &RecordBatch, columns: &[usize]) -> Result<Vec<u128>> {
        self.prints_of_projection(&batch.project(columns)?, columns)
    }

    /// Fingerprints each row of a batch that has only `columns`.
    pub fn prints_of_projection(&self, batch: &RecordBatch, columns: &[usize]) -> Result<Vec<u128>> {
        let mut folded = Vec::new();
        for ((&column, values), field) in columns.iter().zip(batch.columns()).zip(batch.schema_ref().fields()) {
            let named = |error: Error| error.context(format_args!("cannot match on {}", field.name()));
            folded.push(self.folded(column, values).map_err(named)?);
        }
        fingerprint::of_rows(&folded, batch.num_rows())
    }

    pub fn differing(&self, column: usize, before: &ArrayRef, after: &ArrayRef) -> Result<BooleanBuffer> {
        fingerprint::differing(&self.folded(column, before)?, &self.folded(column, after)?)
    }

    fn folded(&self, column: usize, values: &ArrayRef) -> Result<ArrayRef> {
        match self.columns.get(&column) {
            Some(foldings) => Ok(make_array(fold(values.to_data(), &mut foldings.iter())?)),
            None => Ok(Arc::clone(values)),
        }
    }
}

pub fn is_collated(column: &Column) -> bool {
    leaves(column).iter().any(|leaf| leaf.collation.is_some())
}

fn fold(values: ArrayData, foldings: &mut Iter<'_, Folding>) -> Result<ArrayData> {
    if *values.data_type() == DataType::Utf8 {
        let Some(folding) = foldings.next() else { return Ok(values) };
        let texts = StringArray::from(values);
        let folded = texts.iter().map(|text| text.map(|text| folding.apply(text)).transpose());
        return Ok(folded.collect::<Result<StringArray>>()?.into_data());
    }
    if values.child_data().is_empty() {
        return Ok(values);
    }
    let children = values.child_data().iter().map(|child| fold(child.clone(), foldings)).try_collect()?;
    Ok(values.into_builder().child_data(children).build()?)
}

impl Folding {
    fn apply<'a>(&self, text: &'a str) -> Result<Cow<'a, str>> {
        let text = if self.trims { text.trim_end_matches(' ') } else { text };
        if let Some(language) = &self.language {
            // In Turkish and Azerbaijani, `I` is not the capital of `i`.
            let has_own_capitals = self.lowers && (language.starts_with("TR_") || language.starts_with("AZ_"));
            let is_plain = |letter: char| (' '..='~').contains(&letter) && !(has_own_capitals && letter == 'I');
            if !text.chars().all(is_plain) {
                bail!(
                    Unsupported,
                    "deltaglass cannot tell which texts equal `{}` in the collation {language}.",
                    words::clipped(text, 40),
                    hint = "Choose a key without that column."
                );
            }
        }
        if !self.lowers {
            return Ok(text.into());
        }
        // Spark lowers each letter alone, and takes both forms of sigma for one.
        Ok(text.to_lowercase().replace('ς', "σ").into())
    }
}

fn leaves(column: &Column) -> Vec<Leaf> {
    let mut leaves = Vec::new();
    add_leaves(column, &column.kind, "", &mut leaves);
    let declared = column.declared_type().map(declared_texts).unwrap_or_default();
    let strings = leaves.iter_mut().filter(|leaf| leaf.is_string).collect_vec();
    if strings.len() == declared.len() {
        for (leaf, declared) in strings.into_iter().zip(declared) {
            leaf.is_char |= declared.is_padded;
        }
    }
    leaves
}

/// `path` leads from the column to `kind`, as in `.value.element`.
fn add_leaves(column: &Column, kind: &ColumnType, path: &str, found: &mut Vec<Leaf>) {
    match kind {
        ColumnType::Simple(DataType::Utf8) => {
            found.push(Leaf { is_string: true, is_char: false, collation: collation(column, path) });
        }
        ColumnType::Struct(fields) => found.extend(fields.iter().flat_map(leaves)),
        ColumnType::Array(element) => add_leaves(column, element, &format!("{path}.element"), found),
        ColumnType::Map(key, value) => {
            add_leaves(column, key, &format!("{path}.key"), found);
            add_leaves(column, value, &format!("{path}.value"), found);
        }
        other if other.arrow() == DataType::Utf8 => found.push(Leaf::default()),
        _ => {}
    }
}

/// The metadata has entries such as `"tags.element": "icu.UNICODE_CI"`, perhaps under the name from before a rename.
fn collation(column: &Column, path: &str) -> Option<String> {
    let entries = column.metadata.get("__COLLATIONS").and_then(Value::as_object)?;
    let by_path = || entries.iter().find(|(key, _)| key.find('.').map_or("", |dot| &key[dot..]) == path);
    let value = entries.get(&format!("{}{path}", column.name)).or_else(|| Some(by_path()?.1))?;
    let name = value.as_str()?.split('.').nth(1)?;
    (!name.eq_ignore_ascii_case("UTF8_BINARY")).then(|| name.to_owned())
}
