//! The rules that every row must satisfy: NOT NULL, lengths, invariants, constraints and generated columns.

use std::sync::LazyLock;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use arrow::buffer::NullBuffer;
use arrow::datatypes::DataType;
use deltaglass_core::model::Zone;
use deltaglass_core::model::definition::constraint_name;
use deltaglass_core::model::field_keys::{GENERATION, INVARIANT};
use deltaglass_core::model::{Column, ColumnType, Definition, Schema};
use deltaglass_core::{Error, Result, error, fixed_regex, words};
use deltaglass_sql::expr::spark::logged_condition;
use deltaglass_sql::sql_text::quoted_name;
use itertools::Itertools;
use regex::Regex;
use serde_json::Value;

use super::conform::used_items;
use super::filter::Filter;

#[derive(Default)]
pub struct Rules {
    pub rules: Vec<Rule>,
    /// An error for each rule that cannot be parsed, and so is not checked.
    pub unreadable: Vec<Error>,
    /// As in Spark, a rule reads its times in the session's zone.
    zone: Zone,
}

pub struct Rule {
    /// A phrase such as `the constraint positive`.
    pub name: String,
    test: Test,
}

/// A `path` has the position of a column, and then of fields inside it. `lengths` limits each string inside that value.
enum Test {
    NotNull { path: Vec<usize> },
    Lengths { path: Vec<usize>, lengths: Vec<Option<usize>> },
    Holds { filter: Filter, condition: String },
}

pub struct Violation {
    /// The first row that breaks the rule.
    pub row: usize,
    pub rows: usize,
    pub rule: String,
}

impl Rules {
    pub fn readable(definition: &Definition, zone: Zone) -> Result<Self> {
        let schema = definition.readable_schema()?;
        let mut rules = Self { zone, ..Self::default() };
        rules.add_columns(&schema.columns, &[], "", &schema);
        for (key, condition) in &definition.metadata.properties {
            if let Some(name) = constraint_name(key) {
                rules.add_condition(format!("the constraint {name}"), condition, &schema);
            }
        }
        Ok(rules)
    }

    fn add_columns(&mut self, columns: &[Column], parents: &[usize], prefix: &str, schema: &Schema) {
        for (at, column) in columns.iter().enumerate() {
            let path = [parents, &[at]].concat();
            let name = format!("{prefix}{}", column.name);
            if !column.nullable {
                let name = format!("NOT NULL of {name}");
                self.rules.push(Rule { name, test: Test::NotNull { path: path.clone() } });
            }
            if let Some(declared) = column.declared_type() {
                let name = format!("the length of {name}");
                match declared_lengths(declared, &column.kind) {
                    Some(lengths) => {
                        self.rules.push(Rule { name, test: Test::Lengths { path: path.clone(), lengths } })
                    }
                    None => self.unreadable.push(unreadable(&name, declared)),
                }
            }
            if let Some(invariant) = column.text(INVARIANT) {
                let name = format!("the invariant of {name}");
                let parsed: Value = serde_json::from_str(invariant).unwrap_or_default();
                match parsed["expression"]["expression"].as_str() {
                    Some(condition) => self.add_condition(name, condition, schema),
                    None => self.unreadable.push(unreadable(&name, invariant)),
                }
            }
            if let Some(expression) = column.text(GENERATION) {
                let condition = format!("{} <=> ({expression})", quoted_name(&column.name));
                self.add_condition(format!("the generated column {name}"), &condition, schema);
            }
            if let ColumnType::Struct(fields) = &column.kind {
                self.add_columns(fields, &path, &format!("{name}."), schema);
            }
        }
    }

    pub fn add_condition(&mut self, name: String, condition: &str, schema: &Schema) {
        match logged_condition(condition, schema, self.zone).and_then(|condition| Filter::new(condition, schema)) {
            Ok(filter) => self.rules.push(Rule { name, test: Test::Holds { filter, condition: condition.to_owned() } }),
            Err(cause) => {
                let error = unreadable(&name, condition);
                let message = format!("{} {}", error.message, words::sentence(&cause.message));
                self.unreadable.push(Error { message, ..error });
            }
        }
    }
}

impl Rule {
    /// Returns a text such as `NOT NULL` or `the constraint positive`.
    pub fn short_name(&self) -> &str {
        if matches!(self.test, Test::NotNull { .. }) { "NOT NULL" } else { &self.name }
    }

    pub fn columns(&self) -> &[usize] {
        match &self.test {
            Test::NotNull { path } | Test::Lengths { path, .. } => &path[..1],
            Test::Holds { filter, .. } => &filter.columns,
        }
    }

    /// The text of a constraint, an invariant or a generated column's equation.
    pub fn condition(&self) -> Option<&str> {
        if let Test::Holds { condition, .. } = &self.test { Some(condition) } else { None }
    }

    /// Whether a rule of another version is worded as this one.
    pub fn is_equivalent(&self, other: &Self) -> bool {
        match (&self.test, &other.test) {
            (Test::NotNull { .. }, Test::NotNull { .. }) => self.name == other.name,
            (Test::Lengths { lengths: a, .. }, Test::Lengths { lengths: b, .. }) => self.name == other.name && a == b,
            (Test::Holds { condition: own, .. }, Test::Holds { condition: others, .. }) => own == others,
            _ => false,
        }
    }

    /// `batch` has every column.
    pub fn breach(&self, batch: &RecordBatch) -> Result<Option<Violation>> {
        let rows = self.breaking_rows(batch)?;
        Ok(rows.first().map(|&row| Violation { row, rows: rows.len(), rule: self.description() }))
    }

    /// Returns the rule's name, with its condition if it has one.
    pub fn description(&self) -> String {
        match self.condition() {
            Some(condition) => format!("{}, `{}`", self.name, words::clipped(condition, 120)),
            None => self.name.clone(),
        }
    }

    pub fn breaking_rows(&self, batch: &RecordBatch) -> Result<Vec<usize>> {
        let name = &self.name;
        Ok(match &self.test {
            Test::NotNull { path } => {
                let (values, parents) = descend(batch, path);
                let nulls = values.logical_nulls();
                let is_null =
                    |nulls: &Option<NullBuffer>, row| nulls.as_ref().is_some_and(|buffer| buffer.is_null(row));
                (0..values.len()).filter(|&row| is_null(&nulls, row) && !is_null(&parents, row)).collect()
            }
            Test::Lengths { path, lengths } => {
                let (values, _) = descend(batch, path);
                (0..values.len()).filter(|&row| is_too_long(&values.slice(row, 1), &mut lengths.iter())).collect()
            }
            Test::Holds { filter, .. } => {
                let passes = filter.passes_rows(batch).map_err(|error| error.context(format_args!("in {name}")))?;
                passes.values().iter().positions(|passes| !passes).collect()
            }
        })
    }
}

fn unreadable(name: &str, text: &str) -> Error {
    error!(Unsupported, "{name}, `{}`, cannot be checked.", words::clipped(text, 120), hint = "Use Spark for it.")
}

/// Returns the values at a path, and the rows in which an enclosing struct is null.
fn descend(batch: &RecordBatch, path: &[usize]) -> (ArrayRef, Option<NullBuffer>) {
    let mut values = batch.column(path[0]).clone();
    let mut parents = None;
    for &field in &path[1..] {
        parents = NullBuffer::union(parents.as_ref(), values.nulls());
        values = values.as_struct().column(field).clone();
    }
    (values, parents)
}

/// A `string`, `char` or `varchar` inside a declared type.
pub struct DeclaredText {
    pub length: Option<usize>,
    pub is_padded: bool,
}

/// Lists the text types inside a type such as `map<string,varchar(5)>`, in order.
pub fn declared_texts(declared: &str) -> Vec<DeclaredText> {
    // A name is quoted, or has a colon after it.
    static WORDS: LazyLock<Regex> =
        LazyLock::new(|| fixed_regex(r"(?i)`[^`]*`|\w+\s*:|\b(?:(string)\b|(var)?char\((\d+)\))"));
    let mut texts = Vec::new();
    for word in WORDS.captures_iter(declared).filter(|word| word.get(1).or(word.get(3)).is_some()) {
        let length = word.get(3).and_then(|length| length.as_str().parse().ok());
        texts.push(DeclaredText { length, is_padded: length.is_some() && word.get(2).is_none() });
    }
    texts
}

/// Returns `None` if the declared type and `kind` hold different numbers of strings.
fn declared_lengths(declared: &str, kind: &ColumnType) -> Option<Vec<Option<usize>>> {
    let lengths = declared_texts(declared).into_iter().map(|text| text.length).collect_vec();
    (lengths.len() == strings_in(&kind.arrow())).then_some(lengths)
}

fn strings_in(data_type: &DataType) -> usize {
    match data_type {
        DataType::Utf8 => 1,
        DataType::Struct(fields) => fields.iter().map(|field| strings_in(field.data_type())).sum(),
        DataType::List(inner) | DataType::Map(inner, _) => strings_in(inner.data_type()),
        _ => 0,
    }
}

/// Takes a length for each string in the type, until one is exceeded.
fn is_too_long(values: &ArrayRef, lengths: &mut std::slice::Iter<'_, Option<usize>>) -> bool {
    match values.data_type() {
        DataType::Utf8 => {
            let Some(Some(most)) = lengths.next() else { return false };
            values.as_string::<i32>().iter().flatten().any(|text| text.chars().count() > *most)
        }
        DataType::Struct(_) => values.as_struct().columns().iter().any(|field| is_too_long(field, lengths)),
        DataType::List(_) => {
            let list = values.as_list::<i32>();
            is_too_long(&used_items(list.values(), list.value_offsets()), lengths)
        }
        DataType::Map(..) => {
            is_too_long(&used_items(values.as_map().entries(), values.as_map().value_offsets()), lengths)
        }
        _ => false,
    }
}
